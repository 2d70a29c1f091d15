"""Groups the selected failures by their fingerprint."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from explorer.domain.overview.results import FailedRun, FailureGroup, FailureRate
from explorer.index.buckets import Buckets
from explorer.index.columns import decode_timestamp, encode_timestamp
from explorer.index.selection import Selection, match_keys

MAX_RUNS_PER_GROUP = 20
_IS_LISTED = match_keys("failure_group")


def query_failure_groups(
    selection: Selection,
    lookback: Selection,
    buckets: Buckets,
    *,
    is_lookback_complete: bool,
    rate_selection: Selection | None,
    recent_since: datetime,
    limit: int,
) -> tuple[list[FailureGroup], int]:
    """Returns the `limit` largest groups, and the number of all. A new one is not in `lookback`.

    `recent_since` divides `rate_selection` into the two counts of a `FailureRate`.
    """
    rows = selection.fetch_rows(
        f"""
        SELECT failure_group, any_value(fingerprint), arg_max(error, (failed_at, node_id)),
            count(*), count(DISTINCT run_id), min(failed_at), max(failed_at), count(*) OVER ()
        FROM failures GROUP BY 1 ORDER BY 4 DESC, 7 DESC, 1 LIMIT {limit:d}""",
        "failures",
    )
    if not rows:
        return [], 0
    keys = ",".join(row[0] for row in rows)
    statement = f"SELECT DISTINCT failure_group FROM failures WHERE {_IS_LISTED}"
    old_keys = {key for (key,) in lookback.fetch_rows(statement, "failures", keys=keys)}
    trends, agents, actions = _count_failures(selection, buckets, keys)
    runs = _list_newest_runs(selection, keys)
    rates = _query_rates(rate_selection, recent_since, keys) if rate_selection else None
    groups = [
        FailureGroup(
            key,
            fingerprint,
            example,
            count,
            run_count,
            decode_timestamp(first_seen),
            decode_timestamp(last_seen),
            is_new=False if key in old_keys else is_lookback_complete or None,
            is_ongoing=decode_timestamp(last_seen) >= recent_since,
            rate=None if rates is None else rates.get(key, FailureRate(0, 0)),
            trend={
                buckets.get_period(number).since: count
                for number, count in sorted(trends[key].items())
            },
            agents=agents[key],
            actions=actions[key],
            runs=runs[key],
        )
        for key, fingerprint, example, count, run_count, first_seen, last_seen, _ in rows
    ]
    return groups, rows[0][-1]


def _query_rates(selection: Selection, recent_since: datetime, keys: str) -> dict[str, FailureRate]:
    statement = f"""
        SELECT failure_group, count(*) FILTER (failed_at >= {encode_timestamp(recent_since)}),
            count(*)
        FROM failures WHERE {_IS_LISTED} GROUP BY 1"""
    return {
        key: FailureRate(recent_count, count - recent_count)
        for key, recent_count, count in selection.fetch_rows(statement, "failures", keys=keys)
    }


def _count_failures(
    selection: Selection, buckets: Buckets, keys: str
) -> list[dict[str, dict[Any, int]]]:
    """Returns each group's failure counts by bucket, by agent and by action, highest first."""
    statement = f"""
        SELECT failure_group, count(*), {buckets.key_sql} AS bucket, agent, action
        FROM failures WHERE {_IS_LISTED}
        GROUP BY failure_group, GROUPING SETS (bucket, agent, action) ORDER BY 2 DESC, 4, 5"""
    counts: list[dict[str, dict[Any, int]]] = [defaultdict(dict) for _ in range(3)]
    for key, count, *values in selection.fetch_rows(statement, "failures", keys=keys):
        for counts_by_key, value in zip(counts, values, strict=True):
            if value is not None:
                counts_by_key[key][value] = count
    return counts


def _list_newest_runs(selection: Selection, keys: str) -> dict[str, list[FailedRun]]:
    statement = f"""
        SELECT failure_group, max((started, run_id, node_id), {MAX_RUNS_PER_GROUP})
        FROM (
            SELECT failure_group, started, run_id, arg_min(node_id, (failed_at, node_id)) AS node_id
            FROM failures WHERE {_IS_LISTED} GROUP BY ALL
        ) GROUP BY 1"""
    return {
        key: [FailedRun(run_id, node_id) for _, run_id, node_id in runs]
        for key, runs in selection.fetch_rows(statement, "failures", keys=keys)
    }
