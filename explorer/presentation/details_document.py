"""Builds the Details document: a node's fields, its subtree's totals and MJ's stored totals."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from explorer.domain.logs import NodeLog
from explorer.domain.loop_limits import LoopCounts, get_step_loop_counts, get_task_loop_counts
from explorer.domain.node_factory import get_prompt_name
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import StepRow, TaskRow
from explorer.domain.status import Status
from explorer.domain.stored_json import convert_to_text, find_member, parse_or_none
from explorer.domain.task_explanation import TaskExplanation
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.presentation.document import Document, Fields, Section
from explorer.presentation.flags import get_flag_explanation
from explorer.presentation.log_document import format_short_fields
from explorer.presentation.node_json import build_node_json
from explorer.presentation.stored_text import format_json_text
from explorer.presentation.task_explanation import build_condition_sections, format_reasons

_INPUT_TITLE_AND_COLUMN_BY_KIND = {
    NodeKind.TASK: ("Authored input", "InputPayload"),
    NodeKind.GRAPH: ("Control data", "InputPayload"),
    NodeKind.STEP: ("Input data", "InputData"),
}
_TOTAL_COLUMNS = ("TotalCost", "TotalCostRollup", "TotalTokensUsed", "TotalTokensUsedRollup")
_TOTALS_MISMATCH_NOTICE = (
    "The cost here counts each model call once. MJ's TotalCost leaves out workflow tasks and "
    "some sub-agents, and its TotalCostRollup counts sub-agents twice."
)


def build_details_document(tree: Tree, details: NodeLog, *, utc: bool) -> Document:
    """Returns the document for `details.node`, with totals from `tree`."""
    node, record = details.node, details.record or {}
    stall = tree.stalls.get(node.id)
    fields = [
        ("Status", node.status_label),
        ("Stalled", formatting.format_stall(stall, utc=utc)),
        ("Type", f"{node.type_label} ({node.kind})"),
    ]
    if call := tree.get_prompt_run(node):
        fields.append(("Prompt", get_prompt_name(call, tree.rows.names) or ""))
    timestamps = {"Started": node.started, "Ended": node.ended}
    fields += [
        (label, formatting.format_timestamp(timestamp, utc=utc))
        for label, timestamp in timestamps.items()
        if timestamp
    ]
    fields.append(("Duration", formatting.format_duration(tree.get_elapsed(node))))
    fields += [
        *_build_condition_fields(details),
        *_build_loop_fields(tree, node),
        *_build_spend_fields(tree, node),
    ]
    stored_totals = {f"MJ's {name}": record.get(name) for name in _TOTAL_COLUMNS}
    fields += [
        (label, _format_stored_total(value))
        for label, value in stored_totals.items()
        if value is not None
    ]
    fields += [("ID", node.id), ("Log ID", node.log_id or "")]

    notices = [get_flag_explanation(flag) for flag in node.flags]
    if owner := tree.get_call_owner(node):
        notices.append(f"Its model call is counted once, at the {owner.kind} “{owner.title}”.")
    if node.type == "loop" and node.kind is NodeKind.TASK and node.status is Status.RUNNING:
        notices.append("MemberJunction may record a loop's iterations only when the loop ends.")
    if any(stored_totals.values()) and record.get("TotalCost") != sum(
        tree.get_spend(node).cost.values()
    ):
        notices.append(_TOTALS_MISMATCH_NOTICE)

    sections = [Section("Error", node.error, "error")] if node.error else []
    title, column = _INPUT_TITLE_AND_COLUMN_BY_KIND.get(node.kind, ("", ""))
    if record.get(column):
        sections.append(Section(title, format_json_text(record[column]), column=column))
    if stored_fields := format_short_fields(details, utc=utc, skip=["ID", *_TOTAL_COLUMNS]):
        lines = (f"{label}: {value}" for label, value in stored_fields)
        sections.append(Section("Stored fields", "\n".join(lines)))
    non_empty_fields = [(label, value) for label, value in fields if value]
    return Document(node.title, notices, non_empty_fields, sections, [])


def build_details_json(node: Node, document: Document) -> dict[str, Any]:
    """Returns the fields of `node`, and the text of its details `document`."""
    return build_node_json(node) | {
        "notices": document.notices,
        "fields": [{"label": label, "text": text} for label, text in document.fields],
        "sections": [{"title": item.title, "text": item.text} for item in document.sections],
    }


def prepend_explanation(document: Document, explanation: TaskExplanation, *, utc: bool) -> Document:
    """Returns `document` with the reasons and conditions of `explanation` before its own text."""
    return replace(
        document,
        notices=format_reasons(explanation, utc=utc) + document.notices,
        sections=build_condition_sections(explanation) + document.sections,
    )


def _build_condition_fields(details: NodeLog) -> Fields:
    """Returns a `While` loop's condition, from a task's `Configuration` or a step's `InputData`."""
    row = details.node.row
    if not (isinstance(row, StepRow | TaskRow) and row.type == "While"):
        return []
    if details.is_structure_only:
        return [("Condition", "left out of this file")]
    if isinstance(row, TaskRow):
        condition, is_readable = row.configuration.loop_condition, row.configuration.is_readable
    else:
        text = (details.record or {}).get("InputData")
        condition = convert_to_text(find_member(parse_or_none(text), "while", "condition"))
        is_readable = row.notes.is_readable
    return [("Condition", condition or ("not stored" if is_readable else "unreadable"))]


