"""The Details tab: the selected node's fields, and why it has not run. Loads only while visible."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ExplorerError
from explorer.presentation.document import Document
from explorer.services.details import load_details_document
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import create_vbox
from explorer.ui.widgets.document_view import DocumentView
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice
from explorer.ui.workspace import Workspace


class DetailsPane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._job_runner = JobRunner(self)
        self.view, self.notice = DocumentView("Details"), Notice()
        progress_bar = JobProgressBar(self._job_runner, "Reading the details", self._show_error)
        self.setLayout(create_vbox(self.notice, self.view, progress_bar))
        self.setFocusProxy(self.view)
        workspace.node_changed.connect(self._switch_node)
        for signal in (
            workspace.tree_refreshed,
            workspace.time_zone_changed,
            workspace.connection_restored,
        ):
            signal.connect(self._load_details)

    def showEvent(self, event: QShowEvent) -> None:
        self._load_details()

    def _switch_node(self) -> None:
        self._job_runner.cancel_job()
        self.notice.hide()
        self.view.show_document(None)
        self._load_details()

    def _load_details(self) -> None:
        if self.isVisible() and (selection := self._workspace.selection):
            load_document = partial(load_details_document, *selection, utc=self._workspace.utc)
            self._job_runner.run_job(
                self._workspace.debounce_load(load_document), self._show_document, self._show_error
            )

    def _show_document(self, document: Document) -> None:
        self.notice.hide()
        self.view.show_document(document, preserve_position=True)

    def _show_error(self, error: ExplorerError) -> None:
        self.notice.show_error("Could not read the details", error, self._load_details)
