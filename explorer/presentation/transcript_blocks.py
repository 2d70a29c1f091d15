"""Lays out a run's header and a transcript's entries, for the window and for every export."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from explorer.common.text import format_single_line
from explorer.domain.logs import MessageKind
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.status import Status
from explorer.domain.transcript.entries import (
    ActionCall,
    HumanInput,
    ModelReply,
    Parameter,
    PayloadChange,
    SubAgentCall,
    Transcript,
    TranscriptEntry,
)
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.header import Answer, Origin, OriginKind, Request, RequestSource
from explorer.domain.transcript.outline import ItemKind, TranscriptItem
from explorer.domain.tree import Tree
from explorer.domain.workflow_results import ResultState
from explorer.payloads.values import reformat_json
from explorer.presentation import formatting, log_sections
from explorer.presentation.document import Section
from explorer.presentation.payload_notices import format_change_counts
from explorer.presentation.row_summaries import format_decision
from explorer.presentation.stored_text import format_json_text, format_text, format_value

_MAX_CHANGED_VALUE_LENGTH = 200
_INTERRUPTED_STATUSES = (Status.FAILED, Status.CANCELLED)
_GAP_TEMPLATES = {
    ContentGap.NO_LOG: "No log records the {subject}.",
    ContentGap.ROW_NOT_FOUND: "The row with the {subject} was not found. It may have been purged.",
    ContentGap.NOT_STORED: "The database lacks the {subject}: never stored, or since archived.",
    ContentGap.PENDING: "MemberJunction has not stored the {subject} yet.",
    ContentGap.UNREADABLE: "This login or file cannot read the {subject}.",
    ContentGap.STRUCTURE_ONLY: "This file holds structure only, without the {subject}.",
    ContentGap.INVALID_JSON: "The {subject} could not be parsed. The log shows the stored text.",
}
_ORIGIN_LABELS = {
    OriginKind.CHAT: "chat",
    OriginKind.PARENT_AGENT: "parent agent",
    OriginKind.WORKFLOW_TASK: "workflow task",
    OriginKind.SCHEDULE: "schedule",
    OriginKind.ANSWERED_REQUEST: "answer to a question",
    OriginKind.FINISHED_WORKFLOW: "finished workflow",
    OriginKind.SUBMITTING_RUN: "agent run",
    OriginKind.TEST: "test",
    OriginKind.EXTERNAL: "another system",
}
_REQUEST_TITLES = {
    RequestSource.SCHEDULE: "Request (the schedule's current message)",
    RequestSource.TASK_DESCRIPTION: "Description",
}
_MESSAGE_TITLES = {MessageKind.ACKNOWLEDGEMENT: "Acknowledgement", MessageKind.UNKNOWN: "Message"}
_TITLE_PREFIXES = {
    ItemKind.PROMPT: "Prompt: ",
    ItemKind.ACTION: "Action: ",
    ItemKind.SUB_AGENT: "Sub-agent: ",
    ItemKind.WORKFLOW: "Workflow: ",
}


@dataclass(frozen=True)
class TranscriptBlock:
    """Every text is plain and untrusted. A section without a title is the block's own text."""

    title: str
    facts: list[str] = field(default_factory=list)  # status, model, duration, tokens and cost
    sections: list[Section] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def format_gap(gap: ContentGap, subject: str) -> str:
    """Returns a sentence on why `subject`, such as "reply", is unavailable."""
    return _GAP_TEMPLATES[gap].format(subject=subject)


def format_origin(origin: Origin) -> str:
    """Returns text such as `Ann Lee (ann@example.org) · chat “Dues”`, or "" if nothing is known."""
    user = origin.user_name or origin.user_email
    if origin.user_email not in (None, user):
        user = f"{user} ({origin.user_email})"
    label = _ORIGIN_LABELS.get(origin.kind)
    if origin.name:
        is_titled = origin.kind is OriginKind.ANSWERED_REQUEST
        label = f"{label}{' in' * is_titled} “{origin.name}”"
    reference = origin.external_reference and f"reference {origin.external_reference}"
    return format_single_line(" · ".join(filter(None, [user, label, reference])), 800)


