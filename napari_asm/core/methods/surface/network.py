"""A network with two hidden layers and several logistic outputs, small enough to train in a second."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_asm.core.arrays import Array

BATCH = 256
HIDDEN = (128, 64)
RATE, DECAY = 0.006, 0.1
WHITENING = 0.7
"""Added to the variances of the standardised features' principal components before they are evened out."""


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
    some = features[rng.integers(len(features), size=6000)]
    mean, spread = some.mean(axis=0), some.std(axis=0) + 0.05
    some = (some - mean) / spread
    variances, axes = np.linalg.eigh(some.T @ some / len(some))
    whiten = (axes / np.sqrt(variances + WHITENING) / spread[:, None]).astype(np.float32)
    for start in range(0, len(features), 4096):
        features[start : start + 4096] = (features[start : start + 4096] - mean) @ whiten

    sizes = [(inputs + 1, outputs) for inputs, outputs in pairwise((len(mean), *HIDDEN, labels.shape[1]))]
    ends = np.cumsum([rows * cols for rows, cols in sizes])
    weights, gradient, momentum, power = np.zeros((4, ends[-1]), np.float32)
    matrices, slopes = (
        [m.reshape(s) for m, s in zip(np.split(a, ends[:-1]), sizes, strict=True)] for a in (weights, gradient)
    )
    for matrix in matrices:
        matrix[:-1] = rng.standard_normal(matrix[:-1].shape) * 0.7 / np.sqrt(len(matrix))
    layers = Layers(tuple(matrices))
    order = np.resize(rng.permutation(len(features)), (n_steps, BATCH))
    for step, rows in enumerate(order):
        values = layers.activations(features[rows])
        error = values.pop() - labels[rows]
        for depth in reversed(range(len(matrices))):
            np.matmul(values[depth].T, error, out=slopes[depth][:-1])
            slopes[depth][-1] = error.sum(axis=0)
            if depth:
                error = (error @ matrices[depth][:-1].T) * (values[depth] > 0)
        momentum += 0.1 * (gradient - momentum)
        power += max(0.01, 1 / (step + 1)) * (gradient * gradient + 1e-12 - power)
        weights -= RATE * (1 - step / n_steps) * (momentum / np.sqrt(power) + DECAY * weights)
    first = whiten @ matrices[0][:-1]
    return Layers((np.vstack([first, matrices[0][-1] - mean @ first]), *matrices[1:]))
