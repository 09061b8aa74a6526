"""Where an image shows a piece of a ribbon, or a tip, and which way it runs."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.shared.descriptors import Pyramid, Scene
from napari_asm.core.methods.shared.inside_map import InsideMap
from napari_asm.core.methods.shared.mlp import Network
from napari_asm.core.methods.shared.object_frame import overview

VIEW_WIDTH = 10.0
"""A ribbon's width in pixels of the view on which it is traced."""
CELL = 2
"""Pixels of that view along the side of a cell of its inside map, which is the grid of the tracing."""
N_DIRECTIONS = 24
DIRECTIONS = np.exp(2j * np.pi * np.arange(N_DIRECTIONS) / N_DIRECTIONS)
GREY_SIDE, GREY_STEP, MAP_SIDE, MAP_STEP = 11, 2.5, 7, 5.0
"""The samples along the side of a patch and their spacing, in the image and in its inside map: three widths."""
FOREGROUND = 0.25
"""The probability of being inside from which a cell may be on a midline."""
MAX_CELLS = 150_000
"""The likeliest cells that are traced through, which bounds time and memory on any image."""


def patches(scene: Scene, centres: Array, directions: Array) -> Array:
    """(n, n_features) at complex centres, turned to complex unit directions."""
    assert scene.inside is not None
    grey = scene.grey.grids(centres[:, None], GREY_STEP * directions[:, None], (GREY_SIDE, GREY_SIDE)).reshape(
        len(centres), -1
    )
    grey -= grey.mean(axis=1, keepdims=True)
    grey /= np.sqrt(np.einsum("ij,ij->i", grey, grey) / grey.shape[1])[:, None] + np.float32(0.005)
    inside = scene.inside.grids(centres[:, None], MAP_STEP * directions[:, None], (MAP_SIDE, MAP_SIDE))
    return np.hstack([grey, inside.reshape(len(centres), -1)])


def turned_about(network: Network) -> Network:
    """The network that says of a patch what this one says of the patch in the opposite direction."""
    grey, inside = np.split(network.hidden, [GREY_SIDE**2])
    return Network(np.vstack([grey[::-1], inside[::-1]]), network.hidden_bias, network.output, network.output_bias)


def mapped(grey: Array, corners: Array, inside: InsideMap) -> Scene:
    """A scene whose inside map is the probability, less a half."""
    return Scene(Pyramid(grey), Pyramid(inside.of(grey), first=1), grey, corners)


def chances(scene: Scene) -> Array:
    """The probability of being inside, for each cell."""
    assert scene.inside is not None
    return scene.inside.octave(CELL)[0] + np.float32(0.5)


def foreground(scene: Scene) -> Array:
    """Which cells may be on a midline."""
    likely = cv2.dilate(chances(scene), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    least = np.partition(likely, -MAX_CELLS, axis=None)[-MAX_CELLS] if likely.size > MAX_CELLS else 0
    return likely > max(FOREGROUND, least)


@dataclass(frozen=True, eq=False)
class Marks:
    """Classifiers of the inside, of a `middle` line that runs along a patch, and of a `tip` that points along it."""

    inside: InsideMap
    middle: Network
    tip: Network

    def view(self, source: PreparedImage, width: float) -> PreparedImage:
        """The whole image, for ribbons of this width."""
        return source.cached((self, width), lambda: overview(source, width / VIEW_WIDTH))

    def scene(self, view: PreparedImage) -> Scene:
        """The scene of such a view."""
        return view.cached(self, lambda: mapped(view.pixels, view.corners, self.inside))

    def scores(self, scene: Scene, cells: Array) -> tuple[Array, Array]:
        """Two (n_cells, N_DIRECTIONS) log-odds at complex cells: of a midline, and of a tip."""
        half, back = N_DIRECTIONS // 2, turned_about(self.tip)
        middles, tips = np.empty((2, len(cells), N_DIRECTIONS), np.float32)
        for number, direction in enumerate(DIRECTIONS[:half]):
            features = patches(scene, CELL * cells, np.full(len(cells), direction))
            middles[:, number] = middles[:, number + half] = self.middle.log_odds(features)
            tips[:, number], tips[:, number + half] = self.tip.log_odds(features), back.log_odds(features)
        return middles, tips
