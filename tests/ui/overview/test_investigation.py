"""The What changed and Find tabs, on the real window."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from PySide6.QtCore import Qt

from explorer.ui.overview import find_tab
from explorer.ui.overview.changes_tab import ChangeColumn, CostColumn
from explorer.ui.overview.state import CHANGES_TAB, FIND_TAB, RUNS_TAB
from tests.ui.interactions import click_button, press_keys, wait_for_jobs


@pytest.fixture
def open_overview(qtbot, workbench_factory, sqlite_database):
    def open_tab(tab):
        workbench = workbench_factory(sqlite_database())
        press_keys(qtbot, "Ctrl+Shift+O")
        pane = workbench.overview_feature.pane
        pane.context.update_state(tab=tab)
        wait_for_jobs(qtbot)
        return workbench, pane

    return open_tab


def add_run(rows, days_ago, cost="1", model="Small", **columns):
    rows.clock = datetime.now(UTC) - timedelta(days=days_ago)
    run = rows.add_run("Writer", **columns)
    model_id = rows.get_or_add_named_row("AIModel", model)
    call = rows.add_prompt_run(cost, ModelID=model_id, TokensPrompt=10, TokensCompletion=5)
    return run, rows.add_step(run, "Prompt", TargetLogID=call)


def click_cell(qtbot, table, row, column):
    center = table.visualRect(table.model().index(row, column)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=center)
    wait_for_jobs(qtbot)


def test_change_opens_its_first_call_and_compares_typical_runs(qtbot, rows, open_overview):
    old = [add_run(rows, 10 - index, cost) for index, cost in enumerate("312")]
    new = [add_run(rows, 3 - index, cost, "Large") for index, cost in enumerate("879")]
    workbench, pane = open_overview(CHANGES_TAB)
    tab = pane.tabs[CHANGES_TAB]
    assert tab.change_table.get_cell_text(0, ChangeColumn.CHANGE) == "Model: Small → Large"
    assert tab.cost_table.get_cell_text(0, CostColumn.DIFFERENCE) == "+$18.00"
    assert tab.cost_summary_label.text() == (
        "The cost rose by $18.00: Writer +$18.00, mainly due to price per token."
    )
    assert pane.export_button.isEnabled()
    click_cell(qtbot, tab.change_table, 0, ChangeColumn.CHANGE)
    assert workbench.workspace.selected_node.id == new[0][1] and not pane.isVisible()
    press_keys(qtbot, "Ctrl+Shift+O")
    click_cell(qtbot, tab.change_table, 0, ChangeColumn.COMPARE)
    view = workbench.comparison_feature.run_controller.view
    assert (view.baseline_tree.root.id, workbench.workspace.tree.root.id) == (old[2][0], new[0][0])
    assert workbench.workspace.selected_node.id == new[0][1]
    press_keys(qtbot, "Ctrl+Shift+O")
    click_cell(qtbot, tab.cost_table, 1, CostColumn.NAME)  # expands the agent's models
    click_cell(qtbot, tab.cost_table, 2, CostColumn.NAME)
    click_cell(qtbot, pane.tabs[RUNS_TAB].table, 0, 0)
    assert workbench.workspace.selected_node.id == new[2][1]


def test_find_box_lists_runs_that_open_on_the_node(qtbot, rows, open_overview):
    by_reference, _ = add_run(rows, 1, ExternalReferenceID="TCK-7")
    failed = rows.add_step(by_reference, "Actions", Status="Failed")
    by_payload = rows.add_step(add_run(rows, 2)[0], "Prompt", PayloadAtEnd={"ticket": "tck-7"})
    add_run(rows, 20, ExternalReferenceID="TCK-8")
    workbench, pane = open_overview(RUNS_TAB)
    tab, line_edit = pane.tabs[FIND_TAB], workbench.overview_feature.find_input.line_edit

    def find_text(text):
        press_keys(qtbot, "Ctrl+Shift+O")
        line_edit.setText(text)
        qtbot.keyClick(line_edit, Qt.Key.Key_Return)
        wait_for_jobs(qtbot)

    for row, expected in enumerate((failed, by_payload)):
        find_text("TCK-7")
        assert pane.summary_label.text() == "2 runs" and pane.export_button.isEnabled()
        click_cell(qtbot, tab.table, row, 0)
        assert workbench.workspace.selected_node.id == expected
    find_text("TCK-8")
    assert tab.placeholder.get_text().startswith("No matches") and not tab.has_content
    tab.placeholder.action_button.click()
    wait_for_jobs(qtbot)
    assert pane.summary_label.text() == "1 run"


def test_finished_find_lists_the_newest_run_first(qtbot, rows, open_overview):
    older_run, _ = add_run(rows, 2, ExternalReferenceID="TCK-7")  # the first pass finds this one
    newer_run, _ = add_run(rows, 1)
    rows.add_step(newer_run, "Prompt", PayloadAtEnd={"ticket": "TCK-7"})
    _, pane = open_overview(FIND_TAB)
    pane.context.update_state(find_text="TCK-7")
    wait_for_jobs(qtbot)
    assert [row[0].run.id for row in pane.tabs[FIND_TAB].table.rows] == [newer_run, older_run]


def test_find_continues_past_its_limit(qtbot, rows, open_overview, monkeypatch):
    monkeypatch.setattr(find_tab, "DEFAULT_RUN_LIMIT", 2)
    for days_ago in (1, 2, 3):
        add_run(rows, days_ago, ExternalReferenceID="TCK-7")
    _, pane = open_overview(FIND_TAB)
    pane.context.update_state(find_text="TCK-7")
    wait_for_jobs(qtbot)
    assert pane.summary_label.text() == "The first 2 runs"
    click_button(qtbot, pane.tabs[FIND_TAB].notice.action_button)
    assert pane.summary_label.text() == "3 runs" and not pane.tabs[FIND_TAB].notice.isVisible()


def test_cancelled_find_keeps_its_rows_and_restarts(qtbot, rows, open_overview, monkeypatch):
    find_runs, is_released = find_tab.find_runs, threading.Event()

    def block_after_first_match(*arguments):
        for result in find_runs(*arguments):
            yield result
            is_released.wait(30)

    monkeypatch.setattr(find_tab, "find_runs", block_after_first_match)
    for days_ago in (1, 2):
        add_run(rows, days_ago, ExternalReferenceID="TCK-7")
    _, pane = open_overview(FIND_TAB)
    tab = pane.tabs[FIND_TAB]
    pane.context.update_state(find_text="TCK-7")
    qtbot.waitUntil(lambda: bool(tab.table.rows) and tab.progress_bar.isVisible(), timeout=30_000)
    qtbot.mouseClick(tab.progress_bar.cancel_button, Qt.MouseButton.LeftButton)
    is_released.set()
    wait_for_jobs(qtbot)
    assert pane.summary_label.text() == "Incomplete: 1 run" and not pane.export_button.isEnabled()
    assert tab.notice.get_text() == "Cancelled. Some runs were not searched."
    click_button(qtbot, tab.notice.action_button)
    assert pane.summary_label.text() == "2 runs" and pane.export_button.isEnabled()


def test_cost_comparison_selects_the_largest_cost_difference(qtbot, rows, open_overview):
    old_run, _ = add_run(rows, 10)
    rows.add_step(old_run, "Actions")
    new_run, _ = add_run(rows, 2)
    steps = [
        rows.add_step(new_run, "Prompt", TargetLogID=rows.add_prompt_run(cost)) for cost in "131"
    ]
    workbench, pane = open_overview(CHANGES_TAB)
    click_cell(qtbot, pane.tabs[CHANGES_TAB].cost_table, 1, CostColumn.COMPARE)
    assert workbench.workspace.selected_node.id == steps[1]
    side_tabs = workbench.side_panel.tabs
    assert side_tabs.tabText(side_tabs.currentIndex()) == "Prompt"


def test_lower_cost_opens_the_last_common_prompt_and_lists_arguments(qtbot, rows, open_overview):
    for days_ago, query in ((10, "old"), (2, "new")):
        run, prompt_step = add_run(rows, days_ago)
        parameters = [{"Name": "query", "Type": "Input", "Value": query}]
        log_id = rows.add_action_log("Search", Params=json.dumps(parameters))
        rows.add_step(run, "Actions", TargetLogID=log_id)
        if query == "old":
            rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run("3"))
    workbench, pane = open_overview(CHANGES_TAB)
    click_cell(qtbot, pane.tabs[CHANGES_TAB].cost_table, 1, CostColumn.COMPARE)
    side_tabs = workbench.side_panel.tabs
    assert workbench.workspace.selected_node.id == prompt_step
    assert side_tabs.tabText(side_tabs.currentIndex()) == "Prompt"
    table = workbench.comparison_feature.run_controller.view.alignment_table
    qtbot.waitUntil(lambda: table.rowHeight(2) > table.rowHeight(1), timeout=30_000)
    assert '(query: "old")' in table.get_cell_tooltip(2, 0)
    assert '(query: "new")' in table.get_cell_tooltip(2, 1)


def test_agents_of_the_summary_are_visible_in_a_small_window(qtbot, sample, open_overview):
    sample.add_run("Retired", 9, ["30"])
    for agent, cost in (("First", "9"), ("Second", "8")):
        for days_ago, model in ((10, "Small"), (9, "Small"), (8, "Small"), *[(2, "Large")] * 3):
            sample.add_run(agent, days_ago, [cost if model == "Large" else "1"], model=model)
    workbench, pane = open_overview(CHANGES_TAB)
    workbench.window().resize(1280, 720)
    pane.context.update_state(fixed_period=pane.context.filter.period)  # adds the row of filters
    wait_for_jobs(qtbot)
    table = pane.tabs[CHANGES_TAB].cost_table
    names = [table.get_cell_text(row, CostColumn.NAME) for row in (1, 2)]
    assert names == ["First · 2 models ▸", "Second · 2 models ▸"]
    assert table.viewport().rect().contains(table.visualRect(table.model().index(2, 0)))
    assert workbench.window().height() == 720
