"""The live measurements, and defining named ones by clicking."""

from dataclasses import replace
from typing import cast

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.contours import arc_lengths, nearest_on_contour
from napari_asm.core.shapes.named_measurement import EXTENTS, Measurement, MeasurementKind, Site, locate, site_at
from napari_asm.core.shapes.template import Template
from napari_asm.editing.canvas import colours, scenes
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.hit_testing import Pointer
from napari_asm.editing.canvas.readouts import Readout, readouts
from napari_asm.editing.canvas.tools import Tools
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.drafts.template_edits import checked_name, new_name

KINDS = {
    "distance": "Distance",
    "angle": "Angle",
    "width": "Width",
    "height": "Height",
    "depth": "Depth",
    "major axis": "Long axis",
    "minor axis": "Short axis",
}
CLICKS = {
    "distance": ("one end", "the other end"),
    "angle": ("a place on one arm", "the corner", "a place on the other arm"),
}
UNFINISHED = "finish an outline first, then measure on it"
SITE_REACH = 30
"""How near, in screen pixels, a click must be to the outline to mean a place on it."""


class Measuring:
    """Measurements of the outline on the canvas. Named ones belong to the template, and so hold for every case."""

    def __init__(self, canvas: Canvas, tools: Tools) -> None:
        self.canvas, self.editor, self.tools = canvas, canvas.editor, tools
        self._kind = ""
        self._sites: list[Site] = []
        self._parts: list[str] = []

    @property
    def readings(self) -> list[Readout]:
        image, draft = self.canvas.image, self.canvas.draft
        if image is None:
            return []
        return readouts(Draft.blank(draft.template) if self.editor.status == "absent" else draft, image)

    @property
    def kind(self) -> str | None:
        """The kind that is being defined."""
        return self._kind if self.tools.tool == "measure" else None

    @property
    def kinds(self) -> dict[str, str]:
        """The titles of the kinds that this template allows."""
        if (template := self.editor.draft.template) is None:
            return {}
        lacking = ["depth"] * (template.ndim == 2) + ["major axis", "minor axis"] * (not template.regions)
        return {kind: title for kind, title in KINDS.items() if kind not in lacking}

    @property
    def hint(self) -> str:
        title = KINDS[self._kind]
        if self._kind in CLICKS:
            return f"{title}: click {CLICKS[self._kind][len(self._sites)]}, on a landmark or the outline. Esc cancels."
        several = " To span several parts, Shift+click all but the last." * (self._kind in EXTENTS)
        return f"{title}: click the part to measure.{several} Esc cancels."

    def begin(self, kind: str) -> None:
        """Let the next clicks define a measurement."""
        if kind not in self.kinds or self.editor.draft.problem:
            raise InputError(UNFINISHED)
        self.canvas.rest()
        self.canvas.view.set_pen(None)
        self.tools.tool, self.canvas.extra = "measure", None
        self._kind, self._sites, self._parts = kind, [], []

    def click(self, pointer: Pointer) -> None:
        if self.editor.draft.problem:
            self.tools.tool = "edit"
            raise InputError(UNFINISHED)
        template, shape = self._template(), self.editor.draft.shape
        site = _site_at(pointer, self.editor.draft, SITE_REACH if self._kind in CLICKS else np.inf)
        if site is None or site in self._sites:
            raise InputError("click another place on the outline" if site else "click on the outline or a landmark")
        if self._kind in CLICKS:
            self._sites.append(site)
            complete = len(self._sites) == len(CLICKS[self._kind])
        else:
            self._parts = list(dict.fromkeys([*self._parts, site.part]))
            complete = not (pointer.shift and self._kind in EXTENTS)
        if not complete:
            own = {part.name: (part, shape[span]) for part, span in template.spans()}
            places = np.array([locate(one, *own[one.part]) for one in self._sites or [site]])
            self.canvas.extra = lambda scene, sight: scenes.add_crosses(scene, sight, colours.MEASUREMENT, places, 7)
            return
        self.tools.tool, self.canvas.extra = "edit", None
        stem = " ".join([*self._parts * (len(self._parts) == 1 < len(template.parts)), KINDS[self._kind].lower()])
        kind = cast(MeasurementKind, self._kind)
        self._add(Measurement(self._unused(stem), kind, tuple(self._sites), tuple(self._parts)))

    def add_ratio(self, first: str, second: str) -> None:
        """Add the ratio of two of the `readings`, given by their names."""
        keys = {readout.name: readout.key for readout in self.readings}
        if first == second or first not in keys or second not in keys:
            raise InputError("a ratio needs two different measurements")
        self._add(Measurement(self._unused("ratio"), "ratio", of=(keys[first], keys[second])))

    def rename(self, old: str, new: str) -> None:
        template = self._template()
        if (found := next((one for one in template.measurements if one.name == old), None)) is None:
            raise InputError(f"“{old}” is a part's own size, and takes its name from the part")
        if checked_name(new) != old and self._unused(new.strip()) != new.strip():
            raise InputError(f"there is a measurement named “{new.strip()}” already")
        self._commit(template.with_measurement(replace(found, name=new.strip()), replacing=old))

    def remove(self, name: str) -> None:
        self._commit(self._template().without_measurement(name))

    def _template(self) -> Template:
        if (template := self.editor.draft.template) is None:
            raise InputError(UNFINISHED)
        return template

    def _unused(self, stem: str) -> str:
        return new_name(stem, [readout.name for readout in self.readings])

    def _add(self, measurement: Measurement) -> None:
        self._commit(self._template().with_measurement(measurement))

    def _commit(self, template: Template) -> None:
        self.editor.commit(Draft(template, self.editor.draft.annotation))


def _site_at(pointer: Pointer, draft: Draft, reach: float) -> Site | None:
    """The fixed landmark under the mouse, or else the nearest place on the outline, within `reach`."""
    assert draft.template is not None
    fixed, vertex = pointer.landmark(draft), pointer.vertex(draft, reach)
    if fixed or vertex is None:
        fixed = fixed or pointer.landmark(draft, reach)
        return draft.template.site(fixed.name) if fixed else None
    part, span = next((part, span) for part, span in draft.template.spans() if part.name == vertex.part)
    points: Array = draft.shape[span]
    if part.is_surface:
        offsets = (points - vertex.stroke.points[vertex.number]) * pointer.sight.image.spacing
        return site_at(part, int(np.linalg.norm(offsets, axis=1).argmin()))
    seen = np.flatnonzero(present(points))
    along = nearest_on_contour(points[seen], pointer.position[None], part.is_closed)[1][0]
    indices = np.append(seen, seen[0] + part.n_landmarks) if part.is_closed else seen
    return site_at(part, float(np.interp(along, arc_lengths(points[seen], part.is_closed), indices)) % part.n_landmarks)
