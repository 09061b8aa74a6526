"""Learning which mixture of an image's channels shows the object best: Fisher's criterion on its edges."""

import numpy as np

from napari_asm.core.arrays import Array, to_complex
from napari_asm.core.imaging.prepared_image import Mix, PreparedImage, plain_mix
from napari_asm.core.methods.shared.border import inward
from napari_asm.core.methods.shared.descriptors import Pyramid
from napari_asm.core.methods.shared.object_frame import ObjectFrame, reference_shape
from napari_asm.core.search.training_set import TrainingSet, evenly
from napari_asm.core.shapes.template import Template

N_SAMPLED = 12
"""Examples enough to tell a few weights."""
VIEW_RADIUS, STEP, LENGTH = 48.0, 2.0, 11
"""The object's radius in pixels of its view, and the spacing and number of a profile's samples there."""
SHRINKAGE = 0.03
"""The share of each channel's variance that is added to the noise, so that faint differences are not blown up."""
WORTH = 2.5
"""The gain in signal to noise below which the plain mixture is kept, which also shows the object's surroundings."""
NO_EDGE = 0.15
"""Under this ratio the object has no edge in any mixture, and the channel with the clearest texture is taken."""


def learn_mix(data: TrainingSet) -> Mix:
    """A weight for each channel of the examples, with which the edges of every part stand out."""
    shapes = to_complex(data.shapes)
    by_count: dict[int, list[Array]] = {}
    for number in evenly(range(len(data)), N_SAMPLED):
        image = data.examples[number].prepared()
        if not by_count and image.n_channels == 1:
            return (1.0,)
        by_count.setdefault(image.n_channels, []).append(_profiles(data.template, image, shapes[number]))
    profiles = np.array(max(by_count.values(), key=len))
    plain, scales = np.array(plain_mix(profiles.shape[-1])), profiles.std(axis=(0, 1, 2, 3)) + 1e-12
    scales = np.maximum(scales, 1e-3 * scales.max())
    edges = profiles.mean(axis=3) / scales
    signals, noises = _scatters(data.template, edges - edges.mean(axis=2, keepdims=True))

    def ratio(weights: Array, signals: Array = signals, noises: Array = noises) -> float:
        """The geometric mean over the parts, so that none is given up for another."""
        ratios = (signals @ weights @ weights).clip(0) / (noises @ weights @ weights + 1e-12)
        return float(np.exp(np.log(ratios + 0.01).mean()))

    from scipy.optimize import minimize  # only colour needs it, and it is slow to import

    singles = np.eye(len(plain))
    starts = plain * scales / np.linalg.norm(plain * scales), max(singles, key=ratio)
    best = max((minimize(lambda w: -np.log(ratio(w)) + (w @ w - 1) ** 2, start).x for start in starts), key=ratio)
    if ratio(best) < NO_EDGE:
        rough = np.abs(np.diff(profiles, axis=3)).mean(axis=3) / scales
        textures = _scatters(data.template, rough - rough.mean(axis=2, keepdims=True))
        best = max(singles, key=lambda weights: ratio(weights, *textures))
        if ratio(best, *textures) < WORTH * ratio(starts[0], *textures):
            return tuple(plain.tolist())
    elif ratio(best) < WORTH * ratio(starts[0]):
        return tuple(plain.tolist())
    best = best / scales * (np.sign(starts[0] @ (signals + noises).sum(axis=0) @ best) or 1)
    return tuple((best / np.abs(best).sum()).tolist())


def _profiles(template: Template, image: PreparedImage, shape: Array) -> Array:
    """(n, LENGTH, 3, n_channels): strips across the contours, and down through loose points."""
    mean, radius = reference_shape(shape[None], float(np.sqrt(np.prod(image.shape))), VIEW_RADIUS)
    frame = ObjectFrame.around(mean, radius, False)
    matrix, points = frame.matrix(shape, image), to_complex(frame.shape)
    steps = STEP * np.where(template.on_contour, inward(template, points), 1) + 1e-9
    views = (image.mixed(tuple(mix)).view(matrix, frame.size).raw for mix in np.eye(image.n_channels).tolist())
    strips = np.stack([Pyramid(view).grids(points[None], steps[None], (LENGTH, 3))[0] for view in views], axis=-1)
    strips -= strips.mean(axis=(0, 1, 2))
    return strips / (np.sqrt((strips.astype(float) ** 2).mean()) + 1e-30)


def _scatters(template: Template, profiles: Array) -> tuple[Array, Array]:
    """For each part, the (n_channels, n_channels) scatter of what its profiles share, and of what they do not.

    `profiles` is (n_examples, n, LENGTH, n_channels). On a contour, neighbours count as repeats of each other.
    """
    signals, noises = [], []
    for part, span in template.spans():
        groups = np.array_split(profiles[:, span], min(6, part.n_landmarks) if part.is_contour else part.n_landmarks, 1)
        repeats = [group.reshape(-1, *profiles.shape[2:]) for group in groups]
        shared = np.concatenate([group.mean(axis=0) for group in repeats])
        rest = np.concatenate([group - group.mean(axis=0) for group in repeats]).reshape(-1, shared.shape[1])
        signal, noise = shared.T @ shared / len(shared), rest.T @ rest / len(rest)
        signals.append(signal - noise / max(len(repeats[0]) - 1, 1))
        noises.append(noise + SHRINKAGE * np.diag(np.diag(signal + noise) + np.diag(noise).mean()))
    return np.array(signals), np.array(noises)
