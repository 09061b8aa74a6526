"""File > Open and File > Save, through the plugin's manifest."""

import napari
import numpy as np
import pytest
import SimpleITK as sitk
from napari.components import ViewerModel
from npe2 import PluginManifest
from PIL import Image

from napari_asm.core.errors import InputError
from napari_asm.gui.plugin.layer_io import annotation_reader, image_reader, write_layers
from tests.io.annotations.examples import POINTS, TEXTS
from tests.support.dicom_files import write_series


@pytest.fixture
def viewer(monkeypatch, npe2pm):
    npe2pm.register(PluginManifest.from_distribution("napari-asm"))
    viewer = ViewerModel()
    monkeypatch.setattr(napari, "current_viewer", lambda: viewer)
    return viewer


def vertices(layer):
    return np.concatenate([np.atleast_2d(item) for item in layer.data])


@pytest.mark.parametrize("name", sorted(set(TEXTS) - {"napari"}))
def test_opening_an_annotation_brings_the_image_beside_it(viewer, tmp_path, name):
    Image.new("L", (200, 100)).save(tmp_path / "a.png")
    (path := tmp_path / TEXTS[name][0]).write_text(TEXTS[name][1])
    image, drawn = viewer.open(path, plugin="napari-asm")
    assert image.data.shape == (100, 200)
    np.testing.assert_allclose(vertices(drawn), POINTS, atol=1e-4)


@pytest.mark.parametrize("suffix", [".mrk.json", ".zip"])
def test_shapes_drawn_in_world_units_are_saved_on_their_slice(viewer, tmp_path, suffix):
    write_series(tmp_path / "series", np.zeros((3, 100, 200), np.uint16))
    (image,) = viewer.open(tmp_path / "series", plugin="napari-asm")
    assert tuple(image.scale) == pytest.approx((4, 0.75, 0.5))
    pixels = np.column_stack([np.full(3, 2), POINTS])
    shapes = viewer.add_shapes([pixels * image.scale], shape_type="polygon", features={"part": ["wall"]})
    (path,) = napari.save_layers(str(tmp_path / f"drawn{suffix}"), [shapes], plugin="napari-asm")
    (back,) = viewer.open(path, plugin="napari-asm")
    np.testing.assert_allclose(vertices(back), pixels, atol=1e-3)
    assert list(back.features["part"]) == ["wall"] and tuple(back.scale) == tuple(image.scale)


@pytest.mark.parametrize("suffix", [".tps", ".pts", ".csv"])
def test_points_come_back(viewer, tmp_path, suffix):
    viewer.add_image(np.zeros((100, 200)))
    (path,) = viewer.add_points(POINTS).save(str(tmp_path / f"a{suffix}"), plugin="napari-asm")
    np.testing.assert_allclose(vertices(viewer.open(path, plugin="napari-asm")[0]), POINTS, atol=1e-4)


def test_points_in_space_come_back_on_their_volume(viewer, tmp_path):
    write_series(tmp_path / "series", np.zeros((9, 100, 200), np.uint16))
    (image,) = viewer.open(tmp_path / "series", plugin="napari-asm")
    voxels = np.column_stack([(1.25, 4, 7.5), POINTS])
    (path,) = viewer.add_points(voxels * image.scale).save(str(tmp_path / "a.mrk.json"), plugin="napari-asm")
    np.testing.assert_allclose(vertices(viewer.open(path, plugin="napari-asm")[0]), voxels, atol=1e-4)


def test_a_dicom_file_needs_no_suffix_and_channels_become_layers(viewer, tmp_path):
    path = write_series(tmp_path / "series", np.zeros((1, 10, 20), np.uint16))[0].rename(tmp_path / "IM0001")
    assert viewer.open(path, plugin="napari-asm")[0].data.shape == (10, 20)
    two = sitk.GetImageFromArray(np.zeros((3, 10, 20, 2), np.float32), isVector=True)
    two.SetSpacing((0.5, 0.75, 4))
    sitk.WriteImage(two, tmp_path / "two.mha")
    layers = viewer.open(tmp_path / "two.mha", plugin="napari-asm")
    assert [(layer.data.shape, tuple(layer.scale)) for layer in layers] == [((3, 10, 20), (4, 0.75, 0.5))] * 2


def test_labels_become_a_segmentation(viewer, tmp_path):
    viewer.add_image(np.zeros((100, 200)))
    labels = np.zeros((100, 200), int)
    labels[20:40, 50:90] = 7
    (path,) = write_layers(str(tmp_path / "a.seg.nrrd"), [viewer.add_labels(labels).as_layer_data_tuple()])
    (back,) = viewer.open(path, plugin="napari-asm")
    assert list(back.features["part"]) == ["label_7"]
    assert vertices(back).min(axis=0) == pytest.approx((19.5, 49.5), abs=0.1)


def test_other_files_are_left_to_other_readers_and_a_flip_is_never_guessed(viewer, tmp_path):
    for name, text in TEXTS["napari"], ("b.json", "{}"), TEXTS["tps"]:
        (tmp_path / name).write_text(text)
    assert annotation_reader(str(tmp_path / "a.csv")) is annotation_reader(str(tmp_path / "b.json")) is None
    assert image_reader(str(tmp_path)) is None
    with pytest.raises(InputError, match="open that first"):
        annotation_reader(str(tmp_path / "a.TPS"))(str(tmp_path / "a.TPS"))
