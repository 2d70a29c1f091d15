"""A loaded run: its nodes in pre-order, and the totals of each subtree."""

from array import array
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from explorer.common.errors import LimitExceededError
from explorer.common.jobs import iterate_with_checkpoints, run_checkpoint
from explorer.domain.links import link_rows
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import PromptRow, TreeRows
from explorer.domain.spend import (
    PartialCostReason,
    Spend,
    assign_calls,
    get_own_partial_reasons,
    sum_spend,
)
from explorer.domain.stalls import Stall, StallReason, find_stalls
from explorer.domain.status import ACTIVE_STATUSES, UNFINISHED_STATUSES, Status

MAX_DEPTH = 2_000
DEPTH_LIMIT_MESSAGE = f"The run is nested more deeply than the limit of {MAX_DEPTH:,} levels."
_ITERATION_KINDS = (NodeKind.ITERATION, NodeKind.STEP)


class Duration(NamedTuple):
    elapsed: timedelta | None
    is_partial: bool = False  # a lower bound, because the node's start or end is not stored

    @classmethod
    def from_node(cls, node: Node) -> "Duration":
        """Returns the duration from the timestamps of `node` alone, ignoring its descendants."""
        return cls(node.ended - node.started if node.started and node.ended else None)

    @classmethod
    def from_active_node(cls, node: Node, now: datetime | None) -> "Duration | None":
        """Returns the time from the start of `node` to `now`, if it is running or waiting."""
        if now and node.started and node.status in ACTIVE_STATUSES:
            return cls(max(now - node.started, timedelta()))
        return None


class _SubtreeTotals(Struct, frozen=True, gc=False):
    """The totals of a node and its descendants."""

    size: int
    spend: Spend
    min_timestamp: datetime | None
    max_timestamp: datetime | None
    failed_child_count: int
    failure_count: int


