"""Finds reasons in an unfinished node's own rows: assignee, due date, claim and heartbeat."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from explorer.domain.human_requests import HumanRequest
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.out_of_range import OutOfRangeTime
from explorer.domain.stalls import STALL_TIMEOUT
from explorer.domain.status import Status
from explorer.domain.task_explanation import (
    MAX_NAMED_NODES,
    AssignmentReason,
    Deadline,
    ExpiredClaim,
    Reason,
    ReasonKind,
    StaleHeartbeat,
    TaskReason,
)
from explorer.domain.tree import Tree
from explorer.domain.workflows import Assignment, Edge


@dataclass(frozen=True)
class TaskRowReader:
    """Reads the rows that a tree does not hold, on demand."""

    load_edges: Callable[[Iterable[str]], list[Edge] | None]  # by target task IDs
    load_assignments: Callable[[list[str]], Mapping[str, Assignment]]  # by task IDs
    load_requests: Callable[[str], list[HumanRequest] | None]  # by task ID
    # Takes a table name, row IDs and column names.
    load_records: Callable[[str, list[str], list[str]], Mapping[str, dict[str, Any]]]
    is_structure_only: bool


class TaskDiagnostics:
    """Compares stored timestamps with `now`. If `now` is None, nothing counts as overdue."""

    def __init__(self, reader: TaskRowReader, tree: Tree, now: datetime | None) -> None:
        self._reader, self._tree, self._now = reader, tree, now

    def diagnose_assignment(self, task: Node, *, is_explained_node: bool) -> Iterator[TaskReason]:
        """Yields the reasons in the assignee, due date and claim of `task`."""
        if not (assignment := self._reader.load_assignments([task.id]).get(task.id)):
            return
        # Compared with None because an `OutOfRangeTime` is falsy.
        due = None if assignment.due_at is None else self._build_deadline(assignment.due_at)
        if due or task.status is Status.WAITING:
            yield AssignmentReason(task, is_explained_node, assignment, due)
        if task.status is Status.WAITING and task.type == "human":
            yield self._diagnose_requests(task)
        if task.status is Status.RUNNING:
            expires_at = assignment.claim_expires_at
            if expires_at and self._now and expires_at < self._now:
                yield ExpiredClaim(task, self._build_deadline(expires_at))
            yield from self.find_stale_heartbeats(self._tree.get_children(task))

    def find_stale_heartbeats(self, nodes: Iterable[Node]) -> Iterator[StaleHeartbeat]:
        """Yields the running agent runs in `nodes` whose heartbeat has timed out."""
        if self._now is None:
            return
        runs = [
            node for node in nodes if node.kind is NodeKind.RUN and node.status is Status.RUNNING
        ]
        for run in runs[:MAX_NAMED_NODES]:
            # Queried again because the tree may be older than `STALL_TIMEOUT`.
            rows = self._reader.load_records("AIAgentRun", [run.id], ["Status", "LastHeartbeatAt"])
            row = rows.get(run.id, {})
            heartbeat_at = row.get("LastHeartbeatAt") if row.get("Status") == "Running" else None
            if heartbeat_at and self._now - heartbeat_at > STALL_TIMEOUT:
                yield StaleHeartbeat(run, self._build_deadline(heartbeat_at))

    def _diagnose_requests(self, task: Node) -> TaskReason:
        """MJ marks a task as notified even if it failed to create the request."""
        requests = self._reader.load_requests(task.id)
        if requests is None:
            return Reason(ReasonKind.REQUESTS_UNREADABLE)
        return requests[-1] if requests else Reason(ReasonKind.NO_REQUEST)

    def _build_deadline(self, timestamp: datetime | OutOfRangeTime) -> Deadline:
        if isinstance(timestamp, OutOfRangeTime) or not self._now or timestamp >= self._now:
            return Deadline(timestamp, None)
        return Deadline(timestamp, self._now - timestamp)
