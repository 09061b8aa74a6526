"""The case that each plane and each specimen belongs to, whether the project has it already or not."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.core.threads import map_threads
from napari_asm.io.images.info import Plane
from napari_asm.io.names import case_name, split_case_name, unused_name
from napari_asm.io.project.case import Case, ImageRef
from napari_asm.io.project.store import Project
from napari_asm.io.tables.case_table import CaseFacts
from napari_asm.workflows.importing.pairing import Picture


class Roster:
    """The cases on some images. Every plane has at least one; those in `new` are not in the project yet."""

    def __init__(self, folder: Path, project: Project | None, pictures: Sequence[Picture]) -> None:
        self.new: dict[str, Case] = {}
        self.on: dict[tuple[Picture, Plane], list[Case]] = {}
        self._project = project
        self._taken = {case_id.casefold() for case_id in project.case_ids} if project is not None else set()
        refs = list(map_threads(lambda picture: ImageRef.to(picture.path, folder), pictures))
        for picture, ref, known in zip(pictures, refs, _known_cases(project, refs), strict=True):
            for case in known:
                self.on.setdefault((picture, case.plane), []).append(case)
            name = split_case_name(known[0].id)[0] if known else self._free_name(picture)
            subject = name if picture.info.n_planes > 1 else None  # so that a stack is never split between folds
            for plane in picture.info.planes():
                if (picture, plane) not in self.on:
                    case = Case(case_name(name, plane), ref, plane, picture.info.pixel_size, picture.info.unit, subject)
                    self.on[picture, plane] = [self._added(case)]

    def assign(self, picture: Picture, plane: Plane, specimens: Sequence[Specimen]) -> list[Case]:
        """A case for each specimen: the one drawn at the same place, else an unannotated one, else a new one."""
        cases = self.on[picture, plane]
        cases[:] = [
            case if case.id in self.new or self._project is None else self._project.case(case.id) for case in cases
        ]
        if len(cases) == len(specimens) == 1:
            return list(cases)
        chosen = _at_same_place(cases, specimens)
        free = [case for case in cases if not case.annotations]
        for index in range(len(specimens)):
            if index not in chosen and not free:
                name = case_name(split_case_name(cases[0].id)[0], plane, len(cases))
                cases.append(self._added(replace(cases[0], id=name, annotations={}, status="empty", revision="")))
                free.append(cases[-1])
            chosen[index] = chosen.get(index) or free.pop(0)
        return [chosen[index] for index in range(len(specimens))]

    def is_new(self, picture: Picture) -> bool:
        return self.on[picture, picture.info.plane_at(0)][0].id in self.new

    def _free_name(self, picture: Picture) -> str:
        name, number = picture.name, 1
        while case_name(name, picture.info.plane_at(0)).casefold() in self._taken:
            number += 1
            name = f"{picture.name} ({number})"
        return name

    def _added(self, case: Case) -> Case:
        case = replace(case, id=unused_name(case.id, self._taken))
        self.new[case.id] = case
        return case


def with_facts(case: Case, facts: CaseFacts | Specimen | None) -> Case:
    """The case with what the facts give, and its own where they are silent."""
    if facts is None:
        return case
    size, unit = (facts.pixel_size, facts.unit) if facts.pixel_size else (case.pixel_size, case.unit)
    attributes = {**case.attributes, **facts.attributes}
    return replace(case, pixel_size=size, unit=unit, subject=facts.subject or case.subject, attributes=attributes)


def _known_cases(project: Project | None, refs: Sequence[ImageRef]) -> list[list[Case]]:
    """The project's cases on each image: on the same file, or else on a copy of it with the same name."""
    by_file: dict[tuple[str, str], dict[str, list[Case]]] = {}
    for case in map(project.described, project.case_ids) if project is not None else ():
        by_file.setdefault(_identity(case.image), {}).setdefault(case.image.relative, []).append(case)
    same = [by_file.get(_identity(ref), {}).pop(ref.relative, []) for ref in refs]
    copies = (by_file.get(_identity(ref)) for ref in refs)
    return [cases or (copy.popitem()[1] if copy else []) for cases, copy in zip(same, copies, strict=True)]


def _identity(ref: ImageRef) -> tuple[str, str]:
    return ref.fingerprint, Path(ref.absolute).name.casefold()


def _at_same_place(cases: Sequence[Case], specimens: Sequence[Specimen]) -> dict[int, Case]:
    """Nearest first, while the centres are closer than the annotated one's radius."""
    drawn = {case: _box(_drawn_points(case)) for case in cases if case.annotations}
    if not drawn:
        return {}
    centres, radii = (np.array(values) for values in zip(*drawn.values(), strict=True))
    own = np.array([_box(specimen.points)[0] for specimen in specimens])
    gaps = np.linalg.norm(own[:, None] - centres, axis=-1)
    chosen: dict[int, Case] = {}
    free = dict(enumerate(drawn))
    for index, column in sorted(np.argwhere(gaps <= radii).tolist(), key=lambda pair: gaps[tuple(pair)]):
        if index not in chosen and column in free:
            chosen[index] = free.pop(column)
    return chosen


def _drawn_points(case: Case) -> Array:
    outlines = [outline for annotation in case.annotations.values() for outline in annotation.outlines.values()]
    return np.concatenate([np.empty((0, 2)), *(points for one in outlines for points in (one.contour, one.fixed))])


def _box(points: Array) -> tuple[Array, float]:
    points = points[present(points)]
    if not len(points):
        return np.full(2, np.nan), 0.0
    return (points.min(axis=0) + points.max(axis=0)) / 2, float(np.hypot(*np.ptp(points, axis=0))) / 2
