"""Stacks in any order, several objects, and volumes."""

import re
from dataclasses import replace
from itertools import permutations
from unittest.mock import Mock

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.workflows.samples import organs, write_sample_project
from napari_asm.workflows.segment import tables
from tests.support.batches import landmarks, rows, table
from tests.support.stacks import BONES, bone_model, no_bone, plate, write_stack


def stored(volume, spacing, order=(0, 1, 2), flips=(False, False, False)):
    """The same anatomy in space, in another order of storage."""
    image = sitk.GetImageFromArray(volume)
    image.SetSpacing(spacing[::-1])
    image.SetOrigin((10, -20, 30))
    return sitk.Flip(sitk.PermuteAxes(image, order), flips)


@settings(max_examples=8)
@given(st.sampled_from(list(permutations(range(3)))), st.tuples(*[st.booleans()] * 3))
def test_the_same_anatomy_gives_the_same_numbers_in_any_storage_order(tmp_path_factory, order, flips):
    folder, model = tmp_path_factory.mktemp("order"), replace(bone_model(), direction="PL")
    sitk.WriteImage(stored(np.stack(BONES.images[:2]), (0.5, 0.5, 0.5), order, flips), folder / "hip.nii.gz")
    asm.segment(model, folder / "hip.nii.gz", folder / "out")
    fits = [model.fit(image, 0.5) for image in BONES.images[:2]]
    expected = [asm.measure(model.template, fit.landmarks, 0.5, "mm")["ossicle_area_mm2"] for fit in fits]
    areas = [float(row["ossicle_area_mm2"]) for row in table(folder / "out").values()]
    assert sorted(areas) == pytest.approx(sorted(expected), rel=1e-4)
    labels = sitk.GetArrayFromImage(sitk.DICOMOrient(sitk.ReadImage(folder / "out/masks/hip.nii.gz"), "LPS"))
    np.testing.assert_array_equal(labels == 2, [fit.labels() == 2 for fit in fits])


def test_planes_beyond_the_ends_are_absent_and_the_sheet_begins_with_the_worst(tmp_path, out, monkeypatch):
    drawn = Mock(side_effect=tables.sheet)
    monkeypatch.setattr(tables, "sheet", drawn)
    batch = asm.segment(bone_model(), write_stack(tmp_path / "s.tif", [None, 0, None, 1]), out)
    found = list(table(out).values())
    assert [row["status"] for row in found] == ["absent", "ok", "review", "ok"] and batch.n_absent == 1
    assert [bool(row["reasons"]) for row in found] == [True, False, True, False]
    assert [bool(plane.any()) for plane in asm.read_image(out / "masks" / "s.tif").pixels] == [False, True, True, True]
    assert not asm.review_project(out).case("s_plane0").annotation.outlines
    by_confidence = [row["case"] for row in sorted(found[1:], key=lambda row: float(row["confidence"]))]
    assert [tile[1] for tile in drawn.call_args.args[1]] == by_confidence and Image.open(out / "overlays.jpg").size


def test_each_landmarks_expected_error_is_in_the_unit_of_the_lengths(images, out):
    asm.segment(bone_model(), images / "a.png", out, pixel_size=0.5)
    found = rows(out / "landmark_errors.csv")
    assert [(row["landmark"], row["unit"]) for row in found] == [(name, "mm") for name in BONES.template.landmark_names]
    errors = [float(row["expected_error"]) for row in found]
    assert errors == pytest.approx(bone_model().fit(BONES.images[0], 0.5).errors / 2, rel=0.01)


def test_every_object_gets_a_row_a_file_and_a_number(tmp_path, out):
    image, shapes = plate([0, 1, 2])
    Image.fromarray(image).save(tmp_path / "plate.png")
    Image.fromarray(no_bone(0)).save(tmp_path / "blank.png")
    model = replace(bone_model(), several=True)
    asm.segment(model, tmp_path, out)
    assert list(table(out)) == ["blank", "plate_specimen1", "plate_specimen2", "plate_specimen3"]
    assert table(out)["blank"]["status"] == "absent"
    instances, nearest = np.array(Image.open(out / "instances" / "plate.png")), set()
    for number in (1, 2, 3):
        shape = landmarks(out / "landmarks" / f"plate_specimen{number}.csv")
        nearest |= {place for place, truth in enumerate(shapes) if np.abs(shape - truth).mean() < 5}
        assert instances[tuple(shape[32:].mean(axis=0).astype(int))] == number
    assert nearest == {0, 1, 2} and len(asm.review_project(out)) == 4
    asm.segment(model, tmp_path, out, objects="one")
    assert sorted(asm.review_project(out).case_ids) == list(table(out)) == ["blank", "plate"]
    assert sorted(path.name for path in (out / "landmarks").iterdir()) == ["blank.csv", "plate.csv"]


