"""The default method learns which channels show the object."""

from dataclasses import replace

import numpy as np
import pytest

import napari_asm as asm
from napari_asm.core.methods.cascade.channel_mix import learn_mix
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.workflows.train import array_training_set
from tests.support.image_changes import red_on_green


def in_channel(grey, channel, count):
    image = np.random.default_rng(int(grey.sum())).normal(500, 200, (*grey.shape, count))
    image[..., channel] = grey
    return image


def mix_of(phantom, change, count=3):
    return learn_mix(
        array_training_set([change(i) for i in phantom.images[:count]], phantom.shapes[:count], phantom.template)
    )


def error(model, image, truth):
    return np.hypot(*(model.fit(image).landmarks - truth).T).mean()


def test_a_model_trained_in_colour_takes_colour_and_grey(phantom):
    images = [red_on_green(image) for image in phantom.images]
    model = asm.train(images[:3], phantom.shapes[:3], template=phantom.template, n_starts=400)
    with_alpha = np.dstack([images[6], np.full_like(phantom.images[6], 255)])
    assert max(error(model, image, phantom.shapes[6]) for image in (images[6], phantom.images[6], with_alpha)) < 2.5


@pytest.mark.parametrize(
    "change", [lambda grey: np.dstack([grey] * 3), red_on_green, lambda grey: in_channel(grey, 1, 2)]
)
def test_a_model_trained_in_grey_takes_channels(model, phantom, change):
    assert error(model, change(phantom.images[6]), phantom.shapes[6]) < 2.5


@pytest.mark.parametrize(("channel", "count", "n_examples"), [(1, 2, 3), (3, 4, 1), (5, 7, 3)])
def test_the_one_channel_among_noise_is_found(model, phantom, channel, count, n_examples):
    mix = mix_of(phantom, lambda grey: in_channel(grey, channel, count), n_examples)
    assert mix[channel] > 0.8
    assert error(replace(model, channels=mix), in_channel(phantom.images[6], channel, count), phantom.shapes[6]) < 2.5


def test_parts_in_different_channels_are_both_kept():
    rng, ring = np.random.default_rng(0), np.exp(2j * np.pi * np.arange(24) / 24)
    cell, nucleus = (np.c_[z.real, z.imag] for z in (50 + 50j + 35 * ring, 50 + 50j + 12 * ring))
    signal = np.dstack([5 * fill_polygon(cell, (100, 100)), fill_polygon(nucleus, (100, 100))])
    template = asm.Template((asm.Part("cell", "closed", 24), asm.Part("nucleus", "closed", 24)))
    images = [signal + rng.normal(0, 0.3, signal.shape) for _ in range(3)]
    assert np.abs(learn_mix(array_training_set(images, [np.vstack([cell, nucleus])] * 3, template))).min() > 0.1


def test_grey_stored_as_colour_keeps_the_plain_mix(phantom):
    assert mix_of(phantom, lambda grey: np.dstack([grey] * 3)) == pytest.approx((0.299, 0.587, 0.114))
