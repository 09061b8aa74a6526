"""The trained default on generated images: finding, confidence and pins."""

import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_asm as asm
from napari_asm.core.arrays import to_complex
from napari_asm.core.methods.shared.crossings import crossing
from napari_asm.core.scoring.metrics import boundary_errors
from napari_asm.core.stats.alignment import rms_radius
from napari_asm.io.model.file import model_bytes, read_model
from napari_asm.workflows.samples import houses
from tests.support.image_changes import CHANGES
from tests.support.real_data import load, score
from tests.support.simulated_drags import worst_place


def miss(template, shape, truth):
    """The mean distance to the true outline, as a fraction of the object's radius."""
    return np.nanmean(boundary_errors(template, shape, truth)) / rms_radius(truth)


def test_five_examples_outline_the_rest(model, phantom):
    fits = [model.fit(image) for image in phantom.images[5:]]
    assert (
        np.mean([miss(model.template, f.landmarks, s) for f, s in zip(fits, phantom.shapes[5:], strict=True)]) < 0.015
    )
    assert all(fit.status == "ok" and (fit.errors > 0).all() for fit in fits)


@pytest.mark.parametrize("change", CHANGES)
def test_the_object_is_found_in_a_changed_image(model, phantom, change):
    image, truth, pixel_size = CHANGES[change](phantom.images[6], phantom.shapes[6], np.random.default_rng(1))
    assert miss(model.template, model.fit(image, pixel_size).landmarks, truth) < 0.025


def test_pixels_need_not_be_square(model, phantom):
    squashed = cv2.resize(phantom.images[6], None, fx=1, fy=0.5, interpolation=cv2.INTER_AREA)
    found = (model.fit(squashed, (2.0, 1.0)).landmarks + 0.5) * (2, 1) - 0.5
    assert miss(model.template, found, phantom.shapes[6]) < 0.025


def test_a_start_chooses_between_two_objects(model, phantom):
    pair, width = np.hstack(phantom.images[6:8]), phantom.images[6].shape[1]
    for truth in (phantom.shapes[6], phantom.shapes[7] + (0, width)):
        centre, box = tuple(truth.mean(axis=0)), asm.Box(tuple(truth.min(axis=0)), tuple(truth.max(axis=0)))
        for start in (asm.Click(centre), box, asm.Pose(centre), truth + 4):
            assert miss(model.template, model.fit(pair, start=start).landmarks, truth) < 0.025


def test_the_last_step_is_the_fit(model, phantom):
    steps = list(model.search(phantom.images[6]))
    assert [step.level for step in steps] == sorted(step.level for step in steps)
    np.testing.assert_allclose(steps[-1].shape, model.fit(phantom.images[6]).landmarks)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((90, 70)),
        np.full((64, 64), np.nan),
        np.random.default_rng(0).random((200, 200)),
        np.random.default_rng(0).random((8, 900)),
        np.eye(8),
        houses(1).images[0],
    ],
)
def test_something_else_is_marked_for_review(model, image):
    fit = model.fit(image)
    assert fit.status == "review" and fit.reasons
    assert model.fit_all(image) == []
    assert np.isfinite(fit.landmarks).all() and fit.labels().shape == image.shape


@settings(max_examples=25)
@given(st.lists(st.tuples(st.floats(-60, 260), st.floats(-60, 260), st.none() | st.integers(0, 20)), max_size=6))
def test_every_pin_is_kept_exactly(model, phantom, places):
    pins = [asm.Pin((row, col), own) for row, col, own in places]
    fit = model.refit(model.fit(phantom.images[6]), pins)
    assert np.isfinite(fit.landmarks).all()
    latest = {pin.landmark: pin for pin in pins}
    assert set(fit.pins) == {pin for pin in pins if pin.landmark is None or pin is latest[pin.landmark]}
    for pin in fit.pins:
        assert pin.position in map(tuple, fit.landmarks if pin.landmark is None else fit.landmarks[[pin.landmark]])


def test_a_pin_brings_its_neighbours_along(model, phantom):
    truth = phantom.shapes[6]
    dent = np.exp(-(((np.arange(len(truth)) - 8) / 2.5) ** 2))[:, None] * (0, 7)
    fit = model.resume(phantom.images[6], truth + dent)
    np.testing.assert_allclose(fit.landmarks, truth + dent, atol=1e-6)
    np.testing.assert_allclose(model.refit(fit, []).landmarks, fit.landmarks, atol=1e-6)
    pinned = model.refit(fit, [asm.Pin(tuple(truth[8]))])
    assert miss(model.template, pinned.landmarks, truth) < 0.6 * miss(model.template, fit.landmarks, truth)


