"""How the period differs from the one before it: changes of model or prompt, and the cost."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from explorer.common.text import format_count
from explorer.domain.comparison import ComparisonFocus
from explorer.domain.overview.filters import Dimension, OverviewFilter, RunSort
from explorer.domain.overview.period_comparison import (
    AgentChange,
    AgentComparison,
    Amounts,
    ChangeKind,
    CostDifference,
    CostFactor,
    PeriodComparison,
    RunPair,
)
from explorer.presentation.overview import period_comparison_output as output
from explorer.presentation.overview.statistics_output import format_group_name, format_period
from explorer.services.overview.exports import TableExport
from explorer.services.overview.period_comparison import compare_periods, get_compared_period
from explorer.services.overview.sync import IndexSnapshot
from explorer.ui.overview.cells import create_time_cell
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.state import BREAKDOWN_TAB
from explorer.ui.overview.table import Cell, OverviewTable
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.controls import create_vbox
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel
from explorer.ui.widgets.virtual_table import TableColumnSpec

_MAX_VISIBLE_CHANGES = 3
_MIN_VISIBLE_COST_ROWS = 3  # the total, and the agents that the summary names


class ChangeColumn(IntEnum):
    TIME, AGENT, CHANGE, EDIT, EDITOR, COMPARE = range(6)


class CostColumn(IntEnum):
    """A column for each `CostFactor` precedes `COMPARE`."""

    NAME, BASELINE, CURRENT, DIFFERENCE, FIRST_FACTOR = range(5)
    COMPARE = FIRST_FACTOR + len(CostFactor)


class CostRow(NamedTuple):
    agent: AgentComparison | None  # None for the total
    model: str | None  # None unless the row is one of the agent's several models
    cost: CostDifference
    factors: dict[CostFactor, Amounts]


_CHANGE_COLUMN_SPECS = (
    TableColumnSpec("Time", 17, tooltip="The first call after the change, or the time of the edit"),
    TableColumnSpec("Agent", 21),
    TableColumnSpec("Change"),
    TableColumnSpec("Recorded edit", tooltip="Saved in MemberJunction shortly before the change"),
    TableColumnSpec("Edited by", 16),
    TableColumnSpec("", 15),
)
_FACTOR_TOOLTIPS = (
    "The part of the difference that is due to the number of runs",
    "The part that is due to the number of model calls in a run",
    "The part that is due to the number of tokens in a call, cached ones included",
    "The part that is due to other models, other rates, caching, or the share of output tokens",
    "The part that is due to calls that have no price in this currency, or no token counts",
)
_COST_COLUMN_SPECS = (
    TableColumnSpec("Cost by agent and model"),
    TableColumnSpec("Before", 12, True),
    TableColumnSpec("Now", 12, True),
    TableColumnSpec("Difference", 16, True, "The columns to the right sum to this"),
    *(
        TableColumnSpec(f"Due to\n{label}", max(12, len(label) - 1), True, tooltip)
        for label, tooltip in zip(output.FACTOR_LABELS.values(), _FACTOR_TOOLTIPS, strict=True)
    ),
    TableColumnSpec("", 15),
)


class ChangesTab(OverviewView[PeriodComparison | None]):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__(context)
        self.changes: list[AgentChange] = []
        self.cost_rows: list[CostRow] = []
        self._comparison: PeriodComparison | None = None
        self._expanded_agents: set[str | None] = set()  # whose models have their own rows
        self.change_table = OverviewTable(
            "Changes of model or prompt", _CHANGE_COLUMN_SPECS, self._get_change_cell
        )
        self.cost_table = OverviewTable("Cost difference", _COST_COLUMN_SPECS, self._get_cost_cell)
        self.cost_table.setMinimumHeight(_get_table_height(self.cost_table, _MIN_VISIBLE_COST_ROWS))
        self.note_label = ElidedLabel(role="muted")
        self.cost_summary_label = PlainTextLabel(wrap=True)
        header = create_vbox(self.cost_summary_label, margins=(10, 6, 10, 4))
        footer = create_vbox(self.note_label, margins=(8, 4, 8, 4))
        content = QWidget()
        content.setLayout(create_vbox(header, self.change_table, self.cost_table, footer))
        content.setProperty("surface", "base")
        content.setFocusProxy(self.cost_table)
        self.set_content(content)
        self.change_table.cell_activated.connect(self._open_change)
        self.cost_table.cell_activated.connect(self._open_cost_row)

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], PeriodComparison | None]:
        if not snapshot.covers(get_compared_period(overview_filter.period)):
            return lambda: None
        return partial(compare_periods, snapshot, overview_filter)

    def show_result(self, result: PeriodComparison | None) -> None:
        self._comparison = result
        baseline = format_period(
            self.context.filter.period.previous, utc=self.context.workspace.utc
        )
        if result is None:
            self.show_index_required(f"This period and the one before ({baseline}) are required.")
            return
        self.changes = result.changes[::-1]
        self.cost_summary_label.setText(output.format_cost_summary(result))
        self.change_table.reset_keyed_rows(
            [(change.agent, change.kind, change.timestamp) for change in self.changes]
        )
        self._show_cost_rows(result)
        table, row_count = self.change_table, min(len(self.changes), _MAX_VISIBLE_CHANGES)
        table.setFixedHeight(_get_table_height(table, row_count) + 8)
        table.setVisible(bool(self.changes))
        factors = output.list_displayed_factors(result)
        for column, factor in enumerate(CostFactor, CostColumn.FIRST_FACTOR):
            self.cost_table.setColumnHidden(column, factor not in factors)
        self.note_label.setText(" ".join([f"Before: {baseline}.", *output.list_notes(result)]))
        self.set_summary(
            format_count(len(self.changes), "change")
            if self.changes
            else "No change of model or prompt found"
        )
        if not result.agents:
            self.show_empty_state("model calls")

    def create_export(self) -> TableExport | None:
        if self._comparison is None:
            return None
        return TableExport.from_objects(
            output.CSV_COLUMNS, output.build_csv_objects(self._comparison)
        )

    def _show_cost_rows(self, comparison: PeriodComparison) -> None:
        self.cost_rows = _list_cost_rows(comparison, self._expanded_agents)
        self.cost_table.reset_keyed_rows(
            [row.agent and (row.agent.agent, row.model) for row in self.cost_rows]
        )

    def _open_change(self, row: int, column: int) -> None:
        change = self.changes[row]
        if column == ChangeColumn.COMPARE:
            is_model = change.kind is ChangeKind.MODEL
            focus = ComparisonFocus.MODEL if is_model else ComparisonFocus.PROMPT
            self._compare_runs(change.typical_runs, focus)
        elif change.first_node_id:
            self.context.open_node(change.first_node_id)
        else:
            self.context.workspace.status_message_posted.emit("No call followed this edit.")

    def _open_cost_row(self, row: int, column: int) -> None:
        agent, model, *_ = self.cost_rows[row]
        overview_filter = self.context.filter
        is_expandable = agent and model is None and len(agent.models) > 1
        if column == CostColumn.NAME and is_expandable and agent and self._comparison:
            self._expanded_agents ^= {agent.agent}
            self._show_cost_rows(self._comparison)
            self.cost_table.highlight_row(row)
        elif column == CostColumn.COMPARE and agent and model is None:
            is_price = _find_largest_factor(agent.factors) is CostFactor.PRICE_PER_TOKEN
            focus = ComparisonFocus.MODEL if is_price else ComparisonFocus.COST
            self._compare_runs(agent.typical_runs, focus)
        elif agent and agent.agent is None:  # such calls have no run to list
            self.context.update_state(tab=BREAKDOWN_TAB, breakdown_by=Dimension.PROMPT)
        else:
            if agent:
                overview_filter = replace(overview_filter, agent=agent.agent)
            if model is not None:
                overview_filter = replace(overview_filter, model=model)
            if column == CostColumn.BASELINE:
                overview_filter = replace(overview_filter, period=overview_filter.period.previous)
            self.context.show_runs(overview_filter, RunSort.COST)

    def _compare_runs(self, runs: RunPair, focus: ComparisonFocus) -> None:
        if runs.baseline_id and runs.current_id:
            request_comparison = partial(
                self.context.comparison_requested.emit, runs.baseline_id, focus
            )
            self.context.open_node(runs.current_id, lambda _: request_comparison())

    def _get_change_cell(self, row: int, column: int) -> Cell:
        change, utc = self.changes[row], self.context.workspace.utc
        match column:
            case ChangeColumn.TIME:
                return create_time_cell(change.timestamp, utc=utc)
            case ChangeColumn.AGENT:
                return Cell(change.agent)
            case ChangeColumn.CHANGE:
                return Cell(output.format_change(change))
            case ChangeColumn.EDIT:
                lines = (
                    line for edit in change.edits for line in output.list_edit_lines(edit, utc=utc)
                )
                text = output.format_edited_fields(change) or "None found"
                return Cell(text, "muted", tooltip="\n".join(lines))
            case ChangeColumn.EDITOR:
                return Cell(output.format_editors(change), "muted")
        return _create_compare_cell(change.typical_runs)

    def _get_cost_cell(self, row: int, column: int) -> Cell:
        agent, model, cost, factors = self.cost_rows[row]
        role = "text" if model is None else "muted"
        if column == CostColumn.NAME:
            return _create_name_cell(agent, model, self._expanded_agents)
        if column == CostColumn.COMPARE:
            return _create_compare_cell(agent.typical_runs) if agent and model is None else Cell()
        if column < CostColumn.FIRST_FACTOR:
            return Cell(output.format_costs(cost)[column - CostColumn.BASELINE], role)
        factor = list(CostFactor)[column - CostColumn.FIRST_FACTOR]
        amounts, role = factors.get(factor, {}), "muted"
        if factor is _find_largest_factor(factors):
            role = "bad" if sum(amounts.values()) > 0 else "good"
        return Cell(output.format_signed_amounts(amounts), role)


def _find_largest_factor(factors: dict[CostFactor, Amounts]) -> CostFactor | None:
    return max(factors, key=lambda key: abs(sum(factors[key].values(), Decimal())), default=None)


def _get_table_height(table: OverviewTable, row_count: int) -> int:
    rows_height = row_count * table.verticalHeader().defaultSectionSize()
    return table.horizontalHeader().sizeHint().height() + rows_height


def _list_cost_rows(
    comparison: PeriodComparison, expanded_agents: set[str | None]
) -> list[CostRow]:
    """Returns the total, the agents that the summary names, and then the other agents."""
    summary_names = {
        agent.agent
        for currency in comparison.cost.amounts
        for agent in output.list_summary_agents(comparison, currency)
    }
    rows = [CostRow(None, None, comparison.cost, comparison.factors)]
    for agent in sorted(comparison.agents, key=lambda agent: agent.agent not in summary_names):
        rows.append(CostRow(agent, None, agent.cost, agent.factors))
        if len(agent.models) > 1 and agent.agent in expanded_agents:
            rows += [CostRow(agent, model, cost, {}) for model, cost in agent.models.items()]
    return rows


def _create_name_cell(
    agent: AgentComparison | None, model: str | None, expanded_agents: set[str | None]
) -> Cell:
    if agent is None:
        return Cell("Total")
    if model is not None:
        return Cell(f"↳ {format_group_name(model, Dimension.MODEL)}", "muted")
    name = format_group_name(agent.agent, Dimension.AGENT)
    if len(agent.models) == 1:
        name += f" · {format_group_name(next(iter(agent.models)), Dimension.MODEL)}"
    elif agent.models:
        name += f" · {len(agent.models):,} models {'▾' if agent.agent in expanded_agents else '▸'}"
    counts = f"Runs: {agent.baseline_run_count:,} before, {agent.current_run_count:,} now"
    return Cell(name, tooltip="" if agent.agent is None else f"{name}\n{counts}")


def _create_compare_cell(runs: RunPair) -> Cell:
    tooltip = "Compare a typical run from each side: the one of median cost"
    return Cell("Compare runs →", "accent", tooltip=tooltip) if all(runs) else Cell()
