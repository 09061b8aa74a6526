"""Files that other programs wrote, against the values listed with them."""

import numpy as np
import pytest

from napari_asm.core.errors import InputError
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_image, read_info
from tests.io.annotations.examples import read

pytestmark = pytest.mark.real_data
HEIGHT = 3456
ANY_IMAGE = ImageInfo((HEIGHT, 5184))


@pytest.fixture
def files(shared):
    return shared / "format-files"


@pytest.mark.parametrize(
    ("name", "flavour", "n_specimens", "counts", "first"),
    [
        ("tps/tps-example.tps", None, 58, [12], (HEIGHT - 108, 290)),
        ("tps/Basse-Muller_2000-3.19_C.tps", None, 1, [16, 30, 30, 30, 30], (HEIGHT - 444, 70)),
        ("tps/combined-manual.tps", None, 273, [34], (HEIGHT - 1758, 256)),
        ("tps/test.tps", None, 13, [10], (1653, 2747)),
        ("pts/tongue.pts", "pts-ibug", 1, [19], (672.85, 323.77)),
        ("pts/takeo.pts", "pts-ibug", 1, [68], (98.612347, 31.310345)),
        ("pts/face_0000.pts", "pts-manchester", 1, [80], (111.015, 125.017)),
        ("pts/example_pointfile.txt", "pts-manchester", 1, [5], (203.6, 508.6)),
        ("dlib-xml/testing_with_face_landmarks.xml", None, 25, [68], (194, 277)),
        ("dlib-xml/traitfest_test.xml", None, 13, [10], (1653, 2747)),
        ("imagej-roi/multipoint.roi", None, 1, [14], (36, 149.6667)),
        ("imagej-roi/polygon.roi", None, 1, [11], (92.5, 68.5)),
        ("imagej-roi/polyline.roi", None, 1, [8], (50, 61)),
        ("imagej-roi/elmo_RoiSet.zip", None, 1, [35, 72, 72, 72, 13, 72, 72], (186.5, 86.5)),
        ("fiji-results/Results.csv", None, 1, [391], (4.722, 435)),
        ("fiji-results/BC0004_landmarks_LFW.txt", None, 1, [18], (131.6045, 178.4432)),
        ("napari-csv/cells3d_annotations.csv", None, 1, [15], (156.386681, 113.132230)),
        ("slicer-fcsv/L1.fcsv", None, 1, [2], (-23.1343, -43.3769)),
    ],
)
def test_expected_values(files, name, flavour, n_specimens, counts, first):
    specimens = read(files / name, ANY_IMAGE, flavour)
    assert len(specimens) == n_specimens
    assert [len(trace.points) for trace in specimens[0].traces] == counts
    assert specimens[0].points[0] == pytest.approx(first, abs=1e-3)
    assert bool(specimens[0].doubts) == name.endswith("Results.csv")


@pytest.mark.parametrize(
    "name",
    [
        "slicer-mrk-json/Gorilla_template_LM1.json",
        "slicer-mrk-json/test_femur.mrk.json",
        "slicer-mrk-json/A_J.mrk.json",
        "slicer-fcsv/Gorilla_template_LM1.fcsv",
    ],
)
def test_landmarks_in_space_are_refused_as_such(files, name):
    with pytest.raises(InputError, match="3-D"):
        read(files / name)


def test_twins_agree_and_missing_points_are_missing(files):
    twins = (read(files / name, ANY_IMAGE) for name in ("tps/test.tps", "dlib-xml/traitfest_test.xml"))
    np.testing.assert_array_equal(*([one.points for one in specimens[:10]] for specimens in twins))  # then portraits
    (trilobite,) = read(files / "tps/Basse-Muller_2000-3.19_C.tps")
    assert np.isnan(trilobite.points).all(axis=1).sum() == 3 and trilobite.pixel_size == (0.049968, 0.049968)


def test_a_composite_roi_is_its_outer_outline(files):
    (specimen,) = read(files / "imagej-roi/composite-brush-donut.roi")
    assert len(specimen.traces) == 1 and "holes" in specimen.notes[0]


@pytest.mark.parametrize(("name", "n_segments"), [("Segmentation", 7), ("SegmentationOverlapping", 8)])
def test_segmentations_give_an_outline_a_slice(files, name, n_segments):
    path = files / "slicer-seg-nrrd" / f"{name}.seg.nrrd"
    specimens = read(path, read_info(path.with_name("Segmentation.seg.nrrd")))
    names = {trace.name for specimen in specimens for trace in specimen.traces}
    assert len(names) == n_segments and {"ribs", "right lung"} <= names


def test_labelme_and_masks(files):
    (shapes,) = read(files / "labelme/primitives.json", read_info(files / "labelme/primitives.jpg"))
    assert len(shapes.traces) == 8 and tuple(shapes.points[0]) == (34.5, 31.5)
    info = read_info(files / "label-mask/label.png")
    (polygons,), (mask,) = read(files / "labelme/apc2016_obj3.json", info), read(files / "label-mask/label.png", info)
    assert [len(trace.points) for trace in polygons.traces] == [4, 10, 9, 28]
    assert {trace.name for trace in mask.traces} == {f"label_{n}" for n in range(1, 5)}
    (voc,) = read(path := files / "label-mask/2011_000003.png", read_info(path))
    assert {trace.name for trace in voc.traces} == {"label_5", "label_15"}
    blobs = read(path := files / "label-mask/blobs_labeled.tif", read_info(path), instances=True)
    assert len(blobs) >= 60


def test_dicom(files, shared):
    radiograph, scan = read_image(files / "dicom/6154"), read_image(files / "dicom/MR_small_jpeg_ls_lossless.dcm")
    assert (radiograph.pixels[0, 0], radiograph.unit) == (pytest.approx(1637.084), "mm at detector")
    assert (scan.pixels[0, 0], scan.pixel_size) == (905, (0.3125, 0.3125))
    series = read_image(shared / "data/ventricle/dicom")
    assert series.pixels.shape == (3, 256, 256) and series.pixel_size == (1.367188, 1.367188)
