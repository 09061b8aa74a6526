"""The planes of one image as one patient."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.measurements import measured, size_reading, unit_name
from napari_asm.editing.canvas import colours
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.readouts import Readout, as_readouts, readouts
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.project.case_states import CaseStates
from napari_asm.editing.project.lazy import LazyValues
from napari_asm.editing.project.long_jobs import count_of, run_batch
from napari_asm.editing.project.project_editor import ProjectEditor
from napari_asm.io.project.case import Case
from napari_asm.workflows import measure
from napari_asm.workflows.measure import stacks
from napari_asm.workflows.propose import stack_cases


class CurvePlot(NamedTuple):
    """Sizes over the frames of a time series. `case_ids` has a case to open for each of `x`."""

    x_label: str
    y_label: str
    x: list[float]
    series: dict[str, list[float]]
    case_ids: list[str | None]


class StackValues(NamedTuple):
    """What the cases of one image give together: the volumes of each frame and specimen, and each specimen's curve."""

    stacks: list[stacks.Stack]
    curves: dict[int, CurvePlot | None]


def stack_values(cases: CaseStates) -> LazyValues[StackValues]:
    """The values of each image, by the first of its cases, from the current reader's outlines."""
    project = cases.project

    def on_image(case_id: str) -> list[str]:
        return [case.id for case in project.cases_on(project.described(case_id).image)]

    def make(case_id: str) -> StackValues:
        read, observer = map(project.case, on_image(case_id)), cases.observer
        own = [case.annotated(case.annotations.get(observer), case.status_of(observer)) for case in read]
        curves = {case.specimen: case for case in own}
        made = {
            number: _curve(measure.time_curve(project, own, number), cases, case) for number, case in curves.items()
        }
        return StackValues(measure.stack_measurements(project, own), made)

    def stamp(case_id: str) -> object:
        return cases.stamp(case_id), [cases.summary(key).revision for key in on_image(case_id)]

    return LazyValues(cases.jobs, "stack", make, stamp, batch=1, most=100)


def volume_readouts(stack: stacks.Stack, part_names: list[str]) -> list[Readout]:
    """A stack's volumes, which say so if slices are still missing, or hold outlines that nobody has accepted."""
    found = as_readouts([one for one in stack.volumes if one.part in part_names], part_names)
    caveat = "≥ " if stack.n_missing else "≈ " if stack.n_unreviewed else ""
    return [one._replace(text=caveat + one.text) for one in found]


def _curve(curve: stacks.Curve | None, cases: CaseStates, case: Case) -> CurvePlot | None:
    """The parts' volumes over time if there are any, else their areas or the named measurements."""
    if curve is None or (template := cases.project.template) is None:
        return None
    unit, names = unit_name(case.pixel_size, case.unit), [part.name for part in template.parts]
    own = measured(template, Draft.blank(template).shape, case.pixel_size, case.unit, case.direction)
    sizes = [*(size_reading(name, "volume", math.nan, unit) for name in names), *own]
    shown = [one for one in sizes if one.column in curve.series and one.name != "centroid_size"]
    if not (shown := [one for one in shown if one.unit == shown[0].unit]):
        return None
    series = {one.name: curve.series[size.column] for size, one in zip(shown, as_readouts(shown, names), strict=True)}
    y_label = f"{shown[0].name.capitalize()} ({as_readouts(shown, names)[0].unit})"
    return CurvePlot("Frame", y_label, list(map(float, range(len(curve.case_ids)))), series, curve.case_ids)


class OpenStack:
    """The stack or time series that the open case is in."""

    def __init__(self, editor: ProjectEditor, canvas: Canvas, values: LazyValues[StackValues]) -> None:
        self.editor, self.canvas, self.view, self._values = editor, canvas, canvas.view, values
        self.cases, self.project = editor.cases, editor.project
        self.case_ids: list[str] = []
        self.curve: CurvePlot | None = None
        self._known: tuple[object, StackValues] | None = None
        self._own: tuple[stacks.Stack, Draft] | None = None

    @property
    def readings(self) -> list[Readout]:
        """The volumes, with the open plane's areas as they are under the mouse."""
        image, draft = self.canvas.image, self.canvas.draft
        if self._own is None or image is None:
            return []
        stack, saved = self._own
        if stack.problem:
            return [Readout("volume", math.nan, "", "set the spacing", colours.SET_ASIDE, False, "", None)]
        if draft is not self.editor.draft and image.slice_spacing:
            before, now = ({one.key: np.nan_to_num(one.value) for one in readouts(d, image)} for d in (saved, draft))
            gains = [now.get(key := f"{one.part}_area", 0) - before.get(key, 0) for one in stack.volumes]
            step = size_reading(None, "volume", image.slice_spacing, unit_name(image.pixel_size, image.unit)).value
            volumes = [
                one._replace(value=one.value + gain * step) for one, gain in zip(stack.volumes, gains, strict=True)
            ]
            stack = replace(stack, volumes=volumes)
        return volume_readouts(stack, draft.part_names)

    def refresh(self) -> None:
        """Ask for the open image's values. Until they come, those from before the last edit stand."""
        case, self._own, self.curve = self.editor.case, None, None
        self.case_ids = [one.id for one in stack_cases(self.project, case)] if case.plane else []
        if not self.case_ids or not self.cases.scanned:
            return
        key = case.image, self.cases.observer, case.pixel_size, case.unit, case.slice_spacing
        if values := self._values.get(self.project.cases_on(case.image)[0].id):
            self._known = key, values
        if self._known and self._known[0] == key:
            self.curve = self._known[1].curves.get(case.specimen)
            for stack in self._known[1].stacks:
                if saved := next((one for one in stack.cases if one.id == case.id), None):
                    self._own = (
                        stack,
                        Draft.of(self.project.template, saved.annotation).under(self.editor.draft.template),
                    )

    def add_labels(self, *, in_3d: bool = False) -> None:
        """Hand the user the outlines of all planes as one label image, or just show that `in_3d`."""
        case, case_ids, observer = self.editor.case, self.case_ids, self.cases.observer

        def work(progress: Progress) -> tuple[np.ndarray, int]:
            info, waiting = self.project.image_info(case), set()
            labels = np.zeros((*info.stack_shape, *info.shape), np.uint8)
            for number, one in enumerate(map(self.editor.read, case_ids)):
                progress(one.id, number / len(case_ids))
                draft = self.editor.draft_of(one)
                if one.status_of(observer) in ("absent", "excluded") or draft.shows_nothing:
                    continue
                if draft.template is None or draft.problem:
                    waiting.add(one.plane)
                    continue
                own = label_image(draft.template, draft.shape, labels[one.plane].shape)
                np.copyto(labels[one.plane], own, where=own > 0, casting="unsafe")
            return labels, len(waiting)

        def done(result: tuple[np.ndarray, int]) -> None:
            if self.editor.case.image != case.image:
                raise InputError("another image has been opened meanwhile; ask for its labels again")
            self.view.show_labels(result[0], f"{case.image_name} labels", whole_stack=True, keep=not in_3d)
            if in_3d:
                self.view.look_at(None)
            if result[1]:
                self.cases.jobs.tell(f"The labels are empty on {count_of(result[1], 'plane')} with no outline yet.")

        run_batch(self.cases, "Filling the labels", work, done)
