"""Totals, time series, breakdowns, the run table and failure groups, from a snapshot.

Each takes milliseconds to a second and can be cancelled. None queries the run database, unless the
index has to be repaired.
"""

from dataclasses import replace

from explorer.domain.overview.filters import Dimension, OverviewFilter, RunSort
from explorer.domain.overview.periods import DAY, Interval, Period
from explorer.domain.overview.results import (
    NEW_FAILURE_LOOKBACK,
    RISING_BASELINE_DAY_COUNT,
    Breakdown,
    FailureGroups,
    RunPage,
    Statistics,
    TimeSeries,
    Totals,
)
from explorer.index import failures, run_table, statistics
from explorer.index.buckets import Buckets
from explorer.index.selection import Selection
from explorer.services.overview.sync import IndexSnapshot, repair_index_on_error

RUN_PAGE_SIZE = 200
MAX_FAILURE_GROUPS = 500


@repair_index_on_error
def get_totals(snapshot: IndexSnapshot, overview_filter: OverviewFilter) -> Totals:
    """Returns the totals of the filter's period, and of the previous one if that is synced."""
    period, previous = overview_filter.period, None
    if snapshot.covers(period.previous):
        previous_filter = replace(overview_filter, period=period.previous)
        previous = statistics.query_total(snapshot.select_records(previous_filter))
    current = statistics.query_total(snapshot.select_records(overview_filter))
    return Totals(current, previous, snapshot.covers(period))


@repair_index_on_error
def get_time_series(
    snapshot: IndexSnapshot,
    overview_filter: OverviewFilter,
    stack_by: Dimension | None = None,
    interval: Interval | None = None,
    *,
    utc: bool,
) -> TimeSeries:
    """Returns statistics by local or UTC time. `stack_by` is `AGENT`, `MODEL`, `USER` or None."""
    selection = snapshot.select_records(overview_filter)
    interval = interval or overview_filter.period.default_interval
    buckets = statistics.query_time_buckets(
        selection, _create_buckets(selection, interval, utc), stack_by
    )
    parts_by_key: dict[str | None, list[Statistics]] = {}
    for bucket in buckets:
        for key, part in bucket.groups.items():
            parts_by_key.setdefault(key, []).append(part)
    keys = sorted(parts_by_key, key=lambda key: statistics.get_rank(key, parts_by_key[key]))
    return TimeSeries(interval, buckets, keys, snapshot.covers(overview_filter.period))


@repair_index_on_error
def get_breakdown(
    snapshot: IndexSnapshot, overview_filter: OverviewFilter, dimension: Dimension
) -> Breakdown:
    selection = snapshot.select_records(overview_filter)
    is_complete = snapshot.covers(overview_filter.period)
    return statistics.query_breakdown(selection, dimension, is_complete=is_complete)


@repair_index_on_error
def get_run_page(
    snapshot: IndexSnapshot,
    overview_filter: OverviewFilter,
    sort: RunSort = RunSort.STARTED,
    *,
    is_descending: bool = True,
    offset: int = 0,
    limit: int = RUN_PAGE_SIZE,
) -> RunPage:
    """Returns `limit` runs from `offset`. The pages of one snapshot neither overlap nor skip."""
    selection = snapshot.select_records(overview_filter)
    runs = run_table.query_runs(
        selection, sort, is_descending=is_descending, offset=offset, limit=limit
    )
    node_ids = {run.id: run.failed_node_id for run in runs if run.failed_node_id}
    if overview_filter.failure_group is not None:
        node_ids |= run_table.query_failed_node_ids(selection, list(node_ids))
    is_complete = snapshot.covers(overview_filter.period)
    return RunPage(runs, offset, run_table.count_runs(selection), node_ids, is_complete)


@repair_index_on_error
def list_failure_groups(
    snapshot: IndexSnapshot,
    overview_filter: OverviewFilter,
    *,
    utc: bool,
    limit: int = MAX_FAILURE_GROUPS,
) -> FailureGroups:
    """Returns the `limit` largest groups of the failures in the selected runs."""
    period, selection = overview_filter.period, snapshot.select_records(overview_filter)
    lookback = Period(period.since - NEW_FAILURE_LOOKBACK, period.since)
    recent_since = min(period.until, snapshot.now or snapshot.synced_at) - DAY
    rate_period = Period(recent_since - RISING_BASELINE_DAY_COUNT * DAY, period.until)
    rate_selection = snapshot.select_records(replace(overview_filter, period=rate_period))
    groups, group_count = failures.query_failure_groups(
        selection,
        snapshot.select_records(OverviewFilter(lookback)),
        _create_buckets(selection, period.default_interval, utc),
        is_lookback_complete=snapshot.covers(lookback),
        rate_selection=rate_selection if snapshot.covers(rate_period) else None,
        recent_since=recent_since,
        limit=limit,
    )
    return FailureGroups(groups, group_count, period.default_interval, snapshot.covers(period))


@repair_index_on_error
def list_filter_names(snapshot: IndexSnapshot, period: Period, dimension: Dimension) -> list[str]:
    """Returns the names of `dimension` that occur in `period`, in alphabetical order."""
    return run_table.query_names(snapshot.select_records(OverviewFilter(period)), dimension)


def _create_buckets(selection: Selection, interval: Interval, utc: bool) -> Buckets:
    return Buckets(interval, (partition.day for partition in selection.partitions), utc=utc)
