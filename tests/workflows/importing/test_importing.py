import csv
import json
import shutil
from base64 import b64encode

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_asm as asm
from napari_asm.cli import run
from napari_asm.core.scoring.overlap import overlap
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.core.shapes.labels import label_image
from napari_asm.io.annotations import FORMATS
from napari_asm.io.project.store import create_project
from tests.support.dicom_files import PATIENT, write_series

TEMPLATE = asm.Template((asm.Part("kite", "closed", 12, (0, 3, 6, 9)), asm.Part("tile", "closed", 4)))
SIZE = (90, 120)


def shape_of(number):
    """A lopsided kite and a small tile, a little different in each case."""
    corners = np.array([(10, 35), (30, 68), (80, 45), (45, 10), (10, 35)], float)
    corners[:4] += np.random.default_rng(number).normal(0, 1, (4, 2))
    corners[4] = corners[0]
    kite = np.column_stack([np.interp(np.arange(12) / 3, np.arange(5), corners[:, axis]) for axis in (0, 1)])
    return np.concatenate([kite, np.array([(20, 85), (20, 105), (60, 110), (55, 85)]) + number % 3]).round(2)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_image(path, number=0):
    save(path, np.random.default_rng(number).integers(0, 255, SIZE, np.uint8))


def save_csv(path, shape):
    path.parent.mkdir(parents=True, exist_ok=True)
    names = ["kite"] * (len(shape) - 4) + ["tile"] * 4
    path.write_text("part,x,y\n" + "".join(f"{name},{x},{y}\n" for name, (y, x) in zip(names, shape, strict=True)))


def tps_text(image, points):
    return f"LM={len(points)}\n" + "".join(f"{x} {SIZE[0] - y}\n" for y, x in points) + f"IMAGE={image}\n"


