"""The card under the main button: the measurements, or what stands in for them while there can be none."""

from functools import partial

import numpy as np
from magicgui.widgets import CheckBox
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QLabel, QMenu, QStackedLayout

from napari_asm.core.arrays import present
from napari_asm.core.shapes.contours import path_of
from napari_asm.editing.canvas import colours
from napari_asm.editing.canvas.readouts import Readout
from napari_asm.editing.drafts.draft import Task
from napari_asm.editing.project.session import Session
from napari_asm.editing.project.thumbnails import CaseThumbnail
from napari_asm.editing.workbench import Workbench
from napari_asm.gui.docks.cases.case_grid import as_image
from napari_asm.gui.docks.kit.forms import length_field, unit_field
from napari_asm.gui.docks.kit.panel import ProjectPanel
from napari_asm.gui.docks.kit.widgets import (
    Text,
    add_item,
    button,
    column,
    frame,
    holder,
    icon_button,
    label,
    menu,
    row,
    tooltip,
)
from napari_asm.gui.docks.panels.measurements import Measurements
from napari_asm.gui.docks.workbench.project_menu import export_measurements

PICTURE = 120


class Card(ProjectPanel):
    """Its pages have one size, so that nothing moves when one takes another's place."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.pixel = button("", "", menu(self, self._fill_scale), "quiet")
        tip = "Every case's measurements, as one table."
        export = icon_button("export", "Export measurements", tip, partial(export_measurements, self))
        self.measurements = _CaseMeasurements(bench, self.pixel, export)
        self.picture, self.asked = QLabel(scaledContents=True), Text("heading", lines=2)
        self.picture.setFixedSize(PICTURE, PICTURE)
        beside = column(self.asked, label("As marked on this example.", "quiet"), None, self.command_button("skip"))
        self.example = holder(row(self.picture, beside, gap=10, grow=beside))
        self.length, self.unit = length_field("length", "Length", 10), unit_field(self.session.case.unit)
        self.everywhere = CheckBox(text="Also every image that has no scale")
        typed = row(self.length.native, self.unit.native, button("Set scale", "", self.acting(self._set_scale)))
        self.ruler = holder(column(label("How long is this line?", "heading"), typed, self.everywhere.native, None))
        self.pages = QStackedLayout()
        for page in (self.measurements, self.example, self.ruler):
            self.pages.addWidget(page)
        self.setLayout(column(frame("card", column(self.pages))))

    def refresh(self) -> None:
        super().refresh()
        session, task = self.session, self.session.editor.draft.task
        size = session.pixel_size_text.partition(",")[0]
        self.pixel.setText(size if session.case.volume and session.case.pixel_size else f"Pixel: {size}")
        self.pixel.setToolTip(tooltip(f"Pixel size: {session.pixel_size_text}. Click to set it."))
        if session.tools.ruler is not None:
            self.pages.setCurrentWidget(self.ruler)
        elif task is not None and (reference := session.reference) is not None:
            self.asked.say(task.part.name if task.landmark is None else task.part.names[task.landmark])
            self.picture.setPixmap(_pointed_out(reference, task))
            self.pages.setCurrentWidget(self.example)
        else:
            self.pages.setCurrentWidget(self.measurements)

    def _fill_scale(self, shown: QMenu) -> None:
        add_item(shown, "Type the pixel size…", self._ask_pixel_size)
        self.add_commands(shown, "scale")

    def _set_scale(self, session: Session) -> None:
        self.length.native.interpretText()
        session.set_scale(self.length.value, self.unit.value, everywhere=self.everywhere.value)

    def _ask_pixel_size(self) -> None:
        case, image = self.session.case, self.session.image
        *depth, height, width = case.pixel_size or (1.0,) * case.ndim
        sides = [length_field("width", "Width", width), length_field("height", "Height", height)]
        if width == height:
            sides[0].changed.connect(sides[1].set_value)
        if case.volume:
            sides.append(length_field("depth", "Slice spacing", depth[0]))
        elif case.plane:
            sides.append(length_field("depth", "Slice spacing", 0, unset="Leave as it is"))
            sides[-1].tooltip = f"Now: {(image and image.slice_spacing) or 'not known'}. A stack's volume needs it."

        def apply(width: float, height: float, unit: str, everywhere: bool, depth: float = 0) -> None:
            size = (depth, height, width) if depth else (height, width)
            self.session.set_pixel_size(size, unit, everywhere=everywhere)

        everywhere = CheckBox(name="everywhere", text="For every image of the project")
        self.ask("Pixel size", "Set", [*sides, unit_field(case.unit), everywhere], apply)


class _CaseMeasurements(Measurements):
    def readings(self) -> list[Readout]:
        return [*self.outliner.stack.readings, *super().readings()]


def _pointed_out(reference: CaseThumbnail, task: Task) -> QPixmap:
    """The example, with a ring around the landmark that is asked for, or a bold line on the part."""
    picture = QPixmap.fromImage(as_image(reference.rgb))
    points = next(reference.shape[span] for part, span in reference.template.spans() if part.name == task.part.name)
    painter = QPainter(picture)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colours.PIN[:7]), picture.width() / 45, cap=Qt.PenCapStyle.RoundCap))
    if task.landmark is None:
        path = path_of(points[present(points)], task.part.is_closed)
        painter.drawPolyline([QPointF(col, row) for row, col in path[:, -2:].tolist()])
    elif not np.isnan(place := points[task.part.fixed[task.landmark]]).any():
        painter.drawEllipse(QPointF(place[-1], place[-2]), picture.width() / 18, picture.width() / 18)
    painter.end()
    return picture
