"""A table of any row count. Unlike a tree view, it queries only the visible rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QTableView

from explorer.common.text import format_single_line
from explorer.ui.widgets.item_views import INVALID_INDEX, CellDelegate, ModelIndex
from explorer.ui.widgets.labels import format_tooltip


class TableColumnSpec(NamedTuple):
    title: str
    width_in_digits: int = 0  # in digits of the interface font; 0 stretches the column
    is_right_aligned: bool = False
    tooltip: str = ""


class VirtualTable(QTableView):
    """A subclass implements `get_cell_text` and `draw_cell`."""

    row_selected = Signal(int)  # only for selection by the user
    row_activated = Signal(int)  # by a double-click or Enter

    def __init__(self, name: str, column_specs: Sequence[TableColumnSpec]) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.column_specs = column_specs
        # Searches the stored values of which the cells have only previews. The find bar offers it.
        self.search_run: Callable[[str], object] | None = None
        self._is_highlighting = False
        self._model = _VirtualTableModel(self)
        self.setAccessibleName(name)
        self.setModel(self._model)
        self.setItemDelegate(_VirtualTableDelegate(self))
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        row_header, column_header = self.verticalHeader(), self.horizontalHeader()
        row_header.hide()
        row_header.setDefaultSectionSize(self.fontMetrics().height() + 9)
        column_header.setAccessibleName("Columns")
        column_header.setHighlightSections(False)
        for section, column_spec in enumerate(column_specs):
            if column_spec.width_in_digits:
                digit_width = self.fontMetrics().horizontalAdvance("0")
                column_header.resizeSection(section, column_spec.width_in_digits * digit_width)
            else:
                column_header.setSectionResizeMode(section, QHeaderView.ResizeMode.Stretch)
        self.selectionModel().currentRowChanged.connect(self._handle_current_changed)
        self.doubleClicked.connect(self._activate_index)

    def get_cell_text(self, row: int, column: int) -> str:
        raise NotImplementedError

    def get_cell_tooltip(self, row: int, column: int) -> str:
        return self.get_cell_text(row, column)

    def draw_cell(self, painter: QPainter, area: QRect, row: int, column: int) -> None:
        raise NotImplementedError

    def reset_rows(self, row_count: int) -> None:
        """Resets the model to `row_count` rows, keeping the scroll position."""
        scroll_position = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.row_count = row_count
        self._model.endResetModel()
        self.updateGeometries()
        self.verticalScrollBar().setValue(scroll_position)

    def append_rows(self, row_count: int) -> None:
        if row_count:
            self._model.beginInsertRows(
                INVALID_INDEX, self._model.row_count, self._model.row_count + row_count - 1
            )
            self._model.row_count += row_count
            self._model.endInsertRows()

    def highlight_row(self, row: int | None, *, column: int = 0, scroll: bool = True) -> None:
        """Selects `row`, or clears the selection if None, without emitting `row_selected`."""
        self._is_highlighting = True
        self.setAutoScroll(scroll)
        if row is None:
            self.selectionModel().clear()
        elif row != self.currentIndex().row() or not self.selectionModel().hasSelection():
            self.setCurrentIndex(self._model.index(row, column))
        if scroll and row is not None:
            self.scrollTo(self.currentIndex())
        self.setAutoScroll(True)
        self._is_highlighting = False

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Skips Qt's handler, which would make the first row current without user input."""
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        rows_by_key = {Qt.Key.Key_Home.value: 0, Qt.Key.Key_End.value: self._model.row_count - 1}
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if not self.currentIndex().isValid():
                self.setCurrentIndex(self._model.index(0, 0))
            self._activate_index(self.currentIndex())
        elif event.key() in rows_by_key:
            self.setCurrentIndex(self._model.index(rows_by_key[event.key()], 0))
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Disabled, because Qt's implementation reads every row."""

    def _handle_current_changed(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_highlighting:
            self.row_selected.emit(index.row())

    def _activate_index(self, index: QModelIndex) -> None:
        if index.isValid():
            self.row_activated.emit(index.row())


class _VirtualTableModel(QAbstractTableModel):
    def __init__(self, table: VirtualTable) -> None:
        super().__init__(table)
        self._table = table
        self.row_count = 0

    def rowCount(self, parent: ModelIndex = INVALID_INDEX) -> int:
        return 0 if parent.isValid() else self.row_count

    def columnCount(self, parent: ModelIndex = INVALID_INDEX) -> int:
        return 0 if parent.isValid() else len(self._table.column_specs)

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if index.isValid() and role == Qt.ItemDataRole.DisplayRole:
            return format_single_line(self._table.get_cell_text(index.row(), index.column()))
        if index.isValid() and role == Qt.ItemDataRole.ToolTipRole:
            return format_tooltip(self._table.get_cell_tooltip(index.row(), index.column()))
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < self.columnCount():
            return None
        column_spec = self._table.column_specs[section]
        if role == Qt.ItemDataRole.ToolTipRole:
            return column_spec.tooltip
        if role == Qt.ItemDataRole.TextAlignmentRole:
            alignment = (
                Qt.AlignmentFlag.AlignRight
                if column_spec.is_right_aligned
                else Qt.AlignmentFlag.AlignLeft
            )
            return alignment | Qt.AlignmentFlag.AlignVCenter
        return column_spec.title if role == Qt.ItemDataRole.DisplayRole else None


class _VirtualTableDelegate(CellDelegate):
    def __init__(self, table: VirtualTable) -> None:
        super().__init__(table)
        self._table = table

    def draw_cell(self, painter: QPainter, area: QRect, index: ModelIndex) -> None:
        self._table.draw_cell(painter, area, index.row(), index.column())
