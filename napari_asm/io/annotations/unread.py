"""Kinds of annotation file that we know but do not read, with what to save them as."""

import re
from pathlib import Path

_MESH = "a mesh, which does not say which voxels it holds; save the segmentation as .seg.nrrd or a label volume"
_SCENE = "a 3D Slicer scene; save its segmentation as .seg.nrrd, and its markups as .mrk.json"
_R_DATA = "R data; save the landmarks with write.csv or geomorph's writeland.tps"
BY_SUFFIX = {
    **dict.fromkeys((".ply", ".stl", ".obj", ".vtk", ".vtp", ".vtm"), _MESH),
    **dict.fromkeys((".mrb", ".mrml"), _SCENE),
    **dict.fromkeys((".rds", ".rdata", ".rda"), _R_DATA),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "a workbook of a kind that is not read; save it as .xlsx"),
    **dict.fromkeys((".qpdata", ".qpproj"), "QuPath's own data; export its objects as GeoJSON"),
    ".h5": "an HDF5 file, such as DeepLabCut's; use the CSV beside it",
    ".slp": "a SLEAP project; export its labels as a table",
    ".mat": "MATLAB data; save the landmarks as CSV, or the masks as PNG",
    ".nts": "an NTSYS file; convert it to TPS with tpsUtil",
    ".morphoj": "a MorphoJ project; export the dataset's raw coordinates as text",
    ".landmarkascii": "a set of Amira landmarks; save them as a table with x, y and z",
    ".pp": "a set of MeshLab's picked points; save them as a table with x, y and z",
}
BY_CONTENT = {
    r"<ASAP_Annotations|<Annotations[^>]*MicronsPerPixel": "ASAP's or Aperio's XML; export it from QuPath as GeoJSON",
    r"<annotations[\s>]": "CVAT's XML; export the task from CVAT as COCO or COCO Keypoints",
    r"<annotation[\s>]": "Pascal VOC or LabelMe XML; export polygons as COCO or LabelMe JSON, or masks as PNG",
    r'"_via_|"shape_attributes"|region_shape_attributes': "a file of the VGG Image Annotator; export it as COCO",
    r"\Abefore,slide,after": "geomorph's matrix of sliding landmarks, which holds no coordinates",
    r'"from_name"': "Label Studio's JSON; export it as COCO",
}


def unread_annotation(path: Path, start: str = "") -> str | None:
    """What a file is and how to make it readable, if its suffix or its first lines are those of a known kind."""
    by_content = (kind for pattern, kind in BY_CONTENT.items() if re.search(pattern, start))
    return BY_SUFFIX.get(path.suffix.lower()) or next(by_content, None)
