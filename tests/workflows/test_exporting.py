import csv
import json
from dataclasses import replace

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image

import napari_asm as asm
from napari_asm import cli
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.io.annotations import FORMATS
from napari_asm.io.project.store import create_project

TEMPLATE = asm.Template((asm.Part("organ", "closed", 24, (0,)),))
PLANAR = [one.name for one in FORMATS if 2 in one.writes]


def ring(centre=(30, 30)):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    return np.column_stack([12 * np.sin(angles), 18 * np.cos(angles)]) + centre


def project_on(tmp_path, files, template=TEMPLATE):
    (images := tmp_path / "images").mkdir()
    for number, (name, shape) in enumerate(files.items()):
        pixels = np.random.default_rng(number).integers(0, 255, shape, np.uint8)
        if len(shape) == 2:
            Image.fromarray(pixels).save(images / name)
        else:
            tifffile.imwrite(images / name, pixels, photometric="minisblack")
    asm.add_images(project := create_project(tmp_path / "p", template), images)
    return project


def outline(project, case_id, status="accepted", origin="drawn", centre=(30, 30)):
    annotation = Annotation.from_shape(TEMPLATE, ring(centre), origin) if status != "absent" else None
    return project.save_case(project.case(case_id).annotated(annotation, status))


def imported_again(tmp_path, name):
    format_name = name if name.startswith("pts") else None
    summary = asm.import_annotations(tmp_path / "images", tmp_path / "out", tmp_path / "again", format=format_name)
    return {case.id: case for case in summary.project.cases() if case.annotation}


def centre_of(case):
    contour = next(iter(case.annotation.outlines.values())).landmarks
    return (contour.min(axis=0) + contour.max(axis=0)) / 2


@pytest.mark.parametrize("name", ["mask", "imagej", "slicer-seg"])
def test_an_image_whose_name_ends_like_a_case_keeps_it(tmp_path, name):
    stems = ["brain_plane3", "fish_specimen1", "fish_specimen10"]
    project = project_on(tmp_path, {f"{stem}.png": (60, 90) for stem in stems})
    for stem in stems:
        outline(project, stem)
    assert sorted(path.name.partition(".")[0] for path in asm.export(project, tmp_path / "out", name)) == stems


def test_drafts_and_unfinished_cases_are_left_out_and_named(tmp_path, capsys):
    project = project_on(tmp_path, {f"{stem}.png": (60, 90) for stem in "abcd"})
    for case_id, status in zip("abc", ("accepted", "draft", "excluded"), strict=True):
        outline(project, case_id, status)
    project.save_case(project.case("d").annotated(Annotation({"organ": Outline(ring())}), "proposed"))
    assert not cli.run(["export", str(project.path), "-o", str(tmp_path / "out"), "--proposed"])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.csv"]
    printed = capsys.readouterr().out
    assert "as drafts: b" in printed and "0 of 1 fixed landmarks are placed: d" in printed


@pytest.mark.parametrize("name", ["mask", "slicer-seg"])
def test_only_an_absent_plane_is_exported_as_empty(tmp_path, name):
    project = project_on(tmp_path, {"s.tif": (3, 60, 90)})
    outline(project, "s_plane1")
    outline(project, "s_plane2", "absent")
    paths = asm.export(project, tmp_path / "out", name)
    assert [path.name.partition(".")[0] for path in paths] == [
        "s_plane1",
        "s_plane2",
    ] and "neither accepted nor absent" in paths.notes[0]
    assert [asm.read_image(path).pixels.any() for path in paths] == [True, False]
    assert list(imported_again(tmp_path, name)) == ["s_plane1"]
    outline(project, "s_plane0", "absent")
    (whole,) = asm.export(project, tmp_path / "whole", name)
    assert asm.read_image(whole).pixels.any(axis=(1, 2)).tolist() == [False, True, False]


def test_a_proposed_absence_is_an_empty_plane_and_no_specimen(tmp_path):
    project = project_on(tmp_path, {"s.tif": (2, 60, 90)})
    outline(project, "s_plane0")
    project.save_case(project.case("s_plane1").annotated(Annotation({}, "proposal"), "proposed"))
    names = {
        name: [path.name for path in asm.export(project, tmp_path / name, name, proposed=True)]
        for name in ("csv", "mask")
    }
    assert names == {"csv": ["s_plane0.csv"], "mask": ["s.tif"]}


@pytest.mark.parametrize("name", PLANAR)
def test_a_models_own_outline_is_known_again(tmp_path, name):
    project = project_on(tmp_path, {"s.tif": (2, 60, 90)})
    outline(project, "s_plane0", origin="proposal")
    outline(project, "s_plane1")
    asm.export(project, tmp_path / "out", name)
    again = imported_again(tmp_path, name)
    assert [(case.annotation.origin == "proposal", case.is_truth) for case in again.values()] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("name", PLANAR)
def test_specimens_that_touch_stay_apart(tmp_path, name):
    project = project_on(tmp_path, {"a.png": (60, 90)})
    outline(project, "a")
    outline(project, project.add_specimen(project.case("a")).id, centre=(31, 65))
    asm.export(project, tmp_path / "out", name)
    np.testing.assert_allclose(
        list(map(centre_of, imported_again(tmp_path, name).values())), [(30, 30), (31, 65)], atol=1
    )


def test_a_specimen_is_not_shown_as_background_to_its_sibling(tmp_path):
    project = project_on(tmp_path, {"a.png": (60, 90), "b.png": (60, 90)})
    outline(project, project.add_specimen(outline(project, "a")).id, "proposed", "proposal", (31, 65))
    outline(project, "b")
    paths = asm.export(project, tmp_path / "out", "mask")
    assert [path.name for path in paths] == ["b.png"] and paths.notes == ["Left out, beside an undecided specimen: a."]


