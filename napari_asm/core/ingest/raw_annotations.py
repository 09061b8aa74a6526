"""Annotations as other programs give them, before there is a template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array, PixelSize, as_points, present
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.limits import MAX_CONTOUR_VERTICES
from napari_asm.core.shapes.annotation import Origin, Outline
from napari_asm.core.shapes.kinds import Kind
from napari_asm.core.shapes.voxels import Voxels


@dataclass(frozen=True, eq=False)
class Trace:
    """One contour or list of points in (row, col), with NaN for a missing point.

    `name` is empty and `kind` None if the file does not give them. `fixed` are indices into `points`, and `names`
    are theirs. The vertices of a `dense` trace carry no correspondence. In a volume the points are (z, y, x), and a
    trace of the kind "surface" has `voxels` in their place.
    """

    points: Array
    kind: Kind | None = None
    name: str = ""
    fixed: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    dense: bool = False
    voxels: Voxels | None = None

    def __post_init__(self) -> None:
        if len(self.points) > MAX_CONTOUR_VERTICES:
            raise InputError(f"{len(self.points):,} points in one part; the limit is {MAX_CONTOUR_VERTICES:,}")
        object.__setattr__(self, "points", as_points(self.points, self.name or "points", None))

    @property
    def is_empty(self) -> bool:
        """Whether it has neither a point nor a voxel."""
        return not (len(self.points) or (self.voxels and self.voxels.count))

    @property
    def span(self) -> Array:
        """Its visible points, or for a surface two opposite corners of its box."""
        if self.voxels is None:
            return self.points[present(self.points)]
        return np.add(self.voxels.origin, [(0, 0, 0), self.voxels.mask.shape]) - 0.5

    def moved(self, matrix: Array) -> "Trace":
        """The trace with its points taken through an affine matrix."""
        return replace(self, points=transform(matrix, self.points)) if len(self.points) else self


@dataclass(frozen=True, eq=False)
class Specimen:
    """The traces of one object, and what else its file says. `plane` is None if the file does not know it.

    `notes` say what was tidied. `doubts` are reasons for a person to look before the specimen trains. `id` is what
    its file calls it. `origin` and `confidence` are given by files that we wrote: "proposal" is a model's own output.
    `direction` and `image_size` are those of its image, once that is known.
    """

    traces: tuple[Trace, ...]
    plane: tuple[int, ...] | None = None
    pixel_size: PixelSize | None = None
    unit: str | None = None
    subject: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    id: str = ""
    origin: Origin = "imported"
    confidence: float | None = None
    direction: str | None = None
    image_size: tuple[int, ...] | None = None

    @classmethod
    def joined(cls, pieces: Sequence["Specimen"]) -> "Specimen":
        """One specimen with the traces, notes and doubts of all, and the rest from the first."""
        names = "traces", "notes", "doubts"
        gathered: dict[str, Any] = {
            name: tuple(item for one in pieces for item in getattr(one, name)) for name in names
        }
        return replace(pieces[0], **gathered)

    @property
    def points(self) -> Array:
        """The points of all its traces."""
        return np.concatenate([trace.points for trace in self.traces if len(trace.points)] or [np.empty((0, 2))])

    @property
    def span(self) -> Array:
        """The `span` of all its traces."""
        return np.concatenate([trace.span for trace in self.traces if not trace.is_empty] or [np.empty((0, 2))])

    def doubted(self, doubt: str) -> "Specimen":
        """The specimen with one more doubt, in front."""
        return replace(self, doubts=(doubt, *self.doubts))

    def moved(self, matrix: Array) -> "Specimen":
        """The specimen with its points taken through an affine matrix."""
        return replace(self, traces=tuple(trace.moved(matrix) for trace in self.traces))


@dataclass(eq=False)
class Candidate:
    """A specimen on its way to an annotation, with its traces by part name. With a `refusal` it will not become one."""

    specimen: Specimen
    traces: dict[str, Trace] = field(default_factory=dict)
    outlines: dict[str, Outline] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    refusal: str | None = None
