import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.workflows.segment.review import as_results_project, update_results
from tests.support.batches import contents, landmarks, rows, table
from tests.support.stacks import BONES

TEMPLATE = BONES.template
CORRECTED = BONES.shapes[0] * 0.9


def area(shape, pixel_size):
    return pytest.approx(asm.measure(TEMPLATE, shape, pixel_size, "mm")["ossicle_area_mm2"])


def correct(project, name="a", status="accepted"):
    project.save_case(project.case(name).annotated(Annotation.from_shape(TEMPLATE, CORRECTED, "corrected"), status))


@pytest.fixture
def review(model, images, out):
    asm.segment(model, images, out, pixel_size=5, formats=["table"])
    return asm.review_project(out)


def test_opening_the_review_changes_no_result(model, images, out):
    asm.segment(model, images, out)
    before, project = contents(out), asm.review_project(out)
    assert before.items() <= contents(out).items() and [case.status for case in project.cases()] == ["proposed"] * 3
    np.testing.assert_array_equal(project.load_plane(project.case("b")), BONES.images[1])


@pytest.mark.parametrize("read", [update_results, as_results_project, lambda own: asm.review_project(own.path.parent)])
def test_a_correction_reaches_every_file(review, out, read):
    before = contents(out)
    correct(review)
    read(review)
    row = table(out)["a"]
    assert (row["status"], row["reviewed"], float(row["ossicle_area_mm2"])) == ("ok", "accepted", area(CORRECTED, 5))
    np.testing.assert_allclose(landmarks(out / "landmarks" / "a.csv"), CORRECTED)
    changed = {name for name, content in before.items() if contents(out)[name] != content and "review/" not in name}
    assert {name.split("/")[0] for name in changed} >= {"masks", "table"} and "landmarks/b.csv" not in changed
    assert {row["case"] for row in rows(out / "landmark_errors.csv")} == {"b", "c"}


def test_later_runs_keep_corrections_and_bring_new_fits_sizes_and_groups(review, other, images, out, tmp_path):
    correct(review)
    (tmp_path / "cases.csv").write_text("case,group\na,x\nb,y\nc,z")
    asm.segment(other, images, out, pixel_size=0.5, cases=tmp_path / "cases.csv")
    shapes = CORRECTED, other.fit(BONES.images[1]).landmarks
    for case, shape, group in zip(asm.open_project(review.path).cases(), shapes, "xy", strict=False):
        assert (case.pixel_size, case.attributes) == ((0.5, 0.5), {"group": group})
        np.testing.assert_allclose(case.annotation.shape(TEMPLATE), shape)
        np.testing.assert_allclose(landmarks(out / "landmarks" / f"{case.id}.csv"), shape)
        assert float(table(out)[case.id]["ossicle_area_mm2"]) == area(shape, 0.5)


def test_a_size_typed_in_the_review_outlasts_later_runs(review, model, images, out):
    review.describe_cases([replace(review.case("b"), pixel_size=(2.0, 2.0))])
    for given in (5, None, 3):
        asm.segment(model, images, out, pixel_size=given)
        assert float(table(out)["b"]["ossicle_area_mm2"]) == area(model.fit(BONES.images[1]).landmarks, 2)
    assert asm.review_project(out).case("a").pixel_size == (3, 3)


def test_absent_unfinished_and_removed_cases_have_no_numbers(review, model, images, out):
    review.save_case(replace(review.case("a"), status="absent"))
    review.save_case(review.case("b").annotated(Annotation({}), "draft"))
    review.remove_cases(["c"])
    asm.segment(model, images, out, pixel_size=5)
    assert [(row["status"], row.get("ossicle_area_mm2")) for row in table(out).values()] == [
        ("absent", None),
        ("review", None),
        ("excluded", None),
    ]
    assert not any((out / "landmarks").iterdir()) and not np.any(Image.open(out / "masks" / "a.png"))


def test_a_part_renamed_in_the_review_is_renamed_in_the_results(review, other, images, out):
    review.rename_part("ossicle", "patella")
    asm.segment(other, images, out, pixel_size=5)
    assert float(table(out)["b"]["patella_area_mm2"]) == area(other.fit(BONES.images[1]).landmarks, 5)


def test_the_users_files_stay_and_the_table_says_what_is_out_of_date(review, out):
    (out / "landmarks" / "a.csv").write_text("mine")
    correct(review)
    update_results(review)
    assert float(table(out)["a"]["ossicle_area_mm2"]) == area(CORRECTED, 5) and "a.csv" in table(out)["a"]["cause"]
    (out / "results.csv").write_text("mine too")
    correct(review, "b")
    with pytest.raises(asm.InputError, match=r"results\.csv: is your own"):
        update_results(review)
    assert as_results_project(out).case("b").status == "accepted"
    assert (contents(out)["results.csv"], contents(out)["landmarks/a.csv"]) == (b"mine too", b"mine")


def test_corrections_outlive_their_review(review, model, images, out):
    correct(review)
    update_results(review)
    shutil.rmtree(review.path)
    asm.segment(model, images, out, pixel_size=5)
    assert float(table(out)["a"]["ossicle_area_mm2"]) == area(CORRECTED, 5)
    assert asm.review_project(out).case("a").status == "accepted"


def test_a_correction_never_lands_on_other_pixels(review, model, images, out):
    correct(review)
    for name in "ab":
        shutil.copy(images / "c.png", images / f"{name}.png")
    with pytest.raises(asm.InputError, match="case 'a' was outlined on another image"):
        asm.segment(model, images, out, pixel_size=5)
    assert len({row["ossicle_area_mm2"] for row in table(out).values()}) == 1
    review.reload()
    np.testing.assert_array_equal(review.load_plane(review.case("b")), BONES.images[2])


def test_a_copy_of_the_whole_study_goes_on_by_itself(review, other, images, out, tmp_path_factory):
    correct(review)
    copy = shutil.copytree(out.parent, tmp_path_factory.mktemp("elsewhere") / "study")
    asm.segment(other, copy / images.name, copy / "out", pixel_size=5)
    found = table(copy / "out")
    assert list(found) == ["a", "b", "c"] and float(found["a"]["ossicle_area_mm2"]) == area(CORRECTED, 5)
    assert asm.review_project(copy / "out").case("a").image.absolute == (copy / images.name / "a.png").as_posix()
