"""Moved to `editing.import_export`."""

from napari_asm.editing.import_export import *  # noqa: F403
