"""The find bar that panes share: a search input, a match count and navigation between matches."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from explorer.ui.commands.shortcuts import format_keys
from explorer.ui.widgets.controls import (
    contains_focus,
    create_hbox,
    create_search_input,
    create_tool_button,
)
from explorer.ui.widgets.labels import PlainTextLabel


class FindBar(QWidget):
    """A subclass implements `start_search` and `select_match`. Closing focuses `target`."""

    search_text_changed = Signal()
    max_match_count = 10_000  # a search may stop at one more, which is reported as truncation
    status_suffix = ""  # names the scope, if a search does not cover all of the content

    def __init__(self, placeholder_text: str, target: QWidget) -> None:
        super().__init__()
        self._target = target
        self._matches: Sequence[Any] | None = None
        self._match_index = -1
        self.search_input = create_search_input(placeholder_text)
        self.status_label = PlainTextLabel(role="muted")
        buttons = (
            create_tool_button(
                "chevron-up",
                f"Previous match ({format_keys('Shift+Return')})",
                lambda: self.select_adjacent_match(-1),
            ),
            create_tool_button(
                "chevron-down",
                f"Next match ({format_keys('Return')})",
                lambda: self.select_adjacent_match(1),
            ),
            create_tool_button("x", f"Close find ({format_keys('Esc')})", self.close_bar),
        )
        self._row_layout = create_hbox(
            self.search_input,
            self.status_label,
            create_hbox(*buttons, spacing=0),
            margins=(8, 2, 6, 4),
        )
        self.setLayout(self._row_layout)
        self._debounce_timer = QTimer(self, singleShot=True, interval=150)
        self._debounce_timer.timeout.connect(lambda: self.find_matches(select_first_match=True))
        self.search_input.textChanged.connect(self._handle_text_change)
        self.hide()

    def start_search(self, text: str, select_first_match: bool) -> None:
        """Searches for `text`, and passes both arguments to `show_matches` with the result."""
        raise NotImplementedError

    def select_match(self, match: Any) -> None:
        raise NotImplementedError

    def add_control(self, control: QWidget) -> None:
        self._row_layout.insertWidget(self._row_layout.indexOf(self.status_label) + 1, control)

    def open_bar(self) -> None:
        self.show()
        self.search_input.setFocus()
        self.search_input.selectAll()

    def close_bar(self) -> None:
        self.search_input.clear()
        if contains_focus(self):
            self._target.setFocus()
        self.hide()

    def clear_matches(self) -> None:
        self._debounce_timer.stop()
        self._matches, self._match_index = None, -1
        self.status_label.setText("")

    def find_matches(self, *, select_first_match: bool = False) -> None:
        self.clear_matches()
        if text := self.search_input.text():
            self.start_search(text, select_first_match)

    def show_matches(self, text: str, select_first_match: bool, matches: Sequence[Any]) -> None:
        if text == self.search_input.text():
            self._matches, self._match_index = matches, -1
            self._update_status(len(matches))
            if select_first_match:
                self.select_adjacent_match(1)

    def select_adjacent_match(self, direction: int) -> None:
        if self._matches is None:
            self.find_matches(select_first_match=True)
        elif match_count := len(self._matches):
            start_index = self._match_index if self._match_index >= 0 or direction > 0 else 0
            self._match_index = (start_index + direction) % min(match_count, self.max_match_count)
            self._update_status(match_count)
            self.select_match(self._matches[self._match_index])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.close_bar()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.select_adjacent_match(
                -1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1
            )
        else:
            super().keyPressEvent(event)

    def _handle_text_change(self) -> None:
        self.clear_matches()
        self.search_text_changed.emit()
        self._debounce_timer.start()

    def _update_status(self, match_count: int) -> None:
        total_text = f"{match_count:,}"
        if match_count > self.max_match_count:
            total_text = f"the first {self.max_match_count:,}"
        status_text = (
            f"{self._match_index + 1:,} of {total_text}"
            if self._match_index >= 0
            else f"{total_text} found"
        )
        self.status_label.setText(
            (status_text if match_count else "No matches") + self.status_suffix
        )
