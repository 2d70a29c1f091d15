"""The failed nodes that have no failed descendant, and their errors."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.failure_fingerprint import compute_failure_fingerprint
from explorer.domain.nodes import Node
from explorer.domain.tree import Tree


class RootFailure(NamedTuple):
    node: Node
    path: tuple[str, ...]  # the titles of its nearest ancestors, outermost first, and its own
    error: str | None


def find_error(tree: Tree, node: Node) -> str:
    """Returns the error of `node`, else of the nearest ancestor that failed with it."""
    for ancestor in tree.iterate_to_root(node):
        if not ancestor.has_failure:
            break
        if ancestor.error:
            return ancestor.error
    return ""


def sort_by_error_novelty(nodes: Iterable[Node]) -> list[Node]:
    """Returns the first of `nodes` with each failure fingerprint, then the second, and so on."""
    nodes = list(nodes)
    occurrence_counts: Counter[str] = Counter()
    ranks = {}
    for node in iterate_with_checkpoints(nodes):
        fingerprint = compute_failure_fingerprint(node.error or "")
        ranks[node.id] = occurrence_counts[fingerprint]
        occurrence_counts[fingerprint] += 1
    return sorted(nodes, key=lambda node: ranks[node.id])
