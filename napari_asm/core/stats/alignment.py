"""Similarity transforms and Procrustes analysis."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex


@dataclass(frozen=True)
class Pose:
    """A similarity transform: scale, turn by `angle` degrees (anticlockwise on screen), then move to `centre`.

    As the start of a search it places the mean shape, taken about its centroid at its size in training.
    """

    centre: tuple[float, float] = (0.0, 0.0)
    scale: float = 1.0
    angle: float = 0.0

    @classmethod
    def from_complex(cls, factor: complex, shift: complex) -> "Pose":
        """The pose `factor z + shift`."""
        return cls((float(shift.real), float(shift.imag)), float(abs(factor)), math.degrees(cmath.phase(factor)))

    @property
    def factor(self) -> complex:
        return cmath.rect(self.scale, math.radians(self.angle))

    def apply(self, points: Array) -> Array:
        return from_complex(self.factor * to_complex(points) + complex(*self.centre))

    def undo(self, points: Array) -> Array:
        return from_complex((to_complex(points) - complex(*self.centre)) / self.factor)


def similarity(source: Array, target: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The (a, b) for which `a source + b` is nearest to `target`, for complex shapes along the last axis.

    Both results keep that axis with length 1. A source without extent is only moved.
    """
    weights = np.full(source.shape[-1], 1 / source.shape[-1]) if weights is None else weights / weights.sum()
    source_mean, target_mean = (source @ weights)[..., None], (target @ weights)[..., None]
    centred = source - source_mean
    spread = ((centred.real**2 + centred.imag**2) @ weights)[..., None]
    factor = (((centred.conj() * (target - target_mean)) @ weights)[..., None] + 1e-20) / (spread + 1e-20)
    return factor, target_mean - factor * source_mean


def best_pose(source: Array, target: Array, weights: Array | None = None) -> Pose:
    """The pose that takes `source` nearest to `target` in weighted least squares."""
    factor, shift = similarity(to_complex(source), to_complex(target), weights)
    return Pose.from_complex(factor[0], shift[0])


def rms_radius(shapes: Array) -> Array:
    """The root-mean-square distance of the landmarks from their centroid, for (..., n, 2) shapes."""
    return np.sqrt(((shapes - shapes.mean(axis=-2, keepdims=True)) ** 2).sum(-1).mean(-1))


def stability_weights(shapes: Array) -> Array:
    """Alignment weights (Behiels 1999, after Cootes 1995): 1 / the summed variance of a point's distances."""
    points = to_complex(shapes)
    variance = np.array([np.abs(points - points[:, [index]]).var(axis=0).sum() for index in range(points.shape[1])])
    weights = 1 / (variance + 1e-6 * variance.mean() + 1e-12)
    return weights / weights.mean()


def generalised_procrustes(shapes: Array, weights: Array | None = None, tangent: bool = False) -> Array:
    """(n_shapes, n, 2) shapes aligned to their mean, which is centred, of the mean size, and at the mean angle.

    `tangent` scales each into the tangent space at the mean, which makes their distribution more nearly Gaussian.
    """
    points, size = to_complex(shapes), float(rms_radius(shapes).mean())
    mean = points[0] - points[0].mean()
    for _ in range(100):
        factor, shift = similarity(points, mean, weights)
        previous, mean = mean, (factor * points + shift).mean(axis=0)
        mean = mean - mean.mean()
        mean *= np.exp(-1j * np.angle(np.exp(1j * np.angle(factor)).sum())) * size / max(mean.std(), 1e-12)
        if np.abs(mean - previous).max() <= 1e-10 * size:
            break
    factor, shift = similarity(points, mean, weights)
    aligned = factor * points + shift
    if tangent and size > 0:
        aligned *= np.vdot(mean, mean).real / np.maximum((aligned @ mean.conj()).real, 1e-12)[:, None]
    return from_complex(aligned)
