"""DICOM segmentations: frames of segments, each with a position of its own, and none for an empty slice."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_asm.core.arrays import Array
from napari_asm.core.errors import InputError
from napari_asm.core.grouping import rows_by
from napari_asm.core.imaging.geometry import Geometry
from napari_asm.core.ingest.raw_annotations import Specimen
from napari_asm.io.annotations.dicom_objects import dicom_record, opened
from napari_asm.io.annotations.label_layers import Layer, layer_specimens
from napari_asm.io.annotations.records import ReadOptions, Record
from napari_asm.io.images.info import ImageInfo
from napari_asm.io.images.read import check_size
from napari_asm.io.names import unused_name

WHAT = "a DICOM segmentation"
OFF_GRID = 0.1
"""How far, in steps, a frame may lie from the grid that its neighbours make."""


def read(path: Path, options: ReadOptions) -> list[Record]:
    def place(image: ImageInfo) -> list[Specimen]:
        with opened(path, WHAT) as data:
            return layer_specimens(_layers(data, image), image, options)

    with opened(path, WHAT, stop_before_pixels=True) as header:
        if "SegmentSequence" not in header:
            raise InputError(f"is not {WHAT}")
        return [dicom_record(header, place)]


def _layers(data: Any, image: ImageInfo) -> Iterator[Layer]:
    """A layer for each segment, or one for all if the frames are label maps."""
    frames, shape = data.PerFrameFunctionalGroupsSequence, (int(data.Rows), int(data.Columns))
    check_size(shape, (int(data.get("NumberOfFrames", 1)),))
    pixels = data.pixel_array.reshape(len(frames), *shape)
    taken: set[str] = set()
    names = {
        int(one.SegmentNumber): unused_name(str(one.get("SegmentLabel") or f"label_{one.SegmentNumber}"), taken)
        for one in data.SegmentSequence
    }
    positions = np.array([_item(data, one, "PlanePositionSequence").ImagePositionPatient for one in frames], float)
    geometry = _grid(data, positions, image)
    depths = geometry.to_index(positions)[:, 0].round().astype(int)
    is_map = data.get("SegmentationType") == "LABELMAP"
    numbers = [
        0 if is_map else int(_item(data, one, "SegmentIdentificationSequence").ReferencedSegmentNumber)
        for one in frames
    ]
    for number, rows in rows_by(numbers).items():
        own = depths[rows] - depths[rows].min()
        if len(set(own.tolist())) < len(rows):
            raise InputError(
                "has several frames of a segment at one position, as over time; save each frame in time alone"
            )
        check_size(shape, (int(own.max()) + 1,))
        labels = np.zeros((own.max() + 1, *shape), pixels.dtype if is_map else np.uint8)
        labels[own] = pixels[rows] if is_map else pixels[rows] > int(data.get("MaximumFractionalValue", 1)) / 2
        shift = np.eye(4)
        shift[0, 3] = depths[rows].min()
        yield Layer(labels, geometry.reindexed(shift), names if is_map else {1: names[number]})


def _item(data: Any, frame: Any, key: str) -> Any:
    """A functional group: the frame's own, or else the one that all share."""
    for group in (frame, *data.get("SharedFunctionalGroupsSequence", ())):
        if group.get(key):
            return group[key][0]
    raise InputError(f"has no {key}, so its frames cannot be placed in space")


def _grid(data: Any, positions: Array, image: ImageInfo) -> Geometry:
    """The evenly spaced slices that the frames are among. The gaps between frames may span skipped ones."""
    first = data.PerFrameFunctionalGroupsSequence[0]
    measures = _item(data, first, "PixelMeasuresSequence")
    across, down = np.array(_item(data, first, "PlaneOrientationSequence").ImageOrientationPatient, float).reshape(2, 3)
    normal, (height, width) = np.cross(across, down), map(float, measures.PixelSpacing)
    heights = (positions - positions[0]) @ normal
    gaps = np.diff(np.unique(heights.round(2)))
    steps: Sequence[float] = [
        abs(float(measures.get("SpacingBetweenSlices") or 0)),
        float(np.abs(normal @ image.geometry.matrix[:3, :3]).max()),
        gaps.min() if len(gaps) else 0,
    ]
    farthest = np.abs(heights).argmax()
    for step in filter(None, steps):
        counts = (heights / step).round()
        onward = (positions[farthest] - positions[0]) / counts[farthest] if counts[farthest] else normal * step
        strays = np.linalg.norm(positions - positions[0] - counts[:, None] * onward, axis=1)
        if strays.max() <= OFF_GRID * step and abs(onward @ normal - step) <= OFF_GRID * step:
            matrix = np.eye(4)
            matrix[:3] = np.column_stack([across * width, down * height, onward, positions[0]])
            return Geometry(matrix)
    raise InputError("its frames do not lie on evenly spaced slices")
