"""A linear window over cells of gradient directions, slid over an image at several sizes and angles.

This is a HOG detector (Dalal and Triggs 2005) with one round of hard-negative mining, fitted by ridge regression.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.kernels import N_ORIENTATIONS, cell_sums, correlate
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import LabelledView, complex_noise
from napari_asm.core.methods.shared.ridge import fit_ridge

CELL, CELLS_PER_RADIUS = 4, 3.0
"""Gradients along a cell's side, and cells to the radius: coarse enough for one window to suit every shape."""
CONTEXT = 0.5
"""What the window shows around the object, in radii."""
SIZE_STEP = 1.25
"""The ratio of neighbouring sizes. The regression levels make up the difference."""
WINDOW_PENALTY = 3.0
N_WINDOWS = 300
"""Right windows that it learns from. It gets twice as many random ones, and as many again that fooled it."""
MAX_ASPECT = 3.0
"""A longer image is scanned in pieces, since the box around a turned strip grows with the square of its length."""


def cell_features(scene: Scene, centre: complex, step: complex, size: tuple[int, int]) -> Array:
    """(*size, n_channels) for a grid of cells `step` apart: contrast-normalised gradients, then the inside map."""
    grey = scene.grey.warp(centre, step / CELL, (size[0] * CELL + 1, size[1] * CELL + 1))
    sums = np.empty((*size, N_ORIENTATIONS + 1), np.float32)
    cell_sums(grey[None], CELL, sums[None])
    sums[..., -1] = 0
    energy = cv2.blur(sums @ np.ones(sums.shape[-1], np.float32), (3, 3), borderType=cv2.BORDER_REPLICATE)
    features = np.sqrt(sums / (energy[..., None] + np.float32(0.2)))
    if scene.inside is not None:
        features[..., -1] = scene.inside.warp(centre, step, size)
    return features


@dataclass(frozen=True, eq=False)
class Detector:
    """A linear classifier of windows. `window` is (rows, cols, n_channels), centred on the object's centroid."""

    window: Array
    bias: float

    def scan(
        self, scene: Scene, radii: Iterable[complex], count: int, near: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """The score, centre and radius of the `count` best places, `near` a point if given.

        A complex radius also turns the object.
        """
        found, whole = [], complex(*scene.shape)
        for radius in radii:
            step = radius / CELLS_PER_RADIUS
            for middle, extent in _pieces(whole, 8 * abs(radius)):
                scores, centres = self._peaks(scene, middle, extent, step)
                offsets = centres - whole / 2
                inside = (np.abs(offsets.real) < whole.real / 2) & (np.abs(offsets.imag) < whole.imag / 2)
                if near is not None:
                    inside &= np.abs(centres - near) < 1.4 * abs(radius)
                found.append((scores + self.bias - 10 * ~inside, centres, np.full(len(centres), radius)))
        scores, centres, sizes = (np.concatenate(values) for values in zip(*found, strict=True))
        best = np.argsort(-scores, kind="stable")[:count]
        return scores[best], centres[best], sizes[best]

    def _peaks(self, scene: Scene, middle: complex, extent: complex, step: complex) -> tuple[Array, Array]:
        """The scores and centres of the local maxima, no nearer to the edge of `extent` than half a radius."""
        first, second = extent / step, extent.conjugate() / step
        sides = max(abs(first.real), abs(second.real)), max(abs(first.imag), abs(second.imag))
        rows, cols = (max(int(side - CELLS_PER_RADIUS), 1) + 1 for side in sides)
        size = rows + self.window.shape[0] - 1, cols + self.window.shape[1] - 1
        scores = np.empty((rows, cols), np.float32)
        correlate(cell_features(scene, middle, step, size), self.window, scores)
        row, col = np.nonzero(scores == cv2.dilate(scores, None))
        return scores[row, col], middle + step * (row - (rows - 1) / 2 + 1j * (col - (cols - 1) / 2))


def _pieces(extent: complex, shortest: float) -> list[tuple[complex, complex]]:
    """The middles and extents of overlapping pieces of a scene, none longer than `MAX_ASPECT` widths or `shortest`."""
    length, way = max(extent.real, extent.imag), 1 if extent.real > extent.imag else 1j
    count = math.ceil(length / max(MAX_ASPECT * min(extent.real, extent.imag), shortest))
    piece = extent - way * (length - length / count) + way * shortest / 8 * (count > 1)
    return [((extent - 1 - 1j) / 2 + way * length * ((n + 0.5) / count - 0.5), piece) for n in range(count)]


def size_ladder(smallest: float, largest: float) -> Array:
    return np.geomspace(smallest, largest, int(np.ceil(np.log(largest / smallest) / np.log(SIZE_STEP))) + 1)


class Windows:
    """The detector's training windows, which grow by the places that fool it."""

    def __init__(
        self, prior: ShapePrior, truths: Sequence[LabelledView], radii: Array, rng: np.random.Generator
    ) -> None:
        reach = np.minimum(np.abs(prior.mean).max(axis=0) / prior.radius + CONTEXT, 3.0)
        rows, cols = (int(side) for side in np.maximum(np.ceil(2 * reach * CELLS_PER_RADIUS), 7))
        self._prior, self._size = prior, (rows, cols)
        self._windows: list[Array] = []
        self._labels: list[bool] = []
        each = math.ceil(N_WINDOWS / len(truths))
        for truth in truths:
            factor, centre = prior.pose(truth.shape)
            own = factor * prior.radius
            sizes = own * np.exp(0.08 * complex_noise(rng, each))
            self.add(truth, centre + 0.09 * own * complex_noise(rng, each), sizes, True)
            anywhere = (rng.random((2 * each, 2)) * truth.scene.shape).view(complex)[:, 0]
            self.add(truth, anywhere, rng.choice(radii, 2 * each) * np.exp(0.2j * rng.standard_normal(2 * each)), False)

    def add(self, truth: LabelledView, centres: Array, sizes: Array, label: bool) -> None:
        """Add those of the windows that deserve the label."""
        factor, centre = self._prior.pose(truth.shape)
        own = factor * self._prior.radius
        is_near = (np.abs(centres - centre) < 0.4 * abs(own)) & (np.abs(np.log(sizes / own)) < 0.35)
        kept = is_near if label else ~is_near & truth.is_clear(centres)
        for place, size in zip(centres[kept], sizes[kept], strict=True):
            self._windows.append(cell_features(truth.scene, place, size / CELLS_PER_RADIUS, self._size).ravel())
            self._labels.append(label)

    def detector(self) -> Detector:
        """The detector for the windows so far."""
        weights, bias = fit_ridge(np.array(self._windows), np.array(self._labels, np.float32), WINDOW_PENALTY)
        return Detector(weights.reshape(*self._size, -1), float(bias))
