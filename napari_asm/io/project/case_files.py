"""The files under a project's `cases/`: one for each case that anyone has worked on."""

import hashlib
import re
import uuid
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.io.files import Stamp, file_stamp, read_limited, replace_file, write_atomic
from napari_asm.io.project.case import Case, CaseInfo, Summary
from napari_asm.io.project.migration import move_case
from napari_asm.io.project.records import Affine, CaseHead, CaseRecord, read_record


def inside(project: Path, folder: str, name: str) -> Path:
    """The path of a file in one of a project's own folders."""
    if (project / folder).is_symlink():
        raise InputError(f"{project / folder}: is a link, and a project is kept whole inside its own folder")
    return project / folder / name


class CaseFiles:
    """Reads and writes the case files of the project in a folder. Whoever writes holds the project's lock."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._seen: dict[str, tuple[Stamp, str, dict[str, Summary]]] = {}

    def summaries(self) -> dict[str, dict[str, Summary]]:
        """Each case's state by observer. A file is read only if it has changed; a damaged one is left out."""
        seen = {}
        for path in inside(self._project, "cases", "").glob("[!.]*.json"):
            stamp, known = file_stamp(path), self._seen.get(path.name)
            if known and known[0] == stamp:
                seen[path.name] = known
                continue
            with suppress(InputError):
                head = read_record(path, CaseHead)
                if path.name == _file_name(head.id):
                    seen[path.name] = stamp, head.id, head.summaries()
        self._seen = seen
        return {case_id: summaries for _, case_id, summaries in seen.values()}

    def head(self, case_id: str) -> CaseHead | None:
        """A case's file without its coordinates, if it has one."""
        path = self._path(case_id)
        return read_record(path, CaseHead) if path.exists() else None

    def read(self, info: CaseInfo, move: Affine | None) -> Case | None:
        """The case as its file has it, if it has one. Points of format 1 are taken through `move`."""
        path = self._path(info.id)
        if not path.exists():
            return None
        record = read_record(path, CaseRecord)
        try:
            case = record.restored(info)
        except (ValueError, zlib.error) as error:
            raise InputError(f"{path}: damaged: {error}") from None
        return move_case(case, move) if move and record.unmoved else case

    def write(self, case: Case, *, displace: bool = False, unmoved: bool = False) -> Case:
        """Save a case under a new revision. With `displace`, the file that was there is kept under `conflicts/`."""
        path = self._path(case.id)
        if path.exists():
            if displace:
                write_atomic(self._kept_path("conflicts", path), read_limited(path))
        elif not (case.annotations or case.note or case.other_statuses) and case.status == "empty":
            return case
        case = replace(case, revision=uuid.uuid4().hex)
        write_atomic(path, CaseRecord.of(case, unmoved).model_dump_json())
        return case

    def remove(self, case_id: str) -> None:
        """Move a case's file, if it has one, to `removed/`."""
        if (path := self._path(case_id)).exists():
            kept = self._kept_path("removed", path)
            kept.parent.mkdir(exist_ok=True)
            replace_file(path, kept)

    def _path(self, case_id: str) -> Path:
        return inside(self._project, "cases", _file_name(case_id))

    def _kept_path(self, folder: str, path: Path) -> Path:
        return inside(self._project, folder, f"{path.stem}-{uuid.uuid4().hex[:8]}.json")


def _file_name(case_id: str) -> str:
    digest = hashlib.sha256(case_id.encode()).hexdigest()[:10]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', case_id)[:60]}-{digest}.json"