def shapes(project, observer="main"):
    annotated = (case for case in project.cases() if observer in case.annotations)
    return {case.id: case.annotations[observer].shape(project.template) for case in annotated}


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Six images with landmarks and masks, in the working folder."""
    monkeypatch.chdir(tmp_path)
    for number in range(6):
        save_image(tmp_path / f"images/c{number}.png", number)
        save_csv(tmp_path / f"landmarks/c{number}.csv", shape_of(number))
        save(tmp_path / f"masks/c{number}.png", label_image(TEMPLATE, shape_of(number), SIZE))
    return tmp_path


def test_a_missing_or_bad_file_costs_only_its_own_case(here):
    (here / "landmarks/c1.csv").unlink()
    (here / "landmarks/c2.csv").write_text("part,x,y\nkite,one,2\n")
    (here / "landmarks/c3.csv").rename(here / "landmarks/C3.CSV")
    for orphan in "c1_7", "c1_b":
        save_csv(here / f"landmarks/{orphan}.csv", shape_of(9))
    (here / "images/broken.png").write_text("not an image")
    summary = asm.import_annotations("images", "landmarks", "p")
    found = shapes(summary.project)
    assert list(found) == ["c0", "c3", "c4", "c5"] and len(summary.project) == 6
    assert all(np.array_equal(shape, shape_of(int(name[1]))) for name, shape in found.items())
    for words in "c2.csv: line 2: 'one'", "c1_7.csv: no image", "broken.png: cannot be read", "empty cases (2)":
        assert words in summary.text()
    assert len(list(csv.DictReader(summary.table.read_text().splitlines()))) == 4 + 4 + 2
    assert asm.read_image(summary.contact_sheet).rgb


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("x/scan{}_image.png", "x/scan{}_endo.png"),
        ("x/img_{}.png", "x/mask_{}.png"),
        ("x/patient{}/image.png", "x/patient{}/mask.png"),
        ("x/images/p{}/a.png", "x/masks/p{}/a.png"),
        ("x/imagesTr/h_{}_0000.png", "x/labelsTr/h_{}.png"),
    ],
)
def test_masks_are_paired_in_the_usual_layouts(here, image, mask):
    for number in range(3):
        save_image(here / image.format(number), number)
        save(here / mask.format(number), label_image(TEMPLATE, shape_of(number) + 3 * number, SIZE))
    project = asm.import_annotations("x", "x", "p").project
    assert len(project) == 3
    for number, case in enumerate(project.cases()):
        assert project.image_path(case) == here / image.format(number)
        drawn = case.annotation.outlines["label_2"].contour
        assert drawn.min(axis=0) == pytest.approx(shape_of(number)[12:].min(axis=0) + 3 * number, abs=1)


@pytest.mark.parametrize("pattern", ["parts/{part}/{case}.png", "parts/{case}_{part}.png"])
def test_one_mask_a_structure(here, pattern):
    for number in range(6):
        labels = label_image(TEMPLATE, shape_of(number), SIZE)
        for value, part in list(enumerate(["kite", "tile"], 1))[number == 5 :]:
            save(here / pattern.format(part=part, case=f"c{number}"), labels == value)
    project = asm.import_annotations("images", "parts", "p").project
    assert [set(case.annotation.outlines) for case in project.cases()] == [{"kite", "tile"}] * 5 + [{"tile"}]


def test_landmarks_are_preferred_to_masks_and_rival_files_are_refused(here):
    assert np.array_equal(shapes(asm.import_annotations("images", ".", "p").project)["c1"], shape_of(1))
    shutil.copytree("landmarks", "readings/a")
    shutil.copytree("landmarks", "readings/b")
    with pytest.raises(asm.InputError, match="its own `observer`"):
        asm.import_annotations("images", "readings", "q")
    assert not (here / "q").exists()


def test_odd_specimens_are_named_and_do_not_train(here):
    points = {f"C:\\fish\\C{n}.JPG": shape_of(n)[::2] for n in range(6)}
    points["C:\\fish\\C1.JPG"] = points["C:\\fish\\C1.JPG"] * (-1, 1) + (90, 0)
    points["C:\\fish\\C2.JPG"] = points["C:\\fish\\C2.JPG"][[0, 3, 2, 1, 4, 5, 6, 7]]
    points["C:\\fish\\C3.JPG"] = points["C:\\fish\\C3.JPG"][:-1]
    (here / "all.tps").write_text("".join(tps_text(*item) for item in points.items()))
    summary = asm.import_annotations("images", "all.tps", "p")
    statuses = ["accepted", "proposed", "proposed", "empty", "accepted", "accepted"]
    assert [case.status for case in summary.project.cases()] == statuses
    for words in "c1 (all.tps): looks flipped", "landmarks/2 and landmarks/4 may be swapped", "has 7 points":
        assert words in summary.text()
    again = asm.import_annotations("images", "all.tps", "p", accept_all=True)
    assert [entry.case for entry in again.having("imported")] == ["c1", "c2"]
    assert again.project.case("c1").status == "accepted"


def test_a_contour_with_another_count_is_fitted_but_held(here):
    save_csv(here / "landmarks/c4.csv", np.delete(shape_of(4), 1, axis=0))
    summary = asm.import_annotations("images", "landmarks", "p")
    assert [entry.case for entry in summary.having("held")] == ["c4"] and "11 points" in summary.text()
    assert np.abs(shapes(summary.project)["c4"] - shape_of(4)).max() < 6


def test_several_specimens_an_image_and_a_second_observer_in_another_order(here):
    small = [shape_of(n)[::2] * 0.4 + offset for n, offset in enumerate([(0, 0), (45, 60)])]
    (here / "a.tps").write_text("".join(tps_text("c0.png", points) for points in small))
    (here / "b.tps").write_text("".join(tps_text("c0.png", points + 1) for points in small[::-1]))
    asm.import_annotations("images", "a.tps", "p")
    project = asm.import_annotations("images", "b.tps", "p", observer="second").project
    assert list(shapes(project)) == ["c0", "c0_specimen2"]
    for name, shape in shapes(project).items():
        np.testing.assert_allclose(shapes(project, "second")[name], shape + 1)


def test_annotations_are_replaced_only_when_asked_and_then_kept_aside(here):
    project = asm.import_annotations("images", "landmarks", "p").project
    drawn = Annotation.from_shape(project.template, shape_of(0) + 1, "drawn")
    project.save_case(project.case("c0").annotated(drawn, "accepted"))
    again = asm.import_annotations("images", "landmarks", "p")
    assert (again.n_imported, len(again.having("unchanged")), again.having("kept")[0].case) == (0, 5, "c0")
    assert np.array_equal(shapes(project)["c0"], shape_of(0) + 1) and len(again.project) == 6
    assert asm.import_annotations("images", "landmarks", project, replace=True).n_imported == 1
    assert np.array_equal(shapes(project)["c0"], shape_of(0))
    assert ['"drawn"' in path.read_text() for path in (here / "p/conflicts").iterdir()] == [True]


def test_masks_join_a_project_with_its_fixed_landmarks(here):
    project = create_project("p", TEMPLATE)
    asm.import_annotations("images", "masks/c0.png", project)
    assert project.case("c0").status == "proposed" and not len(project.case("c0").annotation.outlines["kite"].fixed)
    asm.import_annotations("images", "landmarks/c[0-2].csv", project, replace=True)
    assert asm.import_annotations("images", "masks/c[3-5].png", project).n_imported == 3
    for number in range(3, 6):
        assert np.abs(shapes(project)[f"c{number}"][:12] - shape_of(number)[:12]).max() < 2.5


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("n_writes", [0, 1, 3, 6])
def test_an_import_that_dies_can_be_repeated(here, monkeypatch, existing, n_writes):
    expected, budget = shapes(asm.import_annotations("images", "masks", "whole").project), iter(range(n_writes))
    if existing:
        asm.add_images(create_project("p"), "images")
    original = type(here).replace

    def dying(path, target):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return original(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(here), "replace", dying)
        asm.import_annotations("images", "masks", "p")
    np.testing.assert_equal(shapes(asm.import_annotations("images", "masks", "p").project), expected)


def test_a_lone_file_pairs_with_a_lone_image_only_if_it_is_named_outright(here):
    assert asm.import_annotations("images/c0.png", "landmarks/c1.csv", "p").n_imported == 1
    save_csv(here / "one/c1.csv", shape_of(1))
    with pytest.raises(asm.InputError, match="no image"):
        asm.import_annotations("images/c0.png", "one", "q")


def test_a_tps_scale_gets_its_unit_and_never_replaces_a_pixel_size(here):
    for name, scale in ("a", 0.25), ("b", 9):
        (here / f"{name}.tps").write_text(tps_text("c0.png", shape_of(0)) + f"SCALE={scale}\n")
    asm.import_annotations("images", "a.tps", "p", unit="cm")
    case = asm.import_annotations("images", "b.tps", "p", observer="second").project.case("c0")
    assert (case.pixel_size, case.unit) == ((0.25, 0.25), "cm")


def test_a_corrected_scale_or_image_is_never_passed_over(here):
    for scale, options, expected in (0.1, {}, 0.1), (0.2, {}, 0.1), (0.2, {"replace": True, "unit": "cm"}, 0.2):
        (here / "a.tps").write_text(tps_text("c0.png", shape_of(0)) + f"SCALE={scale}\n")
        summary = asm.import_annotations("images", "a.tps", "p", **options)
        assert summary.project.case("c0").pixel_size == (expected, expected)
        assert ("scale of 0.2 is not used" in summary.text()) == (scale != expected)
    save_image(here / "images/c0.png", 99)
    again = asm.import_annotations("images", "a.tps", "p")
    assert again.project.case("c0 (2)").status == "proposed" and "has changed since c0 was made" in again.text()


def test_a_table_of_cases(here):
    rows = "File;Patient;Pixel size (µm);Group\nC0.png;007;0,5;=wild\nc1;007;;ko\nc9;8;1;ko\n"
    (here / "landmarks/cases.csv").write_text(f"Study 4\n\n{rows}", encoding="utf-8")
    summary = asm.import_annotations("images", "landmarks", "p", cases="landmarks/cases.csv", pixel_size=2)
    first, second = summary.project.case("c0"), summary.project.case("c1")
    assert (first.subject, first.pixel_size, first.unit, first.attributes) == (
        "007",
        (0.5, 0.5),
        "um",
        {"Group": "=wild"},
    )
    assert (second.pixel_size, second.unit) == ((2, 2), "mm")
    assert "1 rows name no case: c9" in summary.text()
    (here / "later.csv").write_text("case,sex\nc0,f\n")
    assert asm.apply_case_table(summary.project, "later.csv") == ["5 cases have no row: c1, c2, c3, c4, c5"]
    assert summary.project.case("c0").attributes == {"Group": "=wild", "sex": "f"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("case,pixel_size\na,1\n", "no unit"), ("case,g\na,1\na,2\n", "again"), ("case,pixel_mm\na,0\n", "positive")],
)
def test_an_unclear_table_of_cases_is_refused(here, text, cause):
    (here / "t.csv").write_text(text)
    with pytest.raises(asm.InputError, match=cause):
        asm.import_annotations("images", "landmarks", "p", cases="t.csv")


def test_images_are_added_once_and_namesakes_stay_apart(here):
    project = create_project("p")
    assert len(asm.add_images(project, "images")) == 6
    shutil.copytree("images", "copy")
    save_image(here / "other/c0.png", 99)
    assert asm.add_images(project, ["images"]) == asm.add_images(project, "copy") == []
    assert asm.add_images(project, "other") == ["c0 (2)"]


def test_labels_in_memory_and_an_embedded_image(here):
    project = create_project("p")
    labels = {name: label_image(TEMPLATE, shape_of(int(name[1])), SIZE) for name in asm.add_images(project, "images")}
    assert asm.import_labels(project, labels, names={1: "kite"}).n_imported == 6
    assert [(part.name, len(part.fixed)) for part in project.template.parts] == [("kite", 4), ("label_2", 4)]
    content = {"shapes": [{"points": [[1, 1], [50, 9], [9, 50]]}], "imagePath": "gone.png"}
    content["imageData"] = b64encode((here / "images/c0.png").read_bytes()).decode()
    (here / "only").mkdir()
    (here / "only/a.json").write_text(json.dumps(content))
    embedded = asm.import_annotations("only", "only", "q").project
    assert np.array_equal(embedded.load_plane(embedded.case("a")), asm.read_image("images/c0.png").pixels)


@pytest.fixture
def series(here):
    write_series(here / "heart", np.random.default_rng(0).integers(0, 999, (3, *SIZE), np.uint16))
    volume = np.stack([label_image(TEMPLATE, shape_of(n), SIZE) * (n > 0) for n in range(3)])
    tifffile.imwrite(here / "heart_mask.tif", volume, photometric="minisblack")
    return asm.import_annotations("heart", "heart_mask.tif", "p").project


@pytest.mark.parametrize("name", [one.name for one in FORMATS if 2 in one.writes])
def test_a_series_survives_every_export_and_no_patient_tag_does(here, series, name):
    assert [(case.status, case.subject) for case in series.cases()] == [
        (s, "heart") for s in ("empty", *["accepted"] * 2)
    ]
    asm.export(series, "out", name)
    back = asm.import_annotations("heart", "out", create_project("q", series.template), format=name).project
    if name in ("mask", "slicer-seg"):
        back = asm.import_annotations("heart", "out", series, observer="back", accept_all=True).project
    found = shapes(back, "back" if back is series else "main")
    assert list(found) == ["heart_plane1", "heart_plane2"] and back.case("heart_plane1").pixel_size == (0.75, 0.5)
    for case, shape in shapes(series).items():
        assert overlap(series.template, found[case], shape) > 0.96
        assert np.abs(found[case] - shape).max() < (2 if back is series else 1e-3)
    written = b"".join(path.read_bytes() for top in ("p", "out") for path in (here / top).rglob("*.*"))
    assert not any(value.encode() in written for value in PATIENT.values())


def test_an_annotation_named_after_a_slice_lands_on_it(here, series):
    save_csv(here / "by_slice/98.csv", shape_of(0))
    save_csv(here / "by_slice/heart.csv", shape_of(0))
    summary = asm.import_annotations("heart", "by_slice", "q")
    assert list(shapes(summary.project)) == ["heart_plane1"] and "which plane" in summary.text()


def test_export_overwrites_nothing_unasked_and_needs_no_image_for_csv(here):
    project = asm.import_annotations("images", "landmarks", "p").project
    before = (here / "landmarks/c0.csv").read_text()
    shutil.rmtree("images")
    with pytest.raises(asm.InputError, match="exists"):
        asm.export(project, "landmarks")
    assert (here / "landmarks/c0.csv").read_text() == before and len(list((here / "landmarks").iterdir())) == 6
    assert asm.export(project, "landmarks", overwrite=True) == asm.export(project, "landmarks")
    with pytest.raises(asm.InputError, match="missing"):
        asm.export(project, "out", "tps")


def test_the_commands(here, capsys):
    assert run(["import", "images", "landmarks", "-o", "p", "--open", "KITE", "--points", "tile"]) == 0
    assert [part.kind for part in asm.open_project("p").template.parts] == ["open", "points"]
    assert run(["import", "images", "landmarks", "-o", "q", "--correspond", "--landmarks", "20"]) == 0
    assert asm.open_project("q").template.n_landmarks == 40
    assert run(["import", "images", "-o", "r"]) == 0 and len(asm.open_project("r")) == 6
    assert run(["export", "p", "-o", "out", "--format", "table"]) == 0
    assert len((here / "out/landmarks.csv").read_text().splitlines()) == 7
    assert "Imported 6 annotations" in capsys.readouterr().out
    assert run(["import", "images", "landmarks", "-o", "s", "--open", "wing"]) == 1
    assert run(["export", "p", "-o", "out", "--format", "dlib"]) == 1
    errors = capsys.readouterr().err
    assert "the parts are: kite, tile" in errors and "can be read but not written" in errors
