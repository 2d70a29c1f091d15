"""Opens and closes the comparison of the open run with a baseline run."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from explorer.common.errors import ExplorerError
from explorer.domain.tree import Tree
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree
from explorer.ui.comparison.diff_presenter import ComparisonDiffPresenter
from explorer.ui.jobs import JobRunner, cancel_child_jobs
from explorer.ui.run_pane import RunPane
from explorer.ui.side_panel import SidePanel
from explorer.ui.widgets.controls import add_close_button
from explorer.ui.widgets.dialogs import show_error_dialog
from explorer.ui.widgets.status_widgets import JobProgressBar
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.domain.comparison import ComparisonFocus
    from explorer.ui.comparison.baseline_dialog import BaselineRunDialog
    from explorer.ui.comparison.view import RunComparisonView


class RunComparisonController(QObject):
    """Imports the dialog, the view and the service on first use, to keep start-up fast."""

    def __init__(
        self,
        workspace: Workspace,
        run_pane: RunPane,
        side_panel: SidePanel,
        diff_presenter: ComparisonDiffPresenter,
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._run_pane = workspace, run_pane
        self._side_panel, self._diff_presenter = side_panel, diff_presenter
        self.view: RunComparisonView | None = None
        self._owns_baseline_session = False  # False if it is the workspace's session
        self._is_view_current = False
        self._job_runner = JobRunner(self)
        self._progress_bar: JobProgressBar | None = None
        workspace.tree_opened.connect(self.close_comparison)
        run_pane.view_tabs.currentChanged.connect(self._handle_tab_change)

    def open_baseline_dialog(self) -> "BaselineRunDialog | None":
        """Opens and returns the dialog, or returns None if no run is open."""
        from explorer.ui.comparison.baseline_dialog import BaselineRunDialog

        session, tree = self._workspace.session, self._workspace.tree
        if not session or not tree:
            return None
        self._job_runner.cancel_job()
        dialog = BaselineRunDialog(self._run_pane, session, tree, utc=self._workspace.utc)
        dialog.baseline_selected.connect(self.show_comparison)
        self._workspace.tree_opened.connect(dialog.reject)
        dialog.open()
        return dialog

    def compare_with_last_successful_run(self) -> None:
        """Opens the comparison, or the baseline dialog if there is no earlier successful run."""
        from explorer.services.comparison import load_last_successful_tree

        session, tree = self._workspace.session, self._workspace.tree
        if not session or not tree:
            return

        def show_baseline(baseline_tree: Tree | None) -> None:
            if baseline_tree:
                self.show_comparison(session, baseline_tree)
            elif dialog := self.open_baseline_dialog():
                dialog.notice.show_message(
                    "info", "", "No successful run like this one came before it."
                )

        def show_error(error: ExplorerError) -> None:
            show_error_dialog(self._run_pane, "Could not open the last successful run", error)

        if not self._progress_bar and (layout := self._run_pane.layout()):
            self._progress_bar = JobProgressBar(self._job_runner, "Opening the last successful run")
            layout.addWidget(self._progress_bar)
        self._job_runner.run_job(
            lambda: load_last_successful_tree(session, tree), show_baseline, show_error
        )

    def compare_with_run(self, baseline_id: str, focus: "ComparisonFocus") -> None:
        """Compares the open run with the run `baseline_id` of the same database."""
        if session := self._workspace.session:
            self._job_runner.run_job(
                lambda: load_tree(session, baseline_id, TreeScope.NEAREST_ROOT),
                lambda loaded: self.show_comparison(session, loaded.tree, focus),
                lambda error: show_error_dialog(self._run_pane, "Could not open the run", error),
            )

    def show_comparison(
        self, baseline_session: Session, baseline_tree: Tree, focus: "ComparisonFocus | None" = None
    ) -> None:
        """Opens the Comparison tab. It owns `baseline_session`, unless that is the workspace's."""
        from explorer.ui.comparison.view import RunComparisonView

        self.close_comparison()
        self._owns_baseline_session = baseline_session is not self._workspace.session
        self.view = RunComparisonView(
            self._workspace, self._side_panel, self._diff_presenter, baseline_session, baseline_tree
        )
        self.view.initial_focus = focus
        tabs = self._run_pane.view_tabs
        index = tabs.addTab(self.view, "Comparison")
        add_close_button(tabs, index, "Close the comparison", self.close_comparison)
        tabs.setCurrentIndex(index)
        self.view.setFocus()

    def close_comparison(self) -> None:
        self._job_runner.cancel_job()
        view, self.view = self.view, None
        if not view:
            return
        cancel_child_jobs(view)
        if self._is_view_current:
            self._run_pane.show_tree_tab()
        self._run_pane.view_tabs.removeTab(self._run_pane.view_tabs.indexOf(view))
        view.deleteLater()
        if self._owns_baseline_session:
            view.baseline_session.close()

    def _handle_tab_change(self) -> None:
        """Removes the baseline's payloads from the side panel when the view is hidden."""
        was_view_current = self._is_view_current
        self._is_view_current = self._run_pane.view_tabs.currentWidget() is self.view
        if was_view_current and not self._is_view_current:
            self._side_panel.show_selection()
