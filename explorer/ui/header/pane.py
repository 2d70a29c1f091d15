"""Loads the open run's origin, request, answer and findings in the background."""

from collections.abc import Iterable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSizePolicy, QWidget

from explorer.analysis.findings.message_scan import MessageScanner
from explorer.common.errors import ExplorerError
from explorer.domain.findings import Finding, SkippedCheck, sort_findings
from explorer.domain.transcript.header import RunHeader
from explorer.presentation import transcript_blocks
from explorer.presentation.answer_summary import format_answer_summary
from explorer.services.transcripts import load_run_header
from explorer.ui.header.findings_row import FindingsRow
from explorer.ui.header.rows import TextRow
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import create_vbox
from explorer.ui.workspace import Workspace


class RunHeaderPane(QWidget):
    """The owner may move `origin_row.first_line` elsewhere, to save a line."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._text_runner, self._findings_runner = JobRunner(self), JobRunner(self)
        self._load_timer = QTimer(self, singleShot=True)
        self._load_timer.timeout.connect(self._load_opened_run)
        self._scanner = MessageScanner()
        self._results: list[Finding | SkippedCheck] = []
        self._is_outdated = False  # the tree was reloaded while its findings were loading
        self._has_failed = False
        self.origin_row = TextRow("Started by")
        self.request_row, self.answer_row = TextRow("Request"), TextRow("Answer")
        self.findings_row = FindingsRow(workspace)
        self.setLayout(
            create_vbox(self.origin_row, self.request_row, self.answer_row, self.findings_row)
        )
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        workspace.tree_opened.connect(self._open_run)
        workspace.tree_refreshed.connect(self._refresh_run)
        workspace.connection_restored.connect(self._retry_failed_load)
        workspace.time_zone_changed.connect(self._refresh_run)

    def _open_run(self) -> None:
        self._text_runner.cancel_job()
        self._findings_runner.cancel_job()
        self._scanner, self._results = MessageScanner(), []
        for row in (self.origin_row, self.request_row, self.answer_row):
            row.show_status("Loading…")
        self.findings_row.show_findings([], status="Checking…")
        # The jobs would compete with the tree's first paint, which follows the pending timers.
        QTimer.singleShot(0, self._load_timer, self._load_timer.start)

    def _load_opened_run(self) -> None:
        self._load_texts()
        self._load_findings(is_first_load=True)

    def _refresh_run(self) -> None:
        self._load_texts()
        # A long check is left to finish, or the polls of a live run would never let it.
        self._is_outdated = True
        if not self._findings_runner.is_busy:
            self._load_findings()

    def _retry_failed_load(self) -> None:
        if self._has_failed:
            self._has_failed = False
            self._refresh_run()

    def _load_texts(self) -> None:
        session, tree = self._workspace.session, self._workspace.tree
        if session and tree:
            self._text_runner.run_job(
                lambda: load_run_header(session, tree, tree.root),
                self._show_header,
                self._show_text_error,
            )

    def _load_findings(self, *, is_first_load: bool = False) -> None:
        """Shows each finding as it arrives on the first load, and all at once on later ones."""
        session, tree, scanner = self._workspace.session, self._workspace.tree, self._scanner
        self._is_outdated = False
        if not (session and tree):
            return
        results: list[Finding | SkippedCheck] = []

        def stream_results() -> Iterable[Finding | SkippedCheck]:
            from explorer.services.findings import diagnose_run  # slow to import

            return diagnose_run(session, tree, tree.root, scanner)

        def add_results(batch: list[Finding | SkippedCheck]) -> None:
            results.extend(batch)
            if is_first_load and any(isinstance(result, Finding) for result in batch):
                self._results = results
                self._show_results("Checking…")

        def finish_load(error: ExplorerError | None = None) -> None:
            self._results, self._has_failed = results, self._has_failed or bool(error)
            self._show_results(*(f"Could not finish the checks. {error}", "bad") if error else ())
            if self._is_outdated:
                self._load_findings()

        self._findings_runner.run_streaming_job(
            stream_results, add_results, finish_load, finish_load
        )

    def _show_header(self, header: RunHeader) -> None:
        origin = transcript_blocks.format_origin(header.origin)
        notice = transcript_blocks.format_origin_notice(header.origin)
        summary = " · ".join(filter(None, (origin, notice)))
        self.origin_row.show_status(summary or "Not recorded.")
        self.request_row.show_block(
            transcript_blocks.build_request_block(header.request), header.request.text
        )
        self.answer_row.show_block(
            transcript_blocks.build_answer_block(header.answer, header.node, includes_error=True),
            format_answer_summary(header.answer),
        )

    def _show_text_error(self, error: ExplorerError) -> None:
        self._has_failed = True
        for row in (self.origin_row, self.request_row, self.answer_row):
            row.show_status(f"Could not load. {error}", "bad")

    def _show_results(self, status: str = "", role: str = "muted") -> None:
        self.findings_row.show_findings(
            sort_findings([result for result in self._results if isinstance(result, Finding)]),
            [result for result in self._results if isinstance(result, SkippedCheck)],
            status,
            role,
        )
