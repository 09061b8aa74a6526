from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.draw import ellipse

from napari_asm.core.shapes.contours import signed_area
from napari_asm.editing import import_export
from napari_asm.editing.project import sources
from napari_asm.editing.view import OpenImage
from napari_asm.io.annotations import FORMATS
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk


def test_every_format_can_be_exported(desk, tmp_path):
    for kind in (kind.name for kind in FORMATS if 2 in kind.writes):
        desk.do(partial(import_export.export_to, folder=tmp_path / kind, kind=kind, proposed=False))
        assert not desk.jobs.failed and any((tmp_path / kind).iterdir()), desk.jobs.notice
    assert sorted(path.stem for path in (tmp_path / "csv").glob("bone*")) == [f"bone_00{n}" for n in range(6)]


def test_an_import_opens_as_a_project_with_its_summary(desk, folder, sample, tmp_path):
    desk.do(partial(import_export.export_to, folder=tmp_path / "csv", kind="csv", proposed=False))
    new, summaries = Desk(), []
    new.bench.imported.connect(summaries.append)
    import_export.import_as_new(
        new.bench,
        import_export.ImportRequest(folder / "images", tmp_path / "csv", {"kinds": {"bone": "open"}}),
        tmp_path / "new",
    )
    new.jobs.settle(until=lambda: new.bench.session)
    new.session.trainer.learning = False
    new.settle()
    assert summaries[0].n_imported == new.session.cases.counts["accepted"] == 6
    assert_allclose(new.draft.shape, sample.shapes[0], atol=2e-3)


def test_a_folder_with_a_damaged_image_opens_and_names_it(folder, tmp_path):
    (folder / "images" / "torn.png").write_bytes(b"no picture")
    desk = Desk()
    desk.bench.open_made(partial(sources.from_folder, folder / "images", tmp_path / "new"), "")
    desk.settle()
    assert len(desk.session.project) == 10 and "torn.png" in desk.jobs.notice


def test_a_label_image_becomes_the_open_cases_outline_and_back(blank):
    mask = np.zeros((200, 200), np.uint8)
    mask[ellipse(90, 110, 30, 50)] = 1
    blank.do(partial(import_export.import_labels, blank.bench, labels=mask))
    assert blank.session.case.status == "accepted"
    assert abs(signed_area(blank.draft.shape)) == pytest.approx(np.pi * 30 * 50, rel=0.03)
    blank.run("labels")
    assert (blank.view.labels != mask).sum() < 0.03 * mask.sum()


def test_images_and_tables_can_be_added_to_the_open_project(desk, folder, tmp_path):
    image = OpenImage("bone_001", np.arange(400.0).reshape(20, 20))
    for _ in range(2):
        desk.do(partial(import_export.add_open_images, images=[image]))
    assert desk.session.cases.order[10:] == ["bone_001 (2)"]
    (tmp_path / "cases.csv").write_text("case,diet\nbone_002,fish\n")
    desk.do(partial(import_export.import_case_table, path=tmp_path / "cases.csv"))
    assert open_project(folder).case("bone_002").attributes["diet"] == "fish"
    assert "diet" in desk.session.project.attribute_names
