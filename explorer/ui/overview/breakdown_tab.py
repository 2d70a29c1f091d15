"""Statistics by agent, model, prompt, action or user."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from explorer.common.text import format_count
from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.results import Breakdown, Statistics
from explorer.domain.spend import sum_spend
from explorer.presentation.node_json import build_spend_json
from explorer.presentation.overview import statistics_output
from explorer.presentation.overview.statistics_output import UNLINKED_LABEL, UNPRICED_LABEL
from explorer.services.overview.exports import TableExport
from explorer.services.overview.period_comparison import get_compared_period
from explorer.services.overview.queries import get_breakdown
from explorer.services.overview.sync import IndexSnapshot
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.dimension_switch import DimensionSwitch
from explorer.ui.overview.statistics_table import StatisticsRow, StatisticsTable
from explorer.ui.overview.table import Cell
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.controls import create_hbox

UNLINKED_TOOLTIP = (
    "No node reaches these model calls, so they lead to no run. The total includes them."
)
_UNPRICED_TOOLTIP = "Model calls with no stored cost. They also count in the other rows."
_EMPTY_STATISTICS = Statistics(0, 0, 0, 0, 0, sum_spend((), []), None, None)
_Result = tuple[Breakdown, Breakdown | None]  # of the period, and of the one before if it is synced


class BreakdownTab(OverviewView[_Result]):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__(context)
        self.table = StatisticsTable("Breakdown", context, is_sortable=True)
        self.dimension_switch = DimensionSwitch(context, "breakdown_by", "By", list(Dimension))
        header = QWidget()
        header.setProperty("surface", "base")
        header.setLayout(create_hbox(self.dimension_switch, None, margins=(10, 6, 6, 2)))
        self.set_content(self.table, header)
        self.table.sort_requested.connect(lambda sort: context.update_state(breakdown_sort=sort))

    def get_query_options(self) -> Hashable:
        return self.context.state.breakdown_by, self.context.state.breakdown_sort

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], _Result]:
        query = partial(get_breakdown, snapshot, dimension=self.context.state.breakdown_by)
        previous_filter = replace(overview_filter, period=overview_filter.period.previous)
        is_compared = snapshot.covers(get_compared_period(overview_filter.period))
        return lambda: (query(overview_filter), query(previous_filter) if is_compared else None)

    def show_result(self, result: _Result) -> None:
        breakdown, previous = result
        dimension, overview_filter = breakdown.dimension, self.context.filter
        groups = dict(breakdown.groups)
        for key in previous.groups if previous else ():  # such as an agent that stopped running
            groups.setdefault(key, _EMPTY_STATISTICS)
        rows = [
            StatisticsRow(
                Cell(statistics_output.format_group_name(key, dimension)),
                statistics.spend,
                statistics,
                overview_filter.with_key(dimension, key),
                previous.groups.get(key, _EMPTY_STATISTICS) if previous else None,
            )
            for key, statistics in groups.items()
            if key is not None
        ]
        self.set_summary(format_count(len(rows), dimension))
        is_by_call = dimension in statistics_output.CALL_DIMENSIONS
        if dimension is not Dimension.ACTION and breakdown.unlinked.call_count:
            label = "Unlinked (included above)" if is_by_call else UNLINKED_LABEL
            name = Cell(label, "muted", ("unplug", "muted"), UNLINKED_TOOLTIP)
            rows.append(StatisticsRow(name, breakdown.unlinked, None, None))
        if dimension is not Dimension.ACTION and breakdown.unpriced.call_count:
            label = f"{UNPRICED_LABEL} (included above)"
            name = Cell(label, "muted", ("coins", "warning"), _UNPRICED_TOOLTIP)
            unpriced_filter = replace(overview_filter, has_unpriced_calls=True)
            rows.append(StatisticsRow(name, breakdown.unpriced, None, unpriced_filter))
        sort = self.context.state.breakdown_sort
        self.table.show_rows(dimension.capitalize(), rows, sort, is_by_call=is_by_call)
        if not rows:
            self.show_empty_state("calls" if is_by_call else "runs")

    def create_export(self) -> TableExport | None:
        columns = statistics_output.STATISTICS_CSV_COLUMNS
        objects = [
            statistics_output.build_statistics_json(row.name.text, row.statistics)
            if row.statistics
            else dict.fromkeys(columns) | build_spend_json(row.spend) | {"key": row.name.text}
            for row in self.table.rows
        ]
        return TableExport.from_objects(columns, objects)
