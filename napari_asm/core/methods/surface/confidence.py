"""How far a fit in a volume can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_asm.core.imaging.prepared_volume import PreparedVolume
from napari_asm.core.methods.surface.border import BorderDetector, Surface
from napari_asm.core.methods.surface.locator import Verifier
from napari_asm.core.methods.surface.prior import Prior
from napari_asm.core.methods.surface.regression import Regressor
from napari_asm.core.search.stage import State
from napari_asm.core.shapes.meshes import vertex_normals


@dataclass(frozen=True, eq=False)
class Confidence:
    """The stage that judges a fit by how like the examples it looks."""

    prior: Prior
    surfaces: tuple[Surface, ...]
    detector: BorderDetector | None
    probe: Regressor
    verifier: Verifier

    @property
    def name(self) -> str:
        return "Checking the fit"

    def run(self, state: State) -> Iterator[State]:
        if state.errors is not None:
            return
        volume, shape = state.image, state.shape
        assert isinstance(volume, PreparedVolume) and isinstance(state.source, PreparedVolume)
        likeness = float(self.verifier.likeness(volume, self.prior, shape[None]).mean())
        errors = np.linalg.norm(self.probe.improve(volume, self.prior, shape[None])[0] - shape, axis=1)
        frame = self.prior.pose(shape)[0]
        for surface, spacing in zip(self.surfaces, self.detector.spacings if self.detector else (), strict=True):
            vertices = shape[surface.span]
            normals = vertex_normals(vertices, surface.faces)
            errors[surface.span] = np.hypot(*self.detector.find(volume, surface, spacing, vertices, normals, frame))
        if not state.refitting:
            shape = np.clip(shape, *state.source.grid.bounds)
        confidence = float(0.5 + 0.5 * np.tanh(4 * (likeness - 0.6)))
        yield replace(state, shape=shape, confidence=confidence, errors=errors)
