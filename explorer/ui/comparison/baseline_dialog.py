"""The dialog that selects a baseline run: from a list, by ID, or from another source."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QDialog, QMenu, QPushButton, QWidget

from explorer.common.errors import ExplorerError, JobCancelledError
from explorer.common.jobs import run_checkpoint
from explorer.common.text import format_single_line
from explorer.domain.nodes import NodeKind
from explorer.domain.run_list import RunListEntry, RunSummary
from explorer.domain.source import Source, SourceKind
from explorer.domain.tree import Duration, Tree
from explorer.presentation import formatting
from explorer.services.comparison import list_baseline_candidates, load_baseline_tree
from explorer.services.connections import list_recent_connections, list_saved_connections
from explorer.services.runs import load_run_summaries
from explorer.services.session import Session, open_session
from explorer.ui import node_styles
from explorer.ui.connection.prompts import prompt_for_connection, prompt_for_run_file
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    create_hbox,
    create_push_button,
    create_search_input,
    create_stacked_widget,
    create_vbox,
)
from explorer.ui.widgets.item_views import draw_icon, draw_text_segments
from explorer.ui.widgets.labels import ElidedLabel, format_menu_text
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from explorer.ui.widgets.virtual_table import TableColumnSpec, VirtualTable

_COLUMNS = (
    TableColumnSpec("Name"),
    TableColumnSpec("Status", 12),
    TableColumnSpec("Time", 10, is_right_aligned=True),
    TableColumnSpec("Cost", 11, is_right_aligned=True),
    TableColumnSpec("Started", 25),
)


class BaselineRunTable(VirtualTable):
    def __init__(self, utc: bool) -> None:
        super().__init__("Runs to compare with", _COLUMNS)
        self.entries: list[RunListEntry] = []
        self._utc = utc
        self._cost_text_by_run_id: dict[str, str] = {}

    def add_costs(self, summaries: list[tuple[str, RunSummary | None]]) -> None:
        """Fills the Cost column from `summaries`, which are (run ID, summary) pairs."""
        for run_id, summary in summaries:
            if summary:
                self._cost_text_by_run_id[run_id] = formatting.format_cost(summary.spend)
        self.viewport().update()

    def get_cell_text(self, row: int, column: int) -> str:
        timestamp, node = self.entries[row]
        return (
            node.name,
            node.status_label,
            formatting.format_duration(Duration.from_node(node)),
            self._cost_text_by_run_id.get(node.id, ""),
            formatting.format_timestamp(timestamp, utc=self._utc, brief=True),
        )[column]

    def draw_cell(self, painter: QPainter, rect: QRect, row: int, column: int) -> None:
        if column == 0:
            rect = draw_icon(painter, rect, *node_styles.get_status_style(self.entries[row].node))
        text = format_single_line(self.get_cell_text(row, column))
        segments = [(text, "muted" if column else "text")]
        draw_text_segments(painter, rect, segments, align_right=_COLUMNS[column].is_right_aligned)


class BaselineRunDialog(QDialog):
    # A Session and the baseline's Tree. The receiver closes a session other than the workspace's.
    baseline_selected = Signal(object, object)

    def __init__(self, parent: QWidget, session: Session, tree: Tree, *, utc: bool) -> None:
        """`session` and `tree` are the workspace's."""
        super().__init__(parent)
        self.setWindowTitle("Compare with another run")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace_session = self._baseline_session = session
        self._tree = tree
        self._list_runner = JobRunner(self)
        self._tree_runner = JobRunner(self)
        self._cost_runner = JobRunner(self)
        self.caption_label, self.table = ElidedLabel(role="muted"), BaselineRunTable(utc)
        self.run_id_input = create_search_input("Or paste the ID of any run")
        self.notice, self.placeholder = Notice(), Placeholder()
        self.file_button = create_push_button("Run &file…", self._prompt_for_file)
        self.source_button = QPushButton("&Database", autoDefault=False)
        self.source_menu = QMenu(self)
        self.source_button.setMenu(self.source_menu)
        self.source_menu.aboutToShow.connect(self._populate_source_menu)
        self.compare_button = create_push_button("&Compare", self._submit_selection)
        self.compare_button.setDefault(True)
        self._content_stack = create_stacked_widget(self.table, self.placeholder)
        cancel_button = create_push_button("Cancel", self.reject)
        layout = create_vbox(
            ElidedLabel(f"Compare {format_single_line(tree.root.name, 60)} with", "title"),
            self.caption_label,
            self._content_stack,
            self.run_id_input,
            self.notice,
            JobProgressBar(self._list_runner, "Looking for runs"),
            JobProgressBar(self._tree_runner, "Opening the run"),
            create_hbox(
                self.file_button, self.source_button, None, cancel_button, self.compare_button
            ),
            margins=16,
            spacing=8,
        )
        layout.setStretchFactor(self._content_stack, 1)
        self.setLayout(layout)
        self.resize(760, 460)
        self.table.row_activated.connect(
            lambda row: self._load_baseline(self.table.entries[row].node.id)
        )
        self.finished.connect(self._release_resources)
        self.table.setFocus()
        self._use_session(session)

    def _prompt_for_file(self) -> None:
        prompt_for_run_file(self, "Compare with a run file", self._open_file)

    def _open_file(self, path: Path) -> None:
        self._open_source(Source.from_file(path))

    def _populate_source_menu(self) -> None:
        self.source_menu.clear()
        self.source_menu.addAction(
            format_menu_text(f"{self._workspace_session.title} (open now)"),
            lambda: self._use_session(self._workspace_session),
        )
        sources: list[Source] = []
        try:
            sources += list_saved_connections()
            sources += list_recent_connections()
        except ExplorerError as error:
            self._show_error(error)
        for source in dict.fromkeys(sources):
            if source != self._workspace_session.source.with_password(None):
                self.source_menu.addAction(
                    format_menu_text(source.title), partial(self._open_source, source)
                )
        self.source_menu.addSeparator()
        self.source_menu.addAction("Connect…", self._prompt_for_connection)

    def _open_source(self, source: Source) -> None:
        is_file = source.kind is SourceKind.FILE
        on_error = self._show_error if is_file else partial(self._prompt_for_connection, source)
        self._load_candidates(partial(open_session, source), on_error)

    def _prompt_for_connection(
        self, source: Source | None = None, error: ExplorerError | None = None
    ) -> None:
        prompt_for_connection(self, self._use_session, source, error)

    def _use_session(self, session: Session) -> None:
        self._load_candidates(lambda: session, self._show_error)

    def _load_candidates(
        self, get_session: Callable[[], Session], on_error: Callable[[ExplorerError], object]
    ) -> None:
        def list_candidates() -> tuple[Session, list[RunListEntry]]:
            session = get_session()
            try:
                entries = list_baseline_candidates(session, self._workspace_session, self._tree)
                run_checkpoint()
            except (ExplorerError, JobCancelledError):
                self._release_session(session)
                raise
            return session, entries

        self._tree_runner.cancel_job()
        self.notice.hide()
        self._list_runner.run_job(list_candidates, self._show_candidates, on_error)

    def _show_candidates(self, result: tuple[Session, list[RunListEntry]]) -> None:
        session, entries = result
        self._tree_runner.cancel_job()
        self._release_session(self._baseline_session)
        self._baseline_session = session
        load_costs = partial(load_run_summaries, session, [entry.node.id for entry in entries])
        self._cost_runner.run_streaming_job(
            load_costs, self.table.add_costs, lambda: None, lambda _: None
        )
        root = self._tree.root
        category = "runs of this agent" if root.kind is NodeKind.RUN else "workflows of this name"
        subject = "The run" if session.saved_root_id else f"Recent {category}"
        self.caption_label.setText(f"{subject} in {session.title}")
        self.table.entries = entries
        self.table.reset_rows(len(entries))
        names = [entry.node.name for entry in entries]
        default_row = names.index(root.name) if root.name in names else 0
        self.table.highlight_row(default_row if entries else None)
        self.placeholder.show_message(
            "inbox", f"No other {category}", "Paste an ID, or look elsewhere."
        )
        self._content_stack.setCurrentWidget(self.table if entries else self.placeholder)
        if not self.run_id_input.text():
            (self.table if entries else self.run_id_input).setFocus()

    def _submit_selection(self) -> None:
        if run_id := self.run_id_input.text().strip():
            self._load_baseline(run_id)
        elif (row := self.table.currentIndex().row()) >= 0:
            self._load_baseline(self.table.entries[row].node.id)
        else:
            self._show_error(ExplorerError("Choose a run, or paste the ID of one."))

    def _load_baseline(self, run_id: str) -> None:
        session = self._baseline_session

        def accept_baseline(tree: Tree) -> None:
            if session is self._workspace_session and tree.root.id == self._tree.root.id:
                self._show_error(ExplorerError(f"{tree.root.id} is the open run. Choose another."))
                return
            # Ownership moves to the receiver, so `_release_resources` must not close `session`.
            self._baseline_session = self._workspace_session
            self.accept()
            self.baseline_selected.emit(session, tree)

        self._tree_runner.run_job(
            lambda: load_baseline_tree(session, run_id), accept_baseline, self._show_error
        )

    def _show_error(self, error: ExplorerError) -> None:
        self.notice.show_error("", error)

    def _release_session(self, session: Session) -> None:
        if session is not self._workspace_session:
            session.close()

    def _release_resources(self) -> None:
        for runner in (self._list_runner, self._tree_runner, self._cost_runner):
            runner.cancel_job()
        self._release_session(self._baseline_session)
