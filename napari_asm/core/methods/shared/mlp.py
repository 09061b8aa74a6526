"""A classifier with one hidden layer, small enough to train in a fraction of a second."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array

BATCH, RATE, DECAY = 256, 0.012, 0.02
"""The batch, first learning rate and weight decay of AdamW. Whitened features allow so high a rate."""


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron whose log-odds are `max(features @ hidden + hidden_bias, 0) @ output + output_bias`."""

    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: float

    def log_odds(self, features: Array) -> Array:
        return self.finish(features @ self.hidden)

    def finish(self, product: Array) -> Array:
        """The log-odds from `features @ hidden`, which is overwritten."""
        product += self.hidden_bias
        return np.maximum(product, 0, out=product) @ self.output + np.float32(self.output_bias)


def whitening(sample: Array, floor: float, least_spread: float) -> tuple[Array, Array]:
    """The mean and matrix that decorrelate features. `floor` is added to each variance, so noise is not blown up."""
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + least_spread
    some = (sample - mean) / spread
    variances, axes = np.linalg.eigh(some.T @ some / len(some))
    return mean, (axes / np.sqrt(variances + floor) / spread[:, None]).astype(np.float32)


class AdamW:
    """Adam with decoupled weight decay, whose `rate` falls to zero over `n_steps`. It changes `weights` in place."""

    def __init__(self, weights: Array, n_steps: int, rate: float, decay: float) -> None:
        self._weights, self._n_steps, self._rate, self._decay = weights, n_steps, rate, decay
        self._momentum, self._power = np.zeros((2, *weights.shape), np.float32)
        self._step = 0

    def step(self, gradient: Array) -> None:
        """Take one step down the gradient."""
        self._momentum += 0.1 * (gradient - self._momentum)
        self._power += max(0.01, 1 / (self._step + 1)) * (gradient * gradient - self._power)
        move = self._momentum / (np.sqrt(self._power) + 1e-6) + self._decay * self._weights
        self._weights -= self._rate * (1 - self._step / self._n_steps) * move
        self._step += 1


def train_network(features: Array, labels: Array, n_hidden: int, n_steps: int, rng: np.random.Generator) -> Network:
    """Minimise the cross-entropy with AdamW, on partly whitened features, for which few steps suffice."""
    order = rng.permutation(len(features))[: n_steps * BATCH]
    mean, whiten = whitening(features[order[:8000]], 0.05, 1e-4)
    inputs = np.ones((len(order), len(mean) + 1), np.float32)
    inputs[:, :-1], labels = (features[order] - mean) @ whiten, labels[order].astype(np.float32)

    n_first = inputs.shape[1] * n_hidden
    weights = (rng.standard_normal(n_first + n_hidden + 1) * 0.06).astype(np.float32)
    gradient, optimiser = np.zeros_like(weights), AdamW(weights, n_steps, RATE, DECAY)
    hidden, output = weights[:n_first].reshape(-1, n_hidden), weights[n_first:-1]
    for step in range(n_steps):
        start = step * BATCH % max(len(inputs) - BATCH, 1)
        batch = inputs[start : start + BATCH]
        active = np.maximum(batch @ hidden, 0)
        error = 0.5 + 0.5 * np.tanh(0.5 * (active @ output + weights[-1])) - labels[start : start + BATCH]
        gradient[:n_first] = ((batch.T @ ((active > 0) * error[:, None])) * output).ravel()
        gradient[n_first:-1], gradient[-1] = error @ active, error.sum()
        optimiser.step(gradient)
    first = whiten @ hidden[:-1]
    return Network(first, hidden[-1] - mean @ first, output.copy(), float(weights[-1]))
