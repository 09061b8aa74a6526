"""Showing how a model's shape varies."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.search.model import Model
from napari_asm.core.shapes.measurements import to_physical
from napari_asm.core.stats.alignment import best_pose
from napari_asm.editing.canvas import colours, scenes
from napari_asm.editing.canvas.canvas import Canvas
from napari_asm.editing.canvas.sight import Sight
from napari_asm.editing.view import OpenImage, Scene

FILL = 0.7
"""The share of an image without an outline that the shape spans."""


def show_modes(canvas: Canvas, model: Model, deviations: list[float], landmark: int | None = None) -> None:
    """Show the mean shape, moved along its first modes by so many standard deviations, with one landmark marked."""
    shapes = model.used_shape_model
    scores = np.array(deviations[: shapes.n_modes]) * np.sqrt(shapes.variances[: len(deviations)])
    instance = shapes.mean_pose.apply(shapes.instance(scores))
    shape = _placed(canvas.sight.image, canvas.editor.draft.shape, shapes.placed_mean, instance)

    def paint(scene: Scene, sight: Sight) -> None:
        scenes.add_shape(scene, sight, model.template, shape)
        if landmark is not None:
            scenes.add_crosses(scene, sight, colours.PIN, shape[[landmark]], 7)

    canvas.move(paint)


def _placed(image: OpenImage, own: Array, mean: Array, shape: Array) -> Array:
    """`shape` under the pose that lays `mean` on the outline `own` or, without one, in the middle of the image."""
    matrix, seen = to_physical(image.ndim, image.pixel_size, image.direction), present(own)
    if len(own) == len(mean) and seen.sum() >= image.ndim:
        return best_pose(mean[seen], own[seen] @ matrix).apply(shape) @ np.linalg.inv(matrix)
    extent = np.array(image.shape) @ matrix
    scale = FILL / max(float((np.ptp(mean, axis=0) / np.abs(extent)).max()), 1e-9)
    return ((shape - mean.mean(axis=0)) * scale + extent / 2) @ np.linalg.inv(matrix)
