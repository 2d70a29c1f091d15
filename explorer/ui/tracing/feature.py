"""Adds the History and Search tabs and the Changes column to the window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from explorer.ui.bottom_panel import BottomPanel
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handlers
from explorer.ui.run_pane import RunPane
from explorer.ui.side_panel import SidePanel
from explorer.ui.tracing.changes_column import ChangesColumn
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.ui.tracing.search_tab import SearchTab


class TracingFeature(QObject):
    """Imports each tab on first use, to keep start-up fast."""

    def __init__(
        self,
        workspace: Workspace,
        run_pane: RunPane,
        side_panel: SidePanel,
        bottom_panel: BottomPanel,
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._run_pane, self._side_panel, self._bottom_panel = (
            workspace,
            run_pane,
            side_panel,
            bottom_panel,
        )
        self.changes_column = ChangesColumn(workspace, run_pane.tree_pane)
        self.handlers: Handlers = {
            CommandId.SEARCH_RUN: self.open_search_tab,
            CommandId.SHOW_VALUE_HISTORY: self.open_history_tab,
            CommandId.HIDE_UNCHANGED_NODES: self.hide_unchanged_nodes,
        }
        side_panel.diff_pane.history_requested.connect(self.open_history_tab)
        workspace.search_requested.connect(self.search_text)

    def open_search_tab(self) -> "SearchTab":
        from explorer.ui.tracing.search_tab import SearchTab

        workspace, side_panel, bottom_panel = self._workspace, self._side_panel, self._bottom_panel
        tab = bottom_panel.open_tab(
            "search",
            "Search",
            "text-search",
            lambda: SearchTab(workspace, side_panel, bottom_panel),
        )
        tab.setFocus()
        tab.query_input.selectAll()
        return tab

    def search_text(self, text: str) -> None:
        """Lists the matches of the literal `text` in the open run."""
        tab = self.open_search_tab()
        tab.regex_button.setChecked(False)
        tab.query_input.setText(text)
        tab.run_query()

    def open_history_tab(self, pointer: str | None = None) -> None:
        """Traces `pointer`, which defaults to the diff's current row, and focuses the input."""
        from explorer.ui.tracing.history_tab import HistoryTab

        diff = self._side_panel.diff_pane
        if pointer is None and diff.payload_pair and diff.tree_view.current_item:
            pointer = diff.tree_view.current_item.row.pointer
        tab = self._bottom_panel.open_tab(
            "history", "History", "history", lambda: HistoryTab(self._workspace, self._side_panel)
        )
        if pointer is not None:
            tab.trace_pointer(pointer)
        tab.setFocus()
        tab.query_input.selectAll()

    def hide_unchanged_nodes(self) -> None:
        self._run_pane.show_tree_tab()
        self.changes_column.hide_unchanged_nodes()
