"""What a batch keeps of its results: an index, and in the folder's ledger an entry for each image."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.annotation import Origin
from napari_asm.core.shapes.template import Template
from napari_asm.io.batch_folder import INDEX, BatchFolder
from napari_asm.io.files import read_limited, write_atomic
from napari_asm.io.project.case import CaseInfo, Status

T = TypeVar("T")
RESULTS, ERRORS, SHEET, REVIEW = "results.csv", "landmark_errors.csv", "overlays.jpg", "review"
LANDMARKS, MASKS, PART_MASKS, INSTANCES, SURFACES = "landmarks", "masks", "masks_by_part", "instances", "surfaces"


@dataclass(frozen=True)
class CaseResult:
    """One row of the results. `errors` are in the unit of its lengths, and `thumbnail` is a JPEG in base 64.

    `reviewed` is the status that a person gave it in the review. The masks of surfaces drawn there, `voxels`, are
    not stored.
    """

    info: CaseInfo
    status: Literal["ok", "review", "absent", "excluded"]
    confidence: float | None = None
    reasons: tuple[str, ...] = ()
    landmarks: list[list[float]] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    measurements: Mapping[str, float] = field(default_factory=dict)
    origin: Origin = "proposal"
    reviewed: Status | None = None
    thumbnail: str = ""
    voxels: Annotated[Any, Field(exclude=True)] = None

    @property
    def shape(self) -> Array:
        """The landmarks as an array."""
        return np.array(self.landmarks)


@dataclass(frozen=True)
class ImageResult:
    """An image's `fits` by the model with the digest `model`, or the `cause` of its failure.

    Where the review has changed any, `corrected` stands in their place, and `stamp` names that state of the review.
    `numbered` says that every object was looked for, and `options` is a digest of all else that was asked for.
    """

    name: str
    path: str
    fingerprint: str = ""
    model: str = ""
    fits: list[CaseResult] = field(default_factory=list)
    formats: tuple[str, ...] = ()
    numbered: bool = False
    options: str = ""
    cause: str = ""
    notes: tuple[str, ...] = ()
    corrected: list[CaseResult] | None = None
    stamp: str = ""

    @property
    def cases(self) -> Sequence[CaseResult]:
        """The current outlines."""
        return self.fits if self.corrected is None else self.corrected


@dataclass(frozen=True)
class BatchIndex:
    """The last run's template and one-file `formats`, and the path of each image of all runs by its name.

    `settled` says that the tables are those of the ledger's entries, and `place` where the folder was. `wanted` has the
    `options` of each image's last run, which its result lacks if that run stopped before it.
    """

    template: Template
    images: Mapping[str, str]
    formats: tuple[str, ...] = ()
    settled: bool = False
    place: str = ""
    wanted: Mapping[str, str] = field(default_factory=dict)

    def is_behind(self, result: ImageResult) -> bool:
        """Whether a run stopped before the image."""
        return result.options != self.wanted.get(result.name)


def read_index(folder: BatchFolder) -> BatchIndex | None:
    """The folder's index, or None if no run of this version has begun there. Images that moved with it are found."""
    index, place = read_json(folder.path / INDEX, BatchIndex), str(folder.path.resolve())
    if index is None or index.place == place:
        return index
    images = dict(index.images)
    for name, path in index.images.items():
        with suppress(ValueError):  # on another Windows drive
            moved = Path(place, os.path.relpath(path, index.place)).resolve()
            images[name] = str(moved) if moved.exists() else path
    return replace(index, images=images, place=place, settled=False)


def write_index(folder: BatchFolder, index: BatchIndex) -> None:
    """Save the folder's index."""
    record = replace(index, place=str(folder.path.resolve()))
    write_atomic(folder.path / INDEX, json.dumps(plain(record)), durable=False)


def read_results(folder: BatchFolder, index: BatchIndex) -> Iterator[ImageResult]:
    """The result of each image, in the order of the index."""
    for name, path in index.images.items():
        result = image_result(folder.content(name))
        yield replace(result, path=path) if result else ImageResult(name, path, cause="the run stopped before it")


def image_result(content: object) -> ImageResult | None:
    """A ledger entry's content, or None if it is damaged or of another version."""
    try:
        return _adapter(ImageResult).validate_python(content)
    except ValueError:
        return None


def read_json(path: Path, kind: type[T]) -> T | None:
    """The record in a file, or None if there is no such file."""
    try:
        return _adapter(kind).validate_python(json.loads(read_limited(path))) if path.exists() else None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: damaged; remove it and segment the images again") from None


def plain(record: object) -> Any:
    """A record as values that `json` takes. Unlike pydantic's JSON, that keeps NaN and any file name."""
    return _adapter(type(record)).dump_python(record)


def digest(value: object) -> str:
    """A short hash of a value's `repr`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
