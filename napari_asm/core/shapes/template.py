"""What is outlined: named parts, and what is measured on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from napari_asm.core.arrays import Array, as_points
from napari_asm.core.errors import InputError
from napari_asm.core.limits import MAX_LANDMARKS
from napari_asm.core.shapes.kinds import KINDS, Kind
from napari_asm.core.shapes.named_measurement import (
    Measurement,
    Site,
    check_measurements,
    follow_parts,
    site_at,
)
from napari_asm.core.shapes.part import Part


@dataclass(frozen=True)
class Template:
    """The parts of an object. A shape lists their landmarks one part after another.

    Parameters
    ----------
    parts : sequence of Part
        At least one, each with a name of its own.
    ndim : {2, 3}
        Contours need 2, surfaces 3, and loose points take either.
    measurements : sequence of Measurement, optional
        What `measure` reports besides the parts' sizes. Templates that differ only in these are equal.

    Raises
    ------
    InputError
        If the parts do not suit `ndim` or have too many landmarks, or a measurement uses what is not there.
    """

    parts: tuple[Part, ...]
    ndim: int = 2
    measurements: tuple[Measurement, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(self.parts))
        object.__setattr__(self, "measurements", tuple(self.measurements))
        if not self.parts or len({part.name for part in self.parts}) != len(self.parts):
            raise InputError("a template needs at least one part, and each part a name of its own")
        if self.n_landmarks > MAX_LANDMARKS:
            raise InputError(f"the template has {self.n_landmarks} landmarks; the limit is {MAX_LANDMARKS}")
        for part in self.parts:
            if self.ndim not in KINDS[part.kind].ndims:
                raise InputError(f"part {part.name!r} ({part.kind}) cannot be in a {self.ndim}-D template")
        check_measurements(self.measurements, self.parts, self.ndim)

    @cached_property
    def n_landmarks(self) -> int:
        """The length of a shape."""
        return sum(part.n_landmarks for part in self.parts)

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """Where each part lies in a shape."""
        edges = accumulate((part.n_landmarks for part in self.parts), initial=0)
        return tuple(slice(start, stop) for start, stop in pairwise(edges))

    def spans(self, *kinds: Kind) -> Iterator[tuple[Part, slice]]:
        """List the parts with their places in a shape.

        Parameters
        ----------
        *kinds : str
            The kinds to list; by default all.

        Returns
        -------
        iterator of (Part, slice)
        """
        pairs = zip(self.parts, self.slices, strict=True)
        return ((part, span) for part, span in pairs if not kinds or part.kind in kinds)

    @cached_property
    def contours(self) -> tuple[tuple[Part, slice], ...]:
        """The open and closed contours, with their places in a shape."""
        return tuple((part, span) for part, span in self.spans() if part.is_contour)

    @cached_property
    def regions(self) -> tuple[tuple[Part, slice], ...]:
        """The parts that have an interior, with their places in a shape."""
        return tuple((part, span) for part, span in self.spans() if part.has_interior)

    @cached_property
    def is_fixed(self) -> Array:
        """Which landmarks are fixed."""
        flags = np.zeros(self.n_landmarks, bool)
        flags[[span.start + index for part, span in self.spans() for index in part.fixed]] = True
        return flags

    @cached_property
    def on_contour(self) -> Array:
        """Which landmarks lie on a contour."""
        return np.repeat([part.is_contour for part in self.parts], [part.n_landmarks for part in self.parts])

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """Each landmark's predecessor and successor along a contour, or itself where it has none."""
        before, after = np.concatenate([np.add(part.neighbours, span.start) for part, span in self.spans()], axis=1)
        return before, after

    def normals(self, shape: Array) -> Array:
        """Find every landmark's unit normal; see `Part.normals`.

        Parameters
        ----------
        shape : (n_landmarks, ndim) array
            All landmarks.

        Returns
        -------
        (n_landmarks, ndim) array
        """
        return np.concatenate([part.normals(shape[span]) for part, span in self.spans()])

    @cached_property
    def landmark_names(self) -> tuple[str, ...]:
        """A unique name for every landmark: `part/name` if it is fixed, else `part/#index`."""
        names: list[str] = []
        for part in self.parts:
            given = dict(zip(part.fixed, part.names, strict=True))
            names += [f"{part.name}/{given.get(index, f'#{index}')}" for index in range(part.n_landmarks)]
        return tuple(names)

    def index(self, landmark: str | int) -> int:
        """Find a landmark's place in a shape.

        Parameters
        ----------
        landmark : str or int
            An index, `part/name`, or a name that only one part uses.

        Returns
        -------
        int

        Raises
        ------
        InputError
            If there is no such landmark, or several.
        """
        if not isinstance(landmark, str):
            if not 0 <= landmark < self.n_landmarks:
                raise InputError(f"landmark {landmark} is outside 0 to {self.n_landmarks - 1}")
            return int(landmark)
        if landmark in self.landmark_names:
            return self.landmark_names.index(landmark)
        found = [span.start + p.fixed[p.names.index(landmark)] for p, span in self.spans() if landmark in p.names]
        if len(found) != 1:
            known = ", ".join(name for name, fixed in zip(self.landmark_names, self.is_fixed, strict=True) if fixed)
            raise InputError(f"{'several' if found else 'no'} landmarks are named {landmark!r}; choose from: {known}")
        return found[0]

    def as_shape(self, landmarks: ArrayLike) -> Array:
        """Check that landmarks are a shape of this template.

        Parameters
        ----------
        landmarks : (n_landmarks, ndim) array_like
            NaN where one is missing.

        Returns
        -------
        (n_landmarks, ndim) array
            A copy, as floats.

        Raises
        ------
        InputError
            If they are too few or too many, or not points.
        """
        shape = as_points(landmarks, "landmarks", self.ndim)
        if len(shape) != self.n_landmarks:
            raise InputError(f"{len(shape)} landmarks, but the template has {self.n_landmarks}")
        return shape

    def part(self, name: str) -> Part:
        """Find a part.

        Parameters
        ----------
        name : str
            Its name.

        Returns
        -------
        Part

        Raises
        ------
        InputError
            If there is none of that name.
        """
        for part in self.parts:
            if part.name == name:
                return part
        raise InputError(f"no part is named {name!r}; choose from: {', '.join(part.name for part in self.parts)}")

    def site(self, landmark: str | int) -> Site:
        """Name a landmark's place for a `Measurement`.

        Parameters
        ----------
        landmark : str or int
            As for `index`.

        Returns
        -------
        Site
        """
        index = self.index(landmark)
        part, span = next((part, span) for part, span in self.spans() if index < span.stop)
        return site_at(part, index - span.start)

    def same_parts(self, other: "Template | None") -> bool:
        """Tell whether what was drawn for one template serves the other, at whatever spacing.

        Parameters
        ----------
        other : Template or None
            The template to compare with.

        Returns
        -------
        bool
            Whether the parts have the same names, kinds, numbers of fixed landmarks and faces.
        """
        return other is not None and self._structure == other._structure

    def same_landmarks(self, other: "Template | None") -> bool:
        """Tell whether a shape of one template is a shape of the other, so that a model of one serves both.

        Parameters
        ----------
        other : Template or None
            The template to compare with.

        Returns
        -------
        bool
            Whether they have the same parts, and in them the same landmarks.
        """
        return other is not None and self.same_parts(other) and self.landmark_names == other.landmark_names

    @cached_property
    def _structure(self) -> tuple[object, ...]:
        return self.ndim, *((part.name, part.kind, len(part.fixed), part.faces) for part in self.parts)

    def with_parts(self, parts: Sequence[Part]) -> "Template":
        """Edit the parts, and keep the measurements on the same places.

        Parameters
        ----------
        parts : sequence of Part
            The new parts. One with a new name, where an old name has gone, is that part renamed.

        Returns
        -------
        Template

        Raises
        ------
        InputError
            If a measurement would lose a part or a place that it uses.
        """
        before, after = ({part.name: part for part in own} for own in (self.parts, parts))
        successors = {name: (part, after[name]) for name, part in before.items() if name in after}
        for old, new in zip(self.parts, parts, strict=False):
            if old.name not in after and new.name not in before:
                successors[old.name] = old, new
        return Template(tuple(parts), self.ndim, tuple(follow_parts(one, successors) for one in self.measurements))

    def with_measurement(self, measurement: Measurement, replacing: str | None = None) -> "Template":
        """Add a named measurement, or change or rename one.

        Parameters
        ----------
        measurement : Measurement
            The new one.
        replacing : str, optional
            The name of the one whose place it takes, also in ratios.

        Returns
        -------
        Template

        Raises
        ------
        InputError
            If its name is taken, or it uses what is not there.
        """
        if replacing not in [one.name for one in self.measurements]:
            return replace(self, measurements=(*self.measurements, measurement))
        edited = [measurement if one.name == replacing else one for one in self.measurements]
        renamed = {replacing: measurement.name}
        edited = [replace(one, of=tuple(renamed.get(name, name) for name in one.of)) for one in edited]
        return replace(self, measurements=tuple(edited))

    def without_measurement(self, name: str) -> "Template":
        """Remove a named measurement.

        Parameters
        ----------
        name : str
            Its name.

        Returns
        -------
        Template

        Raises
        ------
        InputError
            If a ratio needs it.
        """
        return replace(self, measurements=tuple(one for one in self.measurements if one.name != name))