def format_origin_notice(origin: Origin) -> str | None:
    tables = ", ".join(origin.unreadable_tables)
    return f"The origin is incomplete, because {tables} cannot be read here." if tables else None


def build_title_block(transcript: Transcript, *, utc: bool) -> TranscriptBlock:
    """Returns the name, start time and origin of the run of `transcript`."""
    root = transcript.root
    start = formatting.format_timestamp(root.started, utc=utc, brief=True) if root.started else ""
    facts = filter(None, [start, format_origin(transcript.origin), root.id])
    notices = filter(None, [format_origin_notice(transcript.origin)])
    return TranscriptBlock(root.name, list(facts), notices=list(notices))


def build_request_block(request: Request) -> TranscriptBlock:
    title = _REQUEST_TITLES.get(request.source, "Request") if request.source else "Request"
    sections = [Section("", format_text(request.text), "user")] if request.text else []
    return TranscriptBlock(title, [], sections, _list_gap_notices(request.gap, "request"))


def build_answer_block(
    answer: Answer, root: Node, *, includes_error: bool = False
) -> TranscriptBlock:
    """With `includes_error`, the notice of a missing answer ends with the error of `root`."""
    sections: list[Section] = []
    notices = _list_result_notices(answer.gap, "answer", root)
    for workflow in answer.workflows:
        sections += log_sections.format_workflow_result(workflow)
        notices += filter(None, [log_sections.format_workflow_notice(workflow)])
    if includes_error and notices and root.error and root.status in _INTERRUPTED_STATUSES:
        notices[0] += f" {format_text(root.error)}"
    if answer.message:
        title = _MESSAGE_TITLES.get(answer.message_kind, "")
        sections.append(Section(title, format_text(answer.message), "assistant"))
    return TranscriptBlock("Answer", [], sections, notices)


def get_answer_text(answer: Answer) -> str | None:
    """Returns the run's message, or its workflows' results if that only acknowledges them."""
    if answer.message and answer.message_kind is not MessageKind.ACKNOWLEDGEMENT:
        return answer.message
    texts = [
        section.text
        for workflow in answer.workflows
        if workflow.state in (ResultState.FINAL, ResultState.ENDED_EARLY)
        for section in log_sections.format_workflow_result(workflow)
        if section.role == "result"
    ]
    return "\n\n".join(texts) or None


def format_item_title(item: TranscriptItem, name: str | None = None) -> str:
    """Returns the title of `item`, which needs no entry. `name` replaces that of its node."""
    if item.kind is ItemKind.TURN:
        return f"Turn {item.turn_number:,}"
    if item.kind in (ItemKind.REQUEST, ItemKind.ANSWER):
        return item.kind.capitalize()
    node = item.node
    if node.kind is NodeKind.ITERATION:
        return f"Iteration {node.title}"
    if node.kind is NodeKind.TASK:
        return f"Task: {node.name}"
    return _TITLE_PREFIXES.get(item.kind, "") * (bool(name) or node.is_root_kind) + (
        name or node.name
    )


def build_entry_block(tree: Tree, entry: TranscriptEntry, *, utc: bool) -> TranscriptBlock:
    item, content, node = entry.item, entry.content, entry.item.node
    if isinstance(content, Request):
        block = build_request_block(content)
        return replace(block, facts=[f"to {node.name}"] if item.depth else [])
    if isinstance(content, Answer):
        block = replace(build_answer_block(content, node), facts=[f"from {node.name}"])
    else:
        block = _build_call_block(entry, utc)
    sections = list(block.sections)
    if entry.payload_change and any(entry.payload_change.counts):
        sections.append(_format_payload_change(entry.payload_change))
    if node.error and node.kind is not NodeKind.GRAPH:
        sections.append(Section("Error", format_text(node.error), "error"))
    spend = tree.get_spend(node)
    facts = [
        "" if node.status is Status.COMPLETED else node.status_label,
        *block.facts,
        formatting.format_duration(tree.get_duration(node)),
        formatting.format_token_usage(spend),
        "cost unknown" if spend.is_cost_unknown else formatting.format_cost(spend),
        *formatting.format_node_notes(tree, node),
    ]
    return replace(block, facts=[fact for fact in facts if fact], sections=sections)


