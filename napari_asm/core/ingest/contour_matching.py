"""Bringing contours onto a reference: where each starts, which way it runs, and how it is stretched.

Contours are `N_SAMPLES` equidistant complex points here, centred and of unit size, one contour a row.
"""

import math
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.stats.outliers import mirror_fits_better

N_SAMPLES = 128
REACH = N_SAMPLES // 8
"""How many samples a point may slide from where equal spacing would put it."""
TURNED, UPRIGHT = 0.004, 0.4
"""What a quarter turn costs, in squared relative distance, in a set that needs turning and in one that does not."""
TANGENT_WEIGHT, TURN_WEIGHT, STRETCH_COST = 0.7, 1.0, 0.02
"""In sliding, what a sample's direction, its turn and a step out of pace cost beside its squared distance."""
TURNING_GAIN, LEAST_SPREAD = 3.5, 0.0005
"""A set is turned freely if that makes its spread this many times smaller, beyond a spread that noise alone gives."""


@dataclass(frozen=True, eq=False)
class ContourMatch:
    """A contour is walked `backward` or not from its sample `start`. `aligned` are those samples on the reference."""

    backward: Array
    start: Array
    aligned: Array
    turn: Array
    distance: Array


def normalised(samples: Array) -> Array:
    centred = samples - samples.mean(axis=-1, keepdims=True)
    return centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-12)


def take(samples: Array, indices: Array, closed: bool) -> Array:
    """Samples along the last axis, which goes round a closed contour and stops at the ends of an open one."""
    return samples.take(indices, axis=-1, mode="wrap" if closed else "clip")


def match_contours(
    samples: Array, reference: Array, closed: bool, turn_cost: float, mirrors: bool = False
) -> ContourMatch:
    """The best start of each closed, clockwise contour, or direction of each open one, under a similarity.

    A closed contour is walked backward only if `mirrors` is set and its mirror image fits far better.
    """
    reverse = take(samples, -np.arange(N_SAMPLES) - (not closed), closed=True)
    ways = np.stack([samples, reverse.conj() if closed else reverse], axis=1)
    if closed:
        products = np.fft.ifft(np.fft.fft(ways) * np.fft.fft(reference).conj()) / N_SAMPLES
    else:
        products = (ways @ reference.conj())[..., None] / N_SAMPLES
    distances = 1 - np.abs(products) ** 2
    costs = distances + turn_cost * (1 - np.cos(np.angle(products)))
    if closed:
        plain, mirrored = distances.min(axis=2).T
        backward = mirrors & mirror_fits_better(*np.sqrt(np.maximum([plain, mirrored], 0)))
        costs[:, 1] = distances[:, 1]
    else:
        backward = costs[:, 1, 0] < costs[:, 0, 0]
    rows, way = np.arange(len(samples)), backward.astype(int)
    start = costs[rows, way].argmin(axis=1)
    turn = np.exp(1j * np.angle(products[rows, way, start]))
    walked = np.take_along_axis(ways[rows, way], (start[:, None] + np.arange(N_SAMPLES)) % N_SAMPLES, axis=1)
    return ContourMatch(backward, start, walked / turn[:, None], turn, distances[rows, way, start])


def choose_turn_cost(samples: Array, reference: Array, closed: bool) -> float:
    """A roundish object fits a little better at some chance angle, so a set is turned freely only for a large gain."""
    spreads = []
    for cost in (UPRIGHT, TURNED):
        mean = normalised(
            match_contours(samples, reference, closed, cost).aligned.mean(axis=0) + reference / len(samples)
        )
        spreads.append(match_contours(samples, mean, closed, cost).distance.mean())
    return TURNED if spreads[0] > TURNING_GAIN * spreads[1] + LEAST_SPREAD else UPRIGHT


def most_typical(samples: Array, closed: bool) -> Array:
    """Of a few contours from across the set, the one nearest to the others."""
    candidates = samples[:: math.ceil(len(samples) / 12)]
    return min(candidates, key=lambda one: np.median(match_contours(candidates, one, closed, TURNED).distance))


def slide(aligned: Array, reference: Array, closed: bool) -> Array:
    """For each reference sample, the index of each contour's sample that matches it in place and direction.

    Dynamic time warping within `REACH`. A closed contour is walked a little more than once, so its ends agree.
    """
    lead = N_SAMPLES // 4 if closed else 0
    steps, offsets = np.arange(-lead, N_SAMPLES + lead), np.arange(-REACH, REACH + 1)
    own, wanted = _described(aligned, closed), _described(reference[None], closed)[0]
    window = np.arange(N_SAMPLES)[:, None] + offsets
    window = window % N_SAMPLES if closed else window.clip(0, N_SAMPLES - 1)
    costs = ((own**2).sum(-1)[:, None] - 2 * wanted @ own.transpose(0, 2, 1))[:, np.arange(N_SAMPLES)[:, None], window]
    costs = np.ascontiguousarray(costs.transpose(1, 2, 0))
    totals = np.full((len(steps) + 1, len(offsets) + 2, len(aligned)), np.inf, np.float32)
    totals[0, 1:-1] = 0 if closed else np.where(offsets == 0, 0, np.inf)[:, None]
    for row, step in enumerate(steps):
        sideways = np.minimum(totals[row, :-2], totals[row, 2:]) + STRETCH_COST
        totals[row + 1, 1:-1] = np.minimum(totals[row, 1:-1], sideways) + costs[step % N_SAMPLES]
    return (_trace_back(totals, closed) - 1 - REACH + steps)[:, lead : lead + N_SAMPLES]


def _trace_back(totals: Array, closed: bool) -> Array:
    cases, moves = np.arange(totals.shape[2]), np.array([[0], [-1], [1]])
    path = np.empty((len(totals) - 1, len(cases)), int)
    path[-1] = totals[-1].argmin(axis=0) if closed else REACH + 1
    for row in range(len(path) - 1, 0, -1):
        before = totals[row, path[row] + moves, cases] + STRETCH_COST * np.abs(moves)
        path[row - 1] = path[row] + moves[before.argmin(axis=0), 0]
    return path.T


def _described(samples: Array, closed: bool) -> Array:
    """Each sample's position, direction and turn, weighted, as five numbers."""
    index = np.arange(N_SAMPLES)
    chords = take(samples, index + 1, closed) - take(samples, index - 1, closed)
    chords = chords / np.maximum(np.abs(chords), 1e-12)
    turns = np.angle(take(chords, index + 2, closed) * take(chords, index - 2, closed).conj())
    tangents, turns = np.sqrt(TANGENT_WEIGHT) * chords, np.sqrt(TURN_WEIGHT) * turns
    return np.stack([samples.real, samples.imag, tangents.real, tangents.imag, turns], axis=-1).astype(np.float32)
