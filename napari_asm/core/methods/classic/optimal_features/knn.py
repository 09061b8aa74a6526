"""The weighted nearest-neighbour classifier (van Ginneken 2002, section IV-B), by exhaustive search.

With a thousand samples in up to ten dimensions this is many times faster than `scipy.spatial.KDTree`.
"""

import math

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.classic.optimal_features.simd import N_LANES, classify


def to_blocks(queries: Array) -> Array:
    """(..., n_features, n) queries as (..., n_blocks, n_features, N_LANES), padded with zeros."""
    *leading, n_queries = queries.shape
    padded = np.zeros((*leading, math.ceil(n_queries / N_LANES) * N_LANES), np.float32)
    padded[..., :n_queries] = queries
    return np.ascontiguousarray(padded.reshape(*leading, -1, N_LANES).swapaxes(-2, -3))


def probabilities(samples: Array, labels: Array, queries: Array, n_neighbours: int) -> Array:
    """One classifier's probability of label 1 for (n, n_features) queries, from (n_samples, n_features) samples."""
    blocks = to_blocks(queries.T)[None]
    shares = np.empty((1, blocks.shape[1], N_LANES), np.float32)
    stacked, marks = np.ascontiguousarray(samples[None], np.float32), labels[None].astype(np.uint8)
    classify(stacked, marks, *np.array(samples.shape)[:, None], blocks, (0,) * n_neighbours, shares)
    return shares.ravel()[: len(queries)]
