"""A collapsible table of two runs' trees, with one row per node pair."""

from bisect import bisect_left
from collections.abc import Sequence

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from explorer.analysis.comparison.deltas import compute_cost_delta, compute_duration_delta
from explorer.analysis.comparison.run_alignment import RunAlignment
from explorer.common.text import format_count, format_single_line
from explorer.domain.comparison import NodePair
from explorer.domain.nodes import Node
from explorer.domain.status import UNSTARTED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.presentation.comparison_output import format_cost_delta, format_duration_delta
from explorer.presentation.node_titles import format_node_name
from explorer.ui import node_styles, theme
from explorer.ui.widgets.item_views import VisibleRowTracker, draw_icon, draw_text_segments
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable

LEFT_RUN_COLUMN, RIGHT_RUN_COLUMN, DURATION_COLUMN, COST_COLUMN = range(4)
_COLUMNS = (
    TableColumnSpec("Other run"),
    TableColumnSpec("This run"),
    TableColumnSpec("Δ Time", 10, is_right_aligned=True),
    TableColumnSpec("Δ Cost", 13, is_right_aligned=True),
)
_INDENT_WIDTH = 10
_MAX_INDENT_DEPTH = 10
_EXPANDER_WIDTH = 16


class RunAlignmentTable(VirtualTable):
    def __init__(self) -> None:
        super().__init__("Both runs, side by side", _COLUMNS)
        self.run_alignment: RunAlignment | None = None
        self.call_summaries: dict[tuple[int, str], str] = {}  # by column and node ID
        self.row_tracker = VisibleRowTracker(self)
        # All three hold indexes into `run_alignment.pairs`.
        self._filtered_indexes: Sequence[int] = ()
        self._visible_indexes: list[int] = []  # filtered, and without a collapsed ancestor
        self._collapsed_indexes: set[int] = set()

    @property
    def current_node_pair(self) -> NodePair | None:
        row = self.currentIndex().row()
        return self.get_node_pair(row) if row >= 0 else None

    def get_node_pair(self, row: int) -> NodePair:
        assert self.run_alignment
        return self.run_alignment.pairs[self._visible_indexes[row]]

    def show_alignment(self, alignment: RunAlignment, filtered_indexes: Sequence[int]) -> None:
        """Displays the pairs at `filtered_indexes`, preserving selected and collapsed nodes."""
        current_pair, previous = self.current_node_pair, self.run_alignment
        if previous:
            self._collapsed_indexes = {
                pair.index
                for index in self._collapsed_indexes
                if (pair := alignment.find_refreshed_pair(previous.pairs[index]))
            }
        self.run_alignment, self._filtered_indexes = alignment, filtered_indexes
        self._rebuild_rows(current_pair and alignment.find_refreshed_pair(current_pair))

    def fit_visible_rows(self) -> None:
        """Adds a second line to the rows that have a call summary."""
        indexes = self.row_tracker.get_visible_indexes()
        height = self.verticalHeader().defaultSectionSize() + self.fontMetrics().height()
        rows = [
            row
            for row in (index.row() for index in indexes)
            if self.rowHeight(row) != height
            and any(
                self._get_call_summary(row, side) for side in (LEFT_RUN_COLUMN, RIGHT_RUN_COLUMN)
            )
        ]
        for row in rows:
            self.setRowHeight(row, height)
        if rows and self.currentIndex().siblingAtColumn(0) in indexes:
            self.updateGeometries()
            self.scrollTo(self.currentIndex())
        self.viewport().update()

    def is_included_by_filter(self, pair: NodePair) -> bool:
        return _find_sorted_index(self._filtered_indexes, pair.index) is not None

    def reveal_node_pair(self, pair: NodePair) -> None:
        """Expands the ancestors of `pair` and highlights its row."""
        ancestor_indexes = {ancestor.index for ancestor in pair.iterate_to_root()} - {pair.index}
        if ancestor_indexes & self._collapsed_indexes:
            self._collapsed_indexes -= ancestor_indexes
            self._rebuild_rows(None)
        self.highlight_row(self._find_row(pair))

    def get_cell_text(self, row: int, column: int) -> str:
        assert self.run_alignment
        pair = self.get_node_pair(row)
        if column == DURATION_COLUMN:
            return format_duration_delta(compute_duration_delta(self.run_alignment, pair))
        if column == COST_COLUMN:
            return format_cost_delta(compute_cost_delta(self.run_alignment, pair))
        tree, node = self.get_side(pair, column)
        return f"{format_node_name(tree, node)}, {node.status_label}" if node else "absent"

    def get_cell_tooltip(self, row: int, column: int) -> str:
        pair = self.get_node_pair(row)
        if column in (LEFT_RUN_COLUMN, RIGHT_RUN_COLUMN):
            _, node = self.get_side(pair, column)
            summary = self._get_call_summary(row, column)
            lines = [self.get_cell_text(row, column), summary, node.error if node else None]
            return "\n".join(filter(None, lines))
        return "\n".join(
            f"{_COLUMNS[run_column].title}: "
            + (_format_total(*self.get_side(pair, run_column), column) or "none")
            for run_column in (LEFT_RUN_COLUMN, RIGHT_RUN_COLUMN)
        )

    def draw_cell(self, painter: QPainter, rect: QRect, row: int, column: int) -> None:
        pair = self.get_node_pair(row)
        is_different = pair.differs_in_structure or pair.differs_in_status
        if is_different and row != self.currentIndex().row():
            painter.fillRect(rect.adjusted(-5, 0, 6, 0), theme.get_tint_color("warning"))
        rect = QRect(rect)
        rect.setHeight(self.verticalHeader().defaultSectionSize())
        if column in (DURATION_COLUMN, COST_COLUMN):
            text = format_single_line(self.get_cell_text(row, column))
            painter.setFont(theme.get_tabular_font())
            role = "text" if self._has_nonzero_delta(pair, column) else "muted"
            draw_text_segments(painter, rect, [(text, role)], align_right=True)
            return
        rect = rect.adjusted(_get_indent_width(pair), 0, 0, 0)
        if column == LEFT_RUN_COLUMN:
            if pair.child_count:
                is_collapsed = pair.index in self._collapsed_indexes
                draw_icon(painter, rect, "chevron-right" if is_collapsed else "chevron-down")
            rect.adjust(_EXPANDER_WIDTH, 0, 0, 0)
        tree, node = self.get_side(pair, column)
        if node:
            _draw_node(painter, rect, tree, node, pair)
            if self.rowHeight(row) > rect.height():
                second_line = rect.translated(0, self.fontMetrics().height())
                painter.setFont(theme.get_small_font())
                summary = self._get_call_summary(row, column)
                draw_text_segments(painter, second_line, [(summary, "muted")])
        else:
            draw_text_segments(painter, rect.adjusted(22, 0, 0, 0), [("absent", "muted")])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        pair = self.get_node_pair(index.row()) if index.isValid() else None
        if pair and pair.child_count and _is_on_expander(pair, point.x()):
            self._set_collapsed(pair, pair.index not in self._collapsed_indexes)
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        pair = self.current_node_pair
        if not pair or event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Right:
            self._set_collapsed(pair, False)
        elif pair.child_count and pair.index not in self._collapsed_indexes:
            self._set_collapsed(pair, True)
        elif pair.parent and (row := self._find_row(pair.parent)) is not None:
            self.setCurrentIndex(self.model().index(row, 0))

    def get_side(self, pair: NodePair, run_column: int) -> tuple[Tree, Node | None]:
        assert self.run_alignment
        if run_column == LEFT_RUN_COLUMN:
            return self.run_alignment.left, pair.left
        return self.run_alignment.right, pair.right

    def _get_call_summary(self, row: int, run_column: int) -> str:
        _, node = self.get_side(self.get_node_pair(row), run_column)
        return self.call_summaries.get((run_column, node.id), "") if node else ""

    def _has_nonzero_delta(self, pair: NodePair, column: int) -> bool:
        assert self.run_alignment
        if column == DURATION_COLUMN:
            return bool(compute_duration_delta(self.run_alignment, pair).difference)
        return compute_cost_delta(self.run_alignment, pair).is_nonzero

    def _find_row(self, pair: NodePair) -> int | None:
        return _find_sorted_index(self._visible_indexes, pair.index)

    def _set_collapsed(self, pair: NodePair, is_collapsed: bool) -> None:
        current_pair = self.current_node_pair
        if is_collapsed:
            self._collapsed_indexes.add(pair.index)
        else:
            self._collapsed_indexes.discard(pair.index)
        self._rebuild_rows(current_pair)

    def _rebuild_rows(self, current_pair: NodePair | None) -> None:
        """Copies slices, so the loop runs once per collapsed row instead of once per row."""
        assert self.run_alignment
        indexes, start = self._filtered_indexes, 0
        self._visible_indexes = []
        for collapsed_index in sorted(self._collapsed_indexes):
            if (end := bisect_left(indexes, collapsed_index + 1)) > start:
                self._visible_indexes += indexes[start:end]
                start = bisect_left(indexes, self.run_alignment.pairs[collapsed_index].end_index)
        self._visible_indexes += indexes[start:]
        self.reset_rows(len(self._visible_indexes))
        self.highlight_row(self._find_row(current_pair) if current_pair else None, scroll=False)


