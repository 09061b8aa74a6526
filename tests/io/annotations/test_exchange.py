"""What is particular to COCO, GeoJSON, TPS and the tables of other programs."""

import json

import numpy as np
import pytest
import xlsxwriter
from PIL import Image

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.trace_labels import trace_labels
from napari_asm.io.annotations.without_images import read_landmarks
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info
from tests.io.annotations.examples import IMAGE, POINTS, TEXTS, assert_points, read

ROW = "20.25,10.5,140,30,60,80.75"
RAW = "Id\t" + "\t".join(f"RawCoord{number}" for number in range(1, 13))


@pytest.mark.parametrize(
    "text",
    [
        f'"","1.X","1.Y","2.X","2.Y","3.X","3.Y"\n"a",{ROW}\n',
        f'"","X1.X","X1.Y","X2.X","X2.Y","X3.X","X3.Y"\n"a",{ROW}\n',
        f'"","V1","V2","V3","V4","V5","V6"\n"a",{ROW}\n',
        f"Id,RawCoord1,RawCoord2,RawCoord3,RawCoord4,RawCoord5,RawCoord6\na,{ROW}\n".replace(",", "\t"),
        '"","X","Y"\n"1",20.25,10.5\n"2",140,30\n"3",60,80.75\n',
        f"id,x1,y1,x2,y2,x3,y3\n,px,px,px,px,px,px\na,{ROW}\nTotal,{ROW}\n",
        "id,x,y\n1,20.25,10.5\n2,140,30\n3,60,80.75\n",
        "part,x,y,z\na,20.25,10.5,0\na,140,30,0\na,60,80.75,0\n",
    ],
)
def test_tables_of_other_programs_are_in_pixels(saved, text):
    assert_points(read(saved("a.csv", text), ImageInfo(IMAGE.shape, pixel_size=(0.5, 2), unit="mm")))


