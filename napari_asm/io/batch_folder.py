"""A folder of outputs, and its ledger of which files a job wrote and from what.

Files are written under temporary names, recorded with their hashes, and only then moved into place. So after a crash
at any moment, a file is known to be either ours, and may be replaced, or the user's, and may not.
"""

import hashlib
import json
import os
import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.io.files import PathLike, explained, locked, read_limited, replace_file, retry_busy, write_atomic

RECORDS = ".batch"
INDEX = Path(RECORDS, "results.json")
_INDEX_OF_VERSION_0_1 = Path(RECORDS, "last-run.jsonl")
_STAGED = ".asm~"
_INSTANCE = uuid.uuid4().hex
_EMPTY = hashlib.sha256().hexdigest()


@dataclass(frozen=True)
class LedgerEntry:
    """What one input gave under `key`. `files` and the `replaced` ones map paths within the folder to their hashes."""

    key: str = ""
    content: Any = None
    files: dict[str, str] = field(default_factory=dict)
    replaced: dict[str, str] = field(default_factory=dict)


class Staging:
    """Stand-ins for the output's subfolders, at the same depth so that relative paths in the files stay right.

    Each thread keeps its own for the whole run, as making and removing folders costs more than writing the files.
    """

    def __init__(self, root: Path) -> None:
        thread = hashlib.sha256(f"{_INSTANCE} {os.getpid()} {threading.get_ident()}".encode()).hexdigest()
        self._prefix = root / f"{_STAGED}{thread[:8]}"  # short, as Windows allows a path 260 characters
        self._folders: dict[str, Path] = {}

    def folder(self, name: str) -> Path:
        """Where to write what belongs in the subfolder `name`, or with "" in the output itself."""
        return self._folders.setdefault(name, Path(f"{self._prefix}-{name}"))

    def files(self) -> dict[str, Path]:
        """The files written so far, by their final place."""
        return {
            (name / path.relative_to(folder)).as_posix(): path
            for name, folder in self._folders.items()
            for path in folder.rglob("*")
            if path.is_file()
        }

    def discard(self) -> None:
        """Remove what was written and not published."""
        for folder in self._folders.values():
            with suppress(OSError):
                if any(folder.iterdir()):
                    shutil.rmtree(folder)


@dataclass(frozen=True)
class BatchFolder:
    """A folder in which a job replaces only its own unchanged files, or with `overwrite` any."""

    path: Path
    overwrite: bool = False

    @contextmanager
    def claimed(self, seconds: float = 0) -> Iterator[None]:
        """Keep other runs out, after waiting so long for them. At the end, clear what this or a killed one staged."""
        with explained(self.path, "write"):
            (self.path / RECORDS).mkdir(parents=True, exist_ok=True)
        with locked(
            self.path / RECORDS / "lock", seconds, "another run is writing here; wait, or choose another folder"
        ):
            try:
                yield
            finally:
                for staged in self.path.glob(f"{_STAGED}*"):
                    shutil.rmtree(staged, ignore_errors=True)

    def content(self, name: str) -> Any:
        """What is recorded for `name`, or None."""
        return self._record(name).content

    def note(self, name: str, content: Any, key: str | None = None) -> None:
        """Replace the content recorded for `name`, and its key if one is given. Its files stay."""
        record = self._record(name)
        self._save(name, replace(record, content=content, key=record.key if key is None else key))

    def finished(self, name: str, key: str) -> Any:
        """The content recorded for `name`, if it was made under `key` and its files are as they were written."""
        record = self._record(name)
        intact = record.key == key and all(_digest(self.path / file) == value for file, value in record.files.items())
        return record.content if intact else None

    @contextmanager
    def replacing(self, job: str, subfolder: str = "") -> Iterator[Path]:
        """A folder to write into. Its files then take the place of all that `job` wrote before, or none does."""
        with self.staging() as staging:
            yield staging.folder(subfolder)
            self.publish(f"/{job}", "", None, staging.files())  # no image's name starts with a slash

    @contextmanager
    def staging(self) -> Iterator[Staging]:
        """This thread's place for files that are then to be published."""
        staging = Staging(self.path)
        try:
            yield staging
        finally:
            staging.discard()

    def publish(self, name: str, key: str | None, content: Any, staged: Mapping[str, Path]) -> None:
        """Put the staged files in the place of all that `name` had before. A `key` of None keeps the earlier one."""
        earlier, hashes = self._record(name), {file: _digest(path) for file, path in staged.items()}
        replaced = {}
        for file in {**earlier.files, **earlier.replaced, **staged}:
            found = _digest(self.path / file)
            if found and found in (earlier.files.get(file), earlier.replaced.get(file), hashes.get(file), _EMPTY):
                replaced[file] = found
            elif found and file in staged and not self.overwrite:
                raise self.refusal(file)
        self._save(name, LedgerEntry(earlier.key if key is None else key, content, hashes, replaced))
        with explained(self.path, "write"):
            for file in replaced.keys() - staged.keys():
                retry_busy(partial(Path.unlink, self.path / file, missing_ok=True))
            for file, path in staged.items():
                (self.path / file).parent.mkdir(parents=True, exist_ok=True)
                replace_file(path, self.path / file)

    def withdraw(self, name: str) -> None:
        """Remove the files that `name` had, but for those that the user has changed."""
        if self._record_path(name).exists():
            self.publish(name, "", None, {})

    def refusal(self, file: str) -> InputError:
        """The error for a file that is the user's."""
        cause = "is your own, or was changed since it was written; move it away, or choose another folder"
        return InputError(f"{self.path / file}: {cause}", option="overwrite")

    def check_ours(self, job: str, *files: str) -> None:
        """Refuse at once the files that `replacing` would refuse at the end."""
        record = self._record(f"/{job}")
        for file in () if self.overwrite else files:
            if _digest(self.path / file) not in ("", _EMPTY, record.files.get(file), record.replaced.get(file)):
                raise self.refusal(file)

    def _save(self, name: str, record: LedgerEntry) -> None:
        write_atomic(self._record_path(name), json.dumps(vars(record)), durable=False)

    def _record_path(self, name: str) -> Path:
        return self.path / RECORDS / f"{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:32]}.json"

    def _record(self, name: str) -> LedgerEntry:
        """A record that is damaged, or that points outside the folder, counts as none."""
        try:
            record = LedgerEntry(**json.loads(read_limited(self._record_path(name))))
            paths = [Path(file) for file in {**record.files, **record.replaced}]
        except (ValueError, TypeError, RecursionError):
            return LedgerEntry()
        return LedgerEntry() if any(path.anchor or ".." in path.parts for path in paths) else record


def is_results(path: PathLike) -> bool:
    """Whether `segment` has put results into this folder."""
    return any((Path(path) / index).is_file() for index in (INDEX, _INDEX_OF_VERSION_0_1))


def _digest(path: Path) -> str:
    """A file's hash, or nothing if there is no such file."""
    with explained(path, "read"):
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return ""
