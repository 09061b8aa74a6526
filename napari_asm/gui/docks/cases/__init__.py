"""The Cases tab: a list and a grid of thumbnails."""
