"""Displays the current row's path and wrapped text, and provides its context menu."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QGuiApplication, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QWidget

from explorer.common.text import escape_control_characters
from explorer.payloads.diff.changes import ChangeKind
from explorer.payloads.outline.outline import Outline
from explorer.payloads.outline.rows import AFTER, BEFORE, OutlineRow, RowStyle
from explorer.payloads.sides import PayloadPair
from explorer.presentation.invisible_characters import mark_pointer
from explorer.ui import theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_shortcut
from explorer.ui.diff import spans
from explorer.ui.diff.ignore_bar import IgnoreBar
from explorer.ui.diff.spans import CHANGE_COLOR_ROLES, CHANGE_KIND_BY_SIDE, CHANGE_SIGNS, TextSpan
from explorer.ui.diff.tree_view import DiffTreeView
from explorer.ui.widgets.controls import (
    copy_to_clipboard,
    create_hbox,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.labels import ElidedLabel, format_menu_text

_MAX_SHORT_VALUE_LENGTH = 16  # characters
_VISIBLE_LINE_COUNT = 6


class DiffInspector(QWidget):
    history_requested = Signal(str)

    def __init__(self, tree_view: DiffTreeView, ignore_bar: IgnoreBar | None = None) -> None:
        super().__init__()
        self._tree_view, self._ignore_bar = tree_view, ignore_bar
        self.payload_pair: PayloadPair | None = None
        self.path_label = ElidedLabel(role="muted")
        self.path_label.setFont(theme.get_monospace_font())
        self.value_view = QPlainTextEdit(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self.value_view.setAccessibleName("Selected value")
        self.value_view.setFont(theme.get_monospace_font())
        self.value_view.document().setDocumentMargin(8)
        self.value_view.setFixedHeight(
            self.value_view.fontMetrics().lineSpacing() * _VISIBLE_LINE_COUNT + 16
        )
        self.copy_button = create_tool_button(
            "copy", "Copy the path or the value", self._show_menu_at_button
        )
        self.setLayout(
            create_vbox(
                create_hbox(self.path_label, None, self.copy_button, margins=(10, 1, 6, 1)),
                self.value_view,
            )
        )

        tree_view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tree_view.customContextMenuRequested.connect(self._show_menu_at_row)
        tree_view.current_item_changed.connect(self.show_current_row)
        theme.signals.theme_changed.connect(self.show_current_row)
        self.hide()

    def show_current_row(self) -> None:
        item, value_row = self._tree_view.current_item, self._get_value_row()
        self.setVisible(item is not None)
        if item is None:
            return
        pointer = value_row and value_row.pointer
        self.path_label.setText(mark_pointer(pointer) if pointer else "The whole value")
        max_length = max(len(item.row.get_text(side)) for side in (BEFORE, AFTER))
        is_long = (
            item.row.style in (RowStyle.TEXT, RowStyle.SCALAR)
            and max_length > _MAX_SHORT_VALUE_LENGTH
        )
        self.value_view.setVisible(is_long)
        self.value_view.clear()
        if is_long:
            self._insert_spans(
                spans.highlight_matches(
                    _build_full_spans(item.row), self._tree_view.row_delegate.search_text
                )
            )

    def create_context_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        sides = self._list_copyable_sides()
        if self.payload_pair and len(sides) == 2:
            for side in sides:
                label = format_menu_text(self.payload_pair.sides[side].label)
                menu.addAction(f"Copy value: {label}", partial(self._copy_value, side))
        elif sides:
            shortcut = format_shortcut(CommandId.COPY_DIFF_VALUE)
            menu.addAction(f"Copy value\t{shortcut}", self.copy_displayed_value)
        if (value_row := self._get_value_row()) and (pointer := value_row.pointer) is not None:
            shortcut = format_shortcut(CommandId.COPY_DIFF_PATH)
            menu.addAction(f"Copy path\t{shortcut}", self.copy_pointer)
            menu.addSeparator()
            menu.addAction("History of this value", lambda: self.history_requested.emit(pointer))
        if self._ignore_bar and self.payload_pair and self.payload_pair.is_json:
            self._ignore_bar.add_ignore_actions(menu, value_row.pointer if value_row else None)
        return menu

    def _get_value_row(self) -> OutlineRow | None:
        """Returns the current row, or the value that contains it if it is a line or a group."""
        item = self._tree_view.current_item
        while item and item.row.pointer is None:
            item = item.parent
        return item.row if item else None

    def _list_copyable_sides(self) -> list[int]:
        """Returns the sides on which the current row has a distinct value."""
        if not self.payload_pair:
            return []
        value_row = self._get_value_row()
        sides = [
            side
            for side in (BEFORE, AFTER)
            if self.payload_pair.sides[side].stored_text is not None
        ]
        if value_row:
            sides = [side for side in sides if value_row.pointers[side] is not None]
        return sides[-1:] if value_row and value_row.kind is ChangeKind.SAME else sides

    def copy_displayed_value(self) -> None:
        if sides := self._list_copyable_sides():
            self._copy_value(sides[-1])

    def _copy_value(self, side: int) -> None:
        address = self._tree_view.current_item.address if self._tree_view.current_item else ()
        self._tree_view.enqueue_request(
            Outline.get_full_value, (address, side), QGuiApplication.clipboard().setText
        )

    def copy_pointer(self) -> None:
        if value_row := self._get_value_row():
            copy_to_clipboard(value_row.pointer or "")

    def _show_menu_at_row(self, point: QPoint) -> None:
        if self.payload_pair:
            self.create_context_menu().popup(self._tree_view.viewport().mapToGlobal(point))

    def _show_menu_at_button(self) -> None:
        if self.payload_pair:
            self.create_context_menu().popup(
                self.copy_button.mapToGlobal(self.copy_button.rect().bottomLeft())
            )

    def _insert_spans(self, text_spans: list[TextSpan]) -> None:
        cursor = QTextCursor(self.value_view.document())
        for span in text_spans:
            style = QTextCharFormat()
            style.setForeground(theme.get_color(span.color_role))
            style.setFontStrikeOut(span.is_strikethrough)
            if span.background_role:
                style.setBackground(span.background_color)
            cursor.insertText(escape_control_characters(span.text), style)
        self.value_view.moveCursor(QTextCursor.MoveOperation.Start)


def _build_full_spans(row: OutlineRow) -> list[TextSpan]:
    if row.kind is not ChangeKind.CHANGED:
        return spans.build_side_spans(row, BEFORE if row.kind is ChangeKind.REMOVED else AFTER)
    if spans.is_displayed_inline(row) and len(row.get_text(AFTER)) > 120:
        return spans.build_inline_spans(row)
    old, new = (
        [TextSpan(f"{CHANGE_SIGNS[kind]} ", CHANGE_COLOR_ROLES[kind])]
        for kind in CHANGE_KIND_BY_SIDE
    )
    return [
        *old,
        *spans.build_side_spans(row, BEFORE),
        TextSpan("\n"),
        *new,
        *spans.build_side_spans(row, AFTER),
    ]
