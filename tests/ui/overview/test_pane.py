import csv
import json
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from PySide6.QtCore import QPoint, Qt

from explorer.common.files import get_cache_directory
from explorer.domain.overview.filters import Dimension
from explorer.domain.overview.periods import DAY, Period
from explorer.presentation.overview.labels import Metric
from explorer.services.overview import exports, sync
from explorer.ui.commands.ids import CommandId
from explorer.ui.overview import summary_panel
from explorer.ui.overview.chart_builder import assign_colors
from explorer.ui.overview.failures_tab import FailureColumn
from explorer.ui.overview.runs_tab import RunColumn
from explorer.ui.overview.state import OverviewState
from explorer.ui.overview.statistics_table import StatisticsColumn
from tests.ui.interactions import (
    click_button,
    click_row,
    press_keys,
    submit_file_dialog,
    wait_for_jobs,
)

LEFT = Qt.MouseButton.LeftButton


def get_total(pane, metric):
    card = pane.summary_panel.cards[metric]
    return card.total_button.text(), card.change_label.text()


def get_column(pane, column):
    table = pane.tab_widget.currentWidget().table
    return [table.get_cell_text(row, column).strip() for row in range(table.model().rowCount())]


def list_run_ids(pane):
    tab = pane.tabs["runs"]
    return [tab.get_run(row).id for row in range(tab.table.model().rowCount())]


def click_cell(qtbot, pane, row, column=0):
    table = pane.tab_widget.currentWidget().table
    click_row(qtbot, table, table.model().index(row, column))


def click_tab(qtbot, pane, key):
    tab_bar = pane.tab_widget.tabBar()
    qtbot.mouseClick(tab_bar, LEFT, pos=tab_bar.tabRect(list(pane.tabs).index(key)).center())
    wait_for_jobs(qtbot)


def get_day_point(chart, day):
    chart.repaint()
    return chart.get_period_rect(Period(day, day + DAY)).center().toPoint()


def assert_node_is_open(workbench, node_id):
    assert workbench.workspace.selected_node.id == node_id
    assert workbench.tree_pane.isVisible() and not workbench.overview_feature.is_visible


def test_totals_are_compared_with_the_previous_period(sample, open_overview):
    _, pane = open_overview()
    assert get_total(pane, Metric.COST) == ("$8.00", "▲ 100% vs period before")
    assert get_total(pane, Metric.RUNS) == ("3", "▲ 200% vs period before")
    assert get_total(pane, Metric.FAILURES) == ("2", "▲ 100% vs period before")
    assert pane.sync_status.text().startswith("Indexed to ")
    assert list_run_ids(pane) == [sample.failing.id, sample.costly.id, sample.cheap.id]


def test_new_failure_group_opens_its_runs_on_its_own_failed_node(qtbot, sample, open_overview):
    workbench, pane = open_overview()
    click_tab(qtbot, pane, "failures")
    messages = get_column(pane, FailureColumn.MESSAGE)
    assert sorted(messages) == ["New SMTP 550 refused", "Timed out"]
    assert get_column(pane, FailureColumn.ACTIONS) == ["Send Mail"] * 2
    click_cell(qtbot, pane, messages.index("Timed out"), FailureColumn.LAST_SEEN)
    assert_node_is_open(workbench, sample.failing.step_ids[1])
    press_keys(qtbot, "Ctrl+Shift+O")
    click_cell(qtbot, pane, messages.index("New SMTP 550 refused"))
    assert get_column(pane, RunColumn.ERROR) == ["SMTP 550 refused"]
    click_cell(qtbot, pane, 0)
    assert_node_is_open(workbench, sample.failing.step_ids[2])


