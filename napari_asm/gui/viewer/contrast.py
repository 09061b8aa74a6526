"""Window and level: a first setting, changing it by dragging, and channels as one picture."""

import numpy as np
from napari.layers import Image

from napari_asm.core.arrays import Array
from napari_asm.editing.view import Window

SAMPLE = 200_000
"""Pixels that the first setting is taken from."""
CLIPPED = (0.5, 99.7)
"""Percentiles shown as black and white: a few bright vessels or markers would otherwise leave an MRI dark."""
DARKEST_MEDIAN, LOWEST_GAMMA = 0.25, 0.6
"""A first gamma lifts the median to this brightness, but is no lower than this, where noise starts to show."""
DRAG_PIXELS = 250
"""A drag this long on screen moves the level by one window, or changes the window by a factor of e."""
CHANNEL_COLOURS = np.array([(1, 0, 1), (0, 1, 0), (0, 0.4, 1), (1, 0.7, 0), (0, 1, 1), (1, 0, 0)], np.float32)


def first_window(pixels: Array) -> Window:
    """The grey levels that nearly all of the image lies between, apart from any padding at its lowest value."""
    sample = _sample(pixels)
    if not sample.size or sample.min() == sample.max():
        return (float(sample.min()), float(sample.min()) + 1) if sample.size else (0.0, 1.0)
    low, high = np.percentile(sample[sample > sample.min()], CLIPPED).tolist()
    return (low, high) if high > low else (float(sample.min()), float(sample.max()))


def first_gamma(pixels: Array, window: Window) -> float:
    """A gamma that lifts an image which is dark even in that window, as an MRI with bright fat is."""
    sample = _sample(pixels)
    shown = (sample[sample > window[0]] - window[0]) / (window[1] - window[0])
    median = float(np.clip(np.median(shown), 0.01, 0.99)) if shown.size else 0.5
    return float(np.clip(np.log(DARKEST_MEDIAN) / np.log(median), LOWEST_GAMMA, 1))


def dragged(window: Window, across: float, down: float) -> Window:
    """The window after a drag in screen pixels: to the right widens it, and up brightens the image."""
    width, level = window[1] - window[0], (window[0] + window[1]) / 2
    level, width = level + width * down / DRAG_PIXELS, width * float(np.exp(np.clip(across / DRAG_PIXELS, -4, 4)))
    return level - width / 2, level + width / 2


def set_window(layer: Image, window: Window) -> None:
    low, high = layer.contrast_limits_range
    layer.contrast_limits_range = min(low, window[0]), max(high, window[1])
    layer.contrast_limits = window


def as_picture(pixels: Array) -> Array:
    """Channels on a last axis as 8-bit RGB. Three keep their colours and balance; others are stretched one by one."""
    if pixels.shape[-1] == 3 and pixels.dtype == np.uint8:
        return pixels
    is_rgb, picture = pixels.shape[-1] == 3, np.zeros((*pixels.shape[:-1], 3), np.float32)
    for number, channel in enumerate(np.moveaxis(pixels, -1, 0)):
        low, high = first_window(pixels.reshape(*pixels.shape[:-2], -1) if is_rgb else channel)
        colour = np.eye(3, dtype=np.float32)[number] if is_rgb else CHANNEL_COLOURS[number % len(CHANNEL_COLOURS)]
        picture += np.nan_to_num((channel.astype(np.float32) - low) / (high - low)).clip(0, 1)[..., None] * colour
    return (255 * picture.clip(0, 1)).astype(np.uint8)


def _sample(pixels: Array) -> Array:
    stride = max(1, round((pixels.size / SAMPLE) ** (1 / pixels.ndim)))
    sample = np.asarray(pixels[(slice(None, None, stride),) * pixels.ndim], float)
    return sample[np.isfinite(sample)]
