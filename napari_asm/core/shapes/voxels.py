"""Masks in volumes, and how closed triangle meshes become them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array

RAY_OFFSET = np.array([1.3e-6, 0.7e-6 * np.pi, 0.0])
"""Rays pass this far beside the voxel centres, so that none runs through an edge of a mesh with round coordinates."""


@dataclass(frozen=True, eq=False)
class Voxels:
    """A boolean mask, cropped from a volume. Two are equal if they hold the same voxels in the same box.

    Parameters
    ----------
    origin : tuple of int
        The (z, y, x) index in the volume of `mask[0, 0, 0]`.
    mask : ndarray of bool, shape (depth, height, width)
        Which voxels of the box belong to the object.
    """

    origin: tuple[int, ...]
    mask: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "origin", tuple(map(int, self.origin)))
        object.__setattr__(self, "mask", np.asarray(self.mask, bool))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Voxels) and self.origin == other.origin and np.array_equal(self.mask, other.mask)

    def __hash__(self) -> int:
        return hash((self.origin, self.mask.shape))

    @classmethod
    def of(cls, mask: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> "Voxels":
        """The smallest box that holds the true voxels of a mask.

        Parameters
        ----------
        mask : array_like, shape (depth, height, width)
            True, or not zero, on the object.
        origin : array_like, shape (3,)
            Where `mask` begins, if it is itself cropped from the volume.

        Returns
        -------
        Voxels
            With a mask of no size if there is no such voxel.
        """
        mask = np.asarray(mask, bool)
        across = np.asarray(mask.any(axis=0))
        if not across.any():
            return cls((0, 0, 0), np.zeros((0, 0, 0), bool))
        used = [np.flatnonzero(line) for line in (mask.any(axis=(1, 2)), across.any(axis=1), across.any(axis=0))]
        box = tuple(slice(indices[0], indices[-1] + 1) for indices in used)
        return cls(tuple(np.add(origin, [indices[0] for indices in used])), mask[box].copy())

    @property
    def count(self) -> int:
        """The number of voxels in the object."""
        return int(np.count_nonzero(self.mask))

    @property
    def box(self) -> tuple[slice, ...]:
        """Where `mask` lies in the volume."""
        return tuple(slice(start, start + length) for start, length in zip(self.origin, self.mask.shape, strict=True))

    def dense(self, size: Sequence[int], origin: ArrayLike = (0, 0, 0)) -> Array:
        """The mask in a whole volume, or in another box of it.

        Parameters
        ----------
        size : sequence of int
            The (depth, height, width) of the result. Voxels beyond it are left out.
        origin : array_like, shape (3,)
            The index in the volume of the result's first voxel.

        Returns
        -------
        ndarray of bool, shape `size`
        """
        result, start = np.zeros(tuple(size), bool), np.subtract(self.origin, origin)
        low, high = np.maximum(start, 0), np.minimum(start + self.mask.shape, size)
        if (high > low).all():
            result[tuple(map(slice, low, high))] = self.mask[tuple(map(slice, low - start, high - start))]
        return result


def voxelise(vertices: Array, faces: ArrayLike, size: Sequence[int]) -> Voxels:
    """The voxels of a volume of `size` whose centres lie inside a closed mesh, by the winding number along x.

    `vertices` (n, 3) are voxel indices, and `faces` (m, 3) may be wound either way. A mesh with a missing vertex is
    empty. This is hundreds of times faster than trimesh's `contains`.
    """
    if not np.isfinite(vertices).all():
        return Voxels.of(np.zeros((0, 0, 0)))
    low = np.clip(np.ceil(vertices.min(axis=0) - 1e-4), 0, size).astype(int)
    extent = np.clip(np.floor(vertices.max(axis=0)) + 1, low, size).astype(int) - low
    corners = (vertices - low - RAY_OFFSET)[np.asarray(faces)]
    rays, depths, turns = _crossings(corners, extent)
    steps = np.zeros((*extent[:2], extent[2] + 1), np.int8)
    np.add.at(steps, (*rays.T, np.clip(np.ceil(depths), 0, extent[2]).astype(int)), turns)
    winding = np.cumsum(steps[..., :-1], axis=2, dtype=np.int8)
    return Voxels.of(winding > 0 if depths @ turns < 0 else winding < 0, low)


def _crossings(corners: Array, extent: Array) -> tuple[Array, Array, Array]:
    """The (z, y) of each ray that meets one of the triangles (m, 3, 3), the x at which it does, and from which side."""
    first = np.clip(np.ceil(corners[..., :2].min(axis=1)), 0, extent[:2]).astype(int)
    spans = np.clip(np.floor(corners[..., :2].max(axis=1)) + 1, first, extent[:2]).astype(int) - first
    counts = spans.prod(axis=1)
    face = np.repeat(np.arange(len(corners)), counts)
    number = np.arange(len(face)) - (np.cumsum(counts) - counts)[face]
    rays = first[face] + np.stack(np.divmod(number, spans[face, 1]), axis=1)
    z, y = (corners[face, :, axis] - rays[:, axis, None] for axis in (0, 1))
    areas = z[:, [1, 2, 0]] * y[:, [2, 0, 1]] - z[:, [2, 0, 1]] * y[:, [1, 2, 0]]
    hit = np.abs(np.sign(areas).sum(axis=1)) == 3
    total = areas[hit].sum(axis=1)
    return rays[hit], (areas[hit] * corners[face[hit], :, 2]).sum(axis=1) / total, np.sign(total).astype(np.int8)


def label_volume(meshes: Sequence[tuple[Array, ArrayLike] | None], size: Sequence[int]) -> Array:
    """A volume of `size` in which the inside of `meshes[i]`, (vertices, faces) or None, has the label i + 1.

    Where two meshes overlap they meet half way, unless one lies mostly within the other: that one keeps its voxels.
    """
    labels = np.zeros(tuple(size), np.uint8 if len(meshes) < 256 else np.uint16)
    filled = {label: voxelise(*mesh, size) for label, mesh in enumerate(meshes, 1) if mesh is not None}
    for label, own in filled.items():
        box = labels[own.box]
        rivals = np.where(own.mask, box, 0)
        box[own.mask] = label
        for rival in np.unique(rivals[rivals > 0]).tolist():
            shared = np.argwhere(rivals == rival) + own.origin
            lost = shared[_keeps(filled[rival], own, shared)]
            labels[tuple(lost.T)] = rival
    return labels


def _keeps(first: Voxels, second: Voxels, shared: Array) -> Array:
    """Which of the `shared` voxels (n, 3) go to `first`: all if it lies mostly within `second`, else the nearer."""
    from scipy.ndimage import distance_transform_edt

    if 2 * len(shared) > min(first.count, second.count):
        return np.full(len(shared), first.count <= second.count)
    low = shared.min(axis=0) - 1
    size = shared.max(axis=0) + 2 - low
    one, other = first.dense(size, low), second.dense(size, low)
    at = tuple((shared - low).T)
    return distance_transform_edt(~one | other)[at] <= distance_transform_edt(~other | one)[at]
