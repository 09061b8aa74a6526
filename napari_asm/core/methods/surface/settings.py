"""The parameters of `surface`."""

from typing import Literal

from pydantic import Field

from napari_asm.core.methods import Settings


class SurfaceSettings(Settings):
    """The settings of the method for volumes."""

    locate: bool = Field(True, description="First find the object anywhere in the volume.")
    mirrored: Literal[False] = Field(False, description="Not for volumes: give examples of both sides instead.")
    effort: float = Field(1.0, ge=0.1, le=10, description="How long training takes, as a multiple of the usual time.")
