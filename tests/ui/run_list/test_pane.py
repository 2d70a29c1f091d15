from datetime import UTC, datetime, timedelta

import pytest
from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import QApplication, QCalendarWidget

from explorer.demo.rows import RowBuilder
from explorer.services.runs import MAX_SUMMARY_NODES
from tests.ui.interactions import click_button, click_row, press_keys, wait_for_jobs


@pytest.fixture
def rows():
    return RowBuilder(start_time=datetime.now(UTC) - timedelta(hours=5))


def get_listed_ids(workbench):
    return [entry.node.id for entry in workbench.run_list_pane.model.entries]


def select_combo_item(qtbot, combo_box, text):
    while combo_box.currentText() != text:
        qtbot.keyClick(combo_box, Qt.Key.Key_Down)
    wait_for_jobs(qtbot)


def type_text(qtbot, widget, text):
    """Replaces the text of `widget` by typing `text` and Enter."""
    widget.setFocus()
    press_keys(qtbot, "Ctrl+A")
    qtbot.keyClicks(widget, text)
    qtbot.keyClick(QApplication.activePopupWidget() or widget, Qt.Key.Key_Return)
    wait_for_jobs(qtbot)


def test_scrolling_loads_more_pages(qtbot, workbench_factory, rows, pg_database):
    runs = [rows.add_run() for _ in range(250)]
    workbench = workbench_factory(pg_database())
    assert len(get_listed_ids(workbench)) == 100
    for _ in range(2):
        workbench.run_list_pane.view.scrollToBottom()
        wait_for_jobs(qtbot)
    assert get_listed_ids(workbench) == runs[::-1]


def test_summaries_load_only_for_small_visible_runs(qtbot, workbench_factory, rows, pg_database):
    offscreen_run_id = rows.add_run()
    for _ in range(60):
        rows.add_run()
    large_run_id, small_run_id = rows.add_run(), rows.add_run(TotalCost="9")
    for _ in range(MAX_SUMMARY_NODES + 1):
        rows.add_step(large_run_id, "Chat")
    rows.add_step(small_run_id, "Prompt", TargetLogID=rows.add_prompt_run("0.5"), Status="Failed")
    rows.add_run()
    workbench = workbench_factory(pg_database())
    model = workbench.run_list_pane.model
    qtbot.waitUntil(lambda: len(model.summaries) > 8)
    wait_for_jobs(qtbot)
    accessible_text = model.find_run_index(small_run_id).data(Qt.ItemDataRole.AccessibleTextRole)
    assert "$0.50" in accessible_text and "1 failure inside" in accessible_text
    assert large_run_id not in model.summaries and offscreen_run_id not in model.summaries
    click_row(qtbot, workbench.run_list_pane.view, model.find_run_index(large_run_id))
    assert large_run_id in model.summaries


def test_filters_apply_and_text_search_sets_a_time_range(
    qtbot, workbench_factory, rows, pg_database
):
    old_run_id = rows.add_run(Message="solar panels", StartedAt=rows.get_timestamp(-90 * 86_400))
    recent_run_id = rows.add_run(Message="Solar is up")
    failed_run_id = rows.add_run("Writer", Status="Failed")
    workbench = workbench_factory(pg_database())
    filter_bar = workbench.run_list_pane.filter_bar
    select_combo_item(qtbot, filter_bar.agent_combo, "Writer")
    assert get_listed_ids(workbench) == [failed_run_id]
    select_combo_item(qtbot, filter_bar.status_combo, "Completed")
    assert "No runs match" in workbench.run_list_pane.placeholder.get_text()
    click_button(qtbot, workbench.run_list_pane.placeholder.action_button)

    press_keys(qtbot, "Ctrl+K")
    qtbot.keyClicks(filter_bar.search_input, "solar")
    assert get_listed_ids(workbench) == [failed_run_id, recent_run_id, old_run_id]
    press_keys(qtbot, "Return")
    assert (get_listed_ids(workbench), filter_bar.time_range_combo.currentText()) == (
        [recent_run_id],
        "Last 30 days",
    )
    select_combo_item(qtbot, filter_bar.time_range_combo, "Between…")
    type_text(qtbot, filter_bar.since_input, f"{rows.get_timestamp(-100 * 86_400):%Y-%m-%d}")
    assert get_listed_ids(workbench) == [recent_run_id, old_run_id]


def test_pasted_id_opens_its_run_and_selects_the_node(qtbot, workbench_factory, rows, pg_database):
    run = rows.add_run()
    step = rows.add_step(rows.add_run(ParentRunID=run), "Chat")
    rows.add_run()
    workbench = workbench_factory(pg_database())
    for pasted_id in (step.upper(), rows.generate_id()):
        QApplication.clipboard().setText(pasted_id)
        press_keys(qtbot, "Ctrl+K")
        press_keys(qtbot, "Ctrl+V")
        if pasted_id == step.upper():
            assert (workbench.workspace.tree.root.id, workbench.workspace.selected_node.id) == (
                run,
                step,
            )
            assert (
                workbench.run_list_pane.view.currentIndex()
                == workbench.run_list_pane.model.find_run_index(run)
            )
    assert "No run, step or task" in workbench.run_pane.open_error_notice.get_text()


