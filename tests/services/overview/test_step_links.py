"""The owners of model calls before MJ 6.2, which has no index on a step's `TargetLogID`."""

import re

from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.periods import DAY
from explorer.services.overview import queries
from explorer.services.overview.sync import load_snapshot
from explorer.services.session import Session


def test_earlier_runs_own_their_calls_without_a_search_by_log_id(rows, pg_database, period):
    rows.clock -= 40 * DAY
    ended_run = rows.add_run("Ended", CompletedAt=period.until)
    paused_run = rows.add_run("Paused", Status="Paused", CompletedAt=None)
    rows.clock += 41 * DAY
    rows.add_step(ended_run, "Prompt", TargetLogID=rows.add_prompt_run("1"))
    late_call = rows.add_prompt_run("2")
    rows.add_prompt_run("4")
    db, statements = pg_database("6.1"), []
    fetch_rows = db.pool.fetch_rows

    def record_statement(statement, *arguments):
        statements.append(str(statement.compile(db.pool.engine)))
        return fetch_rows(statement, *arguments)

    def load_costs():
        snapshot = load_snapshot(Session(db), period)
        breakdown = queries.get_breakdown(snapshot, OverviewFilter(period), Dimension.AGENT)
        return {key: group.spend.cost["USD"] for key, group in breakdown.groups.items()}

    db.pool.fetch_rows = record_statement
    assert load_costs() == {"Ended": 1, None: 6}
    rows.add_step(paused_run, "Prompt", TargetLogID=late_call)
    pg_database.mj_database.insert_new_rows(rows)
    assert load_costs() == {"Ended": 1, "Paused": 2, None: 4}
    assert any(re.search(r'"AgentRunID" = ANY', text) for text in statements)
    assert not any(re.search(r'"TargetLogID" = ANY', text) for text in statements)
