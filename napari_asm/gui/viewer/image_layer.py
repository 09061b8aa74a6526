"""The image layer that shows a project's open case."""

from contextlib import suppress

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.units import canonical_unit, convert_length
from napari_asm.editing.view import OpenImage, Window
from napari_asm.gui.viewer.camera import fit_view
from napari_asm.gui.viewer.contrast import as_picture, first_gamma, first_window, set_window
from napari_asm.gui.viewer.overlays import OURS, Overlays
from napari_asm.gui.viewer.planes import LayerPlane

SHOWN = "napari-asm image"
"""The key in the layer's metadata for the `OpenImage`, whose calibration the layer's scale need not be."""
GLASS = 0.35
"""The image's opacity in the 3-D display, which lets the surface inside it show."""


class ImageLayer:
    """A layer of our own. A stack is shown whole, with the sliders on the case's plane."""

    def __init__(self, viewer: ViewerModel, overlays: Overlays) -> None:
        self.viewer, self.overlays = viewer, overlays
        self.layer: Image | None = None
        self._image: OpenImage | None = None
        self._pixels: Array | None = None
        self._first: Window | None = None
        self._chosen: Window | None = None
        self._gamma = 1.0

    @property
    def window(self) -> Window | None:
        """The contrast that the user has set, which lasts from case to case."""
        if self.layer is None or self._first is None:
            return self._chosen
        low, high = self.layer.contrast_limits
        return None if np.allclose((low, high), self._first) else (float(low), float(high))

    @window.setter
    def window(self, window: Window | None) -> None:
        self._chosen = window
        if self.layer is not None and self._first is not None:
            set_window(self.layer, window if window and window[0] < window[1] else self._first)

    def show(self, image: OpenImage) -> None:
        layer, is_new = self._put(image)
        self._image = layer.metadata[SHOWN] = image
        is_new = self._place(layer, image) or is_new
        layer.name = image.name
        if layer.ndim > 2:
            layer.axis_labels = ("slice",) * 3 if image.is_volume else (*["plane"] * len(image.index), "row", "column")
        self.overlays.attach(LayerPlane(layer, tuple(range(len(image.index), layer.ndim)), image.index))
        self._bring_into_view(layer, image, is_new)
        if is_new:
            fit_view(self.viewer, self.overlays.plane)

    def holds(self, image: OpenImage) -> bool:
        """Whether the layer shows this image's array already, as it does for every plane of a stack."""
        same = self._pixels is not None and self._pixels.__array_interface__ == image.whole.__array_interface__
        return same and self.layer in self.viewer.layers

    def follow_display(self) -> None:
        if self.layer is not None:
            is_flat = self.viewer.dims.ndisplay == 2
            self.layer.opacity = 1.0 if is_flat else GLASS
            self.layer.blending = "translucent" if is_flat else "translucent_no_depth"

    def follow_others(self) -> None:
        """Take the place that suits the user's layers as they are now."""
        if self.layer in self.viewer.layers and self._image and self._place(self.layer, self._image):
            self._set_sliders(self.layer, self._image)
            fit_view(self.viewer, self.overlays.plane)

    def remove(self) -> None:
        self._chosen = self.window
        if self.layer in self.viewer.layers:
            self.viewer.layers.remove(self.layer)
        self.layer = self._pixels = None

    def _place(self, layer: Image, image: OpenImage) -> bool:
        """Give the layer its proportions, and say whether that moved it.

        It lies under a layer of the user's that has its shape, such as its labels. Beside any other that has a unit
        of length it takes that unit, since napari warns of layers whose units differ. Otherwise it counts in pixels.
        """
        n_stacked, finest = len(image.index), image.spacing.min()
        stacked = [*[finest] * (n_stacked - 1), image.slice_spacing or finest][:n_stacked]
        sizes = np.array([*stacked, *image.spacing])
        scale, translate, units = sizes / finest, np.zeros(layer.ndim), ("pixel",) * layer.ndim
        for other in (other for other in self.viewer.layers if other is not layer and OURS not in other.metadata):
            if _lies_on(other, layer, sizes[-image.ndim :]):
                scale = sizes * other.scale[-1] / sizes[-1] if image.slice_spacing else other.scale
                translate, units = other.translate, other.units
                break
            with suppress(InputError):
                if image.pixel_size and (unit := canonical_unit(f"{other.units[-1]:~}")):
                    scale = sizes * convert_length(1.0, image.unit, unit)
                    units = (*units[: max(layer.ndim - other.ndim, 0)], *other.units[-layer.ndim :])
        moved = not np.allclose([scale, translate], [layer.scale, layer.translate])
        if moved or tuple(map(str, units)) != tuple(map(str, layer.units)):
            layer.scale, layer.translate, layer.units = scale, translate, units
        return moved

    def _put(self, image: OpenImage) -> tuple[Image, bool]:
        """The layer holding the image, and whether it held another before."""
        layer, pixels = self.layer, image.whole
        if layer is not None and self.holds(image):
            return layer, False
        window, rgb = self.window, image.n_channels > 1
        data = as_picture(pixels) if rgb else pixels
        first = (0.0, 255.0) if rgb else first_window(data)
        kind = data.ndim, data.dtype, rgb
        if layer is None or layer not in self.viewer.layers or (layer.data.ndim, layer.data.dtype, layer.rgb) != kind:
            window = window if layer is None else None
            self.remove()
            if data.ndim - rgb != getattr(layer, "ndim", None):
                self.overlays.clear()
            for other in self.viewer.layers:
                other.visible = other.visible and OURS in other.metadata
            layer = self.layer = Image(data, rgb=rgb, contrast_limits=first, interpolation2d="linear")
            self._place(layer, image)
            self.viewer.layers.insert(0, layer)
        else:
            layer.data = data
        layer.reset_contrast_limits_range()
        if window is None and layer.gamma in (1, self._gamma):
            self._gamma = layer.gamma = 1 if rgb else first_gamma(data, first)
        self._pixels, self._first = pixels, first
        self.window = window
        return layer, True

    def _set_sliders(self, layer: Image, image: OpenImage) -> None:
        """Go to the case's plane, or to the middle of its volume."""
        dims, point = self.viewer.dims, layer.data_to_world([*image.index, *(np.array(image.shape) // 2)])
        if not np.allclose(dims.point[-layer.ndim :], point):
            dims.set_point(range(dims.ndim - layer.ndim, dims.ndim), point)

    def _bring_into_view(self, layer: Image, image: OpenImage, is_new: bool) -> None:
        dims, layers = self.viewer.dims, self.viewer.layers
        if not image.is_volume:
            dims.ndisplay = 2
        if min(dims.displayed) < dims.ndim - image.ndim:
            dims.order = tuple(range(dims.ndim))
        if image.index or (image.is_volume and is_new):
            self._set_sliders(layer, image)
        uncover(self.viewer, layer)
        lowest = min(number for number, other in enumerate(layers) if OURS in other.metadata or other is layer)
        if layers.index(layer) != lowest:
            layers.move(layers.index(layer), lowest)


def covering(viewer: ViewerModel, layer: Image) -> list[Image]:
    """The user's images that hide this one."""
    above = list(viewer.layers)[viewer.layers.index(layer) + 1 :]
    images = [other for other in above if isinstance(other, Image) and OURS not in other.metadata]
    return [other for other in images if other.visible and other.opacity > 0.9 and other.blending != "additive"]


def uncover(viewer: ViewerModel, layer: Image) -> None:
    if not layer.visible:
        layer.visible = True
    for other in covering(viewer, layer):
        other.visible = False


def _lies_on(other: Layer, layer: Image, sizes: Array) -> bool:
    """Whether the other layer has this one's shape, and along its last axes the proportions of `sizes`."""
    if not isinstance(other, Image | Labels) or other.level_shapes[0].tolist() != layer.level_shapes[0].tolist():
        return False
    ratios = other.scale[-len(sizes) :] / sizes
    return bool(np.allclose(ratios, ratios[-1], rtol=0.01))