def test_cost_bar_leads_to_the_costliest_call(qtbot, sample, open_overview):
    workbench, pane = open_overview()
    chart = pane.summary_panel.cards[Metric.COST].chart
    qtbot.mouseClick(chart, LEFT, pos=get_day_point(chart, sample.costly.day))
    wait_for_jobs(qtbot)
    assert get_total(pane, Metric.COST)[0] == "$6.00"
    assert list_run_ids(pane) == [sample.costly.id]
    click_cell(qtbot, pane, 0)
    assert_node_is_open(workbench, sample.costly.step_ids[1])


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_range_of_bars_filters_until_it_is_removed(qtbot, sample, open_overview, device):
    _, pane = open_overview()
    chart = pane.summary_panel.cards[Metric.RUNS].chart
    if device == "mouse":
        start, end = (get_day_point(chart, run.day) for run in (sample.costly, sample.cheap))
        qtbot.mousePress(chart, LEFT, pos=start)
        qtbot.mouseMove(chart, end)
        qtbot.mouseRelease(chart, LEFT, pos=end)
        wait_for_jobs(qtbot)
    else:
        chart.setFocus()
        press_keys(qtbot, "Home")
        assert chart.accessibleDescription().endswith("Runs: 1\n    Support: 1")
        press_keys(qtbot, "Shift+Right")
        press_keys(qtbot, "Return")
    assert pane.context.filter.period == Period(sample.cheap.day, sample.failing.day)
    assert list_run_ids(pane) == [sample.costly.id, sample.cheap.id]
    click_button(qtbot, pane.active_filters.remove_range_button)
    assert pane.context.state == OverviewState() and not pane.active_filters.isVisible()


def test_filters_combine_and_each_can_be_removed(qtbot, sample, open_overview):
    _, pane = open_overview()
    combo_box = pane.filter_bar.name_combos[Dimension.AGENT]
    combo_box.setFocus()
    qtbot.keyClicks(combo_box, "bill")
    qtbot.keyClick(combo_box, Qt.Key.Key_Return)
    wait_for_jobs(qtbot)
    assert list_run_ids(pane) == [sample.costly.id]
    click_button(qtbot, pane.filter_bar.flag_buttons["has_failures"])
    assert pane.tabs["runs"].placeholder.get_text() == "No runs match these filters"
    click_button(qtbot, pane.active_filters.chips["agent"])
    assert list_run_ids(pane) == [sample.failing.id] and combo_box.currentText() == "Any agent"
    click_button(qtbot, pane.active_filters.clear_button)
    assert len(list_run_ids(pane)) == 3


def test_typed_range_is_validated(qtbot, sample, open_overview):
    _, pane = open_overview()
    period = Period(sample.cheap.day, sample.costly.day)
    pane.context.update_state(fixed_period=period)
    filters = pane.active_filters
    for day, is_valid in ((sample.failing.day, False), (sample.old.day, True)):
        filters.since_input.setText(f"{day:%Y-%m-%d}")
        qtbot.keyClick(filters.since_input, Qt.Key.Key_Return)
        wait_for_jobs(qtbot)
        assert ("The period is empty" in filters.error_label.text()) != is_valid
    assert list_run_ids(pane) == [sample.cheap.id, sample.old.id]


def test_breakdown_lists_unpriced_and_unlinked_calls(qtbot, rows, sample, open_overview):
    unpriced = sample.add_run("Support", 1, ["0.5", None])
    rows.add_prompt_run("0.25")
    workbench, pane = open_overview()
    click_tab(qtbot, pane, "breakdown")
    assert get_column(pane, StatisticsColumn.NAME) == [
        "Billing", "Support", "Not linked to a run", "Unpriced (included above)",
    ]  # fmt: skip
    assert get_column(pane, StatisticsColumn.COST) == ["$6.00", "≥ $2.50", "$0.2500", "unknown"]
    assert get_total(pane, Metric.COST) == ("≥ $8.75", "▲ 119% in known cost")
    click_cell(qtbot, pane, 3)
    assert list_run_ids(pane) == [unpriced.id]
    click_cell(qtbot, pane, 0)
    assert_node_is_open(workbench, unpriced.step_ids[1])


