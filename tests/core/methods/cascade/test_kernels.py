import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from napari_asm.core.methods.shared import kernels
from napari_asm.core.methods.shared.mlp import train_network
from napari_asm.core.methods.shared.ridge import cross_validated_ridge, fit_ridge

seeds = st.integers(0, 10_000)


@given(seeds)
def test_grids_are_bilinear_and_continue_the_edges(seed):
    rng = np.random.default_rng(seed)
    image = rng.random((17, 23), np.float32)
    centres, steps = (rng.uniform(*span, (4, 2)).view(complex)[:, 0] for span in ((-5, 28), (-2, 2)))
    out = np.empty((4, 5, 3), np.float32)
    kernels.sample_grids(image, centres, steps, out)
    places = centres[:, None, None] + steps[:, None, None] * (np.arange(-2, 3)[:, None] + 1j * np.arange(-1, 2))
    expected = ndimage.map_coordinates(image, [places.real, places.imag], order=1, mode="nearest")
    np.testing.assert_allclose(out, expected, atol=1e-4)


@given(seeds)
def test_the_eight_directions_add_up_to_the_gradient(seed):
    images = np.random.default_rng(seed).random((2, 7, 10), np.float32)
    out = np.empty((2, 2, 3, 9), np.float32)
    kernels.cell_sums(images, 3, out)

    def pooled(values):
        return values.reshape(2, 2, 3, 3, 3).sum(axis=(2, 4))

    wide, tall = images[..., 1:] + images[..., :-1], images[:, 1:] + images[:, :-1]
    gradient = np.diff(wide, axis=1) + 1j * np.diff(tall, axis=2)
    np.testing.assert_allclose(out[..., :8] @ np.exp(0.25j * np.pi * np.arange(8)), pooled(gradient), atol=1e-4)
    np.testing.assert_allclose(out[..., 8], pooled(wide[:, 1:] + wide[:, :-1]), atol=1e-4)
    assert (out >= 0).all()


@given(seeds)
def test_patches_are_normalised(seed):
    sums = np.random.default_rng(seed).random((3, 16, 9), np.float32)
    total, grey = sums[..., :8].sum(axis=(1, 2))[:, None] + 0.5, sums[..., 8] - sums[..., 8].mean(axis=1)[:, None]
    roots = np.sqrt(sums[..., :8] / total[..., None])
    kernels.normalise_patches(sums, 0.5, 2.0)
    np.testing.assert_allclose(sums[..., :8], roots, atol=1e-5)
    np.testing.assert_allclose(sums[..., 8], 2 * grey / (np.linalg.norm(grey, axis=1)[:, None] + total / 10), atol=1e-5)


@given(seeds)
def test_correlation_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    cells, window, out = rng.random((9, 8, 5), np.float32), rng.random((4, 3, 5), np.float32), np.empty((6, 6), "f")
    kernels.correlate(cells, window, out)
    np.testing.assert_allclose(out, signal.correlate(cells, window, "valid")[..., 0], rtol=1e-4)


def test_local_structure_has_the_hessians_eigenvalues():
    rows, cols = np.indices((5, 5), np.float32)
    hessian, out = np.array([[-3.0, 1.0], [1.0, -1.0]]), np.empty((3, 3, 8), np.float32)
    kernels.local_structure(np.float32(-1.5) * rows**2 + rows * cols - cols**2 / 2, out)
    low, high = np.linalg.eigvalsh(hessian)
    np.testing.assert_allclose(out[1, 1, 3:] ** 2, [-low, 0, -high, 0, (high - low) / 2], atol=1e-4)


@given(seeds, st.sampled_from([5, 40]))
def test_ridge_solves_the_normal_equations_in_either_form(seed, n_rows):
    rng = np.random.default_rng(seed)
    features, targets = rng.normal(size=(n_rows, 12)).astype("f"), rng.normal(size=(n_rows, 2))
    weights, bias = fit_ridge(features, targets, 0.5)
    centred = features - features.mean(axis=0)
    gram = centred.T @ centred
    expected = np.linalg.solve(gram + 0.5 * np.trace(gram) / n_rows * np.eye(12), centred.T @ targets)
    np.testing.assert_allclose(weights, expected, atol=1e-4)
    np.testing.assert_allclose((features @ weights + bias).mean(axis=0), targets.mean(axis=0), atol=1e-4)


def test_held_out_predictions_are_those_of_separate_fits():
    rng = np.random.default_rng(0)
    features, targets, folds = rng.normal(size=(30, 50)).astype("f"), rng.normal(size=30), np.arange(30) % 3
    weights, _, held_out = cross_validated_ridge(features, targets, folds, 0.5)
    np.testing.assert_allclose(weights, fit_ridge(features, targets, 0.5)[0], atol=1e-4)
    centred = features - features.mean(axis=0)
    rest, penalty = centred[folds > 0], 0.5 * (centred**2).sum() / 30
    own = np.linalg.solve(rest.T @ rest + penalty * np.eye(50), rest.T @ (targets - targets.mean())[folds > 0])
    np.testing.assert_allclose(held_out[folds == 0], centred[folds == 0] @ own + targets.mean(), atol=1e-4)


@given(seeds)
def test_strip_windows_are_scaled_by_the_local_contrast(seed):
    strips, out = np.random.default_rng(seed).random((2, 43, 9), np.float32), np.empty((2, 13, 61), np.float32)
    kernels.strip_windows(strips, 6, 15, out)
    profile, own = strips[1].mean(axis=1), strips[1, 13:26]
    middle, contrast = own.mean(), own.mean(axis=1).std() + profile.std() / 2 + 0.01
    bands = (own.reshape(13, 3, 3).mean(axis=2).T.ravel() - middle) / contrast
    wide = np.tanh((np.convolve(profile, np.ones(3) / 3, "valid")[4:33:4] - middle) / contrast / 2)
    rough = np.sqrt(np.abs(np.diff(own)).mean(axis=1) / contrast)
    np.testing.assert_allclose(out[1, 4], [*bands, *wide, *rough, np.log(contrast)], atol=1e-4)


def test_the_network_learns_what_no_line_separates():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4000, 2)).astype("f")
    network = train_network(points[:3000], points[:3000].prod(axis=1) > 0, 16, 400, rng)
    assert ((network.log_odds(points[3000:]) > 0) == (points[3000:].prod(axis=1) > 0)).mean() > 0.95
