"""The diff pane. It receives a function that loads a payload pair, and has no session."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ExplorerError
from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.ignore_rules import NO_IGNORE_RULES
from explorer.payloads.outline.outline import Outline
from explorer.payloads.outline.rows import AFTER, BEFORE
from explorer.payloads.sides import PayloadPair, SideName
from explorer.presentation.payload_notices import (
    DiffNotice,
    get_shared_notice,
)
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import bind_pane_command
from explorer.ui.diff.exporter import DiffExporter
from explorer.ui.diff.find_bar import DiffFindBar
from explorer.ui.diff.header import DiffHeader
from explorer.ui.diff.ignore_bar import IgnoreBar
from explorer.ui.diff.input_output_view import InputOutputView
from explorer.ui.diff.inspector import DiffInspector
from explorer.ui.diff.loading import LoadedDiff, load_diff
from explorer.ui.diff.notice_area import DiffNoticeArea
from explorer.ui.diff.tree_view import DiffTreeView
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    contains_focus,
    create_hbox,
    create_stacked_widget,
    create_vbox,
)
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder

PayloadPairLoader = Callable[[], PayloadPair]
PayloadPairRecoverer = Callable[[PayloadPair], PayloadPair]
_CLEAR_DELAY_MS = 100  # a diff that loads sooner replaces the previous one without flicker


class DiffPane(QWidget):
    history_requested = Signal(str)  # a JSON Pointer
    workflow_result_requested = Signal(str)  # a workflow's ID

    def __init__(self) -> None:
        super().__init__()
        self.payload_pair: PayloadPair | None = None  # None until the latest request is displayed
        self._stored_pair: PayloadPair | None = None  # as loaded, before any recovery
        self._recover: PayloadPairRecoverer | None = None
        self._retry: Callable[[], None] | None = None
        self._pending_refresh: PayloadPairLoader | None = None
        self._pending_reveal: tuple[str, SideName] | None = None  # a pointer and its side
        self._counts: ChangeCounts | None = None
        self._has_error_status = False
        self._load_runner, self._refresh_runner = JobRunner(self), JobRunner(self)
        self._exporter = DiffExporter(self, "Writing…")
        self._clear_timer = QTimer(self, singleShot=True, interval=_CLEAR_DELAY_MS)
        self._status_timer = QTimer(self, singleShot=True, interval=5_000)
        self._build_ui()
        self._bind_copy_commands()
        self.clear_diff()

    def show_payload_pair(
        self,
        load: PayloadPairLoader,
        *,
        recover: PayloadPairRecoverer | None = None,
        preserve_view_state: bool = False,
    ) -> None:
        """Calls `load` and computes the diff off the GUI thread.

        `recover` backs the Recover button. `preserve_view_state` refreshes the same node, keeping
        the selection and the scroll position.
        """
        self._recover, self.notice_area.is_recoverable = recover, recover is not None
        self._retry = partial(self.show_payload_pair, load, recover=recover)
        if preserve_view_state and (self.payload_pair or self._load_runner.is_busy):
            self._pending_refresh = load
            self._start_pending_refresh()
            return
        self._detach_diff()
        self._clear_timer.start()
        self._load_runner.run_job(
            self._create_load_job(load), self._display_stored_diff, self._show_load_error
        )

    def clear_diff(self) -> None:
        self._detach_diff()
        self._clear_display()
        self.placeholder.show_message("file-diff", "", "Select a node to see what it changed.")

    def reveal_pointer(self, pointer: str, side: SideName = SideName.AFTER) -> None:
        """Selects `pointer` on `side`, once the most recently requested pair is displayed."""
        self._pending_reveal = None if self.payload_pair else (pointer, side)
        side_index = BEFORE if side == SideName.BEFORE else AFTER
        tree_view = (
            self.values_view.tree_views[side_index] if self._is_showing_values() else self.tree_view
        )
        if self.payload_pair and not tree_view.isHidden():
            self.setFocusProxy(tree_view)
        tree_view.enqueue_request(
            Outline.locate_pointer, (pointer, side_index), tree_view.select_address
        )

    def export_diff(self) -> None:
        """Exports the pair as it is displayed: as two values, or as a diff."""
        if pair := self.payload_pair:
            self._exporter.export_diff(
                replace(pair, ignore_rules=NO_IGNORE_RULES)
                if self._is_showing_values()
                else replace(pair, is_iteration=False)
            )

    def select_next_change(self) -> None:
        self.tree_view.select_adjacent_change(1)

    def select_previous_change(self) -> None:
        self.tree_view.select_adjacent_change(-1)

    def focus_find_bar(self) -> None:
        self.find_bar.open_bar()

    def _build_ui(self) -> None:
        self.header, self.tree_view, self.placeholder = DiffHeader(), DiffTreeView(), Placeholder()
        self.find_bar, self.ignore_bar = DiffFindBar(self), IgnoreBar()
        self.inspector = DiffInspector(self.tree_view, self.ignore_bar)
        self.values_view, self.status_notice = InputOutputView(), Notice()
        self.notice_area = DiffNoticeArea(self.values_view.notices)
        self._tree_views = (self.tree_view, *self.values_view.tree_views)
        self._inspectors = (self.inspector, *self.values_view.inspectors)
        self._captions = (ElidedLabel(role="heading"), ElidedLabel(role="heading"))
        self._caption_row = QWidget()
        captions = create_hbox(*self._captions, margins=(10, 2, 0, 2), spacing=10)
        for side in (BEFORE, AFTER):
            captions.setStretch(side, 1)
        self._caption_row.setLayout(captions)
        self._body = create_stacked_widget(self.placeholder, self.tree_view, self.values_view)
        self.progress_bar = JobProgressBar(self._load_runner, "Loading…")
        top_widgets = (
            self.header,
            self.find_bar,
            self.ignore_bar,
            self.notice_area,
            self._caption_row,
        )
        bottom_widgets = (
            self.inspector,
            self.status_notice,
            self.progress_bar,
            *map(self._create_request_progress_bar, self._tree_views),
            self._exporter.progress_bar,
        )
        layout = create_vbox(*top_widgets, self._body, *bottom_widgets)
        layout.setStretchFactor(self._body, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.tree_view)

        self.header.previous_button.clicked.connect(self.select_previous_change)
        self.header.next_button.clicked.connect(self.select_next_change)
        self.header.side_by_side_button.toggled.connect(self._update_display_mode)
        self.header.find_button.clicked.connect(self.focus_find_bar)
        self.header.export_button.clicked.connect(self.export_diff)
        self.header.diff_button.clicked.connect(self._redisplay_pair)
        self.notice_area.workflow_result_requested.connect(self.workflow_result_requested)
        self.notice_area.raw_value_requested.connect(self._exporter.save_raw_value)
        self.notice_area.recovery_requested.connect(self._start_recovery)
        self.ignore_bar.rules_changed.connect(self._redisplay_pair)
        for tree_view, inspector in zip(self._tree_views, self._inspectors, strict=True):
            self.find_bar.search_text_changed.connect(inspector.show_current_row)
            inspector.history_requested.connect(self.history_requested)
            tree_view.request_failed.connect(
                partial(self._show_error, "Could not read the diff's rows")
            )
        self.progress_bar.job_cancelled.connect(self._show_cancelled_message)
        self._exporter.file_saved.connect(self._show_saved_message)
        self._clear_timer.timeout.connect(self._clear_display)
        self._status_timer.timeout.connect(self.status_notice.hide)

    def _bind_copy_commands(self) -> None:
        """Shares one action per command among the tree views, of which one has a current row."""

        def copy_from_current_row(copy: Callable[[DiffInspector], None]) -> None:
            has_row = [bool(view.current_item) for view in self._tree_views]
            copy(self._inspectors[has_row.index(True) if any(has_row) else 0])

        for command_id, copy in (
            (CommandId.COPY_DIFF_VALUE, DiffInspector.copy_displayed_value),
            (CommandId.COPY_DIFF_PATH, DiffInspector.copy_pointer),
        ):
            bind_pane_command(self.tree_view, command_id, partial(copy_from_current_row, copy))
        for tree_view in self.values_view.tree_views:
            tree_view.addActions(self.tree_view.actions())

    def _create_request_progress_bar(self, tree_view: DiffTreeView) -> JobProgressBar:
        progress_bar = JobProgressBar(tree_view.job_runner, "Reading the diff…")
        progress_bar.job_cancelled.connect(tree_view.cancel_requests)
        return progress_bar

    def _create_load_job(self, load: PayloadPairLoader) -> Callable[[], LoadedDiff]:
        load = self.ignore_bar.wrap_loader(load)
        return partial(load_diff, load, prefers_diff=self.header.diff_button.isChecked())

    def _is_showing_values(self) -> bool:
        return self._body.currentWidget() is self.values_view

    def _redisplay_pair(self) -> None:
        """Displays the current pair again, as the Diff button and the ignore rules specify."""
        if pair := self.payload_pair:
            self._load_runner.run_job(
                self._create_load_job(lambda: pair), self._display_diff, self._show_load_error
            )
        elif self._retry:
            self._retry()

    def _detach_diff(self) -> None:
        """Cancels all jobs and disables actions on the diff, which stays visible."""
        self.payload_pair = self._stored_pair = None
        self._pending_reveal = self._pending_refresh = None
        for job_runner in (self._load_runner, self._refresh_runner):
            job_runner.cancel_job()
        for tree_view, inspector in zip(self._tree_views, self._inspectors, strict=True):
            tree_view.detach_outline()
            inspector.payload_pair = None
        self.find_bar.clear_matches()

    def _clear_display(self) -> None:
        self._clear_timer.stop()
        self._counts = None
        self.header.show_summary(None)
        self.tree_view.show_rows(None, [])
        self.values_view.clear_sides()
        self.placeholder.clear_message()
        self._body.setCurrentWidget(self.placeholder)
        self.notice_area.hide()
        self.status_notice.hide()
        self._update_display_mode()

    def _show_load_error(self, error: ExplorerError) -> None:
        self._clear_display()
        self.placeholder.show_error("The diff could not be loaded", error, self._retry)

    def _show_cancelled_message(self) -> None:
        if not self.payload_pair and self._retry:
            self._clear_display()
            self.placeholder.show_message("ban", "Cancelled", "", ("Try again", self._retry))

    def _start_pending_refresh(self) -> None:
        """Runs only when idle: otherwise frequent refreshes would starve a slow diff."""
        load, stored_pair = self._pending_refresh, self._stored_pair
        if not load or self._load_runner.is_busy or self._refresh_runner.is_busy:
            return
        self._pending_refresh = None
        prefers_diff = self.header.diff_button.isChecked()

        def load_if_changed() -> LoadedDiff | None:
            pair = load()
            load_with_rules = self.ignore_bar.wrap_loader(lambda: pair)
            return (
                None
                if pair == stored_pair
                else load_diff(load_with_rules, prefers_diff=prefers_diff)
            )

        def apply_refresh(loaded_diff: LoadedDiff | None) -> None:
            if self._has_error_status:
                self.status_notice.hide()
            if loaded_diff:
                self._load_runner.cancel_job()
                item = self.tree_view.current_item
                self._pending_reveal = (
                    (item.row.pointer, SideName.AFTER) if item and item.row.pointer else None
                )
                scroll_position = self.tree_view.verticalScrollBar().value()
                self._display_stored_diff(loaded_diff)
                self.tree_view.doItemsLayout()
                self.tree_view.verticalScrollBar().setValue(scroll_position)
                if loaded_diff.pair.ignore_rules != self.ignore_bar.rules:  # edited meanwhile
                    self._redisplay_pair()
            self._start_pending_refresh()

        self._refresh_runner.run_job(
            load_if_changed, apply_refresh, partial(self._show_error, "Could not refresh the diff")
        )

    def _display_stored_diff(self, loaded_diff: LoadedDiff) -> None:
        self._stored_pair = replace(loaded_diff.pair, ignore_rules=NO_IGNORE_RULES)
        self._display_diff(loaded_diff)

    def _display_diff(self, loaded_diff: LoadedDiff) -> None:
        pair, (self._counts, rows) = loaded_diff.pair, loaded_diff.summary
        had_focus = contains_focus(self._body)
        self._clear_timer.stop()
        self.payload_pair = self.inspector.payload_pair = pair
        self.header.show_summary(loaded_diff)
        self.tree_view.show_rows(loaded_diff.outline, rows)
        self.notice_area.show_notices(loaded_diff)
        if loaded_diff.sides:
            tree_views = self._display_values(loaded_diff)
        else:
            tree_views = [self.tree_view]
            self._display_changes(loaded_diff)
        self.setFocusProxy(tree_views[0])
        if had_focus:
            self.setFocus()
        self.status_notice.hide()
        self._update_display_mode()
        if self._pending_reveal:
            self.reveal_pointer(*self._pending_reveal)
        self.find_bar.set_tree_views(tree_views)
        self._start_pending_refresh()

    def _display_values(self, loaded_diff: LoadedDiff) -> list[DiffTreeView]:
        """Displays the input and the output. Returns the tree views of those that have a value."""
        view = self.values_view
        view.show_sides(loaded_diff.sides)
        self._body.setCurrentWidget(view)
        return [tree_view for tree_view in view.tree_views if not tree_view.isHidden()]

    def _display_changes(self, loaded_diff: LoadedDiff) -> None:
        pair, rows, limit_error = (
            loaded_diff.pair,
            loaded_diff.summary.rows,
            loaded_diff.limit_error,
        )
        self.values_view.clear_sides()
        self._body.setCurrentWidget(self.tree_view if rows else self.placeholder)
        if limit_error:
            self.placeholder.show_error("The payloads exceed the diff's limits", limit_error)
        else:
            self.placeholder.show_message(
                "inbox", "Nothing to compare", "Neither side has a value."
            )
        for caption, side in zip(self._captions, pair.sides, strict=True):
            caption.setText(side.label)
        if shared_notice := get_shared_notice(pair):
            self.placeholder.show_message("circle-dashed", *shared_notice)

    def _start_recovery(self, widget: Notice, notice: DiffNotice) -> None:
        def show_recovery_error(error: ExplorerError) -> None:
            detail = f"{notice.explanation}\n{error}"
            widget.show_message("eye-off", notice.headline, detail, tone="warning")

        if self.payload_pair and self._recover:
            load = partial(self._recover, self.payload_pair)
            self._load_runner.run_job(
                self._create_load_job(load), self._display_diff, show_recovery_error
            )

    def _update_display_mode(self) -> None:
        is_side_by_side = self.header.side_by_side_button.isChecked() and any(self._counts or ())
        self._caption_row.setVisible(is_side_by_side)
        self.tree_view.set_display_mode(side_by_side=is_side_by_side)

    def _show_error(self, title: str, error: ExplorerError) -> None:
        self._status_timer.stop()
        self._has_error_status = True
        self.status_notice.show_error(title, error)

    def _show_saved_message(self, message: str) -> None:
        self.status_notice.show_message("circle-check", "", message, tone="good")
        self._has_error_status = False
        self._status_timer.start()
