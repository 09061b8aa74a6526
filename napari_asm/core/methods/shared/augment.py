"""Bent and regraded copies of a training view, which stand in for the examples that the user did not outline."""

import cv2
import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import make_scene
from napari_asm.core.methods.shared.kernels import sample_grids
from napari_asm.core.shapes.rasterise import fill_polygon

STRETCH, BEND = 0.07, 0.035
"""The deviations of a copy's affine change, and of its smooth bend as a share of the radius: as between patients."""
PADDED = 0.3
"""The share of copies that are black beyond the image's edge, as a padded image is."""
GAMMA = 0.3
"""The deviation of the logarithm of a copy's gamma."""


def varied_view(
    image: PreparedImage,
    shapes: Array,
    matrix: Array,
    size: tuple[int, int],
    radius: float,
    amount: float,
    rng: np.random.Generator,
) -> tuple[Scene, Array]:
    """The scene of a view of `image`, stretched and bent by `amount` and regraded, and its `shapes`, complex.

    `shapes` is (n_specimens, n, 2), and the view is stretched about the first.
    """
    centre = transform(np.linalg.inv(matrix), shapes[0]).mean(axis=0)
    stretch = np.eye(3)
    stretch[:2, :2] += STRETCH * amount * rng.standard_normal((2, 2)) * [[1, 0.7], [0.7, 1]]
    stretch[:2, 2] = centre - stretch[:2, :2] @ centre
    points = to_complex(transform(np.linalg.inv(matrix @ stretch), shapes))
    knots = rng.standard_normal((2, int(1.5 * size[0] / radius) + 2, int(1.5 * size[1] / radius) + 2))
    knots = (BEND * amount * radius * knots).astype(np.float32)
    bend = np.array([cv2.resize(plane, size[::-1], interpolation=cv2.INTER_CUBIC) for plane in knots])
    view = image.view(matrix @ stretch, size, bend)
    if rng.random() < PADDED:
        view.raw[~fill_polygon(view.corners, size)] = min(view.raw.min(), 0)
    gamma, gain = np.exp(rng.standard_normal(2) * (GAMMA, 0.1))
    pixels = np.float32(gain) * cv2.pow(np.maximum(view.pixels, 0), float(gamma))
    return make_scene(pixels, view.corners, None), _unbent(points.ravel(), bend).reshape(points.shape)


def _unbent(points: Array, bend: Array) -> Array:
    """The complex places p for which p + bend[p] are `points`."""
    moved, offsets = points, np.empty((2, len(points), 1, 1), np.float32)
    for _ in range(6):
        for field, out in zip(bend, offsets, strict=True):
            sample_grids(field, moved, moved, out)
        moved = points - to_complex(offsets[..., 0, 0].T.astype(float))
    return moved
