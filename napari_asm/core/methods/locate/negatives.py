"""Generated scenes without the object, so that the verifier also meets things that the examples do not show."""

import cv2
import numpy as np

from napari_asm.core.arrays import Array


def decoy(pixels: Array, radius: float, kind: int, rng: np.random.Generator) -> Array:
    """One of four kinds of image, some made from `pixels`, in which the object has the given radius."""
    side = int(6 * radius)
    if kind % 4 == 0:
        made = cv2.GaussianBlur(rng.random((side, side), np.float32), (0, 0), radius * rng.uniform(0.01, 0.2))
    elif kind % 4 == 1:
        made = _blobs(side, radius, rng)
    elif kind % 4 == 2:
        made = _tiles(pixels, side, rng)
    else:
        made = _shuffled(pixels, side, rng)
    return (made - made.min()) / np.float32(np.ptp(made) + 1e-6)


def _blobs(side: int, radius: float, rng: np.random.Generator) -> Array:
    """Flat patches and lines with smooth borders."""
    field = cv2.resize(rng.random((7, 7), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    made = rng.random(64, np.float32)[np.clip(field * rng.uniform(2, 8), 0, 63).astype(int)]
    return cv2.GaussianBlur(made + 0.1 * rng.random((side, side), np.float32), (0, 0), 0.03 * radius)


def _tiles(pixels: Array, side: int, rng: np.random.Generator) -> Array:
    """Copies far too small to be the object, on black."""
    made, zoom = np.zeros((side, side), np.float32), rng.uniform(0.15, 0.28)
    size = np.clip(np.array(pixels.shape[::-1]) * zoom, 2, side).astype(int).tolist()
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    for row, col in rng.integers(0, side - np.array(small.shape) + 1, (3, 2)):
        made[row : row + small.shape[0], col : col + small.shape[1]] = small
    return made


def _shuffled(pixels: Array, side: int, rng: np.random.Generator) -> Array:
    """The image's own textures and edges, bent past recognition."""
    knots = rng.random((8, 8, 2), np.float32) * np.array(pixels.shape[::-1], np.float32)
    knots = cv2.GaussianBlur(knots, (0, 0), 0.6)
    places = cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)
    return cv2.remap(pixels, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
