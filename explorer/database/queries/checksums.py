"""Detects changed rows without a change feed, from a checksum of each hour's rows.

A row is counted in the hour of its own timestamp, and also in the hour of its parent row.
A new child therefore changes an hour in which its tree already had a row.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from explorer.database.batches import split_into_batches
from explorer.database.connection import Database
from explorer.database.queries.listing import build_sort_timestamp, build_status_partitions
from explorer.database.queries.projections import AnySelect
from explorer.database.table import Table
from explorer.domain.nodes import NodeKind
from explorer.domain.overview.periods import HOUR, UNIX_EPOCH
from explorer.domain.run_list import RunFilter

_RANGES_PER_STATEMENT = 100


class _TimestampFunction(FunctionElement[int]):
    type = sql.BigInteger()
    inherit_cache = True
    templates: dict[str, str]  # by dialect


class _HourNumber(_TimestampFunction):
    """`get_hour_number` in SQL."""

    inherit_cache = True
    templates = {  # noqa: RUF012
        "postgresql": "floor(date_part('epoch', {}) / 3600)",
        "mssql": "datediff(hour, '19700101', {})",
        "sqlite": "(strftime('%s', substr({}, 1, 19)) / 3600)",
    }


class _TimestampHash(_TimestampFunction):
    inherit_cache = True
    templates = {  # noqa: RUF012
        "postgresql": "hashfloat8(date_part('epoch', {}))",
        "mssql": "CAST(checksum({}) AS BIGINT)",
        "sqlite": "(CAST(julianday({}) * 86400000 AS INTEGER) % 2147483647)",
    }


@compiles(_TimestampFunction)
def _compile_function(element: _TimestampFunction, compiler: SQLCompiler, **options: Any) -> str:
    template = element.templates.get(compiler.dialect.name, element.templates["postgresql"])
    return template.format(compiler.process(element.clauses, **options))


def fetch_hour_checksums(db: Database, hour_ranges: list[range]) -> dict[int, str]:
    """Returns a checksum by hour number, for the hours in `hour_ranges` that have rows.

    It sums hashes of `__mj_UpdatedAt`. Their maximum would miss an update that commits late.
    """
    checksums: dict[int, str] = defaultdict(str)
    for ranges in split_into_batches(hour_ranges, _RANGES_PER_STATEMENT):
        for index, (statement, hour) in enumerate(_build_statements(db, ranges)):
            statement = statement.add_columns(hour.label("HourNumber")).group_by(hour)
            for *values, number in db.fetch_rows(statement):
                checksums[int(number)] += f"{index}{values}"
    return dict(checksums)


def fetch_task_checksums(db: Database, hours: range) -> dict[tuple[int, int], str]:
    """Returns checksums of the tasks with pointers, by their hours of creation and last update.

    It covers those whose two hours differ and overlap `hours`. Such a task may have gained a
    pointer to a row of any hour between them, and that row does not change.
    """
    tasks = db.get_table("Task")
    if not (tasks.has_column("__mj_CreatedAt") and tasks.has_column("__mj_UpdatedAt")):
        return {}
    created, updated = tasks["__mj_CreatedAt"], tasks["__mj_UpdatedAt"]
    created_hour, updated_hour = _HourNumber(created), _HourNumber(updated)
    # The branches of a CASE are evaluated in order, so few configurations are searched.
    is_selected = sql.case(
        (created_hour == updated_hour, 0),
        (tasks["AgentRunID"].is_not(None), 1),
        (tasks["Configuration"].contains("RunID"), 1),
    )
    statement = (
        _select_aggregates(tasks)
        .add_columns(created_hour.label("CreatedHour"), updated_hour.label("UpdatedHour"))
        .where(created < _get_hour_start(hours.stop), updated >= _get_hour_start(hours.start))
        .where(is_selected == 1)
        .group_by(created_hour, updated_hour)
    )
    return {
        (int(first), int(last)): str(values) for *values, first, last in db.fetch_rows(statement)
    }


def _build_statements(
    db: Database, ranges: Sequence[range]
) -> Iterator[tuple[AnySelect, ColumnElement[int]]]:
    """Yields each statement's aggregates over `ranges`, and the hour by which to group them."""
    runs, steps, tasks, prompts, actions = map(
        db.get_table, ("AIAgentRun", "AIAgentRunStep", "Task", "AIPromptRun", "ActionExecutionLog")
    )
    timestamps = {
        runs: runs["StartedAt"],
        tasks: build_sort_timestamp(db, NodeKind.GRAPH),
        prompts: prompts["RunAt"],
        actions: actions["StartedAt"],
    }
    conditions = {table: _match_hours(timestamp, ranges) for table, timestamp in timestamps.items()}
    # Always true, but lets the server use an index.
    conditions[runs] &= sql.or_(*build_status_partitions(db, RunFilter()))
    leases = {runs: ["LastHeartbeatAt"], tasks: ["ClaimExpiresAt"]}
    for table, timestamp in timestamps.items():
        aggregates = _select_aggregates(table, *leases.get(table, ()))
        yield aggregates.where(conditions[table]), _HourNumber(timestamp)
    for children, column, parents in (
        (steps, "AgentRunID", runs),
        (runs, "ParentRunID", runs),
        (tasks, "AgentRunID", runs),
        (tasks, "ParentID", tasks),
        (prompts, "ParentID", prompts),
    ):
        if children.has_column(column):
            hour = _HourNumber(timestamps[parents]).label("ParentHour")
            selection = parents.select("ID").add_columns(hour).where(conditions[parents])
            parent = selection.subquery("parent")
            # The second condition lets the server skip the many rows that have no parent.
            is_child = (children[column] == parent.c.ID) & children[column].is_not(None)
            yield _select_aggregates(children).where(is_child), parent.c.ParentHour


def _select_aggregates(table: Table, *timestamp_columns: str) -> AnySelect:
    names = filter(table.has_column, ("__mj_UpdatedAt", *timestamp_columns))
    hashes = (sql.func.sum(_TimestampHash(table[name])) for name in names)
    return table.select().add_columns(sql.func.count(), *hashes)


def _match_hours(timestamp: ColumnElement[Any], ranges: Iterable[range]) -> ColumnElement[bool]:
    return sql.or_(
        *(
            (timestamp >= _get_hour_start(hours.start)) & (timestamp < _get_hour_start(hours.stop))
            for hours in ranges
        )
    )


def _get_hour_start(hour_number: int) -> datetime:
    return UNIX_EPOCH + hour_number * HOUR
