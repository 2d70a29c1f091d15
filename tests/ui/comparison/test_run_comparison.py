import pytest
from PySide6.QtWidgets import QApplication

from explorer.database.connect import saved_connections
from explorer.services.run_files import save_run
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree
from explorer.ui.commands.ids import CommandId
from explorer.ui.comparison.baseline_dialog import BaselineRunDialog
from tests.ui.interactions import (
    click_button,
    click_row,
    find_visible_dialog,
    press_keys,
    submit_file_dialog,
    wait_for_jobs,
)


@pytest.fixture
def node_ids(rows):
    baseline_run, running_run = rows.add_run(), rows.add_run(Status="Running")
    rows.add_step(baseline_run, "Actions", "Warm up", PayloadAtStart="1", PayloadAtEnd="2")
    rows.add_step(baseline_run, "Actions", "Write", PayloadAtEnd={"to": "a"})
    return (
        baseline_run,
        running_run,
        rows.add_step(running_run, "Actions", "Write", Status="Running"),
    )


def save_run_file(db, run_id, path):
    session = Session(db)
    save_run(session, *load_tree(session, run_id, TreeScope.NEAREST_ROOT), path)
    return path


def get_divergence_texts(view):
    return [
        view.divergence_table.get_cell_text(row, 1)
        for row in range(len(view.divergence_table.divergences))
    ]


def accept_baseline_dialog(qtbot, workbench):
    click_button(qtbot, find_visible_dialog(BaselineRunDialog).compare_button)
    workbench.main_window.activateWindow()
    wait_for_jobs(qtbot)
    return workbench.comparison_feature.run_controller.view


def test_last_successful_run_comparison_selects_missing_field(
    qtbot, qtmodeltester, workbench_factory
):
    workbench = workbench_factory(size=(1280, 720))
    failed_run = next(
        entry.node.id
        for entry in workbench.run_list_pane.model.entries
        if entry.node.name == "Dues invoice"
    )
    click_row(
        qtbot,
        workbench.run_list_pane.view,
        workbench.run_list_pane.model.find_run_index(failed_run),
    )
    press_keys(qtbot, "Ctrl+Shift+R")
    view = workbench.run_pane.view_tabs.currentWidget()
    assert get_divergence_texts(view)[1:] == [
        "Turn 1: the messages differ",
        "Turn 2 of Record Cleaner: this run's output lacks /member/hardshipWaiver",
        "Waive the dues: completed in the other run, skipped in this run",
    ]
    assert (
        workbench.workspace.tree.get_parent(workbench.workspace.selected_node).name
        == "Record Cleaner"
    )
    assert (
        workbench.side_panel.diff_pane.tree_view.current_item.row.pointer
        == "/member/hardshipWaiver"
    )
    assert workbench.main_window.width() == 1280
    for table in (view.alignment_table, view.divergence_table):
        qtmodeltester.check(table.model())

    click_row(qtbot, view.divergence_table, view.divergence_table.model().index(3, 1))
    assert (
        workbench.workspace.selected_node.name
        == view.alignment_table.current_node_pair.node.name
        == "Waive the dues"
    )
    click_button(qtbot, workbench.side_panel.comparison_notice.action_button)
    click_row(qtbot, view.alignment_table, view.alignment_table.currentIndex())
    assert workbench.side_panel.diff_pane.payload_pair.before.label == "Output (other run)"
    click_button(qtbot, view.differences_only_checkbox)
    assert view.alignment_table.model().rowCount() == 5
    view.alignment_table.setFocus()
    for key in ("Left", "Left"):
        press_keys(qtbot, key)
    assert (view.alignment_table.model().rowCount(), workbench.workspace.selected_node.name) == (
        3,
        "Invoice a member",
    )
    press_keys(qtbot, "Right")
    assert view.alignment_table.model().rowCount() == 5

    workbench.command_registry.get_action(CommandId.CLOSE_COMPARISON).trigger()
    wait_for_jobs(qtbot)
    assert (
        workbench.run_pane.view_tabs.currentWidget() is workbench.tree_pane
        and workbench.side_panel.comparison_notice.isHidden()
    )


