"""Filtering only the part of a large image that a search looks at."""

from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage

T = TypeVar("T")
BLOCK = 32
"""Windows begin and end on multiples of this, so that their subsampled grids coincide."""
MAX_KEPT = 4
"""Windows kept under one key: one for each level of the default search."""


def filtered_near(
    image: PreparedImage, key: Hashable, points: Array, reach: float, apply: Callable[[Array], T]
) -> tuple[T, Array]:
    """`apply` on a window of the image's pixels, and the (..., 2) points in that window's coordinates.

    The window extends `reach` past the points. It is kept under `key`, and used again while it covers them.
    """
    kept: list[tuple[Array, Array, T]] = image.cached(key, list)
    if kept and not kept[0][0].any() and tuple(kept[0][1]) == image.shape:
        return kept[0][2], points
    size, flat = np.array(image.shape), points.reshape(-1, 2).T.copy()
    low, high = np.clip(flat.min(axis=1) - reach, 0, size - 1), np.clip(flat.max(axis=1) + reach, 1, size)
    for start, stop, result in kept:
        if (start <= low).all() and (high <= stop).all():
            return result, points - start
    start = np.maximum(low // BLOCK - 1, 0).astype(int) * BLOCK
    stop = np.minimum((high // BLOCK + 2).astype(int) * BLOCK, size)
    if 2 * np.prod(stop - start) > np.prod(size):
        start, stop = np.zeros(2, int), size
    result = apply(image.pixels[start[0] : stop[0], start[1] : stop[1]])
    kept[:] = [(start, stop, result), *kept[: MAX_KEPT - 1]]
    return result, points - start
