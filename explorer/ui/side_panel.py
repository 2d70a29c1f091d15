"""The side panel: the selected node's name and error, its diff, its log and its details."""

import re
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QTabWidget, QWidget

from explorer.common.text import format_single_line
from explorer.domain.findings import Endpoint
from explorer.domain.nodes import WARNING_FLAGS, LogKind, Node
from explorer.payloads.sides import SideName
from explorer.presentation.flags import get_flag_explanation
from explorer.presentation.node_titles import format_qualified_name
from explorer.presentation.task_explanation import format_reasons
from explorer.services.payloads import get_recovery_function, load_payload_pair
from explorer.services.prompts import load_prompt_endpoint
from explorer.services.workflows import explain_task
from explorer.ui import node_styles, theme
from explorer.ui.commands.shortcuts import format_keys
from explorer.ui.diff.pane import DiffPane, PayloadPairLoader, PayloadPairRecoverer
from explorer.ui.jobs import JobRunner
from explorer.ui.logs.pane import LogPane
from explorer.ui.widgets.controls import create_hbox, create_tool_button, create_vbox
from explorer.ui.widgets.labels import ElidedLabel, format_tooltip, insert_break_opportunities
from explorer.ui.widgets.lazy_tab import LazyTab
from explorer.ui.widgets.status_widgets import Notice
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.ui.details_pane import DetailsPane

_STACK_FRAME_PATTERN = re.compile(r"\n\s+at ")


