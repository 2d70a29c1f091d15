"""Formats a `TaskExplanation` as sentences and document sections."""

from collections.abc import Sequence

from explorer.common.text import format_count, format_single_line
from explorer.domain.human_requests import HumanRequest
from explorer.domain.nodes import Node
from explorer.domain.out_of_range import OutOfRangeTime
from explorer.domain.status import Status
from explorer.domain.task_explanation import (
    MAX_NAMED_NODES,
    AssignmentReason,
    Deadline,
    EdgeCondition,
    ExpiredClaim,
    MissingValuesReason,
    Reason,
    ReasonKind,
    ReferencedValue,
    StaleHeartbeat,
    TaskExplanation,
    TaskReason,
    ValueSource,
    ValueState,
)
from explorer.presentation import formatting
from explorer.presentation.document import Section

_MAX_VALUE_LENGTH = 120
_AWAITED_BY_TASK_TYPE: dict[str | None, str] = {
    "human": "a person",
    "wait": "its due time",
    "external": "a signal from outside",
}
_NOT_STARTED = "It waits for no other task, and has not been started."
_REASON_TEMPLATES = {  # `_format_template_fields` supplies the fields
    ReasonKind.WORKFLOW_WAITING: "The workflow {node} waits for {nodes}.",
    ReasonKind.WORKFLOW_FINISHED: "Its workflow is already {status}.",
    ReasonKind.WORKFLOW_PAUSED: "The workflow is paused{pause_reason}, so no new task starts.",
    ReasonKind.EARLY_FINISH: "A task ended the workflow early{message}",
    ReasonKind.POSSIBLE_EARLY_FINISH: (
        "The workflow's output has a message, as when a task ends it early{message}"
    ),
    ReasonKind.ALTERNATIVE_TAKEN: "{titles} was taken instead: only one branch after {node} runs.",
    ReasonKind.ALTERNATIVES_NOT_SKIPPED: "Only one branch after {node} runs. Not skipped: {nodes}.",
    ReasonKind.ALL_BRANCHES_SKIPPED: "All {count:,} branches after {node} were skipped.",
    ReasonKind.CONDITIONAL_EDGE: "It runs after {node} only if a condition holds.",
    ReasonKind.UPSTREAM_SKIPPED: "Every task that leads to it was skipped{starting_with}.",
    ReasonKind.UPSTREAM_FAILURE: "It depends on {node}, which {outcome}{error}",
    ReasonKind.MORE_UPSTREAM_FAILURES: "It also depends on {nodes}.",
    ReasonKind.BLOCKED_BY_DEPENDENCIES: "It depends on {nodes}.",
    ReasonKind.WAITING_FOR_DEPENDENCIES: "It waits for {nodes}.",
    ReasonKind.WAITING_FOR_INDIRECT_DEPENDENCIES: "Further back, that waits for {nodes}.",
    ReasonKind.DEPENDENCY_CYCLE: "Its dependencies lead back to it, in a cycle.",
    ReasonKind.DANGLING_DEPENDENCIES: "It depends on {task_count} not found in this workflow.",
    ReasonKind.DEPENDENCIES_UNREADABLE: (
        "Its dependencies cannot be read here, so what led to this is unknown."
    ),
    ReasonKind.NOT_STARTED: _NOT_STARTED,
    ReasonKind.NOT_STARTED_WITH_CONDITION: (
        f"{_NOT_STARTED} MJ holds a task whose condition it cannot evaluate, and stores no verdict."
    ),
    ReasonKind.REQUESTS_UNREADABLE: "Its requests (AIAgentRequest) cannot be read here.",
    ReasonKind.NO_REQUEST: "MJ's inbox has no request for it.",
    ReasonKind.UNKNOWN: "The rows do not show why it is {status}.",
}


def format_reasons(explanation: TaskExplanation, *, utc: bool) -> list[str]:
    """Returns the text of each reason. Timestamps are in UTC if `utc`, else in local time."""
    return [_format_reason(reason, utc) for reason in explanation.reasons]


def build_condition_sections(explanation: TaskExplanation) -> list[Section]:
    """Returns one section per condition, and one that counts the omitted conditions."""
    sections = [_build_condition_section(condition) for condition in explanation.conditions]
    if omitted_count := explanation.omitted_condition_count:
        sections.append(Section("More conditions", f"{omitted_count:,} more, each in the graph."))
    return sections


def _format_reason(reason: TaskReason, utc: bool) -> str:
    match reason:
        case Reason():
            return _REASON_TEMPLATES[reason.kind].format_map(_format_template_fields(reason))
        case AssignmentReason():
            return _format_assignment(reason, utc)
        case HumanRequest():
            return _format_request(reason, utc)
        case ExpiredClaim(task, expiry):
            expired = _format_deadline(expiry, "expired", utc)
            return f"The claim on {_quote_title(task)} {expired}. Its worker may have stopped."
        case StaleHeartbeat(run, last_heartbeat):
            age = _format_deadline(last_heartbeat, "was", utc)
            return f"The last heartbeat of {_quote_title(run)} {age}. It may have crashed."


