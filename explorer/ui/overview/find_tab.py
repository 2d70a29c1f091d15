"""The runs that contain the text of the toolbar's Find box, listed as they are found."""

from collections.abc import Callable, Hashable
from datetime import datetime
from enum import IntEnum
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ExplorerError
from explorer.common.text import format_count, format_single_line
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.find import (
    DEFAULT_RUN_LIMIT,
    FindGap,
    FindGapReason,
    FindResult,
    RunField,
    RunMatch,
)
from explorer.domain.overview.periods import DAY
from explorer.presentation.overview import find_output
from explorer.presentation.overview.labels import format_sync_time
from explorer.services.overview.exports import TableExport
from explorer.services.overview.find import find_runs
from explorer.services.overview.sync import IndexSnapshot
from explorer.ui import theme
from explorer.ui.jobs import JobRunner
from explorer.ui.overview import cells
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.table import Cell, OverviewTable
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.controls import create_vbox
from explorer.ui.widgets.item_views import draw_text_segments
from explorer.ui.widgets.labels import ElidedLabel, format_tooltip
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice
from explorer.ui.widgets.virtual_table import TableColumnSpec

_SCOPE_HINT = (
    "A user's name or e-mail, an external reference, or text in a request, answer, error, "
    "payload, parameter or message."
)
_EXTENDED_PERIOD_DURATION = 30 * DAY
_MAX_PREFIX_LENGTH = 20
_LIMIT_FACTOR = 10
# A match in one of these identifies the run rather than a node of it.
_IDENTIFYING_FIELDS = frozenset(RunField) - {RunField.ANSWER}


class FindColumn(IntEnum):
    STARTED, NAME, USER, FAILURES, STATUS, WHERE, TEXT, NODES = range(8)


_COLUMN_SPECS = (
    TableColumnSpec("Started", 20, tooltip="In the order found, until the search ends"),
    TableColumnSpec("Run", 25),
    TableColumnSpec("User", 16),
    TableColumnSpec("Failures", 9, True),
    TableColumnSpec("Status", 14),
    TableColumnSpec("Where", 24),
    TableColumnSpec("Text", tooltip="Secrets are masked"),
    TableColumnSpec("Nodes", 8, True, "The number of nodes that contain the text"),
)


class _MatchTable(OverviewTable):
    """Has a row for each run, and highlights its first hit."""

    def __init__(self, get_cell: Callable[[int, int], Cell]) -> None:
        super().__init__("Runs that match", _COLUMN_SPECS, get_cell)
        self.rows: list[list[RunMatch]] = []

    def draw_cell(self, painter: QPainter, area: QRect, row: int, column: int) -> None:
        super().draw_cell(painter, area, row, column)
        if column == FindColumn.TEXT:
            prefix, text, suffix, _ = self.rows[row][0].hit
            if len(prefix) > _MAX_PREFIX_LENGTH:
                prefix = f"…{prefix[-_MAX_PREFIX_LENGTH:]}"
            prefix, text, suffix = map(format_single_line, (prefix, text, suffix))
            left, width = map(painter.fontMetrics().horizontalAdvance, (prefix, text))
            highlight = QRect(area.left() + left, area.top() + 4, width, area.height() - 8)
            painter.fillRect(highlight.intersected(area), theme.get_tint_color("warning", 0.4))
            draw_text_segments(painter, area, [(prefix + text + suffix, "text")])

    def get_cell_text(self, row: int, column: int) -> str:
        if column == FindColumn.TEXT:
            return "".join(self.rows[row][0].hit[:3])
        return super().get_cell_text(row, column)


