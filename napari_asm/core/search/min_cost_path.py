"""The minimum-cost path through the candidate positions along the normals (Behiels 1999, section 4.2)."""

from functools import lru_cache

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled


@compiled()
def _sweep(costs: Array, penalty: Array, total: Array) -> None:
    """Given its last row, fill `total` with the cost of the cheapest chain from each point and position to the end."""
    n_points, n_positions = costs.shape
    for point in range(n_points - 2, -1, -1):
        for here in range(n_positions):
            total[point, here] = np.inf
        for after in range(n_positions):
            rest = total[point + 1, after]
            for here in range(n_positions):
                value = rest + penalty[after, here] + costs[point, here]
                total[point, here] = value if value < total[point, here] else total[point, here]


@compiled()
def _trace(total: Array, penalty: Array, first: int, path: Array) -> None:
    """Fill `path` with the cheapest chain that starts at `first`."""
    path[0] = first
    for point in range(1, len(total)):
        best = np.inf
        for here in range(total.shape[1]):
            value = total[point, here] + penalty[path[point - 1], here]
            if value < best:
                best, path[point] = value, here


@lru_cache(maxsize=16)
def _jumps(n_positions: int) -> Array:
    positions = np.arange(n_positions, dtype=float)
    return np.abs(positions[:, None] - positions)


def min_cost_path(costs: Array, alpha: float, closed: bool) -> Array:
    """One position per row of `costs` that minimises their sum plus `alpha |x_i - x_(i-1)|` (eq. 3).

    An infinite cost forbids a position. On a closed contour the last point is joined to the first, and the result
    is still exact: every position of the first point is tried, unless the open chain from it already costs too much.
    """
    costs = np.ascontiguousarray(costs, dtype=float)
    penalty, total, path = alpha * _jumps(costs.shape[1]), costs.copy(), np.zeros(len(costs), np.int64)
    _sweep(costs, penalty, total)
    _trace(total, penalty, int(total[0].argmin()), path)
    if not closed:
        return path
    bounds = total[0].copy()
    best = bounds[path[0]] + penalty[path[0], path[-1]]
    for first in np.argsort(bounds, kind="stable").tolist():
        if bounds[first] >= best:
            break
        total[-1] = costs[-1] + penalty[first]
        _sweep(costs, penalty, total)
        if total[0, first] < best:
            best = total[0, first]
            _trace(total, penalty, first, path)
    return path
