"""A Gaussian model of the profiles at each probe."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array

RIDGE = 0.01
"""The least that is added to each variance, as a share of their mean. A normalised profile's covariance is singular."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Means and standard deviations (n_probes, length), and the matrices that whiten a profile's deviation."""

    mean: Array
    spread: Array
    whitening: Array

    def distances(self, profiles: Array) -> Array:
        """Squared Mahalanobis distances (van Ginneken 2002, eq. 7) of (n_probes, n, length) profiles."""
        whitened = (profiles - self.mean[:, None]) @ self.whitening
        return np.einsum("pnl,pnl->pn", whitened, whitened)


def learn_gaussians(profiles: Array, seen: Array, n_modes: int | None = None) -> Gaussians:
    """Model the (n_cases, n_probes, length) profiles that are `seen` (n_cases, n_probes).

    With `n_modes`, what those modes leave costs twice the last one's rate (Behiels 1999, eq. 2). A ridge, larger
    for fewer cases, keeps the covariance invertible.
    """
    weights, counts = seen.T[..., None], seen.sum(axis=0)[:, None]
    by_probe = np.where(weights, profiles.transpose(1, 0, 2), 0.0).astype(float)
    mean = by_probe.sum(axis=1) / counts
    deviations = (by_probe - mean[:, None]) * weights
    covariance = deviations.transpose(0, 2, 1) @ deviations / np.maximum(counts - 1, 1)[..., None]
    variances, modes = (values[..., ::-1] for values in np.linalg.eigh(covariance))
    typical = variances.mean() if variances.mean() > 1e-12 else 1.0
    variances = np.maximum(variances, 0) + (RIDGE + mean.shape[1] / counts**2) * typical
    if n_modes is not None:
        variances[:, n_modes:] = variances[:, :n_modes][:, -1:] / 2
    return Gaussians(mean, np.sqrt(np.einsum("pll->pl", covariance)), modes / np.sqrt(variances)[:, None])
