"""Finding the object: the detector's best places are each regressed, and the verifier picks among the results."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.imaging.prepared_image import PreparedImage, affine, transform
from napari_asm.core.methods.locate.candidates import Candidates, Found, converge, pin_distances
from napari_asm.core.methods.locate.detector import Detector, size_ladder
from napari_asm.core.methods.locate.verifier import Verifier
from napari_asm.core.methods.pins.constraints import holds_of
from napari_asm.core.methods.pins.deform import bent
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.object_frame import MIRROR, overview, placement
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.search.stage import Box, Click, State
from napari_asm.core.shapes.pins import released

N_CANDIDATES = 16
TILT = 22.0
"""Degrees between the angles that the detector tries."""
SURE, PLAUSIBLE = 1.0, 0.8
"""The scores at which other angles, and other sizes, are no longer tried."""
SURPRISE = 0.08
"""What a candidate's score loses for a size outside the usual range."""
ZOOM = 2.2
MAX_OVERVIEW_PIXELS = 2_500_000
LONG_DRAG, ELSEWHERE = 0.25, 0.8
"""Shares of the radius. After a longer drag the fit is searched again; after a far longer one, the whole image."""
MARGIN = 0.25
"""By how much a candidate from elsewhere must outscore the dragged shape."""


@dataclass(frozen=True, eq=False)
class Sweep:
    """One pass of the detector, on a view made for objects of radius `middle`. It is skipped at a score of `enough`."""

    middle: float
    radii: Array
    turns: Array
    enough: float


