"""Corresponding landmarks on dense outlines that start anywhere and run either way.

The outlines are matched to their mean, whose corners become the fixed landmarks. Each is found again on every
outline, and the other landmarks are spaced evenly between them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, from_complex, present, to_complex
from napari_asm.core.ingest.contour_matching import (
    N_SAMPLES,
    choose_turn_cost,
    match_contours,
    most_typical,
    normalised,
    slide,
    take,
)
from napari_asm.core.ingest.raw_annotations import Trace
from napari_asm.core.shapes.contours import arc_lengths, path_of, resample, signed_area
from napari_asm.core.shapes.kinds import KINDS, Kind
from napari_asm.core.shapes.part import Part

CORNER_ANGLE = np.radians(35)
CORNER_SPAN = 4
"""The turn at a point is that between the chords to the samples this far behind and ahead."""
SPANS = CORNER_SPAN, CORNER_SPAN / 2
MOST_CORNERS = 16
LANDMARK_COUNTS = (40, 50, 64, 80, 100)
AREA_LOSS = 0.01
"""The default count is the first whose polygon strays from the mean outline by less than this share of its area."""
N_FOR_MEAN, N_AT_ONCE = 64, 128


@dataclass(frozen=True, eq=False)
class Correspondence:
    """(n_outlines, n_landmarks, 2) landmarks. A `mirrored` outline was matched as its mirror image."""

    part: Part
    landmarks: Array
    mirrored: Array


@dataclass(frozen=True, eq=False)
class _Walk:
    """A contour as a function of the share of its length walked. `marks` are the shares at the given fixed points."""

    shares: Array
    path: Array
    marks: Array
    closed: bool

    @classmethod
    def along(cls, trace: Trace, closed: bool) -> "_Walk":
        seen = present(trace.points)
        contour, marked = trace.points[seen], np.isin(np.flatnonzero(seen), trace.fixed)
        arc = arc_lengths(contour, closed)
        walk = cls(arc / arc[-1], to_complex(path_of(contour, closed)), arc[: len(contour)][marked] / arc[-1], closed)
        return walk.reversed() if closed and signed_area(contour) < 0 else walk

    def reversed(self) -> "_Walk":
        return _Walk(1 - self.shares[::-1], self.path[::-1], 1 - self.marks[::-1], self.closed)

    def at(self, shares: Array) -> Array:
        return np.interp(shares % 1 if self.closed else shares, self.shares, self.path)

    def samples(self) -> Array:
        return self.at(np.arange(N_SAMPLES) * _step(self.closed))

    def turns(self, shares: Array, span: float = CORNER_SPAN) -> Array:
        behind, here, ahead = self.at(np.add.outer(np.array([-span, 0, span]) / N_SAMPLES, shares))
        return np.angle((ahead - here) * (here - behind).conj())


def correspond(name: str, kind: Kind, traces: Sequence[Trace], n_landmarks: int | None = None) -> Correspondence:
    """Propose a part for these outlines, and place its landmarks on each.

    If all mark the same number of fixed points, those are used in place of corners.
    """
    closed = KINDS[kind].is_closed
    walks = [_Walk.along(trace, closed) for trace in traces]
    samples = normalised(np.array([walk.samples() for walk in walks]))
    few = samples[:: math.ceil(len(samples) / N_FOR_MEAN)]
    reference, turn_cost = _mean_contour(few, closed)
    mean = _Walk.along(Trace(from_complex(reference)), closed)
    matches = list(_match(walks, samples, reference, turn_cost))
    marks_agree = len({len(walk.marks) for walk in walks}) == 1 and 0 < len(walks[0].marks) <= MOST_CORNERS
    turns = _usual_turns(matches[:: math.ceil(len(matches) / N_FOR_MEAN)])
    places, word = (matches[0].marked_places(), "point") if marks_agree else _propose_places(mean, turns[0])
    places = _starting_at_top(mean, places) if closed else np.unique([0, *places, N_SAMPLES - 1])
    sharpness = _sharpness(*turns[:, places % N_SAMPLES])
    knots = np.array([match.knots(places, sharpness) for match in matches])
    indices = _spread(np.diff(knots).mean(axis=0), n_landmarks or _enough_landmarks(mean), closed)
    mirrored = np.array([match.backward and closed for match in matches])
    names = tuple(f"{word if closed else 'point'} {number + 1}" for number in range(len(places)))
    clockwise = True if closed and not mirrored.any() else None
    part = Part(name, kind, indices[-1] + (not closed), tuple(indices[: len(places)]), names, clockwise)
    return Correspondence(part, _landmarks(part, matches, knots), mirrored)


def correspond_to(part: Part, example: Array, traces: Sequence[Trace]) -> Correspondence:
    """Place the landmarks of an existing part on outlines, as they lie on `example`, such as its mean shape."""
    closed = part.is_closed
    flip = closed and signed_area(example) < 0
    walks = [_Walk.along(trace, closed) for trace in traces]
    # Everything is mirrored for an anticlockwise part, so that the rest of this module sees only clockwise ones.
    if flip:
        example = example * (1, -1)
        walks = [_Walk(walk.shares, walk.path.conj(), walk.marks, closed).reversed() for walk in walks]
    mean = _Walk.along(Trace(example), closed)
    reference, samples = normalised(mean.samples()), normalised(np.array([walk.samples() for walk in walks]))
    places = np.round(mean.shares[list(part.fixed or (0,))] / _step(closed)).astype(int)
    matches = list(_match(walks, samples, reference, choose_turn_cost(samples, reference, closed)))
    sharpness = _sharpness(*(mean.turns(places * _step(closed), span) for span in SPANS))
    landmarks = _landmarks(part, matches, np.array([match.knots(places, sharpness) for match in matches]))
    mirrored = np.array([match.backward and closed for match in matches])
    return Correspondence(part, landmarks * (1, -1 if flip else 1), mirrored)


@dataclass(frozen=True, eq=False)
class _Match:
    """`shares[i]` is how far along `walk` the reference's sample i lies."""

    walk: _Walk
    shares: Array
    backward: bool

    def marked_places(self) -> Array:
        """The reference's samples at this outline's marks."""
        return np.sort(np.abs(self._gaps(self.walk.marks[:, None], self.shares)).argmin(axis=1))

    def turns(self, span: float) -> Array:
        """The turn at each of the reference's samples, allowing for a sample's error in the match."""
        nearby = self.walk.turns(np.add.outer(np.array([-1, 0, 1]) / N_SAMPLES, self.shares), span)
        strongest = nearby[np.abs(nearby).argmax(axis=0), np.arange(N_SAMPLES)]
        return (0.9 * strongest + 0.1 * nearby[1]) * (-1 if self._mirrored else 1)

    def knots(self, places: Array, sharpness: Array) -> Array:
        """The rising shares of the fixed landmarks, and on a closed contour that of the first once more."""
        shares = self.shares[places % N_SAMPLES] + places // N_SAMPLES
        marks = self.walk.marks if self.walk.closed else np.unique([0, *self.walk.marks, 1])
        if len(marks) == len(places):
            rolls = range(len(marks) if self.walk.closed else 1)
            choices = (self._gaps(np.roll(marks, roll), shares) for roll in rolls)
            shares = shares + min(choices, key=lambda gap: np.abs(gap).sum())
        elif sharpness.any():
            shares = np.where(sharpness, self._at_sharpest(shares, sharpness * (-1 if self._mirrored else 1)), shares)
        knots = np.append(shares, shares[0] + 1) if self.walk.closed else np.array([0, *shares[1:-1], 1])
        gaps = np.maximum(np.diff(knots), 0.1 / N_SAMPLES)
        return knots[0] + np.append(0, np.cumsum(gaps)) / gaps.sum()

    @property
    def _mirrored(self) -> bool:
        return self.backward and self.walk.closed

    def _at_sharpest(self, shares: Array, signs: Array) -> Array:
        """Each share moved to the sharpest turn of its sign nearby, and onto the vertex there if there is one."""
        nearby = shares[:, None] + _NEARBY
        found = nearby[np.arange(len(shares)), (self.walk.turns(nearby, 3) * signs[:, None]).argmax(axis=1)]
        gaps = self._gaps(self.walk.shares, found[:, None])
        nearest = gaps[np.arange(len(shares)), np.abs(gaps).argmin(axis=1)]
        return found + np.where(np.abs(nearest) <= _NEARBY[1] - _NEARBY[0], nearest, 0)

    def _gaps(self, shares: Array, others: Array) -> Array:
        return (shares - others + 0.5) % 1 - 0.5 if self.walk.closed else shares - others


