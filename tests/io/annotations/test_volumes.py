"""Label volumes, points in space and meshes."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import SimpleITK as sitk
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.shapes.meshes import mesh_of
from napari_asm.core.shapes.template import Part, Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import OutlinedImage
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info
from tests.io.annotations.examples import assert_points, outlined, read
from tests.support.dicom_files import OBLIQUE

SIZE, VOXEL = (9, 14, 17), (3.0, 0.75, 0.5)
LABELS = np.zeros(SIZE, np.uint8)
LABELS[2:6, 3:9, 4:10], LABELS[3:7, 5:11, 10:14] = 1, 2
POINTS = np.array([(1.5, 2, 3), (np.nan,) * 3, (7, 11.25, 4), (3, 5, 15)])


def volume(array):
    """Oblique and left-handed."""
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(VOXEL[::-1])
    image.SetOrigin((10, -20, 30))
    image.SetDirection((OBLIQUE * (1, 1, -1)).ravel().tolist())
    return image


@pytest.fixture(scope="module")
def info(tmp_path_factory):
    sitk.WriteImage(volume(np.zeros(SIZE, np.int16)), path := tmp_path_factory.mktemp("volume") / "a.nii.gz")
    return read_info(path)


@pytest.fixture(scope="module")
def organs():
    meshes = [mesh_of(Voxels.of(label == LABELS)) for label in (1, 2)]
    parts = (Part(name, "surface", len(v), faces=f) for name, (v, f) in zip(("Läsion 5%50", "b"), meshes, strict=True))
    return Template(tuple(parts), 3), np.concatenate([vertices for vertices, _ in meshes])


def labels_of(specimen):
    return sum(number * trace.voxels.dense(SIZE) for number, trace in enumerate(specimen.traces, 1))


@pytest.mark.parametrize("suffix", [".nii.gz", ".seg.nrrd"])
@settings(max_examples=12)
@given(order=st.sampled_from(list(permutations(range(3)))), flips=st.tuples(*[st.booleans()] * 3))
def test_labels_in_any_storage_order_give_the_same_voxels(tmp_path, info, suffix, order, flips):
    cropped = volume(LABELS)[2:15, 1:12, 1:8]
    sitk.WriteImage(sitk.PermuteAxes(sitk.Flip(cropped, flips), order), tmp_path / f"a{suffix}")
    (specimen,) = read(tmp_path / f"a{suffix}", info, volumes=True)
    assert [trace.name for trace in specimen.traces] == ["label_1", "label_2"]
    np.testing.assert_array_equal(labels_of(specimen), LABELS)


@pytest.mark.parametrize("factor", [1, 1000])
def test_labels_of_an_image_in_microns_may_be_in_millimetres_or_have_lost_the_unit(tmp_path, info, factor):
    in_microns = replace(info, placement=Geometry(np.diag([factor, factor, factor, 1]) @ info.geometry.matrix, "um"))
    sitk.WriteImage(volume(LABELS)[2:15], tmp_path / "a.nrrd")
    np.testing.assert_array_equal(labels_of(read(tmp_path / "a.nrrd", in_microns, volumes=True)[0]), LABELS)


@pytest.mark.parametrize("name", ["mask", "slicer-seg"])
def test_surfaces_come_back_as_their_voxels(tmp_path, info, organs, name):
    template, shape = organs
    image = OutlinedImage("a", info, [outlined("a", shape, (), info.voxel_size, "mm", "proposal")])
    (path,) = get_format(name).write(tmp_path, template, [image])
    (specimen,) = read(path, info, volumes=True)
    np.testing.assert_array_equal(labels_of(specimen), LABELS)
    written = sitk.ReadImage(path)
    assert specimen.origin == "proposal" and written.GetDirection() == pytest.approx(
        volume(LABELS).GetDirection(), abs=1e-5
    )
    if name == "slicer-seg":
        assert specimen.traces[0].name == "Läsion 5%50" and "Name:=Läsion 5%50\n".encode() in path.read_bytes()


def test_meshes_are_in_lps_millimetres_and_wound_outward(tmp_path, info, organs):
    template, shape = organs
    paths = get_format("ply").write(tmp_path, template, [OutlinedImage("a", info, [outlined("a", shape)])])
    mesh, first = trimesh.load(paths[1], process=False), shape[template.slices[1]][0]
    assert paths[1].name == "a_b.ply" and b"comment SPACE=LPS" in paths[1].read_bytes() and mesh.is_watertight
    assert mesh.volume == pytest.approx(np.prod(VOXEL) * (LABELS == 2).sum(), rel=0.1)
    assert mesh.vertices[0] == pytest.approx(
        volume(LABELS).TransformContinuousIndexToPhysicalPoint(first[::-1]), abs=1e-3
    )


@pytest.mark.parametrize("name", ["csv", "table", "slicer", "tps"])
def test_points_in_space_come_back(tmp_path, info, name):
    image = OutlinedImage("a", info, [outlined("a", POINTS, (), info.voxel_size, "mm")])
    (path,) = get_format(name).write(tmp_path, Template((Part("marks", "points", 4),), 3), [image])
    assert_points(read(path, info, volumes=True), POINTS)
    with pytest.raises(InputError, match="3-D") as refusal:
        read(path, info)
    assert refusal.value.option == "volumes"
    if name == "csv":
        header, first = (line.split(",") for line in path.read_text().splitlines()[:2])
        expected = volume(LABELS).TransformContinuousIndexToPhysicalPoint(POINTS[0, ::-1])
        assert header == ["part", "x", "y", "z"] and list(map(float, first[1:])) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["table", "slicer", "tps"])
def test_a_voxel_size_that_the_file_lacks_goes_along(tmp_path, name):
    info = ImageInfo(SIZE[1:], SIZE[:1])
    image = OutlinedImage("a", info, [outlined("a", POINTS, (), (30.0, 7.5, 5.0), "um")])
    (path,) = get_format(name).write(tmp_path, Template((Part("marks", "points", 4),), 3), [image])
    assert_points(read(path, info, volumes=True), POINTS)


@pytest.mark.parametrize("name", ["mask", "slicer-seg"])
@pytest.mark.parametrize("undecided", [(), ((0,),)])
def test_frames_in_time_keep_their_place(tmp_path, info, organs, name, undecided):
    film = replace(info, stack_shape=(3, SIZE[0]), axes="TZ", path=None)
    image = OutlinedImage("a", film, [outlined("a", organs[1], (2,))], frozenset(undecided))
    paths = get_format(name).write(tmp_path, organs[0], [image])
    (specimen,) = (one for path in paths for one in read(path, film, volumes=True))
    np.testing.assert_array_equal(labels_of(specimen), LABELS)
    assert specimen.plane == (2,) or (specimen.plane is None and paths[-1].name.startswith("a_plane2."))
    assert len(paths) == (1 if name == "mask" and not undecided else 3 - len(undecided))


def test_a_format_of_planes_refuses_surfaces(tmp_path, organs):
    with pytest.raises(InputError, match=r"imagej cannot hold 3-D outlines; choose from: csv, .*ply"):
        get_format("imagej").write(tmp_path, organs[0], [])
