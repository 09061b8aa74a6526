import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.spatial.transform import Rotation

from napari_asm.core.stats.alignment import (
    Pose,
    best_pose,
    generalised_procrustes,
    rms_radius,
    similarity,
    stability_weights,
    superimpose,
)

poses = st.builds(Pose, st.tuples(*[st.floats(-99, 99)] * 2), st.floats(0.2, 5), st.floats(-179, 179))
SHAPE = np.random.default_rng(0).normal(0, 10, (9, 2))


def test_a_pose_turns_anticlockwise_on_screen():
    assert np.allclose(Pose((10, 20), 2, 90).apply(np.array([[0.0, 1.0]])), [[8, 20]])


@given(poses)
def test_a_known_pose_is_recovered(pose):
    found = best_pose(SHAPE, pose.apply(SHAPE))
    assert np.allclose([*found.centre, found.scale, found.angle], [*pose.centre, pose.scale, pose.angle])


@given(poses)
def test_a_point_without_weight_does_not_pull(pose):
    target = pose.apply(SHAPE)
    target[0] += 50
    assert np.allclose(best_pose(SHAPE, target, np.arange(9.0)).apply(SHAPE), pose.apply(SHAPE))


def test_the_residual_is_scipys_disparity():
    other = SHAPE + np.random.default_rng(1).normal(size=SHAPE.shape)
    left = ((best_pose(other, SHAPE).apply(other) - SHAPE) ** 2).sum() / ((SHAPE - SHAPE.mean(0)) ** 2).sum()
    assert left == pytest.approx(procrustes(SHAPE, other)[2])


@given(st.lists(poses, min_size=2, max_size=5))
def test_posed_copies_align_to_one_shape_of_the_mean_size(several):
    shapes = np.array([pose.apply(SHAPE) for pose in several])
    aligned = generalised_procrustes(shapes)
    assert np.allclose(aligned, aligned[0], atol=1e-6)
    assert rms_radius(aligned[0]) == pytest.approx(rms_radius(shapes).mean())


def test_the_mean_is_the_first_eigenvector_of_the_complex_scatter():
    shapes = SHAPE + np.random.default_rng(2).normal(0, 2, (12, 9, 2))
    points = (shapes - shapes.mean(1, keepdims=True)) @ [1, 1j]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    expected = np.linalg.eigh(points.T @ points.conj())[1][:, -1]
    mean = generalised_procrustes(shapes).mean(0) @ [1, 1j]
    assert abs(np.vdot(expected, mean)) == pytest.approx(np.linalg.norm(mean))


def test_tangent_shapes_differ_at_right_angles_to_the_mean():
    aligned = generalised_procrustes(SHAPE + np.random.default_rng(3).normal(0, 2, (12, 9, 2)), tangent=True)
    pole = generalised_procrustes(SHAPE + np.random.default_rng(3).normal(0, 2, (12, 9, 2))).mean(0)
    assert np.allclose(np.tensordot(aligned - aligned[0], pole, 2), 0, atol=1e-5)


def test_the_restless_point_gets_the_least_weight():
    shapes = SHAPE + np.random.default_rng(4).normal(0, 0.1, (20, 9, 2)) * (1 + 20 * (np.arange(9) == 4))[:, None]
    variance = np.linalg.norm(shapes[:, :, None] - shapes[:, None], axis=-1).var(axis=0).sum(axis=1)
    assert stability_weights(shapes).argmin() == 4
    assert np.allclose(stability_weights(shapes), (1 / variance) / (1 / variance).mean(), rtol=1e-4)


@given(st.integers(0, 999))
def test_a_pose_in_a_volume_is_scipys_rotation_and_is_recovered(seed):
    rng = np.random.default_rng(seed)
    shape, turn = rng.normal(0, 10, (9, 3)), Rotation.random(random_state=seed)
    target = 1.7 * turn.apply(shape) + (4, 5, 6)
    found = best_pose(shape, target)
    assert np.allclose(found.apply(shape), target)
    assert np.allclose(np.multiply(found.axis, found.angle), turn.as_rotvec(degrees=True))
    assert np.allclose(*generalised_procrustes(np.array([shape, target])))


def test_by_default_a_volume_turns_within_its_slices():
    assert np.allclose(Pose((0, 10, 20), 2, 90).apply(np.array([[1.0, 0.0, 1.0]])), [[2, 8, 20]])


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_fit_never_mirrors(ndim):
    shape = np.random.default_rng(5).normal(size=(9, ndim))
    assert np.linalg.det(best_pose(shape, shape[:, ::-1]).linear) > 0


def test_the_complex_form_is_the_same_fit():
    other, weights = np.random.default_rng(6).normal(size=(4, 9, 2)), np.arange(9.0)
    factor, shift = similarity(other @ [1, 1j], SHAPE @ [1, 1j], weights)
    assert np.allclose(factor * (other @ [1, 1j]) + shift, superimpose(other, SHAPE, weights) @ [1, 1j])
