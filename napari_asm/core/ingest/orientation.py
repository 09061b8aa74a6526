"""Whether annotations are flipped or turned against their images.

The image under a landmark looks alike in all specimens only if the coordinates are read the right way. So each of the
eight ways to lay them on the image is scored by how well the patches under the landmarks agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.errors import mention
from napari_asm.core.imaging.prepared_image import PreparedImage, scaling, transform
from napari_asm.core.ingest.placement import inside

Orientation = Literal[
    "as-is", "flip-y", "flip-x", "turn-180", "turn-left", "turn-right", "swap-xy", "swap-xy-turn-180", "stored"
]
N_PATCHES, PATCH_SIDE = 24, 7
PATCH_STEP = 0.03
"""The distance between a patch's samples, as a share of the specimen's radius."""
FAINT = 0.12
"""A patch counts for half if its contrast is this share of the image's own: agreeing on nothing proves nothing."""
CHANCE, LEAST_GAIN = 0.25, 0.02
"""By how much one pair of specimens may agree better under a wrong reading, and any number of them."""
LUCKY = 0.2
"""This share of the patches, those that agree best, do not count: a few may lie on some other edge by chance."""
OUTSIDE_SLACK = 0.02
LEAD = 1.3
"""How many times better a reading must be to be preferred."""
CLEAR_PATTERN, UNLIKE, LIKE = 0.2, 0.25, 0.6
"""One specimen is judged only if the rest agree this well, by whether it has these shares of their agreement."""


@dataclass(frozen=True)
class Symmetry:
    """One way to lay coordinates on an image: rows and columns exchanged or not, then each reversed or not."""

    swapped: bool
    flips: tuple[bool, bool]
    phrase: str

    def matrix(self, size: tuple[int, ...]) -> Array:
        """The affine matrix from the coordinates as given to the pixels of an image of `size`."""
        matrix = np.eye(3)[[1, 0, 2] if self.swapped else [0, 1, 2]]
        for axis in np.flatnonzero(self.flips):
            matrix[axis] = -matrix[axis] + (0, 0, size[axis] - 1)
        return matrix


READINGS: dict[Orientation, Symmetry] = {
    "as-is": Symmetry(False, (False, False), "as they are"),
    "flip-y": Symmetry(False, (True, False), "with y counted from the bottom"),
    "flip-x": Symmetry(False, (False, True), "with x counted from the right"),
    "turn-180": Symmetry(False, (True, True), "turned by half a turn"),
    "turn-left": Symmetry(True, (True, False), "turned a quarter to the left"),
    "turn-right": Symmetry(True, (False, True), "turned a quarter to the right"),
    "swap-xy": Symmetry(True, (False, False), "with x and y exchanged"),
    "swap-xy-turn-180": Symmetry(True, (True, True), "with x and y exchanged and turned by half a turn"),
}


ORIENTATIONS: dict[Orientation, str] = {
    **{name: reading.phrase for name, reading in READINGS.items()},
    "stored": "on the photograph as stored, before its EXIF turn",
}
"""What a user can choose, in words."""
TURNED_MASK = f"its mask has the image's width as its height; use {mention('orientation')}"
"""The doubt of a mask that only a reading which exchanges x and y can lay on its image."""


@dataclass(frozen=True)
class Finding:
    """Another reading under which annotations fit their images better. If not `certain`, a person should choose."""

    orientation: Orientation
    certain: bool


