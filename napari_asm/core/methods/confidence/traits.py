"""What sets a kind of image and object apart from others, whatever the details."""

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.kernels import N_ORIENTATIONS
from napari_asm.core.methods.shared.prior import ShapePrior

GROUPS = (slice(0, 8), slice(8, 11), slice(11, None))
"""Where `traits` has the grain's directions, its coarseness, and the shape."""
LEAST_TOLERANCES = (0.11, 0.3, 0.08)
"""For each group, how far images of one kind lie apart at least. Copies of one example would understate it."""
SPACINGS = np.array([[0.02], [0.07]])
"""The two scales of the grain, as shares of the radius."""
DIRECTIONS_UNIT, EVENNESS_UNIT, SHAPE_UNIT = 32, 56, 0.87
"""Factors that bring each trait to about 1, or to about its tolerance."""


def traits(scene: Scene, prior: ShapePrior, patches: Array, shape: ComplexShape) -> Array:
    """The directions, evenness and coarseness of the grain at these landmarks, then the shape without its pose."""
    factor, shift = prior.pose(shape)
    centres, steps = np.tile(shape[patches], (2, 1)), factor * prior.radius * SPACINGS
    roots = scene.gradients(centres, steps)[..., :N_ORIENTATIONS].reshape(2, -1, 2, N_ORIENTATIONS // 2)
    fine = scene.grey.grids(centres[:1], steps[:1], (13, 13))[0]
    bends = np.abs(np.diff(fine, 2, axis=1)).mean() + np.abs(np.diff(fine, 2, axis=2)).mean()
    grain = np.log((bends + 1e-5) / (fine.std(axis=(1, 2)).mean() + 1e-5))
    outline = ((shape - shift) / factor - prior.complex_mean).view(float) / (prior.radius * np.sqrt(len(shape)))
    directions, evenness = (roots**2).mean(axis=(1, 2)).ravel(), roots.mean(axis=(1, 2, 3))
    return np.concatenate([DIRECTIONS_UNIT * directions, EVENNESS_UNIT * evenness, [grain], SHAPE_UNIT * outline])


def group_distances(differences: Array) -> Array:
    """(..., 3): the length of each group of differences between traits."""
    return np.stack([np.sqrt((differences[..., group] ** 2).sum(axis=-1)) for group in GROUPS], axis=-1)


def usual_traits(seen: Array) -> tuple[Array, Array]:
    """The mean of the examples' traits, and for each group a tolerance that nearly all of them are within."""
    usual = seen.mean(axis=0)
    return usual, np.maximum(1.2 * np.percentile(group_distances(seen - usual), 90, axis=0), LEAST_TOLERANCES)
