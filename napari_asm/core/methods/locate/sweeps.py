"""The order in which sizes and angles are searched."""

import math
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.locate.detector import size_ladder

TILT = 22.0
"""Degrees between the angles that the detector tries. The regression levels make up the difference."""
ZOOM = 2.2
"""The range of sizes that one view serves."""
SMALLEST_SHARE, SMALLEST_PIXELS = 0.04, 5.0
"""The smallest radius of all, as a share of the image's size and in pixels, unless the examples were as small."""
MAX_OVERVIEW_PIXELS = 2_500_000
"""Bounds the time and memory of one sweep."""


@dataclass(frozen=True)
class Sweep:
    """One pass of the detector over radii from `low` to `high` at `angles`, on a view made for radius `middle`.

    `kind` says how likely the object is to be there: of the usual size beside its image, of the usual size in pixels,
    or neither.
    """

    low: float
    middle: float
    high: float
    angles: tuple[float, ...]
    kind: str

    @property
    def radii(self) -> Array:
        """Every complex radius that it tries."""
        return np.outer(size_ladder(self.low, self.high), np.exp(1j * np.radians(self.angles))).ravel()


def angles_up_to(turn: float) -> tuple[float, ...]:
    """The angles to try, upright first."""
    steps = [n * TILT for n in range(1, round(turn / TILT) + 1)]
    return (0.0, *steps, *(-step for step in steps))


def plan_sweeps(
    extent: tuple[int, int],
    shares: tuple[float, ...],
    pixels: tuple[float, ...] | None,
    turn: float,
    view_radius: float,
    n_zooms: int,
) -> list[Sweep]:
    """The usual sizes upright, then turned; then larger sizes and ever smaller ones.

    `shares` and `pixels` are the smallest, usual and largest radius to expect, beside the image and in pixels. Each
    of the `n_zooms` steps down in size costs five times the one before.
    """
    size, angles = math.sqrt(math.prod(extent)), angles_up_to(turn)
    affordable, widest = view_radius * size / math.sqrt(MAX_OVERVIEW_PIXELS), min(0.75 * size, 2.0 * min(extent))
    low, usual, high = (size * share for share in shares)
    groups = [angles] if turn >= 180 else [angles[:1], angles[1:]]
    sweeps = [Sweep(low, max(usual, affordable), high, group, "usual") for group in groups]
    if shares[0] == shares[-1]:
        return sweeps
    if pixels and not 1.2 * low < pixels[1] < high / 1.2 and affordable / 2 < pixels[1] < widest:
        sweeps += [Sweep(pixels[0], max(pixels[1], affordable), pixels[2], group, "pixels") for group in groups]
    ranges = [(high, widest)] if 1.2 * high < widest else []
    floor = max(min(low / 2, SMALLEST_SHARE * size), low / ZOOM**n_zooms, SMALLEST_PIXELS, affordable / 1.5)
    while low > 1.2 * floor:
        ranges.append((max(low / ZOOM, floor), low))
        low /= ZOOM
    # The smallest sizes cost most, and a steady object is seldom both far smaller and turned.
    return sweeps + [
        Sweep(a, math.sqrt(a * b), b, angles if b > 0.12 * size or turn > 2 * TILT else angles[:1], "other")
        for a, b in ranges
    ]
