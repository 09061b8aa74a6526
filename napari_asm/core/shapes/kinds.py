"""The kinds of part, one class each: what joins their landmarks, what they cover, and which sizes they have.

Other code reaches these through `Part`. Only surfaces have `faces`; the other kinds ignore that argument.
"""

from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.shapes.contours import arc_lengths, resample, signed_area
from napari_asm.core.shapes.meshes import mesh_area, mesh_volume, vertex_normals
from napari_asm.core.shapes.rasterise import fill_polygon, mark_points
from napari_asm.core.shapes.voxels import voxelise

Kind = Literal["closed", "open", "points", "surface"]


class PartKind:
    """What a kind does unless it says otherwise: its landmarks stand alone."""

    fewest_landmarks: ClassVar[int] = 1
    ndims: ClassVar[tuple[int, ...]] = (2,)
    is_contour: ClassVar[bool] = False
    is_closed: ClassVar[bool] = False
    has_interior: ClassVar[bool] = False
    quantities: ClassVar[tuple[str, ...]] = ()
    """The names of what `sizes` returns."""

    def always_fixed(self, n_landmarks: int) -> Iterable[int]:
        """The landmarks that are fixed whatever the user chooses."""
        return ()

    def neighbours(self, n_landmarks: int) -> tuple[Array, Array]:
        """Each landmark's predecessor and successor, or itself where it has none."""
        return np.arange(n_landmarks), np.arange(n_landmarks)

    def normals(self, points: Array, neighbours: tuple[Array, Array], faces: Array) -> Array:
        """Each landmark's unit normal, or the zero vector where it has none."""
        return np.zeros(points.shape)

    def mask(self, points: Array, faces: Array, size: tuple[int, ...]) -> Array:
        """The pixels or voxels covered."""
        return mark_points(points[present(points)], size)

    def enclosed(self, points: Array, faces: Array) -> float:
        """The area or volume inside."""
        return 0.0

    def sizes(self, points: Array, faces: Array) -> tuple[float, ...]:
        """The value of each of `quantities`; NaN if a landmark is missing."""
        return ()


class LoosePoints(PartKind):
    """Landmarks that nothing joins, in a plane or a volume."""

    ndims = (2, 3)

    def always_fixed(self, n_landmarks: int) -> Iterable[int]:
        return range(n_landmarks)


class OpenContour(PartKind):
    """A polyline, whose normals point to the right of the direction of travel."""

    fewest_landmarks = 2
    is_contour = True
    quantities = ("length",)

    def always_fixed(self, n_landmarks: int) -> Iterable[int]:
        return 0, n_landmarks - 1

    def neighbours(self, n_landmarks: int) -> tuple[Array, Array]:
        own = np.arange(n_landmarks)
        return np.maximum(own - 1, 0), np.minimum(own + 1, n_landmarks - 1)

    def normals(self, points: Array, neighbours: tuple[Array, Array], faces: Array) -> Array:
        return _turned_chords(points, neighbours)

    def mask(self, points: Array, faces: Array, size: tuple[int, ...]) -> Array:
        points = points[present(points)]
        if len(points) > 1:  # two samples a pixel leave no gap
            points = resample(points, int(2 * arc_lengths(points, closed=False)[-1]) + 2, closed=False)
        return mark_points(points, size)

    def sizes(self, points: Array, faces: Array) -> tuple[float, ...]:
        return (float(arc_lengths(points, closed=False)[-1]),)


class ClosedContour(PartKind):
    """A polygon, whose normals point inward whatever its winding."""

    fewest_landmarks = 3
    is_contour = True
    is_closed = True
    has_interior = True
    quantities = ("area", "perimeter")

    def neighbours(self, n_landmarks: int) -> tuple[Array, Array]:
        own = np.arange(n_landmarks)
        return np.roll(own, 1), np.roll(own, -1)

    def normals(self, points: Array, neighbours: tuple[Array, Array], faces: Array) -> Array:
        turned = _turned_chords(points, neighbours)
        return -turned if signed_area(points) < 0 else turned

    def mask(self, points: Array, faces: Array, size: tuple[int, ...]) -> Array:
        return fill_polygon(points[present(points)], size)

    def enclosed(self, points: Array, faces: Array) -> float:
        points = points[present(points)]
        return abs(signed_area(points)) if len(points) else 0.0

    def sizes(self, points: Array, faces: Array) -> tuple[float, ...]:
        return abs(signed_area(points)), float(arc_lengths(points, closed=True)[-1])


class Surface(PartKind):
    """A closed triangle mesh whose vertices are the landmarks, and whose normals point inward."""

    fewest_landmarks = 4
    ndims = (3,)
    has_interior = True
    quantities = ("volume", "surface_area")

    def normals(self, points: Array, neighbours: tuple[Array, Array], faces: Array) -> Array:
        return -vertex_normals(points, faces)

    def mask(self, points: Array, faces: Array, size: tuple[int, ...]) -> Array:
        return voxelise(points, faces, size).dense(size) if present(points).all() else np.zeros(size, bool)

    def enclosed(self, points: Array, faces: Array) -> float:
        return abs(mesh_volume(points, faces)) if present(points).all() else 0.0

    def sizes(self, points: Array, faces: Array) -> tuple[float, ...]:
        return abs(mesh_volume(points, faces)), mesh_area(points, faces)


KINDS: dict[str, PartKind] = {
    "closed": ClosedContour(),
    "open": OpenContour(),
    "points": LoosePoints(),
    "surface": Surface(),
}


def _turned_chords(points: Array, neighbours: tuple[Array, Array]) -> Array:
    """The unit chord between each point's neighbours, turned a quarter (van Ginneken 2002, section II-B)."""
    before, after = neighbours
    chord = points[after] - points[before]
    return chord[:, ::-1] * (1, -1) / np.maximum(np.hypot(chord[:, :1], chord[:, 1:]), 1e-12)
