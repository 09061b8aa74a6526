"""Importing: find the files, pair them with images, place and check the specimens, store them, and report."""
