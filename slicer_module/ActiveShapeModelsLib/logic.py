"""All that the module does, on a scene that it is given."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from inspect import GEN_RUNNING, getgeneratorstate
from pathlib import Path
from typing import Any

from ActiveShapeModelsLib.engine import Engine
from ActiveShapeModelsLib.grids import Array, Refusal, grid_of, labels_on, nearest_axis, slice_in_view
from ActiveShapeModelsLib.result_nodes import HANDLE, PART, ResultNodes

Task = Generator[None, None, None]
"""Work that yields whenever it has to wait, and is carried on by `Logic.poll`."""
MARKUP_TYPES = ("Fiducial", "Curve", "ClosedCurve")
MARKUPS_SCHEMA = "markups-schema-v1.0.3.json#"


class Logic:
    """Segmenting, correcting and training through the engine. No method waits: the host calls `poll` from a timer.

    `on_change` is called when `message`, `job`, `model` or `results` may have changed.
    """

    def __init__(self, scene: Any, engine: Engine) -> None:
        self.scene, self.engine = scene, engine
        self.on_change: Callable[[], object] = bool
        self.message, self.failed = "", False
        self.model: dict[str, Any] | None = None
        self.results: dict[str, ResultNodes] = {}
        self._state: dict[str, Any] = {}
        self._task: Task | None = None
        self._open: tuple[str, str, Any] | None = None
        self._drag: dict[str, Any] | None = None

    @property
    def is_busy(self) -> bool:
        """Whether anything that was asked for is unfinished."""
        return self._task is not None or self._is_waiting

    @property
    def job(self) -> dict[str, Any] | None:
        """The `title` and `fraction` of what is running, if it is worth showing."""
        return self.engine.job or self._state.get("job")

    @property
    def can_undo(self) -> bool:
        """Whether there is a drag or a search to take back."""
        return bool(self.results and self._state.get("can_undo"))

    def report(self) -> str:
        """The confidence and the measurements of each specimen, as text."""
        lines = []
        for state in (nodes.state for nodes in self.results.values() if "confidence" in nodes.state):
            advice = f". Check it: {'; '.join(state['reasons'])}".rstrip(": ") if state["review"] else ""
            lines.append(f"Confidence {state['confidence']:.2f}{advice}")
            lines += (f"    {name}: {text}" for name, text in state["measurements"])
        return "\n".join(lines)

    def run(self, task: Task) -> None:
        """Begin one of the tasks below."""
        if self.is_busy:
            return self.tell("Wait for what is running, or press Cancel.", failed=True)
        self._task, self.message, self.failed = task, "", False
        self.poll()
        self.on_change()

    def poll(self) -> None:
        """Take in what the engine has said, and carry on the running task."""
        before = self.is_busy, self.job
        try:
            if news := self.engine.receive():
                self._take(news)
            if self._drag and not self.engine.is_behind:
                self.engine.send("pin", **self._drag)
                self._drag = None
            if self._task is not None and getgeneratorstate(self._task) != GEN_RUNNING and next(self._task, True):
                self._task = None
        except (Refusal, OSError) as refusal:
            self._abandon(restart=self.engine.process is None)
            self.tell(str(refusal), failed=True)
        if before != (self.is_busy, self.job):
            self.on_change()

    def cancel(self) -> None:
        """Stop what is running. An engine that is too busy to answer is ended, and starts again when needed."""
        self._abandon(restart=self.engine.is_behind)
        if self.engine.process is not None:
            self.engine.send("cancel")
        self.tell("Cancelled.")

    def close(self) -> None:
        """End the engine, and leave the results to the user."""
        self._abandon(restart=True)

    def release(self) -> None:
        """Stop following drags on the results, as when the scene closes."""
        for nodes in self.results.values():
            nodes.release()
        self.results, self._open, self._drag = {}, None, None

    def load_model(self, path: Path) -> Task:
        """Use a saved model."""
        yield from self.engine.start()
        yield from self._ask("load", path=str(path.resolve()))

    def segment(self, volume: Any, slice_node: Any) -> Task:
        """Fit the volume, or with a 2-D model its slice in a view. On the same image, the pins stay."""
        if self.model is None:
            raise Refusal("Choose a model, or train one.")
        grid, name = grid_of(volume), volume.GetName()
        if self.model["ndim"] == 2:
            grid, name = slice_in_view(grid, slice_node), f"{name} at {slice_node.GetSliceOffset():.1f} mm"
        if self.engine.process is None:
            yield from self.load_model(Path(self.model["path"]))
        key, path = repr((volume.GetID(), volume.GetImageData().GetMTime(), grid.matrix.round(6).tolist())), None
        if self._open is None or self._open[0] != key:
            self.release()
            yield from grid.write(path := self.engine.temporary(".nrrd"))
        self._open = key, name, grid
        try:
            yield from self._ask("segment", key=key, name=name, path=path and str(path))
        finally:
            self._open = self._open if self.results else None

    def pin(self, position: Sequence[float]) -> Task:
        """Make the nearest outline pass through a point in the scene."""
        if not self.results or self._open is None:
            raise Refusal("Press Segment first.")
        nearest = min(self.results, key=lambda key: self.results[key].distance_to(position))
        self._on_drag(nearest, None, self._open[2].to_index(position), True)
        yield from self._wait()

    def place_pin(self) -> None:
        """Let the next click in a view `pin` the outline there."""
        node = self.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Pin")
        node.SetAttribute(HANDLE, "1")
        node.CreateDefaultDisplayNodes()
        selection = self._nodes("vtkMRMLSelectionNode")[0]
        selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
        selection.SetActivePlaceNodeID(node.GetID())
        interaction = self._nodes("vtkMRMLInteractionNode")[0]
        interaction.SwitchToSinglePlaceMode()
        self.run(self._await_click(node, interaction))

    def _await_click(self, node: Any, interaction: Any) -> Task:
        self.tell("Click where the border should be.")
        try:
            while interaction.GetCurrentInteractionMode() == interaction.Place:
                yield
            placed = [node.GetNthControlPointPositionWorld(0)] if node.GetNumberOfDefinedControlPoints() else []
        finally:
            interaction.SwitchToViewTransformMode()
            self.scene.RemoveNode(node)
            self.tell("")
        for position in placed:
            yield from self.pin(list(position))

    def undo(self) -> Task:
        """Take back the last drag or search."""
        yield from self._ask("undo")

    def add_example(self, project: Path, volume: Any, outlines: Sequence[Any], slice_node: Any | None) -> Task:
        """Add a volume to a project with a segmentation and markups: whole, or as the slices along a view."""
        grid = grid_of(volume)
        segmentations = [node for node in outlines if node.IsA("vtkMRMLSegmentationNode")]
        markups = [_markup(node) for node in outlines if node not in segmentations]
        if len(segmentations) > 1 or not outlines:
            raise Refusal("Tick one segmentation, or markups, or both.")
        yield from self.engine.start()
        files: dict[str, Any] = {"labels": None, "names": [], "markups": None}
        yield from grid.write(path := self.engine.temporary(".nrrd"))
        if segmentations:
            labels, names = labels_on(grid, segmentations[0])
            yield from labels.write(drawn := self.engine.temporary(".nrrd"))
            files |= {"labels": str(drawn), "names": names}
        if markups:
            placed = self.engine.temporary(".mrk.json")
            placed.write_text(json.dumps({"@schema": MARKUPS_SCHEMA, "markups": markups}), "utf-8")
            files["markups"] = str(placed)
        axis = None if slice_node is None else nearest_axis(grid, slice_node)
        given = {"project": str(project.resolve()), "name": volume.GetName(), "path": str(path), "slice_axis": axis}
        yield from self._ask("add_example", **given, **files)

    def train(self, project: Path) -> Task:
        """Train on a project's examples, and use that model."""
        yield from self.engine.start()
        yield from self._ask("train", project=str(project.resolve()))

    def volumes(self) -> list[Any]:
        """The images in the scene."""
        return [node for node in self._nodes("vtkMRMLVolumeNode") if not node.IsA("vtkMRMLLabelMapVolumeNode")]

    def views(self) -> list[Any]:
        """The slice views."""
        return self._nodes("vtkMRMLSliceNode")

    def outlines(self) -> list[Any]:
        """The segmentations and markups that can be examples."""
        markups = [node for node in self._nodes("vtkMRMLMarkupsNode") if node.GetMarkupType() in MARKUP_TYPES]
        return [*self._nodes("vtkMRMLSegmentationNode"), *(node for node in markups if not node.GetAttribute(HANDLE))]

    @property
    def _is_waiting(self) -> bool:
        return self.engine.is_behind or bool(self._state.get("busy") or self._drag)

    def _nodes(self, kind: str) -> list[Any]:
        count = self.scene.GetNumberOfNodesByClass(kind)
        return [self.scene.GetNthNodeByClass(number, kind) for number in range(count)]

    def _ask(self, action: str, **arguments: Any) -> Task:
        self.engine.send(action, **arguments)
        yield from self._wait()

    def _wait(self) -> Iterator[None]:
        while self._is_waiting:
            yield
        if self._state.get("failed"):
            raise Refusal(self._state["notice"])

    def _take(self, news: dict[str, Any]) -> None:
        if (news["notice"], news["failed"]) != (self._state.get("notice", ""), self._state.get("failed", False)):
            self.message, self.failed = news["notice"], news["failed"]
        self._state = news
        if news.get("model"):
            self.release()
            self.model = news["model"]
        if "result" in news and self.model and self._open and news["result"]["image"] == self._open[0]:
            specimens = {specimen["key"]: specimen for specimen in news["result"]["specimens"]}
            for key in set(self.results) - set(specimens) if not news["busy"] else ():
                self.results.pop(key).remove()
            for key, specimen in specimens.items():
                if key not in self.results:
                    _, name, grid = self._open
                    self.results[key] = ResultNodes(self.scene, name, self.model, grid, partial(self._on_drag, key))
                self.results[key].show(specimen)
        self.on_change()

    def _on_drag(self, specimen: str, landmark: int | None, index: Array, final: bool) -> None:
        """Keep only the latest move while the engine works on an earlier one. A drop is never skipped."""
        assert self.model is not None
        position = index[-self.model["ndim"] :].tolist()
        self._drag = {"specimen": specimen, "landmark": landmark, "position": position, "final": final}
        if final:
            self.engine.send("pin", **self._drag)
            self._drag = None

    def _abandon(self, *, restart: bool) -> None:
        if self._task is not None and getgeneratorstate(self._task) != GEN_RUNNING:
            self._task.close()
        self._task = None
        if restart:
            self.engine.stop()
            self.release()
            self._state = {}

    def tell(self, message: str, *, failed: bool = False) -> None:
        """Show the user a message."""
        self.message, self.failed = message, failed
        self.on_change()


def _markup(node: Any) -> dict[str, Any]:
    """A markups node as Slicer's JSON has it, but in the world's coordinates."""
    points = [
        {
            "label": node.GetNthControlPointLabel(number),
            "description": node.GetNthControlPointDescription(number),
            "position": list(node.GetNthControlPointPositionWorld(number)),
            "positionStatus": node.GetPositionStatusAsString(node.GetNthControlPointPositionStatus(number)),
        }
        for number in range(node.GetNumberOfControlPoints())
    ]
    name = node.GetAttribute(PART) or node.GetName()
    return {"type": node.GetMarkupType(), "name": name, "coordinateSystem": "RAS", "controlPoints": points}
