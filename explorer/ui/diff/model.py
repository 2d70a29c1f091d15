"""A Qt model of the outline rows loaded so far."""

from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, Qt

from explorer.common.text import format_single_line
from explorer.payloads.diff.changes import ChangeKind
from explorer.payloads.outline.rows import AFTER, BEFORE, OutlineRow, RowAddress, RowStyle
from explorer.presentation.outline_labels import format_row_note, label_row
from explorer.presentation.payload_notices import format_change_counts
from explorer.ui.widgets.item_views import INVALID_INDEX, ModelIndex
from explorer.ui.widgets.labels import format_tooltip

_TEXT_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole)
_MAX_SHORT_TEXT_LENGTH = 30  # characters
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


@dataclass(slots=True, eq=False)
class DiffItem:
    row: OutlineRow
    parent: "DiffItem | None"
    address: RowAddress
    children: "list[DiffItem]" = field(default_factory=list)


class DiffModel(QAbstractItemModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._top_items: list[DiffItem] = []

    def reset_rows(self, rows: list[OutlineRow]) -> None:
        self.beginResetModel()
        self._top_items = _create_items(rows, None)
        self.endResetModel()

    def insert_children(self, item: DiffItem, rows: list[OutlineRow]) -> None:
        if rows and not item.children:
            self.beginInsertRows(self.get_item_index(item), 0, len(rows) - 1)
            item.children = _create_items(rows, item)
            self.endInsertRows()

    def get_item(self, index: ModelIndex) -> DiffItem:
        item: DiffItem = index.internalPointer()
        return item

    def get_children(self, item: DiffItem | None) -> list[DiffItem]:
        return item.children if item else self._top_items

    def find_nearest_item(self, address: RowAddress) -> DiffItem:
        """Returns the item at `address`, or its deepest loaded ancestor."""
        item = self._top_items[address[0]]
        for row_index in address[1:]:
            if not item.children:
                break
            item = item.children[row_index]
        return item

    def get_item_index(self, item: DiffItem) -> QModelIndex:
        return self.createIndex(item.address[-1], 0, item)

    def index(self, row: int, column: int, parent: ModelIndex = INVALID_INDEX) -> QModelIndex:
        items = self.get_children(parent.internalPointer())
        is_in_range = column == 0 and 0 <= row < len(items)
        return self.createIndex(row, 0, items[row]) if is_in_range else INVALID_INDEX

    def parent(self, index: ModelIndex = INVALID_INDEX) -> QModelIndex:  # type: ignore[override]
        item = index.internalPointer()
        return self.get_item_index(item.parent) if item and item.parent else INVALID_INDEX

    def rowCount(self, parent: ModelIndex = INVALID_INDEX) -> int:
        return len(self.get_children(parent.internalPointer()))

    def columnCount(self, parent: ModelIndex = INVALID_INDEX) -> int:
        return 1

    def hasChildren(self, parent: ModelIndex = INVALID_INDEX) -> bool:
        return (
            self.get_item(parent).row.is_expandable if parent.isValid() else bool(self._top_items)
        )

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        return _FLAGS if index.isValid() else Qt.ItemFlag.NoItemFlags

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        row = self.get_item(index).row
        if role == Qt.ItemDataRole.ToolTipRole:
            return _format_row_tooltip(row)
        return _format_accessible_text(row) if role in _TEXT_ROLES else None


def _create_items(rows: list[OutlineRow], parent: DiffItem | None) -> list[DiffItem]:
    address = parent.address if parent else ()
    items = [
        DiffItem(label_row(row), parent, (*address, row_index))
        for row_index, row in enumerate(rows)
    ]
    for item in items:
        if item.row.children:
            item.children = _create_items(item.row.children, item)
    return items


def _format_row_tooltip(row: OutlineRow) -> str | None:
    """Returns the text of a row that has one value, if it may be too long for the pane."""
    text = row.get_text(AFTER) or row.get_text(BEFORE)
    is_single_text = row.style is RowStyle.TEXT and row.kind is not ChangeKind.CHANGED
    return format_tooltip(text) if is_single_text and len(text) > _MAX_SHORT_TEXT_LENGTH else None


def _format_accessible_text(row: OutlineRow) -> str:
    """Returns the screen reader text of `row`, equivalent to what the delegate paints."""
    side = BEFORE if row.kind is ChangeKind.REMOVED else AFTER
    before, description = (
        format_single_line(row.get_text(BEFORE)),
        format_single_line(row.get_text(side)),
    )
    if row.kind is ChangeKind.CHANGED:
        description = f"changed from {before} to {description}"
    elif row.kind is ChangeKind.INSIDE:
        description = format_change_counts(row.counts) if any(row.counts) else "has changes"
    elif row.kind in (ChangeKind.ADDED, ChangeKind.REMOVED):
        description = f"{row.kind} {description}"
    return ", ".join(
        filter(None, (format_single_line(row.names[side]), description, format_row_note(row)))
    )
