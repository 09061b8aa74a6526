"""Applying a model to image files, and reviewing the results."""
