"""Places where the user says the outline must be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_asm.core.arrays import Array, as_points
from napari_asm.core.errors import InputError
from napari_asm.core.template import Template


@dataclass(frozen=True)
class Pin:
    """The contour passes through `position` (row, col); with `landmark`, a name or an index, that landmark is there."""

    position: tuple[float, float]
    landmark: str | int | None = None

    def __post_init__(self) -> None:
        row, col = as_points([self.position], "pin")[0].tolist()
        if np.isnan(row):
            raise InputError("pin: the position is not a number")
        object.__setattr__(self, "position", (row, col))


@dataclass(frozen=True, eq=False)
class Anchors:
    """Pins given to landmarks: landmark `indices[i]` belongs at `positions[i]`, and `named[i]` if the user chose it."""

    indices: Array
    positions: Array
    named: Array

    def __len__(self) -> int:
        return len(self.indices)


NO_ANCHORS = Anchors(np.empty(0, int), np.empty((0, 2)), np.empty(0, bool))


def anchor_pins(template: Template, shape: Array, pins: Sequence[Pin], positions: Array) -> Anchors:
    """Give each pin, at `positions` in the frame of `shape`, a landmark of its own."""
    named = {template.index(pin.landmark): n for n, pin in enumerate(pins) if pin.landmark is not None}
    taken = dict(named)
    for number, pin in enumerate(pins):
        if pin.landmark is None:
            if len(taken) == template.n_landmarks:
                raise InputError(f"there are more pins than the {template.n_landmarks} landmarks")
            distances = np.hypot(*(shape - positions[number]).T)
            distances[list(taken)] = np.inf
            taken[int(distances.argmin())] = number
    return Anchors(np.array(list(taken), int), positions[list(taken.values())], np.isin(list(taken), list(named)))