@pytest.mark.parametrize("name", ["csv", "table", "long-table", "deeplabcut", "fiji"])
@pytest.mark.parametrize("form", ["workbook", "utf-16"])
def test_any_table_may_be_a_workbook_or_utf_16(saved, tmp_path, name, form):
    path = saved("a.txt", TEXTS[name][1].encode("utf-16"))
    if form == "workbook":
        with xlsxwriter.Workbook(path := tmp_path / "a.xlsx", {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for number, line in enumerate(TEXTS[name][1].replace("\t", ",").splitlines()):
                sheet.write_row(number, 0, line.split(","))
    assert_points(read(path))


@pytest.mark.parametrize("name", ["csv", "table", "long-table"])
def test_tables_may_be_physical(saved, name):
    info = ImageInfo(IMAGE.shape, pixel_size=(0.5, 2), unit="mm")
    assert_points(read(saved(*TEXTS[name]), info, coordinates="physical"), POINTS / (0.5, 2))


def test_a_tps_in_millimetres_is_scaled_before_it_is_flipped(saved):
    info = ImageInfo(IMAGE.shape, pixel_size=(0.05, 0.05), unit="mm")
    assert_points(read(saved("a.tps", "LM=1\n1 3.5\n"), info, coordinates="physical"), [(30, 20)])


def test_a_tps_that_fits_only_the_stored_photograph_is_turned_with_it(saved, tmp_path):
    (exif := Image.Exif())[274] = 6
    Image.new("L", (200, 100)).save(tmp_path / "a.jpg", exif=exif)
    (specimen,) = read(saved(*TEXTS["tps"]), read_info(tmp_path / "a.jpg"))
    assert_points([specimen], np.column_stack([POINTS[:, 1], 99 - POINTS[:, 0]]))
    assert "EXIF" in specimen.notes[0]


def test_a_long_table_keeps_images_specimens_and_their_columns_apart(saved):
    rows = [f"{image},{who},{sex},{point},{n},{n + 1},{n}" for n, (image, who, sex, point) in enumerate(
        (image, who, sex, point) for point in ("eye", "fin") for image, who, sex in ("a1f", "a2m", "b1m")
    )]  # fmt: skip
    specimens = read(saved("a.csv", "\n".join(["image,specimen,sex,label,x,y,order", *rows])))
    assert [(one.id, one.attributes) for one in specimens] == [(id, {"sex": sex}) for id, sex in ("1f", "2m", "1m")]
    assert specimens[1].traces[0].names == ("eye", "fin") and specimens[1].points.tolist() == [[2, 1], [5, 4]]
    with pytest.raises(InputError, match="gives 'eye' again; add a column specimen"):
        read(saved("a.csv", "image,label,x,y\na,eye,1,1\na,fin,2,2\na,eye,3,3\na,fin,4,4\n"))


def test_points_that_are_all_fixed_are_loose(saved):
    assert read(saved("a.csv", TEXTS["csv"][1].replace(",0\n", ",1\n")))[0].traces[0].kind == "points"


def test_tps_outlines_are_closed_and_accents_survive(saved):
    points = "POINTS=3\n1 2\n3 4\n5 9\n"
    text = f"LM=0\nOUTLINES=1\n{points}CURVES=1\n{points}ID=Peña 7\nCOMMENT=Flügel\n"
    (specimen,) = read(saved("a.tps", text.encode("cp1252")))
    assert [trace.kind for trace in specimen.traces] == ["closed", "open"]
    assert (specimen.id, specimen.attributes) == ("Peña 7", {"comment": "Flügel"})


def test_a_point_that_one_box_has_too_many_is_doubted(saved):
    box = "<image file='a'><box><part name='0' x='1' y='1'/><part name='1' x='5' y='2'/>{}</box></image>"
    images = box.format("") * 5 + box.format("<part name='2' x='9' y='9'/>")
    specimens = read(saved("a.xml", f"<dataset><images>{images}</images></dataset>"))
    assert [(len(one.points), bool(one.doubts)) for one in specimens] == [(2, False)] * 5 + [(2, True)]


def test_deeplabcuts_individuals_are_specimens_and_its_predictions_no_truth(saved):
    rows = ["scorer,,,a,a,a,a", "individuals,,,m1,m1,m2,m2", "bodyparts,,,eye,eye,eye,eye", "coords,,,x,y,x,y"]
    specimens = read(saved("a.csv", "\n".join([*rows, "labeled-data,v,a.png,1,2,3,4", "labeled-data,v,b.png,,,5,6"])))
    assert [(one.id, one.points.tolist()) for one in specimens] == [
        ("m1", [[2, 1]]),
        ("m2", [[4, 3]]),
        ("m2", [[6, 5]]),
    ]
    predicted = "scorer,n,n,n\nbodyparts,eye,eye,eye\ncoords,x,y,likelihood\na.png,1,2,0.9\n"
    assert read(saved("a.csv", predicted))[0].origin == "proposal"


def test_stereomorphs_scale_and_curves(saved):
    curves = "<curves.pixel type=list>\n<jaw type=matrix>\n1\t2\n3\t4\n</jaw>\n</curves.pixel>\n</shapes>"
    (specimen,) = read(saved("a.txt", TEXTS["stereomorph"][1].replace("</shapes>", curves)))
    assert (specimen.pixel_size, specimen.unit, specimen.traces[0].names[0]) == ((0.5, 0.5), "cm", "left eye")
    assert (specimen.traces[1].name, specimen.traces[1].points.tolist()) == ("jaw", [[2, 1], [4, 3]])


def coco(*annotations):
    categories = [{"id": 1, "name": "left"}, {"id": 2, "name": "right"}]
    listed = [{"image_id": 7, "category_id": category, "segmentation": shape} for category, shape in annotations]
    return json.dumps({"images": [{"id": 7, "file_name": "a.png"}], "categories": categories, "annotations": listed})


def test_cocos_categories_are_parts_and_repeats_are_specimens(saved):
    triangle = [[10, 10, 50, 10, 50, 40]]
    (both,) = read(saved("a.json", coco((1, triangle), (2, triangle))))
    assert [trace.name for trace in both.traces] == ["left", "right"] and both.points[1].tolist() == [9.5, 49.5]
    assert len(read(saved("a.json", coco((1, triangle), (1, triangle))))) == 2


@pytest.mark.parametrize("counts", [[65, 10, 10, 10, 10, 10, 10, 9, 11, 10, 445], "Q2::0000O11b="])
def test_cocos_runs_go_down_the_columns(saved, counts):
    (specimen,) = read(saved("a.json", coco((1, {"size": [20, 30], "counts": counts}))), ImageInfo((20, 30)))
    mask = np.zeros((20, 30), np.uint8)
    mask[5:15, 3:8], mask[14, 6] = 1, 0
    assert_points([specimen], trace_labels(mask)[0].points)


def test_qupaths_classes_planes_and_holes(saved):
    ring = [[10, 10], [50, 10], [50, 40], [10, 10]]
    features = [
        {"geometry": {"type": "MultiPolygon", "coordinates": [[ring, ring], [ring]], "plane": {"z": 2}}},
        *({"geometry": {"type": "Point", "coordinates": [x, 3.5]}, "properties": {"name": f"p{x}"}} for x in (1, 2)),
    ]
    features[0]["properties"] = {"classification": {"name": "Tumor"}}
    outlines, points = read(saved("a.geojson", json.dumps(features)), ImageInfo(IMAGE.shape, (3,)))
    assert (outlines.plane, [one.name for one in outlines.traces]) == (
        (2,),
        ["Tumor"] * 2,
    ) and "holes" in outlines.notes[0]
    assert (points.plane, points.traces[0].names, points.points.tolist()) == ((0,), ("p1", "p2"), [[3, 0.5], [3, 1.5]])


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.xml", "<annotations><version>1.1</version></annotations>", "CVAT.*as COCO"),
        ("a.xml", "<annotation><object/></annotation>", "Pascal VOC"),
        ("a.json", '{"_via_settings": {}}', "VGG"),
        ("a.h5", "HDF", "the CSV beside it"),
        ("a.xls", "\0", "as .xlsx"),
        ("a.stl", "solid", "as .seg.nrrd"),
    ],
)
def test_a_known_kind_that_is_not_read_is_named(saved, name, content, advice):
    with pytest.raises(InputError, match=advice):
        read(saved(name, content))


