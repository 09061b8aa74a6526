"""Putting landmarks exactly on pins that a contour already passes closely, without folding it."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled
from napari_asm.core.template import Part

CORNER = 0.08
"""A pin farther along an edge than this from a fixed landmark goes to the edge's other end."""


def stitched(part: Part, contour: Array, spots: Array, places: Array, owners: Array) -> Array:
    """The complex contour led through `places`, with a landmark on each.

    `spots` say where along it they belong, counted in landmarks. `owners` are the landmarks that were named, else -1.
    """
    n, closed = len(contour), part.kind == "closed"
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
    period = n if part.kind == "closed" else None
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


@compiled()
def _first_crossing(path: Array, edges: Array) -> None:
    for first in range(len(path) - 1):
        a, ab = path[first], path[first + 1] - path[first]
        for second in range(first + 2, len(path) - 1):
            ac, ad = path[second] - a, path[second + 1] - a
            if (ab.real * ac.imag - ab.imag * ac.real) * (ab.real * ad.imag - ab.imag * ad.real) < -1e-12:
                cd, bc = ad - ac, ac - ab
                if (cd.real * ac.imag - cd.imag * ac.real) * (cd.real * bc.imag - cd.imag * bc.real) < -1e-12:
                    edges[0], edges[1] = first, second
                    return


def crossing(contour: Array, closed: bool) -> tuple[int, int] | None:
    """The first two edges of a complex contour that cross, if any do."""
    edges = np.zeros(2, np.int64)
    _first_crossing(np.append(contour, contour[: int(closed)]), edges)
    return (int(edges[0]), int(edges[1])) if edges[1] else None


def untangled(contour: Array, closed: bool, held: Array) -> Array:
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
