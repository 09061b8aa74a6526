"""The project folder: `project.json`, and one file under `cases/` for each case that has been worked on."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import map_threads
from napari_asm.io.files import PathLike, Stamp, explained, file_stamp, locked
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import ImageFile
from napari_asm.io.images.write_labels import store_pixels
from napari_asm.io.names import name_key
from napari_asm.io.project.case import MAIN_OBSERVER, Case, CaseInfo, Summary, next_specimen, with_part_renamed
from napari_asm.io.project.case_files import CaseFiles, inside
from napari_asm.io.project.case_images import CaseImages, image_finder
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.index import Index
from napari_asm.io.project.migration import migrate
from napari_asm.io.project.records import ProjectRecord

INDEX = "project.json"
LOCK_SECONDS = 30
WRITERS = 8
"""Files written at once, so that their waits for the disk overlap."""


class Project:
    """An open project. Every change is on disk when its method returns; threads and processes may share it.

    Get one from `open_project` or `create_project`. Its methods raise `InputError` for an unknown case, a damaged
    file, a missing image or a folder that cannot be written.

    Parameters
    ----------
    path : Path
        The project's folder.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._threads = threading.RLock()
        self._files = CaseFiles(path)
        self._images = CaseImages(path)
        self._index = self._read_index()

    def __len__(self) -> int:
        """The number of cases."""
        return len(self._index.by_id)

    def __bool__(self) -> bool:
        """True, also without cases."""
        return True

    def __reduce__(self) -> tuple[object, tuple[Path]]:
        """Go to another process as a path."""
        return open_project, (self.path,)

    @property
    def template(self) -> Template | None:
        """What is outlined, or None before it is defined."""
        return self._index.record.template

    @property
    def case_ids(self) -> list[str]:
        """The names of the cases, in the order in which they were added."""
        return list(self._index.by_id)

    @property
    def attribute_names(self) -> list[str]:
        """What the cases can be grouped by."""
        return self._index.attribute_names

    @property
    def observers(self) -> list[str]:
        """The names of those who have worked on a case, the main observer first."""
        return [MAIN_OBSERVER, *sorted(set().union(*self._files.summaries().values()) - {MAIN_OBSERVER})]

    def taken_names(self) -> set[str]:
        """The `name_key`s of the ids and image names, which a new case must avoid."""
        return {name_key(name) for case in self._index.record.cases for name in (case.id, case.image_name)}

    def reload(self) -> None:
        """Take up the template and cases that another window has saved. Costs nothing if there are none."""
        with self._threads:
            if file_stamp(self.path / INDEX) != self._index.stamp:
                self._index = self._read_index()

    def change_stamp(self) -> Stamp:
        """A value that differs after anyone has saved anything."""
        return file_stamp(self.path / INDEX) + file_stamp(self.path / "cases")

    def described(self, case_id: str) -> Case:
        """The case named `case_id` without its annotations and status, which reads no file.

        Parameters
        ----------
        case_id : str
            One of `case_ids`.

        Returns
        -------
        Case
        """
        return Case.of(self._info(case_id))

    def cases_on(self, image: ImageRef) -> list[Case]:
        """The cases, as `described`, on all planes of `image`.

        Parameters
        ----------
        image : ImageRef
            The `image` of any of them.

        Returns
        -------
        list of Case
        """
        return [Case.of(info) for info in self._index.groups.get(image.relative, ())]

    def cases_on_plane(self, case: CaseInfo) -> list[Case]:
        """The specimens, as `described`, on the plane or volume of `case`, itself included.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        list of Case
        """
        return [Case.of(info) for info in self._index.groups.get(case.place, ())]

    def summaries(self, observer: str = MAIN_OBSERVER) -> dict[str, Summary]:
        """The state of each case that `observer` has worked on, by id. Only files that have changed are read.

        Parameters
        ----------
        observer : str
            One of `observers`.

        Returns
        -------
        dict of str to Summary
        """
        known, states = self._index.by_id, self._files.summaries()
        return {case_id: state[observer] for case_id, state in states.items() if case_id in known and observer in state}

    def case(self, case_id: str) -> Case:
        """One case as it is on disk now.

        Parameters
        ----------
        case_id : str
            One of `case_ids`.

        Returns
        -------
        Case
        """
        case = self._files.read(self._info(case_id), self._index.record.moves.get(case_id))
        if case is None:
            self._require_index()
        return case or self.described(case_id)

    def cases(self) -> Iterator[Case]:
        """Every case as it is on disk, read as the iteration goes."""
        return map(self.case, self.case_ids)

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

    def conflicts_with(self, case: Case) -> bool:
        """Whether a person has worked on `case` since it was read.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        bool
        """
        head = self._files.head(case.id)
        if head is None or head.revision == case.revision:
            return False
        return head.note not in ("", case.note) or not all(one.replaceable for one in head.summaries().values())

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

    def image_ref(self, image: PathLike) -> ImageRef:
        """How this project refers to the file or DICOM folder `image`.

        Parameters
        ----------
        image : path
            Its files are read and hashed.

        Returns
        -------
        ImageRef
        """
        return ImageRef.to(Path(image), self.path)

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

    def image_path(self, case: CaseInfo) -> Path:
        """Where the image of `case` is now. One that has changed is refused, as its outlines would not fit it.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        Path
        """
        return self._images.path(case)

    def image_info(self, case: CaseInfo) -> ImageInfo:
        """The header of the file that `case` is on, sliced as the case is.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        ImageInfo
        """
        return self._images.info(case)

    def read_image(self, case: CaseInfo) -> ImageFile:
        """The whole file that `case` is on. The last one is kept, so a stack is read once for all its planes.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        ImageFile
        """
        return self._images.read(case)

    def load_plane(self, case: CaseInfo) -> Array:
        """The pixels that a case's points refer to.

        Parameters
        ----------
        case : Case
            One of this project's.

        Returns
        -------
        ndarray, shape (rows, cols), or (z, y, x) for a volume case
            With one more axis if the image has channels.
        """
        return self._images.load(case)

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

    def inside(self, folder: str, name: str) -> Path:
        """The path of the file `name` in `folder`, one of the project's own.

        Parameters
        ----------
        folder, name : str
            A subfolder, which must not be a link, and a file's name.

        Returns
        -------
        Path
        """
        return inside(self.path, folder, name)

    def _info(self, case_id: str) -> CaseInfo:
        if case_id not in self._index.by_id:
            raise InputError(f"{self.path}: there is no case {case_id!r}")
        return self._index.by_id[case_id]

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

    def _require_index(self) -> None:
        if not (self.path / INDEX).exists():
            raise InputError(f"{self.path}: the project is no longer there; open it from its new place")

    def _read_index(self) -> Index:
        self._require_index()
        return Index.read(self.path / INDEX)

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
    """A project that may be given by its path, opened."""
    return project if isinstance(project, Project) else open_project(project)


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
