"""Several objects in one image."""

import io
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import napari_asm as asm
from napari_asm.core.arrays import from_complex
from napari_asm.core.methods import train_model
from napari_asm.core.methods.ribbon.midline import N_JOINTS, Ribbon, find_tips, midline_of
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.io.model.file import model_bytes, read_model
from napari_asm.workflows.train import array_training_set

WORM = Ribbon(40, (0, 20), 4 * np.sqrt(np.sin(np.linspace(0, np.pi, N_JOINTS))), 90.0, 0.1, 0.3, 1.0)
TEMPLATE = asm.Template((asm.Part("worm", "closed", 40, (0, 20)),))


def plate(phantom, numbers, n_cols):
    places = [np.multiply(divmod(place, n_cols), 200) for place in range(len(numbers))]
    image = np.vstack(
        [np.hstack(row) for row in np.reshape([phantom.images[n] for n in numbers], (-1, n_cols, 200, 200))]
    )
    return image, [phantom.shapes[n] + place for n, place in zip(numbers, places, strict=True)]


def assert_each_is_found_once(fits, shapes):
    distances = np.array([[np.hypot(*(fit.landmarks - shape).T).mean() for shape in shapes] for fit in fits])
    assert sorted(distances.argmin(axis=1)) == list(range(len(shapes)))
    assert distances.min(axis=1).max() < 3
    assert [fit.confidence for fit in fits] == sorted((fit.confidence for fit in fits), reverse=True)


@pytest.mark.parametrize(("numbers", "n_cols"), [([6], 1), ([6, 7], 2), (range(6, 12), 3)])
def test_every_specimen_of_a_plate_is_found(model, phantom, numbers, n_cols):
    image, shapes = plate(phantom, numbers, n_cols)
    assert_each_is_found_once(model.fit_all(image), shapes)


def test_specimens_that_nobody_outlined_are_not_background(phantom):
    (first, own), (second, others), (image, shapes) = (plate(phantom, range(n, n + 4), 2) for n in (0, 4, 8))
    model = asm.train([first, second], [own[0], others[3]], template=phantom.template, n_starts=400)
    assert_each_is_found_once(model.fit_all(image), shapes)


def worm_midline(rng, centre):
    along = np.linspace(0, 1, 60)
    angles = (
        rng.uniform(0, 7) + rng.uniform(-3.5, 3.5) * along + rng.uniform(0, 0.7) * np.sin(7 * along + rng.uniform(0, 7))
    )
    line = np.cumsum(np.exp(1j * angles)) * rng.uniform(1.4, 1.6)
    return line - line.mean() + centre


def dish(rng, midlines=None):
    midlines = midlines or [worm_midline(rng, centre) for centre in (60 + 60j, 60 + 160j, 160 + 60j, 160 + 160j)]
    shapes = [from_complex(WORM.outline(midline)) for midline in midlines]
    darkness = sum(fill_polygon(shape, (220, 220)) for shape in shapes)
    return ndimage.gaussian_filter(0.5**darkness, 0.8) + rng.normal(0, 0.04, (220, 220)), shapes


@pytest.fixture(scope="module")
def worms():
    rng = np.random.default_rng(0)
    rows = [(image, shape, shapes) for image, shapes in (dish(rng) for _ in range(3)) for shape in shapes]
    data = array_training_set([row[0] for row in rows], [row[1] for row in rows], TEMPLATE)
    examples = [
        replace(e, siblings=[s for s in r[2] if s is not r[1]]) for e, r in zip(data.examples, rows, strict=True)
    ]
    return read_model(io.BytesIO(model_bytes(train_model(replace(data, examples=examples)))), "worms")


def test_a_midline_is_recovered_from_its_outline():
    midline = worm_midline(np.random.default_rng(1), 0)
    outline = np.roll(WORM.outline(midline), 7)
    assert find_tips(outline) == (7, 27)
    found, half_widths = midline_of(outline, (7, 27))
    assert np.abs(found[:, None] - midline).min(axis=1).max() < 1
    np.testing.assert_allclose(half_widths[3:-3], WORM.half_widths[3:-3], atol=0.4)


def test_worms_that_coil_and_cross_are_each_found(worms):
    along = np.linspace(-1, 1, 60)
    coil = 160 + 160j + 20 * np.exp(2.25j * along)
    image, shapes = dish(np.random.default_rng(2), [coil, 70 + 70j + 45 * along, 75 + 70j + (15 + 42j) * along])
    fits = worms.fit_all(image)
    overlaps = np.array([[asm.overlap(TEMPLATE, fit.landmarks, shape) for shape in shapes] for fit in fits])
    assert worms.several and len(fits) == 3 and (overlaps.max(axis=0) > 0.7).all()
    assert worms.fit_all(np.random.default_rng(0).normal(1, 0.04, (220, 220))) == []


def test_a_click_chooses_a_worm_and_a_pin_holds_it(worms):
    image, shapes = dish(np.random.default_rng(3))
    for shape in shapes:
        fit = worms.fit(image, start=asm.Click(tuple(shape[10])))
        assert asm.overlap(TEMPLATE, fit.landmarks, shape) > 0.7 and fit.status == "ok"
    pin = asm.Pin(tuple(fit.landmarks[10] + 2))
    assert pin.position in map(tuple, worms.refit(fit, [pin]).landmarks)
    assert worms.resume(image, shapes[0] + 25).status == "review"
