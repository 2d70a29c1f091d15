"""A tab with one node's log: a list of sections, and all of them or the selected one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QListWidget, QSizePolicy, QWidget

from explorer.common.errors import ExplorerError
from explorer.common.files import write_text
from explorer.common.text import format_single_line
from explorer.domain.logs import NodeLog
from explorer.domain.nodes import LogKind, Node, NodeKind
from explorer.domain.search import TextHit
from explorer.domain.tree import Tree
from explorer.presentation.document import Document
from explorer.presentation.hit_location import locate_hit
from explorer.presentation.log_document import build_log_document
from explorer.presentation.masking import Masker, append_masked_count
from explorer.services.logs import export_log, load_log, load_log_record
from explorer.services.masking import MaskedText
from explorer.ui import theme
from explorer.ui.file_exporter import FileExporter
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    copy_to_clipboard,
    create_hbox,
    create_stacked_widget,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.dialogs import show_error_dialog
from explorer.ui.widgets.document_html import SECTION_ROLE_COLORS
from explorer.ui.widgets.document_view import ALL_SECTIONS_INDEX, DocumentView
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Placeholder
from explorer.ui.workspace import Workspace

_MIN_WIDE_LAYOUT_WIDTH = 640  # below it, the section list is a combo box and buttons have no text


class LogTab(QWidget):
    """Loads only while visible."""

    title_loaded = Signal(str)

    def __init__(
        self, workspace: Workspace, node: Node, row_notice: str = "", *, tree: Tree | None = None
    ) -> None:
        """`row_notice` is displayed if `node` has been redirected to a row other than its log."""
        super().__init__()
        self._row_notice = row_notice
        self._workspace, self.node = workspace, node
        self.log: NodeLog | None = None
        self.opens_turns_in_tabs = True  # if False, an adjacent turn is only selected
        self._is_load_deferred = False
        self._requested_section_index = ALL_SECTIONS_INDEX
        self._pending_callback: Callable[[], object] | None = None
        self._load_runner, self._match_runner = JobRunner(self), JobRunner(self)
        self._copy_runner, self._exporter = JobRunner(self), FileExporter(self, "Saving the log")
        self.view = DocumentView("Log")
        self.section_list = QListWidget()
        self.section_list.setUniformItemSizes(True)
        self.section_list.setAccessibleName("Log sections")
        self.section_list.setFixedWidth(210)
        self.section_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.section_combo = QComboBox(maxVisibleItems=25)
        self.section_combo.setAccessibleName("Log sections")
        self.section_combo.setModel(self.section_list.model())
        self.section_combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.placeholder = Placeholder()
        self.raw_button = create_tool_button(
            "file-text", "Show the stored text", self._show_raw_text, text="Raw"
        )
        self.copy_button = create_tool_button(
            "copy", "Copy the whole log", self._copy_log, text="Copy"
        )
        self.save_button = create_tool_button(
            "download", "Save the whole log", self._prompt_for_path, text="Save…"
        )
        self.show_in_tree_button = create_tool_button(
            "list-tree", "Select it in the tree", self._show_in_tree, text="Show in tree"
        )
        self.previous_turn_button = create_tool_button(
            "chevron-left",
            "Open the previous turn",
            lambda: self._open_adjacent_turn(-1),
            text="Previous turn",
        )
        self.next_turn_button = create_tool_button(
            "chevron-right",
            "Open the next turn",
            lambda: self._open_adjacent_turn(1),
            text="Next turn",
        )
        self.source_run_label = ElidedLabel(role="warning")
        self._build_layout()
        workspace.tree_opened.connect(self._update_source_run_label)
        self.section_list.currentRowChanged.connect(self._show_section_at_row)
        self.section_combo.activated.connect(self._show_section_at_row)
        self.view.section_changed.connect(self._select_section_row)
        self._exporter.file_saved.connect(workspace.status_message_posted)
        workspace.tree_refreshed.connect(self._reload_if_changed)
        workspace.time_zone_changed.connect(self.reload_log)
        workspace.connection_restored.connect(self._retry_if_failed)
        theme.signals.theme_changed.connect(self._update_section_colors)
        self.show_node(node, tree)

    def show_node(self, node: Node, tree: Tree | None = None) -> None:
        """Replaces the displayed log with that of `node`, a node of `tree` or of the open run."""
        tree = tree or self._workspace.tree
        self.node, self._source_run = node, tree.root if tree else node
        self.clear_log()
        is_agent = node.log_kind is LogKind.AGENT or node.kind is NodeKind.RUN
        self.show_in_tree_button.setText("Go to its run" if is_agent else "Show in tree")
        self.previous_turn_button.setVisible(is_agent)
        self.next_turn_button.setVisible(is_agent)
        self._update_source_run_label()
        self.reload_log()

    def clear_log(self) -> None:
        self._load_runner.cancel_job()
        self.log = self._pending_callback = None
        self.section_list.clear()
        self.view.show_document(None)
        self._pages.setCurrentWidget(self._content_widget)
        for button in self._log_buttons:
            button.setEnabled(False)

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_load_deferred:
            self.reload_log()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= _MIN_WIDE_LAYOUT_WIDTH
        had_focus = self.hasFocus()  # hiding the focus proxy would move the focus elsewhere
        self.section_list.setVisible(is_wide)
        self.section_combo.setVisible(not is_wide)
        self.setFocusProxy(self.section_list if is_wide else self.view)
        if had_focus:
            self.setFocus()
        styles = Qt.ToolButtonStyle
        for button in (self.show_in_tree_button, *self._log_buttons):
            button.setToolButtonStyle(
                styles.ToolButtonTextBesideIcon if is_wide else styles.ToolButtonIconOnly
            )
        self._toolbar.setStretchFactor(self.section_combo, 0 if is_wide else 100)

    def reload_log(self) -> None:
        self._is_load_deferred = not self.isVisible()
        if self._is_load_deferred:
            return
        session, node, utc = self._workspace.session, self.node, self._workspace.utc

        def load_document() -> tuple[NodeLog, Document]:
            assert session
            log = (load_log_record if self._row_notice else load_log)(session, node)
            document = build_log_document(log, utc=utc)
            if self._row_notice and log.record and not log.is_structure_only:
                document = replace(document, notices=[self._row_notice])
            return log, document

        self._load_runner.run_job(
            self._workspace.debounce_load(load_document),
            lambda result: self._show_log(*result),
            self._show_error,
        )

    def call_when_loaded(self, callback: Callable[[], object]) -> None:
        """Calls `callback` now if the log is loaded, else once it is. Replaces a pending one."""
        if self.log:
            callback()
        else:
            self._pending_callback = callback

    @property
    def section_index(self) -> int:
        """The index of the displayed section, or of the requested one until the log is loaded."""
        return self.view.section_index if self.log else self._requested_section_index

    def request_section(self, index: int) -> None:
        """Shows the section at `index` once the log is loaded, if it has one."""

        def show_section() -> None:
            if 0 <= index < len(self.view.sections):
                self.view.show_section(index)

        self._requested_section_index = index
        self.call_when_loaded(show_section)

    def show_match(self, column: str, hit: TextHit, occurrence_index: int) -> None:
        """Opens the section of `column` that contains the search result `hit`, and selects it."""

        def find_match() -> None:
            sections = self.view.sections
            self._match_runner.run_job(
                lambda: locate_hit(sections, column, hit, occurrence_index),
                select_match,
                self._show_error,
            )

        def select_match(span: tuple[int, int, int] | None) -> None:
            if span and span[0] < len(self.view.sections):
                self.view.show_section(span[0])
                self.view.text_view.show_match(*span[1:])
                self.view.text_view.setFocus()

        self.call_when_loaded(find_match)

    def _build_layout(self) -> None:
        self._content_widget = QWidget()
        self._content_widget.setLayout(create_hbox(self.section_list, self.view, spacing=1))
        self._pages = create_stacked_widget(self.placeholder, self._content_widget)
        turn_buttons = (self.previous_turn_button, self.next_turn_button)
        self._log_buttons = (*turn_buttons, self.raw_button, self.copy_button, self.save_button)
        self._toolbar = create_hbox(
            self.section_combo,
            self.show_in_tree_button,
            *turn_buttons,
            self.source_run_label,
            None,
            self.raw_button,
            self.copy_button,
            self.save_button,
            margins=(4, 2, 4, 2),
        )
        progress_bar = JobProgressBar(self._load_runner, "Reading the log", self._show_error)
        self.setLayout(
            create_vbox(self._toolbar, self._pages, progress_bar, self._exporter.progress_bar)
        )
        self.setMinimumWidth(240)  # overrides that of the wide layout, so that it can change
        self.setFocusProxy(self.section_list)

    def _show_log(self, log: NodeLog, document: Document) -> None:
        previous_document, self.log = self.view.document, log
        self.previous_turn_button.setEnabled(bool(log.previous_turn_id))
        self.next_turn_button.setEnabled(bool(log.next_turn_id))
        self.raw_button.setEnabled(bool(document.raw))
        has_content = log.record is not None or bool(document.sections)
        for button in (self.copy_button, self.save_button):
            button.setEnabled(has_content)
        if not has_content:
            self.placeholder.show_message(
                "circle-question-mark", "Log not found", document.notices[0]
            )
        self._pages.setCurrentWidget(self._content_widget if has_content else self.placeholder)
        if document != previous_document:
            self.title_loaded.emit(document.title)
            self._fill_section_list(document)
            self.view.show_document(document, preserve_position=previous_document is not None)
            self._update_section_colors()
        callback, self._pending_callback = self._pending_callback, None
        if callback:
            callback()

    def _fill_section_list(self, document: Document) -> None:
        self.section_list.blockSignals(True)
        self.section_list.clear()
        title_counts = Counter(section.title for section in document.sections)
        titles = [
            f"{section.title}: {' '.join(section.text[:200].split())}"
            if title_counts[section.title] > 1
            else section.title
            for section in document.sections
        ]
        titles += [f"Raw {section.title}" for section in document.raw]
        self.section_list.addItems(
            ["All parts", *(format_single_line(title, 80) for title in titles)]
        )
        self.section_list.blockSignals(False)

    def _update_section_colors(self) -> None:
        for row, section in enumerate(self.view.sections, 1):
            color = theme.get_color(SECTION_ROLE_COLORS.get(section.role, "muted"))
            self.section_list.item(row).setForeground(color)

    def _show_error(self, error: ExplorerError) -> None:
        if not self.log:  # a failed reload keeps the displayed log
            self.placeholder.show_error("Could not read the log", error, self.reload_log)
            self._pages.setCurrentWidget(self.placeholder)

    def _update_source_run_label(self) -> None:
        is_in_open_tree = self._workspace.tree and self.node.id in self._workspace.tree
        self.source_run_label.setText(
            "" if is_in_open_tree else f"From another run: {self._source_run.name}"
        )

    def _retry_if_failed(self) -> None:
        if not self.log:
            self.reload_log()

    def _reload_if_changed(self) -> None:
        tree = self._workspace.tree
        if tree and self.node.id in tree and not self._row_notice:
            previous_node, self.node = self.node, tree[self.node.id]
            log_tables = (tree.rows.prompts, tree.rows.actions, tree.rows.runs)
            row = next(
                filter(None, (rows.get(self.node.log_id or "") for rows in log_tables)), None
            )
            displayed_record = (self.log and self.log.record) or {}
            has_other_rows = self.log and (self.log.workflows or self.log.requests)
            is_stale = row and row.updated != displayed_record.get("__mj_UpdatedAt")
            if self.node != previous_node or is_stale or has_other_rows:
                self.reload_log()

    def _select_section_row(self, section_index: int) -> None:
        self.section_list.setCurrentRow(section_index + 1)
        self.section_combo.setCurrentIndex(section_index + 1)

    def _show_section_at_row(self, row: int) -> None:
        if self.log and row >= 0 and row - 1 != self.view.section_index:
            self.view.show_section(row - 1)

    def _show_raw_text(self) -> None:
        """Displays the stored text of the current section's column, else of the longest column."""
        if document := self.view.document:
            column = (
                ""
                if self.view.section_index == ALL_SECTIONS_INDEX
                else self.view.sections[self.view.section_index].column
            )
            raw_section = max(
                document.raw, key=lambda section: (section.column == column, len(section.text))
            )
            self.view.show_section(len(document.sections) + document.raw.index(raw_section))

    def _show_in_tree(self) -> None:
        is_found_agent = self.node.log_kind is LogKind.AGENT and self.log and self.log.is_found
        self._workspace.navigate_to_node((is_found_agent and self.node.log_id) or self.node.id)

    def _open_adjacent_turn(self, direction: int) -> None:
        run_id = self.log and (
            self.log.next_turn_id if direction > 0 else self.log.previous_turn_id
        )
        if run_id:
            on_selected = self._workspace.log_requested.emit if self.opens_turns_in_tabs else None
            self._workspace.navigate_to_node(run_id, on_selected)

    def _bind_export(self) -> Callable[..., MaskedText]:
        """Returns `export_log` bound to the log that is displayed now, for a job."""
        assert self._workspace.session
        return partial(
            export_log,
            self._workspace.session,
            self._source_run,
            self.node,
            utc=self._workspace.utc,
            is_record_only=bool(self._row_notice),
        )

    def _copy_log(self) -> None:
        def copy_export(export: MaskedText) -> None:
            copy_to_clipboard(export.text)
            self._workspace.status_message_posted.emit(
                append_masked_count("Copied the log", export.masked_count)
            )

        self._copy_runner.run_job(
            self._bind_export(),
            copy_export,
            lambda error: show_error_dialog(self, "The log was not copied", error),
        )

    def _prompt_for_path(self) -> None:
        create_export = self._bind_export()

        def write_file(path: Path, _: str, masker: Masker) -> int:
            export = create_export(is_masked=masker.is_enabled)
            write_text(path, export.text)
            return export.masked_count

        name = f"{self.node.title[:60]} {self.node.id[:8]} log"
        self._exporter.prompt_for_export("Save the log", name, {"Text": "txt"}, write_file)
