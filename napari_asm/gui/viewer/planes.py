"""One 2-D plane of an image layer, and the way between its pixels and the viewer's world."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_PLANE_PIXELS

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")


@dataclass(frozen=True, eq=False)
class LayerPlane:
    """The plane along two of a layer's `axes`, at `index` on the others.

    Rows and columns are the data's own, so transposing or turning the view changes no result.
    """

    layer: Image
    axes: tuple[int, int]
    index: tuple[int, ...]

    @property
    def others(self) -> list[int]:
        return [axis for axis in range(self.layer.ndim) if axis not in self.axes]

    @property
    def shape(self) -> tuple[int, int]:
        shape = full_resolution(self.layer).shape
        return shape[self.axes[0]], shape[self.axes[1]]

    @property
    def pixel_size(self) -> PixelSize:
        rows, cols = np.linalg.norm(world_matrix(self.layer)[:, list(self.axes)], axis=0).tolist()
        return rows, cols

    def read(self) -> Array:
        """The pixels at full resolution. Of a lazy layer, only this plane is computed."""
        if np.prod(self.shape, dtype=float) > MAX_PLANE_PIXELS:
            raise InputError(f"{self.layer.name}: a plane has more than {MAX_PLANE_PIXELS:,} pixels; crop it first")
        at = dict(zip(self.others, self.index, strict=True))
        return np.asarray(full_resolution(self.layer)[tuple(at.get(a, slice(None)) for a in range(self.layer.ndim))])

    def embed(self, points: Array) -> Array:
        """(..., 2) points of the plane in the layer's data coordinates."""
        embedded = np.empty((*points.shape[:-1], self.layer.ndim))
        embedded[..., self.others], embedded[..., list(self.axes)] = self.index, points
        return embedded

    def holds(self, vertices: Array) -> bool:
        return bool((np.abs(vertices[:, self.others] - self.index) <= 0.5).all())

    def point(self, world: ArrayLike) -> Array:
        """The (row, col) under a position of the mouse."""
        return np.asarray(self.layer.world_to_data(world), float)[list(self.axes)]

    def matrix(self, step: float = 1.0) -> Array:
        """The affine that lays an array of this one plane, with pixels `step` apart, over the layer."""
        inner = np.eye(self.layer.ndim + 1)
        inner[self.axes, self.axes] = step
        inner[:-1, -1] = self.embed(np.full(2, (step - 1) / 2))
        return world_matrix(self.layer) @ inner

    def expand(self, pixels: Array) -> Array:
        """A 2-D array with the layer's number of axes, to go with `matrix`."""
        return np.expand_dims(pixels, tuple(self.others))

    def is_shown(self, viewer: ViewerModel) -> bool:
        try:
            shown = displayed_plane(viewer, self.layer)
        except InputError:
            return False
        return (shown.axes, shown.index) == (self.axes, self.index)


def full_resolution(layer: Layer) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def placement(layer: Layer) -> dict[str, Any]:
    """The arguments that give a new layer this one's pixels as its data coordinates."""
    return {name: getattr(layer, name) for name in PLACEMENT} | {"affine": layer.affine.affine_matrix.copy()}


def world_matrix(layer: Layer) -> Array:
    """The affine from the layer's data coordinates to the world."""
    origin, *ends = (np.array(layer.data_to_world(point)) for point in np.eye(layer.ndim + 1, layer.ndim, -1))
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1] = np.column_stack([*(end - origin for end in ends), origin])
    return matrix


def displayed_plane(viewer: ViewerModel, layer: Image) -> LayerPlane:
    """The plane of `layer` that is on screen."""
    if viewer.dims.ndisplay != 2:
        raise InputError("switch the viewer to 2-D display")
    first, second = sorted(axis - (viewer.dims.ndim - layer.ndim) for axis in viewer.dims.displayed)
    if first < 0:
        raise InputError(f"{layer.name}: is seen edge on; roll the viewer's axes back")
    others = [axis for axis in range(layer.ndim) if axis not in (first, second)]
    if not others:
        return LayerPlane(layer, (first, second), ())
    if not np.allclose(world_matrix(layer)[np.ix_(others, [first, second])], 0):
        raise InputError(f"{layer.name}: is turned out of the screen's plane")
    index = np.round(layer.world_to_data(viewer.dims.point)).astype(int)[others]
    if (index < 0).any() or (index >= np.array(full_resolution(layer).shape)[others]).any():
        raise InputError(f"{layer.name}: has no plane at the sliders' position")
    return LayerPlane(layer, (first, second), tuple(index.tolist()))
