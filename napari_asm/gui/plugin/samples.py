"""File > Open Sample: a stack of generated images, with their true landmarks."""

from typing import Any

import numpy as np

from napari_asm.editing.canvas import colours
from napari_asm.workflows.samples import Sample, bones, houses

LayerData = tuple[Any, dict[str, Any], str]
N_IMAGES = 16


def open_houses() -> list[LayerData]:
    return _layers(houses(N_IMAGES), "houses")


def open_bones() -> list[LayerData]:
    return _layers(bones(N_IMAGES), "bones")


def _layers(sample: Sample, name: str) -> list[LayerData]:
    """Points and not Shapes, which would make napari compile on the GUI thread."""
    points = np.concatenate([np.insert(shape, 0, plane, axis=1) for plane, shape in enumerate(sample.shapes)])
    names = list(sample.template.landmark_names) * len(sample.shapes)
    look = {"face_color": colours.ACCEPTED, "border_width": 0, "size": 2, "visible": False}
    return [
        (np.stack(sample.images), {"name": name}, "image"),
        (points, {"name": f"{name} truth", "features": {"name": names}, **look}, "points"),
    ]
