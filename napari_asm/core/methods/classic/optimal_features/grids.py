"""The labelled grid of points around each landmark (van Ginneken 2002, section IV-B)."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled
from napari_asm.core.methods.classic.probes import Probes


def grid_offsets(grid_size: int, n_levels: int) -> Array:
    """(n_levels, grid_size ** 2, 2) offsets from a landmark, `2 ** level` pixels apart."""
    grid = np.indices((grid_size, grid_size), float).reshape(2, -1).T - grid_size // 2
    return grid * 2.0 ** np.arange(n_levels)[:, None, None]


def grid_labels(probes: Probes, shape: Array, offsets: Array) -> Array:
    """(n_levels, n_probes, n_offsets): which grid points are inside. The landmark itself is.

    Only a closed contour has an inside. For the others it is the side to which the probe points.
    """
    inside = np.einsum("lnd,pd->lpn", offsets, probes.directions(shape)) >= 0
    for _, span in probes.template.spans("closed"):
        polygon = np.ascontiguousarray(shape[span])
        rows, cols = (polygon[:, None] + offsets[:, None]).reshape(-1, 2).T.copy()
        enclosed = np.zeros(len(rows), bool)
        _enclose(polygon, rows, cols, enclosed)
        inside[:, span] = enclosed.reshape(len(offsets), len(polygon), -1)
    inside[..., offsets.shape[1] // 2] = True
    return inside


@compiled()
def _enclose(polygon: Array, rows: Array, cols: Array, inside: Array) -> None:
    """The even-odd rule: switch `inside` for each edge that lies to the right of a point."""
    for edge in range(len(polygon)):
        row, col, next_row = polygon[edge - 1, 0], polygon[edge - 1, 1], polygon[edge, 0]
        if row != next_row:
            slope = (polygon[edge, 1] - col) / (next_row - row)
            for i in range(len(rows)):
                inside[i] ^= ((row > rows[i]) != (next_row > rows[i])) & (cols[i] < col + slope * (rows[i] - row))
