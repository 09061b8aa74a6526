"""A second try for organs that were lost, from where the ones that were found say they must be."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.methods.surface.border import Border
from napari_asm.core.methods.surface.confidence import OVERLAP, UNCLEAR, Confidence
from napari_asm.core.methods.surface.prior import Prior, scale_of
from napari_asm.core.search.stage import State

LOST = -1.5
"""The log-odds below which an organ is tried again."""
NOISE = 0.1
"""Of the radius: how loosely the organs that were found hold the others."""
ATTACHED = 0.02
"""A part with this share of its vertices in contact with others is a piece of a larger organ."""
N_STIFF = 2
"""The border's iterations that an organ is left with if it is still lost: there the prior knows more than the image."""


@dataclass(frozen=True, eq=False)
class Recovery:
    """The stage that judges a fit of several organs, and places the lost ones anew by the prior.

    Unless the object `turns`, it is taken to lie as the examples did, since lost organs make the pose wrong.
    """

    prior: Prior
    border: Border
    confidence: Confidence
    turns: bool

    @property
    def name(self) -> str:
        return "Checking each organ"

    def run(self, state: State) -> Iterator[State]:
        if state.refitting:
            return
        first, terms = self.confidence.judged(state)
        odds = (
            self.confidence.bias + terms.sum(axis=1) - terms[:, OVERLAP] / 2
        )  # an overlap may be the other organ's fault
        template = state.template
        # A lost organ spoils the pose, and so the look of the others, but the best may still have a clear border.
        found = (odds >= 0) | ((odds == odds.max()) & (terms[:, UNCLEAR] > 0))
        lost = (odds < LOST) & ~found & [part.is_surface for part in template.parts]
        if not lost.any() or not found.any():
            yield first
            return
        sizes, surfaces = [part.n_landmarks for part in template.parts], [part.is_surface for part in template.parts]
        placed = self._placed(first.shape, np.repeat(found, sizes))
        tried = replace(state, shape=np.where(np.repeat(lost, sizes)[:, None], placed, first.shape))
        steps = list(self.border.steps(tried, np.flatnonzero(lost[surfaces]).tolist()))
        yield from steps[:N_STIFF]
        still = np.repeat(lost & (self.confidence.bias + self.confidence.judged(steps[-1])[1].sum(axis=1) < 0), sizes)
        fallback = steps[N_STIFF - 1].shape.copy()
        for surface in self.border.coarse.surfaces:
            if len(surface.contacts) > ATTACHED * len(surface.codes):  # its neighbour had placed it already
                fallback[surface.span] = first.shape[surface.span]
        second = self.confidence.judged(replace(state, shape=np.where(still[:, None], fallback, steps[-1].shape)))[0]
        # A shape from the prior has nothing odd about it, so the first try's doubts must stand.
        yield replace(second, confidence=first.confidence, reasons=first.reasons) if still.any() else second

    def _placed(self, shape: Array, found: Array) -> Array:
        """The likeliest shape of the mean's size, given the landmarks that were `found`."""
        patches = self.confidence.wide.patches
        known, frame = patches[found[patches]], self.prior.pose(shape)[0]
        rotation = frame / scale_of(frame) if self.turns else np.eye(3)
        offsets = shape[known] @ rotation.T - self.prior.mean[known]
        shift = offsets.mean(axis=0)
        scores = (offsets - shift).ravel() @ self.prior.gain(known, NOISE * self.prior.radius)
        return (self.prior.shape_of(scores) + shift) @ rotation
