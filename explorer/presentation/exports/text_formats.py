"""The formats built on a unified diff: plain text and Markdown."""

from collections.abc import Iterator

from explorer.payloads.diff.changes import flatten_changes
from explorer.payloads.sides import PayloadPair, SideState
from explorer.presentation.exports import markdown_syntax, unified_diff
from explorer.presentation.exports.markdown_syntax import escape_inline
from explorer.presentation.exports.report import (
    DiffReport,
    build_report,
    escape_single_line,
    format_item_preview,
    format_path,
    stream_full_value,
)
from explorer.presentation.outline_labels import format_move
from explorer.presentation.payload_notices import DiffNotice


def render_text(pair: PayloadPair) -> Iterator[str]:
    report = build_report(pair)
    error_fields = [("Error", report.error)] if report.error else []
    for label, value in (*error_fields, *report.header_fields):
        yield f"{label}: {value}".replace("\n", "\n    ") + "\n"
    for notice in report.notices:
        yield escape_single_line(notice.format_line()) + "\n"
    if report.has_changes:
        yield "\n"
        yield from stream_diff(pair, report)
    for side, side_notice in report.sections:
        yield f"\n{escape_single_line(side.label)}:\n"
        if side_notice:
            yield escape_single_line(side_notice.format_line()) + "\n"
        if side.stored_text is not None:
            yield from stream_full_value(side)
            yield "\n"


def render_markdown(pair: PayloadPair) -> Iterator[str]:
    report = build_report(pair)
    yield markdown_syntax.format_heading(1, pair.node_name or "Diff") + "\n"
    if report.error:
        code_block = "    " + report.error.replace("\n", "\n    ")
        yield f"**Error**\n\n{code_block}\n\n"
    for label, value in report.header_fields:
        yield f"- **{label}:** {escape_inline(value)}\n"
    yield from map(_format_markdown_notice, report.notices)
    if report.has_changes:
        fence = markdown_syntax.create_fence(*(side.text or "" for side in pair.sides))
        yield f"\n{fence}diff\n"
        yield from stream_diff(pair, report)
        yield f"{fence}\n"
    for side, notice in report.sections:
        yield "\n" + markdown_syntax.format_heading(2, side.label)
        if notice:
            yield _format_markdown_notice(notice)
        if side.stored_text is not None:
            language = "json" if side.state is SideState.RECORDED else "text"
            fence = markdown_syntax.create_fence(side.text or "")
            yield f"\n{fence}{language}\n"
            yield from stream_full_value(side)
            yield f"\n{fence}\n"


def _format_markdown_notice(notice: DiffNotice) -> str:
    headline = escape_inline(f"{notice.headline.strip()}.")
    return f"\n> **{headline}** {escape_inline(notice.explanation)}\n"


def stream_diff(pair: PayloadPair, report: DiffReport) -> Iterator[str]:
    """Yields a line for each moved item, then the hunks, if anything was also edited."""
    if not report.root:
        hunks = unified_diff.stream_text_hunks(pair.before.text or "", pair.after.text or "")
    else:
        hunks = unified_diff.stream_json_hunks(report.root)
        for pointer, change in flatten_changes(report.root) if report.has_moves else ():
            if change.is_moved:
                move = format_move(change.old_key, change.new_key)
                yield f"{format_path(pointer)} {move}: {format_item_preview(change)}\n"
    if first_chunk := next(hunks, None):
        before_label, after_label = (escape_single_line(side.label) for side in pair.sides)
        yield f"--- {before_label}\n+++ {after_label}\n{first_chunk}"
        yield from hunks
