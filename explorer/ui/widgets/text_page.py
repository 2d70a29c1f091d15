"""A page that displays one whole text, with its title and buttons to go back and to copy."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from explorer.common.text import format_count
from explorer.ui.widgets.controls import (
    copy_to_clipboard,
    create_hbox,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.text_view import LargeTextView


class TextPage(QWidget):
    def __init__(self, name: str, back_tooltip: str, on_back: Callable[[], object]) -> None:
        super().__init__()
        self.text_view, self._title_label = LargeTextView(name), ElidedLabel(role="strong")
        self.back_button = create_tool_button("chevron-left", back_tooltip, on_back)
        copy_button = create_tool_button(
            "copy", "Copy this text", lambda: copy_to_clipboard(self.text_view.full_text)
        )
        header = create_hbox(self.back_button, self._title_label, None, copy_button, margins=2)
        self.header_layout = create_vbox(header)
        self.setLayout(create_vbox(self.header_layout, self.text_view))
        self.setFocusProxy(self.text_view)

    def show_text(self, title: str, text: str) -> None:
        """Keeps the scroll position if `text` is already displayed."""
        self._title_label.setText(f"{title} · {format_count(len(text), 'character')}")
        if text != self.text_view.full_text:
            self.text_view.set_text(text)
