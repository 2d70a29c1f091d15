import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from tests.ui.interactions import click_node, press_keys, wait_for_jobs

THREE_DAYS = 3 * 86_400
LEFT_BUTTON = Qt.MouseButton.LeftButton


@pytest.fixture
def tasks(rows):
    graph = rows.add_graph(Status="In Progress", StartedAt=rows.get_timestamp(0))
    times = {"slow": (0, 4), "quick": (0, 2), "ask": (4, THREE_DAYS + 4), "skewed": (3, 1)}
    task_ids = {
        name: rows.add_task(
            graph,
            "Human" if name == "ask" else "Action",
            name,
            StartedAt=rows.get_timestamp(start),
            CompletedAt=rows.get_timestamp(end),
        )
        for name, (start, end) in times.items()
    }
    task_ids["live"] = rows.add_task(
        graph, "Action", Status="In Progress", StartedAt=rows.get_timestamp(THREE_DAYS + 6)
    )
    task_ids["next"] = rows.add_task(graph, "Action", Status="Pending")
    for task, source in [("ask", "slow"), ("ask", "quick"), ("live", "ask"), ("next", "live")]:
        rows.add_edge(task_ids[task], task_ids[source])
    return task_ids


def get_timeline_index(workbench, node_id):
    return workbench.tree_pane.model.find_node_index(node_id).siblingAtColumn(
        workbench.charts_feature.timeline_column.column_index
    )


def measure_bar_height(workbench, node_id, offset_seconds):
    """Returns the painted height, in pixels, of the node's bar at `offset_seconds`."""
    view, timeline = (
        workbench.tree_pane.view,
        workbench.charts_feature.timeline_column.timeline_model,
    )
    area = view.visualRect(get_timeline_index(workbench, node_id)).adjusted(5, 0, -6, 0)
    x = round(timeline.map_position_to_x(area, timeline.axis.map_offset(offset_seconds)))
    image = view.viewport().grab().toImage()
    background = image.pixel(x, area.top())
    return sum(image.pixel(x, y) != background for y in range(area.top(), area.bottom()))


def test_rows_are_painted_and_described_from_stored_timestamps(
    workbench_factory, sqlite_database, tasks, qtmodeltester
):
    workbench = workbench_factory(sqlite_database())
    descriptions = {
        name: get_timeline_index(workbench, node_id).data() for name, node_id in tasks.items()
    }
    assert [name for name in descriptions if "critical path" in descriptions[name]] == [
        "slow",
        "ask",
        "live",
    ]
    assert "before its start" in descriptions["skewed"]
    assert "Has not ended" in descriptions["live"]
    assert descriptions["next"] == "Not started"
    assert (
        measure_bar_height(workbench, tasks["slow"], 1)
        > 2 * measure_bar_height(workbench, tasks["quick"], 1)
        > 0
    )
    assert measure_bar_height(workbench, tasks["quick"], 3) == 0
    assert "3 d" in [
        text for _, text, _ in workbench.charts_feature.timeline_column.ruler.compute_labels()
    ]
    qtmodeltester.check(workbench.tree_pane.model)


def test_wide_mode_toggle_restores_column_widths(qtbot, workbench_factory, sqlite_database, tasks):
    workbench = workbench_factory(sqlite_database(), size=(1280, 720))
    view, timeline_column = workbench.tree_pane.view, workbench.charts_feature.timeline_column
    sections = range(workbench.tree_pane.model.columnCount())
    initial_widths = list(map(view.columnWidth, sections))
    press_keys(qtbot, "Ctrl+3")
    press_keys(qtbot, "Ctrl+T")
    assert view.isVisible() and view.columnWidth(timeline_column.column_index) > view.width() / 2
    assert timeline_column.ruler.x() == view.columnViewportPosition(timeline_column.column_index)
    press_keys(qtbot, "Ctrl+T")
    assert list(map(view.columnWidth, sections)) == initial_widths


def test_keyboard_zooms_around_selection_and_view_follows_it(
    qtbot, workbench_factory, sqlite_database, tasks
):
    workbench = workbench_factory(sqlite_database())
    timeline = workbench.charts_feature.timeline_column.timeline_model
    click_node(qtbot, workbench, tasks["quick"])
    for _ in range(4):
        press_keys(qtbot, "Ctrl+=")
    assert timeline.visible_start < timeline.axis.map_offset(1) < timeline.visible_end < 0.4
    initial_start = timeline.visible_start
    press_keys(qtbot, "Alt+Shift+Right")
    assert timeline.visible_start > initial_start
    click_node(qtbot, workbench, tasks["live"])
    assert timeline.visible_start < timeline.axis.map_offset(THREE_DAYS + 6) < timeline.visible_end
    press_keys(qtbot, "Ctrl+0")
    assert (timeline.visible_start, timeline.visible_end) == (0, 1)


def test_wheel_zooms_around_pointer_and_drag_pans(qtbot, workbench_factory, sqlite_database, tasks):
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+T")
    timeline_column, viewport = (
        workbench.charts_feature.timeline_column,
        workbench.tree_pane.view.viewport(),
    )
    timeline, ruler = timeline_column.timeline_model, timeline_column.ruler
    point = workbench.tree_pane.view.visualRect(
        get_timeline_index(workbench, tasks["slow"])
    ).center()

    def get_position_at(pointer):
        return timeline.map_x_to_position(ruler.plot_rect, pointer.x() - ruler.x())

    position, modifier = get_position_at(point), Qt.KeyboardModifier.ControlModifier
    wheel_arguments = (
        QPoint(),
        QPoint(0, 360),
        Qt.MouseButton.NoButton,
        modifier,
        Qt.ScrollPhase.NoScrollPhase,
    )
    QApplication.sendEvent(
        viewport, QWheelEvent(QPointF(point), QPointF(point), *wheel_arguments, False)
    )
    assert timeline.is_zoomed and get_position_at(point) == pytest.approx(position)
    qtbot.mousePress(viewport, LEFT_BUTTON, pos=point)
    qtbot.mouseMove(viewport, point + QPoint(40, 50))
    qtbot.mouseRelease(viewport, LEFT_BUTTON, pos=point + QPoint(40, 50))
    assert get_position_at(point + QPoint(40, 0)) == pytest.approx(position)
    assert workbench.workspace.selected_node.id == tasks["slow"]


def test_zoomed_view_keeps_time_range_on_refresh(
    qtbot, workbench_factory, pg_database, rows, tasks
):
    workbench = workbench_factory(pg_database())
    timeline = workbench.charts_feature.timeline_column.timeline_model
    click_node(qtbot, workbench, tasks["quick"])
    for _ in range(4):
        press_keys(qtbot, "Ctrl+=")
    axis, end_offset = timeline.axis, timeline.axis.get_offset_at(timeline.visible_end)
    completed_at = rows.get_timestamp(THREE_DAYS + 20).isoformat()
    pg_database.mj_database.execute_sql(
        f"""UPDATE __mj."Task" SET "Status" = 'Complete', "CompletedAt" = '{completed_at}'
        WHERE "ID" = '{tasks["live"]}'"""
    )
    qtbot.waitUntil(lambda: timeline.axis is not axis, timeout=20_000)
    wait_for_jobs(qtbot)
    assert timeline.axis.get_offset_at(timeline.visible_end) == pytest.approx(end_offset)
