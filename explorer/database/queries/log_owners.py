"""Finds the node that points at a prompt run or an action log.

A log has no link to its node, and no stock index leads from a log's ID to a step (before MJ 6.2)
or to a task's `Configuration`. So only those that were active at the log's time are searched.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement

from explorer.database.connection import Database
from explorer.database.queries.step_links import has_target_log_index
from explorer.database.queries.trees import NodeNotFoundError
from explorer.database.table import Table
from explorer.domain.configuration import parse_configuration
from explorer.domain.ids import build_iteration_id, is_uuid
from explorer.domain.status import STATUS_BY_STORED_VALUE


class _SearchWindow(NamedTuple):
    max_age: timedelta | None  # how long before the log a run or task may have been created
    clock_skew: timedelta

    def build_condition(
        self, table: Table, start_column: str, timestamp: datetime
    ) -> ColumnElement[bool]:
        """Matches the rows of `table` that were active at `timestamp`."""
        start, end = table[start_column], table["CompletedAt"]
        is_active = (start <= timestamp + self.clock_skew) & (
            end.is_(None) | (end >= timestamp - self.clock_skew)
        )
        return is_active & (start >= timestamp - self.max_age) if self.max_age else is_active


class _LogReference(NamedTuple):
    kind_name: str
    ids: list[str]  # the log's ID, then those of its ancestor prompt runs
    timestamp: datetime | None


# The first window is cheap and contains nearly every owner.
_SEARCH_WINDOWS = (
    _SearchWindow(timedelta(hours=1), timedelta(minutes=1)),
    _SearchWindow(None, timedelta(days=1)),
)
_SEARCHABLE_YEARS = range(2, 9999)  # a window around these cannot overflow `datetime`


def find_log_owner_id(db: Database, log_id: str) -> str | None:
    """Returns the ID of the node that points at `log_id` or at one of its ancestor prompt runs.

    Returns None if `log_id` is no log. Raises `NodeNotFoundError` if no node is found for a log.
    """
    log = _load_log_reference(db, log_id) if is_uuid(log_id) else None
    if log is None:
        return None
    subject = f"{log_id} is {log.kind_name} in {db.title}"
    if log.timestamp is None:
        raise NodeNotFoundError(f"{subject}, but it has no valid time by which to find its run.")
    for window in _SEARCH_WINDOWS:
        for find_owners in (_find_steps, _find_tasks):
            owner_id_by_log_id = find_owners(db, log.ids, log.timestamp, window)
            if owner_id := next(filter(None, map(owner_id_by_log_id.get, log.ids)), None):
                return owner_id
    raise NodeNotFoundError(
        f"{subject}, but no step, task or iteration that was active at its time points at it. "
        "It may come from outside a run, or its node may be purged or not yet saved."
    )


def _load_log_reference(db: Database, log_id: str) -> _LogReference | None:
    columns = ["StartedAt", "__mj_CreatedAt"]
    if actions := db.fetch_records("ActionExecutionLog", columns, "ID", [log_id]):
        return _LogReference("an action log", [log_id], _select_timestamp(actions[0]))
    columns = ["RunAt", "__mj_CreatedAt", "ParentID"]
    ids: list[str] = []
    timestamp, row_id = None, log_id
    while row_id and row_id not in ids:
        prompts = db.fetch_records("AIPromptRun", columns, "ID", [row_id])
        if not prompts:
            break
        ids.append(row_id)
        timestamp, row_id = timestamp or _select_timestamp(prompts[0]), prompts[0]["ParentID"]
    return _LogReference("a prompt run", ids, timestamp) if ids else None


def _select_timestamp(record: dict[str, object]) -> datetime | None:
    timestamps = (value for value in record.values() if isinstance(value, datetime))
    return next((value for value in timestamps if value.year in _SEARCHABLE_YEARS), None)


def _find_steps(
    db: Database, log_ids: list[str], timestamp: datetime, window: _SearchWindow
) -> dict[str | None, str]:
    """Returns step IDs by log ID. Of several steps that share a log, the earliest is kept."""
    runs, steps = db.get_table("AIAgentRun"), db.get_table("AIAgentRunStep")
    statement = steps.select("TargetLogID", "ID")
    if not has_target_log_index(db):
        active_run_ids = runs.select("ID").where(
            runs["Status"].in_(STATUS_BY_STORED_VALUE),  # for the index (`Status`, `StartedAt`)
            window.build_condition(runs, "StartedAt", timestamp),
        )
        statement = statement.where(steps["AgentRunID"].in_(active_run_ids))
    statement = statement.order_by(steps["StartedAt"].desc(), steps["StepNumber"].desc())
    return {row[0]: row[1] for row in db.fetch_by_keys(statement, steps["TargetLogID"], log_ids)}


def _find_tasks(
    db: Database, log_ids: list[str], timestamp: datetime, window: _SearchWindow
) -> dict[str | None, str]:
    """Returns task and iteration IDs by log ID, including the logs of earlier attempts."""
    tasks = db.get_table("Task")
    # A retry resets `StartedAt`, so the creation time is the bound. `Task` has no time index:
    # a separate statement ensures that only the candidates' `Configuration` is read.
    candidates = tasks.select("ID").where(
        tasks["ParentID"].is_not(None),
        window.build_condition(tasks, "__mj_CreatedAt", timestamp),
    )
    statement = tasks.select("ID", "Configuration", "StepType").where(
        db.contains_any(tasks["Configuration"], [*log_ids, *map(str.upper, log_ids)])
    )
    candidate_ids = [row[0] for row in db.fetch_rows(candidates)]
    owner_id_by_log_id: dict[str | None, str] = {}
    for task_id, text, step_type in db.fetch_by_keys(statement, tasks["ID"], candidate_ids):
        configuration = parse_configuration(text, step_type)
        task_log_ids = (
            configuration.prompt_run_id,
            configuration.action_log_id,
            *configuration.attempt_prompt_run_ids,
            *configuration.attempt_action_log_ids,
        )
        owner_id_by_log_id |= dict.fromkeys(task_log_ids, task_id)
        for iteration in configuration.iterations:
            for log_id in (iteration.prompt_run_id, iteration.action_log_id):
                owner_id_by_log_id[log_id] = build_iteration_id(task_id, iteration.index)
    return owner_id_by_log_id