@pytest.fixture(scope="module")
def volumes(tmp_path_factory):
    sample = organs(3)
    project = write_sample_project(sample, tmp_path_factory.mktemp("organs"), n_accepted=1)
    return sample, asm.train(project, effort=0.1, unlabelled=False)


def test_a_volume_gives_labels_meshes_and_millilitres_in_any_order(volumes, tmp_path, out):
    import trimesh

    sample, model = volumes
    sitk.WriteImage(stored(sample.images[1], sample.pixel_size), tmp_path / "a.nii.gz")
    sitk.WriteImage(stored(sample.images[1], sample.pixel_size, (2, 0, 1), (True, False, False)), tmp_path / "b.nrrd")
    Image.fromarray(no_bone(0)).save(tmp_path / "flat.png")
    asm.segment(model, tmp_path, out)
    found, truth = table(out), sample.labels[1] == 1
    assert re.search(r"flat\.png.*not a volume", found["flat"]["cause"])
    for name, mask in (("a", "a.nii.gz"), ("b", "b.nrrd")):
        assert float(found[name]["bean_volume_ml"]) == pytest.approx(truth.sum() * 3 * 1.5**2 / 1000, rel=0.1)
        labels = sitk.GetArrayFromImage(sitk.DICOMOrient(sitk.ReadImage(out / "masks" / mask), "LPS")) == 1
        assert 2 * (labels & truth).sum() / (labels.sum() + truth.sum()) > 0.9
        centre = np.argwhere(truth).mean(axis=0)[::-1] * sample.pixel_size[::-1] + (10, -20, 30)
        np.testing.assert_allclose(trimesh.load(out / "surfaces" / f"{name}_bean.ply").center_mass, centre, atol=1.5)
        assert list(rows(out / "landmarks" / f"{name}.csv")[0])[:4] == ["part", "x", "y", "z"]
    assert float(found["a"]["bean_volume_ml"]) == pytest.approx(float(found["b"]["bean_volume_ml"]), rel=1e-3)


def test_a_time_series_of_volumes_is_fitted_frame_by_frame(volumes, tmp_path, out):
    sample, model = volumes
    series = sitk.JoinSeries([stored(volume, sample.pixel_size) for volume in sample.images[1:]])
    sitk.WriteImage(series, tmp_path / "cine.nii.gz")
    asm.segment(model, tmp_path / "cine.nii.gz", out)
    labels = sitk.GetArrayFromImage(sitk.ReadImage(out / "masks" / "cine.nii.gz"))
    assert list(table(out)) == ["cine_plane0", "cine_plane1"] and all(
        case.volume for case in asm.review_project(out).cases()
    )
    np.testing.assert_array_equal(labels[1], model.fit(sample.images[2], sample.pixel_size).labels())


def test_a_surface_drawn_in_the_review_is_measured_and_saved_as_drawn(volumes, tmp_path, out):
    sample, model = volumes
    sitk.WriteImage(stored(sample.images[1], sample.pixel_size), tmp_path / "a.mha")
    asm.segment(model, tmp_path / "a.mha", out)
    review, truth = asm.review_project(out), sample.labels[1] == 1
    outlines = review.case("a").annotation.outlines
    drawn = Annotation({**outlines, "bean": replace(outlines["bean"], voxels=Voxels.of(truth))})
    review.save_case(review.case("a").annotated(drawn, "accepted"))
    asm.review_project(out)
    assert float(table(out)["a"]["bean_volume_ml"]) == pytest.approx(truth.sum() * 3 * 1.5**2 / 1000)
    np.testing.assert_array_equal(asm.read_image(out / "masks" / "a.mha").pixels == 1, truth)
