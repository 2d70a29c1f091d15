"""The run tree's view: paints and expands rows, and fits the columns to the available width."""

from collections import deque
from collections.abc import Container, Sequence
from functools import partial

from PySide6.QtCore import QModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QStyleOptionViewItem, QTreeView

from explorer.common.text import format_single_line
from explorer.domain.nodes import Node
from explorer.presentation.formatting import format_failures_inside
from explorer.ui import theme
from explorer.ui.tree.column_settings import (
    ColumnVisibility,
    load_column_visibility,
    save_column_visibility,
)
from explorer.ui.tree.columns import (
    NAME_COLUMN,
    ColumnId,
    RunTreeColumn,
    build_note_segments,
    draw_name_cell,
    has_problem,
)
from explorer.ui.tree.items import RunTreeItem
from explorer.ui.tree.model import (
    RunTreeModel,
    format_range_title,
    get_item_at_index,
    get_node_at_index,
)
from explorer.ui.widgets.item_views import (
    CellDelegate,
    ModelIndex,
    VisibleRowTracker,
    draw_icon,
    draw_text_segments,
)

_MAX_EXPANDED_ROWS = 2500  # per call of `expand_rows`
# With rows of different heights, Qt measures every row that it scrolls past.
_MAX_NODES_FOR_NOTE_LINES = 500
_INITIALLY_MEASURED_ROWS = 30
_CELL_PADDING = 14
_WIDE_COLUMN_RATIO = 0.62  # of the width that it shares with the name column


