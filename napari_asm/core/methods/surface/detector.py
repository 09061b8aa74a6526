"""Where in a volume the object may be, and how turned: a learned template, correlated with every place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_asm.core.arrays import Array
from napari_asm.core.deformations import rotation_angles
from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.imaging.volume_grid import Grid, lattice
from napari_asm.core.methods.shared.ridge import fit_ridge
from napari_asm.core.methods.surface.prior import Prior, scale_of
from napari_asm.core.methods.surface.training_views import TrainingView, distortions

STEP = 0.3
"""The distance between samples, and between the places tried, as a share of the object's radius."""
HALF = 4
CUBE = lattice(*[np.arange(-HALF, HALF + 1)] * 3)
IN_BALL = np.linalg.norm(CUBE, axis=1) < HALF + 0.5
BALL = CUBE[IN_BALL]
N_ROTATIONS = 1000
"""Over all of them, which leaves no rotation more than about 20 degrees from one."""
ASKEW, TURNED = 22.0, 45.0
"""Degrees: the regression makes up for the first by itself, and examples beyond the second may lie at any angle."""
TILT = 20.0
"""Degrees about each axis that are tried whatever the examples, since a few cannot show how the object may lie."""
SCALE_STEP = 1.22
"""The ratio between the sizes tried. The regression makes up for half of it."""
FLOOR = 0.03
"""The least contrast that a window is taken to have, so that empty space scores nothing."""
STRENGTH = 6.0
N_POSITIVES, N_NEGATIVES = 500, 1500
CHUNK = 4000
"""Places scored at a time, which bounds the memory."""


def _channels(volume: PreparedVolume, step: float) -> tuple[Grid, Grid]:
    """Brightness and edge strength, which look the same at any rotation."""
    return volume.level(step), volume.slopes(step, step / 2)


def _standardised(windows: Array) -> Array:
    """Windows (n, 2, k) with each channel's mean and contrast taken out, as (n, 2 k). They are overwritten."""
    windows -= windows.mean(axis=2, keepdims=True)
    windows /= np.sqrt(np.einsum("nck,nck->nc", windows, windows) / windows.shape[2] + FLOOR**2)[..., None]
    return windows.reshape(len(windows), -1)


@dataclass(frozen=True, eq=False)
class Detector:
    """A column of `templates` for each of `rotations`, for samples `step` apart times each of `scales`."""

    step: float
    scales: Array
    rotations: Array
    templates: Array

    def candidates(self, volume: PreparedVolume, box: Array, scales: Array, count: int) -> tuple[Array, Array]:
        """The frames (n, 3, 3) and centres (n, 1, 3) of the best distinct poses whose centres lie in the box."""
        found = [best for scale in scales for best in self._scored(volume, box, float(scale), 10 * count)]
        scores, centres, turns, sizes = map(np.concatenate, zip(*found, strict=True))
        chosen: list[int] = []
        while len(chosen) < count and np.isfinite(scores).any():
            chosen.append(best := int(scores.argmax()))
            near = np.linalg.norm(centres - centres[best], axis=1) <= 1.5 * self.step * sizes[best]
            scores[near & (rotation_angles(self.rotations[turns] @ self.rotations[turns[best]].T) < TURNED)] = -np.inf
        return self.rotations[turns[chosen]] * sizes[chosen, None, None], centres[chosen, None]

    def _scored(self, volume: PreparedVolume, box: Array, scale: float, count: int) -> Iterator[tuple[Array, ...]]:
        """For each chunk of places, the best poses: their scores, centres, rotations' numbers and scales."""
        step = max(self.step * scale, min(volume.spacing))
        if min(volume.spacing) > self.step * scale / STEP:  # the object is within a voxel: the unit must be wrong
            step = float(np.ptp(box, axis=0).max())
        counts = (np.ptp(box, axis=0) / step).astype(int) + 1
        first = box.mean(axis=0) - (counts - 1) / 2 * step
        places = first + step * lattice(*(np.arange(-HALF, length + HALF) for length in counts))
        values = np.stack([grid.at(places).reshape(counts + 2 * HALF) for grid in _channels(volume, step)])
        windows = np.moveaxis(sliding_window_view(values, (2 * HALF + 1,) * 3, axis=(1, 2, 3)), 0, 3)
        depth = max(CHUNK // counts[1:].prod(), 1)
        for start in range(0, counts[0], depth):
            balls = windows[start : start + depth].reshape(-1, 2, len(CUBE)).compress(IN_BALL, axis=2)
            scores = _standardised(balls) @ self.templates
            good = np.argsort(-scores.max(axis=1), kind="stable")[:count]
            best = np.argsort(-scores[good], axis=None, kind="stable")[:count]
            place, turn = good[best // scores.shape[1]], best % scores.shape[1]
            indices = np.stack(np.unravel_index(place + start * counts[1:].prod(), counts), axis=1)
            yield scores[place, turn], first + step * indices, turn, np.full(len(turn), scale)


def all_rotations(count: int) -> Array:
    """Evenly spread rotations (count, 3, 3), on a super-Fibonacci spiral (Alexa 2022)."""
    from scipy.spatial.transform import Rotation

    along = np.arange(count) + 0.5
    inner, outer = np.sqrt(along / count), np.sqrt(1 - along / count)
    first, second = 2 * np.pi * along / np.sqrt(2), 2 * np.pi * along / 1.533751168755204288118041
    quaternions = [inner * np.sin(first), inner * np.cos(first), outer * np.sin(second), outer * np.cos(second)]
    return Rotation.from_quat(np.stack(quaternions, axis=1)).as_matrix()


def rotations_to_try(frames: Array, any_rotation: bool) -> Array:
    """The rotations at which to look for objects whose examples lie in these frames."""
    from scipy.spatial.transform import Rotation

    widest = rotation_angles(frames / scale_of(frames)[:, None, None]).max()
    rotations = all_rotations(N_ROTATIONS)
    if any_rotation or widest > TURNED:
        return rotations
    near = rotation_angles(rotations) < (widest + ASKEW / 2 if widest > ASKEW else 0)
    tilts = Rotation.from_rotvec(TILT * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]), degrees=True).as_matrix()
    return np.concatenate([tilts, rotations[near]])


