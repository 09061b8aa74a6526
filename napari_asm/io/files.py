"""Writing files so that a crash never leaves half of one, and naming them safely."""

import errno
import os
import re
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_TEXT_BYTES

PathLike = str | os.PathLike[str]
Stamp = tuple[int, ...]
T = TypeVar("T")
BUSY_SECONDS = 3.0 if sys.platform == "win32" else 0.0
"""How long to wait for a reader, a virus scanner or a sync client to let go of a file. Only Windows needs to."""
NO_LOCKS = {errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS}
"""What a network disk without `flock` answers."""


@contextmanager
def explained(path: Path, action: str) -> Iterator[None]:
    """Turn the operating system's refusal (full disk, no permission, no such file) into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {action}: {error.strerror or error}") from error


def retry_busy(action: Callable[[], T]) -> T:
    """The result of `action`, which is tried again for a while if Windows refuses it because a file is open."""
    deadline, pause = time.monotonic() + BUSY_SECONDS, 0.001
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(pause)
        pause = min(1.5 * pause, 0.02)


def replace_file(source: Path, target: Path) -> None:
    """Move a file onto another. If another program keeps the target open, the error says to close it."""
    with explained(target, "write"):
        try:
            retry_busy(lambda: source.replace(target))
        except PermissionError as error:
            if not BUSY_SECONDS:
                raise
            raise InputError(f"{target}: cannot write: close {target.name} if another program has it open") from error


@contextmanager
def locked(path: Path, seconds: float, busy: str = "another program is saving here; try again") -> Iterator[None]:
    """Hold the lock file `path` against other threads and processes. After `seconds`, refuse with the cause `busy`."""
    from filelock import FileLock, SoftFileLock, Timeout

    with ExitStack() as held:
        with explained(path.parent, "write"):
            try:
                try:
                    held.enter_context(FileLock(path, timeout=seconds, fallback_to_soft=False))
                except OSError as error:
                    if error.errno not in NO_LOCKS:
                        raise
                    held.enter_context(SoftFileLock(path.with_name(f"{path.name}-held"), timeout=seconds))
            except Timeout:
                raise InputError(f"{path.parent}: {busy}") from None
        yield


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent` that is removed afterwards. Unlike `tempfile`'s, it has its parent's permissions."""
    folder = parent / f".{uuid.uuid4().hex[:8]}"
    with explained(parent, "write"):
        folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic_path(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A hidden temporary path with the same ending, which replaces `path` when the block ends without an error.

    `durable` also survives a power cut. Leave it off for results that can be computed again.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex[:8]}{path.name[-12:]}")
    try:
        with explained(path, "write"):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    _flush(file.fileno())
            with suppress(OSError):  # a file that the user made private stays so
                shutil.copymode(path, temporary)
            replace_file(temporary, path)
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
    with staging_folder(folder):  # `tempfile` would try two billion names on Windows
        pass


def check_file(path: Path, limit: int) -> None:
    """Refuse a file larger than `limit`, and a folder, pipe or device, whose reading might never end."""
    with explained(path, "read"):
        status = retry_busy(path.stat)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is {'a folder, ' if path.is_dir() else ''}not a file")
    if status.st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")


def read_limited(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A file's bytes, unless it is larger than `limit`."""
    check_file(path, limit)
    with explained(path, "read"):
        return retry_busy(path.read_bytes)


def file_stamp(path: Path) -> Stamp:
    """A value that changes when the file is written or replaced; empty if there is none."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino


def safe_name(text: str) -> str:
    """`text` with the characters that some file system forbids replaced, as one file name."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]\Z', "_", text) or "_"
    return re.sub(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", name, flags=re.IGNORECASE)  # Windows' devices


def _flush(descriptor: int) -> None:
    """Put a file on the disk. On macOS `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # network disks do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the system lets a folder be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
