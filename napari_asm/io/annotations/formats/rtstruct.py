"""DICOM RT structure sets: named regions, each a list of contours or points in the patient's space."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from skimage.measure import points_in_poly

from napari_asm.core.errors import InputError
from napari_asm.core.ingest.raw_annotations import Specimen, Trace
from napari_asm.io.annotations.dicom_objects import dicom_record, opened
from napari_asm.io.annotations.records import ReadOptions, Record, moved, point_part
from napari_asm.io.annotations.space import on_slices, stacked
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.names import unused_name


def read(path: Path, options: ReadOptions) -> list[Record]:
    """Read the regions. Single points, such as an isocentre, are loose points of a volume, and not of planes."""

    def place(image: ImageInfo) -> list[Specimen]:
        placed = moved(Specimen(traces), lambda points: image.geometry.to_index(points[:, ::-1])).traces
        contours = tuple(trace for trace in placed if trace.kind != "points")
        names = [trace.name for trace in placed if trace.kind == "points"]
        planes = on_slices(Specimen(contours), image) if contours else []
        if not options.volumes:
            notes = (f"the points {', '.join(names)} were left out",) if names else ()
            return [_without_holes(replace(one, notes=notes)) for one in planes]
        loose = [point_part(names, np.array([t.points[0] for t in placed if t.kind == "points"]))] if names else []
        return [Specimen.joined([*stacked(planes, image), Specimen(tuple(loose))])]

    with opened(path, "a DICOM structure set") as data:
        if "ROIContourSequence" not in data:
            raise InputError("is not a DICOM structure set, or has no contours")
        traces = tuple(_traces(data))
        return [dicom_record(data, place)]


def _traces(data: Any) -> Iterator[Trace]:
    names = {int(one.ROINumber): str(one.get("ROIName", "")) for one in data.get("StructureSetROISequence", ())}
    taken: set[str] = set()
    for region in data.ROIContourSequence:
        number = int(region.ReferencedROINumber)
        name = unused_name(names.get(number) or f"label_{number}", taken)
        for contour in region.get("ContourSequence", ()):
            points = np.array(contour.ContourData, float).reshape(int(contour.NumberOfContourPoints), 3)[:, ::-1]
            shape = str(contour.ContourGeometricType)
            if shape == "POINT":
                yield Trace(points.reshape(1, 3), "points", name)
            else:
                yield Trace(points, "closed" if shape.startswith("CLOSED") else "open", name, dense=True)


def _without_holes(specimen: Specimen) -> Specimen:
    """A contour inside another of the same region is a hole in it."""
    closed = [trace for trace in specimen.traces if trace.kind == "closed"]
    holes = [
        inner
        for inner in closed
        if any(
            one is not inner and one.name == inner.name and points_in_poly(inner.points, one.points).all()
            for one in closed
        )
    ]
    notes = tuple(dict.fromkeys(f"{hole.name}: holes were filled" for hole in holes))
    return replace(specimen, traces=tuple(t for t in specimen.traces if t not in holes), notes=specimen.notes + notes)
