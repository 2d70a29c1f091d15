"""Adds bookmarks and saved filters to the window."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QToolButton

from explorer.common.text import format_single_line
from explorer.domain.nodes import Node
from explorer.domain.user_data import Bookmark, SavedFilter
from explorer.presentation.node_titles import format_qualified_name
from explorer.ui.bookmarks.editors import BookmarkEditor, FilterEditor
from explorer.ui.bookmarks.list_dialog import BookmarkListDialog, UserItem, format_filter_kind
from explorer.ui.bookmarks.store import UserDataStore
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.palette import PaletteEntry
from explorer.ui.commands.registry import Handlers
from explorer.ui.widgets.controls import create_tool_button
from explorer.ui.widgets.labels import format_menu_text, format_tooltip, insert_break_opportunities
from explorer.ui.widgets.status_widgets import Notice

if TYPE_CHECKING:
    from explorer.ui.shell.workbench import Workbench


class BookmarkController(QObject):
    def __init__(self, workbench: "Workbench") -> None:
        super().__init__(workbench)
        self._workbench, self._workspace = workbench, workbench.workspace
        self._overview = workbench.overview_feature
        self._filter_bar = workbench.run_list_pane.filter_bar
        self.store = UserDataStore(self._workspace)
        self.note_notice = Notice()
        self.run_list_button = self._create_filter_button()
        self.overview_button: QToolButton | None = None  # created with the Overview's pane
        self.handlers: Handlers = {
            CommandId.BOOKMARK_NODE: self.edit_node_bookmark,
            CommandId.BOOKMARK_RUN: self.edit_run_bookmark,
            CommandId.SAVE_FILTER: self.save_current_filter,
            CommandId.SHOW_BOOKMARKS: self.show_list_dialog,
        }
        workbench.side_panel.header_layout.addWidget(self.note_notice)
        self._filter_bar.search_layout.addWidget(self.run_list_button)
        self._overview.visibility_changed.connect(self._add_overview_button)
        self._workspace.node_changed.connect(self._show_note)
        self.store.items_changed.connect(self._show_note)
        self.store.items_changed.connect(self._mark_nodes)
        # Another window may have changed the files.
        workbench.main_window.windowHandle().activeChanged.connect(self.store.reload_items)

    def edit_node_bookmark(self) -> None:
        if node := self._workspace.selected_node:
            self._edit_bookmark(node)

    def edit_run_bookmark(self) -> None:
        if tree := self._workspace.tree:
            self._edit_bookmark(tree.root)

    def save_current_filter(self) -> None:
        """Prompts for a name for the Overview's filter if it is visible, else the run list's."""
        connection = self.store.connection
        if self._overview.is_visible:
            overview_criteria = self._overview.store.state.get_criteria()
            saved_filter = SavedFilter(connection, "", overview=overview_criteria)
        else:
            saved_filter = SavedFilter(connection, "", run_list=self._filter_bar.get_criteria())
        FilterEditor(self._workbench, self.store, saved_filter).open()

    def show_list_dialog(self) -> None:
        dialog = BookmarkListDialog(self._workbench, self.store)
        dialog.item_activated.connect(self.open_item)
        dialog.open()

    def open_item(self, item: UserItem) -> None:
        overview = self._overview
        if isinstance(item, Bookmark):
            self._workspace.navigate_to_node(item.node_id, lambda _: overview.set_visible(False))
        elif item.overview:
            overview.store.set_state(overview.store.state.with_criteria(item.overview))
            overview.set_visible(True)
        elif item.run_list:
            self._filter_bar.set_criteria(item.run_list)
            overview.set_visible(False)
            self._workbench.bottom_panel.restore_size()
            self._workbench.set_run_list_visible(True)

    def list_palette_entries(self) -> list[PaletteEntry]:
        self.store.reload_items()
        entries = []
        for bookmark in self.store.bookmarks_by_node_id.values():
            detail = " · ".join(filter(None, [bookmark.note, bookmark.run_name]))
            activate = partial(self.open_item, bookmark)
            entries += [PaletteEntry(bookmark.node_title, detail, "Bookmark", "bookmark", activate)]
        for saved_filter in self.store.filters:
            kind, activate = format_filter_kind(saved_filter), partial(self.open_item, saved_filter)
            entries += [PaletteEntry(saved_filter.name, "", kind, "funnel", activate)]
        return entries

    def _edit_bookmark(self, node: Node) -> None:
        self.store.reload_items()
        tree = self._workspace.tree
        assert tree
        bookmark = self.store.bookmarks_by_node_id.get(node.id) or Bookmark(
            self.store.connection, node.id, format_qualified_name(tree, node), tree.root.name
        )
        BookmarkEditor(self._workbench, self.store, bookmark).open()

    def _mark_nodes(self) -> None:
        self._workbench.tree_pane.view.mark_bookmarked_nodes(self.store.bookmarks_by_node_id)

    def _show_note(self) -> None:
        node = self._workspace.selected_node
        bookmark = self.store.bookmarks_by_node_id.get(node.id) if node else None
        if bookmark and bookmark.note:
            summary = insert_break_opportunities(format_single_line(bookmark.note, 240))
            edit_action = ("Edit", self.edit_node_bookmark)
            self.note_notice.show_message("bookmark", "", summary, edit_action, "accent")
            self.note_notice.setToolTip(format_tooltip(bookmark.note))
        else:
            self.note_notice.hide()

    def _add_overview_button(self) -> None:
        pane = self._overview.pane
        if pane and not self.overview_button and (layout := pane.filter_bar.layout()):
            self.overview_button = self._create_filter_button()
            layout.addWidget(self.overview_button)

    def _create_filter_button(self) -> QToolButton:
        button = create_tool_button("funnel-plus", "Saved filters")
        menu = QMenu(button)
        menu.aboutToShow.connect(lambda: self._populate_filter_menu(menu))
        button.setMenu(menu)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        return button

    def _populate_filter_menu(self, menu: QMenu) -> None:
        """Lists the filters of the visible workspace."""
        self.store.reload_items()
        menu.clear()
        for saved_filter in self.store.filters:
            if bool(saved_filter.overview) == self._overview.is_visible:
                text = format_menu_text(saved_filter.name)
                menu.addAction(text, partial(self.open_item, saved_filter))
        menu.addSeparator()
        for command_id in (CommandId.SAVE_FILTER, CommandId.SHOW_BOOKMARKS):
            menu.addAction(self._workbench.command_registry.get_action(command_id))
