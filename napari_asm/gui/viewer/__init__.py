"""napari's layers and mouse, as the editing controllers see them."""
