"""What training keeps of each example: small views of its volume, its shape and its masks; and varied copies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, present
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.imaging.prepared_volume import FINER, PreparedVolume, as_volume, prepare_volume
from napari_asm.core.imaging.volume_grid import Grid, lattice
from napari_asm.core.methods.surface.prior import pose_of, scale_of
from napari_asm.core.search.training_set import Example
from napari_asm.core.shapes.part import Part
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import voxelise

FEWEST_VIEWS, MOST_FADED = 6, 8
FADED_SHARE = 0.6
"""Faded copies for each plain view, and the chance of each surface in one to be faded."""
FADED_CONTRAST = (0.1, 0.6)
"""What is left of a faded organ's contrast."""


@dataclass(frozen=True, eq=False)
class Framing:
    """How the object is looked at, for the centred `mean` shape.

    The whole volume is sampled `coarse` apart, and all within `margin` of the object `fine` apart, at the mean's size.
    """

    mean: Array
    coarse: float
    fine: float
    margin: float

    def close_view(self, volume: PreparedVolume, shape: Array) -> PreparedVolume:
        """The volume around a shape."""
        scale = float(scale_of(pose_of(self.mean, shape)[0]))
        box = np.array([shape.min(axis=0) - self.margin * scale, shape.max(axis=0) + self.margin * scale])
        return volume.view_of(self.fine * scale, box)


@dataclass(frozen=True, eq=False)
class TrainingView:
    """An example's `whole` volume, coarsely, and a `close` view of the object, with the corners of the volume.

    `masks` has a grid for each surface, or None where the example lacks it. `visible` marks the given landmarks.
    """

    whole: PreparedVolume
    close: PreparedVolume
    bounds: Array
    shape: Array
    visible: Array
    masks: tuple[Grid | None, ...]


def make_view(template: Template, framing: Framing, example: Example, shape: Array) -> TrainingView:
    """The view of an example, whose complete `shape` is in its prepared volume's coordinates."""
    volume, scale = as_volume(example.prepared()), float(scale_of(pose_of(framing.mean, shape)[0]))
    masks = tuple(_mask(example, volume, part, span, framing.fine * scale) for part, span in template.regions)
    whole, close = volume.view_of(framing.coarse * scale), framing.close_view(volume, shape)
    return TrainingView(whole, close, volume.grid.bounds, shape, present(example.shape), masks)


def _mask(example: Example, volume: PreparedVolume, part: Part, span: slice, width: float) -> Grid | None:
    """A surface's true mask, or else its mesh's. Where the volume's end cuts it, it goes on, as the volume does."""
    size = volume.input_shape
    voxels = (example.voxels or {}).get(part.name) or voxelise(example.shape[span], part.triangles, size)
    if not voxels.count or not present(example.shape[span]).all():
        return None
    margin = 2 + (2 * width * np.abs(volume.to_input[:3, :3]).sum(axis=1)).astype(int)
    low, high = np.maximum(voxels.origin - margin, 0), np.minimum(voxels.origin + margin + voxels.mask.shape, size)
    origin = transform(volume.from_input, np.array([low, high - 1])).min(axis=0)
    values = prepare_volume(voxels.dense(high - low, low), None, example.direction).raw
    return Grid(values, origin, volume.grid.step).reduced(FINER * width)


def with_faded_copies(views: Sequence[TrainingView], rng: np.random.Generator) -> list[TrainingView]:
    """The views, and copies in which organs stand out less, as with disease or another phase of a contrast agent."""
    if not views[0].masks:
        return list(views)
    plain = list(views) * -(-FEWEST_VIEWS // len(views))
    copies = []
    for view in plain[: min(round(FADED_SHARE * len(plain)), MOST_FADED)]:
        faded = [(mask, rng.uniform(*FADED_CONTRAST)) for mask in view.masks if mask and rng.random() < FADED_SHARE]
        copies.append(replace(view, whole=_faded(view.whole, faded), close=_faded(view.close, faded)))
    return plain + copies


def _faded(volume: PreparedVolume, faded: Sequence[tuple[Grid, float]]) -> PreparedVolume:
    """The volume with each mask's voxels drawn toward the brightness around it, keeping a share of the difference."""
    grid = replace(volume.grid, values=volume.raw.copy())
    for mask, kept in faded:
        box = grid.cropped(*mask.bounds)
        places = box.origin + box.step * lattice(*map(np.arange, box.values.shape))
        cover = mask.reduced(box.step.min()).at(places).reshape(box.values.shape)
        if (cover < 0.1).any():
            around = np.percentile(box.values[cover < 0.1], 40)
            box.values[...] -= np.minimum(2 * cover, 1) * (1 - kept) * (box.values - around)
    return replace(volume, raw=grid.values, _cache={})


def distortions(rng: np.random.Generator, size: tuple[int, ...], turn: float, stretch: float) -> Array:
    """Random matrices (*size, 3, 3) near the identity, with these deviations of the angle in radians and the scale."""
    noise = rng.standard_normal((*size, 3, 3))
    skew, even = (noise - noise.swapaxes(-1, -2)) / np.sqrt(2), (noise + noise.swapaxes(-1, -2)) / 4
    return np.eye(3) * np.exp(stretch * rng.standard_normal((*size, 1, 1))) + turn * skew + stretch * even
