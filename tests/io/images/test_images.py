import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from napari_asm.core.errors import InputError
from napari_asm.io.images.discovery import files_of, find_images
from napari_asm.io.images.read import read_image, read_info
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.project.store import create_project
from tests.support.dicom_files import OBLIQUE, write_dicom, write_series


def noise(shape, dtype=np.uint8):
    top = 60000 if np.dtype(dtype).itemsize > 1 else 250
    return (np.random.default_rng(0).random(shape) * (2 if dtype is bool else top)).astype(int).astype(dtype)


@pytest.mark.parametrize("suffix", [".png", ".tif"])  # OpenCV compresses TIFF with LZW
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(9, 12), (9, 12, 3)])
def test_every_bit_of_grey_and_colour_is_kept(tmp_path, suffix, dtype, shape):
    pixels, path = noise(shape, dtype), tmp_path / f"é a{suffix.upper()}"
    path.write_bytes(cv2.imencode(suffix, pixels[..., ::-1] if len(shape) == 3 else pixels)[1].tobytes())
    image = read_image(path)
    assert image.pixels.dtype == dtype and np.array_equal(image.pixels, pixels)
    assert (image.rgb, image.stack_shape, read_info(path).shape) == (len(shape) == 3, (), (9, 12))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.uint32, np.int64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "rgb"),
    [((9, 8), False), ((3, 9, 8), False), ((1, 9, 8), False), ((9, 8, 3), False), ((2, 1, 4, 9, 8), False)],
)
def test_a_stored_layer_reads_back_exactly(tmp_path, dtype, shape, rgb):
    project, pixels = create_project(tmp_path), noise(shape, dtype)
    image = read_image(project.store_image(pixels, "layer", rgb=rgb).absolute)
    assert image.pixels.dtype == dtype and np.array_equal(image.pixels, pixels) and not image.rgb


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("shape", [(9, 8, 3), (9, 8, 4), (3, 9, 8, 3), (1, 9, 8, 3)])
def test_a_stored_colour_layer_reads_back_exactly(tmp_path, dtype, shape):
    pixels = noise(shape, dtype)
    image = read_image(create_project(tmp_path).store_image(pixels, "layer", rgb=True).absolute)
    assert np.array_equal(image.pixels, pixels[..., :3]) and image.rgb and image.stack_shape == shape[:-3]


def test_planar_colour_and_pages_written_one_by_one(tmp_path):
    pixels = noise((3, 9, 8))
    tifffile.imwrite(tmp_path / "planar.tif", pixels, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_image(tmp_path / "planar.tif").pixels, np.moveaxis(pixels, 0, -1))
    for page in pixels:
        tifffile.imwrite(tmp_path / "pages.tif", page, append=True)
    assert np.array_equal(read_image(tmp_path / "pages.tif").pixels, pixels)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
def test_a_tiff_stack_keeps_its_stored_order_whatever_its_compression(tmp_path, compression):
    pixels = noise((3, 9, 12), np.float32)
    first, *others = map(Image.fromarray, pixels)
    first.save(tmp_path / "a.tif", compression=compression, save_all=True, append_images=others, tiffinfo={274: 6})
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, pixels)


@pytest.mark.parametrize("suffix", [".png", ".gif", ".tif"])
def test_a_palette_is_applied_unless_indices_are_asked_for(tmp_path, suffix):
    indices = noise((9, 8)) % 3
    picture = Image.fromarray(indices)
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
    picture.save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(read_image(path, indices=True).pixels, indices)
    assert np.array_equal(read_image(path).pixels[..., 0] > 0, indices == 1)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_print_resolution_is_not_a_pixel_size(tmp_path, suffix):
    Image.fromarray(noise((9, 8))).save(path := tmp_path / f"a{suffix}", dpi=(300, 300))
    assert read_image(path).pixel_size is None


@pytest.mark.parametrize(("unit", "expected"), [("micron", "um"), ("\\u00B5m", "um"), ("mm", "mm"), ("inch", None)])
def test_imagej_calibration(tmp_path, unit, expected):
    tifffile.imwrite(tmp_path / "a.tif", noise((9, 8)), imagej=True, resolution=(4, 2), metadata={"unit": unit})
    info = read_info(tmp_path / "a.tif")
    assert (info.pixel_size, info.unit) == ((0.5, 0.25) if expected else None, expected)


def test_ome_calibration(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", noise((9, 8)), metadata={"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3})
    info = read_info(tmp_path / "a.ome.tif")
    assert (info.pixel_size, info.unit) == ((0.3, 0.2), "um")


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha", ".mhd"])
def test_a_volume_and_its_labels_have_one_geometry(tmp_path, suffix):
    pixels = noise((3, 9, 8), np.uint16)
    volume = sitk.GetImageFromArray(pixels)
    volume.SetSpacing((0.5, 0.75, 4))
    volume.SetOrigin((10, -20, 30))
    volume.SetDirection(OBLIQUE.ravel())
    sitk.WriteImage(volume, path := tmp_path / f"a{suffix}")
    image = read_image(path)
    assert np.array_equal(image.pixels, pixels) and image.unit == "mm"
    assert image.pixel_size == pytest.approx((0.75, 0.5))
    assert len(files_of(path)) == (2 if suffix == ".mhd" else 1)
    written = sitk.ReadImage(write_labels(tmp_path / "labels", (pixels % 2).astype(np.uint8), image.info))
    assert np.array_equal(sitk.GetArrayFromImage(written), pixels % 2)
    corner = volume.TransformIndexToPhysicalPoint((7, 8, 2))
    assert written.TransformIndexToPhysicalPoint((7, 8, 2)) == pytest.approx(corner, abs=1e-4)
    assert image.info.geometry.to_physical(np.array([[8.0, 7.0]]), 2)[0] == pytest.approx(corner, abs=1e-4)


