"""Extracts the data for a step's row notes from its `InputData` and `OutputData`."""

from typing import Any

from msgspec import Raw, Struct

from explorer.common.errors import ExplorerError
from explorer.domain.configuration import (
    DEFAULT_MAX_ITERATIONS,
    LOOP_SETTINGS_KEYS,
    get_iteration_limit,
)
from explorer.domain.rejections import DENIAL_KINDS, RejectionKind, find_rejections
from explorer.payloads.values import get_value_at, parse_json

# By step type: an `OutputData` that contains none of these substrings yields no note.
OUTPUT_MARKERS = {"Prompt": ('Violations"', 'Retry"'), "Sub-Agent": ('Violations"',)}


class StepNotes(Struct, frozen=True, gc=False):
    is_readable: bool = True
    has_denied_write: bool = False
    has_rejected_decision: bool = False
    iteration_limit: int | None = None  # None unless the step is a loop with `InputData`
    item_count: int | None = None
    iteration_count: int | None = None


NO_NOTES = StepNotes()


def parse_step_notes(step_type: str, input_data: str | None, output_data: str | None) -> StepNotes:
    """Parses `input_data` and `output_data` of a step of `step_type`.

    A value of an unexpected type counts as absent; invalid JSON clears `is_readable`.
    """
    try:
        if step_type in DEFAULT_MAX_ITERATIONS:
            return _parse_loop_notes(step_type, input_data, output_data)
        parse_json(output_data or "null", Raw)  # `find_rejections` ignores invalid JSON
        kinds = {rejection.kind for rejection in find_rejections({"OutputData": output_data})}
        return StepNotes(
            has_denied_write=bool(kinds & DENIAL_KINDS),
            has_rejected_decision=RejectionKind.REJECTED_DECISION in kinds,
        )
    except ExplorerError:
        return StepNotes(is_readable=False)


def parse_iteration_count(output_data: str | None) -> int | None:
    """Returns the count in a loop step's `OutputData`. Raises `ExplorerError` if it is invalid."""
    return _parse_count(output_data, "/iterations")


def _parse_loop_notes(step_type: str, input_data: str | None, output_data: str | None) -> StepNotes:
    settings = _parse_value(input_data, f"/{LOOP_SETTINGS_KEYS[step_type]}")
    if not isinstance(settings, dict):
        return NO_NOTES
    return StepNotes(
        iteration_limit=get_iteration_limit(settings, step_type),
        item_count=_parse_count(input_data, "/count") if step_type == "ForEach" else None,
        iteration_count=parse_iteration_count(output_data),
    )


def _parse_count(text: str | None, pointer: str) -> int | None:
    value = _parse_value(text, pointer)
    return value if type(value) is int and value >= 0 else None


def _parse_value(text: str | None, pointer: str) -> Any:
    return parse_json((text and get_value_at(text, pointer)) or "null")
