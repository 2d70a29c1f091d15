"""The Spend tab: the selected subtree's cost and tokens. Runs no jobs while hidden."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QSplitter, QWidget

from explorer.analysis.spend_breakdown import (
    TOTAL_KEY,
    ModelCall,
    SpendDimension,
    SpendField,
    SpendGroup,
    sort_entries,
)
from explorer.common.errors import ExplorerError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.common.text import format_count, format_single_line
from explorer.domain.spend import sum_spend
from explorer.presentation import formatting
from explorer.presentation.node_titles import format_qualified_name
from explorer.services.spend import SpendBreakdown, compute_spend_breakdown
from explorer.ui.charts.cost.table import CostTable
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

_SortOrder = tuple[SpendField, bool]  # the field, and whether the order is descending


@dataclass(frozen=True)
class _CostViewState:
    breakdown: SpendBreakdown
    rows: list[SpendGroup]  # the total, then the sorted groups
    selected_group_index: int
    calls: list[ModelCall]  # the sorted calls of the selected group
    selected_call_index: int | None


class CostPane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._job_runner = JobRunner(self)
        self._view_state: _CostViewState | None = None
        # Keeps the subtree displayed while the selected node is one of its calls.
        self._pinned_root_id: str | None = None
        self._is_selecting_call = False
        self._group_key, self._call_key = TOTAL_KEY, ""
        self.title_label, self.summary_label = ElidedLabel(role="strong"), ElidedLabel(role="muted")
        self.notice, self.placeholder = Notice(), Placeholder()
        self.whole_run_button = create_tool_button(
            "list-tree", "Show the whole run", self._show_whole_run, text="Whole run"
        )
        self.group_by_combo = QComboBox()
        self.group_by_combo.setAccessibleName("Group the calls")
        self.group_by_combo.addItems([f"By {dimension}" for dimension in SpendDimension])
        self.group_table, self.call_table = (
            CostTable("Spend"),
            CostTable("Model calls", SpendField.CALL_COUNT),
        )
        self._splitter = splitter = QSplitter(
            Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1
        )
        for table in (self.group_table, self.call_table):
            splitter.addWidget(table)
            table.sort_order_changed.connect(self._load_breakdown)
        splitter.setStretchFactor(1, 1)  # the call table shrinks when the bottom panel opens
        header_items = (
            self.title_label,
            self.summary_label,
            None,
            self.whole_run_button,
            self.group_by_combo,
        )
        self._content_page = QWidget()
        layout = create_vbox(
            create_hbox(*header_items, margins=(10, 3, 6, 3), spacing=8), self.notice, splitter
        )
        layout.setStretchFactor(splitter, 1)
        self._content_page.setLayout(layout)
        self._pages = create_stacked_widget(self.placeholder, self._content_page)
        self.setLayout(
            create_vbox(
                self._pages, JobProgressBar(self._job_runner, "Summing the spend", self._show_error)
            )
        )
        self.setFocusProxy(self.group_table)

        self.group_by_combo.currentIndexChanged.connect(self._load_breakdown)
        self.group_table.entry_selected.connect(self._select_group)
        self.group_table.entry_activated.connect(lambda: self.call_table.setFocus())
        self.call_table.entry_selected.connect(self._select_call)
        self.call_table.entry_activated.connect(
            lambda call: workspace.log_requested.emit(call.node)
        )
        workspace.tree_opened.connect(self._clear_view)
        workspace.tree_refreshed.connect(self._load_breakdown)
        workspace.node_changed.connect(self._handle_node_changed)

    def showEvent(self, event: QShowEvent) -> None:
        self._load_breakdown()

    def _clear_view(self) -> None:
        self._job_runner.cancel_job()
        self._view_state = None
        for table in (self.group_table, self.call_table):
            table.show_entries("", [], sum_spend([]), None)
        self.placeholder.clear_message()
        self._pages.setCurrentWidget(self.placeholder)

    def _handle_node_changed(self) -> None:
        if not self._is_selecting_call:
            self._job_runner.cancel_job()
            self._pinned_root_id, self._call_key = None, ""
            self._load_breakdown()

    def _select_group(self, group: SpendGroup) -> None:
        if group.key != self._group_key:
            self._group_key = group.key
            self.call_table.scrollToTop()
            self._load_breakdown()

    def _select_call(self, call: ModelCall) -> None:
        self._pinned_root_id, self._call_key = (
            self._view_state.breakdown.subtree_root.id if self._view_state else None,
            call.key,
        )
        self._is_selecting_call = True
        self._workspace.select_node(call.node)
        self._is_selecting_call = False
        if self._job_runner.is_busy:  # the pending result would select the previous call
            self._load_breakdown()

    def _show_whole_run(self) -> None:
        if tree := self._workspace.tree:
            self._workspace.select_node(tree.root)

    def _load_breakdown(self) -> None:
        tree, node = self._workspace.tree, self._workspace.selected_node
        if not (tree and node and self.isVisible()):
            return
        subtree_root = (
            tree[self._pinned_root_id]
            if self._pinned_root_id and self._pinned_root_id in tree
            else node
        )
        dimension = list(SpendDimension)[self.group_by_combo.currentIndex()]
        cached = self._view_state.breakdown if self._view_state else None
        group_order = self.group_table.sort_field, self.group_table.is_descending
        call_order = self.call_table.sort_field, self.call_table.is_descending
        group_key, call_key = self._group_key, self._call_key

        def compute_view_state() -> _CostViewState:
            breakdown = compute_spend_breakdown(tree, subtree_root, dimension, cached)
            return _build_view_state(breakdown, group_order, call_order, group_key, call_key)

        job = self._workspace.debounce_load(compute_view_state)
        self._job_runner.run_job(job, self._show_view_state, self._show_error)

    def _show_view_state(self, state: _CostViewState) -> None:
        previous_state, self._view_state = self._view_state, state
        total, group = state.rows[0].spend, state.rows[state.selected_group_index]
        self._group_key = group.key
        tree, subtree_root = state.breakdown.tree, state.breakdown.subtree_root
        is_whole_run = subtree_root.id == tree.root.id
        subtree_name = format_qualified_name(tree, subtree_root)
        if not total.call_count:
            action = None if is_whole_run else ("Show the whole run", self._show_whole_run)
            node_title = format_single_line(subtree_name, 80)
            title = f"No model calls are recorded for “{node_title}”"
            cost = (
                f"Its cost is {formatting.format_cost_with_reasons(total)}."
                if total.is_partial
                else ""
            )
            if owner := tree.get_call_owner(subtree_root):
                owner_name = format_single_line(format_qualified_name(tree, owner), 80)
                title = f"Its model call is counted at “{owner_name}”"
            self.placeholder.show_message("coins", title, cost, action)
            self._pages.setCurrentWidget(self.placeholder)
            return
        self.title_label.setText(format_single_line(subtree_name, 34))
        self.summary_label.setText(
            f"{formatting.format_cost(total)} in {format_count(total.call_count, 'call')}"
        )
        self.whole_run_button.setVisible(not is_whole_run)
        if total.is_partial:
            self.notice.show_message(
                "info",
                "",
                f"The cost is {formatting.format_cost_with_reasons(total)}.",
                tone="warning",
            )
        else:
            self.notice.hide()
        self.group_table.show_entries(
            state.breakdown.dimension.title(), state.rows, total, state.selected_group_index
        )
        title = (
            "All calls"
            if group.key == TOTAL_KEY
            else f"Calls of {format_single_line(group.name, 20)}"
        )
        self.call_table.tree = tree
        self.call_table.show_entries(title, state.calls, total, state.selected_call_index)
        self._pages.setCurrentWidget(self._content_page)
        if not previous_state or len(previous_state.rows) != len(state.rows):
            # The call table gets the height that the group table does not need.
            content_height = (
                self.group_table.verticalHeader().length()
                + self.group_table.horizontalHeader().sizeHint().height()
            )
            group_table_height = min(content_height + 12, self.height() // 2)
            self._splitter.setSizes(
                [
                    group_table_height,
                    max(self._splitter.height() - group_table_height, group_table_height),
                ]
            )

    def _show_error(self, error: ExplorerError) -> None:
        self._clear_view()
        self.placeholder.show_error("Could not sum the spend", error, self._load_breakdown)


def _build_view_state(
    breakdown: SpendBreakdown,
    group_order: _SortOrder,
    call_order: _SortOrder,
    group_key: str,
    call_key: str,
) -> _CostViewState:
    """Sorts both tables, and finds the selected rows by `group_key` and `call_key`."""
    total = breakdown.total
    rows = [total, *sort_entries(breakdown.groups, total.spend, *group_order)]
    group_index = next((index for index, group in enumerate(rows) if group.key == group_key), 0)
    calls = sort_entries(rows[group_index].calls, total.spend, *call_order)
    call_indexes = (
        index for index, call in enumerate(iterate_with_checkpoints(calls)) if call.key == call_key
    )
    call_index = next(call_indexes, None) if call_key else None
    return _CostViewState(breakdown, rows, group_index, calls, call_index)
