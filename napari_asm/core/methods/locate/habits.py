"""Where in their images the examples lay, and how large they were."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, from_complex
from napari_asm.core.methods.shared.training_views import Layout

ELSEWHERE_COST = 0.25
"""The most that a candidate's score loses for its place: enough to settle a close call, and no more."""
OVERHANG_COST = 1.5
"""What it loses for lying wholly outside the image."""
SAME_FRAMING = 0.12
"""Images whose aspect ratios differ by more than this share are framed otherwise, and the place says nothing."""


@dataclass(frozen=True, eq=False)
class Habits:
    """The examples' smallest, usual and largest radius in pixels, and how they lay in their images.

    `aspect` is the images' rows over columns. `place` and `spread` are the mean and deviation of the centre, as shares
    of (rows, cols). `overhang` is the largest share of an example's landmarks that lay outside its image.
    """

    radii: tuple[float, float, float]
    aspect: float
    place: Array
    spread: Array
    overhang: float

    def costs(self, shapes: Array, extent: tuple[int, int], in_place: bool) -> Array:
        """What each (n, 2) shape's score loses for leaving an image and, if `in_place`, for an unusual place in it."""
        costs = OVERHANG_COST * np.maximum(share_outside(shapes, extent) - self.overhang, 0)
        if in_place and abs(np.log(extent[0] / extent[1] / self.aspect)) < SAME_FRAMING:
            squares = (((shapes.mean(axis=1) / extent - self.place) / self.spread) ** 2).sum(axis=1)
            costs += ELSEWHERE_COST * (1 - np.exp(-squares / 8))
        return costs


def share_outside(shapes: Array, extent: Array | tuple[int, ...]) -> Array:
    """The share of the landmarks of each (n, 2) shape that lie more than a pixel beyond an image of that size."""
    return ((shapes < -1.5) | (shapes > np.asarray(extent) + 0.5)).any(axis=-1).mean(axis=-1)


def learn_habits(layout: Layout, extents: Mapping[int, tuple[int, int]]) -> Habits:
    """From the true examples whose images have these (rows, cols)."""
    examples = [example for example in extents if example < layout.n_true]
    sizes, radii = np.array([extents[example] for example in examples]), layout.radii[examples]
    shapes = from_complex(np.where(layout.flipped[:, None], layout.shapes.conj(), layout.shapes))[examples]
    places = shapes.mean(axis=1) / sizes
    # A few examples understate how far the object roams.
    spread = np.sqrt(places.var(axis=0) + 0.03**2 + 0.2**2 / len(examples) ** 2)
    smallest, usual, largest = np.percentile(radii, [0, 50, 100]).tolist()
    aspect, overhang = np.median(sizes[:, 0] / sizes[:, 1]), share_outside(shapes, sizes[:, None]).max()
    return Habits((smallest, usual, largest), float(aspect), places.mean(axis=0), spread, float(overhang))
