import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.prepared_image import affine, prepare, transform

RAMP = np.indices((301, 403)).transpose(1, 2, 0) @ np.array([3.0, 1.0])


@given(st.floats(0.3, 9), st.floats(-3, 3), st.sampled_from([None, (2.0, 1.0), (1.0, 1.5)]))
def test_a_view_knows_where_its_pixels_came_from(scale, angle, pixel_size):
    image = prepare(RAMP, pixel_size)
    view = image.view(affine(scale * np.exp(1j * angle), 150 + 200j), (8, 8))
    places = transform(view.to_input, np.indices((8, 8)).transpose(1, 2, 0))
    np.testing.assert_allclose(view.raw, places @ [3, 1], atol=0.25 * max(scale, 1) * 4)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.int64, np.float16, np.float64, ">u2"])
def test_type_and_range_do_not_matter(dtype):
    grey = np.random.default_rng(0).integers(0, 256, (20, 30)).astype(np.uint8)
    other = (grey.astype(int) * 4 + 16).astype(dtype)
    for image in (other, other[..., None], np.dstack([other] * 3), np.dstack([other] * 4)):
        np.testing.assert_allclose(prepare(image).pixels, prepare(grey).pixels, atol=1e-3)


def test_values_that_are_not_numbers_become_the_darkest():
    image = RAMP + 5
    image[3, 4], image[5, 6] = np.nan, np.inf
    assert prepare(image).raw[[3, 5], [4, 6]].tolist() == [5, 5]


@pytest.mark.parametrize("image", [np.ones((9, 9, 9)), np.ones((4, 90)), np.ones((9, 9), complex), np.ones(90)])
def test_what_is_not_one_image_is_refused(image):
    with pytest.raises(InputError):
        prepare(image)
