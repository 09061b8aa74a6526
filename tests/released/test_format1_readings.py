"""Images that format 1 read in another way keep their outlines on the same anatomy, and its models fit them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates

import napari_asm as asm

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "format1-readings" / "expected.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(HERE / "format1-readings", tmp_path / "project"))


def assert_on_anatomy(project):
    for case_id, expected in EXPECTED.items():
        case = project.case(case_id)
        values = values_under(project.load_plane(case), case.annotation.shape(project.template), case_id)
        assert_allclose(values, expected["values"], atol=1.5, err_msg=case_id)  # JPEG decoders differ by a grey level


def values_under(plane, shape, case_id):
    return map_coordinates(255 - plane if case_id == "negative" else plane, shape.T, float, 1, "nearest")


def test_outlines_stay_on_their_anatomy_before_and_after_saving(folder):
    before = {path: path.read_bytes() for path in folder.rglob("*.json")}
    project = asm.open_project(folder)
    assert_on_anatomy(project)
    assert before == {path: path.read_bytes() for path in folder.rglob("*.json")}
    project.save_case(project.case("turned"))
    assert_on_anatomy(asm.open_project(folder))
    project.set_template(project.template)
    assert_on_anatomy(asm.open_project(folder))


def test_the_facts_are_those_of_today(folder):
    project = asm.open_project(folder)
    turned, second = project.case("turned"), project.case("fish_specimen1_specimen2")
    assert project.load_plane(turned).shape == (190, 200) and turned.pixel_size == (0.25, 0.5)
    assert_allclose(turned.annotations["second"].pins[0].position, turned.annotation.shape(project.template)[3])
    assert (second.image_name, second.specimen, len(project.cases_on_plane(second))) == ("fish_specimen1", 1, 2)
    begun, outlined = project.case("channels_plane0"), project.case("channels_plane1")
    assert (begun.status, begun.channel, outlined.channel, outlined.plane) == ("draft", 0, 1, ())
    assert project.cases_on_plane(outlined)[0].id == outlined.id and outlined.image_name == "channels"
    assert project.case("cine_plane1-2").plane == (0, 2)
    assert project.case("sagittal_plane1").direction == "SA"
    assert (project.case("microns").pixel_size, project.case("microns").unit) == ((0.62, 0.62), "um")
    assert project.case("patient8/image").image.fingerprint != project.case("patient9/image").image.fingerprint


def test_a_project_whose_images_are_away_is_migrated_when_they_are_found(folder, tmp_path):
    away = (folder / "images").rename(tmp_path / "away")
    project = asm.open_project(folder)
    project.save_case(replace(project.case("turned"), note="saved without its image"))
    project.set_template(project.template)
    assert project.relink(away) == len(project)
    assert_on_anatomy(project)
    assert_on_anatomy(asm.open_project(folder))


@pytest.mark.parametrize("case_id", [name for name, expected in EXPECTED.items() if "confidence" in expected])
def test_a_model_of_format_1_fits_as_it_did(case_id):
    project, model = asm.open_project(HERE / "format1-readings"), asm.load_model(HERE / "project1-model1/cascade.asm")
    case, expected = project.case(case_id), EXPECTED[case_id]
    plane = project.load_plane(case)
    fit = model.fit(asm.read_image(project.image_path(case)).plane(case.plane), direction=case.direction)
    assert fit.confidence == pytest.approx(expected["confidence"], abs=0.05)
    assert np.abs(values_under(plane, fit.landmarks, case_id) - expected["fitted_values"]).mean() < 2
