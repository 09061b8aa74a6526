import csv
import errno
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.io.annotations import WRITABLE
from napari_asm.io.batch_folder import BatchFolder
from napari_asm.workflows.parallel import local
from napari_asm.workflows.samples import bones, write_sample_project

SAMPLE = bones(8)


def trained(**settings):
    quick = {"method": "profiles", "n_levels": 2, "n_iterations": 3} | settings
    return asm.train(SAMPLE.images, SAMPLE.shapes, template=SAMPLE.template, **quick)


@pytest.fixture(scope="module")
def model():
    return trained()


@pytest.fixture(scope="module")
def other():
    return trained(n_iterations=1)


@pytest.fixture
def images(tmp_path):
    (tmp_path / "my imagés").mkdir()
    for name, image in zip("abc", SAMPLE.images, strict=False):
        Image.fromarray(image).save(tmp_path / "my imagés" / f"{name}.png")
    return tmp_path / "my imagés"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def landmarks(path):
    return np.array([(float(row["y"]), float(row["x"])) for row in rows(path)])


def contents(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in files if ".batch" not in path.parts}


def test_files_hold_what_the_model_fits(model, images, out):
    asm.segment(model, images, out, pixel_size=0.5)
    table = rows(out / "results.csv")
    assert list(table[0])[:3] == ["case", "status", "confidence"]
    for name, image, row in zip("abc", SAMPLE.images, table, strict=False):
        fit = model.fit(image)
        assert (row["case"], row["status"]) == (name, fit.status)
        np.testing.assert_allclose(landmarks(out / "landmarks" / f"{name}.csv"), fit.landmarks, atol=1e-3)
        np.testing.assert_array_equal(Image.open(out / "masks" / f"{name}.png"), fit.labels())
        assert float(row["ossicle_area_mm2"]) == pytest.approx((fit.labels() == 2).sum() / 4, rel=0.03)


def test_bad_files_fail_alone(model, images, out):
    (images / "a.png").write_bytes((images / "a.png").read_bytes()[:500])
    Image.new("L", (3, 3)).save(images / "b.png")
    batch = asm.segment(model, images, out)
    table = rows(out / "results.csv")
    assert [row["status"] == "failed" for row in table] == [True, True, False]
    assert batch.n_failed == 2 and "a.png" in table[0]["cause"] and "b.png: the image is 3 x 3" in table[1]["cause"]


def test_an_interrupted_run_resumes_to_the_same_files(model, images, out, tmp_path):
    def stop(message, fraction):
        if fraction > 0:
            raise asm.Cancelled

    with pytest.raises(asm.Cancelled):
        asm.segment(model, images, out, progress=stop)
    assert not (out / "results.csv").exists()
    assert asm.segment(model, images, out).n_resumed >= 1
    asm.segment(model, images, tmp_path / "straight")
    assert contents(out) == contents(tmp_path / "straight")


def test_only_what_is_unchanged_is_resumed(model, other, images, out):
    asm.segment(model, images, out)
    shutil.copy(images / "c.png", images / "a.png")
    (out / "masks" / "b.png").unlink()
    assert asm.segment(model, images, out).n_resumed == 1
    assert contents(out)["landmarks/a.csv"] == contents(out)["landmarks/c.csv"]
    assert asm.segment(model, images, out, pixel_size=2).n_resumed == 0
    assert asm.segment(other, images, out, pixel_size=2).n_resumed == 0


def test_an_image_that_now_fails_loses_its_old_results(model, images, out):
    asm.segment(model, images, out)
    (images / "a.png").write_text("no image")
    asm.segment(model, images, out)
    assert sorted(contents(out)) == ["landmarks/b.csv", "landmarks/c.csv", "masks/b.png", "masks/c.png", "results.csv"]


@pytest.mark.parametrize("file", ["landmarks/a.csv", "masks/other.png", "results.csv"])
def test_the_users_own_folder_is_refused(model, images, out, file):
    (out / file).parent.mkdir(parents=True)
    (out / file).write_text("mine")
    with pytest.raises(asm.InputError, match="your own"):
        asm.segment(model, images, out)
    assert contents(out) == {file: b"mine"}
    assert asm.segment(model, images, out, overwrite=True).n_failed == 0


def test_a_result_that_the_user_corrected_is_kept(model, other, images, out):
    asm.segment(model, images, out)
    (out / "landmarks" / "a.csv").write_text("corrected")
    mask = (out / "masks" / "a.png").read_bytes()
    for again in (model, other):
        assert "a.csv" in asm.segment(again, images, out).causes[0]
        assert (out / "landmarks" / "a.csv").read_text() == "corrected"
        assert (out / "masks" / "a.png").read_bytes() == mask


def test_output_among_the_inputs_is_not_segmented(model, images):
    for _ in range(2):
        asm.segment(model, images, images / "out")
    assert [row["case"] for row in rows(images / "out" / "results.csv")] == ["a", "b", "c"]


def test_shared_stems_and_formula_names(model, images, out):
    (images / "sub").mkdir()
    shutil.move(images / "b.png", images / "sub" / "a.png")
    shutil.move(images / "c.png", images / "=1+1.png")
    asm.segment(model, images, out)
    assert [row["case"] for row in rows(out / "results.csv")] == ["'=1+1", "a", "sub/a"]
    assert {"landmarks/sub/a.csv", "masks/sub/a.png", "masks/a.png"} <= set(contents(out))


