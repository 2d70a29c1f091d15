"""What must hold in the window between any two events."""

from collections import Counter, defaultdict

from explorer.presentation.node_titles import format_qualified_name
from explorer.ui.logs.tab import LogTab
from explorer.ui.tree.model import get_node_at_index
from tests.ui.stress import overview_checks


class InvariantChecker:
    """`check_counts` counts, by pane, the checks during which that pane had content."""

    def __init__(self, workbench):
        self._workbench, self._workspace = workbench, workbench.workspace
        self.check_counts = Counter()
        # Includes deleted nodes, which a pane may display until it has reloaded.
        self._node_ids_by_root_id = defaultdict(set)
        self._record_node_ids()
        self._workspace.tree_opened.connect(self._record_node_ids)
        self._workspace.tree_refreshed.connect(self._record_node_ids)
        self._header_node_id = self._workspace.tree.root.id
        header_pane = workbench.run_pane.header
        show_header = header_pane._show_header

        def record_and_show_header(header):  # the pane keeps only the texts
            self._header_node_id = header.node.id
            show_header(header)

        header_pane._show_header = record_and_show_header

    def check_window(self):
        """Asserts that every pane displays the open run, the selected node, or nothing."""
        tree, node = self._workspace.tree, self._workspace.selected_node
        checks = {"overview": self._check_overview}
        if tree:
            self._check_side_panel(tree, node)
            self._check_run_views(tree, node)
            checks |= {
                "transcript": self._check_transcript,
                "prompt diff": self._check_prompt_diff,
                "context": self._check_context,
                "header": self._check_header,
                "findings": self._check_findings,
                "log": self._check_log,
            }
        else:
            self._check_empty_window()
        self.check_counts.update(name for name, check in checks.items() if check(tree, node))

    def _record_node_ids(self):
        if tree := self._workspace.tree:
            self._node_ids_by_root_id[tree.root.id].update(node.id for node in tree.nodes)

    def _assert_nodes_in_run(self, nodes, tree):
        assert {node.id for node in nodes} <= self._node_ids_by_root_id[tree.root.id]

    def _check_empty_window(self):
        workbench, feature = self._workbench, self._workbench.transcript_feature
        side_panel = workbench.side_panel
        assert not self._workspace.selected_node
        assert not side_panel.diff_pane.payload_pair
        assert not workbench.tree_pane.model.item_cache
        assert not side_panel.details_tab.pane.view.document
        assert not side_panel.log_pane.log_tab.log
        assert not feature.transcript_tab.pane.content.rows
        assert not feature.context_tab.pane.contexts
        assert not feature.prompt_tab.pane.content
        assert not workbench.run_pane.header.findings_row.bar.buttons

    def _check_side_panel(self, tree, node):
        side_panel = self._workbench.side_panel
        assert tree[node.id] is node
        assert side_panel.title_label.text() == format_qualified_name(tree, node)
        if side_panel.diff_pane.payload_pair and side_panel.comparison_notice.isHidden():
            assert side_panel.diff_pane.payload_pair.node_id == node.id
        if details := side_panel.details_tab.pane.view.document:
            assert dict(details.fields)["ID"] == node.id

    def _check_run_views(self, tree, node):
        workbench = self._workbench
        assert workbench.run_pane.title_label.text() == tree.root.name
        current_node = get_node_at_index(workbench.tree_pane.view.currentIndex())
        assert current_node is None or current_node.id == node.id
        for log_tab in workbench.bottom_panel.findChildren(LogTab):
            assert not log_tab.log or log_tab.log.node.id == log_tab.node.id

        view_states = [workbench.tree_pane.model.item_cache]
        if iterations_tab := workbench.iterations_feature.tab:
            view_states.append(table := iterations_tab.view.table)
            assert not table or table.loop.id == iterations_tab.loop_id
        if workbench.charts_feature.graph_tab.isVisible():
            view_states.append(workbench.charts_feature.graph_tab.pane.canvas.scene)
        if workbench.charts_feature.cost_tab.isVisible():
            cost_state = workbench.charts_feature.cost_tab.pane._view_state
            view_states.append(cost_state and cost_state.breakdown)
        assert {state.tree.root.id for state in view_states if state} == {tree.root.id}
        comparison = workbench.comparison_feature.run_controller.view
        if comparison and comparison.alignment_table.run_alignment:
            assert comparison.alignment_table.run_alignment.right.root.id == tree.root.id
        history = workbench.bottom_panel.get_tab("history")
        if history and history.table.model().rowCount():
            assert history._tree.root.id == tree.root.id

    # Each of the following returns whether its pane had content.

    def _check_transcript(self, tree, node):
        pane = self._workbench.transcript_feature.transcript_tab.pane
        if not (pane.isVisible() and (rows := pane.content.rows)):
            return False
        root_ids = {row.tree.root.id for row in rows}
        is_conversation = rows[0].title_card is not None
        assert tree.root.id in root_ids if is_conversation else root_ids == {tree.root.id}
        return True

    def _check_prompt_diff(self, tree, node):
        pane = self._workbench.transcript_feature.prompt_tab.pane
        if not (pane.isVisible() and pane.content) or pane._update_timer.isActive():
            return False
        comparison = self._workbench.comparison_feature.diff_presenter.current_comparison
        assert pane.content.diff.after.node.id == (comparison.right.node if comparison else node).id
        return True

    def _check_context(self, tree, node):
        pane = self._workbench.transcript_feature.context_tab.pane
        if not (pane.chart.isVisible() and pane.contexts):
            return False
        self._assert_nodes_in_run((context.node for context in pane.contexts), tree)
        node_ids = [context.node.id for context in pane.contexts]
        selected_index = node_ids.index(node.id) if node.id in node_ids else None
        assert pane.chart.selected_index == selected_index
        return True

    def _check_header(self, tree, node):
        header = self._workbench.run_pane.header
        rows = (header.origin_row, header.request_row, header.answer_row)
        if all(row.label.text().startswith(("Loading…", "Could not load.")) for row in rows):
            return False
        assert self._header_node_id == tree.root.id
        return True

    def _check_findings(self, tree, node):
        findings_row = self._workbench.run_pane.header.findings_row
        assert len(findings_row.bar.buttons) == len(findings_row._findings)
        for finding in findings_row._findings:
            self._assert_nodes_in_run(finding.nodes, tree)
        return bool(findings_row._findings)

    def _check_log(self, tree, node):
        log_tab = self._workbench.side_panel.log_pane.log_tab
        if not (log_tab.isVisible() and log_tab.log):
            return False
        assert log_tab.log.node.id == node.id
        return True

    def _check_overview(self, tree, node):
        if not (pane := self._workbench.overview_feature.visible_pane):
            return False
        assert not pane.context.snapshot or pane.context.snapshot.session is self._workspace.session
        overview_checks.assert_controls_match_filter(pane)
        if is_settled := overview_checks.has_settled_results(pane):
            overview_checks.assert_views_agree(pane)
        return is_settled
