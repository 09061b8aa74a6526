"""What the default method says of its own fits, and what it never gives."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_asm as asm
from napari_asm.core.arrays import to_complex
from napari_asm.core.methods.cascade.stages import Border
from napari_asm.core.methods.cascade.tidy import learn_tidy
from napari_asm.core.methods.shared.crossings import crossing_edges
from napari_asm.core.scoring.metrics import boundary_errors


def test_the_border_stage_removes_a_good_part_of_the_error(model, phantom):
    without = replace(model, stages=tuple(stage for stage in model.stages if not isinstance(stage, Border)))
    cases = list(zip(phantom.images[5:], phantom.shapes[5:], strict=True))
    with_it, without_it = (
        np.median([boundary_errors(model.template, one.fit(image).landmarks, truth) for image, truth in cases])
        for one in (model, without)
    )
    assert with_it < 0.8 * without_it


def test_the_expected_error_is_largest_where_the_image_is_hidden(model, phantom):
    for image, truth in zip(phantom.images[5:8], phantom.shapes[5:8], strict=True):
        hidden = cv2.circle(image.copy(), truth[24, ::-1].astype(int).tolist(), 20, int(np.median(image)), -1)
        errors, distances = model.fit(hidden).errors, np.hypot(*(truth - truth[24]).T)
        assert errors[distances < 15].mean() > 1.5 * errors[distances > 35].mean()


def test_the_expected_error_is_of_the_true_errors_size(model, phantom):
    fits = [model.fit(image) for image in phantom.images[5:]]
    true = np.mean([np.hypot(*(fit.landmarks - truth).T) for fit, truth in zip(fits, phantom.shapes[5:], strict=True)])
    assert 0.5 < np.mean([fit.errors for fit in fits]) / true < 2


def test_the_confidence_falls_as_an_outline_is_moved_off(model, phantom):
    fits = [model.resume(phantom.images[6], phantom.shapes[6] + (0, shift)) for shift in (0, 4, 12)]
    assert fits[0].confidence > fits[1].confidence > fits[2].confidence
    assert (fits[0].reasons, fits[2].status) == ((), "review")


def test_a_fit_that_leaves_the_image_says_so(model, phantom):
    fit = model.fit(phantom.images[6][:, : int(phantom.shapes[6][:, 1].max()) - 8])
    assert "it leaves the image" in fit.reasons


def test_a_mirror_image_is_for_review(model, phantom):
    assert {model.fit(image[:, ::-1]).status for image in phantom.images[5:9]} == {"review"}


@pytest.mark.parametrize("share", [1.0, 0.6])
def test_a_fit_stays_about_inside_its_box(model, phantom, share):
    truth = phantom.shapes[6]
    middle, half = (truth.min(axis=0) + truth.max(axis=0)) / 2, share * np.ptp(truth, axis=0) / 2
    fit = model.fit(phantom.images[6], start=asm.Box(tuple(middle + half), tuple(middle - half)))
    assert (np.abs(fit.landmarks - middle) < 1.25 * half).all()


TWO_RINGS = asm.Template((asm.Part("left", "closed", 20), asm.Part("right", "closed", 20)))
RING = 20 * np.exp(2j * np.pi * np.arange(20) / 20)
NONE = np.zeros((2, 2), bool)


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.floats(0, 30))
def test_any_tangle_is_undone(seed, amount):
    apart = np.concatenate([RING, RING + 43j])
    tangled = apart + amount * to_complex(np.random.default_rng(seed).normal(size=(40, 2)))
    tidy = learn_tidy(TWO_RINGS, apart, apart[None]).uncrossed(TWO_RINGS, tangled)
    assert not len(crossing_edges(TWO_RINGS, tidy, NONE))


def test_parts_cross_only_if_the_examples_did():
    apart, linked = (np.concatenate([RING, RING + gap]) for gap in (43j, 36j))
    kept = learn_tidy(TWO_RINGS, apart, np.array([apart, linked])).uncrossed(TWO_RINGS, linked)
    np.testing.assert_array_equal(kept, linked)
    parted = learn_tidy(TWO_RINGS, apart, apart[None]).uncrossed(TWO_RINGS, linked)
    assert len(crossing_edges(TWO_RINGS, linked, NONE)) == 2 and not len(crossing_edges(TWO_RINGS, parted, NONE))
    np.testing.assert_allclose(parted[[15, 25]], linked[[15, 25]], atol=0.1)


def test_the_shape_model_in_use_is_the_prior(model):
    used = model.used_shape_model
    assert used.n_modes > model.n_cases > model.shape_model.n_modes
    flat = used.modes.reshape(used.n_modes, -1)
    np.testing.assert_allclose(flat @ flat.T, np.eye(used.n_modes), atol=1e-6)
    np.testing.assert_allclose(used.placed_mean, model.shape_model.placed_mean, atol=0.01)


def test_rows_of_no_data_are_taken_as_dark(model, phantom):
    image = phantom.images[6].astype(np.float32)
    image[:6] = np.finfo(np.float32).min
    assert np.abs(model.fit(image).landmarks - model.fit(phantom.images[6]).landmarks).mean() < 0.5
