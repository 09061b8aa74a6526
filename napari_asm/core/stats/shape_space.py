"""Shapes without their position, size and angle, and the principal components of what is left."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.stats.alignment import generalised_procrustes


@dataclass(frozen=True, eq=False)
class ShapeSpace:
    """Procrustes `coordinates` (n_shapes, n, 2), the model with all their modes, and `scores` (n_shapes, n_modes).

    The coordinates lie in the tangent space at a mean of centroid size 1, so a distance between two shapes or their
    scores is a Procrustes distance: the landmarks' RMS distance as a part of the RMS radius.
    """

    coordinates: Array
    model: ShapeModel
    scores: Array


def shape_space(shapes: Array) -> ShapeSpace:
    """Generalised Procrustes analysis and PCA of complete (n_shapes, n, 2) shapes that have a size."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    coordinates = generalised_procrustes(centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True), tangent=True)
    model = all_modes(coordinates)
    return ShapeSpace(coordinates, model, mode_scores(model, coordinates))


def all_modes(coordinates: Array) -> ShapeModel:
    """The principal components of shapes that are aligned already."""
    return build_shape_model(coordinates, align=False, n_modes=len(coordinates))


def mode_scores(model: ShapeModel, coordinates: Array) -> Array:
    """Eq. 5 of van Ginneken 2002 for (n_shapes, n, 2) aligned shapes, without bounds."""
    return np.tensordot(coordinates - model.mean, model.modes, ((1, 2), (1, 2)))
