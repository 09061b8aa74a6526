"""The default trains on any template, from one example upward."""

import numpy as np
import pytest
from scipy import ndimage

import napari_asm as asm
from napari_asm.core.arrays import to_complex
from napari_asm.core.methods.shared.prior import learn_prior
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.workflows.samples import houses
from tests.support.image_changes import any_angle, reframed


def errors(model, images, shapes):
    return np.array([np.hypot(*(model.fit(i).landmarks - s).T).mean() for i, s in zip(images, shapes, strict=True)])


def test_one_example_is_enough(phantom):
    model = asm.train(phantom.images[:1], phantom.shapes[:1], template=phantom.template, n_starts=400)
    assert np.median(errors(model, phantom.images[1:], phantom.shapes[1:])) < 4


def test_a_border_of_texture_alone():
    sample = houses(10, seed=1)
    model = asm.train(sample.images[:5], sample.shapes[:5], template=sample.template, n_starts=400)
    pairs = zip(sample.images[5:], sample.shapes[5:], strict=True)
    assert np.mean([asm.overlap(sample.template, model.fit(image).landmarks, s) for image, s in pairs]) > 0.9


@pytest.mark.parametrize("count", [1, 2, 4])
def test_loose_points(phantom, count):
    span = phantom.template.slices[1]
    shapes = [np.vstack([s[span].mean(axis=0), s[phantom.template.is_fixed][1:]])[:count] for s in phantom.shapes]
    template = asm.Template((asm.Part("points", "points", count),))
    model = asm.train(phantom.images[:6], shapes[:6], template=template, n_starts=400)
    assert np.median(errors(model, phantom.images[6:], shapes[6:])) < 4


def test_missing_landmarks_and_parts(phantom):
    shapes, rng = np.array(phantom.shapes[:6]), np.random.default_rng(0)
    shapes[rng.random(shapes.shape[:2]) < 0.2] = np.nan
    shapes[0, phantom.template.slices[1]] = np.nan
    model = asm.train(phantom.images[:6], shapes, template=phantom.template, n_starts=400)
    assert np.median(errors(model, phantom.images[6:], phantom.shapes[6:])) < 2.5


def comb(rng):
    """Nine thin bars side by side, in a frame of any position."""
    along = np.concatenate([np.linspace(-1, 1, 5), np.linspace(1, -1, 5)])
    across, corner, pitch = np.repeat([-3.0, 3.0], 5), rng.uniform(50, 90, 2), rng.uniform(15, 19)
    bars = [np.c_[along * rng.uniform(30, 42), across + along * rng.normal() + n * pitch] for n in range(9)]
    shape = np.concatenate(bars) + corner
    image = sum(fill_polygon(bar, (150, 290)) for bar in np.split(shape, 9)).astype(float)
    return ndimage.gaussian_filter(image, 1) + rng.normal(0, 0.1, image.shape), shape


def test_many_thin_look_alike_parts():
    rng = np.random.default_rng(0)
    images, shapes = zip(*(comb(rng) for _ in range(13)), strict=True)
    template = asm.Template(tuple(asm.Part(f"bar {n}", "closed", 10, (0, 4, 5, 9)) for n in range(9)))
    model = asm.train(images[:5], shapes[:5], template=template, n_starts=600)
    assert errors(model, images[5:], shapes[5:]).max() < 2


def test_any_rotation_and_mirror_images(phantom):
    rng = np.random.default_rng(0)
    model = asm.train(
        phantom.images[:5], phantom.shapes[:5], template=phantom.template, any_rotation=True, mirrored=True
    )
    images, shapes, _ = zip(*(any_angle(phantom.images[n], phantom.shapes[n], rng) for n in range(5, 12)), strict=True)
    assert errors(model, images, shapes).max() < 3


def test_mirrored_and_turned_examples_need_no_option(phantom):
    rng = np.random.default_rng(1)
    images, shapes, _ = zip(
        *(any_angle(*pair, rng) for pair in zip(phantom.images, phantom.shapes, strict=True)), strict=True
    )
    model = asm.train(images[:7], shapes[:7], template=phantom.template, n_starts=400)
    assert np.median(errors(model, images[7:], shapes[7:])) < 3


def test_a_published_method_can_use_the_locator(phantom):
    rng = np.random.default_rng(0)
    model = asm.train(phantom.images[:9], phantom.shapes[:9], template=phantom.template, method="profiles", locate=True)
    images, shapes, _ = zip(*(reframed(phantom.images[n], phantom.shapes[n], rng) for n in range(9, 12)), strict=True)
    assert errors(model, images, shapes).max() < 5
    assert model.fit(rng.random((200, 200))).status == "review"


def test_the_prior_of_ellipses_restores_an_ellipse():
    rng, circle = np.random.default_rng(0), 50 * np.exp(2j * np.pi * np.arange(40) / 40)
    ellipses = circle + to_complex(rng.normal(0, 0.1, (9, 1, 2))) * circle.conj()
    prior = learn_prior(asm.Template((asm.Part("e", "closed", 40),)), ellipses[1:], circle, 50.0)
    noisy = ellipses[0] + to_complex(rng.normal(0, 1, (40, 2)))
    assert np.abs(prior.smoothed(noisy[None], 0.02)[0] - ellipses[0]).mean() < 0.4 * np.abs(noisy - ellipses[0]).mean()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda images, shapes: (images, [shapes[0], shapes[1][:-1]]), "case 1: .* landmarks, but the template has"),
        (lambda images, shapes: (images, [shapes[0], shapes[1] + np.inf]), "case 1: a coordinate is infinite"),
        (lambda images, shapes: (images, [shapes[0], shapes[1] + 900]), "case 1: all landmarks lie outside"),
        (lambda images, shapes: ([images[0], 0 * images[1]], shapes), "case 1: the image is flat"),
        (lambda images, shapes: ([], []), "at least one"),
    ],
)
def test_bad_examples_are_named(phantom, spoil, message):
    with pytest.raises(asm.InputError, match=message):
        asm.train(*spoil(phantom.images[:2], phantom.shapes[:2]), template=phantom.template)


def test_training_can_be_cancelled(phantom):
    def stop(message, fraction):
        if fraction > 0.3:
            raise asm.Cancelled

    with pytest.raises(asm.Cancelled):
        asm.train(phantom.images[:3], phantom.shapes[:3], template=phantom.template, progress=stop)
