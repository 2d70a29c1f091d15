import random
from datetime import timedelta
from decimal import Decimal
from itertools import groupby

import pytest

from explorer.analysis.overview.agent_changes import find_switches, remove_repeated_switches
from explorer.analysis.overview.cost_factors import PeriodUsage, compare_agents
from explorer.common.errors import ExplorerError
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.period_comparison import CallUsage, ChangeKind, CostFactor, Streak
from explorer.presentation.overview.period_comparison_output import (
    format_costs,
    format_edit_summary,
)
from explorer.services.overview.period_comparison import compare_periods, get_compared_period
from explorer.services.overview.sync import load_snapshot


def build_usage(run_count, call_count, priced_count, token_count, cost, currency="USD"):
    usage = CallUsage("A", "M", currency, call_count, priced_count, token_count, Decimal(cost))
    return PeriodUsage([usage] if call_count else [], {"A": run_count}, {})


def list_switches(models):
    """`models` has a letter, or a string of letters, for each run."""
    streaks, offset = [], 0
    for names, group in groupby(models):
        run_count = len(list(group))
        streaks.append(Streak(list(names), run_count, offset, offset + run_count - 1))
        offset += run_count
    switches = remove_repeated_switches(find_switches(ChangeKind.MODEL, "Agent", streaks))
    return [(switch.before + switch.after, switch.timestamp) for switch in switches]


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ((20, 40, 40, 4000, 8), {CostFactor.RUNS: 4}),
        ((10, 40, 40, 4000, 8), {CostFactor.CALLS_PER_RUN: 4}),
        ((10, 20, 20, 4000, 8), {CostFactor.TOKENS_PER_CALL: 4}),
        ((10, 20, 20, 2000, 8), {CostFactor.PRICE_PER_TOKEN: 4}),
        ((10, 20, 10, 1000, 2), {CostFactor.UNATTRIBUTED: -2}),  # half lost their price
        ((20, 40, 40, None, 9), {CostFactor.RUNS: 4, CostFactor.UNATTRIBUTED: 1}),
        ((10, 20, 20, 2000, 4, "EUR"), {CostFactor.UNATTRIBUTED: -4}),
        ((0, 0, 0, 0, 0), {CostFactor.RUNS: -4}),
    ],
)
def test_difference_goes_to_the_factor_that_changed(current, expected):
    (agent,) = compare_agents(build_usage(10, 20, 20, 2000, 4), build_usage(*current))
    assert {key: part["USD"] for key, part in agent.factors.items() if part["USD"]} == expected


def test_factors_sum_exactly_to_the_difference():
    generator = random.Random(1)

    def generate_usage():
        call_count = generator.randrange(8)
        priced_count = generator.randint(0, call_count)
        token_count = generator.choice([None, 0, generator.randrange(10**7)])
        cost = Decimal(generator.randrange(10**9) * priced_count).scaleb(-8)
        currency = generator.choice(["USD", "USD", "EUR"])
        counts = generator.randrange(4), call_count, priced_count, token_count
        return build_usage(*counts, cost, currency)

    for _ in range(500):
        for agent in compare_agents(generate_usage(), generate_usage()):
            for currency, amount in agent.cost.amounts.items():
                assert sum(part[currency] for part in agent.factors.values()) == amount


def test_difference_of_unpriced_calls_is_unknown():
    (agent,) = compare_agents(build_usage(1, 1, 1, 9, 4), build_usage(1, 1, 0, None, 0))
    assert format_costs(agent.cost) == ("$4.00", "unknown", "unknown")


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        ("AABB", [("AB", 2)]),
        ("AAAABBBBAAAA", [("AB", 4), ("BA", 8)]),
        ("AAAABBBBCCCC", [("AB", 4), ("BC", 8)]),
        ("A" * 20 + "BAAAA" + "B" * 3 + "A" + "B" * 20, [("AB", 25)]),
        (["AC"] * 3 + ["BC"] * 3, [("AB", 3)]),
        ("AAAABAAAA", []),
        ("AAAABBAAAA", []),
        ("AAAAB", []),
        ("AB" * 10, []),
        (["AB"] * 9, []),
        (random.Random(2).choices("AB", k=2_000), []),
        (random.Random(3).choices("AB", (9, 1), k=2_000), []),
    ],
)
def test_switches_exclude_failovers_and_mixed_use(models, expected):
    assert list_switches(models) == expected


