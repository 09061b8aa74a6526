"""The same three points, on an image of 100 rows and 200 columns, as each text format spells them."""

import json

import numpy as np

from napari_asm.io.annotations import detect_format, get_format
from napari_asm.io.annotations.records import ReadOptions
from napari_asm.io.images.info import ImageInfo

POINTS = np.array([(10.5, 20.25), (30, 140), (80.75, 60)])
IMAGE = ImageInfo((100, 200))
_XY = POINTS[:, ::-1].tolist()
_FCSV = "# Markups fiducial file version = 5.6\n# CoordinateSystem = RAS\n"
_PARTS = "".join(f"<part name='{name}' x='{x}' y='{y}'/>" for name, (x, y) in zip((1, 2, 10), _XY, strict=True))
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
    "labelme": ("a.json", json.dumps({"shapes": [{"label": "lung", "points": _XY}], "imagePath": "..\\a.jpg"})),
    "slicer-fcsv": ("a.fcsv", _FCSV + "".join(f'1,{-x},{-y},0,0,0,0,1,1,1,0,"a,{x}",,,2,0\n' for x, y in _XY)),
    "slicer": (
        "a.mrk.json",
        json.dumps({"markups": [{"type": "Curve", "controlPoints": [{"position": [*xy, 0]} for xy in _XY]}]}),
    ),
}


def read(path, info=IMAGE, name=None, **options):
    """All the specimens in a file."""
    records = (get_format(name) if name else detect_format(path)).read(path, ReadOptions(**options))
    return [specimen for record in records for specimen in record.place(info)]
