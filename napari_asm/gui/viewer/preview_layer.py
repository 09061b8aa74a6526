"""What may move on screen: layers that are updated in place, at a fraction of the cost of a Shapes layer."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Surface, Vectors

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.meshes import vertex_normals
from napari_asm.editing.canvas import colours
from napari_asm.editing.view import Mesh
from napari_asm.gui.viewer.overlays import Overlays, reslice

GUIDES, BLUR, SURFACE = "guides", "search blur", "surface"
STRETCHED = 1.5
"""On pixels that are this much longer than wide, lines are drawn several times."""
LIGHTS = np.array([(0.0, 0.87, 0.5), (0.8, 0.0, -0.6)])
"""Two fixed directions of light, which each shine both ways."""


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
        if self.overlays.stretch > STRETCHED:
            segments = {colour: self._thickened(own) for colour, own in segments.items()}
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
        inks = np.concatenate(list(map(self._lit, meshes)))
        pairs = zip(meshes, before, strict=False)
        if layer and len(before) == len(meshes) and all(a.faces is b.faces and a.colour == b.colour for a, b in pairs):
            layer.vertices[:], layer.vertex_colors[:] = vertices, inks
            layer.refresh(thumbnail=False, extent=False, highlight=False)
        else:
            counts = [len(mesh.vertices) for mesh in meshes]
            faces = np.concatenate([mesh.faces + sum(counts[:number]) for number, mesh in enumerate(meshes)])
            if layer is None:
                self.overlays.need(SURFACE, partial(Surface, (vertices, faces), vertex_colors=inks, shading="none"))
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

    def _thickened(self, segments: Array) -> Array:
        """Copies side by side along the finer axis, across which one line would be too thin."""
        step, stretch = self.overlays.screen_pixel, self.overlays.stretch
        fine = max(self.overlays.screen_axes, key=step.__getitem__)
        offsets = (
            np.linspace(-1, 1, min(round(stretch), 6))[:, None] * (1 - 1 / stretch) * step * np.eye(len(step))[fine]
        )
        return (segments + offsets[:, None, None]).reshape(-1, *segments.shape[1:])

    def _lit(self, mesh: Mesh) -> Array:
        """A colour for each vertex. napari's own shading goes wrong on oblong voxels and under a flipped camera."""
        normals = vertex_normals(np.nan_to_num(mesh.vertices) / self.overlays.screen_pixel, mesh.faces)
        light = 0.3 + 0.5 * np.abs(normals @ LIGHTS[0]) + 0.3 * np.abs(normals @ LIGHTS[1])
        return np.column_stack([np.outer(light, colours.rgba(mesh.colour)[:3]).clip(0, 1), np.ones(len(light))])

    def _blur_layer(self, name: str, metadata: dict[str, int], units: tuple[object, ...], **_: Any) -> Image:
        plane = self.overlays.plane
        blank, look = plane.expand(np.zeros((2, 2), np.float32)), {"interpolation2d": "linear", "visible": False}
        return Image(blank, name=name, metadata=metadata, units=units, affine=plane.matrix(), rgb=False, **look)
