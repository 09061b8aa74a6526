"""The inside map: van Ginneken's inside-or-outside classifier, learned once for the whole object."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage
from napari_asm.core.methods.shared.descriptors import Pyramid, Scene
from napari_asm.core.methods.shared.kernels import N_TEXTURES, local_structure
from napari_asm.core.methods.shared.mlp import Network
from napari_asm.core.shapes.rasterise import fill_polygon

N_OCTAVES, N_POOLS = 3, 4
"""Texture is measured at 1, 2 and 4 pixels, and averaged over up to 16, which a faint one needs."""
BEYOND = -0.3
"""The map beyond the image, from -0.5 for outside to 0.5: probably outside, but an object may be cut off."""
RIM = 16
"""The cells of that value around the map, so that its coarse octaves fade to it."""


def _pools(grey: Array) -> list[Array]:
    """At a half, a quarter and so on of the size: the local structure of three octaves, averaged over that scale."""
    pools: list[Array] = []
    for octave in range(N_POOLS + 1):
        parts = [cv2.pyrDown(pools[-1])] if pools else []
        if octave < N_OCTAVES:
            parts.append(np.empty((*grey.shape, N_TEXTURES), np.float32))
            local_structure(cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE), parts[-1])
            grey = cv2.pyrDown(grey)
        pools.append(np.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0])
    return pools[1:]


def texture_features(grey: Array) -> Array:
    """(rows / 2, cols / 2, n): the local structure of three octaves, each averaged over ever wider windows."""
    *finer, features = _pools(grey)
    for pool in finer[::-1]:
        features = np.concatenate([pool, cv2.pyrUp(features, dstsize=pool.shape[1::-1])], axis=-1)
    return features


@dataclass(frozen=True, eq=False)
class InsideMap:
    """The classifier, and how much its map counts among a patch's features."""

    network: Network
    weight: float

    def of(self, grey: Array) -> Array:
        """The weighted probability of being inside, less a half, at every second pixel."""
        # The first layer is linear, so each pool goes through it at its own size, and only the result is enlarged.
        product, stop = None, len(self.network.hidden)
        for pool in _pools(grey)[::-1]:
            start = stop - pool.shape[2]
            own = (pool.reshape(-1, pool.shape[2]) @ self.network.hidden[start:stop]).reshape(*pool.shape[:2], -1)
            if product is not None:
                own += cv2.pyrUp(product, dstsize=pool.shape[1::-1])
            product, stop = own, start
        log_odds = self.network.finish(own.reshape(-1, own.shape[2])).reshape(own.shape[:2])
        return np.float32(0.5 * self.weight) * np.tanh(0.5 * log_odds)


def make_scene(grey: Array, corners: Array, inside: InsideMap | None) -> Scene:
    """Beyond the image there is no texture to judge, so there the map leans to outside."""
    if inside is None:
        return Scene(Pyramid(grey), None, grey, corners)
    values, beyond = inside.of(grey), np.float32(BEYOND * inside.weight)
    values = np.pad(np.where(fill_polygon(corners / 2, values.shape), values, beyond), RIM, constant_values=beyond)
    return Scene(Pyramid(grey), Pyramid(values, first=1, rim=2 * RIM), grey, corners)


def scene_of(view: PreparedImage, inside: InsideMap | None) -> Scene:
    """The scene of a view that one search has made for itself."""
    return view.cached((Scene, inside), lambda: make_scene(view.pixels, view.corners, inside))


def draw_pixels(
    scene: Scene, polygons: Sequence[Array], radius: float, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The features and labels of `count` pixels, half inside and half outside, most of them near the border.

    Third comes each one's column, as a fraction of the width.
    """
    features = texture_features(scene.pixels)
    mask = np.zeros(features.shape[:2], np.uint8)
    for polygon in polygons:
        mask ^= fill_polygon(polygon / 2, features.shape[:2])
    distance = 2 * sum(cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (mask, 1 - mask))
    labels = mask.ravel()
    chance = (0.15 + np.exp(-np.ravel(distance) / (0.15 * radius))).astype(float)
    chance *= 1e-6 + fill_polygon(scene.corners / 2, features.shape[:2]).ravel()
    chance /= np.bincount(labels, chance)[labels]
    drawn = np.searchsorted(np.cumsum(chance), (np.arange(count) + rng.random()) * (chance.sum() / (count + 1)))
    return features.reshape(len(labels), -1)[drawn], labels[drawn], drawn % features.shape[1] / features.shape[1]
