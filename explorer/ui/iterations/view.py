"""The columns of the iteration table: their text, painting and sort keys."""

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter

from explorer.analysis.loops import iterations
from explorer.analysis.loops.iterations import IterationTable, SortKey
from explorer.common.text import format_single_line
from explorer.domain.iteration_numbers import get_iteration_number
from explorer.domain.iteration_previews import IterationPreview, PayloadPreview
from explorer.domain.nodes import Node
from explorer.payloads.sides import SideState
from explorer.presentation import formatting
from explorer.presentation.flags import get_flag_label
from explorer.presentation.iteration_output import format_payload_preview
from explorer.ui import node_styles, theme
from explorer.ui.tree.columns import DEFAULT_COLUMNS
from explorer.ui.widgets.item_views import draw_icon, draw_text_segments
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable

(
    NUMBER_COLUMN,
    TYPE_COLUMN,
    STATUS_COLUMN,
    DURATION_COLUMN,
    COST_COLUMN,
    ERROR_COLUMN,
    INPUT_COLUMN,
    OUTPUT_COLUMN,
) = range(8)
SORT_KEY_BY_COLUMN: dict[int, SortKey | None] = {
    NUMBER_COLUMN: None,
    TYPE_COLUMN: iterations.get_type_sort_key,
    STATUS_COLUMN: iterations.get_status_sort_key,
    DURATION_COLUMN: iterations.get_duration_sort_key,
    COST_COLUMN: iterations.get_cost_sort_key,
    ERROR_COLUMN: iterations.get_error_sort_key,
}
_COLUMN_SPECS = (
    TableColumnSpec("Iteration", 20),
    TableColumnSpec("Type", 11),
    TableColumnSpec("Status", 10),
    TableColumnSpec("Time", 9, is_right_aligned=True),
    TableColumnSpec("Cost", 10, is_right_aligned=True),
    TableColumnSpec("Error"),
    TableColumnSpec("Input"),
    TableColumnSpec("Output"),
)
_TREE_COLUMN_BY_TITLE = {column.title: column for column in DEFAULT_COLUMNS}
_TREE_COLUMN_BY_INDEX = {
    index: _TREE_COLUMN_BY_TITLE[_COLUMN_SPECS[index].title]
    for index in (TYPE_COLUMN, STATUS_COLUMN, DURATION_COLUMN, COST_COLUMN)
}
_COLOR_ROLE_BY_STATE = {SideState.OMITTED: "warning", SideState.MISSING: "muted"}


class IterationTableView(VirtualTable):
    def __init__(self) -> None:
        super().__init__("Iterations of the loop", _COLUMN_SPECS)
        self.table: IterationTable | None = None
        self.payload_previews: dict[str, IterationPreview] = {}  # by node ID, loaded on demand

    def show_table(self, table: IterationTable | None) -> None:
        previous_table, self.table = self.table, table
        self.reset_rows(len(table.rows) if table else 0)
        if table:
            if not previous_table or previous_table.is_uniform != table.is_uniform:
                digit_count = (
                    13 if table.is_uniform else _COLUMN_SPECS[NUMBER_COLUMN].width_in_digits
                )
                self.setColumnWidth(
                    NUMBER_COLUMN, digit_count * self.fontMetrics().horizontalAdvance("0")
                )
            self.setColumnHidden(ERROR_COLUMN, not table.error_groups.group_count)
            self.setColumnHidden(
                COST_COLUMN, not formatting.format_cost(table.tree.get_spend(table.loop))
            )

    def get_cell_text(self, row: int, column: int) -> str:
        assert self.table
        node = self.table.rows[row]
        if column in _TREE_COLUMN_BY_INDEX:
            return _TREE_COLUMN_BY_INDEX[column].format_text(self.table.tree, node)
        if column == NUMBER_COLUMN:
            return f"{self._format_number(node)} {node.name}"
        if column == ERROR_COLUMN:
            return node.error or ""
        preview = self._get_preview(node, column)
        return format_payload_preview(preview) if preview else "…"

    def get_cell_tooltip(self, row: int, column: int) -> str:
        assert self.table
        tree, node = self.table.tree, self.table.rows[row]
        if column == COST_COLUMN:
            return formatting.format_cost_with_reasons(tree.get_spend(node))
        notes = formatting.format_node_notes(tree, node) if column == NUMBER_COLUMN else []
        return " · ".join([self.get_cell_text(row, column), *notes])

    def draw_cell(self, painter: QPainter, rect: QRect, row: int, column: int) -> None:
        assert self.table
        tree, node = self.table.tree, self.table.rows[row]
        if column in _TREE_COLUMN_BY_INDEX:
            _TREE_COLUMN_BY_INDEX[column].paint_cell(painter, rect, tree, node)
        elif column == NUMBER_COLUMN:
            rect = draw_icon(
                painter, rect, *node_styles.get_status_style(node, tree.count_failures_below(node))
            )
            painter.setFont(theme.get_tabular_font())
            flags = " · ".join(get_flag_label(flag) for flag in node.flags)
            segments = [
                (self._format_number(node), "text"),
                (flags, "warning"),
                ("" if self.table.is_uniform else format_single_line(node.name), "muted"),
            ]
            draw_text_segments(painter, rect, segments)
        elif column == ERROR_COLUMN:
            draw_text_segments(painter, rect, [(format_single_line(node.error or ""), "bad")])
        else:
            preview = self._get_preview(node, column)
            role = _COLOR_ROLE_BY_STATE.get(preview.state, "text") if preview else "muted"
            if role == "text":
                painter.setFont(theme.get_monospace_font())
            draw_text_segments(painter, rect, [(self.get_cell_text(row, column), role)])

    def _format_number(self, node: Node) -> str:
        assert self.table
        number = get_iteration_number(self.table.tree, self.table.loop, node)
        return f"{number:,}" if number else "?"

    def _get_preview(self, node: Node, column: int) -> PayloadPreview | None:
        previews = self.payload_previews.get(node.id)
        return previews and (previews.input if column == INPUT_COLUMN else previews.output)
