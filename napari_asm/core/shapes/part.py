"""One part of what is outlined: its fixed landmarks, and the points between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_LANDMARKS
from napari_asm.core.shapes.kinds import KINDS, Kind, LoosePoints, PartKind, Surface


@dataclass(frozen=True)
class Part:
    """A closed contour, an open contour, loose points or a closed surface.

    Parameters
    ----------
    name : str
        The part's name, which its measurements and labels carry.
    kind : {"closed", "open", "points", "surface"}
        What joins its landmarks.
    n_landmarks : int
        How many landmarks it has, fixed or not.
    fixed : tuple of int, optional
        The indices of the fixed landmarks within the part. The ends of an open contour and all loose points are
        always fixed.
    names : tuple of str, optional
        The fixed landmarks' names; by default 1, 2, ...
    clockwise : bool, optional
        The direction on screen in which a closed contour's landmarks run. None allows both, for mirrored specimens.
    faces : (n_faces, 3) int, optional
        A surface's triangles, as indices of its landmarks.

    Raises
    ------
    InputError
        If the kind is unknown, or the counts, indices and names do not agree.
    """

    name: str
    kind: Kind
    n_landmarks: int
    fixed: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    clockwise: bool | None = None
    faces: tuple[tuple[int, int, int], ...] = field(default=(), repr=False, hash=False)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"part {self.name!r}: the kind must be one of {', '.join(KINDS)}, not {self.kind!r}")
        if not self._kind.fewest_landmarks <= self.n_landmarks <= MAX_LANDMARKS:
            raise InputError(
                f"part {self.name!r} ({self.kind}) has {self.n_landmarks} landmarks; "
                f"it needs {self._kind.fewest_landmarks} to {MAX_LANDMARKS}"
            )
        fixed = tuple(sorted({*map(int, self.fixed), *self._kind.always_fixed(self.n_landmarks)}))
        names = tuple(self.names) or tuple(str(number + 1) for number in range(len(fixed)))
        if fixed and not 0 <= fixed[0] <= fixed[-1] < self.n_landmarks:
            raise InputError(f"part {self.name!r}: a fixed landmark's index is outside 0 to {self.n_landmarks - 1}")
        if len(names) != len(fixed) or len(set(names)) != len(names):
            raise InputError(f"part {self.name!r}: its {len(fixed)} fixed landmarks each need a name of their own")
        if len(self.names) == len(self.fixed) == len(fixed):  # each name goes with its index, in whatever order
            names = tuple(name for _, name in sorted(zip(self.fixed, self.names, strict=True)))
        if bool(len(self.faces)) != self.is_surface:
            raise InputError(f"part {self.name!r}: a surface needs faces, and no other kind has any")
        if ((self.triangles < 0) | (self.triangles >= self.n_landmarks)).any():
            raise InputError(f"part {self.name!r}: a face's index is outside 0 to {self.n_landmarks - 1}")
        object.__setattr__(self, "fixed", fixed)
        object.__setattr__(self, "names", names)
        object.__setattr__(self, "faces", tuple(map(tuple, self.triangles.tolist())))

    @classmethod
    def from_counts(
        cls, name: str, kind: Kind, names: Sequence[str], between: Sequence[int] = (), clockwise: bool | None = None
    ) -> "Part":
        """Make a contour or loose points from the number of equidistant points after each fixed landmark.

        Parameters
        ----------
        name, kind, clockwise
            As for `Part`.
        names : sequence of str
            The fixed landmarks' names, in order.
        between : sequence of int
            The count after each of `names`. A closed contour with no fixed landmark takes one: that of all its points.

        Returns
        -------
        Part

        Raises
        ------
        InputError
            If there is not one count for each stretch.
        """
        if not KINDS[kind].is_contour:
            return cls(name, kind, len(names), names=tuple(names))
        expected = max(len(names), 1) if KINDS[kind].is_closed else len(names) - 1
        if len(between) != expected or min(between, default=0) < 0:
            raise InputError(f"part {name!r}: {len(names)} fixed landmarks need {expected} counts of 0 or more")
        fixed = tuple(accumulate((count + 1 for count in between), initial=0))[: len(names)]
        return cls(name, kind, len(names) + sum(between), fixed, tuple(names), clockwise)

    @property
    def between(self) -> tuple[int, ...]:
        """The counts that `from_counts` takes."""
        if not self.is_contour:
            return ()
        if not self.fixed:
            return (self.n_landmarks,)
        ends = (*self.fixed, self.fixed[0] + self.n_landmarks) if self.is_closed else self.fixed
        return tuple(after - before - 1 for before, after in pairwise(ends))

    @property
    def _kind(self) -> PartKind:
        return KINDS[self.kind]

    @property
    def is_contour(self) -> bool:
        """Whether it is a curve, open or closed."""
        return self._kind.is_contour

    @property
    def is_closed(self) -> bool:
        """Whether it is a contour that returns to its start."""
        return self._kind.is_closed

    @property
    def is_open(self) -> bool:
        """Whether it is a contour with two ends."""
        return self.is_contour and not self.is_closed

    @property
    def is_loose(self) -> bool:
        """Whether it is loose points."""
        return isinstance(self._kind, LoosePoints)

    @property
    def is_surface(self) -> bool:
        """Whether it is a triangle mesh."""
        return isinstance(self._kind, Surface)

    @property
    def has_interior(self) -> bool:
        """Whether it encloses a region, as a closed contour and a surface do."""
        return self._kind.has_interior

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names of the sizes that `measure` gives."""
        return (*self._kind.quantities, "centroid_size")

    @cached_property
    def triangles(self) -> Array:
        """`faces` as an (n_faces, 3) array."""
        return np.array(self.faces, np.intp).reshape(len(self.faces), 3)

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """Each landmark's predecessor and successor along a contour, or itself where it has none."""
        return self._kind.neighbours(self.n_landmarks)

    def normals(self, points: Array) -> Array:
        """Find the unit normals: inward, or to the right along an open contour, and zero where there is none.

        Parameters
        ----------
        points : (n_landmarks, ndim) array
            The part's landmarks.

        Returns
        -------
        (n_landmarks, ndim) array
        """
        return self._kind.normals(points, self.neighbours, self.triangles)

    def mask(self, points: Array, size: tuple[int, ...]) -> Array:
        """Rasterise the part: the inside of a closed contour or surface, an open contour's line, or loose points.

        Parameters
        ----------
        points : (n_landmarks, ndim) array
            The part's landmarks. They may leave the image.
        size : tuple of int
            The image's size.

        Returns
        -------
        bool array of that size
        """
        return self._kind.mask(points, self.triangles, size)

    def enclosed(self, points: Array) -> float:
        """Find the area or volume that `mask` fills, or 0 for a kind with no interior.

        Parameters
        ----------
        points : (n_landmarks, ndim) array
            The part's landmarks.

        Returns
        -------
        float
        """
        return self._kind.enclosed(points, self.triangles)

    def measure(self, points: Array) -> dict[str, float]:
        """Measure the part in the unit of its points.

        Parameters
        ----------
        points : (n_landmarks, ndim) array
            The part's landmarks.

        Returns
        -------
        dict of str to float
            The value of each of `quantities`; NaN if a landmark is missing.
        """
        values = (*self._kind.sizes(points, self.triangles), centroid_size(points))
        return dict(zip(self.quantities, values, strict=True))


def centroid_size(points: Array) -> float:
    """The root of the summed squared distances of the points from their centroid."""
    return float(np.linalg.norm(points - points.mean(axis=0)))
