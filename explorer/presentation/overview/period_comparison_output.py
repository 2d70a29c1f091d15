"""The labels, JSON and tables of a comparison between two periods."""

from collections.abc import Iterator
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Decimal, localcontext
from difflib import unified_diff
from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.overview.filters import Dimension
from explorer.domain.overview.period_comparison import (
    AgentChange,
    AgentComparison,
    Amounts,
    ChangeKind,
    CostDifference,
    CostFactor,
    EditTarget,
    FieldEdit,
    PeriodComparison,
    RecordedEdit,
    RunPair,
)
from explorer.presentation import formatting
from explorer.presentation.node_json import build_amounts_json
from explorer.presentation.overview.statistics_output import (
    build_period_json,
    build_statistics_json,
    format_group_name,
)

FACTOR_LABELS = {  # each follows "due to"
    CostFactor.RUNS: "run count",
    CostFactor.CALLS_PER_RUN: "calls per run",
    CostFactor.TOKENS_PER_CALL: "tokens per call",
    CostFactor.PRICE_PER_TOKEN: "price per token",
    CostFactor.UNATTRIBUTED: "missing data",
}
CSV_COLUMNS = (
    "row", "agent", "model", "currency", "baseline_cost", "current_cost", "difference",
    *CostFactor, "is_partial", "at", "before", "after", "edits",
)  # fmt: skip
_TARGET_LABELS = {
    EditTarget.AGENT: "Agent",
    EditTarget.PROMPT: "Prompt",
    EditTarget.TEMPLATE: "Template of",
}
_MAX_SUMMARY_AGENTS = 2
_MAX_INLINE_VALUE_LENGTH = 60
_MAX_DIFF_LINES = 20
_MAX_DIFFED_LINES = 2_000  # `unified_diff` is quadratic


def format_signed_amounts(amounts: Amounts) -> str:
    """Returns text such as "+$1.20, −€0.5000", or "" if every amount is zero."""
    return ", ".join(
        "+" * (amount > 0)
        + format_single_line(formatting.format_money(amount, currency, brief=True))
        for currency, amount in amounts.items()
        if amount
    )


def format_costs(cost: CostDifference) -> tuple[str, str, str]:
    """Returns the baseline, the current cost and the difference, marked if calls are unpriced."""

    def format_side(amounts: Amounts, unpriced_count: int) -> str:
        # A lower bound that is rounded up may be false.
        with localcontext(rounding=ROUND_FLOOR if unpriced_count else ROUND_HALF_EVEN):
            text = " + ".join(
                formatting.format_money(amounts[key], key, brief=True) for key in amounts
            )
        if not text:
            return formatting.UNKNOWN if unpriced_count else "none"
        return formatting.AT_LEAST * bool(unpriced_count) + format_single_line(text)

    difference = format_signed_amounts(cost.amounts) or "no change"
    if cost.is_partial:
        difference = formatting.UNKNOWN if cost.is_unknown else f"{difference} known"
    return (
        format_side(cost.baseline, cost.baseline_unpriced_count),
        format_side(cost.current, cost.current_unpriced_count),
        difference,
    )


def list_displayed_factors(comparison: PeriodComparison) -> list[CostFactor]:
    """Omits `UNATTRIBUTED` unless some agent has such a part."""
    factor = CostFactor.UNATTRIBUTED
    is_needed = any(any(agent.factors[factor].values()) for agent in comparison.agents)
    return [other for other in CostFactor if other is not factor or is_needed]


def format_cost_table(comparison: PeriodComparison) -> tuple[list[str], list[list[str]]]:
    """Returns the headings, and a row for each agent, each of its models and the total."""
    factors = list_displayed_factors(comparison)

    def format_row(label: str, cost: CostDifference, parts: dict[CostFactor, Amounts]) -> list[str]:
        cells = (format_signed_amounts(parts.get(factor, {})) for factor in factors)
        return [label, *format_costs(cost), *cells]

    rows = []
    for agent in comparison.agents:
        name = format_group_name(agent.agent, Dimension.AGENT)
        rows.append(format_row(name, agent.cost, agent.factors))
        rows += [
            format_row(f"  {format_group_name(model, Dimension.MODEL)}", cost, {})
            for model, cost in agent.models.items()
        ]
    headings = ["Agent and model", "Before", "Now", "Difference"]
    headings += [f"Due to {FACTOR_LABELS[factor]}" for factor in factors]
    return headings, [*rows, format_row("Total", comparison.cost, comparison.factors)]


