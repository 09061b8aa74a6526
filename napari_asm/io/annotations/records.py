"""What the formats' readers return and their writers take."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.units import millimetres_in
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.core.shapes.annotation import Origin
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.tables.text import read_text

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")
NO_IMAGE = ImageInfo((0, 0))
"""Placed on this, landmarks keep their file's own coordinates, as (y, x) or (z, y, x)."""
CORNER = 0.5
"""What a program that counts from a pixel's corner adds to our coordinates."""


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say of itself.

    `instances` makes each object of a mask a specimen, not a part. `coordinates` overrides the format's rule where a
    file may hold pixels or physical units. With `volumes`, a specimen is a whole volume's, in (z, y, x).
    """

    instances: bool = False
    coordinates: Literal["pixels", "physical"] | None = None
    volumes: bool = False


@dataclass(frozen=True, eq=False)
class Record:
    """What a file holds for one image. Some conventions depend on the image, so `place` takes it.

    `image` and `id` are the names that the file gives, if any. `embedded` decodes an image kept inside the file.
    `refers_to` is given by a file that identifies its image by other means than a name.
    """

    place: Callable[[ImageInfo], list[Specimen]]
    image: str = ""
    id: str = ""
    embedded: Callable[[], Array] | None = None
    refers_to: Callable[[ImageInfo], bool] | None = None

    @classmethod
    def of(cls, *specimens: Specimen, image: str = "", id: str = "") -> "Record":
        """A record that is in pixels already."""
        return cls(lambda _: list(specimens), image, id)


@dataclass(frozen=True, eq=False)
class Outlined:
    """One case to write, whose id becomes a file name. `voxels` are its surfaces' true masks, by part."""

    case: CaseInfo
    shape: Array
    origin: Origin = "imported"
    confidence: float | None = None
    voxels: Mapping[str, Voxels] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class OutlinedImage:
    """An image's cases. Its name becomes a file name, with slashes for subfolders.

    On the `undecided` planes or frames there may be objects that are not among the cases; the others hold no more.
    """

    name: str
    info: ImageInfo
    cases: Sequence[Outlined]
    undecided: frozenset[tuple[int, ...]] = frozenset()

    @property
    def file_name(self) -> str:
        """The image file's name, with the subfolders that tell it from its namesakes."""
        folder, slash, stem = self.name.rpartition("/")
        return folder + slash + (self.info.path.name if self.info.path else stem)

    @property
    def calibration(self) -> tuple[PixelSize | None, str | None]:
        """The cases' pixel size, with the slice spacing first if that is known, and its unit of length."""
        for case in (one.case for one in self.cases):
            if case.pixel_size and millimetres_in(case.unit):
                depth = (case.slice_spacing,) if case.slice_spacing and self.info.is_volume and not case.volume else ()
                return (*depth, *case.pixel_size), case.unit
        return None, None

    @property
    def calibrated(self) -> ImageInfo:
        """The info with the cases' pixel size, in its geometry too."""
        return with_size(self.info, *self.calibration)


def with_size(image: ImageInfo, size: PixelSize | None, unit: str | None) -> ImageInfo:
    """`with_pixel_size`, also for a size that a picture states itself, which its geometry otherwise lacks."""
    return (image if image.placement or not size else replace(image, pixel_size=None)).with_pixel_size(size, unit)


def each_case(images: Iterable[OutlinedImage]) -> Iterator[tuple[OutlinedImage, Outlined]]:
    """Every case with its image."""
    return ((image, one) for image in images for one in image.cases)


def physical_scale(image: ImageInfo, options: ReadOptions, *, by_default: bool = False) -> PixelSize:
    """What to divide 2-D points by. `by_default`, a format is in physical units whenever its image is calibrated."""
    if options.coordinates == "physical" and image.pixel_size is None:
        raise InputError("its coordinates are physical, but the image has no pixel size", "pixel_size")
    is_physical = options.coordinates == "physical" if options.coordinates else by_default
    return image.pixel_size if is_physical and image.pixel_size else (1.0, 1.0)


def moved(specimen: Specimen, move: Callable[[Array], Array]) -> Specimen:
    """The specimen with `move` applied to each trace's points."""
    return replace(specimen, traces=tuple(replace(trace, points=move(trace.points)) for trace in specimen.traces))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before a refusal that lacks it."""
    try:
        yield
    except AmbiguousFormat:
        raise
    except InputError as error:
        raise error.about(path) from None


class AmbiguousFormat(InputError):
    """A file may be in either of two formats, and the user must say which."""


def point_part(names: Sequence[str], points: Array, name: str = "") -> Trace:
    """Loose points. Their names are kept unless they repeat or are only a program's counter, such as `F-1`."""
    counted = all(re.search(r"-\d+$", one) for one in names) and len({one.rpartition("-")[0] for one in names}) == 1
    named = all(names) and len(set(names)) == len(names) and not counted
    return Trace(points, "points", name, names=tuple(names) if named else ())


def joined_points(specimen: Specimen) -> Specimen:
    """The specimen with points that were added one by one as one list, under their names."""
    single = [
        trace for trace in specimen.traces if trace.kind == "points" and len(trace.points) == 1 and not trace.fixed
    ]
    if len(single) < 2:
        return specimen
    joined = point_part([trace.name for trace in single], np.concatenate([trace.points for trace in single]))
    merged = set(single)
    return replace(specimen, traces=(*(trace for trace in specimen.traces if trace not in merged), joined))


def natural_order(name: str) -> str:
    """A key that sorts 2 before 10, also inside a name."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def ellipse(centre: Array, first_axis: Array, second_axis: Array) -> Array:
    """A dense contour around `centre` with the given half axes."""
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
    return centre + np.cos(angles) * first_axis + np.sin(angles) * second_axis


def check_drawn_size(height: int | None, width: int | None, image: ImageInfo) -> None:
    """Refuse a file that states another size than its image has."""
    if height and width and image is not NO_IMAGE and (height, width) != image.shape:
        raise InputError(f"was drawn on {width} x {height} pixels, but the image has {size_text(image.shape)}")


def size_text(shape: Sequence[int]) -> str:
    """An array's shape as people give it, width first."""
    return " x ".join(map(str, shape[::-1]))


def read_json(path: Path, kind: type[M]) -> M:
    """A JSON file as a pydantic model, whose parser has a limit on nesting."""
    from pydantic import ValidationError

    try:
        return kind.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = max(error.errors()[:20], key=lambda one: len(one["loc"]))
        place = ".".join(map(str, problem["loc"]))[:200] or "the file"
        raise InputError(f"{path}: {place}: {problem['msg'][:200]}") from None
