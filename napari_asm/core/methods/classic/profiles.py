"""Grey-level profiles across the contour (van Ginneken 2002, section II-B; Behiels 1999, section 3)."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.classic.appearance import Learned
from napari_asm.core.methods.classic.filter_cache import filtered_near
from napari_asm.core.methods.classic.mahalanobis import Gaussians

NOISE = 1e-5
"""Less contrast than this, as a part of the image's range, is rounding error and is not normalised up."""


def level_blur(level: int) -> float:
    """The scale at which a level sees the image (section II-C): none at level 0, then 1, 2, 4, ..."""
    return float(2**level // 2)


def sample_grey(image: PreparedImage, points: Array, blur: float) -> Array:
    """The blurred image at (n, m, 2) points, interpolated linearly. Past its edge, the edge continues."""

    def smooth(pixels: Array) -> Array:
        return cv2.GaussianBlur(pixels, (0, 0), blur, borderType=cv2.BORDER_REPLICATE) if blur else pixels

    window, local = filtered_near(image, ("blurred", blur), points, 4 * blur + 2, smooth)
    places = local[..., ::-1].astype(np.float32)
    return cv2.remap(window, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def runs(values: Array, length: int) -> Array:
    """Every run of `length` neighbours along the last axis: (..., n) becomes (..., n - length + 1, length)."""
    return sliding_window_view(values, length, axis=-1)


def make_profiles(grey: Array, kind: str, half_length: int) -> Array:
    """The profile of `kind` at each position along (..., n) grey values, whose two ends serve only the derivative."""
    values = (grey[..., 2:] - grey[..., :-2]) / 2 if kind.endswith("gradient") else grey[..., 1:-1]
    profiles = runs(values, 2 * half_length + 1)
    if kind == "normalised-gradient":
        return profiles / np.maximum(np.abs(profiles).sum(axis=-1, keepdims=True), NOISE)
    if kind == "normalised-intensity":
        centred = profiles - profiles.mean(axis=-1, keepdims=True)
        return centred / np.maximum(np.sqrt((centred**2).mean(axis=-1, keepdims=True)), NOISE)
    return profiles


@dataclass(frozen=True, eq=False)
class ProfileModel:
    """An appearance model whose cost is the Mahalanobis distance of a position's profile from those in training."""

    kind: str
    blur: float
    gaussians: Gaussians

    @property
    def half_length(self) -> int:
        return self.gaussians.mean.shape[1] // 2 + 1

    def costs(self, image: PreparedImage, points: Array) -> Array:
        grey = sample_grey(image, points, self.blur)
        return self.gaussians.distances(make_profiles(grey, self.kind, self.half_length - 1))

    def learned(self, probe: int) -> Learned:
        return Learned(self.kind.replace("-", " "), self.gaussians.mean[probe], self.gaussians.spread[probe])


@dataclass(frozen=True)
class StrongestEdge:
    """An appearance model whose cheapest position has the largest gradient magnitude (Behiels 1999, section 3).

    Without `whole_gradient`, as in model files of format 1, only the derivative along the probe counts.
    """

    half_length: ClassVar[int] = 1

    blur: float
    whole_gradient: bool = False

    def costs(self, image: PreparedImage, points: Array) -> Array:
        strength = np.abs(make_profiles(sample_grey(image, points, self.blur), "gradient", 0)[..., 0])
        if self.whole_gradient:
            aside = (points[:, 1:2] - points[:, :1])[..., ::-1] * (1, -1)
            left, right = (sample_grey(image, points[:, 1:-1] + side * aside, self.blur) for side in (-1, 1))
            strength = np.hypot(strength, (right - left) / 2)
        return (strength.max() - strength).astype(float)

    def learned(self, probe: int) -> Learned:
        return Learned("strongest edge")
