"""The pixel loops of the cascade. Positions are complex: row + i col."""

import math

import numba
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled

N_ORIENTATIONS = 8
N_TEXTURES = 8
"""The planes of `local_structure`."""
kernel = compiled(fastmath=True, error_model="numpy")
f32 = np.float32


@kernel
def sample_grids(image: Array, centres: Array, steps: Array, out: Array) -> None:
    """Fill each `out[i]` with a bilinear grid about `centres[i]`, its rows `steps[i]` apart. Edges continue."""
    count, n_rows, n_cols = out.shape
    flat, width = image.reshape(-1), numba.uint32(image.shape[1])
    last_row, last_col = f32(image.shape[0] - 1) * f32(0.999999), f32(image.shape[1] - 1) * f32(0.999999)
    size, one = n_rows * n_cols, numba.uint32(1)
    down, across = np.empty(size, f32), np.empty(size, f32)
    for k in range(size):
        down[k], across[k] = k // n_cols - (n_rows - 1) / 2, k % n_cols - (n_cols - 1) / 2
    index, a, b = np.empty(size, np.uint32), np.empty(size, f32), np.empty(size, f32)
    values = out.reshape(count, size)
    for i in range(count):
        row0, col0, cos, sin = f32(centres[i].real), f32(centres[i].imag), f32(steps[i].real), f32(steps[i].imag)
        for k in range(size):
            row = min(max(row0 + down[k] * cos - across[k] * sin, f32(0)), last_row)
            col = min(max(col0 + down[k] * sin + across[k] * cos, f32(0)), last_col)
            whole_row, whole_col = numba.int32(row), numba.int32(col)
            a[k], b[k] = row - f32(whole_row), col - f32(whole_col)
            index[k] = min(numba.uint32(whole_row * width + whole_col), numba.uint32(len(flat) - width - 2))
        for k in range(size):
            at = index[k]
            top = flat[at] + b[k] * (flat[at + one] - flat[at])
            bottom = flat[at + width] + b[k] * (flat[at + width + one] - flat[at + width])
            values[i, k] = top + a[k] * (bottom - top)


