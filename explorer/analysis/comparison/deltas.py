"""Computes duration and cost differences, right minus left. A partial total has no difference."""

from datetime import timedelta
from decimal import Decimal

from explorer.analysis.comparison.run_alignment import RunAlignment
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.comparison import CostDelta, DurationDelta, NodePair, SpendDelta
from explorer.domain.nodes import Node
from explorer.domain.status import UNSTARTED_STATUSES
from explorer.domain.tree import Tree


def compute_duration_delta(alignment: RunAlignment, pair: NodePair) -> DurationDelta:
    """Returns the duration difference of `pair`. An absent or unstarted node counts as zero."""
    left = _get_final_duration(alignment.left, pair.left)
    right = _get_final_duration(alignment.right, pair.right)
    difference = None if left is None or right is None else right - left
    return DurationDelta(difference, bool(left or right))


def compute_cost_delta(alignment: RunAlignment, pair: NodePair) -> CostDelta:
    """Returns the cost difference of `pair` in each currency. An absent node counts as zero."""
    differences: dict[str, Decimal] = {}
    for sign, tree, node in ((-1, alignment.left, pair.left), (1, alignment.right, pair.right)):
        if node:
            spend = tree.get_spend(node)
            if spend.is_partial:
                return CostDelta(None)
            for currency, amount in spend.cost.items():
                differences[currency] = differences.get(currency, 0) + sign * amount
    return CostDelta(differences)


def compute_spend_delta(alignment: RunAlignment) -> SpendDelta | None:
    """Returns how the runs' totals differ, or None if their costs are equal or partial."""
    cost_delta = compute_cost_delta(alignment, alignment.pairs[0])
    if not cost_delta.is_nonzero:
        return None
    left, right = (tree.get_spend(tree.root) for tree in (alignment.left, alignment.right))
    ratio = None
    if len(left.cost) == 1 and left.cost.keys() == right.cost.keys():
        [left_cost], [right_cost] = left.cost.values(), right.cost.values()
        ratio = right_cost / left_cost if left_cost else None
    return SpendDelta(cost_delta, ratio, left, right)


def find_largest_cost_difference(alignment: RunAlignment) -> NodePair | None:
    """Returns the pair whose own calls add most to the difference in known cost, if there is one.

    Like every sort by cost, it compares the sums of the bare amounts.
    """

    def get_own_cost(tree: Tree, node: Node | None) -> Decimal:
        calls = tree.get_model_calls(node) if node else ()
        return sum((call.cost or Decimal() for call in calls), Decimal())

    differences = [
        get_own_cost(alignment.right, pair.right) - get_own_cost(alignment.left, pair.left)
        for pair in iterate_with_checkpoints(alignment.pairs)
    ]
    if not (total := sum(differences)):
        return None
    return alignment.pairs[differences.index(max(differences) if total > 0 else min(differences))]


def _get_final_duration(tree: Tree, node: Node | None) -> timedelta | None:
    if node is None or (node.status in UNSTARTED_STATUSES and not node.started):
        return timedelta()
    elapsed, is_partial = tree.get_duration(node)
    return None if is_partial else elapsed
