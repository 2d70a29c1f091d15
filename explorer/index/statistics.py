"""Aggregates the selected runs and calls: in total, over time, and by a dimension."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from explorer.domain.overview.filters import Dimension
from explorer.domain.overview.results import Breakdown, Statistics, TimeBucket
from explorer.domain.spend import PartialCostReason, Spend, sum_spend
from explorer.index.buckets import Buckets
from explorer.index.selection import Selection

_Key = tuple[Any, ...]
_Percentiles = Sequence[float] | None
_PERCENTILES = "quantile_disc(duration_ms, [0.5, 0.95])"
_RUN_DIMENSIONS = (Dimension.AGENT, Dimension.USER)


class _RunTotals(NamedTuple):
    run_count: int = 0
    failed_run_count: int = 0
    failure_count: int = 0
    partial_reason_bits: int = 0
    percentiles: _Percentiles = None


class _CallTotals(NamedTuple):
    failed_call_count: int
    spend: Spend


def query_total(selection: Selection) -> Statistics:
    runs, calls = _aggregate_runs(selection, ["0"]), _aggregate_calls(selection, ["0"])
    return _build_statistics(runs.get((0,), _RunTotals()), calls[(0,)])


def query_time_buckets(
    selection: Selection, buckets: Buckets, stack_by: Dimension | None
) -> list[TimeBucket]:
    """`stack_by` is `AGENT`, `USER` or `MODEL`, or None for buckets without groups."""
    run_column = "main_model" if stack_by is Dimension.MODEL else f'"{stack_by}"'
    run_totals = _aggregate_runs(selection, [buckets.key_sql])
    runs = _aggregate_runs(selection, [buckets.key_sql, run_column]) if stack_by else {}
    calls = _aggregate_calls(selection, [buckets.key_sql, f'"{stack_by}"' if stack_by else "0"])
    groups: dict[int, dict[str | None, Statistics]] = defaultdict(dict)
    call_totals: dict[int, list[_CallTotals]] = defaultdict(list)
    for key in {*runs, *calls}:
        call_totals[key[0]] += calls[key]
        if stack_by:
            groups[key[0]][key[1]] = _build_statistics(runs.get(key, _RunTotals()), calls[key])
    return [
        TimeBucket(
            buckets.get_period(number),
            _build_statistics(run_totals.get((number,), _RunTotals()), call_totals[number]),
            groups[number],
        )
        for number in sorted({*call_totals, *(number for (number,) in run_totals)})
    ]


def query_breakdown(selection: Selection, dimension: Dimension, *, is_complete: bool) -> Breakdown:
    column = "0" if dimension is Dimension.ACTION else f'"{dimension}"'
    calls: defaultdict[_Key, list[_CallTotals]] = defaultdict(list)
    unpriced, unlinked = [], []
    for key, parts in _aggregate_calls(selection, [column, "is_unpriced", "agent IS NULL"]).items():
        calls[key[:1]] += parts
        unpriced += [part.spend for part in parts if key[1]]
        unlinked += [part.spend for part in parts if key[2]]
    if dimension in _RUN_DIMENSIONS:
        runs = _aggregate_runs(selection, [column])
        groups = {
            key[0]: _build_statistics(runs.get(key, _RunTotals()), calls[key])
            for key in {*runs, *calls}
        }
    else:
        groups = _query_call_groups(selection, dimension, calls)
    groups = dict(sorted(groups.items(), key=lambda item: get_rank(item[0], [item[1]])))
    return Breakdown(
        dimension, groups, sum_spend((), unpriced), sum_spend((), unlinked), is_complete
    )


def get_rank(key: str | None, parts: Iterable[Statistics]) -> tuple[Any, ...]:
    """Returns a sort key for the group `key` that puts the highest cost, then count, first."""
    parts = list(parts)
    cost = sum(amount for part in parts for amount in part.spend.cost.values())
    return -cost, -sum(part.call_count + part.run_count for part in parts), key or ""


def _query_call_groups(
    selection: Selection, dimension: Dimension, calls: dict[_Key, list[_CallTotals]]
) -> dict[str | None, Statistics]:
    """Groups model or action calls. Each group's runs are those that contain such a call."""
    table = "actions" if dimension is Dimension.ACTION else "calls"
    runs = _aggregate_runs(
        selection, ["name_"], f"(SELECT *, unnest({dimension}s) AS name_ FROM runs)"
    )
    statement = f'SELECT "{dimension}", count(*), count_if(has_failed), {_PERCENTILES} FROM {table}'
    groups = {}
    for name, call_count, failed_call_count, percentiles in selection.fetch_rows(
        f"{statement} GROUP BY 1", table
    ):
        run_totals = runs.get((name,), _RunTotals())
        groups[name] = Statistics(
            run_totals.run_count,
            run_totals.failed_run_count,
            run_totals.failure_count,
            call_count,
            failed_call_count,
            sum_spend((), [totals.spend for totals in calls.get((name,), ())]),
            *_decode_percentiles(percentiles),
        )
    return groups