class Tree:
    def __init__(self, rows: TreeRows, root_id: str) -> None:
        self.rows = rows
        self.root, self._children = link_rows(rows, root_id)
        self.nodes: list[Node] = []  # in pre-order
        self._parents: list[Node | None] = []
        self._flatten_nodes()
        self._index_by_id = {
            node.id: index for index, node in enumerate(iterate_with_checkpoints(self.nodes))
        }
        self._shared_owner_ids, owner_ids = assign_calls(self.nodes, rows.prompts)
        self._index_calls(owner_ids)
        self._totals: dict[str, _SubtreeTotals] = {}
        for node in iterate_with_checkpoints(self.nodes[::-1]):
            if node.id in self._children:
                self._totals[node.id] = self._compute_totals(node)
        self.failed_nodes = [node for node in self.nodes if node.has_failure]
        self.unfinished_nodes = [
            node
            for node in iterate_with_checkpoints(self.nodes)
            if node.status in UNFINISHED_STATUSES
        ]
        self.is_unfinished = bool(self.unfinished_nodes)
        self.observed_at: datetime | None = None  # None for a file, which is a snapshot
        self.stalls: dict[str, Stall] = {}  # by node ID, at `observed_at`

    def __contains__(self, node_id: object) -> bool:
        return node_id in self._index_by_id

    def __getitem__(self, node_id: str) -> Node:
        return self.nodes[self._index_by_id[node_id]]

    @property
    def deferred_step_count(self) -> int:
        """The number of steps whose notes have not been read yet."""
        return sum(1 for step in self.rows.steps.values() if step.deferred_size)

    def record_observation(self, now: datetime | None) -> None:
        """Records that the rows were current at `now`, which dates stalls and elapsed times."""
        self.observed_at, self.stalls = now, find_stalls(self, now) if now else {}

    def get_index(self, node: Node) -> int:
        return self._index_by_id[node.id]

    def get_children(self, node: Node) -> Sequence[Node]:
        return self._children.get(node.id, ())

    def get_parent(self, node: Node) -> Node | None:
        return self._parents[self._index_by_id[node.id]]

    def iterate_to_root(self, node: Node) -> Iterator[Node]:
        """Yields `node`, then its ancestors up to the root."""
        current: Node | None = node
        while current:
            yield current
            current = self.get_parent(current)

    def get_nearest_root(self, node: Node) -> Node:
        """Returns `node` if it is a run or workflow, else the one whose payload it works on."""
        return next(
            (ancestor for ancestor in self.iterate_to_root(node) if ancestor.is_root_kind),
            self.root,
        )

    def get_subtree_size(self, node: Node) -> int:
        totals = self._totals.get(node.id)
        return totals.size if totals else 1

    def get_subtree(self, node: Node) -> list[Node]:
        """Returns `node` and its descendants, in pre-order."""
        start = self.get_index(node)
        return self.nodes[start : start + self.get_subtree_size(node)]

    def iterate_with_depth(self, subtree_root: Node) -> Iterator[tuple[int, Node]]:
        """Yields the subtree in pre-order, with each node's depth below `subtree_root`."""
        subtree_end_indexes: list[int] = []
        for index, node in enumerate(self.get_subtree(subtree_root)):
            while subtree_end_indexes and subtree_end_indexes[-1] <= index:
                subtree_end_indexes.pop()
            yield len(subtree_end_indexes), node
            if totals := self._totals.get(node.id):
                subtree_end_indexes.append(index + totals.size)

    def get_model_calls(self, node: Node) -> Sequence[PromptRow]:
        """Returns the model calls that `node` itself owns, excluding its descendants' calls."""
        index = self._index_by_id[node.id]
        return self._calls[self._call_offsets[index] : self._call_offsets[index + 1]]

    def get_prompt_run(self, node: Node) -> PromptRow | None:
        """Returns the prompt run that `node` points at, whether or not `node` owns it."""
        return self.rows.prompts.get(node.log_id or "")

    def get_call_owner(self, node: Node) -> Node | None:
        """Returns the owner of the prompt run that `node` points at, if that is another node."""
        owner_id = self._shared_owner_ids.get(node.log_id or "", node.id)
        return None if owner_id == node.id else self[owner_id]

    def get_spend(self, node: Node) -> Spend:
        """Returns the cost and tokens of `node` and its descendants."""
        totals = self._totals.get(node.id)
        return (
            totals.spend
            if totals
            else sum_spend(self.get_model_calls(node), (), get_own_partial_reasons(node, self.rows))
        )

    def get_time_range(self, node: Node) -> tuple[datetime | None, datetime | None]:
        """Returns the min and max timestamp of `node` and its descendants."""
        totals = self._totals.get(node.id)
        if totals:
            return totals.min_timestamp, totals.max_timestamp
        return node.started or node.ended, node.ended or node.started

    def get_duration(self, node: Node) -> Duration:
        """Returns the duration of `node`, or a lower bound if its start or end is not stored."""
        if node.started and node.ended:
            return Duration.from_node(node)
        min_timestamp, max_timestamp = self.get_time_range(node)
        start, end = node.started or min_timestamp, node.ended or max_timestamp
        return Duration(end - start, True) if start and end and end > start else Duration(None)

    def get_elapsed(self, node: Node) -> Duration:
        """Returns `get_duration`, or for an active `node` the time from its start to `observed_at`.

        It depends on the clock, so it is for display, not for JSON or comparisons.
        """
        stall = self.stalls.get(node.id)
        now = None if stall and stall.reason is StallReason.RUN_ENDED else self.observed_at
        return Duration.from_active_node(node, now) or self.get_duration(node)

    def count_failures_below(self, node: Node) -> int:
        """Counts the failed descendants of `node` that have no failed descendants themselves."""
        totals = self._totals.get(node.id)
        return totals.failure_count if totals else 0

    def contains_failure(self, node: Node) -> bool:
        """Returns whether `node` or one of its descendants failed."""
        return node.has_failure or self.count_failures_below(node) > 0

    def is_root_failure(self, node: Node) -> bool:
        """Returns whether `node` failed and none of its descendants did."""
        return node.has_failure and not self.count_failures_below(node)

    def get_iterations(self, loop: Node) -> Sequence[Node]:
        """Returns the iterations of a `loop` task, or the child steps of a `loop` step."""
        children = self.get_children(loop) if loop.type == "loop" else ()
        if not children or children[-1].kind in _ITERATION_KINDS:  # other kinds are sorted last
            return children
        return [child for child in children if child.kind in _ITERATION_KINDS]

    def count_failed_iterations(self, loop: Node) -> int:
        iterations = self.get_iterations(loop)
        if iterations and len(iterations) == len(self.get_children(loop)):
            return self._totals[loop.id].failed_child_count
        return sum(node.status is Status.FAILED for node in iterations)

    def find_root_cause(self) -> Node | None:
        """Returns the node where a failure originated, by descending through failed children."""
        if not self.failed_nodes:
            return None
        node = self.root
        while self.count_failures_below(node):
            children = self.get_children(node)
            failed_children = (child for child in children if child.status is Status.FAILED)
            node = next(failed_children, None) or next(filter(self.contains_failure, children))
        return node

    def _flatten_nodes(self) -> None:
        self.nodes.append(self.root)
        self._parents.append(None)
        path = [(self.root, iterate_with_checkpoints(self.get_children(self.root)))]
        while path:
            parent, siblings = path[-1]
            for node in siblings:
                self.nodes.append(node)
                self._parents.append(parent)
                if node.id in self._children:
                    path.append((node, iterate_with_checkpoints(self._children[node.id])))
                    break
            else:
                path.pop()
            if len(path) > MAX_DEPTH:
                raise LimitExceededError(DEPTH_LIMIT_MESSAGE)

    def _index_calls(self, owner_ids: dict[str, str]) -> None:
        """Stores all calls in one list in pre-order: a list per node would use 10% more memory."""
        calls = [
            self.rows.prompts[prompt_id] for prompt_id in iterate_with_checkpoints(list(owner_ids))
        ]
        owner_indexes = [
            self._index_by_id[owner_id]
            for owner_id in iterate_with_checkpoints(list(owner_ids.values()))
        ]
        self._calls = [
            calls[index]
            for index in iterate_with_checkpoints(
                sorted(range(len(calls)), key=owner_indexes.__getitem__)
            )
        ]
        call_counts = [0] * len(self.nodes)
        for owner_index in iterate_with_checkpoints(owner_indexes):
            call_counts[owner_index] += 1
        self._call_offsets = array("I", accumulate(call_counts, initial=0))

    def _get_calls_in_range(self, start: int, end: int) -> list[PromptRow]:
        return self._calls[self._call_offsets[start] : self._call_offsets[end]]

    def _compute_totals(self, node: Node) -> _SubtreeTotals:
        """Sums the subtree of `node`. Leaves store no totals: they are many, and few are read."""
        calls, subtotals = [], []
        # The calls of consecutive leaves are read as one slice, from `leaf_start_index`.
        node_index = leaf_start_index = self.get_index(node)
        partial_reasons: set[PartialCostReason] = {*get_own_partial_reasons(node, self.rows)}
        timestamps = [node.started, node.ended]
        size, failed_child_count, failure_count = 1, 0, 0
        for child in iterate_with_checkpoints(self._children[node.id]):
            if has_failure := child.has_failure:
                failed_child_count += child.status is Status.FAILED
            if totals := self._totals.get(child.id):
                calls += self._get_calls_in_range(leaf_start_index, node_index + size)
                size += totals.size
                leaf_start_index = node_index + size
                failure_count += totals.failure_count or has_failure
                subtotals.append(totals.spend)
                timestamps += (totals.min_timestamp, totals.max_timestamp)
            else:
                size += 1
                failure_count += has_failure
                partial_reasons.update(get_own_partial_reasons(child, self.rows))
                timestamps += (child.started, child.ended)
        calls += self._get_calls_in_range(leaf_start_index, node_index + size)
        run_checkpoint()
        known_timestamps = list(filter(None, timestamps))
        return _SubtreeTotals(
            size,
            sum_spend(calls, subtotals, partial_reasons),
            min(known_timestamps, default=None),
            max(known_timestamps, default=None),
            failed_child_count,
            failure_count,
        )
