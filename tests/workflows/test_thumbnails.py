import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import napari_asm as asm
from napari_asm.core.shapes.meshes import mesh_of
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.workflows.thumbnails import sheet, thumbnail

BOX = asm.Template([asm.Part("box", "closed", 4)])


@given(st.integers(20, 700), st.sampled_from([None, (1.0, 3.0)]), st.sampled_from([(), (2,), (3,)]), st.booleans())
def test_the_outline_stays_on_its_object(side, pixel_size, channels, whole):
    image = np.zeros((3 * side, 2 * side, *channels), np.uint16)
    image[side : 2 * side, 2:side] = 900
    shape = np.array([(side, 2), (side, side), (2 * side, side), (2 * side, 2)]) - 0.5
    small = thumbnail(image, BOX, [shape], pixel_size, 100, whole=whole)
    bright = np.argwhere(small.pixels[..., 0] > 127)
    np.testing.assert_allclose([bright.min(axis=0) - 0.5, bright.max(axis=0) + 0.5], small.shapes[0, [0, 2]], atol=1)
    height, width = np.ptp(shape * (pixel_size or 1), axis=0)
    assert np.divide(*np.ptp(small.shapes[0], axis=0)) == pytest.approx(height / width)


def test_a_volume_is_cut_through_its_surface():
    ball = np.linalg.norm(np.indices((45, 30, 30)).T - (30, 15, 15), axis=-1).T < 11
    vertices, faces = mesh_of(Voxels.of(ball))
    template = asm.Template([asm.Part("ball", "surface", len(vertices), faces=faces)], 3)
    small = thumbnail(ball.astype(np.int16), template, [vertices], (2.0, 1.0, 1.0), 100)
    red, _, blue = small.drawn().astype(int).transpose(2, 0, 1)
    radii = np.hypot(*(np.argwhere(blue > red + 100) - 49.5).T)
    assert small.pixels[50, 50, 0] == 255 and radii.mean() == pytest.approx(50 / 1.4, rel=0.08)


def test_a_sheet_takes_any_name_and_images_without_outline():
    tile = thumbnail(np.full((9, 9), np.nan), BOX, [], side=64).drawn()
    assert Image.open(io.BytesIO(sheet("", [(tile, "翼\n\udcff", "", True)] * 9))).size == (8 * 66, 2 * 96 + 32)
