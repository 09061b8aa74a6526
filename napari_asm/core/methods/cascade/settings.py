"""The parameters of `cascade`."""

from pydantic import Field

from napari_asm.core.methods import Settings


class CascadeSettings(Settings):
    """The settings of the default method."""

    locate: bool = Field(True, description="First find the object anywhere in the image, at any size.")
    n_starts: int = Field(1200, ge=200, le=6000, description="Disturbed starts that each regression level learns from.")
