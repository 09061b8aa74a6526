import json
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import napari_asm as asm
from napari_asm.core.errors import InputError
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.core.shapes.pins import Pin
from napari_asm.core.shapes.template import Part, Template
from napari_asm.core.shapes.voxels import Voxels
from napari_asm.io.files import write_atomic
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info
from napari_asm.io.project import case_files, image_ref
from napari_asm.io.project import index as project_module
from napari_asm.io.project.case import Case, new_cases, next_specimen
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.store import create_project, open_project

TEMPLATE = Template((Part("wing", "points", 2),))
PIXELS = np.arange(200, dtype=np.uint16).reshape(2, 10, 10)


def make(folder, ids=("a", "b")):
    project = create_project(folder, TEMPLATE)
    image = project.store_image(PIXELS, "stack")
    project.add_cases(Case(case_id, image, (number % 2,)) for number, case_id in enumerate(ids))
    return project


def marked(case, value, status="accepted", origin="drawn"):
    return case.annotated(Annotation.from_shape(TEMPLATE, [[value, 1], [2, 3]], origin, 0.25), status)


def value_of(project, case_id="a"):
    return project.case(case_id).annotation.shape(TEMPLATE)[0, 0]


@pytest.fixture
def project(tmp_path):
    return make(tmp_path / "project é")


@given(ids=st.lists(st.text(max_size=80), min_size=1, max_size=3, unique=True), row=st.floats(-1e6, 1e6))
def test_any_names_and_coordinates_come_back_exactly_from_inside_the_folder(tmp_path_factory, ids, row):
    root = tmp_path_factory.mktemp("names")
    project, shape = make(root / "p", ids), np.array([[row, 0.1], [np.nan, np.nan]])
    annotation = Annotation.from_shape(TEMPLATE, shape, "corrected", 0.5, (Pin((row, 0.1), "wing/1"),))
    for case_id in ids:
        project.save_case(project.case(case_id).annotated(annotation, "proposed"))
    for case in open_project(root / "p").cases():
        assert_array_equal(case.annotation.shape(TEMPLATE), shape)
        assert case.annotation.pins == annotation.pins
    assert set(project.summaries()) == set(ids) and [path.name for path in root.iterdir()] == ["p"]


def test_a_moved_project_finds_its_images_and_is_not_recreated(project, tmp_path):
    case = project.case("b")
    moved = open_project(shutil.move(project.path, tmp_path / "elsewhere"))
    assert_array_equal(moved.load_plane(case), PIXELS[1])
    for action in (lambda: project.save_case(marked(case, 1)), lambda: project.case("a")):
        with pytest.raises(InputError, match="no longer there"):
            action()
    assert not project.path.exists()


def test_a_missing_or_changed_image_is_named_and_can_be_relinked(project, tmp_path):
    path = project.image_path(project.case("a"))
    (tmp_path / "away").mkdir()
    path.rename(tmp_path / "away" / "renamed.tif")
    with pytest.raises(InputError, match="is missing"):
        project.load_plane(project.case("a"))
    path.write_bytes(b"other")
    with pytest.raises(InputError, match="has changed"):
        project.load_plane(project.case("a"))
    assert project.relink(tmp_path / "away") == 2
    assert_array_equal(project.load_plane(project.case("a")), PIXELS[0])


@pytest.mark.parametrize(("origin", "n_kept"), [("drawn", 1), ("proposal", 0)])
def test_a_stale_save_keeps_what_a_person_saved_meanwhile(project, origin, n_kept):
    stale, other = project.case("a"), open_project(project.path)
    other.save_case(marked(other.case("a"), 5, "proposed", origin))
    assert project.save_if_unchanged(marked(stale, 6)) is None and value_of(project) == 5
    project.save_case(marked(stale, 7))
    assert value_of(other) == 7
    assert len(list(project.path.glob("conflicts/*"))) == n_kept


def test_windows_adding_cases_at_once_lose_none(project):
    image = project.case("a").image
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: open_project(project.path).add_cases([Case(f"n{n}", image, (0,))]), range(12)))
    project.reload()
    assert len(project) == 14


