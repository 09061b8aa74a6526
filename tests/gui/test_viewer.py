"""napari's side of the view, on a viewer with no window."""

from functools import partial
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from napari.components import ViewerModel
from napari.layers._source import layer_source
from napari.utils.key_bindings import coerce_keybinding
from numpy.testing import assert_allclose, assert_array_equal

from napari_asm.core.search.stage import Box
from napari_asm.editing.project import sources
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.plugin.samples import open_organs
from napari_asm.gui.viewer.contrast import first_window
from napari_asm.gui.viewer.layer_cases import image_to_segment, open_images
from napari_asm.gui.viewer.view import NapariView
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk

SQUARE = np.array([[50.0, 50], [50, 150], [150, 150], [150, 50]])
LAYERS = {
    "placed": lambda image: (image, {"scale": (0.3, 0.3), "translate": (50, -20), "rotate": 25}),
    "affine": lambda image: (image, {"affine": [[0, 2, 5], [2, 0, 9], [0, 0, 1]]}),
    "rgb": lambda image: (np.dstack([image] * 3), {"rgb": True}),
    "lazy pyramid": lambda image: ([da.from_array(image, chunks=64), image[::2, ::2]], {"multiscale": True}),
}


class ViewerDesk(Desk):
    """napari's own callbacks get made-up mouse events."""

    def __init__(self, front=Workbench, viewer=None):
        self.viewer = viewer or ViewerModel()
        super().__init__(NapariView(self.viewer, front).front)
        self.layers = self.viewer.layers

    def drag(self, *path, button=1):
        event, plane = SimpleNamespace(button=button, modifiers=(), handled=False), self.view.plane
        ours = [
            callback(self.viewer, event)
            for callback in self.viewer.mouse_drag_callbacks
            if "_asm" in callback.__module__
        ]
        for kind, point in [("press", path[0]), *(("move", point) for point in path[1:]), ("release", path[-1])]:
            event.type, event.position = f"mouse_{kind}", plane.layer.data_to_world(plane.embed(np.array(point, float)))
            event.pos = np.array(event.position)[:-3:-1] * self.viewer.scene.camera.zoom
            for callback in ours:
                next(callback, None)
        self.settle()

    def draw(self, contour, kind="polygon"):
        self.view.shapes_layer().add(self.view.plane.embed(np.asarray(contour, float)), shape_type=kind)
        self.settle()

    def segment(self, model, layer):
        if self.bench.model is not model:
            self.bench.use(model, "bones")
        self.do(lambda segmenter: segmenter.segment(image_to_segment(segmenter, layer)))
        self.jobs.failed or self.key("Escape")
        return self


@pytest.fixture
def desk(folder):
    desk = ViewerDesk().open(folder)
    desk.go("bone_006")
    return desk


def pin(desk, landmark=3):
    held = desk.draft.shape[landmark]
    desk.drag(held, held + 5)
    return held + 5


def pins_on_disk(folder):
    return [pin.position for pin in open_project(folder).case("bone_006").annotation.pins]


def project_of(viewer, folder, **options):
    return sources.from_images(open_images(viewer), folder, lambda *_: None, **options)


def test_renaming_reordering_and_moving_layers_changes_nothing(desk, folder):
    for number, layer in enumerate(desk.layers):
        layer.name = f"mine {number}"
    desk.layers.reverse()
    image, shapes = desk.view.plane.layer, desk.view.shapes_layer()
    image.rotate, image.translate, shapes.scale = 30, (40, -7), (3, 3)
    target = pin(desk)
    assert_allclose(pins_on_disk(folder), [target])
    assert_allclose(shapes.data_to_world(shapes.data[0][3]), image.data_to_world(target), atol=1e-3)


def test_deleted_or_covered_layers_stop_the_editing_and_come_back_with_the_work(desk, folder):
    target = pin(desk)
    spoilers = [partial(desk.layers.remove, name) for name in ("bone_006", "outline", "guides")]
    for spoil in (*spoilers, desk.layers.clear, partial(desk.viewer.add_image, np.zeros((200, 200)))):
        spoil()
        desk.settle()
        pin(desk, 20)
        desk.key("Enter")
        assert desk.session.problem and open_project(folder).case("bone_006").status == "draft"
        desk.run("show_again")
        assert not desk.session.problem
        assert_allclose(desk.view.shapes_layer().data[0][3], target, atol=1e-4)
    assert_allclose(pins_on_disk(folder), [target])


