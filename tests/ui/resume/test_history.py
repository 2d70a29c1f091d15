from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from explorer.domain.overview.periods import DAY
from explorer.ui.commands.ids import CommandId
from explorer.ui.overview.state import FAILURES_TAB
from tests.ui.interactions import click_node, press_keys, wait_for_jobs


def get_location(workbench):
    """Returns the Overview's period if it is visible, else the selected node's ID."""
    overview = workbench.overview_feature
    node_id = workbench.workspace.selected_node.id
    return overview.store.state.recent_duration if overview.is_visible else node_id


def traverse_to_end(qtbot, workbench, command_id, keys):
    locations = []
    while workbench.command_registry.get_action(command_id).isEnabled():
        press_keys(qtbot, keys)
        locations.append(get_location(workbench))
    return locations


def test_back_and_forward_cross_nodes_runs_and_overview_filters(qtbot, workbench, ids):
    assert not workbench.command_registry.get_action(CommandId.GO_BACK).isEnabled()
    click_node(qtbot, workbench, ids.steps[2])
    press_keys(qtbot, "Ctrl+Shift+O")
    context = workbench.overview_feature.pane.context
    context.update_state(recent_duration=DAY)
    context.update_state(tab=FAILURES_TAB)
    context.open_node(ids.new_step)
    wait_for_jobs(qtbot)
    expected = [ids.steps[0], ids.steps[2], 7 * DAY, DAY, ids.new_step]
    assert traverse_to_end(qtbot, workbench, CommandId.GO_BACK, "Alt+Left") == expected[-2::-1]
    assert traverse_to_end(qtbot, workbench, CommandId.GO_FORWARD, "Alt+Right") == expected[1:]
    assert context.state.tab == FAILURES_TAB


def test_new_location_discards_the_forward_entries(qtbot, workbench, ids):
    click_node(qtbot, workbench, ids.steps[1])
    press_keys(qtbot, "Alt+Left")
    click_node(qtbot, workbench, ids.steps[2])
    assert not workbench.command_registry.get_action(CommandId.GO_FORWARD).isEnabled()
    assert traverse_to_end(qtbot, workbench, CommandId.GO_BACK, "Alt+Left") == [ids.steps[0]]


def test_mouse_buttons_traverse_the_history(qtbot, workbench, ids):
    for step_id in ids.steps[1:]:
        click_node(qtbot, workbench, step_id)
    window = workbench.main_window
    position = workbench.tree_pane.view.viewport().mapTo(window, QPoint(60, 8))
    QTest.mouseDClick(window.windowHandle(), Qt.MouseButton.BackButton, pos=position)
    assert get_location(workbench) == ids.steps[0] and workbench.bottom_panel.count() == 0
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.ForwardButton, pos=position)
    assert get_location(workbench) == ids.steps[1]


def test_held_arrow_key_adds_one_entry(qtbot, workbench, ids):
    click_node(qtbot, workbench, ids.old_run)
    workbench.tree_pane.setFocus()
    for is_repeat in (False, True, True):
        arguments = (Qt.Key.Key_Down, Qt.KeyboardModifier.NoModifier, "", is_repeat)
        event = QKeyEvent(QEvent.Type.KeyPress, *arguments)
        QApplication.sendEvent(workbench.main_window.windowHandle(), event)
    assert get_location(workbench) == ids.steps[2]
    locations = traverse_to_end(qtbot, workbench, CommandId.GO_BACK, "Alt+Left")
    assert locations == [ids.old_run, ids.steps[0]]


def test_back_and_forward_restore_the_view_tab(qtbot, workbench, ids):
    view_tabs = workbench.run_pane.view_tabs
    click_node(qtbot, workbench, ids.steps[1])
    press_keys(qtbot, "Ctrl+4")
    workbench.workspace.navigate_to_node(ids.steps[2])
    wait_for_jobs(qtbot)
    press_keys(qtbot, "Ctrl+1")
    locations = []
    for keys in ("Alt+Left", "Alt+Left", "Alt+Left", "Alt+Right"):
        press_keys(qtbot, keys)
        locations.append((get_location(workbench), view_tabs.tabText(view_tabs.currentIndex())))
    _, second, third = ids.steps
    assert locations == [(third, "Spend"), (second, "Spend"), (second, "Tree"), (second, "Spend")]
