"""Translates a `RunFilter` into SQL conditions."""

import re
import unicodedata
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement

from explorer.common.errors import LimitExceededError
from explorer.common.text import escape_surrogates
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.table import Table
from explorer.domain.overview.periods import Period
from explorer.domain.run_list import FilterOption, RunFilter
from explorer.domain.status import STATUS_BY_STORED_VALUE, WAITING_CLAIMS, Status

Condition = ColumnElement[bool]
_MAX_PATTERN_BYTES = 8_000  # of a LIKE pattern in UTF-16, on SQL Server


def list_filter_options(db: Database, table_name: str) -> list[FilterOption]:
    """Returns the rows of `table_name` sorted by name, or none if the table is unreadable."""
    table = db.get_table(table_name)
    records = db.fetch_recent_rows(table.select("ID", "Name")) if table.is_readable else ()
    options = [FilterOption(row_id, name or row_id) for row_id, name in records]
    return sorted(options, key=lambda option: option.name.casefold())


def build_run_conditions(db: Database, run_filter: RunFilter) -> list[Condition]:
    """Returns the conditions for top-level agent runs of `run_filter`, without its time range."""
    runs, tasks, agents = db.get_table("AIAgentRun"), db.get_table("Task"), db.get_table("AIAgent")
    conditions = _build_common_conditions(db, runs, run_filter, [runs["ParentRunID"].is_(None)])
    if (
        tasks.has_column("AgentRunID")
        and db.get_table("TaskType").is_readable
        and not db.saved_root_id
    ):
        conditions.append(~_build_started_by_workflow_condition(db))
    if run_filter.agent_id:
        conditions.append(runs["AgentID"] == run_filter.agent_id)
    if run_filter.text:
        matching_agent_ids = agents.select("ID").where(
            _build_contains_condition(agents["Name"], run_filter.text)
        )
        text_conditions = [
            _build_contains_condition(runs[column], run_filter.text)
            for column in ("RunName", "Message")
        ]
        conditions.append(sql.or_(runs["AgentID"].in_(matching_agent_ids), *text_conditions))
    return conditions


def build_graph_conditions(db: Database, run_filter: RunFilter) -> list[Condition]:
    """Returns the conditions for stand-alone workflows of `run_filter`, without its time range."""
    tasks = db.get_table("Task")
    root_conditions = [projections.build_graph_condition(db), tasks["AgentRunID"].is_(None)]
    if not db.get_table("TaskType").is_readable:  # workflows are indistinguishable from to-dos
        root_conditions = [sql.false()]
    conditions = _build_common_conditions(db, tasks, run_filter, root_conditions)
    if run_filter.agent_id:
        parent_ids = tasks.select("ParentID").where(tasks["AgentID"] == run_filter.agent_id)
        conditions.append(tasks["ID"].in_(parent_ids.correlate(None)))
    if run_filter.text:
        conditions.append(_build_contains_condition(tasks["Name"], run_filter.text))
    return conditions


def _build_started_by_workflow_condition(db: Database) -> Condition:
    """Matches a run that a workflow's task references, unless the run submitted that workflow."""
    runs, tasks = db.get_table("AIAgentRun"), db.get_table("Task")
    is_in_workflow = projections.build_graph_condition(db) | tasks["ParentID"].is_not(None)
    parents = tasks.select("ID", "AgentRunID").where(is_in_workflow).subquery("parent")
    submitting_run_id = parents.c.AgentRunID
    join_conditions = (tasks["AgentRunID"] == runs["ID"], tasks["ParentID"] == parents.c.ID)
    return (
        tasks.select("ID")
        .where(*join_conditions, submitting_run_id.is_(None) | (submitting_run_id != runs["ID"]))
        .exists()
    )


def _build_common_conditions(
    db: Database, table: Table, run_filter: RunFilter, root_conditions: list[Condition]
) -> list[Condition]:
    """Returns `root_conditions` and the user and status conditions of `run_filter`.

    A run file lists only its root, even if that has a parent.
    """
    conditions = [table["ID"] == db.saved_root_id] if db.saved_root_id else root_conditions
    if run_filter.user_id:
        conditions.append(table["UserID"] == run_filter.user_id)
    if run_filter.status:
        conditions.append(build_status_condition(table, run_filter.status))
    return conditions


def build_period_condition(timestamp: ColumnElement[Any], period: Period) -> Condition:
    return (timestamp >= period.since) & (timestamp < period.until)


def build_status_condition(table: Table, status: Status) -> Condition:
    """Matches the rows of `table` for which `get_status` returns `status`."""
    status_column = table["Status"]
    if status is Status.UNKNOWN:
        return status_column.not_in(STATUS_BY_STORED_VALUE)
    has_status = status_column.in_(
        [value for value in STATUS_BY_STORED_VALUE if STATUS_BY_STORED_VALUE[value] is status]
    )
    has_marker: Condition
    if table.name == "Task":
        overridden_value, override_status, column = "Pending", Status.WAITING, table["ClaimedBy"]
        has_marker = column.in_(WAITING_CLAIMS)
    else:
        overridden_value, override_status, column = "Completed", Status.FAILED, table["Success"]
        has_marker = column == sql.false()
    is_overridden = (status_column == overridden_value) & column.is_not(None) & has_marker
    return has_status | is_overridden if status is override_status else has_status & ~is_overridden


def _build_contains_condition(column: ColumnElement[str], text: str) -> Condition:
    """Matches `text` literally, in any letter case, and composed or decomposed."""
    # "[" is a metacharacter in SQL Server.
    escaped_text = re.sub(r"[/%_\[]", r"/\g<0>", escape_surrogates(text).replace("\0", ""))
    variants = {
        escaped_text,
        *(unicodedata.normalize(form, escaped_text) for form in ("NFC", "NFD")),
    }
    patterns = [f"%{variant}%" for variant in sorted(variants)]
    if any(len(pattern.encode("utf-16-le")) > _MAX_PATTERN_BYTES for pattern in patterns):
        raise LimitExceededError(f"The filter text of {len(text):,} characters is too long.")
    return sql.or_(*(column.ilike(pattern, escape="/") for pattern in patterns))
