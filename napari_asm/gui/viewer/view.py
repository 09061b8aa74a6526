"""A napari viewer as `editing`'s `View`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Shapes
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.key_bindings import coerce_keybinding

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.canvas import colours
from napari_asm.editing.canvas.outliner import Outliner
from napari_asm.editing.canvas.scenes import add_path
from napari_asm.editing.commands import COMMANDS, KEYS
from napari_asm.editing.front import Front
from napari_asm.editing.project.session import Session
from napari_asm.editing.view import OpenImage, Pen, Scene, Slice, Stroke, Window
from napari_asm.gui.plugin.warm_up import warm_up
from napari_asm.gui.viewer.image_layer import ImageLayer, covering, fit_view, uncover
from napari_asm.gui.viewer.mouse import Mouse
from napari_asm.gui.viewer.outline_layers import LANDMARKS, NAMES, OUTLINE, OutlineLayers
from napari_asm.gui.viewer.overlays import OURS, Overlays
from napari_asm.gui.viewer.pens import Pens
from napari_asm.gui.viewer.planes import PLACEMENT, LayerPlane, displayed_plane, placement
from napari_asm.gui.viewer.preview_layer import GUIDES, STRETCHED, PreviewLayers
from napari_asm.gui.viewer.upright import look_from_the_front, turn_upright

STILL = OUTLINE, LANDMARKS, NAMES
NOTICED = {"inserted", "removed", "reordered", "visible", "opacity", "blending", "mode", "contrast_limits", *PLACEMENT}
"""The events of layers after which the hint or the scene may differ."""
GLASS = 0.35
"""The image's opacity in the 3-D display, which lets the surface inside it show."""


