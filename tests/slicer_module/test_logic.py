import os
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest
import slicer
import slicer.util

from ActiveShapeModelsLib.engine import Engine
from ActiveShapeModelsLib.grids import Grid, grid_of, labels_on, slice_in_view
from ActiveShapeModelsLib.logic import Logic
from ActiveShapeModelsLib.self_test import dice, generated_volume, segmentation_of


def centre_of(mask):
    return mask.to_world(np.argwhere(mask.voxels).mean(axis=0, keepdims=True))[0]


def points_of(node):
    return slicer.util.arrayFromMarkupsControlPoints(node, world=True)


def trained(screen, environment, folder, by_slice):
    """A model from one generated volume. The slice model sees only the egg's middle."""
    logic = Logic(screen.scene, Engine(environment, lambda question: True))
    volume, mask = generated_volume(screen.scene, 0)
    if by_slice:
        mask.voxels[:11] = mask.voxels[18:] = 0
    outline = segmentation_of(screen.scene, mask)
    screen.finish(logic, logic.add_example(folder, volume, [outline], screen.slice_node if by_slice else None))
    assert f"{7 if by_slice else 1} of" in logic.message
    screen.finish(logic, logic.train(folder))
    logic.close()
    for node in (volume, outline):
        screen.scene.RemoveNode(node)
    assert logic.model["ndim"] == (2 if by_slice else 3)
    return folder / "trained-in-slicer.asm"


@pytest.fixture(scope="module")
def plane_model(screen, environment, tmp_path_factory):
    return trained(screen, environment, tmp_path_factory.mktemp("planes"), by_slice=True)


@pytest.fixture(scope="module")
def volume_model(screen, environment, tmp_path_factory):
    return trained(screen, environment, tmp_path_factory.mktemp("volumes"), by_slice=False)


def segmented(screen, logic, model, volume, truth):
    screen.show(volume, centre_of(truth))
    screen.finish(logic, logic.load_model(model))
    screen.finish(logic, logic.segment(volume, screen.slice_node))
    (result,) = logic.results.values()
    return result


def drag(screen, logic, result, start, end):
    """Returns whether the outline followed before the mouse let go."""
    before = result.state["points"]
    screen.view.render()
    screen.mouse("MouseMoveEvent", start)
    screen.mouse("LeftButtonPressEvent", start)
    for share in (0.5, 1.0):
        screen.mouse("MouseMoveEvent", start + share * (end - start))
        screen.wait(logic)
    followed = result.state["points"] != before
    screen.picture(f"dragging-{logic.model['ndim']}d")
    screen.mouse("LeftButtonReleaseEvent", end)
    screen.wait(logic)
    return followed


def test_nothing_is_installed_unasked(screen, new_environment, tmp_path):
    questions = []
    logic = Logic(screen.scene, Engine(new_environment, questions.append))
    logic.run(logic.train(tmp_path))
    assert logic.failed and "Nothing was installed" in logic.message and len(questions) == 1
    assert not new_environment.folder.exists()


def test_the_set_up_is_ready_only_once_it_has_run_to_its_end(screen, new_environment, plane_model):
    logic = Logic(screen.scene, Engine(replace(new_environment, host_python="false"), lambda question: True))
    logic.run(logic.load_model(plane_model))
    screen.wait(logic)
    assert "Fetching the installer failed" in logic.message
    logic.engine.environment = new_environment
    logic.run(logic.load_model(plane_model))
    logic.cancel()
    assert not logic.is_busy and not new_environment.is_ready
    screen.finish(logic, logic.load_model(plane_model))
    logic.close()
    packages = {path.name.partition("-")[0] for path in new_environment.folder.glob("environment/**/*.dist-info")}
    assert logic.model["ndim"] == 2 and new_environment.is_ready
    assert "numba" in packages and "napari" not in packages and len(packages) <= 60


def test_an_oblique_slice_is_fitted_played_and_corrected(screen, logic, plane_model):
    volume, truth = generated_volume(screen.scene, 1)
    frames = set()
    logic.on_change = lambda: frames.update(nodes.state["points"] for nodes in logic.results.values())
    result = segmented(screen, logic, plane_model, volume, truth)
    screen.picture("oblique-slice")
    in_view = slice_in_view(Grid(truth.voxels * np.uint8(200), truth.matrix), screen.slice_node)
    assert dice(result.segmentation, Grid(in_view.voxels > 100, in_view.matrix)) > 0.95
    assert len(frames) > 3 and "egg area" in logic.report() and "mm²" in logic.report()
    curve = result.markups["egg"]
    before, report = points_of(curve), logic.report()
    np.testing.assert_allclose(before[:, 2], centre_of(truth)[2], atol=1e-6)

    target = before[5] + 0.25 * (before[5] - before.mean(axis=0))
    assert drag(screen, logic, result, before[5], target)
    screen.picture("pinned-2d")
    after = points_of(curve)
    assert np.linalg.norm(after[5] - target) < 0.3 and not curve.GetNthControlPointSelected(5)
    assert np.linalg.norm(after[4] - before[4]) > 0.3 and logic.report() != report
    screen.finish(logic, logic.undo())
    np.testing.assert_allclose(points_of(curve), before, atol=1e-6)
    assert "napari_asm" not in sys.modules


