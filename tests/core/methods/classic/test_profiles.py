import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import mahalanobis
from scipy.stats import ortho_group

from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.methods.classic.mahalanobis import learn_gaussians
from napari_asm.core.methods.classic.profiles import StrongestEdge, level_blur, make_profiles, sample_grey

RNG = np.random.default_rng(0)
TRAINING, NEW = (
    RNG.normal(size=(2000, 1, 5)) * (3, 2.5, 2, 1.7, 1.5) @ ortho_group.rvs(5, random_state=0),
    RNG.normal(size=5),
)
COVARIANCE = np.cov(TRAINING[:, 0].T)
"""Of so many cases, and so even, that the ridge moves a distance by under 3 %."""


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
    model = learn_gaussians(np.concatenate([TRAINING, np.full((1, 1, 5), np.nan)]), np.arange(2001)[:, None] < 2000)
    expected = mahalanobis(NEW, TRAINING.mean(axis=0)[0], np.linalg.inv(COVARIANCE)) ** 2
    assert model.distances(NEW[None, None]).item() == pytest.approx(expected, rel=0.03)


def test_the_truncated_distance_is_behiels_eq_2():
    variances, modes = np.linalg.eigh(COVARIANCE)
    deviation = NEW - TRAINING.mean(axis=0)[0]
    scores = deviation @ modes[:, -2:]
    left = ((deviation - modes[:, -2:] @ scores) ** 2).sum()
    found = learn_gaussians(TRAINING, np.ones((2000, 1), bool), 2).distances(NEW[None, None]).item()
    assert found == pytest.approx((scores**2 / variances[-2:]).sum() + 2 * left / variances[-2], rel=0.03)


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


def test_the_strongest_edge_is_the_gradients_magnitude_whatever_its_direction():
    rows, cols = np.indices((21, 40))
    image = prepare(np.tanh(cols - 30.0) + 3 * np.tanh(rows - 10.0) * np.exp(-((cols - 12) ** 2) / 8))
    line = np.column_stack([np.full(40, 10.0), np.arange(40)])[None]
    assert StrongestEdge(0, whole_gradient=True).costs(image, line).argmin() + 1 == 12
    assert StrongestEdge(0).costs(image, line).argmin() + 1 == 30
