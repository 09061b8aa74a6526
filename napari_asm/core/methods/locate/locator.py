"""Finding the object: the detector's best places are each regressed, and the verifier picks among the results."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, affine, transform
from napari_asm.core.methods.locate.candidates import Candidates, Found, converge, pin_distances
from napari_asm.core.methods.locate.detector import Detector
from napari_asm.core.methods.locate.habits import Habits
from napari_asm.core.methods.locate.sweeps import Sweep, angles_up_to, plan_sweeps
from napari_asm.core.methods.locate.verifier import Verifier
from napari_asm.core.methods.pins.constraints import pin_contacts
from napari_asm.core.methods.pins.deform import bend_to_pins
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.object_frame import MIRROR, overview, placement
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.search.objects import same_object
from napari_asm.core.search.stage import Click, State
from napari_asm.core.search.start import into_box
from napari_asm.core.shapes.pins import released

DETECTOR_SHARE = 0.5
"""What the detector's score adds to the verifier's. It sees more of the surroundings."""
MAX_PLACES = 2000
"""The most places that are regressed when every object is wanted."""
PROMISING = 0.75
"""The score at which a candidate is fitted before the search goes on."""
FAINT = 0.4
"""The score under which a candidate is not fitted, unless it is the best."""
N_ATTEMPTS, BEHIND = 3, 0.35
"""The most candidates that are fitted, and how far under the best score they may be."""
SURPRISE = 0.08
"""What a candidate's score loses for a size outside the usual range."""
SIZE_COST = 0.2
"""What it loses on top of that, per unit of the logarithm of how far outside it is."""
ODDS = 8.0
"""The log-odds that a unit of score is worth."""
LONG_DRAG, ELSEWHERE = 0.25, 0.8
"""Shares of the radius. After a longer drag the fit is searched again; after a far longer one, the whole image."""
LEAD = 0.25
"""By how much a candidate from elsewhere must outscore the dragged shape."""
BOX_COST = 2.0
"""What a candidate's score loses for edges that are on average a whole side away from those of its start box."""


