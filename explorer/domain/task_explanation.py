"""The typed reasons why a task did not run or a node has not finished."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from explorer.domain.human_requests import HumanRequest
from explorer.domain.nodes import Node
from explorer.domain.out_of_range import OutOfRangeTime
from explorer.domain.workflows import Assignment, Edge

MAX_NAMED_NODES = 3  # per reason; the remaining nodes are only counted


class ReasonKind(Enum):
    """The kind of a `Reason`. Each comment names the fields that the kind sets."""

    WORKFLOW_WAITING = auto()  # node: the workflow; nodes: the tasks that it waits for
    WORKFLOW_FINISHED = auto()  # node: the workflow
    WORKFLOW_PAUSED = auto()  # message: the stored pause reason, if any
    EARLY_FINISH = auto()  # message: from the workflow's output, if any
    POSSIBLE_EARLY_FINISH = auto()  # message: from the workflow's output
    ALTERNATIVE_TAKEN = auto()  # node: the branch source; nodes: the one task that was taken
    ALTERNATIVES_NOT_SKIPPED = auto()  # node: the branch source; nodes
    ALL_BRANCHES_SKIPPED = auto()  # node: the branch source; count: its branches
    CONDITIONAL_EDGE = auto()  # node: the edge source
    UPSTREAM_SKIPPED = auto()  # nodes: the first task of each skipped branch
    UPSTREAM_FAILURE = auto()  # node: a failed or cancelled task
    MORE_UPSTREAM_FAILURES = auto()  # nodes
    BLOCKED_BY_DEPENDENCIES = auto()  # nodes
    WAITING_FOR_DEPENDENCIES = auto()  # nodes
    WAITING_FOR_INDIRECT_DEPENDENCIES = auto()  # nodes
    DEPENDENCY_CYCLE = auto()
    DANGLING_DEPENDENCIES = auto()  # count
    DEPENDENCIES_UNREADABLE = auto()
    NOT_STARTED = auto()
    NOT_STARTED_WITH_CONDITION = auto()
    REQUESTS_UNREADABLE = auto()
    NO_REQUEST = auto()
    UNKNOWN = auto()  # node: the task


@dataclass(frozen=True)
class Reason:
    kind: ReasonKind
    node: Node | None = None
    nodes: Sequence[Node] = ()
    count: int = 0
    message: str | None = None  # stored text, verbatim


class Deadline(NamedTuple):
    timestamp: datetime | OutOfRangeTime
    overdue_by: timedelta | None  # None if it is in the future or there is no current time


@dataclass(frozen=True)
class AssignmentReason:
    """`task` is waiting for its assignee, has a due date, or both."""

    task: Node
    is_explained_node: bool
    assignment: Assignment
    due: Deadline | None


@dataclass(frozen=True)
class ExpiredClaim:
    task: Node
    expiry: Deadline


@dataclass(frozen=True)
class StaleHeartbeat:
    run: Node
    last_heartbeat: Deadline


# A `HumanRequest` is the latest request of a waiting `Human` task.
TaskReason = Reason | AssignmentReason | ExpiredClaim | StaleHeartbeat | HumanRequest


class ValueSource(Enum):
    TASK_OUTPUT = auto()
    WORKFLOW_INPUT = auto()


class ValueState(Enum):
    """The result of resolving one path of a condition."""

    FOUND = auto()
    NOT_FOUND = auto()
    LIST_LENGTH = auto()
    STRING_LENGTH = auto()
    SOURCE_NOT_RECORDED = auto()
    SOURCE_INVALID = auto()
    TASK_ERROR = auto()  # the path reads the error of the edge's source task
    TASK_STATUS = auto()  # the path reads the status of the edge's source task
    NOT_RESOLVED = auto()


class ReferencedValue(NamedTuple):
    expression: str  # as spelled in the condition
    state: ValueState
    source: ValueSource | None = None
    json_text: str = ""  # set for `FOUND`
    length: int = 0  # set for `LIST_LENGTH` and `STRING_LENGTH`


class MissingValuesReason(Enum):
    STRUCTURE_ONLY = auto()
    SOURCE_NOT_RUN = auto()


class EdgeCondition(NamedTuple):
    """A conditional or exclusive edge, with the stored values that its condition references."""

    edge: Edge
    source: Node
    target: Node
    values: Sequence[ReferencedValue]
    omitted_value_count: int
    missing_values_reason: MissingValuesReason | None
    debugger_overrides: Sequence[bool]


class TaskExplanation(NamedTuple):
    reasons: Sequence[TaskReason] = ()  # most relevant first
    conditions: Sequence[EdgeCondition] = ()
    omitted_condition_count: int = 0
