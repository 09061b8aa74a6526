"""A network with two hidden layers and several logistic outputs, small enough to train in a second."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.shared.mlp import BATCH, AdamW, whitening

HIDDEN = (128, 64)
RATE, DECAY = 0.006, 0.1
WHITENING, LEAST_SPREAD = 0.7, 0.05
"""See `whitening`. Whitening less than in a plane keeps the voxels' noise small."""


@dataclass(frozen=True, eq=False)
class Layers:
    """Each matrix has its bias as a last row. All layers but the last are rectified."""

    matrices: tuple[Array, ...]

    def activations(self, features: Array) -> list[Array]:
        """The features, what each hidden layer makes of them, and the outputs' chances."""
        values = [features]
        for matrix in self.matrices:
            if len(values) > 1:
                np.maximum(values[-1], 0, out=values[-1])
            values.append(values[-1] @ matrix[:-1])
            values[-1] += matrix[-1]
        values[-1] = 0.5 + 0.5 * np.tanh(0.5 * values[-1])
        return values


def train_layers(features: Array, labels: Array, n_steps: int, rng: np.random.Generator) -> Layers:
    """Minimise the cross-entropy with AdamW, on partly whitened features. They are overwritten."""
    mean, whiten = whitening(features[rng.integers(len(features), size=6000)], WHITENING, LEAST_SPREAD)
    for start in range(0, len(features), 4096):
        features[start : start + 4096] = (features[start : start + 4096] - mean) @ whiten

    sizes = [(inputs + 1, outputs) for inputs, outputs in pairwise((len(mean), *HIDDEN, labels.shape[1]))]
    ends = np.cumsum([rows * cols for rows, cols in sizes])
    weights, gradient = np.zeros((2, ends[-1]), np.float32)
    matrices, slopes = (
        [m.reshape(s) for m, s in zip(np.split(a, ends[:-1]), sizes, strict=True)] for a in (weights, gradient)
    )
    for matrix in matrices:
        matrix[:-1] = rng.standard_normal(matrix[:-1].shape) * 0.7 / np.sqrt(len(matrix))
    layers, optimiser = Layers(tuple(matrices)), AdamW(weights, n_steps, RATE, DECAY)
    order = np.resize(rng.permutation(len(features)), (n_steps, BATCH))
    for rows in order:
        values = layers.activations(features[rows])
        error = values.pop() - labels[rows]
        for depth in reversed(range(len(matrices))):
            np.matmul(values[depth].T, error, out=slopes[depth][:-1])
            slopes[depth][-1] = error.sum(axis=0)
            if depth:
                error = (error @ matrices[depth][:-1].T) * (values[depth] > 0)
        optimiser.step(gradient)
    first = whiten @ matrices[0][:-1]
    return Layers((np.vstack([first, matrices[0][-1] - mean @ first]), *matrices[1:]))
