"""Finding the specimens that look flipped, out of order or far off beside the rest."""

import numpy as np

from napari_asm.core.arrays import Array, from_complex, present, to_complex
from napari_asm.core.shapes.template import Template

FEWEST_SHAPES = 3
FAR_OFF, FAR_OFF_SHARE = 5.0, 0.25
"""A shape is far off at this many times the median distance from the typical one, if that is this share of its size."""
LARGE_TURN = np.radians(40)
FLIPPED = "looks flipped, or its points run the other way, beside the rest"


def typical_shape(shapes: Array) -> Array:
    """The median of (n_shapes, n, 2) shapes after alignment, which a minority of wrong ones does not move.

    A landmark that no shape has stays missing.
    """
    seen = present(shapes)
    points = np.nan_to_num(to_complex(shapes))
    fullest = np.argsort(-seen.sum(axis=1), kind="stable")[:15]
    first = min(fullest, key=lambda i: np.median(_distances(points[fullest], points[i], seen[fullest] & seen[i])))
    typical, known = points[first], seen[first]
    for _ in range(3):
        aligned = from_complex(_fitted(points, typical, seen & known))
        used = seen & ((seen & known).sum(axis=1, keepdims=True) >= min(2, known.sum()))
        median = np.ma.median(np.ma.array(aligned, mask=np.stack([~used] * 2, axis=-1)), axis=0)
        typical, known = to_complex(median.filled(0)), used.any(axis=0)
    return np.where(known[:, None], from_complex(typical), np.nan)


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
    points, mean, seen = np.nan_to_num(to_complex(shapes[testable])), np.nan_to_num(to_complex(typical)), seen[testable]
    distances = _distances(points, mean, seen)
    usual = np.median(distances)
    flipped = (_distances(points.conj(), mean, seen) < distances / 2) & (distances > 0.1)
    points = np.where(seen, points, _fitted(mean, points, seen))
    shifted, swapped = _shifted(template, points, mean), _swapped(template, points, mean, seen)
    far_off = distances > max(FAR_OFF * usual, FAR_OFF_SHARE)
    for row, index in enumerate(testable):
        if flipped[row]:
            reasons[index] = FLIPPED
        elif row in shifted or row in swapped:
            reasons[index] = f"looks out of order beside the rest: {shifted.get(row) or swapped[row]}"
        elif far_off[row]:
            reasons[index] = "its shape is far from the rest: points or parts may be misplaced or out of order"
    return reasons


def _fitted(source: Array, target: Array, weights: Array) -> Array:
    """`source` moved onto `target` by the best similarity, for complex shapes with weights of their own."""
    weights = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
    centre = (weights * target).sum(axis=-1, keepdims=True)
    source = source - (weights * source).sum(axis=-1, keepdims=True)
    spread = (weights * np.abs(source) ** 2).sum(axis=-1, keepdims=True)
    return centre + source * (weights * source.conj() * (target - centre)).sum(axis=-1, keepdims=True) / (
        spread + 1e-20
    )


def _distances(points: Array, mean: Array, seen: Array) -> Array:
    """The Procrustes distance as a share of the size, from 0 to 1."""
    left = (seen * np.abs(_fitted(mean, points, seen) - points) ** 2).sum(axis=-1)
    size = (seen * np.abs(_fitted(np.zeros_like(mean), points, seen) - points) ** 2).sum(axis=-1)
    return np.sqrt(left / (size + 1e-20))


def _shifted(template: Template, points: Array, mean: Array) -> dict[int, str]:
    """The shapes in which a contour fits better from another start or in the other direction.

    On a nearly symmetric contour another start looks like a turn, so it counts only at an angle usual in the set.
    """
    found = {}
    for part, span in template.spans("closed", "open"):
        own, wanted = (z[..., span] - z[..., span].mean(axis=-1, keepdims=True) for z in (points, mean))
        products = np.fft.ifft(np.fft.fft([own, own[:, ::-1]]) * np.fft.fft(wanted).conj())
        products = products[..., : None if part.kind == "closed" else 1]
        sizes = (np.abs(own) ** 2).sum(axis=1, keepdims=True) * (np.abs(wanted) ** 2).sum() + 1e-20
        distances = np.sqrt(np.maximum(1 - np.abs(products) ** 2 / sizes, 0))
        angles = np.abs(np.angle(products * np.exp(-1j * np.angle(products[0, :, 0])).sum()))
        usual = 4 * np.median(angles[0, :, 0]) + 0.1
        turned = angles[0, :, 0] > max(LARGE_TURN, usual)
        given, (forward, backward) = distances[0, :, 0], np.where(angles > usual, np.inf, distances).min(axis=2)
        best = np.minimum(forward, backward)
        misfit = (given > max(2.5 * np.median(given), 0.05)) & (best < 0.4 * given)
        for row in np.flatnonzero(misfit | (turned & (best < given) & (given > 1.2 * np.median(given)))):
            how = "runs the other way" if backward[row] < forward[row] else "starts at another point"
            found[int(row)] = f"{part.name} {how}"
    return found


def _swapped(template: Template, points: Array, mean: Array, seen: Array) -> dict[int, str]:
    """The shapes in which a landmark lies where another belongs, or a contour doubles back between two."""
    weights = seen.astype(float)
    for _ in range(4):  # so that the swapped points do not pull the fit
        aligned = _fitted(points, mean, weights)
        errors = np.abs(aligned - mean)
        weights = seen / (errors + 0.01 * mean.std() + 1e-12) ** 2 if seen.shape[1] > 6 else weights
    usual = np.maximum(np.median(errors, axis=0), np.median(errors[seen])) + 0.005 * mean.std()
    pairs = {}
    for row, strays in enumerate(seen & (errors > 3.5 * usual)):
        if (strays := np.flatnonzero(strays)).size > 1:
            worst = strays[errors[row, strays].argmax()]
            exchanged = np.abs(aligned[row, strays] - mean[worst]) + np.abs(aligned[row, worst] - mean[strays])
            gains = exchanged / (errors[row, strays] + errors[row, worst])
            if gains.min() < 0.35:
                pairs[row] = worst, strays[gains.argmin()]
    before, after = template.neighbours
    doubled = _doubles_back(points, before, after) & ~_doubles_back(mean, before, after) & seen & seen[:, after]
    doubled &= doubled.mean(axis=0) < 0.5
    pairs |= {int(row): (index, after[index]) for row, index in np.argwhere(doubled) if row not in pairs}
    names = template.landmark_names
    return {row: f"{names[min(pair)]} and {names[max(pair)]} may be swapped" for row, pair in pairs.items()}


def _doubles_back(points: Array, before: Array, after: Array) -> Array:
    """Whether the edge after each landmark points against both its neighbours."""
    edges = points[..., after] - points
    edges = edges / np.maximum(np.abs(edges), 1e-12)
    return ((edges * edges[..., before].conj()).real < -0.5) & ((edges * edges[..., after].conj()).real < -0.5)
