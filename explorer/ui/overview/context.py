"""What the Overview's views share: the state, its filter, and the latest snapshot of the index."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from explorer.common.errors import ExplorerError
from explorer.domain.nodes import Node
from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.domain.overview.periods import DEFAULT_PERIOD_DURATION, Interval, Period
from explorer.domain.run_list import RunListEntry
from explorer.domain.tree import Tree
from explorer.services.overview.sync import IndexSnapshot, extend_for_comparison, sync_index
from explorer.services.runs import list_runs
from explorer.ui.jobs import JobRunner
from explorer.ui.overview.axes import expand_to_buckets
from explorer.ui.overview.state import NO_CRITERIA, RUNS_TAB, OverviewState, OverviewStateStore
from explorer.ui.workspace import Workspace

_MAX_END_TIME_AGE = timedelta(minutes=1)  # within it, choosing a recent period reuses the snapshot


def get_end_time() -> datetime:
    """Returns the end of a recent period: now, rounded up to a second for display as a bound."""
    return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)


class OverviewContext(QObject):
    """Syncs the index for the state's period while `is_active`."""

    changed = Signal()  # `state`, `filter`, `snapshot`, the sync's status or the time zone
    node_opened = Signal()  # by `open_node`
    comparison_requested = Signal(str, object)  # a baseline run's ID and a `ComparisonFocus`
    search_requested = Signal(str)  # for this text in the open run
    _snapshot_repaired = Signal()

    def __init__(self, workspace: Workspace, store: OverviewStateStore) -> None:
        super().__init__(store)
        self.workspace, self._store = workspace, store
        self.snapshot: IndexSnapshot | None = None
        self.requested_sync_time: datetime | None = None  # `advance_snapshot` leaves it unchanged
        self.sync_error: ExplorerError | None = None
        self.sync_runner = JobRunner(self)
        self._newest_run_runner = JobRunner(self)
        self.is_active = False
        self.is_refreshing = False  # views keep their results until the refresh's first snapshot
        self._end_time = get_end_time()  # of a recent period
        self._period_choice: Period | timedelta | None = None
        self._requested_period: Period | None = None  # of the latest sync
        store.state_changed.connect(self._apply_state)
        self._snapshot_repaired.connect(self._republish_snapshot)
        workspace.time_zone_changed.connect(self.changed)
        workspace.connection_restored.connect(self._resume_failed_sync)

    @property
    def state(self) -> OverviewState:
        return self._store.state

    @property
    def filter(self) -> OverviewFilter:
        return self.state.resolve_filter(self._end_time)

    @property
    def is_complete(self) -> bool:
        """Whether all of the filter's period is synced."""
        return self.snapshot is not None and self.snapshot.covers(self.filter.period)

    def update_state(self, **changes: Any) -> None:
        """Replaces the fields of `state` that `changes` names."""
        self._store.set_state(replace(self.state, **changes))

    def set_filter(self, overview_filter: OverviewFilter, **changes: Any) -> None:
        """Like `update_state`, and also selects `overview_filter`, with its period."""
        if overview_filter.period != self.filter.period:
            changes["fixed_period"] = overview_filter.period
        if overview_filter.failure_group is None:
            changes["failure_message"] = ""
        self.update_state(criteria=replace(overview_filter, period=NO_CRITERIA.period), **changes)

    def show_runs(self, overview_filter: OverviewFilter, sort: RunSort) -> None:
        """Lists the runs that `overview_filter` selects in the Runs tab, highest first."""
        self.set_filter(overview_filter, tab=RUNS_TAB, run_sort=sort, is_descending=True)

    def open_node(
        self,
        node_id: str,
        on_selected: Callable[[Node], object] | None = None,
        *,
        choose_node: Callable[[Tree], Node] | None = None,
    ) -> None:
        """Loads the run that contains `node_id`, and shows that node in the Run workspace."""

        def show_node(node: Node) -> None:
            if on_selected:
                on_selected(node)
            self.node_opened.emit()

        self.workspace.open_run(
            node_id, select_first_failure=False, choose_node=choose_node, on_selected=show_node
        )

    def select_newest_runs(self) -> None:
        """Selects the week that ends with the newest run, for a source with no recent ones."""
        session, post_message = self.workspace.session, self.workspace.status_message_posted.emit

        def select_week(entries: list[RunListEntry]) -> None:
            if entries and isinstance(newest_time := entries[0].timestamp, datetime):
                day = Period(newest_time, newest_time + timedelta.resolution)
                until = expand_to_buckets(day, Interval.DAY, utc=self.workspace.utc).until
                self.update_state(fixed_period=Period(until - DEFAULT_PERIOD_DURATION, until))
            else:
                post_message("No run has a start time.")

        if session:
            self._newest_run_runner.run_job(
                partial(list_runs, session, limit=1),
                select_week,
                lambda error: post_message(str(error)),
            )

    def set_active(self, is_active: bool) -> None:
        """A sync that has started continues while the Overview is inactive."""
        self.is_active = is_active
        self._apply_state()

    def refresh_index(self) -> None:
        self._end_time = get_end_time()
        self._start_sync(is_refresh=True)
        self.changed.emit()

    def advance_snapshot(self, snapshot: IndexSnapshot, end_time: datetime) -> None:
        """Publishes the complete `snapshot` of an automatic refresh at `end_time`."""
        self._end_time, self.sync_error = end_time, None
        self._publish_snapshot(snapshot)

    def cancel_sync(self) -> None:
        self.sync_runner.cancel_job()
        self._finish_sync()

    def discard_snapshot(self) -> None:
        self.snapshot = self.sync_error = self._requested_period = self._period_choice = None
        self._newest_run_runner.cancel_job()
        self.cancel_sync()

    def _apply_state(self) -> None:
        period_choice = self.state.period_choice
        if self.is_active and period_choice != self._period_choice:
            self._period_choice = period_choice
            now = get_end_time()
            if not self._requested_period or now - self._end_time > _MAX_END_TIME_AGE:
                self._end_time = now
            if not self._is_synced_or_syncing(extend_for_comparison(self.filter.period)):
                self._start_sync(is_refresh=False)
        self.changed.emit()

    def _is_synced_or_syncing(self, period: Period) -> bool:
        if self.sync_runner.is_busy and (requested := self._requested_period):
            return requested.since <= period.since and period.until <= requested.until
        return self.snapshot is not None and self.snapshot.covers(period)

    def _start_sync(self, *, is_refresh: bool) -> None:
        if session := self.workspace.session:
            self._requested_period = period = extend_for_comparison(self.filter.period)
            self.sync_error, self.is_refreshing = None, is_refresh
            self.sync_runner.run_streaming_job(
                partial(sync_index, session, period),
                self._accept_snapshots,
                self._finish_sync,
                self._finish_sync,
            )

    def _accept_snapshots(self, snapshots: list[IndexSnapshot]) -> None:
        self.requested_sync_time = snapshots[-1].synced_at
        self._publish_snapshot(snapshots[-1])

    def _publish_snapshot(self, snapshot: IndexSnapshot) -> None:
        self.snapshot, self.is_refreshing = snapshot, False
        self.snapshot.on_repaired = self._snapshot_repaired.emit
        self.changed.emit()

    def _republish_snapshot(self) -> None:
        """One view's query has synced the snapshot again. A copy makes the other views reload."""
        if self.snapshot:
            self.snapshot = replace(self.snapshot)
            self.changed.emit()

    def _finish_sync(self, error: ExplorerError | None = None) -> None:
        self.sync_error, self.is_refreshing = error, False
        self.changed.emit()

    def _resume_failed_sync(self) -> None:
        if self.sync_error:
            self.refresh_index()