def test_adding_is_all_or_nothing(project):
    new = marked(replace(project.case("a"), id="c"), 1)
    with pytest.raises(InputError, match="already a case 'b'"):
        project.add_cases([new, project.case("b")])
    assert open_project(project.path).case_ids == ["a", "b"] and not project.summaries()


def test_opening_reads_one_file_and_summaries_only_what_changed(project, monkeypatch):
    for case in project.cases():
        project.save_case(marked(case, 1))
    read, real = [], project_module.read_record
    for module in (project_module, case_files):
        monkeypatch.setattr(module, "read_record", lambda path, kind: read.append(path.name) or real(path, kind))
    again = open_project(project.path)
    assert read == ["project.json"]
    again.summaries()
    project.save_case(marked(project.case("b"), 2, "proposed", "proposal"))
    read.clear()
    summaries = again.summaries()
    assert len(read) == 1
    assert [(s.status, s.confidence, s.replaceable) for s in (summaries["a"], summaries["b"])] == [
        ("accepted", 0.25, False),
        ("proposed", 0.25, True),
    ]


def test_a_damaged_case_is_named_and_never_overwritten(project):
    project.save_case(marked(project.case("b"), 1))
    case = project.save_case(marked(project.case("a"), 1))
    [path] = project.path.glob("cases/a-*")
    path.write_text(path.read_text()[:50])
    for action in (lambda: project.case("a"), lambda: project.save_case(case)):
        with pytest.raises(InputError, match=f"{path.name}: damaged"):
            action()
    assert list(project.summaries()) == ["b"] and len(path.read_text()) == 50


def test_a_newer_format_and_an_existing_project_are_refused(project):
    with pytest.raises(InputError, match="already a project"):
        create_project(project.path)
    index = project.path / "project.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="newer napari-asm"):
        open_project(project.path)


def test_a_project_goes_to_a_worker_as_its_path(project):
    assert pickle.loads(pickle.dumps(project)).case_ids == ["a", "b"]


@pytest.mark.parametrize(
    ("status", "annotation", "replaceable", "is_truth"),
    [
        ("empty", None, True, False),
        ("empty", Annotation(), True, False),
        ("proposed", Annotation.from_shape(TEMPLATE, np.ones((2, 2)), "proposal"), True, False),
        ("proposed", Annotation.from_shape(TEMPLATE, np.ones((2, 2)), "proposal", pins=(Pin((1, 1)),)), False, False),
        ("proposed", Annotation.from_shape(TEMPLATE, np.ones((2, 2)), "imported"), False, False),
        ("draft", Annotation({"wing": Outline()}), False, False),
        ("accepted", Annotation.from_shape(TEMPLATE, np.ones((2, 2)), "proposal"), False, False),
        ("accepted", Annotation.from_shape(TEMPLATE, np.ones((2, 2)), "corrected"), False, True),
        ("absent", None, False, False),
        ("excluded", None, False, False),
    ],
)
def test_one_rule_says_what_a_model_may_replace(project, status, annotation, replaceable, is_truth):
    project.save_case(replace(project.case("a").annotated(annotation, status), note="seen"))
    case = project.case("a")
    assert (case.status, case.note, case.replaceable, case.is_truth) == (status, "seen", replaceable, is_truth)
    assert project.summaries()["a"] == case.summary


def test_a_typed_slice_spacing_is_checked_and_kept(project):
    project.describe_cases([replace(project.case("a"), slice_spacing=8.0)])
    assert open_project(project.path).case("a").slice_spacing == 8
    with pytest.raises(InputError, match="slice spacing"):
        replace(project.case("a"), slice_spacing=0)


def test_a_second_reader_has_a_status_of_their_own(project):
    case = marked(project.case("a"), 1)
    project.save_case(case.annotated(case.annotation, "draft", "second"))
    assert project.observers == ["main", "second"]
    assert [project.summaries(name)["a"].status for name in project.observers] == ["accepted", "draft"]


