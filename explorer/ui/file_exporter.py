"""Prompts for a path, and writes a masked export there off the GUI thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from explorer.presentation.masking import Masker, append_masked_count
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.dialogs import (
    create_mask_checkbox,
    prompt_for_save_path,
    show_error_dialog,
)
from explorer.ui.widgets.status_widgets import JobProgressBar

# Receives the path, the selected format's title and the masker. Returns the count of masked values.
FileWriter = Callable[[Path, str, Masker], int]


class FileExporter(QObject):
    """The owner adds `progress_bar` to a layout, and displays the message of `file_saved`."""

    file_saved = Signal(str)

    def __init__(self, parent: QWidget, progress_text: str) -> None:
        super().__init__(parent)
        self._parent = parent
        self.job_runner = JobRunner(self)
        self.progress_bar = JobProgressBar(self.job_runner, progress_text)

    def prompt_for_export(
        self, title: str, name: str, extensions_by_format: dict[str, str], write_file: FileWriter
    ) -> None:
        """Opens a save dialog that proposes the file `name`, then calls `write_file` in a job."""
        if self.job_runner.is_busy:  # a new job would silently cancel the running one
            message = "Another file is still being written. Wait, or cancel it."
            show_error_dialog(self._parent, title, message)
            return
        checkbox = create_mask_checkbox()

        def start_job(path: Path, format_title: str) -> None:
            self.job_runner.run_job(
                partial(write_file, path, format_title, Masker(is_enabled=checkbox.isChecked())),
                lambda count: self.file_saved.emit(append_masked_count(f"Saved {path}", count)),
                partial(show_error_dialog, self._parent, "The file was not written"),
            )

        prompt_for_save_path(self._parent, title, name, extensions_by_format, start_job, checkbox)
