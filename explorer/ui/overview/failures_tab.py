"""The failure groups of the selected runs."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import Any

from explorer.common.text import format_count
from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.domain.overview.periods import Interval, Period
from explorer.domain.overview.results import (
    RISING_BASELINE_DAY_COUNT,
    RISING_MIN_COUNT,
    RISING_MIN_RATIO,
    FailureGroup,
    FailureGroups,
)
from explorer.presentation import formatting
from explorer.presentation.overview import failures_output
from explorer.services.overview.exports import TableExport
from explorer.services.overview.queries import list_failure_groups
from explorer.services.overview.sync import IndexSnapshot
from explorer.ui.overview.axes import expand_to_buckets
from explorer.ui.overview.cells import create_time_cell
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.state import RUNS_TAB
from explorer.ui.overview.table import Cell, OverviewTable, sort_rows
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.virtual_table import TableColumnSpec

_MAX_TREND_BARS = 16


class FailureColumn(IntEnum):
    MESSAGE, COUNT, RUNS, TREND, FIRST_SEEN, LAST_SEEN, AGENTS, ACTIONS = range(8)


_COLUMN_SPECS = (
    TableColumnSpec(
        "Failure (# is a part that varies)",
        tooltip="#: an ID, address, path, time or quantity. A row's tooltip has the newest error.\n"
        "New: not seen in the 7 days before the period.\n"
        f"Rising: {RISING_MIN_COUNT} or more in its last 24 hours, and at least {RISING_MIN_RATIO} "
        f"times the daily mean of the {RISING_BASELINE_DAY_COUNT} days before.\n"
        "Grey: not seen in its last 24 hours.",
    ),
    TableColumnSpec("Count", 8, True),
    TableColumnSpec("Runs", 7, True),
    TableColumnSpec("Trend", 10, tooltip="Failures from the start of the period to its end"),
    TableColumnSpec("First in period", 17, tooltip="A group that is not new also occurred earlier"),
    TableColumnSpec("Last in period", 19, tooltip="A click on a time opens the newest run"),
    TableColumnSpec("Agents", 17),
    TableColumnSpec("Actions", 15),
)
_SORT_KEYS: dict[int, Callable[[FailureGroup], Any]] = {
    FailureColumn.MESSAGE: lambda group: (bool(group.is_rising), bool(group.is_new)),
    FailureColumn.COUNT: lambda group: group.count,
    FailureColumn.RUNS: lambda group: group.run_count,
    FailureColumn.FIRST_SEEN: lambda group: group.first_seen,
    FailureColumn.LAST_SEEN: lambda group: group.last_seen,
}


class FailuresTab(OverviewView[FailureGroups]):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__(context)
        self.groups: list[FailureGroup] = []
        self._period, self._interval = context.filter.period, Interval.DAY
        self.table = OverviewTable("Failure groups", _COLUMN_SPECS, self._get_cell, _SORT_KEYS)
        self.set_content(self.table)
        self.table.cell_activated.connect(self._open_group)
        self.table.sort_requested.connect(lambda sort: context.update_state(failure_sort=sort))

    def get_query_options(self) -> Hashable:
        return self.context.state.failure_sort

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], FailureGroups]:
        return partial(
            list_failure_groups, snapshot, overview_filter, utc=self.context.workspace.utc
        )

    def show_result(self, result: FailureGroups) -> None:
        sort = self.context.state.failure_sort
        get_key = _SORT_KEYS.get(sort.column, _SORT_KEYS[FailureColumn.COUNT])
        self.groups = sort_rows(result.groups, get_key, sort)
        self._period, self._interval = self.context.filter.period, result.interval
        self.table.show_sort(sort)
        self.table.reset_keyed_rows([group.key for group in self.groups])
        self.set_summary(_format_summary(result))
        if not self.groups:
            self.show_empty_state("failures")

    def create_export(self) -> TableExport | None:
        objects = list(map(failures_output.build_failure_group_json, self.groups))
        return TableExport.from_objects(failures_output.FAILURE_CSV_COLUMNS, objects)

    def _open_group(self, row: int, column: int) -> None:
        group = self.groups[row]
        if column == FailureColumn.LAST_SEEN:
            self.context.open_node(group.runs[0].node_id)
            return
        self.context.set_filter(
            replace(self.context.filter, failure_group=group.key),
            failure_message=failures_output.format_failure_message(group),
            tab=RUNS_TAB,
            run_sort=RunSort.STARTED,
            is_descending=column != FailureColumn.FIRST_SEEN,
        )

    def _get_cell(self, row: int, column: int) -> Cell:
        group, utc = self.groups[row], self.context.workspace.utc
        role = "text" if group.is_ongoing else "muted"
        match column:
            case FailureColumn.MESSAGE:
                rate = failures_output.format_failure_rate(group)
                return Cell(
                    failures_output.format_failure_message(group),
                    role,
                    tooltip="\n\n".join(
                        filter(None, (rate and f"Failures: {rate}", group.example))
                    ),
                    badge=failures_output.format_failure_badge(group),
                    is_elided_in_middle=True,  # an error often ends with its cause
                )
            case FailureColumn.COUNT | FailureColumn.RUNS:
                return Cell(
                    f"{group.count if column == FailureColumn.COUNT else group.run_count:,}", role
                )
            case FailureColumn.TREND:
                counts = _bin_trend(group, self._period, self._interval, utc)
                return Cell(", ".join(map(str, counts)), role, trend=counts)
            case FailureColumn.FIRST_SEEN:
                return create_time_cell(group.first_seen, utc=utc)
            case FailureColumn.AGENTS | FailureColumn.ACTIONS:
                names = group.agents if column == FailureColumn.AGENTS else group.actions
                lines = (
                    f"{name or formatting.UNKNOWN}: {count:,}" for name, count in names.items()
                )
                return Cell(failures_output.format_names(names), role, tooltip="\n".join(lines))
        cell = create_time_cell(group.last_seen, utc=utc)
        tooltip = f"{cell.tooltip}\nOpen the newest run on its failed node"
        return Cell(f"{cell.text} →", "accent", tooltip=tooltip)


def _format_summary(result: FailureGroups) -> str:
    text = format_count(result.group_count, "group")
    if len(result.groups) < result.group_count:
        text = f"The {len(result.groups):,} largest of {text}"
    if any(group.is_new is None for group in result.groups):
        return f"{text}; which are new is unknown until the week before is indexed"
    text += f", {sum(bool(group.is_new) for group in result.groups):,} new"
    rising_count = sum(bool(group.is_rising) for group in result.groups)
    return f"{text}, {rising_count:,} rising" if rising_count else text


def _bin_trend(group: FailureGroup, period: Period, interval: Interval, utc: bool) -> list[int]:
    """Returns the counts of `group` in at most `_MAX_TREND_BARS` equal parts of `period`."""
    bounds = expand_to_buckets(period, interval, utc=utc)
    bucket_count = max(1, round(bounds.duration / interval.value))
    buckets_per_bar = math.ceil(bucket_count / _MAX_TREND_BARS)
    counts = [0] * math.ceil(bucket_count / buckets_per_bar)
    for since, count in group.trend.items():
        bucket_number = round((since - bounds.since) / interval.value)
        counts[min(max(0, bucket_number // buckets_per_bar), len(counts) - 1)] += count
    return counts
