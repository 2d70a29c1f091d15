"""History, search, the Changes column and recovery, through the real window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.ui.interactions import (
    click_button,
    click_node,
    click_row,
    press_keys,
    submit_file_dialog,
    wait_for_jobs,
)


def list_table_rows(tab):
    model = tab.table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def submit_query(qtbot, workbench, keys, text):
    press_keys(qtbot, keys)
    qtbot.keyClicks(QApplication.focusWidget(), text)
    press_keys(qtbot, "Return")
    return workbench.bottom_panel.currentWidget()


def get_changes_cell(workbench, node_id):
    return (
        workbench.tree_pane.model.find_node_index(node_id)
        .siblingAtColumn(workbench.tracing_feature.changes_column.column_index)
        .data()
    )


def test_history_finds_the_removed_value_in_the_demo(qtbot, qtmodeltester, workbench_factory):
    workbench = workbench_factory()
    faulty_run, baseline_run = (
        entry.node.id
        for entry in workbench.run_list_pane.model.entries
        if entry.node.name == "Dues invoice"
    )
    click_row(
        qtbot,
        workbench.run_list_pane.view,
        workbench.run_list_pane.model.find_run_index(baseline_run),
    )
    nodes = {node.name: node.id for node in workbench.workspace.tree.nodes}
    click_node(qtbot, workbench, nodes["Load the member"])
    workbench.side_panel.diff_pane.reveal_pointer("/member/hardshipWaiver")
    wait_for_jobs(qtbot)
    actions = workbench.side_panel.diff_pane.inspector.create_context_menu().actions()
    next(action for action in actions if action.text() == "History of this value").trigger()
    wait_for_jobs(qtbot)
    tab = workbench.bottom_panel.currentWidget()
    assert [(row[0], row[2]) for row in list_table_rows(tab)] == [
        ("Set", "Invoice a member"),
        ("Set", "Record Cleaner"),
    ]

    click_row(
        qtbot,
        workbench.run_list_pane.view,
        workbench.run_list_pane.model.find_run_index(faulty_run),
    )
    assert list_table_rows(tab)[1] == [
        "Removed",
        "Tidy the address",
        "Invoice a member",
        "true → absent",
    ]
    assert list_table_rows(tab)[3][:2] == ["Removed", "↳ Turn 2"]
    click_row(qtbot, tab.table, tab.table.model().index(1, 0))
    assert workbench.workspace.selected_node.name == "Tidy the address"
    assert (
        workbench.side_panel.diff_pane.tree_view.current_item.row.pointer
        == "/member/hardshipWaiver"
    )
    qtmodeltester.check(tab.table.model())

    workbench.side_panel.diff_pane.reveal_pointer("/member/address/city")
    wait_for_jobs(qtbot)
    workbench.side_panel.diff_pane.setFocus()
    press_keys(qtbot, "Ctrl+H")
    assert list_table_rows(tab)[1][3] == '"tucson" → "Tucson"'


def test_match_context_menu_opens_value_history(qtbot, workbench_factory, rows, sqlite_database):
    rows.add_step(rows.add_run(), "Prompt", PayloadAtStart={}, PayloadAtEnd={"a": {"b": "needle"}})
    workbench = workbench_factory(sqlite_database())
    table = submit_query(qtbot, workbench, "Ctrl+Shift+F", "needle").table
    click_row(qtbot, table, table.model().index(0, 0))
    table.customContextMenuRequested.emit(table.visualRect(table.currentIndex()).center())
    QApplication.activePopupWidget().actions()[-1].trigger()
    QApplication.activePopupWidget().close()
    wait_for_jobs(qtbot)
    assert list_table_rows(workbench.bottom_panel.currentWidget())[0][::3] == [
        "Set",
        'absent → "needle"',
    ]


def test_typed_pointer_lists_gaps_and_vanished_values(
    qtbot, workbench_factory, rows, sqlite_database
):
    run = rows.add_run()
    for before, after in [({}, {"x": 1}), (None, None), ({}, {})]:
        last = rows.add_step(run, "Prompt", PayloadAtStart=before, PayloadAtEnd=after)
    workbench = workbench_factory(sqlite_database())
    assert (
        "not a JSON Pointer"
        in submit_query(qtbot, workbench, "Ctrl+H", "/~x").placeholder.get_text()
    )
    tab = submit_query(qtbot, workbench, "Ctrl+H", "/x")
    assert [row[0] for row in list_table_rows(tab)] == ["Set", "Gap", "Vanished"]
    click_button(qtbot, tab.hide_gaps_button)
    tab.setFocus()
    press_keys(qtbot, "Down")
    press_keys(qtbot, "Down")
    assert workbench.workspace.selected_node.id == last
    assert "1 gap" in tab.summary_label.text()


def test_search_opens_each_match_at_its_location(qtbot, workbench_factory, rows, database):
    run = rows.add_run()
    long_text = "filler " * 20_000 + "the Needle here"
    prompt = rows.add_prompt_run(
        "1", Messages=[{"role": "user", "content": content} for content in ("hello", long_text)]
    )
    rows.add_prompt_run("1", ParentID=prompt, Result="a child's NEEDLE")
    payload = {"items": [*range(500), {"deep": "needle"}]}
    step = rows.add_step(
        run, "Prompt", TargetLogID=prompt, PayloadAtEnd=payload, OutputData={"o": "needLE"}
    )
    rows.add_step(run, "Prompt", TargetLogID=rows.generate_id())
    workbench = workbench_factory(database())
    tab = submit_query(qtbot, workbench, "Ctrl+Shift+F", "needle")
    assert tab.summary_label.text() == "4 matches in 1 node"

    click_row(qtbot, tab.table, tab.table.model().index(0, 0))
    assert workbench.workspace.selected_node.id == step
    assert workbench.side_panel.diff_pane.tree_view.current_item.row.pointer == "/items/500/deep"
    for row, expected_text in enumerate(["needLE", "Needle", "NEEDLE"], 1):
        workbench.bottom_panel.setCurrentWidget(tab)
        click_row(qtbot, tab.table, tab.table.model().index(row, 0), double_click=True)
        assert (
            workbench.bottom_panel.currentWidget().view.text_view.textCursor().selectedText()
            == expected_text
        )

    workbench.bottom_panel.setCurrentWidget(tab)
    assert tab.show_unsearched_button.text() == "1 not searched"
    click_button(qtbot, tab.show_unsearched_button)
    assert [row[1] for row in list_table_rows(tab)] == ["Log"]


def test_backtracking_regex_can_be_cancelled(qtbot, workbench_factory, rows, sqlite_database):
    rows.add_run(Message="a" * 60 + "!")
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+Shift+F")
    tab = workbench.bottom_panel.currentWidget()
    click_button(qtbot, tab.regex_button)
    qtbot.keyClicks(tab.query_input, "(a+)+$")
    qtbot.keyClick(tab.query_input, Qt.Key.Key_Return)
    qtbot.waitUntil(tab.progress_bar.isVisible)
    click_button(qtbot, tab.progress_bar.cancel_button)
    assert "Cancelled" in tab.summary_label.text()
    assert len(list_table_rows(submit_query(qtbot, workbench, "Ctrl+Shift+F", "a+!"))) == 1


def test_changes_are_read_for_visible_rows_and_unknown_is_never_hidden(
    qtbot, workbench_factory, rows, database
):
    run = rows.add_run()
    changed = rows.add_step(
        run, "Prompt", PayloadAtStart={"a": 1, "b": 1}, PayloadAtEnd={"b": 2, "c": 1, "d": 1}
    )
    unknown = rows.add_step(run, "Prompt", PayloadAtStart={})
    unchanged = [
        rows.add_step(run, "Prompt", PayloadAtStart="[1]", PayloadAtEnd="[ 1.0 ]")
        for _ in range(120)
    ]
    large = rows.add_step(
        run, "Prompt", PayloadAtStart=["a" * 300_000], PayloadAtEnd=["a" * 300_000, 1]
    )
    workbench = workbench_factory(database())
    qtbot.waitUntil(lambda: get_changes_cell(workbench, unchanged[0]) == "none", timeout=30_000)
    assert [get_changes_cell(workbench, node) for node in (changed, unknown, large)] == [
        "+2 −1 ~1",
        "unknown",
        "…",
    ]

    press_keys(qtbot, "Ctrl+Shift+H")
    visible_ids = [
        node
        for node in (changed, unknown, *unchanged, large)
        if workbench.tree_pane.model.find_node_index(node).isValid()
    ]
    assert visible_ids == [changed, unknown, large]
    assert get_changes_cell(workbench, large) == "+1"


def test_change_counts_update_when_a_step_completes(qtbot, workbench_factory, rows, pg_database):
    step = rows.add_step(
        rows.add_run(Status="Running"),
        "Actions",
        Status="Running",
        PayloadAtStart={},
        PayloadAtEnd={},
    )
    workbench = workbench_factory(pg_database())
    qtbot.waitUntil(lambda: get_changes_cell(workbench, step) == "unknown", timeout=30_000)
    tab = submit_query(qtbot, workbench, "Ctrl+H", "/a")
    pg_database.mj_database.execute_sql(
        """UPDATE "AIAgentRunStep" SET "Status" = 'Completed', "PayloadAtEnd" = '{"a":1}',
        "__mj_UpdatedAt" = now()"""
    )
    qtbot.waitUntil(lambda: get_changes_cell(workbench, step) == "+1", timeout=30_000)
    assert "newer rows" in tab.summary_label.text()


def test_an_omitted_output_is_recovered_and_exported_with_its_source(
    qtbot, workbench_factory, rows, sqlite_database, tmp_path
):
    iterations = [{"index": 0, "payloadAtStart": {}, "payloadAtEnd": {"__omitted": "too-large"}}]
    output = {"results": [{"found": 1}]}
    loop = rows.add_task(
        rows.add_graph(), "ForEach", runtime={"iterations": iterations}, OutputPayload=output
    )
    workbench = workbench_factory(sqlite_database())
    click_node(qtbot, workbench, f"{loop}:0")
    notice = workbench.side_panel.diff_pane.values_view.notices[1]
    click_button(qtbot, notice.action_button)
    assert "the loop's output, at /results/0" in notice.get_text()
    press_keys(qtbot, "Ctrl+E")
    submit_file_dialog(qtbot, tmp_path / "iteration.json")
    assert "/results/0" in (tmp_path / "iteration.json").read_text()
