"""The notes, JSON document and text table of a value's history."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from explorer.common.text import format_single_line
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.tree import Tree
from explorer.domain.value_history import Event, HistoryEntry, Location, TracedValue
from explorer.payloads.missing_reasons import MissingReason
from explorer.payloads.sides import PayloadSide
from explorer.presentation.payload_notices import (
    format_side_explanation,
    format_side_headline,
    format_side_notice,
)

HEADINGS = ("What", "Node", "In", "Before", "After", "ID", "Notes")
_JSON_KEY_BY_EVENT = {
    Event.SET: "changes",
    Event.CHANGED: "changes",
    Event.REMOVED: "changes",
    Event.VANISHED: "vanished",
    Event.APPEARED: "between",
    Event.REPLACED: "between",
    Event.GAP: "gaps",
    Event.RECEIVED: "received",
}
_EARLIER_PHRASES = {
    Location.START: "when “{}” started",
    Location.CONTRIBUTION: "in the contribution of “{}”",
    Location.FINAL_PAYLOAD: "in the final payload of “{}”",
}
_LATER_PHRASES = {
    Location.START: "when this started",
    Location.RESPONSE: "in the person's response",
    Location.FINAL_PAYLOAD: "in this run's final payload",
}
_TRANSITION_TEMPLATES = {
    Event.VANISHED: "Present {}, absent {}.",
    Event.APPEARED: "Absent {}, present {}.",
    Event.REPLACED: "One value {}, another {}.",
}
_LOCATION_NOTES = {
    Location.FIRST_PAYLOAD: "First record of the value: the run has no starting payload.",
    Location.CONTRIBUTION: "In a parallel sub-agent's contribution, before the merge.",
    Location.RESPONSE: "In the person's response.",
}


def build_history_json(tree: Tree, pointer: str, entries: Iterable[HistoryEntry]) -> dict[str, Any]:
    """Returns the document that `history --json` prints."""
    entries_by_key: dict[str, list[Any]] = {key: [] for key in _JSON_KEY_BY_EVENT.values()}
    for entry in entries:
        entries_by_key[_JSON_KEY_BY_EVENT[entry.event]].append(_build_entry_json(tree, entry))
    return {"pointer": pointer} | entries_by_key


def build_history_rows(tree: Tree, entries: Iterable[HistoryEntry]) -> list[tuple[str, ...]]:
    """Returns the cells under `HEADINGS` for each of `entries`, escaped for a terminal."""
    return [
        (
            entry.event,
            format_single_line(entry.node.title),
            format_single_line(tree.get_nearest_root(entry.node).name),
            format_single_line(format_traced_value(entry.before), 60),
            format_single_line(format_traced_value(entry.after), 60),
            entry.node.id,
            format_single_line(format_history_note(entry)),
        )
        for entry in entries
    ]


def format_empty_history(pointer: str) -> str:
    return f"No run, step or task has a value at {format_single_line(pointer)}."


def format_traced_value(value: TracedValue) -> str:
    return value.text or ("unknown" if value.is_unknown else "absent")


def format_history_note(
    entry: HistoryEntry, format_name: Callable[[Node], str] = attrgetter("title")
) -> str:
    """Returns where the event of `entry` occurred or why it is a gap, or an empty string."""
    if entry.last_seen:
        earlier = _EARLIER_PHRASES.get(entry.last_location, "after “{}”")
        note = _TRANSITION_TEMPLATES[entry.event].format(
            earlier.format(format_single_line(format_name(entry.last_seen), 60)),
            _LATER_PHRASES.get(entry.location, "when this ended"),
        )
        if (
            entry.node.kind is NodeKind.TASK
            and entry.location is Location.START
            and entry.after.text
        ):
            note += " It may come from the task's authored input."
        return note + " A gap lies between." * entry.spans_gap
    if entry.event is not Event.GAP:
        return _LOCATION_NOTES.get(entry.location, "")
    if entry.location is Location.FINAL_PAYLOAD and entry.before.is_unknown:
        return "Neither the run nor its steps recorded a payload."
    before, after = entry.before.unknown_cause, entry.after.unknown_cause
    if isinstance(before, PayloadSide) and isinstance(after, PayloadSide):
        is_explained = before.missing_reason is not MissingReason.NOT_STORED
        if is_explained and before.has_same_missing_reason(after):
            return format_side_explanation(before)
    return " ".join(_format_cause(cause) for cause in (before, after) if cause)


def _build_entry_json(tree: Tree, entry: HistoryEntry) -> dict[str, Any]:
    runs = [node for node in tree.iterate_to_root(entry.node) if node.is_root_kind] or [tree.root]
    fields: dict[str, Any] = {"node": entry.node.id, "name": entry.node.title, "event": entry.event}
    fields |= {"run": runs[0].id, "run_name": runs[0].name, "run_depth": len(runs) - 1}
    fields |= {"last_seen": entry.last_seen.id} if entry.last_seen else {}
    fields |= {"note": note} if (note := format_history_note(entry)) else {}
    return fields | {
        "before": _build_value_json(entry.before),
        "after": _build_value_json(entry.after),
    }


def _build_value_json(value: TracedValue) -> dict[str, str]:
    if value.text:
        return {"state": "present", "preview": value.text}
    return {"state": "unknown" if value.is_unknown else "absent"}


def _format_cause(cause: PayloadSide | Exception) -> str:
    if not isinstance(cause, PayloadSide):
        return str(cause)
    is_explained = cause.missing_reason not in (None, MissingReason.NOT_STORED)
    return format_side_notice(cause) if is_explained else f"{format_side_headline(cause)}."