def _aggregate_runs(
    selection: Selection, keys: list[str], source: str = "runs"
) -> dict[_Key, _RunTotals]:
    tables, failure_count = ["runs"], "failure_count"
    if selection.filter.failure_group is not None:  # the runs' other failures are not selected
        tables.append("failures")
        failure_count = "(SELECT count(*) FROM failures WHERE run_id = id)"
    statement = f"""
        SELECT {", ".join(keys)}, count(*), count_if(status = 'failed'), sum({failure_count}),
            bit_or(partial_reason_bits), {_PERCENTILES} FILTER (NOT is_duration_partial)
        FROM {source} GROUP BY {_list_positions(len(keys))}"""
    return {
        row[: len(keys)]: _RunTotals(*row[len(keys) :])
        for row in selection.fetch_rows(statement, *tables)
    }


def _aggregate_calls(selection: Selection, keys: list[str]) -> defaultdict[_Key, list[_CallTotals]]:
    """Returns each key's totals, one for each currency."""
    statement = f"""
        SELECT {", ".join(keys)}, currency, sum(cost), count_if(has_failed), count(*),
            count_if(is_unpriced), count_if(is_uncounted), sum(input_tokens), sum(output_tokens),
            sum(cache_read_tokens), sum(cache_write_tokens)
        FROM calls GROUP BY {_list_positions(len(keys) + 1)}"""
    totals = defaultdict(list)
    for row in selection.fetch_rows(statement, "calls"):
        currency, cost, failed_call_count, *counts = row[len(keys) :]
        fields: list[Any] = [{} if cost is None else {currency: cost}, *counts, frozenset()]
        totals[row[: len(keys)]].append(_CallTotals(failed_call_count, Spend(*fields)))
    return totals


def _build_statistics(runs: _RunTotals, calls: list[_CallTotals]) -> Statistics:
    # Whether a call is unpriced follows from `calls`, which may be only some of the runs' calls.
    partial_reasons = [
        reason
        for reason in PartialCostReason
        if runs.partial_reason_bits >> reason.value & 1 and reason is not PartialCostReason.UNPRICED
    ]
    spend = sum_spend((), [totals.spend for totals in calls], partial_reasons)
    return Statistics(
        runs.run_count,
        runs.failed_run_count,
        runs.failure_count,
        spend.call_count,
        sum(totals.failed_call_count for totals in calls),
        spend,
        *_decode_percentiles(runs.percentiles),
    )


def _decode_percentiles(percentiles: _Percentiles) -> tuple[timedelta | None, timedelta | None]:
    if not percentiles:
        return None, None
    return timedelta(milliseconds=percentiles[0]), timedelta(milliseconds=percentiles[1])


def _list_positions(count: int) -> str:
    return ", ".join(str(index + 1) for index in range(count))
