"""Renders a run's summary as Markdown, and its report as one HTML page."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from explorer.common.errors import ExplorerError
from explorer.common.files import write_text
from explorer.common.jobs import report_progress
from explorer.common.processes import run_in_worker
from explorer.common.text import escape_control_characters
from explorer.database.connect.urls import format_url
from explorer.domain.nodes import Node
from explorer.domain.source import DEFAULT_SCHEMA, Source, SourceKind
from explorer.domain.transcript.outline import build_outline
from explorer.domain.tree import Tree
from explorer.payloads.outline.hosting import is_large
from explorer.payloads.placeholders import list_placeholder_numbers
from explorer.presentation.run_report import page
from explorer.presentation.run_report.diff_excerpt import DiffExcerpt, build_diff_excerpt
from explorer.presentation.run_report.markdown_format import render_summary
from explorer.presentation.run_report.summary import (
    ReportSummary,
    build_node_summary,
    build_report_summary,
)
from explorer.services.findings import load_diagnosis
from explorer.services.masking import MaskedText, collect_redacted_calls, mask_payload_pair
from explorer.services.payloads import load_payload_pair
from explorer.services.session import Session
from explorer.services.transcripts import load_entries, load_run_header

_MAX_SUMMARY_DIFF_LENGTH = 4_000  # characters
_MAX_PAGE_DIFF_LENGTH = 12_000


def render_run_summary(session: Session, tree: Tree, node: Node, *, utc: bool) -> MaskedText:
    """Returns Markdown on the root of `tree` and the diff of `node`. Pass a masking session."""
    summary = _load_summary(session, tree, node, _MAX_SUMMARY_DIFF_LENGTH, utc)
    return _render_with_masked_count(session, summary, render_summary)


def render_run_page(session: Session, tree: Tree, node: Node, *, utc: bool) -> MaskedText:
    """Like `render_run_summary`, as HTML that also has the tree, transcript and failures."""
    summary = _load_summary(session, tree, node, _MAX_PAGE_DIFF_LENGTH, utc)
    masker, all_failed_nodes = session.masker, page.list_root_failures(tree)
    failed_nodes, failures = all_failed_nodes[: page.MAX_FAILURE_COUNT], []
    for index, failed_node in enumerate(failed_nodes):
        report_progress("Reading the failures", index, len(failed_nodes))
        diff = (
            summary.selected_diff
            if failed_node.id == node.id
            else _load_diff_excerpt(session, tree, failed_node, _MAX_PAGE_DIFF_LENGTH)
        )
        failures.append((build_node_summary(tree, failed_node, masker), diff))
    items = build_outline(tree, tree.root)
    entries = load_entries(session, tree, page.select_transcript_items(items))
    run_page = page.ReportPage(
        failures,
        page.build_tree_rows(tree, [node, *failed_nodes], masker),
        page.build_transcript_blocks(tree, entries, len(items), masker, utc=utc),
        page.list_omissions(
            node_count=len(tree.nodes), item_count=len(items), failure_count=len(all_failed_nodes)
        ),
    )
    return _render_with_masked_count(session, summary, partial(page.render_page, page=run_page))


def check_report_path(path: Path) -> None:
    """Raises `ExplorerError` unless the extension of `path` names a format."""
    if path.suffix.lower() not in _RENDERER_BY_EXTENSION:
        raise ExplorerError(f"The extension of {path} names no report format. Use .html or .md.")


def export_report(session: Session, tree: Tree, node: Node, path: Path, *, utc: bool) -> MaskedText:
    """Writes the page or the summary, by the extension of `path`, and returns what it wrote."""
    check_report_path(path)
    report = _RENDERER_BY_EXTENSION[path.suffix.lower()](session, tree, node, utc=utc)
    write_text(path, report.text)
    return report


def format_open_command(source: Source, node_id: str) -> str:
    """Returns the POSIX shell command that opens `node_id`. It never contains a password."""
    is_file = source.kind is SourceKind.FILE
    location = source.database if is_file else source.name or source.env_file or format_url(source)
    options = {"--db": location, "--schema": source.schema, "--run": node_id}
    if is_file or source.schema == DEFAULT_SCHEMA:
        del options["--schema"]
    arguments = ["run-explorer"]
    for option, value in options.items():
        arguments += [f"{option}={value}"] if value.startswith("-") else [option, value]
    return escape_control_characters(shlex.join(arguments))


def _load_summary(
    session: Session, tree: Tree, node: Node, max_diff_length: int, utc: bool
) -> ReportSummary:
    collect_redacted_calls(session, node.id)
    return build_report_summary(
        tree,
        selected_node=node,
        selected_diff=_load_diff_excerpt(session, tree, node, max_diff_length),
        header=load_run_header(session, tree, tree.root),
        diagnosis=load_diagnosis(session, tree, tree.root),
        open_command=format_open_command(session.source, node.id),
        database=session.title,
        masker=session.masker,
        utc=utc,
    )


def _load_diff_excerpt(session: Session, tree: Tree, node: Node, max_length: int) -> DiffExcerpt:
    pair = mask_payload_pair(load_payload_pair(session, tree, node), session.masker)
    pair = replace(pair, masked_count=0)  # the report states one count for all of its parts
    if is_large(pair):  # in this process, the comparison would stall the window
        return run_in_worker(build_diff_excerpt, pair, max_length)
    return build_diff_excerpt(pair, max_length)


def _render_with_masked_count(
    session: Session, summary: ReportSummary, render: Callable[[ReportSummary], str]
) -> MaskedText:
    """Counts the placeholders that remain after truncation, and adds that count to the text."""
    text = render(summary)
    is_masked_file = session.masked_count > 0
    list_numbers = (
        list_placeholder_numbers if is_masked_file else session.masker.list_issued_numbers
    )
    count = len(list_numbers(text))
    return MaskedText(render(replace(summary, masked_count=count)) if count else text, count)


_RENDERER_BY_EXTENSION = {
    ".html": render_run_page,
    ".htm": render_run_page,
    ".md": render_run_summary,
    ".markdown": render_run_summary,
}
