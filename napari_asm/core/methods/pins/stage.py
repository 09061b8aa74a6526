"""The stage that makes a shape follow its pins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.methods.pins.constraints import pin_contacts
from napari_asm.core.methods.pins.deform import bend_to_pins, irregularity
from napari_asm.core.methods.shared.border import BorderDetector, inward
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.search.stage import State

SLACK, ROUGH = 0.75, 0.7
"""The border search's reach: a share of how far the pins moved a landmark, at most one of the prior's irregularity."""


@dataclass(frozen=True, eq=False)
class FollowPins:
    """The stage that bends a shape through its pins. With a `border` detector, it searches near them again."""

    prior: ShapePrior
    inside: InsideMap | None
    border: BorderDetector | None

    @property
    def name(self) -> str:
        return "Pins"

    def run(self, state: State) -> Iterator[State]:
        if not state.pins:
            return
        template, before = state.template, to_complex(state.shape)
        holds, uncertainty = pin_contacts(state, before), self._uncertainty(state, before)
        shape = bend_to_pins(template, self.prior, before, holds, uncertainty / np.median(uncertainty))
        if self.border:
            scene = scene_of(state.image, self.inside)
            moved = np.abs(((shape - before) * inward(template, before).conj()).real)
            reach = np.minimum(SLACK * moved, ROUGH * irregularity(self.prior))
            slack = reach / (self.border.spacing * self.prior.radius)
            slack[holds.nearest(template)] = 0
            steps, moves, _ = self.border.targets(template, scene, self.prior, shape, shape, slack + 1e-3)
            shape = shape + steps * moves
        yield replace(state, shape=from_complex(holds.meet(template, shape, before, to_complex(self.prior.mean))))

    def _uncertainty(self, state: State, shape: Array) -> Array:
        """How unsure the border detector is of each landmark."""
        if self.border is None:
            return np.ones(len(shape))
        if state.border_uncertainty is not None:
            return state.border_uncertainty
        scene = scene_of(state.image, self.inside)
        return self.border.uncertainty(state.template, scene, self.prior, shape)
