"""Putting landmarks exactly on pins that a contour already passes closely, without folding it."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.shared.crossings import crossing
from napari_asm.core.shapes.contours import onto_edges
from napari_asm.core.shapes.template import Part

STRETCH = 1.8
"""A run of landmarks is spaced anew once a gap in it is this many times its due."""
CORNER = 0.08
"""A pin farther along an edge than this from a fixed landmark goes to the edge's other end."""


def slide_spots(part: Part, contour: Array, spots: Array, places: Array) -> Array:
    """The `spots` of a complex contour, each moved along it for as long as that brings it nearer to its place."""
    n, closed = len(contour), part.is_closed
    edges = np.diff(contour, append=contour[0] if closed else contour[-1])
    shares, gaps = onto_edges(contour, edges, places[:, None])
    pins, at, steps = np.arange(len(spots)), spots.astype(int), np.array([0, -1, 1])
    while True:
        around = (at[:, None] + steps) % n if closed else np.clip(at[:, None] + steps, 0, n - 1)
        nearer = around[pins, gaps[pins[:, None], around].argmin(axis=1)]
        if (nearer == at).all():
            return (at + shares[pins, at]) % n
        at = nearer


def respace(part: Part, contour: Array, usual: Array, spots: Array, owners: Array) -> tuple[Array, Array]:
    """The complex contour with any overstretched run between fixed landmarks spaced as `usual`, and its `spots` then.

    Other runs are left alone, since new landmarks on a polygon cut its corners.
    """
    n, closed = len(contour), part.is_closed
    knots = np.unique(np.append(part.fixed or [0], owners[owners >= 0]))
    knots = np.append(knots, knots[0] + n) if closed else knots
    every = np.arange(knots[0], knots[-1] + 1)
    arc, model = (np.cumsum(np.abs(np.diff(c[every % n], prepend=c[every[0]])) + 1e-9) for c in (contour, usual))
    wanted = np.interp(model, model[knots - knots[0]], arc[knots - knots[0]])
    runs = np.searchsorted(knots, every, side="right")
    stretched = np.isin(runs, runs[:-1][np.diff(arc) > STRETCH * np.diff(wanted)])
    if not stretched.any():
        return contour, spots
    along, result = np.where(stretched, np.interp(wanted, arc, every), every), contour.copy()
    result[every % n] = np.interp(along, every, contour[every % n])
    return result, np.interp((spots - knots[0]) % n + knots[0], along, every) % n


def snap_to_pins(part: Part, contour: Array, spots: Array, places: Array, owners: Array) -> Array:
    """The complex contour led through `places`, with a landmark on each.

    `spots` say where along it they belong, counted in landmarks. `owners` are the landmarks that were named, else -1.
    """
    n, closed = len(contour), part.is_closed
    period = n if closed else None
    owners = _owners(part, spots, owners)
    shifts = _apart(spots, owners, period)
    # The other landmarks stay, except to make way for one that slides past them.
    every = np.arange(n)
    stay = every[(np.abs(_apart(every[:, None], owners, period)) > np.maximum(2 * np.abs(shifts) - 1, 0.5)).all(axis=1)]
    along = every + _interpolated(every, np.append(owners, stay), np.append(shifts, np.zeros(len(stay))), period)
    kept = every[(np.abs(_apart(every[:, None], spots, period)) > 1e-6).all(axis=1)]
    result = _interpolated(along, np.append(spots, kept), np.append(places, contour[kept]), period)
    result[owners] = places
    return result


def _apart(first: Array, second: Array, period: int | None) -> Array:
    return first - second if period is None else (first - second + period / 2) % period - period / 2


def _interpolated(at: Array, knots: Array, values: Array, period: int | None) -> Array:
    order = np.argsort(knots, kind="stable")
    return np.interp(at, knots[order], values[order], period=period)


def _owners(part: Part, spots: Array, named: Array) -> Array:
    """A landmark for each pin: the nearest that is free, then exchanged so that they keep the pins' order."""
    n = part.n_landmarks
    period = n if part.is_closed else None
    costs = np.abs(_apart(np.arange(n), spots[:, None], period))
    fixed = list(part.fixed)
    costs[:, fixed] += costs[:, fixed] > CORNER
    owners, free = named.copy(), np.flatnonzero(named < 0)
    costs[:, named[named >= 0]] = np.inf
    for pin in free[np.argsort(costs[free].min(axis=1), kind="stable")]:
        owners[pin] = costs[pin].argmin()
        costs[:, owners[pin]] = np.inf
    for _ in free[1:]:
        slides = _apart(owners[free], spots[free, None], period) ** 2
        gains = slides.diagonal() + slides.diagonal()[:, None] - slides - slides.T
        if gains.max() < 1e-9:
            break
        pair = free[list(np.unravel_index(gains.argmax(), gains.shape))]
        owners[pair] = owners[pair[::-1]]
    return owners


def untangle(contour: Array, closed: bool, held: Array) -> Array:
    """The same complex points with each loop walked the other way, which undoes it. Landmarks `held` keep their place.

    This shortens the contour each time, so it ends.
    """
    contour, n = contour.copy(), len(contour)
    while edges := crossing(contour, closed):
        first, second = edges
        loops = [np.arange(first + 1, second + 1), *([np.arange(second + 1, first + n + 1) % n] if closed else [])]
        loop = min(loops, key=len)
        if np.isin(held, loop[loop != loop[::-1]]).any():
            break
        contour[loop] = contour[loop[::-1]]
    return contour