class RunTreeView(QTreeView):
    node_activated = Signal(object)  # by a double-click or Enter

    def __init__(self, model: RunTreeModel) -> None:
        super().__init__(uniformRowHeights=True, expandsOnDoubleClick=False, indentation=14)
        self.tree_model = model
        self.setAccessibleName("Run tree")
        self.setModel(model)
        self.setItemDelegate(_RunTreeDelegate(self))
        self.doubleClicked.connect(self._activate_row)
        header = self.header()
        header.setAccessibleName("Columns")
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self.show_column_menu)
        self._visibilities: dict[ColumnId, ColumnVisibility] = {}
        self._wide_column_index: int | None = None
        self._text_widths: dict[ColumnId, int] = {}  # the widest text so far of each fitted column
        self.pinned_node_id: str | None = None
        self.bookmarked_node_ids: Container[str] = ()
        self.line_height = self.fontMetrics().height() + 9
        self.row_tracker = VisibleRowTracker(self)
        self.row_tracker.visible_rows_changed.connect(self.refresh_visible_rows)
        self.expanded.connect(self.row_tracker.schedule_update)
        self.collapsed.connect(self.row_tracker.schedule_update)
        model.modelReset.connect(self._reset_metrics)
        model.layoutChanged.connect(self._update_row_heights)
        for column_index in range(len(model.columns)):
            self._initialize_column(column_index)

    def add_column(self, column: RunTreeColumn) -> int:
        """Appends `column` and returns its index."""
        self.tree_model.add_column(column)
        column_index = len(self.tree_model.columns) - 1
        self._initialize_column(column_index)
        self._fit_columns()
        return column_index

    def set_wide_column(self, column_index: int | None) -> None:
        """Widens `column_index` and hides the automatic columns. None restores the layout."""
        self._wide_column_index = column_index
        self._fit_columns()

    def mark_pinned_node(self, node_id: str | None) -> None:
        self.pinned_node_id = node_id
        self.viewport().update()

    def mark_bookmarked_nodes(self, node_ids: Container[str]) -> None:
        self.bookmarked_node_ids = node_ids
        self.viewport().update()

    def list_visible_nodes(self) -> list[Node]:
        return list(filter(None, map(get_node_at_index, self.row_tracker.get_visible_indexes())))

    def refresh_visible_rows(self) -> None:
        """Repaints the visible rows, and widens the columns that their numbers do not fit."""
        self._measure_texts(self.list_visible_nodes())
        self.viewport().update()

    def is_column_hidden(self, column_id: ColumnId) -> bool:
        column_ids = [column.id for column in self.tree_model.columns]
        return self.isColumnHidden(column_ids.index(column_id))

    def has_note_line(self, index: ModelIndex) -> bool:
        """Returns whether the row at `index` has a second line, for its notes and error."""
        item_cache = None if self.uniformRowHeights() else self.tree_model.item_cache
        node = get_node_at_index(index)
        return bool(item_cache and node and has_problem(item_cache.tree, node))

    def drawRow(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().drawRow(painter, option, index)
        if (item_cache := self.tree_model.item_cache) and self.has_note_line(index):
            area = self.visualRect(index.sibling(index.row(), 0)).adjusted(
                27 + 19 * self.is_column_hidden(ColumnId.TYPE), self.line_height - 4, 0, -4
            )
            area.setRight(self.viewport().width() - 7)  # across every column
            segments = build_note_segments(item_cache.tree, get_item_at_index(index).node)
            painter.save()
            painter.setFont(theme.get_small_font())
            draw_text_segments(painter, area, segments)
            painter.restore()

    def drawBranches(self, painter: QPainter, rect: QRect, index: ModelIndex) -> None:
        first_line = QRect(rect.left(), rect.top(), rect.width(), self.line_height)
        super().drawBranches(painter, first_line, index)

    def expand_rows(
        self, subtree_root: RunTreeItem, *, max_children: int, max_rows: int = _MAX_EXPANDED_ROWS
    ) -> None:
        """Expands `subtree_root` breadth-first.

        A row stays collapsed if it has over `max_children` children, or would exceed `max_rows`.
        """
        item_cache = self.tree_model.item_cache
        queue = deque([subtree_root])
        self.scheduleDelayedItemsLayout()  # so that Qt lays out once, not after each `expand`
        while item_cache and queue:
            item = queue.popleft()
            is_within_limits = item is subtree_root or item.row_count <= min(max_children, max_rows)
            if item.row_count and is_within_limits:
                max_rows -= item.row_count
                self.expand(self.tree_model.get_item_index(item))
                queue += item_cache.get_children(item)

    def show_column_menu(self, point: QPoint | None = None) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for column_index, column in enumerate(self.tree_model.columns[1:], 1):
            is_shown = not self.isColumnHidden(column_index)
            toggled = {column.id: ColumnVisibility.HIDDEN if is_shown else ColumnVisibility.SHOWN}
            action = menu.addAction(column.title, partial(self._set_visibilities, toggled))
            action.setCheckable(True)
            action.setChecked(is_shown)
        menu.addSeparator()
        defaults = dict.fromkeys(self._visibilities, ColumnVisibility.AUTOMATIC)
        menu.addAction("Show as many as fit", partial(self._set_visibilities, defaults))
        menu.popup(self.header().mapToGlobal(point or QPoint()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate_row(index)
        elif event.key() == Qt.Key.Key_Asterisk and index.isValid():
            self.expand_rows(get_item_at_index(index), max_children=_MAX_EXPANDED_ROWS)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if 0 <= self.visualRect(self.currentIndex()).top() < event.oldSize().height():
            self.scrollTo(self.currentIndex())  # keeps it visible when the bottom panel opens
        self._fit_columns()

    def _activate_row(self, index: QModelIndex) -> None:
        if node := get_node_at_index(index):
            self.node_activated.emit(node)
        elif index.isValid():
            range_index = index.siblingAtColumn(0)
            self.setExpanded(range_index, not self.isExpanded(range_index))

    def _reset_metrics(self) -> None:
        self._text_widths.clear()
        self._update_row_heights()
        if item_cache := self.tree_model.item_cache:
            self._measure_texts(item_cache.tree.nodes[:_INITIALLY_MEASURED_ROWS])

    def _update_row_heights(self) -> None:
        item_cache = self.tree_model.item_cache
        node_count = len(item_cache.tree.nodes) if item_cache else 0
        self.setUniformRowHeights(node_count > _MAX_NODES_FOR_NOTE_LINES)

    def _measure_texts(self, nodes: Sequence[Node]) -> None:
        if not (item_cache := self.tree_model.item_cache):
            return
        metrics = QFontMetrics(theme.get_tabular_font())
        for column_index, column in enumerate(self.tree_model.columns):
            if column.is_fitted:
                texts = {
                    format_single_line(column.format_text(item_cache.tree, node), 40)
                    for node in nodes
                }
                width = max(map(metrics.horizontalAdvance, texts), default=0) + _CELL_PADDING
                if width > self._text_widths.get(column.id, 0):
                    self._text_widths[column.id] = width
                    self.setColumnWidth(column_index, self._get_base_width(column))
        self._fit_columns()

    def _initialize_column(self, column_index: int) -> None:
        column = self.tree_model.columns[column_index]
        self.header().resizeSection(column_index, self._get_base_width(column))
        if column.is_stretchable:
            self.header().setSectionResizeMode(column_index, QHeaderView.ResizeMode.Fixed)
        self._visibilities[column.id] = load_column_visibility(column.id)

    def _set_visibilities(self, visibilities: dict[ColumnId, ColumnVisibility]) -> None:
        self._visibilities |= visibilities
        for column_id, visibility in visibilities.items():
            save_column_visibility(column_id, visibility)
        self._fit_columns()

    def _get_visibility(self, column: RunTreeColumn) -> ColumnVisibility:
        return ColumnVisibility.SHOWN if column is NAME_COLUMN else self._visibilities[column.id]

    def _fit_columns(self) -> None:
        available_width = self.width() - self.verticalScrollBar().sizeHint().width()
        if self._wide_column_index is None:
            self._fit_columns_by_priority(available_width)
        else:
            self._fit_wide_column(self._wide_column_index, available_width)

    def _fit_wide_column(self, wide_index: int, available_width: int) -> None:
        for column_index, column in enumerate(self.tree_model.columns[1:], 1):
            is_always_shown = self._get_visibility(column) is ColumnVisibility.SHOWN
            self.setColumnHidden(column_index, column_index != wide_index and not is_always_shown)
            if is_always_shown and column_index != wide_index:
                available_width -= self._get_base_width(column)
        self.setColumnWidth(wide_index, round(available_width * _WIDE_COLUMN_RATIO))

    def _fit_columns_by_priority(self, available_width: int) -> None:
        def get_priority(column_index: int) -> tuple[bool, int]:
            column = columns[column_index]
            return self._get_visibility(column) is not ColumnVisibility.SHOWN, column.hide_order

        columns, unused_width = self.tree_model.columns, available_width
        for column_index in sorted(range(len(columns)), key=get_priority):
            column = columns[column_index]
            visibility, width = self._get_visibility(column), self._get_base_width(column)
            if visibility is not ColumnVisibility.HIDDEN:
                available_width -= width
            margin = self._get_base_width(NAME_COLUMN) // 2 if column.is_low_priority else 0
            is_shown = visibility is ColumnVisibility.SHOWN or (
                visibility is ColumnVisibility.AUTOMATIC and available_width >= margin
            )
            self.setColumnHidden(column_index, not is_shown)
            unused_width -= width if is_shown else 0
        for column_index, column in enumerate(columns):
            if column.is_stretchable:
                width = self._get_base_width(column) + max(0, unused_width // 4)
                self.setColumnWidth(column_index, width)

    def _get_base_width(self, column: RunTreeColumn) -> int:
        min_width = column.width_in_digits * self.fontMetrics().horizontalAdvance("0")
        return max(min_width, self._text_widths.get(column.id, 0))


class _RunTreeDelegate(CellDelegate):
    def __init__(self, view: RunTreeView) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        has_note_line = index.column() == 0 and self._view.has_note_line(index)
        return QSize(40, self._view.line_height + has_note_line * option.fontMetrics.height())

    def draw_cell(self, painter: QPainter, area: QRect, index: ModelIndex) -> None:
        area.setHeight(self._view.line_height)
        model, item = self._view.tree_model, get_item_at_index(index)
        if model.item_cache is None:
            return
        tree, column = model.item_cache.tree, model.columns[index.column()]
        if item.range_start is not None:
            if column is NAME_COLUMN:
                failures = format_failures_inside(item.failure_count)
                segments = [(format_range_title(item), "muted"), (failures, "warning")]
                draw_text_segments(painter, draw_icon(painter, area, "layers"), segments)
            elif column.draw_range:
                column.draw_range(painter, area, tree, item.child_nodes)
        elif column is NAME_COLUMN:
            with_status = self._view.is_column_hidden(ColumnId.STATUS)
            for icon, is_marked in (
                ("bookmark", item.node.id in self._view.bookmarked_node_ids),
                ("pin", item.node.id == self._view.pinned_node_id),
            ):
                if is_marked:
                    draw_icon(painter, area.adjusted(area.width() - 16, 0, 0, 0), icon, "accent")
                    area.adjust(0, 0, -20, 0)
            with_notes = not self._view.has_note_line(index)
            draw_name_cell(
                painter,
                area,
                tree,
                item.node,
                model.get_title(tree, item.node),
                with_type=self._view.is_column_hidden(ColumnId.TYPE),
                with_status=with_status,
                with_notes=with_notes,
            )
        else:
            column.paint_cell(painter, area, tree, item.node)
