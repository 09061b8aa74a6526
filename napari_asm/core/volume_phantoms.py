"""Generated volumes with known labels: two organs in a body, among structures that are neither."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array

SIZE, VOXEL_SIZE = (32, 64, 64), (3.0, 1.5, 1.5)
ORGANS = ("bean", "lobe")
"""The names of the labels 1 and 2."""
BEADS = np.array([(-24.0, -12, -8), (22, -16, -12), (4, 26, -14), (-10, 20, 18), (16, -8, 24)])
"""The centres of small bright spheres, in millimetres from the body's centre."""


@dataclass(frozen=True, eq=False)
class VolumePhantom:
    """A generated `volume` (int16), its `labels` (uint8), and the (z, y, x) indices of five beads as loose `points`."""

    volume: Array
    labels: Array
    points: Array
    voxel_size: tuple[float, ...]


def organs(
    rng: np.random.Generator,
    size: Sequence[int] = SIZE,
    voxel_size: Sequence[float] = VOXEL_SIZE,
    any_rotation: bool = False,
) -> VolumePhantom:
    """A bright bean-shaped organ, and a darker lobe that touches it, in a body about 90 mm wide.

    Their place, size and shape vary. They are turned by a few degrees, or with `any_rotation` by any angle.
    """
    from scipy.ndimage import gaussian_filter
    from scipy.spatial.transform import Rotation

    turn = Rotation.random(rng=rng) if any_rotation else Rotation.from_rotvec(rng.normal(0, 0.07, 3))
    to_body = turn.as_matrix() / rng.uniform(0.92, 1.08, 3)
    centre = np.subtract(size, 1) / 2 + rng.uniform(-6, 6, 3) / voxel_size
    places = (((np.moveaxis(np.indices(size), 0, -1) - centre) * voxel_size) @ to_body).astype(np.float32)
    waves = np.sin(places @ rng.normal(0, 1 / 16, (3, 6)) + rng.uniform(0, 2 * np.pi, 6))
    bent = places + waves @ rng.normal(0, 0.9, (6, 3))

    def ellipsoid(middle: Sequence[float] | Array, radii: Sequence[float] | float, where: Array = bent) -> Array:
        return (((where - middle) / radii) ** 2).sum(axis=-1) < 1

    bean = ellipsoid((0, 0, -12), (22, 13, 11)) & ~ellipsoid((0, 9, -22), (8, 8, 7))
    lobe = ellipsoid((-4, 2, 9), (14, 16, 13)) & ~bean
    volume = 60.0 * ellipsoid((0, 0, 0), (43, 41, 42)) + 130 * bean + 65 * lobe
    volume += 110 * (ellipsoid((0, -28, 8), (60, 5, 5)) & ~lobe) - 45 * (ellipsoid((22, 16, 12), 8) & ~lobe)
    beads = BEADS + rng.normal(0, 1, BEADS.shape)
    for bead in beads:
        volume[ellipsoid(bead, 3.2, places)] = 300
    volume = gaussian_filter(volume * (1 + 0.04 * waves[..., 0]), 0.9 / np.array(voxel_size)) + rng.normal(0, 7, size)
    points = beads @ np.linalg.inv(to_body) / voxel_size + centre
    return VolumePhantom(volume.round().astype(np.int16), (bean + 2 * lobe).astype(np.uint8), points, tuple(voxel_size))
