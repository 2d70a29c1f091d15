"""The content of a transcript's items, and the summaries of tree rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.domain.human_requests import HumanRequest
from explorer.domain.nodes import Node
from explorer.domain.rejections import Rejection
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.header import Answer, Origin, Request
from explorer.domain.transcript.outline import TranscriptItem
from explorer.domain.tree import Tree
from explorer.payloads.diff.changes import ChangeCounts, ChangeKind


class Parameter(NamedTuple):
    name: str
    value: Any  # parsed JSON
    is_redacted: bool = False  # MJ did not log the value


class Decision(NamedTuple):
    step: str  # as stored: Actions, Sub-Agent, Success, Chat, Retry, ...
    targets: tuple[str, ...] = ()  # the names of the actions or sub-agents
    is_proposal: bool = False  # the model's, because MJ's validated decision is not stored


@dataclass(frozen=True)
class ModelReply:
    model: str | None
    reasoning: str | None = None
    message: str | None = None
    output: str | None = None  # the whole `Result`, unless it is an agent's structured reply
    decision: Decision | None = None
    rejections: tuple[Rejection, ...] = ()
    gap: ContentGap | None = None  # why there is no `Result`


@dataclass(frozen=True)
class ActionCall:
    name: str
    parameters: tuple[Parameter, ...] = ()
    outputs: tuple[Parameter, ...] = ()
    result_code: str | None = None
    message: str | None = None
    gap: ContentGap | None = None  # why the parameters are unknown


@dataclass(frozen=True)
class SubAgentCall:
    name: str
    message: str | None = None  # None if the run is in the tree, where it has a request item
    rejections: tuple[Rejection, ...] = ()


@dataclass(frozen=True)
class HumanInput:
    requests: tuple[HumanRequest, ...]
    gap: ContentGap | None = None


class ValueChange(NamedTuple):
    pointer: str
    kind: ChangeKind
    before: str | None  # JSON text
    after: str | None


class PayloadChange(NamedTuple):
    counts: ChangeCounts
    values: tuple[ValueChange, ...] = ()  # the first changes, if both sides are JSON


EntryContent = Request | Answer | ModelReply | ActionCall | SubAgentCall | HumanInput | None


class TranscriptEntry(NamedTuple):
    item: TranscriptItem
    content: EntryContent
    payload_change: PayloadChange | None = None  # None if unknown or not applicable


class Transcript(NamedTuple):
    tree: Tree
    root: Node
    origin: Origin
    entries: Iterator[TranscriptEntry]  # fetched as it is iterated, so once and in a job


class CallSummary(NamedTuple):
    name: str
    parameter: Parameter | None = None  # the main one; a long value is clipped
    has_more_parameters: bool = False
    result: str | None = None  # clipped
    outputs: tuple[Parameter, ...] = ()  # replace a `result` that is boilerplate


class RowSummary(NamedTuple):
    """What a turn or an action did. An action has one call and no `turn_number`."""

    node: Node
    turn_number: int | None = None
    calls: tuple[CallSummary, ...] = ()  # the first calls
    call_count: int = 0
    decision: Decision | None = None  # read only for a turn without calls
