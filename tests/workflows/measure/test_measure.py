import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

import napari_asm as asm
from napari_asm.cli import run
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.named_measurement import Measurement
from napari_asm.io.project.case import Case
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.store import create_project
from napari_asm.io.tables.read import read_table
from napari_asm.workflows.measure import export_measurements, measurement_table, time_curve
from napari_asm.workflows.propose import absence

ROOT = Path(__file__).parents[3]
TEMPLATE = asm.Template((asm.Part("box", "closed", 4),), measurements=(Measurement("span", "width", parts=("box",)),))


def box(height=10, width=20, origin="drawn", confidence=None):
    corners = np.array([[0, 0], [0, width], [height, width], [height, 0]]) + 2
    return Annotation.from_shape(TEMPLATE, corners, origin, confidence)


def case(name, annotation=None, status="accepted", size=(0.5, 0.5), unit="mm", **facts):
    return Case(name, ImageRef(name, name, name), (), size, unit, **facts).annotated(annotation, status)


def project_of(folder, *cases):
    project = create_project(folder, TEMPLATE)
    project.add_cases(cases)
    return project


def stack(folder, size, outlines):
    """A NIfTI of 2 x 0.5 x 0.5 mm voxels, with (annotation, status) on the planes that `outlines` names."""
    image = sitk.GetImageFromArray(np.zeros((*size, 32, 32), np.int16), isVector=False)
    image.SetSpacing((0.5, 0.5, 2, 1)[: image.GetDimension()])
    sitk.WriteImage(image, folder / "heart.nii.gz")
    return outlined(folder, "heart.nii.gz", outlines)


def outlined(folder, file, outlines):
    project = create_project(folder / "project", TEMPLATE)
    asm.add_images(project, [folder / file])
    for one in project.cases():
        if one.plane in outlines:
            project.save_case(one.annotated(*outlines[one.plane]))
    return project


def test_every_case_has_a_row_and_only_a_finished_outline_has_numbers(tmp_path):
    project = project_of(
        tmp_path,
        case("done", box(), subject="P1", attributes={"site": "A", "status": "ill"}),
        case("guess", box(origin="proposal", confidence=0.31), "proposed"),
        case("begun", Annotation({"box": Outline(np.ones((1, 2)))}), "draft"),
        *(case(status, box(), status) for status in ("excluded", "absent")),
        case("empty", None, "empty"),
    )
    table = measurement_table(project.path)
    assert table.columns[:8] == [
        "case", "status", "confidence", "subject", "site", "status (yours)", "box_area_mm2", "box_perimeter_mm"
    ]  # fmt: skip
    assert [row["box_area_mm2"] for row in table.rows] == [50, 50, None, None, None, None]
    assert [table.rows[0][name] for name in ("status", "status (yours)", "span_mm")] == ["accepted", "ill", 10]
    assert table.rows[1]["confidence"] == 0.31
    assert table.notes == ["Measured, but marked for review: guess.", "Unfinished, so not measured: begun."]


def test_units_of_length_share_a_column_and_others_never_do(tmp_path):
    sizes = {"a": (0.5, "mm"), "b": (500, "microns"), "c": (0.05, "cm"), "d": (0.5, "mm at detector")}
    cases = [case(name, box(), size=(size, size), unit=unit) for name, (size, unit) in sizes.items()]
    table = measurement_table(project_of(tmp_path, *cases, case("e", box(), size=None, unit=None)))
    assert [row["box_area_mm2"] for row in table.rows] == pytest.approx([50, 50, 50, None, None])
    assert table.rows[4]["box_area_px2"] == 200 and "cannot be converted" in table.notes[0]


@pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])
def test_the_file_follows_the_outline_and_pixel_size_and_a_changed_one_is_kept(tmp_path, name, capsys):
    project, path = project_of(tmp_path / "p", case("=a", box())), tmp_path / name
    command = ["measure", str(project.path), "-o", str(path)]
    assert run(command) == 0
    project.save_case(project.case("=a").annotated(box(height=20), "accepted"))
    project.describe_cases([replace(project.case("=a"), pixel_size=(1.0, 1.0))])
    assert run(command) == 0
    table = read_table(path, lambda keys: "case" in keys)
    assert table.texts(0) == ["=a"] and table.numbers([table.titles.index("box_area_mm2")]).item() == 400
    path.write_text("mine")
    assert run(command) == 1 and "--overwrite" in capsys.readouterr().err and path.read_text() == "mine"
    assert run([*command, "--overwrite"]) == 0


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(asm.InputError, match=r"\.csv or \.xlsx"):
        export_measurements(project_of(tmp_path, case("a", box())), tmp_path / "table.xls")


