from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.shape_model import ShapeModel, build_shape_model
from napari_asm.core.stats.alignment import Pose

TURN = np.linspace(0, 2 * np.pi, 24, endpoint=False)
OUTWARD = np.column_stack([np.sin(TURN), np.cos(TURN)])
WAVES = np.array([np.cos(n * TURN)[:, None] * OUTWARD for n in (2, 3, 5)])
SHAPES = 100 + 40 * OUTWARD + np.tensordot(np.random.default_rng(0).normal(size=(60, 3)) * [4, 2, 0.2], WAVES, 1)


def test_variances_are_the_covariances_eigenvalues_and_modes_follow_eq_6():
    expected = np.linalg.eigvalsh(np.cov(SHAPES.reshape(60, -1).T))[::-1]
    shares = np.cumsum(expected) / expected.sum()
    for share, n_modes in [(shares[0] - 0.01, 1), (shares[0] + 0.01, 2), (1.0, 3)]:
        assert np.allclose(
            build_shape_model(SHAPES, align=False, explained_variance=share).variances, expected[:n_modes]
        )
    assert build_shape_model(SHAPES, align=False, n_modes=50).n_modes == 3


@pytest.mark.parametrize(
    ("bound", "expected"),
    [("box", [2, -1]), ("ellipsoid", np.array([6, -1]) * np.sqrt(-2 * np.log(0.0455003) / 37)), ("soft", [3, -1])],
)
def test_bounds(bound, expected):
    model = build_shape_model(SHAPES, align=False, bound=bound)
    deviations = np.sqrt(model.variances)
    assert np.allclose(model.parameters(model.instance(deviations * [6, -1]))[1] / deviations, expected)


@given(st.floats(-179, 179), st.floats(0.3, 3), st.booleans(), st.booleans(), st.booleans())
def test_a_posed_instance_is_fitted_exactly(angle, scale, tangent, weighted, along_normals):
    model = build_shape_model(SHAPES, tangent=tangent, weighted_alignment=weighted)
    target = Pose((5, -30), scale, angle).apply(model.instance(np.sqrt(model.variances) * [1.5, -1]))
    normals = Pose(angle=angle).apply(OUTWARD) if along_normals else None
    assert np.allclose(model.fit(target, normals=normals), target, atol=0.05 * scale)


@pytest.mark.parametrize("align", [False, True])
def test_an_outlier_without_weight_is_ignored(align):
    model = build_shape_model(SHAPES, align=align)
    truth = model.mean_pose.apply(model.instance(np.array([5.0, 3.0])))
    target = truth + 30 * (np.arange(24) == 3)[:, None]
    assert np.abs(model.fit(target) - truth).max() > 1
    assert np.allclose(model.fit(target, weights=1.0 * (np.arange(24) != 3)), truth, atol=0.02)


def test_fitting_along_the_normals_ignores_sliding():
    model = build_shape_model(SHAPES)
    slid = model.placed_mean + 3 * np.cos(TURN)[:, None] * OUTWARD[:, ::-1] * (1, -1)
    assert np.abs(model.fit(slid) - model.placed_mean).max() > 1
    assert np.abs(model.fit(slid, normals=OUTWARD) - model.placed_mean).max() < 0.1


@pytest.mark.parametrize("align", [False, True])
def test_an_enlarged_model_is_the_model_of_the_enlarged_shapes(align):
    enlarged, expected = (
        build_shape_model(SHAPES, align=align).enlarged(4),
        build_shape_model(SHAPES * 4 + 1.5, align=align),
    )
    assert np.allclose(enlarged.placed_mean, expected.placed_mean)
    assert np.allclose(enlarged.variances, expected.variances)


@pytest.mark.parametrize("weights", [None, np.ones(24)])
def test_one_shape_gives_a_rigid_model_and_a_collapsed_target_stays_finite(weights):
    model, target = build_shape_model(SHAPES[:1]), Pose((3, 4), 2, 30).apply(SHAPES[0])
    assert model.n_modes == 0
    assert np.allclose(model.fit(target, weights=weights), target)
    assert np.allclose(replace(build_shape_model(SHAPES), bound="ellipsoid").fit(np.ones((24, 2)), weights=weights), 1)


@pytest.mark.parametrize("n_modes", [1, 4, 16])
def test_the_ellipsoid_holds_95_percent_of_gaussian_shapes_whatever_the_number_of_modes(n_modes):
    shapes = np.random.default_rng(1).normal(size=(2000, 8, 2))
    model = build_shape_model(shapes, align=False, n_modes=n_modes, bound="ellipsoid")
    scores = np.tensordot(shapes - model.mean, model.modes, ((1, 2), (1, 2)))
    assert np.mean([np.array_equal(model.bounded(own), own) for own in scores]) == pytest.approx(0.9545, abs=0.015)


def test_an_ellipsoid_of_format_1_keeps_the_radius_that_it_was_tuned_with():
    stored = dict(vars(build_shape_model(SHAPES, bound="ellipsoid")))
    del stored["chi_squared"]
    deviations = np.sqrt(stored["variances"])
    assert np.allclose(ShapeModel(**stored).bounded(deviations * [6, -8]) / deviations, [1.2, -1.6])


def test_a_weighted_fit_lies_in_the_tangent_space_as_a_plain_one_does():
    wide = 40 * OUTWARD + np.tensordot(np.random.default_rng(2).normal(size=(60, 3)) * [12, 8, 4], WAVES, 1)
    model = build_shape_model(wide, tangent=True, max_deviations=9)
    target = wide[0] + np.random.default_rng(3).normal(0, 2, (24, 2))
    assert np.allclose(model.fit(target, weights=np.ones(24)), model.fit(target), atol=0.02)


@pytest.mark.parametrize("weights", [None, np.arange(12.0)])
def test_a_posed_instance_in_a_volume_is_fitted_exactly(weights):
    rng = np.random.default_rng(4)
    model = build_shape_model(rng.normal(0, 20, (12, 3)) + rng.normal(size=(6, 12, 3)), tangent=True)
    target = Pose((1, 2, 3), 2, 130, (1, 2, -1)).apply(model.instance(np.sqrt(model.variances[:2]) * [1.5, -1]))
    assert np.allclose(model.fit(target, weights=weights), target, atol=0.05)
