"""Setting the size of a pixel."""

from collections.abc import Sequence

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.store import Project


def size_from_ruler(case: CaseInfo, ruler: Array | None, length: float) -> tuple[float, ...]:
    """The pixel size, with the proportions that it has now, at which a line (2, ndim) has that length."""
    aspect = np.ones(case.ndim) * (case.pixel_size or 1.0)
    if ruler is None or not length > 0 or not (drawn := np.linalg.norm((ruler[1] - ruler[0]) * aspect)):
        raise InputError("draw a line, then give its length and unit")
    return tuple((aspect * length / drawn).tolist())


def calibrate(project: Project, case: CaseInfo, size: float | Sequence[float], unit: str, others: Sequence[str]) -> int:
    """Give a size to the cases on one image and to `others`, and return how many they are.

    Of three numbers the first is the slices' spacing, along whichever of its file's axes a stack is sliced.
    """
    from napari_asm.workflows.importing.facts import set_pixel_size

    if not unit.strip():
        raise InputError("give the unit, such as mm")
    case_ids = list(dict.fromkeys([*(one.id for one in project.cases_on(case.image)), *others]))
    for axis, own in grouped((project.described(key).slice_axis, key) for key in case_ids).items():
        first, *rest = np.ravel(size).tolist()
        set_pixel_size(project, (*rest[:axis], first, *rest[axis:]) if len(rest) == 2 else size, unit.strip(), own)
    return len(case_ids)


def size_text(case: CaseInfo) -> str:
    if case.pixel_size is None:
        return "not set"
    sizes = [f"{size:.4g}" for size in case.pixel_size]
    apart = f", slices {case.slice_spacing:.4g} apart" if case.slice_spacing else ""
    return f"{sizes[0] if len(set(sizes)) == 1 else ' x '.join(sizes)} {case.unit or 'units'}{apart}"
