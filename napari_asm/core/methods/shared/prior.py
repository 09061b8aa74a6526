"""A Gaussian prior on shapes that also allows for what a few examples cannot show.

It mixes the examples' own covariance with generic deformations: stretching, parts that move, fixed landmarks that
drag their neighbours, and smooth bends. The mixture is the one that best predicts each example from the others.
This is a Gaussian process morphable model (Lüthi et al. 2018), with kernels weighed by leave-one-out likelihood.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_asm.core.arrays import Array, ComplexShape, from_complex, to_complex
from napari_asm.core.shape_model import ShapeModel
from napari_asm.core.shapes.template import Template
from napari_asm.core.stats.alignment import rms_radius, similarity

MAX_MODES = 120
"""Bounds the cost of a posterior; further modes are smaller than the annotation's own noise."""
N_POSE_MODES = 4
GENERIC_DEVIATION = 0.02
"""Of the radius: each generic deformation's size before any example has been seen."""


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian on shapes: a centred mean (n, 2), and orthonormal complex modes (k, n) with their deviations.

    The first four modes are the pose. `roughness` is the deviation of single landmarks.
    Lengths are in pixels of the object's view.
    """

    mean: Array
    radius: float
    modes: Array
    deviations: Array
    roughness: float

    def pose(self, shapes: Array) -> tuple[Array, Array]:
        """The `similarity` from the mean to each complex shape."""
        if len(self.mean) == 1:
            return similarity(self.complex_mean, shapes)
        both = shapes @ self._pose_weights
        return both[..., :1], both[..., 1:]

    @cached_property
    def complex_mean(self) -> ComplexShape:
        return to_complex(self.mean)

    @cached_property
    def _pose_weights(self) -> Array:
        """(n, 2): the pose is linear in the shape, and a search asks for it dozens of times."""
        centre = self.complex_mean.mean()
        centred = self.complex_mean - centre
        turn = centred.conj() / np.vdot(centred, centred).real
        return np.stack([turn, 1 / len(turn) - centre * turn], axis=1)

    @cached_property
    def spreads(self) -> Array:
        """(n,): each landmark's deviation, pose aside."""
        return np.sqrt(self.deviations[N_POSE_MODES:] ** 2 @ np.abs(self.modes[N_POSE_MODES:]) ** 2 + self.roughness**2)

    def placed(self, centres: Array, radii: Array) -> ComplexShape:
        """The mean at each complex centre, with a complex radius that also turns it."""
        return centres[:, None] + radii[:, None] * self.complex_mean / self.radius

    def strain(self, shapes: ComplexShape) -> Array:
        """The squared Mahalanobis distance of each shape from the mean."""
        factor, shift = self.pose(shapes)
        scores = ((shapes - shift) / factor - self.complex_mean).view(float) @ self.modes.view(float).T
        return (scores**2 / (self.deviations**2 + self.roughness**2)).sum(axis=-1)

    def smoothed(self, shapes: Array, noise: float) -> Array:
        """The likeliest complex shapes, given that these have errors of `noise` times the radius."""
        factor, shift = self.pose(shapes)
        mean, variance = self.complex_mean, (noise * self.radius) ** 2
        residual = (shapes - shift) / factor - mean
        floor = self.roughness**2 / (self.roughness**2 + variance)
        gains = 1 - variance / (self.deviations**2 + self.roughness**2 + variance) - floor
        scores = residual.view(float) @ self.modes.view(float).T
        return shift + factor * (mean + floor * residual + ((scores * gains) @ self.modes.view(float)).view(complex))

    def posterior(self, shape: Array, indices: Array, directions: Array, moves: Array, noise: Array) -> Array:
        """The likeliest complex shape, given that landmarks `indices` of `shape` should move along `directions`.

        `noise` is the deviation of each of the `moves`, in the shape's pixels.
        """
        factor, shift = self.pose(shape)
        mean = factor * self.complex_mean + shift
        basis = self.modes * self.deviations[:, None] * factor
        design = (basis[:, indices] * directions.conj()).real
        observed = moves + ((shape - mean)[indices] * directions.conj()).real
        rough = (self.roughness * abs(factor[0])) ** 2
        weighted = design / (noise**2 + rough)
        scores = np.linalg.solve(weighted @ design.T + np.eye(len(design)), weighted @ observed)
        result = mean + scores @ basis
        np.add.at(result, indices, directions * (observed - scores @ design) * rough / (noise**2 + rough))
        return result

    def as_shape_model(self, plain: ShapeModel) -> ShapeModel:
        """Its modes of shape, at the size and place of the examples' `plain` model."""
        factor = complex(self.pose(to_complex(plain.mean))[0][0])
        variances = (self.deviations[N_POSE_MODES:] * abs(factor)) ** 2
        return replace(
            plain,
            mean=from_complex(factor * self.complex_mean),
            modes=from_complex(self.modes[N_POSE_MODES:] * np.exp(1j * np.angle(factor))),
            variances=variances,
            total_variance=float(variances.sum()),
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Random complex deformations (count, n), without pose, whose root-mean-square length is about 1."""
        basis = (self.modes * self.deviations[:, None] ** 0.75)[N_POSE_MODES:]
        size = np.sqrt((np.abs(basis) ** 2).sum() / len(self.mean))
        return rng.standard_normal((count, len(basis))) @ basis / max(size, 1e-12)


def spread_out(points: Array, count: int) -> Array:
    """The indices, in order, of `count` complex points far from each other: farthest-point sampling."""
    chosen = [int(np.abs(points - points.mean()).argmax())]
    distances = np.abs(points - points[chosen[0]])
    while len(chosen) < min(count, len(points)):
        distances[chosen[-1]] = -1
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.abs(points - points[chosen[-1]]))
    return np.sort(chosen)


def smooth_fields(points: Array, width: float) -> Array:
    """Scalar functions (k, n) on complex points whose random sums are smooth over `width`."""
    centres = points[spread_out(points, 60)]
    values, vectors = np.linalg.eigh(np.exp(-0.5 * np.abs((centres[:, None] - centres) / width) ** 2))
    kept = values > 1e-4 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ np.exp(
        -0.5 * np.abs((centres[:, None] - points) / width) ** 2
    )


def _generic_deformations(template: Template, mean: Array, radius: float) -> list[Array]:
    """Families of complex displacement fields (k, n), each scaled to a mean square of 1 per coordinate."""
    n = len(mean)
    families = [mean.conj()[None] / radius, smooth_fields(mean, 0.8 * radius), smooth_fields(mean, 0.3 * radius)]
    parts, hats = [], []
    for part, span in template.contours:
        own = np.zeros(n)
        own[span] = 1
        parts += [own, own * (mean - mean[span].mean()) / radius]
        period = part.n_landmarks if part.is_closed else None
        for peak in np.eye(len(part.fixed)) if 1 < len(part.fixed) <= 40 else ():
            hats.append(np.zeros(n))
            hats[-1][span] = np.interp(np.arange(part.n_landmarks), part.fixed, peak, period=period)
    families += [np.array(fields) for fields in (parts[: 200 if len(parts) > 2 else 0], hats[:200]) if fields]
    return [np.concatenate([f, 1j * f]) / max(np.sqrt((np.abs(f) ** 2).sum() / n), 1e-12) for f in families]


def _mixture(template: Template, aligned: Array, pose: Array, families: list[Array], start: Array) -> Array:
    """The variances of the examples' covariance, each family and single points, by leave-one-out likelihood.

    On contours only distances along the normals count, as sliding along a contour does not change it.
    """
    some = spread_out(aligned.mean(axis=0), 64)
    loose = some[~template.on_contour[some]]
    indices = np.concatenate([some, loose])
    residuals, covariances = [], []
    for left_out, shape in enumerate(aligned[:24]):
        others = np.delete(aligned, left_out, axis=0)
        across = np.where(template.on_contour, to_complex(template.normals(from_complex(shape))), 1)
        onto = np.concatenate([across[some], np.full(len(loose), 1j)]).conj()
        own = (others - others.mean(axis=0)) / np.sqrt(max(len(others) - 1, 1))
        designs = [(fields[:, indices] * onto).real for fields in (pose, own, *families)]
        covariances.append([design.T @ design for design in designs] + [np.eye(len(indices))])
        residuals.append(((shape - others.mean(axis=0))[indices] * onto).real)
    covariance, residual, variances = np.array(covariances), np.array(residuals), start
    fixed, free = covariance[:, 0], covariance[:, 1:]
    for _ in range(12):
        inverse = np.linalg.inv(fixed + np.tensordot(variances, free, (0, 1)))
        pulled = (inverse @ residual[..., None])[..., 0]
        seen = np.einsum("ekij,eij->k", free, pulled[:, :, None] * pulled[:, None])
        expected = np.einsum("ekij,eij->k", free, inverse)
        variances = np.clip(variances * ((seen + 1e-12) / (expected + 1e-12)) ** 0.8, 1e-3 * start, None)
    return variances


def learn_prior(
    template: Template, shapes: Array, mean: Array, radius: float, twins: Array | None = None
) -> ShapePrior:
    """The prior of complex shapes, and their mirrored `twins`, about a centred complex `mean` of the given radius."""
    every = shapes if twins is None else np.concatenate([shapes, twins])
    factor, shift = similarity(mean, every)
    aligned = (every - shift) / factor
    pose = np.array([np.ones_like(mean) * radius, np.full_like(mean, 1j * radius), mean, 1j * mean]) / 2
    families = _generic_deformations(template, mean, radius)
    variances = start = np.array([1.0] + [(GENERIC_DEVIATION * radius) ** 2] * len(families) + [0.1])
    if len(shapes) > 2 and rms_radius(from_complex(mean)) > 0:
        trust = 1 / len(shapes) ** 2
        variances = _mixture(template, aligned[: len(shapes)], pose, families, start) + trust * start
    own = (aligned - mean) / np.sqrt(max(len(every) - 1, 1))
    fields = np.concatenate([f * np.sqrt(v) for f, v in zip((own, *families), variances[:-1], strict=True)])
    _, pose_deviations, pose_modes = np.linalg.svd(pose.view(float), full_matrices=False)
    flat = fields.view(float)
    _, deviations, modes = np.linalg.svd(flat - flat @ pose_modes.T @ pose_modes, full_matrices=False)
    roughness = float(np.sqrt(variances[-1]))
    kept = min(int((deviations > 0.3 * roughness).sum()), MAX_MODES)
    all_modes = np.concatenate([pose_modes, modes[:kept]]).view(complex)
    return ShapePrior(from_complex(mean), radius, all_modes, np.append(pose_deviations, deviations[:kept]), roughness)
