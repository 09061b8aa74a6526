"""Places where the user says the outline must be."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from napari_asm.core.arrays import Array, as_points
from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Template

MET = 1e-3
"""A pin within this many pixels of a landmark is on it."""


@dataclass(frozen=True)
class Pin:
    """A place that the outline must pass through.

    Parameters
    ----------
    position : tuple of float
        (row, col), or (z, y, x) in a volume.
    landmark : str or int, optional
        The name or index of the landmark that belongs there. Without it, any may take the place.
    grabbed : tuple of float, optional
        Where on the outline a drag to `position` began. Without it, the nearest stretch is meant.

    Raises
    ------
    InputError
        If a position is not two or three numbers.
    """

    position: tuple[float, ...]
    landmark: str | int | None = None
    grabbed: tuple[float, ...] | None = field(default=None, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", _place(self.position))
        if self.grabbed is not None:
            object.__setattr__(self, "grabbed", _place(self.grabbed))


def _place(point: tuple[float, ...]) -> tuple[float, ...]:
    place = as_points([point], "pin", None)
    if not len(place) or np.isnan(place).any():
        raise InputError("pin: the position is not a number")
    return tuple(place[0].tolist())


def released(pins: Sequence[Pin]) -> tuple[Pin, ...]:
    """The pins for a shape that has followed them, on which the places grabbed mean nothing."""
    return tuple(pin if pin.grabbed is None else replace(pin, grabbed=None) for pin in pins)


def one_per_landmark(template: Template, pins: Sequence[Pin]) -> tuple[Pin, ...]:
    """The pins without those that a later one on the same landmark replaces."""
    named = {template.index(pin.landmark): n for n, pin in enumerate(pins) if pin.landmark is not None}
    return tuple(pin for n, pin in enumerate(pins) if pin.landmark is None or n in named.values())


def named_if_far(template: Template, shape: Array, pins: Sequence[Pin]) -> tuple[Pin, ...]:
    """The pins, where one that was dragged up to another stretch names the landmark grabbed, unless another does."""
    taken, result = {template.index(pin.landmark) for pin in pins if pin.landmark is not None}, list(pins)
    for number, pin in enumerate(pins):
        if pin.grabbed is None or pin.landmark is not None:
            continue
        held, nearest = (int(np.hypot(*(shape - place).T).argmin()) for place in (pin.grabbed, pin.position))
        part, span = next((part, span) for part, span in template.spans() if held < span.stop)
        steps = abs(nearest - held)
        steps = min(steps, part.n_landmarks - steps) if part.is_closed else steps
        near = span.start <= nearest < span.stop and steps <= max(2, part.n_landmarks // 10)
        if not near and held not in taken and np.hypot(*(shape[nearest] - pin.position)) >= MET:
            result[number] = Pin(pin.position, template.landmark_names[held])
            taken.add(held)
    return tuple(result)


@dataclass(frozen=True, eq=False)
class Anchors:
    """Pin number `pins[i]` has landmark `indices[i]` at `positions[i]`, and `named[i]` if the user chose it."""

    pins: Array
    indices: Array
    positions: Array
    named: Array

    def __len__(self) -> int:
        return len(self.indices)


NO_ANCHORS = Anchors(np.empty(0, int), np.empty(0, int), np.empty((0, 2)), np.empty(0, bool))


def anchor_pins(template: Template, shape: Array, pins: Sequence[Pin], positions: Array) -> Anchors:
    """Give each pin, at `positions` in the frame of `shape`, a landmark of its own. The nearest pins choose first."""
    named = {template.index(pin.landmark): n for n, pin in enumerate(pins) if pin.landmark is not None}
    taken, distances = dict(named), np.linalg.norm(positions[:, None] - shape, axis=-1)
    # Not an optimal assignment: a pin that a landmark is already on must keep it, whatever that costs a new one.
    for number in np.argsort(distances.min(axis=1), kind="stable").tolist():
        if pins[number].landmark is None:
            if len(taken) == template.n_landmarks:
                raise InputError(f"there are more pins than the {template.n_landmarks} landmarks")
            distances[number, list(taken)] = np.inf
            taken[int(distances[number].argmin())] = number
    numbers, indices = np.array(list(taken.values()), int), np.array(list(taken), int)
    return Anchors(numbers, indices, positions[numbers], np.isin(indices, list(named)))
