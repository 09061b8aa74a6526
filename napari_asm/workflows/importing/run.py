"""Bringing image files and their annotation files into a project."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace as replaced
from pathlib import Path
from typing import Literal

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.infer_template import TemplateOptions
from napari_asm.core.ingest.orientation import ORIENTATIONS, Orientation
from napari_asm.core.progress import Progress, portion, silent
from napari_asm.core.shapes.kinds import Kind
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.files import PathLike
from napari_asm.io.names import expand
from napari_asm.io.project.case import MAIN_OBSERVER
from napari_asm.io.project.store import Project, as_project, create_project, is_project
from napari_asm.io.tables.case_table import read_case_table
from napari_asm.workflows.importing.assigning import assign_cases
from napari_asm.workflows.importing.cases import CaseAssigner
from napari_asm.workflows.importing.discovery import (
    find_annotation_files,
    open_pictures,
    read_sources,
    separate_masks,
    with_embedded_images,
)
from napari_asm.workflows.importing.facts import GivenSize, calibrated, describe, with_pixel_size
from napari_asm.workflows.importing.pairing import Pairer
from napari_asm.workflows.importing.placing import Placed, place_all, thin_axes
from napari_asm.workflows.importing.report import report
from napari_asm.workflows.importing.storing import StoreOptions, decide, store
from napari_asm.workflows.importing.summary import Entry, ImportSummary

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
    volumes: bool = False,
    slice_axis: Literal["z", "y", "x"] | None = None,
    coordinates: Literal["pixels", "physical"] | None = None,
    orientation: Orientation | None = None,
    observer: str = MAIN_OBSERVER,
    replace: bool = False,
    accept_all: bool = False,
    cases: PathLike | None = None,
    pixel_size: GivenSize = None,
    unit: str | None = None,
    progress: Progress = silent,
) -> ImportSummary:
    """Pair annotation files with images, and add both to a project.

    Parameters
    ----------
    images, annotations : path or sequence of paths
        Files, folders or patterns. With `annotations` None, only the images are added.
    project : Project or path
        It is made if it does not exist.
    format : str, optional
        The annotations' format; by default it is found from each file.
    kinds : mapping of str to {"closed", "open", "points"}, optional
        The kind of a part, by its name.
    correspond : bool
        Whether to compute corresponding landmarks even for contours with equal numbers of points.
    n_landmarks : int, optional
        The number on a contour, where they are computed.
    instances : bool
        Whether each object in a mask is a specimen, and not a part.
    volumes : bool
        Whether each volume is one case, with surfaces and 3-D points. A project of volumes needs no telling.
    slice_axis : {"z", "y", "x"}, optional
        The axis of a volume's array that its planes lie across; by default that of the scan or of the labels.
    coordinates : {"pixels", "physical"}, optional
        What the coordinates are in, where a format does not say.
    orientation : str, optional
        How the coordinates lie on the images: "as-is", "flip-y", "flip-x", "turn-180", "turn-left", "turn-right",
        "swap-xy", "swap-xy-turn-180", or "stored" for photographs before their EXIF turn. By default the images decide.
    observer : str
        Whose annotations they are. Only those of "main" train.
    replace : bool
        Whether to replace annotations that cases have, which then move to `conflicts/`.
    accept_all : bool
        Whether to accept those that would be held for a person to look at.
    cases : path, optional
        A table of subjects, pixel sizes and attributes.
    pixel_size : float or sequence of float, optional
        That of all images which the table gives none: one number, (row, col), or (z, y, x).
    unit : str, optional
        That of `pixel_size` (by default mm), or of a TPS file's scale.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    ImportSummary
        What became of each specimen, file and image.

    Raises
    ------
    InputError
        If no image or no annotation can be used, or the table names no case. Nothing is then written.
    """
    opened = as_project(project) if isinstance(project, Project) or is_project(project) else None
    folder = opened.path if opened is not None else Path(str(project))
    volumes = _holds_volumes(opened, volumes)
    if orientation not in (None, *ORIENTATIONS) or (volumes and orientation not in (None, "as-is")):
        raise InputError(f"the orientation is for planes, and one of: {', '.join(ORIENTATIONS)}", "orientation")
    if slice_axis not in (None, "z", "y", "x"):
        raise InputError(f"the slice axis is z, y or x, not {slice_axis!r}", "slice_axis")
    table = read_case_table(cases) if cases else None

    entries: list[Entry] = []
    files = find_annotation_files(expand(annotations), format, entries) if annotations else []
    files = [file for file in files if not (cases and file.samefile(cases))]
    pictures, files = separate_masks(open_pictures(images, volumes, entries, portion(progress, 0, 0.1)), files)
    options = ReadOptions(instances, coordinates, volumes=volumes)
    sources = list(read_sources(files, format, options, entries, portion(progress, 0.1, 0.2)))
    opened, pictures = with_embedded_images(folder, opened, pictures, sources)
    if not pictures:
        raise _nothing(f"{_listed(images)}: holds no {'volume' if volumes else 'image'} that can be read", entries)

    assigner = CaseAssigner(folder, opened, pictures, volumes)
    pictures = [assigner.sliced(one, "zyx".index(slice_axis) if slice_axis else None) for one in pictures]
    named_alone = len(pictures) == len(files) == 1 and files == expand(annotations or [])
    roots = [
        one
        for paths in (images, annotations or [])
        for one in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]

    def place(progress: Progress) -> tuple[list[Placed], list[Entry]]:
        shown = (
            calibrated(pictures, table, pixel_size, unit, volumes) if coordinates == "physical" or volumes else pictures
        )
        if coordinates != "physical":  # a volume's points are in millimetres, by its own geometry if it has one
            shown = [own if own.info.placement else given for own, given in zip(pictures, shown, strict=True)]
        return place_all(sources, Pairer(shown, any_name=named_alone, roots=roots), volumes, progress)

    placed, unplaced = place(portion(progress, 0.2, 0.5))
    if not (volumes or slice_axis) and (axes := thin_axes(placed)):
        pictures = [assigner.sliced(one, axes[one.path]) if one.path in axes else one for one in pictures]
        placed, unplaced = place(silent)
    entries += unplaced
    assigner.lay_out(pictures)
    entries += (Entry.skipped(path, cause) for path, cause in assigner.changed.items())
    assignments = list(assign_cases(assigner, placed, unit, replace, entries))

    described = {case.id: case for on_plane in assigner.on.values() for case in on_plane}
    described |= {one.case.id: one.case for one in assignments}
    if pixel_size is not None:
        described = {name: with_pixel_size(case, pixel_size, unit) for name, case in described.items()}
    if table is not None:
        others = {name: opened.described(name) for name in opened.case_ids} if opened is not None else {}
        rows = table.match((others | described).values())
        described = {name: rows.apply(case) for name, case in described.items()}
        entries += (Entry.skipped(table.path, note) for note in rows.notes)
    assignments = [replaced(one, case=described[one.case.id]) for one in assignments]

    progress("Finding corresponding landmarks", 0.5)
    template, decisions = decide(
        opened,
        assignments,
        TemplateOptions(kinds or {}, correspond, n_landmarks),
        StoreOptions(observer, replace, accept_all, orientation),
        portion(progress, 0.5, 0.7),
    )
    if annotations and all(decision.entry.outcome == "skipped" for decision in decisions):
        reasons = [decision.entry for decision in decisions] + entries
        raise _nothing(f"{_listed(annotations)}: no annotation could be imported", reasons)

    opened = create_project(folder) if opened is None else opened
    new = {name: described[name] for name in assigner.new}
    decisions = store(opened, template, new, decisions, portion(progress, 0.7, 0.9))
    describe(opened, described.values())
    annotated = {one.match.picture.path for one in placed}
    entries += (Entry("empty", one.name) for one in pictures if one.path not in annotated and assigner.is_new(one))
    return report(opened, decisions, entries, observer, portion(progress, 0.9, 1))


def add_images(
    project: Project | PathLike, paths: Paths, *, volumes: bool = False, progress: Progress = silent
) -> list[str]:
    """Add an empty case for each image, or each plane of a stack, that a project lacks.

    Parameters
    ----------
    project : Project or path
        The project to add to.
    paths : path or sequence of paths
        Image files, folders or patterns.
    volumes : bool
        Whether each volume is one case. A project of volumes needs no telling.
    progress : callable, optional
        Called with a message and the fraction done.

    Returns
    -------
    list of str
        The ids of the new cases.

    Raises
    ------
    InputError
        Naming the images that cannot be read, or only in part, after the others have been added.
    """
    project, entries = as_project(project), list[Entry]()
    volumes = _holds_volumes(project, volumes)
    pictures = open_pictures(paths, volumes, entries, progress)
    assigner = CaseAssigner(project.path, project, pictures, volumes)
    assigner.lay_out([assigner.sliced(picture) for picture in pictures])
    if assigner.new:
        project.add_cases(assigner.new.values())
    entries += (Entry.skipped(path, cause) for path, cause in assigner.changed.items())
    if entries or not pictures:
        raise _nothing(f"{_listed(paths)}: {len(pictures)} images could be read", entries)
    return list(assigner.new)


def _holds_volumes(project: Project | None, asked: bool) -> bool:
    """Whether cases are to be volumes, which the project decides once it has a case or a template."""
    if project is None:
        return asked
    ndim = project.described(project.case_ids[0]).ndim if len(project) else project.template and project.template.ndim
    if asked and ndim == 2:
        raise InputError(f"{project.path}: works plane by plane; import volumes into a project of their own")
    return asked or ndim == 3


def _listed(paths: Paths) -> str:
    given = expand(paths)
    return f"{given[0]} and {len(given) - 1} more" if len(given) > 1 else "".join(map(str, given))


def _nothing(headline: str, entries: Sequence[Entry]) -> InputError:
    more = [f"And {len(entries) - 3} more"] if len(entries) > 3 else []
    return InputError(". ".join([headline, *(entry.line() for entry in entries[:3]), *more]))
