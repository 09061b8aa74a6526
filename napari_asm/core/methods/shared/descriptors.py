"""What the cascade sees of an image: pyramids of its intensity and its inside map, and patches of them.

A patch is a histogram of oriented gradients (HOG; Dalal and Triggs 2005) with square-root normalisation, and the
intensity of each cell.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import affine, warp_pixels
from napari_asm.core.methods.shared.kernels import N_ORIENTATIONS, cell_sums, normalise_patches, sample_grids

CELLS, CELL = 4, 3
"""A patch is 4 x 4 cells, as in SIFT, of 3 x 3 gradients each."""
INSIDE_GRID = 6
"""Samples of the inside map along a patch's side. The map is smooth, so half the gradients' density does."""
GREY_WEIGHT = 0.4
"""The length of a patch's intensities beside its gradients' 1, since shading varies more than edges do."""
FLOOR = 0.5
"""Added to a patch's total gradient before dividing by it, so that a blank patch stays blank."""


class Pyramid:
    """Gaussian octaves, made on demand by any thread, of which `image` is number `first`.

    Pixel p of octave k lies at `2**k p - rim` in the scene.
    """

    def __init__(self, image: Array, first: int = 0, rim: int = 0) -> None:
        self._octaves, self._first, self._origin = {first: image}, first, complex(rim, rim)

    def octave(self, spacing: float) -> tuple[Array, int]:
        """The image to sample at `spacing` without aliasing, and the width of its pixels."""
        wanted, number = math.floor(math.log2(spacing + 1e-9) + 0.5), self._first
        while number < wanted and min(self._octaves[number].shape) >= 4:
            number += 1
            if number not in self._octaves:
                self._octaves[number] = cv2.pyrDown(self._octaves[number - 1])
        return self._octaves[number], 2**number

    def grids(self, centres: Array, steps: Array, size: tuple[int, int]) -> Array:
        """(n_shapes, n_points, *size) samples about complex `centres`, with rows `steps` apart."""
        spacings = np.abs(steps[:, 0]).tolist()
        (image, width), widest = self.octave(min(spacings)), self.octave(max(spacings))[1]
        out = np.empty((*centres.shape, *size), np.float32)
        if widest != width:
            finer = np.array(spacings) + 1e-9 < width * math.sqrt(2)
            finer[np.argmin(spacings)], finer[np.argmax(spacings)] = True, False
            for chosen in (finer, ~finer):
                out[chosen] = self.grids(centres[chosen], steps[chosen], size)
            return out
        steps = (steps / width).repeat(centres.shape[1] // steps.shape[1])
        sample_grids(image, ((centres + self._origin) / width).ravel(), steps, out.reshape(-1, *size))
        return out

    def warp(self, centre: complex, step: complex, size: tuple[int, int]) -> Array:
        """One large grid, as in `grids`."""
        image, width = self.octave(abs(step))
        corner = centre + self._origin - step * complex(size[0] - 1, size[1] - 1) / 2
        return warp_pixels(image, affine(step / width, corner / width), size)


@dataclass(frozen=True, eq=False)
class Scene:
    """A view as the cascade sees it. `corners` (4, 2) are those of the user's image, beyond which it is made up."""

    grey: Pyramid
    inside: Pyramid | None
    pixels: Array
    corners: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def gradients(self, centres: Array, steps: Array) -> Array:
        """(n_shapes, n_patches, n_cells, 9): the gradient directions and the intensity in each cell of each patch."""
        side = CELLS * CELL + 1
        patches = self.grey.grids(centres, steps, (side, side)).reshape(-1, side, side)
        sums = np.empty((len(patches), CELLS, CELLS, N_ORIENTATIONS + 1), np.float32)
        cell_sums(patches, CELL, sums)
        normalise_patches(sums.reshape(len(patches), CELLS**2, -1), FLOOR, GREY_WEIGHT)
        return sums.reshape(*centres.shape, CELLS**2, -1)

    def describe(self, centres: Array, steps: Array) -> Array:
        """(n_shapes, n_patches, n_features): `gradients`, then a grid of the inside map."""
        features = self.gradients(centres, steps).reshape(*centres.shape, -1)
        if self.inside is None:
            return features
        inside = self.inside.grids(centres, steps * (CELLS * CELL / INSIDE_GRID), (INSIDE_GRID, INSIDE_GRID))
        return np.concatenate([features, inside.reshape(*centres.shape, -1)], axis=-1)
