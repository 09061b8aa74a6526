import base64
import io
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image, ImageOps
from roifile import ROI_TYPE, ImagejRoi

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.orientation import TURNED_MASK
from napari_asm.core.shapes.contours import signed_area
from napari_asm.core.shapes.template import Part, Template
from napari_asm.io.annotations import detect_format, get_format
from napari_asm.io.annotations.records import OutlinedImage
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import read_info
from tests.io.annotations.examples import IMAGE, POINTS, TEXTS, assert_points, outlined, read
from tests.support.dicom_files import write_series

NAN = (np.nan, np.nan)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n", "\n\n"])
@pytest.mark.parametrize("name", TEXTS)
def test_each_convention_gives_the_same_pixels(saved, name, line_end):
    path = saved(TEXTS[name][0], "\ufeff" + TEXTS[name][1].replace("\n", line_end))
    assert name == "pts-ibug" or detect_format(path).name == name
    assert_points(read(path, name=name))


@pytest.mark.parametrize("name", ["csv", "napari", "table", "fiji", "long-table", "deeplabcut"])
@pytest.mark.parametrize("separator", [";", "\t", " | "])
def test_tables_as_spreadsheets_save_them(saved, name, separator):
    text = re.sub(r"(?<=\d)\.(?=\d)", ",", re.sub("[,\t]", separator, TEXTS[name][1])).upper()
    assert_points(read(saved(TEXTS[name][0], f"My study, 2nd reading\n\n{text}{separator}\n")))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "part,x,y\na,1,5,2,5\n", "line 2 has more cells"),
        ("a.csv", "part,x,y\na,1,\n", "line 2 has only one"),
        ("a.csv", "part,x,y\na,1,inf\n", "line 2: 'inf' is not a finite"),
        ("a.csv", "part,x,y\na,1,1e9\n", "beyond"),
        ("a.csv", "part;x;y\na;1,234;5\n", "thousands"),
        ("a.csv", "part,x,X,y\na,1,2,3\n", "2 columns named"),
        ("a.csv", "part,x,y,fixed\na,1,2,maybe\n", "must be 1 or 0"),
        ("a.csv", "part,x,y\n".encode("utf-16-le"), "UTF-8"),
        ("a.csv", "id,x1,y1,z1,x2,y2,z2\na,1,2,3,4,5,6\n", "3-D"),
        ("a.csv", "index,axis-0,axis-1,axis-2\n0,1,1,1\n1,2,2,2\n", "3-D"),
        ("a.txt", "1 2 3\n4 5 6\n7 8\n", "line 1"),
        ("a.txt", "#DIV/0!\t2\n3\t4\n", "line 1"),
        ("a.txt", "NA\t2\n3\t4\n", "line 1 has only one"),
        ("a.csv", "row,col\n1,2\n", "which is which"),
        ("a.csv", "index,axis-0,axis-1\n0,1,\n", "only one"),
        ("a.tps", "LM=1\n" + "1" * 200_000 + "x 2", "not a finite number"),
        ("a.tps", "LM3=2\n1 2 3\n4 5 6\n", "3-D"),
        ("a.tps", "LM=3\n1 2\n3 4\nID=1\n", "LM=3, but 2"),
        ("a.pts", TEXTS["pts-ibug"][1], "format=pts-ibug"),
        ("a.pts", TEXTS["pts-manchester"][1][:-3], "cut short"),
        ("a.xml", "<!DOCTYPE d [<!ENTITY a 'b'>]><dataset>&a;</dataset>", "DOCTYPE"),
        ("a.mrk.json", '{"markups": [], "a": ' + "[" * 100_000, "recursion"),
        ("a.mrk.json", TEXTS["slicer"][1].replace(", 0]", ", 7]"), "one slice"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_cause(saved, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(name, text))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("csv", "140,30", "NA,NA"),
        ("table", "140,30", ","),
        ("tps", "140. 70.", "-1.00000 -1"),
        ("slicer", '"position": [140.0, 30.0, 0]', '"position": "", "positionStatus": "missing"'),
        ("slicer", "[140.0, 30.0, 0]", '[140, 30, 0], "positionStatus": "preview"'),
        ("slicer-fcsv", '140.0",,,2', '140.0",,,0'),
    ],
)
def test_a_missing_point_stays_missing(saved, name, old, new):
    assert_points(read(saved(TEXTS[name][0], TEXTS[name][1].replace(old, new))), [POINTS[0], NAN, POINTS[2]])


