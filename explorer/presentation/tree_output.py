"""The JSON document, table rows and notices of the `tree` command."""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.change_counts import NodeChangeCounts
from explorer.domain.nodes import Node, NodeFlag
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.presentation.change_count_notes import format_change_count_note
from explorer.presentation.node_json import build_cost_json, build_node_json
from explorer.presentation.payload_notices import format_change_counts

NodesWithDepth = Sequence[tuple[int, Node]]  # in pre-order, from the subtree root at depth 0
ChangeCountsById = Mapping[str, NodeChangeCounts]  # empty unless they were requested

TREE_HEADINGS = ("Name", "Type", "Status", "Time", "Tokens", "Cost", "ID", "Notes")
TREE_NUMERIC_COLUMNS = (3, 4, 5)


def select_nodes(nodes: NodesWithDepth, node_ids: Container[str]) -> list[tuple[int, Node]]:
    """Returns the first of `nodes`, those in `node_ids`, and their ancestors."""
    selected_nodes, child_depth = [], 1
    for depth, node in reversed(nodes):
        if node.id in node_ids or depth < child_depth:
            selected_nodes.append((depth, node))
            child_depth = depth
    return selected_nodes[::-1]


def build_tree_json(tree: Tree, nodes: NodesWithDepth, counts: ChangeCountsById) -> dict[str, Any]:
    """Returns the first of `nodes` as a JSON object, with the others nested under `children`."""
    ancestors: list[dict[str, Any]] = []
    for depth, node in nodes:
        fields = build_tree_node_json(tree, node)
        if result := counts.get(node.id):
            fields["changes"] = result.counts and result.counts._asdict()
            fields["changes_note"] = format_change_count_note(result) or None
        fields["children"] = []
        if depth:
            ancestors[depth - 1]["children"].append(fields)
        ancestors[depth:] = [fields]
    return ancestors[0]


def build_tree_node_json(tree: Tree, node: Node) -> dict[str, Any]:
    """Returns the fields of `node`, with the totals of its subtree."""
    spend = tree.get_spend(node)
    fields = build_node_json(node)
    fields["error"] = node.stored_error
    fields |= build_cost_json(spend)
    fields["cost_partial_reasons"] = formatting.list_partial_reasons(spend)
    fields["tokens"] = spend.total_tokens
    fields["tokens_are_partial"] = spend.are_tokens_partial
    fields["notes"] = formatting.format_node_notes(tree, node)
    return fields


def format_tree_rows(
    tree: Tree, nodes: NodesWithDepth, counts: ChangeCountsById, mask_text: Callable[[str], str]
) -> list[tuple[str, ...]]:
    """Returns the escaped cells under `TREE_HEADINGS` for each of `nodes`."""
    return [_format_row(tree, node, depth, counts.get(node.id), mask_text) for depth, node in nodes]


def format_unchecked_notice(nodes: NodesWithDepth) -> str | None:
    """Returns how many of `nodes` were not checked for notes, or None if all were."""
    if step_count := sum(NodeFlag.NOT_CHECKED in node.flags for _, node in nodes):
        return f"Notes were not checked for {format_count(step_count, 'large step')}."
    return None


def format_partial_cost_notice(tree: Tree, node: Node) -> str | None:
    """Returns why the cost of `node` is partial, or None if it is complete."""
    if reasons := formatting.list_partial_reasons(tree.get_spend(node)):
        return f"The cost is partial: {'; '.join(reasons)}."
    return None


def _format_changes(result: NodeChangeCounts) -> str:
    if result.counts is None:
        return format_change_count_note(result)
    return format_change_counts(result.counts)


def _format_row(
    tree: Tree,
    node: Node,
    depth: int,
    counts: NodeChangeCounts | None,
    mask_text: Callable[[str], str],
) -> tuple[str, ...]:
    spend = tree.get_spend(node)
    stall = tree.stalls.get(node.id)
    notes = [
        counts and _format_changes(counts),
        stall and formatting.format_stall_note(tree, node),
        *formatting.format_node_notes(tree, node),
        node.error and mask_text(node.error),  # before it is truncated
    ]
    return (
        "  " * depth + format_single_line(node.title),
        format_single_line(node.type_label),
        format_single_line(formatting.format_status(node, stall)),
        formatting.format_duration(tree.get_elapsed(node)),
        formatting.format_tokens(spend),
        format_single_line(formatting.format_cost(spend)),
        node.id,
        format_single_line(" · ".join(filter(None, notes))),
    )
