"""Bending a shape toward its pins.

A drag says that the fit is wrong there by that much. The shape's error is modelled as a Gaussian field: partly
deformations that the prior allows and the image does not rule out, partly a bump along the contour that is the
wider the longer the drag.
"""

import numpy as np

from napari_asm.core.arrays import Array, from_complex
from napari_asm.core.methods.pins.constraints import PinContacts, pin_constraints
from napari_asm.core.methods.shared.border import inward
from napari_asm.core.methods.shared.prior import N_POSE_MODES, ShapePrior
from napari_asm.core.shapes.contours import arc_lengths
from napari_asm.core.shapes.template import Template

TRUST, LOOSE = 0.22, 0.3
"""How far the rest of the fit may be off, on contours and at loose points, as shares of the longest drag."""
BUMP, ROUGH = 0.45, 1.8
"""The bump's height: a share of the drag, but no more than a multiple of the prior's irregularity."""
TIGHT = 0.8
"""Added to `TRUST` where the prior forbids the bump, since the whole outline must then be off."""
BASE_WIDTH = 0.12
"""The bump's width: the drag's length, plus this share of the radius."""
KINK = 0.8
"""The share of a pointed bump, without which the contour would overshoot beyond two near pins that disagree."""
NORMAL = 0.2
"""The share of a bump that moves each landmark along its own normal. The rest moves them all the way of the drag."""


def along_contours(template: Template, shape: Array, landmarks: Array) -> Array:
    """(len(landmarks), n): the distance along the contour to each landmark, infinite on another part."""
    distances = np.full((len(landmarks), len(shape)), 1e9)
    distances[np.arange(len(landmarks)), landmarks] = 0
    for part, span in template.contours:
        own = (landmarks >= span.start) & (landmarks < span.stop)
        if own.any():
            arc = arc_lengths(from_complex(shape[span]), part.is_closed)
            apart = np.abs(arc[: part.n_landmarks] - arc[landmarks[own] - span.start, None])
            distances[own, span] = np.minimum(apart, arc[-1] - apart) if part.is_closed else apart
    return distances


def matern(distances: Array) -> Array:
    return (1 + np.sqrt(3) * distances) * np.exp(-np.sqrt(3) * distances)


def irregularity(prior: ShapePrior) -> float:
    """How far landmarks stray from the prior's three main modes: next to nothing for an ellipse."""
    minor = (prior.deviations[N_POSE_MODES + 3 :] ** 2).sum() / len(prior.mean)
    return float(np.sqrt(prior.roughness**2 + minor))


def bend_to_pins(
    template: Template, prior: ShapePrior, shape: Array, holds: PinContacts, uncertainty: Array | float = 1.0
) -> Array:
    """The likeliest complex shape that nearly meets the pins. `uncertainty` is the image's, for each landmark."""
    demands, on, factor = pin_constraints(template, shape, holds), template.on_contour, prior.pose(shape)[0][0]
    radius, across = abs(factor) * prior.radius, inward(template, shape)
    across[across == 0] = 1
    longest = np.abs(demands.amounts).max() + 0.002 * radius

    # What the prior allows, less what is ruled out by the rest of the fit being about right.
    height = min(BUMP * longest, ROUGH * irregularity(prior) * abs(factor))
    trust = TRUST + TIGHT * (1 - height / (BUMP * longest))
    noise = longest * np.where(on, trust * uncertainty * np.sqrt(on.sum() / 40), LOOSE)
    basis = prior.modes * prior.deviations[:, None] * factor
    design = np.concatenate([basis.real / noise, basis.imag / noise], axis=1)
    fields = np.linalg.solve(design @ design.T + np.eye(len(design)), demands.seen(basis)).T @ basis

    involved = np.flatnonzero(demands.mixes.any(axis=0))
    arc, width = along_contours(template, shape, involved), longest + BASE_WIDTH * radius
    bumps = matern(arc / width) + KINK * np.exp(-arc / width)
    mixes, ways = demands.mixes[:, involved], demands.directions[:, None]
    swell = (mixes * (ways * across[involved].conj()).real) @ bumps * across
    fields += height**2 * (NORMAL * swell + (1 - NORMAL) * (mixes @ bumps) * ways)

    gram = demands.seen(fields).T
    moves = np.linalg.solve(gram + np.diag(1e-3 * np.diag(gram) + 1e-12), demands.amounts) @ fields
    return shape + moves / np.maximum(np.abs(moves) / (1.05 * np.abs(demands.amounts).max() + 1e-9), 1)
