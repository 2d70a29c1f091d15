"""The Iterations tab: a table of a loop's iterations, synchronized with the selection."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QSizePolicy, QWidget

from explorer.analysis.loops.iterations import IterationQuery, IterationTable, build_iteration_table
from explorer.common.errors import ExplorerError
from explorer.common.text import format_count, format_single_line
from explorer.domain.iteration_numbers import find_iteration_by_number
from explorer.domain.iteration_previews import IterationPreview
from explorer.domain.nodes import Node
from explorer.domain.status import UNFINISHED_STATUSES
from explorer.presentation import formatting
from explorer.presentation.masking import append_masked_count
from explorer.services.iterations import export_iteration_table, load_iteration_previews
from explorer.services.masking import MaskedText
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import bind_pane_command
from explorer.ui.iterations.view import (
    NUMBER_COLUMN,
    OUTPUT_COLUMN,
    SORT_KEY_BY_COLUMN,
    IterationTableView,
)
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    add_shortcut,
    copy_to_clipboard,
    create_hbox,
    create_stacked_widget,
    create_tool_button,
    create_vbox,
)
from explorer.ui.widgets.item_views import VisibleRowTracker
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from explorer.ui.workspace import Workspace


class IterationsTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.loop_id = ""
        self.is_updating_selection = False  # while a row of this table is being selected
        self._query = IterationQuery()
        self._sort_column = NUMBER_COLUMN
        self._listed_error_groups: list[tuple[str, int]] = []
        self._table_runner, self._preview_runner, self._copy_runner = (
            JobRunner(self),
            JobRunner(self),
            JobRunner(self),
        )
        self._build_widgets()
        workspace.node_changed.connect(self._highlight_selection)
        workspace.tree_refreshed.connect(self._rebuild_if_stale)
        workspace.connection_restored.connect(self._load_visible_previews)

    def show_loop(self, loop: Node) -> None:
        if loop.id != self.loop_id:
            self.loop_id = loop.id
            self._preview_runner.cancel_job()
            self.view.payload_previews.clear()
            self.view.show_table(None)
            self.summary_label.setText(loop.title)
            self.clear_filters()

    def clear_filters(self) -> None:
        self._rebuild_table(
            replace(self._query, failed_only=False, error_group=None), scroll_to_selection=True
        )

    def copy_table(self) -> None:
        session, table = self._workspace.session, self.view.table
        if not session or not table:
            return

        def copy_text(export: MaskedText) -> None:
            copy_to_clipboard(export.text)
            message = f"Copied {format_count(len(table.rows), 'iteration')}"
            self._workspace.status_message_posted.emit(
                append_masked_count(message, export.masked_count)
            )

        self._copy_runner.run_job(
            lambda: export_iteration_table(session, table), copy_text, self._show_error
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._rebuild_if_stale()

    def _build_widgets(self) -> None:
        self.view, self.placeholder, self.notice = IterationTableView(), Placeholder(), Notice()
        self.summary_label = ElidedLabel(role="strong")
        self.failed_only_checkbox = QCheckBox("Failed only")
        self.failed_only_checkbox.setAccessibleName("Failed only")
        self.error_group_combo = QComboBox()
        self.error_group_combo.setAccessibleName("Errors, grouped")
        self.error_group_combo.setMinimumContentsLength(22)
        self.error_group_combo.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.error_group_combo.view().setMinimumWidth(520)
        self.error_group_combo.hide()
        self.iteration_number_input = QLineEdit(placeholderText="Go to iteration")
        self.iteration_number_input.setAccessibleName("Go to iteration")
        self.iteration_number_input.setFixedWidth(124)
        self.copy_button = create_tool_button(
            "copy", "Copy as a table", self.copy_table, text="Copy"
        )
        # Only the summary label shrinks.
        for control in (self.failed_only_checkbox, self.copy_button):
            control.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self._pages = create_stacked_widget(self.view, self.placeholder)
        controls = (
            self.error_group_combo,
            self.failed_only_checkbox,
            self.iteration_number_input,
            self.copy_button,
        )
        toolbar = create_hbox(
            self.summary_label, None, *controls, margins=(10, 4, 6, 4), spacing=10
        )
        self.setLayout(
            create_vbox(
                toolbar, self._pages, self.notice, JobProgressBar(self._copy_runner, "Copying")
            )
        )
        self.setFocusProxy(self.view)

        header = self.view.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(NUMBER_COLUMN, Qt.SortOrder.AscendingOrder)
        header.sectionClicked.connect(self._sort_by_column)
        bind_pane_command(self.view, CommandId.COPY_ITERATION_TABLE, self.copy_table)
        for column in SORT_KEY_BY_COLUMN:  # a header cannot take the focus
            add_shortcut(self.view, f"Alt+{column + 1}", partial(self._sort_by_column, column))
        self.view.search_run = self._workspace.search_requested.emit
        self.view.row_selected.connect(self._select_row)
        self.view.row_activated.connect(self._open_row_log)
        self.failed_only_checkbox.clicked.connect(self._apply_filters)
        self.error_group_combo.activated.connect(self._apply_filters)
        self.iteration_number_input.returnPressed.connect(self._go_to_iteration)
        self._visible_row_tracker = VisibleRowTracker(self.view)
        self._visible_row_tracker.visible_rows_changed.connect(self._load_visible_previews)

    def _sort_by_column(self, column: int) -> None:
        query = self._query
        if column in SORT_KEY_BY_COLUMN:
            descending = column == self._sort_column and not query.descending
            self._sort_column = column
            query = replace(query, sort_key=SORT_KEY_BY_COLUMN[column], descending=descending)
        self._rebuild_table(query)

    def _apply_filters(self) -> None:
        combo_index = self.error_group_combo.currentIndex()
        error = self._listed_error_groups[combo_index - 1][0] if combo_index > 0 else None
        self._rebuild_table(
            replace(
                self._query, failed_only=self.failed_only_checkbox.isChecked(), error_group=error
            )
        )

    def _rebuild_if_stale(self) -> None:
        """Never cancels a running job, or a live run's refreshes would starve a long sort."""
        table = self.view.table
        is_stale = table and table.tree is not self._workspace.tree
        if is_stale and self.isVisible() and not self._table_runner.is_busy:
            self._rebuild_table(self._query, keep_scroll_position=True)

    def _rebuild_table(
        self,
        query: IterationQuery,
        *,
        keep_scroll_position: bool = False,
        scroll_to_selection: bool = False,
    ) -> None:
        tree, loop_id, self._query = self._workspace.tree, self.loop_id, query
        order = Qt.SortOrder.DescendingOrder if query.descending else Qt.SortOrder.AscendingOrder
        self.view.horizontalHeader().setSortIndicator(self._sort_column, order)
        self.failed_only_checkbox.setChecked(query.failed_only)
        previous_table = self.view.table
        if tree and loop_id in tree:
            self._table_runner.run_job(
                lambda: build_iteration_table(tree, tree[loop_id], query, previous_table),
                lambda table: self._show_table(table, keep_scroll_position, scroll_to_selection),
                self._show_error,
            )

    def _show_table(
        self, table: IterationTable, keep_scroll_position: bool, scroll_to_selection: bool
    ) -> None:
        tree, loop = table.tree, table.loop
        self.view.show_table(table)
        # When only failures are listed, the Error column takes the Output column's width.
        self.view.setColumnHidden(
            OUTPUT_COLUMN, self._query.failed_only or self._query.error_group is not None
        )
        if not keep_scroll_position:
            self.view.scrollToTop()
        self._highlight_selection(scroll=scroll_to_selection)
        summary_parts = formatting.format_node_notes(tree, loop)
        if len(table.rows) < len(tree.get_iterations(loop)):
            summary_parts.append(f"{len(table.rows):,} shown")
        self.summary_label.setText(" · ".join([*summary_parts, loop.title]))
        self._update_error_combo(table)
        self._pages.setCurrentWidget(self.view if table.rows else self.placeholder)
        self.copy_button.setEnabled(bool(table.rows))
        if tree.get_iterations(loop):
            self.placeholder.show_message(
                "funnel", "No iteration matches", "", ("Show all", self.clear_filters)
            )
        else:
            unfinished_hint = "A loop may record its iterations only when it ends."
            detail = unfinished_hint * (loop.status in UNFINISHED_STATUSES)
            self.placeholder.show_message("repeat", "No iterations are recorded", detail)
        self._rebuild_if_stale()

    def _update_error_combo(self, table: IterationTable) -> None:
        error_groups = table.error_groups
        if (
            error_groups.most_common != self._listed_error_groups
            and not self.error_group_combo.view().isVisible()
        ):
            self._listed_error_groups = error_groups.most_common
            self.error_group_combo.clear()
            title = format_count(error_groups.group_count, "kind of error", "kinds of error")
            if error_groups.group_count > len(error_groups.most_common):
                title += f" (the commonest {len(error_groups.most_common)} listed)"
            groups = [
                f"{count:,} × {format_single_line(error, 160)}"
                for error, count in error_groups.most_common
            ]
            self.error_group_combo.addItems([title, *groups])
        combo_groups: list[str | None] = [None, *(error for error, _ in self._listed_error_groups)]
        if not self.error_group_combo.view().isVisible():
            error = self._query.error_group
            self.error_group_combo.setCurrentIndex(
                combo_groups.index(error) if error in combo_groups else 0
            )
        self.error_group_combo.setVisible(bool(error_groups.most_common))

    def _load_visible_previews(self) -> None:
        session, table, previews = (
            self._workspace.session,
            self.view.table,
            self.view.payload_previews,
        )
        if not session or not table:
            return
        visible_nodes = [
            table.rows[index.row()] for index in self._visible_row_tracker.get_visible_indexes()
        ]
        nodes = [
            node
            for node in visible_nodes
            if node.id not in previews or previews[node.id].node != node
        ]

        def cache_previews(batch: list[IterationPreview]) -> None:
            previews.update({preview.node.id: preview for preview in batch})
            self.view.viewport().update()

        if nodes:
            self._preview_runner.run_streaming_job(
                lambda: load_iteration_previews(session, table.tree, table.loop, nodes),
                cache_previews,
                self.notice.hide,
                self._show_error,
            )

    def _show_error(self, error: ExplorerError) -> None:
        self.notice.show_error("", error, self.notice.hide, "Dismiss")

    def _select_row(self, row: int) -> None:
        if self.view.table:
            self._select_node(self.view.table.rows[row])

    def _select_node(self, node: Node) -> None:
        self.is_updating_selection = True
        self._workspace.select_node(node)
        self.is_updating_selection = False

    def _open_row_log(self, row: int) -> None:
        if self.view.table:
            self._workspace.log_requested.emit(self.view.table.rows[row])

    def _highlight_selection(self, *, scroll: bool = True) -> None:
        """Highlights the iteration that is or contains the selected node."""
        tree, node, table = self._workspace.tree, self._workspace.selected_node, self.view.table
        if tree and node and table:
            rows = (
                table.row_index_by_id.get(ancestor.id) for ancestor in tree.iterate_to_root(node)
            )
            self.view.highlight_row(
                next((row for row in rows if row is not None), None), scroll=scroll
            )

    def _go_to_iteration(self) -> None:
        table, text = self.view.table, self.iteration_number_input.text().strip().replace(",", "")
        if not table:
            return
        is_number = text.isdecimal() and len(text) < 18 and int(text) > 0
        node = find_iteration_by_number(table.tree, table.loop, int(text)) if is_number else None
        if not node:
            self._workspace.status_message_posted.emit(
                f"This loop has no iteration “{format_single_line(text, 30)}”."
            )
            self.iteration_number_input.selectAll()
            return
        self.iteration_number_input.clear()
        self._select_node(node)
        self._highlight_selection()
        self._pages.setCurrentWidget(self.view)
        self.view.setFocus()
        if node.id not in table.row_index_by_id:
            self.clear_filters()
