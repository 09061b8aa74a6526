"""Finding the specimens that look flipped, out of order or far off beside the rest."""

import numpy as np

from napari_asm.core.arrays import Array, present, to_complex
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius, superimpose

FEWEST_SHAPES = 3
"""Of fewer, none is the odd one out."""
N_SEEDS = 15
"""The typical shape starts from the most central of this many shapes: enough for the sound ones to be a majority."""
FAR_OFF, FAR_OFF_SHARE = 5.0, 0.25
"""A shape is far off at this many times the median distance from the typical one, if that is this share of its size."""
MIRROR_GAIN, MIRROR_SHARE = 0.5, 0.1
"""A shape is mirrored if its mirror image leaves at most this part of its distance, which is at least this share of its
size. Below that it is nearly symmetric, and noise would decide."""
LARGE_TURN, USUAL_TURN_RATIO, USUAL_TURN_SLACK = np.radians(40), 4.0, 0.1
"""A contour's angle is usual up to this many times the set's median, plus this many radians."""
MISFIT_RATIO, MISFIT_SHARE, RESTART_GAIN = 2.5, 0.05, 0.4
"""A contour this many times the median distance off, and this share of its size, starts wrongly if another start leaves
at most this part of the distance."""
TURNED_MISFIT_RATIO = 1.2
"""For a contour at a large and unusual angle, this many times the median distance is evidence enough."""
STRAY_RATIO, SWAP_GAIN = 3.5, 0.35
"""Two landmarks this many times their usual error off are swapped if exchanging them leaves this part of the error."""
FEWEST_FOR_ROBUST_FIT = 7
"""With fewer landmarks, a fit that ignores the worst can follow any two."""
FLIPPED = "looks flipped, or its points run the other way, beside the rest"


def typical_shape(shapes: Array) -> Array:
    """The median of (n_shapes, n, ndim) shapes after alignment, which a minority of wrong ones does not move.

    A landmark stays missing if no shape has it together with enough of the others to place it.
    """
    seen, points = present(shapes), np.nan_to_num(shapes)
    seeds = np.argsort(-seen.sum(axis=1), kind="stable")[:N_SEEDS]
    first = min(seeds, key=lambda i: np.median(_distances(points[seeds], points[i], seen[seeds] & seen[i])))
    typical, known = points[first], seen[first]
    rounds_left = 3  # counted from the last one that placed a new landmark
    while rounds_left:
        aligned = superimpose(points, typical, seen & known)
        used = seen & ((seen & known).sum(axis=1, keepdims=True) >= min(shapes.shape[2], known.sum()))
        unused = np.broadcast_to(~used[..., None], shapes.shape)
        rounds_left = 2 if (used.any(axis=0) & ~known).any() else rounds_left - 1
        typical, known = np.ma.median(np.ma.array(aligned, mask=unused), axis=0).filled(0), used.any(axis=0)
    return np.where(known[:, None], typical, np.nan)


def looks_mirrored(shapes: Array, reference: Array) -> Array:
    """Whether each of (..., n, ndim) shapes is clearly more like `reference` when mirrored. NaN points do not count."""
    seen, points, reference = present(shapes) & present(reference), np.nan_to_num(shapes), np.nan_to_num(reference)
    return mirror_fits_better(_distances(points, reference, seen), _distances(points[..., ::-1], reference, seen))


def mirror_fits_better(distances: Array, mirrored_distances: Array) -> Array:
    """The rule of `looks_mirrored`, on Procrustes distances as a share of the size."""
    return (mirrored_distances < MIRROR_GAIN * distances) & (distances > MIRROR_SHARE)


def find_oddities(template: Template, shapes: Array) -> list[str | None]:
    """For each shape, what looks wrong with it, or None."""
    reasons: list[str | None] = [None] * len(shapes)
    if len(shapes) < FEWEST_SHAPES:
        return reasons
    typical = typical_shape(shapes)
    seen = present(shapes) & present(typical)
    testable = np.flatnonzero(seen.sum(axis=1) >= 3)
    if len(testable) < FEWEST_SHAPES:
        return reasons
    flipped = looks_mirrored(shapes[testable], typical)
    points, mean, seen = np.nan_to_num(shapes[testable]), np.nan_to_num(typical), seen[testable]
    distances = _distances(points, mean, seen)
    far_off = distances > max(FAR_OFF * np.median(distances), FAR_OFF_SHARE)
    points = np.where(seen[..., None], points, superimpose(mean, points, seen))
    disorders = _swapped(template, points, mean, seen) | _shifted(template, points, mean)
    for row, index in enumerate(testable):
        if flipped[row]:
            reasons[index] = FLIPPED
        elif row in disorders:
            reasons[index] = f"looks out of order beside the rest: {disorders[row]}"
        elif far_off[row]:
            reasons[index] = "its shape is far from the rest: points or parts may be misplaced or out of order"
    return reasons


