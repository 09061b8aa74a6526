import errno
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_asm as asm
from napari_asm.io.annotations import WRITABLE, get_format
from napari_asm.io.batch_folder import BatchFolder
from tests.support.batches import contents, landmarks, rows, table
from tests.support.stacks import BONES, write_stack


def test_files_hold_what_the_model_fits(model, images, out):
    asm.segment(model, images, out, pixel_size=0.5)
    found = rows(out / "results.csv")
    assert list(found[0])[:3] == ["case", "status", "confidence"]
    for name, image, row in zip("abc", BONES.images, found, strict=False):
        fit = model.fit(image)
        assert (row["case"], row["status"]) == (name, fit.status)
        np.testing.assert_allclose(landmarks(out / "landmarks" / f"{name}.csv"), fit.landmarks, atol=1e-3)
        np.testing.assert_array_equal(Image.open(out / "masks" / f"{name}.png"), fit.labels())
        assert float(row["ossicle_area_mm2"]) == pytest.approx((fit.labels() == 2).sum() / 4, rel=0.03)


def test_bad_files_fail_alone(model, images, out):
    (images / "a.png").write_bytes((images / "a.png").read_bytes()[:500])
    Image.new("L", (3, 3)).save(images / "b.png")
    batch = asm.segment(model, images, out)
    found = rows(out / "results.csv")
    assert [row["status"] == "failed" for row in found] == [True, True, False]
    assert batch.n_failed == 2 and "a.png" in found[0]["cause"] and "b.png: the image is 3 x 3" in found[1]["cause"]


def test_an_interrupted_run_resumes_to_the_same_files(model, images, out, tmp_path):
    def stop(message, fraction):
        if fraction > 0:
            raise asm.Cancelled

    with pytest.raises(asm.Cancelled):
        asm.segment(model, images, out, progress=stop)
    assert list(table(out)) == ["a", "b", "c"] and table(out)["a"]["status"] != "failed"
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
    assert [name for name in sorted(contents(out)) if "/" in name] == [
        "landmarks/b.csv",
        "landmarks/c.csv",
        "masks/b.png",
        "masks/c.png",
    ]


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

    volume = sitk.GetImageFromArray(np.stack(BONES.images[:3]))
    volume.SetSpacing((0.5, 0.5, 4))
    volume.SetOrigin((10, -20, 30))
    sitk.WriteImage(volume, tmp_path / "hip.nii.gz")
    asm.segment(model, tmp_path / "hip.nii.gz", out)
    labels = sitk.ReadImage(out / "masks" / "hip.nii.gz")
    assert (labels.GetSpacing(), labels.GetOrigin()) == ((0.5, 0.5, 4), (10, -20, 30))
    np.testing.assert_array_equal(sitk.GetArrayFromImage(labels)[2], model.fit(BONES.images[2]).labels())
    assert [row["case"] for row in rows(out / "results.csv")] == ["hip_plane0", "hip_plane1", "hip_plane2"]


def test_overlapping_parts_get_a_mask_each(images, out):
    rings = [shape[BONES.template.slices[1]] for shape in BONES.shapes]
    shapes = [np.concatenate([ring, (ring + ring.mean(axis=0)) / 2]) for ring in rings]
    template = asm.Template((asm.Part("outer", "closed", 16), asm.Part("in/ner", "closed", 16)))
    asm.segment(asm.train(BONES.images, shapes, template=template, method="profiles"), images / "a.png", out)
    labels = np.array(Image.open(out / "masks" / "a.png"))
    np.testing.assert_array_equal(Image.open(out / "masks_by_part" / "1_outer" / "a.png"), labels > 0)
    np.testing.assert_array_equal(Image.open(out / "masks_by_part" / "2_in_ner" / "a.png"), labels == 2)


def test_every_format_is_written(model, images, out):
    formats = [name for name in WRITABLE if 2 in get_format(name).writes]
    assert asm.segment(model, images, out, formats=formats).n_failed == 0
    assert {file.split("/")[0] for file in contents(out)} >= set(formats) - {"csv"}
    assert not any(b".asm~" in content for content in contents(out).values())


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


def test_processes_give_the_same_files(model, images, out, tmp_path, monkeypatch):
    asm.segment(model, images, out, jobs=1)
    monkeypatch.setattr("napari_asm.workflows.segment.run.IMAGES_PER_PROCESS", 1)
    asm.segment(model, images, tmp_path / "pooled", jobs=2)
    assert contents(out) == contents(tmp_path / "pooled")


