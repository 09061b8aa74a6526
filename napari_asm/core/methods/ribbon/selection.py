"""Choosing the midlines that together explain an image's foreground: a set cover, solved by local search."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import sparse

from napari_asm.core.arrays import Array, from_complex
from napari_asm.core.methods.ribbon.marks import CELL, VIEW_WIDTH
from napari_asm.core.methods.ribbon.midline import Ribbon

PRICE = 0.15
"""What an object costs, as a share of the foreground that a usual one explains."""
PATH_WEIGHT = 0.3
"""What a path's log-probability per step counts beside that."""
SHARING = 1.0
"""What foreground costs that two objects claim."""


def choose(ribbon: Ribbon, chances: Array, midlines: Sequence[Array], scores: Array) -> list[int]:
    """The numbers of the chosen complex midlines, given each cell's probability of being inside."""
    if not midlines:
        return []
    thickness = round(0.8 * VIEW_WIDTH / CELL)
    cells = [_covered(midline / CELL, chances.shape, thickness) for midline in midlines]
    starts = np.cumsum([0, *map(len, cells)])
    cover = sparse.csr_array(
        (np.ones(starts[-1], np.float32), np.concatenate(cells), starts), (len(cells), chances.size)
    )
    area = ribbon.length / ribbon.width * VIEW_WIDTH / CELL * (thickness + 1)
    worth = cover @ (1.5 * chances.ravel() - 0.5) / area + PATH_WEIGHT * scores - PRICE
    useful = np.flatnonzero(worth > 0)
    clashes = (cover[useful] * chances.ravel()).tocsr() @ cover[useful].T * (SHARING / area)
    n_groups, groups = sparse.csgraph.connected_components(clashes)
    chosen = []
    for members in (np.flatnonzero(groups == group) for group in range(n_groups)):
        chosen += useful[members[_best_subset(worth[useful[members]], clashes[members][:, members].toarray())]].tolist()
    return chosen


def _covered(midline: Array, size: tuple[int, ...], thickness: int) -> Array:
    """The flat indices of the cells under a thick line."""
    points = from_complex(midline).round().astype(np.int32)
    low, high = np.maximum(points.min(axis=0) - thickness, 0), np.minimum(points.max(axis=0) + thickness + 1, size)
    rows, cols = np.nonzero(
        cv2.polylines(np.zeros(high - low, np.uint8), [(points - low)[:, ::-1].copy()], False, 1, thickness)
    )
    return (rows + low[0]) * size[1] + cols + low[1]


def _best_subset(worth: Array, clashes: Array) -> Array:
    """The items of most worth, less each pair's clash. Each in turn is forced in, and kept if that pays."""
    np.fill_diagonal(clashes, 0)

    def settled(taken: Array, forced: int) -> tuple[float, Array]:
        gains = worth - taken @ clashes
        while True:
            changes = np.where(taken, -gains, gains)
            changes[forced] = 0
            if changes[best := int(changes.argmax())] <= 1e-6:
                return float(taken @ (worth + gains)) / 2, taken
            gains += clashes[best] * (1 if taken[best] else -1)
            taken[best] = not taken[best]

    value, taken = 0.0, np.zeros(len(worth), bool)
    for _ in range(3):
        before = value
        for item in np.argsort(-worth).tolist():
            trial = taken & (clashes[item] < 0.2)
            trial[item] = True
            value, taken = max((value, taken), settled(trial, item), key=lambda option: option[0])
        if value <= before + 1e-6:
            break
    return taken