def _distances(points: Array, mean: Array, seen: Array) -> Array:
    """The Procrustes distance as a share of the size, from 0 to 1."""
    left, size = (
        (seen[..., None] * (superimpose(source, points, seen) - points) ** 2).sum(axis=(-2, -1))
        for source in (mean, np.zeros_like(mean))
    )
    return np.sqrt(left / (size + 1e-20))


def _shifted(template: Template, points: Array, mean: Array) -> dict[int, str]:
    """The shapes in which a contour fits better from another start or in the other direction.

    On a nearly symmetric contour another start looks like a turn, so it counts only at an angle usual in the set.
    """
    found = {}
    for part, span in template.contours:
        own, wanted = (z - z.mean(axis=-1, keepdims=True) for z in map(to_complex, (points[:, span], mean[span])))
        products = np.fft.ifft(np.fft.fft([own, own[:, ::-1]]) * np.fft.fft(wanted).conj())
        products = products[..., : None if part.is_closed else 1]
        sizes = (np.abs(own) ** 2).sum(axis=1, keepdims=True) * (np.abs(wanted) ** 2).sum() + 1e-20
        distances = np.sqrt(np.maximum(1 - np.abs(products) ** 2 / sizes, 0))
        angles = np.abs(np.angle(products * np.exp(-1j * np.angle(products[0, :, 0])).sum()))
        usual = USUAL_TURN_RATIO * np.median(angles[0, :, 0]) + USUAL_TURN_SLACK
        given = distances[0, :, 0]
        forward, backward = np.where(angles > usual, np.inf, distances).min(axis=2)
        best = np.minimum(forward, backward)
        misfit = (given > max(MISFIT_RATIO * np.median(given), MISFIT_SHARE)) & (best < RESTART_GAIN * given)
        turned = (angles[0, :, 0] > max(LARGE_TURN, usual)) & (given > TURNED_MISFIT_RATIO * np.median(given))
        for row in np.flatnonzero(misfit | (turned & (best < given))):
            how = "runs the other way" if backward[row] < forward[row] else "starts at another point"
            found[int(row)] = f"{part.name} {how}"
    return found


def _swapped(template: Template, points: Array, mean: Array, seen: Array) -> dict[int, str]:
    """The shapes in which a landmark lies where another belongs, or a contour doubles back between two."""
    weights, radius = seen.astype(float), rms_radius(mean)
    for _ in range(4 if seen.shape[1] >= FEWEST_FOR_ROBUST_FIT else 1):  # so that swapped points do not pull the fit
        aligned = superimpose(points, mean, weights)
        errors = np.linalg.norm(aligned - mean, axis=-1)
        weights = seen / (errors + radius / 100 + 1e-12) ** 2
    usual = np.maximum(np.median(errors, axis=0), np.median(errors[seen])) + radius / 200  # not 0 among exact copies
    placed = np.repeat([not part.is_surface for part in template.parts], [part.n_landmarks for part in template.parts])
    pairs = {}
    for row, strays in enumerate(seen & placed & (errors > STRAY_RATIO * usual)):
        if (strays := np.flatnonzero(strays)).size > 1:
            worst = strays[errors[row, strays].argmax()]
            exchanged = np.linalg.norm(
                [aligned[row, strays] - mean[worst], aligned[row, worst] - mean[strays]], axis=-1
            )
            gains = exchanged.sum(axis=0) / (errors[row, strays] + errors[row, worst])
            if gains.min() < SWAP_GAIN:
                pairs[row] = worst, strays[gains.argmin()]
    before, after = template.neighbours
    doubled = _doubles_back(points, before, after) & ~_doubles_back(mean, before, after) & seen & seen[:, after]
    doubled &= doubled.mean(axis=0) < 0.5
    pairs |= {int(row): (index, after[index]) for row, index in np.argwhere(doubled) if row not in pairs}
    names = template.landmark_names
    return {row: f"{names[min(pair)]} and {names[max(pair)]} may be swapped" for row, pair in pairs.items()}


def _doubles_back(points: Array, before: Array, after: Array) -> Array:
    """Whether the edge after each landmark points against both its neighbours, by more than 120 degrees."""
    edges = points[..., after, :] - points
    edges = edges / np.maximum(np.linalg.norm(edges, axis=-1, keepdims=True), 1e-12)
    return np.maximum(*((edges * edges[..., other, :]).sum(axis=-1) for other in (before, after))) < -0.5
