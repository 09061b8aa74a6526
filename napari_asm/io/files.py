"""Writing files so that a crash never leaves half of one, and naming them safely."""

import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_TEXT_BYTES

PathLike = str | os.PathLike[str]


@contextmanager
def explained(path: Path, action: str) -> Iterator[None]:
    """Turn the operating system's refusal (full disk, no permission, no such file) into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror or error}") from error


@contextmanager
def atomic_path(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A hidden temporary path with the same ending, which replaces `path` when the block ends without an error.

    `durable` also survives a power cut. Leave it off for results that can be computed again.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name[-50:]}")
    try:
        with explained(path, "write"):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            with suppress(OSError):  # a file that the user made private stays so
                shutil.copymode(path, temporary)
            temporary.replace(path)
            if durable:
                _sync_folder(path.parent)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def write_atomic(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """Write bytes, or text as UTF-8, whole or not at all."""
    with atomic_path(path, durable=durable) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def check_writable(folder: Path) -> None:
    """Make the folder, and find out before a long job whether it will take the result."""
    with explained(folder, "write"):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def check_file(path: Path, limit: int) -> None:
    """Refuse a file larger than `limit`, and a folder, pipe or device, whose reading might never end."""
    with explained(path, "read"):
        status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is {'a folder, ' if path.is_dir() else ''}not a file")
    if status.st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")


def read_limited(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A file's bytes, unless it is larger than `limit`."""
    check_file(path, limit)
    with explained(path, "read"):
        return path.read_bytes()


def safe_name(text: str) -> str:
    """`text` with the characters that some file system forbids replaced, as one file name."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]\Z', "_", text) or "_"
    return re.sub(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", name, flags=re.IGNORECASE)  # Windows' devices


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the system lets a folder be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
