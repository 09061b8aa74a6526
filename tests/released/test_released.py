"""What a released version saved opens whole and gives the same fit. The folders here are never rewritten."""

import json
from pathlib import Path

import numpy as np
import pytest

import napari_asm as asm
from napari_asm.io.model import file as model_file
from napari_asm.io.project import records as project_records

HERE = Path(__file__).parent
FOLDERS = sorted(HERE.glob("project*-model*"))


def image_for(model_path):
    own = model_path.with_name("house.npy") if "texture" in model_path.stem else model_path.with_suffix(".npy")
    project = asm.open_project(model_path.parent / "project")
    return np.load(own) if own.exists() else project.load_plane(project.case(project.case_ids[-1]))


def test_todays_formats_have_a_folder():
    assert HERE / f"project{project_records.VERSION}-model{model_file.VERSION}" in FOLDERS


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_project_opens_whole(folder):
    project, expected = asm.open_project(folder / "project"), json.loads((folder / "expected.json").read_text())
    first, *_, proposed, begun = cases = list(project.cases())
    assert [case.status for case in cases] == ["accepted"] * 5 + ["proposed", "empty"]
    for case in cases[:5]:
        np.testing.assert_allclose(case.annotation.shape(project.template), expected["shapes"][case.id], atol=1e-3)
        assert project.load_plane(case).shape == (200, 200)
        assert (case.pixel_size, case.unit, set(case.attributes)) == ((0.5, 0.5), "mm", {"group"})
    assert np.isnan(first.annotations["second"].shape(project.template)[1]).all()
    assert (proposed.annotation.origin, proposed.annotation.confidence) == ("corrected", 0.7)
    assert proposed.annotation.pins == (asm.Pin((50, 60)), asm.Pin((70, 80), 2))
    assert [(len(o.contour), len(o.fixed)) for o in begun.annotation.outlines.values()] == [(9, 1)]


@pytest.mark.parametrize(
    "path", [p for folder in FOLDERS for p in sorted(folder.glob("*.asm"))], ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_the_model_gives_the_same_fit(path):
    fit = asm.load_model(path).fit(image_for(path))
    expected = json.loads((path.parent / "expected.json").read_text())["fits"][path.stem]
    np.testing.assert_allclose(fit.landmarks, expected["landmarks"], atol=0.25)
    assert fit.confidence == pytest.approx(expected["confidence"], abs=0.05)


@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda folder: folder.name)
def test_volumes_statuses_and_measurements_are_kept(folder):
    assert [one.name for one in asm.open_project(folder / "project").template.measurements] == ["neck"]
    project, expected = asm.open_project(folder / "volumes"), json.loads((folder / "expected.json").read_text())
    assert [(case.status, case.note) for case in project.cases()] == [
        ("accepted", ""),
        ("excluded", "moved"),
        ("absent", ""),
    ]
    assert all(outline.voxels.count for outline in next(project.cases()).annotation.outlines.values())
    assert asm.measurement_table(project).rows[0] == pytest.approx(expected["volumes"])
