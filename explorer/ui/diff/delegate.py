"""Paints a diff row, unified or side by side."""

from PySide6.QtCore import QObject, QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from explorer.common.text import escape_control_characters, format_single_line
from explorer.payloads.diff.changes import ChangeKind
from explorer.payloads.outline.rows import AFTER, BEFORE, OutlineRow, RowStyle
from explorer.presentation.outline_labels import format_row_note
from explorer.ui import theme
from explorer.ui.diff import spans
from explorer.ui.diff.model import DiffItem
from explorer.ui.diff.spans import CHANGE_COLOR_ROLES, CHANGE_KIND_BY_SIDE, CHANGE_SIGNS, TextSpan
from explorer.ui.widgets.item_views import ModelIndex

_GUTTER_WIDTH = 18
_INDENT_WIDTH = 12
_ARROW_WIDTH = 16
_TEXT_FLAGS = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_WHITESPACE_SYMBOLS = str.maketrans({"\n": "↵", "\t": "⇥"})


class DiffRowDelegate(QStyledItemDelegate):
    """Paints its own indentation: each side needs one, and it is capped for deep rows."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_side_by_side = False
        self.search_text = ""
        self._metrics = QFontMetrics(theme.get_monospace_font())
        self._character_width = self._metrics.horizontalAdvance("0")
        self.row_height = self._metrics.height() + 6

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(0, self.row_height)

    def is_over_expand_arrow(self, item: DiffItem, width: int, x: int) -> bool:
        width = width // 2 if self.is_side_by_side else width
        return x % max(width, 1) < _compute_indent(item, width) + _ARROW_WIDTH

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        item: DiffItem = index.internalPointer()
        row, rect = item.row, option.rect
        is_expanded = bool(option.state & QStyle.StateFlag.State_Open)
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        side_areas: list[tuple[int | None, QRect]] = [(None, rect)]
        if self.is_side_by_side and row.style is not RowStyle.GROUP:
            half_width = rect.width() // 2
            left, right = (
                rect.adjusted(0, 0, half_width - rect.width(), 0),
                rect.adjusted(half_width, 0, 0, 0),
            )
            side_areas = [(BEFORE, left), (AFTER, right)]
        painter.save()
        painter.setFont(theme.get_monospace_font())
        for side, area in side_areas:
            if side is not None and row.kind is CHANGE_KIND_BY_SIDE[1 - side]:
                painter.fillRect(area, theme.get_color("selection" if is_selected else "window"))
                continue
            kind = (
                CHANGE_KIND_BY_SIDE[side]
                if side is not None and row.kind is ChangeKind.CHANGED
                else row.kind
            )
            if row.move:
                kind = ChangeKind.MOVED
            if is_selected:
                painter.fillRect(area, theme.get_color("selection"))
            elif kind in CHANGE_COLOR_ROLES:
                painter.fillRect(area, theme.get_tint_color(CHANGE_COLOR_ROLES[kind], 0.08))
            if kind in CHANGE_SIGNS:
                painter.setPen(theme.get_color(CHANGE_COLOR_ROLES[kind]))
                painter.drawText(area.adjusted(6, 0, 0, 0), _TEXT_FLAGS, CHANGE_SIGNS[kind])
            start = area.left() + _compute_indent(item, rect.width() // (1 + self.is_side_by_side))
            if row.is_expandable:
                arrow = theme.get_icon("chevron-down" if is_expanded else "chevron-right")
                arrow.paint(painter, QRect(start, area.center().y() - 5, 12, 12))
            text_area = QRect(area).adjusted(start + _ARROW_WIDTH - area.left(), 0, -6, 0)
            self._draw_row_text(painter, text_area, row, side, is_expanded)
        if len(side_areas) == 2:
            painter.fillRect(right.left(), rect.top(), 1, rect.height(), theme.get_color("border"))
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.fillRect(rect.left(), rect.top(), 2, rect.height(), theme.get_color("accent"))
        painter.restore()

    def _draw_row_text(
        self, painter: QPainter, area: QRect, row: OutlineRow, side: int | None, is_expanded: bool
    ) -> None:
        displayed_side = (
            (BEFORE if row.kind is ChangeKind.REMOVED else AFTER) if side is None else side
        )
        is_key = row.pointer is not None and row.style is not RowStyle.GROUP
        column_count = area.width() // self._character_width
        name = format_single_line(
            row.names[displayed_side], max(column_count * 2 // 3, 8) if is_key else 80
        )
        prefix_spans = [TextSpan(name + " ", "accent" if is_key else "muted")]
        prefix_spans = spans.highlight_matches(prefix_spans, self.search_text if is_key else "")
        note = format_row_note(row) if side != BEFORE or not row.move else ""
        prefix_spans += [TextSpan(note + " ", "muted")] if note else []
        has_own_counts = bool(note and row.summary)
        prefix_spans += (
            spans.build_count_spans(row.counts) if not is_expanded or has_own_counts else []
        )
        area.setLeft(self._draw_spans(painter, area, prefix_spans))
        is_shown_by_children = is_expanded and (
            row.kind is not ChangeKind.INSIDE or not name.startswith("[")
        )
        if is_shown_by_children and row.style is RowStyle.SUMMARY:
            return
        if side is None and spans.is_displayed_inline(row):
            self._draw_value(painter, area, spans.build_inline_spans(row))
        elif side is None and row.kind is ChangeKind.CHANGED:
            column_count = area.width() // self._character_width - 3
            old_column_count = max(column_count // 2, column_count - len(row.get_text(AFTER)))
            old_area = QRect(
                area.left(), area.top(), old_column_count * self._character_width, area.height()
            )
            area.setLeft(self._draw_value(painter, old_area, spans.build_side_spans(row, BEFORE)))
            area.setLeft(self._draw_spans(painter, area, [TextSpan(" → ", "muted")]))
            self._draw_value(painter, area, spans.build_side_spans(row, AFTER))
        else:
            self._draw_value(painter, area, spans.build_side_spans(row, displayed_side))

    def _draw_value(self, painter: QPainter, area: QRect, text_spans: list[TextSpan]) -> int:
        text_spans = spans.highlight_matches(text_spans, self.search_text)
        return self._draw_spans(
            painter,
            area,
            spans.elide_before_highlight(text_spans, area.width() // self._character_width),
        )

    def _draw_spans(self, painter: QPainter, area: QRect, text_spans: list[TextSpan]) -> int:
        """Draws as much of `text_spans` as fits in `area`, and returns the final x coordinate."""
        x, end = area.left(), area.left() + area.width()
        text_spans = [span for span in text_spans if span.text]
        for span_number, span in enumerate(text_spans, 1):
            available_width = end - x
            if available_width < self._character_width:
                break
            text = escape_control_characters(
                span.text[: 2 * available_width // self._character_width + 2].translate(
                    _WHITESPACE_SYMBOLS
                )
            )
            width = self._metrics.horizontalAdvance(text)
            is_elided = width > available_width - self._character_width * (
                span_number < len(text_spans)
            )
            if is_elided:
                text = self._metrics.elidedText(
                    text + "…", Qt.TextElideMode.ElideRight, available_width
                )
                width = self._metrics.horizontalAdvance(text)
            text_rect = QRect(x, area.top() + 2, width, area.height() - 4)
            if span.background_role:
                painter.fillRect(text_rect, span.background_color)
            painter.setPen(theme.get_color(span.color_role))
            painter.drawText(text_rect, _TEXT_FLAGS | Qt.TextFlag.TextDontClip, text)
            if span.is_strikethrough:
                painter.fillRect(x, text_rect.center().y() + 1, width, 1, theme.get_color("bad"))
            x += width
            if is_elided:
                break
        return x


def _compute_indent(item: DiffItem, width: int) -> int:
    return _GUTTER_WIDTH + min(len(item.address) - 1, width // 3 // _INDENT_WIDTH) * _INDENT_WIDTH
