"""What the formats' readers return and their writers take."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.tables.read import read_text

if TYPE_CHECKING:
    from pydantic import BaseModel

K = TypeVar("K")
M = TypeVar("M", bound="BaseModel")


@dataclass(frozen=True)
class ReadOptions:
    """`instances` makes each object of a mask a specimen, not a part.

    `coordinates` overrides the format's rule where a file may hold pixels or physical units and does not say which.
    """

    instances: bool = False
    coordinates: Literal["pixels", "physical"] | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """What a file holds for one image. Some conventions depend on the image, so `place` takes it.

    `image` and `id` are the names that the file gives, if any. `embedded` decodes an image kept inside the file.
    """

    place: Callable[[ImageInfo], list[Specimen]]
    image: str = ""
    id: str = ""
    embedded: Callable[[], Array] | None = None

    @classmethod
    def of(cls, *specimens: Specimen, image: str = "", id: str = "") -> "Record":
        """A record that is in pixels already."""
        return cls(lambda _: list(specimens), image, id)


@dataclass(frozen=True, eq=False)
class Outlined:
    """One case to write."""

    name: str
    shape: Array
    plane: tuple[int, ...] = ()
    pixel_size: PixelSize | None = None
    unit: str | None = None
    subject: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class OutlinedImage:
    """An image's cases. Its name and theirs become file names, with slashes for subfolders."""

    name: str
    info: ImageInfo
    cases: Sequence[Outlined]

    @property
    def file_name(self) -> str:
        """The image file's name, with the subfolders that tell it from its namesakes."""
        folder, slash, stem = self.name.rpartition("/")
        return folder + slash + (self.info.path.name if self.info.path else stem)


def each_case(images: Iterable[OutlinedImage]) -> Iterator[tuple[OutlinedImage, Outlined]]:
    return ((image, case) for image in images for case in image.cases)


def rows_by(keys: Iterable[K]) -> dict[K, list[int]]:
    """The indices at which each key occurs, in order of first appearance."""
    groups: dict[K, list[int]] = {}
    for index, key in enumerate(keys):
        groups.setdefault(key, []).append(index)
    return groups


def physical_scale(image: ImageInfo, options: ReadOptions) -> PixelSize:
    """What to divide by in a format that is in physical units whenever its image is calibrated."""
    if options.coordinates == "physical" and image.pixel_size is None:
        raise InputError("its coordinates are physical, but the image has no pixel size; give --pixel-size")
    return (1.0, 1.0) if options.coordinates == "pixels" else image.pixel_size or (1.0, 1.0)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before a refusal that lacks it."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from None


class AmbiguousFormat(InputError):
    """A file may be in either of two formats, and the user must say which."""


def point_part(names: Sequence[str], points: Array, name: str = "") -> Trace:
    """Loose points. Their names are kept unless they repeat or are only a program's counter, such as `F-1`."""
    counted = all(re.search(r"-\d+$", one) for one in names) and len({one.rpartition("-")[0] for one in names}) == 1
    named = all(names) and len(set(names)) == len(names) and not counted
    return Trace(points, "points", name, names=tuple(names) if named else ())


def ellipse(centre: Array, first_axis: Array, second_axis: Array) -> Array:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    return centre + np.cos(angles) * first_axis + np.sin(angles) * second_axis


def read_json(path: Path, kind: type[M]) -> M:
    """A JSON file as a pydantic model, whose parser has a limit on nesting."""
    from pydantic import ValidationError

    try:
        return kind.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}") from None
