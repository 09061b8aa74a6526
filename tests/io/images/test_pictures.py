"""Channels, transparency, photometric tags and pages; and files that are named, not passed over."""

import unicodedata

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from napari_asm.core.errors import InputError
from napari_asm.io.images import itk_files
from napari_asm.io.images.discovery import discover_images, files_of
from napari_asm.io.images.read import pixel_digest, read_image, read_info
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.names import image_names, output_path

GREY = np.pad(np.full((6, 8), 200, np.uint8), 5, constant_values=30)
COLOUR = np.dstack([GREY, GREY // 2, 255 - GREY])


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "RGBA", "LA"])
def test_a_tiff_is_read_by_its_photometric_tag(tmp_path, mode, compression):
    picture = GREY if mode == "LA" else COLOUR
    Image.fromarray(picture).convert(mode).save(tmp_path / "a.tif", compression=compression)
    assert_allclose(read_image(tmp_path / "a.tif").pixels, picture, atol=3)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_is_zero_is_inverted_but_in_a_mask(tmp_path, dtype):
    stored = ~GREY.astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, GREY)
    assert_array_equal(read_image(tmp_path / "a.tif", indices=True).pixels, stored)


@pytest.mark.parametrize("n_channels", [2, 3, 5])
@pytest.mark.parametrize("kind", ["imagej", "ome", "last", "nrrd", "mha", "nii"])
def test_channels_are_one_image(tmp_path, kind, n_channels):
    pixels = np.dstack([GREY.astype(np.uint16) + channel for channel in range(n_channels)])
    path = tmp_path / f"a.{kind if kind in ('nrrd', 'mha', 'nii') else 'tif'}"
    if kind in ("imagej", "ome"):
        tifffile.imwrite(path, np.moveaxis(pixels, -1, 0), metadata={"axes": "CYX"}, **{kind: True})
    elif kind == "last":
        tifffile.imwrite(path, pixels, photometric="minisblack")
    else:
        sitk.WriteImage(sitk.GetImageFromArray(pixels, isVector=True), path)
    image = read_image(path)
    assert image.planes() == [()] and image.info.n_channels == n_channels
    assert_array_equal(image.pixels, pixels)


def test_a_hyperstack_has_time_then_slices_and_each_axis_its_unit(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (3, 2, 4, 9, 8), np.uint8)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 2}
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, photometric="minisblack", metadata={"axes": "ZCTYX", **sizes})
    image = read_image(tmp_path / "a.ome.tif")
    assert (image.info.axes, image.unit) == ("TZ", "um") and image.voxel_size == pytest.approx((2, 0.25, 0.5))
    assert_array_equal(image.pixels, pixels.transpose(2, 0, 3, 4, 1))
    assert read_info(write_labels(tmp_path / "b", image.pixels[..., 0], image.info)).array_shape == (4, 3, 9, 8)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_page_of_another_size_is_named(tmp_path, compression):
    first, *others = map(Image.fromarray, [GREY, GREY + 1, GREY[:12], GREY + 2])
    first.save(tmp_path / "a.tif", save_all=True, append_images=others, compression=compression)
    image = read_image(tmp_path / "a.tif")
    assert_array_equal(image.pixels, [GREY, GREY + 1, GREY + 2])
    assert "1 of its pages" in image.info.notes[0] and "18 x 12" in image.info.notes[0]


def test_every_series_is_read_and_a_thumbnail_is_not(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1)
        for number in range(2):
            tiff.write(np.stack([GREY + number] * 3), photometric="minisblack")
    image = read_image(tmp_path / "a.tif")
    assert image.stack_shape == (2, 3) and not image.info.notes
    assert_array_equal(image.plane((1, 2)), GREY + 1)


