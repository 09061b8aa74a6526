"""One open project in one viewer: which case is open, and keeping the screen in step with it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from napari.components import ViewerModel

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.search.stage import Start
from napari_asm.editing.background_training import BackgroundTrainer
from napari_asm.editing.case_list import CaseList
from napari_asm.editing.draft import Draft
from napari_asm.editing.editor import Editor
from napari_asm.editing.jobs import Jobs
from napari_asm.editing.reference import References
from napari_asm.gui.corrector import Corrector
from napari_asm.gui.player import Player
from napari_asm.gui.proposer import Proposer
from napari_asm.gui.tools import Tools
from napari_asm.gui.viewer.drawing import Drawing
from napari_asm.gui.viewer.image_layer import ImageLayer
from napari_asm.gui.viewer.outline_layers import LANDMARKS, OUTLINE
from napari_asm.gui.viewer.overlays import Overlays
from napari_asm.gui.viewer.preview_layer import PreviewLayer
from napari_asm.io.images.read import ImageFile
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project


class Session:
    """The open case changes only once its image is on screen, so an edit always lands on what the user sees."""

    def __init__(self, viewer: ViewerModel, jobs: Jobs, project: Project, first: str) -> None:
        self.viewer, self.jobs, self.project = viewer, jobs, project
        self.overlays = Overlays(viewer)
        self.canvas = ImageLayer(viewer, self.overlays)
        self.live = PreviewLayer(self.overlays, still=(OUTLINE, LANDMARKS))
        self.player = Player(self.live)
        self.cases = CaseList(project, jobs, self._on_scanned)
        self.editor = Editor(self.cases, project.described(first))
        self.teacher = BackgroundTrainer(self.cases, self._on_model)
        self.corrector = Corrector(self.editor)
        self.drawing = Drawing(self.editor, self.overlays, lambda: self.is_defining)
        self.proposer = Proposer(self.editor, self.corrector, self.player, self.drawing)
        self.tools = Tools(self)
        self.references = References(self.cases)
        self.wanted = first
        self.image: ImageFile | None = None
        self._rendered: tuple[object, ...] = ()
        self._to_build: list[Callable[[], object]] = []
        viewer.mouse_drag_callbacks.append(self.tools.on_press)
        viewer.dims.events.point.connect(self._on_slider)
        self.open(first)

    @property
    def pixels(self) -> Array:
        assert self.image is not None
        return self.image.plane(self.editor.case.plane)

    @property
    def is_loading(self) -> bool:
        return "open" in self.jobs.running or bool(self._to_build)

    @property
    def problem(self) -> str:
        """Why the case cannot be edited now, or nothing."""
        if self.image is None or self._to_build:
            return "Opening the case." if self.is_loading else "The case could not be opened."
        return self.canvas.problem or ("" if self.drawing.view.is_whole else "One of the case's layers was removed.")

    @property
    def is_busy(self) -> bool:
        return bool(self.problem) or self.tools.pressed or self.drawing.in_progress or self.is_loading

    @property
    def is_defining(self) -> bool:
        """Whether contours and clicks add to the template: so they do until a second case depends on it."""
        draft = self.editor.draft
        first = not self.cases.others_worked_on(self.editor.case.id) and not self.teacher.borrowed
        return draft.template is None or (first and draft.annotation.origin == "drawn" and draft.task is None)

    def open(self, case_id: str) -> None:
        def work(_: object) -> tuple[Case, ImageFile]:
            case = self.project.case(case_id)
            self.project.load_plane(case)
            return case, self.project.read_image(case)

        self.wanted = case_id
        self.jobs.start("open", work, lambda loaded: self._show(*loaded))

    def step(self, by: int) -> None:
        self.open(self.cases.neighbour(self.wanted, by))

    def accept(self) -> None:
        """Accept the case, go on to the next, and learn from it."""
        self.calm()
        self.editor.accept()
        self.teacher.catch_up()
        if following := self.cases.next_to_do(self.editor.case.id):
            self.open(following)

    def change(self, edit: Callable[[Draft], Draft]) -> None:
        self.calm()
        self.editor.commit(edit(self.editor.draft))
        self.drawing.follow_task()
        self.teacher.catch_up()

    def undo(self, *, redo: bool = False) -> None:
        self.calm()
        (self.editor.redo if redo else self.editor.undo)()
        self.drawing.follow_task()

    def search(self, start: Start | None = None) -> None:
        """Search the open case and play the search."""
        model = self.teacher.require_model()
        self.tools.choose("edit")
        self.proposer.search(model, self.pixels, start)

    def watch(self, action: Callable[[Player], object]) -> None:
        """Work the player's controls."""
        if not self.player.showing:
            self.tools.choose("edit")
        action(self.player)

    def set_scale(self, length: float, unit: str, *, everywhere: bool) -> None:
        """Give the ruler's length to the cases on this image, or to all that have no scale as well."""
        ruler, case = self.tools.ruler, self.editor.case
        if ruler is None or not length > 0 or not unit.strip():
            raise InputError("draw a line, then give its length and unit")
        aspect = np.array(case.pixel_size or (1.0, 1.0))
        rows, cols = (aspect * length / np.hypot(*(ruler[1] - ruler[0]) * aspect)).tolist()
        unscaled = (c for c in map(self.project.described, self.project.case_ids) if everywhere and not c.pixel_size)
        scale: dict[str, Any] = {"pixel_size": (rows, cols), "unit": unit.strip()}
        self.project.describe_cases(replace(c, **scale) for c in [*self.project.cases_on(case.image), *unscaled])
        self.editor.case = replace(case, **scale)
        self.tools.choose("edit")
        self.jobs.tell(f"One pixel is {cols:.4g} {unit.strip()} wide.")

    def calm(self) -> None:
        """Before an action: insist that the case is on screen, finish a contour and stop what moves."""
        if self.problem:
            raise InputError(self.problem)
        self._settle()

    def preview(self, draft: Draft) -> None:
        """Show a draft under the mouse."""
        if draft.template is not None and draft.is_fitted:
            pins = np.reshape([pin.position for pin in draft.annotation.pins], (-1, 2))
            self.live.show(draft.template, draft.shape, marks=pins)
        else:
            self._draw(draft)
            self._rendered = ()

    def render(self) -> None:
        if self.image is None or self._to_build or not self.drawing.view.is_whole:
            return
        state = self.editor.draft, self.editor.case.status, self.corrector.is_ready
        if self.drawing.view.stale or state != self._rendered:
            self._draw(self.editor.draft)
            self._rendered, self.drawing.view.stale = state, False

    def tick(self) -> None:
        if self._to_build:
            self._to_build.pop(0)()
            return
        if self.image is None:
            return
        self.player.tick()
        self.cases.poll()
        if self.drawing.in_progress:
            self.jobs.cancel("search")
        if self.drawing.reshaped and self.tools.pressed:
            self.drawing.view.show_landmarks(self.drawing.preview())
        elif not self.tools.pressed:
            self.render()
        self.drawing.reshaped = False
        self.drawing.view.follow_zoom()
        if self.drawing.mode not in ("", "pan_zoom") and (self.problem or self.drawing.mode == "transform"):
            self.drawing.view.shapes_layer().mode = "pan_zoom"

    def close(self) -> None:
        self._settle()
        self.jobs.cancel("open", "scan", "search", "prepare", "train", "batch", "reference")
        self.viewer.mouse_drag_callbacks.remove(self.tools.on_press)
        self.viewer.dims.events.point.disconnect(self._on_slider)
        self.overlays.remove()
        self.canvas.remove()
        self.image = None

    def _settle(self) -> None:
        self.drawing.finish()
        self.player.finish()
        self.live.hide()

    def _show(self, case: Case, image: ImageFile) -> None:
        self._settle()
        self.jobs.cancel("search")
        self.corrector.forget()
        self.player.load(None)
        self.canvas.show(case, image)
        if case.id == self.editor.case.id and self.image is not None:
            case = self.project.case(case.id)  # it may have been edited while it was being read
        self.image, self.tools.tool, self.tools.ruler, self.wanted = image, "edit", None, case.id
        self.editor.open(case)
        view = self.drawing.view
        # Adding a layer keeps Qt busy for a moment, so they are added one to a tick.
        layers = [view.shapes_layer, view.points_layer, self.live.moving_layer, self.live.blur_layer]
        self._to_build = [] if view.is_whole else [*layers, self._begin]
        if not self._to_build:
            self._begin()

    def _begin(self) -> None:
        self.render()
        self.overlays.set_visible(True, OUTLINE, LANDMARKS)
        self.drawing.follow_task()
        if not self.cases.scanned and "scan" not in self.jobs.running:
            self.cases.scan()
            self.teacher.recall()
        self.teacher.catch_up()
        self._offer()

    def _draw(self, draft: Draft) -> None:
        if not self.drawing.in_progress:
            self.drawing.view.show_contours(draft, self.editor.case.status == "accepted")
        self.drawing.view.show_landmarks(draft, self.corrector.uncertain)

    def _offer(self) -> None:
        if (model := self.teacher.model) is not None:
            self.proposer.offer(model, self.pixels)

    def _on_model(self) -> None:
        """A new model serves the open case only if that has no proposal yet, and the user has not begun on it."""
        if not self.is_busy:
            self._take_up_changes()
            draft, begun = self.editor.draft, self.editor.history.done or self.editor.history.undone
            if (draft.is_blank and not begun) or (draft.is_fitted and not self.corrector.is_ready):
                self._offer()

    def _on_scanned(self) -> None:
        if self.is_busy:
            self.cases.scan_again()
        elif self._take_up_changes():
            self._offer()
        self.teacher.catch_up()

    def _take_up_changes(self) -> bool:
        """Show what another window or a background job has saved of the open case."""
        editor = self.editor
        same = self.cases.summary(editor.case.id).revision == editor.case.revision
        if editor.unsaved or (same and editor.draft.template == self.project.template):
            return False
        editor.open(self.project.case(editor.case.id))
        self.drawing.follow_task()
        return True

    def _on_slider(self, event: object) -> None:
        """Moving through a stack opens the case on that plane."""
        if self.image is None or self.canvas.moving_sliders or not self.editor.case.plane:
            return
        index, cases = self.canvas.shown_index(), self.project.cases_on(self.editor.case.image)
        if index == self.editor.case.plane:
            self.jobs.cancel("open")
            self.wanted = self.editor.case.id
        elif found := next((case for case in cases if case.plane == index), None):
            self.open(found.id)
