"""The case that each plane and each specimen belongs to, whether the project has it already or not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.imaging.direction import standard_direction
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.threads import map_threads
from napari_asm.io.images.info import Plane
from napari_asm.io.project.case import Case, new_cases, next_specimen
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.store import Project
from napari_asm.workflows.importing.pairing import InputImage


class CaseAssigner:
    """The cases on some images. After `lay_out` every plane has at least one; those in `new` are not saved yet.

    `changed` has a remark for each file that the project knows with other pixels.
    """

    def __init__(self, folder: Path, project: Project | None, pictures: Sequence[InputImage], volumes: bool) -> None:
        self.new: dict[str, Case] = {}
        self.changed: dict[Path, str] = {}
        self.on: dict[tuple[Path, Plane], list[Case]] = {}
        self._project, self._volumes = project, volumes
        self._taken = project.taken_names() if project is not None else set()
        self._cases = list(map(project.described, project.case_ids)) if project is not None else []
        self._usual = self._cases[0].direction if self._cases else _usual_plane(pictures)
        paths = [picture.path for picture in pictures]
        self._refs = dict(zip(paths, map_threads(lambda path: ImageRef.to(path, folder), paths), strict=True))
        self._known = dict(zip(paths, _known_cases(self._cases, list(self._refs.values())), strict=True))

    def sliced(self, picture: InputImage, axis: int | None = None) -> InputImage:
        """A volume sliced as its cases are; if it has none, across `axis`, or as the project's other planes lie."""
        if self._volumes or not picture.info.is_volume:
            return picture
        axis = self._known[picture.path][0].slice_axis if self._known[picture.path] else axis
        info = picture.info.for_planes(self._usual) if axis is None else picture.info.sliced(axis)
        return replace(picture, info=info)

    def lay_out(self, pictures: Sequence[InputImage]) -> None:
        """Find or make the cases of the images."""
        earlier = {case.image.relative: case.image_name for case in self._cases}
        for picture in pictures:
            cases = self._known[picture.path]
            if not cases:
                ref = self._refs[picture.path]
                cases = new_cases(ref, picture.info, picture.name, self._taken, volumes=self._volumes)
                if name := earlier.get(ref.relative):
                    twice = f"it is now also {cases[0].image_name}, so remove one"
                    self.changed[picture.path] = f"has changed since {name} was made from it; {twice}"
                self.new |= {case.id: case for case in cases}
            for case in cases:
                self.on.setdefault((picture.path, case.plane), []).append(case)

    def is_new(self, picture: InputImage) -> bool:
        """Whether the project had no case on the image."""
        return not self._known[picture.path]

    def assign(self, picture: InputImage, plane: Plane, specimens: Sequence[Specimen]) -> list[Case]:
        """A case for each specimen: the one drawn at its place, else a free one, else a new one."""
        cases = self.on.setdefault((picture.path, plane), [])
        if not cases:  # the plane's case was removed from the project
            cases.append(self._added([replace(self._known[picture.path][0], plane=plane)]))
        cases[:] = [one if one.id in self.new or not self._project else self._project.case(one.id) for one in cases]
        if len(cases) == len(specimens) == 1:
            return list(cases)
        chosen = _matched(cases, specimens)
        free = [case for case in cases if not case.annotations and case not in chosen.values()]
        for index in range(len(specimens)):
            if index not in chosen and not free:
                cases.append(self._added(cases))
                free.append(cases[-1])
            chosen[index] = chosen.get(index) or free.pop(0)
        return [chosen[index] for index in range(len(specimens))]

    def _added(self, beside: list[Case]) -> Case:
        case = next_specimen(beside, self._taken)
        self.new[case.id] = case
        return case


def _usual_plane(pictures: Sequence[InputImage]) -> str | None:
    """The plane in which most of the images were scanned, so that storage order cannot mix axial with sagittal."""
    directions = (picture.info.for_planes().direction for picture in pictures)
    counts = Counter(map(standard_direction, filter(None, directions)))
    return max(("PL", "IL", "IP"), key=counts.__getitem__) if counts else None


def _known_cases(cases: Sequence[Case], refs: Sequence[ImageRef]) -> list[list[Case]]:
    """The project's cases on each image: on the same file, or else on a copy of it with the same name."""
    by_file: dict[tuple[str, str], dict[str, list[Case]]] = {}
    for case in cases:
        by_file.setdefault(_identity(case.image), {}).setdefault(case.image.relative, []).append(case)
    same = [by_file.get(_identity(ref), {}).pop(ref.relative, []) for ref in refs]
    copies = (by_file.get(_identity(ref)) for ref in refs)
    return [cases or (copy.popitem()[1] if copy else []) for cases, copy in zip(same, copies, strict=True)]


def _identity(ref: ImageRef) -> tuple[str, str]:
    return ref.fingerprint, Path(ref.absolute).name.casefold()


def _matched(cases: Sequence[Case], specimens: Sequence[Specimen]) -> dict[int, Case]:
    """The annotated case of each specimen whose centre lies within one's radius, by identifier and then distance."""
    drawn = [case for case in cases if case.annotations]
    if not drawn:
        return {}
    from scipy.optimize import linear_sum_assignment

    ndim = drawn[0].ndim
    centres, radii = map(np.array, zip(*(_box(_drawn_points(case), ndim) for case in drawn), strict=True))
    gaps = np.linalg.norm(np.array([_box(one.span, ndim)[0] for one in specimens])[:, None] - centres, axis=-1)
    same_id = np.array([[one.id == case.specimen_id for case in drawn] for one in specimens])
    allowed = gaps <= radii
    costs = np.where(allowed, gaps * ~same_id, 1e12)
    return {int(row): drawn[col] for row, col in zip(*linear_sum_assignment(costs), strict=True) if allowed[row, col]}


def _drawn_points(case: Case) -> Array:
    outlines = [outline for annotation in case.annotations.values() for outline in annotation.outlines.values()]
    drawn = (points for one in outlines for points in (one.contour, one.fixed, one.landmarks))
    return np.concatenate([np.empty((0, case.ndim)), *(one for one in drawn if one is not None and len(one))])


def _box(points: Array, ndim: int) -> tuple[Array, float]:
    points = points[present(points)]
    if not len(points):
        return np.full(ndim, np.nan), 0.0
    return (points.min(axis=0) + points.max(axis=0)) / 2, float(np.linalg.norm(np.ptp(points, axis=0))) / 2