def test_delete_on_a_landmark_puts_it_back(desk):
    points, revision = desk.layers["landmarks"], desk.session.case.revision
    before, points.selected_data = points.data.copy(), {0, 5}
    points.remove_selected()
    desk.settle()
    assert_array_equal(points.data, before)
    assert desk.session.case.revision == revision


def test_a_rubber_band_after_a_search_is_drawn_and_used(desk, sample):
    desk.key("W")
    desk.do(lambda session: session.watch(lambda player: player.finish()))
    desk.run("scale")
    desk.drag([10, 10], [20, 20], [40, 50])
    assert np.isclose(desk.layers["guides"].data, [[10, 10], [30, 40]]).all(axis=(1, 2)).any()
    desk.key("H")
    desk.drag([30, 40], [100, 100], [170, 150])
    assert_allclose(
        desk.draft.shape, desk.session.model.fit(sample.images[6], start=Box((30, 40), (170, 150))).landmarks
    )


def test_napari_s_own_tools_draw_reshape_and_remove_parts(empty_folder):
    desk = ViewerDesk().open(empty_folder)
    shapes = desk.view.shapes_layer()
    assert shapes.mode == "add_polygon"
    desk.draw(SQUARE)
    desk.draw([[10, 10], [10, 50], [30, 50], [30, 10]], "ellipse")
    assert_allclose(np.hypot(*((desk.draft.shape[40:] - (20, 30)) / (10, 20)).T), 1, atol=0.01)
    assert len({tuple(colour) for colour in shapes.edge_color}) == 2
    shapes.data = [SQUARE + 7, shapes.data[1]]
    desk.settle()
    assert_allclose(desk.draft.shape[:40].min(axis=0), 57)
    shapes.selected_data = {0}
    shapes.remove_selected()
    desk.settle()
    assert open_project(empty_folder).template.n_landmarks == len(desk.draft.shape) < 40