def describe_readings(image: PreparedImage, shapes: Sequence[Array], typical: Array) -> Array:
    """(n_shapes, 8, n_patches, n_values): the patches under some landmarks of each shape, for each of `READINGS`.

    Patches lie in the frame of the `typical` shape, so a specimen's own pose does not matter. They hold the intensity
    and its roughness, which tells textures apart. One that is missing or off the image is NaN.
    """
    chosen = np.unique(np.linspace(0, len(typical) - 1, N_PATCHES).round().astype(int))
    frames = [_frame(shape, typical, image.input_shape) for shape in shapes]
    offsets = np.indices((PATCH_SIDE, PATCH_SIDE)).reshape(2, -1).T - PATCH_SIDE // 2
    places = np.nan_to_num(np.array(shapes)[:, chosen, None], nan=-1e5) + (offsets @ np.array(frames))[:, None]
    places = np.stack([transform(reading.matrix(image.input_shape), places) for reading in READINGS.values()], axis=1)
    channels, to_channels = _channels(image, max(float(np.linalg.norm(frames[0][0])), 1.0))
    x_y = transform(to_channels, places)[..., ::-1].clip(-1, 30_000).astype(np.float32).reshape(-1, len(offsets), 2)
    patches = cv2.remap(channels, x_y, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    patches = (patches - patches.mean(axis=1, keepdims=True)).reshape(len(patches), -1) / PATCH_SIDE
    patches[~inside(places[..., len(offsets) // 2, :].reshape(-1, 2), image.input_shape)] = np.nan
    patches /= np.hypot(np.linalg.norm(patches, axis=1, keepdims=True), FAINT)
    return patches.reshape(*places.shape[:3], -1)


def judge_set(own: Array, borrowed: Array) -> Finding | None:
    """The reading that all of a set need, from their `describe_readings`, or None if they fit as they are.

    `borrowed[i]` is the next specimen's shape on image i. A background that is the same in all images agrees under
    any reading, but then it agrees as well under another specimen's landmarks.
    """
    n_specimens, _, n_patches, _ = own.shape
    if n_specimens < 2:
        return None
    possible, own = _keeps_inside(own), np.nan_to_num(own)
    others, following = (own.sum(axis=0) - own) / (n_specimens - 1), np.roll(own, -1, axis=0)
    scores = possible * _agreement(own, others)
    specific = (_alike(own, following) - _alike(borrowed, following)).mean(axis=0)
    best, second = np.argsort(-scores)[:2]
    if (
        not _beats(scores[best], scores[0], n_specimens * (n_specimens - 1) / 2, n_patches)
        or specific[best] < specific[0]
    ):
        return None
    return Finding(list(READINGS)[best], bool(n_specimens >= 3 and scores[best] > LEAD * scores[second]))


def fit_better(given: Array, other: Array, changed: Array) -> bool:
    """Whether the `changed` specimens agree with all others clearly better as `other` describes them than as `given`.

    Both are (n_specimens, n_patches, n_values).
    """
    scores = []
    for patches in np.nan_to_num([given, other]):
        others = (patches.sum(axis=0) - patches) / (len(patches) - 1)
        scores.append(float(_agreement(patches[changed], others[changed])))
    n_pairs = changed.sum() * (len(given) - (changed.sum() + 1) / 2)
    return _beats(scores[1], scores[0], n_pairs, given.shape[1])


def judge_one(own: Array, usual: Array, assumed: int = 0) -> Finding | None:
    """The reading that one specimen needs in place of the `assumed`, given the `usual` patches of those that fit."""
    strength = float(_alike(usual, usual))
    if strength < CLEAR_PATTERN:
        return None
    scores = _keeps_inside(own[None]) * _alike(own, usual) / strength
    best, second = np.argsort(-scores)[:2]
    if scores[assumed] > UNLIKE or scores[best] < LIKE:
        return None
    return Finding(list(READINGS)[best], bool(scores[best] > 2 * scores[second]))


def _agreement(own: Array, others: Array) -> Array:
    """The mean correlation over specimens, and over all patches but the `LUCKY` ones."""
    by_patch = np.sort((own * others).sum(axis=-1).mean(axis=0), axis=-1)
    return by_patch[..., : round((1 - LUCKY) * by_patch.shape[-1])].mean(axis=-1)


def _beats(score: float, given: float, n_pairs: float, n_patches: int) -> bool:
    chance = CHANCE / np.sqrt(n_pairs) * (N_PATCHES / n_patches) ** 0.25 + LEAST_GAIN
    return bool(score >= max(given + chance, LEAD * given))


def _keeps_inside(described: Array) -> Array:
    """Which readings put about as few landmarks off the image as the given one."""
    outside = np.isnan(described[..., 0]).mean(axis=(0, 2))
    return outside <= outside[0] + OUTSIDE_SLACK


def _alike(first: Array, second: Array) -> Array:
    """The mean correlation of corresponding patches."""
    return np.nansum(first * second, axis=-1).mean(axis=-1)


def _frame(shape: Array, typical: Array, size: tuple[int, ...]) -> Array:
    """The (2, 2) steps along a patch's axes. It mirrors where the specimen is a mirror image of the typical one."""
    seen = present(shape) & present(typical)
    if seen.sum() < 2:
        return np.eye(2) * max(size) / 100
    own, wanted = (points[seen] - points[seen].mean(axis=0) for points in (shape, typical))
    left, _, right = np.linalg.svd(wanted.T @ own)
    return left @ right * max(PATCH_STEP * np.linalg.norm(own) / np.sqrt(len(own)), 1.0)


def _channels(image: PreparedImage, step: float) -> tuple[Array, Array]:
    """Intensity and roughness, blurred for samples `step` apart, and the matrix from the input's pixels to them."""
    times = int(np.clip(np.log2(step) - 0.5, 0, np.log2(min(image.shape)) - 2))
    grey, sigma = image.halved(times).astype(np.float32), 0.6 * step / 2**times
    grey = grey @ np.array(image.mix, np.float32) if image.mix else grey
    smooth = _band(grey, sigma)
    rough = _band(np.abs(grey - cv2.blur(grey, (3, 3))), sigma)
    contrast = max(float(grey.std()), 1e-20)
    return cv2.merge([smooth / contrast, 2 * rough / contrast]), scaling(0.5**times, 0.5**times) @ image.from_input


def _band(pixels: Array, sigma: float) -> Array:
    """A band-pass filter. Broad shading agrees wherever it is sampled, so it is taken out."""
    smooth, width = cv2.GaussianBlur(pixels, (0, 0), sigma), 2 * round(4 * sigma) + 1
    return smooth - cv2.blur(cv2.blur(smooth, (width, width)), (width, width))