def test_chart_data_has_each_bar_and_segment(qtbot, sample, open_overview):
    _, pane = open_overview()
    click_button(qtbot, pane.summary_panel.stack_switch.buttons[Dimension.MODEL])
    click_tab(qtbot, pane, "data")
    assert get_column(pane, StatisticsColumn.NAME)[1::2] == ["Small", "Large", "Small"]
    assert get_column(pane, StatisticsColumn.COST)[::2] == ["$1.00", "$6.00", "$1.00"]


def test_run_table_sorts_all_pages_and_loads_visible_requests(qtbot, rows, sample, open_overview):
    for _ in range(450):
        sample.add_run("Batch", 1, ["2"])
    messages = [{"role": "user", "content": "Cancel my renewal"}]
    rows.get_row(sample.cheap.step_ids[0])["InputData"] = json.dumps(
        {"conversationMessages": messages}
    )
    _, pane = open_overview()
    tab, header = pane.tabs["runs"], pane.tabs["runs"].table.horizontalHeader()
    position = QPoint(header.sectionViewportPosition(RunColumn.COST) + 20, 5)
    qtbot.mouseClick(header.viewport(), LEFT, pos=position)
    wait_for_jobs(qtbot)
    assert tab.get_run(0).id == sample.costly.id and tab.get_run(452) is None
    assert tab.table.get_cell_text(150, RunColumn.REQUEST) == "…"
    tab.table.setFocus()
    press_keys(qtbot, "End")
    qtbot.waitUntil(
        lambda: tab.table.get_cell_text(452, RunColumn.REQUEST) == "Cancel my renewal",
        timeout=30_000,
    )
    assert tab.get_run(452).id == sample.cheap.id


@pytest.mark.parametrize("key", ["runs", "failures", "breakdown", "data"])
def test_every_table_exports_masked_text(qtbot, sample, open_overview, tmp_path, monkeypatch, key):
    monkeypatch.setattr(exports, "_RUNS_PER_QUERY", 3)
    sample.add_run("=cmd() password=hunter2hunter2", 4, ["1"], ["Denied"])
    _, pane = open_overview()
    click_tab(qtbot, pane, key)
    click_button(qtbot, pane.export_button)
    submit_file_dialog(qtbot, tmp_path / "table.csv")
    text = (tmp_path / "table.csv").read_text("utf-8-sig")
    records = list(csv.DictReader(text.splitlines()))
    assert len(records) == {"runs": 4, "failures": 3, "breakdown": 3, "data": 4}[key]
    assert "'=cmd()" in text and "hunter2" not in text
    if key != "failures":
        assert sum(float(record["cost_USD"]) for record in records) == 9


def test_cancelled_sync_is_labelled_incomplete_and_resumes(
    qtbot, sample, workbench_factory, sqlite_database, monkeypatch
):
    write_day, is_released = sync.write_day, threading.Event()

    def write_newest_day_only(db, day, *arguments):
        if day.since < sample.failing.day:
            is_released.wait(30)
        return write_day(db, day, *arguments)

    monkeypatch.setattr(sync, "write_day", write_newest_day_only)
    workbench = workbench_factory(sqlite_database())
    workbench.overview_feature.set_visible(True)
    pane = workbench.overview_feature.pane
    qtbot.waitUntil(lambda: pane.summary_label.text() == "Incomplete: 1 run", timeout=30_000)
    qtbot.waitUntil(pane.sync_status.progress_bar.isVisible)
    click_button(qtbot, pane.sync_status.progress_bar.cancel_button)
    is_released.set()
    assert get_total(pane, Metric.COST) == ("$1.00", "incomplete")
    assert not pane.export_button.isEnabled()
    click_button(qtbot, pane.sync_status.notice.action_button)
    assert pane.summary_label.text() == "3 runs" and pane.export_button.isEnabled()
    assert not pane.sync_status.notice.isVisible()


