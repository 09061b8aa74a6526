"""The cases as thumbnails with their outlines, the least confident first."""

import numpy as np
from qtpy.QtCore import QModelIndex, QRect, QRectF, QSize, QStringListModel, Qt
from qtpy.QtGui import QColor, QHelpEvent, QHideEvent, QImage, QKeyEvent, QPainter, QPen, QResizeEvent
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QToolTip

from napari_asm.core.arrays import Array
from napari_asm.editing.project.session import Session
from napari_asm.gui.docks.cases.selection import handles
from napari_asm.gui.docks.kit.theme import colour, state_colour
from napari_asm.gui.docks.kit.widgets import room_for_tiles, tooltip
from napari_asm.gui.docks.kit.wording import state_word
from napari_asm.io.project.case import Summary

SMALLEST_TILE = 104
CENTRED = Qt.AlignmentFlag.AlignCenter


class CaseGrid(QListView):
    """A picture is asked for only when its tile is painted, and the tiles are laid out without calling Python."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self._model = session, QStringListModel(self)
        self._order: list[str] = []
        self._arranged: list[str] = []
        self.setModel(self._model)
        self.setItemDelegate(_Tile(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setProperty("role", "grid")
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def catch_up(self) -> None:
        """Show the tiles as they are now. They keep their places until the cases are sorted or filtered again."""
        if (cases := self.session.cases).order is not self._arranged:
            self._arranged, self._order = cases.order, cases.review_order
            self._model.setStringList(self._order)
        self.viewport().update()

    def case_ids(self, row: int) -> list[str]:
        return [self._order[row]]

    def row_of(self, case_id: str) -> int | None:
        return self._order.index(case_id) if case_id in self._order else None

    def hideEvent(self, event: QHideEvent) -> None:
        """Take the order anew when next shown, as confidences may have changed."""
        self._arranged = []

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if handles(event, across=True):
            super().keyPressEvent(event)
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        room = room_for_tiles(self)
        side = room // max(room // SMALLEST_TILE, 1)
        self.setGridSize(QSize(side, side + self.fontMetrics().height()))


def as_image(rgb: Array) -> QImage:
    """A copy of (height, width, 3) 8-bit pixels that Qt can paint."""
    height, width, _ = rgb.shape
    return QImage(np.ascontiguousarray(rgb).tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


class _Tile(QStyledItemDelegate):
    def __init__(self, grid: CaseGrid) -> None:
        super().__init__(grid)
        self._grid, self._session = grid, grid.session

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return self._grid.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        case_id, tile = index.data(), option.rect.adjusted(1, 1, -1, -1)
        square = QRect(tile.x() + 3, tile.y() + 3, tile.width() - 6, tile.width() - 6)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if option.state & QStyle.StateFlag.State_Selected:
            _rounded(painter, tile, colour("current"))
        painter.fillRect(square, Qt.GlobalColor.black)
        if (thumbnail := self._session.thumbnails.get(case_id)) is not None:
            painter.drawImage(square, as_image(thumbnail.rgb))
        caption = QRect(square.x(), square.bottom(), square.width(), tile.bottom() - square.bottom())
        painter.setPen(colour("text"))
        name = option.fontMetrics.elidedText(case_id, Qt.TextElideMode.ElideMiddle, caption.width())
        painter.drawText(caption, CENTRED, name)
        self._paint_badge(painter, square, self._session.cases.summary(case_id))
        painter.restore()

    def helpEvent(self, event: QHelpEvent, view: QListView, option: QStyleOptionViewItem, index: QModelIndex) -> bool:
        if index.isValid():
            summary = self._session.cases.summary(index.data())
            QToolTip.showText(event.globalPos(), tooltip("\n".join([index.data(), *summary.reasons])), view)
        return True

    def _paint_badge(self, painter: QPainter, square: QRect, summary: Summary) -> None:
        state = "review" if summary.needs_review else summary.status
        by_number = summary.status == "proposed" and summary.confidence is not None
        text = f"{summary.confidence:.2f}" if by_number else state_word(state)
        badge = painter.fontMetrics().boundingRect(text).adjusted(-4, 0, 5, 1)
        badge.moveTopLeft(square.adjusted(3, 3, 0, 0).topLeft())
        _rounded(painter, badge, colour("background"))
        painter.setPen(state_colour(state))
        painter.drawText(badge, CENTRED, text)


def _rounded(painter: QPainter, box: QRect, fill: QColor) -> None:
    painter.setPen(QPen(Qt.PenStyle.NoPen))
    painter.setBrush(fill)
    painter.drawRoundedRect(QRectF(box), 4, 4)