def test_fijis_summary_rows_are_no_points(saved):
    rows = [f"{n},a.tif,{x},{y}" for n, (y, x) in enumerate(POINTS)] + ["4,Mean,73,40", "5,SD,61,36"]
    assert_points(read(saved("Results.csv", "\n".join([" ,Label,X,Y", *rows]))))


def test_dlib_orders_parts_by_number_and_gives_each_box_its_own(saved):
    boxes = "<box><part name='10' x='1' y='2'/></box><box ignore='1'><part name='2' x='0' y='0'/></box></image>"
    first, second = read(saved("a.xml", TEXTS["dlib"][1].replace("</image>", boxes)))
    assert first.traces[0].names == ("1", "2", "10")
    assert_points([second], [(2, 1)])
    assert second.traces[0].names == ("10",)


def test_tps_curves_scale_and_decimal_commas(saved):
    text = "lm=0\nCurves=2\nPOINTS=2\n1,5 2\n3 4\npoints = 2\n-5 6\n7 8\nCOMMENT=Müller radii=3\nScale=0,05\n"
    (specimen,) = read(saved("a.tps", text.encode("cp1252")))
    assert [trace.kind for trace in specimen.traces] == ["open", "open"] and specimen.pixel_size == (0.05, 0.05)
    assert_points([specimen], [(98, 1.5), (96, 3), (94, -5), (92, 7)])


@pytest.mark.parametrize("text", [TEXTS["pts-manchester"][1], " ,X,Y\n1,20.25,10.5\n2,140,30\n3,60,80.75\n"])
def test_physical_formats_are_divided_by_the_images_pixel_size(saved, text):
    path, info = saved("a.txt", text), replace(IMAGE, pixel_size=(0.5, 2), unit="mm")
    assert_points(read(path, info), POINTS / (0.5, 2))
    assert_points(read(path, info, coordinates="pixels"))


