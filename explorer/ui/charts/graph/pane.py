"""The Graph tab: the workflow that contains the selection. Runs no queries while hidden."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.analysis.workflow.graph import find_enclosing_graph, list_graphs
from explorer.common.errors import ExplorerError
from explorer.common.text import format_count, format_single_line
from explorer.domain.nodes import Node
from explorer.presentation.flags import get_flag_label
from explorer.services.workflows import load_workflow
from explorer.ui.charts.graph.canvas import GraphCanvas
from explorer.ui.charts.graph.scene import GraphScene
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    create_hbox,
    create_stacked_widget,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from explorer.ui.workspace import Workspace

_LEGEND = "Thick: the path taken. Dashed: not taken. Double-click a task for its log."


class GraphPane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._job_runner = JobRunner(self)
        self._graphs: list[Node] = []  # every workflow in the run
        self.canvas, self.placeholder, self.notice = GraphCanvas(), Placeholder(), Notice()
        self.title_label, self.summary_label = ElidedLabel(role="strong"), ElidedLabel(role="muted")
        self.next_button = create_tool_button(
            "workflow", "Next workflow", self._select_next_workflow, text="Next"
        )
        buttons = [
            create_tool_button(
                "zoom-out",
                format_command_tooltip(CommandId.ZOOM_OUT),
                lambda: self.canvas.zoom_view(1 / 1.5),
            ),
            create_tool_button(
                "zoom-in",
                format_command_tooltip(CommandId.ZOOM_IN),
                lambda: self.canvas.zoom_view(1.5),
            ),
            create_tool_button(
                "scan", format_command_tooltip(CommandId.ZOOM_TO_FIT), self.canvas.fit_view
            ),
        ]
        toolbar = create_hbox(self.next_button, *buttons, spacing=0)
        header = create_hbox(
            self.title_label, self.summary_label, None, toolbar, margins=(10, 2, 6, 2), spacing=8
        )
        self._graph_page = QWidget()
        self._graph_page.setLayout(
            create_vbox(
                header,
                self.notice,
                self.canvas,
                create_hbox(ElidedLabel(_LEGEND, "muted"), margins=(10, 5, 8, 5)),
            )
        )
        self._pages = create_stacked_widget(self.placeholder, self._graph_page)
        self.setLayout(
            create_vbox(
                self._pages,
                JobProgressBar(self._job_runner, "Drawing the workflow", self._show_error),
            )
        )
        self.setFocusProxy(self.canvas)

        self.canvas.task_selected.connect(workspace.select_node)
        self.canvas.task_activated.connect(workspace.log_requested)
        workspace.tree_opened.connect(self._clear_view)
        for signal in (
            workspace.node_changed,
            workspace.tree_refreshed,
            workspace.connection_restored,
        ):
            signal.connect(self._update_graph)

    def showEvent(self, event: QShowEvent) -> None:
        self._update_graph()

    def _clear_view(self) -> None:
        self._job_runner.cancel_job()
        self.canvas.scene = self.canvas.selected_task = None
        self.placeholder.clear_message()
        self._pages.setCurrentWidget(self.placeholder)

    def _update_graph(self) -> None:
        if not (self.isVisible() and (selection := self._workspace.selection)):
            return
        session, tree, node = selection
        enclosing_graph, scene = find_enclosing_graph(tree, node), self.canvas.scene
        if (
            scene
            and scene.tree is tree
            and enclosing_graph
            and enclosing_graph.id == scene.workflow.graph.id
        ):
            self._job_runner.cancel_job()
            self._highlight_selection()
            return

        def load_scene() -> tuple[GraphScene | None, list[Node]]:
            graphs = list_graphs(tree, tree.root)
            graph = enclosing_graph or next(iter(list_graphs(tree, node) or graphs), None)
            return GraphScene(tree, load_workflow(session, tree, graph)) if graph else None, graphs

        self._job_runner.run_job(
            self._workspace.debounce_load(load_scene), self._show_scene, self._show_error
        )

    def _show_scene(self, result: tuple[GraphScene | None, list[Node]]) -> None:
        scene, self._graphs = result
        if not scene or not scene.tasks:
            self._clear_view()
            if scene:
                self.placeholder.show_message("workflow", "This workflow has no tasks")
            else:
                hint = "The graph shows a workflow's tasks and what each waits for."
                self.placeholder.show_message("workflow", "This run has no workflow", hint)
            return
        workflow = scene.workflow
        summary_parts = [workflow.graph.status_label, format_count(len(scene.tasks), "task")]
        summary_parts += [get_flag_label(flag) for flag in workflow.graph.flags]
        if len(self._graphs) > 1:
            summary_parts.append(
                f"workflow {self._graphs.index(workflow.graph) + 1:,} of {len(self._graphs):,}"
            )
        self.title_label.setText(format_single_line(workflow.graph.title, 34))
        self.summary_label.setText(" · ".join(summary_parts))
        self.next_button.setVisible(len(self._graphs) > 1)
        if warnings := _format_warnings(scene):
            self.notice.show_message("triangle-alert", "", warnings, tone="warning")
        else:
            self.notice.hide()
        self._pages.setCurrentWidget(self._graph_page)
        self.canvas.show_scene(scene, self._find_selected_task(scene))
        self._highlight_selection()

    def _find_selected_task(self, scene: GraphScene) -> Node | None:
        """Returns the task of `scene` that is the selected node or its nearest ancestor."""
        tree, node = scene.tree, self._workspace.selected_node
        ancestors = tree.iterate_to_root(node) if node and node.id in tree else ()
        return next(
            (ancestor for ancestor in ancestors if ancestor.id in scene.index_by_task_id), None
        )

    def _highlight_selection(self) -> None:
        if scene := self.canvas.scene:
            self.canvas.select_task(self._find_selected_task(scene))

    def _select_next_workflow(self) -> None:
        if scene := self.canvas.scene:
            next_index = self._graphs.index(scene.workflow.graph) + 1
            self._workspace.select_node(self._graphs[next_index % len(self._graphs)])

    def _show_error(self, error: ExplorerError) -> None:
        self._clear_view()
        self.placeholder.show_error("Could not draw the workflow", error, self._update_graph)


def _format_warnings(scene: GraphScene) -> str:
    warnings = []
    if not scene.workflow.are_edges_known:
        warnings.append("The dependencies cannot be read here, so none are drawn.")
    if scene.layout.is_cyclic:
        warnings.append("The dependencies form a cycle.")
    if dangling_edges := scene.workflow.dangling_edges:
        dependencies = format_count(len(dangling_edges), "dependency", "dependencies")
        warnings.append(f"Not drawn: {dependencies} on tasks outside it.")
    return " ".join(warnings)