def test_ignore_rules_apply_to_the_diff_and_the_comparison_until_removed(
    qtbot, workbench_factory, rows, sqlite_database
):
    def trigger_action(menu, text):
        menu.aboutToShow.emit()
        next(action for action in menu.actions() if action.text() == text).trigger()
        wait_for_jobs(qtbot)

    for day in ("Monday", "Tuesday"):
        run = rows.add_run()
        rows.add_step(run, "Actions", "Send", PayloadAtEnd={"rows": [{"id": 1, "day": day}]})
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+Shift+R")
    view, pane = workbench.run_pane.view_tabs.currentWidget(), workbench.side_panel.diff_pane
    assert get_divergence_texts(view) == ["Send: the outputs differ at /rows/0/day"]

    trigger_action(pane.inspector.create_context_menu(), "Ignore /rows/*/day")
    assert get_divergence_texts(view) == []
    assert not pane.header.next_button.isEnabled()
    assert pane.payload_pair.ignore_rules.pointers == ("/rows/*/day",)
    for label in (view.ignore_label, pane.ignore_bar.notice.detail_label):
        assert label.isVisible() and "/rows/*/day" in label.text()

    trigger_action(pane.ignore_bar.undo_menu, "/rows/*/day")
    assert len(get_divergence_texts(view)) == 1
    assert pane.header.next_button.isEnabled()
    assert not (view.ignore_label.isVisible() or pane.ignore_bar.isVisible())


def test_status_divergence_is_preferred_to_value_divergence(
    qtbot, workbench_factory, rows, sqlite_database
):
    for day, status in (("Monday", "Completed"), ("Tuesday", "Failed")):
        run = rows.add_run(StartingPayload={"day": day})
        rows.add_step(run, "Actions", "Send", Status=status)
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+Shift+R")
    view = workbench.run_pane.view_tabs.currentWidget()
    assert (
        "/day" in get_divergence_texts(view)[0] and view.divergence_table.currentIndex().row() == 1
    )
    assert workbench.workspace.selected_node.name == "Send"


def test_extra_step_shows_notice_and_shortcut_closes_tab(
    qtbot, workbench_factory, rows, sqlite_database
):
    rows.add_run()
    rows.add_step(rows.add_run(), "Chat", "Extra", PayloadAtStart={}, PayloadAtEnd={})
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+Shift+R")
    assert workbench.side_panel.comparison_notice.get_text().startswith("Only this run has Extra")
    press_keys(qtbot, "Ctrl+W")
    assert (
        workbench.comparison_feature.run_controller.view is None
        and workbench.tree_pane.view.hasFocus()
    )


def test_extra_step_diff_updates_on_refresh(qtbot, workbench_factory, rows, pg_database):
    rows.add_run()
    rows.add_step(rows.add_run(Status="Running"), "Chat", Status="Running", PayloadAtStart="1")
    workbench = workbench_factory(pg_database())
    press_keys(qtbot, "Ctrl+Shift+R")
    assert workbench.side_panel.comparison_notice.get_text().startswith("Only this run has")
    pg_database.mj_database.execute_sql(
        """UPDATE "AIAgentRunStep" SET "Status" = 'Completed', "PayloadAtEnd" = 2"""
    )
    press_keys(qtbot, "F5")
    assert workbench.side_panel.diff_pane.payload_pair.after.text == "2"


def test_baseline_dialog_loads_costs(qtbot, workbench_factory, rows, sqlite_database):
    for cost in ("0.25", "0.5"):
        rows.add_step(rows.add_run(), "Prompt", TargetLogID=rows.add_prompt_run(cost))
    workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+R")
    assert find_visible_dialog(BaselineRunDialog).table.model().index(0, 3).data() == "$0.2500"


