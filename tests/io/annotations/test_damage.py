"""Any damage to a file gives an `InputError`, or else finite points."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.annotations import get_format
from napari_asm.io.annotations.records import OutlinedImage
from napari_asm.io.images.read import read_info
from napari_asm.io.tables.write import write_table
from tests.io.annotations.dicom_examples import square, write_rtstruct, write_seg
from tests.io.annotations.examples import IMAGE, POINTS, TEXTS, outlined, read
from tests.support.dicom_files import write_series

WRITTEN = ("csv", "imagej", "slicer", "slicer-seg", "mask", "table", "tps", "coco", "geojson")
IN_SPACE = ("dicom-seg", "rtstruct", "tps 3-D", "csv 3-D", "slicer 3-D", "table 3-D")
OTHERS = ("imagej one", "table workbook", "table run", "coco runs")
PIECES = [
    b"",
    b"\0",
    b"\n",
    b"-1",
    b"nan",
    b"1e999",
    b"9" * 5000,
    b'"',
    b",",
    b"[]",
    b"null",
    b"\xff",
    b"=",
    b"-",
    b"0",
]
EDITS = st.lists(
    st.tuples(st.integers(0, 10**4), st.integers(0, 8), st.sampled_from(PIECES) | st.binary(max_size=3), st.booleans()),
    max_size=3,
)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Each sample's file name, content and image."""
    folder, size = tmp_path_factory.mktemp("whole"), (4, 20, 30)
    write_series(folder / "series", np.zeros(size, np.uint16))
    series, paths = read_info(folder / "series"), {}
    image = OutlinedImage("a", IMAGE, [outlined("a", POINTS, (), (1, 2), "mm", "proposal", 0.5)])
    for name in WRITTEN:
        paths[f"{name} ours"] = get_format(name).write(
            folder / name, Template((Part("a", "closed", 3, (1,)),)), [image]
        )[0]
    image = OutlinedImage("a", series, [outlined("a", np.column_stack([(0, 1, 3), POINTS / 10]), (), (4, 1, 2), "mm")])
    for name in IN_SPACE[2:]:
        paths[name] = get_format(name.split()[0]).write(folder / name, Template((Part("a", "points", 3),), 3), [image])[
            0
        ]
    paths["dicom-seg"] = write_seg(
        folder / "seg.dcm", {"a": np.pad(np.ones((2, 10, 20), bool), ((1, 1), (5, 5), (5, 5)))}
    )
    paths["rtstruct"] = write_rtstruct(folder / "rt.dcm", {"a": [square(1, 5, 5, 9)], "b": [np.ones((1, 3))]})
    paths["table workbook"], paths["table run"] = folder / "a.xlsx", folder / "a.csv"
    for name in ("table workbook", "table run"):
        write_table(paths[name], [{"id": "a", **{f"V{number + 1}": number for number in range(6)}}])
    files = {
        name: (path.name, path.read_bytes(), series if name in IN_SPACE else IMAGE) for name, path in paths.items()
    }
    with zipfile.ZipFile(paths["imagej ours"]) as archive:
        files["imagej one"] = "a.roi", archive.read(archive.namelist()[0]), IMAGE
    runs = json.loads(TEXTS["coco"][1])
    runs["annotations"][0]["segmentation"] = {"size": [100, 200], "counts": "Q2:j200000c[c0"}
    files["coco runs"] = "a.json", json.dumps(runs).encode(), IMAGE
    return files | {name: (file, text.encode(), IMAGE) for name, (file, text) in TEXTS.items()}


@pytest.mark.parametrize("name", [*TEXTS, *(f"{name} ours" for name in WRITTEN), *IN_SPACE, *OTHERS])
@settings(max_examples=30)
@given(edits=EDITS, detected=st.booleans(), volumes=st.booleans())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(saved, whole, name, edits, detected, volumes):
    file_name, content, info = whole[name]
    for place, length, piece, in_place in edits:
        at = place * len(content) // 10**4
        content = content[:at] + piece + content[at + (len(piece) if in_place else length) :]
    try:
        path = saved(file_name, content)
        specimens = read(path, info, None if detected else name.split()[0], volumes=volumes and name in IN_SPACE)
    except InputError as error:
        assert 0 < len(str(error)) < 2000
    else:
        assert not any(np.isinf(specimen.points).any() for specimen in specimens)
