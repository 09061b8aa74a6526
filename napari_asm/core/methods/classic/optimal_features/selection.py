"""Sequential forward and backward feature selection (van Ginneken 2002, section IV-B).

A set's error is the summed squared difference between the validation samples' probabilities and their labels,
which is less noisy than a count of the misclassified.
"""

import math
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.classic.optimal_features.knn import probabilities, to_blocks
from napari_asm.core.methods.classic.optimal_features.simd import N_LANES, best_addition, squared_distances

FEATURE_PRICE = 0.04
"""The part of the error that a feature must remove to be worth having. Smaller gains are luck on the validation set."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """(n, n_features) standardised samples, and whether each is inside."""

    samples: Array
    inside: Array


def select_features(training: Labelled, validation: Labelled, max_features: int, n_neighbours: int) -> list[int]:
    """The features with which `training` classifies `validation` best."""
    chosen, error = select_forward(training, validation, max_features, n_neighbours)
    return select_backward(training, validation, chosen, error, n_neighbours)


def select_forward(
    training: Labelled, validation: Labelled, max_features: int, n_neighbours: int
) -> tuple[list[int], float]:
    """Add the best feature again and again; return the best set on the way, and its error.

    Validation samples are tried hardest first, which rules out a poor candidate soonest.
    """
    samples, labels = np.ascontiguousarray(training.samples.T, np.float32), training.inside.astype(np.uint8)
    squares = np.empty((math.ceil(len(validation.inside) / N_LANES), len(labels), N_LANES), np.float32)
    chosen: list[int] = []
    history, hardness = [], np.zeros(len(validation.inside))
    for _ in range(min(max_features, len(samples))):
        order = np.argsort(-hardness, kind="stable")
        queries, truth = to_blocks(validation.samples[order].T), validation.inside[order]
        squared_distances(samples, queries, np.array(chosen, np.int64), squares)
        errors = np.zeros(len(samples))
        errors[chosen] = np.inf
        feature, shares = best_addition(samples, labels, queries, truth, squares, errors, (0,) * n_neighbours)
        hardness[order] = hardness[order] / 2 + np.abs(shares.ravel()[: len(truth)] - truth)
        chosen.append(feature)
        history.append(float(errors[feature]))
        if history[-1] == 0:
            break
    best = int(np.argmin(np.array(history) * (1 + FEATURE_PRICE * np.arange(len(history)))))
    return chosen[: best + 1], history[best]


def select_backward(
    training: Labelled, validation: Labelled, chosen: list[int], error: float, n_neighbours: int
) -> list[int]:
    """Remove features for as long as that lowers the error."""

    def error_with(features: list[int]) -> float:
        samples, queries = training.samples[:, features], validation.samples[:, features]
        return float(((probabilities(samples, training.inside, queries, n_neighbours) - validation.inside) ** 2).sum())

    while len(chosen) > 1 and error > 0:
        trimmed = [[feature for feature in chosen if feature != left_out] for left_out in chosen]
        errors = [error_with(features) for features in trimmed]
        if min(errors) >= error:
            break
        chosen, error = trimmed[int(np.argmin(errors))], min(errors)
    return chosen
