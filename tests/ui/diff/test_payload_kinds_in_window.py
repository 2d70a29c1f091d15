"""Contributions, workflow links and changes between nodes, in the real window."""

import json

from PySide6.QtWidgets import QApplication

from tests.ui.interactions import click_button, click_node, click_row, press_keys, wait_for_jobs


def get_changes_cell(workbench, node_id):
    return (
        workbench.tree_pane.model.find_node_index(node_id)
        .siblingAtColumn(workbench.tracing_feature.changes_column.column_index)
        .data()
    )


def test_contribution_shows_no_removals(qtbot, workbench_factory, rows, sqlite_database):
    run, before = rows.add_run(), {"retained": 1, "job": {"copies": 1, "paper": "A4"}}
    validation = rows.add_step(run, "Validation")
    name, contribution = "Execute Parallel Sub-Agent: Printer", {"job": {"copies": 2}}
    step = rows.add_step(run, "Sub-Agent", name, PayloadAtStart=before, PayloadAtEnd=contribution)
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, step)
    diff_pane = workbench.side_panel.diff_pane
    assert diff_pane.header.title_label.text() == "Before → Contribution"
    assert "were not removed" in diff_pane.notice_area.side_notices[1].get_text()
    qtbot.waitUntil(lambda: get_changes_cell(workbench, step) == "~1")
    assert get_changes_cell(workbench, validation) == ""
    diff_pane.reveal_pointer("/job")
    wait_for_jobs(qtbot)
    next(
        action
        for action in diff_pane.inspector.create_context_menu().actions()
        if "Before" in action.text()
    ).trigger()
    wait_for_jobs(qtbot)
    assert json.loads(QApplication.clipboard().text()) == before["job"]


def test_submitting_run_opens_the_workflow_result(qtbot, workbench_factory, rows, sqlite_database):
    run = rows.add_run(StartingPayload={"a": 1}, FinalPayload={"a": 1})
    graph = rows.add_graph(run, "Print run")
    workbench = workbench_factory(sqlite_database(), run)
    diff_pane = workbench.side_panel.diff_pane
    assert "No changes" not in diff_pane.notice_area.result_notice.get_text()
    assert "Print run" in diff_pane.notice_area.workflow_notice.get_text()
    qtbot.waitUntil(lambda: get_changes_cell(workbench, run) == "workflow")
    click_button(qtbot, diff_pane.notice_area.workflow_notice.action_button)
    assert workbench.workspace.selected_node.id == graph
    assert "Print run" in workbench.bottom_panel.tabText(workbench.bottom_panel.currentIndex())


def test_history_opens_a_change_between_nodes(qtbot, workbench_factory, rows, sqlite_database):
    run = rows.add_run(StartingPayload={}, FinalPayload={"x": 2})
    step = rows.add_step(run, "Prompt", PayloadAtStart={"x": 1}, PayloadAtEnd={"x": 1})
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+H")
    tab = workbench.bottom_panel.currentWidget()
    tab.trace_pointer("/x")
    wait_for_jobs(qtbot)
    assert [tab.table.get_cell_text(row, 0) for row in (0, 1)] == ["Appeared", "Replaced"]
    assert "2 changes between nodes" in tab.summary_label.text()
    click_row(qtbot, tab.table, tab.table.model().index(0, 0))
    assert (
        workbench.workspace.selected_node.id,
        workbench.side_panel.diff_pane.tree_view.current_item.row.pointer,
    ) == (step, "/x")


def test_changes_column_does_not_count_unrelated_input_and_output(
    qtbot, workbench_factory, rows, sqlite_database
):
    iterations = [
        {"index": index, "payloadAtStart": {"query": 1}, "payloadAtEnd": output}
        for index, output in enumerate([{"hits": 2}, {"query": 1, "hits": 2}])
    ]
    loop = rows.add_task(rows.add_graph(), "ForEach", runtime={"iterations": iterations})
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, f"{loop}:0")
    qtbot.waitUntil(lambda: get_changes_cell(workbench, f"{loop}:1") == "+1")
    assert get_changes_cell(workbench, f"{loop}:0") == "in/out"


def test_side_by_side_widens_the_panel_until_it_is_turned_off(
    qtbot, workbench_factory, rows, sqlite_database
):
    step = rows.add_step(rows.add_run(), "Prompt", PayloadAtStart={"n": 1}, PayloadAtEnd={"n": 2})
    workbench = workbench_factory(sqlite_database(), size=(1280, 720))
    click_node(qtbot, workbench, step)
    panel, initial_width = workbench.side_panel, workbench.side_panel.width()
    click_button(qtbot, panel.diff_pane.header.side_by_side_button)
    assert initial_width < 600 <= panel.width() and workbench.window().width() == 1280
    click_button(qtbot, panel.diff_pane.header.side_by_side_button)
    assert panel.width() == initial_width
