"""Maintains one Iterations tab in the bottom panel, for the most recently selected loop."""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QWidget

from explorer.domain.iteration_numbers import get_parent_loop
from explorer.domain.nodes import Node
from explorer.domain.status import Status
from explorer.ui.bottom_panel import BottomPanel
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handlers
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.ui.iterations.tab import IterationsTab

_TAB_KEY = "iterations"
_LONG_LOOP_ITERATION_COUNT = 30


class IterationsFeature(QObject):
    def __init__(
        self,
        workspace: Workspace,
        bottom_panel: BottomPanel,
        bind_node_commands: Callable[[QWidget], object],  # binds the tree's shortcuts
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._bottom_panel, self._bind_node_commands = (
            workspace,
            bottom_panel,
            bind_node_commands,
        )
        self.handlers: Handlers = {CommandId.GO_TO_ITERATION: self.prompt_for_iteration}
        workspace.tree_opened.connect(self._reset_tab)
        workspace.tree_refreshed.connect(self._close_tab_if_loop_removed)
        workspace.node_changed.connect(self._sync_with_selection)

    @property
    def tab(self) -> "IterationsTab | None":
        return cast("IterationsTab | None", self._bottom_panel.get_tab(_TAB_KEY))

    def prompt_for_iteration(self) -> None:
        tree, node = self._workspace.tree, self._workspace.selected_node
        if not tree or not node:
            return
        displayed_loops = [tree[self.tab.loop_id]] if self.tab else []
        loops = [
            *(ancestor for ancestor in tree.iterate_to_root(node) if ancestor.type == "loop"),
            *displayed_loops,
        ]
        if loops:
            self.open_tab(loops[0]).iteration_number_input.setFocus()
        else:
            self._workspace.status_message_posted.emit("Select a loop first.")

    def _sync_with_selection(self) -> None:
        tree, node, tab = self._workspace.tree, self._workspace.selected_node, self.tab
        if not tree or not node or (tab and tab.is_updating_selection):
            return
        if node.type == "loop":
            self.open_tab(node)
        elif tab and (loop := get_parent_loop(tree, node)):
            tab.show_loop(loop)

    def _reset_tab(self) -> None:
        """Opens the tab if the selected failure is in a long loop, to show the other failures."""
        self._close_tab()
        tree, node = self._workspace.tree, self._workspace.selected_node
        loop = (
            get_parent_loop(tree, node) if tree and node and node.status is Status.FAILED else None
        )
        if tree and loop and len(tree.get_iterations(loop)) > _LONG_LOOP_ITERATION_COUNT:
            self.open_tab(loop)

    def open_tab(self, loop: Node) -> "IterationsTab":
        tab = self._bottom_panel.open_tab(_TAB_KEY, "Iterations", "table", self._create_tab)
        tab.show_loop(loop)
        return tab

    def _create_tab(self) -> "IterationsTab":
        from explorer.ui.iterations.tab import IterationsTab  # slow to import

        tab = IterationsTab(self._workspace)
        self._bind_node_commands(tab.view)
        return tab

    def _close_tab_if_loop_removed(self) -> None:
        if self.tab and self._workspace.tree and self.tab.loop_id not in self._workspace.tree:
            self._close_tab()

    def _close_tab(self) -> None:
        """Closes the tab and restores the focus, which an empty panel would move to the tree."""
        if tab := self.tab:
            focused_widget = QApplication.focusWidget()
            self._bottom_panel.close_tab(_TAB_KEY)
            if focused_widget and not tab.isAncestorOf(focused_widget):
                focused_widget.setFocus()
