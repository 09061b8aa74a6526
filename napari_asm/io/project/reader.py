"""Reading a project: its template, its cases and their images."""

import threading
from collections.abc import Iterator
from pathlib import Path

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import PathLike, Stamp, file_stamp
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import ImageFile
from napari_asm.io.names import name_key
from napari_asm.io.project.case import MAIN_OBSERVER, Case, CaseInfo, Summary
from napari_asm.io.project.case_files import CaseFiles, inside
from napari_asm.io.project.case_images import CaseImages
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.index import Index

INDEX = "project.json"


class ProjectReader:
    """The half of `Project` that changes nothing on disk."""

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

    def _require_index(self) -> None:
        if not (self.path / INDEX).exists():
            raise InputError(f"{self.path}: the project is no longer there; open it from its new place")

    def _read_index(self) -> Index:
        self._require_index()
        return Index.read(self.path / INDEX)