def test_napari_shapes_on_a_stack(saved):
    rows = [f"0,polygon,{n},1.0000000002,{row},{col}" for n, (row, col) in enumerate(POINTS)]
    rows += [f"1,ellipse,{n},2,{corner}" for n, corner in enumerate(["0,0", "0,40", "20,40", "20,0"])]
    polygon, ellipse = read(saved("a.csv", "\n".join(["index,shape-type,vertex-index,axis-0,axis-1,axis-2", *rows])))
    assert (polygon.plane, ellipse.plane) == ((1,), (2,))
    assert_points([polygon])
    assert abs(signed_area(ellipse.points)) == pytest.approx(np.pi * 200, rel=1e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labelme_is_on_the_photograph_as_shown_and_imagej_as_stored(saved, tmp_path, orientation):
    pixels, exif = np.zeros((20, 30), np.uint8), Image.Exif()
    pixels[3, 7], exif[274] = 255, orientation
    Image.fromarray(pixels).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        shown = np.argwhere(np.asarray(ImageOps.exif_transpose(image)))
    shape = {"label": "tip", "shape_type": "point", "points": (shown[:, ::-1] + 0.5).tolist()}
    info, roi = read_info(tmp_path / "a.png"), ImagejRoi.frompoints([(7, 3)])
    roi.roitype = ROI_TYPE.POINT
    for path in saved("a.json", json.dumps({"shapes": [shape]})), saved("a.roi", roi.tobytes()):
        assert_points(read(path, info), shown)
    image = OutlinedImage("b", info, [outlined("b", shown.astype(float))])
    (path,) = get_format("imagej").write(tmp_path, Template((Part("tip", "points", 1),)), [image])
    assert ImagejRoi.fromfile(path)[0].coordinates().tolist() == [[7, 3]]


def test_labelme_groups_are_specimens_and_two_point_shapes_are_outlines(saved):
    Image.fromarray(np.ones((10, 20), bool)).save(mask := io.BytesIO(), "PNG")
    common = {"points": [[10, 10], [13, 14]], "mask": base64.b64encode(mask.getvalue()).decode()}
    shapes = [{"shape_type": kind, "group_id": n, **common} for n, kind in enumerate(["rectangle", "circle", "mask"])]
    areas = [abs(signed_area(one.points)) for one in read(saved("a.json", json.dumps({"shapes": shapes})))]
    assert areas == pytest.approx([12, 25 * np.pi, 200], rel=0.03)


@pytest.mark.parametrize(("kind", "shift"), [(ROI_TYPE.POINT, 0), (ROI_TYPE.POLYLINE, 0), (ROI_TYPE.POLYGON, 0.5)])
def test_imagej_areas_count_from_the_pixels_corner(saved, kind, shift):
    roi = ImagejRoi.frompoints(POINTS[:, ::-1], name="0012-0345", z=2, c=0, t=0)
    roi.roitype = kind
    (specimen,) = read(saved("a.roi", roi.tobytes()), replace(IMAGE, stack_shape=(4,)))
    assert_points([specimen], POINTS - shift)
    assert (specimen.plane, specimen.traces[0].name) == ((2,), "")


def test_a_roi_set_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_asm.io.annotations.formats.imagej_roi.MAX_TEXT_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.roi", bytes(2**21))
    with pytest.raises(InputError, match="limit"):
        read(tmp_path / "a.zip")


def disc(radius=30):
    return np.hypot(*(np.indices(IMAGE.shape) - np.array([50, 90])[:, None, None])) <= radius


@pytest.mark.parametrize(
    ("name", "pixels", "note"),
    [
        ("a.png", disc(), None),
        ("a.png", disc() * np.uint16(65535), None),
        ("a.tif", disc().astype(np.float32), None),
        ("a.png", disc()[..., None] * np.full(3, 255, np.uint8), None),
        ("a.png", ~disc() * np.uint8(255), "background"),
        ("a.jpg", disc() * np.uint8(255), "half height"),
        ("a.png", np.mean([disc(r) for r in np.linspace(29, 31, 15)], axis=0).__mul__(255).astype(np.uint8), "half"),
    ],
)
def test_a_binary_mask_however_it_was_saved(tmp_path, name, pixels, note):
    Image.fromarray(pixels).save(tmp_path / name)
    (specimen,) = read(tmp_path / name)
    assert [trace.name for trace in specimen.traces] == ["label_1"]
    assert abs(signed_area(specimen.points)) == pytest.approx(np.pi * 900, rel=0.01)
    assert [note in text for text in specimen.notes] == ([True] if note else [])


def test_many_labels_are_not_taken_for_shading(tmp_path):
    labels = np.kron(np.pad(np.arange(1, 25).reshape(3, 8), 1), np.ones((20, 20))).astype(np.uint8)
    Image.fromarray(labels).save(tmp_path / "a.png")
    assert len(read(tmp_path / "a.png")[0].traces) == len(read(tmp_path / "a.png", instances=True)) == 24


def test_a_photograph_or_a_mask_of_another_size_is_refused(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, IMAGE.shape, np.uint8)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="not a mask"):
        read(tmp_path / "a.png")
    with pytest.raises(InputError, match="200 x 100 pixels, but the image has 100 x 150"):
        read(tmp_path / "a.png", ImageInfo((150, 100)))


def test_a_mask_of_the_images_size_turned_is_left_to_the_imports_check(tmp_path):
    Image.fromarray(disc()).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png", ImageInfo((200, 100)))[0].doubts == (TURNED_MASK,)


@pytest.mark.parametrize("suffix", [".nii.gz", ".seg.nrrd"])
def test_a_cropped_and_reordered_volume_is_placed_by_its_geometry(tmp_path, suffix):
    write_series(tmp_path / "series", np.zeros((4, *IMAGE.shape), np.uint16))
    info, labels = read_info(tmp_path / "series"), np.zeros((4, *IMAGE.shape), np.uint8)
    labels[1, 20:40, 50:90] = 1
    volume = sitk.GetImageFromArray(labels)
    volume.CopyInformation(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "series"))))
    sitk.WriteImage(sitk.PermuteAxes(volume[40:100, 45:15:-1, ::-1], (2, 0, 1)), tmp_path / f"a{suffix}")
    (specimen,) = read(tmp_path / f"a{suffix}", info)
    assert specimen.plane == (1,)
    np.testing.assert_allclose([specimen.points.min(0), specimen.points.max(0)], [(19.5, 49.5), (39.5, 89.5)], atol=0.2)
