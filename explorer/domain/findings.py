"""What the diagnosis of a run reports: findings, their evidence, and the checks not made."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from explorer.domain.finding_codes import FindingCode
from explorer.domain.loop_limits import LoopCounts
from explorer.domain.nodes import Node
from explorer.domain.rejections import Rejection
from explorer.domain.root_failures import RootFailure
from explorer.domain.spend import Spend
from explorer.domain.stalls import Stall
from explorer.domain.task_explanation import TaskExplanation
from explorer.domain.transcript.gaps import ContentGap


class Severity(StrEnum):
    """In descending order."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class WatchdogFailure(NamedTuple):
    error: str


class IterationErrors(NamedTuple):
    """The failed iterations of a loop that have one failure fingerprint."""

    iteration_count: int
    example_numbers: tuple[int, ...]  # 1-based; an iteration without a valid index has none
    example_error: str | None  # of the first example


class FailedIterations(NamedTuple):
    failed_count: int
    iteration_count: int
    error_groups: tuple[IterationErrors, ...]  # the largest, in descending order


class LimitKind(StrEnum):
    """In the order of `AgentLimits`. The values are MJ's terms in an `ErrorMessage`."""

    COST = "cost"
    TOKEN = "token"
    ITERATION = "iteration"
    TIME = "time"


class LimitUsage(NamedTuple):
    kind: LimitKind
    used: Decimal | int | float
    limit: Decimal | int


class LimitBreach(NamedTuple):
    kind: LimitKind
    error: str  # names the limit that was in force


class FailedSource(NamedTuple):
    name: str | None
    error: str | None


class Endpoint(NamedTuple):
    """The names of a model and its vendor, else their IDs. None is unknown."""

    model: str | None
    vendor: str | None


class Failover(NamedTuple):
    first: Endpoint
    last: Endpoint
    error: str | None


class CacheMiss(NamedTuple):
    input_tokens: int


class Truncation(NamedTuple):
    finish_reason: str | None  # None if only the output tokens show it
    output_tokens: int | None


class RepeatedCall(NamedTuple):
    action_name: str
    input_data: str  # whole, so that masking finds the action's redacted parameters


class DropKind(Enum):
    REMOVED = auto()
    COMPACTED = auto()
    TRIMMED = auto()  # to fit the context window
    RECOVERY = auto()  # the context window overflowed
    SUMMARIZED = auto()  # the conversation's earlier runs


class ContextDrop(NamedTuple):
    kind: DropKind
    message_count: int = 0
    character_count: int | None = None  # before the drop; None if unknown


Evidence = (
    Stall
    | WatchdogFailure
    | FailedIterations
    | LoopCounts
    | Rejection
    | LimitUsage
    | LimitBreach
    | FailedSource
    | Failover
    | CacheMiss
    | Truncation
    | RepeatedCall
    | ContextDrop
)


@dataclass(frozen=True)
class Occurrence:
    severity: Severity
    nodes: tuple[Node, ...]  # whose rows hold `evidence`, in tree order
    evidence: Evidence
    wasted: Spend | None = None  # None if it is unknown or not applicable


@dataclass(frozen=True)
class Finding:
    """All the occurrences of one rule in a run."""

    code: FindingCode
    severity: Severity  # the highest of `occurrences`
    nodes: tuple[Node, ...]  # in tree order
    occurrences: tuple[Occurrence, ...]
    wasted: Spend | None


@dataclass(frozen=True)
class SkippedCheck:
    """The rule `code` could not check `nodes`, so it is unknown whether they have the finding."""

    code: FindingCode
    reason: ContentGap
    nodes: tuple[Node, ...]


class ExplainedNode(NamedTuple):
    node: Node
    explanation: TaskExplanation


@dataclass(frozen=True)
class Diagnosis:
    root: Node
    findings: list[Finding]  # most severe first
    skipped_checks: list[SkippedCheck]
    explained_nodes: list[ExplainedNode]
    unexplained_node_count: int  # past the limit on `explained_nodes`
    failures: list[RootFailure]  # distinct errors first
    failure_count: int  # including those past the limit on `failures`


def sort_findings(findings: list[Finding]) -> list[Finding]:
    """Returns `findings` with the most severe first, and otherwise in the same order."""
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))