def _find_sorted_index(sorted_values: Sequence[int], value: int) -> int | None:
    index = bisect_left(sorted_values, value)
    return index if index < len(sorted_values) and sorted_values[index] == value else None


def _get_indent_width(pair: NodePair) -> int:
    return min(pair.depth, _MAX_INDENT_DEPTH) * _INDENT_WIDTH


def _is_on_expander(pair: NodePair, x: int) -> bool:
    return 0 <= x - _get_indent_width(pair) < _EXPANDER_WIDTH + 5


def _format_total(tree: Tree, node: Node | None, column: int) -> str:
    if node and column == DURATION_COLUMN:
        fallback = "" if node.status in UNSTARTED_STATUSES else formatting.UNKNOWN
        return formatting.format_duration(tree.get_duration(node)) or fallback
    return formatting.format_cost_with_reasons(tree.get_spend(node)) if node else ""


def _draw_node(painter: QPainter, rect: QRect, tree: Tree, node: Node, pair: NodePair) -> None:
    """Draws the status first, right-aligned, so that a long title cannot displace it."""
    icon, status_role = node_styles.get_status_style(node, tree.count_failures_below(node))
    rect = draw_icon(painter, rect, icon, status_role)
    if pair.differs_in_status or node.status is not Status.COMPLETED:
        status_text = format_single_line(node.status_label)
        rect = draw_text_segments(painter, rect, [(status_text, status_role)], align_right=True)
    elif pair.is_moved or pair.differs_in_call:
        note = "other order" if pair.is_moved else node.type_label
        rect = draw_text_segments(painter, rect, [(note, "warning")], align_right=True)
    iteration_count = len(tree.get_iterations(node))
    segments = [
        (
            format_single_line(format_node_name(tree, node)),
            "muted" if node.status in UNSTARTED_STATUSES else "text",
        ),
        (format_count(iteration_count, "iteration") if iteration_count else "", "muted"),
    ]
    draw_text_segments(painter, rect, segments)