@kernel
def cell_sums(images: Array, cell: int, out: Array) -> None:
    """Per cell of each image: the gradient, split between its two nearest of 8 directions, then the intensity.

    `cell` is 3 or 4. Small images are laid side by side, so that the loops are long enough for vector instructions.
    """
    count, n_rows, n_cols, n_sums = out.shape
    width, zero, diagonal, one = images.shape[2], f32(0), f32(math.sqrt(2)), numba.uint64(1)
    group = max(256 // width, 1)
    lines, sums = np.zeros((cell + 1, group * width + 1), f32), np.empty((n_sums, group * width), f32)
    south, south_east, east, north_east, north = sums[0], sums[1], sums[2], sums[3], sums[4]
    north_west, west, south_west, grey = sums[5], sums[6], sums[7], sums[8]
    for first in range(0, count, group):
        n = min(group, count - first)
        for row in range(n_rows):
            for line in range(cell + 1):
                for i in range(n):
                    source, target = images[first + i, row * cell + line], lines[line, i * width :]
                    for k in range(width):
                        target[k] = source[k]
            sums[:] = 0
            for line in range(cell):
                above, below = lines[line], lines[line + 1]
                for k in range(n * width):
                    a, b, c, d = above[k], above[k + 1], below[k], below[k + 1]
                    down, right = (d - a) + (c - b), (d - a) - (c - b)
                    south[k] += max(down - abs(right), zero)
                    north[k] += max(-down - abs(right), zero)
                    east[k] += max(right - abs(down), zero)
                    west[k] += max(-right - abs(down), zero)
                    grey[k] += (a + b) + (c + d)
                for k in range(n * width):
                    a, b, c, d = above[k], above[k + 1], below[k], below[k + 1]
                    down, right = diagonal * ((d - a) + (c - b)), diagonal * ((d - a) - (c - b))
                    south_east[k] += max(min(down, right), zero)
                    north_east[k] += max(min(-down, right), zero)
                    north_west[k] += max(min(-down, -right), zero)
                    south_west[k] += max(min(down, -right), zero)
            for i in range(n):
                for col in range(n_cols):
                    at = numba.uint64(i * width + col * cell)
                    for kind in range(N_ORIENTATIONS + 1):
                        total = sums[kind, at] + sums[kind, at + one] + sums[kind, at + one + one]
                        out[first + i, row, col, kind] = total + sums[kind, at + one + one + one] if cell > 3 else total


@kernel
def normalise_patches(sums: Array, floor: float, grey_weight: float) -> None:
    """In place, per (cells, 9) patch: roots of the gradients' shares, and the intensities centred and scaled."""
    count, n_cells, _ = sums.shape
    flat, grey = sums.reshape(count, -1), np.empty(n_cells, f32)
    for i in range(count):
        mean, spread, total = f32(0), f32(0), f32(floor)
        for cell in range(n_cells):
            grey[cell] = sums[i, cell, N_ORIENTATIONS]
            mean += grey[cell] / f32(n_cells)
            sums[i, cell, N_ORIENTATIONS] = 0
        for k in range(flat.shape[1]):
            total += flat[i, k]
        for k in range(flat.shape[1]):
            flat[i, k] = np.sqrt(flat[i, k] * (f32(1) / total))
        for cell in range(n_cells):
            spread += (grey[cell] - mean) * (grey[cell] - mean)
        gain = f32(grey_weight) / (np.sqrt(spread) + f32(0.1) * total)
        for cell in range(n_cells):
            sums[i, cell, N_ORIENTATIONS] = (grey[cell] - mean) * gain


@kernel
def correlate(cells: Array, window: Array, out: Array) -> None:
    """The dot product of a (rows, cols, channels) window with `cells` at every offset that `out` has."""
    n_channels = cells.shape[2]
    lines, weights = cells.reshape(cells.shape[0], -1), window.reshape(window.shape[0], -1)
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            total, start = f32(0), numba.uint64(col * n_channels)
            for line in range(weights.shape[0]):
                for k in range(numba.uint64(weights.shape[1])):
                    total += weights[line, k] * lines[row + line, start + k]
            out[row, col] = total


@kernel
def local_structure(padded: Array, out: Array) -> None:
    """Per pixel inside a 1-pixel border: intensity, and roots of 7 strengths of slope, ridge, valley and blob."""
    n_rows, n_cols, _ = out.shape
    planes = np.empty((N_TEXTURES, n_cols), f32)
    for row in range(n_rows):
        above, here, below = padded[row], padded[row + 1], padded[row + 2]
        for col in range(n_cols):
            value = here[col + 1]
            down, right = below[col + 1] - above[col + 1], here[col + 2] - here[col]
            bend_down = below[col + 1] + above[col + 1] - value - value
            bend_right = here[col + 2] + here[col] - value - value
            twist = f32(0.25) * (below[col + 2] - below[col] - above[col + 2] + above[col])
            mean, half = f32(0.5) * (bend_down + bend_right), f32(0.5) * (bend_down - bend_right)
            skew = np.sqrt(half * half + twist * twist)
            planes[0, col] = value
            planes[1, col], planes[2, col] = np.sqrt(abs(down)), np.sqrt(abs(right))
            planes[3, col] = np.sqrt(max(skew - mean, f32(0)))
            planes[4, col] = np.sqrt(max(skew + mean, f32(0)))
            planes[5, col] = np.sqrt(max(-mean - skew, f32(0)))
            planes[6, col] = np.sqrt(max(mean - skew, f32(0)))
            planes[7, col] = np.sqrt(skew)
        for col in range(n_cols):
            for plane in range(N_TEXTURES):
                out[row, col, plane] = planes[plane, col]


@kernel
def strip_windows(strips: Array, half: int, wide_half: int, out: Array) -> None:
    """Describe each position along (n, length, 9) strips, of which `out` leaves `wide_half` at either end.

    Relative to the local contrast: three bands within `half`, their blurred mean within `wide_half`, the roughness
    along the contour, and last the contrast's logarithm.
    """
    length, window = strips.shape[1], 2 * half + 1
    bands, profile, rough = np.empty((3, length), f32), np.empty(length, f32), np.empty(length, f32)
    n_wide = (2 * wide_half + 2) // 4
    for i in range(len(strips)):
        for at in range(length):
            line, change = strips[i, at], f32(0)
            for band in range(3):
                bands[band, at] = (line[3 * band] + line[3 * band + 1] + line[3 * band + 2]) * f32(1 / 3)
            for k in range(8):
                change += abs(line[k + 1] - line[k])
            profile[at], rough[at] = (bands[0, at] + bands[1, at] + bands[2, at]) * f32(1 / 3), change * f32(1 / 8)
        overall = f32(0.5) * f32(profile.std()) + f32(0.01)
        for position in range(out.shape[1]):
            first, row, middle, spread = position + wide_half - half, out[i, position], f32(0), f32(0)
            for k in range(window):
                middle += profile[first + k] / f32(window)
            for k in range(window):
                spread += (profile[first + k] - middle) * (profile[first + k] - middle)
            gain = f32(1) / (np.sqrt(spread / f32(window)) + overall)
            for k in range(window):
                for band in range(3):
                    row[band * window + k] = (bands[band, first + k] - middle) * gain
                row[3 * window + n_wide + k] = np.sqrt(rough[first + k] * gain)
            for k in range(n_wide):
                at = position + 4 * k
                pooled = (profile[at] + profile[at + 1] + profile[at + 2]) * f32(1 / 3)
                row[3 * window + k] = f32(1) - f32(2) / (np.exp(min((pooled - middle) * gain, f32(30))) + f32(1))
            row[4 * window + n_wide] = -np.log(gain)
