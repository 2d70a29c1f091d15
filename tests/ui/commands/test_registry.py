import re
from pathlib import Path

import pytest
from PySide6.QtCore import QTranslator
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QApplication, QLabel, QMenu

from explorer.ui.commands.definitions import COMMANDS
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import get_shortcut
from explorer.ui.shell.shortcuts_dialog import ShortcutsDialog
from tests.support.untrusted_text import add_untrusted_text_runs
from tests.ui.interactions import find_visible_dialog, press_keys
from tests.ui.view_traversal import list_application_widgets, visit_all_views

# Handled by macOS or its application menu. In portable format, Ctrl is Cmd and Meta is Control.
MACOS_RESERVED_SHORTCUTS = [
    *("Ctrl+H", "Ctrl+Alt+H", "Ctrl+M", "Ctrl+Alt+M", "Ctrl+Alt+D", "Ctrl+Alt+Esc", "Ctrl+,"),
    *("Ctrl+Space", "Ctrl+Tab", "Ctrl+`", "Ctrl+?", "Ctrl+F5", "Ctrl+Shift+Q", "Ctrl+Meta+Q"),
    *("Ctrl+Shift+3", "Ctrl+Shift+4", "Ctrl+Shift+5", "Ctrl+Meta+F", "F11"),
]


def list_shortcuts(platform):
    """Returns the window-wide shortcuts on `platform`, normalized by Qt."""
    command_ids = [key for key, command in COMMANDS.items() if command.menu and command.shortcut]
    return [QKeySequence(get_shortcut(key, platform)).toString() for key in command_ids]


@pytest.mark.parametrize("platform", ["linux", "win32", "darwin"])
def test_shortcuts_are_valid_distinct_and_documented(platform):
    shortcuts = list_shortcuts(platform)
    assert all(shortcuts) and len(shortcuts) == len(set(shortcuts))
    manual = (Path(__file__).parents[3] / "docs/navigating.md").read_text("utf-8")
    assert set(shortcuts) - set(re.split(r"[\s,]+", manual)) == set()


def test_no_shortcut_is_reserved_by_macos():
    reserved = {QKeySequence(text).toString() for text in MACOS_RESERVED_SHORTCUTS}
    assert reserved & set(list_shortcuts("darwin")) == set()
    assert "Ctrl+H" in list_shortcuts("win32")


def test_dialog_lists_every_shortcut(qtbot, workbench_factory):
    workbench_factory()
    press_keys(qtbot, "F1")
    groups = find_visible_dialog(ShortcutsDialog).list.invisibleRootItem()
    row_count = sum(groups.child(index).childCount() for index in range(groups.childCount() - 1))
    assert row_count == len(list_shortcuts("linux"))


def test_every_id_has_one_action_and_every_menu_item_has_an_id(qtbot, workbench_factory):
    workbench = workbench_factory()
    workbench.workspace.select_node(
        next(node for node in workbench.workspace.tree.nodes if node.type == "loop")
    )
    actions = [
        action for action in workbench.main_window.findChildren(QAction) if action.objectName()
    ]
    bound_ids = [action.objectName() for action in actions if action.objectName() in COMMANDS]
    assert sorted(bound_ids) == sorted(CommandId)
    menu_item_ids = [
        action.objectName()
        for menu in workbench.main_window.menuBar().findChildren(QMenu)
        for action in menu.actions()
        if action.text() and not action.menu()
    ]
    assert sorted(menu_item_ids) == sorted(key for key, command in COMMANDS.items() if command.menu)


def test_available_actions_depend_on_the_open_run_and_the_focus(qtbot, workbench_factory, tmp_path):
    def list_available_ids(workbench):
        return {
            action.objectName() for action in workbench.command_registry.list_available_actions()
        }

    disconnected_ids = list_available_ids(workbench_factory(tmp_path / "absent.mjrun"))
    assert CommandId.CONNECT in disconnected_ids
    assert disconnected_ids.isdisjoint({CommandId.REFRESH, CommandId.SAVE_RUN})
    workbench = workbench_factory()
    assert {CommandId.REFRESH, CommandId.SAVE_RUN} <= list_available_ids(workbench)
    assert CommandId.COPY_DIFF_PATH not in list_available_ids(workbench)
    press_keys(qtbot, "Ctrl+D")
    assert CommandId.COPY_DIFF_PATH in list_available_ids(workbench)


class ModifierTranslator(QTranslator):
    """Makes native shortcut text differ from portable text on every platform, as on macOS."""

    def isEmpty(self):
        return False

    def translate(self, context, text, *_):
        symbols = {"Ctrl": "⌘", "Shift": "⇧", "Alt": "⌥"}
        return symbols.get(text, text) if context == "QShortcut" else text


@pytest.fixture
def native_modifier_symbols():
    translator = ModifierTranslator()
    QApplication.installTranslator(translator)
    yield
    QApplication.removeTranslator(translator)


def test_shortcuts_are_displayed_as_native_text(
    qtbot, native_modifier_symbols, workbench_factory, rows, sqlite_database
):
    run_id = add_untrusted_text_runs(rows, "plain")[-1]
    workbench = workbench_factory(sqlite_database(), run_id)
    texts = set()
    for _ in visit_all_views(qtbot, workbench, "plain", "/plain"):
        for widget in list_application_widgets(workbench):
            texts |= {widget.toolTip(), widget.accessibleDescription()}
            texts |= {action.toolTip() for action in widget.actions()}
            if isinstance(widget, QLabel):
                texts.add(widget.text())
            if isinstance(widget, ShortcutsDialog):
                groups = map(widget.list.topLevelItem, range(widget.list.topLevelItemCount()))
                for group in groups:
                    texts |= {group.child(index).text(1) for index in range(group.childCount())}
    assert {text for text in texts if re.search(r"\b(Ctrl|Shift|Alt)\+", text)} == set()
    assert any(text.startswith("Search the run (") and "⌘" in text for text in texts)
