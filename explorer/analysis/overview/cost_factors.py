"""Splits the cost difference between two periods by agent, by model and by factor."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from explorer.domain.overview.period_comparison import (
    AgentComparison,
    Amounts,
    CallUsage,
    CostDifference,
    CostFactor,
    RunPair,
)

_PRECISION = Decimal("1e-10")


class PeriodUsage(NamedTuple):
    calls: Sequence[CallUsage]
    run_counts: Mapping[str | None, int]  # by agent
    typical_run_ids: Mapping[str | None, str]


def compare_agents(baseline: PeriodUsage, current: PeriodUsage) -> list[AgentComparison]:
    """Returns each agent that has a billed call in either period, largest increase first."""
    comparisons = []
    for agent, (old, new) in _group_calls(baseline.calls, current.calls, "agent").items():
        run_counts = baseline.run_counts.get(agent, 0), current.run_counts.get(agent, 0)
        cost = compare_costs(old, new)
        parts = {key: _split_difference(old, new, *run_counts, key) for key in cost.amounts}
        models = [
            (model or "", compare_costs(*sides))
            for model, sides in _group_calls(old, new, "model").items()
        ]
        comparisons.append(
            AgentComparison(
                agent,
                *run_counts,
                cost,
                {factor: {key: parts[key][factor] for key in parts} for factor in CostFactor},
                dict(sorted(models, key=lambda item: _get_increase_rank(*item))),
                RunPair(baseline.typical_run_ids.get(agent), current.typical_run_ids.get(agent)),
            )
        )
    return sorted(comparisons, key=lambda entry: _get_increase_rank(entry.agent, entry.cost))


def compare_costs(baseline: Sequence[CallUsage], current: Sequence[CallUsage]) -> CostDifference:
    old, new = (
        sum_amounts({usage.currency: usage.cost} for usage in side if usage.priced_call_count)
        for side in (baseline, current)
    )
    old_count, new_count = (
        sum(usage.call_count - usage.priced_call_count for usage in side)
        for side in (baseline, current)
    )
    return CostDifference(old, new, old_count, new_count)


def sum_amounts(parts: Iterable[Amounts]) -> Amounts:
    totals: Amounts = defaultdict(Decimal)
    for part in parts:
        for currency, amount in part.items():
            totals[currency] += amount
    return dict(sorted(totals.items()))


def _get_increase_rank(name: str | None, cost: CostDifference) -> tuple[Decimal, str]:
    """Returns a sort key. Like every sort by cost, it compares the sums of the bare amounts."""
    return -sum(cost.amounts.values(), Decimal()), name or ""


def _group_calls(
    baseline: Iterable[CallUsage], current: Iterable[CallUsage], field: str
) -> dict[str | None, tuple[list[CallUsage], list[CallUsage]]]:
    groups: dict[str | None, tuple[list[CallUsage], list[CallUsage]]] = {}
    for index, side in enumerate((baseline, current)):
        for usage in side:
            groups.setdefault(getattr(usage, field), ([], []))[index].append(usage)
    return groups


def _split_difference(
    baseline: list[CallUsage],
    current: list[CallUsage],
    old_run_count: int,
    new_run_count: int,
    currency: str,
) -> dict[CostFactor, Decimal]:
    """Scales the baseline's cost by the growth of runs, calls, priced calls and tokens in turn.

    Each factor gets what its step adds to the previous estimate, so the parts sum exactly.
    """
    old_cost, old_counts = _sum_usage(baseline, old_run_count, currency)
    new_cost, new_counts = _sum_usage(current, new_run_count, currency)
    parts = dict.fromkeys(CostFactor, Decimal())
    estimate, last_factor = old_cost, CostFactor.PRICE_PER_TOKEN
    for factor, old_count in old_counts.items():
        new_count = new_counts[factor]
        if old_count is None or new_count is None:
            if factor is CostFactor.RUNS:
                continue
            last_factor = CostFactor.UNATTRIBUTED
            break
        if not old_count:  # the baseline has no rate to scale
            last_factor = factor
            break
        next_estimate = (old_cost * new_count / old_count).quantize(_PRECISION)
        parts[factor] += next_estimate - estimate
        estimate = next_estimate
    parts[last_factor] += new_cost - estimate
    return parts


def _sum_usage(
    calls: list[CallUsage], run_count: int, currency: str
) -> tuple[Decimal, dict[CostFactor, int | None]]:
    """Returns the cost in `currency`, and the count that each factor scales, or None if unknown."""
    priced = [usage for usage in calls if usage.currency == currency and usage.priced_call_count]
    cost = sum((usage.cost for usage in priced), Decimal())
    token_count = sum(usage.token_count or 0 for usage in priced)
    has_token_counts = all(usage.token_count or not usage.cost for usage in priced)
    return cost, {
        CostFactor.RUNS: run_count if run_count or not calls else None,
        CostFactor.CALLS_PER_RUN: sum(usage.call_count for usage in calls),
        CostFactor.UNATTRIBUTED: sum(usage.priced_call_count for usage in priced),
        CostFactor.TOKENS_PER_CALL: token_count if has_token_counts else None,
    }
