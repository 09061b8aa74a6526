"""Bringing images, annotations and tables of cases into a project."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace as replaced
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import as_pixel_size
from napari_asm.core.ingest.infer_template import TemplateOptions
from napari_asm.core.ingest.trace_labels import trace_labels
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.shapes.template import Kind
from napari_asm.io.annotations.formats.tps import UNKNOWN_UNIT
from napari_asm.io.annotations.records import ReadOptions, rows_by
from napari_asm.io.files import PathLike
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import find_images
from napari_asm.io.names import expand, image_stem, split_case_name
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import Project, create_project, is_project, open_project
from napari_asm.io.tables.case_table import CaseFacts, CaseTable, read_case_table
from napari_asm.io.tables.write import write_table
from napari_asm.workflows.importing.cases import Roster, with_facts
from napari_asm.workflows.importing.contact_sheet import write_contact_sheet
from napari_asm.workflows.importing.discovery import (
    SUMMARY_TABLE,
    Source,
    find_annotation_files,
    open_pictures,
    read_sources,
    separate_masks,
)
from napari_asm.workflows.importing.pairing import Pairer, Picture
from napari_asm.workflows.importing.placing import Placed, place_all
from napari_asm.workflows.importing.storing import Arrival, Decision, Policy, decide, store
from napari_asm.workflows.importing.summary import Entry, ImportSummary

__all__ = ["ImportSummary", "add_images", "apply_case_table", "import_annotations", "import_labels"]
Paths = PathLike | Sequence[PathLike]


def import_annotations(
    images: Paths,
    annotations: Paths | None,
    project: Project | PathLike,
    *,
    format: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    correspond: bool = False,
    n_landmarks: int | None = None,
    instances: bool = False,
    coordinates: Literal["pixels", "physical"] | None = None,
    observer: str = MAIN_OBSERVER,
    replace: bool = False,
    accept_all: bool = False,
    cases: PathLike | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str | None = None,
    progress: Progress = silent,
) -> ImportSummary:
    """Pair annotation files with images, and add both to a project, which is made if need be.

    `images` and `annotations` are files, folders or patterns. The options are those of `napari-asm import`, which
    docs/your-data.md describes; `kinds` maps a part's name to "closed", "open" or "points". A case that has an
    annotation keeps it unless `replace` is set. If no annotation can be used, nothing is written.
    """
    opened = project if isinstance(project, Project) else open_project(project) if is_project(project) else None
    folder = opened.path if opened is not None else Path(str(project))
    if opened is not None:
        opened.reload()
    facts = _Facts(read_case_table(cases) if cases else None, CaseFacts(None, as_pixel_size(pixel_size), unit or "mm"))
    entries: list[Entry] = []
    files = find_annotation_files(expand(annotations), format) if annotations else []
    files = [file for file in files if not (cases and file.samefile(cases))]
    pictures, files = separate_masks(open_pictures(find_images(images), entries, portion(progress, 0, 0.1)), files)
    options = ReadOptions(instances, coordinates)
    sources = list(read_sources(files, format, options, entries, portion(progress, 0.1, 0.2)))
    opened, pictures = _with_embedded_images(folder, opened, pictures, sources)
    if not pictures:
        raise InputError(_nothing(f"{_listed(images)}: holds no image that can be read", entries))
    info_of = facts.calibrated if coordinates == "physical" else lambda picture: picture.info
    named_alone = len(pictures) == len(files) == 1 and files == expand(annotations or [])
    placed = place_all(sources, Pairer(pictures, any_name=named_alone), info_of, entries, portion(progress, 0.2, 0.6))

    roster, policy = Roster(folder, opened, pictures), Policy(observer, replace, accept_all)
    progress("Finding corresponding landmarks", 0.65)
    arrivals = [replaced(one, case=facts.apply(one.case)) for one in _arrivals(roster, placed, unit)]
    template, decisions = decide(opened, arrivals, TemplateOptions(kinds or {}, correspond, n_landmarks), policy)
    if annotations and all(decision.entry.outcome == "skipped" for decision in decisions):
        reasons = [decision.entry for decision in decisions] + entries
        raise InputError(_nothing(f"{_listed(annotations)}: no annotation could be imported", reasons))

    opened = create_project(folder) if opened is None else opened
    new = {case_id: facts.apply(case) for case_id, case in roster.new.items()}
    decisions = store(opened, template, new, decisions, portion(progress, 0.7, 0.9))
    saved = {decision.case.id: decision.case for decision in decisions if decision.case}
    _describe(opened, (saved.get(case.id) or facts.apply(case) for on in roster.on.values() for case in on))
    annotated = {one.match.picture for one in placed}
    entries += (Entry("empty", one.name) for one in pictures if one not in annotated and roster.is_new(one))
    entries += (Entry.skipped(Path(str(cases)), note) for note in facts.unused(opened))
    return _finish(opened, decisions, entries, observer, portion(progress, 0.9, 1))


def add_images(project: Project, paths: Paths, *, progress: Progress = silent) -> list[str]:
    """Add an empty case for each image, or each plane of a stack, that the project lacks. Returns their ids.

    Images that cannot be read are named in an `InputError` after the others have been added.
    """
    project.reload()
    entries: list[Entry] = []
    pictures = open_pictures(find_images(paths), entries, progress)
    new = Roster(project.path, project, pictures).new
    if new:
        project.add_cases(new.values())
    if entries or not pictures:
        raise InputError(_nothing(f"{_listed(paths)}: {len(pictures)} images could be read", entries))
    return list(new)


def import_labels(
    project: Project,
    labels: Mapping[str, ArrayLike],
    *,
    names: Mapping[int, str] | None = None,
    replace: bool = False,
    progress: Progress = silent,
) -> ImportSummary:
    """Annotate existing cases from 2-D label arrays, given by case id. `names` are those of the labels' parts."""
    project.reload()
    arrivals: list[Arrival] = []
    entries: list[Entry] = []
    for number, (case_id, array) in enumerate(labels.items()):
        progress(f"Tracing {case_id}", 0.6 * number / len(labels))
        case, plane = project.case(case_id), np.asarray(array)
        if plane.dtype.kind not in "bui" or plane.shape != project.read_image(case).info.shape:
            raise InputError(f"{case_id}: the labels must be whole numbers, in an array of the image's shape")
        specimens = trace_labels(plane, names)
        arrivals += (Arrival(case, specimen, "") for specimen in specimens)
        entries += [] if specimens else [Entry("skipped", case_id, remarks=("holds no object",))]
    template, decisions = decide(project, arrivals, TemplateOptions(), Policy(replace=replace))
    decisions = store(project, template, {}, decisions, portion(progress, 0.6, 0.9))
    return _finish(project, decisions, entries, MAIN_OBSERVER, portion(progress, 0.9, 1))


