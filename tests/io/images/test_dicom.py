import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import Dataset, uid

from napari_asm.core.errors import InputError
from napari_asm.io.images.discovery import discover_images, files_of
from napari_asm.io.images.read import read_image, read_info
from tests.support.dicom_files import write_dicom, write_series

PIXELS = np.random.default_rng(0).integers(0, 2000, (2, 3, 9, 8), np.uint16)


def item(**tags):
    data = Dataset()
    data.update(tags)
    return data


def change(path, **tags):
    data = pydicom.dcmread(path)
    data.update(tags)
    data.save_as(path)
    return path


def region(size, unit=3):
    return item(PhysicalUnitsXDirection=unit, PhysicalUnitsYDirection=3, PhysicalDeltaX=size, PhysicalDeltaY=2 * size)


def measures(*sizes):
    return [item(PixelMeasuresSequence=[item(PixelSpacing=list(sizes))])]


@pytest.mark.parametrize(
    ("tags", "size", "unit"),
    [
        ({"SequenceOfUltrasoundRegions": [region(0.5, unit=4), region(0.03)]}, (0.6, 0.3), "mm"),
        ({"SequenceOfUltrasoundRegions": [region(0.02), region(0.03)]}, None, None),
        ({"SharedFunctionalGroupsSequence": measures(1, 1)}, (1, 1), "mm"),
        ({"PerFrameFunctionalGroupsSequence": measures(0.03, 0.01), "Modality": "OPT"}, (0.03, 0.01), "mm"),
        ({"ImagePlanePixelSpacing": [0.4, 0.3]}, (0.4, 0.3), "mm at detector"),
        ({"NominalScannedPixelSpacing": [0.4, 0.3]}, (0.4, 0.3), "mm at detector"),
        ({"PixelAspectRatio": [4, 3]}, (4 / 3, 1), "px"),
        ({"PixelSpacing": [0.2, 0.2], "ImagerPixelSpacing": [0.2, 0.2]}, (0.2, 0.2), "mm at detector"),
    ],
)
def test_every_stated_spacing_is_read(tmp_path, tags, size, unit):
    info = read_info(change(write_dicom(tmp_path / "a.dcm", PIXELS[0, 0], "CR"), **tags))
    assert (info.pixel_size, info.unit, bool(info.notes)) == (size, unit, size is None)


def test_enhanced_frames_go_to_their_place_and_time(tmp_path):
    order = [(1, 2), (0, 0), (1, 0), (0, 2), (0, 1), (1, 1)]
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 5 * z])],
            FrameContentSequence=[item(TemporalPositionIndex=t + 1)],
            PixelValueTransformationSequence=[item(RescaleSlope=z + 1, RescaleIntercept=0)],
        )
        for t, z in order
    ]
    shared = measures(1, 1)
    shared[0].PlaneOrientationSequence = [item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])]
    path = write_dicom(tmp_path / "a.dcm", np.stack([PIXELS[plane] for plane in order]))
    image = read_image(change(path, SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=frames))
    assert (image.info.axes, image.voxel_size, image.info.volume_direction) == ("TZ", (5, 1, 1), "SPL")
    assert_array_equal(image.pixels, PIXELS * np.array([1, 2, 3])[:, None, None])
    assert [order[number] for number in image.info.frame_numbers] == image.planes()


@pytest.mark.parametrize(("tag", "axes"), [("TriggerTime", "TZ"), ("EchoNumbers", "QZ")])
def test_moments_go_by_time_and_echoes_are_no_time(tmp_path, tag, axes):
    for number, path in enumerate(write_series(tmp_path, PIXELS)):
        change(path, **{tag: 2 - number // 3})
    image = read_image(tmp_path)
    assert image.info.axes == axes and np.array_equal(image.pixels, PIXELS[::-1])


def test_a_report_outlines_and_a_localiser_leave_a_series_whole(tmp_path):
    slices = write_series(tmp_path, PIXELS[0])
    for name, modality in ("report", "SR"), ("outlines", "RTSTRUCT"):
        data = pydicom.dcmread(slices[0], stop_before_pixels=True)
        del data.Rows, data.Columns
        data.Modality, data.SOPClassUID = modality, uid.BasicTextSRStorage
        data.save_as(tmp_path / name)
    localiser = write_dicom(tmp_path / "localiser", PIXELS[1, 0], Position="0\\0\\0", Orientation="0\\1\\0\\0\\0\\-1")
    found = discover_images(tmp_path)
    assert found.images == [tmp_path, localiser] and list(found.skipped) == [tmp_path / "report"]
    assert files_of(tmp_path) == slices and np.array_equal(read_image(tmp_path).pixels, PIXELS[0])
    with pytest.raises(InputError, match="RT structure set"):
        read_image(tmp_path / "outlines")


def test_a_damaged_slice_is_named(tmp_path):
    path = write_series(tmp_path, PIXELS[0])[1]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"slice {path.name} is damaged"):
        read_image(tmp_path)


def test_one_patient_has_one_key_that_is_not_the_identifier(tmp_path):
    def key(patient, series):
        path = write_dicom(tmp_path / "a.dcm", PIXELS[0, 0], PatientID=patient, PatientName="", Series=series)
        return read_info(path).subject_key

    assert key("A17", "1.1") == key("A17", "1.2") != key("B17", "1.1") and "A17" not in key("A17", "1.1")
    assert key("Anonymous", "1.1") == key("Anonymous", "1.1") != key("Anonymous", "1.2")


def test_signed_monochrome1_and_a_ct_s_rescale(tmp_path):
    values = PIXELS[0, 0].astype(np.int16) - 1000
    write_dicom(tmp_path / "a.dcm", values, "CR", Photometric="MONOCHROME1", Signed=1, Stored=12, High=11)
    assert_array_equal(read_image(tmp_path / "a.dcm").pixels, -1 - values)
    pixels = read_image(change(write_dicom(tmp_path / "b.dcm", PIXELS[0, 0]), RescaleIntercept=-1000)).pixels
    assert pixels.dtype == np.int16 and np.array_equal(pixels, values)


def test_deep_rle_colour_and_jpeg_2000(tmp_path):
    colour = np.moveaxis(PIXELS[0], 0, -1)
    data = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", PIXELS[0, 0]))
    data.set_pixel_data(colour, "RGB", 16)
    data.compress(uid.RLELossless)
    data.save_as(tmp_path / "a.dcm")
    assert_array_equal(read_image(tmp_path / "a.dcm").pixels, colour)
    large = np.tile(PIXELS[0, 0], (8, 8))
    sitk.WriteImage(sitk.GetImageFromArray(large), tmp_path / "b.dcm", useCompression=True)
    assert pydicom.dcmread(tmp_path / "b.dcm").file_meta.TransferSyntaxUID.is_compressed
    assert_allclose(read_image(tmp_path / "b.dcm").pixels, large)


def test_copies_of_slices_are_named_and_are_no_second_frame(tmp_path):
    write_series(tmp_path / "s", np.arange(3 * 12 * 10, dtype=np.uint16).reshape(3, 12, 10))
    for path in list((tmp_path / "s").iterdir()):
        path.with_name(f"{path.stem} - Copy.dcm").write_bytes(path.read_bytes())
    found = discover_images(tmp_path / "s")
    assert read_image(found.images[0]).stack_shape == (3,)
    assert ["Copy" in path.name and cause.startswith("is a copy of") for path, cause in found.skipped.items()] == [
        True
    ] * 3
