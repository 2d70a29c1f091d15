"""Refreshes the visible Overview in the background while its period includes the present."""

import time
from collections import deque
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QWidget

from explorer.domain.overview.periods import Period
from explorer.services.overview.sync import IndexSnapshot, extend_for_comparison, sync_index
from explorer.ui.overview.context import OverviewContext, get_end_time
from explorer.ui.polling import BackoffPoller

MIN_REFRESH_INTERVAL_SECONDS = 30.0
_MIN_INTERVAL_TO_DURATION_RATIO = 20


class _Refresh(NamedTuple):
    previous_snapshot: IndexSnapshot
    snapshot: IndexSnapshot
    end_time: datetime
    has_changed: bool
    duration_seconds: float


class AutoRefresher(QObject):
    """Publishes only complete snapshots and no progress, so that nothing on screen flickers."""

    def __init__(self, pane: QWidget, context: OverviewContext) -> None:
        super().__init__(pane)
        self._pane, self._context = pane, context
        self._is_enabled = True
        self._polled_period: object = None  # an `OverviewState.period_choice`
        self.poller = BackoffPoller(
            pane,
            context.workspace,
            self._create_job,
            self._apply_result,
            min_interval_seconds=MIN_REFRESH_INTERVAL_SECONDS,
        )
        self.poller.poll_failed.connect(
            lambda error: context.workspace.status_message_posted.emit(
                f"Could not refresh the Overview. {error}"
            )
        )
        context.changed.connect(self._update_polling)

    def set_enabled(self, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        self._update_polling()

    def _update_polling(self) -> None:
        """Never competes with a sync that the user started, nor resumes a cancelled one."""
        context, snapshot = self._context, self._context.snapshot
        fixed_period = context.state.fixed_period
        should_poll = (
            self._is_enabled
            and context.is_active
            and not context.sync_runner.is_busy
            and snapshot is not None
            and snapshot.is_complete
            and (fixed_period is None or snapshot.synced_at < fixed_period.until)
        )
        period = context.state.period_choice if should_poll else None
        if period != self._polled_period:
            self._polled_period = period
            self.poller.stop_polling()
            if should_poll:
                self.poller.min_interval_seconds = MIN_REFRESH_INTERVAL_SECONDS
                self.poller.start_polling()

    def _create_job(self) -> Callable[[], _Refresh | None]:
        snapshot, end_time = self._context.snapshot, get_end_time()
        if snapshot is None or not self._pane.isVisible() or self._pane.window().isMinimized():
            return lambda: None  # skips this poll; returning None would stop polling
        period = self._context.state.resolve_filter(end_time).period
        return partial(_load_refresh, snapshot, extend_for_comparison(period), end_time)

    def _apply_result(self, refresh: _Refresh | None) -> bool:
        if refresh is None:
            return False
        self.poller.min_interval_seconds = max(
            MIN_REFRESH_INTERVAL_SECONDS, refresh.duration_seconds * _MIN_INTERVAL_TO_DURATION_RATIO
        )
        # New data would end a drag in a chart, or replace the items of an open list.
        is_interacting = QApplication.mouseButtons() or QApplication.activePopupWidget()
        if refresh.previous_snapshot is self._context.snapshot and not is_interacting:
            self._context.advance_snapshot(refresh.snapshot, refresh.end_time)
        return refresh.has_changed


def _load_refresh(previous_snapshot: IndexSnapshot, period: Period, end_time: datetime) -> _Refresh:
    start_time = time.monotonic()
    snapshots = deque(sync_index(previous_snapshot.session, period), maxlen=2)
    has_changed = len(snapshots) > 1  # each rebuilt day yields another snapshot
    duration_seconds = time.monotonic() - start_time
    return _Refresh(previous_snapshot, snapshots[-1], end_time, has_changed, duration_seconds)
