"""The project folder: `project.json`, and one file under `cases/` for each case that has been worked on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import map_threads
from napari_asm.io.files import PathLike, explained, locked
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.write_labels import store_pixels
from napari_asm.io.project.case import Case, CaseInfo, next_specimen, with_part_renamed
from napari_asm.io.project.case_images import image_finder
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.index import Index
from napari_asm.io.project.migration import migrate
from napari_asm.io.project.reader import INDEX, ProjectReader
from napari_asm.io.project.records import ProjectRecord

LOCK_SECONDS = 30
WRITERS = 8
"""Files written at once, so that their waits for the disk overlap."""


class Project(ProjectReader):
    """An open project. Every change is on disk when its method returns; threads and processes may share it.

    Get one from `open_project` or `create_project`. Its methods raise `InputError` for an unknown case, a damaged
    file, a missing image or a folder that cannot be written.

    Parameters
    ----------
    path : Path
        The project's folder.
    """

    def __reduce__(self) -> tuple[object, tuple[Path]]:
        """Go to another process as a path."""
        return open_project, (self.path,)

    def set_template(self, template: Template | None) -> None:
        """Save what is outlined. The annotations stay as they are.

        Parameters
        ----------
        template : Template or None
            The parts and their landmarks.
        """
        with self._editing() as record:
            record.template = template

    def add_cases(self, cases: Iterable[Case], template: Template | None = None) -> None:
        """Add new cases with their annotations: all of them or none.

        Parameters
        ----------
        cases : iterable of Case
            With ids that the project does not have.
        template : Template, optional
            Replaces the project's in the same step.
        """
        cases = list(cases)
        with self._editing() as record:
            self._add(record, cases)
            record.template = template or record.template

    def add_specimen(self, case: CaseInfo) -> Case:
        """Add an empty case for one more specimen on the plane or volume of `case`, and return it.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        Case
        """
        with self._editing() as record:
            added = next_specimen(self.cases_on_plane(self._info(case.id)), self.taken_names())
            self._add(record, [added])
        return added

    def remove_cases(self, case_ids: Iterable[str]) -> None:
        """Take the cases named in `case_ids` out of the project. Their annotations are kept under `removed/`.

        Parameters
        ----------
        case_ids : iterable of str
            Some of the project's `case_ids`.
        """
        with self._editing() as record:
            removed = {self._info(case_id).id for case_id in case_ids}
            record.cases = [case for case in record.cases if case.id not in removed]
        with self._locked():
            for case_id in removed:
                self._files.remove(case_id)

    def rename_part(self, old: str, new: str) -> None:
        """Rename the part `old` as `new` in the template and in every annotation.

        Parameters
        ----------
        old, new : str
            The part's name, and one that no other part has.
        """
        with self._locked():
            self._index = self._read_index()
            if self.template is None:
                raise InputError(f"{self.path}: there is no part {old!r}")
            renamed = self.template.part(old)
            parts = [replace(part, name=new) if part is renamed else part for part in self.template.parts]
            template = self.template.with_parts(parts)
            cases = [case for case in self.cases() if any(old in one.outlines for one in case.annotations.values())]
            # Until the template is saved, each outline has both names, so that a crash loses none.
            self._write_all([with_part_renamed(case, old, new, keep_old=True) for case in cases])
            self._index = Index.write(self.path / INDEX, self._index.record.model_copy(update={"template": template}))
            self._write_all([with_part_renamed(case, old, new, keep_old=False) for case in cases])

    def describe_cases(self, cases: Iterable[CaseInfo]) -> None:
        """Save the `CaseInfo` of `cases`, such as their pixel size. Their annotations are left as they are.

        Parameters
        ----------
        cases : iterable of CaseInfo
            Cases of this project with changed facts.
        """
        changed = {case.id: case.info for case in cases}
        with self._editing() as record:
            record.cases = [changed.get(case.id, case) for case in record.cases]

    def save_case(self, case: Case) -> Case:
        """Save a case's annotations, status and note.

        If a person in another window saved this case since it was read, that version is kept under `conflicts/`.

        Parameters
        ----------
        case : Case
            One that was read from this project, and changed.

        Returns
        -------
        Case
            The case to go on editing.
        """
        with self._locked():
            return self._write(case, displace=self.conflicts_with(case))

    def save_if_unchanged(self, case: Case) -> Case | None:
        """Like `save_case` for background jobs: saves nothing, and returns None, if `case` was edited meanwhile.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        Case or None
        """
        with self._locked():
            head = self._files.head(case.id)
            return self._write(case) if (head.revision if head else "") == case.revision else None

    def store_image(self, pixels: Array, name: str, *, rgb: bool = False, info: ImageInfo | None = None) -> ImageRef:
        """Save an image that has no file of its own into the project.

        Parameters
        ----------
        pixels : ndarray, shape (..., rows, cols) or (..., rows, cols, n_channels)
            The image or stack.
        name : str
            The start of the file's name.
        rgb : bool
            Whether the last axis holds colours.
        info : ImageInfo, optional
            The axes, channels, sizes and `placement` to store with it; `rgb` is then its own.

        Returns
        -------
        ImageRef
        """
        if info is None:
            *stack, rows, cols = pixels.shape[:-1] if rgb else pixels.shape
            info = ImageInfo((rows, cols), tuple(stack), rgb)
        return self.image_ref(store_pixels(self.inside("images", ""), name, pixels, info))

    def relink(self, folder: PathLike) -> int:
        """Find images that have moved, by their content.

        Parameters
        ----------
        folder : path
            Where to look, at any depth.

        Returns
        -------
        int
            The number of cases whose image is in a new place.
        """
        find = image_finder(Path(folder), self.path)
        with self._editing() as record:
            before = record.cases
            record.cases = [replace(case, image=find(case.image)) for case in before]
            n_moved = sum(old.image != new.image for old, new in zip(before, record.cases, strict=True))
            migrate(record, self.path / INDEX)
        return n_moved

    def _add(self, record: ProjectRecord, cases: list[Case]) -> None:
        known = {case.id for case in record.cases}
        for case in cases:
            if case.id in known:
                raise InputError(f"{self.path}: there is already a case {case.id!r}")
            known.add(case.id)
        self._write_all(cases, displace=True)
        record.cases = [*record.cases, *(case.info for case in cases)]

    def _write(self, case: Case, displace: bool = False) -> Case:
        return self._files.write(case, displace=displace, unmoved=case.id in self._index.unmigrated)

    def _write_all(self, cases: list[Case], displace: bool = False) -> None:
        list(map_threads(partial(self._write, displace=displace), cases, WRITERS))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._require_index()
        with self._threads, explained(self.path, "write"), locked(self.inside(".lock", ""), LOCK_SECONDS):
            if self._index.is_newer_than_file:  # once a migration is saved, opening need not look at the images again
                self.reload()
                self._index = Index.write(self.path / INDEX, self._index.record)
            yield

    @contextmanager
    def _editing(self) -> Iterator[ProjectRecord]:
        """A copy of the index as it is on disk, whose fields are to be replaced; it is then written back."""
        with self._locked():
            self._index = self._read_index()
            record = self._index.record.model_copy()
            yield record
            self._index = Index.write(self.path / INDEX, record)


def is_project(path: PathLike) -> bool:
    """Whether a folder holds a project."""
    return (Path(path) / INDEX).is_file()


def open_project(path: PathLike) -> Project:
    """Open a project. Opening writes nothing.

    Parameters
    ----------
    path : path
        Its folder or its `project.json`.

    Returns
    -------
    Project

    Raises
    ------
    InputError
        If there is no project, or it is damaged or from a newer version.
    """
    folder = Path(path).parent if Path(path).name == INDEX else Path(path)
    if not is_project(folder):
        raise InputError(f"{folder}: not a project, as it has no {INDEX}; make one by importing images")
    return Project(folder.resolve())


def as_project(project: Project | PathLike) -> Project:
    """A project that may be given by its path, as it is on disk now."""
    if not isinstance(project, Project):
        return open_project(project)
    project.reload()
    return project


def create_project(path: PathLike, template: Template | None = None) -> Project:
    """Make an empty project.

    Parameters
    ----------
    path : path
        Its folder, which is made if need be.
    template : Template, optional
        What is outlined; it can be set later.

    Returns
    -------
    Project

    Raises
    ------
    InputError
        If the folder already holds a project, or cannot be written.
    """
    if is_project(path):
        raise InputError(f"{path}: there is already a project here")
    Index.write(Path(path) / INDEX, ProjectRecord(format="napari-asm project", template=template))
    return open_project(path)
