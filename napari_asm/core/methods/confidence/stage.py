"""The stage that judges a fit: a logistic regression on signs that mean the same on every kind of image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.methods.confidence.traits import group_distances, traits
from napari_asm.core.methods.locate.habits import share_outside
from napari_asm.core.methods.locate.verifier import Verifier, describe_shapes
from napari_asm.core.methods.shared.border import BorderDetector
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.object_frame import ObjectFrame, focused
from napari_asm.core.methods.shared.prior import N_POSE_MODES, ShapePrior
from napari_asm.core.methods.shared.regressor import Regressor
from napari_asm.core.search.stage import REVIEW_BELOW, State
from napari_asm.core.shapes.template import Template

UNLIKE, UNSTEADY = "it does not look like the examples", "the image does not hold the outline in place"
OTHER_IMAGE, ODD_SHAPE = "the image is of another kind than the examples", "its shape is unlike the examples'"
LEAVES, MIRRORED = "it leaves the image", "it looks like a mirror image of the examples"
SIGNS = {
    "constant": (1.0, ""),
    "likeness": (1.0, UNLIKE),
    "pull": (0.6, UNSTEADY),
    "grain's directions": (0.0, OTHER_IMAGE),
    "grain's coarseness": (0.0, OTHER_IMAGE),
    "shape": (0.0, ODD_SHAPE),
    "surprise": (0.3, "its size or place is unlike the examples'"),
    "strain": (0.0, ODD_SHAPE),
    "fewness": (0.0, ""),
    "weakest pull": (0.4, UNSTEADY),
}
"""What a fit is judged by: each sign's value in a good fit, and what to say if it is the cause of doubt."""
RULED_OUT = 0.3
"""The most confidence that a fit keeps if it leaves the image or is mirrored."""
OVERHANG_SLACK = 0.03
"""The share of the landmarks that may leave the image beyond what the examples' did."""
N_STRETCHES = 8
"""The runs of landmarks, of which the one with the least pull counts by itself."""
LOST = 0.2
"""The error, as a share of the radius, that is added for a fit with no confidence at all."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was measured on one fit: each of `SIGNS`, (n, k) signs of the landmarks' errors, and its hand."""

    signs: Array
    error_signs: Array
    is_mirrored: bool


