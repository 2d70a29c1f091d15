"""Adds the Timeline column, the Graph and Spend tabs, and their commands to the window."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from explorer.ui.charts.timeline.column import TimelineColumn
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handlers
from explorer.ui.run_pane import RunPane
from explorer.ui.widgets.lazy_tab import LazyTab
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.ui.charts.cost.pane import CostPane
    from explorer.ui.charts.graph.canvas import GraphCanvas
    from explorer.ui.charts.graph.pane import GraphPane


class ChartsFeature(QObject):
    """Imports and creates each pane on first use, to keep start-up fast."""

    def __init__(self, workspace: Workspace, run_pane: RunPane) -> None:
        super().__init__(workspace)
        self._workspace, self._run_pane = workspace, run_pane
        self.timeline_column = TimelineColumn(workspace, run_pane.tree_pane.view)
        self.graph_tab = LazyTab(self._create_graph_pane)
        self.cost_tab = LazyTab(self._create_cost_pane)
        run_pane.view_tabs.insertTab(1, self.graph_tab, "Graph")
        run_pane.view_tabs.insertTab(2, self.cost_tab, "Spend")
        if toolbar_layout := run_pane.tree_pane.tool_bar.layout():
            toolbar_layout.addWidget(self.timeline_column.wide_mode_button)
        self.timeline_column.wide_mode_button.toggled.connect(run_pane.show_tree_tab)
        self.handlers: Handlers = {
            CommandId.SHOW_TREE: lambda: run_pane.focus_view(run_pane.tree_pane),
            CommandId.SHOW_GRAPH: lambda: run_pane.focus_view(self.graph_tab),
            CommandId.SHOW_COST: lambda: run_pane.focus_view(self.cost_tab),
            CommandId.TOGGLE_WIDE_TIMELINE: self._toggle_wide_timeline,
            CommandId.ZOOM_IN: lambda: self._activate_chart().zoom_view(1.5),
            CommandId.ZOOM_OUT: lambda: self._activate_chart().zoom_view(1 / 1.5),
            CommandId.ZOOM_TO_FIT: lambda: self._activate_chart().fit_view(),
            CommandId.PAN_LEFT: lambda: self._activate_chart().pan_view(-1),
            CommandId.PAN_RIGHT: lambda: self._activate_chart().pan_view(1),
        }

    def _create_graph_pane(self) -> "GraphPane":
        from explorer.ui.charts.graph.pane import GraphPane

        return GraphPane(self._workspace)

    def _create_cost_pane(self) -> "CostPane":
        from explorer.ui.charts.cost.pane import CostPane

        return CostPane(self._workspace)

    def _toggle_wide_timeline(self) -> None:
        """Toggles wide mode on the Tree tab. From any other tab, enables it."""
        wide_mode_button = self.timeline_column.wide_mode_button
        wide_mode_button.setChecked(
            not (wide_mode_button.isChecked() and self._run_pane.tree_pane.isVisible())
        )
        self._run_pane.focus_view(self._run_pane.tree_pane)

    def _activate_chart(self) -> "GraphCanvas | TimelineColumn":
        """Returns the graph if it is visible; otherwise shows and returns the timeline."""
        if self.graph_tab.isVisible():
            return self.graph_tab.pane.canvas
        self._run_pane.show_tree_tab()
        return self.timeline_column
