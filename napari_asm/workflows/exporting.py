"""Writing a project's annotations in another program's format."""

import tempfile
from collections.abc import Iterator, Sequence
from filecmp import cmp
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.progress import Progress, silent
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations import Format, get_format
from napari_asm.io.annotations.records import Outlined, OutlinedImage, rows_by
from napari_asm.io.files import PathLike, check_writable, explained
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info
from napari_asm.io.names import output_path, split_case_name, unused_name
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import Project, open_project


def export(
    project: Project | PathLike,
    folder: PathLike,
    format: str = "csv",
    *,
    observer: str = MAIN_OBSERVER,
    proposed: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write the accepted cases, and with `proposed` the proposals too, and return the files.

    If a file of other content is in the way, nothing is written unless `overwrite` is set.
    """
    project, chosen = project if isinstance(project, Project) else open_project(project), get_format(format)
    project.reload()
    wanted = ("accepted", "proposed") if proposed else ("accepted",)
    cases = [
        c for c in project.cases() if observer in c.annotations and (observer != MAIN_OBSERVER or c.status in wanted)
    ]
    if not cases or project.template is None:
        whose = "accepted case" if observer == MAIN_OBSERVER else f"annotation by {observer!r}"
        raise InputError(f"{project.path}: there is no {whose} to export")
    check_writable(folder := Path(folder))
    with explained(folder, "write"), tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as staging:
        images = _outlined(project, project.template, cases, observer, chosen, progress)
        batches = [list(images)] if chosen.one_file else ([image] for image in images)
        written = [path for batch in batches for path in chosen.write(Path(staging), project.template, batch)]
        return _move({path: folder / path.relative_to(staging) for path in written}, overwrite)


def _outlined(
    project: Project, template: Template, cases: Sequence[Case], observer: str, chosen: Format, progress: Progress
) -> Iterator[OutlinedImage]:
    by_image = rows_by((case.image.relative, case.image.fingerprint) for case in cases).values()
    image_names: set[str] = set()
    case_names: set[str] = set()
    for number, rows in enumerate(by_image):
        first = cases[rows[0]]
        progress(f"Exporting {first.id}", number / len(by_image))
        own = []
        for case in (cases[row] for row in rows):
            try:
                shape = case.annotations[observer].shape(template)
            except InputError as error:
                raise InputError(f"{project.path}: case {case.id!r}: {error}") from None
            facts = case.plane, case.pixel_size, case.unit, case.subject, case.attributes
            own.append(Outlined(_file_name(case.id, case_names), shape, *facts))
        # A format that ignores the image is still written when that is missing, so that no work is ever locked in.
        info = ImageInfo((0, 0), path=Path(first.image.absolute))
        info = read_info(project.image_path(first)) if chosen.needs_image else info
        yield OutlinedImage(_file_name(split_case_name(first.id)[0], image_names), info, own)


def _file_name(name: str, taken: set[str]) -> str:
    return unused_name(output_path(Path(), name).as_posix(), taken)


def _move(targets: dict[Path, Path], overwrite: bool) -> list[Path]:
    taken = [new for old, new in targets.items() if new.exists() and not cmp(old, new, shallow=False)]
    if taken and not overwrite:
        raise InputError(
            f"{taken[0]}: exists with other content ({len(taken)} such); use another folder or --overwrite"
        )
    for old, new in targets.items():
        new.parent.mkdir(parents=True, exist_ok=True)
        old.replace(new)
    return list(targets.values())
