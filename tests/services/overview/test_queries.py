import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from explorer.domain.overview.filters import Dimension, OverviewFilter, RunSort
from explorer.domain.overview.periods import DAY, HOUR, Interval, Period
from explorer.domain.status import Status
from explorer.services.overview import queries
from explorer.services.overview.sync import extend_for_comparison, load_snapshot


def list_run_ids(snapshot, **filters):
    page = queries.get_run_page(snapshot, OverviewFilter(snapshot.period, **filters))
    return [run.id for run in page.runs]


def test_pages_cover_the_sorted_runs_with_unknown_values_last(add_priced_run, file_session, period):
    costs = [["2"], [None], [], ["1", "4"], ["2"], ["3", None]]
    runs = [add_priced_run(12 * index, *run_costs) for index, run_costs in enumerate(costs)]
    snapshot = load_snapshot(file_session(), period)
    for is_descending, indexes in ((True, [3, 5, 4, 0, 2, 1]), (False, [2, 4, 0, 5, 3, 1])):
        pages = [
            queries.get_run_page(
                snapshot,
                OverviewFilter(period),
                RunSort.COST,
                is_descending=is_descending,
                offset=offset,
                limit=limit,
            )
            for offset, limit in ((0, 2), (2, 2), (4, 5_000), (6, 2))
        ]
        assert [run.id for page in pages for run in page.runs] == [runs[i] for i in indexes]
        assert {page.total_count for page in pages} == {6}


def test_a_period_includes_its_start_and_excludes_its_end(rows, file_session):
    period = Period(rows.start_time, rows.start_time + HOUR)
    first_run = rows.add_run(StartedAt=period.since)
    rows.add_run(StartedAt=period.until)
    assert list_run_ids(load_snapshot(file_session(), period)) == [first_run]


def test_percentiles_exclude_the_durations_of_unfinished_runs(rows, file_session, period):
    start = rows.start_time
    rows.add_run(StartedAt=start, CompletedAt=start + HOUR)
    for _ in range(2):
        rows.add_step(rows.add_run(Status="Running"), "Validation")
    totals = queries.get_totals(load_snapshot(file_session(), period), OverviewFilter(period))
    assert (totals.current.run_count, totals.current.duration_p50) == (3, HOUR)


def test_filters_find_what_the_status_hides(rows, pg_session):
    now = datetime.now(UTC)
    rows.clock = now - 2 * HOUR
    rows.add_step(recovered := rows.add_run(), "Actions", Status="Failed")
    failed = rows.add_run(Status="Failed")
    graph = rows.add_graph(Status="In Progress")
    rows.add_task(graph, "Human", Status="Pending", ClaimedBy="__human-notified__")
    crashed = rows.add_run(Status="Running", LastHeartbeatAt=now - HOUR)
    rows.add_run(Status="Running", LastHeartbeatAt=now + HOUR)
    rows.add_step(unpriced := rows.add_run(), "Prompt", TargetLogID=rows.add_prompt_run(None))
    snapshot = load_snapshot(pg_session(), Period(now - DAY, now))
    assert list_run_ids(snapshot, has_failures=True) == [failed, recovered]
    assert list_run_ids(snapshot, status=Status.FAILED) == [failed]
    assert list_run_ids(snapshot, is_waiting=True) == [graph]
    assert list_run_ids(snapshot, has_unpriced_calls=True) == [unpriced]
    assert list_run_ids(snapshot, is_stalled=True) == [crashed]
    assert len(list_run_ids(replace(snapshot, synced_at=now + 2 * HOUR), is_stalled=True)) == 2


def test_previous_totals_and_new_marks_are_unknown_until_synced(
    rows, add_priced_run, file_session, period
):
    for hours, code in ((-24 * 8, 401), (-24, 429), (0, 429), (1, 429), (25, 401)):
        run = add_priced_run(hours, "1", Status="Failed", ErrorMessage="The run failed")
        error, log = f"HTTP {code} for member {1000 + hours}", rows.add_action_log("Send")
        rows.add_step(run, "Actions", Status="Failed", ErrorMessage=error, TargetLogID=log)
    session, overview_filter = file_session(), OverviewFilter(period)
    for synced_period, previous_count, marks in (
        (period, None, [None, None]),
        (extend_for_comparison(period), 1, [False, True]),
    ):
        snapshot = load_snapshot(session, synced_period)
        previous = queries.get_totals(snapshot, overview_filter).previous
        groups = queries.list_failure_groups(snapshot, overview_filter, utc=True).groups
        assert (previous and previous.run_count) == previous_count
        assert [group.is_new for group in groups] == marks
    assert [(group.message, group.agents, group.actions) for group in groups] == [
        ("HTTP 429 for member #", {"Planner": 2}, {"Send": 2}),
        ("HTTP 401 for member 1025", {"Planner": 1}, {"Send": 1}),
    ]


def test_breakdowns_have_percentiles_and_lines_for_exceptional_calls(rows, file_session, period):
    for seconds in range(1, 21):
        start = rows.clock
        run = rows.add_run(StartedAt=start, CompletedAt=start + timedelta(seconds=seconds))
    rows.add_run(Status="Running")
    rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run(None))
    rows.add_prompt_run("2")
    action_id = rows.get_or_add_named_row("Action", "Send")
    rows.add_step(run, "Actions", TargetID=action_id, TargetLogID=rows.generate_id())  # purged
    rows.add_step(run, "Actions", TargetLogID=rows.add_action_log("Send"), Status="Failed")
    snapshot, overview_filter = load_snapshot(file_session(), period), OverviewFilter(period)
    breakdown = queries.get_breakdown(snapshot, overview_filter, Dimension.AGENT)
    planner = breakdown.groups["Planner"]
    assert (planner.duration_p50.seconds, planner.duration_p95.seconds) == (10, 19)
    assert planner.spend.is_cost_unknown
    assert (breakdown.unpriced.call_count, breakdown.unlinked.cost) == (1, {"USD": 2})
    (send,) = queries.get_breakdown(snapshot, overview_filter, Dimension.ACTION).groups.values()
    assert (send.call_count, send.call_failure_rate, send.run_count) == (2, 0.5, 1)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="requires the TZ variable")
def test_buckets_follow_local_time_when_clocks_go_back(rows, file_session, monkeypatch, request):
    monkeypatch.setenv("TZ", "America/New_York")
    time.tzset()
    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    midnight = datetime(2026, 11, 1, 4, tzinfo=UTC)  # of a day that has 25 hours
    for hours in (-0.5, 1.5, 2.5, 24.5, 25.5):
        rows.add_run(StartedAt=midnight + hours * HOUR)
    period = Period(midnight - DAY, midnight + 2 * DAY)
    snapshot = load_snapshot(file_session(), period)
    days, hours = (
        queries.get_time_series(snapshot, OverviewFilter(period), None, interval, utc=False).buckets
        for interval in (Interval.DAY, Interval.HOUR)
    )
    assert [bucket.total.run_count for bucket in days] == [1, 3, 1]
    assert days[1].period == Period(midnight, midnight + 25 * HOUR)
    assert [(bucket.period.since - midnight) / HOUR for bucket in hours] == [-1, 1, 2, 24, 25]
