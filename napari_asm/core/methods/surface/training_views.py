"""What training keeps of each example: small views of its volume, its shape and its masks."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.imaging.volume_grid import Grid


@dataclass(frozen=True, eq=False)
class TrainingView:
    """An example's `whole` volume, coarsely, and a `close` view of the object, with the corners of the volume.

    `masks` has a grid for each surface, or None where the example lacks it. `visible` marks the given landmarks.
    """

    whole: PreparedVolume
    close: PreparedVolume
    bounds: Array
    shape: Array
    visible: Array
    masks: tuple[Grid | None, ...]


def distortions(rng: np.random.Generator, size: tuple[int, ...], turn: float, stretch: float) -> Array:
    """Random matrices (*size, 3, 3) near the identity, with these deviations of the angle in radians and the scale."""
    noise = rng.standard_normal((*size, 3, 3))
    skew, even = (noise - noise.swapaxes(-1, -2)) / np.sqrt(2), (noise + noise.swapaxes(-1, -2)) / 4
    return np.eye(3) * np.exp(stretch * rng.standard_normal((*size, 1, 1))) + turn * skew + stretch * even
