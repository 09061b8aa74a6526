"""Laying a label volume over an image and drawing one, which the two mask formats share."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.io.images.info import ImageInfo, Plane


def size_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape[::-1]))


def planes_in_space(labels: Array, geometry: Geometry, image: ImageInfo) -> Iterator[tuple[Plane | None, Array]]:
    """(slices, rows, cols) labels on the image's own slices, by their position, so that they may be cropped.

    The plane is None if the image has a further axis, such as time, that a position does not decide.
    """
    to_labels = np.linalg.solve(geometry.matrix, image.geometry.matrix)
    n_slices = (image.stack_shape or (1,))[-1]
    if np.abs(to_labels[2, :2] * image.shape[::-1]).sum() > 0.5 and len(labels) == 1:
        raise InputError("is not parallel to the image's slices, so it was drawn on another image")
    found = False
    for index in range(n_slices):
        plane = _resampled(labels, to_labels, index, image.shape)
        if plane is not None and plane.any():
            found = True
            yield (index,) if len(image.stack_shape) == 1 else None, plane
    if not found and labels.any():
        raise InputError("lies outside the image in space, so it was drawn on another image")


def _resampled(labels: Array, to_labels: Array, index: int, shape: tuple[int, int]) -> Array | None:
    matrix = np.column_stack([to_labels[:3, :2], to_labels[:3, 2:] @ (index, 1)])
    if np.abs(matrix[2, :2] * shape[::-1]).sum() < 0.01:
        if not 0 <= (depth := round(matrix[2, 2])) < len(labels):
            return None
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(labels[depth].astype(np.float64), matrix[:2], shape[::-1], flags=flags).astype(
            labels.dtype
        )
    from scipy.ndimage import affine_transform

    reorder = np.column_stack([np.zeros(3), matrix[::-1, 1], matrix[::-1, 0]])
    return affine_transform(labels, reorder, matrix[::-1, 2], (1, *shape), order=0, mode="grid-constant")[0]
