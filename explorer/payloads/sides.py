"""A payload pair and its two sides, each with a value or the reason why it has none."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec import Raw

from explorer.common.errors import LimitExceededError
from explorer.payloads.compact_text import CompactText
from explorer.payloads.ignore_rules import NO_IGNORE_RULES, IgnoreRules
from explorer.payloads.missing_reasons import (
    INACCESSIBLE_REASONS,
    NOT_APPLICABLE_REASONS,
    MissingReason,
)
from explorer.payloads.recovery_sources import RecoverySource, RejectedCopy
from explorer.payloads.values import InvalidJsonError, parse_json


class SideState(StrEnum):
    RECORDED = "recorded"
    MISSING = "missing"
    TEXT = "text"  # recorded, but not JSON
    OMITTED = "omitted"  # MemberJunction stored a marker instead of the value


class Contribution(StrEnum):
    """Marks the output of a parallel sub-agent step, which is not the parent's complete payload."""

    RETURNED = "returned"
    DISCARDED = "discarded"  # the step failed, so MemberJunction did not merge it


class SideName(StrEnum):
    BEFORE = "before"
    AFTER = "after"


class _OmittedMarker(msgspec.Struct):
    reason: Any = msgspec.field(default=msgspec.UNSET, name="__omitted")
    size: Any = msgspec.field(default=None, name="__bytes")
    limit: Any = msgspec.field(default=None, name="__limit")


@dataclass(frozen=True)
class PayloadSide:
    label: str
    state: SideState
    # None unless the state is `recorded` or `text`.
    text: CompactText = CompactText()  # noqa: RUF009 (a descriptor)
    reason: Any = None  # a marker's `__omitted`, as stored
    size: int | None = None
    limit: int | None = None
    missing_reason: MissingReason | None = None  # set if the state is `missing`
    source_step_id: str = ""  # for `MissingReason.SOURCE_STEP_NOT_FOUND`
    contribution: Contribution | None = None
    source: RecoverySource | None = None  # set if the value was recovered
    rejected_copies: tuple[RejectedCopy, ...] = ()  # set if it stayed omitted after a recovery
    exceeds_limit: bool = False  # a parser limit stopped validation, so `text` may not be JSON
    if TYPE_CHECKING:  # set with `text`
        stored_text: str | bytes | None = field(init=False)
        character_count: int = field(init=False)

    @classmethod
    def from_stored(
        cls,
        label: str,
        text: str | None,
        *,
        may_be_omitted: bool = False,
        source: RecoverySource | None = None,
    ) -> Self:
        """Creates a side from stored `text`. `may_be_omitted` is true for iterations only."""
        if text is None:
            return cls.create_missing(label)
        side = cls(label, SideState.RECORDED, text, source=source)
        stored = side.stored_text or ""
        try:
            is_object = memoryview(parse_json(stored, Raw))[0] == ord("{")
            marker = (
                parse_json(stored, _OmittedMarker)
                if may_be_omitted and is_object
                else _OmittedMarker()
            )
        except InvalidJsonError:
            return cls(label, SideState.TEXT, text, source=source)
        except LimitExceededError:  # the diff names the limit, and the raw value can still be saved
            return replace(side, exceeds_limit=True)
        if marker.reason is msgspec.UNSET:
            return side
        size, limit = (
            value if type(value) is int else None for value in (marker.size, marker.limit)
        )
        return cls(label, SideState.OMITTED, reason=marker.reason, size=size, limit=limit)

    @classmethod
    def create_missing(
        cls, label: str, reason: MissingReason = MissingReason.NOT_STORED, source_step_id: str = ""
    ) -> Self:
        return cls(label, SideState.MISSING, missing_reason=reason, source_step_id=source_step_id)

    def has_same_missing_reason(self, other: "PayloadSide") -> bool:
        return (
            self.missing_reason is not None
            and self.missing_reason is other.missing_reason
            and self.source_step_id == other.source_step_id
        )

    @property
    def is_unavailable(self) -> bool:
        """Whether a value may have existed but cannot be read, as opposed to never being stored."""
        return self.state is SideState.OMITTED or self.missing_reason in INACCESSIBLE_REASONS


@dataclass(frozen=True)
class NodeDetails:
    """The formatted values that an export lists for a node. An unknown value is empty."""

    status: str = ""
    started: str = ""
    duration: str = ""
    error: str = ""
    database: str = ""  # not in JSON, which does not depend on the source


@dataclass(frozen=True)
class BaselineNode:
    """In a diff of two nodes, the node that supplies the first side."""

    node_id: str
    node_name: str
    run_id: str
    run_name: str
    details: NodeDetails


@dataclass(frozen=True)
class WorkflowLink:
    id: str
    name: str
    is_found: bool = True


@dataclass(frozen=True)
class PayloadOrigin:
    """The session and node that a pair was loaded from, which masking needs."""

    session_key: int
    node_id: str
    is_masked: bool  # the session reads a masked run file


@dataclass(frozen=True)
class PayloadPair:
    before: PayloadSide
    after: PayloadSide
    run_id: str = ""
    run_name: str = ""
    node_id: str = ""
    node_name: str = ""
    submitter_id: str = ""  # where the run is a workflow, the agent run that submitted it
    submitter_name: str = ""
    details: NodeDetails = NodeDetails()
    baseline: BaselineNode | None = None
    workflows: tuple[WorkflowLink, ...] = ()  # those that the node submitted, or the node itself
    heading: str = ""  # displayed instead of the side labels, which can be long
    origins: tuple[PayloadOrigin, ...] = field(default=(), compare=False)  # two for two nodes
    masked_count: int = 0  # set for an export
    has_unknown_values: bool = False  # masked values from two sources, which cannot be compared
    is_iteration: bool = False  # the sides are two documents, not two states of one payload
    ignore_rules: IgnoreRules = NO_IGNORE_RULES

    @property
    def sides(self) -> tuple[PayloadSide, PayloadSide]:
        return self.before, self.after

    @property
    def is_json(self) -> bool:
        """Whether both sides are recorded JSON, so that a patch exists."""
        return self.before.state is self.after.state is SideState.RECORDED

    @property
    def is_comparable(self) -> bool:
        """Whether both sides have a value, JSON or not."""
        return self.before.stored_text is not None and self.after.stored_text is not None

    @property
    def is_applicable(self) -> bool:
        """False for a node of a type that has no payload."""
        return not all(side.missing_reason in NOT_APPLICABLE_REASONS for side in self.sides)

    @property
    def character_count(self) -> int:
        return self.before.character_count + self.after.character_count
