"""How far a fit can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.methods.cascade.stages import focused
from napari_asm.core.methods.locate.verifier import Verifier
from napari_asm.core.methods.shared.descriptors import Scene
from napari_asm.core.methods.shared.inside_map import InsideMap, scene_of
from napari_asm.core.methods.shared.kernels import N_ORIENTATIONS
from napari_asm.core.methods.shared.object_frame import ObjectFrame
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import LabelledView, Regressor
from napari_asm.core.search.stage import State

RING = np.exp(2j * np.pi * np.arange(4) / 4 + 0.4j)[:, None]
TRAITS = (slice(0, 8), slice(8, 11), slice(11, None))
"""Where `traits` has the grain's directions, its coarseness, and the shape."""
LEAST_TOLERANCES = (0.11, 0.3, 0.08)
BIAS, LIKENESS, PULL, STRANGENESS = -7.9, 8.1, 3.8, np.array([-4.3, -2.4, -2.7])
"""The log-odds of a good fit: a logistic regression over the training halves of the benchmark sets."""


def traits(scene: Scene, prior: ShapePrior, patches: Array, shape: Array) -> Array:
    """What sets this kind of image and object apart from others, whatever the details."""
    factor, shift = prior.pose(shape)
    centres, steps = np.tile(shape[patches], (2, 1)), factor * prior.radius * np.array([[0.02], [0.07]])
    roots = scene.gradients(centres, steps)[..., :N_ORIENTATIONS].reshape(2, -1, 2, N_ORIENTATIONS // 2)
    fine = scene.grey.grids(centres[:1], steps[:1], (13, 13))[0]
    bends = np.abs(np.diff(fine, 2, axis=1)).mean() + np.abs(np.diff(fine, 2, axis=2)).mean()
    grain = np.log((bends + 1e-5) / (fine.std(axis=(1, 2)).mean() + 1e-5))
    outline = ((shape - shift) / factor - to_complex(prior.mean)).view(float) / (prior.radius * np.sqrt(len(shape)))
    directions, evenness = 32 * (roots**2).mean(axis=(1, 2)).ravel(), 56 * roots.mean(axis=(1, 2, 3))
    return np.concatenate([directions, evenness, [grain], 0.87 * outline])


def _distances(differences: Array) -> Array:
    return np.stack([np.linalg.norm(differences[..., span], axis=-1) for span in TRAITS], axis=-1)


@dataclass(frozen=True, eq=False)
class Confidence:
    """A good fit looks like the object, comes back when pushed aside, and has about the `usual` traits.

    With a `frame` it makes its own view of the object; without, the search's view is the one it was trained on.
    """

    prior: ShapePrior
    inside: InsideMap | None
    verifier: Verifier
    probe: Regressor
    frame: ObjectFrame | None
    usual: Array
    tolerances: Array

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        seen = state if self.frame is None else focused(state, self.frame)
        scene, shape = scene_of(seen.image, self.inside), to_complex(seen.shape)
        likeness = float(self.verifier.score(scene, self.prior, shape[None])[0])
        pull, strays = self._push(scene, shape)
        excess = _distances(traits(scene, self.prior, self.verifier.patches, shape) - self.usual) / self.tolerances - 1
        odds = BIAS + LIKENESS * min(likeness, 1.4) + PULL * min(pull, 0.7) + STRANGENESS @ np.clip(excess, 0, 2)
        confidence = float(0.5 + 0.5 * np.tanh(odds / 4))
        errors = self._errors(strays, pull, confidence) * seen.image.pixel_width / state.image.pixel_width
        yield replace(state, confidence=confidence, presence=confidence, errors=errors)

    def _push(self, scene: Scene, shape: Array) -> tuple[float, Array]:
        """The share of a push that the probe undoes, and how far from its place each landmark ends."""
        push = RING * self.probe.spacing * self.prior.radius * self.prior.pose(shape)[0]
        left = self.probe.move(scene, self.prior, shape + push) - shape
        return 1 - float((left / push).real.mean()), np.sqrt((np.abs(left) ** 2).mean(axis=0))

    def _errors(self, strays: Array, pull: float, confidence: float) -> Array:
        """The less the probe pulls, the farther off a shape can rest."""
        return 1.15 * strays / np.clip(pull, 0.15, 1) ** 1.3 + 0.2 * self.prior.radius * (1 - confidence) ** 4


def train_confidence(
    prior: ShapePrior,
    truths: Sequence[LabelledView],
    inside: InsideMap | None,
    verifier: Verifier,
    probe: Regressor,
    frame: ObjectFrame | None,
) -> Confidence:
    """`truths` are views of the examples nearly as they are."""
    seen = np.array([traits(truth.scene, prior, verifier.patches, truth.shape) for truth in truths])
    usual = seen.mean(axis=0)
    tolerances = np.maximum(1.2 * np.percentile(_distances(seen - usual), 90, axis=0), LEAST_TOLERANCES)
    return Confidence(prior, inside, verifier, probe, frame, usual, tolerances)