def _build_call_block(entry: TranscriptEntry, utc: bool) -> TranscriptBlock:
    item, title = entry.item, format_item_title(entry.item)
    match entry.content:
        case ModelReply() as reply:
            decision = f" → {format_decision(reply.decision)}" if reply.decision else ""
            notices = _list_result_notices(reply.gap, "model's reply", item.node)
            return TranscriptBlock(
                title + decision, [reply.model or ""], list(_format_reply(reply)), notices
            )
        case ActionCall() as call:
            facts = [call.name * (item.node.kind is NodeKind.TASK), call.result_code or ""]
            notices = _list_gap_notices(call.gap, "parameters")
            return TranscriptBlock(
                format_item_title(item, call.name), facts, list(_format_action(call)), notices
            )
        case SubAgentCall(name, message, rejections):
            sections = [Section("Request", format_text(message), "user")] if message else []
            sections += log_sections.format_rejections(list(rejections))
            return TranscriptBlock(format_item_title(item, name), [], sections)
        case HumanInput(requests, gap):
            sections = [
                section
                for request in requests
                for section in log_sections.format_request(request, utc=utc)
            ]
            return TranscriptBlock(title, [], sections, _list_gap_notices(gap, "request"))
    return TranscriptBlock(title)


def _format_reply(reply: ModelReply) -> Iterator[Section]:
    if reply.reasoning:
        yield Section("Reasoning", format_text(reply.reasoning), "assistant")
    if reply.message:
        yield Section("Message", format_text(reply.message), "assistant")
    if reply.output:
        yield Section("Reply", format_json_text(reply.output), "result")
    yield from log_sections.format_rejections(list(reply.rejections))


def _format_action(call: ActionCall) -> Iterator[Section]:
    if call.parameters:
        yield Section("Parameters", "\n".join(map(_format_parameter, call.parameters)), "input")
    if call.message:
        yield Section("Result", format_text(call.message), "result")
    if call.outputs:
        yield Section("Output", "\n".join(map(_format_parameter, call.outputs)), "output")


def _format_parameter(parameter: Parameter) -> str:
    value = (
        "[not logged by MemberJunction]" if parameter.is_redacted else format_value(parameter.value)
    )
    return f"{parameter.name}: {value}"


def _format_payload_change(change: PayloadChange) -> Section:
    lines = []
    for value in change.values:
        sides = [
            format_single_line(reformat_json(text), _MAX_CHANGED_VALUE_LENGTH)
            for text in dict.fromkeys((value.before, value.after))
            if text is not None
        ]
        lines.append(f"{value.kind} {value.pointer or 'the whole value'}: {' → '.join(sides)}")
    if not lines or sum(change.counts) > len(lines):
        lines.append(f"In all: {format_change_counts(change.counts)}.")
    return Section("Payload change", "\n".join(lines), "output")


def _list_result_notices(gap: ContentGap | None, subject: str, node: Node) -> list[str]:
    """Attributes a NULL result to the status of `node`, if it failed or was cancelled."""
    if gap is ContentGap.NOT_STORED and node.status in _INTERRUPTED_STATUSES:
        return [f"{node.status.capitalize()}, with no {subject} stored."]
    return _list_gap_notices(gap, subject)


def _list_gap_notices(gap: ContentGap | None, subject: str) -> list[str]:
    return [format_gap(gap, subject)] if gap else []
