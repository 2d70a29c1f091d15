"""Formats the parts of a log that come from other rows: rejections, requests and workflows."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from msgspec import Raw

from explorer.common.text import format_count, format_single_line
from explorer.domain.human_requests import HumanRequest
from explorer.domain.rejections import DENIAL_KINDS, Rejection, RejectionKind
from explorer.domain.stored_json import parse_or_none
from explorer.domain.workflow_results import ResultState, TaskOutput, WorkflowResult
from explorer.payloads.values import dump_json
from explorer.presentation import formatting
from explorer.presentation.document import Section
from explorer.presentation.stored_text import format_json_text

_REJECTION_TITLES = {
    RejectionKind.DENIED_WRITE: "Payload write denied",
    RejectionKind.DENIED_SUB_AGENT_WRITE: "Sub-agent's payload write denied",
    RejectionKind.REJECTED_DECISION: "Decision rejected",
    RejectionKind.REJECTED_PAYLOAD: "Final payload rejected",
    RejectionKind.PAYLOAD_WARNING: "Final payload invalid, but accepted",
}
_OUTPUT_TITLES = {
    ResultState.FINAL: "Workflow result",
    ResultState.ENDED_EARLY: "Last output",
    ResultState.UNFINISHED: "Workflow output so far",
    ResultState.INCOMPLETE: "Workflow output",
}
_OPEN_REQUEST_STATUS = "Requested"
_UNANSWERED_REQUEST_STATUSES = ("Canceled", "Expired")


def format_rejections(rejections: list[Rejection]) -> Iterator[Section]:
    """Yields one section for each kind of rejection."""
    for kind, group in groupby(rejections, key=lambda rejection: rejection.kind):
        text = "\n\n".join(map(_format_rejection, group))
        yield Section(_REJECTION_TITLES[kind], text, "warning")


def _format_rejection(rejection: Rejection) -> str:
    reason = rejection.reason or "[No reason was recorded.]"
    if rejection.kind not in DENIAL_KINDS:
        return reason
    path = rejection.path or "an unrecorded path"
    lines = [f"Could not {rejection.operation or 'write'} {path}: {reason}"]
    values = {"Attempted": rejection.attempted_value, "Previous": rejection.previous_value}
    lines += [
        f"{label} value: {format_single_line(text, 500)}" for label, text in values.items() if text
    ]
    return "\n".join(lines)


def format_request(request: HumanRequest, *, utc: bool) -> Iterator[Section]:
    """Yields the question of `request`, then the response or the reason that there is none."""
    request_byline = _format_byline("To", request.requested_for, request.requested_at, utc)
    question = request.request or "[Its text is not available here.]"
    yield Section("Request", "\n\n".join(filter(None, [request_byline, question])), "assistant")
    response_byline = _format_byline("By", request.responded_by, request.responded_at, utc)
    texts = [request.response, request.response_data and format_json_text(request.response_data)]
    if not any(texts):
        texts = [_format_missing_response(request)]
    title = "Response" if request.status in ("Responded", None) else f"Response: {request.status}"
    if request.status == _OPEN_REQUEST_STATUS:
        title = "Response: none yet"
    yield Section(title, "\n\n".join(filter(None, [response_byline, *texts])), "user")


def _format_byline(
    preposition: str, user: str | None, timestamp: datetime | None, utc: bool
) -> str:
    timestamp_text = (
        formatting.format_timestamp(timestamp, utc=utc, brief=True) if timestamp else None
    )
    return ", ".join(filter(None, [user and f"{preposition} {user}", timestamp_text]))


def _format_missing_response(request: HumanRequest) -> str:
    if request.status == _OPEN_REQUEST_STATUS:
        return "[The request is still open.]"
    if not request.is_response_readable:
        return "[Any response is not in this file, or this login may not read it.]"
    if request.status in _UNANSWERED_REQUEST_STATUSES:
        return "[The request was closed without a response.]"
    return "[No text or form data was recorded.]"


def format_workflow_notice(result: WorkflowResult) -> str | None:
    """Returns why `result` is missing or partial, or None if it is neither."""
    subject = f"The workflow “{format_single_line(result.name or result.id, 80)}”"
    sentences = []
    match result.state:
        case ResultState.NOT_FOUND:
            return f"{subject} was not found, so its result is unknown."
        case ResultState.UNFINISHED:
            sentences.append(f"{subject} has not finished ({result.status}): it has no result yet.")
        case ResultState.INCOMPLETE:
            sentences.append(f"{subject} did not complete: its status is {result.status}.")
        case ResultState.ENDED_EARLY:
            sentences.append(f"{subject} was ended early by one of its tasks.")
        case ResultState.FINAL if result.failures:
            sentences.append(
                f"{subject} completed with {format_count(len(result.failures), 'failed task')}."
            )
        case ResultState.FINAL if result.final_task_count == 0:
            sentences.append(f"{subject} has no result: none of its final tasks completed.")
    if result.is_retried:
        sentences.append("A task was retried after it ended, which does not update that status.")
    if result.final_task_count is None:
        sentences.append("The final tasks are unknown, because TaskDependency cannot be read here.")
    elif result.final_task_count > len(result.outputs):
        sentences.append(
            f"Of {result.final_task_count:,} final tasks, {len(result.outputs):,} are shown. "
            "Each task's log has its output."
        )
    return " ".join(sentences) or None


def format_workflow_result(result: WorkflowResult) -> Iterator[Section]:
    """Yields the errors of `result`, then its message and the outputs of its final tasks."""
    if result.error:
        yield Section("Workflow error", result.error, "error")
    if result.failures:
        lines = [
            f"{task.name}: {task.error or '[No error was recorded.]'}" for task in result.failures
        ]
        yield Section("Failed tasks", "\n".join(lines), "error")
    if result.message:
        is_result = result.state is ResultState.ENDED_EARLY
        yield Section(
            "Workflow result" if is_result else "Workflow message", result.message, "result"
        )
    for task in result.outputs:
        title = f"{_OUTPUT_TITLES[result.state]}: {task.name}"
        if task.agent_message:
            yield Section(f"{title} (agent's message)", task.agent_message, "result")
        if task.output or not task.agent_message:
            yield Section(title, _format_task_output(task), "result")


def _format_task_output(task: TaskOutput) -> str:
    """An output repeats all upstream outputs, so the keys that `task` wrote are moved first."""
    if not task.output:
        return "[No output was recorded.]"
    members = parse_or_none(task.output, dict[str, Raw]) if task.written_keys else None
    if not members:
        return format_json_text(task.output)
    return format_json_text(dump_json({key: members[key] for key in task.written_keys} | members))
