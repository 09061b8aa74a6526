"""The two views that the cascade works on: the whole image in small, and the object upright at its own scale."""

from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, affine
from napari_asm.core.stats.alignment import generalised_procrustes, rms_radius, similarity

LARGEST_RADIUS = 140.0
SMALLEST_RADIUS = 32.0
LONE_POINT = 0.2
MARGIN = 0.6
MIRROR = np.diag([1.0, -1.0, 1.0])


def _fits_better(shapes: Array, others: Array, reference: Array) -> Array:
    """Whether complex `shapes` are clearly more like `reference` than `others` are."""

    def misfit(candidates: Array) -> Array:
        factor, shift = similarity(candidates, reference)
        return np.abs(factor * candidates + shift - reference).mean(axis=-1)

    return misfit(shapes) < 0.6 * misfit(others) - 0.03 * reference.std()


def mirrored_examples(shapes: Array) -> Array:
    """Which complex shapes are mirror images of the majority."""
    flipped = _fits_better(shapes.conj(), shapes, shapes[0])
    return ~flipped if flipped.mean() > 0.5 else flipped


def reference_shape(shapes: Array, image_size: float, largest: float) -> tuple[Array, float]:
    """The centred complex mean of complex shapes at the size of the object's view, and the radius there.

    A single point has no size of its own, so it takes a share of the image's.
    """
    points = from_complex(shapes)
    mean, size = to_complex(generalised_procrustes(points).mean(axis=0)), float(np.median(rms_radius(points)))
    radius = float(np.clip(size or LONE_POINT * image_size, SMALLEST_RADIUS, largest))
    return (mean - mean.mean()) * radius / (mean.std() or 1), radius


def placement(reference: Array, radius: float, shape: Array, image: PreparedImage) -> tuple[complex, complex]:
    """The similarity from a complex `reference` of that radius to the complex `shape` in a whole image."""
    factor, shift = (complex(value[0]) for value in similarity(reference, shape))
    if len(shape) == 1:
        factor = LONE_POINT * np.sqrt(image.shape[0] * image.shape[1]) / radius + 0j
        shift = shape[0] - factor * reference[0]
    return factor if abs(factor) > 1e-3 else 1e-3 + 0j, shift


@dataclass(frozen=True, eq=False)
class ObjectFrame:
    """A view of `size` pixels in which the object lies like `shape`, flipped if need be where `mirrored`."""

    shape: Array
    radius: float
    size: tuple[int, int]
    mirrored: bool

    @classmethod
    def around(cls, mean: Array, radius: float, mirrored: bool, margin: float = MARGIN) -> "ObjectFrame":
        points = from_complex(mean)
        low, high = points.min(axis=0) - margin * radius, points.max(axis=0) + margin * radius
        rows, cols = np.ceil(high - low).astype(int).tolist()
        return cls(points - low, radius, (rows, cols), mirrored)

    def sees_mirrored(self, shape: Array, in_doubt: bool) -> bool:
        """Whether a complex shape is the object's mirror image; `in_doubt` if it is too nearly straight to tell."""
        own = to_complex(self.shape)
        if not self.mirrored or _fits_better(shape, shape.conj(), own):
            return False
        return bool(in_doubt or _fits_better(shape.conj(), shape, own))

    def matrix(self, shape: Array, image: PreparedImage) -> Array:
        """From the view to the image in which the object has this complex shape."""
        return affine(*placement(to_complex(self.shape), self.radius, shape, image))


def overview(image: PreparedImage, step: float, mirrored: bool = False) -> PreparedImage:
    """The whole image on pixels `step` apart."""
    rows, cols = (max(round(side / step), 8) for side in image.shape)
    matrix = affine(complex(step), complex(step - 1, step - 1) / 2)
    if mirrored:
        matrix = matrix @ affine(1 + 0j, 1j * (cols - 1)) @ MIRROR
    return image.view(matrix, (rows, cols))
