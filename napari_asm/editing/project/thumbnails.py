"""Small pictures of cases: for the review grid, and to point out what to place next."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.editing.drafts.draft import Draft
from napari_asm.editing.project.case_states import CaseStates
from napari_asm.editing.project.lazy import LazyValues
from napari_asm.workflows.thumbnails import SIDE, thumbnail


@dataclass(frozen=True, eq=False)
class CaseThumbnail:
    """Square 8-bit RGB `pixels` around the object, its `shape` on them, and as `rgb` the two together."""

    template: Template
    pixels: Array
    shape: Array
    rgb: Array


def thumbnails_of(cases: CaseStates) -> LazyValues[CaseThumbnail]:
    """The pictures of a project's cases, which show only the current observer's outlines."""

    def make(case_id: str) -> CaseThumbnail:
        project, observer = cases.project, cases.observer
        case = project.case(case_id)
        template = project.template or Template((Part("none", "points", 1),), case.ndim)
        shape = Draft.of(
            template, None if case.status_of(observer) == "absent" else case.annotations.get(observer)
        ).shape
        made = thumbnail(project.load_plane(case), template, [shape], case.pixel_size, SIDE)
        return CaseThumbnail(template, np.ascontiguousarray(made.pixels), made.shapes[0, :, -2:], made.drawn())

    return LazyValues(cases.jobs, "thumbnails", make, cases.stamp, batch=4, most=400)
