"""Array types.

A shape is (n_landmarks, ndim) in (row, col) or (z, y, x), with integers at pixel centres and NaN if missing.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_COORDINATE

Array = NDArray[Any]
ComplexShape = NDArray[Any]
"""(..., n_landmarks) points of a plane as row + i col."""
PixelSize = tuple[float, ...]
"""The physical extent of a pixel along (row, col), or of a voxel along (z, y, x)."""


def as_points(points: ArrayLike, what: str, ndim: int | None = 2) -> Array:
    """`points` as a new (n, ndim) float array in which a point with one NaN is missing whole. None takes 2 or 3."""
    axes = {2: "(row, col)", 3: "(z, y, x)", None: "(row, col) or (z, y, x)"}[ndim]
    try:
        array = np.array(points, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{what}: expected {axes} points of numbers") from None
    if array.size == 0:
        return np.empty((0, ndim or (3 if array.shape[-1] == 3 else 2)))
    if array.ndim != 2 or array.shape[1] not in ((ndim,) if ndim else (2, 3)):
        raise InputError(f"{what}: expected an (n, {ndim or 2}) array of {axes}, got shape {array.shape}")
    if (np.abs(array) > MAX_COORDINATE).any():
        raise InputError(f"{what}: a coordinate is infinite or beyond {MAX_COORDINATE:,.0f} pixels")
    array[np.isnan(array).any(axis=1)] = np.nan
    return array


def present(points: Array) -> Array:
    """Which of the (..., ndim) points are not missing."""
    return ~np.isnan(points[..., 0])


def to_complex(points: Array) -> ComplexShape:
    """(..., 2) points as row + i col, in which a similarity transform is `a z + b`."""
    return points[..., 0] + 1j * points[..., 1]


def from_complex(values: ComplexShape) -> Array:
    """The inverse of `to_complex`."""
    return np.ascontiguousarray(values, dtype=complex)[..., None].view(float)
