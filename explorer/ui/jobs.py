"""Runs jobs on background threads, and delivers the results of those that were not cancelled."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from explorer.common.errors import ConnectionLostError, ExplorerError, JobCancelledError
from explorer.common.jobs import JobContext, Progress, foreground_idle, run_checkpoint

T = TypeVar("T")
_UPDATE_INTERVAL_SECONDS = 0.12
_logger = logging.getLogger(__name__)


def prioritize_gui_events() -> None:
    """Pauses background jobs at their next checkpoint until the pending events are handled."""
    if foreground_idle.is_set():
        foreground_idle.clear()
        QTimer.singleShot(0, foreground_idle.set)


class _GuiThreadDispatcher(QObject):
    """Invokes callbacks on the GUI thread. It outlives every runner, so posting is always safe."""

    callback_posted = Signal(object)
    connection_lost = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.callback_posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)

    def _invoke_callback(self, callback: Callable[[], None]) -> None:
        prioritize_gui_events()
        callback()


_dispatcher = _GuiThreadDispatcher()  # import this module on the GUI thread
connection_lost = _dispatcher.connection_lost  # emitted when any job raises ConnectionLostError
_runners: "WeakSet[JobRunner]" = WeakSet()


class JobRunner(QObject):
    """Runs one job at a time. A new job cancels the previous one, whose result is discarded."""

    busy_changed = Signal(bool)
    progress_changed = Signal(object)  # a Progress

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._job: JobContext | None = None
        _runners.add(self)

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def run_job(
        self,
        function: Callable[[], T],
        on_result: Callable[[T], object],
        on_error: Callable[[ExplorerError], object],
    ) -> None:
        """Calls `function` on a thread, then `on_result` or `on_error` on the GUI thread."""
        self._start_job(lambda _: function(), on_result, on_error)

    def run_streaming_job(
        self,
        function: Callable[[], Iterable[T]],
        on_batch: Callable[[list[T]], object],
        on_finished: Callable[[], object],
        on_error: Callable[[ExplorerError], object],
    ) -> None:
        """Like `run_job`, but passes the items of `function()` to `on_batch` as they are produced.

        Batches are throttled; otherwise the job would spend its time waiting for repaints.
        """
        lock, next_batch_time = threading.Lock(), 0.0
        pending_items: list[T] = []

        def produce_items(job: JobContext) -> None:
            try:
                for item in function():
                    run_checkpoint()
                    with lock:
                        pending_items.append(item)
                        if len(pending_items) == 1:
                            self._post_callback(job, partial(schedule_batch, job))
            finally:
                self._post_callback(job, deliver_batch)

        def schedule_batch(job: JobContext) -> None:
            if (delay_seconds := next_batch_time - time.monotonic()) > 0:
                QTimer.singleShot(
                    round(delay_seconds * 1000), partial(self._post_callback, job, deliver_batch)
                )
            else:
                deliver_batch()

        def deliver_batch() -> None:
            nonlocal next_batch_time
            with lock:
                batch, pending_items[:] = pending_items[:], []
            if batch:
                next_batch_time = time.monotonic() + _UPDATE_INTERVAL_SECONDS
                on_batch(batch)

        self._start_job(produce_items, lambda _: on_finished(), on_error)

    def cancel_job(self) -> None:
        if self._job:
            self._job.cancel()
            self._job = None
            self.busy_changed.emit(False)

    def _start_job(
        self,
        function: Callable[[JobContext], Any],
        on_result: Callable[[Any], object],
        on_error: Callable[[ExplorerError], object],
    ) -> None:
        last_progress_time = 0.0

        def run_on_thread() -> None:
            completion_callback: Callable[[], object]
            try:
                completion_callback = partial(on_result, job.run(lambda: function(job)))
            except JobCancelledError:
                return
            except ExplorerError as error:
                _logger.info("Job failed", exc_info=error)
                completion_callback = partial(on_error, error)
                if isinstance(error, ConnectionLostError):
                    connection_lost.emit()
            except Exception as error:
                completion_callback = partial(_report_unexpected_error, on_error, error)
            self._post_callback(job, partial(self._finish_job, completion_callback))

        def post_progress(progress: Progress) -> None:
            nonlocal last_progress_time
            if time.monotonic() - last_progress_time > _UPDATE_INTERVAL_SECONDS:
                last_progress_time = time.monotonic()
                self._post_callback(job, lambda: self.progress_changed.emit(progress))

        previous_job = self._job
        self._job = job = JobContext(post_progress)
        if previous_job:
            previous_job.cancel()
        else:
            self.busy_changed.emit(True)
        threading.Thread(target=run_on_thread, name="job", daemon=True).start()

    def _post_callback(self, job: JobContext, callback: Callable[[], object]) -> None:
        _dispatcher.callback_posted.emit(
            lambda: callback() if self._job is job and isValid(self) else None
        )

    def _finish_job(self, completion_callback: Callable[[], object]) -> None:
        self._job = None
        self.busy_changed.emit(False)
        completion_callback()


def _report_unexpected_error(on_error: Callable[[ExplorerError], object], error: Exception) -> None:
    on_error(ExplorerError(f"The job failed with an unexpected {type(error).__name__}."))
    raise error  # on the GUI thread, where the crash dialog shows it


def list_busy_runners() -> list[JobRunner]:
    return [runner for runner in _runners if isValid(runner) and runner.is_busy]


def cancel_child_jobs(parent: QObject) -> None:
    for runner in parent.findChildren(JobRunner):
        runner.cancel_job()


def cancel_all_jobs(timeout_seconds: float = 0.5) -> None:
    """Cancels every job, and waits up to `timeout_seconds` for the requests to reach the server."""
    for runner in list_busy_runners():
        runner.cancel_job()
    deadline = time.monotonic() + timeout_seconds
    for thread in threading.enumerate():
        if thread.name == "job":
            thread.join(max(0, deadline - time.monotonic()))
