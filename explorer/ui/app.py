"""Starts the application: paints the empty window first, then imports and creates the panes."""

import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from explorer import __version__
from explorer.common.files import RESOURCES
from explorer.common.termination import exit_on_signals, exit_process
from explorer.ui import theme
from explorer.ui.jobs import JobRunner
from explorer.ui.shell.main_window import MainWindow
from explorer.ui.shell.runtime import configure_gui_runtime

if TYPE_CHECKING:
    from explorer.ui.shell.workbench import Workbench

_ICON_DELAY_MS = 600  # rendering the icon in every size would delay the first run's display
_MAX_PAINT_DELAY_MS = 400


def run_application(source: str | None, schema: str | None, run_id: str | None) -> int:
    """Opens `source` at the node `run_id`, runs the event loop, and then exits the process."""
    app = _Application(sys.argv[:1])
    app.main_window = _create_hidden_window(source, schema, run_id, app.start_logging)
    app.main_window.show()  # a file-open event can arrive from here on
    sys.excepthook = app.report_crash
    QTimer.singleShot(_ICON_DELAY_MS, app.load_icon)
    status = app.exec()
    # A thread may still be blocked on a server. All state is saved, so exit without joining it.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    exit_process(status)


def create_main_window(
    source: str | None = None, schema: str | None = None, run_id: str | None = None
) -> MainWindow:
    """Shows and returns a main window in an existing `QApplication`."""
    window = _create_hidden_window(source, schema, run_id)
    window.show()
    return window


def _create_hidden_window(
    source: str | None,
    schema: str | None,
    run_id: str | None,
    on_first_paint: Callable[[], None] = lambda: None,
) -> MainWindow:
    """Returns a hidden window that creates its panes and opens `source` after its first paint."""

    def create_workbench(workbench_class: "type[Workbench]") -> None:
        workbench = workbench_class(window)
        if window.pending_path:
            workbench.connection_controller.open_path(window.pending_path)
        else:
            workbench.connection_controller.open_initial_source(source, schema, run_id)
        theme.apply_style_sheet()
        _defer_painting(workbench)
        window.setCentralWidget(workbench)
        workbench.run_list_pane.setFocus()

    def start_loading() -> None:
        on_first_paint()
        JobRunner(window).run_job(_import_workbench, create_workbench, lambda _: None)

    window = MainWindow()
    window.first_paint_finished.connect(start_loading, Qt.ConnectionType.QueuedConnection)
    return window


def _defer_painting(workbench: "Workbench") -> None:
    """Paints `workbench` once its first tree is open, or after `_MAX_PAINT_DELAY_MS`.

    Otherwise a fast source would flash each pane's empty state, and wait for those repaints.
    """

    def resume_if_tree_is_open() -> None:
        if workbench.workspace.tree:
            workbench.setUpdatesEnabled(True)

    workbench.setUpdatesEnabled(False)
    workbench.workspace.tree_opened.connect(resume_if_tree_is_open)
    QTimer.singleShot(_MAX_PAINT_DELAY_MS, workbench, lambda: workbench.setUpdatesEnabled(True))


def _import_workbench() -> "type[Workbench]":
    from explorer.ui.shell.workbench import Workbench

    return Workbench


class _Application(QApplication):
    main_window: MainWindow

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments)
        self.setApplicationName("Run Explorer")
        self.setDesktopFileName("mj-run-explorer")
        exit_on_signals("SIGINT")
        configure_gui_runtime(self)
        self._log_handlers = ExitStack()

    def start_logging(self) -> None:
        """Writes the log to a file for the rest of the process's life."""
        from explorer.common.logs import log_to_file  # would delay the first paint
        from explorer.presentation.masking import mask_patterns

        self._log_handlers.enter_context(log_to_file(mask_patterns))
        logging.getLogger(__name__).info("Started Run Explorer %s", __version__)

    def load_icon(self) -> None:
        self.setWindowIcon(QIcon(str(RESOURCES / "app.svg")))

    def report_crash(self, _: object, error: BaseException, __: object) -> None:
        from explorer.ui.shell.crash_dialog import CrashDialog

        dialog = self.main_window.findChild(CrashDialog) or CrashDialog(self.main_window)
        dialog.report_exception(error)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():  # from the macOS Finder or Dock
            self.main_window.open_file(Path(event.file()))
        return super().event(event)
