"""The shapes of a project that a new outline is brought into correspondence with."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.search.training_set import evenly
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.train import finished_shape

MOST_SHAPES = {2: 200, 3: 20}
"""How many are enough, in planes and in volumes."""


def reference_shapes(project: Project) -> dict[Case, Array]:
    """Accepted shapes from across the project and, for parts that none of those shows, others such as proposals.

    Without those, a surface would get a new mesh, and every proposal on the old one would be lost.
    """
    if (template := project.template) is None:
        return {}
    summaries, most = project.summaries(), MOST_SHAPES[template.ndim]
    accepted = sorted(case_id for case_id, summary in summaries.items() if summary.status == "accepted")
    others = sorted(
        case_id
        for case_id, summary in summaries.items()
        if summary.status != "accepted" and (template.ndim == 3 or summary.origin in ("proposal", "corrected"))
    )
    shapes: dict[Case, Array] = {}
    shown = np.zeros(template.n_landmarks, bool)
    for case in map(project.case, evenly(accepted, most)):
        if (shape := finished_shape(template, case.annotation)) is not None:
            shapes[case], shown = shape, shown | present(shape)
    for case in map(project.case, [] if shown.all() else others):
        if (shape := finished_shape(template, case.annotation)) is not None and (present(shape) & ~shown).any():
            shapes[case] = shape
        if len(shapes) >= 2 * most:
            break
    return shapes
