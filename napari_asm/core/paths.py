"""The minimum-cost path through the candidate positions along the normals (Behiels 1999, section 4.2)."""

import numba
import numpy as np

from napari_asm.core.arrays import Array


@numba.njit(cache=True, nogil=True)
def _chain(costs: Array, penalty: Array, first: int, path: Array) -> float:
    """Fill `path` with the cheapest chain; if `first` is not negative it starts there and returns there."""
    n_points, n_positions = costs.shape
    back = np.empty((n_points, n_positions), np.int64)
    total = np.empty((n_points, n_positions))
    for here in range(n_positions):
        total[0, here] = costs[0, here] if first < 0 or here == first else np.inf
    for point in range(1, n_points):
        for here in range(n_positions):
            best, source = np.inf, here
            for before in range(n_positions):
                value = total[point - 1, before] + penalty[here, before]
                if value < best:
                    best, source = value, before
            total[point, here], back[point, here] = best + costs[point, here], source
    best, last = np.inf, 0
    for here in range(n_positions):
        value = total[n_points - 1, here] + (penalty[here, first] if first >= 0 else 0.0)
        if value < best:
            best, last = value, here
    for point in range(n_points - 1, -1, -1):
        path[point] = last
        last = back[point, last]
    return best


def min_cost_path(costs: Array, alpha: float, closed: bool, power: float = 1.0) -> Array:
    """One position per row of `costs` that minimises their sum plus `alpha |x_i - x_(i-1)| ** power` (eq. 3).

    On a closed contour the last point is joined to the first, and the result is still exact: every position of
    the first point is tried, unless the cheapest open chain from it already costs too much.
    """
    costs = np.ascontiguousarray(costs, dtype=float)
    positions = np.arange(costs.shape[1])
    penalty = alpha * np.abs(positions[:, None] - positions).astype(float) ** power
    path = np.empty(len(costs), np.int64)
    if not closed:
        _chain(costs, penalty, -1, path)
        return path
    bounds = costs[0] + _chain(costs[1:], penalty, -1, path) if len(costs) > 1 else costs[0]
    best, trial = np.inf, path.copy()
    for first in np.argsort(bounds, kind="stable").tolist():
        if bounds[first] >= best:
            break
        if (total := _chain(costs, penalty, first, trial)) < best:
            best, path = total, trial.copy()
    return path
