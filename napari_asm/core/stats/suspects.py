"""Finding the training shapes that look mislabelled."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.shape_model import build_shape_model
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.imputation import complete_shapes
from napari_asm.core.stats.outliers import find_oddities
from napari_asm.core.stats.shape_space import mode_scores, shape_space

FEWEST_SHAPES, N_FOLDS = 8, 5
"""With fewer shapes, the modes of four fifths of them say too little about the rest."""
MAIN_VARIANCE, MAX_DEVIATIONS = 0.95, 3
"""The modes that rebuild a shape, and their bound: loose enough for any sound shape, too tight to follow one point."""
STRAY_RATIO, STRAY_SHARE = 3.0, 0.08
"""A landmark strays if it is this many times as far off as a shape's worst usually is, and this part of the radius."""


def find_suspects(template: Template, shapes: Array) -> dict[int, str]:
    """What looks wrong, by index into the (n_shapes, n, ndim) shapes: first their order, then single landmarks."""
    reasons = {index: reason for index, reason in enumerate(find_oddities(template, shapes)) if reason}
    sound = [index for index in range(len(shapes)) if index not in reasons]
    if len(sound) >= FEWEST_SHAPES:
        coordinates = shape_space(complete_shapes(template, shapes)[sound]).coordinates
        errors = _unexplained(coordinates) * np.sqrt(template.n_landmarks) * present(shapes[sound])
        worst = errors.max(axis=1)
        for row in np.flatnonzero(worst > max(STRAY_RATIO * np.median(worst), STRAY_SHARE)):
            name = template.landmark_names[errors[row].argmax()]
            reasons[sound[row]] = f"{name} lies far from where the other cases would put it"
    return dict(sorted(reasons.items()))


def _unexplained(coordinates: Array) -> Array:
    """Each landmark's distance from its shape's reconstruction by the main modes of other shapes."""
    errors, folds = np.empty(coordinates.shape[:2]), np.arange(len(coordinates)) % N_FOLDS
    for fold in np.unique(folds):
        own = coordinates[folds == fold]
        model = build_shape_model(coordinates[folds != fold], align=False, explained_variance=MAIN_VARIANCE)
        limits = MAX_DEVIATIONS * np.sqrt(model.variances)
        rebuilt = model.mean + np.tensordot(np.clip(mode_scores(model, own), -limits, limits), model.modes, 1)
        errors[folds == fold] = np.linalg.norm(own - rebuilt, axis=-1)
    return errors
