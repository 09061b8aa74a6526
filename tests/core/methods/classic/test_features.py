import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import points_in_poly

from napari_asm.core.imaging.prepared_image import prepare
from napari_asm.core.methods.classic.optimal_features.features import FeatureBank
from napari_asm.core.methods.classic.optimal_features.grids import grid_labels, grid_offsets
from napari_asm.core.methods.classic.probes import Probes
from napari_asm.core.shapes.template import Part, Template

BANK = FeatureBank((0.5, 1, 2, 4, 8), 2)


def texture(side):
    noise = np.random.default_rng(0).normal(size=(side, side + 31))
    return sum(scale * ndimage.gaussian_filter(noise, scale) for scale in (1, 3, 9))


def by_scipy(bank, pixels, points):
    for scale in bank.scales:
        for order in bank.orders:
            response = ndimage.gaussian_filter(pixels - 0.5, scale, order=order, mode="nearest")
            mean, square = (ndimage.gaussian_filter(v, 2 * scale, mode="nearest") for v in (response, response**2))
            for moment in (mean, np.sqrt(np.maximum(square - mean**2, 0))):
                yield scale, ndimage.map_coordinates(moment, points.T, order=1, mode="nearest")


@pytest.mark.parametrize(("bank", "n_features"), [(BANK, 60), (FeatureBank((1.5, 3), 3), 40)])
def test_the_bank_agrees_with_scipy(bank, n_features):
    """To rounding below scale 2, and to a tenth of a feature's spread where it is computed on a coarser grid."""
    image, points = prepare(texture(260)), np.random.default_rng(1).uniform(50, 210, (400, 2))
    found = bank.sample(image, points[None], np.arange(n_features)[None])[0]
    assert len(set(bank.names)) == n_features
    for name, values, (scale, expected) in zip(
        bank.names, found, by_scipy(bank, image.pixels.astype(float), points), strict=True
    ):
        assert np.sqrt(np.mean((values - expected) ** 2)) < (1e-3 if scale < 2 else 0.1) * expected.std(), name


def test_the_edge_continues_and_unused_slots_are_zero():
    points = np.array([[[-500, 20.0], [0, 20], [900, 900], [39, 70]]])
    values = BANK.sample(prepare(texture(40)), points, np.array([[0, -1]]))[0]
    assert np.allclose(values[0, ::2], values[0, 1::2], atol=1e-5) and not values[1].any()


def test_a_window_of_a_large_image_gives_the_whole_images_features():
    pixels, every = texture(700), np.arange(60)[None]
    near = np.random.default_rng(2).uniform(300, 380, (1, 50, 2))
    whole = prepare(pixels)
    spread = BANK.sample(whole, np.random.default_rng(3).uniform(0, 700, (1, 200, 2)), every).std(axis=2, keepdims=True)
    windowed = prepare(pixels)
    for points in (near, near - 250, near):
        assert (np.abs(BANK.sample(windowed, points, every) - BANK.sample(whole, points, every)) < 0.01 * spread).all()
    assert len(windowed.cached(BANK, list)) == 2


@pytest.mark.parametrize("winding", [1, -1])
def test_grid_labels_agree_with_scikit_image(winding):
    turn = winding * np.linspace(0, 2 * np.pi, 11, endpoint=False)
    star = np.random.default_rng(0).uniform(5, 20, (11, 1)) * np.column_stack([np.sin(turn), np.cos(turn)])
    offsets = grid_offsets(5, 3)
    expected = points_in_poly((star[:, None] + offsets[:, None]).reshape(-1, 2), star).reshape(3, 11, 25)
    expected[..., 12] = True
    assert np.array_equal(grid_labels(Probes(Template((Part("star", "closed", 11),))), star, offsets), expected)


def test_an_open_contour_and_a_loose_point_have_sides():
    probes = Probes(Template((Part("line", "open", 2), Part("dot", "points", 1))))
    labels = grid_labels(probes, np.array([[0.0, 0], [0, 9], [5, 5]]), grid_offsets(3, 1))[0].reshape(4, 3, 3)
    below = np.array([[0, 0, 0], [1, 1, 1], [1, 1, 1]], bool)
    assert np.array_equal(labels, [below, below, below, below.T])
