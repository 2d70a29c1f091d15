"""The tree's Changes column, and the filter that hides unchanged nodes."""

from PySide6.QtCore import QObject, QRect
from PySide6.QtGui import QPainter

from explorer.common.errors import ExplorerError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.change_counts import CountKind, NodeChangeCounts
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.status import UNSTARTED_STATUSES
from explorer.domain.tree import Tree
from explorer.payloads.diff.changes import ChangeCounts
from explorer.presentation import formatting
from explorer.presentation.change_count_notes import format_change_count_note
from explorer.presentation.payload_notices import format_change_counts
from explorer.services.tracing import count_node_changes
from explorer.ui import theme
from explorer.ui.diff.spans import build_count_spans
from explorer.ui.jobs import JobRunner
from explorer.ui.tree.columns import ColumnId, RunTreeColumn
from explorer.ui.tree.pane import RunTreePane
from explorer.ui.widgets.item_views import TextSegments, draw_text_segments
from explorer.ui.widgets.status_widgets import JobProgressBar
from explorer.ui.workspace import Workspace


class ChangesColumn(QObject):
    """Loads payloads for visible rows only, until `hide_unchanged_nodes` is called."""

    def __init__(self, workspace: Workspace, pane: RunTreePane) -> None:
        super().__init__(pane)
        self._workspace, self._pane, view = workspace, pane, pane.view
        self._counts_by_node_id: dict[str, NodeChangeCounts] = {}
        self._error_message = ""
        self._visible_rows_runner, self._all_rows_runner = JobRunner(self), JobRunner(self)
        self.column_index = view.add_column(
            RunTreeColumn(
                ColumnId.CHANGES, 10, 4, self._format_cell, self._draw_cell, self._format_tooltip
            )
        )
        self.progress_bar = JobProgressBar(self._all_rows_runner, "Reading what each node changed")
        if layout := pane.layout():
            layout.addWidget(self.progress_bar)
        view.row_tracker.visible_rows_changed.connect(self._load_visible_counts)
        for signal in (view.header().sectionResized, workspace.connection_restored):
            signal.connect(view.row_tracker.schedule_update)
        workspace.tree_opened.connect(self._clear_cache)

    def hide_unchanged_nodes(self) -> None:
        session, tree = self._workspace.session, self._workspace.tree
        if session and tree:
            self._all_rows_runner.run_streaming_job(
                lambda: count_node_changes(
                    session,
                    tree,
                    [*filter(self._needs_change_counts, iterate_with_checkpoints(tree.nodes))],
                ),
                self._cache_counts,
                lambda: self._pane.set_node_filter("Changed, or unknown", self._may_have_changed),
                lambda error: self._workspace.status_message_posted.emit(
                    f"Nothing was hidden. {error}"
                ),
            )

    def _get_cached_counts(self, node: Node) -> NodeChangeCounts | None:
        """Returns None if `node` has not been counted since its row last changed."""
        result = self._counts_by_node_id.get(node.id)
        return result if result and (result.node is node or result.node == node) else None

    def _needs_change_counts(self, node: Node) -> bool:
        return node.kind is not NodeKind.GRAPH and self._get_cached_counts(node) is None

    def _may_have_changed(self, node: Node) -> bool:
        result = self._get_cached_counts(node)
        if result is None:
            return True
        return result.kind is not CountKind.NO_PAYLOAD and result.counts != ChangeCounts()

    def _load_visible_counts(self) -> None:
        """Never cancels a running batch, which would discard a connection or a worker process."""
        session, view = self._workspace.session, self._pane.view
        item_cache = self._pane.model.item_cache
        if (
            not (session and item_cache)
            or self._visible_rows_runner.is_busy
            or view.isColumnHidden(self.column_index)
        ):
            return
        if nodes := list(filter(self._needs_change_counts, view.list_visible_nodes())):
            self._visible_rows_runner.run_streaming_job(
                lambda: count_node_changes(session, item_cache.tree, nodes),
                self._cache_counts,
                view.row_tracker.schedule_update,
                self._show_error,
            )

    def _cache_counts(self, batch: list[NodeChangeCounts]) -> None:
        self._error_message = ""
        self._counts_by_node_id.update((result.node.id, result) for result in batch)
        self._pane.view.viewport().update()

    def _show_error(self, error: ExplorerError) -> None:
        self._error_message = str(error)
        self._pane.view.viewport().update()

    def _clear_cache(self) -> None:
        self._visible_rows_runner.cancel_job()
        self._all_rows_runner.cancel_job()
        self._counts_by_node_id, self._error_message = {}, ""

    def _build_segments(self, node: Node) -> TextSegments:
        result = self._get_cached_counts(node)
        if node.kind is NodeKind.GRAPH:
            return []
        if result is None:
            return [("not read", "bad")] if self._error_message else [("…", "muted")]
        if result.kind is CountKind.UNRELATED_SIDES:
            return [("in/out", "muted")]
        if result.counts is None:
            is_empty = result.kind in (CountKind.NO_PAYLOAD, CountKind.NOT_RUN)
            return (
                []
                if is_empty or node.status in UNSTARTED_STATUSES
                else [(formatting.UNKNOWN, "muted")]
            )
        if not any(result.counts):
            return [("workflow" if result.kind is CountKind.SUBMITTING_RUN else "none", "muted")]
        # These sides are two documents, not two states of one payload.
        is_muted = node.kind is NodeKind.ITERATION or result.kind is CountKind.CONTRIBUTION
        spans = build_count_spans(result.counts)
        return [(span.text.strip(), "muted" if is_muted else span.color_role) for span in spans]

    def _format_cell(self, _: Tree, node: Node) -> str:
        return " ".join(text for text, _ in self._build_segments(node))

    def _format_tooltip(self, _: Tree, node: Node) -> str:
        if result := self._get_cached_counts(node):
            note = format_change_count_note(result)
            if result.counts is None or (note and not any(result.counts)):
                return note
            return ". ".join(filter(None, [format_change_counts(result.counts), note]))
        return (
            f"Not read yet. {self._error_message}".strip()
            if self._needs_change_counts(node)
            else ""
        )

    def _draw_cell(self, painter: QPainter, rect: QRect, _: Tree, node: Node) -> None:
        painter.setFont(theme.get_tabular_font())
        segments = self._build_segments(node)
        width = painter.fontMetrics().horizontalAdvance("  ".join(text for text, _ in segments))
        if width > rect.width() and len(segments) > 1:  # an elided count would imply zero
            segments = [("".join(text for text, _ in segments), "text")]
        draw_text_segments(painter, rect, segments, align_right=True)
