"""The weighted nearest-neighbour classifier (van Ginneken 2002, section IV-B), by exhaustive vector arithmetic.

With a thousand samples in up to ten dimensions this beats a tree. Queries come in blocks of `N_LANES`. A sample's
label travels in the lowest bit of its squared distance, so that no indices need be kept. The number of neighbours
is given as the length of the tuple `slots`, which makes it a constant of the compiled code.
"""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled
from napari_asm.core.methods.classic.optimal_features.simd import (
    N_LANES,
    add_square,
    infinities,
    keep_smallest,
    load,
    repeat,
    store,
)

Slots = tuple[int, ...]


def to_blocks(queries: Array) -> Array:
    """(..., n_features, n) queries as (..., n_blocks, n_features, N_LANES), padded with zeros."""
    *leading, n_queries = queries.shape
    padded = np.zeros((*leading, -(-n_queries // N_LANES) * N_LANES), np.float32)
    padded[..., :n_queries] = queries
    return np.ascontiguousarray(padded.reshape(*leading, -1, N_LANES).swapaxes(-2, -3))


@compiled()
def _vote(nearest: Array, shares: Array) -> None:
    """Label 1's share of the votes exp(-d^2), from (k, N_LANES) sorted, labelled squared distances."""
    for lane in range(N_LANES):
        total, inside = np.float32(0), np.float32(0)
        for slot in range(len(nearest)):
            weight = np.exp(nearest[0, lane] - nearest[slot, lane])
            total += weight
            inside += weight * np.float32(np.float32(nearest[slot, lane]).view(np.int32) & 1)
        shares[lane] = inside / total


@compiled()
def classify(
    samples: Array, labels: Array, n_samples: Array, n_features: Array, queries: Array, slots: Slots, shares: Array
) -> None:
    """Fill `shares` (n_classifiers, n_blocks, N_LANES) with the probability of label 1, for several classifiers.

    Classifier c uses `samples[c, :n_samples[c], :n_features[c]]` on the blocks `queries[c]`.
    """
    nearest = np.empty((len(slots), N_LANES), np.float32)
    for c in range(len(samples)):
        own, own_labels, width = samples[c], labels[c], n_features[c]
        for block in range(queries.shape[1]):
            lanes, smallest = queries[c, block], infinities(slots)
            for sample in range(n_samples[c]):
                squares = repeat(0)
                for feature in range(width):
                    squares = add_square(squares, load(lanes, feature), own[sample, feature])
                smallest = keep_smallest(smallest, squares, own_labels[sample])
            for slot in range(len(slots)):
                store(nearest, slot, smallest[slot])
            _vote(nearest, shares[c, block])


def probabilities(samples: Array, labels: Array, queries: Array, n_neighbours: int) -> Array:
    """One classifier's probability of label 1 for (n, n_features) queries, from (n_samples, n_features) samples."""
    blocks = to_blocks(queries.T)[None]
    shares = np.empty((1, blocks.shape[1], N_LANES), np.float32)
    stacked, marks = np.ascontiguousarray(samples[None], np.float32), labels[None].astype(np.uint8)
    classify(stacked, marks, *np.array(samples.shape)[:, None], blocks, (0,) * n_neighbours, shares)
    return shares.ravel()[: len(queries)]


@compiled()
def squared_distances(samples: Array, queries: Array, chosen: Array, squares: Array) -> None:
    """Fill `squares` (n_blocks, n_samples, N_LANES) from the `chosen` rows of (n_features, n_samples) samples."""
    for block in range(len(queries)):
        lanes, own = queries[block], squares[block]
        for sample in range(samples.shape[1]):
            total = repeat(0)
            for feature in chosen:
                total = add_square(total, load(lanes, feature), samples[feature, sample])
            store(own, sample, total)


@compiled()
def best_addition(
    samples: Array, labels: Array, queries: Array, truth: Array, squares: Array, errors: Array, slots: Slots
) -> tuple[int, Array]:
    """The feature whose term, added to `squares`, gives the least squared error, and its probabilities.

    `errors` starts at 0, or at infinity for a feature that is not on offer. The candidate with the least
    error so far always gets the next block, so the first to finish is the best and the others stop short.
    """
    nearest = np.empty((len(slots), N_LANES), np.float32)
    shares = np.empty((len(samples), len(queries), N_LANES), np.float32)
    done = np.zeros(len(samples), np.int64)
    while True:
        feature = 0
        for other in range(len(errors)):
            if errors[other] < errors[feature]:
                feature = other
        block = done[feature]
        if block == len(queries):
            return feature, shares[feature]
        lanes, own, values, smallest = (
            load(queries[block], feature),
            squares[block],
            samples[feature],
            infinities(slots),
        )
        for sample in range(len(values)):
            smallest = keep_smallest(smallest, add_square(load(own, sample), lanes, values[sample]), labels[sample])
        for slot in range(len(slots)):
            store(nearest, slot, smallest[slot])
        _vote(nearest, shares[feature, block])
        for lane in range(min(N_LANES, len(truth) - block * N_LANES)):
            errors[feature] += (shares[feature, block, lane] - truth[block * N_LANES + lane]) ** 2
        done[feature] += 1
