from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage.draw import ellipse

from napari_asm.core.shapes.contours import signed_area
from napari_asm.gui import import_export, project_actions
from napari_asm.gui.viewer.layer_cases import OpenLayer
from napari_asm.io.annotations import WRITABLE
from napari_asm.io.project.store import open_project
from tests.support.desk import Desk


def test_every_format_can_be_exported(desk, tmp_path):
    for kind in WRITABLE:
        desk.do(partial(import_export.export_to, folder=tmp_path / kind, kind=kind, proposed=False))
        assert not desk.bench.jobs.failed and any((tmp_path / kind).iterdir())
    assert sorted(path.stem for path in (tmp_path / "csv").glob("bone*")) == [f"bone_00{n}" for n in range(6)]


def test_an_import_opens_as_a_project_with_its_summary(desk, folder, sample, tmp_path):
    desk.do(partial(import_export.export_to, folder=tmp_path / "csv", kind="csv", proposed=False))
    new = Desk()
    import_export.import_as_new(
        new.bench,
        import_export.ImportRequest(folder / "images", tmp_path / "csv", {"kinds": {"bone": "open"}}),
        tmp_path / "new",
    )
    while new.bench.session is None and not new.bench.jobs.failed:
        new.bench.jobs.pump()
    new.session.teacher.learning = False
    new.settle()
    assert new.bench.imported.n_imported == new.session.cases.counts["accepted"] == 6
    assert_allclose(new.session.editor.draft.shape, sample.shapes[0], atol=2e-3)


def test_a_labels_layer_becomes_the_open_cases_outline_and_back(blank):
    mask = np.zeros((200, 200), np.uint8)
    mask[ellipse(90, 110, 30, 50)] = 1
    blank.viewer.add_labels(mask)
    blank.do(partial(import_export.import_selected_labels, blank.bench))
    assert blank.session.editor.case.status == "accepted"
    assert abs(signed_area(blank.session.editor.draft.shape)) == pytest.approx(np.pi * 30 * 50, rel=0.03)
    blank.do(project_actions.add_labels_layer)
    assert (blank.viewer.layers[-1].data != mask).sum() < 0.03 * mask.sum()


def test_layers_and_tables_can_be_added_to_the_open_project(desk, folder, tmp_path):
    layer = desk.viewer.add_image(np.arange(400.0).reshape(20, 20), name="bone_001")
    for _ in range(2):
        desk.do(partial(import_export.add_open_layers, layers=[OpenLayer.of(desk.viewer, layer)]))
    assert desk.session.cases.order[10:] == ["bone_001_2"] == [desk.session.editor.case.id]
    (tmp_path / "cases.csv").write_text("case,diet\nbone_002,fish\n")
    desk.do(partial(import_export.import_case_table, path=tmp_path / "cases.csv"))
    assert open_project(folder).case("bone_002").attributes["diet"] == "fish"
    assert "diet" in desk.session.project.attribute_names
