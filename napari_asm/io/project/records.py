"""The JSON of a project folder. A change here needs a new `VERSION` and a migration."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_CONTOUR_VERTICES, MAX_COORDINATE
from napari_asm.core.shapes.annotation import Annotation, Origin, Outline
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Template
from napari_asm.io.files import read_limited
from napari_asm.io.project.case import MAIN_OBSERVER, ImageRef, Status, Summary

VERSION = 1
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Points = Annotated[list[tuple[Coordinate, Coordinate] | None], Field(max_length=MAX_CONTOUR_VERTICES)]
Size = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Versioned(BaseModel):
    version: int = Field(default=VERSION, le=VERSION)


class CaseEntry(BaseModel):
    """What `project.json` holds of a case."""

    id: str
    image: ImageRef
    plane: tuple[Annotated[int, Field(ge=0)], ...] = ()
    pixel_size: tuple[Size, Size] | None = None
    unit: str | None = None
    subject: str | None = None
    attributes: dict[str, str] = Field(default_factory=dict)


class ProjectRecord(Versioned):
    format: Literal["napari-asm project"]
    template: Template | None = None
    cases: list[CaseEntry] = Field(default_factory=list)


class OutlineRecord(BaseModel):
    contour: Points
    fixed: Points
    landmarks: Points | None = None


class PinRecord(BaseModel):
    position: tuple[float, float]
    landmark: str | int | None = None


class AnnotationRecord(BaseModel):
    outlines: dict[str, OutlineRecord]
    origin: Origin
    confidence: float | None = None
    pins: tuple[PinRecord, ...] = ()

    @classmethod
    def of(cls, annotation: Annotation) -> "AnnotationRecord":
        outlines = {
            name: OutlineRecord(
                contour=_listed(outline.contour),
                fixed=_listed(outline.fixed),
                landmarks=None if outline.landmarks is None else _listed(outline.landmarks),
            )
            for name, outline in annotation.outlines.items()
        }
        pins = tuple(PinRecord(position=pin.position, landmark=pin.landmark) for pin in annotation.pins)
        return cls(outlines=outlines, origin=annotation.origin, confidence=annotation.confidence, pins=pins)

    def restored(self) -> Annotation:
        outlines = {
            name: Outline(_array(o.contour), _array(o.fixed), None if o.landmarks is None else _array(o.landmarks))
            for name, o in self.outlines.items()
        }
        return Annotation(outlines, self.origin, self.confidence, tuple(Pin(p.position, p.landmark) for p in self.pins))


class CaseRecord(Versioned):
    """A file under `cases/`."""

    id: str
    revision: str
    status: Status
    annotations: dict[str, AnnotationRecord]


class AnnotationHead(BaseModel):
    origin: Origin
    confidence: float | None = None


class CaseHead(Versioned):
    """A file under `cases/`, read without its coordinates."""

    id: str
    revision: str
    status: Status
    annotations: dict[str, AnnotationHead]

    def summary(self) -> Summary:
        main = self.annotations.get(MAIN_OBSERVER)
        return Summary(self.status, main.origin if main else None, main.confidence if main else None, self.revision)


AnyRecord = TypeVar("AnyRecord", bound=Versioned)


def read_record(path: Path, kind: type[AnyRecord]) -> AnyRecord:
    try:
        return kind.model_validate_json(read_limited(path))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("version",) and problem["type"] == "less_than_equal":
            raise InputError(f"{path}: saved by a newer napari-asm (format {problem['input']}); upgrade it") from None
        place = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path}: damaged, or not a napari-asm file: {place} {problem['msg']}") from None


def _listed(points: Array) -> list[Any]:
    return [None if row != row else (row, col) for row, col in points.tolist()]


def _array(points: Points) -> Array:
    return np.array([point or (np.nan, np.nan) for point in points], float).reshape(-1, 2)
