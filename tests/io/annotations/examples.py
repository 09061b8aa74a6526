"""The same three points, on an image of 100 rows and 200 columns, as each text format spells them."""

import json

import numpy as np

from napari_asm.io.annotations import detect_format, get_format
from napari_asm.io.annotations.records import Outlined, ReadOptions
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.image_ref import ImageRef

POINTS = np.array([(10.5, 20.25), (30, 140), (80.75, 60)])
IMAGE = ImageInfo((100, 200))
_XY = POINTS[:, ::-1].tolist()
_FCSV = "# Markups fiducial file version = 5.6\n# CoordinateSystem = RAS\n"
_PARTS = "".join(f"<part name='{name}' x='{x}' y='{y}'/>" for name, (x, y) in zip((1, 2, 10), _XY, strict=True))
_FROM_CORNER = (POINTS[:, ::-1] + 0.5).tolist()
_POLYGON = {"type": "Polygon", "coordinates": [[*_FROM_CORNER, _FROM_CORNER[0]]]}
_COCO = {
    "images": [{"id": 0, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 0, "name": "fish", "keypoints": ["eye", "fin", "tail"]}],
    "annotations": [{"image_id": 0, "category_id": 0, "keypoints": [value for xy in _XY for value in (*xy, 2)]}],
}
TEXTS = {
    "csv": ("a.csv", "part,x,y,fixed\nlung,20.25,10.5,1\nlung,140,30,0\nlung,60,80.75,0\n"),
    "napari": ("a.csv", "index,axis-0,axis-1\n0.0,10.5,20.25\n1.0,30,140\n2.0,80.75,60\n"),
    "table": ("a.csv", "id,sex,X0,Y0,X1,Y1,X2,Y2\na.jpg,f,20.25,10.5,140,30,60,80.75\n"),
    "fiji": ("a.txt", "20.25\t10.5\n140\t30\n60\t80.75\n"),
    "tps": ("a.TPS", "LM=3\n20.25 89.5\n140. 70.\n60 19.25\nIMAGE=C:\\photos\\a.JPG\nID=0\nSCALE=\n"),
    "pts-ibug": ("a.pts", "version: 1\nn_points: 3\n{\n21.25 11.5\n141 31\n61 81.75\n}\n"),
    "pts-manchester": (
        "a.pts",
        "// hip\nversion: 1\nimage_size_x: 200\nn_points: 3\n{\n20.25 10.5\n140 30\n60 80.75\n}",
    ),
    "dlib": ("a.xml", f"<dataset><images><image file='x\\a.jpg'><box>{_PARTS}</box></image></images></dataset>"),
    "long-table": ("a.csv", "image,landmark,x,y\na.jpg,1,20.25,10.5\na.jpg,10,60,80.75\na.jpg,2,140,30\n"),
    "deeplabcut": (
        "a.csv",
        "scorer,me,me,me,me,me,me\nbodyparts,eye,eye,fin,fin,tail,tail\ncoords,x,y,x,y,x,y\n"
        "labeled-data/v/a.jpg,20.25,10.5,140,30,60,80.75\n",
    ),
    "stereomorph": (
        "a.txt",
        "<shapes type=list>\n<scaling type=vector >0.5</scaling>\n<scaling.units >cm</scaling.units>\n"
        "<landmarks.pixel type=matrix>\n\tleft eye\t20.25\t10.5\n\tfin\t140\t30\n\ttail\t60\t80.75\n"
        "</landmarks.pixel>\n</shapes>\n",
    ),
    "coco": ("a.json", json.dumps(_COCO)),
    "geojson": ("a.geojson", json.dumps({"type": "Feature", "geometry": _POLYGON, "properties": {"name": "lung"}})),
    "labelme": (
        "a.json",
        json.dumps({"shapes": [{"label": "lung", "points": _FROM_CORNER}], "imagePath": "..\\a.jpg"}),
    ),
    "slicer-fcsv": ("a.fcsv", _FCSV + "".join(f'1,{-x},{-y},0,0,0,0,1,1,1,0,"a,{x}",,,2,0\n' for x, y in _XY)),
    "slicer": (
        "a.mrk.json",
        json.dumps({"markups": [{"type": "Curve", "controlPoints": [{"position": [*xy, 0]} for xy in _XY]}]}),
    ),
}


def outlined(name, shape, plane=(), size=None, unit=None, origin="imported", confidence=None, **facts):
    """A case to write."""
    case = CaseInfo(name, ImageRef("", "", ""), plane, size, unit, volume=shape.shape[1] == 3, **facts)
    return Outlined(case, shape, origin, confidence)


def read(path, info=IMAGE, name=None, **options):
    """All the specimens in a file."""
    records = (get_format(name) if name else detect_format(path)).read(path, ReadOptions(**options))
    return [specimen for record in records for specimen in record.place(info)]


def assert_points(specimens, expected=POINTS):
    (specimen,) = specimens
    np.testing.assert_allclose(specimen.points, expected, atol=1e-4)
