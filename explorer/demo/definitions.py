"""What a scenario declares: actions, prompts, agents, loops and tasks, with scripted results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING

from explorer.demo.models import LARGE_MODEL, SMALL_MODEL, Model
from explorer.demo.rows import Row

if TYPE_CHECKING:
    from explorer.demo.agents import AgentRun

SEARCH_TIMEOUT_ERROR = "The search provider did not answer within 9 seconds (HTTP 504)."
DATABASE_TIMEOUT_ERROR = "Timeout: the request failed to complete in 15000ms."
TIMEOUT_SECONDS_BY_ERROR = {SEARCH_TIMEOUT_ERROR: 9, DATABASE_TIMEOUT_ERROR: 15}


@dataclass(frozen=True)
class Action:
    name: str
    inputs: Row  # a string such as "payload.member.name" is resolved when the action is called
    outputs: Row = field(default_factory=dict)
    _: KW_ONLY
    seconds: float = 0.6  # a timeout error extends it to that timeout
    error: str | None = None
    is_log_purged: bool = False
    has_circular_output: bool = False

    def fail_with(self, error: str | None) -> "Action":
        """Returns a copy that fails with `error`, or this action if `error` is None."""
        return replace(self, outputs={}, error=error) if error else self


@dataclass(frozen=True)
class Prompt:
    """A model call outside any agent's conversation."""

    name: str
    instruction: str
    input_keys: Sequence[str]  # the payload keys that its template renders
    result: Row
    _: KW_ONLY
    model: Model = SMALL_MODEL
    validation_error: str | None = None
    parallel_results: Mapping[Model, Row] = field(default_factory=dict)  # of the other models


@dataclass(frozen=True)
class Agent:
    """An agent that another agent or a task starts."""

    name: str
    request: str
    script: Callable[["AgentRun"], None]  # records the run's turns and ends it
    model: Model = LARGE_MODEL


Body = Action | Prompt | Agent


@dataclass(frozen=True)
class Loop:
    """The base of `ForEach` and `While`."""

    _: KW_ONLY
    bodies: Sequence[Body]  # one for each iteration that would run without `max_iterations`
    max_iterations: int | None = None
    concurrency: int = 1

    @property
    def executed_bodies(self) -> Sequence[Body]:
        return self.bodies[: self.max_iterations]

    def build_settings(self) -> Row:
        """Returns the loop's settings, under the key `forEach` or `while`."""
        raise NotImplementedError

    def bind_variables(self, payload: Row, index: int) -> Row:
        """Returns `payload` plus the loop variables of iteration `index`."""
        raise NotImplementedError

    def _build_common_settings(self) -> Row:
        settings: Row = {}
        if self.max_iterations is not None:
            settings["maxIterations"] = self.max_iterations
        if self.concurrency > 1:
            settings |= {"executionMode": "parallel", "maxConcurrency": self.concurrency}
        if any(isinstance(body, Action) and body.error for body in self.bodies):
            settings["continueOnError"] = True
        match self.bodies[0]:
            case Action(name, inputs):
                settings["action"] = {"name": name, "params": inputs}
            case Prompt(name):
                settings["prompt"] = {"name": name}
            case Agent(name, request):
                settings["subAgent"] = {"name": name, "message": request}
        return settings


@dataclass(frozen=True)
class ForEach(Loop):
    collection_key: str
    item_variable: str

    def build_settings(self) -> Row:
        settings = {
            "collectionPath": f"payload.{self.collection_key}",
            "itemVariable": self.item_variable,
        }
        return {"forEach": settings | self._build_common_settings()}

    def bind_variables(self, payload: Row, index: int) -> Row:
        return payload | {self.item_variable: payload[self.collection_key][index], "index": index}


@dataclass(frozen=True)
class While(Loop):
    condition: str

    def build_settings(self) -> Row:
        return {"while": {"condition": self.condition} | self._build_common_settings()}

    def bind_variables(self, payload: Row, index: int) -> Row:
        return payload | {"attempt": index}


@dataclass(frozen=True)
class Response:
    text: str
    data: Row
    delay_days: float


@dataclass(frozen=True)
class Human:
    """A request to `assignee`. It stays open if `response` is None."""

    assignee: str
    request: str
    response: Response | None = None


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    body: Body | Loop | Human
    dependencies: Sequence["Task | Edge"] = ()
    _: KW_ONLY
    output_mapping: Mapping[str, str] | None = None  # from output key to payload key
    interrupted_status: str | None = None  # "In Progress" or "Cancelled"; loops only
    failed_attempt: Body | Loop | None = None  # executed before `body`
    manual_retry_seconds: float | None = None  # set if `failed_attempt` ends the workflow

    @property
    def edges(self) -> list["Edge"]:
        return [item if isinstance(item, Edge) else Edge(item) for item in self.dependencies]


@dataclass(frozen=True)
class Edge:
    """A dependency on `prerequisite`. The dependent task is skipped unless `is_satisfied`."""

    prerequisite: Task
    condition: str | None = None
    _: KW_ONLY
    is_satisfied: bool = True
    exclusive_group: str | None = None
    priority: int = 0


@dataclass(frozen=True)
class Workflow:
    name: str
    tasks: Sequence[Task]  # in topological order
    input_payload: Row | None = None  # of the tasks that have no dependencies


def get_step_type(body: Body | Loop | Human) -> str:
    """Returns MJ's `StepType` for `body`, after which each class is named."""
    return type(body).__name__
