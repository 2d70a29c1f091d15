from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from explorer.ui.iterations.view import DURATION_COLUMN, INPUT_COLUMN, OUTPUT_COLUMN
from explorer.ui.widgets.table_find_bar import TableFindBar
from tests.ui.interactions import click_button, click_node, click_row, press_keys, wait_for_jobs

ERRORS = {3: "<b>timeout</b>", 40: "=refused", 250: "<b>timeout</b>"}


@pytest.fixture
def loop_ids(rows):
    other_run = rows.add_run("Older")
    run = rows.add_run("Outreach")
    iterations = [
        {"index": n, "success": n not in ERRORS, "errorMessage": ERRORS.get(n)}
        | {"payloadAtStart": {"n": n}, "payloadAtEnd": {"__omitted": True} if n == 1 else [n]}
        for n in range(300)
    ]
    for n, seconds in ((7, 9), (8, 2)):
        iterations[n]["actionLogID"] = rows.add_action_log(
            StartedAt=rows.get_timestamp(50),
            EndedAt=rows.get_timestamp(50 + seconds),
            Message="logged",
        )
    loop = rows.add_task(rows.add_graph(run), "ForEach", runtime={"iterations": iterations})
    return SimpleNamespace(run=run, loop=loop, other_run=other_run)


@pytest.fixture
def workbench(qtbot, workbench_factory, sqlite_database, loop_ids):
    workbench = workbench_factory(sqlite_database(), loop_ids.run, size=(1280, 720))
    click_node(qtbot, workbench, loop_ids.loop)
    return workbench


def list_iteration_indexes(tab):
    return [node.row.index for node in tab.view.table.rows]


def test_table_and_workspace_selection_stay_synchronized(qtbot, qtmodeltester, workbench, loop_ids):
    loop, tab, tree = (
        loop_ids.loop,
        workbench.bottom_panel.currentWidget(),
        workbench.tree_pane.view,
    )
    model = tab.view.model()
    assert tree.hasFocus()
    assert tree.viewport().rect().contains(tree.visualRect(tree.currentIndex()).center())
    assert "3 of 300 failed" in tab.summary_label.text()
    qtbot.waitUntil(lambda: model.index(1, OUTPUT_COLUMN).data() == "omitted")
    assert model.index(1, INPUT_COLUMN).data() == '{"n":1}' and len(tab.view.payload_previews) < 30
    qtmodeltester.check(model)

    click_row(qtbot, tab.view, model.index(2, 0))
    assert (
        workbench.side_panel.diff_pane.payload_pair.node_id == f"{loop}:2" and tab.view.hasFocus()
    )
    click_node(qtbot, workbench, f"{loop}:200")
    assert tab.view.currentIndex().row() == 200
    click_row(qtbot, tab.view, model.index(7, 0), double_click=True)
    assert workbench.bottom_panel.currentWidget().node.id == f"{loop}:7"


def test_table_sorts_filters_and_copies_rows(qtbot, workbench):
    tab = workbench.bottom_panel.currentWidget()
    header = tab.view.horizontalHeader()
    duration_header_point = QPoint(header.sectionViewportPosition(DURATION_COLUMN) + 20, 8)
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=duration_header_point)
    wait_for_jobs(qtbot)
    assert list_iteration_indexes(tab)[:3] == [8, 7, 0]
    tab.view.setFocus()
    press_keys(qtbot, "Alt+4")
    assert list_iteration_indexes(tab)[:3] == [7, 8, 0]

    click_button(qtbot, tab.failed_only_checkbox)
    assert list_iteration_indexes(tab) == [3, 40, 250]
    click_button(qtbot, tab.copy_button)
    lines = QApplication.clipboard().text().splitlines()
    assert len(lines) == 4 and "\t'=refused\t" in lines[2]

    assert tab.error_group_combo.itemText(1) == "2 × <b>timeout</b>"
    qtbot.keyClick(tab.error_group_combo, Qt.Key.Key_Down)
    wait_for_jobs(qtbot)
    assert list_iteration_indexes(tab) == [3, 250]


