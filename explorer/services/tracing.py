"""Traces a value through a run, and counts each node's changes."""

from collections.abc import Iterator, Sequence

from explorer.analysis.tracing.change_counts import count_pair_changes
from explorer.analysis.tracing.history import build_history, list_traced_nodes
from explorer.common.jobs import report_progress
from explorer.database.queries.payloads import load_payload_pairs
from explorer.database.queries.workflows import load_edges
from explorer.domain.change_counts import NodeChangeCounts
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.tree import Tree
from explorer.domain.value_history import HistoryEntry
from explorer.payloads.values import parse_pointer
from explorer.services.masking import stream_payload_pairs
from explorer.services.session import Session


def trace_value(
    session: Session, tree: Tree, subtree_root: Node, pointer: str
) -> Iterator[HistoryEntry]:
    """Streams the history of the value at `pointer` in `subtree_root` and its descendants.

    Entries are in tree order, except that those of a run's final payload follow its descendants.
    """
    parse_pointer(pointer)  # raises for an invalid pointer before any row is fetched
    nodes = list_traced_nodes(tree, subtree_root)
    edges = load_edges(session.database, {node.id for node in nodes if node.kind is NodeKind.TASK})
    pairs = stream_payload_pairs(session, tree, nodes, validates_json=False)
    yield from build_history(tree, nodes, pairs, edges or (), pointer)


def count_node_changes(
    session: Session, tree: Tree, nodes: Sequence[Node]
) -> Iterator[NodeChangeCounts]:
    """Streams the change counts of `nodes`, in order."""
    pairs = load_payload_pairs(session.database, tree, nodes, validates_json=False)
    for index, (node, pair) in enumerate(zip(nodes, pairs, strict=True)):
        report_progress("Reading what each node changed", index, len(nodes))
        yield count_pair_changes(tree, node, pair)
