import json
from dataclasses import replace

import pytest

from explorer.common.files import get_settings_directory
from explorer.domain.overview.periods import DAY
from explorer.domain.status import Status
from explorer.ui.overview.state import FAILURES_TAB, NO_CRITERIA, OverviewState
from tests.ui.interactions import click_node, press_keys, wait_for_jobs

OVERVIEW_STATE = OverviewState(
    30 * DAY, criteria=replace(NO_CRITERIA, agent="Billing"), tab=FAILURES_TAB
)


def get_state_path():
    return get_settings_directory() / "workspaces.json"


def choose_option(qtbot, combo_box, text):
    combo_box.setCurrentIndex(combo_box.findText(text))
    combo_box.activated.emit(combo_box.currentIndex())
    wait_for_jobs(qtbot)


def list_tab_titles(tabs):
    return [tabs.tabText(index) for index in range(tabs.count())]


def test_restart_restores_an_investigation(qtbot, workbench_factory, ids, pg_database):
    first = workbench_factory(pg_database(), ids.new_step)
    press_keys(qtbot, "Ctrl+Return")
    choose_option(qtbot, first.run_list_pane.filter_bar.agent_combo, "Billing")
    choose_option(qtbot, first.run_list_pane.filter_bar.status_combo, "Failed")
    first.workspace.open_run(ids.steps[1])
    wait_for_jobs(qtbot)
    press_keys(qtbot, "Ctrl+Return")
    first.bottom_panel.currentWidget().section_list.setCurrentRow(1)
    press_keys(qtbot, "Ctrl+Shift+F")
    qtbot.keyClicks(first.bottom_panel.currentWidget().query_input, "message")
    press_keys(qtbot, "Return")
    first.tracing_feature.open_history_tab("/total")
    first.bottom_panel.setCurrentIndex(1)
    press_keys(qtbot, "Ctrl+L")
    qtbot.keyClicks(first.tree_pane.filter_input, "Price")
    for keys in ("Ctrl+Shift+H", "Ctrl+I", "Ctrl+4"):
        press_keys(qtbot, keys)
    expected_titles = list_tab_titles(first.bottom_panel)
    first.overview_feature.store.set_state(OVERVIEW_STATE)
    press_keys(qtbot, "Ctrl+Shift+O")
    first.main_window.close()

    second = workbench_factory()
    assert second.overview_feature.pane.isVisible()
    assert second.overview_feature.store.state == OVERVIEW_STATE
    press_keys(qtbot, "Ctrl+Shift+E")
    assert second.workspace.selected_node.id == ids.steps[1]
    assert second.charts_feature.cost_tab.isVisible() and second.side_panel.details_tab.isVisible()
    filter_bar = second.run_list_pane.filter_bar
    assert filter_bar.agent_combo.currentText() == "Billing" and filter_bar.agent_combo.count() == 3
    assert filter_bar.build_run_filter().status is Status.FAILED
    assert [entry.node.id for entry in second.run_list_pane.model.entries] == [ids.old_run]
    assert second.tree_pane.filter_input.text() == "Price"
    assert "Changed, or unknown: 1 of 4" in second.tree_pane.notice.get_text()
    panel = second.bottom_panel
    assert panel.currentIndex() == 1 and panel.widget(1).view.section_index == 0
    assert panel.widget(0).source_run_label.text() == "From another run: Support"
    for index in (0, 2, 3):
        panel.setCurrentIndex(index)
        wait_for_jobs(qtbot)
    assert list_tab_titles(panel) == expected_titles
    assert len(panel.widget(2).table.items) == 3 and panel.widget(3).table.items


def test_requested_run_overrides_the_stored_one(qtbot, workbench, workbench_factory, database, ids):
    press_keys(qtbot, "Ctrl+Return")
    press_keys(qtbot, "Ctrl+Shift+O")
    workbench.main_window.close()
    second = workbench_factory(database, ids.new_step)
    assert second.workspace.selected_node.id == ids.new_step
    assert second.run_pane.isVisible() and second.bottom_panel.count() == 0


def test_each_connection_has_its_own_state(qtbot, workbench, ids, sqlite_database):
    first_path = sqlite_database.path
    sqlite_database()
    for path, expected_id in ((sqlite_database.path, ids.new_run), (first_path, ids.steps[0])):
        workbench.connection_controller.open_path(path)
        wait_for_jobs(qtbot)
        assert workbench.workspace.selected_node.id == expected_id


def test_autosave_does_not_need_a_clean_exit(qtbot, workbench, workbench_factory, database, ids):
    click_node(qtbot, workbench, ids.steps[2])
    assert workbench.state_controller.autosave_timer.isActive()
    workbench.state_controller.autosave_timer.timeout.emit()
    wait_for_jobs(qtbot)
    assert workbench_factory(database).workspace.selected_node.id == ids.steps[2]


@pytest.mark.parametrize("damage", ["deleted run", "deleted node", "truncated", "period", "newer"])
def test_unusable_state_falls_back_without_an_error(
    qtbot, workbench, workbench_factory, database, ids, damage
):
    press_keys(qtbot, "Ctrl+Return")
    workbench.main_window.close()
    text, absent_id = get_state_path().read_text(), "00000000-0000-4000-8000-00000000dead"
    damaged_text = {
        "deleted run": text.replace(ids.old_run, absent_id),
        "deleted node": text.replace(ids.steps[0], absent_id),
        "truncated": text[:200],
        "period": text.replace('"P7D"', '"P99999999D"'),
        "newer": text.replace('"version": 1', '"version": 2'),
    }[damage]
    assert damaged_text != text
    get_state_path().write_text(damaged_text)
    second = workbench_factory(database)
    expected_id = ids.old_run if damage == "deleted node" else ids.new_run
    assert second.workspace.selected_node.id == expected_id
    assert second.run_pane.open_error_notice.isHidden() and not second.status_bar.currentMessage()
    assert second.bottom_panel.count() == 0
    second.main_window.close()
    assert json.loads(get_state_path().read_text())["version"] == (2 if damage == "newer" else 1)


def test_state_has_no_password(workbench_factory, ids, mj_database):
    url = mj_database().url.replace("@", ":hunter2@", 1)
    workbench_factory(url).main_window.close()
    text = get_state_path().read_text()
    assert ids.new_run in text and "hunter2" not in text
