"""Training the classifiers with optimal features (van Ginneken 2002, section IV-C)."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.classic.mahalanobis import learn_gaussians
from napari_asm.core.methods.classic.optimal_features.classifiers import Classifiers
from napari_asm.core.methods.classic.optimal_features.features import FeatureBank
from napari_asm.core.methods.classic.optimal_features.grids import grid_labels, grid_offsets
from napari_asm.core.methods.classic.optimal_features.knn import probabilities
from napari_asm.core.methods.classic.optimal_features.selection import Labelled, select_features
from napari_asm.core.methods.classic.settings import OptimalFeatureSettings
from napari_asm.core.methods.classic.training_samples import CanvasSet
from napari_asm.core.progress import Progress, portion
from napari_asm.core.threads import map_threads

SELECTION_SAMPLES = 500
"""The most in either half during selection, whose cost is their product. Forty cases fill both."""
VOTE_WIDTH = 4
"""The unit of distance, in standard deviations. At 1, exp(-d^2) would leave the vote to the nearest neighbour."""
SMALLEST_SPREAD = 1e-6
"""A feature that varies less is float32 rounding, and is not scaled up."""
N_FOLDS = 10
"""For the modelled profile. Nine tenths of the cases classify nearly as all of them do."""


@dataclass(frozen=True, eq=False)
class _Classifier:
    """One probe's part of `Classifiers`. `profiles` holds each case's probabilities along the probe, if wanted."""

    features: Array
    centre: Array
    spread: Array
    samples: Array
    labels: Array
    profiles: Array


def learn_classifiers(placed: CanvasSet, settings: OptimalFeatureSettings, progress: Progress) -> list[Classifiers]:
    """The classifiers of every level, the finest first."""
    bank, probes = FeatureBank(settings.scales, settings.derivative_order), placed.probes
    offsets, cases = grid_offsets(settings.grid_size, settings.n_levels), choose_cases(placed, settings)
    values = _sample_features(placed, cases, bank, settings, portion(progress, 0, 0.3))
    labels = np.stack(list(map_threads(lambda case: grid_labels(probes, placed.shapes[case], offsets), cases)))
    seen = placed.seen[cases]

    def learn(job: tuple[int, int]) -> _Classifier:
        level, probe = job
        own = np.flatnonzero(seen[:, probe])[: settings.max_cases]
        return _learn(np.stack([values[case][level, probe].T for case in own]), labels[own, level, probe], settings)

    jobs, learned = list(product(range(settings.n_levels), range(len(probes.landmarks)))), []
    for classifier in map_threads(learn, jobs):
        learned.append(classifier)
        progress("Selecting features", 0.3 + 0.7 * len(learned) / len(jobs))
    n_probes = len(probes.landmarks)
    return [_stack(bank, learned[start : start + n_probes], settings) for start in range(0, len(jobs), n_probes)]


def choose_cases(placed: CanvasSet, settings: OptimalFeatureSettings) -> list[int]:
    """Shuffled cases, enough to show each landmark `max_cases` times. Folds of one set choose mostly the same."""

    def lot(case: int) -> bytes:
        return hashlib.sha256(f"{settings.seed}".encode() + placed.data.examples[case].shape.tobytes()).digest()

    counts, cases = np.zeros(placed.data.template.n_landmarks, int), []
    for case in sorted(range(len(placed.data)), key=lot):
        if (counts[placed.data.visible[case]] < settings.max_cases).any():
            counts += placed.data.visible[case]
            cases.append(case)
    return cases


def _sample_features(
    placed: CanvasSet, cases: Sequence[int], bank: FeatureBank, settings: OptimalFeatureSettings, progress: Progress
) -> list[Array]:
    """Per case, (n_levels, n_probes, n_features, n_points): the grid's points, then those along the probe."""
    probes, offsets = placed.probes, grid_offsets(settings.grid_size, settings.n_levels)
    every = np.tile(np.arange(len(bank.names)), (settings.n_levels * len(probes.landmarks), 1))

    def take(image: PreparedImage, shape: Array) -> Array:
        steps = (probes.directions(shape) * 2**level for level in range(settings.n_levels))
        lines = np.stack([probes.points(shape, step, settings.profile_half_length) for step in steps])
        points = np.concatenate([shape[probes.landmarks, None] + offsets[:, None], lines], axis=2)
        values = bank.sample(image, points.reshape(len(every), -1, 2), every)
        return values.reshape(*points.shape[:2], *values.shape[1:])

    key = (bank, settings.n_levels, settings.grid_size, settings.profile_half_length)
    return placed.sample(cases, key, take, progress)


