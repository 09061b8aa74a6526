"""The user's layers as images to outline: their pixels, channels, calibration and direction."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.units import AT_DETECTOR, canonical_unit
from napari_asm.core.limits import MAX_FILE_PIXELS
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.view import OpenImage
from napari_asm.gui.viewer.image_layer import SHOWN
from napari_asm.gui.viewer.overlays import OURS
from napari_asm.gui.viewer.planes import LayerPlane, displayed_plane, displayed_volume, full_resolution, world_matrix
from napari_asm.gui.viewer.view import Borrowed
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info


def users_images(viewer: ViewerModel) -> list[Image]:
    return [layer for layer in viewer.layers if isinstance(layer, Image) and OURS not in layer.metadata]


def open_images(viewer: ViewerModel, but: Layer | None = None) -> list[OpenImage]:
    """Every image of the user's as a stack of planes along the axes on screen. Its channels' layers are one image."""
    images = []
    for layer in users_images(viewer):
        source = _Source(viewer, layer)
        if layer is not but and source.channels[0] is layer:
            first = viewer.dims.ndim - layer.ndim
            shown = sorted([axis - first for axis in viewer.dims.order if axis - first in source.axes][-2:])
            order = [*(axis for axis in source.axes if axis not in shown), *shown]
            stack, index = source.pixels(order, {}), (0,) * (len(order) - 2)
            (size, unit), (depth, _) = source.calibration(shown), source.calibration(order[-3:])
            spacing = (
                depth[0] if depth and index and (unit, depth[1:]) == (source.calibration(order[-3:])[1], size) else None
            )
            facts: dict[str, Any] = {"stack": stack, "index": index, "slice_spacing": spacing, "path": source.path}
            images.append(OpenImage(layer.name, stack[index], size, unit, source.direction(order[-3:]), **facts))
    if not images:
        raise InputError("open an image first, with File > Open or File > Open Sample")
    return images


def image_to_segment(segmenter: Segmenter, layer: Image) -> OpenImage:
    """The layer's plane on screen, or for a model of volumes its volume. The segmenter's view will draw on it."""
    view: Any = segmenter.view
    source, is_volume = _Source(view.viewer, layer), segmenter.require_model().ndim == 3
    if is_volume and len(source.axes) < 3:
        raise InputError(f"{layer.name}: is one plane, and this model outlines volumes")
    plane = displayed_volume(view.viewer, layer, source.axes[-3:]) if is_volume else displayed_plane(view.viewer, layer)
    at = {axis: position for axis, position in zip(plane.others, plane.index, strict=True) if axis in source.axes}
    axes, index = list(plane.axes), tuple(at.values())
    size, unit = source.calibration(axes)
    if view.borrowed and view.borrowed.image is segmenter.image:
        image, old, data = view.borrowed
        same_place = (old.layer, old.axes, old.index) == (layer, plane.axes, plane.index)
        if same_place and (image.pixel_size, image.unit) == (size, unit) and data is layer.data:
            return image
    name = f"{layer.name} {' '.join(map(str, index))}".strip()
    image = OpenImage(
        name, source.pixels(axes, at), size, unit, source.direction(axes), is_volume, None, index, None, source.path
    )
    view.borrowed = Borrowed(image, plane, layer.data)
    return image


def selected_labels(view: Any) -> Array:
    """The Labels layer that is selected, or else the only one."""
    layers = [layer for layer in view.viewer.layers if isinstance(layer, Labels)]
    layers = [layer for layer in layers if layer in view.viewer.layers.selection] or layers
    if len(layers) != 1:
        raise InputError("select one Labels layer that lies over the open image")
    return np.asarray(_checked(layers[0].name, full_resolution(layers[0])))


class _Source:
    """A layer, the layers that are its other `channels`, and the header of its file if it still matches that."""

    def __init__(self, viewer: ViewerModel, layer: Image) -> None:
        self.layer, self.channels = layer, _channel_layers(users_images(viewer), layer)
        self.path = Path(layer.source.path) if layer.source.path else None
        self.info: ImageInfo | None = None
        self.shown: OpenImage | None = layer.metadata.get(SHOWN)
        shape = tuple(full_resolution(layer).shape[: layer.ndim])
        named = [
            axis for axis, label in enumerate(layer.axis_labels) if label.casefold() in ("c", "channel", "channels")
        ]
        self.channel_axis = None if layer.rgb or layer.ndim < 3 else next(iter(named), None)
        with suppress(InputError):
            info = read_info(self.path) if self.path else None
            own = info and (*info.stack_shape, *info.shape)
            for axis in range(layer.ndim) if info and not layer.rgb and info.n_channels > 1 else ():
                if info and (shape[axis], (*shape[:axis], *shape[axis + 1 :])) == (info.n_channels, own):
                    self.channel_axis = axis
            self.info = info if own == tuple(n for axis, n in enumerate(shape) if axis != self.channel_axis) else None
        self.axes = [axis for axis in range(layer.ndim) if axis != self.channel_axis]

    def pixels(self, order: list[int], at: dict[int, int]) -> Any:
        """The data at those positions, with the remaining axes in `order` and channels last. Lazy data stay lazy."""
        if self.channel_axis in order:
            raise InputError(f"{self.layer.name}: roll the viewer's axes so that its channels are on a slider")
        left = [axis for axis in range(self.layer.ndim + self.layer.rgb) if axis not in at]
        turn = [left.index(axis) for axis in (*order, *(axis for axis in left if axis not in order))]
        arrays = []
        for layer in self.channels:
            data = self.shown.whole if self.shown else full_resolution(layer)
            _checked(layer.name, np.broadcast_to(0, [data.shape[axis] for axis in left]))
            arrays.append(np.transpose(data[tuple(at.get(axis, slice(None)) for axis in range(layer.ndim))], turn))
        if self.layer.rgb and not self.shown:
            return arrays[0][..., :3]
        return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=-1)

    def calibration(self, axes: list[int]) -> tuple[PixelSize | None, str | None]:
        """The size of a pixel along these axes and its unit: the layer's if it has any, else its file's."""
        if self.shown:
            own = self._at(axes, (self.shown.slice_spacing, *(self.shown.pixel_size or (None,) * 3)))
            return (own, self.shown.unit) if own and all(own) else (None, None)
        size = LayerPlane(self.layer, tuple(axes), ()).pixel_size
        units = [self.layer.units[axis] for axis in axes]
        lengths = [unit.dimensionality == {"[length]": 1} for unit in units]
        if all(lengths):
            size = tuple(step * (1 * unit).to(units[-1]).magnitude for step, unit in zip(size, units, strict=True))
            at_detector = (
                self.info and self.info.unit == AT_DETECTOR and np.allclose(size[-2:], self.info.pixel_size or 0)
            )
            return size, AT_DETECTOR if at_detector else canonical_unit(f"{units[-1]:~}")
        if not any(lengths) and not np.allclose(size, 1):
            return size, "units"
        stated = self._of_file(axes, self.info and (self.info.slice_spacing, *(self.info.pixel_size or (None, None))))
        return (stated, self.info.unit) if self.info and stated and all(stated) else (None, None)

    def direction(self, axes: list[int]) -> str | None:
        """Toward which sides of the body these axes run, if the layer's file says so."""
        letters = self._at(axes, self.shown.direction) if self.shown else None
        return "".join(letters or self._of_file(axes, self.info and self.info.volume_direction)) or None

    def _of_file(self, axes: list[int], values: Any) -> tuple[Any, ...]:
        """Of the file's values for (z, y, x), those for these axes; none if one of them is not in space."""
        return self._at(axes, values and values[-3 if self.info and self.info.is_volume else -2 :])

    def _at(self, axes: list[int], values: Any) -> tuple[Any, ...]:
        """Of values for the layer's last axes, those for these; none if one of them has no value."""
        spatial = self.axes[-len(values or ()) :]
        if not values or not set(axes) <= set(spatial):
            return ()
        return tuple(values[spatial.index(axis) - len(spatial)] for axis in axes)


def _channel_layers(images: list[Image], layer: Image) -> list[Image]:
    """The layers that napari split one image into: alike, one after another, and all but the first additive."""

    def continues(before: Image, other: Image) -> bool:
        alike = not other.rgb and not before.rgb and full_resolution(before).shape == full_resolution(other).shape
        same_place = alike and np.allclose(world_matrix(before), world_matrix(other))
        return same_place and other.blending == "additive" and other.source.path == before.source.path

    first = last = images.index(layer)
    while first and continues(images[first - 1], images[first]):
        first -= 1
    while last + 1 < len(images) and continues(images[last], images[last + 1]):
        last += 1
    return images[first : last + 1]


def _checked(name: str, data: Any) -> Any:
    if np.prod(data.shape, dtype=float) > MAX_FILE_PIXELS:
        raise InputError(f"{name}: has more than {MAX_FILE_PIXELS:,} pixels; crop it first")
    return data