def test_comparison_updates_when_open_run_changes(qtbot, workbench_factory, pg_database, node_ids):
    baseline_run, _, step = node_ids
    workbench = workbench_factory(pg_database())
    press_keys(qtbot, "Ctrl+R")
    assert [entry.node.id for entry in find_visible_dialog(BaselineRunDialog).table.entries] == [
        baseline_run
    ]
    view = accept_baseline_dialog(qtbot, workbench)
    assert workbench.side_panel.comparison_notice.get_text().startswith(
        "Only the other run has Warm up"
    )
    assert [side.text for side in workbench.side_panel.diff_pane.payload_pair.sides] == ["1", "2"]

    click_row(qtbot, view.alignment_table, view.alignment_table.model().index(2, 1))
    assert (
        view.alignment_table.get_cell_text(2, 2) == "unknown"
        and workbench.side_panel.diff_pane.payload_pair.after.text is None
    )
    pg_database.mj_database.execute_sql(
        f"""UPDATE __mj."AIAgentRunStep" SET "Status" = 'Completed', "PayloadAtEnd" = '{{}}'
        WHERE "ID" = '{step}' """
    )
    press_keys(qtbot, "F5")
    assert view.alignment_table.current_node_pair.right.status == "completed"
    assert workbench.side_panel.diff_pane.payload_pair.after.text == "{}"
    click_button(qtbot, view.notice.action_button)
    assert get_divergence_texts(view)[1] == "Write: this run's output lacks /to"

    click_row(
        qtbot,
        workbench.run_list_pane.view,
        workbench.run_list_pane.model.find_run_index(baseline_run),
    )
    assert workbench.comparison_feature.run_controller.view is None


def test_dialog_accepts_pasted_id_without_earlier_successful_run(
    qtbot, workbench_factory, sqlite_database, node_ids
):
    baseline_run, running_run, _ = node_ids
    workbench = workbench_factory(sqlite_database(), baseline_run)
    press_keys(qtbot, "Ctrl+Shift+R")
    dialog = find_visible_dialog(BaselineRunDialog)
    assert "No successful run" in dialog.notice.get_text()
    for invalid_id, expected_error in (
        ("nonsense", "is not an ID"),
        (baseline_run, "is the open run"),
    ):
        dialog.run_id_input.setText(invalid_id)
        click_button(qtbot, dialog.compare_button)
        assert expected_error in dialog.notice.get_text()
    dialog.run_id_input.setText(f" {running_run.upper()} ")
    assert accept_baseline_dialog(qtbot, workbench).baseline_tree.root.id == running_run


def test_baseline_loads_from_run_file(qtbot, workbench_factory, pg_database, node_ids, tmp_path):
    db = pg_database()
    (tmp_path / "invalid.mjrun").write_text("invalid")
    workbench = workbench_factory(db)
    press_keys(qtbot, "Ctrl+R")
    dialog = find_visible_dialog(BaselineRunDialog)
    click_button(qtbot, dialog.file_button)
    submit_file_dialog(qtbot, tmp_path / "invalid.mjrun")
    assert "invalid.mjrun" in dialog.notice.get_text() and not QApplication.activePopupWidget()
    click_button(qtbot, dialog.file_button)
    submit_file_dialog(qtbot, save_run_file(db, node_ids[0], tmp_path / "baseline.mjrun"))
    view = accept_baseline_dialog(qtbot, workbench)
    assert "baseline.mjrun" in view.baseline_label.text()
    click_row(qtbot, view.alignment_table, view.alignment_table.model().index(2, 1))
    assert workbench.side_panel.diff_pane.payload_pair.before.text == '{"to":"a"}'


def test_baseline_loads_from_recent_connection(
    qtbot, workbench_factory, pg_database, node_ids, tmp_path
):
    baseline_run, running_run, _ = node_ids
    db = pg_database()
    saved_connections.add_recent_connection(db.source)
    workbench = workbench_factory(save_run_file(db, baseline_run, tmp_path / "baseline.mjrun"))
    press_keys(qtbot, "Ctrl+R")
    dialog = find_visible_dialog(BaselineRunDialog)
    assert dialog.placeholder.isVisible()
    dialog.source_menu.aboutToShow.emit()
    next(
        action for action in dialog.source_menu.actions() if action.text() == db.source.title
    ).trigger()
    wait_for_jobs(qtbot)
    assert [entry.node.id for entry in dialog.table.entries] == [running_run, baseline_run]
    assert (
        get_divergence_texts(accept_baseline_dialog(qtbot, workbench))[0]
        == "Warm up: only in this run"
    )
