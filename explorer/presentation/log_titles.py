"""Describes where a log's node is in its run, and how a log's ID led to that node."""

from bisect import bisect_right
from itertools import pairwise

from explorer.common.text import format_single_line
from explorer.domain.ids import normalize_node_id
from explorer.domain.iteration_numbers import get_iteration_number, get_parent_loop
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import StepRow
from explorer.domain.transcript.outline import get_turn_indexes
from explorer.domain.tree import Tree
from explorer.presentation.node_titles import format_node_name, is_unnamed_turn


def format_log_label(tree: Tree, node: Node) -> str:
    """Returns the position and name of `node`, such as "Iteration 3 · Turn 2 · Web Search"."""
    parts = (_format_node_position(tree, node), format_node_name(tree, node))
    return " · ".join(filter(None, parts))


def strip_node_title(log_title: str, node: Node) -> str:
    """Returns what `log_title` adds to the title of `node`: its prompt's name, or ""."""
    if log_title == node.title:
        return ""
    return log_title.removesuffix(f" · {node.title}").removeprefix(f"{node.title} · ")


def _format_node_position(tree: Tree, node: Node) -> str:
    """Returns text such as "Iteration 3 · Turn 2", or "" if `node` needs neither number.

    The number of `node` itself is omitted where its name has it.
    """
    labels = []
    for child, parent in pairwise(tree.iterate_to_root(node)):
        if get_parent_loop(tree, child):
            is_in_name = child is node and node.kind is NodeKind.ITERATION
            if not is_in_name and (number := get_iteration_number(tree, parent, child)):
                labels.append(f"Iteration {number:,}")
        elif (
            isinstance(child.row, StepRow)
            and parent.is_root_kind
            and not (child is node and is_unnamed_turn(node))
        ):
            labels.append(_format_turn(tree, parent, child))
    return " · ".join(reversed([label for label in labels if label][:2]))


def format_lookup_notice(requested_id: str, node: Node) -> str | None:
    """Returns a notice if `requested_id` led to `node` but is neither its ID nor its log's."""
    row_id = normalize_node_id(requested_id)
    if row_id in (node.id, node.log_id):
        return None
    return (
        f"{row_id} is a child call or an earlier attempt of the {node.kind} "
        f"“{format_single_line(node.title, 80)}”, which is shown instead."
    )


def _format_turn(tree: Tree, run: Node, step: Node) -> str:
    """A turn is a `Prompt` step and the steps up to the next one."""
    turn_indexes = get_turn_indexes(tree, run)
    turn_number = bisect_right(turn_indexes, tree.get_index(step))
    return f"Turn {turn_number:,}" if turn_number and len(turn_indexes) > 1 else ""
