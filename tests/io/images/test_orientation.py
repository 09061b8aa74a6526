"""The same anatomy in any storage order, EXIF orientation or unit gives the same physical results."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.direction import to_standard
from napari_asm.core.imaging.units import canonical_unit, convert_length
from napari_asm.io.images.read import read_image, read_info
from napari_asm.io.images.write_labels import write_labels
from napari_asm.io.project.case import new_cases
from napari_asm.io.project.store import create_project
from tests.support.dicom_files import OBLIQUE

VOXELS = np.arange(4 * 5 * 6, dtype=np.uint8).reshape(4, 5, 6)
UNITS = {"mm": 1, "Millimeters": 1, "microns": 1e-3, "um": 1e-3, "\u00b5m": 1e-3, "nm": 1e-6, "cm": 10, "metre": 1e3}


def volume(rotation, spacing=(0.5, 0.75, 4)):
    image = sitk.GetImageFromArray(VOXELS)
    image.SetSpacing(spacing)
    image.SetOrigin((10, -20, 30))
    image.SetDirection(np.ravel(rotation))
    return image


def positions_by_value(image):
    indices = np.argwhere(np.ones(image.info.volume_shape))
    return image.info.geometry.to_physical(indices[np.argsort(image.pixels, axis=None)])


def standard(image):
    return to_standard(image.info.volume_direction, 3).of_pixels(image.pixels)


@given(
    axes=st.permutations(range(3)),
    flips=st.tuples(*[st.booleans()] * 3),
    suffix=st.sampled_from([".nii.gz", ".nrrd", ".mha"]),
    rotation=st.sampled_from([np.eye(3), OBLIQUE]),
)
def test_any_storage_order_gives_the_same_anatomy(tmp_path_factory, axes, flips, suffix, rotation):
    folder = tmp_path_factory.mktemp("order")
    stored = sitk.Flip(sitk.PermuteAxes(volume(rotation), axes), flips)
    sitk.WriteImage(volume(rotation), folder / "plain.mha")
    sitk.WriteImage(stored, path := folder / f"stored{suffix}")
    plain, image = read_image(folder / "plain.mha"), read_image(path)
    assert_array_equal(image.pixels, sitk.GetArrayFromImage(stored))
    assert_array_equal(standard(image), standard(plain))
    planes = image.sliced(image.info.for_planes().slice_axis)
    assert planes.stack_shape == (4,) and planes.voxel_size[0] == pytest.approx(4)
    assert_allclose(positions_by_value(planes), positions_by_value(plain), atol=1e-4)
    written = sitk.ReadImage(write_labels(folder / "labels", planes.pixels, planes.info))
    assert_array_equal(sitk.GetArrayFromImage(written), image.pixels)
    for fact in "GetOrigin", "GetSpacing", "GetDirection":
        assert getattr(written, fact)() == pytest.approx(getattr(stored, fact)(), abs=1e-5)


@pytest.mark.parametrize(("direction", "shape"), [("PL", (5, 6)), ("IL", (4, 6)), ("AS", (4, 5))])
def test_a_case_keeps_the_planes_that_were_asked_for(tmp_path, direction, shape):
    sitk.WriteImage(volume(np.eye(3)), path := tmp_path / "a.nrrd")
    project, info = create_project(tmp_path / "p"), read_info(path).for_planes(direction)
    project.add_cases(cases := new_cases(project.image_ref(path), info, "a", set()))
    assert project.image_info(cases[1]).shape == shape and cases[1].subject == "a"
    assert_array_equal(project.load_plane(cases[1]), VOXELS.take(1, info.slice_axis))


@pytest.mark.parametrize(
    ("region", "size", "direction"), [(np.s_[2:3], (4, 0.75), "SP"), (np.s_[:, 2:3], (4, 0.5), "SL")]
)
def test_a_single_sagittal_or_coronal_slice_is_one_plane(tmp_path, region, size, direction):
    sitk.WriteImage(one := volume(np.eye(3))[region], tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    assert_array_equal(image.pixels, sitk.GetArrayFromImage(one).squeeze())
    assert (image.pixel_size, image.info.direction, image.stack_shape) == (size, direction, ())


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_a_photograph_is_as_viewers_show_it(tmp_path, suffix, tag):
    stored, exif = Image.fromarray(np.arange(90, dtype=np.uint8).reshape(5, 6, 3)), Image.Exif()
    exif[274] = tag
    stored.save(path := tmp_path / f"a{suffix}", exif=exif)
    image = read_image(path)
    with Image.open(path) as shown:
        assert_array_equal(image.pixels, ImageOps.exif_transpose(shown))
    point = image.info.points_from_stored(np.array([[1.0, 2.0]]))
    assert_array_equal(image.pixels[tuple(point[0].astype(int))], image.info.to_stored(image.pixels)[1, 2])
    in_slicer = (image.info.source or image.info).geometry.to_physical(np.array([[1.0, 2.0]]))
    assert_allclose(image.info.geometry.to_physical(point), in_slicer)


@pytest.mark.parametrize("kind", ["nrrd", "imagej"])
@pytest.mark.parametrize(("unit", "millimetres"), UNITS.items())
def test_any_unit_gives_the_same_lengths_and_reaches_the_labels(tmp_path, kind, unit, millimetres):
    x, y, z = (length / millimetres for length in (0.5, 0.25, 2))
    if kind == "nrrd":
        header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 6 5 4\nspace: RAS\nencoding: raw\n"
        header += f'space directions: ({x},0,0) (0,{y},0) (0,0,{z})\nspace units: "{unit}" "{unit}" "{unit}"\n\n'
        (path := tmp_path / "a.nrrd").write_bytes(header.encode() + VOXELS.tobytes())
    else:
        stated = {"axes": "ZYX", "unit": unit.replace("\u00b5", "\\u00B5"), "spacing": z}
        tifffile.imwrite(path := tmp_path / "a.tif", VOXELS, imagej=True, resolution=(1 / x, 1 / y), metadata=stated)
    info = read_info(path)
    for one in info, read_info(write_labels(tmp_path / "labels", VOXELS, info)):
        assert [convert_length(size, one.unit, "mm") for size in one.voxel_size] == pytest.approx([2, 0.25, 0.5], 1e-3)


def test_what_is_no_length_is_never_called_one(tmp_path):
    assert [canonical_unit(text) for text in ("pixel", "ms", "", None)] == [None] * 4
    with pytest.raises(InputError, match="px cannot be given in mm"):
        convert_length(1, "px", "mm")
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS, {"spacings": [2, 2, 2], "units": ["pixel"] * 3})
    info = read_info(tmp_path / "a.nrrd")
    assert info.pixel_size is None and info.direction is None and "'pixel'" in info.notes[0]
    picture = sitk.GetImageFromArray(VOXELS[0])
    picture.SetSpacing([25.4 / 300] * 2)
    sitk.WriteImage(picture, tmp_path / "a.nii")
    assert read_info(tmp_path / "a.nii").pixel_size is None


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_sheared_scaled_nifti_in_microns(tmp_path, kind):
    affine = np.array([[-500, 0, 0, 0], [0, -250, 100, 0], [0, 0, 2000, 3000], [0, 0, 0, 1.0]])
    stored = kind(VOXELS.T / 2 - 7, affine, dtype=np.int16)
    stored.header.set_xyzt_units("micron")
    stored.to_filename(tmp_path / "a.nii.gz")
    image = read_image(tmp_path / "a.nii.gz")
    assert_allclose(image.pixels, VOXELS / 2 - 7, atol=0.01)
    assert_allclose(image.info.geometry.to_physical(np.array([[1.0, 2, 3]])), [[1.5, 0.4, 5]], atol=1e-6)
    assert np.prod(image.voxel_size) == pytest.approx(0.5 * 0.25 * 2)
    written = nibabel.load(write_labels(tmp_path / "labels", VOXELS, image.info))
    assert_array_equal(written.get_fdata(), VOXELS.T)
    assert_allclose(written.affine, affine)


def test_labels_of_a_film_keep_its_axes_and_time_step(tmp_path):
    stored = nibabel.Nifti1Image(VOXELS.T[:, :, None], np.diag([2.0, 2, 2, 1]))
    stored.header.set_zooms((2, 2, 2, 2000))
    stored.to_filename(tmp_path / "a.nii")
    info = read_info(tmp_path / "a.nii")
    written = nibabel.load(write_labels(tmp_path / "labels", VOXELS, info))
    assert (info.axes, info.volumes(), written.shape, written.header.get_zooms()[3]) == ("T", [], (6, 5, 1, 4), 2000)


@pytest.mark.parametrize("n_frames", [3, 10])
def test_a_nrrd_sequence_is_frames_not_colours(tmp_path, n_frames):
    frames = VOXELS + np.arange(n_frames, dtype=np.uint8)[:, None, None, None]
    directions = [[np.nan] * 3, *np.diag([1.0, 2, 3])]
    header = {"kinds": ["list", *["domain"] * 3], "space": "LPS", "space directions": directions}
    nrrd.write(str(tmp_path / "a.seq.nrrd"), np.moveaxis(frames, 0, -1), header, index_order="C")
    image = read_image(tmp_path / "a.seq.nrrd")
    assert (image.info.axes, image.voxel_size, len(image.info.volumes())) == ("TZ", (3, 2, 1), n_frames)
    assert_array_equal(image.volume((2,)), frames[2])
    written = write_labels(tmp_path / "labels", frames, image.info)
    assert_array_equal(nrrd.read(str(written), index_order="C")[0], np.moveaxis(frames, 0, -1))


@pytest.mark.parametrize("suffix", [".nii", ".nrrd", ".mha", ".tif"])
def test_a_size_that_the_user_set_and_a_mark_reach_the_labels(tmp_path, suffix):
    sitk.WriteImage(sitk.GetImageFromArray(VOXELS), path := tmp_path / f"a{suffix}")
    written = read_info(write_labels(tmp_path / "b", VOXELS, read_info(path), (0.3, 0.2, 0.1), "cm", "napari-asm fit"))
    assert written.geometry.spacing == pytest.approx((1, 2, 3)) and written.mark == "napari-asm fit"


def test_a_size_that_the_user_set_reaches_a_picture_s_geometry(tmp_path):
    Image.fromarray(VOXELS[0]).save(tmp_path / "a.png")
    info = read_info(tmp_path / "a.png").with_pixel_size((1.3672, 1.3672), "mm")
    assert info.geometry.spacing == pytest.approx((1.3672, 1.3672, 1))
    written = read_image(write_labels(tmp_path / "b", VOXELS[0], info, mark="napari-asm fit"))
    assert written.info.mark == "napari-asm fit" and np.array_equal(written.pixels, VOXELS[0])