@pytest.mark.parametrize("grabbing", [True, False])
def test_many_drags_end_on_the_true_outline_and_never_fold_it(grabbing):
    sample = houses(5, seed=4)
    model = asm.train(sample.images[:1], sample.shapes[:1], template=sample.template)
    for image, truth in zip(sample.images[1:], sample.shapes[1:], strict=True):
        fit = model.fit(image)
        error = 1 - asm.overlap(model.template, fit.landmarks, truth)
        for _ in range(15):
            drag = worst_place(model.template, fit.landmarks, truth)
            fit = model.refit(fit, [*fit.pins, drag if grabbing else asm.Pin(drag.position)])
            assert crossing(to_complex(fit.landmarks), closed=True) is None
        # Without the place grabbed, a pin cannot call back a stretch that is farther from it than another.
        assert 1 - asm.overlap(model.template, fit.landmarks, truth) < (0.05 if grabbing else error / 2)


@pytest.mark.parametrize("method", ["cascade", "profiles"])
def test_a_drag_moves_the_part_that_was_grabbed(phantom, method):
    model = asm.train(phantom.images[:5], phantom.shapes[:5], template=phantom.template, method=method)
    fit, (bone, ossicle) = model.resume(phantom.images[6], phantom.shapes[6]), phantom.template.slices
    gaps = np.linalg.norm(fit.landmarks[bone, None] - fit.landmarks[ossicle], axis=-1)
    held, near = np.unravel_index(gaps.argmin(), gaps.shape)
    start = fit.landmarks[held]
    pin = asm.Pin(start + 0.7 * (fit.landmarks[ossicle][near] - start), grabbed=start)
    dragged = model.refit(fit, [pin])
    assert pin.position in map(tuple, dragged.landmarks[bone])
    assert dragged.pins[0].grabbed is None
    np.testing.assert_allclose(model.refit(dragged, [pin]).landmarks, dragged.landmarks, atol=0.05)
    both = [asm.Pin(start + 1, int(held)), pin]
    assert {pin.position for pin in both} <= set(map(tuple, model.refit(fit, both).landmarks))


def test_a_far_pin_moves_the_fit_to_the_other_object(model, phantom):
    pair, other = np.hstack(phantom.images[6:8]), phantom.shapes[7] + (0, phantom.images[6].shape[1])
    fit = model.refit(model.fit(pair, start=phantom.shapes[6]), [asm.Pin(tuple(other[8]))])
    assert miss(model.template, fit.landmarks, other) < 0.025


def test_another_models_fit_can_be_refitted(model, phantom):
    other = asm.train(phantom.images[:5], phantom.shapes[:5], template=phantom.template, method="profiles")
    pins = [asm.Pin(tuple(phantom.shapes[6][8]))]
    for first, second in ((model, other), (other, model)):
        landmarks = second.refit(first.fit(phantom.images[6], start=phantom.shapes[6]), pins).landmarks
        assert miss(model.template, landmarks, phantom.shapes[6]) < 0.03


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, image: model.fit("a.png"), "expected an array"),
        (lambda model, image: model.fit(image, "0.5mm"), "pixel size must be"),
        (lambda model, image: model.fit(image, start=asm.Click((999, 999))), "outside the image"),
        (lambda model, image: model.refit(model.fit(image), [(5, 5)]), "expected a list"),
        (lambda model, image: asm.overlap(model.template, np.zeros((3, 2)), np.zeros((4, 2))), "3 and 4 landmarks"),
        (lambda model, image: asm.train("sample_data", template=model.template), "has its own"),
    ],
)
def test_a_wrong_call_is_explained(model, phantom, call, message):
    with pytest.raises(asm.InputError, match=message):
        call(model, phantom.images[6])


def test_an_unknown_landmark_is_named(model, phantom):
    with pytest.raises(asm.InputError, match="no landmarks are named 'apex'"):
        model.refit(model.fit(phantom.images[6]), [asm.Pin((1, 2), "apex")])


def test_training_repeats_and_survives_the_file(model, phantom):
    again = asm.train(phantom.images[:5], phantom.shapes[:5], template=phantom.template)
    assert model_bytes(again) == model_bytes(model)
    loaded = read_model(io.BytesIO(model_bytes(model)), "model")
    np.testing.assert_allclose(
        loaded.fit(phantom.images[7]).landmarks, model.fit(phantom.images[7]).landmarks, atol=1e-3
    )


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "least"), [("lungs", 0.93), ("callosum", 0.9), ("head", 0.9), ("faint_houses", 0.8)])
def test_five_real_examples(shared, name, least):
    train, test = (load(shared / "data", name, split) for split in ("first5", "test"))
    model = asm.train(train.images, train.shapes, template=train.template)
    pairs = zip(test.images, test.shapes, strict=True)
    assert np.mean([score(test.template, model.fit(image).landmarks, truth) for image, truth in pairs]) >= least
