import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from napari_asm.core.shapes.labels import label_image
from napari_asm.core.shapes.meshes import mesh_of, section
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.editing import import_export
from napari_asm.editing.canvas import colours
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.view import OpenImage, Slice
from napari_asm.io.project.store import open_project
from napari_asm.workflows.samples import organs, write_sample_project
from tests.support.desk import Desk

ORGANS = organs(3)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def outline(desk, label, axis, shares, number=0):
    """Draw the true contour on the slices at these shares of the organ's extent."""
    vertices, faces = mesh_of(Voxels.of(ORGANS.labels[number] == label))
    for share in shares:
        desk.view.slice = Slice(axis, round(vertices[:, axis].min() + share * np.ptp(vertices[:, axis])))
        desk.draw(section(vertices, faces, *desk.view.slice)[0][::3])


def new_project(folder):
    project = write_sample_project(ORGANS, folder, 0)
    project.set_template(None)
    desk = Desk().open(project.path)
    desk.run("view_axial")
    return desk


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A project whose first volume was drawn on a few slices, and that keeps a model of it."""
    desk = new_project(tmp_path_factory.mktemp("volumes") / "organs")
    outline(desk, 1, 0, (0.15, 0.5, 0.85))
    outline(desk, 1, 1, (0.4,))
    desk.do(lambda session: session.rename_part("object", "bean"))
    desk.run("new_part")
    outline(desk, 2, 2, (0.2, 0.5, 0.8))
    outline(desk, 2, 0, (0.5,))
    desk.key("Enter")
    desk.do(lambda session: session.trainer.train("surface", {"effort": 0.1}))
    return desk.session.project.path


@pytest.fixture
def volumes(taught, tmp_path):
    desk = Desk().open(shutil.copytree(taught, tmp_path / "organs"))
    desk.run("view_axial")
    return desk


def test_a_surface_follows_each_slice_that_is_drawn_or_edited(tmp_path):
    desk, truth = new_project(tmp_path / "organs"), ORGANS.labels[0] == 1
    outline(desk, 1, 0, (0.15, 0.5, 0.85))

    def mask():
        return (
            open_project(tmp_path / "organs").case("organs_000").annotation.outlines["object"].voxels.dense(truth.shape)
        )

    assert dice(before := mask(), truth) > 0.85 and desk.view.pen == "polygon"
    assert desk.session.measuring.readings[0].value == pytest.approx(before.sum() * 3 * 1.5 * 1.5 / 1000)
    desk.run("view_sagittal")
    assert [stroke.key for stroke in desk.view.scene.strokes] == [None] and len(desk.view.scene.marks) >= 4
    desk.run("view_axial")
    desk.view.slice = Slice(0, int(desk.draft.annotation.outlines["object"].sections[1][0, 0]))
    desk.key("Escape")
    [drawn] = desk.view.scene.strokes
    desk.drag(drawn.points[0], drawn.points[0] + 0.8 * (drawn.points[0] - drawn.points.mean(axis=0)))
    assert mask().sum() > before.sum()
    desk.key("Control-Z")
    assert (mask() == before).all()
    desk.drag(drawn.points[0], button=2)
    assert len(desk.draft.annotation.outlines["object"].sections) == 2


def test_a_few_slices_teach_a_model_that_proposes_on_the_next_volume(volumes):
    assert volumes.draft.part_names == ["bean", "object"] and volumes.session.case.status == "proposed"
    labels = label_image(volumes.draft.template, volumes.draft.shape, ORGANS.labels[1].shape)
    assert min(dice(labels == label, ORGANS.labels[1] == label) for label in (1, 2)) > 0.85
    for command, axis in (("view_axial", 0), ("view_coronal", 1), ("view_sagittal", 2)):
        volumes.run(command)
        assert (
            volumes.view.slice.axis == axis
            and (volumes.view.scene.strokes[0].points[:, axis] == volumes.view.slice[1]).all()
        )
    volumes.run("view_3d")
    assert [mesh.colour for mesh in volumes.view.scene.meshes] == list(colours.PARTS[:2])


def test_a_drag_on_a_slice_pins_the_surface_and_moves_its_neighbours(volumes):
    def contour(step):
        part, span = next(volumes.draft.template.spans())
        return section(volumes.session.canvas.draft.shape[span], part.triangles, 0, volumes.view.slice.position + step)[
            0
        ]

    held, before = min(contour(0), key=lambda point: point[1]), contour(1)[:, 1].min()
    gesture = volumes.session.grab(held)
    gesture.move(target := held - np.array([0, 4, 0]))
    assert np.linalg.norm(volumes.view.scene.strokes[0].points - target, axis=1).min() < 0.5
    assert contour(1)[:, 1].min() < before - 1
    gesture.drop(target)
    gesture.end()
    saved = open_project(volumes.session.project.path).case(volumes.session.case.id)
    assert_allclose([pin.position for pin in saved.annotation.pins], [target])
    volumes.key("Control-Z")
    assert contour(1)[:, 1].min() == before


@pytest.mark.parametrize("command", ["view_coronal", "view_3d"])
def test_the_search_and_the_modes_move_on_a_slice_and_in_three_dimensions(volumes, command):
    def shown(action):
        volumes.do(action)
        scene = volumes.view.scene
        return (scene.meshes[0].vertices if command == "view_3d" else scene.segments[colours.PARTS[0]]).sum()

    volumes.run(command)
    volumes.key("W")
    assert len({shown(lambda s, step=step: s.watch(lambda player: player.seek(step))) for step in (0, 99)}) == 2
    assert len({shown(lambda s, value=value: s.show_modes([value])) for value in (-2, 2)}) == 2


def test_a_later_volume_drawn_by_hand_gets_the_same_landmarks(volumes):
    template = volumes.draft.template
    volumes.run("clear")
    outline(volumes, 1, 0, (0.15, 0.5, 0.85), number=1)
    volumes.key("Enter")
    assert "“object” is not drawn" in volumes.jobs.notice
    volumes.key("N")
    volumes.key("Enter")
    project = open_project(volumes.session.project.path)
    first, second = (project.case(f"organs_00{n}").annotation.shape(template)[template.slices[0]] for n in (0, 1))
    assert project.template == template and project.case("organs_001").is_truth
    assert np.abs(first - first.mean(axis=0) - second + second.mean(axis=0)).mean() < 1.5


def test_redrawing_a_surface_among_proposals_keeps_their_mesh(volumes):
    volumes.run("segment_rest")
    volumes.do(lambda session: session.clear(["organs_000", "organs_001"]))
    project = volumes.session.project
    (project.path / "workbench" / "model.asm").unlink()
    desk, template = Desk().open(project.path), project.template
    desk.go("organs_001")
    outline(desk, 1, 0, (0.15, 0.5, 0.85), number=1)
    desk.key("N")
    desk.key("Enter")
    project.reload()
    assert project.case("organs_001").is_truth and project.template == template


def test_a_label_volume_is_an_example_and_can_be_drawn_on(tmp_path):
    desk = new_project(tmp_path / "organs")
    desk.do(lambda session: import_export.import_labels(desk.bench, session, ORGANS.labels[0]))
    assert desk.session.case.is_truth and len(desk.draft.parts) == 2
    outline(desk, 1, 0, (0.5,))
    [name] = desk.draft.unmatched
    truth = ORGANS.labels[0] == 1
    assert dice(desk.draft.annotation.outlines[name].voxels.dense(truth.shape), truth) > 0.9


def test_a_volume_is_segmented_and_added_to_a_project_with_no_view(volumes, tmp_path):
    segmenter, size = Segmenter(), tuple(1000 * step for step in ORGANS.pixel_size)
    segmenter.use(volumes.session.model, "organs")
    segmenter.segment(OpenImage("ct", ORGANS.images[2][::-1], size, "um", "IPL", is_volume=True))
    segmenter.jobs.settle()
    segmenter.add_labels()
    assert dice(segmenter.view.labels[::-1] == 1, ORGANS.labels[2] == 1) > 0.85
    segmenter.add_to_project(tmp_path / "new")
    segmenter.jobs.settle()
    case = open_project(tmp_path / "new").case("ct")
    assert (case.volume, case.pixel_size, case.direction, case.status) == (True, size, "IPL", "accepted")


def test_points_are_placed_beside_a_surface_and_moved_from_a_slice_nearby(tmp_path):
    desk = new_project(tmp_path / "organs")
    desk.run("point")
    desk.drag([16, 10, 12])
    desk.key("Escape")
    outline(desk, 1, 0, (0.2, 0.5, 0.8))
    desk.view.slice = Slice(0, 18)
    desk.key("Escape")
    desk.drag([18, 10, 12], [18, 11, 14])
    desk.key("Enter")
    project = open_project(tmp_path / "organs")
    assert [part.kind for part in project.template.parts] == ["points", "surface"]
    assert project.case("organs_000").is_truth
    assert_allclose(project.case("organs_000").annotation.shape(project.template)[0], [18, 11, 14])
