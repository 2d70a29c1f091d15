"""The labels, JSON document and text lines of search results."""

from collections.abc import Iterable
from typing import Any

from explorer.common.text import format_single_line
from explorer.domain.nodes import NodeFlag
from explorer.domain.search import (
    MAX_HITS,
    MatchLocation,
    SearchField,
    SearchMatch,
    SearchResult,
    UnsearchedItem,
    UnsearchedReason,
)
from explorer.presentation.flags import get_flag_explanation
from explorer.presentation.payload_notices import format_side_notice

# `search --json` prints these labels as `where`.
_FIELD_LABELS = {
    SearchField.NAME: "Name",
    SearchField.ERROR: "Error",
    SearchField.ANSWER: "Answer",
    SearchField.RESULT: "Result",
    SearchField.DATA: "Data",
    SearchField.INPUT_DATA: "Input data",
    SearchField.OUTPUT_DATA: "Output data",
    SearchField.DESCRIPTION: "Description",
    SearchField.AUTHORED_INPUT: "Authored input",
    SearchField.CONTROL_DATA: "Control data",
    SearchField.OUTPUT: "Output",
    SearchField.MESSAGES: "Messages",
    SearchField.LOG_ERROR: "Log error",
    SearchField.ERROR_DETAILS: "Error details",
    SearchField.VALIDATION_ATTEMPTS: "Validation attempts",
    SearchField.FAILOVER_ERRORS: "Failover errors",
    SearchField.PARAMETERS: "Parameters",
    SearchField.FINAL_PARAMETERS: "Final parameters",
    SearchField.MESSAGE: "Message",
}
_RELATED_TABLE_LABELS = {"AIAgentRequest": "Request", "TaskDependency": "Dependency"}
_UNSEARCHED_SUBJECTS = {
    UnsearchedReason.STRUCTURE_ONLY: "Payloads and logs",
    UnsearchedReason.DESCENDANTS_UNKNOWN: "What it led to",
    UnsearchedReason.ROW_NOT_FOUND: "Its own row",
    UnsearchedReason.LOG_NOT_FOUND: "Log",
    UnsearchedReason.PARAMETER_REDACTED: "A parameter",
}
_UNSEARCHED_EXPLANATIONS = {
    UnsearchedReason.STRUCTURE_ONLY: "This file holds the run's structure only.",
    UnsearchedReason.ROW_NOT_FOUND: get_flag_explanation(NodeFlag.LOG_NOT_FOUND),
    UnsearchedReason.LOG_NOT_FOUND: get_flag_explanation(NodeFlag.LOG_NOT_FOUND),
    UnsearchedReason.PARAMETER_REDACTED: "Redacted: MemberJunction did not log its value.",
    UnsearchedReason.TABLE_UNREADABLE: "The table is absent, or this login may not read it.",
    UnsearchedReason.COLUMN_UNREADABLE: "This login may not read the column.",
}


def format_match_location(location: MatchLocation) -> str:
    """Returns a label such as "Before and after" or "Other call: Result"."""
    if location.field is SearchField.PAYLOAD:
        return " and ".join(location.side_labels).capitalize()
    if location.related_table:
        return f"{_RELATED_TABLE_LABELS[location.related_table]}: {location.column}"
    label = _FIELD_LABELS.get(location.field, location.column)
    return "Other call: " * location.is_other_call + label


def format_unsearched_subject(item: UnsearchedItem) -> str:
    return item.side.label if item.side else item.name or _UNSEARCHED_SUBJECTS[item.reason]


def format_unsearched_reason(item: UnsearchedItem) -> str:
    if item.side:
        return format_side_notice(item.side)
    return get_flag_explanation(item.flag) if item.flag else _UNSEARCHED_EXPLANATIONS[item.reason]


def format_unsearched_note(item: UnsearchedItem) -> str:
    return (
        f"Not searched in {format_single_line(item.node.title)} ({item.node.id}): "
        f"{format_unsearched_subject(item)}. {format_unsearched_reason(item)}"
    )


def format_match_line(match: SearchMatch) -> str:
    """Returns `match` as one line that is safe for a terminal."""
    hit = match.hit
    cells = (
        match.node.title,
        f"{format_match_location(match.location)} {hit.pointer}".strip(),
        hit.prefix + hit.text + hit.suffix,
    )
    suffix = f"  [only the first {MAX_HITS} here are listed]" * match.has_more
    return "  ".join([match.node.id, *(format_single_line(cell, 400) for cell in cells)]) + suffix


def build_search_json(results: Iterable[SearchResult]) -> dict[str, Any]:
    """Returns the document that `search --json` prints."""
    matches, unsearched = [], []
    for result in results:
        node_fields = {"node": result.node.id, "name": result.node.title}
        if isinstance(result, SearchMatch):
            matches.append(node_fields | _build_match_json(result))
        else:
            subject, reason = format_unsearched_subject(result), format_unsearched_reason(result)
            unsearched.append(node_fields | {"what": subject, "why": reason})
    return {"matches": matches, "not_searched": unsearched}


def _build_match_json(match: SearchMatch) -> dict[str, Any]:
    hit = match.hit
    return {
        "where": format_match_location(match.location),
        "row": match.location.row_id or None,
        "pointer": hit.pointer,
        "match": hit.text,
        "context": hit.prefix + hit.text + hit.suffix,
        "more": match.has_more,
    }