def test_go_to_iteration_clears_a_filter_that_hides_it(qtbot, workbench, loop_ids):
    tab = workbench.bottom_panel.currentWidget()
    click_button(qtbot, tab.failed_only_checkbox)
    press_keys(qtbot, "Ctrl+G")
    qtbot.keyClicks(QApplication.focusWidget(), "301")
    press_keys(qtbot, "Return")
    assert "no iteration" in workbench.status_bar.currentMessage()
    qtbot.keyClicks(QApplication.focusWidget(), "120")
    press_keys(qtbot, "Return")
    assert workbench.workspace.selected_node.id == f"{loop_ids.loop}:119"
    assert tab.view.rowAt(0) <= tab.view.currentIndex().row() == 119 and tab.view.rowAt(0) > 90


def test_tab_closes_with_its_run_and_preserves_focus(qtbot, workbench, loop_ids):
    click_row(
        qtbot,
        workbench.run_list_pane.view,
        workbench.run_list_pane.model.find_run_index(loop_ids.other_run),
    )
    assert workbench.bottom_panel.isHidden() and workbench.run_list_pane.view.hasFocus()


def test_tab_is_reused_for_each_loop_step(qtbot, workbench_factory, rows, sqlite_database):
    run = rows.add_run()
    outer = rows.add_step(run, "ForEach", "Outer")
    rows.add_step(run, "Actions", ParentID=outer, PayloadAtEnd={"done": 1})
    inner = rows.add_step(run, "While", "Inner", ParentID=outer)
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, outer)
    tab = workbench.bottom_panel.currentWidget()
    qtbot.waitUntil(lambda: tab.view.get_cell_text(0, OUTPUT_COLUMN) == '{"done":1}')
    click_row(qtbot, tab.view, tab.view.model().index(1, 0))
    assert (workbench.workspace.selected_node.id, tab.loop_id) == (inner, outer)
    click_node(qtbot, workbench, run)
    click_node(qtbot, workbench, inner)
    assert (
        workbench.bottom_panel.count() == 1
        and tab.placeholder.get_text() == "No iterations are recorded"
    )


def test_refresh_preserves_selection_and_scroll_position(
    qtbot, workbench_factory, rows, pg_database
):
    run = rows.add_run(Status="Running")
    loop = rows.add_step(run, "ForEach", Status="Running")
    steps = [rows.add_step(run, "Actions", ParentID=loop) for _ in range(60)]
    workbench = workbench_factory(pg_database())
    click_node(qtbot, workbench, loop)
    view = workbench.bottom_panel.currentWidget().view
    click_row(qtbot, view, view.model().index(50, 0))
    view.verticalScrollBar().setValue(10)
    pg_database.mj_database.execute_sql(
        f"""DELETE FROM __mj."AIAgentRunStep" WHERE "ID" = '{steps[0]}' """
    )
    press_keys(qtbot, "F5")
    assert (view.model().rowCount(), view.currentIndex().row()) == (59, 49)
    assert (
        view.verticalScrollBar().value() == 10 and workbench.workspace.selected_node.id == steps[50]
    )


def test_focus_moves_to_an_opened_log_and_returns_on_close(qtbot, workbench):
    tab = workbench.bottom_panel.currentWidget()
    click_row(qtbot, tab.view, tab.view.model().index(7, 0))
    press_keys(qtbot, "Return")
    assert workbench.bottom_panel.currentWidget().section_list.hasFocus()
    press_keys(qtbot, "Ctrl+W")
    assert tab.view.hasFocus()


def test_find_names_its_scope_and_offers_the_run_search(qtbot, workbench):
    view = workbench.bottom_panel.currentWidget().view
    view.setFocus()
    press_keys(qtbot, "Ctrl+F")
    find_bar = view.findChild(TableFindBar)
    qtbot.keyClicks(find_bar.search_input, '"n":299')
    qtbot.waitUntil(lambda: find_bar.status_label.text() == "No matches in the loaded cells")
    click_button(qtbot, find_bar.search_run_button)
    assert workbench.bottom_panel.currentWidget().query_input.text() == '"n":299'
