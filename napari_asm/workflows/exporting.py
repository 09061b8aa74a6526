"""Writing a project's annotations in another program's format."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from filecmp import cmp
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.grouping import grouped
from napari_asm.core.progress import Progress, silent
from napari_asm.core.shapes.template import Template
from napari_asm.io.annotations import Format, get_format
from napari_asm.io.annotations.records import Outlined, OutlinedImage
from napari_asm.io.files import PathLike, explained, replace_file, staging_folder
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.names import output_path, unused_name
from napari_asm.io.project.case import MAIN_OBSERVER, Case
from napari_asm.io.project.store import Project
from napari_asm.workflows.segment.review import as_results_project
from napari_asm.workflows.train import voxels_of

UNDECIDED = "planes that are neither accepted nor absent, so each other plane is a file of its own"


class Exported(list[Path]):
    """The files that an export wrote, as a list.

    Attributes
    ----------
    notes : list of str
        What was left out and why, and what a reader of the files must know.
    """

    def __init__(self, paths: Sequence[Path], notes: Sequence[str]) -> None:
        super().__init__(paths)
        self.notes = list(notes)


def export(
    project: Project | PathLike,
    folder: PathLike,
    format: str = "csv",
    *,
    observer: str = MAIN_OBSERVER,
    proposed: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write a project's accepted cases for another program.

    In masks, a plane marked absent is empty. A stack with planes that nobody has decided gets a file for each of the
    others, so that no zero stands for "not looked at".

    Parameters
    ----------
    project : Project or path
        The project, or its folder.
    folder : path
        Where the files go. It is made if need be.
    format : str
        The name of a format that can be written; docs/formats.md lists them.
    observer : str
        Whose annotations.
    proposed : bool
        Include the proposals that nobody accepted. A model's own outlines are marked as such in the files.
    overwrite : bool
        Replace files of the same name and other content. The project's own images are never replaced.
    progress : callable
        Called with a message and the fraction done.

    Returns
    -------
    Exported
        The list of files, with `notes`.

    Raises
    ------
    InputError
        If there is nothing to export, the format cannot hold it, or a file is in the way. Nothing is then written.
    """
    project, chosen, folder = as_results_project(project), get_format(format), Path(folder)
    cases, whose = (
        list(project.cases()),
        "accepted case" if observer == MAIN_OBSERVER else f"annotation by {observer!r}",
    )
    wanted = ("accepted", "proposed") if proposed else ("accepted",)
    if project.template is None or not any(case.status_of(observer) in wanted for case in cases):
        raise InputError(f"{project.path}: there is no {whose} to export")
    chosen.check(project.template)
    selection = _Selection(project, project.template, chosen, observer, wanted)
    with explained(folder, "write"), staging_folder(folder) as staging:
        images, written = selection.images(cases, progress), []
        for batch in [list(images)] if chosen.one_file else ([image] for image in images):
            written += chosen.write(staging, project.template, batch) if batch else []
            selection.remarks += getattr(chosen.module, "remarks", lambda _: [])(batch)
        if not written:
            raise InputError(". ".join([f"{project.path}: there is no {whose} to export", *selection.notes()]))
        targets = {path: folder / path.relative_to(staging) for path in written}
        _spare_images(targets.values(), cases, project)
        move_exported(targets, set(targets.values()) if overwrite else set())
    return Exported(list(targets.values()), selection.notes())


