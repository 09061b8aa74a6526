"""A search kept step by step, so that it can be played and scrubbed."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array, PixelSize
from napari_asm.core.imaging.prepared_image import to_grey
from napari_asm.core.progress import Progress
from napari_asm.core.search.model import Model
from napari_asm.core.search.stage import Fit, Start, Step

BLUR_SIDE = 512


@dataclass(frozen=True, eq=False)
class Recording:
    """`blurred` holds a small copy of the image for each blur that would be visible."""

    steps: list[Step]
    fit: Fit
    blurred: dict[float, Array]


def record(
    model: Model, pixels: Array, pixel_size: PixelSize | None, start: Start | None, progress: Progress
) -> Recording:
    search, steps = model.search(pixels, pixel_size, start=start), []
    while True:
        try:
            steps.append(next(search))
        except StopIteration as stop:
            return Recording(steps, stop.value, _blurred(pixels, {step.blur for step in steps}))
        progress(steps[-1].stage, steps[-1].level / len(model.stages))


def _blurred(pixels: Array, sigmas: set[float]) -> dict[float, Array]:
    shrink = min(1.0, BLUR_SIDE / max(pixels.shape[:2]))
    size = [max(1, round(side * shrink)) for side in pixels.shape[1::-1]]
    small = cv2.resize(to_grey(pixels), size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return {sigma: cv2.GaussianBlur(small, (0, 0), sigma * shrink) for sigma in sigmas if sigma * shrink > 0.6}
