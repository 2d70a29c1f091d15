"""Finds the node that explains why a run is in a filtered or sorted list."""

from datetime import timedelta
from decimal import Decimal

from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import Node
from explorer.domain.overview.filters import NO_NAME, OverviewFilter, RunSort
from explorer.domain.rows import PromptRow
from explorer.domain.status import Status
from explorer.domain.tree import Tree


def find_responsible_node(
    tree: Tree, overview_filter: OverviewFilter, sort: RunSort, failed_node_id: str | None
) -> Node:
    """Returns the filter's match, else the sort's maximum, else the failure, else the root."""
    failed_node = tree[failed_node_id] if failed_node_id and failed_node_id in tree else None
    node = None
    if overview_filter.failure_group is not None:
        node = failed_node
    elif overview_filter.is_stalled:
        node = _get_last_node([node for node in tree.nodes if node.id in tree.stalls])
    elif overview_filter.is_waiting or overview_filter.status is Status.WAITING:
        node = _get_last_node(
            [node for node in tree.unfinished_nodes if node.status is Status.WAITING]
        )
    elif overview_filter.action is not None:
        node = _find_action(tree, overview_filter.action)
    elif sort is RunSort.DURATION:
        node = _find_slowest_leaf(tree)
    elif sort is RunSort.COST or (
        _selects_calls(overview_filter)
        and not (
            sort is RunSort.FAILURES
            or overview_filter.has_failures
            or overview_filter.status is Status.FAILED
        )
    ):
        node = _find_costliest_call(tree, overview_filter)
    return node or failed_node or tree.root


def _get_last_node(nodes: list[Node]) -> Node | None:
    """In pre-order, the last node has no descendant among the others."""
    return nodes[-1] if nodes else None


def _selects_calls(overview_filter: OverviewFilter) -> bool:
    has_name = overview_filter.model is not None or overview_filter.prompt is not None
    return has_name or overview_filter.has_unpriced_calls


def _has_name(tree: Tree, row_id: str | None, name: str | None) -> bool:
    """Compares as the index does, in which an ID stands in for an unreadable name."""
    return (
        name is None or (tree.rows.names.get(row_id) or row_id or NO_NAME).lower() == name.lower()
    )


def _find_action(tree: Tree, name: str) -> Node | None:
    """Returns the first failed call of the action `name`, else its slowest."""
    nodes = [
        node
        for node in iterate_with_checkpoints(tree.nodes)
        if (log := tree.rows.actions.get(node.log_id or ""))
        and _has_name(tree, log.action_id, name)
    ]
    failed_nodes = (node for node in nodes if node.has_failure)
    return next(failed_nodes, None) or _find_slowest_node(tree, nodes)


def _find_slowest_leaf(tree: Tree) -> Node | None:
    return _find_slowest_node(tree, [node for node in tree.nodes if not tree.get_children(node)])


def _find_slowest_node(tree: Tree, nodes: list[Node]) -> Node | None:
    def get_elapsed(node: Node) -> timedelta:
        return tree.get_duration(node).elapsed or timedelta()

    return max(iterate_with_checkpoints(nodes), key=get_elapsed, default=None)


def _find_costliest_call(tree: Tree, overview_filter: OverviewFilter) -> Node | None:
    def is_selected(call: PromptRow) -> bool:
        return (
            _has_name(tree, call.model_id, overview_filter.model)
            and _has_name(tree, call.prompt_id, overview_filter.prompt)
            and not (
                overview_filter.has_unpriced_calls and (call.cost is not None or call.is_unbilled)
            )
        )

    costs = (
        (call.cost or Decimal(), node)
        for node in iterate_with_checkpoints(tree.nodes)
        for call in filter(is_selected, tree.get_model_calls(node))
    )
    return max(costs, key=lambda entry: entry[0], default=(0, None))[1]
