"""The labelled grid of points around each landmark (van Ginneken 2002, section IV-B)."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.classic.probes import Probes
from napari_asm.core.shapes.rasterise import inside_polygon


def grid_offsets(grid_size: int, n_levels: int) -> Array:
    """(n_levels, grid_size ** 2, 2) offsets from a landmark, `2 ** level` pixels apart."""
    grid = np.indices((grid_size, grid_size), float).reshape(2, -1).T - grid_size // 2
    return grid * 2.0 ** np.arange(n_levels)[:, None, None]


def grid_labels(probes: Probes, shape: Array, offsets: Array) -> Array:
    """(n_levels, n_probes, n_offsets): which grid points are inside. The landmark itself is.

    Only a closed contour has an inside. For the others it is the side to which the probe points.
    """
    inside = np.einsum("lnd,pd->lpn", offsets, probes.directions(shape)) >= 0
    for _, span in probes.template.regions:
        grids = shape[span, None] + offsets[:, None]
        inside[:, span] = inside_polygon(shape[span], grids.reshape(-1, 2)).reshape(grids.shape[:-1])
    inside[..., offsets.shape[1] // 2] = True
    return inside