def test_down_key_in_search_input_opens_the_first_result(
    qtbot, workbench_factory, rows, sqlite_database
):
    expected_id = rows.add_run("Target")
    rows.add_run("Other")
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+K")
    qtbot.keyClicks(QApplication.focusWidget(), "target")
    press_keys(qtbot, "Return")
    press_keys(qtbot, "Down")
    assert workbench.workspace.tree.root.id == expected_id


def test_typed_range_replaces_the_whole_date_and_empty_list_names_the_filters(
    qtbot, workbench_factory, rows, sqlite_database
):
    old_run_id = rows.add_run(StartedAt=datetime(2024, 2, 29, 12, tzinfo=UTC))
    rows.add_run()
    workbench = workbench_factory(sqlite_database())
    workbench.workspace.set_utc(True)
    pane, filter_bar = workbench.run_list_pane, workbench.run_list_pane.filter_bar
    select_combo_item(qtbot, filter_bar.time_range_combo, "Between…")
    type_text(qtbot, filter_bar.until_input, "2024-02-29 12:01")
    assert "From must be before To" in pane.placeholder.get_text()
    type_text(qtbot, filter_bar.since_input, "2024-02-29")
    assert get_listed_ids(workbench) == [old_run_id]
    assert filter_bar.since_input.text() == "2024-02-29 00:00"

    type_text(qtbot, filter_bar.since_input, "2023-02-29")
    assert filter_bar.range_error_label.isVisible() and get_listed_ids(workbench) == [old_run_id]
    filter_bar.since_input.show_calendar()
    filter_bar.since_input.findChild(QCalendarWidget).clicked.emit(QDate(2022, 5, 6))
    assert filter_bar.build_run_filter().since == datetime(2022, 5, 6, tzinfo=UTC)
    assert filter_bar.range_error_label.isHidden()
    select_combo_item(qtbot, filter_bar.status_combo, "Failed")
    assert pane.placeholder.get_text().endswith("filtered by status and time range.")


def test_agent_filter_is_searchable_by_any_part_of_a_name(
    qtbot, workbench_factory, rows, sqlite_database
):
    names = ("Invoice Writer", "Report Writer", "Writer")
    invoice_run_id, report_run_id, writer_run_id = map(rows.add_run, names)
    workbench = workbench_factory(sqlite_database())
    combo_box = workbench.run_list_pane.filter_bar.agent_combo
    for text, expected_id in (("VOICE", invoice_run_id), ("writer", writer_run_id)):
        type_text(qtbot, combo_box, text)
        assert get_listed_ids(workbench) == [expected_id]
    type_text(qtbot, combo_box, "no such agent")
    assert (combo_box.currentText(), get_listed_ids(workbench)) == ("Writer", [writer_run_id])

    combo_box.lineEdit().selectAll()
    qtbot.keyClicks(combo_box, "writ")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        qtbot.keyClick(combo_box.completer().popup(), key)
    wait_for_jobs(qtbot)
    assert get_listed_ids(workbench) == [report_run_id]


def test_open_run_is_shown_until_its_page_loads(qtbot, workbench_factory, rows, pg_database):
    oldest_run_id, *_ = [rows.add_run() for _ in range(120)]
    workbench = workbench_factory(pg_database())
    row = workbench.run_list_pane.open_run_row
    assert not row.isVisible()
    workbench.workspace.open_run(oldest_run_id)
    qtbot.waitUntil(row.isVisible)
    assert [entry.node.id for entry in row.model.entries] == [oldest_run_id]
    qtbot.waitUntil(lambda: row.height() < 2 * row.view.height())
    workbench.run_list_pane.view.scrollToBottom()
    qtbot.waitUntil(row.isHidden)
    assert get_listed_ids(workbench)[-1] == oldest_run_id


def test_text_filter_matches_both_normal_forms(qtbot, workbench_factory, rows, pg_database):
    names = ("Tom\u00e1s", "Toma\u0301s")
    expected_ids = {rows.add_run(RunName=name) for name in names}
    rows.add_run(RunName="Other")
    workbench = workbench_factory(pg_database())
    search_input = workbench.run_list_pane.filter_bar.search_input
    for name in names:
        search_input.setText(name)
        qtbot.keyClick(search_input, Qt.Key.Key_Return)
        wait_for_jobs(qtbot)
        assert set(get_listed_ids(workbench)) == expected_ids