@dataclass(frozen=True, eq=False)
class Locator:
    """The stage that finds the object, on views in which its radius is about `radius`.

    `sizes` is the smallest, usual and largest radius to expect, as fractions of the image's size, and `turn` the
    largest angle from upright in degrees. A sweep regresses `n_candidates` places, or twice as many if it tries many
    angles, with `repeats` steps of each level.
    """

    prior: ShapePrior
    inside: InsideMap | None
    detector: Detector
    levels: tuple[Regressor, ...]
    verifier: Verifier
    radius: float
    sizes: tuple[float, float, float]
    turn: float
    mirrored: bool
    habits: Habits | None
    repeats: tuple[int, ...]
    n_candidates: int

    @property
    def name(self) -> str:
        return "Finding the object"

    @property
    def steps(self) -> list[Regressor]:
        """The level of each regression step."""
        return [level for level, count in zip(self.levels, self.repeats, strict=True) for _ in range(count)]

    def run(self, state: State) -> Iterator[State]:
        if state.source.is_flat:
            return
        if not state.refitting:
            yield from next(self.candidates(state))
        elif state.pins and (found := self._again(state)):
            yield from self._states(state, found)

    def candidates(self, state: State) -> Iterator[list[State]]:
        if state.start is None or isinstance(state.start, Click):
            return (self._states(state, found) for found in self._search(state, state.start))
        return iter([self._states(state, self._around(state))])

    def every(self, state: State) -> Iterator[State]:
        """One thorough sweep about the size of the best object, and one about that of the examples."""
        if state.source.is_flat:
            return
        sweeps, angles = self._sweeps(state.source), angles_up_to(self.turn)
        best = max((found for sweep in sweeps for found in self._best(state, sweep, None, 1)), key=lambda f: f.score)
        middles = [
            float(np.abs(self.prior.pose(best.history[-1])[0][0])) * self.prior.radius * self._step(state, best.view)
        ]
        if self.habits and not 1 / 1.3 < middles[0] / self.habits.radii[1] < 1.3:
            middles += [sweep.middle for sweep in sweeps if sweep.kind == "pixels"][:1]
        spread = math.sqrt(self.sizes[2] / self.sizes[0])
        found: list[Found] = []
        for middle in np.clip(middles, min(sweep.low for sweep in sweeps), None).tolist():
            sweep = Sweep(middle / spread, middle, middle * spread, angles, "every")
            count = int(np.clip(3 * math.prod(state.source.shape) / middle**2, 4 * self.n_candidates, MAX_PLACES))
            for mirrored in range(1 + self.mirrored):
                ranked = self._sweep(state, sweep, bool(mirrored), None, count).ranked(state.template)
                found += takewhile(lambda one: one.score > FAINT, ranked)
        kept: list[Found] = []
        for one in sorted(found, key=lambda one: -one.score):
            if not any(same_object(state.template, one.landmarks, other.landmarks) for other in kept):
                kept.append(one)
                yield self._states(state, one)[-1]

    def _step(self, state: State, view: PreparedImage) -> float:
        return view.pixel_width / state.source.pixel_width

    def _states(self, state: State, found: Found) -> list[State]:
        levels = [self.levels[0], *self.steps]
        state = replace(state, pins=released(state.pins), refitting=False, image=found.view, surprise=ODDS * found.cost)
        pairs = zip(found.history, levels, strict=False)
        return [replace(state, shape=from_complex(z), blur=0.5 * level.spacing * self.radius) for z, level in pairs]

    def _search(self, state: State, click: Click | None) -> Iterator[Found]:
        """Candidates worth fitting. The sweeps go on only while the caller asks for more."""
        waiting: list[Found] = []
        tried: list[Found] = []

        def best_untried() -> Found | None:
            fresh = (found for found in sorted(waiting, key=lambda one: -one.score))
            return next((found for found in fresh if not any(map(found.agrees_with, tried))), None)

        for sweep in self._sweeps(state.source):
            waiting += self._best(state, sweep, click, N_ATTEMPTS)
            least = max([PROMISING, *(earlier.score - 0.1 for earlier in tried)])
            if len(tried) < N_ATTEMPTS - 1 and (best := best_untried()) and best.score >= least:
                tried.append(best)
                yield best
        least = max(max(found.score for found in waiting) - BEHIND, FAINT)
        while len(tried) < N_ATTEMPTS and (best := best_untried()) and (best.score >= least or not tried):
            tried.append(best)
            yield best

    def _again(self, state: State) -> Found | None:
        """After a long drag, the search goes on from the dragged shape, or from a better candidate near the pins."""
        shape = to_complex(state.shape)
        if len(shape) == 1:
            return None
        drag = pin_distances(state.template, state.image, shape[None], state.pins)[0]
        share = drag / (shape.std() * state.image.pixel_width + 1e-9)
        if share <= LONG_DRAG:
            return None
        shape = bend_to_pins(state.template, self.prior, shape, pin_contacts(state, shape))
        if share <= ELSEWHERE:
            return Found(0.0, state.image, [shape])
        score = self.verifier.score(scene_of(state.image, self.inside), self.prior, shape[None])[0]
        sweeps = [sweep for sweep in self._sweeps(state.source) if sweep.kind != "other"]
        found = max((one for sweep in sweeps for one in self._best(state, sweep, None, 1)), key=lambda one: one.score)
        nearer = pin_distances(state.template, found.view, found.history[-1][None], state.pins)[0] < drag / 2
        return found if nearer and found.score > score + LEAD else Found(float(score), state.image, [shape])

    def _sweeps(self, source: PreparedImage) -> list[Sweep]:
        radii = tuple(np.multiply(self.habits.radii, (1 / 1.3, 1, 1.3)).tolist()) if self.habits else None
        return plan_sweeps(source.shape, self.sizes, radii, self.turn, self.radius, 0 if self.inside else 2)

    def _best(self, state: State, sweep: Sweep, click: Click | None, count: int) -> list[Found]:
        """The `count` best candidates of each hand."""
        found: list[Found] = []
        for mirrored in (False, True)[: 1 + self.mirrored]:
            if (key := (state.source, sweep, mirrored, click is None)) not in state.sweeps:
                state.sweeps[key] = self._sweep(
                    state, sweep, mirrored, click, self.n_candidates * (1 + (len(sweep.angles) > 5))
                )
            found += islice(state.sweeps[key].ranked(state.template, state.pins), count)
        return found

    def _sweep(self, state: State, sweep: Sweep, mirrored: bool, click: Click | None, count: int) -> Candidates:
        source, step = state.source, sweep.middle / self.radius
        if (source, step, mirrored) not in state.sweeps:
            state.sweeps[source, step, mirrored] = overview(source, step, mirrored)
        view = state.sweeps[source, step, mirrored]
        near = None if click is None else to_complex(transform(view.from_input, np.array(click.position)))
        likelihoods, centres, sizes = self.detector.scan(scene_of(view, self.inside), sweep.radii / step, count, near)
        candidates = self._converged(view, self.prior.placed(centres, sizes))
        ends = candidates.history[-1]
        # A shape that has shrunk past this sweep's sizes is blurred here; a later sweep will find it sharp.
        costs = SURPRISE * (4.0 * (candidates.radii < 0.9 * sweep.low * source.pixel_width) + (sweep.kind == "other"))
        if self.habits:
            placed = transform(source.from_input @ view.to_input, from_complex(ends))
            costs += self.habits.costs(placed, source.shape, click is None and sweep.kind == "usual")
            expected = np.array([self.sizes[1] * math.sqrt(math.prod(source.shape)), self.habits.radii[1]]) + 1e-9
            ratios = np.abs(np.log(candidates.radii[:, None] / source.pixel_width / expected)).min(axis=1)
            costs += (
                SIZE_COST * np.maximum(ratios - 0.5 * math.log(self.sizes[2] / self.sizes[0]), 0) * (ends.shape[1] > 1)
            )
            candidates = replace(candidates, scores=candidates.scores + DETECTOR_SHARE * (likelihoods.clip(0) - 0.5))
        if near is not None:
            reach = np.abs(ends - ends.mean(axis=1, keepdims=True)).max(axis=1) + 0.2 * self.radius
            costs += np.abs(ends.mean(axis=1) - near) > reach
        return replace(candidates, costs=costs)

    def _around(self, state: State) -> Found:
        """Regress from the user's start and from a few sizes about it; from a box, also turned and mirrored."""
        given, box, mean = to_complex(state.shape), state.box, self.prior.complex_mean
        results = []
        for mirrored in range(1 + self.mirrored):
            shape = given.conj() if mirrored else given
            factor, shift = placement(mean, self.prior.radius, shape, state.image)
            if mirrored and box is not None:
                factor, shift = placement(mean, self.prior.radius, given, state.image)
                shift = shift.conjugate()
                shape = abs(factor) * mean + shift
            step = max(abs(factor) * self.prior.radius, np.abs(shape - shift).max() / 20) / self.radius
            side = int(2 * np.abs(shape - shift).max() / step + 4 * self.radius)
            corner = shift - step * side * (0.5 + 0.5j)
            matrix = affine(complex(step), corner)
            view = state.image.view(MIRROR @ matrix if mirrored else matrix, (side, side))
            turns = np.exp(1j * np.radians((0,) if box is None else angles_up_to(self.turn)))
            changes = np.outer([1, 0.85, 1.18], turns).reshape(-1, 1)
            found = self._converged(view, (shift + changes * (shape - shift) - corner) / step, box)
            results.append(next(found.ranked(state.template)))
        return max(results, key=lambda found: found.score)

    def _converged(self, view: PreparedImage, starts: Array, box: Array | None = None) -> Candidates:
        scene, costs = scene_of(view, self.inside), np.zeros(len(starts))
        history = converge(self.steps, scene, self.prior, starts)
        if box is not None and len(self.prior.mean) > 1:
            ends = transform(view.to_input, from_complex(history[-1]))
            gaps = np.stack([ends.min(axis=1), ends.max(axis=1)], axis=1) - box
            costs = BOX_COST * np.abs(gaps).mean(axis=(1, 2)) / np.ptp(box, axis=0).mean()
            history[-1] = to_complex(transform(view.from_input, into_box(ends, box, 0.0)))
        radii = np.abs(self.prior.pose(history[-1])[0][:, 0]) * self.prior.radius * view.pixel_width + 1e-9
        return Candidates(view, history, self.verifier.score(scene, self.prior, history[-1]), radii, costs)
