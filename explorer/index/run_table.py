"""Pages through the selected runs, and lists the names that they can be filtered by."""

from explorer.domain.overview.filters import Dimension, RunSort
from explorer.domain.overview.records import RootRow, RunRecord
from explorer.index.columns import RUN_COLUMNS, decode_run, decode_timestamp
from explorer.index.selection import Selection, match_keys

_MAX_LOOKUP_KEYS = 1_000
_SORT_COLUMNS = {
    RunSort.STARTED: "started",
    RunSort.COST: "cost_sort_key",
    RunSort.DURATION: "duration_ms",
    RunSort.FAILURES: "failure_count",
}


def count_runs(selection: Selection) -> int:
    return sum(count for (count,) in selection.fetch_rows("SELECT count(*) FROM runs", "runs"))


def query_runs(
    selection: Selection, sort: RunSort, *, is_descending: bool, offset: int, limit: int
) -> list[RunRecord]:
    """Unknown values sort last in either direction, and ties newest first."""
    order = f"{_SORT_COLUMNS[sort]} {'DESC' if is_descending else 'ASC'} NULLS LAST, started DESC"
    page = f"FROM runs ORDER BY {order}, id LIMIT {limit:d} OFFSET {offset:d}"
    if limit > _MAX_LOOKUP_KEYS:
        return list(map(decode_run, selection.fetch_rows(f"SELECT {RUN_COLUMNS} {page}", "runs")))
    # Only the keys are sorted: the other columns are read for the page alone.
    keys = selection.fetch_rows(f"SELECT id, started {page}", "runs")
    if not keys:
        return []
    start_times = ", ".join(str(started) for _, started in keys)
    run_ids = [run_id for run_id, _ in keys]
    runs = query_runs_by_id(selection, run_ids, f"started IN ({start_times})")
    runs_by_id = {run.id: run for run in runs}
    return [runs_by_id[run_id] for run_id in run_ids]


def query_roots(selection: Selection) -> list[RootRow]:
    """Returns every selected run, newest first, without its user."""
    rows = selection.fetch_rows("SELECT id, started FROM runs ORDER BY started DESC, id", "runs")
    return [RootRow(run_id, decode_timestamp(started), None) for run_id, started in rows]


def query_runs_by_id(
    selection: Selection, run_ids: list[str], condition: str = "true"
) -> list[RunRecord]:
    """Returns the selected runs among `run_ids` that satisfy the SQL `condition`, newest first."""
    statement = f"""
        SELECT {RUN_COLUMNS} FROM runs WHERE {condition} AND {match_keys("id")}
        ORDER BY started DESC, id"""
    return list(map(decode_run, selection.fetch_rows(statement, "runs", keys=",".join(run_ids))))


def query_failed_node_ids(selection: Selection, run_ids: list[str]) -> dict[str, str]:
    """Returns the first selected failure in each of `run_ids`."""
    statement = f"""
        SELECT run_id, arg_min(node_id, (failed_at, node_id)) FROM failures
        WHERE {match_keys("run_id")} GROUP BY 1"""
    return dict(selection.fetch_rows(statement, "failures", keys=",".join(run_ids)))


def query_names(selection: Selection, dimension: Dimension) -> list[str]:
    """Returns the names in the selection, sorted without regard to letter case."""
    table = {Dimension.MODEL: "calls", Dimension.PROMPT: "calls", Dimension.ACTION: "actions"}.get(
        dimension, "runs"
    )
    rows = selection.fetch_rows(f'SELECT DISTINCT "{dimension}" FROM {table}', table)
    return sorted((name for (name,) in rows), key=str.casefold)