def apply_case_table(project: Project, path: PathLike) -> list[str]:
    """Give cases the subject, pixel size and attributes of their row. Returns remarks on rows and cases left over."""
    project.reload()
    facts = _Facts(read_case_table(path), None)
    notes = facts.unused(project)
    _describe(project, (facts.apply(project.described(case_id)) for case_id in project.case_ids))
    return notes


class _Facts:
    """What the user says of the cases: a pixel size for all, and a table whose rows take precedence."""

    def __init__(self, table: CaseTable | None, for_all: CaseFacts | None) -> None:
        self._table, self._for_all = table, for_all

    def apply(self, case: Case) -> Case:
        return with_facts(with_facts(case, self._for_all), self._table.find(*_names(case)) if self._table else None)

    def calibrated(self, picture: Picture) -> ImageInfo:
        for facts in (self._table.find(picture.name, picture.path.name) if self._table else None, self._for_all):
            if facts and facts.pixel_size:
                return replaced(picture.info, pixel_size=facts.pixel_size, unit=facts.unit)
        return picture.info

    def unused(self, project: Project) -> list[str]:
        if self._table is None:
            return []
        rows = {case_id: self._table.name_of(*_names(project.described(case_id))) for case_id in project.case_ids}
        used = set(rows.values())
        left = {
            "cases have no row": [case_id for case_id, row in rows.items() if row is None],
            "rows name no case": [row for row in self._table.rows if row not in used],
        }
        return [f"{len(names)} {what}, such as {names[0]}" for what, names in left.items() if names]


def _names(case: Case) -> tuple[str, ...]:
    return case.id, split_case_name(case.id)[0], Path(case.image.absolute).name


def _with_embedded_images(
    folder: Path, project: Project | None, pictures: list[Picture], sources: Sequence[Source]
) -> tuple[Project | None, list[Picture]]:
    """An image that exists only inside its annotation file is saved into the project."""
    embedding = [(source.path, record) for source in sources for record in source.records if record.embedded]
    pairer, added = Pairer(pictures if embedding else []), []
    for path, record in embedding:
        if record.embedded and not pairer.candidates(path)[0] and not pairer.named(record.image, path):
            pixels, project = record.embedded(), create_project(folder) if project is None else project
            stored = Path(project.store_image(pixels, image_stem(path), rgb=pixels.ndim == 3).absolute)
            added.append(Picture(stored, image_stem(path), ImageInfo(pixels.shape[:2], rgb=pixels.ndim == 3)))
    return project, pictures + added


def _arrivals(roster: Roster, placed: Sequence[Placed], unit: str | None) -> Iterable[Arrival]:
    """A file's scale is taken only by a case that has none, in `unit` if the file does not name one."""
    for (picture, plane), rows in rows_by((one.match.picture, one.plane) for one in placed).items():
        own = [placed[row] for row in rows]
        for one, case in zip(own, roster.assign(picture, plane, [one.specimen for one in own]), strict=True):
            facts = replaced(one.specimen, pixel_size=None) if case.pixel_size else one.specimen
            facts = replaced(facts, unit=unit) if unit and facts.unit == UNKNOWN_UNIT else facts
            yield Arrival(with_facts(case, facts), one.specimen, str(one.source))


def _describe(project: Project, cases: Iterable[Case]) -> None:
    def facts(case: Case) -> tuple[object, ...]:
        return case.pixel_size, case.unit, case.subject, dict(case.attributes)

    if changed := [case for case in cases if facts(case) != facts(project.described(case.id))]:
        project.describe_cases(changed)


def _finish(
    project: Project, decisions: Sequence[Decision], others: Sequence[Entry], observer: str, progress: Progress
) -> ImportSummary:
    entries = [*(decision.entry for decision in decisions), *others]
    rows = ({**vars(entry), "remarks": "; ".join(entry.remarks)} for entry in entries)
    write_table(project.path / SUMMARY_TABLE, rows, ("case", "source", "outcome", "remarks"))
    sheet = write_contact_sheet(project, decisions, observer, progress)
    return ImportSummary(project, entries, sheet, project.path / SUMMARY_TABLE)


def _listed(paths: Paths) -> str:
    given = expand(paths)
    return f"{given[0]} and {len(given) - 1} more" if len(given) > 1 else "".join(map(str, given))


def _nothing(headline: str, entries: Sequence[Entry]) -> str:
    more = [f"And {len(entries) - 3} more"] if len(entries) > 3 else []
    return ". ".join([headline, *(entry.line() for entry in entries[:3]), *more])
