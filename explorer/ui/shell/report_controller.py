"""Copies the open run's summary, and exports its report, off the GUI thread."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from explorer.presentation.masking import Masker, append_masked_count
from explorer.services.masking import MaskedText
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handlers
from explorer.ui.file_exporter import FileExporter
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import copy_to_clipboard
from explorer.ui.widgets.dialogs import show_error_dialog
from explorer.ui.widgets.status_widgets import JobProgressBar
from explorer.ui.workspace import Workspace


class ReportController(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._summary_runner = JobRunner(self)
        self._exporter = FileExporter(window, "Writing the report")
        self.progress_bars = (
            JobProgressBar(self._summary_runner, "Summarizing the run"),
            self._exporter.progress_bar,
        )
        self.handlers: Handlers = {
            CommandId.COPY_SUMMARY: self.copy_summary,
            CommandId.EXPORT_REPORT: self.prompt_for_report_path,
        }
        self._exporter.file_saved.connect(workspace.status_message_posted)
        workspace.database_changed.connect(self._summary_runner.cancel_job)

    def copy_summary(self) -> None:
        from explorer.services.reports import render_run_summary  # slow to import

        workspace = self._workspace
        if not workspace.selection:
            return
        session, tree, node = workspace.selection

        def copy_text(summary: MaskedText) -> None:
            copy_to_clipboard(summary.text)
            workspace.status_message_posted.emit(
                append_masked_count("Copied the summary", summary.masked_count)
            )

        self._summary_runner.run_job(
            partial(render_run_summary, session.with_masking(), tree, node, utc=workspace.utc),
            copy_text,
            partial(show_error_dialog, self._window, "The summary was not copied"),
        )

    def prompt_for_report_path(self) -> None:
        from explorer.services.reports import export_report  # slow to import

        workspace = self._workspace
        if not workspace.selection:
            return
        (session, tree, node), utc = workspace.selection, workspace.utc

        def write_file(path: Path, _: str, masker: Masker) -> int:
            return export_report(
                session.with_masking(masker), tree, node, path, utc=utc
            ).masked_count

        name = f"{tree.root.name[:60]} {tree.root.id[:8]} report"
        extensions = {"Web page": ".html", "Markdown summary": ".md"}
        self._exporter.prompt_for_export("Export a report", name, extensions, write_file)