def _learn(values: Array, labels: Array, settings: OptimalFeatureSettings) -> _Classifier:
    """One classifier, from (n_cases, n_points, n_features) values and the (n_cases, n_grid) labels of the grid."""
    n_grid = labels.shape[1]
    flat = values[:, :n_grid].reshape(labels.size, -1)
    centre, spread = flat.mean(axis=0), VOTE_WIDTH * np.maximum(flat.std(axis=0), SMALLEST_SPREAD)
    samples, inside = (flat - centre) / spread, labels.ravel()
    halves = (Labelled(samples[half], inside[half]) for half in split_halves(len(labels), n_grid, settings.seed))
    chosen = select_features(next(halves), next(halves), settings.max_features, settings.n_neighbours)
    centre, spread, samples = centre[chosen], spread[chosen], samples[:, chosen]
    profiles = np.empty((0, values.shape[1] - n_grid))
    if settings.cost == "modelled":
        lines = (values[:, n_grid:, chosen] - centre) / spread
        profiles = _held_out_profiles(samples, inside, lines, settings.n_neighbours)
    return _Classifier(np.array(chosen), centre, spread, samples, inside, profiles)


def split_halves(n_cases: int, n_grid: int, seed: int) -> list[Array]:
    """The samples of the training half and of the validation half: whole cases, unless there is only one."""
    indices, middle = np.arange(n_cases * n_grid), (n_cases + 1) // 2 * n_grid
    halves = [indices[:middle], indices[middle:]] if n_cases > 1 else [indices[::2], indices[1::2]]
    rng = np.random.default_rng(seed)
    return [half if len(half) <= SELECTION_SAMPLES else rng.permutation(half)[:SELECTION_SAMPLES] for half in halves]


def _held_out_profiles(samples: Array, inside: Array, lines: Array, n_neighbours: int) -> Array:
    """The probabilities along each case's probe, from a classifier that has not seen that case (section VII)."""
    folds, profiles = np.arange(len(lines)) % N_FOLDS, np.empty(lines.shape[:2])
    for fold in np.unique(folds):
        others = np.repeat((folds != fold) | (len(lines) == 1), len(samples) // len(lines))
        queries = lines[folds == fold].reshape(-1, lines.shape[2])
        shares = probabilities(samples[others], inside[others], queries, n_neighbours)
        profiles[folds == fold] = shares.reshape(-1, lines.shape[1])
    return profiles


def _stack(bank: FeatureBank, learned: Sequence[_Classifier], settings: OptimalFeatureSettings) -> Classifiers:
    gaussians = None
    if settings.cost == "modelled":
        profiles = _padded([one.profiles for one in learned], np.nan, float).swapaxes(0, 1)
        gaussians = learn_gaussians(profiles, ~np.isnan(profiles[..., 0]))
    return Classifiers(
        bank=bank,
        features=_padded([one.features for one in learned], -1, np.int64),
        centres=_padded([one.centre for one in learned], 0, np.float32),
        spreads=_padded([one.spread for one in learned], 1, np.float32),
        samples=_padded([one.samples for one in learned], 0, np.float32),
        labels=_padded([one.labels for one in learned], 0, np.uint8),
        n_samples=np.array([len(one.labels) for one in learned], np.int64),
        n_neighbours=settings.n_neighbours,
        half_length=settings.profile_half_length,
        gaussians=gaussians,
    )


def _padded(arrays: Sequence[Array], fill: float, dtype: type) -> Array:
    """Arrays of differing sizes, stacked."""
    stacked: Array = np.full((len(arrays), *np.max([array.shape for array in arrays], axis=0)), fill, dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return stacked
