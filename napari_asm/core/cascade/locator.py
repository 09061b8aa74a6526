"""Finding the object: the detector's best places are each regressed, and the verifier picks among the results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.cascade.detector import Detector, size_ladder
from napari_asm.core.cascade.frames import MIRROR, overview, placement
from napari_asm.core.cascade.inside import InsideMap, scene_of
from napari_asm.core.cascade.prior import ShapePrior
from napari_asm.core.cascade.regression import Regressor
from napari_asm.core.cascade.scene import Scene
from napari_asm.core.cascade.verifier import Verifier
from napari_asm.core.image import PreparedImage, affine, transform
from napari_asm.core.search import Box, Click, State

N_CANDIDATES = 16
TILT = 22.0
SURE = 0.9
PLAUSIBLE = 0.75
SURPRISE = 0.08
"""What a candidate's score loses for a size outside the usual range."""
AGREEMENT = 0.12
ZOOM = 2.2
MAX_OVERVIEW_PIXELS = 2_500_000


@dataclass(frozen=True, eq=False)
class Found:
    """The best candidate on one view: its score, and its complex shape after each regression step."""

    score: float
    view: PreparedImage
    history: list[Array]


def converge(levels: Sequence[Regressor], scene: Scene, prior: ShapePrior, shapes: Array) -> list[Array]:
    """The complex shapes before, and after each step of, every level."""
    history = [shapes]
    for level in levels:
        for _ in range(2):
            history.append(level.improve(scene, prior, history[-1]))
    return history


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
        if state.refitting or state.source.is_flat:
            return
        if state.start is None:
            found = self.search(state.source)
        elif isinstance(state.start, Click):
            found = self.search(state.source, np.array(state.start.position))
        else:
            found = self._around(state)
        spacings = [self.levels[0].spacing] + [level.spacing for level in self.levels for _ in range(2)]
        for shape, spacing in zip(found.history, spacings, strict=True):
            yield replace(state, image=found.view, shape=from_complex(shape), blur=0.5 * spacing * self.radius)

    def search(self, image: PreparedImage, click: Array | None = None) -> Found:
        """Try the usual sizes upright, then turned, then other sizes, until a candidate is convincing.

        A `click`, in the input's pixels, must lie on or near the object.
        """
        size = float(np.sqrt(image.shape[0] * image.shape[1]))
        smallest, usual, largest = (size * fraction for fraction in self.sizes)
        results: list[Found] = []

        def attempt(middle: float, radii: Array, turns: Array, views: list[tuple[PreparedImage, Scene]]) -> float:
            for mirrored in range(len(views), 1 + self.mirrored):
                view = overview(image, middle / self.radius, bool(mirrored))
                views.append((view, scene_of(view, self.inside)))
            for view, scene in views:
                near = None if click is None else to_complex(transform(view.from_input, click))
                scaled = np.outer(radii * self.radius / middle, turns).ravel()
                count = N_CANDIDATES * (1 if len(turns) < 6 else 2)
                _, centres, sizes = self.detector.scan(scene, scaled, count, near)
                starts = centres[:, None] + sizes[:, None] * to_complex(self.prior.mean) / self.prior.radius
                found = self._best(view, scene, starts, near, np.abs(scaled).min())
                results.append(replace(found, score=found.score - SURPRISE * (middle != usual)))
            return max(found.score for found in results)

        views: list[tuple[PreparedImage, Scene]] = []
        turns = self._turns()
        upright = turns[:1] if self.turn < 180 else turns
        score = attempt(usual, size_ladder(smallest, largest), upright, views)
        if score < SURE and len(turns) > len(upright):
            score = attempt(usual, size_ladder(smallest, largest), turns[1:], views)
        others = [(largest, 0.75 * size)] if 1.2 * largest < 0.75 * size else []
        floor = max(min(smallest / 3, 0.025 * size), 5.0, self.radius * size / np.sqrt(MAX_OVERVIEW_PIXELS) / 1.5)
        while smallest > 1.2 * floor:
            others.append((max(smallest / ZOOM, floor), smallest))
            smallest /= ZOOM
        for low, high in others if len(self.prior.mean) > 1 else ():
            if score >= PLAUSIBLE:
                break
            score = attempt(np.sqrt(low * high), size_ladder(low, high), turns, [])
        return max(results, key=lambda found: found.score)

    def _turns(self) -> Array:
        """Unit complex numbers, upright first."""
        steps = np.arange(1, round(self.turn / TILT) + 1) * TILT
        return np.exp(1j * np.radians(np.concatenate([[0], steps, -steps])))

    def _around(self, state: State) -> Found:
        """Regress from the user's start and from a few sizes about it; from a box, also turned and mirrored."""
        given, is_box = to_complex(state.shape), isinstance(state.start, Box)
        results = []
        for mirrored in range(1 + self.mirrored):
            shape = given.conj() if mirrored else given
            factor, shift = placement(to_complex(self.prior.mean), self.prior.radius, shape, state.image)
            if mirrored and is_box:
                shape = abs(factor) * to_complex(self.prior.mean) + shift
            step = abs(factor) * self.prior.radius / self.radius
            side = int(2 * np.abs(shape - shift).max() / step + 4 * self.radius)
            corner = shift - step * side * (0.5 + 0.5j)
            matrix = affine(complex(step), corner)
            view = state.image.view(MIRROR @ matrix if mirrored else matrix, (side, side))
            changes = np.outer([1, 0.85, 1.18], self._turns() if is_box else 1).reshape(-1, 1)
            starts = (shift + changes * (shape - shift) - corner) / step
            results.append(self._best(view, scene_of(view, self.inside), starts, None, 0.0))
        return max(results, key=lambda found: found.score)

    def _best(self, view: PreparedImage, scene: Scene, starts: Array, near: Array | None, smallest: float) -> Found:
        history = converge(self.levels, scene, self.prior, starts)
        scores = self.verifier.score(scene, self.prior, history[-1])
        # A shape that has shrunk this far is blurred here; it will be found again on a view of its own size.
        scores -= SURPRISE * 4 * (np.abs(self.prior.pose(history[-1])[0][:, 0]) * self.prior.radius < 0.9 * smallest)
        if near is not None:
            centres = history[-1].mean(axis=1)
            reach = np.abs(history[-1] - centres[:, None]).max(axis=1) + 0.2 * self.radius
            scores -= np.abs(centres - near) > reach
        best = int(scores.argmax())
        ends = history[-1]
        agreeing = np.abs(ends - ends[best]).mean(axis=1) < AGREEMENT * ends[best].std() + 1e-9
        first = int(agreeing.argmax())  # of those that end there, the one that started best
        consensus = ends[agreeing & (scores >= scores[best] - 0.25)].mean(axis=0)
        return Found(float(scores[best]), view, [*(shapes[first] for shapes in history[:-1]), consensus])
