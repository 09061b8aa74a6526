"""A napari viewer as `editing`'s `View`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Shapes

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.editing.canvas.scenes import add_path
from napari_asm.editing.front import Front
from napari_asm.editing.project.session import Session
from napari_asm.editing.view import OpenImage, Pen, Scene, Slice, Stroke, Window
from napari_asm.gui.viewer.camera import Camera
from napari_asm.gui.viewer.image_layer import ImageLayer, covering, uncover
from napari_asm.gui.viewer.keys import Keys
from napari_asm.gui.viewer.label_layers import LabelLayers
from napari_asm.gui.viewer.mouse import Mouse
from napari_asm.gui.viewer.outline_layers import LANDMARKS, NAMES, OUTLINE, OutlineLayers
from napari_asm.gui.viewer.overlays import OURS, Overlays
from napari_asm.gui.viewer.pens import Pens
from napari_asm.gui.viewer.planes import PLACEMENT, LayerPlane, displayed_plane
from napari_asm.gui.viewer.preview_layer import GUIDES, STRETCHED, PreviewLayers
from napari_asm.gui.viewer.warm_up import warm_up

STILL = OUTLINE, LANDMARKS, NAMES
NOTICED = {"inserted", "removed", "reordered", "visible", "opacity", "blending", "mode", "contrast_limits", *PLACEMENT}
"""The events of layers after which the hint or the scene may differ."""


class Borrowed(NamedTuple):
    """An image that is a plane or volume of the user's layer, as that held `data`."""

    image: OpenImage
    plane: LayerPlane
    data: object


class NapariView:
    """The layers, mouse and keys of the `front` that is made on it. The viewer's callbacks keep both alive.

    It shows an image in a layer of its own, unless that is the one `borrowed` from a layer of the user's.
    """

    def __init__(self, viewer: ViewerModel, make_front: Callable[["NapariView"], Front]) -> None:
        self.viewer, self.overlays = viewer, Overlays(viewer)
        self.borrowed: Borrowed | None = None
        self._image = ImageLayer(viewer, self.overlays)
        self._previews = PreviewLayers(self.overlays)
        self._layers = OutlineLayers(self.overlays, self._on_new_shapes, self._redraw)
        self._labels, self._camera = LabelLayers(viewer), Camera(viewer)
        self.front = make_front(self)
        self.keys, self._pens = Keys(self.front), Pens(self._layers, self.front)
        self._is_moving = self._is_placing = False
        self._zoom = 1.0
        viewer.mouse_drag_callbacks.append(Mouse(self._pens).on_press)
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
        with self._placing():
            if self.borrowed and self.borrowed.image is image:
                self.overlays.prefix = f"{self.borrowed.plane.layer.name} "
                self.overlays.attach(self.borrowed.plane)
                uncover(self.viewer, self.plane.layer)
            else:
                self._labels.put_away(hide=not self._image.holds(image))
                self._image.show(image)
                self._camera.follow(image.direction)
                self.keys.bind(self.viewer)
        self._is_moving = True
        names_layer = partial(self._layers.points_layer, NAMES)
        steps = self._previews.lines_layer, self._layers.shapes_layer, self._layers.points_layer, names_layer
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
        self._labels.add(self.plane, labels, name, whole_stack=whole_stack, keep=keep)

    def set_pen(self, pen: Pen | None) -> None:
        self._pens.set_pen(pen)

    def look_at(self, where: Slice | None) -> None:
        self.set_pen(None)
        self._camera.look_at(self.plane, where)

    def clear(self, *, keep: bool = False) -> None:
        self.keys.release()
        self._labels.put_away(hide=False)
        self.overlays.clear(*((OUTLINE, LANDMARKS) if keep else ()))
        self._image.remove()
        self._camera.follow(None)

    @property
    def _is_whole(self) -> bool:
        return all(self.overlays.get(role) is not None for role in (*STILL, GUIDES))

    @contextmanager
    def _placing(self) -> Iterator[None]:
        """While we move the image and the sliders, their events are not the user's."""
        self._is_placing = True
        try:
            yield
        finally:
            self._is_placing = False

    def _show_previews(self, scene: Scene, strokes: Sequence[Stroke]) -> None:
        lines = Scene(segments=dict(scene.segments))
        for stroke in strokes:
            add_path(lines, stroke.colour, stroke.points, stroke.closed)
        self._previews.show_blur(scene.blurred)
        self._previews.show_lines(lines.segments)
        self._previews.show_meshes(scene.meshes)

    def _on_new_shapes(self, layer: Shapes) -> None:
        self._pens.connect(layer)
        self.keys.bind(layer)

    def _redraw(self) -> None:
        if outliner := self.front.outliner:
            outliner.canvas.redraw()
            outliner.jobs.touch()

    def _on_layers(self, event: Any) -> None:
        outliner = self.front.outliner
        if outliner and event.type == "inserted" and OURS not in event.value.metadata and not self._is_placing:
            outliner.jobs.post(self._follow_others)
        if event.type == "help" and (shapes := self.overlays.get(OUTLINE)) is not None:
            shapes.help = ""
        if outliner and event.type in NOTICED and not (self._layers.writing or outliner.pressed):
            outliner.jobs.post(self._check)

    def _follow_others(self) -> None:
        with self._placing():
            self._image.follow_others()

    def _check(self) -> None:
        """Put down a pen that would draw on something else, and napari's tool that moves a whole layer."""
        outliner = self.front.outliner
        if outliner and self.pen and (outliner.problem or self.pen == "transform") and not outliner.is_loading:
            self.set_pen(None)
        if outliner and self.overlays.get(OUTLINE) is None:
            outliner.drawing.end()

    def _on_zoom(self, event: Any) -> None:
        zoom = self.viewer.scene.camera.zoom
        if self.overlays.is_attached and not 0.9 < zoom / self._zoom < 1.1:
            self._zoom = zoom
            self.front.jobs.touch()

    def _on_dims(self, event: Any) -> None:
        """Follow the sliders and the axes. Moving through a stack opens the case on that plane."""
        if event.type == "ndisplay":
            self._image.follow_display()
        outliner = self.front.outliner
        if outliner is None or self._is_placing or not self.overlays.is_attached:
            return
        outliner.jobs.post(self._camera.follow_axes)
        if isinstance(outliner, Session) and self.plane.index and self.plane.layer in self.viewer.layers:
            with suppress(InputError):
                if (shown := displayed_plane(self.viewer, self.plane.layer)).axes == self.plane.axes:
                    outliner.go_to_plane(shown.index)
