import numpy as np
import pydicom
import pytest

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.contours import signed_area
from napari_asm.io.annotations import detect_format, is_annotation_file
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.images.read import read_info
from tests.io.annotations.dicom_examples import square, write_rtstruct, write_seg
from tests.io.annotations.examples import read
from tests.support.dicom_files import write_series

SIZE = (7, 41, 53)


@pytest.fixture
def info(tmp_path):
    write_series(tmp_path / "series", np.zeros(SIZE, np.uint16))
    return read_info(tmp_path / "series")


def block(slices, rows=slice(10, 20), cols=slice(15, 35)):
    mask = np.zeros(SIZE, bool)
    mask[slices, rows, cols] = True
    return mask


@pytest.mark.parametrize("corner", [(0, 0), (5, 8)])
@pytest.mark.parametrize("measures", [{}, {"SpacingBetweenSlices": 4}])
def test_segments_are_placed_by_their_frames_positions(tmp_path, info, corner, measures):
    masks = {"liver": block([0, 2, 6]), "lesion": block([2], slice(12, 30))}
    path = write_seg(tmp_path / "1-1", masks, corner, **measures)
    planes = {one.plane: [trace.name for trace in one.traces] for one in read(path, info, "mask")}
    assert planes == {(0,): ["liver"], (2,): ["liver", "lesion"], (6,): ["liver"]}
    (specimen,) = read(path, info, volumes=True)
    for trace in specimen.traces:
        np.testing.assert_array_equal(trace.voxels.dense(SIZE), masks[trace.name])


def test_a_structure_set_gives_outlines_or_a_surface_with_its_holes(tmp_path, info):
    wall = [square(1, 10, 15, 20), square(4, 10, 15, 20), square(4, 15, 20, 5)]
    path = write_rtstruct(tmp_path / "RS.1.2.dcm", {"wall": wall, "isocentre": [np.array([(2.5, 20, 30)])]})
    first, second = read(path, info)
    assert (first.plane, second.plane) == ((1,), (4,)) and "wall: holes were filled" in second.notes
    np.testing.assert_allclose(first.points, wall[0][:, 1:], atol=1e-4)
    assert [abs(signed_area(trace.points)) for trace in second.traces] == [pytest.approx(400, abs=0.01)]
    (specimen,) = read(path, info, volumes=True)
    expected = block([1, 4], slice(10, 30)) ^ block([4], slice(15, 20), slice(20, 25))
    np.testing.assert_array_equal(specimen.traces[0].voxels.dense(SIZE), expected)
    np.testing.assert_allclose(specimen.points, [(2.5, 20, 30)], atol=1e-4)
    assert "2 slices between" in specimen.notes[0]


def test_they_are_told_from_images_and_know_their_series(tmp_path, info):
    own, other = (write_seg(tmp_path / f"{uid}.dcm", {"a": block([1])}, series=uid) for uid in ("1.2.4", "1.2.5"))
    assert is_annotation_file(own) and not is_annotation_file(own, "rtstruct")
    assert not any(is_annotation_file(path) for path in (tmp_path / "series").iterdir())
    assert [detect_format(path).read(path, ReadOptions())[0].refers_to(info) for path in (own, other)] == [True, False]


def test_a_segmentation_of_another_study_is_refused(tmp_path, info):
    path = write_seg(tmp_path / "a.dcm", {"a": block([1])}, series="1.2.5")
    for file in [path, *(tmp_path / "series").iterdir()]:
        data = pydicom.dcmread(file)
        data.FrameOfReferenceUID = "1.7" if file == path else "1.8"
        data.save_as(file)
    with pytest.raises(InputError, match="another DICOM series"):
        read(path, info)
