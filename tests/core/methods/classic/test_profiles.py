import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import mahalanobis

from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.methods.classic.mahalanobis import RIDGE, learn_gaussians
from napari_asm.core.methods.classic.profiles import StrongestEdge, level_blur, make_profiles, sample_grey

RNG = np.random.default_rng(0)
TRAINING, NEW = RNG.normal(size=(50, 1, 5)) @ RNG.normal(size=(5, 5)), RNG.normal(size=5)
COVARIANCE = np.cov(TRAINING[:, 0].T)
COVARIANCE += (RIDGE + 5 / 50**2) * np.trace(COVARIANCE) / 5 * np.eye(5)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("intensity", [1, 4, 1]),
        ("normalised-intensity", np.array([-1, 2, -1]) / np.sqrt(2)),
        ("gradient", [2, 0, -1]),
        ("normalised-gradient", [2 / 3, 0, -1 / 3]),
    ],
)
def test_profile_kinds(kind, expected):
    assert np.allclose(make_profiles(np.array([0.0, 1, 4, 1, 2]), kind, 1), [expected])
    assert np.isfinite(make_profiles(np.ones(5), kind, 1)).all()


def test_the_distance_is_scipys_and_unseen_profiles_do_not_count():
    model = learn_gaussians(np.concatenate([TRAINING, np.full((1, 1, 5), np.nan)]), np.arange(51)[:, None] < 50)
    expected = mahalanobis(NEW, TRAINING.mean(axis=0)[0], np.linalg.inv(COVARIANCE)) ** 2
    assert model.distances(NEW[None, None]).item() == pytest.approx(expected)


def test_the_truncated_distance_is_behiels_eq_2():
    variances, modes = np.linalg.eigh(COVARIANCE)
    deviation = NEW - TRAINING.mean(axis=0)[0]
    scores = deviation @ modes[:, -2:]
    expected = (scores**2 / variances[-2:]).sum() + 2 * ((deviation - modes[:, -2:] @ scores) ** 2).sum() / variances[
        -2
    ]
    assert learn_gaussians(TRAINING, np.ones((50, 1), bool), 2).distances(NEW[None, None]).item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("level", "sigma"), [(0, 0), (1, 1), (3, 4)])
def test_samples_agree_with_scipy_inside_and_outside_the_image(level, sigma):
    image, points = prepare(ndimage.gaussian_filter(RNG.random((60, 70)), 2)), RNG.uniform(-20, 90, (5, 30, 2))
    blurred = ndimage.gaussian_filter(image.pixels, sigma, mode="nearest")
    expected = ndimage.map_coordinates(blurred, points.transpose(2, 0, 1), order=1, mode="nearest")
    assert np.allclose(sample_grey(image, points, level_blur(level)), expected, atol=0.01)


def test_the_strongest_edge_wins_whatever_its_sign():
    image = prepare(np.tile(np.interp(np.arange(30), [8, 10, 19, 21], [2, 3, 3, 0]), (9, 1)))
    line = np.column_stack([np.full(30, 4.0), np.arange(30)])[None]
    assert StrongestEdge(0).costs(image, line).argmin() + 1 == 20
