"""Changes to a test image that a model should not mind. Each returns the image, its true shape and its pixel size."""

from collections.abc import Callable

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import affine, scaling, transform

Changed = tuple[Array, Array, float | None]


def _moved(image: Array, shape: Array, factor: complex, margins: Array, rng: np.random.Generator) -> Changed:
    """Turned and scaled about the object, which lands anywhere that it fits on a black canvas."""
    turned = transform(affine(factor, 0j), shape)
    size = np.maximum(np.array(image.shape) * margins, np.ptp(turned, axis=0) + 16).astype(int)
    shift = 8 - turned.min(axis=0) + rng.random(2) * (size - np.ptp(turned, axis=0) - 16)
    matrix = affine(factor, complex(*shift))
    moved = cv2.warpAffine(image, matrix[[1, 0]][:, [1, 0, 2]], (int(size[1]), int(size[0])), flags=cv2.INTER_LINEAR)
    return moved, transform(matrix, shape), None


def reframed(image: Array, shape: Array, rng: np.random.Generator) -> Changed:
    factor = rng.uniform(0.75, 1.3) * np.exp(1j * np.radians(rng.uniform(-25, 25)))
    return _moved(image, shape, factor, rng.uniform(0.9, 1.6, 2), rng)


def a_tenth(image: Array, shape: Array, rng: np.random.Generator) -> Changed:
    """The whole image takes a tenth of the canvas."""
    return _moved(image, shape, 1 + 0j, np.full(2, np.sqrt(10)), rng)


def any_angle(image: Array, shape: Array, rng: np.random.Generator) -> Changed:
    if rng.random() < 0.5:
        image, shape = image[:, ::-1].copy(), shape * (1, -1) + (0, image.shape[1] - 1)
    return _moved(image, shape, np.exp(2j * np.pi * rng.random()), np.full(2, 1.2), rng)


def resized(factor: float, pixel_size: float | None) -> Callable[[Array, Array, np.random.Generator], Changed]:
    def change(image: Array, shape: Array, rng: np.random.Generator) -> Changed:
        how = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
        larger = cv2.resize(image, None, fx=factor, fy=factor, interpolation=how)
        return larger, transform(scaling(factor, factor), shape), pixel_size

    return change


def regraded(image: Array, shape: Array, rng: np.random.Generator) -> Changed:
    """12 bits in 16, with a gamma of 0.6 or 1.6."""
    return (4095 * (image / 255) ** rng.choice([0.6, 1.6])).astype(np.uint16), shape, None


def red_on_green(grey: Array) -> Array:
    """The image at one brightness throughout."""
    return np.dstack([grey, (255 - grey) * 0.299 / 0.587, np.full(grey.shape, 60)]).round().astype(np.uint8)


CHANGES = {
    "reframed": reframed,
    "half size": resized(0.5, None),
    "triple size": resized(3, 1 / 3),
    "gamma, 16 bit": regraded,
    "a tenth": a_tenth,
}
