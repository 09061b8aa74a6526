"""What may move on screen: layers that are updated in place, at a fraction of the cost of a Shapes layer."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Surface, Vectors

from napari_asm.core.arrays import Array, present
from napari_asm.editing.canvas import colours
from napari_asm.editing.view import Mesh
from napari_asm.gui.viewer.overlays import Overlays, reslice

GUIDES, BLUR, SURFACE = "guides", "search blur", "surface"


class PreviewLayers:
    """Lines in one Vectors layer, meshes in one Surface layer, and a blurred copy of the image."""

    def __init__(self, overlays: Overlays) -> None:
        self.overlays = overlays
        self._room: dict[str, int] = {}
        self._blurred: Array | None = None
        self._meshes: Sequence[Mesh] = ()

    def lines_layer(self) -> Vectors:
        empty = np.empty((0, 2, self.overlays.plane.layer.ndim))
        look = {"vector_style": "line", "opacity": 1.0, "visible": False, "blending": "translucent_no_depth"}
        return self.overlays.need(GUIDES, partial(Vectors, empty, **look))

    def show_lines(self, segments: Mapping[str, Array]) -> None:
        """Segments (n, 2 ends, ndim) by colour. Each colour has spare ones of no length, so the layout can stay."""
        layer, plane = self.lines_layer(), self.overlays.plane
        if not any(map(len, segments.values())):
            self.overlays.set_visible(False, GUIDES)
            return
        fits = all(len(own) <= self._room.get(colour, 0) for colour, own in segments.items())
        needed = sum(map(len, segments.values()))
        keeps = fits and len(layer.data) == sum(self._room.values()) <= 4 * needed + 512
        if not keeps:
            self._room = {colour: len(own) + len(own) // 2 + 8 for colour, own in segments.items()}
        ends, start = np.zeros((sum(self._room.values()), 2, len(plane.axes))), 0
        for colour, room in self._room.items():
            if len(own := segments.get(colour, ())):
                ends[start : start + len(own)] = own
            start += room
        ends[~present(ends).all(axis=1)] = 0
        vectors = plane.embed(ends)
        vectors[:, 1] -= vectors[:, 0]
        if not 0.8 < layer.edge_width / (width := self.overlays.line_width) < 1.25:
            layer.edge_width = width
        if keeps:
            layer.data[:] = vectors
            layer.refresh(thumbnail=False, extent=False, highlight=False)
        else:
            layer.data = vectors
            reslice(layer)
            layer.edge_color = np.repeat(list(map(colours.rgba, self._room)), list(self._room.values()), axis=0)
        self.overlays.set_visible(True, GUIDES)

    def show_meshes(self, meshes: Sequence[Mesh]) -> None:
        if not meshes:
            self.overlays.set_visible(False, SURFACE)
            return
        vertices = self.overlays.plane.embed(np.nan_to_num(np.concatenate([mesh.vertices for mesh in meshes])))
        layer, before, self._meshes = self.overlays.get(SURFACE), self._meshes, meshes
        pairs = zip(meshes, before, strict=False)
        if layer and len(before) == len(meshes) and all(a.faces is b.faces and a.colour == b.colour for a, b in pairs):
            layer.vertices[:] = vertices
            layer.refresh(thumbnail=False, extent=False, highlight=False)
        else:
            counts = [len(mesh.vertices) for mesh in meshes]
            faces = np.concatenate([mesh.faces + sum(counts[:number]) for number, mesh in enumerate(meshes)])
            inks = np.repeat([colours.rgba(mesh.colour) for mesh in meshes], counts, axis=0)
            if layer is None:
                self.overlays.need(SURFACE, partial(Surface, (vertices, faces), vertex_colors=inks, shading="smooth"))
            else:
                layer.visible = False  # or it would be drawn with the colours of other vertices
                layer.data, layer.vertex_colors = (vertices, faces), inks
        self.overlays.set_visible(True, SURFACE)

    def show_blur(self, blurred: Array | None) -> None:
        """Cover the image with a smaller, blurred copy, or uncover it."""
        if blurred is self._blurred:
            return
        self._blurred = blurred
        if blurred is None:
            self.overlays.set_visible(False, BLUR)
            return
        plane, layers = self.overlays.plane, self.overlays.viewer.layers
        layer, data = self.overlays.need(BLUR, self._blur_layer), plane.expand(blurred)
        if layer.visible and layer.data.shape == data.shape:
            layer.data[:] = data
            layer.refresh(thumbnail=False, extent=False)
            return
        layer.data, layer.affine = data.copy(), plane.matrix(max(plane.shape) / max(blurred.shape))
        for name in ("contrast_limits", "colormap", "gamma"):
            setattr(layer, name, getattr(plane.layer, name))
        if plane.layer in layers and layers.index(layer) != layers.index(plane.layer) + 1:
            layers.move(layers.index(layer), layers.index(plane.layer) + 1)
        layer.visible = True

    def _blur_layer(self, name: str, metadata: dict[str, int], units: tuple[object, ...], **_: Any) -> Image:
        plane = self.overlays.plane
        blank, look = plane.expand(np.zeros((2, 2), np.float32)), {"interpolation2d": "linear", "visible": False}
        return Image(blank, name=name, metadata=metadata, units=units, affine=plane.matrix(), rgb=False, **look)
