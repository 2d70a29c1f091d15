"""Translates an `OverviewFilter` into SQL over the partitions' files."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from explorer.common.text import escape_surrogates
from explorer.domain.finding_codes import FindingCode
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.periods import Period
from explorer.index.columns import encode_timestamp
from explorer.index.engine import execute_statement
from explorer.index.store import IndexStore, Partition, escape_glob

# Each table's columns that a filter field of the same name is compared with.
_NAME_COLUMNS = {
    "runs": ("agent", "user"),
    "calls": ("agent", "user", "model", "prompt"),
    "actions": ("agent", "user", "action"),
    "failures": ("agent", "user", "failure_group"),
}
_LIST_FIELDS = ("model", "prompt", "action", "failure_group")  # each is a plural column of `runs`


def match_keys(column: str) -> str:
    """Returns the condition that `column` is in `$keys`, a comma-separated string."""
    return f"{column} IN (SELECT unnest(string_split($keys, ',')))"


class Selection:
    """The records that match `overview_filter`. No run is stalled if `now` is None."""

    def __init__(
        self,
        store: IndexStore,
        partitions: Sequence[Partition],
        overview_filter: OverviewFilter,
        now: datetime | None,
    ) -> None:
        self.filter = overview_filter
        self._store, self._now = store, now
        self.partitions = [
            partition
            for partition in partitions
            if Period.from_utc_day(partition.day).overlaps(overview_filter.period)
        ]

    def fetch_rows(self, statement: str, *tables: str, **parameters: object) -> list[Any]:
        """Runs `statement`, in which each of `tables` holds only the selected records.

        Returns no rows if one of `tables` has no file in the period.
        """
        if not all(map(self._list_paths, tables)):
            return []
        definitions = ", ".join(
            f"{table} AS NOT MATERIALIZED ({self._select_records(table, parameters)})"
            for table in tables
        )
        return execute_statement(f"WITH {definitions} {statement}", parameters)

    def _list_paths(self, table: str) -> list[str]:
        return [
            escape_glob(self._store.get_table_path(partition.file_stem, table))
            for partition in self.partitions
            if table in partition.crc_by_table
        ]

    def _read_table(self, table: str, parameters: dict[str, object]) -> str:
        parameters[f"{table}_paths"] = self._list_paths(table)
        return f"read_parquet(${table}_paths, hive_partitioning = false)"

    def _select_records(self, table: str, parameters: dict[str, object]) -> str:
        period = self.filter.period
        conditions = [
            f"started >= {encode_timestamp(period.since)}",
            f"started < {encode_timestamp(period.until)}",
        ]
        for name in _NAME_COLUMNS[table]:
            if (value := getattr(self.filter, name)) is not None:
                parameters[name] = escape_surrogates(value)
                conditions.append(f'lower("{name}") = lower(${name})')
        if table == "calls" and self.filter.has_unpriced_calls:
            conditions.append("is_unpriced")
        if table == "runs":
            conditions += ["NOT is_carried_over", *self._match_runs(table, parameters)]
        elif self._match_runs(table, {}) and not self._list_paths("runs"):
            conditions.append("false")
        elif run_conditions := " AND ".join(self._match_runs(table, parameters)):
            runs = self._read_table("runs", parameters)
            conditions.append(f"run_id IN (SELECT id FROM {runs} WHERE {run_conditions})")
        source = self._read_table(table, parameters)
        return f"SELECT * FROM {source} WHERE {' AND '.join(conditions)}"

    def _match_runs(self, table: str, parameters: dict[str, object]) -> list[str]:
        """Returns the conditions on `runs` for the fields that `table` has no column for."""
        overview_filter, conditions = self.filter, []
        for name in _LIST_FIELDS:
            value = getattr(overview_filter, name)
            if value is not None and name not in _NAME_COLUMNS[table]:
                parameters[name] = escape_surrogates(value)
                conditions.append(f"list_contains([lower(x) FOR x IN {name}s], lower(${name}))")
        if overview_filter.status:
            parameters["status"] = overview_filter.status.value
            conditions.append("status = $status")
        if overview_filter.has_failures:
            conditions.append("failure_count > 0")
        if overview_filter.is_waiting:
            conditions.append("is_waiting")
        is_stalled = f"stall_time <= {encode_timestamp(self._now)}" if self._now else "false"
        if overview_filter.is_stalled:
            conditions.append(is_stalled)
        if finding := overview_filter.finding:
            parameters["finding"] = finding.value
            by_clock = is_stalled if finding is FindingCode.STALLED else "false"
            conditions.append(f"(list_contains(finding_codes, $finding) OR {by_clock})")
        if overview_filter.has_unpriced_calls and table != "calls":
            conditions.append("has_unpriced_calls")
        return conditions
