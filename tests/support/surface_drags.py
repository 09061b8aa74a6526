"""A simulated user who drags a surface to the true border where it is farthest off."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from napari_asm.core.shapes.meshes import mesh_of
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.voxels import Voxels


def true_borders(labels):
    """Points on the border of each label, in voxel indices. Stray specks do not count: nobody drags an organ to one."""
    borders = []
    for label in range(1, labels.max() + 1):
        voxels = Voxels.of(labels == label)
        pieces = ndimage.label(voxels.mask)[0]
        largest = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
        borders.append(mesh_of(Voxels.of(largest, voxels.origin))[0])
    return borders


def worst_drag(fit, borders, voxel_size, part=None):
    """The drag across the widest gap between the fit and the true border, measured from either; or one part's."""
    drags = []
    for number, ((own, _), true) in enumerate(zip(fit.surfaces.values(), borders, strict=True)):
        if part in (None, number):
            gaps, nearest = KDTree(true * voxel_size).query(own * voxel_size)
            drags.append((gaps.max(), own[gaps.argmax()], true[nearest[gaps.argmax()]]))
            gaps, nearest = KDTree(own * voxel_size).query(true * voxel_size)
            drags.append((gaps.max(), own[nearest[gaps.argmax()]], true[gaps.argmax()]))
    _, start, end = drags[np.argmax([gap for gap, *_ in drags])]
    return Pin(tuple(end), grabbed=tuple(start))