_NEARBY = np.linspace(-3, 3, 37) / N_SAMPLES


def _step(closed: bool) -> float:
    return 1 / (N_SAMPLES if closed else N_SAMPLES - 1)


def _match(walks: Sequence[_Walk], samples: Array, reference: Array, turn_cost: float) -> Iterator[_Match]:
    closed = walks[0].closed
    for first in range(0, len(walks), N_AT_ONCE):
        found = match_contours(samples[first : first + N_AT_ONCE], reference, closed, turn_cost, mirrors=True)
        shares = (found.start[:, None] + slide(found.aligned, reference, closed)) * _step(closed)
        for walk, own, backward in zip(walks[first : first + N_AT_ONCE], shares, found.backward, strict=True):
            yield _Match(walk.reversed() if backward else walk, own, bool(backward))


def _mean_contour(samples: Array, closed: bool) -> tuple[Array, float]:
    """The mean at the set's mean angle, with its corners kept sharp by sliding, and what turning should cost."""
    reference = most_typical(samples, closed)
    turn_cost = choose_turn_cost(samples, reference, closed)
    for iteration in range(3):
        found = match_contours(samples, reference, closed, turn_cost, mirrors=iteration > 0)
        indices = slide(found.aligned, reference, closed)
        aligned = np.array([take(one, index, closed) for one, index in zip(found.aligned, indices, strict=True)])
        mean = aligned.mean(axis=0) * np.exp(1j * np.angle(found.turn[~(found.backward & closed)].sum()))
        reference = normalised(to_complex(resample(from_complex(mean), N_SAMPLES, closed)))
    if not closed and (reference[-1] - reference[0]).real + (reference[-1] - reference[0]).imag < 0:
        reference = reference[::-1]
    return reference, turn_cost


