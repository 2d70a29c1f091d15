"""Loads the arguments and results of the actions in the alignment table's visible rows."""

from PySide6.QtCore import QObject

from explorer.domain.nodes import Node
from explorer.presentation.row_summaries import format_row_summary
from explorer.services.row_summaries import load_row_summaries
from explorer.services.session import Session
from explorer.ui.comparison.alignment_table import (
    LEFT_RUN_COLUMN,
    RIGHT_RUN_COLUMN,
    RunAlignmentTable,
)
from explorer.ui.jobs import JobRunner
from explorer.ui.workspace import Workspace


class CallSummaryLoader(QObject):
    def __init__(
        self, workspace: Workspace, table: RunAlignmentTable, baseline_session: Session
    ) -> None:
        super().__init__(table)
        self._workspace, self._table = workspace, table
        self._baseline_session = baseline_session
        self._loaded_nodes: dict[tuple[int, str], Node] = {}  # by column and node ID
        self._job_runner = JobRunner(self)
        table.row_tracker.visible_rows_changed.connect(self._load_visible_summaries)

    def _load_visible_summaries(self) -> None:
        """Loads one column at a time. After an error, the next scroll tries again."""
        table, session = self._table, self._workspace.session
        if not (session and table.run_alignment) or self._job_runner.is_busy:
            return
        pairs = [table.get_node_pair(row.row()) for row in table.row_tracker.get_visible_indexes()]
        for column in (RIGHT_RUN_COLUMN, LEFT_RUN_COLUMN):
            nodes = [
                node
                for pair in pairs
                if (node := table.get_side(pair, column)[1])
                and node.type == "action"
                and self._loaded_nodes.get((column, node.id)) != node
            ]
            if nodes:
                is_baseline = column == LEFT_RUN_COLUMN
                self._load_column(column, self._baseline_session if is_baseline else session, nodes)
                return
        table.fit_visible_rows()

    def _load_column(self, column: int, session: Session, nodes: list[Node]) -> None:
        tree, _ = self._table.get_side(self._table.get_node_pair(0), column)

        def load_texts() -> dict[tuple[int, str], str]:
            return {
                (column, row.node.id): format_row_summary(row)
                .removeprefix(row.calls[0].name)
                .strip()
                for row in load_row_summaries(session, tree, nodes)
            }

        def show_texts(texts: dict[tuple[int, str], str]) -> None:
            self._loaded_nodes |= {(column, node.id): node for node in nodes}
            self._table.call_summaries |= texts
            self._load_visible_summaries()

        self._job_runner.run_job(load_texts, show_texts, lambda _: None)
