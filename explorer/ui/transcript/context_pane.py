"""The Context tab: what filled the context window in each model call of one run."""

from collections.abc import Hashable, Sequence

from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QPainter, QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from explorer.common.errors import ExplorerError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import Node
from explorer.domain.transcript.prompts import TurnContext
from explorer.domain.tree import Tree
from explorer.presentation import prompt_output
from explorer.services.prompts import has_prompt, list_own_prompts, load_turn_contexts
from explorer.services.transcripts import get_content_version
from explorer.ui import theme
from explorer.ui.jobs import JobRunner
from explorer.ui.transcript.context_chart import ContextChart, ContextLegend
from explorer.ui.widgets.controls import create_hbox, create_stacked_widget, create_vbox
from explorer.ui.widgets.item_views import draw_text_segments
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Placeholder
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable
from explorer.ui.workspace import Workspace

MAX_CALL_COUNT = 500  # each call's messages are fetched
_MIN_USAGE_FOR_LIMIT_SCALE = 0.25  # below it, bars under the limit are too short to read
_SHORT_HEADINGS = {
    "System prompt": "System",
    "Conversation": "Chat",
    "Action results": "Results",
    "Payload and state": "State",
}


class ContextTable(VirtualTable):
    def __init__(self) -> None:
        turn, model, *headings = prompt_output.CONTEXT_HEADINGS
        specs = [
            TableColumnSpec(_SHORT_HEADINGS.get(heading, heading), 9, True, heading)
            for heading in headings
        ]
        super().__init__(
            "Context of each turn", [TableColumnSpec(turn, 6), TableColumnSpec(model), *specs]
        )
        self.contexts: Sequence[TurnContext] = ()

    def get_cell_text(self, row: int, column: int) -> str:
        return prompt_output.build_context_row(self.contexts[row])[column]

    def get_cell_tooltip(self, row: int, column: int) -> str:
        return prompt_output.describe_context(self.contexts[row])

    def draw_cell(self, painter: QPainter, area: QRect, row: int, column: int) -> None:
        text, is_number = (
            self.get_cell_text(row, column),
            self.column_specs[column].is_right_aligned,
        )
        painter.setFont(theme.get_tabular_font())
        draw_text_segments(
            painter,
            area,
            [(text, "muted" if text.startswith("~") else "text")],
            align_right=is_number,
        )


