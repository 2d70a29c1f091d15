import pytest

from explorer.ui.commands.ids import CommandId
from tests.ui.interactions import click_button, click_row, press_keys, wait_for_jobs

NAME_COLUMN, COST_COLUMN = 0, 6


@pytest.fixture
def nodes(rows):
    run, sub_agent_run = rows.add_run("Planner"), rows.add_run("Helper")
    rows.update_row(sub_agent_run, ParentRunID=run)
    large_model = {"ModelID": rows.get_or_add_named_row("AIModel", "Large")}
    return {
        "run": run,
        "helper": sub_agent_run,
        "plan": rows.add_step(
            run, "Prompt", "Plan", TargetLogID=rows.add_prompt_run("0.25", **large_model)
        ),
        "check": rows.add_step(run, "Validation"),
        "draft": rows.add_step(
            sub_agent_run, "Prompt", "Draft", TargetLogID=rows.add_prompt_run("0.05")
        ),
        "free": rows.add_step(
            sub_agent_run, "Prompt", "Free", TargetLogID=rows.add_prompt_run(None)
        ),
    }


@pytest.fixture
def workbench(qtbot, workbench_factory, sqlite_database, nodes):
    workbench = workbench_factory(sqlite_database(), size=(1280, 720))
    press_keys(qtbot, "Ctrl+4")
    return workbench


@pytest.fixture
def pane(workbench):
    return workbench.charts_feature.cost_tab.pane


def get_column_texts(table, column=NAME_COLUMN):
    return [table.model().index(row, column).data() for row in range(table.model().rowCount())]


def test_rows_sum_to_total_and_partial_reason_is_shown(qtbot, pane, qtmodeltester):
    assert get_column_texts(pane.group_table) == [
        "Total, 1 call unpriced",
        "Large",
        "Model A, 1 call unpriced",
    ]
    assert [
        text.removeprefix("at least ")[:5]
        for text in get_column_texts(pane.group_table, COST_COLUMN)
    ] == [
        "$0.30",
        "$0.25",
        "$0.05",
    ]
    assert "has no price" in pane.notice.get_text()
    assert pane.group_table.horizontalScrollBar().maximum() == 0
    pane.group_by_combo.setCurrentText("By agent")
    wait_for_jobs(qtbot)
    assert get_column_texts(pane.group_table)[1:] == ["Planner", "Helper, 1 call unpriced"]
    for table in (pane.group_table, pane.call_table):
        qtmodeltester.check(table.model())


def test_selecting_group_lists_its_calls_and_keeps_subtree(qtbot, workbench, pane, nodes):
    click_row(qtbot, pane.group_table, pane.group_table.model().index(2, NAME_COLUMN))
    assert get_column_texts(pane.call_table) == [
        "Step 1 of Helper › Draft",
        "Step 2 of Helper › Free, 1 call unpriced",
    ]
    click_row(
        qtbot, pane.call_table, pane.call_table.model().index(0, NAME_COLUMN), double_click=True
    )
    assert (
        workbench.workspace.selected_node.id
        == workbench.bottom_panel.currentWidget().node.id
        == nodes["draft"]
    )
    press_keys(qtbot, "Ctrl+1")
    press_keys(qtbot, "Ctrl+4")
    assert pane.title_label.text() == "Planner" and len(get_column_texts(pane.call_table)) == 2
    assert pane.call_table.currentIndex().row() == 0


def test_pane_follows_workspace_selection(qtbot, workbench, pane, nodes):
    workbench.workspace.navigate_to_node(nodes["helper"])
    wait_for_jobs(qtbot)
    assert pane.title_label.text() == "Helper" and len(get_column_texts(pane.group_table)) == 2
    click_button(qtbot, pane.whole_run_button)
    assert pane.title_label.text() == "Planner"
    workbench.workspace.navigate_to_node(nodes["check"])  # it has no children
    wait_for_jobs(qtbot)
    assert pane.group_table.isVisible() and pane.title_label.text() == "Planner"


def test_keyboard_sorts_groups_and_opens_log(qtbot, workbench, pane, nodes):
    for keys in ("Space", "Space"):
        press_keys(qtbot, keys)
    assert get_column_texts(pane.group_table)[1:] == ["Model A, 1 call unpriced", "Large"]
    for keys in ("Down", "Down", "Return", "Return"):
        press_keys(qtbot, keys)
    assert workbench.bottom_panel.currentWidget().node.id == nodes["plan"]


def test_groups_stay_visible_when_bottom_panel_opens(
    qtbot, workbench_factory, rows, sqlite_database
):
    rows.add_step(rows.add_run(), "Prompt", TargetLogID=rows.add_prompt_run("1"))
    workbench = workbench_factory(sqlite_database(), size=(1280, 720))
    for command in (CommandId.SHOW_COST, CommandId.SEARCH_RUN):
        workbench.command_registry.get_action(command).trigger()
        wait_for_jobs(qtbot)
    group_table = workbench.charts_feature.cost_tab.pane.group_table
    assert group_table.viewport().height() >= group_table.verticalHeader().length()
