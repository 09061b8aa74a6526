"""One resolution level of the papers' search (van Ginneken 2002, section II-D; Behiels 1999, section 4)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_image import PreparedImage, transform
from napari_asm.core.methods.classic.appearance import Appearance, Learned
from napari_asm.core.methods.classic.probes import probes_of
from napari_asm.core.methods.classic.profiles import level_blur
from napari_asm.core.search.min_cost_path import min_cost_path
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.pins import MET, NO_ANCHORS, Anchors, anchor_pins, named_if_far
from napari_asm.core.shapes.template import Template

CONVERGED = 0.1
"""A search has converged when its landmarks come back to within this many steps, on average, of an earlier shape."""
TIE = 1e-6
"""The cost per step of moving, so that a tie goes to the smallest move."""
OUTSIDE_WEIGHT = 0.05
"""Past the image's edge there is no evidence, so the shape model places a landmark there from the others."""
PIN_WEIGHT = 20.0
"""A pinned landmark counts as this many: enough to bring the shape within a pixel of the pin."""
PIN_REACH = 3.0
"""A refit follows the image to about this many times the length of a drag from its pin."""


@dataclass(frozen=True)
class SearchRules:
    """How a level moves the landmarks and when it stops. The fields are settings of the same names."""

    search: str
    alpha: float | None
    search_half_length: int
    n_iterations: int
    until_converged: bool
    grow_modes: bool
    weighted_fit: bool
    along_normals: bool


@dataclass(frozen=True, eq=False)
class Level:
    """A stage that scores positions `2 ** level` pixels apart along the normals, picks some, and fits the shape."""

    level: int
    appearance: Appearance
    rules: SearchRules

    @property
    def name(self) -> str:
        return f"Level {self.level + 1}"

    def learned(self, template: Template, landmark: int) -> list[Learned]:
        """What it expects at a landmark: along the normal, or down and then across a loose point."""
        return [self.appearance.learned(int(p)) for p in np.flatnonzero(probes_of(template).landmarks == landmark)]

    def run(self, state: State) -> Iterator[State]:
        if not state.refitting:
            yield from self._iterate(state)
        elif self.level == 0 and state.pins:
            given = transform(state.image.to_input, state.shape)
            state = replace(state, pins=named_if_far(state.template, given, state.pins))
            freedom = _near_unmet_pins(state.shape, _anchors(state))
            if freedom.max() > 0:
                for moved in self._iterate(state):
                    yield replace(moved, shape=state.shape + freedom[:, None] * (moved.shape - state.shape))

    def _iterate(self, state: State) -> Iterator[State]:
        all_modes = state.shape_model.n_modes
        for n_modes in mode_schedule(all_modes) if self.rules.grow_modes and not state.refitting else [all_modes]:
            may_stop = self.rules.until_converged or state.refitting or n_modes < all_modes
            earlier = [state.shape]
            for _ in range(self.rules.n_iterations):
                state = self._move(state, n_modes)
                yield state
                if may_stop and _nearest(earlier, state.shape) < CONVERGED * 2**self.level:
                    break
                earlier = [*earlier[-3:], state.shape]

    def _move(self, state: State, n_modes: int) -> State:
        """One iteration: score, pick, fit."""
        rules, shape, probes, anchors = self.rules, state.shape, probes_of(state.template), _anchors(state)
        reach, margin = rules.search_half_length, self.appearance.half_length
        directions = probes.directions(shape)
        steps = directions * 2**self.level
        points = probes.points(shape, steps, reach + margin)
        candidates = points[:, margin:-margin]
        costs = self.appearance.costs(state.image, points) + TIE * np.abs(np.arange(-reach, reach + 1))
        if rules.search == "min-cost-path":
            alpha = suited_alpha(costs) if rules.alpha is None else rules.alpha
            chosen = path_positions(state.template, _through_pins(costs, candidates, anchors), alpha)
        else:
            chosen = costs.argmin(axis=1)
        targets = probes.moved(shape, steps * (chosen - reach)[:, None])
        weights = match_weights(costs, chosen)[: len(shape)] if rules.weighted_fit else None
        if (unseen := _outside(state.image, shape)).any():
            weights = np.where(unseen, OUTSIDE_WEIGHT, 1.0 if weights is None else weights)
        normals = directions[: len(shape)] * state.template.on_contour[:, None] if rules.along_normals else None
        if len(anchors):
            weights = np.ones(len(shape)) if weights is None else weights
            targets[anchors.indices], weights[anchors.indices] = anchors.positions, PIN_WEIGHT
            if normals is not None:
                normals[anchors.indices[anchors.named]] = 0
        fitted = state.shape_model.fit(targets, weights=weights, normals=normals, n_modes=n_modes)
        lines = candidates[: len(shape), :: 2 * reach]
        return replace(state, shape=fitted, targets=targets, lines=lines, blur=level_blur(self.level))


def mode_schedule(n_modes: int) -> list[int]:
    """Behiels' growing number of modes: 0, 1, 2, 4, ... and at last all."""
    return sorted({0, n_modes, *(2**power for power in range(n_modes.bit_length()))})


def suited_alpha(costs: Array) -> float:
    """Half of what a probe's best position usually costs, but at most a fifth of what the others cost more."""
    best = costs.min(axis=1, keepdims=True)
    return float(min(np.median(best) / 2, np.median(costs - best) / 5))


def path_positions(template: Template, costs: Array, alpha: float) -> Array:
    """Each contour's minimum-cost path, and each loose point's cheapest position."""
    chosen = costs.argmin(axis=1)
    for part, span in template.contours:
        chosen[span] = min_cost_path(costs[span], alpha, part.is_closed)
    return chosen


def match_weights(costs: Array, chosen: Array) -> Array:
    """Confidence in each move (section III): 1 for a perfect match, a half for the median one."""
    paid = costs[np.arange(len(costs)), chosen]
    return 1 / (1 + paid / (np.median(paid) + 0.1 * paid.mean() + TIE))


def _nearest(earlier: list[Array], shape: Array) -> float:
    return float(np.linalg.norm(np.array(earlier) - shape, axis=-1).mean(axis=-1).min())


def _outside(image: PreparedImage, points: Array) -> Array:
    places = transform(image.to_input, points)
    beyond: Array = (places < -1) | (places > image.input_shape)
    return beyond[:, 0] | beyond[:, 1]


def _anchors(state: State) -> Anchors:
    if not state.pins:
        return NO_ANCHORS
    positions = transform(state.image.from_input, np.array([pin.position for pin in state.pins]))
    return anchor_pins(state.template, state.shape, state.pins, positions)


def _through_pins(costs: Array, candidates: Array, anchors: Anchors) -> Array:
    """The costs, with each pinned landmark allowed only the candidate nearest to its pin."""
    if not len(anchors):
        return costs
    nearest = np.linalg.norm(candidates[anchors.indices] - anchors.positions[:, None], axis=-1).argmin(axis=1)
    forced = costs.copy()
    forced[anchors.indices] = np.inf
    forced[anchors.indices, nearest] = 0
    return forced


def _near_unmet_pins(shape: Array, anchors: Anchors) -> Array:
    """How freely each landmark may move in a refit, from 1 at a pin that the shape misses to 0 far from any."""
    drags = np.linalg.norm(shape[anchors.indices] - anchors.positions, axis=1)
    unmet = drags > MET
    distances = np.linalg.norm(shape[:, None] - shape[anchors.indices[unmet]], axis=-1)
    return np.exp(-0.5 * (distances / (PIN_REACH * drags[unmet])) ** 2).max(axis=1, initial=0.0)
