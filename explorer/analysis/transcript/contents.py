"""Parses a model's reply and an action's call from the texts of their rows."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from explorer.common.errors import LimitExceededError
from explorer.common.processes import run_in_worker
from explorer.domain.logs import Record
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rejections import find_rejections
from explorer.domain.stored_json import convert_to_text, find_member, parse_or_none
from explorer.domain.transcript.entries import (
    ActionCall,
    CallSummary,
    Decision,
    ModelReply,
    Parameter,
    PayloadChange,
    ValueChange,
)
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.outline import is_turn
from explorer.domain.tree import Tree
from explorer.payloads.diff.changes import ChangeCounts, flatten_changes, sum_changes
from explorer.payloads.diff.pairs import diff_pair
from explorer.payloads.outline.hosting import is_large
from explorer.payloads.sides import PayloadPair
from explorer.payloads.values import decode_raw

MAX_VALUE_CHANGES = 20  # per entry
_REPLY_KEYS = {"reasoning", "message", "nextStep", "taskComplete"}
_BOILERPLATE_WORDS = {
    "action", "the", "was", "has", "been", "ran", "executed", "execution", "complete", "completed",
    "finished", "done", "ok", "success", "successful", "successfully", "succeeded",
}  # fmt: skip


def get_call_name(tree: Tree, node: Node) -> str:
    """Returns the name of the action or agent that `node` calls, else the name of `node`."""
    rows, log_id = tree.rows, node.log_id or ""
    action, run = rows.actions.get(log_id), rows.runs.get(log_id)
    if name := rows.names.get(action.action_id if action else run.agent_id if run else None):
        return name
    if node.kind is NodeKind.STEP and node.type in ("action", "agent"):
        # `StepName` is an optional agent path, then "Execute Action: NAME" or the like.
        return node.name.partition("Execute ")[2].partition(": ")[2] or node.name
    return node.name


def parse_model_reply(
    tree: Tree, node: Node, step: Record, result: str | None, gap: ContentGap | None
) -> ModelReply:
    """Parses the `result` of the prompt run of `node`. `step` is empty unless `node` is a turn."""
    call = tree.get_prompt_run(node)
    reply = parse_or_none(result, dict[str, Any]) if is_turn(node) else None
    is_structured = bool(reply and reply.keys() & _REPLY_KEYS)
    output = parse_or_none(step.get("OutputData"))
    message = find_member(reply, "message") or find_member(output, "nextStep", "message")
    return ModelReply(
        model=tree.rows.names.get(call.model_id) if call else None,
        reasoning=convert_to_text(find_member(reply, "reasoning")),
        message=convert_to_text(message),
        output=None if is_structured else result,
        decision=parse_decision(output, reply),
        rejections=tuple(find_rejections(step)),
        gap=gap,
    )


def parse_decision(output: Any, reply: Any) -> Decision | None:
    """Returns MJ's decision in a step's `output`, else the proposal in the model's `reply`."""
    next_step = find_member(output, "nextStep")
    if isinstance(step := find_member(next_step, "step"), str):
        return Decision(step, _list_targets(next_step))
    next_step = find_member(reply, "nextStep")
    if isinstance(step := find_member(next_step, "type"), str):
        return Decision(step, _list_targets(next_step), is_proposal=True)
    is_complete = find_member(reply, "taskComplete") is True
    return Decision("Success", is_proposal=True) if is_complete else None


