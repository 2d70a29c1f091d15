"""Cost and tokens. `AIPromptRun.Cost` is the only stored amount that can be summed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import Enum, auto

from msgspec import Struct

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import LogKind, Node, NodeFlag, NodeKind
from explorer.domain.retries import may_have_unlinked_calls
from explorer.domain.rows import PromptRow, TaskRow, TreeRows
from explorer.domain.status import Status

DEFAULT_CURRENCY = "USD"  # of a cost that is stored without one


class PartialCostReason(Enum):
    """A reason why a total is only a lower bound."""

    UNPRICED = auto()
    NOT_FOUND = auto()
    NO_POINTER = auto()
    RUNNING = auto()
    NO_ITERATIONS = auto()
    RETRIED = auto()
    UNREADABLE = auto()


_PARTIAL_REASON_BY_FLAG = {
    NodeFlag.GRAPH_NOT_FOUND: PartialCostReason.NOT_FOUND,
    NodeFlag.NO_MODEL_LOG: PartialCostReason.NO_POINTER,
    NodeFlag.NO_ITERATIONS: PartialCostReason.NO_ITERATIONS,
}
_NO_REASONS: frozenset[PartialCostReason] = frozenset()
_OWNER_KINDS_BY_PRIORITY = (NodeKind.ITERATION, NodeKind.TASK, NodeKind.STEP)


class Spend(Struct, frozen=True, gc=False):
    """The cost and tokens of a set of model calls. A token count is None if no call has one."""

    cost: dict[str, Decimal]  # by currency; empty where nothing is priced
    call_count: int
    unpriced_call_count: int
    uncounted_call_count: int  # calls without token counts
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    partial_reasons: frozenset[PartialCostReason]

    @property
    def is_partial(self) -> bool:
        return bool(self.partial_reasons)

    @property
    def is_cost_unknown(self) -> bool:
        return self.is_partial and not self.cost

    @property
    def are_tokens_unknown(self) -> bool:
        return self.total_tokens is None and self.are_tokens_partial

    @property
    def total_tokens(self) -> int | None:
        """Input plus output tokens, excluding cache tokens."""
        return _add_optional(self.input_tokens, self.output_tokens)

    @property
    def are_tokens_partial(self) -> bool:
        return bool(
            self.uncounted_call_count or len(self.partial_reasons) > bool(self.unpriced_call_count)
        )


def sum_spend(
    calls: Sequence[PromptRow],
    subtotals: Sequence[Spend] = (),
    partial_reasons: Iterable[PartialCostReason] = (),
) -> Spend:
    """Returns the sum of `calls` and `subtotals`, with `partial_reasons` added to their own."""
    if len(calls) == 1 and not (subtotals or partial_reasons):  # most leaves
        call = calls[0]
        if not (call.cost is None or call.input_tokens is None or call.output_tokens is None):
            return Spend(
                {call.currency or DEFAULT_CURRENCY: 0 + call.cost}, 1, 0, 0, call.input_tokens,
                call.output_tokens, call.cache_read_tokens, call.cache_write_tokens, _NO_REASONS,
            )  # fmt: skip
    cost: dict[str, Decimal] = {}
    call_count, unpriced_call_count, uncounted_call_count = len(calls), 0, 0
    all_reasons = frozenset(partial_reasons)
    for call in calls:
        if call.cost is None:
            unpriced_call_count += not call.is_unbilled
        else:
            currency = call.currency or DEFAULT_CURRENCY
            cost[currency] = cost.get(currency, 0) + call.cost
        if call.input_tokens is None or call.output_tokens is None:
            uncounted_call_count += not call.is_unbilled
    for subtotal in subtotals:
        for currency, amount in subtotal.cost.items():
            cost[currency] = cost.get(currency, 0) + amount
        call_count += subtotal.call_count
        unpriced_call_count += subtotal.unpriced_call_count
        uncounted_call_count += subtotal.uncounted_call_count
        all_reasons |= subtotal.partial_reasons
    input_tokens = output_tokens = cache_read_tokens = cache_write_tokens = None
    token_sources: list[PromptRow | Spend] = [*calls, *subtotals]
    for source in token_sources:
        input_tokens = _add_optional(input_tokens, source.input_tokens)
        output_tokens = _add_optional(output_tokens, source.output_tokens)
        cache_read_tokens = _add_optional(cache_read_tokens, source.cache_read_tokens)
        cache_write_tokens = _add_optional(cache_write_tokens, source.cache_write_tokens)
    return Spend(
        dict(sorted(cost.items())) if len(cost) > 1 else cost,
        call_count,
        unpriced_call_count,
        uncounted_call_count,
        input_tokens,
        output_tokens,
        cache_read_tokens,
        cache_write_tokens,
        all_reasons | {PartialCostReason.UNPRICED} if unpriced_call_count else all_reasons,
    )


def get_prompt_run_ids(node: Node) -> tuple[str, ...]:
    """Returns the IDs of the prompt runs that `node` points at, including earlier attempts."""
    if isinstance(node.row, TaskRow) and node.kind is NodeKind.TASK:
        configuration = node.row.configuration
        latest_ids = (configuration.prompt_run_id,) if configuration.prompt_run_id else ()
        return latest_ids + configuration.attempt_prompt_run_ids
    return (node.log_id,) if node.log_id and node.log_kind is LogKind.PROMPT else ()


def get_own_partial_reasons(node: Node, rows: TreeRows) -> list[PartialCostReason]:
    """Returns why the cost of `node` itself is partial, except for unpriced calls."""
    reasons = [PartialCostReason.RUNNING] if node.status is Status.RUNNING else []
    for flag in node.flags:
        if flag is NodeFlag.LOG_NOT_FOUND and node.log_kind is not LogKind.ACTION:
            reasons.append(PartialCostReason.NOT_FOUND)
        elif flag is NodeFlag.UNREADABLE and node.kind is not NodeKind.STEP:
            reasons.append(PartialCostReason.UNREADABLE)
        elif flag in _PARTIAL_REASON_BY_FLAG:
            reasons.append(_PARTIAL_REASON_BY_FLAG[flag])
    if isinstance(node.row, TaskRow) and node.kind is NodeKind.TASK:
        run_ids = filter(None, (node.row.run_id, *node.row.configuration.attempt_agent_run_ids))
        if not (
            rows.runs.keys() >= {*run_ids} and rows.prompts.keys() >= {*get_prompt_run_ids(node)}
        ):
            reasons.append(PartialCostReason.NOT_FOUND)
        follows_retry = NodeFlag.RETRIED in node.flags or NodeFlag.AFTER_RETRY in node.flags
        if follows_retry and may_have_unlinked_calls(node.row):
            reasons.append(PartialCostReason.RETRIED)
    return reasons


def assign_calls(
    nodes: Sequence[Node], prompts: dict[str, PromptRow]
) -> tuple[dict[str, str], dict[str, str]]:
    """Assigns each of `prompts` to exactly one of `nodes`, its owner.

    Returns two maps from prompt run ID to owner ID: for the prompt runs that several nodes point
    at, and for the prompt runs that count towards the cost.
    """
    nodes_by_kind: dict[NodeKind, list[Node]] = defaultdict(list)
    for node in iterate_with_checkpoints(nodes):
        nodes_by_kind[node.kind].append(node)
    owner_ids: dict[str, str] = {}
    shared_owner_ids: dict[str, str] = {}
    for kind in _OWNER_KINDS_BY_PRIORITY:
        for node in iterate_with_checkpoints(nodes_by_kind[kind]):
            for prompt_id in get_prompt_run_ids(node):
                if prompt_id in prompts and owner_ids.setdefault(prompt_id, node.id) != node.id:
                    shared_owner_ids[prompt_id] = owner_ids[prompt_id]

    children_by_parent_id: dict[str, list[PromptRow]] = defaultdict(list)
    for row in prompts.values():
        if row.parent_id:
            children_by_parent_id[row.parent_id].append(row)
    parent_ids = [prompt_id for prompt_id in children_by_parent_id if prompt_id in owner_ids]
    for parent_id in parent_ids:  # a queue: the loop appends to it
        for child in children_by_parent_id.get(parent_id, ()):
            if child.id not in owner_ids:
                owner_ids[child.id] = owner_ids[parent_id]
                parent_ids.append(child.id)

    for parent_id in find_parallel_parent_ids(prompts.values()):
        owner_ids.pop(parent_id, None)
    return shared_owner_ids, owner_ids


def find_parallel_parent_ids(prompts: Iterable[PromptRow]) -> set[str]:
    """Returns the IDs of the rows that store sums of `prompts`, and are not calls themselves."""
    return {row.parent_id for row in prompts if row.parent_id and row.run_type == "ParallelChild"}


def _add_optional(total: int | None, count: int | None) -> int | None:
    return total if count is None else count + (total or 0)
