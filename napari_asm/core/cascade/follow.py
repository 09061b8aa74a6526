"""Making a shape follow its pins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.cascade.border import BorderDetector
from napari_asm.core.cascade.inside import InsideMap
from napari_asm.core.cascade.prior import ShapePrior
from napari_asm.core.image import transform
from napari_asm.core.pins import anchor_pins
from napari_asm.core.search import State


@dataclass(frozen=True, eq=False)
class FollowPins:
    prior: ShapePrior
    inside: InsideMap | None
    border: BorderDetector | None

    @property
    def name(self) -> str:
        return "Pins"

    def run(self, state: State) -> Iterator[State]:
        if not state.pins:
            return
        places = transform(state.image.from_input, np.array([pin.position for pin in state.pins]))
        anchors = anchor_pins(state.template, state.shape, state.pins, places)
        shape = state.shape.copy()
        shape[anchors.indices] = anchors.positions
        yield replace(state, shape=shape)
