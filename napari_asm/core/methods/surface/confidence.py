"""How far a fit in a volume can be trusted, and why not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.imaging.prepared_volume import as_volume
from napari_asm.core.methods.surface.border import BorderDetector
from napari_asm.core.methods.surface.prior import pose_of, scale_of
from napari_asm.core.methods.surface.training_views import TrainingView
from napari_asm.core.methods.surface.verifier import Verifier
from napari_asm.core.search.stage import REVIEW_BELOW, State
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius

SIGNS = ("unlike", "unlike close up", "unclear", "odd size")
WEIGHTS = np.array([-8.0, -4.0, -0.0, -2.0])
BIAS = 4.0
PRESENCE = (0.55, 12.0)
"""The likeness at which the object is as likely there as not, and the log-odds for each unit more."""
CUT_SHARE = 0.03
"""A part is cut by the volume's end if this share of its landmarks lies on or beyond it."""
PHRASES = (
    "the volume around {} is unlike the examples",
    "{} looks unlike the examples",
    "the border of {} is unclear",
    "the size of {} is unlike the examples",
)


def _chance(log_odds: Array | float) -> Array:
    return 0.5 + 0.5 * np.tanh(np.divide(log_odds, 2))


def _cut(template: Template, shape: Array, bounds: Array) -> Array:
    """For each part, whether the volume's end cuts it."""
    near = 1e-4 * np.ptp(bounds, axis=0)
    beyond = ((shape <= bounds[0] + near) | (shape >= bounds[1] - near)).any(axis=1)
    return np.array([beyond[span].mean() > CUT_SHARE * part.is_surface for part, span in template.spans()])


@dataclass(frozen=True, eq=False)
class Confidence:
    """The stage that judges each part by `SIGNS`; the fit is as good as its worst part.

    `sizes` (2, n_parts) is the range of the parts' log radii in the examples, and `cut` says which the volume's end
    cut in any. The stage also keeps surfaces within the volume, so that what is measured is what is labelled.
    """

    wide: Verifier
    close: Verifier
    detector: BorderDetector | None
    radius: float
    voxel: float
    sizes: Array
    cut: Array

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        if state.errors is not None:  # a refit: judging it again would cost more than the refit itself
            return
        template, bounds = state.template, as_volume(state.source).grid.bounds
        if not state.refitting:
            state = replace(
                state, shape=np.where(template.is_fixed[:, None], state.shape, np.clip(state.shape, *bounds))
            )
        signs, errors = self.signs(state)
        chances, reasons = _chance(BIAS + signs @ WEIGHTS), []
        for part, own, chance in zip(template.parts, signs, chances, strict=True):
            if chance < REVIEW_BELOW:
                reasons.append(PHRASES[int((own * WEIGHTS).argmin())].format(part.name))
        for number in np.flatnonzero(_cut(template, state.shape, bounds) & ~self.cut).tolist():
            chances[number] = min(chances[number], 0.8 * REVIEW_BELOW)
            reasons.append(f"{template.parts[number].name} leaves the volume, which it did not in the examples")
        presence = float(_chance(PRESENCE[1] * (1 - signs[:, 0].mean() - PRESENCE[0])))
        errors += 0.2 * self.radius * np.repeat(1 - chances, [part.n_landmarks for part in template.parts]) ** 4
        confidence = min(float(chances.min()), presence)
        if presence < REVIEW_BELOW:
            reasons = ["nothing like the examples was found"]
        yield replace(state, confidence=confidence, errors=errors, reasons=tuple(reasons), presence=presence)

    def signs(self, state: State) -> tuple[Array, Array]:
        """The signs of failure (n_parts, len(SIGNS)), each about 0 for a good fit, and each landmark's error."""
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
                signs[rows[number], 2] = errors[surface.span].mean() / self.detector.width(number, frame) - 1
        sizes = _sizes(template, shape, self.voxel)
        signs[:, 3] = np.abs(sizes - np.clip(sizes, *self.sizes))
        return signs, errors


def _sizes(template: Template, shape: Array, voxel: float) -> Array:
    """The logarithm of each part's size: a surface's volume, or the cube of loose points' radius."""
    return np.log([voxel**3 + (part.enclosed(shape[s]) or rms_radius(shape[s]) ** 3) for part, s in template.spans()])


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
    sizes = np.array([_sizes(template, view.shape, voxel) for view in views])
    cut = np.any([_cut(template, view.shape, view.bounds) for view in views], axis=0)
    room = 0.1 + 0.4 / len(views)
    return Confidence(wide, close, detector, radius, voxel, np.array([sizes.min(0) - room, sizes.max(0) + room]), cut)
