"""The two views that the cascade works on: the whole image in small, and the object upright at its own scale."""

from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, affine, transform
from napari_asm.core.search.stage import State
from napari_asm.core.stats.alignment import generalised_procrustes, rms_radius, similarity
from napari_asm.core.stats.outliers import looks_mirrored

SMALLEST_RADIUS, LARGEST_RADIUS = 32.0, 140.0
"""The object's radius in its view: enough pixels for the patches, and few enough to cost the same on any image."""
LONE_POINT = 0.2
"""The radius that a single point is taken to have, as a share of the image's size."""
FRAME_MARGIN = 0.6
"""What the view shows around the object, in radii: half of the widest patch."""
MIRROR = np.diag([1.0, -1.0, 1.0])


def mirrored_examples(shapes: Array) -> Array:
    """Which complex shapes are mirror images of the majority."""
    flipped = looks_mirrored(from_complex(shapes), from_complex(shapes[0]))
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
    def around(cls, mean: Array, radius: float, mirrored: bool, margin: float = FRAME_MARGIN) -> "ObjectFrame":
        points = from_complex(mean)
        low, high = points.min(axis=0) - margin * radius, points.max(axis=0) + margin * radius
        rows, cols = np.ceil(high - low).astype(int).tolist()
        return cls(points - low, radius, (rows, cols), mirrored)

    def sees_mirrored(self, shape: Array, in_doubt: bool) -> bool:
        """Whether a complex shape is the object's mirror image; `in_doubt` if it is too nearly straight to tell."""
        if not self.mirrored or looks_mirrored(from_complex(shape.conj()), self.shape):
            return False
        return bool(in_doubt or looks_mirrored(from_complex(shape), self.shape))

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


def focused(state: State, frame: ObjectFrame) -> State:
    """The state on a fresh view of the source, in which the object lies as in `frame`."""
    to_source = state.source.from_input @ state.image.to_input
    shape = transform(to_source, state.shape)
    flip = MIRROR if frame.sees_mirrored(to_complex(shape), np.linalg.det(to_source) < 0) else np.eye(3)
    matrix = flip @ frame.matrix(to_complex(transform(flip, shape)), state.source)
    return replace(state, image=state.source.view(matrix, frame.size), shape=transform(np.linalg.inv(matrix), shape))
