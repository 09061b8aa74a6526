"""Looking inside a model."""

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.stats.alignment import best_pose
from napari_asm.gui.session import Session


def show_modes(session: Session, deviations: list[float], landmark: int | None = None) -> None:
    """Show the mean shape, moved along its first modes by so many standard deviations, with one landmark marked."""
    if not session.live.showing or session.player.showing:
        session.calm()
    model = session.teacher.require_model()
    shapes = model.shape_model
    scores = np.array(deviations[: shapes.n_modes]) * np.sqrt(shapes.variances[: len(deviations)])
    shape = _placed(session, shapes.placed_mean, shapes.mean_pose.apply(shapes.instance(scores)))
    session.live.show(model.template, shape, marks=None if landmark is None else shape[[landmark]])


def _placed(session: Session, mean: Array, shape: Array) -> Array:
    """`shape` under the pose that lays `mean` on the case's outline or, without one, in the middle of the image."""
    plane, own = session.overlays.plane, session.editor.draft.shape
    size, seen = np.array(plane.pixel_size), present(own)
    if seen.sum() > 1:
        return best_pose(mean[seen], own[seen] * size).apply(shape) / size
    extent = np.array(plane.shape) * size
    scale = 0.7 / max(float((np.ptp(mean, axis=0) / extent).max()), 1e-9)
    return ((shape - mean.mean(axis=0)) * scale + extent / 2) / size
