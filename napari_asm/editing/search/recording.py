"""A search kept step by step, so that it can be played and scrubbed."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Fit, Start, Step
from napari_asm.editing.view import OpenImage

BLUR_SIDE = 512
"""A blurred copy is no larger than this, which is about what a screen shows of it."""


@dataclass(frozen=True, eq=False)
class Recording:
    """A search's steps and its fit. `blurred` holds a small copy of a plane for each blur that would be visible."""

    steps: list[Step]
    fit: Fit
    blurred: dict[float, Array]


def record(model: Model, image: OpenImage, start: Start | None, progress: Progress) -> Recording:
    """Search the image, and keep every step."""
    pixels, steps = np.asarray(image.pixels), []
    search = model.search(pixels, image.search_size, start=start, direction=image.direction)
    while True:
        try:
            steps.append(next(search))
        except StopIteration as stop:
            sigmas = set() if image.is_volume else {step.blur for step in steps if step.blur}
            return Recording(steps, stop.value, _blurred(pixels, sigmas) if sigmas else {})
        progress(steps[-1].stage, steps[-1].level / len(model.stages))


def _blurred(pixels: Array, sigmas: set[float]) -> dict[float, Array]:
    shrink = min(1.0, BLUR_SIDE / max(pixels.shape[:2]))
    size = [max(1, round(side * shrink)) for side in pixels.shape[1::-1]]
    grey = np.nan_to_num(np.atleast_3d(pixels).mean(axis=2, dtype=np.float32))
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return {sigma: cv2.GaussianBlur(small, (0, 0), sigma * shrink) for sigma in sigmas if sigma * shrink > 0.6}
