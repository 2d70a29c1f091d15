"""Opens the workspace's session: at start-up, from the dialog, from a file, or on the demo."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMenu, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.source import Source, SourceKind
from explorer.services import connections
from explorer.services.session import Session, open_session
from explorer.ui.connection.prompts import prompt_for_connection, prompt_for_run_file
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.dialogs import show_error_dialog
from explorer.ui.widgets.labels import format_menu_text
from explorer.ui.workspace import Workspace


class ConnectionController(QObject):
    connection_failed = Signal(object)  # an ExplorerError; emitted only while no session is open
    session_opened = Signal(bool)  # True if a run was requested with it

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self.job_runner = JobRunner(self)
        # A separate runner, because a write can block on another process's file lock.
        self._recent_list_writer = JobRunner(self)
        self._failed_source: Source | None = None  # prefills the dialog until a session opens

    def open_initial_source(
        self, source_text: str | None, schema: str | None, run_id: str | None
    ) -> None:
        """Opens `source_text`, else the most recent connection, else the demo; then `run_id`."""
        self._open_session(partial(connections.resolve_startup_source, source_text, schema), run_id)

    def open_demo(self) -> None:
        self._open_session(connections.get_demo_source)

    def open_path(self, path: Path) -> None:
        self._open_session(partial(connections.resolve_source, str(path)))

    def show_open_file_dialog(self) -> None:
        prompt_for_run_file(self._window, "Open a run file", self.open_path)

    def show_connection_dialog(
        self,
        source: Source | None = None,
        error: ExplorerError | None = None,
        run_id: str | None = None,
    ) -> None:
        """Shows the dialog with `source` and its `error`, and opens `run_id` once connected."""
        on_connected = partial(self._activate_session, run_id=run_id)
        prompt_for_connection(self._window, on_connected, source or self._failed_source, error)

    def populate_recent_menu(self, menu: QMenu) -> None:
        menu.clear()
        try:
            for source in connections.list_recent_connections():
                menu.addAction(format_menu_text(source.title), partial(self._open_source, source))
        except ExplorerError as error:
            title = "Recent connections are not available"
            menu.addAction(f"{title}…", partial(show_error_dialog, self._window, title, error))
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _open_source(self, source: Source) -> None:
        self._open_session(lambda: source)

    def _open_session(self, get_source: Callable[[], Source], run_id: str | None = None) -> None:
        """Calls `get_source`, which may block, and connects to its result, both in one job."""
        source: Source | None = None

        def connect_to_source() -> Session:
            nonlocal source
            source = get_source()
            session = open_session(source)
            session.notices += connections.check_recent_connections()
            return session

        def handle_error(error: ExplorerError) -> None:
            if not self._workspace.session:
                self.connection_failed.emit(error)
            if source and source.kind is not SourceKind.FILE:
                self._failed_source = source
                self.show_connection_dialog(source, error, run_id)
            elif self._workspace.session:
                show_error_dialog(self._window, "Could not open the source", error)

        on_connected = partial(self._activate_session, run_id=run_id)
        self.job_runner.run_job(connect_to_source, on_connected, handle_error)

    def _activate_session(self, session: Session, run_id: str | None) -> None:
        self.job_runner.cancel_job()
        self._failed_source = None
        self._workspace.set_session(session)
        self.session_opened.emit(bool(run_id))
        if run_id:
            self._workspace.open_run(run_id)
        if not session.is_demo:
            write_recent_list = partial(connections.add_recent_connection, session.source)
            self._recent_list_writer.run_job(write_recent_list, lambda _: None, lambda _: None)
