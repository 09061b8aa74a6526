"""Annotations that do not sit on their image, or are on another one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import napari_asm as asm
from napari_asm.cli import run
from napari_asm.core.imaging.prepared_image import transform
from napari_asm.core.ingest.orientation import READINGS
from napari_asm.core.shapes.rasterise import fill_polygon

SIZE = (90, 120)
CORNERS = np.array([(20, 20), (15, 75), (45, 85), (72, 60), (60, 25)], float)


def specimens(seed, count=5):
    rng = np.random.default_rng(seed)
    return (CORNERS + rng.normal(0, 1.5, (count, 5, 2)) + rng.uniform(-6, 6, (count, 1, 2))).round(1)


def save(folder, shapes, written=None, background=None):
    """Images of the shapes, and a table of the `written` ones."""
    (folder / "images").mkdir()
    rng, lines = np.random.default_rng(0), ["image," + ",".join(f"x{n},y{n}" for n in range(1, 6))]
    for number, (shape, points) in enumerate(zip(shapes, shapes if written is None else written, strict=True)):
        pixels = (
            40 + 100 * fill_polygon(shape, SIZE) + rng.normal(0, 4, SIZE) + (0 if background is None else background)
        )
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"images/s{number}.png")
        lines.append(f"s{number}.png," + ",".join(map(str, points[:, ::-1].ravel())))
    (folder / "table.csv").write_text("\n".join(lines))


def imported(folder, **options):
    summary = asm.import_annotations(folder / "images", folder / "table.csv", folder / "p", **options)
    return summary, np.array([case.annotation.shape(summary.project.template) for case in summary.project.cases()])


def misread(shapes, orientation):
    return transform(np.linalg.inv(READINGS[orientation].matrix(SIZE)), shapes) + (
        (1, 0) if orientation == "flip-y" else 0
    )


@pytest.mark.parametrize("orientation", READINGS)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_a_set_that_is_wrong_alike_is_read_the_right_way(tmp_path_factory, orientation, seed):
    folder, shapes = tmp_path_factory.mktemp("set"), specimens(seed)
    save(folder, shapes, misread(shapes, orientation))
    summary, found = imported(folder)
    np.testing.assert_allclose(found, shapes, atol=1e-6)
    assert len(summary.having("imported")) == 5
    assert (READINGS[orientation].phrase in summary.text()) == (orientation != "as-is")


def test_grey_and_colour_images_are_judged_together(tmp_path):
    shapes = specimens(1)
    save(tmp_path, shapes, misread(shapes, "flip-x"))
    grey = np.asarray(Image.open(tmp_path / "images/s0.png"))
    Image.fromarray(np.dstack([grey, grey, grey // 2])).save(tmp_path / "images/s0.png")
    np.testing.assert_allclose(imported(tmp_path)[1], shapes, atol=1e-6)


def test_one_turned_specimen_among_good_ones_is_corrected(tmp_path):
    shapes = specimens(1, 8)
    save(tmp_path, shapes, [*shapes[:7], misread(shapes[7], "turn-180")])
    summary, found = imported(tmp_path)
    np.testing.assert_allclose(found, shapes, atol=1e-6)
    assert [entry.case for entry in summary.entries if entry.remarks] == ["s7"]


def test_a_background_that_never_changes_is_no_evidence(tmp_path):
    shapes = specimens(2, 1) + np.random.default_rng(0).normal(0, 0.7, (6, 5, 2)).round(1)
    background = np.kron(np.random.default_rng(1).uniform(-40, 110, (30, 40)), np.ones((3, 3)))
    near_object = fill_polygon((shapes[0] - shapes[0].mean(axis=0)) * 1.25 + shapes[0].mean(axis=0), SIZE)
    save(tmp_path, shapes, background=background * ~near_object)
    summary, found = imported(tmp_path)
    assert np.array_equal(found, shapes) and not summary.having("held")


def test_two_flipped_specimens_are_held_until_the_option_settles_it(tmp_path, monkeypatch, capsys):
    shapes = specimens(3, 2)
    save(tmp_path, shapes, misread(shapes, "flip-y"))
    monkeypatch.chdir(tmp_path)
    assert run(["import", "images", "table.csv", "-o", "p"]) == 0
    assert "--orientation flip-y" in capsys.readouterr().out
    assert [case.status for case in asm.open_project("p").cases()] == ["proposed"] * 2
    summary, found = imported(tmp_path, orientation="flip-y")
    assert np.allclose(found, shapes) and [case.status for case in summary.project.cases()] == ["accepted"] * 2


@pytest.mark.parametrize("scale", [0.05, 0.11])
def test_coordinates_in_a_physical_unit_are_held(tmp_path, scale):
    save(tmp_path, specimens(4), specimens(4) * scale)
    summary, _ = imported(tmp_path)
    assert len(summary.having("held")) == 5 and "`coordinates=physical`" in summary.text()


@pytest.mark.parametrize("names", [("p1", "p2", "p3", "p4"), ("ash", "elm", "fir", "oak")])
def test_the_outline_of_an_absent_image_goes_to_no_namesake(tmp_path, names):
    for name, shape in zip(names, specimens(5), strict=False):
        for folder in ("images", "masks"):
            (tmp_path / folder / name).mkdir(parents=True)
            Image.fromarray(fill_polygon(shape, SIZE)).save(tmp_path / folder / name / "scan.png")
    (tmp_path / "images" / names[0] / "scan.png").unlink()
    (tmp_path / "masks" / names[1] / "scan.png").unlink()
    summary = asm.import_annotations(tmp_path / "images", tmp_path / "masks", tmp_path / "p")
    assert [case.status for case in summary.project.cases()] == ["empty", "accepted", "accepted"]
    assert [names[0] in entry.source for entry in summary.having("skipped")] == [True]


def test_a_lone_outline_from_another_numbered_folder_is_refused(tmp_path):
    for path in ("images/p1/scan.png", "masks/p3/scan.png"):
        (tmp_path / path).parent.mkdir(parents=True)
        Image.fromarray(fill_polygon(CORNERS, SIZE)).save(tmp_path / path)
    with pytest.raises(asm.InputError, match="no image"):
        asm.import_annotations(tmp_path / "images", tmp_path / "masks", tmp_path / "p")
    assert asm.import_annotations(tmp_path / "images", tmp_path / "masks/p3", tmp_path / "p").n_imported == 1


def test_files_that_are_not_read_are_named(tmp_path):
    save(tmp_path, specimens(6))
    (tmp_path / "images/s9.heic").write_bytes(b"\0" * 20)
    (tmp_path / "outlines.xyz").write_bytes(b"\0" * 20)
    text = asm.import_annotations(tmp_path / "images", tmp_path, tmp_path / "p").text()
    assert "s9.heic: HEIC is not read" in text and "outlines.xyz: is not in any annotation format" in text


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["lungs", "callosum", "head", "houses", "faint_houses", "teeth"])
def test_no_good_set_is_held_or_changed(shared, tmp_path, name):
    folder = shared / "data" / name / "train"
    summary = asm.import_annotations(folder / "images", folder / "landmarks", tmp_path)
    assert {(entry.outcome, entry.remarks) for entry in summary.entries} == {("imported", ())}


@pytest.mark.parametrize("on_stored", [True, False])
@pytest.mark.parametrize("tags", [(6, 6, 6, 6, 6), (1, 6, 3), (1, 1, 1, 8, 2)])
def test_tps_points_land_on_photographs_whether_or_not_their_tool_knew_exif(tmp_path, tags, on_stored):
    undo = {1: lambda a: a, 2: np.fliplr, 3: lambda a: np.rot90(a, 2), 6: np.rot90, 8: lambda a: np.rot90(a, -1)}
    shapes, text = specimens(7, len(tags)).round(), ""
    for number, (shape, tag) in enumerate(zip(shapes, tags, strict=True)):
        exif, indices = Image.Exif(), undo[tag](np.arange(np.prod(SIZE)).reshape(SIZE))
        exif[0x0112] = tag
        pixels = undo[tag](40 + 150 * fill_polygon(shape, SIZE)).astype(np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"s{number}.jpg", exif=exif, quality=95)
        points = [np.argwhere(indices == row * SIZE[1] + col)[0] for row, col in shape] if on_stored else shape
        height = len(pixels) if on_stored else SIZE[0]
        text += "LM=5\n" + "".join(f"{x} {height - y}\n" for y, x in points) + f"IMAGE=s{number}.jpg\n"
    (tmp_path / "a.tps").write_text(text)
    project = asm.import_annotations(tmp_path, tmp_path / "a.tps", tmp_path / "p").project
    assert {case.status for case in project.cases()} == {"accepted"}
    np.testing.assert_allclose([case.annotation.shape(project.template) for case in project.cases()], shapes)


def test_millimetres_that_fill_half_the_image_are_held(tmp_path):
    save(tmp_path, specimens(8), specimens(8) * 0.5)
    assert len(imported(tmp_path, pixel_size=0.5)[0].having("held")) == 5
    summary, found = imported(tmp_path, pixel_size=0.5, coordinates="physical", orientation="as-is")
    assert len(summary.having("imported")) == 5 and np.allclose(found, specimens(8))


def test_folders_decide_among_namesakes_and_keep_strangers_apart(tmp_path):
    for number, name in enumerate(["1/2/scan", "2/1/scan", "right/w3"]):
        for folder, own in (("images", name), ("masks", name.replace("right", "1"))):
            (tmp_path / folder / own).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(fill_polygon(CORNERS + 5 * number, SIZE)).save(tmp_path / folder / f"{own}.png")
    first, second, third = asm.import_annotations(
        tmp_path / "images", tmp_path / "masks", tmp_path / "p"
    ).project.cases()
    tops = [case.annotation.outlines["label_1"].contour[:, 0].min() for case in (first, second)]
    assert tops == pytest.approx([15, 20], abs=1.5) and third.status == "empty"
