"""Finds the action calls whose log has redacted parameters, and the values that other rows hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, false, or_

from explorer.database.connection import Database
from explorer.database.queries.crawler import MAX_NODES, TreeCrawler
from explorer.database.queries.logs import stream_records
from explorer.domain.node_factory import LOG_KIND_BY_STEP_TYPE
from explorer.domain.nodes import LogKind
from explorer.domain.redaction import (
    RedactedCall,
    find_redacted_names,
    find_step_arguments,
    find_task_arguments,
    normalize_name,
)
from explorer.domain.rows import Row, RunRow, TaskRow, TreeRows

_PARAMETER_COLUMNS = ("Params", "ResultParams")


def fetch_root_rows(db: Database, root_ids: Sequence[str]) -> list[Row]:
    """Returns the runs and workflows of `root_ids` that exist."""
    crawler = TreeCrawler(db, MAX_NODES)
    runs = crawler.fetch_runs("ID", root_ids)
    return [*runs, *crawler.fetch_tasks("ID", {*root_ids} - crawler.rows.runs.keys())]


def load_redacted_rows(db: Database, roots: Sequence[Row]) -> TreeRows:
    """Returns the rows under `roots` that `load_redacted_calls` needs, without building a tree.

    The server returns only the steps that have a redacted log or lead to another run or workflow.
    """
    crawler = TreeCrawler(db, MAX_NODES)
    crawler.rows.runs.update((root.id, root) for root in roots if isinstance(root, RunRow))
    crawler.rows.tasks.update((root.id, root) for root in roots if isinstance(root, TaskRow))
    steps, logs = db.get_table("AIAgentRunStep"), db.get_table("ActionExecutionLog")
    is_redacted = _build_redacted_condition(db)
    # A scalar subquery is an index look-up per step; PostgreSQL may hash an EXISTS over all logs.
    redacted_log_id = logs.select("ID").where(logs["ID"] == steps["TargetLogID"], is_redacted)
    action_types = [name for name, kind in LOG_KIND_BY_STEP_TYPE.items() if kind is LogKind.ACTION]
    crawler.fetch_descendants(
        steps["StepType"].in_(["Sub-Agent", "TaskGraph"])
        | (steps["StepType"].in_(action_types) & redacted_log_id.scalar_subquery().is_not(None))
    )
    crawler.fetch_action_logs(is_redacted)
    return crawler.rows


def load_redacted_calls(db: Database, rows: TreeRows) -> Iterator[RedactedCall]:
    """Yields the redacted calls of each step and task in `rows`. The server filters the logs."""
    table = db.get_table("ActionExecutionLog")
    statement = table.select("ID").where(_build_redacted_condition(db))
    log_ids = [row[0] for row in db.fetch_by_keys(statement, table["ID"], rows.actions)]
    logs = stream_records(db, "ActionExecutionLog", log_ids, _PARAMETER_COLUMNS)
    names_by_log_id: dict[str | None, set[str]] = {
        log["ID"]: names for log in logs if log and (names := find_redacted_names(log))
    }
    if not names_by_log_id:
        return

    def get_action_name(log_id: str | None) -> str:
        return normalize_name(rows.names.get(rows.actions[log_id or ""].action_id, ""))

    steps = [step for step in rows.steps.values() if step.log_id in names_by_log_id]
    step_ids = [step.id for step in steps]
    records = stream_records(db, "AIAgentRunStep", step_ids, ("InputData", "OutputData"))
    for step, record in zip(steps, records, strict=True):
        names = names_by_log_id[step.log_id]
        arguments = find_step_arguments(record or {}, names)
        yield RedactedCall(get_action_name(step.log_id), names, arguments)

    log_ids_by_task_id = defaultdict(list)
    for task in rows.tasks.values():
        for log_id in filter(names_by_log_id.get, task.configuration.list_action_log_ids()):
            log_ids_by_task_id[task.id].append(log_id)
    columns = ("InputPayload", "OutputPayload", "Configuration")
    records = stream_records(db, "Task", list(log_ids_by_task_id), columns)
    for task_log_ids, record in zip(log_ids_by_task_id.values(), records, strict=True):
        names = set().union(*map(names_by_log_id.__getitem__, task_log_ids))
        arguments = find_task_arguments(record or {}, names)
        yield RedactedCall(get_action_name(task_log_ids[0]), names, arguments, is_task=True)


def _build_redacted_condition(db: Database) -> ColumnElement[bool]:
    """Returns the condition that an action log may have a redacted parameter."""
    table = db.get_table("ActionExecutionLog")
    conditions = [
        db.contains_any(table[column], ['"Logged"'])
        for column in _PARAMETER_COLUMNS
        if table.has_column(column)
    ]
    return or_(false(), *conditions)
