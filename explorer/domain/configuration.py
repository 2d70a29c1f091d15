"""Parses the JSON that a tree depends on: a task's `Configuration` and a step's workflow ID."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

from msgspec import Raw, Struct, field

from explorer.common.errors import ExplorerError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.ids import is_uuid, normalize_pointer
from explorer.domain.stored_json import (
    NotAnObject,
    convert_to_text,
    find_member,
    parse_or_none,
    split_member_path,
)
from explorer.payloads.values import format_pointer, get_value_at, parse_json, parse_members

T = TypeVar("T")

# The default of `maxIterations`, by loop type.
DEFAULT_MAX_ITERATIONS = {"ForEach": 1000, "While": 100}
LOOP_SETTINGS_KEYS = {"ForEach": "forEach", "While": "while"}
ITEM_COUNT_KEY = "__itemCount"  # replaces the collection in a structure-only run file
_NotAList = None | bool | int | float | str | dict[str, Any]


class Iteration(Struct, frozen=True, gc=False):
    """One entry of `runtime.iterations`. Its payloads are unparsed; an absent one is empty."""

    index: int
    prompt_run_id: str | None
    agent_run_id: str | None
    action_log_id: str | None
    success: bool | None
    error: str | None
    before: Raw
    after: Raw
    has_index: bool  # False if the stored index is absent, invalid or a duplicate
    is_readable: bool


class TaskConfiguration(Struct, frozen=True, gc=False):
    is_readable: bool = True  # False if any part is invalid JSON or has the wrong type
    sequence: int | Decimal = 0
    prompt_run_id: str | None = None
    action_log_id: str | None = None
    iterations: tuple[Iteration, ...] = ()
    attempt_prompt_run_ids: tuple[str, ...] = ()
    attempt_agent_run_ids: tuple[str, ...] = ()
    attempt_action_log_ids: tuple[str, ...] = ()
    max_iterations: int = 0
    item_count: int | None = None  # of a `ForEach` whose collection is in `payloadAtStart`
    loop_condition: str | None = None  # of a `While`
    is_parallel: bool = False
    body_action_count: int = 0
    has_output_mapping: bool = False
    # The number of stored iterations if their indexes are 0 to n - 1. `iterations` can be a subset.
    contiguous_iteration_count: int | None = None

    def list_prompt_run_ids(self) -> list[str | None]:
        """Returns the pointers of the task, its attempts and its iterations. Some may be None."""
        iteration_ids = [iteration.prompt_run_id for iteration in self.iterations]
        return [self.prompt_run_id, *self.attempt_prompt_run_ids, *iteration_ids]

    def list_action_log_ids(self) -> list[str | None]:
        """Like `list_prompt_run_ids`."""
        iteration_ids = [iteration.action_log_id for iteration in self.iterations]
        return [self.action_log_id, *self.attempt_action_log_ids, *iteration_ids]

    def list_agent_run_ids(self) -> list[str]:
        """Returns the runs of the attempts and iterations. `Task.AgentRunID` has the task's own."""
        iteration_ids = [iteration.agent_run_id for iteration in self.iterations]
        return [*self.attempt_agent_run_ids, *filter(None, iteration_ids)]


class _StoredPointers(Struct, gc=False):
    promptRunID: Any = None
    agentRunID: Any = None
    actionLogID: Any = None


class _StoredIteration(_StoredPointers, gc=False):
    index: Any = None
    success: Any = None
    errorMessage: Any = None
    payloadAtStart: Raw = Raw()
    payloadAtEnd: Raw = Raw()


class _StoredRuntime(_StoredPointers):
    iterations: list[_StoredIteration | NotAnObject] | _NotAList = None
    payloadAtStart: Raw = Raw()
    attempts: Any = None
    priorPromptRunIDs: Any = None
    priorAgentRunIDs: Any = None


class _StoredConfiguration(Struct):
    sequence: Any = None
    runtime: _StoredRuntime | NotAnObject = None
    forEach: Any = None
    while_: Any = field(default=None, name="while")
    outputMapping: Any = None


class _StoredSubmission(Struct):
    parentTaskID: Any = None


_UNREADABLE_ENTRY = _StoredIteration()


