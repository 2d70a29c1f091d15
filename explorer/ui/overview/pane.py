"""Lays out the Overview."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from explorer.presentation.masking import Masker
from explorer.services.overview.exports import TableExport, write_csv
from explorer.ui.file_exporter import FileExporter
from explorer.ui.overview.active_filters import ActiveFilters
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.filter_bar import FilterBar
from explorer.ui.overview.summary_panel import SummaryPanel
from explorer.ui.overview.sync_status import SyncStatus
from explorer.ui.overview.tabs import TAB_SPECS
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.controls import (
    contains_focus,
    create_hbox,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.labels import ElidedLabel, set_style_property
from explorer.ui.widgets.status_widgets import JobProgressBar


@runtime_checkable
class ExportableTab(Protocol):
    def create_export(self) -> TableExport | None:
        """Returns the displayed table, or None if there is none."""


class OverviewPane(QWidget):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__()
        self.context = context
        self.filter_bar, self.sync_status = FilterBar(context), SyncStatus(context)
        self.active_filters = ActiveFilters(context)
        self.summary_panel = SummaryPanel(context)
        self.exporter = FileExporter(self, "Exporting")
        self.summary_label = ElidedLabel()
        self.export_button = create_tool_button(
            "download", "Export this table as CSV", self._export_table, text="Export CSV…"
        )
        self.tab_widget = QTabWidget()
        self.tab_widget.tabBar().setAccessibleName("Overview tabs")
        self.tabs = {key: spec.create_widget(context) for key, spec in TAB_SPECS.items()}
        for key, tab in self.tabs.items():
            self.tab_widget.addTab(tab, TAB_SPECS[key].title)
            if isinstance(tab, OverviewView):
                tab.status_changed.connect(self._update_tab_controls)
        self._create_layout()
        self._show_current_tab()
        self.tab_widget.currentChanged.connect(
            lambda index: context.update_state(tab=list(self.tabs)[index])
        )
        context.changed.connect(self._show_current_tab)
        self.exporter.job_runner.busy_changed.connect(self._update_tab_controls)
        self.exporter.file_saved.connect(context.workspace.status_message_posted)

    def move_focus(self, direction: int) -> None:
        """Focuses the next part if `direction` is 1, or the previous one if it is -1."""
        parts = [self.filter_bar, self.summary_panel, self.tab_widget]
        index = next(
            (index for index, part in enumerate(parts) if contains_focus(part)), -direction
        )
        [*parts[:2], self.tab_widget.currentWidget()][(index + direction) % len(parts)].setFocus()

    def _create_layout(self) -> None:
        corner = QWidget()
        corner.setLayout(
            create_hbox(self.summary_label, self.export_button, margins=(0, 3, 4, 0), spacing=10)
        )
        self.tab_widget.setCornerWidget(corner)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        for index, (part, size) in enumerate(((self.summary_panel, 230), (self.tab_widget, 360))):
            splitter.addWidget(part)
            splitter.setStretchFactor(index, size // 100)
        splitter.setSizes([230, 360])
        splitter.setCollapsible(0, True)
        layout = create_vbox(
            self.sync_status.notice,
            create_hbox(self.filter_bar, None, self.sync_status, margins=(10, 8, 10, 8)),
            self.active_filters,
            splitter,
            self.sync_status.progress_bar,
            self.exporter.progress_bar,
            JobProgressBar(self.context.workspace.tree_load_runner, "Opening the run"),
        )
        layout.setStretchFactor(splitter, 1)
        self.setLayout(layout)

    def _show_current_tab(self) -> None:
        if tab := self.tabs.get(self.context.state.tab):
            self.tab_widget.setCurrentWidget(tab)
        self.setFocusProxy(self.tab_widget.currentWidget())
        self._update_tab_controls()

    def _update_tab_controls(self) -> None:
        tab, is_ready = self.tab_widget.currentWidget(), not self.exporter.job_runner.is_busy
        summary, is_complete = "", True
        if isinstance(tab, OverviewView) and tab.is_stale:
            summary, is_ready = "Loading…", False
        elif isinstance(tab, OverviewView):
            summary, is_complete = tab.summary, tab.is_result_complete
            is_ready &= is_complete and self.context.is_complete  # a file would look complete
            is_ready &= tab.has_content and not tab.job_runner.is_busy
        self.summary_label.setText(
            summary if is_complete or not summary else f"Incomplete: {summary}"
        )
        set_style_property(self.summary_label, "role", "muted" if is_complete else "warning")
        self.export_button.setEnabled(is_ready and isinstance(tab, ExportableTab))

    def _export_table(self) -> None:
        tab = self.tab_widget.currentWidget()
        if not (isinstance(tab, ExportableTab) and (table := tab.create_export())):
            return

        def write_file(path: Path, _: str, masker: Masker) -> int:
            write_csv(table, path, masker)
            return masker.masked_count

        name = self.tab_widget.tabText(self.tab_widget.currentIndex())
        self.exporter.prompt_for_export("Export the table", name, {"CSV": ".csv"}, write_file)