def test_a_stack_has_a_volume_only_once_every_slice_is_accounted_for(tmp_path):
    project = stack(tmp_path, [4], {(0,): (None, "absent"), (1,): (box(), "accepted"), (2,): (box(20), "proposed")})
    table = measurement_table(project)
    assert "box_stack_volume_ml" not in table.columns and "partial volume" in table.summary()
    assert (table.rows[0]["box_partial_stack_volume_ml"], table.rows[0]["stack_slices_missing"]) == (0.3, 1)
    project.save_case(project.case(project.case_ids[3]).annotated(absence("beyond the end"), "proposed"))
    table = measurement_table(project)
    assert [row["slice"] for row in table.rows] == [0, 1, 2, 3]
    assert (table.rows[3]["box_stack_volume_ml"], table.rows[3]["stack_slices_unreviewed"]) == (0.3, 2)
    assert "nobody has accepted" in table.summary()


def test_a_series_of_stacks_gives_a_curve_with_a_gap_where_a_slice_is_missing(tmp_path):
    outlines = {(t, z): (box(10 + 5 * t), "accepted") for t in range(3) for z in range(2) if (t, z) != (1, 1)}
    project = stack(tmp_path, [3, 2], outlines)
    curve = time_curve(project, list(project.cases()))
    assert curve.series == {"box_volume_ml": pytest.approx([0.2, np.nan, 0.4], nan_ok=True)}
    assert [row["frame"] for row in measurement_table(project).rows] == [0, 0, 1, 1, 2, 2]


def test_a_film_has_a_curve_and_no_volume(tmp_path):
    tifffile.imwrite(tmp_path / "cine.tif", np.zeros((5, 32, 32), np.uint8), imagej=True, metadata={"axes": "TYX"})
    project = outlined(tmp_path, "cine.tif", {(0,): (box(), "accepted"), (2,): (box(20), "proposed")})
    curve = time_curve(project, list(project.cases()))
    assert curve.series["box_area_px2"] == pytest.approx([200, np.nan, 400, np.nan, np.nan], nan_ok=True)
    assert curve.n_unreviewed == 1 and not [name for name in measurement_table(project).columns if "volume" in name]


def test_a_stack_without_a_slice_spacing_says_so_until_it_is_given_one(tmp_path):
    tifffile.imwrite(tmp_path / "pages.tif", np.zeros((2, 32, 32), np.uint8))
    project = outlined(tmp_path, "pages.tif", {(0,): (box(), "accepted"), (1,): (box(), "accepted")})
    project.describe_cases(replace(one, pixel_size=(1.0, 1.0), unit="mm") for one in project.cases())
    table = measurement_table(project)
    assert "how far apart the slices are" in table.summary() and not [c for c in table.columns if "stack" in c]
    assert time_curve(project, list(project.cases())).series["box_area_mm2"] == [200, 200]
    project.describe_cases(replace(one, slice_spacing=8.0) for one in project.cases())
    assert measurement_table(project).rows[0]["box_stack_volume_ml"] == pytest.approx(3.2)


def test_a_batch_is_measured_and_analysed_with_its_corrections(tmp_path):
    model = asm.load_model(ROOT / "tests/released/project1-model1/cascade.asm")
    model = replace(model, template=model.template.with_measurement(Measurement("tall", "height", parts=("bone",))))
    images = [ROOT / f"sample_data/images/bone_{number:03}.png" for number in range(12, 16)]
    (tmp_path / "broken.png").write_text("no image")
    asm.segment(
        model, [*images, tmp_path / "broken.png"], results := tmp_path / "results", pixel_size=0.5, unit="mm", jobs=1
    )
    first = next(csv.DictReader((results / "results.csv").read_text().splitlines()))
    before = {row["case"]: row for row in measurement_table(results).rows}
    assert before[first["case"]]["tall_mm"] == pytest.approx(float(first["tall_mm"]))
    assert before["broken"]["status"] == "failed"
    review = asm.review_project(results)
    fitted = review.case(first["case"])
    halved = Annotation.from_shape(model.template, fitted.annotation.shape(model.template) / 2, "corrected")
    review.save_case(fitted.annotated(halved, "accepted"))
    after = next(row for row in measurement_table(results).rows if row["case"] == fitted.id)
    assert (after["status"], after["tall_mm"]) == ("accepted", pytest.approx(float(first["tall_mm"]) / 2))
    doubted = review.case(next(name for name in review.case_ids if name != fitted.id))
    review.save_case(doubted.annotated(replace(doubted.annotation, confidence=0.1), "proposed"))
    analysis = asm.analyse(results)
    assert analysis.rows()[0]["tall_mm"] == after["tall_mm"]
    assert (
        len(analysis.names) == 3
        and f"marked for review, without `include_proposals`: {doubted.id}" in analysis.summary()
    )
    assert len(asm.analyse(results, include_proposals=True).names) == 4
