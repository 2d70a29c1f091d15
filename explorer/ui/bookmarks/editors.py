"""The dialogs that edit a bookmark's note and a filter's name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QPlainTextEdit, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.user_data import Bookmark, SavedFilter
from explorer.services import user_data
from explorer.ui.bookmarks.store import UserDataStore
from explorer.ui.commands.shortcuts import format_keys
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import add_shortcut, create_vbox
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel

_Button = QDialogButtonBox.StandardButton


class _Editor(QDialog):
    """Closes only once the write succeeds, so that an error loses no input."""

    def __init__(
        self, parent: QWidget, store: UserDataStore, title: str, heading: str, text_input: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._job_runner = JobRunner(self)
        self.error_label = PlainTextLabel(role="bad", wrap=True)
        self.error_label.hide()
        self.buttons = QDialogButtonBox(_Button.Save | _Button.Cancel)
        self.buttons.setStyleSheet("button-layout: 3")  # Cancel first, as in the other dialogs
        self.buttons.rejected.connect(self.reject)
        self._job_runner.busy_changed.connect(self.buttons.setDisabled)
        self.finished.connect(store.reload_items)
        heading_label = ElidedLabel(heading, "strong")
        widgets = (heading_label, text_input, self.error_label, self.buttons)
        self.setLayout(create_vbox(*widgets, margins=14, spacing=10))
        self.resize(460, 0)
        text_input.setFocus()

    def _write_and_close(self, write: Callable[[], None]) -> None:
        if not self._job_runner.is_busy:
            self._job_runner.run_job(write, lambda _: self.accept(), self._show_error)

    def _show_error(self, error: ExplorerError) -> None:
        self.error_label.setText(str(error))
        self.error_label.show()


class BookmarkEditor(_Editor):
    def __init__(self, parent: QWidget, store: UserDataStore, bookmark: Bookmark) -> None:
        note_input = QPlainTextEdit(bookmark.note, tabChangesFocus=True)
        super().__init__(parent, store, "Bookmark", bookmark.node_title, note_input)
        self._bookmark, self.note_input = bookmark, note_input
        note_input.setAccessibleName("Note")
        note_input.setPlaceholderText(f"Note (optional). {format_keys('Ctrl+Return')} saves.")
        note_input.setMinimumHeight(110)
        note_input.moveCursor(QTextCursor.MoveOperation.End)
        add_shortcut(note_input, "Ctrl+Return", self._save_bookmark)
        self.buttons.accepted.connect(self._save_bookmark)
        if bookmark.node_id in store.bookmarks_by_node_id:
            delete_bookmark = partial(user_data.delete_bookmark, bookmark)
            remove_button = self.buttons.addButton("Remove", QDialogButtonBox.ButtonRole.ResetRole)
            remove_button.clicked.connect(lambda: self._write_and_close(delete_bookmark))

    def _save_bookmark(self) -> None:
        bookmark = replace(self._bookmark, note=self.note_input.toPlainText().strip())
        self._write_and_close(partial(user_data.save_bookmark, bookmark, self._bookmark.note))


class FilterEditor(_Editor):
    """Renames `saved_filter`, or adds it if it has no name yet."""

    def __init__(self, parent: QWidget, store: UserDataStore, saved_filter: SavedFilter) -> None:
        name_input = QLineEdit(saved_filter.name, placeholderText="Name", maxLength=200)
        heading = "Name of this Overview filter" if saved_filter.overview else "Name of this filter"
        super().__init__(parent, store, "Saved filter", heading, name_input)
        self._filter, self.name_input = saved_filter, name_input
        name_input.setAccessibleName("Name")
        name_input.selectAll()
        self.buttons.accepted.connect(self._save_filter)

    def _save_filter(self) -> None:
        named_filter = replace(self._filter, name=self.name_input.text().strip())
        self._write_and_close(partial(user_data.save_filter, named_filter, self._filter))