def format_cost_summary(comparison: PeriodComparison) -> str:
    """Returns the change in each currency, and the agents that contributed most to it."""
    cost = comparison.cost
    if cost.is_unknown:
        return "The change in cost is unknown, because one period has only unpriced calls."
    is_partial = comparison.current.spend.is_partial or comparison.baseline.spend.is_partial
    subject, sentences = "The known cost" if is_partial else "The cost", []
    for currency, amount in cost.amounts.items():
        if amount:
            text = f"{subject} {'rose' if amount > 0 else 'fell'} by "
            text += formatting.format_money(abs(amount), currency, brief=True)
            drivers = "; ".join(_list_drivers(comparison, currency, 1 if amount > 0 else -1))
            sentences.append(f"{text}: {drivers}." if drivers else f"{text}.")
    return format_single_line(" ".join(sentences)) or f"{subject} did not change."


def list_summary_agents(comparison: PeriodComparison, currency: str) -> list[AgentComparison]:
    """Returns the agents whose cost in `currency` changed most in the direction of the total."""

    def get_contribution(agent: AgentComparison) -> Decimal:
        return comparison.cost.amounts[currency] * agent.cost.amounts.get(currency, Decimal())

    agents = [
        agent
        for agent in comparison.agents
        if not agent.cost.is_unknown and get_contribution(agent) > 0
    ]
    return sorted(agents, key=get_contribution, reverse=True)[:_MAX_SUMMARY_AGENTS]


def _list_drivers(comparison: PeriodComparison, currency: str, sign: int) -> Iterator[str]:
    """Yields the change of each summary agent, with its largest factor that has `sign`."""
    for agent in list_summary_agents(comparison, currency):
        name = format_single_line(format_group_name(agent.agent, Dimension.AGENT), 60)
        amount = format_signed_amounts({currency: agent.cost.amounts[currency]})
        factor, _ = max(agent.factors.items(), key=lambda item: sign * item[1].get(currency, 0))
        yield f"{name} {amount}, mainly due to {FACTOR_LABELS[factor]}"


def list_notes(comparison: PeriodComparison) -> Iterator[str]:
    cost = comparison.cost
    if cost.is_partial:
        yield (
            f"The cost omits {format_count(cost.current_unpriced_count, 'unpriced call')} in this "
            f"period, and {cost.baseline_unpriced_count:,} in the one before."
        )
    elif comparison.current.spend.is_partial or comparison.baseline.spend.is_partial:
        yield "The cost of some runs is a lower bound, so the difference is of the known cost."
    if sources := comparison.unreadable_sources:
        yield f"Recorded edits may be missing: {', '.join(sources)} cannot be read."


def format_change(change: AgentChange) -> str:
    """Returns one line, such as "Model: A → B"."""
    if change.previous_call_time:
        return format_single_line(f"{change.kind.capitalize()}: {change.before} → {change.after}")
    edit = change.edits[0]
    verb = "edited" if edit.fields else "last saved"
    return format_single_line(f"{_TARGET_LABELS[edit.target]} “{edit.name}” {verb}")


def format_edit_summary(change: AgentChange) -> str:
    """Returns the edited fields and their editors on one line."""
    return ", by ".join(filter(None, (format_edited_fields(change), format_editors(change))))


def format_edited_fields(change: AgentChange) -> str:
    return "; ".join(_format_field(field) for edit in change.edits for field in edit.fields)


def format_editors(change: AgentChange) -> str:
    users = dict.fromkeys(edit.user for edit in change.edits if edit.user)
    return format_single_line(", ".join(users))


def list_edit_lines(edit: RecordedEdit, *, utc: bool) -> Iterator[str]:
    """Yields a heading, each field's values, and the first changed lines of a long text."""
    time = formatting.format_timestamp(edit.timestamp, utc=utc, brief=True)
    heading = f"{_TARGET_LABELS[edit.target]} “{edit.name}”, saved {time}"
    yield format_single_line(f"{heading} by {edit.user}" if edit.user else heading)
    if not edit.fields:
        yield "  No record of what changed was found."
    for field in edit.fields:
        yield f"  {_format_field(field)}"
        lines = _list_changed_lines(field) or []
        yield from (f"    {format_single_line(line, 200)}" for line in lines[:_MAX_DIFF_LINES])
        if len(lines) > _MAX_DIFF_LINES:
            yield f"    … {format_count(len(lines) - _MAX_DIFF_LINES, 'more line')}"


