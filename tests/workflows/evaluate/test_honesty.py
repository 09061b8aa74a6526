"""What training may see, and what counts as truth."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import napari_asm as asm
from napari_asm.core.methods import train_model
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.io.project.store import create_project
from napari_asm.workflows.samples import organs, write_sample_project
from tests.support.batches import rows
from tests.support.stacks import BONES, bone_model, plate

TEMPLATE = BONES.template


@pytest.fixture
def trainings(monkeypatch):
    """The names that each training saw. Each gives the one model of bones."""
    seen, model = [], bone_model()

    def train(data, *options):
        seen.append({one.name for one in (*data.examples, *data.unlabelled, *data.absent)})
        return model

    monkeypatch.setattr("napari_asm.workflows.evaluate.folds.train_model", train)
    return seen


def project_of(folder, shapes):
    """A project of the images in `folder`, in which the named cases are accepted."""
    project = create_project(folder / "project", TEMPLATE)
    asm.add_images(project, folder)
    for name, shape in shapes.items():
        project.save_case(project.case(name).annotated(Annotation.from_shape(TEMPLATE, shape), "accepted"))
    return project


def folds(result):
    return {row["case"]: row["fold"] for row in result.case_rows()}


def test_no_copy_or_relative_of_a_test_image_is_trained_on(tmp_path, trainings):
    first, second = map(Image.fromarray, BONES.images[:2])
    for number, name in enumerate(["a", "b", "c", "visit", "stranger"]):
        Image.fromarray(BONES.images[number]).save(tmp_path / f"{name}.png")
    Image.fromarray(BONES.images[0].astype(np.uint16) * 200).save(tmp_path / "a16.tif")
    first.convert("RGB").save(tmp_path / "a_lossy.jpg", quality=80)
    second.transpose(Image.Transpose.ROTATE_90).resize((400, 400)).save(tmp_path / "b_turned.png")
    project = project_of(tmp_path, dict(zip("abc", BONES.shapes, strict=False)) | {"a16": BONES.shapes[0]})
    project.describe_cases([replace(project.case("c"), subject="P1"), replace(project.case("visit"), subject="p1")])
    project.save_case(replace(project.case("visit"), status="absent"))
    result = asm.evaluate(project, folds="loo")
    hidden = sorted(sorted(set(project.case_ids) - names) for names in trainings)
    assert hidden == [["a", "a16", "a_lossy"], ["b", "b_turned"], ["c", "visit"]]
    assert [series.kind for series in result.series] == ["method"], "the default method has no use for a shape model"


def write_slice(path, pixels, patient):
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(pixels)
    image.SetMetaData("0010|0020", patient)
    sitk.WriteImage(image, path)


def test_slices_of_one_patient_share_a_fold_and_no_identifier_is_stored(tmp_path, trainings):
    for number in range(6):
        write_slice(tmp_path / f"{number}.dcm", BONES.images[number], f"SECRET{number % 3}")
    project = project_of(tmp_path, {str(number): BONES.shapes[number] for number in range(6)})
    found = folds(asm.evaluate(project, project.path / "report", folds="loo"))
    assert len(set(found.values())) == 3 and all(found[str(number)] == found[str(number + 3)] for number in range(3))
    assert not any(b"SECRET" in path.read_bytes() for path in project.path.rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", ["landmarks", "masks"])
def test_a_batchs_own_output_is_no_truth(tmp_path, kind, trainings):
    images = write_sample_project(replace(BONES, names=BONES.names[:4]), tmp_path / "source", 0).path / "images"
    asm.segment(bone_model(), images, tmp_path / "results")
    asm.import_annotations(images, tmp_path / "results" / kind, tmp_path / "again", accept_all=True)
    with pytest.raises(asm.InputError, match="at least two accepted"):
        asm.evaluate(tmp_path / "again")


def test_every_second_reading_is_compared_or_named(tmp_path, trainings):
    project = write_sample_project(replace(BONES, names=BONES.names[:6]), tmp_path, 6)
    for case, origin in zip(project.cases(), ["proposal", *["drawn"] * 4], strict=False):
        case = case.annotated(case.annotation, "accepted", "second")
        project.save_case(case.annotated(replace(case.annotation, origin=origin), "accepted"))
    result = asm.evaluate(project, holdout=0.2)
    assert len(result.series[-1].outcomes) == 4 and "no truth: bone_000." in result.summary()


def test_objects_are_counted_as_found_missed_and_false(tmp_path, trainings):
    (first, own), (second, others) = plate([0, 1]), plate([2, 3, 4])
    first[:, 200:] = np.median(first)
    for name, image in (("a", first), ("b", second)):
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    project = project_of(tmp_path, {"a": own[0], "b": others[0]})
    for name, shape in (("a", own[1]), ("b", others[1])):
        added = project.add_specimen(project.case(name))
        project.save_case(added.annotated(Annotation.from_shape(TEMPLATE, shape), "accepted"))
    result = asm.evaluate(project, tmp_path / "report")
    counts = [(row["found"], row["missed"], row["false"]) for row in rows(tmp_path / "report" / "objects.csv")]
    assert counts == [("1", "1", "0"), ("2", "0", "1")] and "F1 0.750" in result.summary()
    assert (result.case_rows()[0]["case"], result.case_rows()[0]["overlap"]) == ("a_specimen2", 0)


def test_volumes_are_scored_against_their_true_voxels(tmp_path, monkeypatch):
    def train(*arguments):
        models.append(train_model(*arguments))
        return models[-1]

    sample, models = organs(2), []
    monkeypatch.setattr("napari_asm.workflows.evaluate.folds.train_model", train)
    project = write_sample_project(sample, tmp_path / "project", 2)
    result = asm.evaluate(project, tmp_path / "report", vary={"effort": [0.1]}, holdout=0.5)
    row = next(row for row in result.score_rows() if row["part"] == "lobe")
    number = sample.names.index(row["case"])
    found, truth = models[0].fit(sample.images[number], sample.pixel_size).labels() == 2, sample.labels[number] == 2
    assert row["dice"] == pytest.approx(2 * (found & truth).sum() / (found.sum() + truth.sum()))
    assert row["volume_error_ml"] == pytest.approx((found.sum() - truth.sum()) * 3 * 1.5**2 / 1000)
    assert "surface effort=0.1: Dice" in result.summary() and "95th-percentile" in result.report.read_text("utf-8")
