"""The layers that we lay over an image. They only show state, so the user may rename, reorder or delete them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer

from napari_asm.core.arrays import Array
from napari_asm.gui.viewer.planes import PLACEMENT, LayerPlane, placement

OURS = "napari-asm overlay"
"""The key in a layer's metadata that says whose overlay it is."""


class Overlays:
    """Layers by role, made on demand and kept in register with the plane's image layer. Names begin with `prefix`."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer, self.prefix = viewer, ""
        self.layers: dict[str, Layer] = {}
        self._plane: LayerPlane | None = None
        self._aligning = False
        self._pixel_size: Array = np.ones(2)

    @property
    def is_attached(self) -> bool:
        return self._plane is not None

    @property
    def plane(self) -> LayerPlane:
        assert self._plane is not None
        return self._plane

    @property
    def screen_pixel(self) -> Array:
        """The extent of a screen pixel in the image's pixels, along each axis."""
        return 1 / (self.viewer.scene.camera.zoom * self._pixel_size)

    @property
    def screen_axes(self) -> list[int]:
        """The two of the image's axes that lie in the screen."""
        where = self.plane.slice_shown(self.viewer)
        return [axis for axis in range(len(self.plane.axes)) if where is None or axis != where.axis][-2:]

    @property
    def line_width(self) -> float:
        """Two screen pixels across the coarser axis. napari's widths are in pixels, so across the other it is less."""
        return 2 * float(self.screen_pixel[self.screen_axes].min())

    @property
    def stretch(self) -> float:
        """How many times as long as wide a pixel is on screen."""
        size = self._pixel_size[self.screen_axes]
        return float(size.max() / size.min())

    def attach(self, plane: LayerPlane) -> None:
        if any(layer.ndim != plane.layer.ndim for layer in self.layers.values()):
            self.clear()
        if self._plane is None or plane.layer is not self._plane.layer:
            self._watch(plane.layer)
        self._plane = plane
        self._align()

    def get(self, role: str) -> Layer | None:
        layer = self.layers.get(role)
        return layer if layer is not None and layer in self.viewer.layers else None

    def need(self, role: str, make: Callable[..., Layer]) -> Layer:
        """The layer for `role`. If there is none, `make` is called with the arguments that place it."""
        if (layer := self.get(role)) is None:
            where = placement(self.plane.layer)
            layer = self.layers[role] = make(name=self.prefix + role, metadata={OURS: id(self)}, **where)
            active = self.viewer.layers.selection.active
            self.viewer.add_layer(layer)
            self.viewer.layers.selection.active = active
            self._watch(layer)
        return layer

    def set_visible(self, visible: bool, *roles: str) -> None:
        for layer in map(self.get, roles):
            if layer is not None and layer.visible != visible:
                layer.visible = visible

    def clear(self, *kept: str) -> None:
        """Remove the layers, but for those of the `kept` roles, which become the user's."""
        layers, self.layers, self._plane = self.layers, {}, None
        with self.viewer.layers.batched_update():  # or napari collects all garbage after each
            for role, layer in layers.items():
                del layer.metadata[OURS]
                if layer in self.viewer.layers and not (role in kept and len(layer.data)):
                    self.viewer.layers.remove(layer)

    def _watch(self, layer: Layer) -> None:
        for name in PLACEMENT:
            getattr(layer.events, name).connect(self._align)

    def _align(self, event: Any = None) -> None:
        if self._aligning or self._plane is None:
            return
        self._aligning = True
        try:
            self._pixel_size, wanted = np.array(self.plane.pixel_size), placement(self.plane.layer)
            for layer in self.layers.values():
                if not isinstance(layer, Image):  # the blurred image has coarser pixels, and is placed by its owner
                    for name, value in placement(layer).items():
                        if not np.array_equal(value, wanted[name]):
                            setattr(layer, name, wanted[name])
        finally:
            self._aligning = False


def reslice(layer: Layer) -> None:
    """napari leaves a hidden layer's slice as it was, and then fails to colour data that have become fewer."""
    if not layer.visible:
        layer.set_view_slice()
