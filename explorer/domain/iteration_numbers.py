"""The loop, number and predecessor of an iteration, which is a task's entry or a child step."""

from bisect import bisect_left

from explorer.domain.configuration import Iteration
from explorer.domain.ids import build_iteration_id
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.tree import Tree


def get_parent_loop(tree: Tree, node: Node) -> Node | None:
    """Returns the loop of which `node` is an iteration, or None."""
    parent = tree.get_parent(node)
    is_iteration = (
        parent and parent.type == "loop" and node.kind in (NodeKind.ITERATION, NodeKind.STEP)
    )
    return parent if is_iteration else None


def get_iteration_number(tree: Tree, loop: Node, node: Node) -> int | None:
    """Returns the 1-based stored index, or a step's sibling index. None if it is invalid."""
    if isinstance(node.row, Iteration):
        return node.row.index + 1 if node.row.has_index else None
    return _get_sibling_index(tree, loop, node) + 1


def find_iteration_by_number(tree: Tree, loop: Node, number: int) -> Node | None:
    iterations, iteration_id = tree.get_iterations(loop), build_iteration_id(loop.id, number - 1)
    candidates = [tree[iteration_id]] if iteration_id in tree else iterations[number - 1 : number]
    return next(
        (node for node in candidates if get_iteration_number(tree, loop, node) == number), None
    )


def get_previous_iteration(tree: Tree, loop: Node, node: Node) -> Node | None:
    index = _get_sibling_index(tree, loop, node)
    return tree.get_children(loop)[index - 1] if index else None


def _get_sibling_index(tree: Tree, loop: Node, node: Node) -> int:
    return bisect_left(tree.get_children(loop), tree.get_index(node), key=tree.get_index)