def test_a_stack_gives_a_volume_with_its_geometry(model, tmp_path, out):
    import SimpleITK as sitk

    volume = sitk.GetImageFromArray(np.stack(SAMPLE.images[:3]))
    volume.SetSpacing((0.5, 0.5, 4))
    volume.SetOrigin((10, -20, 30))
    sitk.WriteImage(volume, tmp_path / "hip.nii.gz")
    asm.segment(model, tmp_path / "hip.nii.gz", out)
    labels = sitk.ReadImage(out / "masks" / "hip.nii.gz")
    assert (labels.GetSpacing(), labels.GetOrigin()) == ((0.5, 0.5, 4), (10, -20, 30))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(labels)[2], model.fit(SAMPLE.images[2]).labels())
    assert [row["case"] for row in rows(out / "results.csv")] == ["hip_plane0", "hip_plane1", "hip_plane2"]


def test_overlapping_parts_get_a_mask_each(images, out):
    rings = [shape[SAMPLE.template.slices[1]] for shape in SAMPLE.shapes]
    shapes = [np.concatenate([ring, (ring + ring.mean(axis=0)) / 2]) for ring in rings]
    template = asm.Template((asm.Part("outer", "closed", 16), asm.Part("in/ner", "closed", 16)))
    asm.segment(asm.train(SAMPLE.images, shapes, template=template, method="profiles"), images / "a.png", out)
    labels = np.array(Image.open(out / "masks" / "a.png"))
    np.testing.assert_array_equal(Image.open(out / "masks_by_part" / "1_outer" / "a.png"), labels > 0)
    np.testing.assert_array_equal(Image.open(out / "masks_by_part" / "2_in_ner" / "a.png"), labels == 2)


def test_every_format_is_written(model, images, out):
    assert asm.segment(model, images, out, formats=WRITABLE).n_failed == 0
    assert {file.split("/")[0] for file in contents(out)} >= set(WRITABLE) - {"csv"}
    assert not any(b".staged" in content for content in contents(out).values())


def test_a_table_gives_pixel_sizes_and_groups(model, images, out, tmp_path):
    (tmp_path / "cases.csv").write_text("case;mm per pixel;group\nA.png;0,5;x\n")
    asm.segment(model, images, out, cases=tmp_path / "cases.csv")
    first, second, _ = rows(out / "results.csv")
    assert first["group"] == "x" and first["bone_length_mm"] and second["bone_length_px"]


def test_a_full_disk_stops_the_run_and_it_resumes(model, images, out, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    asm.segment(model, images / "a.png", out)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        with pytest.raises(asm.InputError, match="cannot write: No space left"):
            asm.segment(model, images, out)
    assert asm.segment(model, images, out).n_resumed == 1


def test_two_runs_do_not_share_a_folder(model, images, out):
    with BatchFolder(out).claimed(), pytest.raises(asm.InputError, match="another run"):
        asm.segment(model, images, out)


def test_helper_processes_give_the_same_files(model, images, out, tmp_path, monkeypatch):
    asm.segment(model, images, out, jobs=1)

    def all_on_a_helper(task, items, jobs):
        ready = local.queue.SimpleQueue()
        helper = local.Helper(task, ready.put)
        yield from ready.get(timeout=120).run(items)
        helper.stop()

    monkeypatch.setattr("napari_asm.workflows.segment.run.run_on_cores", all_on_a_helper)
    asm.segment(model, images, tmp_path / "helped")
    assert contents(out) == contents(tmp_path / "helped")


def test_review_keeps_accepted_cases_and_refreshes_the_others(model, other, images, out):
    asm.segment(model, images, out)
    project = asm.review_project(out)
    assert [case.status for case in project.cases()] == ["proposed"] * 3
    np.testing.assert_array_equal(project.load_plane(project.case("b")), SAMPLE.images[1])
    project.save_case(replace(project.case("a"), status="accepted"))
    asm.segment(other, images, out)
    shapes = [case.annotation.shape(model.template) for case in asm.review_project(out).cases()]
    np.testing.assert_allclose(shapes[0], model.fit(SAMPLE.images[0]).landmarks)
    np.testing.assert_allclose(shapes[1], other.fit(SAMPLE.images[1]).landmarks)


def test_propose_leaves_the_users_work_alone(model, tmp_path):
    project = write_sample_project(SAMPLE, tmp_path, n_accepted=1)
    works = [("drawn", "empty", ()), ("imported", "proposed", ()), ("proposal", "proposed", (asm.Pin((5, 5)),))]
    for name, (origin, status, pins) in zip(SAMPLE.names[1:], [*works, ("proposal", "proposed", ())], strict=False):
        annotation = Annotation.from_shape(SAMPLE.template, SAMPLE.shapes[0], origin, pins=pins)
        project.save_case(project.case(name).annotated(annotation, status))
    (tmp_path / "images" / "bone_007.png").unlink()

    def user_accepts_meanwhile(case):
        project.save_case(project.case("bone_006").annotated(annotation, "accepted"))

    asm.save_model(model, tmp_path / "m.asm")
    result = asm.propose(tmp_path, tmp_path / "m.asm", on_case=user_accepts_meanwhile)
    assert result.proposed == ["bone_004", "bone_005"] and list(result.failed) == ["bone_007"]
    proposal = project.case("bone_005").annotation.shape(SAMPLE.template)
    np.testing.assert_allclose(proposal, model.fit(SAMPLE.images[5]).landmarks)
