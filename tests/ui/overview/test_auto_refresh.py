from datetime import UTC, datetime, timedelta

import pytest

from explorer.domain.overview.periods import DAY, HOUR, Period
from explorer.ui.overview import auto_refresh
from tests.ui.interactions import press_keys, wait_for_jobs
from tests.ui.overview.test_pane import click_tab


@pytest.fixture
def live_overview(rows, mj_database, open_overview):
    """The workbench, its Overview of 40 failed runs, and a function that inserts a newer run."""
    for index in range(40):
        rows.clock = datetime.now(UTC) - HOUR - timedelta(minutes=index)
        rows.add_run(Status="Failed", ErrorMessage="Relay refused" if index else "Disk full")
    mj = mj_database()

    def insert_run():
        mj.execute_sql(
            """CREATE TEMP TABLE new_run AS SELECT * FROM "AIAgentRun" LIMIT 1;
            UPDATE new_run SET "ID" = gen_random_uuid(), "StartedAt" = now(), "CompletedAt" = now();
            INSERT INTO "AIAgentRun" SELECT * FROM new_run; DROP TABLE new_run"""
        )

    return *open_overview(mj.url), insert_run


def wait_for_refresh(qtbot, workbench):
    feature = workbench.overview_feature
    context, snapshot = feature.pane.context, feature.pane.context.snapshot
    assert feature.auto_refresher.poller.is_active
    feature.auto_refresher.poller.poll_immediately()
    qtbot.waitUntil(lambda: context.snapshot is not snapshot, timeout=30_000)
    wait_for_jobs(qtbot)


def test_refresh_keeps_the_scroll_position_and_selection(qtbot, live_overview):
    workbench, pane, insert_run = live_overview
    tab, busy_states = pane.tabs["runs"], []
    tab.table.verticalScrollBar().setValue(10)
    tab.table.highlight_row(12, scroll=False)
    pane.context.sync_runner.busy_changed.connect(busy_states.append)
    tab.status_changed.connect(lambda: busy_states.append(tab.is_stale or not tab.has_content))
    insert_run()
    wait_for_refresh(qtbot, workbench)
    assert tab.summary == "41 runs" and not any(busy_states)
    assert (tab.table.rowAt(0), tab.table.currentIndex().row()) == (11, 13)
    for key in ("failures", "breakdown"):
        click_tab(qtbot, pane, key)
        pane.tabs[key].table.highlight_row(0)
        wait_for_refresh(qtbot, workbench)
        assert pane.tabs[key].table.currentIndex().row() == 0


def test_refresh_keeps_find_results_and_reports_the_gap(qtbot, live_overview):
    workbench, pane, insert_run = live_overview
    pane.context.update_state(tab="find", find_text="Disk full")
    wait_for_jobs(qtbot)
    tab = pane.tabs["find"]
    [matches] = tab.table.rows
    insert_run()
    wait_for_refresh(qtbot, workbench)
    assert tab.table.rows[0] is matches and "Runs after" in tab.gap_label.text()
    press_keys(qtbot, "F5")
    assert tab.table.rows[0] is not matches and "Runs after" not in tab.gap_label.text()


def test_polling_requires_following_visibility_and_a_current_period(qtbot, live_overview):
    workbench, pane, _ = live_overview
    poller, now = workbench.overview_feature.auto_refresher.poller, datetime.now(UTC)
    for stop_keys, start_keys in (("Ctrl+Shift+L",) * 2, ("Ctrl+Shift+E", "Ctrl+Shift+O")):
        press_keys(qtbot, stop_keys)
        assert not poller.is_active
        press_keys(qtbot, start_keys)
        assert poller.is_active
    for until, expected in ((now - HOUR, False), (now + HOUR, True)):
        pane.context.update_state(fixed_period=Period(now - DAY, until))
        wait_for_jobs(qtbot)
        assert poller.is_active == expected


def test_slow_refresh_extends_the_interval(qtbot, monkeypatch, live_overview):
    workbench, _, _ = live_overview
    load_refresh = auto_refresh._load_refresh
    monkeypatch.setattr(
        auto_refresh,
        "_load_refresh",
        lambda *args: load_refresh(*args)._replace(duration_seconds=9),
    )
    wait_for_refresh(qtbot, workbench)
    assert workbench.overview_feature.auto_refresher.poller.timer.interval() == 180_000
