import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm import InputError
from napari_asm.core.imaging.direction import reorientation, standard_direction
from napari_asm.core.imaging.prepared_image import prepare, transform
from napari_asm.core.imaging.prepared_volume import prepare_volume
from napari_asm.core.search.training_set import Example

OPPOSITE = dict(zip("LRPASI", "RLAPIS", strict=True))


@st.composite
def stored(draw, standard, shape, sizes):
    """An image, and the same one with its axes permuted and flipped."""
    image = np.random.default_rng(0).random(shape, np.float32)
    order = draw(st.permutations(range(len(shape))))
    flips = [axis for axis in range(len(shape)) if draw(st.booleans())]
    letters = "".join(OPPOSITE[standard[a]] if n in flips else standard[a] for n, a in enumerate(order))
    return image, np.flip(image.transpose(order), flips), tuple(sizes[axis] for axis in order), letters


@given(stored("SPL", (4, 5, 6), (3.0, 1.0, 2.0)))
def test_any_storage_of_a_volume_is_prepared_alike(case):
    image, turned, sizes, direction = case
    volume = prepare_volume(turned, sizes, direction)
    assert np.array_equal(volume.raw, image) and volume.spacing == (3.0, 1.0, 2.0)
    index = transform(volume.to_input, np.array([3.0, 2.0, 8.0])).round().astype(int)
    assert turned[tuple(index)] == image[1, 2, 4]


@given(st.sampled_from(["PL", "IL", "IP"]).flatmap(lambda standard: stored(standard, (101, 20), (1.5, 1.0))))
def test_any_storage_of_a_plane_is_prepared_alike(case):
    image, turned, sizes, direction = case
    assert np.array_equal(prepare(turned, sizes, direction).raw, prepare(image, (1.5, 1.0)).raw)
    example = Example("case", lambda: turned, np.argwhere(turned == image[100, 3]).astype(float), sizes, direction)
    np.testing.assert_allclose(transform(example.from_input, example.shape), [[100.5 * 1.5 - 0.5, 3]])
    np.testing.assert_allclose(example.from_input, example.prepared().from_input)


@pytest.mark.parametrize("direction", ["", "P", "PA", "XY", 3])
def test_a_wrong_direction_is_refused(direction):
    with pytest.raises(InputError, match="direction"):
        standard_direction(direction)


def test_one_flip_or_one_swap_mirrors():
    assert [reorientation(source, "PL").mirrors for source in ("PL", "AL", "LP", "AR")] == [False, True, True, False]
