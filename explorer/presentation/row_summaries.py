"""Formats what a turn or an action did, as one line of plain text for its tree row."""

from typing import Any

from explorer.common.text import format_single_line, strip_ansi_codes
from explorer.domain.nodes import NodeFlag
from explorer.domain.transcript.entries import CallSummary, Decision, Parameter, RowSummary
from explorer.domain.tree import Tree
from explorer.payloads.values import dump_json
from explorer.presentation.node_titles import format_node_name, is_unnamed_turn

_MAX_VALUE_LENGTH = 40
_MAX_RESULT_LENGTH = 120
_REJECTION_FLAGS = {NodeFlag.DECISION_REJECTED, NodeFlag.PAYLOAD_REJECTED}
_DECISION_LABELS = {
    "Success": "final answer",
    "Chat": "message to the user",
    "Failed": "failure",
    "Retry": "another turn",
    "Actions": "actions",
    "Sub-Agent": "sub-agent",
    "ForEach": "for-each loop",
    "While": "while loop",
    "Tasks": "workflow",
}


def format_row_title(tree: Tree, summary: RowSummary) -> str:
    """Returns `summary` for a tree row, after whatever the node's name adds to it."""
    name = format_node_name(tree, summary.node)
    if summary.turn_number is not None:
        text = format_row_summary(summary)
        return text if is_unnamed_turn(summary.node) else f"{name} · {text}"
    if not summary.calls:
        return name
    call_name = summary.calls[0].name
    is_call_named = name == call_name or name.endswith(f": {call_name}")
    prefix = name.removesuffix(call_name) if is_call_named else f"{name} · "
    return prefix + format_row_summary(summary)


def format_row_summary(summary: RowSummary) -> str:
    """Returns text such as `Turn 3 → Search(q: "renewal")`."""
    calls = ", ".join(map(_format_call, summary.calls))
    if summary.turn_number is None:
        call = summary.calls[0]
        result = ", ".join(map(_format_parameter, call.outputs)) or call.result
        result = strip_ansi_codes(result or "").strip()
        return f"{calls} → {format_single_line(result, _MAX_RESULT_LENGTH)}" if result else calls
    if hidden_count := summary.call_count - len(summary.calls):
        calls += f" and {hidden_count:,} more"
    outcome = calls
    if not calls and _REJECTION_FLAGS.intersection(summary.node.flags):
        outcome = "rejected"
    elif not calls and summary.decision:
        outcome = format_decision(summary.decision)
    return f"Turn {summary.turn_number:,}" + (f" → {outcome}" if outcome else "")


def format_decision(decision: Decision) -> str:
    """Returns a phrase such as "final answer", or the names of the decision's targets."""
    text = ", ".join(decision.targets) or _DECISION_LABELS.get(decision.step, decision.step)
    return format_single_line(text) + " (proposed)" * decision.is_proposal


def _format_call(call: CallSummary) -> str:
    arguments = ["…"] if call.has_more_parameters else []
    if parameter := call.parameter:
        arguments.insert(0, _format_parameter(parameter))
    return format_single_line(call.name + (f"({', '.join(arguments)})" if arguments else ""))


def _format_parameter(parameter: Parameter) -> str:
    return f"{parameter.name}: {_format_argument(parameter.value)}"


def _format_argument(value: Any) -> str:
    if isinstance(value, str):
        return f'"{format_single_line(value, _MAX_VALUE_LENGTH)}"'
    if value and isinstance(value, dict | list):  # it may have been clipped
        return "{…}" if isinstance(value, dict) else "[…]"
    return format_single_line(dump_json(value), _MAX_VALUE_LENGTH)