class FindTab(OverviewView[IndexSnapshot]):
    """The view's query only hands over the snapshot; `search_runner` streams the results."""

    def __init__(self, context: OverviewContext) -> None:
        super().__init__(context)
        self.search_runner = JobRunner(self)
        self.table, self.notice = _MatchTable(self._get_cell), Notice()
        self.gap_label = ElidedLabel(role="muted")
        footer = create_vbox(self.gap_label, margins=(8, 4, 8, 4))
        self.progress_bar = JobProgressBar(self.search_runner, "Searching")
        self._matches_by_run_id: dict[str, list[RunMatch]] = {}
        self._gaps: list[FindGap] = []
        self._search_key: Hashable = None
        self._searched_sync_time: datetime | None = None
        self._is_finished = False
        self._run_limit = DEFAULT_RUN_LIMIT
        header, content = QWidget(), QWidget()
        header.setLayout(create_vbox(self.progress_bar, self.notice))
        content.setLayout(create_vbox(self.table, footer))
        content.setFocusProxy(self.table)
        self.set_content(content, header)
        self.table.cell_activated.connect(self._open_run)
        self.progress_bar.job_cancelled.connect(self._show_interruption)
        context.changed.connect(self._cancel_obsolete_search)

    @property
    def _is_limited(self) -> bool:
        return any(gap.reason is FindGapReason.LIMIT_REACHED for gap in self._gaps)

    def get_query_options(self) -> Hashable:
        return self.context.state.find_text

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], IndexSnapshot]:
        return lambda: snapshot

    def show_result(self, result: IndexSnapshot) -> None:
        context, text = self.context, self.context.state.find_text
        if not text:
            title = "Type in the Find box at the top, and press Enter"
            self.show_placeholder().show_message("text-search", title, _SCOPE_HINT)
            return
        if not result.covers(context.filter.period):
            self.show_index_required("The search starts when the period is indexed.")
            return
        if self._search_key is None:
            self._search_key, self._is_finished = self._get_search_key(), False
            self._matches_by_run_id, self._gaps = {}, []
            self._searched_sync_time = result.synced_at
            session = result.session.with_masking()
            self.search_runner.run_streaming_job(
                partial(find_runs, session, result, context.filter, text, self._run_limit),
                self._add_results,
                self._finish_search,
                self._show_interruption,
            )
        self._show_matches()

    def create_export(self) -> TableExport | None:
        objects = [find_output.build_match_json(match) for row in self.table.rows for match in row]
        return TableExport.from_objects(find_output.FIND_CSV_COLUMNS, objects)

    def _get_search_key(self) -> Hashable:
        """Is unchanged by an automatic refresh, which would otherwise discard the matches."""
        context, state = self.context, self.context.state
        options = (state.criteria, state.period_choice, state.find_text)
        return context.snapshot and (context.requested_sync_time, options)

    def _cancel_obsolete_search(self) -> None:
        if self._search_key and self._search_key != self._get_search_key():
            self._run_limit = DEFAULT_RUN_LIMIT
            self._discard_search()

    def _discard_search(self) -> None:
        self.search_runner.cancel_job()
        self._search_key = None
        self.notice.hide()

    def _restart_search(self) -> None:
        self._discard_search()
        self.reload_result()

    def _raise_limit(self) -> None:
        self._run_limit *= _LIMIT_FACTOR
        self._restart_search()

    def _add_results(self, results: list[FindResult]) -> None:
        for result in results:
            if isinstance(result, FindGap):
                self._gaps.append(result)
            else:
                self._matches_by_run_id.setdefault(result.run.id, []).append(result)
        self._show_matches()

    def _finish_search(self) -> None:
        self._is_finished = True
        if self._is_limited:
            detail = f"The search stopped at {format_count(self._run_limit, 'run')}. More match."
            action = (f"Find up to {self._run_limit * _LIMIT_FACTOR:,}", self._raise_limit)
            self.notice.show_message("info", "", detail, action)
        self._sort_matches()

    def _sort_matches(self) -> None:
        """Orders the runs newest first, keeping the selected one."""
        index = self.table.currentIndex()
        selected_matches = self.table.rows[index.row()] if index.isValid() else None
        rows = sorted(
            self._matches_by_run_id.values(), key=lambda row: row[0].run.started, reverse=True
        )
        self._matches_by_run_id = {row[0].run.id: row for row in rows}
        self._show_matches()
        if selected_matches and selected_matches in rows:
            self.table.highlight_row(rows.index(selected_matches), column=index.column())

    def _show_interruption(self, error: ExplorerError | None = None) -> None:
        detail = f"{error or 'Cancelled.'} Some runs were not searched."
        action = ("Search again", self._restart_search)
        self.notice.show_message("info", "", detail, action, "bad" if error else "warning")
        self._sort_matches()

    def _show_matches(self) -> None:
        """Only appends rows during a search, so that none moves under the pointer."""
        rows, shown_count = list(self._matches_by_run_id.values()), len(self.table.rows)
        is_extended = all(old is new for old, new in zip(self.table.rows, rows, strict=False))
        self.table.rows = rows
        if is_extended and len(rows) >= shown_count:
            self.table.append_rows(len(rows) - shown_count)
            self.table.viewport().update()
        else:
            self.table.reset_rows(len(rows))
        newer_runs = self._describe_newer_runs()
        labels = " · ".join(
            [*newer_runs, *(find_output.describe_gap(gap)[0] for gap in self._gaps)]
        )
        details = "\n".join([*newer_runs, *map(find_output.format_gap, self._gaps)])
        self.gap_label.setText(labels and f"Not searched: {labels}")
        self.gap_label.setToolTip(format_tooltip(details))
        self.is_result_complete = self._is_finished
        if rows or not self._is_finished:
            self.show_content()
            self.set_summary("The first " * self._is_limited + format_count(len(rows), "run"))
            return
        extend_period = partial(
            self.context.update_state, fixed_period=None, recent_duration=_EXTENDED_PERIOD_DURATION
        )
        is_short = self.context.filter.period.duration < _EXTENDED_PERIOD_DURATION
        self.show_placeholder().show_message(
            "text-search",
            "No matches in the selected runs",
            details and f"Not searched:\n{details}",
            ("Search the last 30 days", extend_period) if is_short else None,
        )

    def _describe_newer_runs(self) -> list[str]:
        """Returns one label if the index was refreshed after the search started, else none."""
        snapshot, sync_time = self.context.snapshot, self._searched_sync_time
        if not (snapshot and sync_time) or snapshot.synced_at == sync_time:
            return []
        time_text = format_sync_time(sync_time, utc=self.context.workspace.utc)
        return [f"Runs after {time_text} (Refresh searches again)"]

    def _open_run(self, row: int, _: int) -> None:
        match, context = self.table.rows[row][0], self.context
        if match.location in _IDENTIFYING_FIELDS:
            context.open_node(match.run.failed_node_id or match.node_id)
        else:
            text = context.state.find_text
            context.open_node(match.node_id, lambda _: context.search_requested.emit(text))

    def _get_cell(self, row: int, column: int) -> Cell:
        matches, utc = self.table.rows[row], self.context.workspace.utc
        match, run, snapshot = matches[0], matches[0].run, self.context.snapshot
        match column:
            case FindColumn.STARTED:
                return cells.create_time_cell(run.started, utc=utc, has_seconds=True)
            case FindColumn.NAME:
                return cells.create_run_name_cell(run)
            case FindColumn.USER:
                return Cell(run.user)
            case FindColumn.FAILURES:
                return cells.create_failure_count_cell(run)
            case FindColumn.STATUS:
                return cells.create_run_status_cell(run, snapshot.now if snapshot else None)
            case FindColumn.WHERE:
                text = find_output.format_location(match)
                return Cell(text if match.node_id == run.id else f"{text}: {match.node_title}")
            case FindColumn.NODES:
                return Cell(f"{len(matches):,}")
        return Cell()  # `_MatchTable` draws the hit
