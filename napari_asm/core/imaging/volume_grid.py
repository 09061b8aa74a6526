"""Values on a regular grid in physical space: sampling them, and making coarser grids of them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled


@dataclass(frozen=True, eq=False)
class Grid:
    """`values[i, j, k]` lies at `origin + (i, j, k) * step`. Beyond its ends the outermost values go on."""

    values: Array
    origin: Array
    step: Array

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner (2, 3) of the space that the voxels fill."""
        return self.origin + (np.outer([0, 1], self.values.shape) - 0.5) * self.step

    def cropped(self, low: Array, high: Array) -> "Grid":
        """A view of the voxels between two corners: at least two along each axis."""
        size = np.array(self.values.shape)
        first = np.clip(np.floor((low - self.origin) / self.step + 1e-6), 0, size - 2).astype(int)
        last = np.clip(np.ceil((high - self.origin) / self.step - 1e-6) + 1, first + 2, size).astype(int)
        return Grid(self.values[tuple(map(slice, first, last))], self.origin + first * self.step, self.step)

    def thinned(self, width: float) -> "Grid":
        """A view of every n-th voxel, at most `width` apart where the voxels are smaller than that."""
        every = np.clip(width / self.step + 1e-6, 1, np.array(self.values.shape) // 2).astype(int)
        first = (np.array(self.values.shape) - 1) % every // 2
        values = self.values[tuple(map(slice, first, [None] * 3, every))]
        return Grid(values, self.origin + first * self.step, self.step * every)

    def reduced(self, width: float) -> "Grid":
        """The float32 means over boxes about `width` wide, or one voxel. It copies no more than a slice at a time."""
        size = np.array(self.values.shape)
        wanted = np.clip(np.floor(size * self.step / width + 0.501), 2, size).astype(int)
        order = np.argsort(-np.abs(self.values.strides), kind="stable")  # slices as they lie in memory
        depth, height, breadth = wanted[order].tolist()
        planes = np.empty((size[order[0]], height, breadth), np.float32)
        for plane, source in zip(planes, self.values.transpose(order), strict=True):
            plane[:] = cv2.resize(np.asarray(source, np.float32), (breadth, height), interpolation=cv2.INTER_AREA)
        values = cv2.resize(planes.reshape(len(planes), -1), (height * breadth, depth), interpolation=cv2.INTER_AREA)
        values = np.ascontiguousarray(values.reshape(depth, height, breadth).transpose(np.argsort(order)))
        step = self.step * size / wanted
        return Grid(values, self.origin + (step - self.step) / 2, step)

    def blurred(self, sigma: ArrayLike) -> "Grid":
        """The grid under a Gaussian of this physical width."""
        widths = np.clip(sigma / self.step, 1e-3, self.values.shape)
        z, y, x = (cv2.getGaussianKernel(2 * int(2.5 * width + 0.5) + 1, width, cv2.CV_32F) for width in widths)
        values = np.stack([cv2.sepFilter2D(plane, -1, x, y, borderType=cv2.BORDER_REPLICATE) for plane in self.values])
        if len(z) > 1:  # OpenCV knows only planes, but is faster than SciPy's `gaussian_filter`
            values = cv2.sepFilter2D(
                values.reshape(len(values), -1), -1, np.ones(1, z.dtype), z, borderType=cv2.BORDER_REPLICATE
            )
        return Grid(values.reshape(self.values.shape), self.origin, self.step)

    def patches(self, centres: Array, frames: Array, offsets: Array) -> Array:
        """(n, k) trilinear samples at `centres[i] + offsets[j] @ frames[i]`. The values must be `reduced`."""
        frames = np.broadcast_to(frames / self.step, (len(centres), 3, 3))
        arrays = ((centres - self.origin) / self.step, frames, offsets.T)
        return _sample(self.values, *(np.array(array, np.float32, order="C") for array in arrays))

    def at(self, points: Array) -> Array:
        """Trilinear samples at (..., 3) points."""
        return self.patches(np.zeros((1, 3)), np.eye(3), points.reshape(-1, 3)).reshape(points.shape[:-1])


@compiled(fastmath={"contract", "reassoc", "nsz", "arcp"})
def _sample(values: Array, centres: Array, frames: Array, offsets: Array) -> Array:
    """Much faster than SciPy's `map_coordinates`. Finding the places is a loop of its own, to vectorise."""
    count, flat = offsets.shape[1], values.ravel()
    row, plane = np.uint64(values.shape[2]), np.uint64(values.shape[1] * values.shape[2])
    result = np.empty((len(centres), count), np.float32)
    shares, cells = np.empty((3, count), np.float32), np.empty(count, np.uint64)
    for patch in range(len(centres)):
        cells[:] = 0
        for axis in range(3):
            centre, last = centres[patch, axis], np.float32(values.shape[axis] - 1)
            a, b, c = frames[patch, 0, axis], frames[patch, 1, axis], frames[patch, 2, axis]
            for k in range(count):
                place = centre + offsets[0, k] * a + offsets[1, k] * b + offsets[2, k] * c
                place = min(place, last) if place > 0 else np.float32(0)  # also if it is NaN
                whole = min(np.floor(place), last - np.float32(1))
                shares[axis, k] = place - whole
                cells[k] = cells[k] * np.uint64(values.shape[axis]) + np.uint64(np.int32(whole))
        for k in range(count):
            near, far, one, x = cells[k], cells[k] + plane, np.uint64(1), shares[2, k]
            v00 = flat[near] + x * (flat[near + one] - flat[near])
            v01 = flat[near + row] + x * (flat[near + row + one] - flat[near + row])
            v10 = flat[far] + x * (flat[far + one] - flat[far])
            v11 = flat[far + row] + x * (flat[far + row + one] - flat[far + row])
            v0, v1 = v00 + shares[1, k] * (v01 - v00), v10 + shares[1, k] * (v11 - v10)
            result[patch, k] = v0 + shares[0, k] * (v1 - v0)
    return result


def lattice(*ticks: ArrayLike) -> Array:
    """All combinations (n, len(ticks)) of the coordinates along each axis, the last varying fastest."""
    return np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, len(ticks)).astype(float)
