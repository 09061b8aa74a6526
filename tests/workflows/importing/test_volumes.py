"""Importing volumes: whole, or as the planes that were outlined."""

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

import napari_asm as asm
from napari_asm.cli import run
from napari_asm.core.shapes.labels import label_image
from napari_asm.core.volume_phantoms import organs
from napari_asm.workflows.train import project_training_set


def save(path, voxels, voxel_size, order="LPS"):
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing(tuple(map(float, voxel_size[::-1])))
    image.SetOrigin((5, -7, 11))
    path.parent.mkdir(exist_ok=True)
    sitk.WriteImage(sitk.DICOMOrient(image, order), path)


@pytest.fixture(scope="module")
def phantom():
    return organs(np.random.default_rng(0))


def test_labels_in_any_storage_order_become_corresponding_surfaces(tmp_path, phantom):
    for order in ("LPS", "AIR"):
        save(tmp_path / f"images/{order}.nii.gz", phantom.volume, phantom.voxel_size, order)
        save(tmp_path / f"labels/{order}.nii.gz", phantom.labels, phantom.voxel_size, order)
    arguments = ["import", *(str(tmp_path / name) for name in ("images", "labels")), "-o", str(tmp_path / "p")]
    assert run([*arguments, "--volumes"]) == 0
    project, places = asm.open_project(tmp_path / "p"), []
    assert [(part.name, part.kind) for part in project.template.parts] == [(f"label_{n}", "surface") for n in (1, 2)]
    for case in project.cases():
        shape, given = case.annotation.shape(project.template), asm.read_image(tmp_path / f"labels/{case.id}.nii.gz")
        assert case.status == "accepted"
        assert np.array_equal(case.annotation.outlines["label_2"].voxels.dense(given.pixels.shape), given.pixels == 2)
        assert (
            label_image(project.template, shape, given.pixels.shape) != given.pixels
        ).sum() < 0.1 * phantom.labels.astype(bool).sum()
        places.append(given.info.geometry.to_physical(shape))
    assert np.linalg.norm(places[0] - places[1], axis=1).max() < 0.1
    assert len(asm.import_annotations(tmp_path / "images", tmp_path / "labels", project).having("unchanged")) == 2


def test_points_in_millimetres_land_on_a_stack_whose_spacing_is_typed(tmp_path, phantom):
    tifffile.imwrite(tmp_path / "a.tif", phantom.volume, photometric="minisblack")
    rows = "".join(f"tips,{x},{y},{z}\n" for z, y, x in phantom.points * phantom.voxel_size)
    (tmp_path / "a.csv").write_text("part,x,y,z\n" + rows)
    size = "x".join(map(str, phantom.voxel_size))
    assert (
        run(
            [
                "import",
                *(str(tmp_path / n) for n in ("a.tif", "a.csv")),
                "-o",
                str(tmp_path),
                "--volumes",
                "--pixel-size",
                size,
            ]
        )
        == 0
    )
    project = asm.open_project(tmp_path)
    np.testing.assert_allclose(project.case("a").annotation.shape(project.template), phantom.points, atol=1e-6)
    with pytest.raises(asm.InputError, match="not cubes"):
        asm.set_pixel_size(project, 2)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_volume_is_cut_across_the_axis_on_which_it_was_outlined(tmp_path, axis):
    labels = np.zeros((30, 40, 50), np.uint8)
    labels[tuple(12 if n == axis else slice(5, 25) for n in range(3))] = 1
    save(tmp_path / "images/a.nrrd", labels * 9 + 1, (1, 1, 1.2))
    save(tmp_path / "labels/a.nrrd", labels, (1, 1, 1.2))
    summary = asm.import_annotations(tmp_path / "images", tmp_path / "labels", tmp_path / "p")
    assert [entry.case for entry in summary.having("imported")] == ["a_plane12"]
    case = summary.project.case("a_plane12")
    assert len(summary.project) == labels.shape[axis] and (summary.project.load_plane(case) == 10).sum() == 400


def test_planes_and_volumes_do_not_mix(tmp_path, phantom):
    save(tmp_path / "images/a.nrrd", phantom.volume, phantom.voxel_size)
    project = asm.create_project(tmp_path / "p")
    assert len(asm.add_images(project, tmp_path / "images")) == len(phantom.volume)
    with pytest.raises(asm.InputError, match="plane by plane"):
        asm.add_images(project, tmp_path / "images", volumes=True)


def test_cubic_voxels_are_cut_alike_in_any_storage_order(tmp_path, phantom):
    for order in ("LPS", "PIL"):
        save(tmp_path / f"images/{order}.nrrd", phantom.volume, (2, 2, 2), order)
    project = asm.import_annotations(tmp_path / "images", None, tmp_path / "p").project
    assert len(project) == 2 * len(phantom.volume) and {case.direction for case in project.cases()} == {"PL", "LP"}


def test_a_typed_voxel_size_is_along_the_files_axes(tmp_path, phantom):
    tifffile.imwrite(tmp_path / "a.tif", phantom.volume, photometric="minisblack")
    project = asm.import_annotations(tmp_path / "a.tif", None, tmp_path, slice_axis="y", pixel_size=(3, 2, 1)).project
    assert {(case.slice_spacing, case.pixel_size) for case in project.cases()} == {(2, (3, 1))}


def test_labels_join_the_mesh_of_proposals_when_no_case_is_accepted(tmp_path, phantom):
    for name in "ab":
        save(tmp_path / f"images/{name}.nrrd", phantom.volume, phantom.voxel_size)
    project = asm.import_annotations(tmp_path / "images", None, tmp_path / "p", volumes=True).project
    asm.import_labels(project, {"a": phantom.labels})
    template, first = project.template, project.case("a")
    shape = first.annotation.shape(template)
    project.save_case(first.annotated(asm.Annotation.from_shape(template, shape, "proposal"), "proposed"))
    asm.import_labels(project, {"b": organs(np.random.default_rng(1)).labels})
    assert project.template == template and np.array_equal(project.case("a").annotation.shape(project.template), shape)


def test_a_model_is_given_voxels_in_millimetres_whatever_their_unit(tmp_path, phantom):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", phantom.volume, photometric="minisblack")
    project = asm.import_annotations(tmp_path, None, tmp_path / "p", volumes=True, pixel_size=(3, 1.5, 1.5)).project
    asm.set_pixel_size(project, (3000, 1500, 1500), "um", ["b"])
    asm.import_labels(project, dict.fromkeys("ab", phantom.labels))
    first, second = project_training_set(project).shapes
    np.testing.assert_allclose(first, second, atol=0.01)
