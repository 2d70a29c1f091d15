"""Follows the links between rows, so that each row appears exactly once in the tree."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from enum import IntEnum
from operator import attrgetter

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain import node_factory
from explorer.domain.configuration import Iteration
from explorer.domain.ids import build_iteration_id
from explorer.domain.nodes import Node, NodeFlag
from explorer.domain.out_of_range import MAX_TIME
from explorer.domain.retries import find_retry_flags
from explorer.domain.rows import Row, RunRow, StepRow, TaskRow, TreeRows


class _LinkStrength(IntEnum):
    """A lower value is stronger. A row's parent is the source of its strongest link."""

    DIRECT = 0
    ATTEMPT = 1
    SUBMITTED = 2
    PARENT_RUN = 3


_FLAGS_BY_STRENGTH = {
    _LinkStrength.ATTEMPT: (NodeFlag.EARLIER_ATTEMPT,),
    _LinkStrength.PARENT_RUN: (NodeFlag.UNLINKED,),
}


def link_rows(rows: TreeRows, root_id: str) -> tuple[Node, dict[str, list[Node]]]:
    """Returns the node of `root_id`, and the children of each non-leaf node by its ID."""
    linker = _Linker(rows)
    return linker.build_tree(root_id), linker.children


def get_direct_target_id(row: StepRow | TaskRow | Iteration) -> str | None:
    """Returns the ID of the child run or workflow that `row` points at."""
    if isinstance(row, Iteration):
        return row.agent_run_id
    if isinstance(row, StepRow):
        return row.log_id if row.type == "Sub-Agent" else row.graph_id
    return row.run_id if row.parent_id else None


