"""The tabs below the run, for logs and result lists. The panel is hidden while it has no tabs."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabBar, QTabWidget, QWidget

from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.log_titles import format_log_label, strip_node_title
from explorer.ui import node_styles, theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip
from explorer.ui.jobs import cancel_child_jobs
from explorer.ui.logs.tab import LogTab
from explorer.ui.widgets.controls import (
    add_close_button,
    contains_focus,
    create_hbox,
    create_tool_button,
)
from explorer.ui.widgets.labels import format_menu_text, format_tooltip
from explorer.ui.workspace import Workspace

W = TypeVar("W", bound=QWidget)


class BottomPanel(QTabWidget):
    last_tab_closed = Signal()
    maximized_changed = Signal(bool)  # True if the other panes should be hidden

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(movable=True)
        self.hide()
        self._workspace = workspace
        self._tab_by_key: dict[Hashable, QWidget] = {}
        self._icon_name_by_tab: dict[QWidget, str] = {}
        self._label_by_tab: dict[QWidget, str] = {}  # of a log's node, such as "Turn 2"
        self.setAccessibleName("Logs and results")
        self.tabBar().setAccessibleName("Logs and results")
        self.tabBar().setSelectionBehaviorOnRemove(QTabBar.SelectionBehavior.SelectPreviousTab)
        self.maximize_button = create_tool_button(
            "scan", format_command_tooltip(CommandId.TOGGLE_MAXIMIZED_TAB)
        )
        self.maximize_button.setCheckable(True)
        self.maximize_button.toggled.connect(self.maximized_changed)
        close_button = create_tool_button("x", "Close all tabs", self.close_all_tabs)
        corner_widget = QWidget()
        corner_widget.setLayout(create_hbox(self.maximize_button, close_button, spacing=0))
        self.setCornerWidget(corner_widget)
        self.tabBarDoubleClicked.connect(self.toggle_maximized)
        workspace.node_changed.connect(self._restore_size_for_results)
        workspace.log_requested.connect(self.open_log)
        workspace.database_changed.connect(self.close_all_tabs)
        theme.signals.theme_changed.connect(self._update_tab_icons)

    def open_tab(self, key: Hashable, title: str, icon: str, create_tab: Callable[[], W]) -> W:
        """Activates and returns the tab for `key`, calling `create_tab` if it is not open."""
        tab = self._tab_by_key.get(key)
        if tab is None:
            tab = self._tab_by_key[key] = create_tab()
            if isinstance(tab, LogTab):
                tab.show_in_tree_button.clicked.connect(self.restore_size)
            add_close_button(
                self, self.addTab(tab, ""), "Close the tab", lambda: self.close_tab(key)
            )
        self._icon_name_by_tab[tab] = icon
        self._set_tab_title(tab, title)
        self._update_tab_icons()
        had_focus = contains_focus(self)
        self.setCurrentWidget(tab)
        self.show()
        if had_focus:  # Qt would focus the tab's first child instead of its focus proxy
            tab.setFocus()
        return tab  # type: ignore[return-value]

    def get_tab(self, key: Hashable) -> QWidget | None:
        return self._tab_by_key.get(key)

    def open_log(self, node: Node, tree: Tree | None = None) -> LogTab:
        """`tree` contains `node`, and defaults to the open run."""
        tree = tree or self._workspace.tree
        label = format_log_label(tree, node) if tree and node.id in tree else node.title

        def create_tab() -> LogTab:
            tab = LogTab(self._workspace, node, tree=tree)
            self._label_by_tab[tab] = label
            tab.title_loaded.connect(self._set_sender_title)
            return tab

        existing_tab = self._tab_by_key.get(node.id)
        document = existing_tab.view.document if isinstance(existing_tab, LogTab) else None
        title = document.title if document else node.title
        return self.open_tab(node.id, title, node_styles.get_type_icon(node), create_tab)

    def toggle_maximized(self) -> None:
        if self.isVisible():
            self.maximize_button.toggle()
            self.currentWidget().setFocus()

    def restore_size(self) -> None:
        self.maximize_button.setChecked(False)

    def close_tab(self, key: Hashable) -> None:
        if tab := self._tab_by_key.pop(key, None):
            del self._icon_name_by_tab[tab]
            self._label_by_tab.pop(tab, None)
            cancel_child_jobs(tab)
            had_focus = contains_focus(tab)
            self.removeTab(self.indexOf(tab))
            tab.deleteLater()
            if not self._tab_by_key:
                self.restore_size()
                self.hide()
                self.last_tab_closed.emit()
            elif had_focus:
                self.currentWidget().setFocus()

    def close_current_tab(self) -> None:
        for key in [key for key, tab in self._tab_by_key.items() if tab is self.currentWidget()]:
            self.close_tab(key)

    def close_all_tabs(self) -> None:
        for key in list(self._tab_by_key):
            self.close_tab(key)

    def _restore_size_for_results(self) -> None:
        """A result list selects a node in order to display it, which needs the other panes."""
        if not isinstance(self.currentWidget(), LogTab):
            self.restore_size()

    def _set_sender_title(self, title: str) -> None:
        if isinstance(tab := self.sender(), QWidget):
            self._set_tab_title(tab, title)

    def _set_tab_title(self, tab: QWidget, title: str) -> None:
        """Names a log's node as the tree does, and adds its ID if another tab has that text."""
        index = self.indexOf(tab)
        if isinstance(tab, LogTab) and (label := self._label_by_tab.get(tab)):
            title = " · ".join(filter(None, [label, strip_node_title(title, tab.node)]))
        text = format_menu_text(title, 40)
        other_texts = [self.tabText(other) for other in range(self.count()) if other != index]
        if isinstance(tab, LogTab) and text in other_texts:
            text += f" ({tab.node.id[:8]})"
        self.setTabText(index, text)
        self.setTabToolTip(index, format_tooltip(title))

    def _update_tab_icons(self) -> None:
        for tab, icon in self._icon_name_by_tab.items():
            self.setTabIcon(self.indexOf(tab), theme.get_icon(icon))