def _build_loop_fields(tree: Tree, node: Node) -> Fields:
    if node.type != "loop":
        return []
    iteration_count = len(tree.get_iterations(node))
    failed_count = tree.count_failed_iterations(node)
    fields = [("Iterations recorded", f"{iteration_count:,}, of which {failed_count:,} failed")]
    if isinstance(node.row, StepRow):
        fields += _build_loop_count_fields(get_step_loop_counts(node.row, iteration_count))
    elif isinstance(node.row, TaskRow) and node.row.configuration.is_readable:
        configuration = node.row.configuration
        fields += _build_loop_count_fields(get_task_loop_counts(node.row))
        fields.append(
            ("Runs iterations", "in parallel" if configuration.is_parallel else "one after another")
        )
    return fields


def _build_loop_count_fields(counts: LoopCounts | None) -> Fields:
    if counts is None:
        return []
    is_unlimited = counts.iteration_limit == 0 and counts.iteration_count > 0
    return [
        ("Items", "" if counts.item_count is None else f"{counts.item_count:,}"),
        (
            "Iteration limit",
            "0, run as unlimited" if is_unlimited else f"{counts.iteration_limit:,}",
        ),
    ]


def _build_spend_fields(tree: Tree, node: Node) -> Fields:
    spend = tree.get_spend(node)
    calls = f"{spend.call_count:,}"
    if spend.unpriced_call_count:
        calls += f", of which {spend.unpriced_call_count:,} unpriced"
    if spend.call_count and not (spend.cost or spend.is_partial):
        calls += ", failed without using tokens"
    has_cached_tokens = spend.cache_read_tokens or spend.cache_write_tokens
    token_counts = {
        "Uncached input" if has_cached_tokens else "Input tokens": spend.input_tokens,
        "Output tokens": spend.output_tokens,
        "Cache read": spend.cache_read_tokens,
        "Cache write": spend.cache_write_tokens,
    }
    prefix = formatting.AT_LEAST_TEXT * spend.are_tokens_partial
    return [
        ("Model calls", calls if spend.call_count else ""),
        *(
            (label, f"{prefix}{count:,}")
            for label, count in token_counts.items()
            if count is not None
        ),
        ("Cost", formatting.format_cost_with_reasons(spend)),
    ]


def _format_stored_total(value: Decimal | int) -> str:
    return f"{value.normalize():f}" if isinstance(value, Decimal) else f"{value:,}"