class SidePanel(QWidget):
    diff_replaced = Signal()  # emitted before another diff replaces the displayed one

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.status_icon, self.title_label, self.error_notice = (
            QLabel(),
            ElidedLabel(role="strong"),
            Notice(),
        )
        self.error_notice.detail_label.setTextInteractionFlags(
            Qt.TextInteractionFlag.NoTextInteraction
        )
        self.log_button = create_tool_button(
            "scroll-text", f"Open the log in its own tab ({format_keys('Return')})", self.open_log
        )
        self.comparison_notice, self.explanation_notice = Notice(), Notice()
        self.endpoint_label = ElidedLabel(role="muted")
        self._explanation_runner, self._endpoint_runner = JobRunner(self), JobRunner(self)
        self._is_comparing = False
        self.diff_pane, self.details_tab = DiffPane(), LazyTab(self._create_details_pane)
        self.log_pane = LogPane(workspace)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Views of the selected node")
        self.tabs.addTab(self.diff_pane, "Diff")
        self.tabs.addTab(self.log_pane, "Log")
        self.tabs.addTab(self.details_tab, "Details")
        title_layout = create_hbox(
            self.status_icon, self.title_label, None, self.log_button, margins=(2, 0, 0, 0)
        )
        self.header_layout = create_vbox(
            title_layout,
            self.error_notice,
            self.endpoint_label,
            self.explanation_notice,
            self.comparison_notice,
            margins=(8, 6, 6, 0),
            spacing=4,
        )
        self.extra_bars_layout = create_vbox()  # for bars that belong above the tabs
        self.setLayout(create_vbox(self.header_layout, self.extra_bars_layout, self.tabs))
        self.setFocusProxy(self.tabs)
        self.diff_pane.workflow_result_requested.connect(self._open_workflow_result)
        workspace.node_changed.connect(self.show_selection)
        workspace.tree_refreshed.connect(self._show_heading)
        workspace.node_changed.connect(self.explanation_notice.hide)
        for signal in (
            workspace.node_changed,
            workspace.tree_refreshed,
            workspace.time_zone_changed,
            workspace.connection_restored,
            self.tabs.currentChanged,
        ):
            signal.connect(self._load_explanation)
        workspace.node_refreshed.connect(self._refresh_diff)
        workspace.tree_opened.connect(self.diff_pane.find_bar.close_bar)
        workspace.connection_restored.connect(self._refresh_diff)
        self.show_selection()

    def show_selection(self, *, preserve_view_state: bool = False) -> None:
        self._is_comparing = False
        self.diff_replaced.emit()
        self.comparison_notice.hide()
        self._show_heading()
        self._load_endpoint()
        if not (selection := self._workspace.selection):
            self.diff_pane.clear_diff()
            return
        self.diff_pane.show_payload_pair(
            self._workspace.debounce_load(lambda: load_payload_pair(*selection)),
            recover=get_recovery_function(*selection),
            preserve_view_state=preserve_view_state,
        )

    def show_comparison(
        self, description: str, load: PayloadPairLoader, recover: PayloadPairRecoverer | None
    ) -> None:
        """Displays the pair from `load` instead of the node's, until the selection changes."""
        self._is_comparing = True
        self.diff_replaced.emit()
        self.comparison_notice.show_message(
            "git-compare", "", description, ("Close", self.show_selection), "accent"
        )
        self.diff_pane.show_payload_pair(load, recover=recover)

    def reveal_in_diff(self, node: Node, pointer: str, side: SideName, text: str = "") -> None:
        """Selects `node` and reveals `pointer` on `side` of its diff, with `text` highlighted."""
        self._workspace.navigate_to_node(node.id)
        if self._is_comparing:
            self.show_selection()
        diff_pane = self.show_diff_tab()
        if text:
            diff_pane.find_bar.search_input.setText(text)
            diff_pane.find_bar.show()
            diff_pane.find_bar.find_matches(select_first_match=False)
        diff_pane.reveal_pointer(pointer, side)

    def show_diff_tab(self) -> DiffPane:
        self.tabs.setCurrentWidget(self.diff_pane)
        return self.diff_pane

    def show_log_tab(self) -> None:
        self.tabs.setCurrentWidget(self.log_pane)

    def show_details_tab(self) -> None:
        self.tabs.setCurrentWidget(self.details_tab)

    def open_log(self) -> None:
        if self._workspace.selected_node:
            self._workspace.log_requested.emit(self._workspace.selected_node)

    def _create_details_pane(self) -> "DetailsPane":
        from explorer.ui.details_pane import DetailsPane

        return DetailsPane(self._workspace)

    def _open_workflow_result(self, workflow_id: str) -> None:
        self._workspace.navigate_to_node(workflow_id, self._workspace.log_requested.emit)

    def _refresh_diff(self) -> None:
        if not self._is_comparing:
            self.show_selection(preserve_view_state=True)

    def _load_explanation(self) -> None:
        """Loads the node's warnings and task explanation, unless the Details tab shows them."""
        selection, utc = self._workspace.selection, self._workspace.utc
        if not selection or self.tabs.currentWidget() is self.details_tab:
            self._explanation_runner.cancel_job()
            self.explanation_notice.hide()
            return
        flags = selection.node.flags
        warnings = [get_flag_explanation(flag) for flag in flags if flag in WARNING_FLAGS]
        load = self._workspace.debounce_load(
            lambda: [*warnings, *format_reasons(explain_task(*selection), utc=utc)]
        )
        self._explanation_runner.run_job(
            load, self._show_explanation, lambda _: self.explanation_notice.hide()
        )

    def _show_explanation(self, sentences: list[str]) -> None:
        if sentences:
            details_action = ("Details", self.show_details_tab)
            self.explanation_notice.show_message(
                "info", "", format_single_line(" ".join(sentences), 240), details_action, "warning"
            )
        else:
            self.explanation_notice.hide()

    def _load_endpoint(self) -> None:
        """Loads the model and vendor of a failed model call, to display them below its error."""
        self._endpoint_runner.cancel_job()
        self.endpoint_label.hide()
        selection = self._workspace.selection
        if selection and selection.node.error and selection.node.log_kind is LogKind.PROMPT:
            session, _, node = selection
            load = self._workspace.debounce_load(lambda: load_prompt_endpoint(session, node))
            self._endpoint_runner.run_job(load, self._show_endpoint, lambda _: None)

    def _show_endpoint(self, endpoint: Endpoint) -> None:
        self.endpoint_label.setText(format_single_line(" at ".join(filter(None, endpoint))))
        self.endpoint_label.setVisible(any(endpoint))

    def _show_heading(self) -> None:
        tree, node = self._workspace.tree, self._workspace.selected_node
        self.title_label.setText(
            format_qualified_name(tree, node) if tree and node else "Nothing selected"
        )
        self.status_icon.setVisible(node is not None)
        self.log_button.setEnabled(node is not None)
        if tree and node:
            theme.set_icon(
                self.status_icon,
                *node_styles.get_node_style(tree, node),
            )
        if node and node.error:
            error_summary = format_single_line(
                _STACK_FRAME_PATTERN.split(node.error, maxsplit=1)[0], 240
            )
            details_action = (
                ("Details", self.show_details_tab) if error_summary != node.error else None
            )
            self.error_notice.show_message(
                "circle-x", "", insert_break_opportunities(error_summary), details_action, "bad"
            )
            self.error_notice.setToolTip(format_tooltip(node.error))
        else:
            self.error_notice.hide()
