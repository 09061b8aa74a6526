import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_asm.core.shapes.measurements import measure
from napari_asm.editing.segmenter import Segmenter
from napari_asm.editing.view import OpenImage
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk


@pytest.fixture
def front(model, sample):
    desk = Desk(Segmenter())
    desk.bench.use(model, "bones")
    desk.do(lambda segmenter: segmenter.segment(OpenImage("hip", sample.images[7], (0.5, 0.5), "mm")))
    desk.key("Escape")
    return desk


def correct(front):
    target = front.draft.shape[35] + 4
    front.drag(front.draft.shape[35], target)
    return target


def test_a_result_is_corrected_with_pins_that_outlast_another_search(front, model, sample):
    assert_allclose(front.draft.shape, model.fit(sample.images[7]).landmarks)
    target = correct(front)
    front.do(lambda segmenter: segmenter.segment())
    assert np.abs(front.draft.shape - target).max(axis=1).min() < 1e-6
    front.key("Control-Z")
    front.key("Control-Z")
    front.run("labels")
    assert_array_equal(front.view.labels, model.fit(sample.images[7]).labels())


def test_saving_again_gives_the_corrected_numbers(front, tmp_path):
    for _ in range(2):
        correct(front)
        front.do(lambda segmenter: segmenter.save(tmp_path / "out", "csv"))
        assert not front.jobs.failed, front.jobs.notice
    [row] = csv.DictReader((tmp_path / "out" / "hip_measurements.csv").open())
    expected = measure(front.draft.template, front.draft.shape, 0.5, "mm")["ossicle_area_mm2"]
    assert (
        float(row["ossicle_area_mm2"]) == pytest.approx(expected, rel=1e-4) and (tmp_path / "out" / "hip.csv").exists()
    )


def test_a_result_is_added_to_a_project_once(front, folder, sample):
    correct(front)
    front.do(lambda segmenter: segmenter.add_to_project(folder))
    project = open_project(folder)
    case = project.case("hip")
    assert (case.is_truth, case.pixel_size, case.unit) == (True, (0.5, 0.5), "mm")
    assert_array_equal(project.load_plane(case), sample.images[7])
    assert_allclose(case.annotation.shape(project.template), front.draft.shape)
    front.do(lambda segmenter: segmenter.add_to_project(folder))
    assert "already" in front.jobs.notice and len(open_project(folder)) == 11


def test_an_image_from_a_file_goes_to_that_files_case(front, folder, sample):
    image = OpenImage("other name", sample.images[8], path=folder / "images" / "bone_008.png")
    front.do(lambda segmenter: segmenter.segment(image))
    front.do(lambda segmenter: segmenter.add_to_project(folder))
    case = open_project(folder).case("bone_008")
    assert case.status == "accepted" and not case.is_truth and len(open_project(folder)) == 10


def test_further_objects_are_added_and_removed_by_clicks(front, sample):
    front.do(lambda segmenter: segmenter.segment(OpenImage("plate", np.hstack(sample.images[7:9]))))
    front.run("specimen")
    side = 200 * (front.draft.shape[:, 1].mean() < 200)
    front.drag(sample.shapes[8 if side else 7].mean(axis=0) + np.array([0, side]))
    assert sorted(draft.shape[:, 1].mean() // 200 for draft in front.bench.drafts) == [0, 1]
    front.drag(front.draft.shape[3])
    assert len(front.bench.drafts) == 1
    front.key("Control-Z")
    assert len(front.bench.drafts) == 2


def test_what_cannot_be_segmented_is_explained(front, model, tmp_path):
    front.do(lambda segmenter: segmenter.segment(OpenImage("ct", np.zeros((9, 9, 9)), is_volume=True)))
    assert "outlines planes" in front.jobs.notice
    (tmp_path / "bad.asm").write_text("no model")
    front.do(lambda segmenter: segmenter.load(tmp_path / "bad.asm"))
    assert "bad.asm" in front.jobs.notice and front.bench.model is model
