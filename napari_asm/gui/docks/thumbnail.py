"""The first case in small, with the part or landmark that is asked for pointed out."""

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPixmap
from qtpy.QtWidgets import QLabel

from napari_asm.core.arrays import present
from napari_asm.core.shapes.contours import path_of
from napari_asm.editing.draft import Task
from napari_asm.editing.reference import SIDE, Reference
from napari_asm.gui.viewer import colours


class Thumbnail(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(112, 112)
        self.setScaledContents(True)
        self._shown: tuple[Reference | None, Task | None] = None, None

    def refresh(self, reference: Reference | None, task: Task | None) -> None:
        self.setVisible(reference is not None and task is not None)
        if reference is not None and task is not None and (reference, task) != self._shown:
            self._shown = reference, task
            self.setPixmap(_picture(reference, task))


def _picture(reference: Reference, task: Task) -> QPixmap:
    picture = QPixmap.fromImage(QImage(reference.pixels.tobytes(), SIDE, SIDE, SIDE, QImage.Format.Format_Grayscale8))
    painter = QPainter(picture)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for part, span in reference.template.spans():
        points, asked = reference.shape[span], part.name == task.part.name
        painter.setPen(_pen(colours.PIN if asked and task.landmark is None else colours.OUTLINE, 4))
        if part.kind != "points":
            path = path_of(points[present(points)], part.kind == "closed")
            painter.drawPolyline([QPointF(col, row) for row, col in path.tolist()])
        for number, (row, col) in enumerate(points[list(part.fixed)].tolist()):
            if not np.isnan(row):
                chosen = asked and number == task.landmark
                painter.setPen(_pen(colours.PIN if chosen else colours.LANDMARK, 26 if chosen else 9))
                painter.drawPoint(QPointF(col, row))
    painter.end()
    return picture


def _pen(colour: str, width: float) -> QPen:
    return QPen(QColor(colour[:7]), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)
