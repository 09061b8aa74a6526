"""File > Open Sample: a stack of generated images, with their true outlines."""

from typing import Any

import numpy as np

from napari_asm.gui import colours
from napari_asm.gui.results import SHAPE_TYPES
from napari_asm.workflows.samples import Sample, bones, houses

LayerData = tuple[Any, dict[str, Any], str]
N_IMAGES = 16


def open_houses() -> list[LayerData]:
    return _layers(houses(N_IMAGES), "houses")


def open_bones() -> list[LayerData]:
    return _layers(bones(N_IMAGES), "bones")


def _layers(sample: Sample, name: str) -> list[LayerData]:
    outlines = [
        (np.insert(shape[span], 0, plane, axis=1), SHAPE_TYPES[part.kind])
        for plane, shape in enumerate(sample.shapes)
        for part, span in sample.template.spans("closed", "open")
    ]
    look = {"edge_color": colours.ACCEPTED, "face_color": "transparent", "shape_type": [kind for _, kind in outlines]}
    return [
        (np.stack(sample.images), {"name": name}, "image"),
        ([vertices for vertices, _ in outlines], {"name": f"{name} truth", "visible": False, **look}, "shapes"),
    ]
