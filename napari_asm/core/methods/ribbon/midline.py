"""Between a thin closed contour and its midline. Points are complex."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape, from_complex, to_complex
from napari_asm.core.shapes.contours import resample, signed_area

N_JOINTS = 25
"""The points of a midline, evenly spaced from tip to tip."""
DENSE = 200
"""The points at which a contour is examined."""


def evenly_spaced(curve: Array, count: int, closed: bool = False) -> Array:
    """`resample` for a complex curve."""
    return to_complex(resample(from_complex(curve), count, closed))


def length_of(midline: Array) -> float:
    """The length of a complex curve."""
    return float(np.abs(np.diff(midline)).sum())


def tangents_of(midline: Array) -> Array:
    """Its unit tangents."""
    return np.exp(1j * np.angle(np.gradient(midline)))


def find_tips(contour: ComplexShape) -> tuple[int, int]:
    """The landmarks at the two ends: where the contour folds back on itself most, about half way round apart."""
    dense, at = evenly_spaced(contour, DENSE, closed=True), np.arange(DENSE)
    opening = np.sum([np.abs(np.roll(dense, n) - np.roll(dense, -n)) / n for n in (3, 6, 10)], axis=0)
    apart = np.abs(at[:, None] - at)
    totals = np.where(np.abs(apart - DENSE / 2) < 0.12 * DENSE, opening[:, None] + opening, np.inf)
    first, second = sorted(int(np.abs(contour - dense[n]).argmin()) for n in divmod(totals.argmin(), DENSE))
    return first, second


def midline_of(contour: ComplexShape, tips: tuple[int, int]) -> tuple[Array, Array]:
    """The midline from the first tip to the second, and the half width at each of its joints."""
    rolled, turn = np.roll(contour, -tips[0]), (tips[1] - tips[0]) % len(contour)
    one, other = (
        evenly_spaced(side, DENSE // 2) for side in (rolled[: turn + 1], np.append(rolled[turn:], rolled[0])[::-1])
    )
    at = np.arange(DENSE // 2)
    gaps = np.abs(one[:, None] - other) + 1e9 * (np.abs(at[:, None] - at) > DENSE // 12)
    middles = (one + other[gaps.argmin(axis=1)] + other + one[gaps.argmin(axis=0)]) / 4
    middles[[0, -1]] = one[[0, -1]]
    midline = evenly_spaced(middles, N_JOINTS)
    return midline, np.mean([np.abs(midline[:, None] - side).min(axis=1) for side in (one, other)], axis=0)


@dataclass(frozen=True, eq=False)
class Ribbon:
    """The examples' build: the landmarks at their `tips`, and their mean `half_widths` along the midline.

    `length` is their usual one. `spread` is the deviation of its logarithm, and `bend` that of the turn, in radians,
    over one width. `winding` is the sign of their area.
    """

    n_landmarks: int
    tips: tuple[int, int]
    half_widths: Array
    length: float
    spread: float
    bend: float
    winding: float

    @property
    def width(self) -> float:
        return 2 * float(self.half_widths.max())

    def outline(self, midline: Array, half_widths: Array | None = None) -> ComplexShape:
        """The landmarks around a midline of any number of points."""
        midline = evenly_spaced(midline, N_JOINTS)
        across = 1j * self.winding * tangents_of(midline) * (self.half_widths if half_widths is None else half_widths)
        across[[0, -1]] = 0
        turn = (self.tips[1] - self.tips[0]) % self.n_landmarks
        there = evenly_spaced(midline + across, turn + 1)[:-1]
        back = evenly_spaced((midline - across)[::-1], self.n_landmarks - turn + 1)[:-1]
        return np.roll(np.concatenate([there, back]), self.tips[0])


def learn_ribbon(contours: ComplexShape) -> Ribbon:
    """The build of these contours."""
    n, tips = contours.shape[1], np.array([find_tips(contour) for contour in contours])
    # A tip just before landmark 0 is the first one, not the second.
    tips = np.where(tips[:, 1:] > n - tips[:, :1], tips[:, ::-1] - (n, 0), tips)
    midlines, widths = zip(*(midline_of(c, (a % n, b)) for c, (a, b) in zip(contours, tips, strict=True)), strict=True)
    lengths, half_widths = np.array([length_of(midline) for midline in midlines]), np.median(widths, axis=0)
    count = int(np.clip(np.median(lengths) / (2 * half_widths.max() + 1e-9), 3, 100))
    turns = [np.angle(np.diff(z)[1:] * np.diff(z)[:-1].conj()) for z in (evenly_spaced(m, count) for m in midlines)]
    first, second = (int(tip) % n for tip in np.median(tips, axis=0).round())
    # A few examples understate how much lengths and bends vary.
    spread = float(np.hypot(1.48 * np.median(np.abs(np.log(lengths / np.median(lengths)))), 0.06 + 0.15 / len(lengths)))
    bend, winding = float(np.hypot(np.std(turns), 0.15)), float(np.sign(signed_area(from_complex(contours[0]))) or 1)
    return Ribbon(n, (first, second), half_widths, float(np.median(lengths)), spread, bend, winding)