class _Selection:
    """Which cases are written, under which file names, and why the others are not."""

    def __init__(
        self, project: Project, template: Template, chosen: Format, observer: str, wanted: Sequence[str]
    ) -> None:
        self.project, self.template, self.chosen = project, template, chosen
        self.observer, self.wanted = observer, wanted
        self.remarks: list[str] = []
        self._left_out: list[tuple[str, str]] = []
        self._image_names: set[str] = set()
        self._case_names: set[str] = set()

    def images(self, cases: Sequence[Case], progress: Progress) -> Iterator[OutlinedImage]:
        """The images that have something to write."""
        by_image = grouped(((case.image.relative, case.slice_axis, case.channel), case) for case in cases).values()
        for number, own in enumerate(by_image):
            progress(f"Exporting {own[0].image_name}", number / len(by_image))
            if image := self._image(sorted(own, key=lambda case: (case.plane, case.specimen))):
                yield image

    def notes(self) -> list[str]:
        """A line for each reason for which cases were left out, and the other remarks."""
        if not self._left_out:
            return self.remarks
        from napari_asm.workflows.measure.notes import note_on  # its package takes a third of a second to import

        return [
            note_on(names, f"Left out, {reason}") for reason, names in grouped(self._left_out).items()
        ] + self.remarks

    def _image(self, cases: Sequence[Case]) -> OutlinedImage | None:
        first, outlined = cases[0], [one for case in cases if (one := self._outlined(case))]
        statuses = {case.id: case.status_of(self.observer) for case in cases}
        settled = {one.case.id for one in outlined} | {case.id for case in cases if self._is_absent(case)}
        if not (settled if self.chosen.fills else outlined):
            return None
        # A format that ignores the image is still written when that is missing, so that no work is ever locked in.
        needs_image = self.chosen.needs_image or first.volume
        info = self.project.image_info(first) if needs_image else ImageInfo((0, 0), path=Path(first.image.absolute))
        unsettled = {case.plane for case in cases if case.id not in settled and statuses[case.id] != "excluded"}
        decided = {case.plane for case in cases if case.id in settled} - unsettled
        undecided = frozenset(info.volumes() if first.volume else info.planes()) - decided
        if self.chosen.fills:
            self._left_out += [
                ("beside an undecided specimen", o.case.id) for o in outlined if o.case.plane in undecided
            ]
            outlined = [one for one in outlined if one.case.plane in decided]
            if not decided:
                return None
            if undecided and not self.chosen.one_file:
                self._left_out.append((UNDECIDED, first.image_name))
        named = [replace(one, case=replace(one.case, id=_file_name(one.case.id, self._case_names))) for one in outlined]
        return OutlinedImage(_file_name(first.image_name, self._image_names), info, named, undecided)

    def _is_absent(self, case: Case) -> bool:
        """Whether it is marked absent, or proposed to be so where proposals are wanted."""
        annotation, status = case.annotations.get(self.observer), case.status_of(self.observer)
        return status == "absent" or (status in self.wanted and not (annotation and annotation.outlines))

    def _outlined(self, case: Case) -> Outlined | None:
        annotation, status = case.annotations.get(self.observer), case.status_of(self.observer)
        if status == "draft":
            self._left_out.append(("as drafts", case.id))
        if annotation is None or not annotation.outlines or status not in self.wanted:
            return None
        try:
            shape = annotation.shape(self.template)
        except InputError as error:
            self._left_out.append((f"as unfinished: {error}", case.id))
            return None
        return Outlined(case.info, shape, annotation.origin, annotation.confidence, voxels_of(annotation))


def _file_name(name: str, taken: set[str]) -> str:
    return unused_name(output_path(Path(), name).as_posix(), taken)


def move_exported(targets: Mapping[Path, Path], replaceable: Container[Path]) -> None:
    """Move staged files to their places, or none if one of other content is in the way and not `replaceable`."""
    kept = {old: new for old, new in targets.items() if new not in replaceable and new.exists()}
    if taken := [new for old, new in kept.items() if not cmp(old, new, shallow=False)]:
        cause = f"exists with other content ({len(taken)} such); choose another place, or replace them"
        raise InputError(f"{taken[0]}: {cause}", "overwrite")
    for old, new in targets.items():
        new.parent.mkdir(parents=True, exist_ok=True)
        replace_file(old, new)


def _spare_images(targets: Iterable[Path], cases: Sequence[Case], project: Project) -> None:
    """By the file's identity, as one file may have several spellings."""
    existing = {(path.stat().st_dev, path.stat().st_ino): path for path in targets if path.exists()}
    for image in {case.image for case in cases} if existing else ():
        for status in map(Path.stat, image.places(project.path)):
            if path := existing.get((status.st_dev, status.st_ino)):
                raise InputError(f"{path}: is one of the project's images; use another folder")
