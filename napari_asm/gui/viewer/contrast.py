"""Window and level: a first setting, changing it by dragging, and channels as one picture."""

import numpy as np
from napari.layers import Image

from napari_asm.core.arrays import Array
from napari_asm.editing.view import Window

SAMPLE = 200_000
"""Pixels that the first setting is taken from."""
CLIPPED = (0.5, 99.7)
"""Percentiles shown as black and white: a few bright vessels or markers would otherwise leave an MRI dark."""
DRAG_PIXELS = 250
"""A drag this long on screen moves the level by one window, or changes the window by a factor of e."""
CHANNEL_COLOURS = np.array([(1, 0, 1), (0, 1, 0), (0, 0.4, 1), (1, 0.7, 0), (0, 1, 1), (1, 0, 0)], np.float32)


def first_window(pixels: Array) -> Window:
    """The grey levels that nearly all of the image lies between, apart from any padding at its lowest value."""
    stride = max(1, round((pixels.size / SAMPLE) ** (1 / pixels.ndim)))
    sample = np.asarray(pixels[(slice(None, None, stride),) * pixels.ndim], float)
    sample = sample[np.isfinite(sample)]
    if not sample.size or sample.min() == sample.max():
        return (float(sample.min()), float(sample.min()) + 1) if sample.size else (0.0, 1.0)
    low, high = np.percentile(sample[sample > sample.min()], CLIPPED).tolist()
    return (low, high) if high > low else (float(sample.min()), float(sample.max()))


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
