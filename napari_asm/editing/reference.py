"""A small picture of the first accepted case, on which the dock points out what to place next."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import affine, prepare, transform
from napari_asm.core.shapes.template import Template
from napari_asm.editing.case_list import CaseList
from napari_asm.io.project.store import Project

SIDE = 256


@dataclass(frozen=True, eq=False)
class Reference:
    """8-bit square `pixels` around the object, and its `shape` on them."""

    template: Template
    pixels: Array
    shape: Array


def make_reference(project: Project, template: Template, case_id: str) -> Reference:
    case = project.case(case_id)
    assert case.annotation is not None
    image = prepare(project.load_plane(case), case.pixel_size)
    shape = transform(image.from_input, case.annotation.shape(template))
    low, high = np.nanmin(shape, axis=0), np.nanmax(shape, axis=0)
    side = max(1.25 * (high - low).max(), 0.2 * min(image.shape))
    matrix = affine(side / SIDE, complex(*((low + high - side) / 2)))
    pixels = image.view(matrix, (SIDE, SIDE)).pixels
    return Reference(template, (255 * pixels.clip(0, 1)).astype(np.uint8), transform(np.linalg.inv(matrix), shape))


class References:
    """Makes the picture in the background when it is first needed, and again when the template changes."""

    def __init__(self, cases: CaseList) -> None:
        self.cases = cases
        self._asked: Template | None = None
        self._made: Reference | None = None

    def get(self) -> Reference | None:
        project, template = self.cases.project, self.cases.project.template
        if template is not None and template != self._asked and self.cases.counts["accepted"]:
            first = next(c for c in project.case_ids if self.cases.summary(c).status == "accepted")
            self._asked, self._made = template, None
            self.cases.jobs.start("reference", lambda _: make_reference(project, template, first), self._take)
        return self._made

    def _take(self, reference: Reference) -> None:
        self._made = reference
