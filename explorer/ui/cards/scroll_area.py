"""Scrolls by pixels through rows of different heights, and measures only the visible rows."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea

_STEPS_PER_ROW = 100  # of the scroll bar
_WHEEL_PIXELS_PER_ANGLE_UNIT = 0.6


class RowScrollArea(QAbstractScrollArea):
    """A subclass implements `get_row_count` and `get_row_height`.

    The position is an anchor: a row and its y. That row stays still while others change height.
    """

    visible_rows_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.row_tops: dict[int, int] = {}  # the y of each visible row, in order
        self.is_at_end = True
        self.anchor: tuple[int, int] | None = (0, 0)  # None stays at the end
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        scroll_bar = self.verticalScrollBar()
        scroll_bar.setSingleStep(_STEPS_PER_ROW // 2)
        scroll_bar.valueChanged.connect(self._scroll_to_value)
        scroll_bar.sliderReleased.connect(self.update_layout)
        self._is_updating_scroll_bar = False

    def get_row_count(self) -> int:
        raise NotImplementedError

    def get_row_height(self, row: int) -> int:
        raise NotImplementedError

    def scroll_to(self, anchor: tuple[int, int] | None) -> None:
        self.anchor = anchor
        self.update_layout()

    def scroll_by(self, pixel_count: int) -> None:
        if self.row_tops:
            row, top = next(iter(self.row_tops.items()))
            self.scroll_to((row, top - pixel_count))

    def update_layout(self) -> None:
        row_count, height = self.get_row_count(), self.viewport().height()
        row, top = self.anchor or (row_count, height)
        tops, bottom = self._lay_out_rows(min(row, row_count), top)
        if bottom < height:
            tops, bottom = self._lay_out_rows(row_count, height)
        self.row_tops = tops
        self.is_at_end = not tops or (row_count - 1 in tops and bottom <= height)
        self._update_scroll_bar()
        self.viewport().update()
        self.visible_rows_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.update_layout()

    def wheelEvent(self, event: QWheelEvent) -> None:
        angle_pixels = round(event.angleDelta().y() * _WHEEL_PIXELS_PER_ANGLE_UNIT)
        self.scroll_by(-(event.pixelDelta().y() or angle_pixels))

    def _lay_out_rows(self, row: int, top: int) -> tuple[dict[int, int], int]:
        """Returns the tops of the visible rows if `row` is at `top`, and the last one's bottom."""
        while top > 0 and row > 0:
            row -= 1
            top -= self.get_row_height(row)
        tops, top = {}, min(top, 0)
        while top < self.viewport().height() and row < self.get_row_count():
            bottom = top + self.get_row_height(row)
            if bottom > 0:
                tops[row] = top
            row, top = row + 1, bottom
        return tops, top

    def _update_scroll_bar(self) -> None:
        scroll_bar, rows = self.verticalScrollBar(), list(self.row_tops)
        if scroll_bar.isSliderDown():
            return

        def get_value(row: int, y: int) -> int:
            fraction = min((y - self.row_tops[row]) / self.get_row_height(row), 1)
            return int((row + fraction) * _STEPS_PER_ROW)

        start = get_value(rows[0], 0) if rows else 0
        page_step = get_value(rows[-1], self.viewport().height()) - start if rows else 0
        self._is_updating_scroll_bar = True
        scroll_bar.setRange(0, self.get_row_count() * _STEPS_PER_ROW - page_step)
        scroll_bar.setPageStep(page_step)
        scroll_bar.setValue(start)
        self._is_updating_scroll_bar = False

    def _scroll_to_value(self, value: int) -> None:
        if self._is_updating_scroll_bar:
            return
        row, step = divmod(value, _STEPS_PER_ROW)
        if value >= self.verticalScrollBar().maximum() or row >= self.get_row_count():
            self.scroll_to(None)
        else:
            self.scroll_to((row, -self.get_row_height(row) * step // _STEPS_PER_ROW))