def train_detector(prior: Prior, views: Sequence[TrainingView], rotations: Array, rng: np.random.Generator) -> Detector:
    """A ridge that tells the examples, a little displaced, from other places and angles."""
    step, windows, labels, sizes = STEP * prior.radius, [], [], []
    n_true, n_false = (-(-count // len(views)) for count in (N_POSITIVES, N_NEGATIVES))
    for view in views:
        frame, centre = prior.pose(view.shape)
        sizes.append(size := float(scale_of(frame)))
        frames, centres = (
            rng.choice(rotations, n_false) * size,
            rng.uniform(view.bounds[0], view.bounds[1], (n_false, 3)),
        )
        centres[::3] = centre + rng.normal(0, 1.8 * step * size, centres[::3].shape)
        far = np.linalg.norm(centres - centre, axis=1) > 1.8 * step * size
        far |= rotation_angles(frames @ frame.T / size**2) > TURNED
        frames = np.concatenate([np.tile(frame, (n_true, 1, 1)), frames[far]])
        frames = step * distortions(rng, (len(frames),), 0.15, 0.1) @ frames
        centres = np.concatenate([centre + rng.uniform(-0.6, 0.6, (n_true, 3)) * step * size, centres[far]])
        channels = [grid.patches(centres, frames, BALL) for grid in _channels(view.whole, step * size)]
        windows.append(_standardised(np.stack(channels, axis=1)))
        labels.append(np.arange(len(centres)) < n_true)
    weights = fit_ridge(np.concatenate(windows), np.concatenate(labels)[:, None].astype(np.float32), STRENGTH)[0]
    cubes = np.zeros((2, len(CUBE)), np.float32)
    cubes[:, IN_BALL] = weights.reshape(2, -1)
    grids = [Grid(cube.reshape((2 * HALF + 1,) * 3), np.full(3, -HALF), np.ones(3)) for cube in cubes]
    turned = [grid.patches(np.zeros((len(rotations), 3)), rotations.swapaxes(1, 2), BALL) for grid in grids]
    powers = np.rint(np.log(sizes) / np.log(SCALE_STEP))
    low, high = min(powers.min(), -1), max(powers.max(), 1)
    return Detector(step, SCALE_STEP ** np.arange(low, high + 1), rotations, np.hstack(turned).T.copy())
