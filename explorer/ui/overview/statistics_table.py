"""The table of the Breakdown and Chart data tabs: one `Statistics` in each row."""

from dataclasses import replace
from decimal import Decimal
from enum import IntEnum
from itertools import count
from typing import Any, NamedTuple

from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.domain.overview.results import Statistics
from explorer.domain.spend import Spend
from explorer.domain.status import Status
from explorer.presentation import formatting
from explorer.presentation.overview.labels import format_relative_change
from explorer.presentation.overview.statistics_output import TOKENS_LABEL, format_rate
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.state import TableSort
from explorer.ui.overview.table import CHANGE_ROLES, Cell, OverviewTable, sort_rows
from explorer.ui.widgets.virtual_table import TableColumnSpec


class StatisticsColumn(IntEnum):
    NAME, COST, COST_CHANGE, TOKENS, RUNS, RUN_CHANGE, CALLS = range(7)
    FAILURES, FAILURE_CHANGE, FAILURE_RATE, P50, P95 = range(7, 12)


class StatisticsRow(NamedTuple):
    name: Cell
    spend: Spend
    statistics: Statistics | None  # None if the row has only model calls
    filter: OverviewFilter | None  # selects its runs; None if it has none
    previous: Statistics | None = None  # of the period before; None if it is not compared


# Each compares the column to its left with the period before.
_CHANGE_COLUMNS = (
    StatisticsColumn.COST_CHANGE,
    StatisticsColumn.RUN_CHANGE,
    StatisticsColumn.FAILURE_CHANGE,
)

_SORT_BY_COLUMN: dict[int, RunSort] = {
    StatisticsColumn.RUNS: RunSort.STARTED,
    StatisticsColumn.FAILURES: RunSort.FAILURES,
    StatisticsColumn.FAILURE_RATE: RunSort.FAILURES,
    StatisticsColumn.P50: RunSort.DURATION,
    StatisticsColumn.P95: RunSort.DURATION,
}