def test_a_volume_with_no_geometry_has_no_pixel_size(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(noise((1, 9, 8))), tmp_path / "a.nii")
    info = read_info(tmp_path / "a.nii")
    assert (info.pixel_size, info.stack_shape) == (None, ())


def test_a_calibrated_tiff_stack_passes_its_calibration_to_its_labels(tmp_path):
    metadata = {"unit": "um", "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "a.tif", noise((3, 9, 8)), imagej=True, resolution=(4, 2), metadata=metadata)
    written = read_image(write_labels(tmp_path / "b", noise((3, 9, 8)), read_info(tmp_path / "a.tif")))
    assert (written.stack_shape, written.pixel_size, written.unit) == ((3,), (0.5, 0.25), "um")


@pytest.mark.parametrize(
    ("tags", "size", "unit"),
    [
        ({"PixelSpacing": "0.2\\0.1", "ImagerPixelSpacing": "0.3\\0.3"}, (0.2, 0.1), "mm"),
        ({"ImagerPixelSpacing": "0.3\\0.3"}, (0.3, 0.3), "mm at detector"),
        ({}, None, None),
    ],
)
def test_a_radiograph_says_where_its_pixel_size_holds(tmp_path, tags, size, unit):
    write_dicom(tmp_path / "IM1", noise((9, 8), np.uint16), modality="CR", **tags)
    assert find_images([tmp_path]) == [tmp_path / "IM1"]
    image = read_image(tmp_path / "IM1")
    assert (image.pixel_size, image.unit, image.pixels.shape) == (size, unit, (9, 8))


def test_monochrome1_is_inverted_once(tmp_path):
    pixels = noise((9, 8), np.uint16)
    write_dicom(tmp_path / "a.dcm", pixels, modality="CR", Photometric="MONOCHROME1")
    assert np.array_equal(read_image(tmp_path / "a.dcm").pixels, 65535 - pixels)


def test_multi_frame_dicom_is_a_stack(tmp_path):
    write_dicom(tmp_path / "a.dcm", pixels := noise((4, 9, 8), np.uint16), modality="XA")
    assert np.array_equal(read_image(tmp_path / "a.dcm").pixels, pixels)


@pytest.mark.parametrize("shape", [(4, 9, 8), (2, 3, 9, 8)])
def test_a_series_is_one_stack_in_the_order_of_space_and_time(tmp_path, shape):
    write_series(tmp_path, pixels := noise(shape, np.uint16))
    (tmp_path / "notes.txt").write_text("not a slice")
    assert find_images([tmp_path]) == [tmp_path]
    image = read_image(tmp_path)
    assert np.array_equal(image.pixels, pixels) and image.pixel_size == (0.75, 0.5)
    assert image.info.geometry.matrix[:3, :3] == pytest.approx(OBLIQUE * (0.5, 0.75, 4), abs=1e-4)
    assert len(files_of(tmp_path)) == np.prod(shape[:-2])
    written = read_image(write_labels(tmp_path / "out" / "labels", np.ones(shape, np.uint8), image.info))
    assert written.pixels.shape == shape
    assert written.info.geometry.matrix == pytest.approx(image.info.geometry.matrix, abs=1e-4)


def test_radiographs_and_uneven_slices_stay_separate(tmp_path):
    for name in "ab":
        write_dicom(tmp_path / "views" / f"{name}.dcm", noise((9, 8), np.uint16), modality="CR")
    write_series(tmp_path / "gap", noise((4, 9, 8), np.uint16))[1].unlink()
    assert len(find_images([tmp_path])) == 5


def test_finding_skips_hidden_files_and_expands_patterns(tmp_path):
    for name in "a_image.png", "a_mask.png", "._a_image.png", ".cache/b.png", "sub/c.JPG", "d.seg.nrrd":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in find_images(tmp_path)] == ["a_image.png", "a_mask.png", "c.JPG"]
    assert find_images([tmp_path / "*_mask.png"]) == [tmp_path / "a_mask.png"]
    with pytest.raises(InputError, match="no such file"):
        find_images([tmp_path / "*.bmp"])


@pytest.mark.parametrize("side", [15_000, 100_000])
def test_a_huge_header_is_refused_before_decoding(tmp_path, side):
    content = bytearray(cv2.imencode(".png", noise((9, 8)))[1].tobytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.png.*limit"):
        read_image(tmp_path / "a.png")


@given(suffix=st.sampled_from([".png", ".jpg", ".tif", ".nrrd", ".mha", ".nii", ".nii.gz"]), kept=st.floats(0, 0.9))
def test_a_truncated_image_is_refused_by_name(tmp_path, suffix, kept):
    sitk.WriteImage(sitk.GetImageFromArray(noise((90, 80))), path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="cut"):
        read_image(path)


def test_a_png_needs_no_heavy_library(tmp_path):
    Image.fromarray(noise((9, 8))).save(tmp_path / "a.png")
    code = "import sys, napari_asm as a; a.read_image(sys.argv[1]); print({'SimpleITK', 'tifffile'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.png"], text=True).strip() == "set()"
