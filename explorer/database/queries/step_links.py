"""Finds the steps that point at model calls, without scanning the steps."""

from collections.abc import Collection, Sequence

import sqlalchemy as sql

from explorer.database.batches import split_into_batches
from explorer.database.connection import Database
from explorer.domain.overview.periods import HOUR, Period

_CLOCK_SKEW = HOUR  # also covers a step that is saved after its run has ended
_PERIODS_PER_STATEMENT = 100


def has_target_log_index(db: Database) -> bool:
    """Returns whether `db` is from MJ 6.2 or later, which indexes the steps' `TargetLogID`."""
    return db.get_table("AIAgentRunStep").has_column("PayloadAtEndSourceStepID")


def fetch_step_links(
    db: Database, call_ids: Collection[str], periods: Sequence[Period]
) -> list[tuple[str, str]]:
    """Returns the call ID and the run ID of each step that points at one of `call_ids`.

    Unless `has_target_log_index`, only the runs that were active in one of `periods` are searched.
    """
    steps = db.get_table("AIAgentRunStep")
    statement = steps.select("TargetLogID", "AgentRunID")
    if not call_ids or has_target_log_index(db):
        rows = db.fetch_by_keys(statement, steps["TargetLogID"], call_ids)
    else:
        statement = statement.where(steps["TargetLogID"].is_not(None))
        rows = db.fetch_by_keys(statement, steps["AgentRunID"], _list_active_run_ids(db, periods))
    expected_ids = set(call_ids)
    return [(call_id, run_id) for call_id, run_id in rows if call_id in expected_ids]


def _list_active_run_ids(db: Database, periods: Sequence[Period]) -> list[str]:
    runs, run_ids = db.get_table("AIAgentRun"), []
    started, completed = runs["StartedAt"], runs["CompletedAt"]
    for batch in split_into_batches(periods, _PERIODS_PER_STATEMENT):
        conditions = (
            (started < period.until + _CLOCK_SKEW)
            & (completed.is_(None) | (completed >= period.since - _CLOCK_SKEW))
            for period in batch
        )
        run_ids += [row[0] for row in db.fetch_rows(runs.select("ID").where(sql.or_(*conditions)))]
    return run_ids
