"""One plane or volume of an image layer, and the way between its pixels and the viewer's world."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.editing.view import Slice

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")


@dataclass(frozen=True, eq=False)
class LayerPlane:
    """The plane along two of a layer's `axes`, or the volume along three, at `index` on the others.

    Its indices are the data's own, so transposing or turning the view changes no result.
    """

    layer: Image
    axes: tuple[int, ...]
    index: tuple[int, ...]

    @property
    def others(self) -> list[int]:
        return [axis for axis in range(self.layer.ndim) if axis not in self.axes]

    @property
    def shape(self) -> tuple[int, ...]:
        shape = full_resolution(self.layer).shape
        return tuple(shape[axis] for axis in self.axes)

    @property
    def pixel_size(self) -> PixelSize:
        """A pixel's extent in the viewer's world."""
        return tuple(np.linalg.norm(world_matrix(self.layer)[:, list(self.axes)], axis=0).tolist())

    def embed(self, points: Array) -> Array:
        """Its own (..., 2) or (..., 3) points in the layer's data coordinates."""
        embedded = np.empty((*points.shape[:-1], self.layer.ndim))
        embedded[..., self.others], embedded[..., list(self.axes)] = self.index, points
        return embedded

    def holds(self, vertices: Array) -> bool:
        return bool((np.abs(vertices[:, self.others] - self.index) <= 0.5).all())

    def point(self, world: ArrayLike) -> Array:
        """Its own indices under a position of the mouse."""
        return np.asarray(self.layer.world_to_data(world), float)[list(self.axes)]

    def matrix(self, step: float = 1.0) -> Array:
        """The affine that lays an array of just this plane or volume, with pixels `step` apart, over the layer."""
        inner = np.eye(self.layer.ndim + 1)
        inner[self.axes, self.axes] = step
        inner[:-1, -1] = self.embed(np.full(len(self.axes), (step - 1) / 2))
        return world_matrix(self.layer) @ inner

    def expand(self, pixels: Array) -> Array:
        """An array of its shape with the layer's number of axes, to go with `matrix`."""
        return np.expand_dims(pixels, tuple(self.others))

    def slice_shown(self, viewer: ViewerModel) -> Slice | None:
        """Which of a volume's slices the viewer is on, even beyond its ends."""
        across = [axis for axis in self.axes if axis not in _displayed_axes(viewer, self.layer)]
        if len(self.axes) != 3 or len(across) != 1:
            return None
        return Slice(self.axes.index(across[0]), round(self.layer.world_to_data(viewer.dims.point)[across[0]]))

    def is_shown(self, viewer: ViewerModel) -> bool:
        try:
            is_volume = len(self.axes) == 3
            shown = (
                displayed_volume(viewer, self.layer, self.axes) if is_volume else displayed_plane(viewer, self.layer)
            )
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
    return _at_the_sliders(viewer, layer, _upright_axes(viewer, layer))


def displayed_volume(viewer: ViewerModel, layer: Image, axes: Sequence[int]) -> LayerPlane:
    """The volume along three `axes` of `layer`, of which the screen shows a slice or the whole."""
    if not set(_upright_axes(viewer, layer)) <= set(axes):
        raise InputError(f"{layer.name}: roll the viewer's axes back to a slice of the volume")
    return _at_the_sliders(viewer, layer, tuple(axes))


def _displayed_axes(viewer: ViewerModel, layer: Layer) -> tuple[int, ...]:
    return tuple(sorted(axis - (viewer.dims.ndim - layer.ndim) for axis in viewer.dims.displayed))


def _upright_axes(viewer: ViewerModel, layer: Image) -> tuple[int, ...]:
    axes = _displayed_axes(viewer, layer)
    if axes[0] < 0:
        raise InputError(f"{layer.name}: is seen edge on; roll the viewer's axes back")
    others = [axis for axis in range(layer.ndim) if axis not in axes]
    if others and not np.allclose(world_matrix(layer)[np.ix_(others, axes)], 0):
        raise InputError(f"{layer.name}: is turned out of the screen's plane")
    return axes


def _at_the_sliders(viewer: ViewerModel, layer: Image, axes: tuple[int, ...]) -> LayerPlane:
    others = [axis for axis in range(layer.ndim) if axis not in axes]
    if not others:
        return LayerPlane(layer, axes, ())
    index = np.round(layer.world_to_data(viewer.dims.point)).astype(int)[others]
    if (index < 0).any() or (index >= np.array(full_resolution(layer).shape)[others]).any():
        raise InputError(f"{layer.name}: has no plane at the sliders' position")
    return LayerPlane(layer, axes, tuple(index.tolist()))