def _usual_turns(matches: Sequence[_Match]) -> Array:
    """For each of `SPANS`, the median turn at each reference sample. The mean outline's own corners are blunter."""
    return np.median([[match.turns(span) for span in SPANS] for match in matches], axis=0)


def _propose_places(mean: _Walk, turns: Array) -> tuple[Array, str]:
    """The samples at the corners; with none, at the ends of a long outline or the top of a round one."""
    index, turns = np.arange(N_SAMPLES), np.abs(turns)
    free = np.ones(N_SAMPLES, bool) if mean.closed else np.abs(index - index.mean()) < N_SAMPLES / 2 - CORNER_SPAN
    corners: list[int] = []
    for place in np.argsort(-turns):
        around = take(index, place + np.arange(-CORNER_SPAN, CORNER_SPAN + 1), mean.closed)
        if free[place] and turns[place] >= max(CORNER_ANGLE, turns[around[2:-2]].max()) and len(corners) < MOST_CORNERS:
            corners.append(place)
            free[around] = False
    if corners or not mean.closed:
        return np.sort(corners).astype(int), "corner"
    points = normalised(mean.samples())
    elongation = (points**2).mean()
    if abs(elongation) < 0.1:
        return np.array([np.abs(np.angle(-points)).argmin()]), "top"
    along = (points / np.sqrt(elongation)).real
    return np.sort([along.argmin(), along.argmax()]), "end"


def _starting_at_top(mean: _Walk, places: Array) -> Array:
    first = mean.at(places / N_SAMPLES).real.argmin()
    return np.append(places[first:], places[:first] + N_SAMPLES)


def _sharpness(wide: Array, narrow: Array) -> Array:
    """The sign of the turn at true corners, whose turn lies in one spot, and 0 at bends."""
    return np.sign(wide) * ((np.abs(wide) >= CORNER_ANGLE) & (np.abs(narrow) > 0.65 * np.abs(wide)))


def _enough_landmarks(mean: _Walk) -> int:
    if not mean.closed:
        return LANDMARK_COUNTS[0]
    area = abs(signed_area(from_complex(mean.path)))
    for count in LANDMARK_COUNTS:
        starts, middles, ends = mean.at(np.add.outer([0, 0.5, 1], np.arange(count)) / count)
        if np.abs(((middles - starts) * (ends - starts).conj()).imag).sum() * 2 / 3 < AREA_LOSS * area:
            break
    return count


def _spread(lengths: Array, n_landmarks: int, closed: bool) -> list[int]:
    """The index at each knot, such that landmarks are about equally far apart in every stretch."""
    spare = max(n_landmarks - (not closed) - len(lengths), 0)
    return (np.round(np.append(0, np.cumsum(lengths)) * spare).astype(int) + np.arange(len(lengths) + 1)).tolist()


def _landmarks(part: Part, matches: Sequence[_Match], knots: Array) -> Array:
    indices, steps = np.array(part.fixed or (0,)), np.arange(part.n_landmarks)
    if part.is_closed:
        steps = np.where(steps < indices[0], steps + part.n_landmarks, steps)
        indices = np.append(indices, indices[0] + part.n_landmarks)
    pairs = zip(matches, knots, strict=True)
    return from_complex(np.array([match.walk.at(np.interp(steps, indices, own)) for match, own in pairs]))