class _Linker:
    def __init__(self, rows: TreeRows) -> None:
        self.rows = rows
        self.children: dict[str, list[Node]] = defaultdict(list)
        self.linked_ids: set[str] = set()
        self.pending_nodes: list[Node] = []
        self.weak_link_heap: list[tuple[bool, _LinkStrength, datetime, str, str]] = []
        self.best_strength_by_id: dict[str | None, _LinkStrength] = {}
        self.steps_by_run_id: dict[str, list[StepRow]] = defaultdict(list)
        self.tasks_by_parent_id: dict[str, list[TaskRow]] = defaultdict(list)
        self.back_references_by_run_id: dict[str | None, list[tuple[_LinkStrength, Row]]] = (
            defaultdict(list)
        )
        self._index_rows()
        self.retry_flags = find_retry_flags(rows, self.tasks_by_parent_id)

    def _index_rows(self) -> None:
        direct_target_ids = []
        for run in iterate_with_checkpoints(list(self.rows.runs.values())):
            self.back_references_by_run_id[run.parent_run_id].append(
                (_LinkStrength.PARENT_RUN, run)
            )
        for step in iterate_with_checkpoints(list(self.rows.steps.values())):
            self.steps_by_run_id[step.run_id].append(step)
            direct_target_ids.append(get_direct_target_id(step))
        for task in iterate_with_checkpoints(list(self.rows.tasks.values())):
            if task.parent_id:
                self.tasks_by_parent_id[task.parent_id].append(task)
            else:
                self.back_references_by_run_id[task.run_id].append((_LinkStrength.SUBMITTED, task))
            configuration = task.configuration
            self.best_strength_by_id |= dict.fromkeys(
                configuration.attempt_agent_run_ids, _LinkStrength.ATTEMPT
            )
            direct_target_ids += [
                get_direct_target_id(task),
                *map(attrgetter("agent_run_id"), configuration.iterations),
            ]
        self.best_strength_by_id |= dict.fromkeys(direct_target_ids, _LinkStrength.DIRECT)

    def build_tree(self, root_id: str) -> Node:
        root = self._visit_row(root_id)
        while self.pending_nodes or self.weak_link_heap:
            if self.pending_nodes:
                self._add_children(self.pending_nodes.pop())
                continue
            _, strength, _, target_id, parent_id = heapq.heappop(self.weak_link_heap)
            if target_id not in self.linked_ids:
                self.children[parent_id].append(
                    self._visit_row(target_id, _FLAGS_BY_STRENGTH.get(strength, ()))
                )
        return root

    def _visit_row(self, row_id: str, flags: tuple[NodeFlag, ...] = ()) -> Node:
        run, task = self.rows.runs.get(row_id), self.rows.tasks.get(row_id)
        self.linked_ids.add(row_id)
        if task and task.parent_id:
            return self._build_task_subtree(
                task, () if task.parent_id in self.rows.tasks else (NodeFlag.BROKEN_PARENT,)
            )
        flags += self.retry_flags.get(row_id, ())
        if run:
            node = node_factory.build_run_node(run, self.rows.names, flags)
        else:
            node = node_factory.build_graph_node(self.rows.tasks[row_id], flags)
        self.pending_nodes.append(node)
        return node

    def _add_children(self, node: Node) -> None:
        row, start_index = node.row, len(self.pending_nodes)
        if isinstance(row, RunRow):
            self._add_steps(row)
            for strength, referencing_row in self.back_references_by_run_id.get(row.id, ()):
                self._enqueue_weak_link(row.id, strength, referencing_row)
        elif isinstance(row, TaskRow):
            self._add_tasks(row)
        # `pending_nodes` is a stack: reversing makes it pop the earliest child first.
        self.pending_nodes[start_index:] = reversed(self.pending_nodes[start_index:])

    def _enqueue_weak_link(self, parent_id: str, strength: _LinkStrength, row: Row) -> None:
        """Defers the link to `row`, and resolves it last if a stronger link may reach `row`."""
        has_stronger_link = self.best_strength_by_id.get(row.id, strength) < strength
        heapq.heappush(
            self.weak_link_heap,
            (has_stronger_link, strength, row.started or MAX_TIME, row.id, parent_id),
        )

    def _add_steps(self, run: RunRow) -> None:
        steps = self.steps_by_run_id.get(run.id, [])
        steps.sort(key=lambda step: (step.started or MAX_TIME, step.number or 0, step.id))
        broken_ids = _find_steps_with_broken_parent(steps)
        child_counts = Counter(step.parent_id for step in steps if step.parent_id)
        for step in iterate_with_checkpoints(steps):
            flags = self._link_target(step.id, step)
            parent_id = step.parent_id or run.id
            if step.id in broken_ids:
                parent_id, flags = run.id, (*flags, NodeFlag.BROKEN_PARENT)
            node = node_factory.build_step_node(
                step, self.rows, flags, child_counts.get(step.id, 0)
            )
            self.children[parent_id].append(node)

    def _add_tasks(self, parent: TaskRow) -> None:
        tasks = [
            task
            for task in self.tasks_by_parent_id.get(parent.id, ())
            if task.id not in self.linked_ids
        ]
        tasks.sort(
            key=lambda task: (
                task.configuration.sequence,
                task.started or MAX_TIME,
                task.id,
            )
        )
        self.linked_ids.update(task.id for task in tasks)
        for task in iterate_with_checkpoints(tasks):
            self.children[parent.id].append(self._build_task_subtree(task))

    def _build_task_subtree(self, task: TaskRow, flags: tuple[NodeFlag, ...] = ()) -> Node:
        for iteration in iterate_with_checkpoints(task.configuration.iterations):
            self._add_iteration(iteration, task)
        flags += self.retry_flags.get(task.id, ())
        node = node_factory.build_task_node(
            task, self.rows, flags + self._link_target(task.id, task)
        )
        self.pending_nodes.append(node)
        for run_id in task.configuration.attempt_agent_run_ids:
            if run := self.rows.runs.get(run_id):
                self._enqueue_weak_link(task.id, _LinkStrength.ATTEMPT, run)
        return node

    def _add_iteration(self, iteration: Iteration, loop: TaskRow) -> None:
        flags: tuple[NodeFlag, ...] = ()
        if iteration.agent_run_id:
            flags = self._link_target(build_iteration_id(loop.id, iteration.index), iteration)
        self.children[loop.id].append(
            node_factory.build_iteration_node(iteration, loop, self.rows, flags)
        )

    def _link_target(
        self, node_id: str, row: StepRow | TaskRow | Iteration
    ) -> tuple[NodeFlag, ...]:
        """Links the run or workflow that `row` points at under `node_id`. Returns row flags."""
        target_id = get_direct_target_id(row)
        is_graph_target = isinstance(row, StepRow) and row.graph_id
        if not target_id or target_id not in (
            self.rows.tasks if is_graph_target else self.rows.runs
        ):
            return ()
        if target_id in self.linked_ids:
            return (NodeFlag.DUPLICATE_LINK,)
        self.children[node_id].append(self._visit_row(target_id))
        return ()


def _find_steps_with_broken_parent(steps: list[StepRow]) -> set[str]:
    """Returns the IDs of the steps whose parent is not in `steps`, or that are in a cycle."""
    parent_id_by_id = {step.id: step.parent_id for step in steps}
    broken_ids = {
        step_id
        for step_id, parent_id in parent_id_by_id.items()
        if parent_id and parent_id not in parent_id_by_id
    }
    visited_ids: set[str] = set()
    for step in iterate_with_checkpoints([step for step in steps if step.parent_id]):
        path = list(_iterate_unvisited_ancestors(step.id, parent_id_by_id, visited_ids))
        if path and (next_id := parent_id_by_id[path[-1]]) in path:
            broken_ids.update(path[path.index(next_id) :])
    return broken_ids


def _iterate_unvisited_ancestors(
    step_id: str | None, parent_id_by_id: dict[str, str | None], visited_ids: set[str]
) -> Iterator[str]:
    while step_id and step_id in parent_id_by_id and step_id not in visited_ids:
        visited_ids.add(step_id)
        yield step_id
        step_id = parent_id_by_id[step_id]