def _format_template_fields(reason: Reason) -> dict[str, object]:
    titles = _format_node_list(reason.nodes, with_status=False)
    fields: dict[str, object] = {
        "nodes": _format_node_list(reason.nodes, with_status=True),
        "titles": titles,
        "starting_with": titles and f", starting with {titles}",
        "count": reason.count,
        "task_count": format_count(reason.count, "task"),
        "message": ".",
        "pause_reason": "",
    }
    if reason.message is not None:
        fields["message"] = f": “{format_single_line(reason.message, 200)}”"
        fields["pause_reason"] = f" (reason: {format_single_line(reason.message, 80)})"
    if node := reason.node:
        fields["node"] = _quote_title(node)
        fields["status"] = node.status_label
        fields["outcome"] = "failed" if node.status is Status.FAILED else "was cancelled"
        fields["error"] = f": {format_single_line(node.error, 200)}" if node.error else "."
    return fields


def _format_assignment(reason: AssignmentReason, utc: bool) -> str:
    task, assignment = reason.task, reason.assignment
    subject = "It" if reason.is_explained_node else _quote_title(task)
    due = _format_deadline(reason.due, "was due", utc) if reason.due else ""
    if task.status is not Status.WAITING:
        return f"{subject} {due}."
    assignee = assignment.user_name or (assignment.user_id and f"the user {assignment.user_id}")
    awaited = assignee or _AWAITED_BY_TASK_TYPE.get(task.type, "something outside the workflow")
    return f"{subject} waits for {format_single_line(awaited, 80)}{due and f', and {due}'}."


def _format_request(request: HumanRequest, utc: bool) -> str:
    status, requested_at, text = request.status, request.requested_at, request.request
    subject = "Its request"
    if requested_at:
        subject += f" of {formatting.format_timestamp(requested_at, utc=utc, brief=True)}"
    state = "open"
    if status != "Requested":
        state = f"marked {format_single_line(status or 'unknown', 40)}"
    return f"{subject} is {state}" + (f": “{format_single_line(text, 200)}”" if text else ".")


def _format_deadline(deadline: Deadline, overdue_verb: str, utc: bool) -> str:
    if isinstance(deadline.timestamp, OutOfRangeTime):
        return f"has the deadline {deadline.timestamp}"
    timestamp = formatting.format_timestamp(deadline.timestamp, utc=utc, brief=True)
    if deadline.overdue_by is None:
        return f"is due at {timestamp}"
    return f"{overdue_verb} {formatting.format_timedelta(deadline.overdue_by)} ago, at {timestamp}"


def _quote_title(node: Node) -> str:
    return f"“{format_single_line(node.title, 80)}”"


def _format_node_list(nodes: Sequence[Node], *, with_status: bool) -> str:
    names = [
        _quote_title(node) + (f" ({node.status_label})" if with_status else "")
        for node in nodes[:MAX_NAMED_NODES]
    ]
    if len(nodes) > MAX_NAMED_NODES:
        names.append(f"{len(nodes) - MAX_NAMED_NODES:,} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _build_condition_section(condition: EdgeCondition) -> Section:
    edge, source = condition.edge, condition.source
    lines = [edge.condition or "(no condition)", ""]
    if condition.missing_values_reason is MissingValuesReason.STRUCTURE_ONLY:
        lines.append("This file holds no conditions or values.")
    elif condition.missing_values_reason is MissingValuesReason.SOURCE_NOT_RUN:
        lines.append(f"No values: the task before is {source.status_label}.")
    lines += (_format_referenced_value(value, source) for value in condition.values)
    if condition.omitted_value_count:
        lines.append(f"and {condition.omitted_value_count:,} more")
    for override in condition.debugger_overrides:
        lines.append(f"Overridden in the debugger: {str(override).lower()}")
    if edge.exclusive_group:
        ranks = {"priority": edge.priority, "sequence": edge.sequence}
        rank_labels = [f"{name} {rank}" for name, rank in ranks.items() if rank is not None]
        group_label = f"Group “{format_single_line(edge.exclusive_group, 60)}”"
        lines.append(", ".join([group_label, *rank_labels]))
    titles = (format_single_line(task.title, 60) for task in (source, condition.target))
    return Section(f"Condition: {' → '.join(titles)}", "\n".join(lines).strip())


def _format_referenced_value(value: ReferencedValue, task: Node) -> str:
    """Returns one line for `value`. `task` is the source of the condition's edge."""
    is_output = value.source is ValueSource.TASK_OUTPUT
    source_label = "the task's output" if is_output else "the workflow's input"
    match value.state:
        case ValueState.FOUND:
            return f"{value.expression} is {format_single_line(value.json_text, _MAX_VALUE_LENGTH)}"
        case ValueState.NOT_FOUND:
            detail = f"not in {source_label}"
        case ValueState.LIST_LENGTH:
            detail = f"the list has {format_count(value.length, 'item')}"
        case ValueState.STRING_LENGTH:
            detail = f"the text has {format_count(value.length, 'character')}"
        case ValueState.SOURCE_NOT_RECORDED:
            detail = f"{source_label} is not recorded"
        case ValueState.SOURCE_INVALID:
            detail = f"{source_label} is not readable as JSON"
        case ValueState.TASK_ERROR:
            error = task.error and f"“{format_single_line(task.error, _MAX_VALUE_LENGTH)}”"
            detail = f"the task's error is {error or 'empty'}"
        case ValueState.TASK_STATUS:
            has_failed = task.status is Status.FAILED
            detail = "the task failed" if has_failed else f"the task is {task.status_label}"
        case ValueState.NOT_RESOLVED:
            detail = "not looked up here"
    return f"{value.expression}: {detail}"
