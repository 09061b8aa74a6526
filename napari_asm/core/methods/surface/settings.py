"""The parameters of `surface`."""

from napari_asm.core.methods import Settings


class SurfaceSettings(Settings):
    """The settings of the method for volumes."""