@dataclass(frozen=True, eq=False)
class Locator:
    """Views are made so that the object's radius is about `radius`.

    `sizes` is the smallest, usual and largest radius to expect, as fractions of the image's size, and `turn` the
    largest angle from upright in degrees.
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

    @property
    def name(self) -> str:
        return "Finding the object"

    def run(self, state: State) -> Iterator[State]:
        found = self._find(state)
        if found is None:
            return
        spacings = [self.levels[0].spacing] + [level.spacing for level in self.levels for _ in range(2)]
        state = replace(state, pins=released(state.pins), refitting=False)
        for shape, spacing in zip(found.history, spacings, strict=False):
            blur = 0.5 * spacing * self.radius
            yield replace(state, image=found.view, shape=from_complex(shape), blur=blur)

    def candidates(self, state: State) -> Iterator[list[State]]:
        yield list(self.run(state))

    def every(self, state: State) -> Iterator[State]:
        yield from list(self.run(state))[-1:]

    def _find(self, state: State) -> Found | None:
        if state.source.is_flat:
            return None
        if state.refitting:
            return self._again(state)
        if state.start is None or isinstance(state.start, Click):
            return self._search(state, state.start, {})
        return self._around(state)

    def _again(self, state: State) -> Found | None:
        """After a long drag, the search goes on from the dragged shape, or from a better candidate near the pins."""
        shape = to_complex(state.shape)
        if len(shape) == 1:
            return None
        drag = pin_distances(state.template, state.image, shape[None], state.pins)[0]
        share = drag / (shape.std() * state.image.pixel_width + 1e-9)
        if share <= LONG_DRAG:
            return None
        shape = bent(state.template, self.prior, shape, holds_of(state, shape))
        score = self.verifier.score(scene_of(state.image, self.inside), self.prior, shape[None])[0]
        dragged = Found(float(score), state.image, [shape])
        if share <= ELSEWHERE:
            return dragged
        found = self._search(state, None, state.image.cached("sweeps", dict))
        nearer = pin_distances(state.template, found.view, found.history[-1][None], state.pins)[0] < drag / 2
        return found if nearer and found.score > dragged.score + MARGIN else dragged

    def _search(self, state: State, click: Click | None, done: dict[tuple[int, int], Candidates]) -> Found:
        """Sweep until a candidate is convincing. `done` keeps the sweeps, so that a drag pays for them once."""
        best: Found | None = None
        views: dict[tuple[float, int], PreparedImage] = {}
        sweeps = self._sweeps(float(np.sqrt(state.source.shape[0] * state.source.shape[1])))
        for number, sweep in enumerate(sweeps[:2] if state.refitting else sweeps):
            if best and best.score >= sweep.enough:
                continue
            for mirrored in range(1 + self.mirrored):
                if (number, mirrored) not in done:
                    if (sweep.middle, mirrored) not in views:
                        views[sweep.middle, mirrored] = overview(
                            state.source, sweep.middle / self.radius, bool(mirrored)
                        )
                    done[number, mirrored] = self._sweep(views[sweep.middle, mirrored], sweep, click, state.refitting)
                found = done[number, mirrored].best(state.template, state.pins)
                found = replace(found, score=found.score - SURPRISE * (sweep.middle != sweeps[0].middle))
                best = found if best is None or found.score > best.score else best
        assert best is not None
        return best

    def _sweeps(self, size: float) -> list[Sweep]:
        """The usual sizes upright, then turned, then larger sizes and ever smaller ones."""
        smallest, usual, largest = (size * fraction for fraction in self.sizes)
        turns, radii = self._turns(), size_ladder(smallest, largest)
        sweeps = [Sweep(usual, radii, turns, SURE)]
        if self.turn < 180:
            sweeps = [Sweep(usual, radii, turns[:1], SURE), Sweep(usual, radii, turns[1:], SURE)]
        others = [(largest, 0.75 * size)] if 1.2 * largest < 0.75 * size else []
        floor = max(min(smallest / 3, 0.025 * size), 5.0, self.radius * size / np.sqrt(MAX_OVERVIEW_PIXELS) / 1.5)
        while smallest > 1.2 * floor:
            others.append((max(smallest / ZOOM, floor), smallest))
            smallest /= ZOOM
        if len(self.prior.mean) > 1:
            sweeps += [Sweep(np.sqrt(low * high), size_ladder(low, high), turns, PLAUSIBLE) for low, high in others]
        return sweeps

    def _turns(self) -> Array:
        """Unit complex numbers, upright first."""
        steps = np.arange(1, round(self.turn / TILT) + 1) * TILT
        return np.exp(1j * np.radians(np.concatenate([[0], steps, -steps])))

    def _sweep(self, view: PreparedImage, sweep: Sweep, click: Click | None, thorough: bool) -> Candidates:
        near = None if click is None else to_complex(transform(view.from_input, np.array(click.position)))
        radii = np.outer(sweep.radii * self.radius / sweep.middle, sweep.turns).ravel()
        count = N_CANDIDATES * (2 if thorough or len(sweep.turns) > 5 else 1)
        _, centres, sizes = self.detector.scan(scene_of(view, self.inside), radii, count, near)
        candidates = self._converged(
            view, centres[:, None] + sizes[:, None] * to_complex(self.prior.mean) / self.prior.radius
        )
        # A shape that has shrunk past this sweep's sizes is blurred here; a later sweep will find it sharp.
        costs = 4 * SURPRISE * (candidates.radii / view.pixel_width < 0.9 * np.abs(radii).min())
        if near is not None:
            ends = candidates.history[-1]
            reach = np.abs(ends - ends.mean(axis=1, keepdims=True)).max(axis=1) + 0.2 * self.radius
            costs += np.abs(ends.mean(axis=1) - near) > reach
        return replace(candidates, scores=candidates.scores - costs)

    def _around(self, state: State) -> Found:
        """Regress from the user's start and from a few sizes about it; from a box, also turned and mirrored."""
        given, is_box, mean = to_complex(state.shape), isinstance(state.start, Box), to_complex(self.prior.mean)
        results = []
        for mirrored in range(1 + self.mirrored):
            shape = given.conj() if mirrored else given
            factor, shift = placement(mean, self.prior.radius, shape, state.image)
            if mirrored and is_box:
                factor, shift = placement(mean, self.prior.radius, given, state.image)
                shift = shift.conjugate()
                shape = abs(factor) * mean + shift
            step = max(abs(factor) * self.prior.radius, np.abs(shape - shift).max() / 20) / self.radius
            side = int(2 * np.abs(shape - shift).max() / step + 4 * self.radius)
            corner = shift - step * side * (0.5 + 0.5j)
            matrix = affine(complex(step), corner)
            view = state.image.view(MIRROR @ matrix if mirrored else matrix, (side, side))
            changes = np.outer([1, 0.85, 1.18], self._turns() if is_box else 1).reshape(-1, 1)
            results.append(
                self._converged(view, (shift + changes * (shape - shift) - corner) / step).best(state.template, ())
            )
        return max(results, key=lambda found: found.score)

    def _converged(self, view: PreparedImage, starts: Array) -> Candidates:
        scene = scene_of(view, self.inside)
        history = converge(self.levels, scene, self.prior, starts)
        radii = np.abs(self.prior.pose(history[-1])[0][:, 0]) * self.prior.radius * view.pixel_width + 1e-9
        return Candidates(view, history, self.verifier.score(scene, self.prior, history[-1]), radii)
