"""A table of spend groups or model calls, with a bar for each value's fraction of the total."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView

from explorer.analysis.spend_breakdown import (
    TOTAL_KEY,
    ModelCall,
    SpendField,
    SpendGroup,
    compute_fraction,
    get_spend_count,
)
from explorer.common.text import format_count, format_single_line
from explorer.domain.spend import Spend, sum_spend
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.presentation.node_titles import format_qualified_name, is_unnamed_turn
from explorer.ui import node_styles, theme
from explorer.ui.widgets.controls import add_shortcut
from explorer.ui.widgets.item_views import draw_icon, draw_text_segments
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable

CostTableEntry = SpendGroup | ModelCall
COLUMN_TITLE_BY_FIELD = {
    SpendField.NAME: "",
    SpendField.CALL_COUNT: "Calls",
    SpendField.INPUT_TOKENS: "Input",
    SpendField.OUTPUT_TOKENS: "Output",
    SpendField.CACHE_READ_TOKENS: "Cache\nread",
    SpendField.CACHE_WRITE_TOKENS: "Cache\nwrite",
    SpendField.COST: "Cost",
}
_MEASURE_BY_FIELD = {
    SpendField.CALL_COUNT: "calls",
    SpendField.INPUT_TOKENS: "input tokens",
    SpendField.OUTPUT_TOKENS: "output tokens",
    SpendField.CACHE_READ_TOKENS: "cache reads",
    SpendField.CACHE_WRITE_TOKENS: "cache writes",
    SpendField.COST: "cost",
}
_NAME_COLUMN_WIDTHS = (22, 32)  # minimum and preferred width, in digits
_MEASURED_ROWS = 30  # at each end of the table
_CACHE_FIELDS = (SpendField.CACHE_READ_TOKENS, SpendField.CACHE_WRITE_TOKENS)
_COLUMN_FIELDS = list(COLUMN_TITLE_BY_FIELD)


def format_spend_field(spend: Spend, field: SpendField, *, exact: bool = False) -> str:
    """Returns the cell text for `field`. `exact` disables rounding and adds partial reasons."""
    if field is SpendField.COST:
        return (
            formatting.format_cost_with_reasons(spend) if exact else formatting.format_cost(spend)
        )
    count = get_spend_count(spend, field)
    if field is SpendField.CALL_COUNT:
        return f"{count:,}"
    if count is None:
        # Most models report no cache tokens, so only missing input or output is marked unknown.
        return formatting.UNKNOWN if spend.are_tokens_partial and field not in _CACHE_FIELDS else ""
    digits = f"{count:,}" if exact or count < 10**6 else f"{count / 10**6:,.1f} M"
    return formatting.AT_LEAST * spend.are_tokens_partial + digits


def _format_unpriced_count(spend: Spend) -> str:
    return f"{format_count(spend.unpriced_call_count, 'call')} unpriced"


def _format_share(fraction: float) -> str:
    """Returns a bar's label, which is "" if there is no bar and never rounds to 0% or 100%."""
    if 0 < fraction < 0.01:
        return "<1%"
    if 0.99 < fraction < 1:
        return ">99%"
    return f"{fraction:.0%}" if fraction else ""


def _create_font(*, bold: bool) -> QFont:
    font = QFont(theme.get_tabular_font())
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def _build_column_specs(
    name_title: str = "", sort_field: SpendField | None = None, sort_indicator: str = ""
) -> list[TableColumnSpec]:
    tooltip = "To sort, click here or press Space in the column."
    return [
        TableColumnSpec(
            (title or name_title) + sort_indicator * (field == sort_field),
            1,
            field is not SpendField.NAME,
            tooltip,
        )
        for field, title in COLUMN_TITLE_BY_FIELD.items()
    ]


