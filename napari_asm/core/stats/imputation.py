"""Estimates of missing landmarks, for the methods that need whole shapes."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import superimpose
from napari_asm.core.stats.outliers import typical_shape

MOST_NEIGHBOURS = 100
"""The visible landmarks that move a missing one. Their pull falls with the cube of the distance, so more add little."""


def complete_shapes(template: Template, shapes: Array) -> Array:
    """(n_shapes, n, ndim) shapes with each missing landmark taken from the typical shape, bent to the visible ones."""
    seen = present(shapes)
    if seen.all():
        return shapes
    from scipy.spatial import KDTree

    if not seen.any(axis=0).all():
        raise InputError(f"landmark {template.landmark_names[seen.any(axis=0).argmin()]} is missing in every case")
    typical = typical_shape(shapes)
    if not (known := present(typical)).all():
        raise InputError(f"landmark {template.landmark_names[known.argmin()]} is never seen together with the others")
    completed = np.where(seen[..., None], shapes, superimpose(typical, np.nan_to_num(shapes), seen))
    for index in np.flatnonzero(seen.any(axis=1) & ~seen.all(axis=1)):
        own, visible = completed[index], seen[index]
        misfits = (own - superimpose(typical, own, visible))[visible]
        ranks = range(1, min(len(misfits), MOST_NEIGHBOURS) + 1)
        distances, nearest = KDTree(typical[visible]).query(typical[~visible], ranks)
        pulls = 1 / (distances**3 + 1e-9)
        own[~visible] += (pulls[..., None] * misfits[nearest]).sum(axis=1) / pulls.sum(axis=1, keepdims=True)
    return completed
