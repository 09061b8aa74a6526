"""Learning the inside map, for objects whose border gradients alone do not show."""

from collections.abc import Sequence

import numpy as np

from napari_asm.core.arrays import Array, from_complex, to_complex
from napari_asm.core.methods.shared.border import inward
from napari_asm.core.methods.shared.inside_map import InsideMap, draw_pixels
from napari_asm.core.methods.shared.mlp import train_network
from napari_asm.core.methods.shared.prior import ShapePrior, spread_out
from napari_asm.core.methods.shared.regressor import LabelledView, complex_noise, describe_starts
from napari_asm.core.methods.shared.ridge import fit_ridge
from napari_asm.core.shapes.template import Template
from napari_asm.core.threads import map_threads

N_PIXELS, HIDDEN, STEPS = 120_000, 32, 800
"""The network's samples, units and steps. It is small because a fit runs it on every pixel."""
WEIGHT = 1.5
"""What the map counts among a patch's features: more than gradients, since it is used only where they fail."""
UNCLEAR = 0.65
"""Where gradients leave less than this unexplained the map is not used: there it gains little, or misleads."""
CLEAR_EDGE = 0.5
"""With one example, which cannot be held out, the map is used only where `edge_clarity` is below this."""


def unexplained(prior: ShapePrior, truths: Sequence[LabelledView], seed: int) -> float:
    """The share of a shift that a small regression fails to undo, on examples that it was not trained on."""
    rng, each, spacing = np.random.default_rng(seed), -(-400 // len(truths)), 0.06
    shifts = complex_noise(rng, each * len(truths), 1)
    starts = np.repeat([truth.shape for truth in truths], each, axis=0) + shifts * spacing * prior.radius
    features = describe_starts(prior, truths, starts, spread_out(to_complex(prior.mean), 8), spacing, rng)
    features, odd = features.reshape(len(starts), -1), np.repeat([truth.example % 2 == 1 for truth in truths], each)
    errors = shifts.view(float).copy()
    for held_out in (odd, ~odd):
        weights, bias = fit_ridge(features[~held_out], shifts.view(float)[~held_out], 1.0)
        errors[held_out] -= features[held_out] @ weights + bias
    return float((errors**2).mean())


def edge_clarity(template: Template, prior: ShapePrior, truths: Sequence[LabelledView]) -> float:
    """The mean correlation of the profiles across the contours at neighbouring landmarks: about 0 on mere texture."""
    shared = total = 0.0
    for truth in truths[:8]:
        steps = inward(template, truth.shape) * (0.02 * prior.radius) + 1e-9
        profiles = truth.scene.grey.grids(truth.shape[None], steps[None], (11, 3))[0].mean(axis=2)
        profiles -= profiles.mean(axis=1, keepdims=True)
        profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-6
        shared += float((profiles * profiles[template.neighbours[1]])[template.on_contour].sum())
        total += float(template.on_contour.sum())
    return shared / total


def learn_inside(
    template: Template, prior: ShapePrior, truths: Sequence[LabelledView], seed: int
) -> tuple[InsideMap, list[InsideMap]] | None:
    """The map for new images and one for each half of the examples, or None if gradients do as well."""
    spans = [span for _, span in template.regions]
    whole = [truth for truth in truths if all(truth.visible[span].mean() > 0.5 for span in spans)]
    several = len({truth.example % 2 for truth in whole}) > 1
    # Among many parts gradients seem to fail because neighbours look alike, and no map of texture helps with that.
    if not spans or not whole or len(spans) > 2:
        return None
    if several and unexplained(prior, truths, seed) < UNCLEAR:
        return None
    if not several and edge_clarity(template, prior, whole) > CLEAR_EDGE:
        return None

    def pixels(number: int) -> tuple[Array, Array, Array]:
        truth, rng = whole[number], np.random.default_rng([seed, number])
        polygons = [from_complex(truth.shape[span]) for span in spans]
        features, labels, places = draw_pixels(truth.scene, polygons, prior.radius, N_PIXELS // len(whole), rng)
        return features, labels, np.full(len(labels), truth.example % 2) if several else places > 0.5

    drawn = zip(*map_threads(pixels, range(len(whole))), strict=True)
    features, labels, halves = (np.concatenate(values) for values in drawn)

    def fitted(left_out: int) -> InsideMap:
        rows, rng = halves != left_out, np.random.default_rng([seed, left_out])
        return InsideMap(
            train_network(features[rows], labels[rows], HIDDEN, STEPS // (1 if left_out > 1 else 2), rng), WEIGHT
        )

    blind = list(map_threads(fitted, (0, 1)))
    return fitted(2), blind
