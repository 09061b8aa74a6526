"""napari's side of `editing.view`: layers, mouse and keys."""
