"""Lists the connection's bookmarks and saved filters, to open, edit or remove them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QWidget

from explorer.common.text import format_single_line
from explorer.domain.user_data import Bookmark, SavedFilter
from explorer.services import user_data
from explorer.ui import theme
from explorer.ui.bookmarks.editors import BookmarkEditor, FilterEditor
from explorer.ui.bookmarks.store import UserDataStore
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_shortcut
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    add_shortcut,
    create_hbox,
    create_push_button,
    create_stacked_widget,
    create_vbox,
)
from explorer.ui.widgets.dialogs import show_error_dialog
from explorer.ui.widgets.labels import format_tooltip
from explorer.ui.widgets.status_widgets import Notice, Placeholder

UserItem = Bookmark | SavedFilter


def format_filter_kind(saved_filter: SavedFilter) -> str:
    return "Overview filter" if saved_filter.overview else "Run list filter"


class BookmarkListDialog(QDialog):
    item_activated = Signal(object)  # a UserItem

    def __init__(self, parent: QWidget, store: UserDataStore) -> None:
        super().__init__(parent)
        self.setWindowTitle("Bookmarks and saved filters")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._store, self._job_runner = store, JobRunner(self)
        self._items: list[UserItem] = []
        self._undo_stack: list[Callable[[], None]] = []
        self.list = QTreeWidget()
        self.list.setAccessibleName("Bookmarks and saved filters")
        self.list.header().setAccessibleName("Columns")
        self.list.setHeaderLabels(["Name", "In", "Note"])
        self.list.setRootIsDecorated(False)
        self.list.setColumnWidth(0, 260)
        self.list.setColumnWidth(1, 180)
        self.error_notice, self.placeholder = Notice(), Placeholder()
        hint = f"{format_shortcut(CommandId.BOOKMARK_NODE)} bookmarks the selected node."
        self.placeholder.show_message("bookmark", "Nothing is saved for this connection", hint)
        self._pages = create_stacked_widget(self.list, self.placeholder)
        self.open_button = create_push_button("&Open", self._open_item)
        self.edit_button = create_push_button("&Edit…", self._edit_item)
        self.remove_button = create_push_button("&Remove", self._remove_item)
        self.undo_button = create_push_button("&Undo remove", self._undo_removal)
        self._item_buttons = (self.open_button, self.edit_button, self.remove_button)
        close_button = create_push_button("Close", self.accept)
        buttons = create_hbox(*self._item_buttons, self.undo_button, None, close_button, margins=10)
        self.setLayout(create_vbox(self.error_notice, self._pages, buttons))
        self.resize(780, 420)
        self.list.activated.connect(self._open_item)
        add_shortcut(self.list, "Del", self.remove_button.click)
        store.items_changed.connect(self._show_items)
        store.reload_items()
        self.list.setFocus()

    def _show_items(self) -> None:
        store, current_row = self._store, self.list.currentIndex().row()
        self._items = [*store.bookmarks_by_node_id.values(), *store.filters]
        self.list.clear()
        self.list.addTopLevelItems([*map(_create_row, self._items)])
        current_row = min(max(current_row, 0), len(self._items) - 1)
        self.list.setCurrentIndex(self.list.model().index(current_row, 0))
        is_empty = not (self._items or store.read_errors)
        self._pages.setCurrentWidget(self.placeholder if is_empty else self.list)
        for button in self._item_buttons:
            button.setEnabled(bool(self._items))
        self.undo_button.setVisible(bool(self._undo_stack))
        self.error_notice.hide()
        if errors := "\n".join(store.read_errors):
            self.error_notice.show_error("", errors)

    def _get_current_item(self) -> UserItem:
        return self._items[self.list.currentIndex().row()]

    def _open_item(self) -> None:
        self.accept()
        self.item_activated.emit(self._get_current_item())

    def _edit_item(self) -> None:
        if isinstance(item := self._get_current_item(), Bookmark):
            BookmarkEditor(self, self._store, item).open()
        else:
            FilterEditor(self, self._store, item).open()

    def _remove_item(self) -> None:
        if isinstance(item := self._get_current_item(), Bookmark):
            delete = partial(user_data.delete_bookmark, item)
            undo = partial(user_data.save_bookmark, item)
        else:
            delete = partial(user_data.delete_filter, item)
            undo = partial(user_data.save_filter, item)
        self._write_change(delete, partial(self._undo_stack.append, undo))

    def _undo_removal(self) -> None:
        self._write_change(self._undo_stack[-1], self._undo_stack.pop)

    def _write_change(self, write: Callable[[], None], on_written: Callable[[], object]) -> None:
        def finish_write(_: None) -> None:
            on_written()
            self._store.reload_items()

        if not self._job_runner.is_busy:
            on_error = partial(show_error_dialog, self, "Nothing was changed")
            self._job_runner.run_job(write, finish_write, on_error)


def _create_row(item: UserItem) -> QTreeWidgetItem:
    if isinstance(item, Bookmark):
        icon, texts = "bookmark", [item.node_title, item.run_name, item.note]
    else:
        icon, texts = "funnel", [item.name, format_filter_kind(item)]
    row = QTreeWidgetItem([format_single_line(text, 300) for text in texts])
    row.setIcon(0, theme.get_icon(icon))
    for column, text in enumerate(texts):
        row.setToolTip(column, format_tooltip(text))
    return row
