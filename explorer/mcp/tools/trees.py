"""The tool that returns a run's tree."""

from itertools import chain
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import Node
from explorer.domain.root_failures import sort_by_error_novelty
from explorer.domain.status import Status
from explorer.domain.tree import Tree
from explorer.mcp.results import RESULT_BUDGET
from explorer.mcp.schemas import Arguments, Cost, Count, Document, NodeId, Output, Text, Tool
from explorer.mcp.truncation import measure_value
from explorer.presentation import formatting
from explorer.presentation.tree_output import build_tree_node_json
from explorer.services.session import Session
from explorer.services.trees import TreeScope, list_subtree, load_tree

_NODE_BUDGET = RESULT_BUDGET * 9 // 10  # the remainder is for the other fields
_MAX_SUCCESSFUL_ITERATIONS = 10  # per loop


class _TreeArguments(Arguments, kw_only=True):
    id: NodeId
    failures_only: Annotated[bool, Meta(description="Only failures and their ancestors.")] = False
    all_iterations: Annotated[bool, Meta(description="Also list every successful iteration.")] = (
        False
    )


class _TreeNode(TypedDict, total=False):
    id: str
    parent: Text
    index: int
    depth: int
    kind: str
    type: Text
    name: str
    status: str
    started: Text
    ended: Text
    error: str
    cost: Cost
    cost_is_partial: bool
    tokens: Count
    notes: list[str]
    omitted_iteration_count: int


class _TreeOutput(Output, total=False):
    run: str
    node_count: int
    failed_node_count: int
    root_cause: _TreeNode | None
    order: Literal["tree", "failures_first"]
    nodes: list[_TreeNode]


def get_run_tree(session: Session, arguments: _TreeArguments) -> Document:
    """Get a run, or any node, with its descendants: status, error, times, cost and warning notes.

    `nodes` is flat; `parent` links them, and `index` is the position in tree order. Cost and tokens
    include descendants. Fields that are false or empty are left out. `root_cause` is the node where
    the first failure originated. A large tree is ordered failures_first: each failure after its
    ancestors, distinct errors before repeated ones, and then the other nodes from the top down.
    A loop lists its first 10 successful iterations, and counts the rest in
    `omitted_iteration_count`.
    """
    tree, root = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT, note_byte_budget=None)
    subtree = list_subtree(tree, root, failures_only=arguments.failures_only)
    omitted_nodes: dict[str, list[list[Node]]] = {}
    if not (arguments.all_iterations or arguments.failures_only):
        omitted_nodes = _find_surplus_iterations(tree, root)
    omitted_ids = {node.id for subtrees in omitted_nodes.values() for node in chain(*subtrees)}
    records = {
        node.id: _build_record(tree, node, depth)
        for depth, node in iterate_with_checkpoints(subtree)
        if node.id not in omitted_ids
    }
    for loop_id in omitted_nodes.keys() - omitted_ids:
        records[loop_id]["omitted_iteration_count"] = len(omitted_nodes[loop_id])
    root_cause = tree.find_root_cause()
    failed_nodes = [node for node in tree.failed_nodes if node.id in records]
    nodes = list(records.values())
    is_large = measure_value(nodes, _NODE_BUDGET) > _NODE_BUDGET
    if is_large:
        ranked_ids = dict.fromkeys([root.id, *_rank_failure_paths(tree, failed_nodes, records)])
        others = [record for record in nodes if record["id"] not in ranked_ids]
        others.sort(key=lambda record: record["depth"])
        nodes = [records[node_id] for node_id in ranked_ids] + others
    return {
        "run": tree.get_nearest_root(root).id,
        "node_count": tree.get_subtree_size(root),
        "failed_node_count": len(failed_nodes),
        "root_cause": root_cause and records.get(root_cause.id),
        "order": "failures_first" if is_large else "tree",
        "nodes": nodes,
    }


def _find_surplus_iterations(tree: Tree, root: Node) -> dict[str, list[list[Node]]]:
    """Returns by loop ID the subtrees of the surplus iterations that completed without warning."""
    subtrees_by_loop_id = {}
    for loop in iterate_with_checkpoints(tree.get_subtree(root)):
        subtrees = [
            nodes
            for nodes in map(tree.get_subtree, tree.get_iterations(loop))
            if all(node.status is Status.COMPLETED and not node.has_warning for node in nodes)
        ]
        if surplus_subtrees := subtrees[_MAX_SUCCESSFUL_ITERATIONS:]:
            subtrees_by_loop_id[loop.id] = surplus_subtrees
    return subtrees_by_loop_id


def _build_record(tree: Tree, node: Node, depth: int) -> Document:
    parent, fields = tree.get_parent(node), build_tree_node_json(tree, node)
    fields["error"] = node.error or False
    if node.status_label == node.status:
        del fields["status_word"]
    if stall_note := formatting.format_stall_note(tree, node):
        fields["notes"] = [stall_note, *fields["notes"]]
    fields |= {"parent": parent and parent.id, "index": tree.get_index(node), "depth": depth}
    return {key: value for key, value in fields.items() if value is not False and value != []}


def _rank_failure_paths(
    tree: Tree, failed_nodes: list[Node], records: dict[str, Document]
) -> list[str]:
    """Returns the IDs of `failed_nodes`, each after those of its ancestors that are in `records`.

    The first node of each error comes first, so that one repeated error cannot displace the others.
    """
    ranked_ids: dict[str, None] = {}
    for node in sort_by_error_novelty(failed_nodes):
        path = []
        for ancestor in tree.iterate_to_root(node):
            if ancestor.id in ranked_ids or ancestor.id not in records:
                break
            path.append(ancestor.id)
        ranked_ids |= dict.fromkeys(reversed(path))
    return list(ranked_ids)


TOOLS = [Tool(get_run_tree, _TreeOutput)]
