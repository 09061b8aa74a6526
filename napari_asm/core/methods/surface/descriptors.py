"""What a volume looks like around landmarks: cubes of samples, as cells of signed gradients and brightness."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled
from napari_asm.core.imaging.volume_grid import Grid, lattice

CUBE = lattice(*[np.arange(-3, 4)] * 3)
N_CELLS, N_CHANNELS = 27, 7
N_FEATURES = N_CELLS * N_CHANNELS
FLOOR = 0.5
"""A patch's gradients are divided by their own mean plus this share of the shape's, so that flat ones stay faint."""
BRIGHTNESS = 0.35
"""The weight of a cell's brightness, in deviations of the shape's, beside the roots of its gradients."""


def describe(grid: Grid, centres: Array, frames: Array) -> Array:
    """(n_shapes, n_patches, N_FEATURES) at `centres` (n_shapes, n_patches, 3); a frame's rows are a sample's steps.

    They do not depend on the volume's gain and offset.
    """
    frames = np.broadcast_to(frames, (*centres.shape, 3)).reshape(-1, 3, 3)
    cells = pool_cells(grid.patches(centres.reshape(-1, 3), frames, CUBE)).reshape(*centres.shape[:2], N_FEATURES)
    slopes, levels = cells[..., :-N_CELLS], cells[..., -N_CELLS:]
    strength = slopes.mean(axis=2, keepdims=True)
    slopes /= strength + FLOOR * strength.mean(axis=1, keepdims=True) + 1e-6
    np.sqrt(slopes, out=slopes)
    levels -= 0.5 * (levels.mean(axis=(1, 2), keepdims=True) + levels.mean(axis=2, keepdims=True))
    levels *= BRIGHTNESS / (levels.std(axis=(1, 2), keepdims=True) + 1e-6)
    return cells


@compiled(fastmath=True)
def pool_cells(samples: Array) -> Array:
    """(n, 7, 27): for cubes of 7 x 7 x 7 samples, each cell's rises and falls along the three axes, and its sum."""
    cells = np.zeros((len(samples), N_CHANNELS, N_CELLS), np.float32)
    for patch in range(len(samples)):
        v = samples[patch]
        for cell in range(N_CELLS):
            first = cell // 9 * 98 + cell // 3 % 3 * 14 + cell % 3 * 2
            rise_z = rise_y = rise_x = all_z = all_y = all_x = total = np.float32(0)
            for corner in (0, 1, 7, 8, 49, 50, 56, 57):
                i = np.uint64(first + corner)
                a, b, c, d = v[i], v[i + np.uint64(1)], v[i + np.uint64(7)], v[i + np.uint64(8)]
                e, f, g, h = v[i + np.uint64(49)], v[i + np.uint64(50)], v[i + np.uint64(56)], v[i + np.uint64(57)]
                z, y, x = e + f + g + h - a - b - c - d, c + d + g + h - a - b - e - f, b + d + f + h - a - c - e - g
                rise_z, rise_y, rise_x = rise_z + abs(z), rise_y + abs(y), rise_x + abs(x)
                all_z, all_y, all_x, total = all_z + z, all_y + y, all_x + x, total + a + b + c + d + e + f + g + h
            for channel, value in enumerate((rise_z + all_z, rise_y + all_y, rise_x + all_x)):
                cells[patch, channel, cell] = abs(value)
            for channel, value in enumerate((rise_z - all_z, rise_y - all_y, rise_x - all_x)):
                cells[patch, 3 + channel, cell] = abs(value)
            cells[patch, 6, cell] = total
    return cells
