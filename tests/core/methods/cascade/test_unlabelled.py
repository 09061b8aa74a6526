"""Learning from images that have no outline, and from those without the object."""

from dataclasses import replace
from functools import partial

import numpy as np

import napari_asm as asm
from napari_asm.core.methods import train_model
from napari_asm.core.search.training_set import Unlabelled
from napari_asm.workflows.samples import bones, houses
from napari_asm.workflows.train import array_training_set


def pool_of(images):
    return [Unlabelled(str(number), partial(np.asarray, image)) for number, image in enumerate(images)]


def unreadable():
    raise asm.InputError("gone")


def test_a_pool_helps_though_a_third_of_it_is_something_else(phantom):
    pool = [*pool_of([*bones(14, seed=8).images, *houses(5).images, np.zeros((50, 50))]), Unlabelled("x", unreadable)]
    data = replace(array_training_set(phantom.images[:1], phantom.shapes[:1], phantom.template), unlabelled=pool)
    models = []
    models.append(train_model(data, settings={"n_starts": 400}, on_model=models.append))
    cases = list(zip(phantom.images[1:], phantom.shapes[1:], strict=True))
    first, last = (np.mean([np.hypot(*(m.fit(i).landmarks - s).T) for i, s in cases]) for m in models)
    assert last < first
    assert [model.n_cases for model in models] == [1, 1]
    assert 0 == models[0].n_unlabelled < models[1].n_unlabelled <= 14
    assert {models[1].fit(image).status for image in houses(3, seed=5).images} == {"review"}


def test_absent_cases_teach_what_the_object_is_not(model, phantom):
    """Without its ossicle, the bone is not the object."""

    def impostor(number):
        image, ossicle = phantom.images[number].copy(), phantom.shapes[number][phantom.template.slices[1]]
        (top, left), (bottom, right) = ossicle.min(axis=0).astype(int) - 4, ossicle.max(axis=0).astype(int) + 5
        image[top:bottom, left:right] = np.median(image[top:bottom, left])
        return image

    data = array_training_set(phantom.images[:5], phantom.shapes[:5], phantom.template)
    taught = train_model(replace(data, absent=pool_of(map(impostor, range(5, 9)))), settings={"n_starts": 400})
    before, after = (np.mean([m.fit(impostor(n)).confidence for n in range(9, 12)]) for m in (model, taught))
    assert after < min(before, 0.5)
    assert {taught.fit(image).status for image in phantom.images[9:]} == {"ok"}