def parse_configuration(text: str | None, step_type: str | None) -> TaskConfiguration:
    """Parses `text`, the `Configuration` of a task of `step_type`. Never raises for bad JSON."""
    try:
        stored: _StoredConfiguration = (
            parse_json(text or "null", _StoredConfiguration | None) or _StoredConfiguration()
        )
    except ExplorerError:
        return TaskConfiguration(is_readable=False)
    malformed_values = []  # values of the wrong type are skipped; the others are still used

    def coerce_type(value: Any, expected_type: type[T]) -> T:
        if value is not None and not isinstance(value, expected_type):
            malformed_values.append(value)
        return value if isinstance(value, expected_type) else expected_type()

    runtime = coerce_type(stored.runtime, _StoredRuntime)
    iterations = _build_iterations(coerce_type(runtime.iterations, list))
    prompt_run_ids, agent_run_ids = (
        coerce_type(runtime.priorPromptRunIDs, list),
        coerce_type(runtime.priorAgentRunIDs, list),
    )
    action_log_ids = []
    for attempt in [coerce_type(entry, dict) for entry in coerce_type(runtime.attempts, list)]:
        prompt_run_ids += [
            attempt.get("promptRunID"),
            *coerce_type(attempt.get("loopPromptRunIDs"), list),
        ]
        agent_run_ids += [
            attempt.get("agentRunID"),
            *coerce_type(attempt.get("loopAgentRunIDs"), list),
        ]
        action_log_ids.append(attempt.get("actionLogID"))
    stored_settings = stored.while_ if step_type == "While" else stored.forEach
    loop_settings = stored_settings if isinstance(stored_settings, dict) else {}
    body = loop_settings.get("steps")
    return TaskConfiguration(
        is_readable=not malformed_values,
        sequence=stored.sequence if type(stored.sequence) in (int, Decimal) else 0,
        prompt_run_id=normalize_pointer(runtime.promptRunID),
        action_log_id=normalize_pointer(runtime.actionLogID),
        iterations=iterations,
        attempt_prompt_run_ids=_normalize_pointers(prompt_run_ids),
        attempt_agent_run_ids=_normalize_pointers(agent_run_ids),
        attempt_action_log_ids=_normalize_pointers(action_log_ids),
        max_iterations=get_iteration_limit(loop_settings, step_type),
        item_count=_count_items(loop_settings, runtime.payloadAtStart)
        if step_type == "ForEach"
        else None,
        loop_condition=convert_to_text(loop_settings.get("condition")),
        is_parallel=loop_settings.get("executionMode") == "parallel",
        body_action_count=len(body) if isinstance(body, list) else 0,
        has_output_mapping=bool(stored.outputMapping),
        contiguous_iteration_count=len(iterations)
        if iterations and iterations[-1].has_index and iterations[-1].index == len(iterations) - 1
        else None,
    )


def parse_submitter_id(input_payload: str | None) -> str | None:
    """Returns the ID of the user who submitted the workflow that has `input_payload`."""
    user_id = normalize_pointer(find_member(parse_or_none(input_payload), "submittedByUserID"))
    return user_id if user_id and is_uuid(user_id) else None


def parse_submitted_graph_id(output: str | None) -> str | None:
    """Returns the workflow ID in `output`, a `TaskGraph` step's `OutputData`.

    Raises `ExplorerError` if `output` is unreadable.
    """
    submission = parse_json(output or "null", _StoredSubmission | None)
    return normalize_pointer(submission.parentTaskID) if submission else None


def get_iteration_limit(settings: dict[str, Any], step_type: str | None) -> int:
    """Returns `maxIterations` from a loop's `settings`, or the default for `step_type`."""
    limit = settings.get("maxIterations")
    return limit if type(limit) is int else DEFAULT_MAX_ITERATIONS.get(step_type or "", 0)


def _count_items(settings: dict[str, Any], payload: Raw) -> int | None:
    """Returns the length of the list in `payload` at `collectionPath`, such as `payload.a[0].b`."""
    path, stored_count = settings.get("collectionPath"), settings.get(ITEM_COUNT_KEY)
    if not isinstance(path, str) or not len(payload):
        return stored_count if type(stored_count) is int else None
    keys = split_member_path(path)
    try:
        collection = get_value_at(
            payload, format_pointer(keys[1:] if keys[:1] == ["payload"] else keys)
        )
        items = parse_members(Raw(collection)) if collection else None
    except ExplorerError:
        return None
    return len(items) if isinstance(items, list) else None


def _normalize_pointers(values: list[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(normalize_pointer, values))))


def _build_iterations(items: list[_StoredIteration | NotAnObject]) -> tuple[Iteration, ...]:
    """Returns `items` in index order, followed by those without a valid, unique index."""
    entries_by_index: dict[int, _StoredIteration] = {}
    unindexed_entries = []
    for item in iterate_with_checkpoints(items):
        entry = item if isinstance(item, _StoredIteration) else _UNREADABLE_ENTRY
        index = entry.index
        if type(index) is int and 0 <= index < 10**15 and index not in entries_by_index:
            entries_by_index[index] = entry
        else:
            unindexed_entries.append(entry)
    # A slice would keep the whole Configuration in memory, and most payloads are equal markers.
    copy_payload = cache(Raw)
    iterations = [
        _build_iteration(entries_by_index[index], index, True, copy_payload)
        for index in iterate_with_checkpoints(sorted(entries_by_index))
    ]
    fallback_entries = enumerate(unindexed_entries, max(entries_by_index, default=-1) + 1)
    return (
        *iterations,
        *(_build_iteration(entry, index, False, copy_payload) for index, entry in fallback_entries),
    )


def _build_iteration(
    entry: _StoredIteration, index: int, has_index: bool, copy_payload: Callable[[bytes], Raw]
) -> Iteration:
    error = entry.errorMessage
    return Iteration(
        index,
        normalize_pointer(entry.promptRunID),
        normalize_pointer(entry.agentRunID),
        normalize_pointer(entry.actionLogID),
        entry.success if type(entry.success) is bool else None,
        str(error) if error else None,
        copy_payload(bytes(entry.payloadAtStart)),
        copy_payload(bytes(entry.payloadAtEnd)),
        has_index,
        entry is not _UNREADABLE_ENTRY,
    )
