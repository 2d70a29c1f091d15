"""Fetches the rows reachable from a root level by level, so round trips grow only with depth."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate, chain
from typing import TypeVar

from sqlalchemy import ColumnElement

from explorer.common.errors import LimitExceededError
from explorer.common.jobs import iterate_with_checkpoints, report_progress
from explorer.common.text import format_count
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.projections import Projection
from explorer.database.queries.step_notes import load_deferred_notes
from explorer.domain.ids import is_uuid
from explorer.domain.links import get_direct_target_id
from explorer.domain.node_factory import LOG_KIND_BY_STEP_TYPE
from explorer.domain.nodes import LogKind
from explorer.domain.rows import Row, RunRow, StepRow, TaskRow, TreeRows
from explorer.domain.schema import NAME_TABLE_BY_COLUMN
from explorer.domain.tree import DEPTH_LIMIT_MESSAGE, MAX_DEPTH

R = TypeVar("R", bound=Row)
MAX_NODES = 500_000
NO_NODE_LIMIT = 2**31 - 2  # a statement's row limit, which is one more, is a 32-bit integer
_BYTES_PER_ITERATION = 1_000


class TreeCrawler:
    """Collects a tree's rows in `rows`, and raises `LimitExceededError` past `max_nodes`.

    Each `fetch_` method that takes `column` and `keys` returns only the rows not fetched before.
    Given `previous_rows` of the same tree, it fetches all columns only for rows that changed.
    """

    def __init__(self, db: Database, max_nodes: int, previous_rows: TreeRows | None = None) -> None:
        self.db = db
        self.rows = TreeRows()
        self._previous_rows = previous_rows or TreeRows()
        self._max_nodes = max_nodes
        self.node_count = 0
        self._intern_pool: dict[str, str] = {}

    def fetch_runs(self, column: str, keys: Iterable[str | None]) -> list[RunRow]:
        rows = self._fetch_rows(
            projections.RUN, self.rows.runs, self._previous_rows.runs, column, keys
        )
        self._add_node_count(len(rows))
        return rows

    def fetch_steps(
        self, column: str, keys: Iterable[str | None], *conditions: ColumnElement[bool]
    ) -> list[StepRow]:
        rows = self._fetch_rows(
            projections.STEP, self.rows.steps, self._previous_rows.steps, column, keys, *conditions
        )
        self._add_node_count(len(rows))
        return rows

    def fetch_tasks(
        self, column: str, keys: Iterable[str | None], *conditions: ColumnElement[bool]
    ) -> list[TaskRow]:
        if column == "ParentID" and self._max_nodes < MAX_NODES:
            self._check_loop_sizes(keys := list(keys))
        rows = self._fetch_rows(
            projections.TASK, self.rows.tasks, self._previous_rows.tasks, column, keys, *conditions
        )
        self._add_node_count(sum(1 + len(task.configuration.iterations) for task in rows))
        return rows

    def fetch_descendants(self, *step_conditions: ColumnElement[bool]) -> None:
        """Fetches the descendants of the rows so far, and of steps those in `step_conditions`."""
        runs, tasks = list(self.rows.runs.values()), list(self.rows.tasks.values())
        # The root can be a task whose workflow is missing.
        runs += self.fetch_runs("ID", list_referenced_run_ids([], tasks))
        for _ in range(MAX_DEPTH):
            run_ids = [run.id for run in runs]
            steps = self.fetch_steps("AgentRunID", run_ids, *step_conditions)
            tasks += self.fetch_tasks(
                "AgentRunID", run_ids, projections.build_graph_condition(self.db)
            )
            tasks += self.fetch_tasks("ID", [step.graph_id for step in steps if step.graph_id])
            tasks = self.fetch_tasks("ParentID", [task.id for task in tasks])
            runs = self.fetch_runs("ParentRunID", run_ids)
            runs += self.fetch_runs("ID", list_referenced_run_ids(steps, tasks))
            if not runs and not tasks:
                return
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE)

    def fetch_logs(self) -> None:
        """Fetches the referenced action logs and prompt runs, their descendants, and all names."""
        rows, previous_rows = self.rows, self._previous_rows
        prompt_ids, action_ids = list_log_ids(rows)
        self._fetch_rows(projections.ACTION, rows.actions, previous_rows.actions, "ID", action_ids)
        prompts = self._fetch_rows(
            projections.PROMPT, rows.prompts, previous_rows.prompts, "ID", prompt_ids
        )
        while prompts:
            parent_ids = [prompt.id for prompt in prompts]
            prompts = self._fetch_rows(
                projections.PROMPT, rows.prompts, previous_rows.prompts, "ParentID", parent_ids
            )
        self._add_names()

    def fetch_action_logs(self, *conditions: ColumnElement[bool]) -> None:
        """Like `fetch_logs`, for only the action logs that satisfy `conditions`."""
        _, action_ids = list_log_ids(self.rows)
        self._fetch_rows(projections.ACTION, self.rows.actions, {}, "ID", action_ids, *conditions)
        self._add_names()

    def add_deferred_notes(self, byte_budget: int | None = None, first_id: str = "") -> None:
        """Reads the notes of large steps until `byte_budget` is spent: `first_id`, then by size."""
        steps = [step for step in self.rows.steps.values() if step.deferred_size]
        if byte_budget is not None:
            steps.sort(key=lambda step: (step.id != first_id, step.deferred_size, step.id))
            offsets = list(accumulate((step.deferred_size for step in steps), initial=0))
            steps = steps[: bisect_left(offsets, byte_budget)]
        if steps:
            self.rows.steps.update((step.id, step) for step in load_deferred_notes(self.db, steps))

    def _add_names(self) -> None:
        rows = self.rows
        row_ids = {run.agent_id for run in rows.runs.values()}
        row_ids.update(action.action_id for action in rows.actions.values())
        row_ids.update(prompt.template_id for prompt in rows.prompts.values())
        row_ids.update(prompt.child_prompt_id for prompt in rows.prompts.values())
        row_ids.update(prompt.model_id for prompt in rows.prompts.values())
        for task in rows.tasks.values():
            row_ids.update((task.prompt_id, task.agent_id, task.action_id))
        previous_names = self._previous_rows.names
        rows.names = previous_names | projections.fetch_names(
            self.db, NAME_TABLE_BY_COLUMN.values(), row_ids - previous_names.keys()
        )

    def _fetch_rows(
        self,
        projection: Projection[R],
        rows_by_id: dict[str, R],
        previous_rows: dict[str, R],
        column: str,
        keys: Iterable[str | None],
        *conditions: ColumnElement[bool],
    ) -> list[R]:
        """Adds the rows whose `column` is in `keys` to `rows_by_id`, and returns the new ones."""
        db, table = self.db, self.db.get_table(projection.table)
        query_keys = [key for key in iterate_with_checkpoints(list(keys)) if key]
        if column == "ID":
            query_keys = [
                key
                for key in iterate_with_checkpoints(query_keys)
                if key not in rows_by_id and is_uuid(key)
            ]
        if not query_keys:
            return []
        if column == "ID":
            self._intern_pool.update(zip(query_keys, query_keys, strict=True))
        statement = (projection.build_version_select if previous_rows else projection.build_select)(
            db
        ).where(*conditions)
        if column in ("AgentRunID", "ParentRunID") or projection is projections.TASK:
            statement = statement.limit(self._max_nodes + 1)  # bounds the cost of an oversized run
        rows: list[R] = []
        if previous_rows:
            changed_ids = []
            batches = db.fetch_batches(statement, table[column], query_keys)
            for row_id, updated, status in chain.from_iterable(
                map(iterate_with_checkpoints, batches)
            ):
                row = previous_rows.get(row_id)
                if row and row.updated == updated and row.status == status:
                    rows.append(row)
                else:
                    changed_ids.append(row_id)
            statement, column, query_keys = projection.build_select(db), "ID", changed_ids
        rows += projection.fetch_rows(db, statement, column, query_keys, self._intern_pool)
        new_rows = [row for row in rows if row.id not in rows_by_id]
        rows_by_id.update((row.id, row) for row in new_rows)
        return new_rows

    def _check_loop_sizes(self, parent_ids: list[str | None]) -> None:
        """Enforces `max_nodes` from `Configuration` sizes, before the iterations are fetched."""
        tasks = self.db.get_table("Task")
        is_oversized = (
            self.db.build_size_expression(tasks["Configuration"])
            > self._max_nodes * _BYTES_PER_ITERATION
        )
        statement = tasks.select("ID").where(is_oversized)
        if self.db.fetch_by_keys(statement, tasks["ParentID"], filter(None, parent_ids)):
            self._add_node_count(self._max_nodes + 1)

    def _add_node_count(self, node_count: int) -> None:
        self.node_count += node_count
        if self.node_count > self._max_nodes:
            raise LimitExceededError(
                f"The run has more nodes than the limit of {self._max_nodes:,}."
            )
        if node_count:
            report_progress(f"Reading the run: {format_count(self.node_count, 'node')}")


def list_referenced_run_ids(steps: list[StepRow], tasks: list[TaskRow]) -> list[str | None]:
    run_ids = [
        get_direct_target_id(step) for step in iterate_with_checkpoints(steps) if not step.graph_id
    ]
    for task in iterate_with_checkpoints(tasks):
        run_ids += [get_direct_target_id(task), *task.configuration.attempt_agent_run_ids]
        run_ids += map(
            get_direct_target_id, iterate_with_checkpoints(task.configuration.iterations)
        )
    return run_ids


def list_log_ids(rows: TreeRows) -> tuple[list[str | None], list[str | None]]:
    """Returns the prompt run IDs and the action log IDs that the steps and tasks point at."""
    prompt_ids: list[str | None] = []
    action_ids: list[str | None] = []
    for step in iterate_with_checkpoints(list(rows.steps.values())):
        kind = LOG_KIND_BY_STEP_TYPE.get(step.type)
        if kind is LogKind.PROMPT:
            prompt_ids.append(step.log_id)
        elif kind is LogKind.ACTION:
            action_ids.append(step.log_id)
    for task in iterate_with_checkpoints(list(rows.tasks.values())):
        prompt_ids += task.configuration.list_prompt_run_ids()
        action_ids += task.configuration.list_action_log_ids()
    return prompt_ids, action_ids
