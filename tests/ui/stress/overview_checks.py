"""Compares the Overview's views with each other, and with the run database."""

from decimal import Decimal

import pytest

from explorer.domain.run_list import RunFilter
from explorer.domain.status import Status
from explorer.presentation.overview.labels import Metric, describe_criteria, format_metric
from explorer.services.overview.queries import get_run_page, get_totals
from explorer.services.runs import list_runs
from explorer.services.trees import TreeScope, load_tree

_MAX_RUN_COUNT = 100_000
_CALL_TOTALS_QUERY = """
    SELECT coalesce("CostCurrency", 'USD'), sum("Cost"), count(*), sum("TokensPrompt")
    FROM "AIPromptRun" AS call WHERE "RunAt" >= %s AND "RunAt" < %s AND NOT EXISTS (
        SELECT FROM "AIPromptRun" WHERE "ParentID" = call."ID" AND "RunType" = 'ParallelChild'
    ) GROUP BY 1"""


def assert_controls_match_filter(pane):
    state, filter_bar = pane.context.state, pane.filter_bar
    criteria = state.criteria
    assert filter_bar.status_combo.currentText() == (criteria.status or "any status").capitalize()
    for flag, button in filter_bar.flag_buttons.items():
        assert button.isChecked() == getattr(criteria, flag)
    for dimension, combo_box in filter_bar.name_combos.items():
        assert combo_box.currentData() == getattr(criteria, dimension)
    chip_fields = {field for field, chip in pane.active_filters.chips.items() if chip.isVisible()}
    assert chip_fields == describe_criteria(criteria, state.failure_message).keys()


def has_settled_results(pane):
    """Returns whether the cards and the run table are displayed, complete and not loading."""
    views = (pane.summary_panel, pane.tabs["runs"])
    return (
        pane.context.is_complete
        and not pane.context.sync_runner.is_busy
        and all(view.isVisible() and view.has_content for view in views)
        and not any(view.job_runner.is_busy for view in views)
    )


def assert_views_agree(pane):
    """Asserts that the cards, their charts and the run table describe the filter's runs."""
    overview_filter, cards, runs_tab = (
        pane.context.filter,
        pane.summary_panel.cards,
        pane.tabs["runs"],
    )
    row_count = runs_tab.table.model().rowCount()
    assert _read_count(cards[Metric.RUNS]) == row_count
    for metric in (Metric.RUNS, Metric.FAILURES):
        assert _sum_bars(cards[metric]) == _read_count(cards[metric])
    assert {card.chart.data.period for card in cards.values()} == {overview_filter.period}
    runs = [*filter(None, map(runs_tab.get_run, range(row_count)))]
    for run in runs:
        assert run.started in overview_filter.period
        assert overview_filter.status in (None, run.status)
        assert overview_filter.agent in (None, run.agent)
        assert overview_filter.user in (None, run.user)
        assert overview_filter.model in (None, *run.models)
        assert run.failure_count or not overview_filter.has_failures
    if len(runs) == row_count and overview_filter.failure_group is None:
        assert sum(run.failure_count for run in runs) == _read_count(cards[Metric.FAILURES])


def assert_totals_match_database(pane, mj_database):
    """Compares an unfiltered Overview with plain SQL for calls, and with each run's own tree."""
    snapshot, overview_filter = pane.context.snapshot, pane.context.filter
    period, session = overview_filter.period, snapshot.session
    totals = get_totals(snapshot, overview_filter).current
    groups = mj_database.execute_sql(_CALL_TOTALS_QUERY, [period.since, period.until])
    expected_cost = {currency: cost for currency, cost, *_ in groups if cost is not None}
    assert totals.spend.cost == expected_cost
    assert totals.call_count == sum(call_count for *_, call_count, _ in groups)
    assert totals.spend.input_tokens == sum(token_count or 0 for *_, token_count in groups)

    entries = list_runs(session, RunFilter(since=period.since, until=period.until), _MAX_RUN_COUNT)
    trees = [load_tree(session, entry.node.id, TreeScope.NEAREST_ROOT).tree for entry in entries]
    expected_runs = {
        tree.root.id: (tree.root.status, tree.get_spend(tree.root), _count_root_causes(tree))
        for tree in trees
    }
    runs = get_run_page(snapshot, overview_filter, limit=_MAX_RUN_COUNT).runs
    assert {run.id: (run.status, run.spend, run.failure_count) for run in runs} == expected_runs
    assert totals.run_count == len(trees)
    assert totals.failed_run_count == sum(tree.root.status is Status.FAILED for tree in trees)
    assert totals.failure_count == sum(map(_count_root_causes, trees))

    cards, currency = pane.summary_panel.cards, pane.summary_panel.currency_combo.currentData()
    for metric, card in cards.items():
        assert card.total_button.text() == format_metric(totals, metric)
    assert Decimal(_sum_bars(cards[Metric.COST])) == pytest.approx(expected_cost[currency])
    assert_views_agree(pane)


def _read_count(card):
    return int(card.total_button.text().replace(",", ""))


def _sum_bars(card):
    return sum(value for bar in card.chart.data.bars for value, _ in bar.segments)


def _count_root_causes(tree):
    return sum(not tree.count_failures_below(node) for node in tree.failed_nodes)
