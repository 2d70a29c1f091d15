"""Parses what MJ rejected in a step: payload writes, the model's decision or the final payload."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from explorer.domain.stored_json import (
    convert_to_text,
    find_member,
    parse_or_none,
    split_member_path,
)
from explorer.payloads.values import dump_json

# MJ's serializer writes these in place of a value.
_PLACEHOLDERS = ("[Circular Reference]", "[Max Depth Reached]")
_CHANGE_REQUEST_KEYS = ("updateElements", "newElements", "replaceElements")


class RejectionKind(StrEnum):
    DENIED_WRITE = "denied_write"
    DENIED_SUB_AGENT_WRITE = "denied_sub_agent_write"
    REJECTED_DECISION = "rejected_decision"
    REJECTED_PAYLOAD = "rejected_payload"
    PAYLOAD_WARNING = "payload_warning"  # validation failed, but MJ accepted the payload


DENIAL_KINDS = {RejectionKind.DENIED_WRITE, RejectionKind.DENIED_SUB_AGENT_WRITE}


@dataclass(frozen=True)
class Rejection:
    """`operation` and the fields after it describe a write. Values are JSON text, or None."""

    kind: RejectionKind
    reason: str | None
    operation: str | None = None
    path: str | None = None
    attempted_value: str | None = None
    previous_value: str | None = None
    authorized_paths: str | None = None


_VALIDATION_KINDS = {
    "Retry": RejectionKind.REJECTED_PAYLOAD,
    "Fail": RejectionKind.REJECTED_PAYLOAD,
    "Warn": RejectionKind.PAYLOAD_WARNING,
}


def find_rejections(step: Mapping[str, Any]) -> list[Rejection]:
    """Returns the rejections in `step`, an `AIAgentRunStep` record. Invalid JSON holds none."""
    output = parse_or_none(step.get("OutputData"))
    rejections = list(_find_denied_writes(output))
    error = find_member(output, "nextStep", "errorMessage")
    if error and find_member(output, "nextStep", "step") == "Retry":
        rejections.append(Rejection(RejectionKind.REJECTED_DECISION, convert_to_text(error)))
    if kind := _VALIDATION_KINDS.get(step.get("FinalPayloadValidationResult") or ""):
        rejections.append(Rejection(kind, step.get("FinalPayloadValidationMessages")))
    return rejections


def _find_denied_writes(output: Any) -> Iterator[Rejection]:
    validation = find_member(output, "payloadChangeResult", "payloadValidation")
    change_request = find_member(output, "nextStep", "payloadChangeRequest")
    for kind, *keys in (
        (RejectionKind.DENIED_WRITE, "selfWriteViolations", "deniedOperations"),
        (RejectionKind.DENIED_SUB_AGENT_WRITE, "upstreamMergeViolations", "attemptedOperations"),
    ):
        operations = find_member(validation, *keys)
        authorized_paths = find_member(validation, keys[0], "authorizedPaths")
        for operation in operations if isinstance(operations, list) else []:
            fields = operation if isinstance(operation, dict) else {}
            path = convert_to_text(fields.get("path"))
            attempted_value = _format_value(fields, "to")
            if attempted_value is None and "to" in fields and path:
                attempted_value = _find_requested_value(change_request, path)
            yield Rejection(
                kind,
                convert_to_text(fields.get("reason")),
                convert_to_text(fields.get("operation")),
                path,
                attempted_value,
                _format_value(fields, "from"),
                None if authorized_paths is None else dump_json(authorized_paths),
            )


def _find_requested_value(change_request: Any, path: str) -> str | None:
    """Returns the value at `path`, such as `items[0].price`, if one part of the request has it."""
    keys = split_member_path(path)
    values = [find_member(change_request, part, *keys) for part in _CHANGE_REQUEST_KEYS]
    values = [value for value in values if value is not None and value not in _PLACEHOLDERS]
    return dump_json(values[0]) if len(values) == 1 else None


def _format_value(fields: dict[str, Any], key: str) -> str | None:
    return dump_json(fields[key]) if key in fields and fields[key] not in _PLACEHOLDERS else None
