"""Selects what fits on a run's page, and renders it as HTML without scripts."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer.common.text import format_count, format_single_line
from explorer.domain.nodes import Node
from explorer.domain.transcript.entries import TranscriptEntry
from explorer.domain.transcript.outline import TranscriptItem
from explorer.domain.tree import Tree
from explorer.presentation.html_templates import load_template
from explorer.presentation.masking import Masker, format_masked_count
from explorer.presentation.run_report.diff_excerpt import DiffExcerpt
from explorer.presentation.run_report.summary import NodeSummary, ReportSummary
from explorer.presentation.run_report.truncation import truncate_block
from explorer.presentation.transcript_blocks import TranscriptBlock, build_entry_block
from explorer.presentation.transcript_formats import NestedBlock, build_html_context
from explorer.presentation.tree_output import format_tree_rows

MAX_FAILURE_COUNT = 20
MAX_TREE_ROW_COUNT = 1_000
MAX_FIRST_ITEM_COUNT, MAX_LAST_ITEM_COUNT = 300, 100  # of the transcript
_TRANSCRIPT_LENGTH = 600_000  # characters, shared equally by the items
_MAX_ITEM_LENGTH = 20_000
_MAX_INDENT_DEPTH = 12


class TreeRow(NamedTuple):
    id: str
    depth: int
    name: str
    cells: list[str]  # type, status, time, tokens and cost
    notes: str
    has_failure: bool


@dataclass(frozen=True)
class ReportPage:
    """What the page has besides the summary."""

    failures: list[tuple[NodeSummary, DiffExcerpt]]
    tree_rows: list[TreeRow]
    transcript: list[NestedBlock]
    omissions: list[str]


def list_root_failures(tree: Tree) -> list[Node]:
    """Returns the failed nodes without a failed descendant, with the root cause first."""
    root_cause = tree.find_root_cause()
    failures = filter(tree.is_root_failure, tree.failed_nodes)
    return sorted(failures, key=lambda node: node is not root_cause)


def select_transcript_items(items: list[TranscriptItem]) -> list[TranscriptItem]:
    """Returns the first and the last of `items`, since a run's outcome is at its end."""
    return items[:MAX_FIRST_ITEM_COUNT] + items[MAX_FIRST_ITEM_COUNT:][-MAX_LAST_ITEM_COUNT:]


def build_transcript_blocks(
    tree: Tree, entries: Iterable[TranscriptEntry], item_count: int, masker: Masker, *, utc: bool
) -> list[NestedBlock]:
    """`entries` are those of `select_transcript_items`, for an outline of `item_count` items."""
    shown_count = min(item_count, MAX_FIRST_ITEM_COUNT + MAX_LAST_ITEM_COUNT)
    max_length = min(_TRANSCRIPT_LENGTH // shown_count, _MAX_ITEM_LENGTH)
    blocks = [
        (
            min(entry.item.depth, _MAX_INDENT_DEPTH) + 1,
            truncate_block(masker.mask_value(build_entry_block(tree, entry, utc=utc)), max_length),
        )
        for entry in entries
    ]
    if omitted_count := item_count - shown_count:
        notice = f"{format_count(omitted_count, 'entry', 'entries')} left out here."
        blocks.insert(MAX_FIRST_ITEM_COUNT, (1, TranscriptBlock("…", notices=[notice])))
    return [(0, TranscriptBlock("Transcript")), *blocks]


def build_tree_rows(tree: Tree, required_nodes: Sequence[Node], masker: Masker) -> list[TreeRow]:
    """Returns `required_nodes` and their ancestors, then other nodes by depth, in tree order."""
    required_ids = {each.id for node in required_nodes for each in tree.iterate_to_root(node)}
    nodes = heapq.nsmallest(
        MAX_TREE_ROW_COUNT,
        tree.iterate_with_depth(tree.root),
        key=lambda item: (item[1].id not in required_ids, item[0]),
    )
    nodes.sort(key=lambda item: tree.get_index(item[1]))
    flat_nodes = [(0, node) for _, node in nodes]
    rows = masker.mask_value(format_tree_rows(tree, flat_nodes, {}, masker.mask_text))
    return [
        TreeRow(
            node.id,
            min(depth, _MAX_INDENT_DEPTH),
            format_single_line(name, 120),
            [format_single_line(cell, 40) for cell in cells],
            format_single_line(notes, 160),
            node.has_failure,
        )
        for (depth, node), (name, *cells, _, notes) in zip(nodes, rows, strict=True)
    ]


def list_omissions(*, node_count: int, item_count: int, failure_count: int) -> list[str]:
    """Returns a sentence for each part of the run that the page lacks."""
    limits = [
        (failure_count, MAX_FAILURE_COUNT, "failures"),
        (node_count, MAX_TREE_ROW_COUNT, "nodes of the tree, the deepest first"),
        (item_count, MAX_FIRST_ITEM_COUNT + MAX_LAST_ITEM_COUNT, "entries of the transcript"),
    ]
    return [
        *(
            f"{count - limit:,} of {count:,} {noun}."
            for count, limit, noun in limits
            if count > limit
        ),
        "The full prompts and logs, and the diffs of other nodes.",
        "The end of each long text or diff, where it is marked.",
    ]


def render_page(summary: ReportSummary, page: ReportPage) -> str:
    return load_template("report.html").render(
        summary=summary,
        page=page,
        failure_ids={node.id for node, _ in page.failures},
        masking_notice=format_masked_count(summary.masked_count) if summary.masked_count else "",
        **build_html_context(iter(page.transcript)),
    )