def test_landmarks_without_images_keep_their_own_coordinates(saved, tmp_path):
    saved("skull.fcsv", TEXTS["slicer-fcsv"][1].replace("-80.75,0", "-80.75,7"))
    saved("two.tps", "LM3=2\n1 2 3\n4 5 7\nID=mouse\nSCALE=2\nLM=2\n1 2\n3 5\nID=1\nIMAGE=wing.jpg\n")
    saved("notes.txt", "nothing")
    specimens, skipped = read_landmarks(tmp_path)
    assert list(specimens) == ["skull", "mouse", "wing"] and "notes.txt" in skipped[0]
    assert_points([specimens["skull"]], np.column_stack([(0, 0, 7), POINTS]))
    assert_points([specimens["mouse"]], [(6, 4, 2), (14, 10, 8)])
    assert_points([specimens["wing"]], [(-2, 1), (-5, 3)])
    assert [(one.pixel_size, one.unit) for one in specimens.values()] == [
        ((1, 1, 1), "mm"),
        ((1, 1, 1), "TPS units"),
        (None, None),
    ]


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("aligned", [False, True])
def test_a_run_of_coordinates_shows_its_dimensions(saved, ndim, aligned):
    rng = np.random.default_rng(0)
    shapes = rng.normal(0, 50, (12 // ndim, ndim)) + rng.normal(0, 2, (9, 12 // ndim, ndim))
    shapes += -shapes.mean(axis=1, keepdims=True) if aligned else rng.normal(0, 20, (9, 1, ndim))
    rows = [
        "\t".join([f"s{number}", *(f"{value:.5f}" for value in shape.ravel())]) for number, shape in enumerate(shapes)
    ]
    assert_points([read_landmarks(saved("a.txt", "\n".join([RAW, *rows])))[0]["s3"]], shapes[3, :, ::-1])
    with pytest.raises(InputError, match="name them x1, y1"):
        read_landmarks(saved("a.txt", "\n".join([RAW, rows[0]])))
