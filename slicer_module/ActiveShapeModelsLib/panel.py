"""The module's widgets. They hold no state, and use only what PythonQt and PySide have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import qt

from ActiveShapeModelsLib.logic import Logic, Task
from ActiveShapeModelsLib.self_test import self_test

POLL_MILLISECONDS = 25


class Panel:
    """Buttons and lists on `layout` for a `Logic`, which a timer polls."""

    def __init__(self, logic: Logic, layout: Any) -> None:
        self.logic = logic
        self.model, self.project, self.report, self.message = (_label() for _ in range(4))
        self.volume, self.view, self.examples_are = qt.QComboBox(), qt.QComboBox(), qt.QComboBox()
        self.examples_are.addItems(["Whole volumes", "Slices of the view"])
        self.outlines, self.progress = qt.QListWidget(), qt.QProgressBar()
        self.outlines.setMaximumHeight(110)
        self.buttons: dict[str, Any] = {}
        self._listed: dict[str, list[Any]] = {"volumes": [], "views": [], "outlines": []}

        segment = self._group(layout, "Segment")
        segment.addRow(self._button("Model...", self._choose_model), self.model)
        segment.addRow("Volume", self.volume)
        segment.addRow("Slice view", self.view)
        segment.addRow(self._button("Segment", lambda: logic.run(logic.segment(*self._image()))))
        segment.addRow(self._button("Undo", self._undo), self._button("Pin a point", logic.place_pin))
        segment.addRow(self.report)
        train = self._group(layout, "Train on your own outlines")
        train.addRow(self._button("Project...", self._choose_project), self.project)
        train.addRow("Examples are", self.examples_are)
        train.addRow("Outlines", self.outlines)
        train.addRow(
            self._button("Train", lambda: self._on_project(logic.train)), self._button("Add as example", self._add)
        )
        for widget in (self.progress, self._button("Cancel", logic.cancel), self.message):
            layout.addWidget(widget)
        layout.addStretch(1)
        layout.addWidget(self._button("Self-test", lambda: logic.run(self_test(logic))))

        scene, logic.on_change = logic.scene, self.refresh
        events = scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent
        self._observers = [scene.AddObserver(event, lambda *_: self.list_nodes()) for event in events]
        self._observers.append(scene.AddObserver(scene.StartCloseEvent, lambda *_: logic.release()))
        self.timer = qt.QTimer()
        self.timer.timeout.connect(logic.poll)
        self.timer.start(POLL_MILLISECONDS)
        self.list_nodes()
        self.refresh()

    def close(self) -> None:
        """Stop the timer and the engine."""
        self.timer.stop()
        for tag in self._observers:
            self.logic.scene.RemoveObserver(tag)
        self.logic.close()

    def refresh(self) -> None:
        """Show the logic's state."""
        logic, job = self.logic, self.logic.job
        self.model.setText(f"{Path(logic.model['path']).name} ({logic.model['ndim']}-D)" if logic.model else "None")
        self.report.setText(logic.report())
        self.message.setText(logic.message)
        self.message.setStyleSheet("color: #d9480f" if logic.failed else "")
        self.progress.setFormat(job["title"] if job else "")
        self.progress.setValue(round(100 * job["fraction"]) if job else 0)
        available = {"Segment": logic.model, "Undo": logic.can_undo, "Pin a point": logic.results}
        for title, button in self.buttons.items():
            button.setEnabled(
                logic.is_busy if title == "Cancel" else not logic.is_busy and bool(available.get(title, 1))
            )

    def list_nodes(self) -> None:
        """Offer the nodes that the scene has now, and keep the user's choices."""
        for name, box, nodes in (
            ("volumes", self.volume, self.logic.volumes()),
            ("views", self.view, self.logic.views()),
        ):
            chosen, self._listed[name] = _chosen(box, self._listed[name]), nodes
            box.clear()
            box.addItems([node.GetName() for node in nodes])
            box.setCurrentIndex(nodes.index(chosen) if chosen in nodes else 0)
        ticked, self._listed["outlines"] = self._ticked(), self.logic.outlines()
        self.outlines.clear()
        for row, node in enumerate(self._listed["outlines"]):
            self.outlines.addItem(node.GetName())
            self.outlines.item(row).setCheckState(qt.Qt.Checked if node in ticked else qt.Qt.Unchecked)

    def _group(self, layout: Any, title: str) -> Any:
        box = qt.QGroupBox(title)
        layout.addWidget(box)
        return qt.QFormLayout(box)

    def _button(self, title: str, action: Callable[[], object]) -> Any:
        button = self.buttons[title] = qt.QPushButton(title)
        button.clicked.connect(lambda *_: action())
        return button

    def _image(self) -> tuple[Any, Any]:
        return _chosen(self.volume, self._listed["volumes"]), _chosen(self.view, self._listed["views"])

    def _ticked(self) -> list[Any]:
        listed = enumerate(self._listed["outlines"])
        return [node for row, node in listed if self.outlines.item(row).checkState() == qt.Qt.Checked]

    def _undo(self) -> None:
        self.logic.run(self.logic.undo())

    def _choose_model(self) -> None:
        chosen = qt.QFileDialog.getOpenFileName(None, "Choose a model", "", "Shape models (*.asm)")
        if path := chosen if isinstance(chosen, str) else chosen[0]:
            self.logic.run(self.logic.load_model(Path(path)))

    def _choose_project(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(None, "Choose a project, or an empty folder for a new one"):
            self.project.setText(folder)

    def _on_project(self, task: Callable[[Path], Task]) -> None:
        if not self.project.property("text"):
            self._choose_project()
        if folder := self.project.property("text"):
            self.logic.run(task(Path(folder)))

    def _add(self) -> None:
        (volume, view), by_slice = self._image(), self.examples_are.property("currentIndex") == 1
        self._on_project(
            lambda folder: self.logic.add_example(folder, volume, self._ticked(), view if by_slice else None)
        )


def ask(question: str) -> bool:
    """Put a question to the user."""
    box = qt.QMessageBox
    return box.question(None, "Active Shape Models", question, box.Yes | box.No) == box.Yes


def _label() -> Any:
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    label.setWordWrap(True)
    return label


def _chosen(box: Any, nodes: Sequence[Any]) -> Any:
    index = box.property("currentIndex")
    return nodes[index] if 0 <= index < len(nodes) else None
