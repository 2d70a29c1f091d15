"""The tree model's items, created lazily."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.tree_filter import FilteredTree

# Qt queries the model for every child of an expanded row, so long lists are grouped in ranges.
MAX_UNGROUPED_SIBLINGS = 2000
SIBLING_RANGE_SIZE = 1000


@dataclass(slots=True, eq=False)
class RunTreeItem:
    """A node, or a range of the children of `node`."""

    node: Node
    parent: "RunTreeItem | None"
    row: int
    child_nodes: Sequence[Node]
    range_start: int | None = None  # for a range, the index of its first child
    failure_count: int = 0  # for a range, the failures in its nodes' subtrees
    cached_children: "list[RunTreeItem] | None" = field(default=None, repr=False)

    @property
    def key(self) -> tuple[str, int | None]:
        return self.node.id, self.range_start

    @property
    def row_count(self) -> int:
        child_count = len(self.child_nodes)
        return (
            -(-child_count // SIBLING_RANGE_SIZE)
            if child_count > MAX_UNGROUPED_SIBLINGS
            else child_count
        )


class RunTreeItemCache:
    def __init__(self, tree: Tree, filtered_tree: FilteredTree | None) -> None:
        self.tree, self._filtered_tree = tree, filtered_tree
        self.root = self._create_node_item(tree.root, None, 0)
        self._failure_indexes = [
            tree.get_index(node) for node in filter(tree.is_root_failure, tree.failed_nodes)
        ]

    def get_children(self, item: RunTreeItem) -> list[RunTreeItem]:
        if item.cached_children is None:
            if len(item.child_nodes) > MAX_UNGROUPED_SIBLINGS:
                item.cached_children = [
                    self._create_range_item(item, row) for row in range(item.row_count)
                ]
            else:
                item.cached_children = [
                    self._create_node_item(node, item, row)
                    for row, node in enumerate(item.child_nodes)
                ]
        return item.cached_children

    def find_item(self, node_id: str, range_start: int | None = None) -> RunTreeItem | None:
        """Returns the item of `node_id`, or its range at `range_start`. None if filtered out."""
        tree = self.tree
        if node_id not in tree or (
            self._filtered_tree and node_id not in self._filtered_tree.children
        ):
            return None
        item = self.root
        for node in reversed(list(tree.iterate_to_root(tree[node_id]))[:-1]):
            row = bisect_right(item.child_nodes, tree.get_index(node), key=tree.get_index) - 1
            if len(item.child_nodes) > MAX_UNGROUPED_SIBLINGS:
                item, row = (
                    self.get_children(item)[row // SIBLING_RANGE_SIZE],
                    row % SIBLING_RANGE_SIZE,
                )
            item = self.get_children(item)[row]
        if range_start is None:
            return item
        return next(
            (child for child in self.get_children(item) if child.range_start == range_start), None
        )

    def _create_node_item(self, node: Node, parent: RunTreeItem | None, row: int) -> RunTreeItem:
        child_nodes = (
            self._filtered_tree.children[node.id]
            if self._filtered_tree
            else self.tree.get_children(node)
        )
        return RunTreeItem(node, parent, row, child_nodes)

    def _create_range_item(self, parent: RunTreeItem, row: int) -> RunTreeItem:
        nodes = parent.child_nodes[row * SIBLING_RANGE_SIZE : (row + 1) * SIBLING_RANGE_SIZE]
        start = self.tree.get_index(nodes[0])
        end = self.tree.get_index(nodes[-1]) + self.tree.get_subtree_size(nodes[-1])
        failure_count = bisect_right(self._failure_indexes, end - 1) - bisect_right(
            self._failure_indexes, start - 1
        )
        return RunTreeItem(parent.node, parent, row, nodes, row * SIBLING_RANGE_SIZE, failure_count)
