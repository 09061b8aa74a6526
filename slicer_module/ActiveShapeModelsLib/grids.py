"""Voxels with their place in the scene, taken from Slicer's nodes and written as NRRD for the engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import slicer.util
import vtk
from numpy.typing import NDArray
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

Array = NDArray[Any]
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
PARALLEL = 0.5
"""A view shows one of a volume's own slices if it strays from it by less than this many slices from side to side."""
BYTES_AT_ONCE = 2**24


class Refusal(Exception):
    """What the user asked for cannot be done. The message says why."""


@dataclass(frozen=True, eq=False)
class Grid:
    """(z, y, x) voxels, with any channels last, and the matrix from (x, y, z, 1) to world RAS."""

    voxels: Array
    matrix: Array

    def to_world(self, points: Array) -> Array:
        """(n, 3) positions of (n, 3) indices, or of (n, 2) on the first slice."""
        indices = np.pad(points, ((0, 0), (3 - points.shape[1], 0)))[:, ::-1]
        return indices @ self.matrix[:3, :3].T + self.matrix[:3, 3]

    def to_index(self, position: Any) -> Array:
        """The (z, y, x) of one position."""
        return np.linalg.solve(self.matrix, [*position, 1])[2::-1]

    def as_image(self, origin: Any = (0, 0, 0)) -> Any:
        """A vtkOrientedImageData of a mask whose first voxel has the index `origin`."""
        image = slicer.vtkOrientedImageData()
        image.SetExtent(*np.column_stack([origin, np.add(origin, self.voxels.shape[:3]) - 1])[::-1].ravel().tolist())
        image.GetPointData().SetScalars(numpy_to_vtk(self.voxels.ravel(), deep=True))
        image.SetGeometryFromImageToWorldMatrix(slicer.util.vtkMatrixFromArray(self.matrix))
        return image

    def write(self, path: Path) -> Iterator[None]:
        """Write a NRRD file, yielding after each piece so that the window stays alive."""
        voxels, matrix = self.voxels, RAS_TO_LPS @ self.matrix
        *steps, origin = (f"({','.join(map(repr, column))})" for column in matrix[:3].T.tolist())
        is_rgb = voxels.shape[3:] == (3,) and voxels.dtype == np.uint8
        channels = [] if voxels.ndim == 3 else [("RGB-color" if is_rgb else "vector", voxels.shape[3], "none")]
        kinds, sizes, directions = zip(
            *channels, *zip(["domain"] * 3, voxels.shape[2::-1], steps, strict=True), strict=True
        )
        header = {
            "type": {"float32": "float", "float64": "double"}.get(voxels.dtype.name, voxels.dtype.name),
            "dimension": voxels.ndim,
            "space": "left-posterior-superior",
            "sizes": " ".join(map(str, sizes)),
            "space directions": " ".join(directions),
            "kinds": " ".join(kinds),
            "endian": "little",
            "encoding": "raw",
            "space origin": origin,
        }
        with path.open("wb") as file:
            file.write("".join(["NRRD0004\n", *(f"{key}: {value}\n" for key, value in header.items()), "\n"]).encode())
            for piece in np.array_split(voxels, voxels.nbytes // BYTES_AT_ONCE + 1):
                file.write(piece.tobytes())
                yield


def grid_of(volume: Any) -> Grid:
    """A volume node's voxels, not copied, under any linear transform."""
    if volume is None or volume.GetImageData() is None:
        raise Refusal("Choose a volume.")
    own, to_world = vtk.vtkMatrix4x4(), vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(own)
    if not slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(volume.GetParentTransformNode(), None, to_world):
        raise Refusal(f"{volume.GetName()} is under a transform that bends it. Harden the transform first.")
    matrix = slicer.util.arrayFromVTKMatrix(to_world) @ slicer.util.arrayFromVTKMatrix(own)
    return Grid(slicer.util.arrayFromVolume(volume), matrix)


def nearest_axis(grid: Grid, slice_node: Any) -> int:
    """Which of (z, y, x) is most nearly across a slice view."""
    normal = slicer.util.arrayFromVTKMatrix(slice_node.GetSliceToRAS())[:3, 2]
    steps = grid.matrix[:3, 2::-1]
    return 0 if len(grid.voxels) == 1 else int(np.abs(normal @ steps / np.linalg.norm(steps, axis=0)).argmax())


def slice_in_view(grid: Grid, slice_node: Any) -> Grid:
    """The plane that a view shows: the volume's own slice if it is one, and otherwise interpolated as on screen."""
    view, size = slicer.util.arrayFromVTKMatrix(slice_node.GetSliceToRAS()), np.array(grid.voxels.shape[:3])
    corners = grid.to_world(np.indices((2, 2, 2)).reshape(3, -1).T * size - 0.5)
    in_view = (corners - view[:3, 3]) @ view[:3, :3]
    if not in_view[:, 2].min() <= 0 <= in_view[:, 2].max() and size[0] > 1:
        raise Refusal("The slice in view does not pass through the volume.")
    axis, depths = nearest_axis(grid, slice_node), view[:3, 2] @ grid.matrix[:3, 2::-1]
    others = [other for other in range(3) if other != axis]
    if size[0] > 1 and np.abs(depths * size)[others].sum() > PARALLEL * abs(depths[axis]):
        return _resliced(grid, view, in_view)
    middle = grid.to_world((size[None] - 1) / 2)[0]
    number = (size[axis] - 1) / 2 + ((view[:3, 3] - middle) @ view[:3, 2] / depths[axis] if size[0] > 1 else 0)
    number = int(np.clip(round(number), 0, size[axis] - 1))
    matrix = grid.matrix[:, [2 - others[1], 2 - others[0], 2 - axis, 3]]
    matrix[:, 3] += number * matrix[:, 2]
    return Grid(np.take(grid.voxels, number, axis)[None], matrix)


def labels_on(grid: Grid, segmentation: Any) -> tuple[Grid, list[str]]:
    """A segmentation's visible segments as labels on a grid, the smaller on top, and the name of each label."""
    segments, display = segmentation.GetSegmentation(), segmentation.GetDisplayNode()
    segmentation.CreateBinaryLabelmapRepresentation()
    ids = [one for one in segments.GetSegmentIDs() if display is None or display.GetSegmentVisibility(one)]
    labels = Grid(np.zeros(grid.voxels.shape[:3], np.uint8), grid.matrix)
    reference, masks = labels.as_image(), {}
    for number, segment_id in enumerate(ids, 1):
        own, resampled = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
        slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(segmentation, segment_id, own)
        resample = slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage
        if not own.IsEmpty() and resample(own, reference, resampled) and not resampled.IsEmpty():
            low = np.array(resampled.GetExtent()[4::-2])
            inside = vtk_to_numpy(resampled.GetPointData().GetScalars()).reshape(resampled.GetDimensions()[::-1])
            masks[number] = tuple(index + start for index, start in zip(np.nonzero(inside), low, strict=True))
    for number in sorted(masks, key=lambda number: -len(masks[number][0])):
        labels.voxels[masks[number]] = number
    return labels, [segments.GetSegment(segment_id).GetName() for segment_id in ids]


def _resliced(grid: Grid, view: Array, corners_in_view: Array) -> Grid:
    step = np.linalg.norm(grid.matrix[:3, :3], axis=0).min()
    low, high = corners_in_view[:, :2].min(axis=0), corners_in_view[:, :2].max(axis=0)
    cols, rows = np.ceil((high - low) / step).astype(int).tolist()
    matrix = view @ np.array([[step, 0, 0, low[0]], [0, step, 0, low[1]], [0, 0, step, 0], [0, 0, 0, 1]])
    source, channels = vtk.vtkImageData(), grid.voxels.shape[3:]
    source.SetDimensions(*grid.voxels.shape[2::-1])
    source.GetPointData().SetScalars(numpy_to_vtk(grid.voxels.reshape(-1, *channels)))
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(source)
    reslice.SetResliceAxes(slicer.util.vtkMatrixFromArray(np.linalg.solve(grid.matrix, matrix)))
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent(0, cols - 1, 0, rows - 1, 0, 0)
    reslice.SetInterpolationModeToLinear()
    reslice.SetBackgroundLevel(float(grid.voxels[::2, ::4, ::4].min()))
    reslice.Update()
    return Grid(vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars()).reshape(1, rows, cols, *channels), matrix)
