import pytest
from PySide6.QtCore import QPointF, QRectF, Qt

from explorer.ui.charts.graph import scene
from tests.ui.interactions import click_button, press_keys, wait_for_jobs


@pytest.fixture
def node_ids(rows):
    run = rows.add_run()
    graph = rows.add_graph(run, "Refund")
    check = rows.add_task(graph, "Action", "Check", OutputPayload={"amount": 900})
    ask = rows.add_task(graph, "Action", "<b>Ask</b>")
    pay = rows.add_task(graph, "Action", "Pay", Status="Skipped")
    rows.add_edge(ask, check, Condition="payload.amount > 500", ExclusiveGroup="g")
    rows.add_edge(pay, check, Condition="payload.amount <= 500", ExclusiveGroup="g")
    return {"run": run, "graph": graph, "check": check, "ask": ask, "pay": pay}


def open_graph(qtbot, workbench):
    press_keys(qtbot, "Ctrl+3")
    return workbench.charts_feature.graph_tab.pane


def click_task(qtbot, canvas, task_id, *, double_click=False):
    point = canvas.get_task_rect(task_id).center().toPoint()
    click = qtbot.mouseDClick if double_click else qtbot.mouseClick
    click(canvas.viewport(), Qt.MouseButton.LeftButton, pos=point)
    wait_for_jobs(qtbot)


def test_click_selects_task_and_details_show_explanation(
    qtbot, workbench_factory, database, node_ids
):
    workbench = workbench_factory(database(), size=(1280, 720))
    pane = open_graph(qtbot, workbench)
    viewport_rect = QRectF(pane.canvas.viewport().rect())
    assert all(
        viewport_rect.contains(pane.canvas.get_task_rect(task.id))
        for task in pane.canvas.scene.tasks
    )
    click_task(qtbot, pane.canvas, node_ids["pay"])
    assert workbench.workspace.selected_node.id == node_ids["pay"]
    assert "“<b>Ask</b>” was taken instead" in workbench.side_panel.explanation_notice.get_text()
    press_keys(qtbot, "Ctrl+I")
    details = workbench.side_panel.details_tab.pane.view.preview_browser.toPlainText()
    assert details.index("“<b>Ask</b>” was taken instead") < details.index("skipped")
    assert "payload.amount is 900" in details
    click_task(qtbot, pane.canvas, node_ids["check"], double_click=True)
    assert workbench.bottom_panel.currentWidget().node.id == node_ids["check"]


def test_keyboard_navigates_zooms_and_opens_log(
    qtbot, workbench_factory, sqlite_database, node_ids
):
    workbench = workbench_factory(sqlite_database())
    canvas = open_graph(qtbot, workbench).canvas
    for keys, name in [
        ("Down", "check"),
        ("Down", "ask"),
        ("Right", "pay"),
        ("Right", "pay"),
        ("Up", "check"),
    ]:
        press_keys(qtbot, keys)
        assert workbench.workspace.selected_node.id == node_ids[name]
    press_keys(qtbot, "Ctrl+=")
    assert (
        canvas.zoom_scale > 1
        and not workbench.charts_feature.timeline_column.timeline_model.is_zoomed
    )
    press_keys(qtbot, "Ctrl+0")
    assert canvas.zoom_scale == pytest.approx(1)
    press_keys(qtbot, "Return")
    assert workbench.bottom_panel.currentWidget().node.id == node_ids["check"]


def test_pane_shows_workflow_containing_selection(
    qtbot, workbench_factory, sqlite_database, rows, node_ids
):
    runtime = {"iterations": [{"index": 0, "success": True}]}
    loop = rows.add_task(rows.add_graph(node_ids["run"], "Second"), "ForEach", runtime=runtime)
    rows.add_edge(loop, loop)
    workbench = workbench_factory(sqlite_database())
    pane = open_graph(qtbot, workbench)
    assert pane.title_label.text() == "Refund" and not pane.notice.isVisible()
    workbench.workspace.navigate_to_node(f"{loop}:0")
    wait_for_jobs(qtbot)
    assert (pane.title_label.text(), pane.canvas.selected_task.id) == ("Second", loop)
    assert "cycle" in pane.notice.get_text()
    click_button(qtbot, pane.next_button)
    assert pane.title_label.text() == "Refund"


def test_placeholder_reports_no_workflow_and_task_limit(
    qtbot, workbench_factory, sqlite_database, rows, node_ids, monkeypatch
):
    rows.add_run("Plain")
    monkeypatch.setattr(scene, "MAX_TASKS", 2)
    workbench = workbench_factory(sqlite_database())
    pane = open_graph(qtbot, workbench)
    assert pane.placeholder.isVisible() and "no workflow" in pane.placeholder.get_text()
    workbench.workspace.open_run(node_ids["run"])
    wait_for_jobs(qtbot)
    assert "limited to 2 tasks" in pane.placeholder.get_text()


def test_refresh_preserves_task_position(qtbot, workbench_factory, pg_database, rows, node_ids):
    rows.update_row(node_ids["ask"], Status="In Progress", CompletedAt=None)
    workbench = workbench_factory(pg_database(), node_ids["ask"])
    canvas = open_graph(qtbot, workbench).canvas
    for _ in range(2):
        press_keys(qtbot, "Ctrl+=")
    task_rect = canvas.get_task_rect(node_ids["ask"])
    pg_database.mj_database.execute_sql(
        """UPDATE __mj."Task" SET "Status" = 'Failed' WHERE "Name" LIKE '<b>%'"""
    )
    qtbot.waitUntil(lambda: canvas.selected_task.status == "failed", timeout=20_000)
    assert canvas.get_task_rect(node_ids["ask"]) == task_rect


def test_failed_task_marker_is_clickable_when_zoomed_out(
    qtbot, workbench_factory, sqlite_database, rows
):
    graph = rows.add_graph()
    tasks = [rows.add_task(graph, "Action") for _ in range(500)]
    for index, task in enumerate(tasks[10:]):
        rows.add_edge(task, tasks[index])
    rows.update_row(tasks[333], Status="Failed")
    workbench = workbench_factory(sqlite_database(), tasks[0])
    canvas = open_graph(qtbot, workbench).canvas
    press_keys(qtbot, "Ctrl+0")
    assert canvas.verticalScrollBar().maximum() == canvas.horizontalScrollBar().maximum() == 0
    marker_point = canvas.get_task_rect(tasks[333]).center() + QPointF(0, 5)
    assert not canvas.get_task_rect(tasks[333]).contains(marker_point)
    qtbot.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=marker_point.toPoint())
    assert workbench.workspace.selected_node.id == tasks[333]
