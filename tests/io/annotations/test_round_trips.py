"""Whatever a writer writes, its reader gives back."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.shapes.rasterise import fill_polygon
from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.annotations import FORMATS, detect_format, get_format
from napari_asm.io.annotations.records import OutlinedImage, ReadOptions
from napari_asm.io.images.info import ImageInfo
from tests.io.annotations.examples import outlined
from tests.support.dicom_files import OBLIQUE

WRITABLE = [one.name for one in FORMATS if 2 in one.writes]
MASKS = ("mask", "slicer-seg")
KEEP_PARTS = ("csv", "table", "slicer", "imagej", "coco", "geojson")
NAMES = st.lists(
    st.text("abXé肺 =-+,;\"'.%", min_size=1, max_size=6).map(str.strip).filter(bool),
    min_size=3,
    max_size=3,
    unique_by=str.casefold,
)


@st.composite
def images(draw):
    size = draw(st.sampled_from([None, (0.5, 0.5), (0.3, 0.7)]))
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([OBLIQUE * (*(size or (1, 1))[::-1], 4), (10, -20, 30)])
    stack, placement = draw(st.sampled_from([(), (3,)])), draw(st.sampled_from([None, Geometry(matrix)]))
    return ImageInfo((90, 120), stack, False, size, size and "mm", placement=placement)


@st.composite
def outlines(draw):
    parts = []
    for name in draw(NAMES)[: draw(st.integers(1, 3))]:
        n_points, kind = draw(st.integers(3, 12)), draw(st.sampled_from(["closed", "open", "points"]))
        parts.append(Part(name, kind, n_points, tuple(draw(st.sets(st.integers(0, n_points - 1), max_size=3)))))
    template = Template(tuple(parts))
    coordinate = st.floats(-50, 2000) | st.sampled_from([-1.0, 0.0, 91.0, 1.234])
    point = st.tuples(coordinate, coordinate)
    points = [
        draw(point | st.just((np.nan, np.nan)) if i else point) for part in parts for i in range(part.n_landmarks)
    ]
    return template, np.array(points)


def round_trip(name, template, shape, info):
    chosen, plane = get_format(name), (1,) * len(info.stack_shape)
    case = outlined(
        "case", shape, plane, info.pixel_size, info.unit, "proposal", 0.25, subject="=1+1", attributes={"group": "é, 1"}
    )
    with tempfile.TemporaryDirectory() as folder:
        path = chosen.write(Path(folder), template, [OutlinedImage("case", info, [case])])[0]
        assert name.startswith("pts") or detect_format(path) == chosen
        (record,) = chosen.read(path, ReadOptions())
        (specimen,) = record.place(info)
    assert specimen.plane in (None, plane) and (specimen.origin, specimen.confidence) == ("proposal", 0.25)
    return specimen


@pytest.mark.parametrize("name", [name for name in WRITABLE if name not in MASKS])
@given(outline=outlines(), info=images())
def test_landmarks_come_back(name, outline, info):
    template, shape = outline
    specimen = round_trip(name, template, shape, info)
    np.testing.assert_allclose(specimen.points, shape, atol=2e-4, rtol=0)
    if name in KEEP_PARTS:
        assert [trace.name for trace in specimen.traces] == [part.name for part in template.parts]
        for trace, part in zip(specimen.traces, template.parts, strict=True):
            assert trace.kind == part.kind
            assert part.kind == "points" or trace.fixed == part.fixed
    if name in ("tps", "table"):
        assert (specimen.pixel_size, specimen.unit) == (info.pixel_size and pytest.approx(info.pixel_size), info.unit)
    if name == "table":
        assert (specimen.subject, specimen.attributes) == ("=1+1", {"group": "é, 1"})
    if name in ("slicer", "imagej", "tps", "coco", "geojson") and info.stack_shape:
        assert specimen.plane == (1,)


@pytest.mark.parametrize("name", MASKS)
@given(names=NAMES, info=images(), radii=st.tuples(st.floats(15, 40), st.floats(15, 40)), inner=st.floats(0.4, 0.8))
def test_nested_masks_come_back(name, names, info, radii, inner):
    template = Template((Part(names[0], "closed", 30), Part(names[1], "closed", 30)))
    angles = np.linspace(0, 2 * np.pi, 30, endpoint=False)
    ring = np.column_stack([np.sin(angles), np.cos(angles)]) * radii
    shape = np.concatenate([ring, inner * ring]) + np.array([44.3, 60.6])
    specimen = round_trip(name, template, shape, info)
    assert not specimen.notes and (specimen.plane or ()) == (1,) * len(info.stack_shape)
    assert [trace.name for trace in specimen.traces] == (["label_1", "label_2"] if name == "mask" else names[:2])
    for trace, (part, span) in zip(specimen.traces, template.spans(), strict=True):
        mask = part.mask(shape[span], info.shape)
        assert np.count_nonzero(fill_polygon(trace.points, info.shape) != mask) <= 0.02 * mask.sum()


def test_tps_is_flipped_square_and_comes_with_geomorphs_sliders(tmp_path):
    template = Template((Part("a", "closed", 4, (0, 2)), Part("b", "open", 3)))
    shape = np.array([(10, 20), (np.nan, np.nan), *[(1, 1)] * 5])
    image = OutlinedImage("a", ImageInfo((100, 50)), [outlined("a", shape, (), (0.2, 0.1), "mm")])
    tps, sliders = get_format("tps").write(tmp_path, template, [image])
    lines = tps.read_text().splitlines()
    assert lines.index("ID=a") < lines.index("IMAGE=a")
    assert lines[:3] == ["LM=7", "20.00000 180.00000", "-1.00000 -1.00000"] and "SCALE=0.1" in lines
    rows = list(csv.reader(sliders.read_text().splitlines()))
    assert rows == [["before", "slide", "after"], ["1", "2", "3"], ["3", "4", "1"], ["5", "6", "7"]]


@pytest.mark.parametrize("name", WRITABLE)
def test_a_name_cannot_lead_out_of_the_folder(tmp_path, name):
    shape = np.array([(1.0, 1), (1, 9), (9, 5)])
    image = OutlinedImage("../../x", ImageInfo((12, 12)), [outlined("/../y", shape)])
    paths = get_format(name).write(tmp_path / "out", Template((Part("a", "closed", 3),)), [image])
    assert all(path.resolve().is_relative_to(tmp_path / "out") and path.is_file() for path in paths)
