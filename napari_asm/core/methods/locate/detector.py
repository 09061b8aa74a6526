"""A linear window over cells of gradient directions, slid over an image at several sizes and angles."""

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

CELL = 4
CELLS_PER_RADIUS = 3.0
MARGIN = 0.5
SIZE_STEP = 1.25
STRENGTH = 3.0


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
    """`window` is (rows, cols, n_channels), centred on the object's centroid."""

    window: Array
    bias: float

    def scan(
        self, scene: Scene, radii: Iterable[complex], count: int, near: Array | None = None
    ) -> tuple[Array, Array, Array]:
        """The score, centre and radius of the `count` best places, `near` a point if given.

        A complex radius also turns the object.
        """
        found = []
        middle, extent = complex(scene.shape[0] - 1, scene.shape[1] - 1) / 2, complex(*scene.shape)
        for radius in radii:
            step = radius / CELLS_PER_RADIUS
            corners = np.array([extent, extent.conjugate()]) / step
            # Centres come no nearer to the image's edge than half a radius.
            rows, cols = (
                max(int(np.abs(side).max() - CELLS_PER_RADIUS), 1) + 1 for side in (corners.real, corners.imag)
            )
            size = rows + self.window.shape[0] - 1, cols + self.window.shape[1] - 1
            scores = np.empty((rows, cols), np.float32)
            correlate(cell_features(scene, middle, step, size), self.window, scores)
            row, col = np.nonzero(scores == cv2.dilate(scores, None))
            centres = middle + step * (row - (rows - 1) / 2 + 1j * (col - (cols - 1) / 2))
            inside = (np.abs((centres - middle).real) < middle.real) & (np.abs((centres - middle).imag) < middle.imag)
            if near is not None:
                inside &= np.abs(centres - near) < 1.4 * abs(radius)
            found.append((scores[row, col] + self.bias - 10 * ~inside, centres, np.full(len(centres), radius)))
        scores, centres, sizes = (np.concatenate(values) for values in zip(*found, strict=True))
        best = np.argsort(-scores, kind="stable")[:count]
        return scores[best], centres[best], sizes[best]


def size_ladder(smallest: float, largest: float) -> Array:
    return np.geomspace(smallest, largest, int(np.ceil(np.log(largest / smallest) / np.log(SIZE_STEP))) + 1)


def train_detector(
    prior: ShapePrior, truths: Sequence[LabelledView], radii: Array, rng: np.random.Generator
) -> Detector:
    """Ridge regression of objects against random places, then also against the places that fooled it."""
    reach = np.minimum(np.abs(prior.mean).max(axis=0) / prior.radius + MARGIN, 3.0)
    rows, cols = (int(side) for side in np.maximum(np.ceil(2 * reach * CELLS_PER_RADIUS), 7))
    windows: list[Array] = []
    labels: list[float] = []

    def add(truth: LabelledView, centres: Array, sizes: Array, label: float) -> None:
        factor, centre = prior.pose(truth.shape)
        own = factor * prior.radius
        is_near = (np.abs(centres - centre) < 0.4 * abs(own)) & (np.abs(np.log(sizes / own)) < 0.35)
        for place, size in zip(centres[is_near == label], sizes[is_near == label], strict=True):
            windows.append(cell_features(truth.scene, place, size / CELLS_PER_RADIUS, (rows, cols)).ravel())
            labels.append(label)

    def fitted() -> Detector:
        weights, bias = fit_ridge(np.array(windows), np.array(labels, np.float32), STRENGTH)
        return Detector(weights.reshape(rows, cols, -1), float(bias))

    each = -(-300 // len(truths))
    for truth in truths:
        factor, centre = prior.pose(truth.shape)
        own = factor * prior.radius
        add(truth, centre + 0.09 * own * complex_noise(rng, each), own * np.exp(0.08 * complex_noise(rng, each)), 1)
        anywhere = (rng.random((2 * each, 2)) * truth.scene.shape).view(complex)[:, 0]
        add(truth, anywhere, rng.choice(radii, 2 * each) * np.exp(0.2j * rng.standard_normal(2 * each)), 0)
    first = fitted()
    for truth in truths[:24]:
        add(truth, *first.scan(truth.scene, radii, 25)[1:], 0)
    return fitted()
