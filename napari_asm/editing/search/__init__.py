"""Searches on the open image, and watching them."""
