"""Learning what is usual for a model's examples, which its confidence compares a fit with."""

from collections.abc import Sequence

import numpy as np

from napari_asm.core.methods.confidence import weights
from napari_asm.core.methods.confidence.stage import Confidence
from napari_asm.core.methods.confidence.traits import traits, usual_traits
from napari_asm.core.methods.locate.habits import learn_habits
from napari_asm.core.methods.locate.verifier import PENALTY, Verifier, describe_shapes
from napari_asm.core.methods.shared.border import BorderDetector
from napari_asm.core.methods.shared.inside_map import InsideMap, make_scene
from napari_asm.core.methods.shared.object_frame import ObjectFrame
from napari_asm.core.methods.shared.prior import ShapePrior
from napari_asm.core.methods.shared.regressor import LabelledView, Regressor
from napari_asm.core.methods.shared.ridge import cross_validated_ridge
from napari_asm.core.methods.shared.training_views import Layout, TrainingViews
from napari_asm.core.search.training_set import evenly

TELLING = 0.9
"""The share of held-out views whose hand must be told rightly, for the examples to be able to tell."""


def train_confidence(
    layout: Layout,
    views: TrainingViews,
    verifier: Verifier,
    levels: Sequence[Regressor],
    probe: Regressor,
    *,
    inside: InsideMap | None = None,
    border: BorderDetector | None = None,
    frame: ObjectFrame | None = None,
) -> Confidence:
    """The stage for a model whose search ends with these regression `levels`."""
    prior, truths = layout.prior, views.originals
    usual, tolerances = usual_traits(np.array([traits(t.scene, prior, verifier.patches, t.shape) for t in truths]))
    is_handed = layout.twin_order is None and not layout.frame.mirrored and len(truths) > 2 and not inside
    hand = _learn_hand(prior, evenly(views.close, 40), verifier, levels) if is_handed else None
    return Confidence(
        prior,
        inside,
        verifier,
        probe,
        frame,
        usual,
        tolerances,
        weights.ODDS_OF_GOOD,
        (weights.ERRORS_ON_CONTOURS, weights.ERRORS_ELSEWHERE),
        border,
        hand,
        learn_habits(layout, views.extents).overhang,
        len(truths),
    )


def _learn_hand(
    prior: ShapePrior, truths: Sequence[LabelledView], verifier: Verifier, levels: Sequence[Regressor]
) -> Verifier | None:
    """A score that tells fits of the views from fits of their mirror images, or None if the examples cannot."""
    rows = []
    for truth in truths:
        (factor, centre), width = prior.pose(truth.shape), truth.scene.shape[1] - 1
        flipped = make_scene(np.ascontiguousarray(truth.scene.pixels[:, ::-1]), truth.scene.corners, None)
        for scene, place in ((truth.scene, centre), (flipped, centre.conj() + 1j * width)):
            shapes = (abs(factor) * prior.complex_mean + place)[None]
            for level in levels:
                shapes = level.improve(scene, prior, shapes)
            rows.append(describe_shapes(scene, prior, shapes, verifier.patches, verifier.spacing)[0])
    hands, folds = np.tile([1.0, -1.0], len(truths)), np.repeat([truth.example % 5 for truth in truths], 2)
    slopes, bias, held_out = cross_validated_ridge(np.array(rows), hands, folds, PENALTY)
    if (held_out * hands > 0).mean() < TELLING:
        return None
    return Verifier(verifier.patches, slopes, bias, verifier.spacing)
