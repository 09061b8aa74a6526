"""How far a fit can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.cascade.frames import Frame
from napari_asm.core.cascade.inside import InsideMap, scene_of
from napari_asm.core.cascade.prior import ShapePrior
from napari_asm.core.cascade.regression import Regressor
from napari_asm.core.cascade.scene import Scene
from napari_asm.core.cascade.stages import focused
from napari_asm.core.cascade.verifier import Verifier
from napari_asm.core.search import State

RING = np.exp(2j * np.pi * np.arange(4) / 4 + 0.4j)[:, None]


@dataclass(frozen=True, eq=False)
class Judge:
    """Two signs of a right fit: it looks like the object, and when pushed aside the `probe` brings it back.

    With a `frame` it makes its own view of the object; without, the search's view is the one it was trained on.
    """

    prior: ShapePrior
    inside: InsideMap | None
    verifier: Verifier
    probe: Regressor
    frame: Frame | None

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        seen = state if self.frame is None else focused(state, self.frame)
        scene, shape = scene_of(seen.image, self.inside), to_complex(seen.shape)
        likeness = float(self.verifier.score(scene, self.prior, shape[None])[0])
        _, strays = self._push(scene, shape)
        confidence = float(np.clip(likeness, 0, 1))
        errors = strays * seen.image.pixel_width / state.image.pixel_width
        yield replace(state, confidence=confidence, errors=errors)

    def _push(self, scene: Scene, shape: Array) -> tuple[float, Array]:
        """The share of a push that the probe undoes, and how far from its place each landmark ends."""
        push = RING * self.probe.spacing * self.prior.radius * self.prior.pose(shape)[0]
        left = self.probe.move(scene, self.prior, shape + push) - shape
        return 1 - float((left / push).real.mean()), np.sqrt((np.abs(left) ** 2).mean(axis=0))
