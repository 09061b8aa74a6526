"""ImageJ's ROIs and Results, against values that ImageJ 1.53t gave."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import OutlinedImage
from napari_asm.io.images.read import read_info
from tests.io.annotations.examples import IMAGE, POINTS, assert_points, outlined, read

IMAGEJ_ORIGIN = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "mm", "xorigin": 40, "yorigin": 30}}


@pytest.mark.parametrize(
    ("tags", "written"),
    [
        ({"resolution": (300, 300), "resolutionunit": "inch"}, "0.33333333,0.16666667"),
        ({"resolution": (20, 20), "resolutionunit": "centimeter"}, "5,2.5"),
        ({"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}, "50,25"),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, "100,50"),
        (IMAGEJ_ORIGIN, "30,10"),
        ({}, "100,50"),
    ],
)
def test_results_follow_imagejs_own_calibration(saved, tmp_path, tags, written):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros(IMAGE.shape, np.uint8), **tags)
    assert_points(read(saved("a.csv", f" ,X,Y\n1,{written}\n"), read_info(tmp_path / "a.tif")), [(50, 100)])


def test_a_hyperstacks_slice_and_frame_give_the_plane(saved, tmp_path):
    pixels = np.zeros((3, 4, 2, *IMAGE.shape), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "TZCYX"})
    info, results = read_info(tmp_path / "a.tif"), saved("a.csv", " ,X,Y,Ch,Slice,Frame\n1,5,6,1,2,3\n2,7,8,2,2,1\n")
    assert [one.plane for one in read(results, info)] == [(2, 1), (0, 1)]
    image = OutlinedImage("a", info, [outlined("a", POINTS, (2, 1))])
    (path,) = get_format("imagej").write(tmp_path, Template((Part("a", "points", 3),)), [image])
    assert ImagejRoi.fromfile(path)[0].position == (2 * 4 + 1) * 2 + 1 and read(path, info)[0].plane == (2, 1)


def test_splines_and_rounded_corners_keep_their_area(saved):
    spline = ImagejRoi.frompoints([(20, 20), (120, 20), (120, 120), (20, 120)])
    spline.roitype, spline.options = ROI_TYPE.POLYGON, spline.options | ROI_OPTIONS.SPLINE_FIT
    rounded = ImagejRoi(roitype=ROI_TYPE.RECT, left=20, top=20, right=120, bottom=120, rounded_rect_arc_size=80)
    areas = [abs(signed_area(read(saved("a.roi", roi.tobytes()))[0].points)) for roi in (spline, rounded)]
    assert areas == pytest.approx([15_232, 8_624], rel=0.003)


def test_each_point_of_a_roi_may_be_on_another_slice(saved):
    roi, stack = ImagejRoi.frompoints(POINTS[:, ::-1]), replace(IMAGE, stack_shape=(4,), axes="Z")
    roi.roitype, roi.counters, roi.counter_positions = ROI_TYPE.POINT, np.zeros(3, np.uint8), np.array([3, 1, 3])
    path = saved("a.roi", roi.tobytes())
    assert [(one.plane, len(one.points)) for one in read(path, stack)] == [((2,), 2), ((0,), 1)]
    assert_points(read(path, stack, volumes=True), np.column_stack([(2, 0, 2), POINTS]))


def test_a_models_roi_that_a_person_has_edited_counts_as_corrected(saved, tmp_path):
    image = OutlinedImage("a", IMAGE, [outlined("a", POINTS, origin="proposal")])
    (roi,) = ImagejRoi.fromfile(get_format("imagej").write(tmp_path, Template((Part("a", "closed", 3),)), [image])[0])
    assert read(saved("a.roi", roi.tobytes()))[0].origin == "proposal"
    roi.subpixel_coordinates = roi.subpixel_coordinates + np.float32([(2, 0), (0, 0), (0, 0)])
    assert read(saved("a.roi", roi.tobytes()))[0].origin == "corrected"
