"""Keeps the displayed data current, by polling with backoff and by reconnecting."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ConnectionLostError, ExplorerError
from explorer.domain.source import SourceKind
from explorer.domain.tree import Tree
from explorer.services.session import Session, probe_session
from explorer.services.trees import reload_ended_tree, reload_tree
from explorer.ui import jobs
from explorer.ui.jobs import JobRunner
from explorer.ui.workspace import Workspace

MAX_POLL_INTERVAL_SECONDS = 60.0
# Each poll restarts a serverless database's auto-pause delay, and it is billed until it pauses.
INACTIVITY_TIMEOUT_SECONDS = 15 * 60.0
_USER_EVENTS = {
    QEvent.Type.Show,
    QEvent.Type.WindowStateChange,
    QEvent.Type.WindowActivate,
    QEvent.Type.KeyPress,
    QEvent.Type.MouseMove,
    QEvent.Type.Wheel,
}
_AZURE_SQL_DOMAINS = (
    ".database.windows.net",
    ".database.usgovcloudapi.net",
    ".database.chinacloudapi.cn",
)
_BACKOFF_FACTOR = 1.4
_MIN_INTERVAL_TO_DURATION_RATIO = 5

_logger = logging.getLogger(__name__)


class BackoffPoller(QObject):
    """Polls at `min_interval_seconds` while data changes, and once a minute when idle or hidden.

    `create_job` returns the next job, or None to stop. `apply_result` receives the job's result and
    returns whether any data changed.

    On Azure SQL, polling is suspended after `INACTIVITY_TIMEOUT_SECONDS` without a change or user
    input, until the next user input.
    """

    poll_failed = Signal(object)  # an error other than a lost connection; polling continues

    def __init__(
        self,
        pane: QWidget,
        workspace: Workspace,
        create_job: Callable[[], Callable[[], Any] | None],
        apply_result: Callable[[Any], bool],
        *,
        min_interval_seconds: float,
    ) -> None:
        super().__init__(pane)
        self._pane, self._workspace = pane, workspace
        self._create_job, self._apply_result = create_job, apply_result
        self.min_interval_seconds = self.interval_seconds = min_interval_seconds
        self._poll_start_time = self._last_activity_time = 0.0
        self._is_suspended = False
        self._job_runner = JobRunner(self)
        self.timer = QTimer(self, singleShot=True)
        self.timer.timeout.connect(self._start_poll)
        workspace.connection_restored.connect(self.poll_immediately)

    @property
    def is_active(self) -> bool:
        return self.timer.isActive() or self._job_runner.is_busy

    def start_polling(self) -> None:
        self.stop_polling()
        session = self._workspace.session
        if session and session.source.kind is not SourceKind.FILE:
            window = self._pane.window()
            window.installEventFilter(self)
            if native_window := window.windowHandle():  # receives the input of every widget
                native_window.installEventFilter(self)
            self.interval_seconds, self._last_activity_time = (
                self.min_interval_seconds,
                time.monotonic(),
            )
            self._schedule_poll(self.interval_seconds)

    def stop_polling(self) -> None:
        self.timer.stop()
        self._job_runner.cancel_job()
        self._set_suspended(False)

    def poll_immediately(self) -> None:
        self.interval_seconds = self.min_interval_seconds
        if self.timer.isActive():
            self.timer.start(0)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            event.type() in (QEvent.Type.Show, QEvent.Type.WindowStateChange)
            and self._is_window_visible()
        ):
            self.poll_immediately()
        if event.type() in _USER_EVENTS:
            self._last_activity_time = time.monotonic()
            if self._is_suspended:
                self.timer.start(0)
                self._set_suspended(False)
        return False

    def _set_suspended(self, is_suspended: bool) -> None:
        if is_suspended != self._is_suspended:
            self._is_suspended = is_suspended
            self._workspace.polling_suspended.emit(is_suspended)

    def _should_suspend(self) -> bool:
        session = self._workspace.session
        is_inactive = time.monotonic() - self._last_activity_time > INACTIVITY_TIMEOUT_SECONDS
        host = session.source.host.lower() if session else ""
        return is_inactive and host.endswith(_AZURE_SQL_DOMAINS)

    def _is_window_visible(self) -> bool:
        window = self._pane.window()
        return window.isVisible() and not window.isMinimized()

    def _start_poll(self) -> None:
        if self._should_suspend():
            self._set_suspended(True)
        elif job := self._create_job():
            self._poll_start_time = time.monotonic()
            self._job_runner.run_job(job, self._handle_result, self._handle_error)

    def _handle_result(self, result: object) -> None:
        duration_seconds = time.monotonic() - self._poll_start_time
        self.timer.start()  # so that `apply_result` can stop it
        has_changed = self._apply_result(result)
        if has_changed:
            self._last_activity_time = time.monotonic()
        self.interval_seconds = (
            self.min_interval_seconds
            if has_changed
            else min(self.interval_seconds * _BACKOFF_FACTOR, MAX_POLL_INTERVAL_SECONDS)
        )
        if self.timer.isActive():
            self._schedule_poll(
                max(
                    self.interval_seconds,
                    self.min_interval_seconds,  # may exceed `MAX_POLL_INTERVAL_SECONDS`
                    min(
                        duration_seconds * _MIN_INTERVAL_TO_DURATION_RATIO,
                        MAX_POLL_INTERVAL_SECONDS,
                    ),
                )
            )

    def _handle_error(self, error: ExplorerError) -> None:
        self.interval_seconds = min(self.interval_seconds * 2, MAX_POLL_INTERVAL_SECONDS)
        self._schedule_poll(self.interval_seconds)
        if not isinstance(error, ConnectionLostError):
            self.poll_failed.emit(error)

    def _schedule_poll(self, seconds: float) -> None:
        self.timer.start(
            round(1000 * (seconds if self._is_window_visible() else MAX_POLL_INTERVAL_SECONDS))
        )


class LiveRunMonitor(QObject):
    """Polls the open run until every node in its tree has ended, then watches it for changes."""

    polling_state_changed = Signal()  # polling started or stopped

    def __init__(self, pane: QWidget, workspace: Workspace) -> None:
        super().__init__(pane)
        self._workspace = workspace
        self._is_enabled = True
        self.poller = BackoffPoller(
            pane,
            workspace,
            partial(self._create_job, reload_tree),
            self._apply_result,
            min_interval_seconds=1,
        )
        self.ended_run_poller = BackoffPoller(
            pane,
            workspace,
            partial(self._create_job, reload_ended_tree),
            self._apply_result,
            min_interval_seconds=5,
        )
        for poller in (self.poller, self.ended_run_poller):
            poller.poll_failed.connect(workspace.tree_polled)
        workspace.tree_opened.connect(self._restart_polling)
        workspace.tree_refreshed.connect(self._resume_polling)

    def set_enabled(self, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        self._restart_polling()

    def stop_polling(self) -> None:
        self.poller.stop_polling()
        self.ended_run_poller.stop_polling()

    def _restart_polling(self) -> None:
        self.stop_polling()
        if self._is_enabled and (tree := self._workspace.tree):
            (self.poller if tree.is_unfinished else self.ended_run_poller).start_polling()
        self.polling_state_changed.emit()

    def _resume_polling(self) -> None:
        if not self.poller.is_active:  # a refresh may find that an ended run has been retried
            self._restart_polling()

    def _create_job(
        self, reload: Callable[[Session, Tree], Tree]
    ) -> Callable[[], tuple[Tree, Tree]] | None:
        session, tree = self._workspace.session, self._workspace.tree
        return (lambda: (tree, reload(session, tree))) if session and tree else None

    def _apply_result(self, trees: tuple[Tree, Tree]) -> bool:
        previous_tree, tree = trees
        if previous_tree is not self._workspace.tree:  # a refresh replaced it during this poll
            return True
        has_changed = tree is not previous_tree
        self._workspace.update_tree(tree)
        self._workspace.tree_polled.emit(None)
        # Poll once more after the end: MJ may save the final cost after the final status.
        if self.poller.is_active and not tree.is_unfinished and not has_changed:
            self._restart_polling()
        return has_changed


class ConnectionMonitor(QObject):
    """After any job raises `ConnectionLostError`, probes the server until it responds."""

    connection_lost = Signal(object)  # the error
    outage_ended = Signal()  # the server responded, or the session was replaced

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._job_runner = JobRunner(self)
        self._failed_probe_count, self._next_retry_time = 0, 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.probe_connection)
        jobs.connection_lost.connect(self._schedule_probe)
        workspace.database_changed.connect(self._stop_probing)

    def probe_connection(self) -> None:
        self._timer.stop()
        if session := self._workspace.session:
            self._job_runner.run_job(
                lambda: probe_session(session),
                self._handle_probe_success,
                self._handle_probe_error,
            )

    def _schedule_probe(self) -> None:
        if not self._job_runner.is_busy and not self._timer.isActive():
            self._timer.start(200)

    def _handle_probe_error(self, error: ExplorerError) -> None:
        self._failed_probe_count += 1
        _logger.info("Connection probe %d failed", self._failed_probe_count)
        self._timer.start(1000 * min(self._failed_probe_count, 15))
        self.connection_lost.emit(error)

    def _handle_probe_success(self, _: object) -> None:
        """Emits `connection_restored`, at most once a minute unless a probe had failed.

        A pane's own query may be what drops the connection, so its retries are rate-limited.
        """
        was_unreachable = self._failed_probe_count > 0
        _logger.info("Connection probe succeeded")
        self._stop_probing()
        if was_unreachable or time.monotonic() > self._next_retry_time:
            self._next_retry_time = time.monotonic() + MAX_POLL_INTERVAL_SECONDS
            self._workspace.connection_restored.emit()

    def _stop_probing(self) -> None:
        self._failed_probe_count = 0
        self._timer.stop()
        self._job_runner.cancel_job()
        self.outage_ended.emit()
