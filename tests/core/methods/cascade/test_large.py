"""Objects with more pixels than their view."""

from dataclasses import replace

import cv2
import numpy as np

import napari_asm as asm
from napari_asm.core.arrays import from_complex
from napari_asm.core.methods.cascade.sharpen import Sharpen


def pebble(rng):
    """A sharp edge about 900 pixels from the centre, and its radius at any angle."""
    phases, sizes = rng.uniform(0, 7, 3), rng.uniform(10, 40, 3)

    def radius(angles):
        return 900 + sum(
            size * np.cos(n * angles + phase) for n, size, phase in zip((2, 3, 5), sizes, phases, strict=True)
        )

    def outline(count):
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return from_complex(1200 + 1200j + radius(angles) * np.exp(1j * angles))

    image = cv2.fillPoly(
        np.full((2400, 2400), 60, np.uint8), [(outline(2000)[:, ::-1] * 16).astype(np.int32)], 180, shift=4
    )
    return image + rng.integers(0, 20, image.shape, np.uint8), outline(40), radius


def test_the_border_is_found_to_a_pixel_at_full_resolution():
    rng = np.random.default_rng(0)
    images, shapes, radii = zip(*(pebble(rng) for _ in range(4)), strict=True)
    model = asm.train(images[:3], shapes[:3], n_starts=400)
    rough = replace(model, stages=tuple(stage for stage in model.stages if not isinstance(stage, Sharpen)))
    offsets = [(one.fit(images[3]).landmarks - 1200) @ (1, 1j) for one in (model, rough)]
    sharp, blunt = (np.abs(np.abs(z) - radii[3](np.angle(z))).mean() for z in offsets)
    assert sharp < min(0.5, blunt)
