"""Binds command IDs to handlers. Each binding is a `QAction` whose object name is the ID."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from explorer.ui import theme
from explorer.ui.commands.definitions import COMMANDS, Requirement
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip, get_shortcut
from explorer.ui.workspace import Workspace

Handler = Callable[..., object]
Handlers = Mapping[CommandId, Handler]


class CommandRegistry:
    """The actions of `window`. `handlers` must have an entry for every command with a menu."""

    def __init__(self, window: QWidget, workspace: Workspace, handlers: Handlers) -> None:
        self._window, self._workspace = window, workspace
        self._unavailable_ids: set[CommandId] = set()
        self._actions = {
            command_id: _create_action(window, command_id, handlers[command_id])
            for command_id, command in COMMANDS.items()
            if command.menu
        }
        workspace.tree_opened.connect(self._update_enabled_states)
        self._update_enabled_states()

    def get_action(self, command_id: CommandId) -> QAction:
        """Returns the action of `command_id`, which must be a command with a menu."""
        return self._actions[command_id]

    def set_available(self, command_id: CommandId, is_available: bool) -> None:
        """Unless `is_available`, disables `command_id` even if its requirement is satisfied."""
        if is_available == (command_id in self._unavailable_ids):
            self._unavailable_ids ^= {command_id}
            self._update_enabled_states()

    def list_available_actions(self) -> list[QAction]:
        """Returns the actions that can be triggered now, including those of the focused pane."""
        focused_widget = self._window.focusWidget() or self._window
        pane_actions = [
            action for action in focused_widget.actions() if action.objectName() in COMMANDS
        ]
        actions = [*self._actions.values(), *pane_actions]
        return [action for action in actions if action.isEnabled() and action.isVisible()]

    def _update_enabled_states(self) -> None:
        is_satisfied = {
            None: True,
            Requirement.DATABASE: self._workspace.session is not None,
            Requirement.RUN: self._workspace.tree is not None,
        }
        for command_id, action in self._actions.items():
            is_available = command_id not in self._unavailable_ids
            action.setEnabled(is_available and is_satisfied[COMMANDS[command_id].requires])


def bind_pane_command(widget: QWidget, command_id: CommandId, handler: Handler) -> None:
    """Makes `command_id` call `handler` while `widget` has the focus."""
    action = _create_action(widget, command_id, handler)
    action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    widget.addAction(action)


def _create_action(parent: QWidget, command_id: CommandId, handler: Handler) -> QAction:
    command = COMMANDS[command_id]
    action = QAction(command.label, parent)
    action.setObjectName(command_id)
    action.setShortcut(QKeySequence(get_shortcut(command_id)))
    action.setToolTip(format_command_tooltip(command_id))
    if command.icon:
        theme.set_icon(action, command.icon)
    if command.is_checkable:
        action.setCheckable(True)
        action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: handler(action.isChecked()))
    else:
        action.triggered.connect(lambda: handler())
    return action
