"""The base class of the Overview's views, each of which displays one query's result."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGraphicsOpacityEffect, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.overview.filters import OverviewFilter
from explorer.services.overview.sync import IndexSnapshot, extend_for_comparison
from explorer.ui.jobs import JobRunner
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.state import NO_CRITERIA
from explorer.ui.widgets.controls import create_stacked_widget, create_vbox
from explorer.ui.widgets.status_widgets import Placeholder

T = TypeVar("T")
_STALE_OPACITY = 0.3


class OverviewView(QWidget, Generic[T]):
    """Runs its query in the background while it is visible, whenever the inputs have changed.

    A subclass calls `set_content`, and implements `create_query` and `show_result`.
    """

    status_changed = Signal()  # a public attribute, `has_content` or the busy state

    def __init__(self, context: OverviewContext) -> None:
        super().__init__()
        self.context = context
        self.job_runner = JobRunner(self)
        self.placeholder = Placeholder()
        self.summary = ""  # such as "12 runs"; the pane displays it beside the tabs
        self.is_result_complete = False
        self._stack = create_stacked_widget(self.placeholder)
        self._stale_effect = QGraphicsOpacityEffect(self, opacity=_STALE_OPACITY)
        self._stale_effect.setEnabled(False)
        self._selection_key: Hashable = None  # what the user chose; a refresh does not change it
        self._query_key: Hashable = None
        self._snapshot: IndexSnapshot | None = None
        context.changed.connect(self._update_result)
        self.job_runner.busy_changed.connect(self.status_changed)

    @property
    def has_content(self) -> bool:
        return self._stack.currentWidget() is not self.placeholder

    @property
    def is_stale(self) -> bool:
        """Whether the content is dimmed, because it is the result of an earlier selection."""
        return self._stale_effect.isEnabled()

    def set_content(self, content: QWidget, header: QWidget | None = None) -> None:
        """`placeholder` replaces `content` while there is no result; `header` stays visible."""
        self._stack.addWidget(content)
        content.setGraphicsEffect(self._stale_effect)
        self.setLayout(create_vbox(*filter(None, [header]), self._stack))
        self.setFocusProxy(content)

    def get_query_options(self) -> Hashable:
        """Returns what `create_query` depends on, apart from its arguments and the time zone."""
        return None

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], T]:
        """Returns the function to call on a background thread."""
        raise NotImplementedError

    def show_result(self, result: T) -> None:
        """Fills the content, or calls `show_empty_state`."""
        raise NotImplementedError

    def set_summary(self, summary: str) -> None:
        self.summary = summary
        self.status_changed.emit()

    def show_content(self) -> None:
        self._stack.setCurrentIndex(1)

    def show_placeholder(self) -> Placeholder:
        self._stack.setCurrentIndex(0)
        self._stale_effect.setEnabled(False)
        self.set_summary("")
        return self.placeholder

    def show_empty_state(self, noun: str) -> None:
        """Explains why there are no `noun`, a plural, and offers the next action."""
        context, show_message = self.context, self.show_placeholder().show_message
        if context.sync_runner.is_busy and not context.is_complete:
            show_message("loader-circle", "Indexing…", "Results appear as days arrive.")
        elif not context.is_complete:
            action = ("Index this period", context.refresh_index)
            show_message("database", "This period is not fully indexed", "", action)
        elif context.state.criteria != NO_CRITERIA:
            action = ("Clear filters", self._clear_criteria)
            show_message("funnel", f"No {noun} match these filters", "", action)
        else:
            action = ("Go to the newest runs", context.select_newest_runs)
            detail = "Choose a longer period above."
            show_message(
                "inbox", f"No {noun} in this period", detail, action if noun == "runs" else None
            )

    def show_index_required(self, detail: str) -> None:
        """Replaces a result that would mislead while days are missing from the index."""
        context, show_message = self.context, self.show_placeholder().show_message
        if context.sync_runner.is_busy:
            show_message("loader-circle", "Indexing…", detail)
        else:
            action = ("Resume indexing", context.refresh_index)
            show_message("database", "The index is incomplete", detail, action)

    def show_error(self, error: ExplorerError) -> None:
        self.show_placeholder().show_error("Could not query the index", error, self.reload_result)

    def reload_result(self) -> None:
        self._query_key = None
        self._update_result()

    def showEvent(self, event: QShowEvent) -> None:
        self._update_result()

    def _clear_criteria(self) -> None:
        self.context.set_filter(OverviewFilter(self.context.filter.period))

    def _update_result(self) -> None:
        context, snapshot = self.context, self.context.snapshot
        if snapshot is None:
            self.job_runner.cancel_job()
            self._selection_key = self._query_key = self._snapshot = None
            self._stale_effect.setEnabled(False)
            self.show_empty_state("results")
            return
        state, options = context.state, self.get_query_options()
        selection_key = (state.criteria, state.period_choice, options)
        if selection_key != self._selection_key:
            self._selection_key, self._query_key = selection_key, None
            self._show_loading_state()
        if context.is_refreshing or not self.isVisible():
            if self.job_runner.is_busy:  # the state may change before its result arrives
                self.job_runner.cancel_job()
                self._query_key = None
            return
        # An empty state depends on whether an incomplete sync is still running.
        is_syncing, period = context.sync_runner.is_busy, context.filter.period
        is_interrupted = not (is_syncing or snapshot.covers(extend_for_comparison(period)))
        query_key = (context.filter, context.workspace.utc, is_interrupted)
        # A newer snapshot waits for the running query; otherwise a fast sync would starve it.
        is_outdated = snapshot is not self._snapshot and not self.job_runner.is_busy
        if query_key != self._query_key or is_outdated:
            self._query_key, self._snapshot = query_key, snapshot
            query = self.create_query(snapshot, context.filter)
            accept_result = partial(self._accept_result, is_complete=context.is_complete)
            self.job_runner.run_job(query, accept_result, self.show_error)
        if self.job_runner.is_busy and not (is_syncing or self.has_content):
            self._show_loading_state()  # the placeholder may still describe the finished sync

    def _show_loading_state(self) -> None:
        if self.has_content:
            self._stale_effect.setEnabled(True)
            self.status_changed.emit()
        else:
            self.placeholder.show_message("loader-circle", "Loading…")

    def _accept_result(self, result: T, *, is_complete: bool) -> None:
        self.is_result_complete = is_complete
        self._stale_effect.setEnabled(False)
        self.show_content()
        self.show_result(result)
        self.status_changed.emit()
        self._update_result()