def test_a_polygon_that_napari_cannot_fill_is_shown_as_a_closed_path(desk, monkeypatch, tmp_path):
    monkeypatch.setattr("bermuda.triangulate_polygons_with_edge", lambda _: 1 / 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    pin(desk, 35)
    ossicle = desk.draft.shape[32:]
    assert_allclose(desk.layers["outline"].data[1], [*ossicle, ossicle[0]], atol=1e-4)


def test_keys_are_borrowed_only_while_a_project_is_open(folder):
    viewer, own = ViewerModel(), lambda _: None
    viewer.bind_key("J", own)
    desk = ViewerDesk(viewer=viewer).open(folder)
    viewer.keymap[coerce_keybinding("Down")](viewer)
    desk.settle()
    assert desk.session.case.id == "bone_001" and viewer.keymap[coerce_keybinding("J")] is own
    desk.bench.close()
    assert list(viewer.keymap.values()) == [own] and not viewer.layers


def test_the_first_window_ignores_padding_and_bright_spots():
    pixels = np.random.default_rng(0).uniform(100, 300, (300, 300))
    pixels[:100], pixels[200, :100] = -2000, 4000
    assert first_window(pixels) == pytest.approx((100, 300), abs=3)


def test_a_right_drag_sets_the_window_for_every_case_until_it_is_reset(desk):
    image = desk.view.plane.layer
    low, high = image.contrast_limits
    desk.drag([100, 20], [80, 60], button=2)
    chosen = image.contrast_limits
    assert np.ptp(chosen) > high - low and np.mean(chosen) < (low + high) / 2
    desk.key("J")
    assert image.contrast_limits == chosen
    desk.key("U")
    desk.drag([100, 20])
    assert desk.view.window is None and image.contrast_limits != chosen


@pytest.mark.parametrize("kind", LAYERS)
def test_the_result_lies_on_any_kind_of_layer(kind, model, sample):
    desk, (data, options) = ViewerDesk(Segmenter), LAYERS[kind](sample.images[7])
    layer, expected = desk.viewer.add_image(data, **options), model.fit(sample.images[7])
    desk.viewer.dims.transpose()
    desk.segment(model, layer).run("labels")
    shapes, labels = desk.view.shapes_layer(), desk.layers[-1]
    assert shapes.visible
    assert_allclose(np.concatenate(shapes.data), expected.landmarks, atol=1e-3)
    assert_array_equal(labels.data, expected.labels())
    for result in (shapes, labels):
        assert_allclose(result.data_to_world((10, 30)), layer.data_to_world((10, 30)))


@pytest.mark.parametrize("axis", [0, 2])
def test_the_plane_on_screen_is_segmented_and_earlier_ones_are_kept(axis, model, sample):
    desk, scale = ViewerDesk(Segmenter), np.insert([0.5, 0.5], axis, 3)
    layer = desk.viewer.add_image(
        np.stack(sample.images[5:9], axis), name="s", scale=scale, translate=(6, 6, 6), rgb=False
    )
    desk.viewer.dims.order = (axis, *(other for other in range(3) if other != axis))
    for index in (1, 2):
        desk.viewer.dims.set_point(axis, 6 + 3 * index)
        desk.segment(model, layer)
    for index, shapes in ((1, desk.layers["s outline"]), (2, desk.view.shapes_layer())):
        expected = np.insert(model.fit(sample.images[5 + index]).landmarks, axis, index, axis=1)
        assert_allclose(np.concatenate(shapes.data), expected, atol=1e-3)
    desk.run("labels")
    inside = layer.data_to_world(expected[-16:].mean(axis=0))
    assert desk.layers[-1].data[tuple(np.round(desk.layers[-1].world_to_data(inside)).astype(int))] == 2


def test_the_workbenchs_own_layer_is_segmented_at_its_cases_pixel_size(desk, model):
    segment = ViewerDesk(Segmenter, desk.viewer).segment(model, desk.view.plane.layer)
    assert (segment.session.image.pixel_size, segment.session.image.unit) == ((0.5, 0.5), "mm")
    assert segment.session.measuring.readings == desk.session.measuring.readings
    pin(segment)
    assert segment.draft.annotation.pins and not desk.draft.annotation.pins


def test_the_case_lies_under_the_users_labels_and_beside_other_layers_in_their_unit(desk):
    image = desk.view.plane.layer
    desk.viewer.add_image(np.zeros((9, 9)), units="cm", visible=False)
    desk.settle()
    assert (image.scale.tolist(), str(image.units[0])) == ([0.05, 0.05], "centimeter")
    labels = desk.viewer.add_labels(np.zeros((200, 200), np.uint8), scale=(2, 2), translate=(5, 9), units="cm")
    desk.settle()
    for layer in (image, desk.view.shapes_layer()):
        assert_allclose(layer.data_to_world((3, 4)), labels.data_to_world((3, 4)))


def test_labels_follow_an_edit_with_napari_s_tools(model, sample):
    desk = ViewerDesk(Segmenter)
    desk.segment(model, desk.viewer.add_image(sample.images[7]))
    shapes = desk.view.shapes_layer()
    shapes.data = [(shapes.data[0], "path"), (shapes.data[1] + 20, "polygon")]
    desk.run("labels")
    before = np.argwhere(model.fit(sample.images[7]).labels() == 2).mean(axis=0)
    assert_allclose(np.argwhere(desk.layers[-1].data == 2).mean(axis=0), before + 20, atol=0.3)


def test_a_rolled_volume_has_its_files_spacing_and_direction(model, tmp_path):
    voxels = np.random.default_rng(0).integers(0, 99, (20, 30, 40)).astype(np.int16)
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing((0.8, 0.5, 2.0))
    image.SetDirection((-1, 0, 0, 0, 1, 0, 0, 0, 1))
    sitk.WriteImage(image, tmp_path / "ct.nrrd")
    desk = ViewerDesk(Segmenter)
    desk.bench.use(model, "bones")
    with layer_source(path=str(tmp_path / "ct.nrrd")):
        layer = desk.viewer.add_image(voxels)
    desk.viewer.dims.order = (1, 0, 2)
    plane = image_to_segment(desk.bench, layer)
    assert (plane.pixel_size, plane.unit, plane.direction) == ((2.0, 0.8), "mm", "SR")
    case = next(project_of(desk.viewer, tmp_path / "coronal").cases())
    assert (case.pixel_size, case.direction, case.slice_axis) == ((2.0, 0.8), "SR", 1)
    typed = Desk().open(tmp_path / "coronal")
    typed.do(lambda session: session.set_pixel_size((5, 3, 1), "mm", everywhere=False))
    assert (typed.session.case.slice_spacing, typed.session.case.pixel_size) == (5, (3, 1))
    [volume] = project_of(desk.viewer, tmp_path / "whole", volumes=True).cases()
    assert dict(zip(volume.direction, volume.pixel_size, strict=True)) == {"S": 2.0, "P": 0.5, "R": 0.8}


@pytest.mark.parametrize("split", [False, True])
def test_channels_are_one_image(split, sample, tmp_path):
    channels, viewer = np.stack(sample.images[:2]), ViewerModel()
    tifffile.imwrite(tmp_path / "two.tif", channels, imagej=True, metadata={"axes": "CYX"})
    with layer_source(path=str(tmp_path / "two.tif")):
        viewer.add_image(channels, channel_axis=0 if split else None)
    project = project_of(viewer, tmp_path / "new")
    [case] = project.cases()
    assert_array_equal(project.load_plane(case), np.dstack(channels))
    assert ViewerDesk().open(project.path).view.plane.layer.data.shape == (200, 200, 3)


def test_a_project_from_layers_keeps_pixels_and_scale(sample, folder, tmp_path):
    viewer, image = ViewerModel(), sample.images[0]
    viewer.add_image(np.dstack([image, image // 2, image]), name="a/b", scale=(0.2, 0.4), units="um", rotate=30)
    viewer.add_image([da.from_array(image.T), image.T[::2, ::2]], name="lazy", multiscale=True)
    with layer_source(path=str(folder / "images" / "bone_003.png")):
        viewer.add_image(sample.images[3])
    project = project_of(viewer, tmp_path / "new")
    colour, lazy, file = project.cases()
    assert (colour.pixel_size, colour.unit, lazy.pixel_size) == (pytest.approx((0.2, 0.4)), "um", None)
    assert_array_equal(project.load_plane(colour)[..., 1], image // 2)
    assert_array_equal(project.load_plane(lazy), image.T)
    assert project.image_path(file) == folder / "images" / "bone_003.png"


def test_the_sliders_move_between_a_stacks_cases(sample, tmp_path):
    viewer = ViewerModel()
    viewer.add_image(np.stack(sample.images[:5]), scale=(4, 1, 1), units="mm")
    project = project_of(viewer, tmp_path / "stack")
    desk = ViewerDesk(viewer=viewer).open(project.path)
    viewer.dims.set_point(0, 12)
    desk.settle()
    desk.draw(SQUARE)
    assert [case.status for case in open_project(project.path).cases()] == ["empty"] * 3 + ["draft", "empty"]
    desk.go(project.case_ids[0])
    assert viewer.dims.point[0] == 0
    desk.run("view_3d")
    assert viewer.dims.ndisplay == 3 and desk.layers[-1].data.any(axis=(1, 2)).tolist() == [0, 0, 0, 1, 0]
    desk.run("view_3d")
    assert viewer.dims.ndisplay == 2 and not desk.session.problem


def test_a_sample_volume_is_drawn_on_in_two_directions_and_shown_as_a_surface(tmp_path):
    viewer = ViewerModel()
    data, options, _ = open_organs()[-2]
    viewer.add_image(data, **options)
    desk = ViewerDesk(viewer=viewer).open(project_of(viewer, tmp_path / "organs", volumes=True).path)
    assert desk.session.case.pixel_size == (3, 1.5, 1.5) and desk.view.slice == (0, 16)
    desk.draw(np.insert(SQUARE / 5 + 10, 0, 16, axis=1))
    desk.run("view_sagittal")
    assert desk.view.slice == (2, 30) and not desk.layers["outline"].nshapes and desk.layers["guides"].visible
    desk.draw([(10, 20, 30), (10, 40, 30), (22, 40, 30), (22, 20, 30)])
    desk.run("view_3d")
    vertices = desk.layers["surface"].vertices
    assert_allclose([vertices.min(axis=0), vertices.max(axis=0)], [(10, 20, 20), (22, 40, 40)], atol=2.5)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_project_opens_in_full_view_beside_a_larger_stack(folder, transposed):
    viewer = ViewerModel()
    stack = viewer.add_image(np.zeros((3, 900, 700)))
    viewer.dims.order = (0, 2, 1) if transposed else (1, 0, 2)
    desk, camera = ViewerDesk(viewer=viewer).open(folder), viewer.scene.camera
    assert not desk.session.problem and not stack.visible
    assert camera.center[-2:] == (99.5, 99.5) and 200 * camera.zoom == pytest.approx(0.95 * min(viewer.canvas.size))
