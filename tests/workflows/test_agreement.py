from dataclasses import replace

import numpy as np
import pytest

import napari_asm as asm
from napari_asm import cli
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.workflows.agreement import agreement
from napari_asm.workflows.samples import organs, write_sample_project
from tests.support.batches import rows
from tests.support.stacks import BONES


@pytest.fixture
def project(tmp_path):
    """Ann draws five bones a tenth larger, leaves one as a draft, and finds nothing in another."""
    project = write_sample_project(BONES, tmp_path / "project", n_accepted=8)
    for case, status in zip(project.cases(), [*["accepted"] * 5, "draft", "absent"], strict=False):
        shape = case.annotation.shape(BONES.template)
        larger = Annotation.from_shape(BONES.template, 1.1 * shape - 0.1 * shape[32:].mean(axis=0))
        case = case.annotated(larger, status, "Ann")
        project.save_case(case.annotated(replace(case.annotation, origin="proposal"), "accepted"))
    return project


def test_outlines_and_measurements_against_known_values(project):
    result = agreement(project)
    overlap = next(row for row in result.outline_rows() if (row["part"], row["measure"]) == ("ossicle", "overlap"))
    assert (overlap["n"], overlap["mean"]) == (5, pytest.approx(1 / 1.21, abs=2e-3))
    areas = np.array([asm.measure(BONES.template, shape, 0.5, "mm")["ossicle_area_mm2"] for shape in BONES.shapes[:5]])
    row = next(row for row in result.measurement_rows() if row["measurement"] == "ossicle_area_mm2")
    assert (row["bias"], row["sd"]) == pytest.approx((0.21 * areas.mean(), 0.21 * areas.std(ddof=1)), rel=1e-3)
    spread = areas.var(ddof=1)  # for two readers, the ICC follows from their variances, covariance and bias
    expected = 2 * 1.21 * spread / ((1 + 1.21**2 - 0.21**2 / 5) * spread + (0.21 * areas.mean()) ** 2)
    assert row["icc"] == pytest.approx(expected, rel=1e-3)
    for words in ("finished outline: bone_005", "only Ann found the object absent: bone_006", "5 of main's outlines"):
        assert words in result.summary()


def test_the_command_writes_tables_and_plots_and_keeps_the_users_changes(project, tmp_path, capsys):
    line = ["agreement", str(project.path), "-o", str(tmp_path / "out")]
    assert cli.run(line) == 0 and "ossicle_area_mm2: ICC" in capsys.readouterr().out
    assert (
        len(list((tmp_path / "out").glob("bland_altman_*.png"))) == len(rows(tmp_path / "out" / "agreement.csv")) == 6
    )
    (tmp_path / "out" / "readings.csv").write_text("mine")
    assert cli.run(line) == 1 and (tmp_path / "out" / "readings.csv").read_text() == "mine"
    assert cli.run([*line, "--second", "Bo"]) == 1 and "observers are main, Ann" in capsys.readouterr().err


def test_readers_of_volumes_are_compared_on_their_voxels(tmp_path):
    project = write_sample_project(organs(1), tmp_path, n_accepted=1)
    case = project.case("organs_000")
    bean = case.annotation.outlines["bean"]
    moved = replace(bean, voxels=replace(bean.voxels, origin=np.add(bean.voxels.origin, (0, 0, 2))))
    project.save_case(case.annotated(Annotation({**case.annotation.outlines, "bean": moved}), "accepted", "Ann"))
    scores = {row["part"]: row for row in agreement(project).case_rows()}
    assert (scores["bean"]["hausdorff_mm"], scores["lobe"]["dice"]) == (3, 1)
