"""Shows how current the index is: a sync's progress, its result or its error."""

from explorer.presentation.overview.labels import format_sync_time
from explorer.ui.overview.context import OverviewContext
from explorer.ui.widgets.labels import ElidedLabel, set_style_property
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice


class SyncStatus(ElidedLabel):
    """The pane gives `notice` and `progress_bar` their own rows, because they are wide."""

    def __init__(self, context: OverviewContext) -> None:
        super().__init__()
        self._context = context
        self.notice = Notice()
        self.progress_bar = JobProgressBar(context.sync_runner, "Checking for changes")
        self.progress_bar.job_cancelled.connect(context.cancel_sync)
        context.changed.connect(self._show_status)

    def _show_status(self) -> None:
        context, snapshot = self._context, self._context.snapshot
        is_busy, is_finished = context.sync_runner.is_busy, snapshot and snapshot.is_complete
        text = "Incomplete" if snapshot else "Not indexed"
        if snapshot and context.is_complete:
            text = f"Indexed to {format_sync_time(snapshot.synced_at, utc=context.workspace.utc)}"
        self.setText("Indexing…" if is_busy else text)
        set_style_property(self, "role", "muted" if context.is_complete else "warning")
        if error := context.sync_error:
            title = "Could not update the index. The days that were finished are kept."
            self.notice.show_error(title, error, context.refresh_index)
        elif snapshot and not is_busy and not (is_finished and context.is_complete):
            subject = "comparisons with earlier days" if context.is_complete else "these numbers"
            detail = f"Indexing was cancelled, so {subject} are incomplete."
            self.notice.show_message(
                "info", "", detail, ("Resume", context.refresh_index), "warning"
            )
        else:
            self.notice.hide()