def parse_action_call(name: str, log: Record, step: Record, gap: ContentGap | None) -> ActionCall:
    """Parses an action's `log`, else its `step`. Only the log omits what MJ redacts."""
    result = find_member(parse_or_none(step.get("OutputData")), "actionResult")
    entries = parse_or_none(log.get("Params"), list[Any])
    if entries is not None:
        parameters = _parse_parameters(entries, excluded_type="Output")
        # Before 6.1, `Params` is overwritten with the outputs.
        result_entries = parse_or_none(log.get("ResultParams"), list[Any]) or entries
    else:
        values = find_member(parse_or_none(step.get("InputData")), "actionParams")
        if isinstance(values, dict):
            parameters, gap = tuple(Parameter(*member) for member in values.items()), None
        else:
            parameters, gap = (), gap or ContentGap.INVALID_JSON
        result_entries = find_member(result, "parameters")
    return ActionCall(
        name,
        parameters,
        _parse_parameters(result_entries, excluded_type="Input"),
        convert_to_text(log.get("ResultCode") or find_member(result, "resultCode")),
        convert_to_text(log.get("Message") or find_member(result, "message")),
        gap,
    )


def summarize_action_call(call: ActionCall) -> CallSummary:
    """Summarizes `call`. Its main parameter is the first text, else number, else any."""
    parameters = [parameter for parameter in call.parameters if parameter.value not in (None, "")]
    main_parameter = min(
        parameters,
        key=lambda parameter: (
            isinstance(parameter.value, dict | list | bool),
            not isinstance(parameter.value, str),
        ),
        default=None,
    )
    has_more = len(call.parameters) > bool(main_parameter)
    result = call.message or call.result_code
    outputs = _select_outputs(call) if _is_boilerplate(result or "", call.name) else ()
    return CallSummary(call.name, main_parameter, has_more, result, outputs)


def _is_boilerplate(message: str, action_name: str) -> bool:
    """Returns whether `message` only restates `action_name` or that the action succeeded."""
    message_words, name_words = (
        set(re.findall(r"\w+", text.casefold())) for text in (message, action_name)
    )
    return message_words <= name_words | _BOILERPLATE_WORDS


def _select_outputs(call: ActionCall) -> tuple[Parameter, ...]:
    """Returns the logged outputs that differ from the inputs, shortest value type first."""

    def get_sort_key(output: Parameter) -> tuple[bool, ...]:
        value = output.value
        return value is None, bool(value) and isinstance(value, dict | list), isinstance(value, str)

    outputs = (item for item in call.outputs if not (item.is_redacted or item in call.parameters))
    return tuple(sorted(outputs, key=get_sort_key))


def find_payload_change(pair: PayloadPair) -> PayloadChange | None:
    """Returns the change from the before to the after payload, or None if it is unknown."""
    if not pair.is_comparable:
        return None
    if pair.before.text == pair.after.text:
        return PayloadChange(ChangeCounts())
    return run_in_worker(_diff_payloads, pair) if is_large(pair) else _diff_payloads(pair)


def _diff_payloads(pair: PayloadPair) -> PayloadChange | None:
    try:
        root = diff_pair(pair)
    except LimitExceededError:
        return None
    if root is None:
        return PayloadChange(ChangeCounts(changed=1))
    values = tuple(
        ValueChange(
            pointer,
            change.kind,
            None if change.before is None else decode_raw(change.before),
            None if change.after is None else decode_raw(change.after),
        )
        for pointer, change in islice(flatten_changes(root), MAX_VALUE_CHANGES)
    )
    return PayloadChange(sum_changes([root]), values)


def _parse_parameters(entries: Any, *, excluded_type: str) -> tuple[Parameter, ...]:
    """Parses MJ's `{Name, Type, Value}` entries. One without a type counts as an input."""
    return tuple(
        Parameter(str(entry.get("Name")), entry.get("Value"), entry.get("Logged") is False)
        for entry in _filter_objects(entries)
        if (entry.get("Type") or "Input") != excluded_type
        and ("Value" in entry or entry.get("Logged") is False)
    )


def _list_targets(next_step: dict[str, Any]) -> tuple[str, ...]:
    targets = [
        *_filter_objects(next_step.get("actions")),
        *_filter_objects(next_step.get("subAgents") or [next_step.get("subAgent")]),
    ]
    return tuple(str(target["name"]) for target in targets if target.get("name"))


def _filter_objects(value: Any) -> Iterable[dict[str, Any]]:
    return (item for item in value if isinstance(item, dict)) if isinstance(value, list) else ()