def build_comparison_json(comparison: PeriodComparison) -> dict[str, Any]:
    drivers = [
        (agent.agent, model, cost)
        for agent in comparison.agents
        for model, cost in agent.models.items()
    ]
    drivers.sort(key=lambda driver: -sum(driver[2].amounts.values(), Decimal()))
    changes = list(map(_build_change_json, comparison.changes))
    period = comparison.period
    return {
        "current": build_statistics_json(None, comparison.current) | build_period_json(period),
        "baseline": build_statistics_json(None, comparison.baseline)
        | build_period_json(period.previous),
        "difference": build_amounts_json(comparison.cost.amounts),
        "factors": _build_factors_json(comparison.factors),
        "agents": [
            {
                "agent": agent.agent,
                **_build_cost_json(agent.cost),
                "baseline_run_count": agent.baseline_run_count,
                "current_run_count": agent.current_run_count,
                "factors": _build_factors_json(agent.factors),
                "typical_runs": _build_run_pair_json(agent.typical_runs),
            }
            for agent in comparison.agents
        ],
        "drivers": [
            {"agent": agent, "model": model, **_build_cost_json(cost)}
            for agent, model, cost in drivers
        ],
        "changes": [change for change in changes if change["kind"] is not ChangeKind.EDIT],
        "other_edits": [change for change in changes if change["kind"] is ChangeKind.EDIT],
        "notes": list(list_notes(comparison)),
    }


def build_csv_objects(comparison: PeriodComparison) -> list[dict[str, Any]]:
    """Returns a row for each agent and model in each currency, and one for each change."""
    objects: list[dict[str, Any]] = []

    def add_cost_rows(
        cost: CostDifference, factors: dict[CostFactor, Amounts], **cells: str | None
    ) -> None:
        for currency in cost.amounts or [""]:
            sides = cost.baseline, cost.current, cost.amounts
            columns = dict(zip(CSV_COLUMNS[4:7], sides, strict=True)) | {**factors}
            amounts = {name: values.get(currency) for name, values in columns.items()}
            objects.append({**cells, **amounts, "currency": currency})
            objects[-1]["is_partial"] = cost.is_partial

    for agent in comparison.agents:
        name = format_group_name(agent.agent, Dimension.AGENT)
        add_cost_rows(agent.cost, agent.factors, row="agent", agent=name)
        for model, cost in agent.models.items():
            add_cost_rows(cost, {}, row="model", agent=name, model=model)
    objects += [
        _build_change_json(change)
        | {"row": f"{change.kind} change", "edits": format_edit_summary(change)}
        for change in comparison.changes
    ]
    return [dict.fromkeys(CSV_COLUMNS) | entry for entry in objects]


def _format_field(field: FieldEdit) -> str:
    if (lines := _list_changed_lines(field)) is None:
        old, new = ("none" if value is None else value for value in field[1:])
        return format_single_line(f"{field.name}: {old} → {new}")
    added_count = sum(line.startswith("+") for line in lines)
    counts = f"{format_count(added_count, 'line')} added, {len(lines) - added_count:,} removed"
    return format_single_line(f"{field.name}: {counts if lines else 'changed'}")


def _list_changed_lines(field: FieldEdit) -> list[str] | None:
    """Returns None if both values fit on a line, and no lines if one is too long to compare."""
    values = field.old_value or "", field.new_value or ""
    if all(len(value) <= _MAX_INLINE_VALUE_LENGTH and "\n" not in value for value in values):
        return None
    old_lines, new_lines = map(str.splitlines, values)
    if max(len(old_lines), len(new_lines)) > _MAX_DIFFED_LINES:
        return []
    lines = list(unified_diff(old_lines, new_lines, lineterm="", n=0))[2:]
    return [f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@")]


def _build_factors_json(factors: dict[CostFactor, Amounts]) -> dict[str, Any]:
    return {factor.value: build_amounts_json(amounts) for factor, amounts in factors.items()}


def _build_cost_json(cost: CostDifference) -> dict[str, Any]:
    return {
        "cost": build_amounts_json(cost.amounts),
        "cost_is_partial": cost.is_partial,
        "baseline_cost": build_amounts_json(cost.baseline),
        "current_cost": build_amounts_json(cost.current),
        "baseline_unpriced_call_count": cost.baseline_unpriced_count,
        "current_unpriced_call_count": cost.current_unpriced_count,
    }


def _build_run_pair_json(runs: RunPair) -> dict[str, str | None]:
    return {"baseline": runs.baseline_id, "current": runs.current_id}


def _build_change_json(change: AgentChange) -> dict[str, Any]:
    return {
        "kind": change.kind,
        "agent": change.agent,
        "at": change.timestamp,
        "before": change.before,
        "after": change.after,
        "first_node": change.first_node_id,
        "typical_runs": _build_run_pair_json(change.typical_runs),
        "edits": [
            {
                "table": edit.target,
                "name": edit.name,
                "at": edit.timestamp,
                "user": edit.user,
                "fields": [
                    {
                        "name": field.name,
                        "before": field.old_value,
                        "after": field.new_value,
                        "diff": _list_changed_lines(field) or None,
                    }
                    for field in edit.fields
                ],
            }
            for edit in change.edits
        ],
    }