def test_refresh_sees_deleted_runs_and_the_index_can_be_cleared(
    qtbot, sample, open_overview, pg_database
):
    workbench, pane = open_overview(pg_database())
    pg_database.mj_database.execute_sql(
        f"""DELETE FROM "AIAgentRunStep" WHERE "AgentRunID" = '{sample.cheap.id}';
        DELETE FROM "AIAgentRun" WHERE "ID" = '{sample.cheap.id}'"""
    )
    press_keys(qtbot, "F5")
    assert list_run_ids(pane) == [sample.failing.id, sample.costly.id]
    workbench.command_registry.get_action(CommandId.CLEAR_INDEX).trigger()
    wait_for_jobs(qtbot)
    assert not list(get_cache_directory().rglob("*.parquet"))
    assert get_total(pane, Metric.RUNS)[0] == "…"
    click_button(qtbot, pane.tabs["runs"].placeholder.action_button)
    assert get_total(pane, Metric.RUNS)[0] == "2"


def test_failed_sync_names_the_cause_and_can_be_retried(qtbot, sample, open_overview):
    obstacle = get_cache_directory() / "index"
    obstacle.parent.mkdir(parents=True, exist_ok=True)
    obstacle.write_text("")
    _, pane = open_overview()
    assert "Could not update the index" in pane.sync_status.notice.get_text()
    assert not pane.export_button.isEnabled()
    obstacle.unlink()
    click_button(qtbot, pane.sync_status.notice.action_button)
    assert len(list_run_ids(pane)) == 3 and not pane.sync_status.notice.isVisible()


def test_empty_period_leads_to_the_newest_runs(qtbot, rows, sample, open_overview):
    workbench, pane = open_overview()
    store = workbench.overview_feature.store
    store.set_state(replace(store.state, recent_duration=timedelta(hours=1)))
    wait_for_jobs(qtbot)
    assert pane.filter_bar.period_combo.currentText() == "Last hour"
    click_button(qtbot, pane.tabs["runs"].placeholder.action_button)
    assert len(list_run_ids(pane)) == 3


def test_failure_total_counts_only_the_selected_group(qtbot, sample, open_overview):
    _, pane = open_overview()
    click_tab(qtbot, pane, "failures")
    click_cell(qtbot, pane, get_column(pane, FailureColumn.MESSAGE).index("Timed out"))
    assert get_total(pane, Metric.FAILURES) == ("1", "no change")
    click_tab(qtbot, pane, "breakdown")
    assert get_column(pane, StatisticsColumn.FAILURES) == ["1", "0"]
    assert get_column(pane, StatisticsColumn.FAILURE_CHANGE) == ["▲ from 0", "▼ 100%"]
    click_button(qtbot, pane.tabs["breakdown"].dimension_switch.buttons[Dimension.MODEL])
    assert get_column(pane, StatisticsColumn.NAME) == ["Small"]


def test_breakdown_compares_with_the_previous_period(qtbot, sample, open_overview):
    _, pane = open_overview()
    click_tab(qtbot, pane, "breakdown")
    assert get_column(pane, StatisticsColumn.COST_CHANGE) == ["▲ 50%", "▲ from 0"]
    assert get_column(pane, StatisticsColumn.RUN_CHANGE) == ["no change", "▲ from 0"]
    assert get_column(pane, StatisticsColumn.FAILURE_CHANGE) == ["▼ 100%", "▲ from 0"]


def test_active_run_has_its_name_elapsed_time_and_request(
    qtbot, rows, sample, open_overview, pg_database
):
    run = sample.add_run("Batch", 5, ["1"], RunName="Nightly", Status="Running", CompletedAt=None)
    parts = [{"type": "text", "content": "Read it"}, {"type": "image_url", "content": "data:,"}]
    messages = [{"role": "user", "content": parts}]
    rows.get_row(run.step_ids[0])["InputData"] = json.dumps({"conversationMessages": messages})
    _, pane = open_overview(pg_database())
    assert get_column(pane, RunColumn.NAME)[-2:] == ["Support", "Nightly Batch"]
    assert get_column(pane, RunColumn.STATUS)[-1] == "stalled"
    assert get_column(pane, RunColumn.DURATION)[-1].startswith(("4 d", "5 d"))
    qtbot.waitUntil(
        lambda: get_column(pane, RunColumn.REQUEST)[-1] == "Read it\n\n[image]", timeout=30_000
    )


