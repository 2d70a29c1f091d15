"""The run table. It holds only the pages near the visible rows, so any row count is smooth."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from datetime import datetime
from enum import IntEnum
from functools import partial

from explorer.analysis.overview.responsible_node import find_responsible_node
from explorer.common.text import format_count
from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.domain.overview.records import RunRecord
from explorer.domain.overview.results import RunPage
from explorer.domain.transcript.header import Request
from explorer.presentation import formatting
from explorer.presentation.overview import run_table_output
from explorer.presentation.transcript_blocks import format_gap
from explorer.services.overview.exports import TableExport, create_run_export
from explorer.services.overview.queries import RUN_PAGE_SIZE, get_run_page
from explorer.services.overview.requests import load_run_requests
from explorer.services.overview.sync import IndexSnapshot
from explorer.ui.jobs import JobRunner
from explorer.ui.overview import cells
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.state import TableSort
from explorer.ui.overview.table import Cell, OverviewTable
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.item_views import VisibleRowTracker
from explorer.ui.widgets.virtual_table import TableColumnSpec

_MAX_CACHED_PAGES = 20
_MAX_CACHED_REQUESTS = 5_000
_PREFETCH_ROW_COUNT = RUN_PAGE_SIZE // 2


class RunColumn(IntEnum):
    STARTED, NAME, USER, REQUEST, DURATION, COST, FAILURES, STATUS, ERROR = range(9)


_COLUMN_SPECS = (
    TableColumnSpec("Started", 20),
    TableColumnSpec("Run", tooltip="Its name, followed by its agent if that differs"),
    TableColumnSpec("User", 15),
    TableColumnSpec("Request"),
    TableColumnSpec("Time", 11, True),
    TableColumnSpec("Cost", 12, True, "Of the run's whole tree"),
    TableColumnSpec("Failures", 9, True, "Root causes, also inside a completed run"),
    TableColumnSpec("Status", 14),
    TableColumnSpec("Error"),
)
_COLUMN_BY_SORT = {
    RunSort.STARTED: RunColumn.STARTED,
    RunSort.DURATION: RunColumn.DURATION,
    RunSort.COST: RunColumn.COST,
    RunSort.FAILURES: RunColumn.FAILURES,
}
_SORT_BY_COLUMN: dict[int, RunSort] = {column: sort for sort, column in _COLUMN_BY_SORT.items()}


class RunsTab(OverviewView[RunPage]):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__(context)
        self.table = OverviewTable("Runs", _COLUMN_SPECS, self._get_cell, _SORT_BY_COLUMN)
        self._page_runner, self._request_runner = JobRunner(self), JobRunner(self)
        self._pages: dict[int, RunPage] = {}  # by offset, oldest first
        self._requests: dict[str, Request] = {}  # by run ID
        # Each pair is of the latest query, and of the displayed rows.
        self._queried_loader: Callable[..., RunPage] | None = None
        self._load_page: Callable[..., RunPage] | None = None
        self._queried_order: Hashable = None
        self._displayed_order: Hashable = None
        self.row_tracker = VisibleRowTracker(self.table)
        self.set_content(self.table)
        self.row_tracker.visible_rows_changed.connect(self._load_missing_page)
        self.row_tracker.visible_rows_changed.connect(self._load_visible_requests)
        self.table.verticalScrollBar().valueChanged.connect(self._load_missing_page)
        self.table.cell_activated.connect(self._open_run)
        self.table.sort_requested.connect(self._set_sort)
        context.workspace.database_changed.connect(self._clear_requests)

    def get_run(self, row: int) -> RunRecord | None:
        """Returns None if the page of `row` is not loaded."""
        page = self._pages.get(_get_page_offset(row))
        return page.runs[row - page.offset] if page and row - page.offset < len(page.runs) else None

    def get_query_options(self) -> Hashable:
        return self.context.state.run_sort, self.context.state.is_descending

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], RunPage]:
        state = self.context.state
        self.table.show_sort(TableSort(_COLUMN_BY_SORT[state.run_sort], state.is_descending))
        self._queried_order = (state.criteria, state.period_choice, self.get_query_options())
        self._queried_loader = partial(
            get_run_page,
            snapshot,
            overview_filter,
            state.run_sort,
            is_descending=state.is_descending,
        )
        is_same_order = self._queried_order == self._displayed_order
        top_row = max(0, self.table.rowAt(0)) if is_same_order else 0
        limit = RUN_PAGE_SIZE * (
            2 if top_row else 1
        )  # new runs may shift the top row to the next page
        return partial(self._queried_loader, offset=_get_page_offset(top_row), limit=limit)

    def show_result(self, result: RunPage) -> None:
        self._page_runner.cancel_job()
        current_index, top_row = self.table.currentIndex(), self.table.rowAt(0)
        selected_run, top_run = self.get_run(current_index.row()), self.get_run(top_row)
        self._pages, self._load_page = _split_pages(result), self._queried_loader
        rows_by_id = {run.id: row for row, run in enumerate(result.runs, result.offset)}
        self.table.reset_rows(result.total_count)
        self.table.setColumnHidden(RunColumn.ERROR, not self._has_errors(result))
        if self._displayed_order != self._queried_order:
            self._displayed_order = self._queried_order
            self.table.scrollToTop()
        elif top_row and top_run and top_run.id in rows_by_id:
            self.table.verticalScrollBar().setValue(rows_by_id[top_run.id])
        if selected_run and selected_run.id in rows_by_id:
            self.table.highlight_row(
                rows_by_id[selected_run.id], column=current_index.column(), scroll=False
            )
        self.set_summary(format_count(result.total_count, "run"))
        if not result.total_count:
            self.show_empty_state("runs")
        self._load_missing_page()

    def create_export(self) -> TableExport | None:
        snapshot, state = self.context.snapshot, self.context.state
        if snapshot is None:
            return None
        return create_run_export(
            snapshot, self.context.filter, state.run_sort, is_descending=state.is_descending
        )

    def _has_errors(self, page: RunPage) -> bool:
        is_failure_group = self.context.filter.failure_group is not None
        return is_failure_group or any(run.error for run in page.runs)

    def _set_sort(self, sort: TableSort) -> None:
        self.context.update_state(
            run_sort=_SORT_BY_COLUMN[sort.column], is_descending=sort.is_descending
        )

    def _open_run(self, row: int, column: int) -> None:
        if not (run := self.get_run(row)):
            return
        failed_node_id = self._pages[_get_page_offset(row)].failed_node_ids.get(run.id)
        sort = _SORT_BY_COLUMN.get(column, RunSort.STARTED)
        if sort is RunSort.STARTED:
            is_error = column == RunColumn.ERROR and failed_node_id
            sort = RunSort.FAILURES if is_error else self.context.state.run_sort
        choose_node = partial(
            find_responsible_node,
            overview_filter=self.context.filter,
            sort=sort,
            failed_node_id=failed_node_id,
        )
        self.context.open_node(run.id, choose_node=choose_node)

    def _load_missing_page(self) -> None:
        """Loads one page at a time, so that dragging the scroll bar does not queue queries."""
        if self._page_runner.is_busy or not self._load_page:
            return
        top_row = max(0, self.table.rowAt(0))
        bottom_row = top_row + self.table.verticalScrollBar().pageStep()
        rows = (
            top_row,
            bottom_row,
            bottom_row + _PREFETCH_ROW_COUNT,
            top_row - _PREFETCH_ROW_COUNT,
        )
        for row in rows:
            offset = _get_page_offset(row)
            if 0 <= row < self.table.model().rowCount() and offset not in self._pages:
                load_page = partial(self._load_page, offset=offset)
                self._page_runner.run_job(load_page, self._add_page, self.show_error)
                return

    def _add_page(self, page: RunPage) -> None:
        self._pages[page.offset] = page
        if self._has_errors(page):
            self.table.showColumn(RunColumn.ERROR)
        if len(self._pages) > _MAX_CACHED_PAGES:
            del self._pages[next(iter(self._pages))]
        self.table.viewport().update()
        self.row_tracker.schedule_update()
        self._load_missing_page()

    def _load_visible_requests(self) -> None:
        session = self.context.workspace.session
        if len(self._requests) > _MAX_CACHED_REQUESTS:
            self._requests.clear()
        runs = (self.get_run(index.row()) for index in self.row_tracker.get_visible_indexes())
        missing_ids = [run.id for run in runs if run and run.id not in self._requests]
        if session and missing_ids:
            self._request_runner.run_streaming_job(
                partial(load_run_requests, session, missing_ids),
                self._add_requests,
                lambda: None,
                lambda error: self.context.workspace.status_message_posted.emit(
                    f"Could not load the requests. {error}"
                ),
            )

    def _add_requests(self, requests: list[tuple[str, Request]]) -> None:
        self._requests.update(requests)
        self.table.viewport().update()

    def _clear_requests(self) -> None:
        self._request_runner.cancel_job()
        self._page_runner.cancel_job()
        self._requests.clear()
        self._load_page = self._displayed_order = None

    def _get_cell(self, row: int, column: int) -> Cell:
        run, snapshot = self.get_run(row), self.context.snapshot
        if run is None:
            return Cell("…" if column == RunColumn.STARTED else "", "muted")
        if column == RunColumn.REQUEST:
            return _create_request_cell(self._requests.get(run.id))
        if column == RunColumn.ERROR and self.context.filter.failure_group is not None:
            failed_node_ids = self._pages[_get_page_offset(row)].failed_node_ids
            if failed_node_ids.get(run.id) != run.failed_node_id:  # `run.error` is of another node
                return Cell(self.context.state.failure_message, "bad")
        now = snapshot.now if snapshot else None
        return _create_run_cell(run, column, now, utc=self.context.workspace.utc)


def _get_page_offset(row: int) -> int:
    return row - row % RUN_PAGE_SIZE


def _split_pages(result: RunPage) -> dict[int, RunPage]:
    """Returns `result` as at least one page of up to `RUN_PAGE_SIZE` runs, by offset."""
    pages = (
        replace(
            result, runs=result.runs[start : start + RUN_PAGE_SIZE], offset=result.offset + start
        )
        for start in range(0, len(result.runs) or 1, RUN_PAGE_SIZE)
    )
    return {page.offset: page for page in pages}


def _create_request_cell(request: Request | None) -> Cell:
    if request is None:
        return Cell("…", "muted", tooltip="Not loaded yet")
    if request.text is None:
        return Cell("—", "muted", tooltip=format_gap(request.gap, "request") if request.gap else "")
    return Cell(request.text)


def _create_run_cell(run: RunRecord, column: int, now: datetime | None, *, utc: bool) -> Cell:
    match column:
        case RunColumn.STARTED:
            return cells.create_time_cell(run.started, utc=utc, has_seconds=True)
        case RunColumn.NAME:
            return cells.create_run_name_cell(run)
        case RunColumn.STATUS:
            return cells.create_run_status_cell(run, now)
        case RunColumn.USER:
            return Cell(run.user)
        case RunColumn.DURATION:
            text = run_table_output.format_run_duration(run, now)
            if run_table_output.get_active_duration(run, now) is None:
                return Cell(text)
            recorded = run_table_output.format_run_duration(run, None) or formatting.UNKNOWN
            return Cell(
                text, "muted", tooltip=f"Since its start. Sorted by its activity: {recorded}"
            )
        case RunColumn.COST:
            tooltip = formatting.format_cost_with_reasons(run.spend)
            return Cell(formatting.format_cost(run.spend, brief=True), tooltip=tooltip)
        case RunColumn.FAILURES:
            return cells.create_failure_count_cell(run)
    return Cell(run.error or "", "bad")