class ContextPane(QWidget):
    """Loads only while visible. It shows the run that contains the selected node."""

    message_requested = Signal(str, int)  # the selected node's ID, and a message index

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.contexts: list[TurnContext] = []
        self._source: tuple[Tree, str] | None = None  # with the ID of the selected node's run
        self._run: Node | None = None
        self._nodes: list[Node] = []
        self._cache: dict[str, tuple[Hashable, TurnContext]] = {}  # with its version, by node ID
        self._is_scale_automatic = True
        self._job_runner = JobRunner(self)
        self.chart, self.table, self.placeholder = ContextChart(), ContextTable(), Placeholder()
        self.title_label, self.note_label = (
            ElidedLabel(role="strong"),
            PlainTextLabel(role="muted", wrap=True),
        )
        self.limit_checkbox = QCheckBox("Scale to the limit")
        self._content_page = QWidget()
        chart_layout = create_vbox(
            create_hbox(self.title_label, None, self.limit_checkbox),
            self.note_label,
            self.chart,
            ContextLegend(),
            margins=(10, 6, 10, 4),
            spacing=4,
        )
        layout = create_vbox(chart_layout, self.table)
        layout.setStretch(0, 5)
        layout.setStretch(1, 3)
        self._content_page.setLayout(layout)
        self._pages = create_stacked_widget(self._content_page, self.placeholder)
        progress_bar = JobProgressBar(self._job_runner, "Measuring the context", self._show_error)
        self.setLayout(create_vbox(self._pages, progress_bar))
        self.setFocusProxy(self.table)

        self.limit_checkbox.clicked.connect(self._use_manual_scale)
        self.chart.bar_activated.connect(self._open_largest_message)
        self.table.row_activated.connect(self._open_largest_message)
        self.table.row_selected.connect(lambda row: workspace.select_node(self.contexts[row].node))
        workspace.tree_opened.connect(self._clear_contexts)
        workspace.node_changed.connect(self._follow_selection)
        workspace.tree_refreshed.connect(self._follow_selection)
        workspace.connection_restored.connect(self._reload_contexts)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_selection()

    def _clear_contexts(self) -> None:
        self._job_runner.cancel_job()
        self._source, self._run, self._nodes, self._cache = None, None, [], {}
        self._is_scale_automatic = True
        self._show_contexts()

    def _reload_contexts(self) -> None:
        self._source = None
        self._follow_selection()

    def _follow_selection(self) -> None:
        tree, node = self._workspace.tree, self._workspace.selected_node
        if not (tree and node and self.isVisible()):
            return
        root = tree.get_nearest_root(node)
        if self._source != (tree, root.id):
            self._source = tree, root.id
            self._job_runner.run_job(
                lambda: _find_model_calls(tree, root),
                lambda nodes: self._load_contexts(tree, nodes),
                self._show_error,
            )
        self._highlight_selection()

    def _load_contexts(self, tree: Tree, nodes: list[Node]) -> None:
        if not (nodes and (session := self._workspace.session)):
            self.placeholder.show_message(
                "chart-column", "No model calls", "This run has not called a model."
            )
            self._pages.setCurrentWidget(self.placeholder)
            return
        self._run, self._nodes = tree.get_nearest_root(nodes[0]), nodes
        versions = {node.id: get_content_version(tree, node) for node in nodes[:MAX_CALL_COUNT]}
        outdated_nodes = [
            tree[node_id]
            for node_id, version in versions.items()
            if node_id not in self._cache or self._cache[node_id][0] != version
        ]

        def add_contexts(contexts: list[TurnContext]) -> None:
            self._cache |= {
                context.node.id: (versions[context.node.id], context) for context in contexts
            }
            self._show_contexts()

        self._show_contexts()
        self._job_runner.run_streaming_job(
            lambda: load_turn_contexts(session, tree, outdated_nodes),
            add_contexts,
            lambda: None,
            self._show_error,
        )

    def _show_contexts(self) -> None:
        nodes = self._nodes[:MAX_CALL_COUNT]
        self.table.contexts = self.contexts = [
            self._cache[node.id][1] for node in nodes if node.id in self._cache
        ]
        usage = prompt_output.find_peak_usage(self.contexts)
        self.limit_checkbox.setVisible(usage is not None)
        if self._is_scale_automatic:
            self.limit_checkbox.setChecked((usage or 0) >= _MIN_USAGE_FOR_LIMIT_SCALE)
        self.title_label.setText(f"Input tokens by turn: {self._run.name}" if self._run else "")
        notes = [
            prompt_output.format_peak_usage(self.contexts),
            prompt_output.CONTEXT_ESTIMATE_NOTE,
        ]
        if len(nodes) < len(self._nodes):
            notes.insert(
                0, f"These are the first {len(nodes):,} of {len(self._nodes):,} model calls."
            )
        self.note_label.setText(" ".join(filter(None, notes)))
        self.chart.show_contexts(
            self.contexts, len(nodes), includes_limit=self.limit_checkbox.isChecked()
        )
        self.table.reset_rows(len(self.contexts))
        self._highlight_selection(scroll=False)
        self._pages.setCurrentWidget(self._content_page)

    def _highlight_selection(self, *, scroll: bool = True) -> None:
        node = self._workspace.selected_node
        rows = (
            row for row, context in enumerate(self.contexts) if node and context.node.id == node.id
        )
        self.chart.selected_index = next(rows, None)
        self.chart.update()
        self.table.highlight_row(self.chart.selected_index, scroll=scroll)

    def _use_manual_scale(self) -> None:
        self._is_scale_automatic = False
        self._show_contexts()

    def _open_largest_message(self, index: int) -> None:
        context = self.contexts[index]
        self._workspace.select_node(context.node)
        largest = context.largest_message
        self.message_requested.emit(context.node.id, largest.message_index if largest else 0)

    def _show_error(self, error: ExplorerError) -> None:
        self.placeholder.show_error("Could not measure the context", error, self._reload_contexts)
        self._pages.setCurrentWidget(self.placeholder)


def _find_model_calls(tree: Tree, root: Node) -> list[Node]:
    """Returns the calls of `root`. Without any, those of the first run below it, or in `tree`."""
    candidates = filter(
        has_prompt, iterate_with_checkpoints([*tree.get_subtree(root), *tree.nodes])
    )
    if not (first_call := next(candidates, None)):
        return []
    return list_own_prompts(tree, root) or list_own_prompts(tree, tree.get_nearest_root(first_call))
