"""How far a fit in a volume can be trusted, and why not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import as_volume
from napari_asm.core.methods.surface.border import BorderDetector
from napari_asm.core.methods.surface.prior import pose_of, scale_of
from napari_asm.core.methods.surface.training_views import TrainingView
from napari_asm.core.methods.surface.verifier import Verifier
from napari_asm.core.search.stage import REVIEW_BELOW, State
from napari_asm.core.shapes.template import Template
from napari_asm.core.shapes.voxels import voxelise
from napari_asm.core.stats.alignment import rms_radius, superimpose

SIGNS = {
    "the volume around {} is unlike the examples": -5.0,
    "{} looks unlike the examples": -3.0,
    "the border of {} is unclear": -3.0,
    "the size of {} is unlike the examples": -4.0,
    "the shape of {} is unlike the examples": -20.0,
    "{} overlaps another part": -20.0,
}
"""Each sign that a part is wrong, and its weight in the log-odds: set on the training halves of the benchmark sets."""
UNCLEAR, OVERLAP = 2, 5
"""The places of those two signs."""
BIAS, INEXPERIENCE = 3.2, 1.6
"""The log-odds with no sign against a part, and what is taken off it, divided by the number of examples."""
BEST_SIGN = -0.1
"""No sign counts as better than this, so that a good look cannot hide a wrong shape."""
ROOM = np.array([(0.1, 0.02, 0.04), (0.5, 0.22, 0.0)])
"""How far size, shape and overlap may go beyond the examples': always, and divided by the examples' number."""
PRESENCE = (0.58, 12.0)
"""The likeness at which the object is as likely there as not, and the log-odds for each unit more."""
CUT_SHARE = 0.03
"""A surface is cut by the volume's end if this share of its vertices lies on or beyond it."""
OVERLAP_GRID = 48
"""The cells across the whole object in which overlaps are counted."""


def _cut(template: Template, shape: Array, bounds: Array) -> Array:
    """For each part, whether the volume's end cuts it."""
    near = 1e-4 * np.ptp(bounds, axis=0)
    beyond = ((shape <= bounds[0] + near) | (shape >= bounds[1] - near)).any(axis=1)
    return np.array([beyond[span].mean() > CUT_SHARE * part.is_surface for part, span in template.spans()])


def _traits(template: Template, mean: Array, shape: Array, voxel: float) -> Array:
    """(n_parts, 3): the log of each part's size, its distance from the mean shape, and its share within others."""
    cells = (shape - shape.min(axis=0)) * (OVERLAP_GRID - 1) / (np.ptp(shape, axis=0).max() + voxel)
    size, traits = (OVERLAP_GRID,) * 3, np.zeros((len(template.parts), 3))
    several = template.regions if len(template.regions) > 1 else ()
    filled = {part.name: voxelise(cells[span], part.triangles, size).dense(size) for part, span in several}
    shared = np.sum(list(filled.values()), axis=0) > 1
    for own, (part, span) in zip(traits, template.spans(), strict=True):
        points, radius = shape[span], rms_radius(shape[span])
        own[0] = np.log(voxel**3 + (part.enclosed(points) if part.is_surface else radius**3))
        own[1] = rms_radius(superimpose(mean[span], points) - points) / (radius + voxel)
        if part.name in filled:
            own[2] = np.count_nonzero(filled[part.name] & shared) / (np.count_nonzero(filled[part.name]) + 1)
    return traits


