"""Compactness, generalisation and specificity of a shape model, by the number of its modes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.progress import Progress, silent
from napari_asm.core.stats.shape_space import ShapeSpace, all_modes, mode_scores

MOST_MODES = 30
"""The curves are flat well before this."""
N_RANDOM_SHAPES = 1000
"""Enough to give the specificity to about 1 %."""


@dataclass(frozen=True, eq=False)
class Quality:
    """A shape model's quality, with entry i for its first i + 1 modes. Distances are Procrustes distances.

    `compactness` is the part of the variance explained. `generalisation` is the mean distance from a held-out shape
    to its reconstruction, NaN if none can be held out. `specificity` is the mean distance from a random shape of
    the model to the nearest real one.
    """

    compactness: Array
    generalisation: Array
    specificity: Array


def model_quality(space: ShapeSpace, folds: Sequence[Array], seed: int = 0, progress: Progress = silent) -> Quality:
    """Judge the space's model. `folds` lists the shapes that are held out together."""
    n_modes = min(space.model.n_modes, MOST_MODES)
    compactness = np.cumsum(space.model.variances[:n_modes]) / max(space.model.total_variance, 1e-300)
    errors = np.full((len(space.scores), n_modes), np.nan)
    for number, held_out in enumerate(folds if len(folds) > 1 and n_modes else ()):
        progress("Leaving cases out", number / len(folds))
        errors[held_out] = _reconstruction_errors(space.scores[..., None], held_out, n_modes)
    return Quality(compactness, errors.mean(axis=0), _specificity(space, n_modes, seed))


def _reconstruction_errors(coordinates: Array, held_out: Array, n_modes: int) -> Array:
    """The held-out shapes' distances from their reconstructions. Scores on all modes serve as their coordinates."""
    model = all_modes(np.delete(coordinates, held_out, axis=0))
    squares = np.pad(mode_scores(model, coordinates[held_out]) ** 2, ((0, 0), (0, n_modes)))[:, :n_modes]
    whole = ((coordinates[held_out] - model.mean) ** 2).sum(axis=(1, 2))
    return np.sqrt(np.maximum(whole[:, None] - np.cumsum(squares, axis=1), 0))


def _specificity(space: ShapeSpace, n_modes: int, seed: int) -> Array:
    """The specificity, from distances between scores: the real shapes lie in the span of all modes."""
    drawn = np.random.default_rng(seed).normal(size=(N_RANDOM_SHAPES, n_modes)) * space.model.variances[:n_modes] ** 0.5
    squares = np.tile((space.scores**2).sum(axis=1), (N_RANDOM_SHAPES, 1))
    means = np.empty(n_modes)
    for mode in range(n_modes):
        squares += drawn[:, [mode]] * (drawn[:, [mode]] - 2 * space.scores[:, mode])
        means[mode] = np.sqrt(np.maximum(squares.min(axis=1), 0)).mean()
    return means