class StatisticsTable(OverviewTable):
    """Activating a number lists the runs behind it."""

    def __init__(self, name: str, context: OverviewContext, *, is_sortable: bool) -> None:
        sortable_columns = range(len(StatisticsColumn) if is_sortable else 0)
        super().__init__(name, _list_column_specs("", "Run"), self._get_cell, sortable_columns)
        self._context = context
        self.rows: list[StatisticsRow] = []
        self._is_by_call, self._max_cost = False, Decimal()
        self.cell_activated.connect(self._show_runs)

    def show_rows(
        self,
        name_title: str,
        rows: list[StatisticsRow],
        sort: TableSort | None = None,
        *,
        is_by_call: bool = False,
    ) -> None:
        """`is_by_call` means that failure rates and durations are of calls instead of runs."""
        self._is_by_call = is_by_call
        has_spend = any(row.spend.call_count for row in rows)
        is_compared = any(row.previous for row in rows)
        for column in StatisticsColumn:
            is_empty = StatisticsColumn.COST <= column <= StatisticsColumn.TOKENS and not has_spend
            self.setColumnHidden(
                column, is_empty or (column in _CHANGE_COLUMNS and not is_compared)
            )
        if sort and self.isColumnHidden(sort.column):
            sort = TableSort(StatisticsColumn.CALLS, True)

        def get_sort_key(row: StatisticsRow) -> Any:
            return self._get_value(row, sort.column) if sort and row.statistics else None

        self.rows = sort_rows(rows, get_sort_key, sort) if sort else rows
        currencies = {currency for row in rows for currency in row.spend.cost}
        costs = (amount for row in rows for amount in row.spend.cost.values())
        self._max_cost = max(costs) if len(currencies) == 1 else Decimal()
        self.set_column_specs(_list_column_specs(name_title, "Call" if is_by_call else "Run"))
        self.show_sort(sort)
        names = [row.name.text for row in self.rows]
        counters = {name: count() for name in names}  # each bar repeats its segments' names
        self.reset_keyed_rows([(name, next(counters[name])) for name in names])

    def _get_value(self, row: StatisticsRow, column: int) -> Any:
        """Returns the value of a cell, or None if it is unknown or does not apply."""
        if column in _CHANGE_COLUMNS:
            sides = self._get_compared_values(row, column)
            return sides[0] - sides[1] if sides else None
        statistics, spend = row.statistics, row.spend
        match column:
            case StatisticsColumn.NAME:
                return row.name.text.casefold()
            case StatisticsColumn.COST:
                return sum(spend.cost.values()) if spend.cost else None
            case StatisticsColumn.TOKENS:
                return spend.total_tokens
            case StatisticsColumn.CALLS:
                return (statistics or spend).call_count
        if statistics is None:
            return None
        rate = statistics.call_failure_rate if self._is_by_call else statistics.run_failure_rate
        values: dict[int, Any] = {
            StatisticsColumn.RUNS: statistics.run_count,
            StatisticsColumn.FAILURES: (
                statistics.failed_call_count if self._is_by_call else statistics.failure_count
            ),
            StatisticsColumn.FAILURE_RATE: rate,
            StatisticsColumn.P50: statistics.duration_p50,
            StatisticsColumn.P95: statistics.duration_p95,
        }
        return values.get(column)

    def _get_compared_values(self, row: StatisticsRow, column: int) -> tuple[float, float] | None:
        """Returns the current and the previous value, or None unless they are comparable."""
        if not row.previous:
            return None
        spends = row.spend, row.previous.spend
        if column == StatisticsColumn.COST_CHANGE and (
            len({*spends[0].cost, *spends[1].cost}) != 1
            or any(spend.is_cost_unknown for spend in spends)
        ):
            return None
        current, previous = (
            float(self._get_value(side, column - 1) or 0) for side in (row, _get_previous_row(row))
        )
        return (current, previous) if current or previous else None

    def _create_change_cell(self, row: StatisticsRow, column: int) -> Cell:
        if not (sides := self._get_compared_values(row, column)):
            return Cell()
        text, sign = format_relative_change(*sides)
        role = "muted" if column == StatisticsColumn.RUN_CHANGE else CHANGE_ROLES[sign]
        previous_text = self._create_cell(_get_previous_row(row), column - 1).text or "none"
        return Cell(text, role, tooltip=f"The period before: {previous_text}")

    def _get_cell(self, row_index: int, column: int) -> Cell:
        return self._create_cell(self.rows[row_index], column)

    def _create_cell(self, row: StatisticsRow, column: int) -> Cell:
        if column in _CHANGE_COLUMNS:
            return self._create_change_cell(row, column)
        value = self._get_value(row, column)
        match column:
            case StatisticsColumn.NAME:
                return row.name
            case StatisticsColumn.COST:
                return Cell(
                    formatting.format_cost(row.spend, brief=True),
                    tooltip=formatting.format_cost_with_reasons(row.spend),
                    share=float(value / self._max_cost) if value and self._max_cost > 0 else None,
                )
            case StatisticsColumn.TOKENS:
                return Cell(formatting.format_tokens(row.spend))
            case _ if value is None:
                return Cell()
            case StatisticsColumn.FAILURE_RATE:
                return Cell(format_rate(value), "bad" if value else "muted")
            case StatisticsColumn.P50 | StatisticsColumn.P95:
                return Cell(formatting.format_timedelta(value))
        return Cell(f"{value:,}", "text" if value else "muted")

    def _show_runs(self, row_index: int, column: int) -> None:
        row = self.rows[row_index]
        if row.filter is None:
            self._context.workspace.status_message_posted.emit(row.name.tooltip)
            return
        if column in _CHANGE_COLUMNS:
            column -= 1
        sort = _SORT_BY_COLUMN.get(column, RunSort.COST)
        overview_filter = row.filter
        if sort is RunSort.COST and overview_filter.action is not None:
            sort = RunSort.STARTED  # an action has no cost
        elif column == StatisticsColumn.FAILURE_RATE and not self._is_by_call:
            overview_filter = replace(overview_filter, status=Status.FAILED)
        elif sort is RunSort.FAILURES:
            overview_filter = replace(overview_filter, has_failures=True)
        self._context.show_runs(overview_filter, sort)


def _get_previous_row(row: StatisticsRow) -> StatisticsRow:
    assert row.previous
    return StatisticsRow(row.name, row.previous.spend, row.previous, None)


def _list_column_specs(name_title: str, subject: str) -> list[TableColumnSpec]:
    """`subject` is "Run" or "Call"."""
    change_spec = TableColumnSpec("Change", 10, True, "From the period of the same length before")
    failures_spec = TableColumnSpec("Failures", 10, True, "Root causes, also in completed runs")
    return [
        TableColumnSpec(name_title),
        TableColumnSpec("Cost", 21, True),
        change_spec._replace(tooltip="In known cost, from the period of the same length before"),
        TableColumnSpec(TOKENS_LABEL, 16, True, "Input and output, without cache reads and writes"),
        TableColumnSpec("Runs", 9, True),
        change_spec,
        TableColumnSpec("Calls", 10, True),
        failures_spec if subject == "Run" else failures_spec._replace(tooltip="Calls that failed"),
        change_spec,
        TableColumnSpec(f"% {subject.lower()}s failed", 13, True),
        TableColumnSpec(f"{subject} p50", 10, True, "The median duration"),
        TableColumnSpec(f"{subject} p95", 11, True, "95% took this long or less"),
    ]
