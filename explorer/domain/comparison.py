"""The results of comparing two runs. The left run is the baseline; a delta is right minus left."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from explorer.domain.messages import MessageType
from explorer.domain.node_factory import UNNAMED_ITERATION
from explorer.domain.nodes import LogKind, Node, NodeFlag, NodeKind
from explorer.domain.spend import Spend
from explorer.domain.transcript.prompts import SettingChange
from explorer.payloads.ignore_rules import NO_IGNORE_RULES, IgnoreRules


class NodePair(Struct, gc=False):
    """A node and its counterpart. `left` or `right` is None if only the other run has the node."""

    left: Node | None
    right: Node | None
    is_moved: bool  # a step that both runs executed, in a different order
    index: int  # in the alignment's pre-order list of pairs
    parent: "NodePair | None"
    depth: int
    end_index: int  # the index after the last descendant
    child_count: int = 0

    @property
    def node(self) -> Node:
        """The right node if there is one, otherwise the left node."""
        node = self.right or self.left
        assert node
        return node

    @property
    def differs_in_structure(self) -> bool:
        return self.is_moved or not (self.left and self.right) or self.differs_in_call

    @property
    def differs_in_call(self) -> bool:
        """Whether two iterations, which are paired by index, called different things."""
        left, right = self.left, self.right
        if not (left and right and left.kind is NodeKind.ITERATION and left.type and right.type):
            return False
        # A run's name often contains its request, and a missing log has no name.
        are_names_known = left.log_kind is not LogKind.AGENT and not any(
            NodeFlag.LOG_NOT_FOUND in node.flags or node.name == UNNAMED_ITERATION
            for node in (left, right)
        )
        return left.type != right.type or (are_names_known and left.name != right.name)

    @property
    def differs_in_status(self) -> bool:
        return bool(self.left and self.right and self.left.status_label != self.right.status_label)

    def iterate_to_root(self) -> Iterator["NodePair"]:
        """Yields this pair, then its ancestors."""
        pair: NodePair | None = self
        while pair:
            yield pair
            pair = pair.parent


class DivergenceAspect(StrEnum):
    STRUCTURE = "structure"
    STATUS = "status"
    VALUE = "value"
    FIELD = "field"  # a key that has a value in one run's payload, and none in the other's
    MODEL = "model"
    PROMPT = "prompt"  # the messages or other settings of a model call


class ComparisonFocus(StrEnum):
    """The difference that a comparison was opened to explain. A value may name an aspect."""

    MODEL = "model"
    PROMPT = "prompt"
    COST = "cost"


@dataclass(frozen=True)
class Divergence:
    """The first difference between two runs in one aspect."""

    aspect: DivergenceAspect
    node_pair: NodePair
    is_input: bool  # whether it is ordered at the node's start, as an input payload is
    pointer: str = ""
    is_left_only: bool = False  # for a field: whether the left run is the one that has it
    setting: SettingChange | None = None  # for a model or prompt
    message_type: MessageType | None = None  # for a prompt: of the first message that differs

    @property
    def is_in_tree(self) -> bool:
        return self.aspect in (DivergenceAspect.STRUCTURE, DivergenceAspect.STATUS)

    @property
    def is_in_payload(self) -> bool:
        return self.aspect in (DivergenceAspect.VALUE, DivergenceAspect.FIELD)

    @property
    def execution_order(self) -> tuple[int, ...]:
        """A sort key: a node's input, then its descendants, then its output and status."""
        pair = self.node_pair
        return (pair.index, 0) if self.is_input else (pair.end_index - 1, 1, -pair.depth)


class PayloadComparison(NamedTuple):
    divergences: tuple[Divergence, ...] = ()
    compared_count: int = 0
    unknown_count: int = 0  # skipped because a side is omitted, not recorded or over a limit
    prompt_divergences: tuple[Divergence, ...] = ()  # set once the payloads have been compared


class DurationDelta(NamedTuple):
    difference: timedelta | None  # None if either duration is unknown or partial
    has_duration: bool  # False if neither node took any time


class CostDelta(NamedTuple):
    # By currency. None if either cost is partial, and empty if neither node called a model.
    differences: dict[str, Decimal] | None

    @property
    def is_nonzero(self) -> bool:
        return bool(self.differences and any(self.differences.values()))


class SpendDelta(NamedTuple):
    """The totals of two runs whose costs are both complete, and differ."""

    cost: CostDelta
    cost_ratio: Decimal | None  # None unless both use one currency and the left cost is not zero
    left: Spend
    right: Spend


class ComparedPair(NamedTuple):
    node_pair: NodePair
    duration_delta: DurationDelta
    cost_delta: CostDelta


class RunComparison(NamedTuple):
    pairs: list[ComparedPair]
    divergences: list[Divergence]  # of the trees and the payloads, in execution order
    payloads: PayloadComparison
    spend_delta: SpendDelta | None
    ignore_rules: IgnoreRules = NO_IGNORE_RULES
