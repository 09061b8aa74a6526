"""Candidate midlines: the best path of a likely length through each likely cell, by dynamic programming."""

import math
from itertools import pairwise

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled
from napari_asm.core.methods.ribbon.marks import CELL, DIRECTIONS, N_DIRECTIONS, VIEW_WIDTH, Marks, foreground
from napari_asm.core.methods.ribbon.midline import Ribbon
from napari_asm.core.methods.shared.descriptors import Scene

MAX_TURN = 3
"""The directions by which a path may turn in one step."""
USUAL_STEPS = 16
"""The steps of a path of the usual length, unless they would be longer than a width and a half."""
TIP_WEIGHT = 1.0
"""What the evidence for a tip counts, beside that for one step."""
WORST_STEP, WORST_TIP = -4.0, -5.0
"""The least log-probabilities, since a ribbon may pass under another or end in a heap."""
LENGTHS = (-3.0, -0.8, 0.8, 3.0)
"""The edges, in deviations, of the classes of length. Each has its own best path, which leaves the choice open."""


@compiled()
def _advance(before: Array, gains: Array, turns: Array, totals: Array, choices: Array) -> None:
    """Fill in `totals[k]`, the best path of k steps from a tip that arrives in each cell and direction."""
    n_directions, reach = gains.shape[1], len(turns) // 2
    for step in range(1, len(totals)):
        for cell in range(len(gains)):
            for direction in range(n_directions):
                best, source = np.float32(-1e9), before[cell, direction]
                if source >= 0:
                    for turn in range(len(turns)):
                        earlier = direction + turn - reach
                        earlier += n_directions * ((earlier < 0) - (earlier >= n_directions))
                        value = totals[step - 1, source, earlier] - turns[turn]
                        if value > best:
                            best, choices[step, cell, direction] = value, earlier
                totals[step, cell, direction] = best + gains[cell, direction]


def log_chance(log_odds: Array, worst: float) -> Array:
    """The log-probability, no lower than `worst`."""
    return np.maximum(-np.logaddexp(0, -log_odds), np.float32(worst))


def trace(marks: Marks, ribbon: Ribbon, scene: Scene) -> tuple[list[Array], Array]:
    """Complex midlines in the scene, and the log-probability of each."""
    mask = foreground(scene)
    rows, cols = np.nonzero(mask)
    if not len(rows):
        return [], np.empty(0)
    cells, length = rows + 1j * cols, ribbon.length / ribbon.width * VIEW_WIDTH / CELL
    usual = max(USUAL_STEPS, length * CELL / (1.5 * VIEW_WIDTH))
    stride, longest = length / usual, math.ceil(usual * math.exp(LENGTHS[-1] * min(ribbon.spread, 0.2)))
    rim, moves = math.ceil(stride) + 1, np.round(stride * DIRECTIONS)
    numbers = np.full((mask.shape[0] + 2 * rim, mask.shape[1] + 2 * rim), -1, np.int32)
    numbers[rows + rim, cols + rim] = np.arange(len(cells))
    before = numbers[rows[:, None] + rim - moves.real.astype(int), cols[:, None] + rim - moves.imag.astype(int)]

    middles, tips = marks.scores(scene, cells)
    gains, opposite = log_chance(middles, WORST_STEP), np.roll(np.arange(N_DIRECTIONS), N_DIRECTIONS // 2)
    angles = np.arange(-MAX_TURN, MAX_TURN + 1) * 2 * np.pi / N_DIRECTIONS
    turns = (0.5 * angles**2 / (ribbon.bend**2 * stride * CELL / VIEW_WIDTH + 0.02)).astype(np.float32)
    totals, choices = np.empty((longest, *gains.shape), np.float32), np.zeros((longest, *gains.shape), np.uint8)
    totals[0] = TIP_WEIGHT * log_chance(tips[:, opposite], WORST_TIP)
    _advance(before, gains, turns, totals, choices)

    def path(steps: int, cell: int, direction: int) -> list[int]:
        walked = [cell]
        for step in range(steps, 0, -1):
            cell, direction = before[cell, direction], choices[step, cell, direction]
            walked.append(cell)
        return walked

    seeds, ways = _seeds(mask, middles)
    counts = np.add.outer(np.arange(longest), np.arange(longest)).ravel()
    deviations = np.log(np.maximum(counts, 0.1) / usual) / ribbon.spread
    behind, ahead = totals[:, seeds, ways].T, totals[:, seeds, opposite[ways]].T
    through = (behind[:, :, None] + ahead[:, None] - gains[seeds, ways][:, None, None]).reshape(len(seeds), len(counts))
    found: dict[tuple[complex, ...], tuple[float, Array]] = {}
    for low, high in pairwise(LENGTHS):
        splits = np.flatnonzero((deviations >= low) & (deviations < high))
        values = through[:, splits] - 0.5 * deviations[splits] ** 2
        for seed in np.flatnonzero(values.max(axis=1, initial=-1e9) > 0.75 * WORST_STEP * usual):
            best = int(values[seed].argmax())
            first, second = divmod(int(splits[best]), longest)
            line = cells[
                path(first, seeds[seed], ways[seed])[::-1] + path(second, seeds[seed], opposite[ways[seed]])[1:]
            ]
            key = tuple(np.sort(np.round(np.array([line[0], line[-1], line.mean()]) / 3)).tolist())
            if values[seed, best] > found.get(key, (-np.inf,))[0]:
                found[key] = float(values[seed, best]), CELL * line
    return [line for _, line in found.values()], np.array([value / usual for value, _ in found.values()])


def _seeds(mask: Array, middles: Array) -> tuple[Array, Array]:
    """The cells and directions at which a midline is likelier than anywhere next to them."""
    volume = np.full((*mask.shape, N_DIRECTIONS // 2), -1e9, np.float32)
    volume[mask] = own = middles[:, : N_DIRECTIONS // 2]
    near = cv2.dilate(volume, None)[mask]
    cells, ways = np.nonzero((own >= np.max([near, np.roll(near, 1, 1), np.roll(near, -1, 1)], axis=0)) & (own > -1))
    return cells, ways