def test_specimens_are_added_removed_and_restored(project):
    added = project.save_case(marked(project.add_specimen(project.case("b")), 4))
    assert (added.specimen, added.plane, added.image_name) == (1, (1,), "b")
    assert [case.id for case in project.cases_on_plane(added)] == ["b", added.id]
    project.remove_cases([added.id])
    assert project.case_ids == ["a", "b"] and len(list(project.path.glob("removed/*"))) == 1
    project.add_cases([added])
    assert value_of(project, added.id) == 4


def test_a_renamed_part_keeps_its_outlines_and_pins(project):
    annotation = Annotation.from_shape(TEMPLATE, np.eye(2), pins=(Pin((1, 0), "wing/1"), Pin((0, 1), 1)))
    project.save_case(project.case("a").annotated(annotation, "accepted"))
    project.rename_part("wing", "fin")
    saved = open_project(project.path).case("a").annotation
    assert list(saved.outlines) == ["fin"] and [pin.landmark for pin in saved.pins] == ["fin/1", 1]
    assert_array_equal(saved.shape(project.template), np.eye(2))


@pytest.mark.parametrize("placement", [None, Geometry(np.diag([-0.5, 0.25, 2, 1]))])
def test_a_layer_becomes_a_volume_case_with_its_geometry_and_voxels(project, placement):
    pixels = PIXELS.astype(np.float32)
    given = ImageInfo((10, 10), (2,), False, (0.25, 0.5), "mm", placement=placement, axes="Z", slice_spacing=2.0)
    image = project.store_image(pixels, "layer", info=given)
    [case] = new_cases(image, read_info(image.absolute), "A", project.taken_names(), volumes=True)
    assert (case.id, case.pixel_size, case.direction) == ("A (2)", (2, 0.25, 0.5), placement and "SPR")
    outline = Outline(voxels=Voxels.of(PIXELS % 7 == 3), sections=(np.eye(3),))
    project.add_cases([case.annotated(Annotation({"organ": outline}), "draft")])
    saved = open_project(project.path).case(case.id)
    assert saved.info == case.info and saved.annotation.outlines["organ"].voxels == outline.voxels
    assert_array_equal(saved.annotation.outlines["organ"].sections, [np.eye(3)])
    assert_array_equal(project.load_plane(saved), pixels)


def test_a_large_image_is_hashed_again_only_after_it_was_written(project, monkeypatch):
    monkeypatch.setattr(image_ref, "ALWAYS_HASHED_BYTES", 0)
    project.describe_cases([replace(case := project.case("a"), image=project.image_ref(case.image.absolute))])
    hashed, real = [], image_ref.hash_files
    monkeypatch.setattr(image_ref, "hash_files", lambda files: hashed.append(files) or real(files))
    again = open_project(project.path)
    path = again.image_path(again.case("a"))
    assert not hashed
    write_atomic(path, path.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match="has changed"):
        again.load_plane(again.case("a"))


def test_saving_goes_on_while_another_thread_reads(project):
    case, done = project.save_case(marked(project.case("a"), 0)), threading.Event()

    def read():
        while not done.wait(0.001):
            assert value_of(project) >= 0

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            for value in range(40):
                case = project.save_case(marked(case, value))
        finally:
            done.set()
        reading.result()
    assert value_of(project) == 39


def test_a_workflow_sees_what_another_window_changed(tmp_path):
    sample = Path(__file__).parents[3] / "sample_data"
    asm.import_annotations(sample / "images", sample / "landmarks", tmp_path)
    opened = asm.open_project(tmp_path)
    asm.set_pixel_size(tmp_path, 0.25, "um")
    assert any(column.endswith("_um2") for column in asm.measurement_table(opened).columns)


def test_an_added_specimen_joins_no_other_specimens_group():
    first = Case("plate", ImageRef("a", "a", "0"), subject="fish 1", attributes={"group": "treated"}, specimen_id="F1")
    added = next_specimen([first], set())
    assert (added.subject, added.attributes) == (None, {})
    assert next_specimen([replace(first, specimen_id=None)], set()).attributes == {"group": "treated"}
