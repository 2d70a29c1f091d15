"""The run tree as a Qt model."""

from typing import Any

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, Qt

from explorer.common.text import format_single_line
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.node_titles import format_node_name
from explorer.presentation.tree_filter import FilteredTree
from explorer.ui.tree.columns import DEFAULT_COLUMNS, NAME_COLUMN, RunTreeColumn
from explorer.ui.tree.items import RunTreeItem, RunTreeItemCache
from explorer.ui.widgets.item_views import INVALID_INDEX, ModelIndex, preserve_persistent_indexes
from explorer.ui.widgets.labels import format_tooltip

_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole


class RunTreeModel(QAbstractItemModel):
    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.columns = list(DEFAULT_COLUMNS)
        self.item_cache: RunTreeItemCache | None = None
        self.loaded_titles: dict[str, str] = {}  # by node ID; each replaces the node's name

    def get_title(self, tree: Tree, node: Node) -> str:
        """Returns the name of `node`, with what it did once that is loaded."""
        return self.loaded_titles.get(node.id) or format_node_name(tree, node)

    def add_column(self, column: RunTreeColumn) -> None:
        self.beginInsertColumns(INVALID_INDEX, len(self.columns), len(self.columns))
        self.columns.append(column)
        self.endInsertColumns()

    def show_tree(self, tree: Tree | None, filtered_tree: FilteredTree | None = None) -> None:
        self.beginResetModel()
        self.item_cache = RunTreeItemCache(tree, filtered_tree) if tree else None
        self.endResetModel()

    def update_tree(self, tree: Tree, filtered_tree: FilteredTree | None) -> None:
        """Displays `tree`, a newer state of the same run, keeping selection and expansion."""
        # Qt's persistent indexes point at the previous items until they are remapped.
        previous_cache = self.item_cache
        with preserve_persistent_indexes(
            self, lambda index: get_item_at_index(index).key, lambda key: self.find_node_index(*key)
        ):
            self.item_cache = RunTreeItemCache(tree, filtered_tree)
        del previous_cache

    def find_node_index(self, node_id: str, range_start: int | None = None) -> QModelIndex:
        return self.get_item_index(
            self.item_cache.find_item(node_id, range_start) if self.item_cache else None
        )

    def get_item_index(self, item: RunTreeItem | None) -> QModelIndex:
        return self.createIndex(item.row, 0, item) if item else QModelIndex()

    def index(self, row: int, column: int, parent: ModelIndex = INVALID_INDEX) -> QModelIndex:
        if self.item_cache and 0 <= column < len(self.columns) and 0 <= row < self.rowCount(parent):
            parent_item = parent.internalPointer()
            item = (
                self.item_cache.get_children(parent_item)[row]
                if parent_item
                else self.item_cache.root
            )
            return self.createIndex(row, column, item)
        return QModelIndex()

    def parent(self, index: ModelIndex = INVALID_INDEX) -> QModelIndex:  # type: ignore[override]
        return self.get_item_index(get_item_at_index(index).parent if index.isValid() else None)

    def rowCount(self, parent: ModelIndex = INVALID_INDEX) -> int:
        item: RunTreeItem | None = parent.internalPointer()
        if item is None:
            return 1 if self.item_cache else 0
        return item.row_count if item.child_nodes and parent.column() == 0 else 0

    def columnCount(self, parent: ModelIndex = INVALID_INDEX) -> int:
        return len(self.columns)

    def data(self, index: ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role not in (_DISPLAY_ROLE, _TOOLTIP_ROLE) or not index.isValid() or not self.item_cache:
            return None
        item, column = get_item_at_index(index), self.columns[index.column()]
        if item.range_start is not None:
            return format_range_title(item) if index.column() == 0 else ""
        tree, node = self.item_cache.tree, item.node
        title = self.get_title(tree, node) if column is NAME_COLUMN else None
        if role == _DISPLAY_ROLE:
            return format_single_line(title or column.format_text(tree, node))
        tooltip = (column.format_tooltip or column.format_text)(tree, node)
        return format_tooltip(f"{title}\n{tooltip}" if title and title != node.title else tooltip)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.columns):
            return None
        column = self.columns[section]
        if role == _ALIGNMENT_ROLE:
            alignment = (
                Qt.AlignmentFlag.AlignRight
                if column.is_right_aligned
                else Qt.AlignmentFlag.AlignLeft
            )
            return alignment | Qt.AlignmentFlag.AlignVCenter
        return column.title if role == _DISPLAY_ROLE else None


def get_item_at_index(index: ModelIndex) -> RunTreeItem:
    item: RunTreeItem = index.internalPointer()
    return item


def get_node_at_index(index: ModelIndex) -> Node | None:
    """Returns None if `index` is invalid or is a range of nodes."""
    return (
        get_item_at_index(index).node
        if index.isValid() and get_item_at_index(index).range_start is None
        else None
    )


def format_range_title(item: RunTreeItem) -> str:
    range_start = item.range_start or 0
    return f"{range_start + 1:,} to {range_start + len(item.child_nodes):,}"