@dataclass(frozen=True, eq=False)
class Confidence:
    """The stage that judges each part by `SIGNS`; the fit is as good as its worst part.

    `usual` (2, n_parts, 3) is the range of the parts' traits, and `cut` says which the volume's end cut in any
    example. The stage also keeps surfaces within the volume, so that what is measured is what is labelled.
    """

    wide: Verifier
    close: Verifier
    detector: BorderDetector | None
    radius: float
    voxel: float
    usual: Array
    cut: Array
    weights: tuple[float, ...] = tuple(SIGNS.values())
    bias: float = BIAS
    presence: tuple[float, float] = PRESENCE

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        if state.errors is None:  # else it is a refit, and judging it again would cost more than the refit itself
            yield self.judged(state)[0]

    def judged(self, state: State) -> tuple[State, Array]:
        """The state with its confidence, reasons and errors, and what each sign adds to each part's log-odds."""
        template, bounds = state.template, as_volume(state.source).grid.bounds
        if not state.refitting:
            within = np.where(template.is_fixed[:, None], state.shape, np.clip(state.shape, *bounds))
            state = replace(state, shape=within)
        signs, errors = self.signs(state)
        terms = np.maximum(signs, BEST_SIGN) * self.weights
        chances, names = expit(self.bias + terms.sum(axis=1)), [part.name for part in template.parts]
        errors += 0.2 * self.radius * np.repeat(1 - chances, [part.n_landmarks for part in template.parts]) ** 4
        reasons = [[*SIGNS][terms[n].argmin()].format(names[n]) for n in np.flatnonzero(chances < REVIEW_BELOW)]
        for number in np.flatnonzero(_cut(template, state.shape, bounds) & ~self.cut).tolist():
            chances[number] = min(chances[number], 0.8 * REVIEW_BELOW)
            reasons.append(f"{names[number]} leaves the volume, which it did not in the examples")
        presence = float(expit(self.presence[1] * (1 - signs[:, 0].mean() - self.presence[0])))
        if presence < REVIEW_BELOW:
            reasons = ["nothing like the examples was found"]
        confidence = min(float(chances.min()), presence)
        return replace(state, confidence=confidence, errors=errors, reasons=tuple(reasons), presence=presence), terms

    def signs(self, state: State) -> tuple[Array, Array]:
        """The signs (n_parts, len(SIGNS)), each about 0 for a good fit, and each landmark's expected error."""
        volume, shape, template = as_volume(state.image), state.shape, state.template
        frame, patches = pose_of(self.wide.mean, shape)[0], self.wide.patches
        wide, close = (1 - verifier.likeness(volume, shape[None])[0] for verifier in (self.wide, self.close))
        unlike = np.full(len(shape), close.mean())
        unlike[patches] = close
        errors = self.close.spacing * scale_of(frame) * np.exp(np.clip(unlike, -1, 2))
        signs = np.zeros((len(template.parts), len(SIGNS)))
        for own, span in zip(signs, template.slices, strict=True):
            seen = (patches >= span.start) & (patches < span.stop)
            own[:2] = [np.append(values[seen], [values.mean()] * 3).mean() for values in (wide, close)]
        if self.detector:
            rows = np.flatnonzero([part.is_surface for part in template.parts])
            for number, surface in enumerate(self.detector.surfaces):
                vertices = shape[surface.span]
                found = self.detector.find(volume, number, vertices, surface.normals(vertices), frame)
                errors[surface.span] = surface.means @ np.hypot(*found)
                signs[rows[number], UNCLEAR] = errors[surface.span].mean() / self.detector.width(number, frame) - 1
        traits = _traits(template, self.wide.mean, shape, self.voxel)
        signs[:, 3:] = np.abs(traits - np.clip(traits, *self.usual))
        return signs, errors


def train_confidence(
    template: Template,
    views: Sequence[TrainingView],
    radius: float,
    voxel: float,
    wide: Verifier,
    close: Verifier,
    detector: BorderDetector | None,
) -> Confidence:
    """The stage, with what is usual in the examples."""
    traits = np.array([_traits(template, wide.mean, view.shape, voxel) for view in views])
    room = ROOM[0] + ROOM[1] / len(views)
    usual = np.array([(traits.min(axis=0) - room) * (1, 0, 0), traits.max(axis=0) + room])
    cut = np.any([_cut(template, view.shape, view.bounds) for view in views], axis=0)
    return Confidence(wide, close, detector, radius, voxel, usual, cut, bias=BIAS - INEXPERIENCE / len(views))
