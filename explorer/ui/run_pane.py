"""The central pane: the open run's heading, and one tab for each view of the run."""

from PySide6.QtWidgets import QLabel, QSizePolicy, QTabWidget, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.ui import node_styles, theme
from explorer.ui.header.pane import RunHeaderPane
from explorer.ui.tree.pane import RunTreePane
from explorer.ui.widgets.controls import create_hbox, create_stacked_widget, create_vbox
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from explorer.ui.workspace import Workspace


class RunPane(QWidget):
    def __init__(self, workspace: Workspace, tree_pane: RunTreePane) -> None:
        super().__init__()
        self._workspace, self.tree_pane = workspace, tree_pane
        self._failed_node_id: str | None = None  # of the last `open_run` call, if it failed
        self.status_icon = QLabel()
        self.title_label = ElidedLabel(role="title")
        self.summary_label = ElidedLabel(role="muted")
        self.header = RunHeaderPane(workspace)
        self.view_tabs = QTabWidget()
        self.view_tabs.tabBar().setAccessibleName("Views of the run")
        self.view_tabs.addTab(tree_pane, "Tree")
        self.view_tabs.setCornerWidget(tree_pane.tool_bar)
        self.view_tabs.currentChanged.connect(self._update_filter_visibility)
        self.placeholder, self.open_error_notice = Placeholder(), Notice()
        self.poll_notice = Notice()
        origin_line = self.header.origin_row.first_line
        origin_line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        origin_line.setMinimumWidth(self.header.origin_row.toggle_button.width())
        title_row = create_hbox(self.status_icon, self.title_label, origin_line, spacing=8)
        title_row.setStretchFactor(origin_line, 1)
        summary_row = create_hbox(self.summary_label, margins=(26, 0, 0, 2))
        heading = create_vbox(title_row, summary_row, self.header, margins=(10, 6, 8, 3))
        self._run_page = QWidget()
        self._run_page.setLayout(
            create_vbox(self.open_error_notice, self.poll_notice, heading, self.view_tabs)
        )
        self._pages = create_stacked_widget(self.placeholder, self._run_page)
        self.setLayout(
            create_vbox(self._pages, JobProgressBar(workspace.tree_load_runner, "Opening the run"))
        )
        for signal in (
            workspace.tree_opened,
            workspace.tree_refreshed,
            workspace.time_zone_changed,
        ):
            signal.connect(self._display_run)
        workspace.tree_opened.connect(self.poll_notice.hide)
        workspace.tree_refreshed.connect(self.poll_notice.hide)
        workspace.tree_polled.connect(self._show_poll_result)
        workspace.node_changed.connect(self.open_error_notice.hide)
        workspace.open_failed.connect(self._show_open_error)
        workspace.connection_restored.connect(self._retry_open)

    def focus_view(self, view: QWidget) -> None:
        self.view_tabs.setCurrentWidget(view)
        view.setFocus()

    def show_tree_tab(self) -> RunTreePane:
        self.view_tabs.setCurrentWidget(self.tree_pane)
        return self.tree_pane

    def _display_run(self) -> None:
        tree, self._failed_node_id = self._workspace.tree, None
        self._pages.setCurrentWidget(self._run_page if tree else self.placeholder)
        if not tree:
            hint = "Choose one on the left, or paste the ID of a run, step, task or log."
            self.placeholder.show_message("list-tree", "No run is open", hint)
            return
        self._display_heading(tree)

    def _show_poll_result(self, error: ExplorerError | None) -> None:
        self.poll_notice.hide()
        if error:
            self.poll_notice.show_error("The run may be out of date", error)
        elif tree := self._workspace.tree:
            self._display_heading(tree)

    def _display_heading(self, tree: Tree) -> None:
        theme.set_icon(self.status_icon, *node_styles.get_node_style(tree, tree.root), size=18)
        self.title_label.setText(tree.root.name)
        self.summary_label.setText(formatting.format_run_summary(tree, utc=self._workspace.utc))

    def _show_open_error(self, node_id: str, error: ExplorerError) -> None:
        self._failed_node_id = node_id
        title, notice = "Could not open the run", self.open_error_notice
        if self._workspace.tree:
            notice.show_error(title, error, notice.hide, "Dismiss")
        else:
            self.placeholder.show_error(title, error, self._retry_open)

    def _retry_open(self) -> None:
        if self._failed_node_id and (
            not self._workspace.tree or self.open_error_notice.isVisible()
        ):
            self._workspace.open_run(self._failed_node_id)

    def _update_filter_visibility(self) -> None:
        self.tree_pane.filter_input.setVisible(self.view_tabs.currentWidget() is self.tree_pane)
