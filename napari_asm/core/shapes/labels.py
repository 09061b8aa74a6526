"""A shape as a label image or label volume."""

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import label_volume


def label_image(template: Template, shape: Array, size: tuple[int, ...]) -> Array:
    """Part i as label i + 1. Where parts overlap the smaller one shows, but surfaces meet half way."""
    meshes = [(shape[span], part.triangles) if part.is_surface else None for part, span in template.spans()]
    labels = label_volume(meshes, size)
    numbered = [(number, part, shape[span]) for number, (part, span) in enumerate(template.spans(), 1)]
    for number, part, points in sorted(numbered, key=lambda item: -item[1].enclosed(item[2])):
        if not part.is_surface:
            np.copyto(labels, labels.dtype.type(number), where=part.mask(points, size))
    return labels
