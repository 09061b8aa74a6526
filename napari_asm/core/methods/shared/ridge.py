"""Ridge regression in single precision."""

import numpy as np

from napari_asm.core.arrays import Array


def solve_ridge(gram: Array, right: Array, penalty: float) -> Array:
    """Solve `(gram + penalty I) x = right`, overwriting `gram`."""
    from scipy.linalg import cho_factor, cho_solve  # only training needs it, and it is slow to import

    gram.flat[:: len(gram) + 1] += penalty + 1e-6
    return cho_solve(cho_factor(gram.T, overwrite_a=True, check_finite=False), right, check_finite=False)


def fit_ridge(features: Array, targets: Array, strength: float) -> tuple[Array, Array]:
    """Weights and bias. The penalty is `strength` times the mean squared length of a centred feature vector."""
    feature_mean, target_mean = features.mean(axis=0), targets.mean(axis=0)
    features, targets = features - feature_mean, (targets - target_mean).astype(np.float32)
    penalty = strength * float(np.vdot(features, features)) / len(features)
    if len(features) < features.shape[1]:
        weights = features.T @ solve_ridge(features @ features.T, targets, penalty)
    else:
        weights = solve_ridge(features.T @ features, features.T @ targets, penalty)
    return np.ascontiguousarray(weights), np.asarray(target_mean - feature_mean @ weights, np.float32)


def cross_validated_ridge(features: Array, targets: Array, folds: Array, strength: float) -> tuple[Array, float, Array]:
    """`fit_ridge` for one target, and each row's prediction by a fit without its fold, if there is another."""
    feature_mean, target_mean = features.mean(axis=0), float(targets.mean())
    features, centred = features - feature_mean, (targets - target_mean).astype(np.float32)
    gram = features @ features.T
    penalty = strength * float(gram.trace()) / len(gram)
    weights = features.T @ solve_ridge(gram.copy(), centred, penalty)
    held_out = features @ weights
    for fold in np.unique(folds) if np.ptp(folds) else ():
        rest = folds != fold
        held_out[~rest] = gram[~rest][:, rest] @ solve_ridge(gram[rest][:, rest], centred[rest], penalty)
    return weights, target_mean - float(feature_mean @ weights), held_out + target_mean
