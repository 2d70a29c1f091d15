"""A loop's iterations as a table, filtered and sorted."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explorer.analysis.loops.error_groups import ErrorGroups, group_errors
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import Node
from explorer.domain.status import Status
from explorer.domain.tree import Tree

# A group, and a value to sort by within it. Groups keep their order in either direction.
SortKey = Callable[[Tree, Node], tuple[tuple[int, str], Any]]
_KNOWN_GROUP, _EMPTY_GROUP, _UNKNOWN_GROUP = (0, ""), (1, ""), (2, "")


@dataclass(frozen=True)
class IterationQuery:
    sort_key: SortKey | None = None  # None sorts by iteration number
    descending: bool = False
    failed_only: bool = False
    error_group: str | None = None  # None matches every iteration


@dataclass(frozen=True)
class IterationTable:
    tree: Tree
    loop: Node
    rows: list[Node]
    row_index_by_id: dict[str, int]
    error_groups: ErrorGroups  # of the whole loop, regardless of the filter
    is_uniform: bool  # all iterations have the same name and no flags


def build_iteration_table(
    tree: Tree, loop: Node, query: IterationQuery, previous: IterationTable | None = None
) -> IterationTable:
    """Returns the iterations of `loop`, filtered and sorted by `query`.

    The error groups of `previous` are reused if it has the same `tree` and `loop`.
    """
    iterations = tree.get_iterations(loop)
    if previous and previous.tree is tree and previous.loop is loop:
        error_groups = previous.error_groups
    else:
        errors = [node.error for node in iterate_with_checkpoints(iterations) if node.error]
        error_groups = group_errors(errors)
    rows = [
        node
        for node in iterate_with_checkpoints(iterations)
        if (node.status is Status.FAILED or not query.failed_only)
        and query.error_group in (None, error_groups.group_by_error.get(node.error or ""))
    ]
    if query.sort_key:
        rows = _sort_rows(tree, rows, query.sort_key, query.descending)
    elif query.descending:
        rows.reverse()
    row_index_by_id = {node.id: index for index, node in enumerate(iterate_with_checkpoints(rows))}
    is_uniform = all(
        node.name == iterations[0].name and not node.flags
        for node in iterate_with_checkpoints(iterations)
    )
    return IterationTable(tree, loop, rows, row_index_by_id, error_groups, is_uniform)


def get_type_sort_key(tree: Tree, node: Node) -> tuple[tuple[int, str], str]:
    return _KNOWN_GROUP if node.type else _UNKNOWN_GROUP, node.type or ""


def get_status_sort_key(tree: Tree, node: Node) -> tuple[tuple[int, str], str]:
    return _UNKNOWN_GROUP if node.status is Status.UNKNOWN else _KNOWN_GROUP, node.status_label


def get_error_sort_key(tree: Tree, node: Node) -> tuple[tuple[int, str], str]:
    return _KNOWN_GROUP if node.error else _EMPTY_GROUP, node.error or ""


def get_duration_sort_key(tree: Tree, node: Node) -> tuple[tuple[int, str], float]:
    elapsed = tree.get_duration(node).elapsed
    return (_UNKNOWN_GROUP, 0) if elapsed is None else (_KNOWN_GROUP, elapsed.total_seconds())


def get_cost_sort_key(tree: Tree, node: Node) -> tuple[tuple[int, str], float]:
    """Amounts in different currencies cannot be ranked, so each currency is a group."""
    spend = tree.get_spend(node)
    if not spend.cost:
        return _UNKNOWN_GROUP if spend.is_partial else _EMPTY_GROUP, 0
    return (0, " ".join(spend.cost)), float(next(iter(spend.cost.values())))


def _sort_rows(tree: Tree, rows: list[Node], key: SortKey, descending: bool) -> list[Node]:
    groups: dict[tuple[int, str], list[int]] = defaultdict(list)
    values = []
    for row, node in enumerate(iterate_with_checkpoints(rows)):
        group, value = key(tree, node)
        groups[group].append(row)
        values.append(value)
    return [
        rows[row]
        for group in sorted(groups)
        for row in iterate_with_checkpoints(
            sorted(groups[group], key=values.__getitem__, reverse=descending)
        )
    ]