def test_series_of_different_pixel_sizes_get_none(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for size in 1, 2:
            tiff.write(GREY, metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    info = read_info(tmp_path / "a.ome.tif")
    assert (info.n_planes, info.pixel_size) == (2, None) and "differ in pixel size" in info.notes[0]


def test_every_frame_of_an_animation_is_read(tmp_path):
    first, *others = (Image.fromarray(GREY + 10 * number) for number in range(3))
    first.save(tmp_path / "a.gif", save_all=True, append_images=others)
    image = read_image(tmp_path / "a.gif")
    assert image.info.axes == "T" and image.pixels.reshape(3, -1)[:, 0].tolist() == [30, 40, 50]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("colour", [0, 255, COLOUR, GREY[..., None]], ids=["black", "white", "colours", "grey"])
def test_what_is_transparent_in_a_mask_is_background(tmp_path, suffix, colour):
    colours = np.broadcast_to(colour, (*GREY.shape, np.shape(colour)[-1] if np.ndim(colour) else 3))
    Image.fromarray(np.dstack([colours, 255 * (GREY > 100)]).astype(np.uint8)).save(path := tmp_path / f"a{suffix}")
    assert_array_equal(np.atleast_3d(read_image(path, indices=True).pixels).any(axis=-1), GREY > 100)


def test_reading_leaves_the_libraries_as_they_were(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read_image(tmp_path / "a.png").info.geometry.is_default
    assert Image.MAX_IMAGE_PIXELS == 10 and sitk.ProcessObject.GetGlobalWarningDisplay()


def test_a_kind_that_is_not_read_is_named(tmp_path):
    for name in "a.HEIC", "b.jpg":
        (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
        with pytest.raises(InputError, match=f"{name}.*HEIC.*save it as JPEG"):
            read_image(tmp_path / name)
    found = discover_images(tmp_path)
    assert found.images == [tmp_path / "b.jpg"] and "HEIC" in found.skipped[tmp_path / "a.HEIC"]


@pytest.mark.parametrize("data", ["dätä.raw", "LIST\ns0.raw\ns1.raw", "s%d.raw 0 1 1"], ids=["one", "list", "numbered"])
@pytest.mark.parametrize("suffix", [".mhd", ".nhdr"])
def test_a_header_stands_for_the_data_files_that_it_names(tmp_path, monkeypatch, data, suffix):
    monkeypatch.setattr(itk_files, "NEEDS_ASCII", True)
    (folder := tmp_path / "Müller").mkdir()
    pixels = np.stack([GREY, GREY + 1])
    parts = {"dätä.raw": pixels} if data.endswith("ä.raw") else {"s0.raw": pixels[0], "s1.raw": pixels[1]}
    for name, part in parts.items():
        part.tofile(folder / name)
    header = {
        ".mhd": "ObjectType = Image\nNDims = 3\nDimSize = 18 16 2\nElementType = MET_UCHAR\nElementDataFile = ",
        ".nhdr": "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 18 16 2\nencoding: raw\ndata file: ",
    }
    (path := folder / f"image{suffix}").write_bytes(f"{header[suffix]}{data}\n".encode())
    assert [file.name for file in files_of(path)[1:]] == list(parts)
    assert_array_equal(read_image(path).pixels, pixels)
    files_of(path)[-1].unlink()
    with pytest.raises(InputError, match=r"data file .*raw is missing"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha", ".tif", ".jpg"])
def test_a_path_need_not_be_ascii(tmp_path, suffix):
    (folder := tmp_path / "Müller 医").mkdir()
    image = sitk.GetImageFromArray(GREY if suffix == ".jpg" else np.stack([GREY] * 2))
    image.SetSpacing([25.4 / 300] * image.GetDimension())
    sitk.WriteImage(image, plain := tmp_path / f"a{suffix}")
    read = read_image(plain.rename(folder / f"é{suffix}"))
    assert read.info.geometry.spacing[0] == pytest.approx(25.4 / 300, 1e-3)
    assert_array_equal(read_image(write_labels(folder / "ü", read.pixels, read.info)).pixels, read.pixels)


def test_copies_of_a_picture_have_one_digest():
    copies = GREY, GREY.astype(np.uint16) * 257, GREY / 255, np.dstack([GREY] * 3)
    assert len({pixel_digest(copy) for copy in copies}) == 1
    assert len({pixel_digest(other) for other in (GREY, GREY.T, np.roll(GREY, 1), COLOUR)}) == 4


FOLDERS = st.lists(st.sampled_from(["p", "P", "q:", "q_"]), max_size=2)
STEMS = st.sampled_from(["a", "A", "a_png", "a (2)", "a_plane1", "a?", "a_", "a.", "\u00e9", "e\u0301"])


@given(st.lists(st.tuples(FOLDERS, STEMS, st.sampled_from([".png", ".tif"])), min_size=2, max_size=12))
def test_colliding_names_never_share_an_output_file(tmp_path, files):
    names = image_names(list({tmp_path.joinpath(*folders, stem + suffix) for folders, stem, suffix in files}))
    on_a_mac = {unicodedata.normalize("NFD", str(output_path(tmp_path, name))).casefold() for name in names}
    assert len(on_a_mac) == len(names)
