"""A finished outline as ordinary napari layers, which are the user's to keep."""

import numpy as np
from napari.layers import Labels, Shapes

from napari_asm.core.arrays import Array
from napari_asm.core.search.stage import Fit
from napari_asm.core.shapes.contours import path_of
from napari_asm.core.shapes.rasterise import label_image
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius
from napari_asm.gui.viewer.planes import LayerPlane, placement

SHAPE_TYPES = {"closed": "polygon", "open": "path"}
UNCERTAIN_ABOVE = 0.04
"""A landmark is uncertain if its expected error is more than this share of the shape's radius."""


def uncertain(fit: Fit) -> Array:
    return fit.errors > UNCERTAIN_ABOVE * rms_radius(fit.landmarks)


def set_contours(layer: Shapes, contours: list[tuple[Array, str]]) -> None:
    """Vertices with their shape type. napari fails to fill a few polygons that cross themselves: they become paths."""
    try:
        layer.data = contours
    except RuntimeError:
        layer.data = [(path_of(vertices, kind == "polygon"), "path") for vertices, kind in contours]


def labels_layer(plane: LayerPlane, template: Template, shape: Array, name: str) -> Labels:
    """Part i as label i + 1, lying exactly over the plane."""
    labels, where = plane.expand(label_image(template, shape, plane.shape)), placement(plane.layer)
    if np.any(plane.index):
        where = {"affine": plane.matrix(), "units": where["units"]}
    return Labels(labels, name=name, opacity=0.4, **where)
