"""Switches between the Run workspace and the Overview, which is created on first use."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from explorer.ui.commands.definitions import COMMANDS, Requirement
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handler, Handlers
from explorer.ui.jobs import JobRunner
from explorer.ui.overview.find_input import FindInput
from explorer.ui.overview.state import OverviewState, OverviewStateStore
from explorer.ui.workspace import Workspace

if TYPE_CHECKING:
    from explorer.ui.overview.auto_refresh import AutoRefresher
    from explorer.ui.overview.pane import OverviewPane

_RUN_LIST_COMMANDS = (CommandId.SEARCH_RUN_LIST, CommandId.TOGGLE_RUN_LIST)


class OverviewFeature(QObject):
    """The first page of `stack` must be the Run workspace, where `run_view` takes the focus."""

    visibility_changed = Signal(bool)  # the new `is_visible`
    comparison_requested = Signal(str, object)  # as in `OverviewContext`
    search_requested = Signal(str)

    def __init__(self, workspace: Workspace, run_view: QWidget) -> None:
        super().__init__(workspace)
        self._workspace, self._run_view = workspace, run_view
        self._import_runner, self._clear_runner = JobRunner(self), JobRunner(self)
        self.store = OverviewStateStore(self)
        self.find_input = FindInput(self.store)
        self.stack = QStackedWidget()
        self.pane: OverviewPane | None = None
        self.auto_refresher: AutoRefresher | None = None
        self.is_visible = False
        self._is_auto_refresh_enabled = True
        self.handlers: Handlers = {
            CommandId.SHOW_OVERVIEW: lambda _: self._import_and_show(),
            CommandId.SHOW_RUN: lambda _: self.set_visible(False),
            CommandId.CLEAR_INDEX: self.clear_index,
        }
        workspace.open_failed.connect(lambda: self.set_visible(False))  # `RunPane` shows the error
        workspace.database_changed.connect(self._reset_overview)

    @property
    def visible_pane(self) -> "OverviewPane | None":
        return self.pane if self.is_visible else None

    def set_visible(self, is_visible: bool) -> None:
        """Shows the Overview if `is_visible`, else the Run workspace."""
        self._import_runner.cancel_job()
        if is_visible == self.is_visible:
            return
        self.is_visible = is_visible
        self.pane = pane = self.pane or self._create_pane()
        pane.context.set_active(is_visible)
        self.find_input.setVisible(is_visible)
        self.stack.setCurrentIndex(int(is_visible))
        (pane if is_visible else self._run_view).setFocus()
        self.visibility_changed.emit(is_visible)

    def set_auto_refresh_enabled(self, is_enabled: bool) -> None:
        self._is_auto_refresh_enabled = is_enabled
        if self.auto_refresher:
            self.auto_refresher.set_enabled(is_enabled)

    def wrap_run_handlers(self, handlers: Handlers) -> Handlers:
        """Returns `handlers`, in which those that act on the Run workspace show it first."""

        def call_in_run_workspace(handler: Handler, *arguments: object) -> None:
            self.set_visible(False)
            handler(*arguments)

        return {
            command_id: partial(call_in_run_workspace, handler)
            if COMMANDS[command_id].requires is Requirement.RUN or command_id in _RUN_LIST_COMMANDS
            else handler
            for command_id, handler in handlers.items()
        }

    def clear_index(self) -> None:
        from explorer.services.overview.sync import clear_index

        if self.pane:
            self.pane.context.discard_snapshot()
        post_message = self._workspace.status_message_posted.emit
        self._clear_runner.run_job(
            clear_index,
            lambda byte_count: post_message(f"Cleared the index: {byte_count / 1e6:,.1f} MB freed"),
            lambda error: post_message(f"Could not clear the index. {error}"),
        )

    def _import_and_show(self) -> None:
        """Imports the pane on a thread; with its creation, that would stall the window."""
        if self.pane:
            self.set_visible(True)
            return
        import_pane = partial(import_module, "explorer.ui.overview.pane")
        self._import_runner.run_job(import_pane, lambda _: self.set_visible(True), lambda _: None)

    def _create_pane(self) -> "OverviewPane":
        from explorer.ui.overview.auto_refresh import AutoRefresher
        from explorer.ui.overview.context import OverviewContext
        from explorer.ui.overview.pane import OverviewPane

        context = OverviewContext(self._workspace, self.store)
        context.node_opened.connect(lambda: self.set_visible(False))
        context.comparison_requested.connect(self.comparison_requested)
        context.search_requested.connect(self.search_requested)
        pane = OverviewPane(context)
        self.stack.addWidget(pane)
        self.auto_refresher = AutoRefresher(pane, context)
        self.auto_refresher.set_enabled(self._is_auto_refresh_enabled)
        return pane

    def _reset_overview(self) -> None:
        self.set_visible(False)
        if self.pane:
            self.pane.context.discard_snapshot()
        self.store.set_state(OverviewState())
