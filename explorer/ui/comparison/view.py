"""The Comparison tab: the first differences between two runs, and their aligned trees."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from explorer.analysis.comparison.deltas import compute_spend_delta, find_largest_cost_difference
from explorer.analysis.comparison.divergence import (
    TreeComparison,
    compare_trees,
    select_primary_divergence,
)
from explorer.analysis.comparison.run_alignment import RunAlignment
from explorer.common.errors import ExplorerError
from explorer.common.text import format_single_line
from explorer.domain.comparison import (
    ComparisonFocus,
    DivergenceAspect,
    NodePair,
    PayloadComparison,
)
from explorer.domain.tree import Tree
from explorer.payloads.sides import SideName
from explorer.presentation import formatting
from explorer.presentation.comparison_output import format_payload_coverage, format_spend_delta
from explorer.presentation.ignore_notices import format_ignore_rules
from explorer.presentation.node_titles import format_qualified_name
from explorer.services.comparison import compare_run_contents
from explorer.services.payloads import get_recovery_function, load_payload_pair
from explorer.services.prompts import has_prompt
from explorer.services.session import Session
from explorer.ui.comparison.alignment_table import RunAlignmentTable
from explorer.ui.comparison.call_summaries import CallSummaryLoader
from explorer.ui.comparison.diff_presenter import ComparisonDiffPresenter, NodeComparison
from explorer.ui.comparison.divergence_table import DivergenceTable
from explorer.ui.jobs import JobRunner
from explorer.ui.side_panel import SidePanel
from explorer.ui.widgets.controls import create_hbox, create_stacked_widget, create_vbox
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from explorer.ui.workspace import NodeContext, Workspace

_SIDE_LABELS = ("other run", "this run")


class RunComparisonView(QWidget):
    """The baseline is the left run, and the workspace's tree is the right run."""

    def __init__(
        self,
        workspace: Workspace,
        side_panel: SidePanel,
        diff_presenter: ComparisonDiffPresenter,
        baseline_session: Session,
        baseline_tree: Tree,
    ) -> None:
        super().__init__()
        self._workspace, self._side_panel = workspace, side_panel
        self._diff_presenter = diff_presenter
        self.baseline_session, self.baseline_tree = baseline_session, baseline_tree
        self._tree_comparison: TreeComparison | None = None
        self._payload_comparison = PayloadComparison()
        self.initial_focus: ComparisonFocus | None = None
        self._is_changing_selection = False
        self._can_auto_select = True  # False once the selection has changed
        self.alignment_runner, self.payload_search_runner = JobRunner(self), JobRunner(self)
        self._build_widgets()
        CallSummaryLoader(workspace, self.alignment_table, baseline_session)
        self._update_baseline_label()
        workspace.tree_refreshed.connect(self._refresh_alignment)
        workspace.node_changed.connect(self._handle_selection_change)
        workspace.time_zone_changed.connect(self._update_baseline_label)
        side_panel.diff_pane.ignore_bar.rules_changed.connect(self._restart_payload_search)

    def search_payloads(self) -> None:
        """Starts the job that finds the first payload differences."""
        session = self._workspace.session
        if not session or not self._tree_comparison:
            return
        alignment = self._tree_comparison.alignment
        rules = self._side_panel.diff_pane.ignore_bar.rules
        self.ignore_label.setText(f"Ignored in payloads: {format_ignore_rules(rules)}")
        self.ignore_label.setVisible(bool(rules))

        def show_results(results: list[PayloadComparison]) -> None:
            self._payload_comparison = results[-1]
            self._update_divergence_table()

        self.notice.hide()
        self.payload_search_runner.run_streaming_job(
            lambda: compare_run_contents(self.baseline_session, session, alignment, rules),
            show_results,
            lambda: self._finish_search(alignment),
            lambda error: self._show_search_warning(f"The payloads could not be compared. {error}"),
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_alignment()
        if not event.spontaneous():
            self._show_selected_pair()

    def _restart_payload_search(self) -> None:
        self._payload_comparison = PayloadComparison()
        self._update_divergence_table()
        self.search_payloads()

    def _build_widgets(self) -> None:
        self.baseline_label = ElidedLabel(role="muted")
        self.heading_label = ElidedLabel(role="heading")
        self.cost_change_label = PlainTextLabel(wrap=True)
        self.ignore_label = PlainTextLabel(role="accent", wrap=True)
        self.ignore_label.hide()
        self.differences_only_checkbox = QCheckBox("Tree differences only")
        self.differences_only_checkbox.setAccessibleName("Tree differences only")
        self.differences_only_checkbox.setToolTip(
            "Only the nodes that differ in structure or status"
        )
        self.divergence_table, self.alignment_table = DivergenceTable(), RunAlignmentTable()
        self.notice, self.placeholder = Notice(), Placeholder()
        self.placeholder.show_message("git-compare", "", "Aligning the runs…")
        self._content_stack = create_stacked_widget(self.placeholder, self.alignment_table)
        self.progress_bar = JobProgressBar(self.payload_search_runner, "Comparing payloads")
        layout = create_vbox(
            create_hbox(self.baseline_label, None, margins=(10, 6, 8, 0)),
            create_vbox(self.cost_change_label, self.ignore_label, margins=(10, 2, 8, 0)),
            create_hbox(
                self.heading_label, None, self.differences_only_checkbox, margins=(10, 4, 8, 4)
            ),
            self.divergence_table,
            self.progress_bar,
            create_vbox(self.notice, margins=(8, 3, 8, 3)),
            self._content_stack,
        )
        layout.setStretchFactor(self._content_stack, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.alignment_table)
        self.differences_only_checkbox.toggled.connect(self._apply_filter)
        self.alignment_table.row_selected.connect(
            lambda row: self._select_pair(self.alignment_table.get_node_pair(row))
        )
        self.alignment_table.clicked.connect(self._restore_diff)
        self.alignment_table.row_activated.connect(self._open_log)
        self.divergence_table.row_selected.connect(self._select_divergence)
        self.progress_bar.job_cancelled.connect(
            lambda: self._show_search_warning("Cancelled. Later payloads were not compared.")
        )

    def _update_baseline_label(self) -> None:
        name, tree = self.baseline_tree.root.name, self._workspace.tree
        session = self.baseline_session
        parts = [
            "" if tree and tree.root.name == name else format_single_line(name, 60),
            "" if session is self._workspace.session else session.title,
            formatting.format_run_summary(self.baseline_tree, utc=self._workspace.utc),
        ]
        self.baseline_label.setText("Other run: " + " · ".join(filter(None, parts)))

    def _refresh_alignment(self) -> None:
        """Never cancels a running alignment: refreshes of a live run would starve it."""
        tree = self._workspace.tree
        is_current = self._tree_comparison and self._tree_comparison.alignment.right is tree
        if not tree or is_current or not self.isVisible() or self.alignment_runner.is_busy:
            return
        self.alignment_runner.run_job(
            lambda: compare_trees(RunAlignment(self.baseline_tree, tree)),
            self._show_tree_comparison,
            self._show_alignment_error,
        )

    def _show_tree_comparison(self, comparison: TreeComparison) -> None:
        is_first_result, self._tree_comparison = self._tree_comparison is None, comparison
        table = self.alignment_table
        self._content_stack.setCurrentWidget(table)
        previous_pair = table.current_node_pair
        table.show_alignment(comparison.alignment, self._get_filtered_indexes(comparison))
        pair = table.current_node_pair
        # `ComparisonDiffPresenter` refreshes only the diff of two nodes, not of a right-only node.
        if (
            not self._side_panel.comparison_notice.isHidden()
            and previous_pair
            and pair
            and not previous_pair.left
            and pair.right != previous_pair.right
        ):
            self._show_pair(pair)
        spend_delta = compute_spend_delta(comparison.alignment)
        self.cost_change_label.setText(format_spend_delta(spend_delta))
        self.cost_change_label.setVisible(spend_delta is not None)
        self._update_divergence_table()
        if is_first_result:
            self._show_selected_pair()
            self.search_payloads()
        self._refresh_alignment()

    def _show_alignment_error(self, error: ExplorerError) -> None:
        self._content_stack.setCurrentWidget(self.placeholder)
        self.placeholder.show_error("The runs could not be aligned", error)

    def _get_filtered_indexes(self, comparison: TreeComparison) -> Sequence[int]:
        if self.differences_only_checkbox.isChecked():
            return comparison.differing_indexes
        return range(len(comparison.alignment.pairs))

    def _apply_filter(self) -> None:
        if comparison := self._tree_comparison:
            table = self.alignment_table
            table.show_alignment(comparison.alignment, self._get_filtered_indexes(comparison))
            table.scrollTo(table.currentIndex())

    def _update_divergence_table(self) -> None:
        if not self._tree_comparison:
            return
        alignment, _, tree_divergences = self._tree_comparison
        contents = self._payload_comparison
        content_divergences = [
            replace(divergence, node_pair=pair)
            for divergence in (*contents.divergences, *contents.prompt_divergences)
            if (pair := alignment.find_refreshed_pair(divergence.node_pair))
        ]
        divergences = [*tree_divergences, *content_divergences]
        self.divergence_table.show_divergences(alignment, divergences)
        parts = [
            "" if tree_divergences else "Same structure and statuses",
            "First differences, in execution order" if divergences else "",
        ]
        self.heading_label.setText(" · ".join(filter(None, parts)))

    def _finish_search(self, alignment: RunAlignment) -> None:
        divergences = self.divergence_table.divergences
        coverage = format_payload_coverage(self._payload_comparison)
        if alignment.right.is_unfinished and all(
            divergence.aspect is not DivergenceAspect.FIELD for divergence in divergences
        ):
            message = f"{coverage} This run had not finished when its payloads were compared."
            action = ("Compare again", self.search_payloads)
            self.notice.show_message("info", "", message.strip(), action)
        elif coverage:
            self.notice.show_message("info", "", coverage)
        if self._can_auto_select and self.isVisible():
            self._select_initial_difference()

    def _select_initial_difference(self) -> None:
        """Selects the divergence in `initial_focus`, else the node that explains its cost."""
        assert self._tree_comparison
        divergences, focus = self.divergence_table.divergences, self.initial_focus
        aspects = [divergence.aspect.value for divergence in divergences]
        if focus and focus in aspects:
            self._select_divergence(aspects.index(focus))
        elif focus and (pair := find_largest_cost_difference(self._tree_comparison.alignment)):
            self._explain_pair(pair)
        elif divergences:
            divergence = select_primary_divergence(divergences)
            self._select_divergence(divergences.index(divergence))
            if divergence.is_in_tree and not self._payload_comparison.compared_count:
                self._explain_pair(divergence.node_pair)

    def _explain_pair(self, pair: NodePair) -> None:
        """Shows the prompt or log of `pair`, for a difference that its payloads do not explain.

        The side panel has neither for a left-only node, so it shows the preceding model call.
        """
        assert self._tree_comparison
        if not pair.right:
            earlier_pairs = reversed(self._tree_comparison.alignment.pairs[: pair.index])
            pair = next((old for old in earlier_pairs if old.right and has_prompt(old.right)), pair)
        self._select_pair(pair)
        if pair.right and has_prompt(pair.right):
            self._diff_presenter.show_prompt_tab()
        elif pair.right:
            self._side_panel.show_log_tab()

    def _show_search_warning(self, message: str) -> None:
        self.notice.show_message(
            "triangle-alert", "", message, ("Try again", self.search_payloads), "warning"
        )

    def _select_divergence(self, row: int) -> None:
        divergence = self.divergence_table.divergences[row]
        use_inputs = divergence.is_input if divergence.is_in_payload else None
        self._select_pair(divergence.node_pair, use_inputs)
        self.divergence_table.highlight_row(row)
        if divergence.is_in_payload:
            side = SideName.BEFORE if divergence.is_left_only else SideName.AFTER
            self._side_panel.diff_pane.reveal_pointer(divergence.pointer, side)
        elif divergence.aspect in (DivergenceAspect.MODEL, DivergenceAspect.PROMPT):
            self._diff_presenter.show_prompt_tab()

    def _select_pair(self, pair: NodePair, use_inputs: bool | None = None) -> None:
        """Selects the right node of `pair`, or of its nearest ancestor that has one."""
        self._is_changing_selection, self._can_auto_select = True, False
        self._workspace.select_node(
            next(ancestor.right for ancestor in pair.iterate_to_root() if ancestor.right)
        )
        self._is_changing_selection = False
        self._show_pair(pair, use_inputs)

    def _restore_diff(self) -> None:
        """Displays the current row's diff again if the user closed it with "Close"."""
        pair = self.alignment_table.current_node_pair
        if pair and self._side_panel.comparison_notice.isHidden():
            self._select_pair(pair)

    def _handle_selection_change(self) -> None:
        if not self._is_changing_selection:
            self._can_auto_select = False
            self._show_selected_pair()

    def _show_selected_pair(self) -> None:
        node, comparison = self._workspace.selected_node, self._tree_comparison
        pair = comparison.alignment.get_pair(node) if comparison and node else None
        if pair and self.isVisible():
            self._show_pair(pair)

    def _show_pair(self, pair: NodePair, use_inputs: bool | None = None) -> None:
        session = self._workspace.session
        if not session or not self._tree_comparison:
            return
        tree = self._tree_comparison.alignment.right
        if not self.alignment_table.is_included_by_filter(pair):
            self.differences_only_checkbox.setChecked(False)
        self.alignment_table.reveal_node_pair(pair)
        self.divergence_table.highlight_row(None)
        left = pair.left and NodeContext(self.baseline_session, self.baseline_tree, pair.left)
        if left and pair.right:
            right = NodeContext(session, tree, pair.right)
            self._diff_presenter.show_comparison(
                NodeComparison(left, right, _SIDE_LABELS, "Against the other run"), use_inputs
            )
        else:
            context = left or NodeContext(session, tree, pair.node)
            run_label = "the other run" if left else "this run"
            title = format_single_line(format_qualified_name(context.tree, context.node), 80)
            self._side_panel.show_diff_tab()
            self._side_panel.show_comparison(
                f"Only {run_label} has {title}. This is its own diff.",
                partial(load_payload_pair, *context),
                get_recovery_function(*context),
            )

    def _open_log(self, row: int) -> None:
        if node := self.alignment_table.get_node_pair(row).right:
            self._workspace.log_requested.emit(node)
        else:
            self._workspace.status_message_posted.emit(
                "Only the other run has this node, and its log."
            )