def test_last_weekend_is_saturday_and_sunday(qtbot, sample, open_overview):
    _, pane = open_overview()
    combo_box = pane.filter_bar.period_combo
    combo_box.activated.emit(combo_box.findText("Last weekend"))
    wait_for_jobs(qtbot)
    period = pane.context.filter.period
    assert (f"{period.since:%a %H:%M}", period.duration) == ("Sat 00:00", 2 * DAY)
    assert timedelta() <= datetime.now(UTC) - period.until < 7 * DAY
    assert combo_box.currentText() == "Last weekend"


def test_series_regains_its_colour_after_another_range():
    known_roles = assign_colors(list("ABCDEF"), {})
    known_roles |= assign_colors(["G", "F"], known_roles)
    assert known_roles["G"] == known_roles["A"]
    roles = assign_colors(["G", "F", "B", "A"], known_roles)
    assert all(roles[name] == known_roles[name] for name in "ABF") and len({*roles.values()}) == 4


def test_series_keep_their_colours_while_days_arrive(sample, open_overview):
    _, pane = open_overview()
    context, panel = pane.context, summary_panel.SummaryPanel(pane.context)
    snapshot = replace(context.snapshot, pending_days=[sample.cheap.day.date()])
    first_names = []
    for until in (sample.costly.day, datetime.now(UTC)):  # Support alone, then Billing outranks it
        overview_filter = replace(context.filter, period=Period(sample.cheap.day, until))
        panel.show_result(panel.create_query(snapshot, overview_filter)())
        first_names.append(panel.legend_buttons["series_1"].text())
    assert first_names == ["Support", "Support"]


def test_cards_have_no_totals_before_the_first_run_is_indexed(sample, open_overview):
    _, pane = open_overview()
    context, panel = pane.context, pane.summary_panel
    snapshot = replace(context.snapshot, pending_days=[sample.cheap.day.date()], _partitions=[])
    panel.show_result(panel.create_query(snapshot, context.filter)())
    assert {get_total(pane, metric) for metric in Metric} == {("…", "")}


@pytest.mark.parametrize("key", ["runs", "failures", "breakdown", "changes", "data"])
def test_result_of_another_filter_is_dimmed_or_replaced(qtbot, sample, open_overview, key):
    _, pane = open_overview()
    click_tab(qtbot, pane, key)
    context, views = pane.context, (pane.summary_panel, pane.tabs[key])
    context.refresh_index()
    assert not any(view.is_stale for view in views)
    context.set_filter(replace(context.filter, agent="Absent"))
    assert all(view.is_stale for view in views)
    assert pane.summary_label.text() == "Loading…" and not pane.export_button.isEnabled()
    wait_for_jobs(qtbot)
    assert not any(view.is_stale for view in views)
    assert pane.tabs[key].placeholder.get_text().endswith("match these filters")
    context.set_filter(replace(context.filter, agent=None))
    assert pane.tabs[key].placeholder.get_text() == "Loading…"
    wait_for_jobs(qtbot)
    assert pane.tabs[key].has_content and not pane.tabs[key].is_stale


def test_empty_error_column_is_hidden(qtbot, sample, open_overview):
    _, pane = open_overview()
    table = pane.tabs["runs"].table
    initial_width = table.columnWidth(RunColumn.NAME)
    assert not table.isColumnHidden(RunColumn.ERROR)
    pane.context.set_filter(replace(pane.context.filter, agent="Billing"))
    wait_for_jobs(qtbot)
    assert table.isColumnHidden(RunColumn.ERROR)
    qtbot.waitUntil(lambda: table.columnWidth(RunColumn.NAME) > initial_width)


def test_stalled_filter_has_one_control(sample, open_overview):
    _, pane = open_overview()
    buttons = pane.filter_bar.flag_buttons.values()
    assert pane.filter_bar.finding_combo.findText("Stalled") > 0
    assert "Stalled" not in [button.text() for button in buttons]
