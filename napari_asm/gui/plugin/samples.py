"""File > Open Sample: generated images with their true landmarks, and generated volumes with their labels."""

from typing import Any

import numpy as np

from napari_asm.editing.canvas import colours
from napari_asm.workflows.samples import Sample, bones, houses, organs

LayerData = tuple[Any, dict[str, Any], str]
N_IMAGES, N_VOLUMES = 16, 6


def open_houses() -> list[LayerData]:
    return _layers(houses(N_IMAGES), "houses")


def open_bones() -> list[LayerData]:
    return _layers(bones(N_IMAGES), "bones")


def open_organs() -> list[LayerData]:
    """A layer for each volume, the first on top, and that one's labels to try as a first example."""
    sample = organs(N_VOLUMES)
    assert sample.labels is not None
    where = {"scale": sample.pixel_size, "units": "mm"}
    layers: list[LayerData] = [
        (volume, {"name": name, "visible": name == sample.names[0], **where}, "image")
        for name, volume in zip(sample.names, sample.images, strict=True)
    ]
    return [
        *layers[::-1],
        (sample.labels[0], {"name": f"{sample.names[0]} truth", "visible": False, **where}, "labels"),
    ]


def _layers(sample: Sample, name: str) -> list[LayerData]:
    """Points and not Shapes, which would make napari compile on the GUI thread."""
    points = np.concatenate([np.insert(shape, 0, plane, axis=1) for plane, shape in enumerate(sample.shapes)])
    names = list(sample.template.landmark_names) * len(sample.shapes)
    look = {"face_color": colours.ACCEPTED, "border_width": 0, "size": 2, "visible": False}
    return [
        (np.stack(sample.images), {"name": name}, "image"),
        (points, {"name": f"{name} truth", "features": {"name": names}, **look}, "points"),
    ]
