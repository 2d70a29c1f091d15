"""Loads run trees."""

from enum import Enum, auto
from typing import NamedTuple

from explorer.database.queries import trees
from explorer.database.queries.log_owners import find_log_owner_id
from explorer.database.queries.row_versions import find_changed_roots
from explorer.domain.ids import parse_node_id
from explorer.domain.nodes import Node
from explorer.domain.row_versions import RowVersions
from explorer.domain.tree import Tree
from explorer.services.masking import collect_redacted_calls
from explorer.services.session import Session


class TreeScope(Enum):
    """Selects which tree `load_tree` loads for a node."""

    NODE = auto()  # the path from the nearest root to the node; totals are incomplete
    NEAREST_ROOT = auto()  # the run or workflow that owns the node
    TOPMOST_ROOT = auto()  # the outermost run or workflow that contains the node


class LoadedNode(NamedTuple):
    tree: Tree
    node: Node


def load_tree(
    session: Session, node_id: str, scope: TreeScope, *, note_byte_budget: int | None = 0
) -> LoadedNode:
    """Loads the node `node_id`, as a user typed it, with the tree that `scope` selects.

    `note_byte_budget` limits how much large step output a `NEAREST_ROOT` load scans for notes, and
    None scans all of it. The other steps are flagged `NOT_CHECKED` until `reload_tree` is called.
    The ID of a prompt run or an action log loads the node that points at it.
    """
    try:
        return _load_node(session, parse_node_id(node_id), scope, note_byte_budget)
    except trees.NodeNotFoundError:
        owner_id = find_log_owner_id(session.database, parse_node_id(node_id))
        if owner_id is None:
            raise
    return _load_node(session, owner_id, scope, note_byte_budget)


def _load_node(
    session: Session, node_id: str, scope: TreeScope, note_byte_budget: int | None
) -> LoadedNode:
    match scope:
        case TreeScope.NODE:
            tree, _ = trees.load_node(session.database, node_id)
        case TreeScope.NEAREST_ROOT:
            tree = trees.load_tree(session.database, node_id, note_byte_budget=note_byte_budget)
        case TreeScope.TOPMOST_ROOT:
            tree = trees.load_topmost_tree(session.database, node_id)
    collect_redacted_calls(session, node_id)
    return LoadedNode(tree, tree[node_id])


def reload_tree(session: Session, tree: Tree) -> Tree:
    """Returns the current state of `tree`, or the same object if no row has changed."""
    return trees.reload_tree(session.database, tree)


def reload_ended_tree(session: Session, tree: Tree) -> Tree:
    """Returns `reload_tree` if a cheap check shows a resumed run or a retried task, else `tree`."""
    has_changed = find_changed_roots(session.database, {tree.root.id: RowVersions.from_tree(tree)})
    return reload_tree(session, tree) if has_changed else tree


def list_subtree(
    tree: Tree, subtree_root: Node, *, failures_only: bool = False
) -> list[tuple[int, Node]]:
    """Returns `subtree_root` and its descendants in pre-order, each with its depth.

    `failures_only` omits the descendants that neither failed nor contain a failure.
    """
    return [
        (depth, node)
        for depth, node in tree.iterate_with_depth(subtree_root)
        if not (failures_only and depth) or tree.contains_failure(node)
    ]