class CostTable(VirtualTable):
    """Emits `sort_order_changed` instead of sorting, which could block the GUI thread."""

    entry_selected = Signal(object)  # a CostTableEntry
    entry_activated = Signal(object)  # by a double-click or Enter
    sort_order_changed = Signal()

    def __init__(self, name: str, *hidden_fields: SpendField) -> None:
        super().__init__(name, _build_column_specs())
        self._hidden_fields = hidden_fields
        self._entries: Sequence[CostTableEntry] = ()
        self._total = sum_spend([])
        self.tree: Tree | None = None  # contains the nodes of the listed calls
        self.sort_field, self.is_descending = SpendField.COST, True
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().sectionClicked.connect(self._sort_by_section)
        add_shortcut(
            self, "Space", lambda: self._sort_by_section(max(self.currentIndex().column(), 0))
        )
        self.row_selected.connect(self._select_row)
        self.clicked.connect(lambda index: self._select_row(index.row()))
        self.row_activated.connect(self._activate_row)

    @property
    def _bar_field(self) -> SpendField:
        return SpendField.COST if self.sort_field is SpendField.NAME else self.sort_field

    def show_entries(
        self, title: str, entries: Sequence[CostTableEntry], total: Spend, current_row: int | None
    ) -> None:
        column = max(self.currentIndex().column(), 0)
        measure = _MEASURE_BY_FIELD[self._bar_field]
        is_partial = (
            total.is_partial
            if measure == "cost"
            else total.are_tokens_partial and measure != "calls"
        )
        self.column_specs = _build_column_specs(
            f"{title}\nshare of {'known ' * is_partial}{measure}" if title else "",
            self.sort_field,
            " ↓" if self.is_descending else " ↑",
        )
        self._entries, self._total = entries, total
        has_two_lines = bool(total.unpriced_call_count) and isinstance(entries[0], SpendGroup)
        height = self.fontMetrics().height() + 12 + 14 * has_two_lines
        self.verticalHeader().setDefaultSectionSize(height)
        self.reset_rows(len(entries))
        self.highlight_row(current_row, column=column, scroll=False)
        self._fit_columns()

    def get_cell_text(self, row: int, column: int) -> str:
        entry, field = self._entries[row], _COLUMN_FIELDS[column]
        if field is not SpendField.NAME:
            return format_spend_field(entry.spend, field, exact=True)
        name, spend = self._format_name(entry), entry.spend
        return f"{name}, {_format_unpriced_count(spend)}" if spend.unpriced_call_count else name

    def _format_name(self, entry: CostTableEntry) -> str:
        if self.tree and isinstance(entry, ModelCall) and is_unnamed_turn(entry.node):
            return format_qualified_name(self.tree, entry.node)
        return entry.name

    def draw_cell(self, painter: QPainter, area: QRect, row: int, column: int) -> None:
        entry, field = self._entries[row], _COLUMN_FIELDS[column]
        spend = entry.spend
        painter.setFont(_create_font(bold=entry.key == TOTAL_KEY))
        if field is SpendField.NAME and entry.key != TOTAL_KEY:  # a wide bar for the sort field
            fraction = compute_fraction(spend, self._total, self._bar_field)
            bar = QRect(
                area.left() - 3, area.top() + 3, round(fraction * area.width()), area.height() - 6
            )
            painter.fillRect(bar, theme.get_tint_color("accent", 0.3))
            share_segment = (_format_share(fraction), "muted")
            name_area = draw_text_segments(painter, area, [share_segment], align_right=True)
        else:
            name_area = area
        current_index = self.currentIndex()
        is_current = (row, column) == (current_index.row(), current_index.column())
        if is_current and self.hasFocus():  # marks the column that Space sorts by
            painter.setPen(theme.get_tint_color("accent", 0.7))
            painter.drawRect(area.adjusted(-4, 0, 4, -1))
        if field is SpendField.NAME:
            area = name_area
            if isinstance(entry, ModelCall):
                area = draw_icon(painter, area, *node_styles.get_status_style(entry.node))
            elif spend.unpriced_call_count:
                draw_text_segments(
                    painter, area.adjusted(0, 0, 0, -16), [(format_single_line(entry.name), "text")]
                )
                painter.setFont(theme.get_small_font())
                draw_text_segments(
                    painter,
                    area.adjusted(0, 16, 0, 0),
                    [(_format_unpriced_count(spend), "warning")],
                )
                return
            draw_text_segments(
                painter, area, [(format_single_line(self._format_name(entry)), "text")]
            )
            return
        if entry.key != TOTAL_KEY:
            width = round(compute_fraction(spend, self._total, field) * area.width())
            color = (
                theme.get_color("accent")
                if field is SpendField.COST
                else theme.get_tint_color("muted", 0.6)
            )
            painter.fillRect(area.right() + 1 - width, area.center().y() + 10, width, 3, color)
        text = format_single_line(format_spend_field(spend, field))
        draw_text_segments(
            painter,
            area,
            [(text, "muted" if text == formatting.UNKNOWN else "text")],
            align_right=True,
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Sizes numeric columns for the total, which is widest. Names get the remaining width."""
        measure_text, total = QFontMetrics(_create_font(bold=True)).horizontalAdvance, self._total
        available_width = self.width() - self.verticalScrollBar().sizeHint().width()
        widths = {}
        for section, field in list(enumerate(COLUMN_TITLE_BY_FIELD))[1:]:
            text = format_spend_field(total, field)
            self.setColumnHidden(section, not text or field in self._hidden_fields)
            if not self.isColumnHidden(section):
                # A row may be unknown, or unabbreviated where the total is in millions.
                texts = [
                    text,
                    *self.column_specs[section].title.split("\n"),
                    re.sub(r"[\d,.]+ M", "999,999", text),
                    formatting.UNKNOWN * bool(total.uncounted_call_count),
                ]
                if field is SpendField.COST:  # a small cost has more digits than the total
                    edge_entries = (
                        *self._entries[:_MEASURED_ROWS],
                        *self._entries[-_MEASURED_ROWS:],
                    )
                    texts += (format_spend_field(entry.spend, field) for entry in edge_entries)
                widths[section] = max(map(measure_text, texts)) + 15
        min_name_width, preferred_name_width = (
            digits * measure_text("0") for digits in _NAME_COLUMN_WIDTHS
        )
        extra_width = max(0, available_width - sum(widths.values()) - preferred_name_width) // (
            len(widths) + 2
        )
        widths = {section: width + extra_width for section, width in widths.items()}
        widths[0] = max(min_name_width, available_width - sum(widths.values()))
        for section, width in widths.items():
            self.setColumnWidth(section, width)

    def _sort_by_section(self, section: int) -> None:
        field = _COLUMN_FIELDS[section]
        self.is_descending = (
            not self.is_descending if field == self.sort_field else field is not SpendField.NAME
        )
        self.sort_field = field
        self.sort_order_changed.emit()

    def _select_row(self, row: int) -> None:
        self.entry_selected.emit(self._entries[row])

    def _activate_row(self, row: int) -> None:
        self._select_row(row)
        self.entry_activated.emit(self._entries[row])
