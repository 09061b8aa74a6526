"""What the user drew on one case, and the landmarks that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.contours import arc_lengths, nearest_on_contour, points_at, signed_area
from napari_asm.core.shapes.kinds import KINDS
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Part, Template
from napari_asm.core.shapes.voxels import Voxels

Origin = Literal["drawn", "imported", "corrected", "proposal"]


def _no_points() -> Array:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Outline:
    """One part of an annotation, finished or not.

    `contour` is dense, with any start and direction. `fixed` holds the fixed landmarks placed so far, with NaN for
    a skipped one. `landmarks`, if given, are used as they are for as long as the part's counts agree with them.
    A surface has no contour: `voxels` is its true mask, and `sections` the planar (n, 3) contours drawn of it.

    Attributes
    ----------
    contour : (m, 2) array
        What was drawn.
    fixed : (n_fixed, ndim) array
        The fixed landmarks.
    landmarks : (n_landmarks, ndim) array or None
        All landmarks, where they are known.
    voxels : Voxels or None
        A surface's mask.
    sections : tuple of (n, 3) arrays
        A surface's drawn contours.
    """

    contour: Array = field(default_factory=_no_points)
    fixed: Array = field(default_factory=_no_points)
    landmarks: Array | None = None
    voxels: Voxels | None = None
    sections: tuple[Array, ...] = ()

    @classmethod
    def from_landmarks(cls, part: Part, landmarks: Array) -> "Outline":
        """The outline that is just these landmarks.

        Parameters
        ----------
        part : Part
            The part that is outlined.
        landmarks : (n_landmarks, ndim) array
            NaN where one is missing.

        Returns
        -------
        Outline
        """
        contour = landmarks[present(landmarks)] if part.is_contour else landmarks[:0]
        return cls(contour, landmarks[list(part.fixed)], landmarks)

    def sample(self, part: Part, ndim: int = 2) -> Array:
        """The part's landmarks. Raises `InputError`, saying why, if the outline is unfinished or out of order.

        Parameters
        ----------
        part : Part
            The part that is outlined.
        ndim : {2, 3}
            The number of coordinates.

        Returns
        -------
        (n_landmarks, ndim) array

        Raises
        ------
        InputError
            If the outline is unfinished or out of order.
        """
        kept = self.landmarks
        if kept is not None and len(kept) == part.n_landmarks:
            fixed = kept[list(part.fixed)]
            if np.array_equal(fixed.ravel(), self.fixed.ravel(), equal_nan=True):
                return kept
        skipped = len(self.fixed) == len(part.fixed) > 0 if kept is None else not present(kept).any()
        if skipped and not len(self.contour) and not present(self.fixed).any():
            return np.full((part.n_landmarks, ndim), np.nan)
        if part.is_surface:
            raise InputError(f"{part.name}: the surface is not finished")
        if part.is_contour and len(np.unique(self.contour, axis=0)) < KINDS[part.kind].fewest_landmarks:
            raise InputError(f"{part.name}: the contour is not drawn")
        if len(self.fixed) != len(part.fixed):
            raise InputError(f"{part.name}: {len(self.fixed)} of {len(part.fixed)} fixed landmarks are placed")
        if part.is_loose:
            return self.fixed
        if part.is_closed:
            landmarks = _sample_closed(part, self.contour, self.fixed, _no_points() if kept is None else kept)
        else:
            landmarks = _sample_open(part, self.contour, self.fixed)
        landmarks[np.array(part.fixed, int)[~present(self.fixed)]] = np.nan
        return landmarks


@dataclass(frozen=True, eq=False)
class Annotation:
    """One observer's outlines of one case.

    Parameters
    ----------
    outlines : mapping of str to Outline
        By part name.
    origin : {"drawn", "imported", "corrected", "proposal"}
        Who made it; a proposal is a model's own output.
    confidence : float, optional
        That of the fit that it began as.
    pins : tuple of Pin
        The pins that it was corrected with.
    reasons : tuple of str
        Why that fit was marked for review.
    """

    outlines: Mapping[str, Outline] = field(default_factory=dict)
    origin: Origin = "drawn"
    confidence: float | None = None
    pins: tuple[Pin, ...] = ()
    reasons: tuple[str, ...] = ()

    @classmethod
    def from_shape(
        cls,
        template: Template,
        shape: Array,
        origin: Origin = "imported",
        confidence: float | None = None,
        pins: tuple[Pin, ...] = (),
        reasons: tuple[str, ...] = (),
    ) -> "Annotation":
        """Make the annotation that is just these landmarks.

        Parameters
        ----------
        template : Template
            What the landmarks are of.
        shape : (n_landmarks, ndim) array
            NaN where a landmark is missing.
        origin, confidence, pins, reasons
            As for `Annotation`.

        Returns
        -------
        Annotation

        Raises
        ------
        InputError
            If the shape is not one of that template.
        """
        shape = template.as_shape(shape)
        outlines = {part.name: Outline.from_landmarks(part, shape[span]) for part, span in template.spans()}
        return cls(outlines, origin, confidence, pins, reasons)

    def shape(self, template: Template) -> Array:
        """Sample all landmarks.

        Parameters
        ----------
        template : Template
            The parts, and how many landmarks each has.

        Returns
        -------
        (n_landmarks, ndim) array
            NaN for a skipped landmark, and for a part that the annotation leaves out.

        Raises
        ------
        InputError
            If a part is unfinished or out of order.
        """
        shape = np.full((template.n_landmarks, template.ndim), np.nan)
        for part, span in template.spans():
            if part.name in self.outlines:
                shape[span] = self.outlines[part.name].sample(part, template.ndim)
        return shape


def _sample_closed(part: Part, contour: Array, fixed: Array, earlier: Array) -> Array:
    """Equidistant points between the visible fixed landmarks; with none, from the contour's top.

    Where those leave the start or the direction open, it is that of the `earlier` landmarks, if there are any.
    """
    has_start, earlier = present(earlier[:1]).any(), earlier[present(earlier)]
    preferred = len(earlier) < 3 or signed_area(earlier) >= 0
    visible = present(fixed)
    indices, anchors = np.array(part.fixed, int)[visible], fixed[visible]
    if not len(anchors):
        indices, anchors = np.zeros(1, int), earlier[:1] if has_start else _top_of(contour)
    length = arc_lengths(contour, closed=True)[-1]
    for clockwise in (preferred, not preferred) if part.clockwise is None else (part.clockwise,):
        walked = contour if (signed_area(contour) > 0) == clockwise else contour[::-1]
        along = nearest_on_contour(walked, anchors, closed=True)[1]
        knots = np.append(np.mod(along - along[0], length), length)
        if (np.diff(knots) > 0).all():
            steps = np.mod(np.arange(part.n_landmarks) - indices[0], part.n_landmarks)
            distances = np.interp(steps, np.append(indices - indices[0], part.n_landmarks), knots)
            return points_at(walked, along[0] + distances, closed=True)
    direction = {True: " clockwise", False: " anticlockwise", None: ""}[part.clockwise]
    raise InputError(f"{part.name}: the fixed landmarks must follow the contour{direction} as {', '.join(part.names)}")


def _top_of(contour: Array) -> Array:
    """The contour's point nearest to one far above its middle, which does not depend on where drawing began."""
    low, high = contour.min(axis=0), contour.max(axis=0)
    above = np.array([[low[0] - (high - low).max(), (low[1] + high[1]) / 2]])
    return nearest_on_contour(contour, above, closed=True)[0]


def _sample_open(part: Part, contour: Array, fixed: Array) -> Array:
    """Equidistant points between the visible fixed landmarks; those beyond the outermost are missing."""
    visible = present(fixed)
    along = nearest_on_contour(contour, fixed[visible], closed=False)[1]
    if len(along) < 2:
        raise InputError(f"{part.name}: an open contour needs two visible fixed landmarks")
    if not ((np.diff(along) > 0).all() or (np.diff(along) < 0).all()):
        raise InputError(f"{part.name}: the fixed landmarks must follow the contour as {', '.join(part.names)}")
    distances = np.interp(np.arange(part.n_landmarks), np.array(part.fixed)[visible], along, np.nan, np.nan)
    return points_at(contour, distances, closed=False)