class NapariView:
    """The layers, mouse and keys of one front, which must be given to `serve`.

    It shows an image in a layer of its own, unless that is the one `borrowed` from a layer of the user's.
    """

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer, self.overlays = viewer, Overlays(viewer)
        self.front: Front | None = None
        self.borrowed: tuple[OpenImage, LayerPlane] | None = None
        self.borrowed_data: object = None
        self.is_typing: Callable[[], bool] = bool
        """Whether a key was meant for a text field, as the Enter that ends the renaming of a layer is."""
        self._image, self._previews = ImageLayer(viewer, self.overlays), PreviewLayers(self.overlays)
        self._layers = OutlineLayers(self.overlays, self._on_new_shapes, self._redraw)
        self._pens = Pens(self._layers, self._outliner)
        self._mouse = Mouse(self._pens, self._outliner)
        self._keys: dict[str, Callable[[Any], None]] = {}
        self._is_moving = self._is_showing = False
        self._zoom = 1.0
        self._labels: list[tuple[Labels, bool]] = []
        self._turned_for: set[int] = set()
        self._direction: str | None = None

    def serve(self, front: Front) -> None:
        """Report to this front from now on. The viewer's callbacks keep both alive."""
        self.front, viewer = front, self.viewer
        viewer.mouse_drag_callbacks.append(self._mouse.on_press)
        viewer.layers.events.connect(self._on_layers)
        viewer.scene.camera.events.zoom.connect(self._on_zoom)
        for event in (viewer.dims.events.point, viewer.dims.events.order, viewer.dims.events.ndisplay):
            event.connect(self._on_dims, position="last")

    @property
    def plane(self) -> LayerPlane:
        return self.overlays.plane

    @property
    def window(self) -> Window | None:
        return self._image.window

    @window.setter
    def window(self, window: Window | None) -> None:
        self._image.window = window

    @property
    def screen_pixel(self) -> Array:
        return self.overlays.screen_pixel

    @property
    def slice(self) -> Slice | None:
        return self.plane.slice_shown(self.viewer) if self.overlays.is_attached else None

    @property
    def pen(self) -> str:
        return self._pens.pen

    @property
    def problem(self) -> str:
        if not self.overlays.is_attached or self.plane.layer not in self.viewer.layers or not self.plane.layer.visible:
            return "The image is hidden or was removed."
        if self.viewer.dims.ndisplay == 3 and len(self.plane.axes) == 2:
            return "Drag to turn it. Go back to the plane to edit."
        if not self.plane.is_shown(self.viewer):
            return "The viewer is not on the outline's plane."
        if covering(self.viewer, self.plane.layer):
            return "Another image covers this one."
        return "" if self._is_whole else "One of the outline's layers was removed."

    def shapes_layer(self) -> Shapes:
        return self._layers.shapes_layer()

    def warm_up(self, progress: Progress) -> None:
        warm_up(progress)

    def show_image(self, image: OpenImage) -> Sequence[Callable[[], object]]:
        self._is_showing = True
        try:
            if self.borrowed and self.borrowed[0] is image:
                self.overlays.prefix = f"{self.borrowed[1].layer.name} "
                self.overlays.attach(self.borrowed[1])
                uncover(self.viewer, self.plane.layer)
            else:
                self._put_labels_away(image)
                self._image.show(image)
                self._turn_upright(image.direction)
                self._bind_viewer()
        finally:
            self._is_showing = False
        layers = self._layers
        steps = (
            self._previews.lines_layer,
            layers.shapes_layer,
            layers.points_layer,
            partial(layers.points_layer, NAMES),
        )
        self._is_moving = True
        return () if self._is_whole else steps

    def show(self, scene: Scene) -> None:
        if self._is_whole:
            too_thin = self.overlays.stretch > STRETCHED
            self._show_previews(scene, [stroke for stroke in scene.strokes if too_thin or not stroke.key])
            self._layers.show([stroke for stroke in scene.strokes if stroke.key], scene.marks, scene.captions)
            if self._is_moving:
                self.overlays.set_visible(True, *STILL)
            self._is_moving = False

    def show_moving(self, scene: Scene) -> None:
        if self._is_whole:
            self._show_previews(scene, scene.strokes)
            self.overlays.set_visible(False, *STILL)
            self._is_moving = True

    def show_labels(self, labels: Array, name: str, *, whole_stack: bool = False, keep: bool = True) -> None:
        plane, active = self.plane, self.viewer.layers.selection.active
        where = placement(plane.layer)
        if not whole_stack and np.any(plane.index):
            where = {"affine": plane.matrix(), "units": where["units"]}
        look = {"colormap": CyclicLabelColormap(colors=["transparent", *colours.PARTS]), "opacity": 0.5 if keep else 1}
        layer = Labels(labels if whole_stack else plane.expand(labels), name=name, **look, **where)
        self._labels.append((self.viewer.add_layer(layer), keep))
        self.viewer.layers.selection.active = active

    def set_pen(self, pen: Pen | None) -> None:
        self._pens.set_pen(pen)

    def look_at(self, where: Slice | None) -> None:
        dims, plane = self.viewer.dims, self.plane
        first = dims.ndim - plane.layer.ndim
        axes = [first + axis for axis in plane.axes] if len(plane.axes) == 3 else [*range(dims.ndim)][-3:]
        self.set_pen(None)
        shown = axes if where is None else [axes[where.axis], *np.delete(axes, where.axis).tolist()]
        dims.order = (*(axis for axis in range(dims.ndim) if axis not in axes), *shown)
        dims.ndisplay = 2 if where else 3
        if where:
            point = plane.layer.data_to_world(plane.embed(np.eye(3)[where.axis] * where.position))
            dims.set_point(axes[where.axis], point[plane.axes[where.axis]])
        fit_view(
            self.viewer, plane if len(plane.axes) == 3 else LayerPlane(plane.layer, (*range(plane.layer.ndim),), ())
        )
        self._turn_upright(self._direction)
        if where is None:
            look_from_the_front(self.viewer, self._direction)

    def clear(self, *, keep: bool = False) -> None:
        if shapes := self.overlays.get(OUTLINE):
            shapes.keymap = {}
        for key, handler in self._keys.items():
            if self.viewer.keymap.get(coerce_keybinding(key)) is handler:
                self.viewer.bind_key(key, None)
        self._keys = {}
        self.overlays.clear(*((OUTLINE, LANDMARKS) if keep else ()))
        self._image.remove()
        self._turn_upright(None)

    @property
    def _is_whole(self) -> bool:
        return all(self.overlays.get(role) is not None for role in (*STILL, GUIDES))

    def _outliner(self) -> Outliner | None:
        return self.front.outliner if self.front else None

    def _put_labels_away(self, image: OpenImage) -> None:
        """Labels that were only for a look go. The user's are hidden when the image that they belong to is left."""
        for layer, keep in self._labels:
            if not keep and layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
            elif not self._image.holds(image):
                layer.visible = False
        self._labels = [(layer, keep) for layer, keep in self._labels if keep and layer.visible]

    def _turn_upright(self, direction: str | None) -> None:
        """A view that we have never turned is left as the user has it."""
        if direction or self._direction:
            self._direction = direction
            turn_upright(self.viewer, direction)

    def _show_previews(self, scene: Scene, strokes: Sequence[Stroke]) -> None:
        lines = Scene(segments=dict(scene.segments))
        for stroke in strokes:
            add_path(lines, stroke.colour, stroke.points, stroke.closed)
        self._previews.show_blur(scene.blurred)
        self._previews.show_lines(lines.segments)
        self._previews.show_meshes(scene.meshes)

    def _handler(self, key: str) -> Callable[[Any], None]:
        return lambda _: self.front.press(key) if self.front and not self.is_typing() else None

    def _bind_viewer(self) -> None:
        """Take the keys that nobody else has bound on this viewer, until `clear`."""
        for key in KEYS.keys() - self._keys.keys():
            if coerce_keybinding(key) not in self.viewer.keymap:
                self._keys[key] = self._handler(key)
                self.viewer.bind_key(key, self._keys[key])

    def _on_new_shapes(self, layer: Shapes) -> None:
        """Our own layer has our keys too, because a layer's come before the viewer's."""
        self._pens.connect(layer)
        for key, name in KEYS.items():
            if (outliner := self._outliner()) and COMMANDS[name].applies_to(outliner):
                layer.bind_key(key, self._handler(key))

    def _redraw(self) -> None:
        if outliner := self._outliner():
            outliner.canvas.redraw()
            outliner.jobs.touch()

    def _on_layers(self, event: Any) -> None:
        outliner = self._outliner()
        if outliner and event.type == "inserted" and OURS not in event.value.metadata and not self._is_showing:
            outliner.jobs.post(self._follow_others)
        if event.type == "help" and event.source is self.overlays.get(OUTLINE):
            event.source.help = ""  # napari's list of its own tools' keys; ours are in the dock
        if outliner and event.type in NOTICED and not (self._layers.writing or outliner.pressed):
            outliner.jobs.post(self._check)

    def _follow_others(self) -> None:
        self._is_showing = True
        try:
            self._image.follow_others()
        finally:
            self._is_showing = False

    def _check(self) -> None:
        """Put down a pen that would draw on something else, and napari's tool that moves a whole layer."""
        outliner = self._outliner()
        if outliner and self.pen and (outliner.problem or self.pen == "transform") and not outliner.is_loading:
            self.set_pen(None)
        if outliner and self.overlays.get(OUTLINE) is None:
            outliner.drawing.end()

    def _on_zoom(self, event: Any) -> None:
        zoom = self.viewer.scene.camera.zoom
        if self.front and self.overlays.is_attached and not 0.9 < zoom / self._zoom < 1.1:
            self._zoom = zoom
            self.front.jobs.touch()

    def _on_dims(self, event: Any) -> None:
        """Moving through a stack opens the case on that plane."""
        if event.type == "ndisplay" and (layer := self._image.layer) is not None:
            is_flat = self.viewer.dims.ndisplay == 2
            layer.opacity, layer.blending = (1.0, "translucent") if is_flat else (GLASS, "translucent_no_depth")
        outliner = self._outliner()
        if outliner is None or self._is_showing or not self.overlays.is_attached:
            return
        outliner.jobs.touch()
        if event.type != "point" and self._direction and set(self.viewer.dims.displayed) != self._turned_for:
            self._turned_for = set(self.viewer.dims.displayed)
            outliner.jobs.post(lambda: self._turn_upright(self._direction))
        if isinstance(outliner, Session) and self.plane.index and self.plane.layer in self.viewer.layers:
            try:
                shown = displayed_plane(self.viewer, self.plane.layer)
            except InputError:
                return
            if shown.axes == self.plane.axes:
                outliner.go_to_plane(shown.index)
