"""Titles the tree's turns and actions with what they did, loading only the visible rows."""

from collections.abc import Hashable

from PySide6.QtCore import QObject, QTimer

from explorer.domain.transcript.entries import RowSummary
from explorer.presentation.row_summaries import format_row_title
from explorer.presentation.tree_filter import has_summary
from explorer.services.row_summaries import load_row_summaries
from explorer.services.transcripts import get_content_version
from explorer.ui.jobs import JobRunner
from explorer.ui.tree.pane import RunTreePane
from explorer.ui.workspace import Workspace


class RowTitleLoader(QObject):
    """A title starts as the node's name, and its loaded summary only extends it."""

    def __init__(self, workspace: Workspace, pane: RunTreePane) -> None:
        super().__init__(pane)
        self._workspace, self._pane = workspace, pane
        self._versions: dict[str, Hashable] = {}  # of each loaded title, by node ID
        self._job_runner = JobRunner(self)
        pane.view.row_tracker.visible_rows_changed.connect(self._load_visible_titles)
        workspace.connection_restored.connect(self._load_visible_titles)
        workspace.tree_opened.connect(self._clear_titles)

    def _clear_titles(self) -> None:
        self._job_runner.cancel_job()
        self._versions, self._pane.model.loaded_titles = {}, {}
        QTimer.singleShot(20, self, self._load_visible_titles)  # after the tree's first paint

    def _load_visible_titles(self) -> None:
        """Never cancels a running batch, which would discard a connection."""
        session, item_cache = self._workspace.session, self._pane.model.item_cache
        if not (session and item_cache) or self._job_runner.is_busy:
            return
        tree = item_cache.tree
        versions = {
            node.id: version
            for node in self._pane.view.list_visible_nodes()
            if has_summary(node)
            and (version := get_content_version(tree, node)) != self._versions.get(node.id)
        }

        def show_titles(summaries: list[RowSummary]) -> None:
            self._versions |= versions
            self._pane.model.loaded_titles |= {
                summary.node.id: format_row_title(tree, summary) for summary in summaries
            }
            self._pane.view.viewport().update()
            self._load_visible_titles()

        if nodes := [tree[node_id] for node_id in versions]:
            # After an error the rows keep their pending titles, until the next scroll or refresh.
            self._job_runner.run_job(
                lambda: load_row_summaries(session, tree, nodes), show_titles, lambda _: None
            )
