"""A case, and how it names its image."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from napari_asm.core.arrays import PixelSize
from napari_asm.core.shapes.annotation import Annotation, Origin
from napari_asm.io.files import explained
from napari_asm.io.images.read import files_of

Status = Literal["empty", "proposed", "accepted"]
MAIN_OBSERVER = "main"
"""The observer whose annotations train. Others are there to be compared with."""


@dataclass(frozen=True)
class ImageRef:
    """Where an image is, from the project folder and from the root, and a fingerprint of its bytes."""

    relative: str
    absolute: str
    fingerprint: str

    @classmethod
    def to(cls, image: Path, project: Path) -> "ImageRef":
        image = image.resolve()
        try:
            relative = Path(os.path.relpath(image, project.resolve())).as_posix()
        except ValueError:  # on another Windows drive
            relative = image.as_posix()
        return cls(relative, image.as_posix(), fingerprint(image))


@dataclass(frozen=True)
class Summary:
    """How far a case has come, without its outlines."""

    status: Status = "empty"
    origin: Origin | None = None
    confidence: float | None = None
    revision: str = ""

    @property
    def untouched(self) -> bool:
        """Whether it holds nothing of a person's, so that a model may replace it."""
        return self.status != "accepted" and self.origin in (None, "proposal")


@dataclass(frozen=True, eq=False)
class Case:
    """One specimen on one image, or on the plane of a stack at index `plane`.

    `pixel_size` is in `unit`. `revision` names the saved version that this one was read from.
    """

    id: str
    image: ImageRef
    plane: tuple[int, ...] = ()
    pixel_size: PixelSize | None = None
    unit: str | None = None
    subject: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, Annotation] = field(default_factory=dict)
    status: Status = "empty"
    revision: str = ""

    @property
    def annotation(self) -> Annotation | None:
        """The main observer's annotation."""
        return self.annotations.get(MAIN_OBSERVER)

    @property
    def summary(self) -> Summary:
        main = self.annotation
        return Summary(self.status, main.origin if main else None, main.confidence if main else None, self.revision)

    def annotated(self, annotation: Annotation, status: Status, observer: str = MAIN_OBSERVER) -> "Case":
        """A copy with that observer's annotation replaced."""
        return replace(self, annotations={**self.annotations, observer: annotation}, status=status)


def fingerprint(path: Path) -> str:
    """A hash of the bytes of the files that make up an image."""
    with explained(path, "read"):
        digests = []
        for name in files_of(path):
            with name.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:32]
