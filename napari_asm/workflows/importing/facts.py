"""What the user says of the cases: a pixel size, and a table of subjects, sizes and attributes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from napari_asm.core.arrays import PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.imaging.units import canonical_unit
from napari_asm.io.files import PathLike
from napari_asm.io.project.case import Case
from napari_asm.io.project.store import Project, as_project
from napari_asm.io.tables.case_table import CaseFacts, CaseTable, read_case_table
from napari_asm.io.tables.matching import CaseNames
from napari_asm.workflows.importing.pairing import InputImage

GivenSize = float | Sequence[float] | None


def set_pixel_size(
    project: Project | PathLike, size: GivenSize, unit: str | None = "mm", case_ids: Iterable[str] | None = None
) -> None:
    """Set the pixel size of some images, or of all. Every measurement and export follows it.

    Parameters
    ----------
    project : Project or path
        The project to change.
    size : float, sequence of float or None
        One number, (row, col), or for stacks and volumes (z, y, x). None makes measurements come in pixels.
    unit : str, optional
        The unit of `size`.
    case_ids : iterable of str, optional
        Each case's whole image gets the size, with its other planes and specimens. By default, every image.

    Raises
    ------
    InputError
        If the size is not positive, or a case does not exist.
    """
    project = as_project(project)
    cases = list(map(project.described, project.case_ids))
    if case_ids is not None:
        images = {project.described(case_id).image.relative for case_id in case_ids}
        cases = [case for case in cases if case.image.relative in images]
    describe(project, (with_pixel_size(case, size, unit) for case in cases))


def apply_case_table(project: Project | PathLike, path: PathLike) -> list[str]:
    """Give cases the subject, pixel size and attributes of their row in a table.

    Parameters
    ----------
    project : Project or path
        The project to change.
    path : path
        A CSV file or workbook with a column that names cases, images or specimens.

    Returns
    -------
    list of str
        Remarks that name the rows and cases left over.

    Raises
    ------
    InputError
        If the table cannot be read, names no case, or has a row that fits two images.
    """
    project = as_project(project)
    cases = list(map(project.described, project.case_ids))
    rows = read_case_table(path).match(cases)
    describe(project, map(rows.apply, cases))
    return rows.notes


def with_pixel_size(case: Case, size: GivenSize, unit: str | None) -> Case:
    """The case with a size that the user gave. One number would silently make cubes of thick slices, so is refused."""
    if size is None:
        return replace(case, pixel_size=None, unit=None, slice_spacing=None)
    if case.volume and np.size(size) == 1 and case.pixel_size and np.ptp(case.pixel_size) > 0.01 * min(case.pixel_size):
        raise InputError(f"{case.id}: its voxels are not cubes, so give their size along z, y and x", "pixel_size")
    given = _as_sliced(size, case.ndim, case.slice_axis) or ()
    depth = given[0] if len(given) == 3 else None
    return CaseFacts(None, given[-2:], canonical_unit(unit or "mm") or unit, slice_spacing=depth).apply(case)


def _as_sliced(size: GivenSize, ndim: int, slice_axis: int) -> PixelSize | None:
    """A checked size. Three numbers are along the file's z, y and x, and are put with the slices' axis first."""
    given = as_pixel_size(size, 3 if size is not None and np.size(size) == 3 else ndim)
    return (
        given
        if given is None or len(given) == 2
        else (given[slice_axis], *given[:slice_axis], *given[slice_axis + 1 :])
    )


def calibrated(
    pictures: Sequence[InputImage], table: CaseTable | None, size: GivenSize, unit: str | None, volumes: bool
) -> list[InputImage]:
    """The images with the pixel sizes that the user gave, for reading coordinates that are in a physical unit."""
    names = [CaseNames(one.name, one.name, one.path.resolve().as_posix()) for one in pictures]
    rows: Mapping[str, CaseFacts] = {}
    with suppress(InputError):  # its rows may name specimens, which are not known yet
        rows = table.match(names).facts if table else {}
    result = []
    for picture in pictures:
        given = _as_sliced(size, 3 if volumes else 2, picture.info.slice_axis)
        row = rows.get(picture.name, CaseFacts())
        own = (row.slice_spacing, *row.pixel_size) if row.pixel_size and row.slice_spacing else row.pixel_size
        result.append(replace(picture, info=picture.info.with_pixel_size(own or given, row.unit or unit or "mm")))
    return result


def describe(project: Project, cases: Iterable[Case]) -> None:
    """Save the facts of those cases whose facts have changed."""
    if changed := [case for case in cases if case.info != project.described(case.id).info]:
        project.describe_cases(changed)
