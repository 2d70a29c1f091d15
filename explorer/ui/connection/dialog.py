"""The dialog that connects to a server and edits the saved connections."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.source import (
    Encryption,
    EncryptionUnavailableError,
    PasswordRequiredError,
    Source,
    SourceKind,
    UntrustedCertificateError,
)
from explorer.services import connections
from explorer.services.session import Session
from explorer.ui.connection.connection_list import ConnectionListWidget
from explorer.ui.connection.form import ConnectionForm
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    copy_to_clipboard,
    create_hbox,
    create_push_button,
    create_vbox,
)
from explorer.ui.widgets.dialogs import prompt_for_open_path
from explorer.ui.widgets.labels import PlainTextLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, MessageAction, Notice

T = TypeVar("T")


class ConnectionDialog(QDialog):
    session_opened = Signal(object)  # an open Session, which the receiver must close

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Connect to a database")
        self.job_runner = JobRunner(self)
        self.connection_list = ConnectionListWidget()
        self.connection_list.setFixedWidth(220)
        self.import_button = create_push_button("&Import from .env…", self._prompt_for_env_file)
        self.form = ConnectionForm()
        self.notice = Notice()
        self.progress_bar = JobProgressBar(self.job_runner, "Connecting…")
        self.test_button = create_push_button("&Test", self._test_connection)
        self.save_button = create_push_button("&Save", self._save_connection)
        self.delete_button = create_push_button("&Delete", self._confirm_deletion)
        self.close_button = create_push_button("Close", self.reject)
        self.connect_button = create_push_button("&Connect", self._open_session)
        self.connect_button.setDefault(True)
        self._saved_names: set[str] = set()
        self._loaded_name = ""
        self._last_action = self._open_session  # repeated after the user relaxes the encryption

        title_layout = create_vbox(
            PlainTextLabel("Connect to MemberJunction", "title"),
            PlainTextLabel("The explorer only reads. It never changes your database.", "muted"),
            spacing=2,
        )
        button_layout = create_hbox(
            *(self.test_button, self.save_button, self.delete_button, None),
            *(self.close_button, self.connect_button),
        )
        header_layout = create_hbox(title_layout, None, self.import_button)
        main_layout = create_vbox(
            header_layout,
            self.form,
            self.notice,
            None,
            self.progress_bar,
            button_layout,
            margins=16,
            spacing=12,
        )
        self.setLayout(create_hbox(self.connection_list, main_layout, spacing=0))
        self.resize(860, 590)

        self.connection_list.source_selected.connect(self._load_source)
        self.connection_list.itemDoubleClicked.connect(self._connect_to_selected_source)
        self.form.field_edited.connect(self._handle_field_edit)
        self.finished.connect(self.job_runner.cancel_job)
        self._load_source(None)
        self.form.host_input.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self._reload_connection_list()
        super().showEvent(event)

    def prefill_form(self, source: Source, error: ExplorerError | None = None) -> None:
        """Fills the form from `source` and shows `error`, which may be a password request."""
        if source.kind is not SourceKind.FILE:
            self._load_source(source)
            self.connection_list.highlight_connection(source.name)
        if error:
            self.show_error(error)

    def show_error(self, error: ExplorerError) -> None:
        action: MessageAction | None = ("Copy", lambda: copy_to_clipboard(str(error)))
        icon, title, tone = "triangle-alert", "Could not connect", "bad"
        if isinstance(error, PasswordRequiredError):
            icon, title, tone = "info", "Enter the password", "accent"
            action = None
            self.form.password_input.setPlaceholderText("")
            self.form.password_input.setFocus()
        elif isinstance(error, UntrustedCertificateError):
            title, tone = "This server's certificate is not trusted", "warning"
            action = ("Skip the check", partial(self._retry_with_encryption, Encryption.UNVERIFIED))
        elif isinstance(error, EncryptionUnavailableError):
            title, tone = "Passwords and prompts would travel unencrypted", "warning"
            action = (
                "Go on unencrypted",
                partial(self._retry_with_encryption, Encryption.OPTIONAL),
            )
        self.notice.show_message(icon, title, str(error), action, tone)

    def import_env_file(self, path: Path) -> None:
        def show_imported_source(source: Source) -> None:
            self.prefill_form(source)
            self.notice.show_message("circle-check", f"Filled in from {path.name}", tone="accent")

        self.job_runner.run_job(
            partial(connections.read_env_source, path),
            show_imported_source,
            partial(self.notice.show_error, "Could not import"),
        )

    def _prompt_for_env_file(self) -> None:
        filters = ["Environment files (.env .env.* *.env)", "All files (*)"]
        title = "Import from an MJ install's .env"
        prompt_for_open_path(self, title, filters, self.import_env_file, show_hidden=True)

    def _reload_connection_list(self) -> None:
        saved_sources: list[Source] = []
        recent_sources: list[Source] = []
        list_name = "Saved"
        try:
            saved_sources = connections.list_saved_connections()
            list_name = "Recent"
            recent_sources = [
                source
                for source in connections.list_recent_connections()
                if source.kind is not SourceKind.FILE and not source.name
            ]
        except ExplorerError as error:
            self.notice.show_error(f"{list_name} connections are not available", error)
        self._saved_names = {source.name for source in saved_sources}
        self.connection_list.set_connections(saved_sources, recent_sources)
        self.connection_list.highlight_connection(self._loaded_name)
        self._update_buttons()

    def _load_source(self, source: Source | None) -> None:
        self._loaded_name = source.name if source else ""
        self.form.set_source(source or Source(SourceKind.SQL_SERVER))

    def _handle_field_edit(self) -> None:
        """Cancels the job and hides the notice, which both refer to the previous field values."""
        self.job_runner.cancel_job()
        self.notice.hide()
        self._update_buttons()

    def _update_buttons(self) -> None:
        self.delete_button.setEnabled(self._loaded_name in self._saved_names)

    def _run_source_job(
        self,
        job: Callable[[Source], T],
        on_result: Callable[[T], object],
        on_error: Callable[[ExplorerError], object],
    ) -> None:
        """Validates the form, and runs `job` on the source that it describes."""
        try:
            source = self.form.build_source()
            if source.name in self._saved_names - {self._loaded_name}:
                self.form.name_input.setFocus()
                raise ExplorerError(f'A saved connection named "{source.name}" already exists.')
        except ExplorerError as error:
            self.notice.show_error(str(error), "")
            return
        self.notice.hide()
        self.job_runner.run_job(partial(job, source), on_result, on_error)

    def _retry_with_encryption(self, encryption: Encryption) -> None:
        self.form.set_encryption(encryption)
        self._last_action()

    def _test_connection(self) -> None:
        def show_test_result(notices: list[str]) -> None:
            title = "It works, with limits" if notices else "It works"
            detail = "\n".join(notices) or "This login can read all that the explorer needs."
            self.notice.show_message(
                "circle-check", title, detail, tone="warning" if notices else "good"
            )

        self._last_action = self._test_connection
        self._run_source_job(connections.check_connection, show_test_result, self.show_error)

    def _open_session(self) -> None:
        def accept_session(session: Session) -> None:
            self.accept()
            self.session_opened.emit(session)

        self._last_action = self._open_session
        self._run_source_job(connections.connect_and_save, accept_session, self.show_error)

    def _connect_to_selected_source(self) -> None:
        if self.connection_list.get_current_source():
            self._open_session()

    def _save_connection(self) -> None:
        def show_save_result(is_password_stored: bool) -> None:
            self._loaded_name = self.form.name_input.text().strip()
            self._reload_connection_list()
            detail = "No system keyring took the password, so you will be asked for it each time."
            self.notice.show_message(
                "circle-check", "Saved", "" if is_password_stored else detail, tone="good"
            )

        if self.form.name_input.text().strip():
            self._run_source_job(
                connections.save_connection,
                show_save_result,
                partial(self.notice.show_error, "Could not save"),
            )
        else:
            self.form.name_input.setFocus()
            self.notice.show_error("Enter a name to save it as.", "")

    def _confirm_deletion(self) -> None:
        title = f"Delete {self._loaded_name} and its stored password?"
        self.notice.show_message(
            "triangle-alert", title, "", ("Delete it", self._delete_connection), "warning"
        )
        self.notice.action_button.setFocus()

    def _delete_connection(self) -> None:
        def reset_form(_: None) -> None:
            self._load_source(None)
            self._reload_connection_list()

        on_error = partial(self.notice.show_error, "Could not delete")
        self.job_runner.run_job(
            partial(connections.delete_connection, self._loaded_name), reset_form, on_error
        )
