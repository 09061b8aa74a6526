"""The method for volumes: closed surfaces and loose 3-D points."""

STORED_TYPES: dict[str, str] = {}
"""The classes that a model file may hold, by their names there; see `napari_asm.io.model.types`."""
