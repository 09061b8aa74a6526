"""The lines along which landmarks are moved."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.shapes.template import Template


@dataclass(frozen=True, eq=False)
class Probes:
    """One line through each landmark: its normal. A loose point has none, so it gets its column and then its row.

    Probe i belongs to landmark i; the loose points' second probes follow.
    """

    template: Template

    @cached_property
    def loose(self) -> Array:
        """The indices of the loose points."""
        return np.flatnonzero(~self.template.on_contour)

    @cached_property
    def landmarks(self) -> Array:
        """Each probe's landmark."""
        return np.concatenate([np.arange(self.template.n_landmarks), self.loose])

    def directions(self, shape: Array) -> Array:
        """(n_probes, 2) unit vectors, which point inward on a closed contour."""
        directions = self.template.normals(shape)
        if not len(self.loose):
            return directions
        directions[self.loose] = (1, 0)
        return np.concatenate([directions, np.tile((0.0, 1.0), (len(self.loose), 1))])

    def points(self, shape: Array, steps: Array, half_length: int) -> Array:
        """(n_probes, 2 half_length + 1, 2) points about the landmarks, `steps` (n_probes, 2) apart."""
        return shape[self.landmarks, None] + steps[:, None] * np.arange(-half_length, half_length + 1)[:, None]

    def moved(self, shape: Array, moves: Array) -> Array:
        """The shape after the (n_probes, 2) moves."""
        moved = shape + moves[: len(shape)]
        moved[self.loose] += moves[len(shape) :]
        return moved


@lru_cache(maxsize=8)
def probes_of(template: Template) -> Probes:
    """The template's probes, made once."""
    return Probes(template)
