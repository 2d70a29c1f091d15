"""Summarizes a run's answer on one line, with JSON written as `key: value` pairs."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.logs import MessageKind
from explorer.domain.stored_json import parse_or_none
from explorer.domain.transcript.header import Answer
from explorer.domain.workflow_results import ResultState, WorkflowResult
from explorer.payloads.values import dump_json

_MAX_PARSED_LENGTH = 200_000  # characters; the window calls this on the GUI thread
_MAX_MEMBER_COUNT = 8
_MAX_VALUE_LENGTH = 200


def format_answer_summary(answer: Answer) -> str | None:
    """Returns the run's message, or its workflows' results if that only acknowledges them."""
    if answer.message and answer.message_kind is not MessageKind.ACKNOWLEDGEMENT:
        return _summarize_text(answer.message)
    texts = (text for workflow in answer.workflows for text in _summarize_workflow(workflow))
    return "; ".join(texts) or None


def _summarize_workflow(workflow: WorkflowResult) -> Iterator[str]:
    if workflow.state not in (ResultState.FINAL, ResultState.ENDED_EARLY):
        return
    if workflow.message:
        yield workflow.message
    for task in workflow.outputs:
        if text := task.agent_message or task.output:
            yield f"{task.name} → {_summarize_text(text, task.written_keys)}"


def _summarize_text(text: str, written_keys: Sequence[str] = ()) -> str:
    """With `written_keys`, omits the other keys, which repeat upstream outputs."""
    value = parse_or_none(text) if len(text) <= _MAX_PARSED_LENGTH else None
    if not (value and isinstance(value, dict)):
        return _format_value(value) if isinstance(value, str | list) else text
    members = {key: value[key] for key in written_keys if key in value} or value
    pairs = [
        f"{key}: {_format_value(member)}"
        for key, member in islice(members.items(), _MAX_MEMBER_COUNT)
    ]
    return " · ".join(pairs + ["…"] * (len(members) > _MAX_MEMBER_COUNT))


def _format_value(value: Any) -> str:
    if isinstance(value, dict | list):
        return format_count(len(value), "key" if isinstance(value, dict) else "item")
    text = value if isinstance(value, str) and value else dump_json(value)
    return format_single_line(text, _MAX_VALUE_LENGTH)
