"""Polygons with as many vertices as each other, which were begun at different corners or drawn the other way round."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.ingest.contour_matching import normalised

MISFIT, GAIN = 0.05, 0.5
"""Another start is certain if the given one misfits by this share of the size, and it leaves this part of that."""
GROSS_MISFIT = 0.4
TURN_COST = 0.01
"""What a quarter turn costs in squared distance: enough to choose among the starts of a symmetric polygon."""
TURNED, UPRIGHT = np.radians(40), np.radians(20)
N_REFERENCES = 12


@dataclass(frozen=True)
class Start:
    """The order of a polygon's vertices that matches the others best. If not `certain`, it may only be turned."""

    order: tuple[int, ...]
    certain: bool


def find_starts(polygons: Array, n_known: int = 0) -> list[Start | None]:
    """For each of the (n_polygons, n, 2) polygons, a better order of its vertices, or None if it has the usual one.

    The last `n_known` have the right order, if any are known to.
    """
    points = normalised(to_complex(polygons))
    trusted = points[-n_known:]
    few = trusted[:: max(len(trusted) // N_REFERENCES, 1)]
    reference = min(few, key=lambda one: np.sqrt(_misfits(few, one)[2][:, 0, 0]).sum())
    distances, angles, costs = _misfits(points, reference)
    mirrored = _misfits(points.conj(), reference)[0][:, 0, 0]
    starts: list[Start | None] = []
    for own, turns, cost, as_mirror in zip(distances, angles, costs, mirrored, strict=True):
        backward, shift = best = np.unravel_index(cost.argmin(), cost.shape)
        order = tuple(np.roll(np.arange(len(reference))[:: -1 if backward else 1], -shift).tolist())
        fits_better = own[0, 0] > MISFIT and own[best] < GAIN * min(own[0, 0], as_mirror)
        # An upright outline that starts at its top is right, even if a turned one would fit better.
        certain = fits_better and (turns[0, 0] > min(UPRIGHT, turns[best]) or own[0, 0] > GROSS_MISFIT)
        possible = turns[0, 0] > TURNED and turns[best] < UPRIGHT and own[best] < 1.3 * own[0, 0] + 0.01
        starts.append(Start(order, bool(certain)) if certain or possible else None)
    return starts


def _misfits(points: Array, reference: Array) -> tuple[Array, Array, Array]:
    """(n_polygons, 2 ways, n starts): the Procrustes distance from the reference, the angle to it, and their cost."""
    ways = np.stack([points, points[:, ::-1]], axis=1)
    products = np.fft.ifft(np.fft.fft(ways) * np.fft.fft(reference).conj()) / len(reference)
    squared, angles = np.maximum(1 - np.abs(products) ** 2, 0), np.abs(np.angle(products))
    return np.sqrt(squared), angles, squared + TURN_COST * (1 - np.cos(angles))