@pytest.mark.parametrize("name", ["slicer-seg", "slicer"])
def test_a_pixel_size_that_the_user_set_reaches_slicer(tmp_path, name):
    project = project_on(tmp_path, {"a.png": (60, 90)})
    project.describe_cases([replace(outline(project, "a"), pixel_size=(1.5, 1.25), unit="mm")])
    path, image = asm.export(project, tmp_path / "out", name)
    np.testing.assert_array_equal(asm.read_image(image).pixels, asm.read_image(tmp_path / "images/a.png").pixels)
    for one in [image] if name == "slicer" else [path, image]:
        assert np.diag(nrrd.read_header(str(one))["space directions"]).tolist() == [1.25, 1.5, 1]
    if name == "slicer":
        assert json.loads(path.read_text())["markups"][0]["controlPoints"][0]["position"] == [48 * 1.25, 30 * 1.5, 0]
    assert b"(GMT)" not in image.read_bytes()  # with a date in it, the export could not be repeated
    np.testing.assert_allclose(centre_of(imported_again(tmp_path, name)["a"]), (30, 30), atol=0.5)


@pytest.mark.parametrize("name", PLANAR)
def test_the_same_export_may_be_repeated_and_no_other_file_is_replaced(tmp_path, name):
    project = project_on(tmp_path, {"a.png": (60, 90)})
    outline(project, "a")
    paths = asm.export(project, tmp_path / "out", name)
    assert asm.export(project, tmp_path / "out", name) == paths
    paths[0].write_text("mine")
    with pytest.raises(asm.InputError, match="exists with other content"):
        asm.export(project, tmp_path / "out", name)
    assert paths[0].read_text() == "mine" and sorted((tmp_path / "out").iterdir()) == sorted(paths)


def test_a_mask_never_replaces_its_image(tmp_path):
    project = project_on(tmp_path, {"a.png": (60, 90)})
    outline(project, "a")
    with pytest.raises(asm.InputError, match="one of the project's images"):
        asm.export(project, tmp_path / "images", "mask", overwrite=True)


def test_tps_keeps_its_curves_identifiers_comments_and_scale(tmp_path):
    Image.new("L", (90, 60)).save(tmp_path / "APID_7.png")
    specimen = "LM=2\n{0} 10\n{0} 40\nCURVES=1\nPOINTS=3\n{1} 12\n{1} 25\n{1} 38\n"
    specimen += "ID={2}\nIMAGE=APID_7.png\nSCALE=0.05\nCOMMENT={3}\n"
    text = specimen.format(10, 30, "MUS-1", "left wing") + specimen.format(50, 70, "MUS-2", "torn")
    (tmp_path / "a.tps").write_text(text)
    project = asm.import_annotations(tmp_path / "APID_7.png", tmp_path / "a.tps", tmp_path / "p").project
    tps, sliders = asm.export(project, tmp_path / "out", "tps")
    assert tps.read_text().replace(".00000", "") == text
    assert list(csv.reader(sliders.read_text().splitlines()))[1:] == [["3", "4", "5"]]


def write_film(path, shape, spacing=(0.5, 0.75, 4, 2)):
    image = sitk.GetImageFromArray(np.random.default_rng(0).integers(0, 255, shape, np.uint8), isVector=False)
    image.SetSpacing(spacing[: len(shape)])
    image.SetOrigin((5, -7, 9, 0)[: len(shape)])
    sitk.WriteImage(image, path)


def write_photograph(path):
    (exif := Image.Exif())[274] = 6
    Image.new("L", (60, 90)).save(path, exif=exif, dpi=(300, 300))


IMAGES = {
    "photograph.jpg": write_photograph,
    "sagittal.nii.gz": lambda path: write_film(path, (60, 90, 2), (4, 0.5, 0.75)),
    "film.nii.gz": lambda path: write_film(path, (2, 2, 60, 90)),
    "film.tif": lambda path: tifffile.imwrite(path, np.zeros((2, 60, 90), "u1"), imagej=True, metadata={"axes": "TYX"}),
}


@pytest.mark.parametrize("name", ["mask", "slicer-seg", "slicer"])
@pytest.mark.parametrize("file_name", IMAGES)
@pytest.mark.parametrize("others", ["absent", "empty"])
def test_an_outline_returns_to_its_plane_of_any_image(tmp_path, file_name, name, others):
    (tmp_path / "images").mkdir()
    IMAGES[file_name](tmp_path / "images" / file_name)
    *rest, last = asm.add_images(project := create_project(tmp_path / "p", TEMPLATE), tmp_path / "images")
    for case_id in rest if others == "absent" else ():
        outline(project, case_id, "absent")
    project.describe_cases([replace(outline(project, last), pixel_size=(1.5, 1.25), unit="mm")])
    asm.export(project, tmp_path / "out", name)
    again = imported_again(tmp_path, name)
    assert list(again) == [last]
    np.testing.assert_allclose(centre_of(again[last]), (30, 30), atol=0.5)


def test_a_stacks_mask_keeps_its_format_and_gains_the_spacing(tmp_path):
    project = project_on(tmp_path, {"s.tif": (2, 60, 90)})
    sized = {"pixel_size": (1.5, 1.25), "unit": "mm", "slice_spacing": 8.0}
    project.describe_cases([replace(outline(project, case_id), **sized) for case_id in project.case_ids])
    (path,) = asm.export(project, tmp_path / "out", "mask")
    assert (path.name, asm.read_image(path).info.voxel_size) == ("s.tif", pytest.approx((8, 1.5, 1.25)))
