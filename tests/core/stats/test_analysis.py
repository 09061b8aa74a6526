import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist

from napari_asm import Part, Pose, Template
from napari_asm.core.stats.model_quality import model_quality
from napari_asm.core.stats.shape_space import shape_space
from napari_asm.core.stats.suspects import find_suspects

TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
TEMPLATE = Template((Part("blob", "closed", 20),))


def blobs(n, seed=0):
    """Lopsided outlines with two modes, of which the first is three times as wide, and a little noise."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 2)) * (1.5, 0.5)
    radii = 40 + 9 * np.cos(2 * TURN) + 6 * np.sin(3 * TURN) + factors @ [np.cos(4 * TURN), np.cos(5 * TURN)]
    return radii[..., None] * np.column_stack([np.sin(TURN), np.cos(TURN)]) + rng.normal(0, 0.05, (n, 20, 2)), factors


@given(st.integers(0, 999))
def test_scores_recover_the_factors_whatever_the_poses(seed):
    (shapes, factors), rng = blobs(40), np.random.default_rng(seed)
    posed = [Pose(rng.normal(0, 99, 2), rng.uniform(0.2, 5), rng.uniform(-40, 40)).apply(shape) for shape in shapes]
    scores = shape_space(np.array(posed)).scores
    assert abs(np.corrcoef(scores[:, 0], factors[:, 0])[0, 1]) > 0.99
    assert np.allclose(np.abs(scores[:, :2]), np.abs(shape_space(shapes).scores[:, :2]), atol=1e-7)


def test_distances_between_scores_are_procrustes_distances():
    shapes = blobs(10)[0]
    scores = shape_space(shapes).scores
    assert np.linalg.norm(scores[0] - scores[1]) == pytest.approx(procrustes(*shapes[:2])[2] ** 0.5, rel=0.01)


def test_quality_agrees_with_its_definitions():
    space = shape_space(blobs(15)[0])
    flat, quality = space.coordinates.reshape(15, -1), model_quality(space, list(np.arange(15)[:, None]))
    variances, modes = (values[..., ::-1] for values in np.linalg.eigh(np.cov(flat.T)))
    assert np.allclose(quality.compactness, np.cumsum(variances)[:14] / variances.sum())
    errors = []
    for case in range(15):
        others = np.delete(flat, case, axis=0)
        basis = np.linalg.eigh(np.cov(others.T))[1][:, -2:]
        errors.append(np.sqrt(np.linalg.lstsq(basis, flat[case] - others.mean(axis=0))[1][0]))
    assert quality.generalisation[1] == pytest.approx(np.mean(errors))
    drawn = flat.mean(axis=0) + np.random.default_rng(5).normal(size=(9000, 2)) * variances[:2] ** 0.5 @ modes[:, :2].T
    assert quality.specificity[1] == pytest.approx(cdist(drawn, flat).min(axis=1).mean(), rel=0.08)


def test_with_one_fold_generalisation_is_unknown():
    assert np.isnan(model_quality(shape_space(blobs(4)[0]), [np.arange(4)]).generalisation).all()


def test_mislabelled_shapes_are_named_and_sound_ones_are_not():
    shapes = blobs(30)[0]
    shapes[9, 2] = np.nan
    assert find_suspects(TEMPLATE, shapes) == {}
    shapes[3], shapes[7] = shapes[3, ::-1], np.roll(shapes[7], 4, axis=0)
    shapes[11, 6] *= 1.2
    found = find_suspects(TEMPLATE, shapes)
    assert list(found) == [3, 7, 11] and "blob/#6" in found[11]


def test_in_a_volume_mirrored_and_swapped_landmarks_are_named_and_missing_ones_are_not():
    rng, template = np.random.default_rng(0), Template((Part("skull", "points", 12),), ndim=3)
    shapes = rng.normal(0, 30, (12, 3)) + rng.normal(0, 0.5, (15, 12, 3))
    shapes = np.array([Pose((0, 0, 0), 1, rng.uniform(0, 180), rng.normal(size=3)).apply(shape) for shape in shapes])
    shapes[1, 4] = np.nan
    shapes[2] *= (1, 1, -1)
    shapes[5, [3, 7]] = shapes[5, [7, 3]]
    found = find_suspects(template, shapes)
    assert list(found) == [2, 5] and "flipped" in found[2] and "skull/4 and skull/8" in found[5]
