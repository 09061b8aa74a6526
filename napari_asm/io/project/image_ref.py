"""How a case names its image, and knows it again."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from napari_asm.io.files import explained, retry_busy
from napari_asm.io.images.discovery import files_of

ALWAYS_HASHED_BYTES = 2**22
"""An image up to this size is hashed in a few milliseconds, so its files' times are not relied on."""


@dataclass(frozen=True)
class ImageRef:
    """Where an image is, and which it is.

    Attributes
    ----------
    relative, absolute : str
        Its path from the project folder and from the root.
    fingerprint : str
        A hash of every file that its pixels come from.
    stamp : str
        For a large image, a digest of those files' sizes and times, which spares hashing while they stay the same.
    """

    relative: str
    absolute: str
    fingerprint: str
    stamp: str = field(default="", compare=False)

    @classmethod
    def to(cls, image: Path, project: Path, known_fingerprint: str | None = None) -> "ImageRef":
        """The reference to an image from a project folder. With `known_fingerprint`, no file is read.

        Parameters
        ----------
        image : Path
            A file or a DICOM folder.
        project : Path
            The project's folder.
        known_fingerprint : str, optional
            The image's, if it has been computed.

        Returns
        -------
        ImageRef

        Raises
        ------
        InputError
            If the image cannot be read.
        """
        image = image.resolve()
        try:
            relative = Path(os.path.relpath(image, project.resolve())).as_posix()
        except ValueError:  # on another Windows drive
            relative = image.as_posix()
        if known_fingerprint is not None:
            return cls(relative, image.as_posix(), known_fingerprint)
        stamp = image_stamp(image)
        return cls(relative, image.as_posix(), fingerprint(image), stamp)

    def places(self, project: Path) -> list[Path]:
        """The paths at which there is something that may be the image, the likelier first.

        Parameters
        ----------
        project : Path
            The project's folder.

        Returns
        -------
        list of Path
        """
        paths = dict.fromkeys([(project / self.relative).resolve(), Path(self.absolute)])
        return [path for path in paths if path.is_file() or path.is_dir()]


def fingerprint(path: Path) -> str:
    """A hash of the bytes of the files that make up an image."""
    with explained(path, "read"):
        return hash_files(files_of(path))


def hash_files(files: list[Path]) -> str:
    """A hash of some files' bytes that does not depend on their names."""
    digests = []
    for path in files:
        with retry_busy(lambda: path.open("rb")) as file:  # noqa: B023
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]


def image_stamp(path: Path) -> str:
    """A digest that changes when any file of an image is written or replaced; empty for a small image."""
    with explained(path, "read"):
        states = [(one.st_size, one.st_mtime_ns, one.st_ctime_ns, one.st_ino) for one in map(Path.stat, files_of(path))]
    is_large = sum(state[0] for state in states) > ALWAYS_HASHED_BYTES
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16] if is_large else ""