def test_a_native_slice_gives_voxels_on_the_volumes_grid(screen, logic, plane_model):
    volume, truth = generated_volume(screen.scene, 2, tilt=0)
    result = segmented(screen, logic, plane_model, volume, truth)
    found = labels_on(truth, result.segmentation)[0].voxels
    (number,) = np.flatnonzero(found.any(axis=(1, 2)))
    assert number == round(truth.to_index(centre_of(truth))[0])
    assert (found[number] != truth.voxels[number]).sum() < 0.06 * truth.voxels[number].sum()


def test_a_volume_is_found_in_any_storage_and_under_a_transform(screen, logic, volume_model):
    volume, truth = generated_volume(screen.scene, 3)
    stored = grid_of(volume)
    to_source = np.array([[0, 0, -1, 55], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
    shift = np.eye(4)
    shift[:3, 3] = 30, -12, 7
    slicer.util.updateVolumeFromArray(volume, np.ascontiguousarray(stored.voxels.transpose(2, 0, 1)[::-1]))
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(np.linalg.solve(shift, stored.matrix @ to_source)))
    transform = screen.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(shift))
    volume.SetAndObserveTransformNodeID(transform.GetID())
    result = segmented(screen, logic, volume_model, volume, truth)
    screen.picture("volume")
    assert dice(result.segmentation, truth) > 0.95
    millilitres = float(dict(result.state["measurements"])["egg volume"].split()[0])
    assert millilitres == pytest.approx(truth.voxels.sum() * 1.2 * 1.2 * 2.4 / 1000, rel=0.05)


def test_a_surface_follows_a_drag_and_a_click_and_spares_edited_segments(screen, logic, volume_model):
    volume, truth = generated_volume(screen.scene, 4)
    result = segmented(screen, logic, volume_model, volume, truth)
    handles, centre, edited = points_of(result.markups["egg"]), centre_of(truth), result.segmentation
    start = handles[np.abs(handles[:, 2] - centre[2]).argmin()]
    screen.slice_node.JumpSliceByOffsetting(*start)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(truth.as_image(), edited, "part1")
    target = start + 0.3 * (start - centre) * (1, 1, 0)
    assert drag(screen, logic, result, start, target)
    screen.picture("pinned-3d")
    assert result.distance_to(target) < 0.3 and result.segmentation is not edited and dice(edited, truth) == 1
    assert labels_on(truth, result.segmentation)[0].voxels.sum() > truth.voxels.sum()

    opposite = centre - 1.1 * (start - centre)
    opposite[2] = start[2]
    logic.place_pin()
    for event in ("MouseMoveEvent", "LeftButtonPressEvent", "LeftButtonReleaseEvent"):
        screen.mouse(event, opposite)
    screen.wait(logic)
    assert len(result.state["pinned"]) == 2 and result.distance_to(opposite) < 0.3


def test_markups_become_examples(screen, logic, tmp_path):
    volume, truth = generated_volume(screen.scene, 5, tilt=0)
    curve = screen.scene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode", "rim")
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    drawn = truth.to_world(np.column_stack([np.full(12, 14), 28 + 13 * np.sin(angles), 28 + 17 * np.cos(angles)]))
    slicer.util.updateMarkupsControlPointsFromArray(curve, drawn, world=True)
    screen.finish(logic, logic.add_example(tmp_path, volume, [curve], screen.slice_node))
    screen.finish(logic, logic.train(tmp_path))
    screen.show(volume, drawn[0])
    screen.finish(logic, logic.segment(volume, screen.slice_node))
    (result,) = logic.results.values()
    assert np.abs(points_of(result.markups["rim"]) - drawn).max() < 1.5


def test_the_engines_death_is_told_and_survived(screen, logic, plane_model):
    volume, truth = generated_volume(screen.scene, 1)
    kept = segmented(screen, logic, plane_model, volume, truth).segmentation
    os.kill(logic.engine.process.pid, signal.SIGKILL)
    screen.wait(logic, lambda: logic.failed)
    assert "The engine stopped" in logic.message and screen.scene.IsNodePresent(kept)
    logic.run(logic.segment(volume, screen.slice_node))
    screen.wait(logic, lambda: logic.results)
    logic.cancel()
    screen.wait(logic)
    assert "Confidence" in logic.report() and not logic.failed


def test_mistakes_are_named(screen, logic, plane_model, tmp_path):
    volume, truth = generated_volume(screen.scene, 1)
    (tmp_path / "bad.asm").write_text("no model")
    screen.finish(logic, logic.load_model(plane_model))
    screen.show(volume, centre_of(truth) + 500)
    mistakes = {
        "bad.asm: damaged": logic.load_model(tmp_path / "bad.asm"),
        "not a project": logic.train(tmp_path),
        "does not pass through": logic.segment(volume, screen.slice_node),
        "Choose a volume": logic.segment(None, screen.slice_node),
    }
    for cause, task in mistakes.items():
        logic.run(task)
        screen.wait(logic)
        assert logic.failed and cause in logic.message
