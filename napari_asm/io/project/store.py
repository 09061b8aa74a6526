"""The project folder: `project.json`, and one file under `cases/` per annotated case."""

import hashlib
import re
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import map_threads
from napari_asm.io.files import PathLike, atomic_path, explained, safe_name, write_atomic
from napari_asm.io.images.read import ImageFile, find_images, read_image
from napari_asm.io.project.case import MAIN_OBSERVER, Case, ImageRef, Summary, fingerprint
from napari_asm.io.project.records import AnnotationRecord, CaseEntry, CaseHead, CaseRecord, ProjectRecord, read_record

INDEX = "project.json"
LOCK_SECONDS = 30
WRITERS = 8
"""Files written at once, so that their waits for the disk overlap."""
Stamp = tuple[int, ...]


class Project:
    """An open project. Every change is on disk when its method returns; threads and processes may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index_stamp: Stamp | None = None
        self._last_image: tuple[tuple[Path, str, Stamp], ImageFile] | None = None
        self._threads = threading.RLock()
        self._heads: dict[str, tuple[Stamp, str, Summary]] = {}
        self.reload()

    def __len__(self) -> int:
        return len(self._entries)

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[object, tuple[Path]]:
        return open_project, (self.path,)

    @property
    def template(self) -> Template | None:
        return self._record.template

    @property
    def case_ids(self) -> list[str]:
        return list(self._entries)

    @cached_property
    def attribute_names(self) -> list[str]:
        """What the cases can be grouped by."""
        names = dict.fromkeys(name for entry in self._record.cases for name in entry.attributes)
        return [*names, *["subject"] * any(entry.subject for entry in self._record.cases)]

    def reload(self) -> None:
        """Take up the template and cases that another window has saved. Costs nothing if there are none."""
        with self._threads:
            if (stamp := _stamp(self.path / INDEX)) != self._index_stamp:
                self._require_index()
                self._adopt(read_record(self.path / INDEX, ProjectRecord), stamp)

    def described(self, case_id: str) -> Case:
        """The case without its annotations, which reads no file."""
        if case_id not in self._entries:
            raise InputError(f"{self.path}: there is no case {case_id!r}")
        return Case(**dict(self._entries[case_id]))

    def cases_on(self, image: ImageRef) -> list[Case]:
        """The cases, as `described`, on the planes of one image."""
        return [self.described(entry.id) for entry in self._entries.values() if entry.image.relative == image.relative]

    def summaries(self) -> dict[str, Summary]:
        """The state of each annotated case. A file is read only if it has changed; a damaged one is left out."""
        heads = {}
        for path in self.inside("cases", "").glob("[!.]*.json"):
            stamp, known = _stamp(path), self._heads.get(path.name)
            if known and known[0] == stamp:
                heads[path.name] = known
                continue
            with suppress(InputError):
                head = read_record(path, CaseHead)
                if path.name == _case_file_name(head.id):
                    heads[path.name] = stamp, head.id, head.summary()
        self._heads = heads
        return {case_id: summary for _, case_id, summary in heads.values() if case_id in self._entries}

    def change_stamp(self) -> Stamp:
        """A value that differs after anyone has saved anything."""
        return _stamp(self.path / INDEX) + _stamp(self.path / "cases")

    def case(self, case_id: str) -> Case:
        """The case with its annotations as they are on disk now."""
        case, saved = self.described(case_id), self._saved(case_id)
        if saved is None:
            self._require_index()
            return case
        annotations = {observer: record.restored() for observer, record in saved.annotations.items()}
        return replace(case, annotations=annotations, status=saved.status, revision=saved.revision)

    def cases(self) -> Iterator[Case]:
        return map(self.case, self.case_ids)

    def set_template(self, template: Template | None) -> None:
        with self._editing() as record:
            record.template = template

    def add_cases(self, cases: Iterable[Case], template: Template | None = None) -> None:
        """Add new cases with their annotations, and set the template if one is given: all of it or nothing."""
        cases = list(cases)
        with self._editing() as record:
            known = {entry.id for entry in record.cases}
            for case in cases:
                if case.id in known:
                    raise InputError(f"{self.path}: there is already a case {case.id!r}")
                known.add(case.id)
            list(map_threads(partial(self._write_case, displace=True), cases, WRITERS))
            record.cases += map(_entry, cases)
            record.template = template or record.template

    def describe_cases(self, cases: Iterable[Case]) -> None:
        """Save the cases' image, pixel size, subject and attributes. Their annotations are left as they are."""
        changed = {case.id: _entry(case) for case in cases}
        with self._editing() as record:
            record.cases = [changed.get(entry.id, entry) for entry in record.cases]

    def save_case(self, case: Case) -> Case:
        """Save the annotations and status, and return the case to go on editing.

        If a person in another window saved this case since it was read, that version is kept under `conflicts/`.
        """
        with self._locked():
            return self._write_case(case, displace=self.conflicts_with(case))

    def conflicts_with(self, case: Case) -> bool:
        """Whether someone has worked on the case since it was read."""
        head = self._head(case.id)
        if head is None or head.revision == case.revision:
            return False
        return not head.summary().untouched or set(head.annotations) - {MAIN_OBSERVER} != set()

    def save_if_unchanged(self, case: Case) -> Case | None:
        """Like `save_case` for background jobs: saves nothing, and returns None, if the case was edited meanwhile."""
        with self._locked():
            return self._write_case(case, displace=False) if self._revision(case.id) == case.revision else None

    def image_ref(self, image: PathLike) -> ImageRef:
        return ImageRef.to(Path(image), self.path)

    def store_image(self, pixels: Array, name: str, *, rgb: bool = False) -> ImageRef:
        """Save an image that has no file of its own into the project."""
        import tifffile

        pixels = np.ascontiguousarray(pixels)
        digest = hashlib.sha256(pixels.tobytes() + repr((pixels.shape, pixels.dtype)).encode()).hexdigest()[:8]
        path = self.inside("images", f"{safe_name(name)[:80]}-{digest}.tif")
        if not path.exists():
            with atomic_path(path) as temporary:
                tifffile.imwrite(temporary, pixels, photometric="rgb" if rgb else "minisblack", compression="zlib")
        return self.image_ref(path)

    def image_path(self, case: Case) -> Path:
        """Where the case's image is now. An image that has changed is refused, as its outlines would not fit it."""
        places = dict.fromkeys([(self.path / case.image.relative).resolve(), Path(case.image.absolute)])
        existing = [path for path in places if path.is_file() or path.is_dir()]
        for path in existing:
            if fingerprint(path) == case.image.fingerprint:
                return path
        if existing:
            raise InputError(f"{existing[0]}: has changed since case {case.id!r} was made; restore it or relink")
        raise InputError(f"{case.image.absolute}: the image of case {case.id!r} is missing; relink the project")

    def read_image(self, case: Case) -> ImageFile:
        """The whole file that the case is on. The last one is kept, so a stack is read once for all its planes."""
        last = self._last_image
        if last and last[0][1] == case.image.fingerprint and _stamp(last[0][0]) == last[0][2]:
            return last[1]
        path = self.image_path(case)
        image = read_image(path)
        self._last_image = (path, case.image.fingerprint, _stamp(path)), image
        return image

    def load_plane(self, case: Case) -> Array:
        """The case's 2-D image, grey or colour."""
        image = self.read_image(case)
        if len(case.plane) != len(image.stack_shape) or np.greater_equal(case.plane, image.stack_shape).any():
            raise InputError(f"{case.image.absolute}: has no plane {case.plane} for case {case.id!r}")
        return image.plane(case.plane)

    def relink(self, folder: PathLike) -> int:
        """Point cases at the images in `folder` that have their fingerprint, and return how many cases changed."""
        found = {ref.fingerprint: ref for ref in map(self.image_ref, find_images([Path(folder)]))}
        with self._editing() as record:
            moved = [entry for entry in record.cases if found.get(entry.image.fingerprint, entry.image) != entry.image]
            for entry in moved:
                entry.image = found[entry.image.fingerprint]
        return len(moved)

    def inside(self, folder: str, name: str) -> Path:
        """The path of a file in one of the project's own folders."""
        if (self.path / folder).is_symlink():
            raise InputError(f"{self.path / folder}: is a link, and a project is kept whole inside its own folder")
        return self.path / folder / name

    def _adopt(self, record: ProjectRecord, stamp: Stamp) -> None:
        self._record, self._entries, self._index_stamp = record, {entry.id: entry for entry in record.cases}, stamp
        self.__dict__.pop("attribute_names", None)

    def _case_path(self, case_id: str) -> Path:
        return self.inside("cases", _case_file_name(case_id))

    def _head(self, case_id: str) -> CaseHead | None:
        path = self._case_path(case_id)
        return read_record(path, CaseHead) if path.exists() else None

    def _saved(self, case_id: str) -> CaseRecord | None:
        path = self._case_path(case_id)
        return read_record(path, CaseRecord) if path.exists() else None

    def _revision(self, case_id: str) -> str:
        head = self._head(case_id)
        return head.revision if head else ""

    def _write_case(self, case: Case, displace: bool) -> Case:
        path = self._case_path(case.id)
        if displace and path.exists():
            write_atomic(self.inside("conflicts", f"{path.stem}-{uuid.uuid4().hex[:8]}.json"), path.read_bytes())
        if not case.annotations and not path.exists():
            return case
        annotations = {observer: AnnotationRecord.of(value) for observer, value in case.annotations.items()}
        record = CaseRecord(id=case.id, revision=uuid.uuid4().hex, status=case.status, annotations=annotations)
        write_atomic(path, record.model_dump_json())
        return replace(case, revision=record.revision)

    def _require_index(self) -> None:
        if not (self.path / INDEX).exists():
            raise InputError(f"{self.path}: the project is no longer there; open it from its new place")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._require_index()
        with self._threads, explained(self.path, "write"), FileLock(self.inside(".lock", ""), timeout=LOCK_SECONDS):
            yield

    @contextmanager
    def _editing(self) -> Iterator[ProjectRecord]:
        """The index as it is on disk, to be changed in place and written back."""
        with self._locked():
            record = read_record(self.path / INDEX, ProjectRecord)
            yield record
            write_atomic(self.path / INDEX, record.model_dump_json(indent=1))
            self._adopt(record, _stamp(self.path / INDEX))


def is_project(path: PathLike) -> bool:
    return (Path(path) / INDEX).is_file()


def open_project(path: PathLike) -> Project:
    """Open a project by its folder or its `project.json`. Opening writes nothing."""
    folder = Path(path).parent if Path(path).name == INDEX else Path(path)
    if not is_project(folder):
        raise InputError(f"{folder}: not a project, as it has no {INDEX}; make one with `napari-asm import`")
    return Project(folder.resolve())


def create_project(path: PathLike, template: Template | None = None) -> Project:
    """Make an empty project. A folder that already holds one is refused."""
    if is_project(path):
        raise InputError(f"{path}: there is already a project here")
    record = ProjectRecord(format="napari-asm project", template=template)
    write_atomic(Path(path) / INDEX, record.model_dump_json(indent=1))
    return open_project(path)


def _entry(case: Case) -> CaseEntry:
    return CaseEntry(**{name: getattr(case, name) for name in CaseEntry.model_fields})


def _case_file_name(case_id: str) -> str:
    digest = hashlib.sha256(case_id.encode()).hexdigest()[:10]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', case_id)[:60]}-{digest}.json"


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino
