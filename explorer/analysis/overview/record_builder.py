"""Converts trees to the index records of one day, by the trees' own cost and failure rules."""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from explorer.common.text import escape_control_characters, format_single_line
from explorer.domain.failure_fingerprint import compute_failure_fingerprint
from explorer.domain.nodes import Node, NodeFlag, NodeKind
from explorer.domain.overview.filters import NO_NAME
from explorer.domain.overview.periods import UNIX_EPOCH, Period
from explorer.domain.overview.records import (
    ActionRecord,
    CallRecord,
    FailureRecord,
    Record,
    RootRow,
    RunRecord,
    TreeBatch,
)
from explorer.domain.root_failures import find_error
from explorer.domain.rows import PromptRow, RunRow, TaskRow
from explorer.domain.spend import DEFAULT_CURRENCY, PartialCostReason
from explorer.domain.stalls import StallReason, find_stalls
from explorer.domain.status import UNSTARTED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.presentation.masking import Masker, mask_patterns

MAX_ERROR_LENGTH = 2_000
_MILLISECOND = timedelta(milliseconds=1)
_UNIX_SECONDS = range(2**33)  # until the year 2242
# The first fields of a `CallRecord`.
_Owner = tuple[str | None, str | None, str | None, str | None, str | None]


class RecordBuilder:
    """Builds the records of `day`. A call, action or failure that two trees reach counts once."""

    def __init__(self, day: Period) -> None:
        self._day = day
        self.recorded_ids: set[str] = set()  # of model calls, action nodes and failed nodes
        self.used_names: dict[str, str | None] = {}  # by row ID; None if the row was not found
        self.timestamps: set[datetime] = set()  # of the trees' rows outside `day`
        self._batch = TreeBatch([], {})

    def build_records(
        self,
        batch: TreeBatch,
        finding_codes: dict[str, list[str]],
        error_maskers: dict[str, Masker],
    ) -> Iterator[Record]:
        """Yields the calls made on the day, and the other records of runs that started on it.

        Both mappings are by root ID. The errors of a tree without a masker are masked by pattern.
        """
        self._batch = batch
        for root, tree in batch.trees:
            masker = error_maskers.get(root.id)
            mask_error = masker.mask_text if masker else mask_patterns
            yield from self._build_tree_records(root, tree, finding_codes[root.id], mask_error)
            self._add_timestamps(tree)

    def build_unlinked_calls(
        self, calls: Iterable[PromptRow], names: dict[str | None, str]
    ) -> Iterator[CallRecord]:
        self._batch = TreeBatch([], names)
        for call in calls:
            if self._claim_call(call):
                yield self._build_call(call, (None, None, None, None, None))

    def _build_tree_records(
        self, root: RootRow, tree: Tree, finding_codes: list[str], mask_error: Callable[[str], str]
    ) -> Iterator[Record]:
        agent, user = self._get_agent_name(tree.root), self._get_name(root.user_id)
        run_fields = (root.id, agent, user, root.timestamp)
        is_carried_over = root.timestamp not in self._day
        model_counts: Counter[str] = Counter()
        prompts: set[str] = set()
        action_names: dict[str, str] = {}
        for node, owner_agent in self._iterate_with_agents(tree):
            for call in tree.get_model_calls(node):
                model_counts[self._get_name(call.model_id)] += 1
                prompts.add(self._get_name(call.prompt_id))
                if self._claim_call(call):
                    yield self._build_call(call, (root.id, node.id, agent, owner_agent, user))
            if node.type == "action" and node.status not in UNSTARTED_STATUSES:
                action_names[node.id] = name = self._get_action_name(tree, node)
                if not is_carried_over and self._claim_id(f"action {node.id}"):
                    duration_ms = _get_duration_ms(node.started, node.ended)
                    yield ActionRecord(*run_fields, name, duration_ms, node.has_failure)
        failures = {
            node.id: FailureRecord(
                *run_fields,
                node.id,
                _mask_name(node.name),
                node.ended or node.started or root.timestamp,
                action_names.get(node.id),
                *_classify_error(mask_error(find_error(tree, node))[:MAX_ERROR_LENGTH]),
            )
            for node in filter(tree.is_root_failure, tree.failed_nodes)
        }
        if not is_carried_over:
            yield from (failure for key, failure in failures.items() if self._claim_id(key))
        spend, duration = tree.get_spend(tree.root), tree.get_duration(tree.root)
        if self._batch.is_truncated:
            spend = replace(spend, partial_reasons=frozenset({PartialCostReason.UNREADABLE}))
        root_cause = tree.find_root_cause()
        yield RunRecord(
            id=root.id,
            kind=tree.root.kind,
            name=_mask_name(tree.root.name),
            agent=agent,
            user=user,
            status=tree.root.status,
            status_label=tree.root.status_label,
            started=root.timestamp,
            has_start_time=tree.root.started is not None,
            ended=tree.root.ended,
            duration_ms=None if duration.elapsed is None else duration.elapsed / _MILLISECOND,
            is_duration_partial=duration.is_partial,
            spend=spend,
            cost_sort_key=None if spend.is_cost_unknown else float(sum(spend.cost.values())),
            partial_reason_bits=sum(1 << reason.value for reason in spend.partial_reasons),
            has_unpriced_calls=spend.unpriced_call_count > 0,
            failure_count=len(failures),
            inner_failure_count=tree.count_failures_below(tree.root),
            failed_node_id=root_cause.id if root_cause else None,
            error=failures[root_cause.id].error if root_cause else None,
            is_waiting=any(node.status is Status.WAITING for node in tree.unfinished_nodes),
            stall_time=_find_stall_time(tree),
            main_model=max(model_counts, key=model_counts.__getitem__, default=NO_NAME),
            models=list(model_counts),
            prompts=sorted(prompts),
            actions=sorted(set(action_names.values())),
            failure_groups=sorted({failure.failure_group for failure in failures.values()}),
            finding_codes=finding_codes,
            is_carried_over=is_carried_over,
        )

    def _iterate_with_agents(self, tree: Tree) -> Iterator[tuple[Node, str]]:
        """Yields each node with the agent name of its nearest run or workflow."""
        agents: dict[str, str] = {}
        for node in tree.nodes:
            parent = None if node.is_root_kind else tree.get_parent(node)
            agents[node.id] = agent = agents[parent.id] if parent else self._get_agent_name(node)
            yield node, agent

    def _claim_call(self, call: PromptRow) -> bool:
        return bool(call.started and call.started in self._day and self._claim_id(call.id))

    def _claim_id(self, key: str) -> bool:
        """Returns whether `key` has no record yet, and marks it as recorded."""
        is_new = key not in self.recorded_ids
        self.recorded_ids.add(key)
        return is_new

    def _build_call(self, call: PromptRow, owner: _Owner) -> CallRecord:
        assert call.started
        return CallRecord(
            *owner,
            call.started,
            _get_duration_ms(call.started, call.ended),
            self._get_name(call.model_id),
            self._get_name(call.prompt_id),
            call.cost,
            call.currency or DEFAULT_CURRENCY,
            call.cost is None and not call.is_unbilled,
            (call.input_tokens is None or call.output_tokens is None) and not call.is_unbilled,
            call.error is not None,
            call.input_tokens,
            call.output_tokens,
            call.cache_read_tokens,
            call.cache_write_tokens,
        )

    def _get_name(self, row_id: str | None) -> str:
        """Returns the name of `row_id`, or the ID itself if its row cannot be read."""
        if not row_id:
            return NO_NAME
        self.used_names[row_id] = name = self._batch.names.get(row_id)
        return name or row_id

    def _get_agent_name(self, root: Node) -> str:
        row = root.row
        return self._get_name(row.agent_id) if isinstance(row, RunRow) else _mask_name(root.name)

    def _get_action_name(self, tree: Tree, node: Node) -> str:
        """Falls back on the step's or task's own `ActionID`, because logs may be purged."""
        if log := tree.rows.actions.get(node.log_id or ""):
            return self._get_name(log.action_id)
        owner = (tree.get_parent(node) if node.kind is NodeKind.ITERATION else None) or node
        if isinstance(owner.row, TaskRow):
            return self._get_name(owner.row.action_id)
        return self._get_name(self._batch.action_ids.get(node.id))

    def _add_timestamps(self, tree: Tree) -> None:
        rows, creation_times = tree.rows, self._batch.creation_times
        timestamps = [
            row.started or creation_times.get(row.id)
            for table in (rows.runs, rows.tasks, rows.prompts, rows.actions)
            for row in table.values()
        ]
        for node in tree.nodes:
            if node.flags and NodeFlag.LOG_NOT_FOUND in node.flags:  # it may be saved later
                timestamps += (node.started, node.ended)
        since, until = self._day.since, self._day.until
        self.timestamps.update(time for time in timestamps if time and not since <= time < until)


def _find_stall_time(tree: Tree) -> datetime | None:
    """Returns the first second at which part of `tree` is stalled if no row changes, or None."""

    def is_stalled(seconds: int) -> bool:
        stalls = find_stalls(tree, UNIX_EPOCH + timedelta(seconds=seconds)).values()
        return any(stall.reason is not StallReason.RUN_ENDED for stall in stalls)

    if not (tree.is_unfinished and is_stalled(_UNIX_SECONDS[-1])):
        return None
    return UNIX_EPOCH + timedelta(seconds=bisect_left(_UNIX_SECONDS, True, key=is_stalled))


@lru_cache(maxsize=2_000)
def _classify_error(error: str) -> tuple[str, str, str]:
    """Returns the failure group's key, the fingerprint, and the text of the masked `error`."""
    error = escape_control_characters(error)
    fingerprint = compute_failure_fingerprint(error)
    return hashlib.sha256(fingerprint.encode()).hexdigest()[:16], fingerprint, error


@lru_cache(maxsize=2_000)
def _mask_name(name: str) -> str:
    return format_single_line(mask_patterns(name))


def _get_duration_ms(started: datetime | None, ended: datetime | None) -> float | None:
    return (ended - started) / _MILLISECOND if started and ended else None
