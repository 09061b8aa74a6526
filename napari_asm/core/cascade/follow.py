"""Making a shape follow its pins.

A drag says that the fit is wrong there by that much. The shape's error is modelled as a Gaussian field: partly
deformations that the prior allows and the image does not rule out, partly a bump along the contour that is the
wider the longer the drag. A pin on a contour fixes that field along the normal only.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.cascade.border import BorderDetector, inward
from napari_asm.core.cascade.demands import Demands, demands_of
from napari_asm.core.cascade.inside import InsideMap, scene_of
from napari_asm.core.cascade.prior import N_POSE_MODES, ShapePrior
from napari_asm.core.contours import arc_lengths
from napari_asm.core.image import transform
from napari_asm.core.pins import anchor_pins
from napari_asm.core.search import State
from napari_asm.core.template import Template

# The first three say how far the rest of the fit may be off, as shares of the longest drag.
TRUST, SLIDE, LOOSE = 0.22, 1.5, 0.3
BUMP, ROUGH = 0.6, 2.0
"""The bump's height: a share of the drag, but no more than a multiple of the prior's irregularity."""
TIGHT = 0.8
"""Added to `TRUST` where the prior forbids the bump, since the whole outline must then be off."""
WIDTH, BASE_WIDTH = 1.1, 0.08
"""The bump's width: a multiple of the drag, plus a share of the radius."""
SWELL = 0.1
"""The share of a second bump as wide as the radius, for outlines that are too wide or too narrow throughout."""
SLACK = 0.75
"""How far the border search may take a landmark, as a multiple of how far the pins moved it."""


def along_contours(template: Template, shape: Array, landmarks: Array) -> Array:
    """(len(landmarks), n): the distance along the contour to each landmark, infinite on another part."""
    distances = np.full((len(landmarks), len(shape)), 1e9)
    distances[np.arange(len(landmarks)), landmarks] = 0
    for part, span in template.spans("closed", "open"):
        own = (landmarks >= span.start) & (landmarks < span.stop)
        if own.any():
            arc = arc_lengths(from_complex(shape[span]), part.kind == "closed")
            apart = np.abs(arc[: part.n_landmarks] - arc[landmarks[own] - span.start, None])
            distances[own, span] = np.minimum(apart, arc[-1] - apart) if part.kind == "closed" else apart
    return distances


def matern(distances: Array) -> Array:
    return (1 + np.sqrt(3) * distances) * np.exp(-np.sqrt(3) * distances)


@dataclass(frozen=True, eq=False)
class FollowPins:
    """With a `border` detector, the contour near the pins is searched again."""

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
        template, before = state.template, to_complex(state.shape)
        demands = demands_of(template, before, anchor_pins(template, state.shape, state.pins, places))
        doubts = self._doubts(state, before)
        shape = before + self._bend(template, before, demands, doubts / np.median(doubts))
        if self.border:
            scene = scene_of(state.image, self.inside)
            moved = np.abs(((shape - before) * inward(template, before).conj()).real)
            slack = np.minimum(SLACK * moved / (self.border.spacing * self.prior.radius), 3.0)
            slack[demands.mixes.argmax(axis=1)] = 0
            steps, moves, _ = self.border.targets(template, scene, self.prior, shape, shape, slack + 1e-3)
            shape = shape + steps * moves
        yield replace(state, shape=from_complex(_slid(template, shape, demands)))

    def _doubts(self, state: State, shape: Array) -> Array:
        """How unsure the border detector was of each landmark. The search leaves this with its view."""
        border = self.border
        if border is None:
            return np.ones(len(shape))
        scene = scene_of(state.image, self.inside)
        return state.image.cached(
            "doubts", lambda: border.refine(state.template, scene, self.prior, shape, shape, 4.0)[3]
        )

    def _irregularity(self) -> float:
        """How far landmarks stray from the prior's three main modes: next to nothing for an ellipse."""
        minor = (self.prior.deviations[N_POSE_MODES + 3 :] ** 2).sum() / len(self.prior.mean)
        return float(np.sqrt(self.prior.roughness**2 + minor))

    def _bend(self, template: Template, shape: Array, demands: Demands, doubts: Array) -> Array:
        """The likeliest moves that meet the demands. `doubts` is how unsure the image is of each landmark."""
        prior, on, factor = self.prior, template.on_contour, self.prior.pose(shape)[0][0]
        radius, across = abs(factor) * prior.radius, inward(template, shape)
        across[across == 0] = 1
        longest = np.abs(demands.amounts).max() + 0.002 * radius

        # What the prior allows, less what is ruled out by the rest of the fit being about right.
        height = min(BUMP * longest, ROUGH * self._irregularity() * abs(factor))
        trust = TRUST + TIGHT * (1 - height / (BUMP * longest))
        noise = longest * np.where(on, trust * doubts * np.sqrt(on.sum() / 40), LOOSE)
        basis = prior.modes * prior.deviations[:, None] * factor
        turned = basis * across.conj() / noise
        design = np.concatenate([turned.real, turned.imag / np.where(on, SLIDE, 1)], axis=1)
        fields = np.linalg.solve(design @ design.T + np.eye(len(design)), demands.seen(basis)).T @ basis

        pinned = demands.mixes.argmax(axis=1)
        involved = np.flatnonzero(demands.mixes.any(axis=0))
        arc = along_contours(template, shape, involved)
        bumps = matern(arc / (WIDTH * longest + BASE_WIDTH * radius)) + SWELL * matern(arc / radius)
        facing = (1 + across / across[pinned, None]) / 2 * demands.directions[:, None]
        fields += height**2 * (demands.mixes[:, involved] @ bumps) * facing

        gram = demands.seen(fields).T
        moves = np.linalg.solve(gram + np.diag(1e-3 * np.diag(gram) + 1e-12), demands.amounts) @ fields
        return moves / np.maximum(np.abs(moves) / (1.05 * np.abs(demands.amounts).max() + 1e-9), 1)


def _slid(template: Template, shape: Array, demands: Demands) -> Array:
    """The pinned landmarks slide onto their pins. Those that go far take their neighbours along the contour."""
    left = demands.places - shape[demands.landmarks]
    arc = along_contours(template, shape, demands.landmarks)
    tangents = 1j * inward(template, shape)
    slides = (left * tangents[demands.landmarks].conj()).real
    shares = np.exp(-((arc / (3 * np.abs(slides)[:, None] + 1e-6)) ** 2))
    shape = shape + (slides @ shares) * tangents * ~template.is_fixed
    shape[demands.landmarks] = demands.places
    return shape
