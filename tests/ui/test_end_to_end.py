"""End-to-end tests of the main window, with mouse and keyboard input."""

import json

import pytest
from PySide6.QtWidgets import QApplication

from tests.ui.interactions import (
    click_button,
    click_node,
    click_row,
    press_keys,
    submit_file_dialog,
)

TOO_LARGE_MARKER = {"__omitted": "too-large", "__bytes": 48210, "__limit": 16384}


@pytest.fixture
def scenario_ids(rows):
    run = rows.add_run("Outreach")
    log = rows.add_action_log(Params=[{"Name": "query", "Value": "solar", "Type": "Input"}])
    iterations = [
        {"index": 0, "success": True, "payloadAtStart": {"n": 1}, "payloadAtEnd": {"n": 2}},
        {"index": 1, "success": False, "errorMessage": "rate limit"},
        {
            "index": 2,
            "actionLogID": log,
            "payloadAtStart": {"q": 1},
            "payloadAtEnd": TOO_LARGE_MARKER,
        },
    ]
    loop = rows.add_task(rows.add_graph(run), "ForEach", runtime={"iterations": iterations})
    return run, loop, rows.add_run("Newer")


def test_mouse_navigation_from_run_list_to_export(
    qtbot, workbench_factory, database, scenario_ids, tmp_path
):
    run, loop, newer_run = scenario_ids
    workbench = workbench_factory(database())
    assert workbench.workspace.tree.root.id == newer_run

    click_row(
        qtbot, workbench.run_list_pane.view, workbench.run_list_pane.model.find_run_index(run)
    )
    assert workbench.workspace.selected_node.id == f"{loop}:1"
    assert workbench.side_panel.error_notice.get_text() == "rate limit"

    click_node(qtbot, workbench, f"{loop}:2")
    notice = workbench.side_panel.diff_pane.values_view.notices[1]
    assert notice.isVisible()
    assert all(text in notice.get_text() for text in ("Output omitted", "48,210", "16,384"))

    click_node(qtbot, workbench, f"{loop}:2", double_click=True)
    assert "solar" in workbench.bottom_panel.currentWidget().view.preview_browser.toPlainText()

    click_node(qtbot, workbench, f"{loop}:0")
    press_keys(qtbot, "Ctrl+E")
    submit_file_dialog(qtbot, tmp_path / "iteration.json")
    exported = json.loads((tmp_path / "iteration.json").read_text())
    assert exported["patch"] == [{"op": "replace", "path": "/n", "value": 2}]


def test_keyboard_navigation_from_run_list_to_log(
    qtbot, workbench_factory, sqlite_database, scenario_ids
):
    _, loop, _ = scenario_ids
    workbench = workbench_factory(sqlite_database())
    for keys in ("Down", "Return", "Down", "Return"):
        press_keys(qtbot, keys)
    assert workbench.bottom_panel.currentWidget().node.id == f"{loop}:2"
    press_keys(qtbot, "Ctrl+Shift+I")
    assert QApplication.clipboard().text() == f"{loop}:2"
    press_keys(qtbot, "F6")
    assert workbench.side_panel.isAncestorOf(QApplication.focusWidget())
    press_keys(qtbot, "Ctrl+W")
    assert workbench.bottom_panel.get_tab(f"{loop}:2") is None


def test_demo_opens_by_default_with_a_notice(qtbot, workbench_factory):
    workbench = workbench_factory()
    assert "demo" in workbench.tool_bar.note_label.text()
    assert workbench.workspace.tree.root.name == "Renewal outreach"
    assert workbench.workspace.session.database.deferred_history  # the start did not wait for it
    click_button(qtbot, workbench.tool_bar.connect_button)
    assert QApplication.activeModalWidget().windowTitle() == "Connect to a database"


def test_small_window_keeps_notices_unclipped_and_selection_visible(
    qtbot, workbench_factory, rows, sqlite_database
):
    iterations = [{"index": index, "success": True} for index in range(25)]
    iterations[-1] |= {
        "success": False,
        "errorMessage": "word " * 200,
        "payloadAtEnd": TOO_LARGE_MARKER,
    }
    loop = rows.add_task(rows.add_graph(), "ForEach", runtime={"iterations": iterations})
    workbench = workbench_factory(sqlite_database(), size=(1280, 720))
    click_node(qtbot, workbench, f"{loop}:24", double_click=True)
    notice, view = workbench.side_panel.diff_pane.values_view.notices[1], workbench.tree_pane.view
    assert workbench.main_window.size().toTuple() == (1280, 720)
    assert notice.height() >= notice.heightForWidth(notice.width())
    assert view.viewport().rect().contains(view.visualRect(view.currentIndex()).center())


def test_failure_in_a_long_loop_opens_the_iterations_tab(workbench_factory, rows, sqlite_database):
    iterations = [{"index": index, "success": index % 100 != 87} for index in range(300)]
    loop = rows.add_task(rows.add_graph(), "ForEach", runtime={"iterations": iterations})
    workbench = workbench_factory(sqlite_database())
    assert workbench.iterations_feature.tab.loop_id == loop
    assert "3 failures inside" in workbench.run_pane.summary_label.text()


def test_log_tab_names_its_run_when_another_is_open(
    qtbot, workbench_factory, sqlite_database, scenario_ids
):
    run, _, _ = scenario_ids
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+Return")
    click_row(
        qtbot, workbench.run_list_pane.view, workbench.run_list_pane.model.find_run_index(run)
    )
    assert (
        workbench.bottom_panel.currentWidget().source_run_label.text() == "From another run: Newer"
    )


def test_history_accepts_the_current_diff_row_or_a_dotted_path(
    qtbot, workbench_factory, rows, sqlite_database
):
    step = rows.add_step(rows.add_run(), "Chat", PayloadAtStart={"a": [1]}, PayloadAtEnd={"a": [2]})
    workbench = workbench_factory(sqlite_database(), run=step)
    for keys in ("F7", "Ctrl+H"):
        press_keys(qtbot, keys)
    tab = workbench.bottom_panel.currentWidget()
    assert tab.query_input.text() == "/a/0"
    qtbot.keyClicks(tab.query_input, "a[0]")
    press_keys(qtbot, "Return")
    assert (tab.query_input.text(), tab.summary_label.text()) == ("/a/0", "1 change")


def test_comparison_explains_a_higher_cost(qtbot, workbench_factory, rows, sqlite_database):
    for cost, tokens in (("0.01", 100), ("0.02", 900)):
        call = rows.add_prompt_run(cost, TokensPrompt=tokens, TokensCompletion=5)
        rows.add_step(rows.add_run(), "Prompt", TargetLogID=call)
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+Shift+R")
    summary = workbench.comparison_feature.run_controller.view.cost_change_label.text()
    assert summary == "Cost +$0.0100 (2.00×) · input tokens 100 → 900"


def test_navigation_to_a_missing_node_keeps_the_run_open(
    qtbot, workbench_factory, rows, sqlite_database
):
    run = rows.add_run()
    workbench = workbench_factory(sqlite_database())
    workbench.workspace.navigate_to_node(rows.generate_id())
    qtbot.waitUntil(lambda: "No run, step or task" in workbench.status_bar.currentMessage())
    assert workbench.workspace.tree.root.id == run
