"""Shapes without their position, size and angle, and the principal components of what is left."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.stats.alignment import generalised_procrustes, superimpose

N_REFINEMENTS = 3
"""The mean of shapes at one size is very near that of shapes scaled to fit, so a few rounds from there settle it."""


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """Procrustes `coordinates` (n_shapes, n, ndim), the model with all their modes, and the shapes' `scores`.

    The coordinates lie in the tangent space at a mean of centroid size 1, so a distance between two shapes or their
    scores is a Procrustes distance: the landmarks' RMS distance as a part of the RMS radius.
    """

    coordinates: Array
    model: ShapeModel
    scores: Array


def shape_space(shapes: Array) -> ShapeSpace:
    """Generalised Procrustes analysis and PCA of complete (n_shapes, n, ndim) shapes that have a size.

    As in geomorph, each shape keeps a centroid size of 1, and is projected at right angles onto the tangent space.
    """
    aligned = _unit_size(generalised_procrustes(_unit_size(shapes)))
    for _ in range(N_REFINEMENTS):
        pole = _unit_size(aligned.mean(axis=0))
        aligned = _unit_size(superimpose(aligned, pole))
    coordinates = aligned + (1 - np.tensordot(aligned, pole, 2))[:, None, None] * pole
    model = all_modes(coordinates)
    return ShapeSpace(coordinates, model, mode_scores(model, coordinates))


def all_modes(coordinates: Array) -> ShapeModel:
    """The principal components of shapes that are aligned already."""
    return build_shape_model(coordinates, align=False, n_modes=len(coordinates))


def mode_scores(model: ShapeModel, coordinates: Array) -> Array:
    """Eq. 5 of van Ginneken 2002 for (n_shapes, n, ndim) aligned shapes, without bounds."""
    return np.tensordot(coordinates - model.mean, model.modes, ((1, 2), (1, 2)))


def _unit_size(shapes: Array) -> Array:
    centred = shapes - shapes.mean(axis=-2, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=(-2, -1), keepdims=True), 1e-300)
