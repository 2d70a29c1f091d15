"""Filters a tree by the text that its rows display, keeping the ancestors of each match."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from explorer.common.jobs import iterate_with_checkpoints
from explorer.common.text_search import fold_text
from explorer.domain.nodes import Node
from explorer.domain.transcript.outline import is_turn
from explorer.domain.tree import Tree
from explorer.presentation.flags import get_flag_label
from explorer.presentation.formatting import STALLED
from explorer.presentation.node_titles import format_node_name

_MIN_ID_LENGTH = 8


@dataclass(frozen=True)
class FilteredTree:
    match_count: int
    children: dict[str, list[Node]]  # by ID, for each match, each ancestor and the root


def find_matching_nodes(
    tree: Tree, text: str, titles: Mapping[str, str] | None = None
) -> list[Node]:
    """Returns the nodes with every word of `text` in their name, type, status, error or flags.

    A word of at least `_MIN_ID_LENGTH` characters also matches a node's ID. `titles` has
    the text that rows display in place of their names, by node ID.
    """
    words = fold_text(text).split()

    def is_match(node: Node) -> bool:
        flag_labels = " ".join(map(get_flag_label, node.flags))
        turn_name = format_node_name(tree, node) if is_turn(node) else ""
        title = f"{node.title} {(titles or {}).get(node.id, turn_name)}"
        status = f"{node.status_label} {STALLED}" if node.id in tree.stalls else node.status_label
        node_text = fold_text(
            f"{title} {node.type_label} {status} {node.error or ''} {flag_labels}"
        )
        return all(
            word in node_text or (len(word) >= _MIN_ID_LENGTH and word in node.id) for word in words
        )

    return list(filter(is_match, iterate_with_checkpoints(tree.nodes)))


def has_summary(node: Node) -> bool:
    """Returns whether the row of `node` displays a summary, which is loaded on demand."""
    return is_turn(node) or node.type == "action"


def count_unloaded_summaries(tree: Tree, titles: Mapping[str, str]) -> int:
    """Returns the number of summaries that `find_matching_nodes` cannot match with `titles`."""
    nodes = iterate_with_checkpoints(tree.nodes)
    return sum(has_summary(node) and node.id not in titles for node in nodes)


def filter_tree(tree: Tree, nodes: Iterable[Node]) -> FilteredTree:
    """Returns `tree` reduced to `nodes`, which must be in pre-order, and their ancestors."""
    matches = list(nodes)
    children: dict[str, list[Node]] = {tree.root.id: []}
    for node in iterate_with_checkpoints(matches):
        new_children: list[Node] = []
        for ancestor in tree.iterate_to_root(node):
            if ancestor.id in children:
                children[ancestor.id] += new_children
                break
            children[ancestor.id], new_children = new_children, [ancestor]
    return FilteredTree(len(matches), children)
