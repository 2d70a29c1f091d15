"""Loads the trees of many roots with the round trips of one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import ColumnElement

from explorer.common.errors import LimitExceededError
from explorer.common.jobs import iterate_with_checkpoints, suppress_progress
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.crawler import (
    NO_NODE_LIMIT,
    TreeCrawler,
    list_log_ids,
    list_referenced_run_ids,
)
from explorer.database.queries.listing import build_sort_timestamp
from explorer.database.queries.trees import get_observation_time
from explorer.database.table import Table
from explorer.domain.nodes import NodeKind
from explorer.domain.overview.records import RootRow, TreeBatch
from explorer.domain.rows import PromptRow, StepRow, TreeRows
from explorer.domain.tree import Tree

T = TypeVar("T")
MAX_BATCH_ROOTS = 1_000
MAX_BATCH_NODES = 100_000  # bounds memory; a batch of one root has no limit


@dataclass(frozen=True)
class RowBatch:
    """The rows of several trees, in `rows` together and in `root_rows` by root."""

    rows: TreeRows
    root_rows: list[tuple[RootRow, TreeRows]]
    is_truncated: bool  # its one tree exceeds the depth limit, and has only its root


def load_tree_batches(db: Database, roots: Sequence[RootRow]) -> Iterator[TreeBatch]:
    """Yields the trees of the `roots` that still exist, in order, with the notes of all steps."""
    return map_row_batches(db, roots, partial(_build_tree_batch, db), reads_all_notes=True)


def map_row_batches(
    db: Database,
    roots: Sequence[RootRow],
    transform: Callable[[RowBatch], T],
    *,
    reads_all_notes: bool = False,
) -> Iterator[T]:
    """Yields `transform` of each batch of the `roots` that still exist. Reports no progress.

    If the crawl or `transform` raises `LimitExceededError`, it retries with fewer roots, and
    finally with a truncated batch. Large steps are `NOT_CHECKED` unless `reads_all_notes` is set.
    """
    offset, batch_size = 0, MAX_BATCH_ROOTS
    while batch_roots := roots[offset : offset + batch_size]:
        root_ids, is_single = [root.id for root in batch_roots], len(batch_roots) == 1
        crawler = TreeCrawler(db, NO_NODE_LIMIT if is_single else MAX_BATCH_NODES)
        try:
            with suppress_progress():
                _fetch_roots(crawler, root_ids)
                crawler.fetch_descendants()
                crawler.fetch_logs()
                if reads_all_notes:
                    crawler.add_deferred_notes()
            result = transform(_split_rows(crawler.rows, batch_roots, is_truncated=False))
        except LimitExceededError:
            if not is_single:
                batch_size = max(1, len(batch_roots) // 8)
                continue
            crawler = TreeCrawler(db, NO_NODE_LIMIT)
            with suppress_progress():
                _fetch_roots(crawler, root_ids)
                crawler.fetch_logs()
            result = transform(_split_rows(crawler.rows, batch_roots, is_truncated=True))
        offset += len(batch_roots)
        if crawler.node_count < MAX_BATCH_NODES // 4:
            batch_size = min(2 * batch_size, MAX_BATCH_ROOTS)
        yield result


def load_small_trees(
    db: Database, root_ids: Sequence[str], max_nodes: int
) -> Iterator[tuple[str, Tree | None]]:
    """Yields each of `root_ids` with its tree, or None if it is absent or exceeds `max_nodes`.

    Large steps are `NOT_CHECKED`.
    """
    now, crawler = get_observation_time(db), TreeCrawler(db, max_nodes)
    try:
        _fetch_roots(crawler, root_ids)
        crawler.fetch_descendants()
        crawler.fetch_logs()
        rows, splitter = crawler.rows, _RowSplitter(crawler.rows)
        found_ids = [key for key in root_ids if key in rows.runs or key in rows.tasks]
        trees = {key: Tree(splitter.extract_rows(key), key) for key in found_ids}
    except LimitExceededError:
        trees = {}
        if middle := len(root_ids) // 2:
            yield from load_small_trees(db, root_ids[:middle], max_nodes)
            yield from load_small_trees(db, root_ids[middle:], max_nodes)
            return
    for tree in trees.values():
        tree.record_observation(now)
    yield from ((root_id, trees.get(root_id)) for root_id in root_ids)


def _fetch_roots(crawler: TreeCrawler, root_ids: Sequence[str]) -> None:
    crawler.fetch_runs("ID", root_ids)
    crawler.fetch_tasks("ID", [key for key in root_ids if key not in crawler.rows.runs])


def _split_rows(rows: TreeRows, roots: Sequence[RootRow], *, is_truncated: bool) -> RowBatch:
    splitter = _RowSplitter(rows)
    root_rows = [
        (root, splitter.extract_rows(root.id))
        for root in iterate_with_checkpoints(roots)
        if root.id in rows.runs or root.id in rows.tasks
    ]
    return RowBatch(rows, root_rows, is_truncated)


def _build_tree_batch(db: Database, batch: RowBatch) -> TreeBatch:
    rows, steps, tasks = batch.rows, db.get_table("AIAgentRunStep"), db.get_table("Task")

    def fetch_values(table: Table, column: ColumnElement[Any], ids: list[str]) -> dict[str, Any]:
        statement = table.select("ID").add_columns(column)
        return {row[0]: row[1] for row in db.fetch_by_keys(statement, table["ID"], ids)}

    unlogged_step_ids = [
        step.id
        for step in rows.steps.values()
        if step.type == "Actions" and step.log_id not in rows.actions
    ]
    unstarted_task_ids = [task.id for task in rows.tasks.values() if task.started is None]
    action_ids = fetch_values(steps, steps["TargetID"], unlogged_step_ids)
    named_ids = [*action_ids.values(), *(root.user_id for root, _ in batch.root_rows)]
    return TreeBatch(
        trees=[(root, Tree(root_rows, root.id)) for root, root_rows in batch.root_rows],
        names=rows.names | projections.fetch_names(db, ("Action", "User"), named_ids),
        creation_times=fetch_values(
            tasks, build_sort_timestamp(db, NodeKind.GRAPH).label("Listed"), unstarted_task_ids
        ),
        action_ids=action_ids,
        is_truncated=batch.is_truncated,
    )


class _RowSplitter:
    """Selects one root's rows from those of a batch, by the links that the crawler follows."""

    def __init__(self, rows: TreeRows) -> None:
        self._rows = rows
        self._steps_by_run_id: dict[str, list[StepRow]] = defaultdict(list)
        self._child_ids: dict[str | None, list[str]] = defaultdict(list)  # runs and tasks
        self._child_prompts: dict[str | None, list[PromptRow]] = defaultdict(list)
        for step in rows.steps.values():
            self._steps_by_run_id[step.run_id].append(step)
        for run in rows.runs.values():
            self._child_ids[run.parent_run_id].append(run.id)
        for task in rows.tasks.values():
            self._child_ids[task.parent_id or task.run_id].append(task.id)
        for prompt in rows.prompts.values():
            self._child_prompts[prompt.parent_id].append(prompt)

    def extract_rows(self, root_id: str) -> TreeRows:
        rows, result = self._rows, TreeRows(names=self._rows.names)
        pending_ids: list[str | None] = [root_id]
        for row_id in pending_ids:  # a queue: the loop appends to it
            if row_id is None or row_id in result.runs or row_id in result.tasks:
                continue
            if run := rows.runs.get(row_id):
                result.runs[row_id] = run
                steps = self._steps_by_run_id.get(row_id, [])
                result.steps.update({step.id: step for step in steps})
                pending_ids += [step.graph_id for step in steps if step.graph_id]
                pending_ids += list_referenced_run_ids(steps, [])
            elif task := rows.tasks.get(row_id):
                result.tasks[row_id] = task
                pending_ids += list_referenced_run_ids([], [task])
            else:
                continue
            pending_ids += self._child_ids.get(row_id, ())
        prompt_ids, action_ids = list_log_ids(result)
        result.actions = {key: rows.actions[key] for key in action_ids if key in rows.actions}
        prompts = [rows.prompts[key] for key in prompt_ids if key in rows.prompts]
        for prompt in prompts:  # a queue too
            if prompt.id not in result.prompts:
                result.prompts[prompt.id] = prompt
                prompts += self._child_prompts.get(prompt.id, ())
        return result
