"""The table of the Overview's tabs, in which one click activates a cell."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QEvent, QModelIndex, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from explorer.common.text import format_single_line
from explorer.ui import theme
from explorer.ui.overview.state import TableSort
from explorer.ui.widgets.item_views import draw_icon, draw_text_segments
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable

RowT = TypeVar("RowT")
CHANGE_ROLES = {1: "bad", 0: "muted", -1: "good"}  # by the sign of a change in cost or failures
_MAX_DRAWN_LENGTH = 300
_MIN_TREND_SCALE = 4  # so that a count of 1 does not look like a peak


class Cell(NamedTuple):
    text: str = ""
    role: str = "text"  # of the text's colour; "muted" also applies to `badge` and `trend`
    icon: tuple[str, str] | None = None  # a name and a colour role
    tooltip: str = ""  # defaults to `text`
    detail: str = ""  # drawn muted after `text`
    badge: str = ""  # drawn before `text`
    share: float | None = None  # from 0 to 1, drawn as a bar before `text`
    trend: Sequence[int] = ()  # drawn as bars instead of `text`
    is_elided_in_middle: bool = False


class OverviewTable(VirtualTable):
    cell_activated = Signal(int, int)  # a row and a column; by a click or Enter
    sort_requested = Signal(object)  # a TableSort

    def __init__(
        self,
        name: str,
        column_specs: Sequence[TableColumnSpec],
        get_cell: Callable[[int, int], Cell],
        sortable_columns: Collection[int] = (),
    ) -> None:
        super().__init__(name, column_specs)
        self.get_cell, self._sortable_columns = get_cell, sortable_columns
        self._unsorted_specs = column_specs
        self._sort: TableSort | None = None
        self._hovered_row = -1
        self._row_keys: Sequence[Hashable] = ()
        self.setMouseTracking(True)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        self.horizontalHeader().sectionClicked.connect(self._request_sort)
        self.clicked.connect(self._activate_cell)
        self.row_activated.connect(lambda _: self._activate_cell(self.currentIndex()))
        if sortable_columns:
            self.setAccessibleDescription("Space sorts by the current column")

    def set_column_specs(self, column_specs: Sequence[TableColumnSpec]) -> None:
        """Replaces the titles and tooltips of the columns."""
        self._unsorted_specs = column_specs
        self.show_sort(self._sort)

    def reset_keyed_rows(self, row_keys: Sequence[Hashable]) -> None:
        """Resets the model to a row for each key, and keeps the selected key selected."""
        row, column = self.currentIndex().row(), self.currentIndex().column()
        previous_keys, self._row_keys = self._row_keys, row_keys
        self.reset_rows(len(row_keys))
        if 0 <= row < len(previous_keys) and previous_keys[row] in row_keys:
            self.highlight_row(row_keys.index(previous_keys[row]), column=column, scroll=False)

    def show_sort(self, sort: TableSort | None) -> None:
        self._sort = sort
        self.column_specs = [
            spec._replace(title=f"{spec.title} {'↓' if sort.is_descending else '↑'}")
            if sort and column == sort.column
            else spec
            for column, spec in enumerate(self._unsorted_specs)
        ]
        self.model().headerDataChanged.emit(
            Qt.Orientation.Horizontal, 0, len(self.column_specs) - 1
        )

    def get_cell_text(self, row: int, column: int) -> str:
        cell = self.get_cell(row, column)
        return " ".join(filter(None, (cell.badge, cell.text, cell.detail)))

    def get_cell_tooltip(self, row: int, column: int) -> str:
        return self.get_cell(row, column).tooltip or self.get_cell_text(row, column)

    def draw_cell(self, painter: QPainter, area: QRect, row: int, column: int) -> None:
        cell, is_right_aligned = (
            self.get_cell(row, column),
            self.column_specs[column].is_right_aligned,
        )
        if self.currentIndex().row() != row:
            if row == self._hovered_row:
                painter.fillRect(area.adjusted(-5, 0, 6, 0), theme.get_color("window"))
        elif self.currentIndex().column() == column and self.hasFocus():
            underline = QRect(area.left(), area.bottom(), area.width(), 1)
            painter.fillRect(underline, theme.get_color("accent"))
        alert_role = "muted" if cell.role == "muted" else "bad"
        if cell.trend:
            _draw_trend(painter, area.adjusted(6, 6, 0, -6), cell.trend, alert_role)
            return
        if cell.share:
            width = max(1, round(area.width() / 3 * cell.share))
            bar = QRect(area.left(), area.center().y() - 3, width, 8)
            painter.fillRect(bar, theme.get_tint_color("accent", 0.7))
        if cell.icon:
            area = draw_icon(painter, area, *cell.icon)
        if cell.badge:
            area = _draw_badge(painter, area, cell.badge, alert_role)
        painter.setFont(
            theme.get_tabular_font() if self.column_specs[column].width_in_digits else self.font()
        )
        text = format_single_line(cell.text, _MAX_DRAWN_LENGTH)
        if cell.is_elided_in_middle:
            text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideMiddle, area.width() - 2
            )
        segments = [(text, cell.role)]
        if cell.detail:
            segments.append((format_single_line(cell.detail, _MAX_DRAWN_LENGTH), "muted"))
        draw_text_segments(painter, area, segments, align_right=is_right_aligned)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._request_sort(self.currentIndex().column())
        else:
            super().keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._set_hovered_row(self.rowAt(round(event.position().y())))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignored, because the first click may have replaced the rows under the pointer."""

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered_row(-1)

    def _set_hovered_row(self, row: int) -> None:
        if row != self._hovered_row:
            self._hovered_row = row
            shapes = Qt.CursorShape
            self.viewport().setCursor(shapes.ArrowCursor if row < 0 else shapes.PointingHandCursor)
            self.viewport().update()

    def _activate_cell(self, index: QModelIndex) -> None:
        self.cell_activated.emit(index.row(), index.column())

    def _request_sort(self, column: int) -> None:
        if column in self._sortable_columns:
            self.sort_requested.emit(TableSort(column, self._sort != TableSort(column, True)))


def sort_rows(rows: Sequence[RowT], get_key: Callable[[RowT], Any], sort: TableSort) -> list[RowT]:
    """Rows whose key is None are last in either direction."""
    known_rows = [row for row in rows if get_key(row) is not None]
    known_rows.sort(key=get_key, reverse=sort.is_descending)
    return known_rows + [row for row in rows if get_key(row) is None]


def _draw_trend(painter: QPainter, area: QRect, counts: Sequence[int], role: str) -> None:
    width, max_count = area.width() / len(counts), max(_MIN_TREND_SCALE, *counts)
    for index, count in enumerate(counts):
        height = max(2, area.height() * count / max_count) if count else 1
        bar = QRectF(
            area.left() + index * width, area.bottom() + 1 - height, max(1, width - 1), height
        )
        painter.fillRect(
            bar, theme.get_tint_color(role, 0.75) if count else theme.get_color("border")
        )


def _draw_badge(painter: QPainter, area: QRect, text: str, role: str) -> QRect:
    """Draws `text` in a rounded box at the left of `area`, and returns the remaining area."""
    painter.setFont(theme.get_small_font())
    width = painter.fontMetrics().horizontalAdvance(text) + 12
    box = QRect(area.left(), area.top() + 5, width, area.height() - 10)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.get_tint_color(role, 0.16))
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(theme.get_color(role))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return area.adjusted(width + 7, 0, 0, 0)
