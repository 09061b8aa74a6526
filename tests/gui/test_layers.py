from functools import partial

import dask.array as da
import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers._source import layer_source
from numpy.testing import assert_allclose, assert_array_equal

from napari_asm.core.search.stage import Box
from napari_asm.gui import project_actions, projects
from napari_asm.gui.segmenter import Segmenter
from napari_asm.gui.viewer.layer_cases import OpenLayer
from napari_asm.io.model.file import save_model
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk, mouse, run_until_idle

LAYERS = {
    "plain": lambda image: (image, {}),
    "placed": lambda image: (image, {"scale": (0.3, 0.3), "translate": (50, -20), "rotate": 25}),
    "affine": lambda image: (image, {"affine": [[0, 2, 5], [2, 0, 9], [0, 0, 1]]}),
    "rgb": lambda image: (np.dstack([image] * 3), {"rgb": True}),
    "multiscale": lambda image: ([image, image[::2, ::2]], {"multiscale": True}),
    "lazy": lambda image: (da.from_array(image, chunks=64), {}),
}


def segment(viewer, layer, model):
    segmenter = Segmenter.of(viewer)
    segmenter.use(model, "bones")
    segmenter.jobs.attempt(partial(segmenter.segment, layer))
    run_until_idle(segmenter)
    return segmenter


@pytest.mark.parametrize("kind", LAYERS)
def test_the_result_lies_on_any_kind_of_layer(kind, model, sample):
    viewer, (data, options) = ViewerModel(), LAYERS[kind](sample.images[7])
    layer, expected = viewer.add_image(data, **options), model.fit(sample.images[7])
    viewer.dims.transpose()
    segmenter = segment(viewer, layer, model)
    assert segmenter.player.playing
    segmenter.player.finish()
    segmenter.tick()
    segmenter.add_labels()
    shapes, labels = segmenter.result[-1], viewer.layers[-1]
    assert shapes.visible
    assert_allclose(np.concatenate(shapes.data), expected.landmarks, atol=1e-3)
    assert_array_equal(labels.data, expected.labels())
    for result in (shapes, labels):
        assert_allclose(result.data_to_world((10, 30)), layer.data_to_world((10, 30)))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_plane_on_screen_is_segmented_whatever_the_axis_order(axis, model, sample):
    viewer, scale = ViewerModel(), np.insert([0.5, 0.5], axis, 3)
    layer = viewer.add_image(np.stack(sample.images[5:9], axis), scale=scale, translate=(6, 6, 6), rgb=False)
    viewer.dims.order = (axis, *(other for other in range(3) if other != axis))
    viewer.dims.set_point(axis, 6 + 3 * 2)
    segmenter = segment(viewer, layer, model)
    expected = np.insert(model.fit(sample.images[7]).landmarks, axis, 2, axis=1)
    assert_allclose(np.concatenate(segmenter.result[-1].data), expected, atol=1e-3)
    segmenter.add_labels()
    inside = layer.data_to_world(expected[-16:].mean(axis=0))
    assert viewer.layers[-1].data[tuple(np.round(viewer.layers[-1].world_to_data(inside)).astype(int))] == 2


def test_what_cannot_be_segmented_is_explained(model, sample, tmp_path):
    viewer = ViewerModel()
    layer = viewer.add_image(np.stack(sample.images[:3]))
    viewer.dims.ndisplay = 3
    segmenter = segment(viewer, layer, model)
    assert "2-D display" in segmenter.jobs.notice
    (tmp_path / "bad.asm").write_text("no model")
    segmenter.load(tmp_path / "bad.asm")
    run_until_idle(segmenter)
    assert "bad.asm" in segmenter.jobs.notice and segmenter.model is model


def test_a_box_starts_the_search_without_a_project(model, sample):
    viewer = ViewerModel()
    segmenter = segment(viewer, layer := viewer.add_image(sample.images[7], scale=(2, 2)), model)
    segmenter.point_at(layer)
    list(mouse(viewer, segmenter.overlays.plane, [(30, 40), (170, 150)]))
    run_until_idle(segmenter)
    expected = model.fit(sample.images[7], start=Box((30, 40), (170, 150))).landmarks
    assert_allclose(segmenter.result[0].data, expected)


def from_layers(viewer, folder):
    layers = [OpenLayer.of(viewer, layer) for layer in viewer.layers]
    return projects.from_layers(layers, folder, lambda *_: None)


def test_a_project_from_layers_keeps_pixels_and_scale(sample, folder, tmp_path):
    viewer, image = ViewerModel(), sample.images[0]
    viewer.add_image(np.dstack([image, image // 2, image]), name="a/b", scale=(0.2, 0.4), units="um", rotate=30)
    viewer.add_image([da.from_array(image.T), image.T[::2, ::2]], name="lazy", multiscale=True)
    with layer_source(path=str(folder / "images" / "bone_003.png")):
        viewer.add_image(sample.images[3])
    project = from_layers(viewer, tmp_path / "new")
    colour, lazy, file = project.cases()
    assert (colour.pixel_size, colour.unit, lazy.pixel_size) == (pytest.approx((0.2, 0.4)), "um", None)
    assert_array_equal(project.load_plane(colour)[..., 1], image // 2)
    assert_array_equal(project.load_plane(lazy), image.T)
    assert project.image_path(file) == folder / "images" / "bone_003.png"


def test_stacks_go_plane_by_plane_and_carry_an_outline_on(model, sample, tmp_path):
    viewer = ViewerModel()
    viewer.add_image(np.stack([np.roll(sample.images[7], 2 * n, axis=1) for n in range(5)]), scale=(4, 1, 1))
    project = from_layers(viewer, tmp_path / "stack")
    desk = Desk(viewer).open(project.path)
    viewer.dims.set_point(0, 3)
    desk.settle()
    assert desk.session.editor.case.plane == (3,)
    desk.draw([[50, 50], [50, 150], [150, 150]])
    assert [case.status for case in open_project(project.path).cases()] == ["empty"] * 3 + ["proposed", "empty"]
    desk.key("Control-Z")
    save_model(model, tmp_path / "m.asm")
    desk.do(lambda session: session.teacher.load(tmp_path / "m.asm"))
    desk.key("W")
    desk.key("Enter")
    desk.do(lambda session: session.open(project.case_ids[0]))
    assert viewer.dims.point[0] == 0
    start = desk.session.editor.draft.shape
    kept = [case.revision for case in project.cases()][3:]
    desk.do(partial(project_actions.carry_on, whole_stack=True))
    cases = list(project.cases())
    for case in cases[1:3]:
        start = model.fit(project.load_plane(case), start=start).landmarks
        assert_allclose(case.annotation.shape(model.template), start)
    assert [case.revision for case in cases[3:]] == kept


@pytest.mark.parametrize("transposed", [False, True])
def test_a_project_opens_in_full_view_beside_a_larger_stack(folder, transposed):
    viewer = ViewerModel()
    stack = viewer.add_image(np.zeros((3, 900, 700)))
    viewer.dims.order = (0, 2, 1) if transposed else (1, 0, 2)
    desk, camera = Desk(viewer).open(folder), viewer.scene.camera
    assert not desk.session.problem and not stack.visible
    assert camera.center[-2:] == (99.5, 99.5) and 200 * camera.zoom == pytest.approx(0.95 * min(viewer.canvas.size))