@dataclass(frozen=True, eq=False)
class Confidence:
    """Gives a fit its confidence, reasons and expected errors.

    A good fit looks like the object to the `verifier`, comes back when pushed aside with the `probe`, and has about the
    `usual` traits. The `border` detector says where on it the errors are. `hand` scores a mirror image below zero.
    `overhang` is the share of an example that left its image at most. With a `frame` it makes its own view of the
    object; without, the search's view is the one it was trained on.
    """

    prior: ShapePrior
    inside: InsideMap | None
    verifier: Verifier
    probe: Regressor
    frame: ObjectFrame | None
    usual: Array
    tolerances: Array
    weights: tuple[float, ...]
    error_weights: tuple[tuple[float, ...], tuple[float, ...]]
    """On contours, and elsewhere."""
    border: BorderDetector | None
    hand: Verifier | None
    overhang: float
    n_examples: int

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        seen = state if self.frame is None else focused(state, self.frame)
        evidence = self.evidence(seen)
        objections = [MIRRORED] if evidence.is_mirrored else []
        judged = verdict(state, SIGNS, evidence.signs, self.weights, self.overhang, objections)
        on_contour, elsewhere = (evidence.error_signs @ weights for weights in self.error_weights)
        errors = np.exp(np.where(state.template.on_contour & bool(self.border), on_contour, elsewhere))
        errors = self.prior.radius * (errors + LOST * (1 - judged.presence) ** 4)
        yield replace(judged, errors=errors * seen.image.pixel_width / state.image.pixel_width)

    def evidence(self, state: State) -> Evidence:
        """Measure a state whose image is the object's view."""
        template, prior, shape = state.template, self.prior, to_complex(state.shape)
        scene, on = scene_of(state.image, self.inside), np.flatnonzero(template.on_contour)
        patches = describe_shapes(scene, prior, shape[None], self.verifier.patches, self.verifier.spacing)[0]
        pulls, left = (values[..., 0, :] for values in self.probe.pull(scene, prior, shape[None]))
        pull, n_runs = float(pulls.mean()), max(N_STRETCHES, len(template.parts))
        excess = group_distances(traits(scene, prior, self.verifier.patches, shape) - self.usual) / self.tolerances - 1
        strain = np.log((prior.strain(shape) + 1) / max(len(prior.modes) - N_POSE_MODES + 1, 1))
        support, uncertainty = np.ones((2, len(shape)))
        if self.border:
            support[on] = self.border.support(scene, on, shape, self.border.steps(template, prior, shape))
            uncertainty = (
                self.border.uncertainty(template, scene, prior, shape)
                if state.border_uncertainty is None
                else state.border_uncertainty
            )
        # The limits keep one excellent sign from making up for a bad one.
        signs = [1, min(patches @ self.verifier.weights + self.verifier.bias, 1.4), min(pull, 0.7), *excess.clip(0, 2)]
        signs += [min(state.surprise, 4), min(max(strain, -1), 2.5), self.n_examples**-0.5]
        signs += [min(_weakest(pulls, n_runs), 0.6)]
        lengths = [np.sqrt((np.abs(left) ** 2).mean(axis=0)), np.abs(prior.smoothed(shape, 0.1) - shape), prior.spreads]
        local = np.vstack(
            [
                np.array(lengths) / prior.radius + [[0], [0.002], [0.002]],
                1.2 - pulls.clip(0, 1),
                1.1 - support,
                uncertainty + 0.3,
            ]
        )
        local = np.log(_smoothed_along(template, local).clip(1e-9))
        overall = np.ones((2, len(shape))) * [[1], [np.log(min(max(pull, 0.15), 1))]]
        is_mirrored = self.hand is not None and patches @ self.hand.weights + self.hand.bias < 0
        return Evidence(np.array(signs, float), np.vstack([overall, local]).T, bool(is_mirrored))


def verdict(
    state: State,
    meanings: Mapping[str, tuple[float, str]],
    signs: Array,
    weights: Sequence[float],
    overhang: float,
    objections: Sequence[str],
) -> State:
    """The state with its confidence, and as reasons any objections and the one or two signs that cost it most."""
    presence, reasons = float(0.5 + 0.5 * np.tanh(signs @ weights / 4)), list(objections)
    if (
        share_outside(transform(state.image.to_input, state.shape), state.source.input_shape)
        > overhang + OVERHANG_SLACK
    ):
        reasons.append(LEAVES)
    confidence = presence * RULED_OUT if reasons else presence
    if presence < REVIEW_BELOW:
        losses: dict[str, float] = {}
        for (good, cause), value, weight in zip(meanings.values(), signs, weights, strict=True):
            if cause:
                losses[cause] = losses.get(cause, 0.0) + weight * (good - value)
        first, second = sorted(losses, key=lambda cause: -losses[cause])[:2]
        reasons += [first, second] if losses[second] > 0.6 * losses[first] > 0 else [first]
    return replace(state, confidence=confidence, presence=presence, reasons=tuple(reasons))


def _weakest(values: Array, n_runs: int) -> float:
    """The lowest mean of that many runs of the values."""
    starts = np.linspace(0, len(values), min(n_runs, len(values)) + 1).astype(int)
    return float((np.add.reduceat(values, starts[:-1]) / np.diff(starts)).min())


def _smoothed_along(template: Template, values: Array) -> Array:
    """(..., n) values averaged with their neighbours' on the contour, since errors come in stretches."""
    before, after = template.neighbours
    return (values[..., before] + values + values[..., after]) / 3
