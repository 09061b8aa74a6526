"""Sequential forward and backward feature selection (van Ginneken 2002, section IV-B)."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.papers.knn import best_addition, probabilities, squared_distances, to_blocks
from napari_asm.core.papers.lanes import N_LANES

TAKEN = 2**40


@dataclass(frozen=True, eq=False)
class Labelled:
    """(n, n_features) standardised samples, and whether each is inside."""

    samples: Array
    inside: Array


def select_features(training: Labelled, validation: Labelled, max_features: int, n_neighbours: int) -> list[int]:
    """The features with which the fewest validation samples are misclassified. A tie goes to the smaller set."""
    chosen, errors = select_forward(training, validation, max_features, n_neighbours)
    return select_backward(training, validation, chosen, errors, n_neighbours)


def select_forward(
    training: Labelled, validation: Labelled, max_features: int, n_neighbours: int
) -> tuple[list[int], int]:
    """Add the best feature again and again; return the best set on the way, and its number of errors.

    Validation samples are tried hardest first, which rules out a poor candidate soonest.
    """
    samples, labels = np.ascontiguousarray(training.samples.T, np.float32), training.inside.astype(np.uint8)
    squares = np.empty((-(-len(validation.inside) // N_LANES), len(labels), N_LANES), np.float32)
    chosen: list[int] = []
    history, hardness = [], np.zeros(len(validation.inside))
    for _ in range(min(max_features, len(samples))):
        order = np.argsort(-hardness, kind="stable")
        queries, truth = to_blocks(validation.samples[order].T), validation.inside[order]
        squared_distances(samples, queries, np.array(chosen, np.int64), squares)
        errors = np.zeros(len(samples), np.int64)
        errors[chosen] = TAKEN
        feature, shares = best_addition(samples, labels, queries, truth, squares, errors, (0,) * n_neighbours)
        hardness[order] = hardness[order] / 2 + np.abs(shares.ravel()[: len(truth)] - truth)
        chosen.append(feature)
        history.append(int(errors[feature]))
        if history[-1] == 0:
            break
    return chosen[: int(np.argmin(history)) + 1], min(history)


def select_backward(
    training: Labelled, validation: Labelled, chosen: list[int], errors: int, n_neighbours: int
) -> list[int]:
    """Remove features for as long as that lowers the number of errors."""

    def errors_with(features: list[int]) -> int:
        samples, queries = training.samples[:, features], validation.samples[:, features]
        return int(((probabilities(samples, training.inside, queries, n_neighbours) > 0.5) != validation.inside).sum())

    while len(chosen) > 1 and errors > 0:
        trimmed = [[feature for feature in chosen if feature != left_out] for left_out in chosen]
        counts = [errors_with(features) for features in trimmed]
        if min(counts) >= errors:
            break
        chosen, errors = trimmed[int(np.argmin(counts))], min(counts)
    return chosen