def test_a_row_goes_to_its_own_image_only_and_a_wrong_name_is_refused(model, images, out, tmp_path):
    for folder, name in (("p1", "a"), ("p2", "b")):
        (images / folder).mkdir()
        shutil.move(images / f"{name}.png", images / folder / "scan.png")
    cases = tmp_path / "cases.csv"
    for text, named in (("p1/scan.png,1\np2/scna.png,2", "p2/scan.*p2/scna"), ("other,1", "names none")):
        cases.write_text(f"case,pixel_size_mm\n{text}")
        with pytest.raises(asm.InputError, match=named):
            asm.segment(model, images, out, cases=cases)
    cases.write_text("case,pixel_size_mm,status\np1/scan.png,2,ill")
    assert "p2/scan" in asm.segment(model, images, out, cases=cases).notes[0]
    found = table(out)
    assert [name for name, row in found.items() if row["ossicle_area_mm2"]] == ["p1/scan"]
    assert found["p1/scan"]["status (yours)"] == "ill"


def test_a_second_folder_adds_to_the_results_and_replaces_nothing(model, other, images, out, tmp_path):
    asm.segment(model, images, out)
    first, second = contents(out), tmp_path / "second"
    second.mkdir()
    Image.fromarray(BONES.images[5]).save(second / "A.png")
    with pytest.raises(asm.InputError, match="another model's results for 3 images"):
        asm.segment(other, second, out)
    assert contents(out) == first
    assert "3 images of earlier runs" in asm.segment(model, second, out).notes[0]
    assert list(table(out)) == ["a", "b", "c", "second/A"]
    assert contents(out)["landmarks/a.csv"] == first["landmarks/a.csv"]
    moved = images.rename(tmp_path / "moved")
    assert asm.segment(model, [second, moved], out).n_resumed == 4 and table(out)["a"]["image"] == str(moved / "a.png")
    asm.segment(other, second, out, overwrite=True)
    assert list(table(out)) == ["second/A"] and "landmarks/a.csv" not in contents(out)


def test_an_interrupted_later_run_leaves_a_table_that_agrees_with_the_files(model, other, images, out):
    def stop(message, fraction):
        if message.startswith("Segmented"):
            raise KeyboardInterrupt

    asm.segment(model, images, out)
    with pytest.raises(KeyboardInterrupt):
        asm.segment(other, images, out, jobs=1, progress=stop)
    found = table(out)
    assert ["earlier run" in row["reasons"] for row in found.values()] == [False, True, True]
    with pytest.raises(asm.InputError, match="stopped before 2 images"):
        asm.analyse(out)
    for name, row in found.items():
        area = asm.measure(model.template, landmarks(out / "landmarks" / f"{name}.csv"))["ossicle_area_px2"]
        assert float(row["ossicle_area_px2"]) == pytest.approx(area)


def test_a_broken_model_is_blamed_and_deletes_nothing(model, images, out, monkeypatch):
    asm.segment(model, images, out)
    before = contents(out)
    monkeypatch.setattr(asm.Model, "fit", lambda *args, **options: np.ones(2) @ np.ones(3))
    with pytest.raises(asm.InputError, match="the model is damaged"):
        asm.segment(replace(model, n_cases=99), images, out)
    assert {file for file, content in before.items() if contents(out)[file] != content} == {"results.csv"}


def test_changed_pixels_behind_a_header_are_fitted_again(model, tmp_path, out):
    header = "ObjectType = Image\nNDims = 2\nDimSize = 200 200\nElementType = MET_UCHAR\nElementDataFile = data.raw\n"
    (tmp_path / "image.mhd").write_text(header)
    for image in BONES.images[:2]:
        (tmp_path / "data.raw").write_bytes(image.tobytes())
        assert asm.segment(model, tmp_path / "image.mhd", out).n_resumed == 0


def test_nothing_in_a_folder_or_file_is_passed_over(model, images, out):
    import tifffile

    (images / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    with tifffile.TiffWriter(images / "pages.tif") as file:
        for page in (BONES.images[0], BONES.images[1][:180], BONES.images[2]):
            file.write(page, metadata=None)
    batch = asm.segment(model, images, out)
    found = table(out)
    assert batch.n_failed == 1 and "HEIC is not read" in found["phone"]["cause"]
    assert "pages.tif" in batch.notes[0] and all(row["notes"] for name, row in found.items() if "pages" in name)


def test_an_image_named_like_a_plane_keeps_its_own_files(model, images, out):
    write_stack(images / "s.tif", [3, 4], "T")
    shutil.move(images / "a.png", images / "s_plane0.png")
    assert asm.segment(model, images, out).n_failed == 0 and len(table(out)) == 5
    np.testing.assert_allclose(landmarks(out / "landmarks/s_plane0.csv"), model.fit(BONES.images[0]).landmarks)


def test_three_sizes_give_a_stack_its_volume(model, tmp_path, out):
    asm.segment(model, write_stack(tmp_path / "s.tif", [0, 0]), out, pixel_size=(8, 0.5, 0.5))
    assert {(case.slice_spacing, case.pixel_size) for case in asm.review_project(out).cases()} == {(8, (0.5, 0.5))}
