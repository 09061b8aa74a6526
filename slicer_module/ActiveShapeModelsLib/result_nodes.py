"""The markups, models and segments that show one specimen's outline in the scene."""

from base64 import b64decode
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import slicer
import slicer.util
import vtk
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from ActiveShapeModelsLib.grids import Array, Grid

MARKUPS = {"closed": "vtkMRMLMarkupsClosedCurveNode", "open": "vtkMRMLMarkupsCurveNode"}
PIN_COLOUR = (1.0, 0.15, 0.15)
PART = "ActiveShapeModels.Part"
"""The attribute that names the part which a markups node shows."""
HANDLE = "ActiveShapeModels.Handle"
"""The attribute of markups that only serve to drag a surface, and so are never an example."""
Drag = Callable[[int, Array, bool], None]
"""Is given a landmark, its (z, y, x), and whether the mouse has let go."""


class ResultNodes:
    """The nodes of one specimen. Segments that the user has edited are left alone, and new ones made beside them."""

    def __init__(self, scene: Any, name: str, model: dict[str, Any], grid: Grid, on_drag: Drag) -> None:
        self.scene, self.name, self.model, self.grid, self._on_drag = scene, name, model, grid, on_drag
        self.markups: dict[str, Any] = {}
        self.meshes: dict[str, Any] = {}
        self.segmentation: Any = None
        self.state: dict[str, Any] = {}
        self._points = np.empty((0, 3))
        self._handles: dict[str, list[int]] = {}
        self._observers: list[tuple[Any, int]] = []
        self._held: tuple[str, int] | None = None
        self._has_moved = self._is_writing = self._is_edited = False

    def show(self, state: dict[str, Any]) -> None:
        """Bring the nodes up to date with what the engine says."""
        self.state, self._is_writing = state, True
        points = self._points = self.grid.to_world(
            np.frombuffer(b64decode(state["points"]), "<f8").reshape(-1, self.model["ndim"])
        )
        at_rest = "masks" in state
        try:
            for part in self.model["parts"]:
                self._show_markups(part, points, state.get("pinned", []))
                if part["faces"]:
                    self._show_mesh(part, points[slice(*part["span"])], visible=not at_rest)
            if state.get("masks"):
                self._show_segments(state["masks"])
            if self._is_in_scene(self.segmentation) and not self._is_edited:
                self.segmentation.GetDisplayNode().SetVisibility(at_rest)
        finally:
            self._is_writing = False

    def distance_to(self, position: Any) -> float:
        """How far a position in the scene is from the nearest landmark."""
        return float(np.linalg.norm(self._points - position, axis=1).min())

    def release(self) -> None:
        """Stop following drags. The outline stays as the user's own, without what only served to drag it."""
        for node, tag in self._observers:
            node.RemoveObserver(tag)
        handles = [node for node in self.markups.values() if node.GetAttribute(HANDLE)]
        self._remove(*self.meshes.values(), *handles)
        if self._is_in_scene(self.segmentation):
            self.segmentation.GetDisplayNode().SetVisibility(True)
        if "masks" not in self.state:  # it was cut short in the middle of a search or a drag
            self._remove(*self.markups.values())

    def remove(self) -> None:
        """Take the outline out of the scene, but for segments that the user has edited."""
        self.release()
        self._remove(*self.markups.values(), None if self._is_edited else self.segmentation)

    def _remove(self, *nodes: Any) -> None:
        for node in nodes:
            if self._is_in_scene(node):
                self.scene.RemoveNode(node)

    def _is_in_scene(self, node: Any) -> bool:
        return node is not None and bool(self.scene.IsNodePresent(node))

    def _new(self, kind: str, name: str) -> Any:
        node = self.scene.AddNewNodeByClass(kind, self.scene.GenerateUniqueName(name))
        node.CreateDefaultDisplayNodes()
        return node

    def _observe(self, node: Any, event: int, handle: Callable[[], object]) -> None:
        self._observers.append((node, node.AddObserver(event, lambda *_: self._is_writing or handle())))

    def _show_markups(self, part: dict[str, Any], points: Array, pinned: list[int]) -> None:
        name, (start, stop) = part["name"], part["span"]
        if not self._is_in_scene(self.markups.get(name)):
            self.markups[name] = self._new_markups(part)
        if self._held is None or name not in self._handles:
            self._handles[name] = sorted({*part["handles"], *(index for index in pinned if start <= index < stop)})
        node, handles = self.markups[name], self._handles[name]
        modifying = node.StartModify()
        while node.GetNumberOfControlPoints() > len(handles):
            node.RemoveNthControlPoint(len(handles))
        for number, landmark in enumerate(handles):
            if number == node.GetNumberOfControlPoints():
                node.AddControlPointWorld(vtk.vtkVector3d(*points[landmark]))
            elif (name, number) != self._held:
                node.SetNthControlPointPositionWorld(number, *points[landmark])
            node.SetNthControlPointLabel(number, part["labels"].get(str(landmark), ""))
            node.SetNthControlPointSelected(number, landmark not in pinned)
        node.EndModify(modifying)

    def _new_markups(self, part: dict[str, Any]) -> Any:
        node = self._new(MARKUPS.get(part["kind"], "vtkMRMLMarkupsFiducialNode"), f"{self.name} {part['name']}")
        node.SetAttribute(PART, part["name"])
        if part["kind"] in MARKUPS:
            node.SetCurveTypeToLinear()
        if part["faces"]:
            node.SetAttribute(HANDLE, "1")
        display = node.GetDisplayNode()
        display.SetSelectedColor(*_rgb(part["colour"]))
        display.SetColor(*PIN_COLOUR)
        display.SetGlyphScale(2.2 if part["faces"] else 1.5)
        display.SetTextScale(2.5)
        display.SetPropertiesLabelVisibility(False)
        display.SetPointLabelsVisibility(bool(part["labels"]))
        display.SetFillVisibility(False)
        self._observe(node, node.PointStartInteractionEvent, partial(self._grab, part["name"]))
        self._observe(node, node.PointModifiedEvent, partial(self._drag, final=False))
        self._observe(node, node.PointEndInteractionEvent, partial(self._drag, final=True))
        return node

    def _grab(self, name: str) -> None:
        node = self.markups[name]
        number = node.GetDisplayNode().GetActiveControlPoint()
        is_whole = node.GetNumberOfControlPoints() == len(self._handles[name])
        self._held, self._has_moved = (name, number) if is_whole and number >= 0 else None, False

    def _drag(self, *, final: bool) -> None:
        if self._held is None:
            return
        (name, number), self._has_moved = self._held, self._has_moved or not final
        position = self.markups[name].GetNthControlPointPositionWorld(number)
        self._held = None if final else self._held
        if self._has_moved:
            self._on_drag(self._handles[name][number], self.grid.to_index(position), final)

    def _show_mesh(self, part: dict[str, Any], vertices: Array, *, visible: bool) -> None:
        node: Any = self.meshes.get(part["name"])
        if not self._is_in_scene(node):
            node = self.meshes[part["name"]] = self._new("vtkMRMLModelNode", f"{self.name} {part['name']} surface")
            mesh, cells = vtk.vtkPolyData(), vtk.vtkCellArray()
            cells.SetData(3, numpy_to_vtkIdTypeArray(np.array(part["faces"], np.int64).ravel(), deep=True))
            mesh.SetPolys(cells)
            mesh.SetPoints(vtk.vtkPoints())
            node.SetAndObservePolyData(mesh)
            node.GetDisplayNode().SetColor(*_rgb(part["colour"]))
            node.GetDisplayNode().SetSliceIntersectionThickness(2)
        node.GetPolyData().GetPoints().SetData(numpy_to_vtk(np.ascontiguousarray(vertices), deep=True))
        node.GetPolyData().Modified()
        node.GetDisplayNode().SetVisibility2D(visible)

    def _show_segments(self, masks: dict[str, dict[str, Any]]) -> None:
        if self._is_edited or not self._is_in_scene(self.segmentation):
            self._new_segmentation()
        segments = self.segmentation.GetSegmentation()
        for number, part in enumerate(self.model["parts"]):
            if (mask := masks.get(part["name"])) is None:
                continue
            if segments.GetSegment(segment_id := f"part{number + 1}") is None:
                segments.AddEmptySegment(segment_id, part["name"], _rgb(part["colour"]))
            bits = np.unpackbits(np.frombuffer(b64decode(mask["bits"]), np.uint8), count=int(np.prod(mask["shape"])))
            voxels = bits.reshape(mask["shape"]) if bits.size else np.zeros((1, 1, 1), np.uint8)
            image = Grid(voxels, self.grid.matrix).as_image(mask["origin"])
            segments.SeparateSegmentLabelmap(segment_id)
            slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(image, self.segmentation, segment_id)

    def _new_segmentation(self) -> None:
        node = self.segmentation = self._new("vtkMRMLSegmentationNode", self.name)
        segments, converter, self._is_edited = node.GetSegmentation(), slicer.vtkSegmentationConverter, False
        node.GetDisplayNode().SetOpacity2DFill(0.2)
        extent = [edge for length in self.grid.voxels.shape[2::-1] for edge in (0, length - 1)]
        geometry = slicer.vtkOrientedImageData()
        geometry.SetExtent(*extent)
        geometry.SetGeometryFromImageToWorldMatrix(slicer.util.vtkMatrixFromArray(self.grid.matrix))
        segments.SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(), converter.SerializeImageGeometry(geometry)
        )

        def edited() -> None:
            self._is_edited |= node is self.segmentation

        self._observe(segments, segments.SourceRepresentationModified, edited)


def _rgb(colour: str) -> list[float]:
    return [int(colour[start : start + 2], 16) / 255 for start in (1, 3, 5)]