def add_edit(rows, table, row_id, hours, field, old_value, new_value):
    rows.add_row(
        "RecordChange",
        EntityID=rows.add_row("Entity", Name=rows.generate_id(), BaseTable=table),
        RecordID=f"ID|{row_id.upper()}",
        UserID=rows.get_or_add_named_row("User", "Editor"),
        Type="Update",
        ChangedAt=rows.start_time + timedelta(hours=hours),
        ChangesJSON={field: {"field": field, "oldValue": old_value, "newValue": new_value}},
    )


@pytest.mark.parametrize("session_fixture", ["pg_session", "file_session"])
def test_changes_have_their_recorded_edits(rows, add_priced_run, period, session_fixture, request):
    prompt, shared = (rows.get_or_add_named_row("AIPrompt", name) for name in ("Own", "Shared"))
    steps = []
    for hours, model in ((-30, "Old"), (-20, "Old"), (5, "New"), (9, "New")):
        run, model_id = add_priced_run(hours), rows.get_or_add_named_row("AIModel", model)
        call = rows.add_prompt_run("1", ModelID=model_id, PromptID=shared, ChildPromptID=prompt)
        steps.append(rows.add_step(run, "Prompt", TargetLogID=call))
    add_priced_run(1, "1", agent="Unaffected")
    rows.update_row(shared, TemplateID=(template := rows.generate_id()))
    content = rows.add_row("TemplateContent", TemplateID=template)
    add_edit(rows, "AIPrompt", prompt, 4, "Power", "Low", "High")
    add_edit(rows, "TemplateContent", content, 7, "TemplateText", "a\nb", "a\nc\nd")
    add_edit(rows, "AIAgent", rows.get_or_add_named_row("AIAgent", "Planner"), 30, "Max", None, 2)
    session = request.getfixturevalue(session_fixture)()
    with pytest.raises(ExplorerError, match="not fully indexed"):
        compare_periods(load_snapshot(session, period), OverviewFilter(period))
    snapshot = load_snapshot(session, get_compared_period(period))
    changes = compare_periods(snapshot, OverviewFilter(period)).changes
    assert [(c.kind, c.after, c.first_node_id, format_edit_summary(c)) for c in changes] == [
        ("model", "New", steps[2], "Power: Low → High, by Editor"),
        ("prompt", "Shared", steps[3], "TemplateText: 2 lines added, 1 removed, by Editor"),
        ("edit", "Planner", None, "Max: none → 2, by Editor"),
    ]
    assert compare_periods(snapshot, OverviewFilter(period, model="new")).changes == changes


@pytest.mark.parametrize(
    ("original_model", "expected"), [("Main", []), ("Backup", ["Backup", "Main"])]
)
def test_long_failover_is_no_model_change(
    rows, add_priced_run, period, file_session, original_model, expected
):
    for hours, model in enumerate(["Main"] * 4 + ["Backup"] * 4 + ["Main"] * 4):
        run = add_priced_run(hours)
        model_id, original_id = (
            rows.get_or_add_named_row("AIModel", name)
            for name in (model, original_model if model == "Backup" else model)
        )
        call = rows.add_prompt_run("1", ModelID=model_id, OriginalModelID=original_id)
        rows.add_step(run, "Prompt", TargetLogID=call)
    snapshot = load_snapshot(file_session(), get_compared_period(period))
    changes = compare_periods(snapshot, OverviewFilter(period)).changes
    assert [change.after for change in changes] == expected
