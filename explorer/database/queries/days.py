"""Finds the top-level runs and the model calls of one day, for the index."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement

from explorer.database.batches import split_into_batches
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.filters import (
    build_graph_conditions,
    build_period_condition,
    build_run_conditions,
)
from explorer.database.queries.listing import (
    build_sort_timestamp,
    build_status_partitions,
    select_keys,
)
from explorer.database.queries.step_links import fetch_step_links
from explorer.domain.configuration import TaskConfiguration, parse_configuration, parse_submitter_id
from explorer.domain.nodes import NodeKind
from explorer.domain.overview.periods import DAY, HOUR, Period
from explorer.domain.overview.records import RootRow
from explorer.domain.rows import PromptRow
from explorer.domain.run_list import LISTED_KINDS, RunFilter
from explorer.domain.spend import find_parallel_parent_ids

_CONFIGURATIONS_PER_STATEMENT = 200  # each can hold a loop's payloads


class DayReader:
    """Collects what the results depend on outside the trees.

    `timestamps` has the times of such rows, and `unreferenced_call_ids` the calls that were
    searched for and that no step points at.
    """

    def __init__(self, db: Database, day: Period) -> None:
        self._db, self._day = db, day
        self.timestamps: list[datetime | None] = []
        self.unreferenced_call_ids: list[str] = []
        self._active_task_ids = self._list_active_ids(NodeKind.GRAPH, "In Progress")
        self._list_active_ids(NodeKind.RUN, "Running")  # only adds to `timestamps`
        # The runs of a workflow's iterations have no `ParentRunID`.
        self._task_id_by_run_id = {
            run_id: task_id
            for task_id, configuration in self._load_configurations("gentRunID")
            for run_id in configuration.list_agent_run_ids()
            if run_id != db.saved_root_id
        }

    def list_roots(self) -> list[RootRow]:
        """Returns the top-level runs and stand-alone workflows of the day, oldest first."""
        records = []
        for kind in LISTED_KINDS:
            is_in_day = build_period_condition(build_sort_timestamp(self._db, kind), self._day)
            if kind is NodeKind.RUN:  # always true, but lets the server use an index
                is_in_day &= sql.or_(*build_status_partitions(self._db, RunFilter()))
            records += self._db.fetch_rows(self._select_roots(kind).where(is_in_day))
        return self._build_roots(records)

    def list_call_ids(self) -> list[str]:
        prompts = self._db.get_table("AIPromptRun")
        statement = prompts.select("ID").where(build_period_condition(prompts["RunAt"], self._day))
        return [call_id for (call_id,) in self._db.fetch_rows(statement)]

    def find_owning_roots(self, call_ids: Collection[str]) -> list[RootRow]:
        """Returns the roots, of any day, whose trees may reach one of `call_ids`."""
        if not call_ids:
            return []
        prompt_ids, parent_ids = set(call_ids), set(call_ids)
        while parent_ids := self._follow_link("AIPromptRun", "ID", parent_ids, "ParentID"):
            parent_ids -= prompt_ids
            prompt_ids |= parent_ids
        step_links = fetch_step_links(self._db, prompt_ids, [self._day])
        self.unreferenced_call_ids += sorted(prompt_ids - {call_id for call_id, _ in step_links})
        owner_ids = {run_id for _, run_id in step_links}
        for task_id, configuration in self._load_configurations("romptRunID"):
            if not prompt_ids.isdisjoint(configuration.list_prompt_run_ids()):
                owner_ids.add(task_id)
        ancestor_ids = self._find_ancestor_ids(owner_ids)
        records = []
        for kind in LISTED_KINDS:
            statement = self._select_roots(kind)
            records += self._db.fetch_by_keys(
                statement, statement.selected_columns.ID, ancestor_ids
            )
        return self._build_roots(records)

    def load_calls(self, call_ids: list[str]) -> list[PromptRow]:
        """Returns the rows of `call_ids`, except those that only sum their parallel children."""
        db, projection = self._db, projections.PROMPT
        statement = projection.build_select(db)
        summary_ids = find_parallel_parent_ids(
            projection.fetch_rows(db, statement, "ParentID", call_ids, {})
        )
        calls = projection.fetch_rows(db, statement, "ID", call_ids, {})
        return [call for call in calls if call.id not in summary_ids]

    def _list_active_ids(self, kind: NodeKind, running_status: str) -> list[str]:
        """Returns the tasks that may point at a row of the day, or the runs that later may."""
        table = self._db.get_table("AIAgentRun" if kind is NodeKind.RUN else "Task")
        since, until = self._day.since, self._day.until + HOUR  # allows for clock skew
        timestamp = build_sort_timestamp(self._db, kind)
        lease = table["LastHeartbeatAt" if kind is NodeKind.RUN else "ClaimExpiresAt"]
        is_alive = (lease >= since) | (table["__mj_UpdatedAt"] >= since - DAY)
        is_active: ColumnElement[bool] = (table["Status"] == running_status) & is_alive
        if kind is NodeKind.GRAPH:
            columns = ("__mj_UpdatedAt", "StartedAt", "CompletedAt")
            is_active |= sql.or_(*(table[name] >= since for name in columns))
        has_started = (timestamp < until) | (table["__mj_CreatedAt"] < until)
        records = self._db.fetch_rows(select_keys(self._db, kind).where(is_active, has_started))
        self.timestamps += [row_timestamp for _, row_timestamp in records]
        return [row_id for row_id, _ in records]

    def _load_configurations(self, substring: str) -> Iterator[tuple[str, TaskConfiguration]]:
        """Yields the active tasks whose `Configuration` contains `substring`."""
        tasks = self._db.get_table("Task")
        statement = tasks.select("ID").where(tasks["Configuration"].contains(substring))
        records = self._db.fetch_by_keys(statement, tasks["ID"], self._active_task_ids)
        statement = tasks.select("ID", "Configuration")
        for task_ids in split_into_batches(
            [task_id for (task_id,) in records], _CONFIGURATIONS_PER_STATEMENT
        ):
            for task_id, text in self._db.fetch_by_keys(statement, tasks["ID"], task_ids):
                yield task_id, parse_configuration(text, None)

    def _find_ancestor_ids(self, row_ids: set[str]) -> set[str]:
        """Returns the run and task IDs `row_ids`, and those of every row that may contain one."""
        ancestor_ids: set[str] = set()
        while row_ids := row_ids - ancestor_ids:
            ancestor_ids |= row_ids
            is_graph = self._db.get_table("Task")["ParentID"].is_(None)
            row_ids = {
                *self._follow_link("AIAgentRun", "ID", row_ids, "ParentRunID"),
                *self._follow_link("Task", "ID", row_ids, "ParentID"),
                *self._follow_link("Task", "ID", row_ids, "AgentRunID", is_graph),
                *self._follow_link("Task", "AgentRunID", row_ids, "ID", ~is_graph),
                *filter(None, map(self._task_id_by_run_id.get, row_ids)),
            }
        return ancestor_ids

    def _follow_link(
        self,
        table_name: str,
        key_column: str,
        keys: Iterable[str],
        column: str,
        *conditions: ColumnElement[bool],
    ) -> set[str]:
        """Returns the non-NULL IDs in `column` of the rows whose `key_column` is in `keys`."""
        table = self._db.get_table(table_name)
        statement = table.select(column).where(*conditions)
        return {key for (key,) in self._db.fetch_by_keys(statement, table[key_column], keys) if key}

    def _select_roots(self, kind: NodeKind) -> projections.AnySelect:
        """Selects the ID, timestamp, `UserID`, and the `InputPayload` that names a submitter."""
        db, statement = self._db, select_keys(self._db, kind)
        if kind is NodeKind.RUN:
            columns = (db.get_table("AIAgentRun")["UserID"], sql.null().label("Submission"))
            return statement.add_columns(*columns).where(*build_run_conditions(db, RunFilter()))
        tasks = db.get_table("Task")
        payload = tasks["InputPayload"]
        submission = sql.case((payload.contains("submittedByUserID"), payload)).label("Submission")
        return statement.add_columns(tasks["UserID"], submission).where(
            *build_graph_conditions(db, RunFilter())
        )

    def _build_roots(self, records: Iterable[Any]) -> list[RootRow]:
        roots = [
            RootRow(root_id, timestamp, parse_submitter_id(submission) or user_id)
            for root_id, timestamp, user_id, submission in records
            if timestamp and root_id not in self._task_id_by_run_id
        ]
        return sorted(roots, key=lambda root: (root.timestamp, root.id))
