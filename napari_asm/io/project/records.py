"""The JSON of a project folder. A change here needs a new `VERSION` and a migration."""

import base64
import math
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_CONTOUR_VERTICES, MAX_COORDINATE, MAX_FILE_PIXELS
from napari_asm.core.shapes.annotation import Annotation, Origin, Outline
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.files import read_limited
from napari_asm.io.project.case import MAIN_OBSERVER, Case, CaseInfo, Status, Summary

VERSION = 2
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
Points = Annotated[list[Point | None], Field(max_length=MAX_CONTOUR_VERTICES)]
Affine = tuple[tuple[float, float, float], tuple[float, float, float]]


class Versioned(BaseModel):
    """A file that says which format it has."""

    version: int = Field(default=VERSION, le=VERSION)


class ProjectRecord(Versioned):
    """`project.json`.

    Two fields serve cases of format 1. `moves` has the affine map that takes a case's points to its image as it is
    read now. `unmigrated` names those whose image has not been there to look at.
    """

    format: Literal["napari-asm project"]
    template: Template | None = None
    cases: list[CaseInfo] = Field(default_factory=list)
    moves: dict[str, Affine] = Field(default_factory=dict)
    unmigrated: list[str] = Field(default_factory=list)


class VoxelsRecord(BaseModel):
    """A cropped mask, as bits that are compressed with zlib and written in Base64."""

    origin: tuple[int, int, int]
    shape: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]
    bits: str

    @classmethod
    def of(cls, voxels: Voxels) -> "VoxelsRecord":
        """The record of a mask."""
        bits = base64.b64encode(zlib.compress(np.packbits(voxels.mask).tobytes())).decode()
        return cls.model_validate({"origin": voxels.origin, "shape": voxels.mask.shape, "bits": bits})

    def restored(self) -> Voxels:
        """The mask."""
        count = min(math.prod(self.shape), MAX_FILE_PIXELS)
        packed = zlib.decompressobj().decompress(base64.b64decode(self.bits), count // 8 + 1)
        return Voxels(self.origin, np.unpackbits(np.frombuffer(packed, np.uint8))[:count].reshape(self.shape))


class OutlineRecord(BaseModel):
    """An `Outline`, with null for a missing point."""

    contour: Points
    fixed: Points
    landmarks: Points | None = None
    voxels: VoxelsRecord | None = None
    sections: tuple[Points, ...] = ()

    @classmethod
    def of(cls, outline: Outline) -> "OutlineRecord":
        """The record of an outline."""
        return cls(
            contour=_listed(outline.contour),
            fixed=_listed(outline.fixed),
            landmarks=None if outline.landmarks is None else _listed(outline.landmarks),
            voxels=None if outline.voxels is None else VoxelsRecord.of(outline.voxels),
            sections=tuple(map(_listed, outline.sections)),
        )

    def restored(self, ndim: int) -> Outline:
        """The outline, whose points have `ndim` coordinates."""
        return Outline(
            _array(self.contour, ndim),
            _array(self.fixed, ndim),
            None if self.landmarks is None else _array(self.landmarks, ndim),
            voxels=None if self.voxels is None else self.voxels.restored(),
            sections=tuple(_array(section, 3) for section in self.sections),
        )


class PinRecord(BaseModel):
    """A `Pin`."""

    position: Point
    landmark: str | int | None = None


class AnnotationHead(BaseModel):
    """An `Annotation` with only the names of its outlines."""

    outlines: dict[str, Any]
    origin: Origin
    confidence: float | None = None
    pins: tuple[PinRecord, ...] = ()
    reasons: tuple[str, ...] = ()


class AnnotationRecord(AnnotationHead):
    """An `Annotation`."""

    outlines: dict[str, OutlineRecord]

    @classmethod
    def of(cls, annotation: Annotation) -> "AnnotationRecord":
        """The record of an annotation."""
        return cls(
            outlines={name: OutlineRecord.of(outline) for name, outline in annotation.outlines.items()},
            origin=annotation.origin,
            confidence=annotation.confidence,
            pins=tuple(PinRecord(position=pin.position, landmark=pin.landmark) for pin in annotation.pins),
            reasons=annotation.reasons,
        )

    def restored(self, ndim: int) -> Annotation:
        """The annotation, whose points have `ndim` coordinates."""
        outlines = {name: outline.restored(ndim) for name, outline in self.outlines.items()}
        pins = tuple(Pin(pin.position, pin.landmark) for pin in self.pins)
        return Annotation(outlines, self.origin, self.confidence, pins, reasons=self.reasons)


class CaseHead(Versioned):
    """A file under `cases/`, read without its coordinates. `unmoved` points are still where format 1 had them."""

    id: str
    revision: str
    status: Status
    other_statuses: dict[str, Status] = Field(default_factory=dict)
    note: str = ""
    unmoved: bool = False
    annotations: dict[str, AnnotationHead]

    def model_post_init(self, context: Any) -> None:
        """Migrate format 1, which saved a drawing in progress as a proposal."""
        if self.version == 1:
            self.unmoved = True
            main = self.annotations.get(MAIN_OBSERVER)
            if self.status == "proposed" and main and main.origin == "drawn":
                self.status = "draft" if main.outlines else "empty"

    def summaries(self) -> dict[str, Summary]:
        """The state of each observer's work."""
        statuses: dict[str, Status] = dict.fromkeys(self.annotations, "accepted")
        statuses |= {**self.other_statuses, MAIN_OBSERVER: self.status}
        return {
            observer: Summary.of(status, self.annotations.get(observer), self.revision, self.note)
            for observer, status in statuses.items()
        }


class CaseRecord(CaseHead):
    """A file under `cases/`."""

    annotations: dict[str, AnnotationRecord]  # type: ignore[assignment]

    @classmethod
    def of(cls, case: Case, unmoved: bool) -> "CaseRecord":
        """The record of what a case holds beyond its `CaseInfo`."""
        return cls(
            id=case.id,
            revision=case.revision,
            status=case.status,
            other_statuses=dict(case.other_statuses),
            note=case.note,
            unmoved=unmoved,
            annotations={observer: AnnotationRecord.of(one) for observer, one in case.annotations.items()},
        )

    def restored(self, info: CaseInfo) -> Case:
        """The case with the facts of `info`."""
        return Case(
            **info.facts(),
            annotations={observer: record.restored(info.ndim) for observer, record in self.annotations.items()},
            status=self.status,
            other_statuses=self.other_statuses,
            note=self.note,
            revision=self.revision,
        )


AnyRecord = TypeVar("AnyRecord", bound=Versioned)


def read_record(path: Path, kind: type[AnyRecord]) -> AnyRecord:
    """A JSON file as a record of `kind`, or an `InputError` that says where it is damaged."""
    try:
        return kind.model_validate_json(read_limited(path))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("version",) and problem["type"] == "less_than_equal":
            raise InputError(f"{path}: saved by a newer napari-asm (format {problem['input']}); upgrade it") from None
        place = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path}: damaged, or not a napari-asm file: {place} {problem['msg']}") from None


def _listed(points: Array) -> list[Any]:
    return [None if math.isnan(point[0]) else point for point in points.tolist()]


def _array(points: Points, ndim: int) -> Array:
    return np.array([point or (np.nan,) * ndim for point in points], float).reshape(len(points), ndim)
