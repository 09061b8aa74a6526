"""The image layer that shows the open case."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from napari_asm.core.errors import InputError
from napari_asm.gui.viewer.overlays import OURS, Overlays
from napari_asm.gui.viewer.planes import LayerPlane, displayed_plane
from napari_asm.io.images.read import ImageFile
from napari_asm.io.project.case import Case


class ImageLayer:
    """A stack is shown whole, with the sliders on the case's plane."""

    def __init__(self, viewer: ViewerModel, overlays: Overlays) -> None:
        self.viewer, self.overlays = viewer, overlays
        self.layer: Image | None = None
        self.moving_sliders = False
        self._pixels: object = None
        self._own_contrast: list[float] = []

    @property
    def problem(self) -> str:
        """Why an edit now might not land on what the user is looking at, or nothing."""
        layers, layer = self.viewer.layers, self.layer
        if layer is None or layer not in layers or not layer.visible:
            return "The case's image is hidden or was removed."
        if not self.overlays.plane.is_shown(self.viewer):
            return "The viewer is not on the case's plane."
        if any(map(_covers, list(layers)[layers.index(layer) + 1 :])):
            return "Another image covers this case's."
        return ""

    def shown_index(self) -> tuple[int, ...] | None:
        """The plane of the stack that the sliders are on."""
        if self.layer is None or self.layer not in self.viewer.layers:
            return None
        try:
            shown = displayed_plane(self.viewer, self.layer)
        except InputError:
            return None
        return shown.index if shown.axes == self.overlays.plane.axes else None

    def show(self, case: Case, image: ImageFile) -> None:
        self.moving_sliders = True
        try:
            layer, is_new = self._put(image)
            size = np.array(case.pixel_size or (1.0, 1.0))
            if not np.array_equal(scale := (*[1.0] * len(case.plane), *size / size.min()), layer.scale):
                layer.scale = scale
            layer.name = case.id
            self.overlays.attach(LayerPlane(layer, (layer.ndim - 2, layer.ndim - 1), case.plane))
            self._bring_into_view(layer, case.plane)
            if is_new:
                self._fit_view()
        finally:
            self.moving_sliders = False

    def remove(self) -> None:
        if self.layer in self.viewer.layers:
            self.viewer.layers.remove(self.layer)
        self.layer = None

    def _put(self, image: ImageFile) -> tuple[Image, bool]:
        """The layer holding the image. Contrast that the user has set lasts from case to case."""
        layer, pixels = self.layer, image.pixels
        if layer in self.viewer.layers and self._pixels is pixels:
            return layer, False
        self._pixels = pixels
        kind = pixels.ndim, pixels.dtype, image.rgb
        if layer is None or layer not in self.viewer.layers or (layer.data.ndim, layer.data.dtype, layer.rgb) != kind:
            self.remove()
            for other in self.viewer.layers:
                other.visible = other.visible and OURS in other.metadata
            layer = self.layer = Image(pixels, rgb=image.rgb, interpolation2d="linear")
            self.viewer.layers.insert(0, layer)
        else:
            layer.data = pixels
            if list(layer.contrast_limits) != self._own_contrast:
                return layer, True
            layer.reset_contrast_limits_range()
            layer.reset_contrast_limits()
        self._own_contrast = list(layer.contrast_limits)
        return layer, True

    def _fit_view(self) -> None:
        """napari's `fit_to_view` takes in hidden layers, or fails if one has more axes than the layer it is given."""
        plane, dims, camera = self.overlays.plane, self.viewer.dims, self.viewer.scene.camera
        corners = plane.embed(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * plane.shape - 0.5)
        world = np.array([plane.layer.data_to_world(corner) for corner in corners])[
            :, np.subtract(dims.displayed, dims.ndim)
        ]
        camera.center = tuple(world.mean(axis=0))
        camera.zoom = 0.95 * float(np.min(self.viewer.canvas.size / np.ptp(world, axis=0)))

    def _bring_into_view(self, layer: Image, index: tuple[int, ...]) -> None:
        dims, layers = self.viewer.dims, self.viewer.layers
        dims.ndisplay = 2
        if set(dims.displayed) != {dims.ndim - 2, dims.ndim - 1}:
            dims.order = tuple(range(dims.ndim))
        if index and self.shown_index() != index:
            dims.set_point(range(dims.ndim - layer.ndim, dims.ndim - 2), layer.data_to_world((*index, 0, 0))[:-2])
        if not layer.visible:
            layer.visible = True
        for other in filter(_covers, list(layers)[layers.index(layer) + 1 :]):
            other.visible = False
        lowest = min(number for number, other in enumerate(layers) if OURS in other.metadata or other is layer)
        if layers.index(layer) != lowest:
            layers.move(layers.index(layer), lowest)


def _covers(layer: object) -> bool:
    if not isinstance(layer, Image) or OURS in layer.metadata:
        return False
    return bool(layer.visible and layer.opacity > 0.9 and layer.blending != "additive")
