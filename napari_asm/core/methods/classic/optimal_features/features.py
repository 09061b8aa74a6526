"""The feature images: local moments of Gaussian derivatives (van Ginneken 2002, section IV-A)."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.polynomial.hermite_e import hermeval

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.classic.filter_cache import filtered_near

EDGE = cv2.BORDER_REPLICATE


@dataclass(frozen=True, eq=False)
class FeatureImages:
    """All images end to end in `values`; a row of `layout` holds one's offset, rows, columns and pixel spacing."""

    values: Array
    layout: Array


@dataclass(frozen=True)
class FeatureBank:
    """For each scale and derivative, the mean and standard deviation in a Gaussian window of twice that scale."""

    scales: tuple[float, ...]
    derivative_order: int

    @cached_property
    def orders(self) -> list[tuple[int, int]]:
        """Each derivative's order along rows and columns."""
        return [(down, total - down) for total in range(self.derivative_order + 1) for down in range(total + 1)]

    @cached_property
    def names(self) -> list[str]:
        return [
            f"{moment} of L{'x' * across}{'y' * down} at scale {scale:g}"
            for scale in self.scales
            for down, across in self.orders
            for moment in ("mean", "deviation")
        ]

    def compute(self, pixels: Array) -> FeatureImages:
        """The images. Those of scale 2 and up are smooth, so they are computed on a grid about a scale apart."""
        halvings = [max(int(np.log2(scale)), 0) for scale in self.scales]
        pyramid = [pixels - np.float32(0.5)]  # centred, so that float32 keeps the digits of a small variance
        for _ in range(max(halvings)):
            pyramid.append(cv2.pyrDown(pyramid[-1], borderType=EDGE))
        grids = np.repeat([(*pyramid[times].shape, 2**times) for times in halvings], 2 * len(self.orders), axis=0)
        ends = np.cumsum(grids[:, 0] * grids[:, 1])
        values = np.empty(ends[-1], np.float32)
        by_scale = np.split(values, ends.reshape(len(self.scales), -1)[:-1, -1])
        for scale, times, own in zip(self.scales, halvings, by_scale, strict=True):
            self._fill(own.reshape(-1, 2, *pyramid[times].shape), pyramid[times], scale, 2**times)
        return FeatureImages(values, np.column_stack([ends - grids[:, 0] * grids[:, 1], grids]))

    def sample(self, image: PreparedImage, points: Array, features: Array) -> Array:
        """(n, n_features, m) values at (n, m, 2) points, of the (n, n_features) features; 0 where one is negative."""
        images, local = filtered_near(image, self, points, 6 * max(self.scales), self.compute)
        values = np.zeros((*features.shape, points.shape[1]), np.float32)
        _interpolate(images.values, images.layout, features, local, values)
        return values

    def _fill(self, moments: Array, pixels: Array, scale: float, spacing: int) -> None:
        remaining = float(np.sqrt(scale**2 - (spacing**2 - 1) / 3)) / spacing  # each halving has blurred already
        window, response = gaussian_kernel(2 * scale / spacing, 0), np.empty_like(pixels)
        for (down, across), (mean, deviation) in zip(self.orders, moments, strict=True):
            along_rows = gaussian_kernel(remaining, across) / spacing ** (down + across)
            cv2.sepFilter2D(pixels, -1, along_rows, gaussian_kernel(remaining, down), response, borderType=EDGE)
            cv2.sepFilter2D(response, -1, window, window, mean, borderType=EDGE)
            cv2.sepFilter2D(np.square(response, out=response), -1, window, window, deviation, borderType=EDGE)
            _to_deviation(mean.reshape(-1), deviation.reshape(-1))


@lru_cache
def gaussian_kernel(scale: float, order: int) -> Array:
    """A sampled Gaussian derivative for correlation, cut at four times its scale."""
    radius = int(4 * scale + 0.5)
    x = np.arange(-radius, radius + 1) / scale
    bell = np.exp(-(x**2) / 2)
    return (hermeval(x, [0] * order + [1]) * bell / bell.sum() / scale**order).astype(np.float32)


@compiled()
def _to_deviation(mean: Array, mean_square: Array) -> None:
    for i in range(len(mean)):
        mean_square[i] = np.sqrt(max(mean_square[i] - mean[i] * mean[i], np.float32(0)))


@compiled(error_model="numpy")
def _interpolate(values: Array, layout: Array, features: Array, points: Array, out: Array) -> None:
    """Linear interpolation. Past an image's edge, the edge continues.

    Each line reads other feature images, so `cv2.remap` would need a call for every line and feature.
    """
    for line in range(len(points)):
        for slot, feature in enumerate(features[line]):
            if feature < 0:
                continue
            offset, rows, cols, spacing = layout[feature]
            shrink, last_row, last_col = 1 / spacing, rows - 1.000001, cols - 1.000001
            right, below = np.uint64(cols > 1), np.uint64(cols if rows > 1 else 0)  # unsigned: no wrap-around test
            for point in range(points.shape[1]):
                y = max(0.0, min(last_row, points[line, point, 0] * shrink))
                x = max(0.0, min(last_col, points[line, point, 1] * shrink))
                row, col = int(y), int(x)
                at = np.uint64(offset + row * cols + col)
                upper = values[at] + (x - col) * (values[at + right] - values[at])
                lower = values[at + below] + (x - col) * (values[at + below + right] - values[at + below])
                out[line, slot, point] = upper + (y - row) * (lower - upper)
