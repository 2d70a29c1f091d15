"""Renders a run's summary as Markdown, in which every stored text stays text."""

from collections.abc import Iterator

from explorer.presentation.document import Fields
from explorer.presentation.exports.markdown_syntax import (
    escape_inline,
    format_code_block,
    format_heading,
)
from explorer.presentation.masking import format_masked_count
from explorer.presentation.run_report.summary import NodeSummary, ReportSummary
from explorer.presentation.transcript_formats import format_markdown_block


def render_summary(summary: ReportSummary) -> str:
    return "\n".join(_iterate_paragraphs(summary))


def _iterate_paragraphs(summary: ReportSummary) -> Iterator[str]:
    yield format_heading(1, summary.title)
    yield _format_fields(summary.fields)
    yield format_markdown_block(summary.request, 2)
    if summary.root_failure:
        yield format_heading(2, summary.failure_heading)
        yield from _format_node(summary.root_failure)
        if not summary.root_failure.error:
            yield "No error message is available.\n"
    yield format_heading(2, "Findings")
    findings = [(severity.capitalize(), text) for severity, text in summary.findings]
    yield _format_fields(findings) or "No findings.\n"
    if summary.skipped_checks:
        yield f"**Not checked:** {escape_inline('; '.join(summary.skipped_checks))}.\n"
    diff = summary.selected_diff
    yield format_heading(2, f"Diff of {summary.selected_node.title}")
    if summary.selected_node != summary.root_failure:
        yield from _format_node(summary.selected_node)
    yield f"**Changes:** {escape_inline(diff.summary)}\n"
    yield from (f"**Note:** {escape_inline(notice)}\n" for notice in diff.notices)
    for title, language, text in diff.blocks:
        if title:
            yield format_heading(3, title)
        yield format_code_block(text, language)
    yield format_heading(2, "Open in Run Explorer")
    yield format_code_block(summary.open_command, "sh")
    if summary.masked_count:
        yield format_masked_count(summary.masked_count) + "\n"


def _format_node(node: NodeSummary) -> Iterator[str]:
    yield _format_fields([("Path", node.path), ("Node", node.id), ("Status", node.status)])
    if node.error:
        yield format_code_block(node.error, "text")


def _format_fields(fields: Fields) -> str:
    return "".join(f"- **{label}:** {escape_inline(value)}\n" for label, value in fields)
