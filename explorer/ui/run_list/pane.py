"""The run list pane: loads pages on scroll, polls for new runs, and opens the selected run."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ConnectionLostError
from explorer.domain.run_list import LISTED_KINDS, RunFilter, RunListing
from explorer.presentation.run_list_output import format_empty_list_hint
from explorer.services.runs import extend_run_listing, get_observation_time, refresh_run_listing
from explorer.ui.jobs import JobRunner
from explorer.ui.polling import BackoffPoller
from explorer.ui.run_list.filter_bar import RunFilterBar
from explorer.ui.run_list.model import RunListModel
from explorer.ui.run_list.open_run_row import OpenRunRow
from explorer.ui.run_list.summary_loader import RunSummaryLoader
from explorer.ui.run_list.view import RunListView
from explorer.ui.widgets.controls import add_shortcut, create_stacked_widget, create_vbox
from explorer.ui.widgets.item_views import preserve_scroll_position
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from explorer.ui.workspace import Workspace


class RunListPane(QWidget):
    run_activated = Signal()  # requests focus for the run's tree

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._listing = RunListing()
        self._job_runner = JobRunner(self)
        self._is_updating_selection = self._should_open_first_run = False
        self.filter_bar = RunFilterBar(workspace)
        self.model = RunListModel(lambda: workspace.utc, self)
        self.view = RunListView(self.model)
        self.placeholder, self.notice = Placeholder(), Notice()
        self._pages = create_stacked_widget(self.view, self.placeholder)
        self.open_run_row = OpenRunRow(self.model)
        progress_bar = JobProgressBar(self._job_runner, "Reading runs", self._show_error)
        self.setLayout(
            create_vbox(self.filter_bar, self._pages, self.open_run_row, self.notice, progress_bar)
        )
        self.setFocusProxy(self.view)
        self._summary_loader = RunSummaryLoader(workspace, self.model, self.view)
        self.poller = BackoffPoller(
            self, workspace, self._create_refresh_job, self._apply_refresh, min_interval_seconds=5
        )

        add_shortcut(self.filter_bar.search_input, "Down", self._focus_list)
        self.poller.poll_failed.connect(self._show_poll_error)
        self._summary_loader.load_failed.connect(self._show_summary_error)
        self.filter_bar.filter_changed.connect(self._restart_listing)
        self.view.selectionModel().selectionChanged.connect(self._open_selected_run)
        self.view.activated.connect(self._activate_run)
        self.view.verticalScrollBar().valueChanged.connect(self._load_next_page_if_near_end)
        workspace.database_changed.connect(self._reset_for_session)
        workspace.tree_opened.connect(self._select_open_run)
        for signal in (
            workspace.tree_opened,
            workspace.tree_refreshed,
            workspace.time_zone_changed,
        ):
            signal.connect(self._update_open_run_row)
        workspace.tree_load_runner.busy_changed.connect(self._cancel_auto_open)
        # A cancelled load leaves the previous run open. Queued, so that a new load starts first.
        queued_connection = Qt.ConnectionType.QueuedConnection
        workspace.tree_load_runner.busy_changed.connect(self._select_open_run, queued_connection)
        workspace.time_zone_changed.connect(self.view.viewport().update)
        workspace.connection_restored.connect(self._retry_if_failed)

    def reload_runs(self) -> None:
        """Discards the listing and its summaries, and loads the first page again."""
        self._summary_loader.clear_summaries()
        self._restart_listing()

    def open_first_run(self) -> None:
        """Opens the newest listed run, once the first page is loaded."""
        self._should_open_first_run = self._job_runner.is_busy
        if self.model.entries and not self._should_open_first_run:
            self._workspace.open_run(self.model.entries[0].node.id)

    def _focus_list(self) -> None:
        self.view.setFocus()
        if not self.view.selectionModel().hasSelection():
            self.view.setCurrentIndex(self.model.index(0))

    def _reset_for_session(self) -> None:
        self._should_open_first_run = True
        self.filter_bar.load_filter_options()
        self.filter_bar.reset_filters()

    def _cancel_auto_open(self) -> None:
        self._should_open_first_run = False  # a run has already been requested

    def _restart_listing(self) -> None:
        self._show_latest_listing([RunListing(self.filter_bar.build_run_filter())])
        self._record_observation()
        self.placeholder.clear_message()
        self._load_next_page()

    def _load_next_page(self) -> None:
        session, current_listing = self._workspace.session, self._listing
        self.poller.stop_polling()
        self.notice.hide()
        if session is None:
            self._job_runner.cancel_job()
            return
        self._job_runner.run_streaming_job(
            lambda: extend_run_listing(session, current_listing),
            self._show_latest_listing,
            self._finish_page_load,
            self._show_error,
        )

    def _load_next_page_if_near_end(self) -> None:
        scroll_bar = self.view.verticalScrollBar()
        is_near_end = scroll_bar.value() >= scroll_bar.maximum() - scroll_bar.pageStep()
        if is_near_end and not (
            self._listing.is_complete or self._job_runner.is_busy or self._is_updating_selection
        ):
            self._load_next_page()

    def _show_latest_listing(self, listings: list[RunListing]) -> None:
        self._listing = listings[-1]
        self._is_updating_selection = True
        with preserve_scroll_position(self.view):
            self.model.show_entries(self._listing.entries)
        self._is_updating_selection = False
        self._pages.setCurrentWidget(self.view if self.model.entries else self.placeholder)
        if not self.view.selectionModel().hasSelection():
            self._select_open_run()
        self._update_open_run_row()

    def _update_open_run_row(self) -> None:
        tree = self._workspace.tree
        has_first_page = len(self._listing.cursors) == len(LISTED_KINDS)
        is_listed = tree and self.model.find_run_index(tree.root.id).isValid()
        self.open_run_row.show_run(tree if has_first_page and not is_listed else None)

    def _finish_page_load(self) -> None:
        if self.model.entries and self._should_open_first_run:
            self._workspace.open_run(self.model.entries[0].node.id)
        self._should_open_first_run = False
        if self._listing.filter == RunFilter():
            self.placeholder.show_message(
                "inbox", "No runs yet", "New runs appear here as they start."
            )
        else:
            clear_action = ("Clear the filters", self.filter_bar.reset_filters)
            hint = format_empty_list_hint(self._listing.filter)
            self.placeholder.show_message("search", "No runs match", hint, clear_action)
        self.poller.start_polling()

    def _show_error(self, error: Exception) -> None:
        self.placeholder.show_error("Could not list the runs", error, self._load_next_page)
        if self.model.entries:
            self.notice.show_error("The list is incomplete", error, self._load_next_page)

    def _show_poll_error(self, error: Exception) -> None:
        self.notice.show_error("The list is out of date", error)

    def _show_summary_error(self, error: Exception) -> None:
        if self.notice.isHidden() and not isinstance(error, ConnectionLostError):  # has a banner
            self.notice.show_error("Costs are missing or out of date", error)

    def _record_observation(self) -> None:
        session = self._workspace.session
        self.model.observed_at = get_observation_time(session) if session else None
        self.view.viewport().update()

    def _retry_if_failed(self) -> None:
        if not self._job_runner.is_busy and not self.poller.is_active:
            self._load_next_page()

    def _create_refresh_job(self) -> Callable[[], RunListing] | None:
        session, current_listing = self._workspace.session, self._listing
        visible_ids = {*self._summary_loader.get_visible_run_ids()}
        return (
            (lambda: refresh_run_listing(session, current_listing, visible_ids))
            if session
            else None
        )

    def _apply_refresh(self, refreshed_listing: RunListing) -> bool:
        """Displays `refreshed_listing`, and returns whether it differs from the current listing."""
        self.notice.hide()
        self._record_observation()
        self._summary_loader.expire_summaries()
        has_changed = refreshed_listing is not self._listing
        if has_changed:
            self._show_latest_listing([refreshed_listing])
        return has_changed

    def _open_selected_run(self) -> None:
        if not self._is_updating_selection and (
            selected_indexes := self.view.selectionModel().selectedIndexes()
        ):
            self._open_run(selected_indexes[0])

    def _activate_run(self, index: QModelIndex) -> None:
        self._open_run(index)
        self.run_activated.emit()

    def _open_run(self, index: QModelIndex) -> None:
        run_id, tree = self.model.entries[index.row()].node.id, self._workspace.tree
        if tree and tree.root.id == run_id:
            self._workspace.tree_load_runner.cancel_job()
        else:
            self._workspace.open_run(run_id)

    def _select_open_run(self) -> None:
        if (tree := self._workspace.tree) and not self._workspace.tree_load_runner.is_busy:
            self._is_updating_selection = True
            self.view.setCurrentIndex(self.model.find_run_index(tree.root.id))
            self._is_updating_selection = False
