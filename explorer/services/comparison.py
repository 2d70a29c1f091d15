"""Compares two runs, and finds the baseline to compare a run with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from explorer.analysis.comparison.deltas import (
    compute_cost_delta,
    compute_duration_delta,
    compute_spend_delta,
)
from explorer.analysis.comparison.divergence import (
    find_payload_divergences,
    find_tree_divergences,
    sort_divergences,
)
from explorer.analysis.comparison.run_alignment import RunAlignment
from explorer.common.errors import ExplorerError
from explorer.database.queries.baseline_runs import list_baseline_runs
from explorer.database.queries.payloads import load_payload_pairs
from explorer.domain.comparison import ComparedPair, PayloadComparison, RunComparison
from explorer.domain.nodes import Node
from explorer.domain.run_list import RunListEntry
from explorer.domain.tree import Tree
from explorer.payloads.ignore_rules import NO_IGNORE_RULES, IgnoreRules
from explorer.payloads.sides import PayloadPair
from explorer.services.masking import set_origin
from explorer.services.prompt_comparison import find_prompt_divergences
from explorer.services.runs import find_last_successful_run, list_runs
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree


def compare_runs(
    session: Session,
    left_id: str,
    right_id: str,
    ignore_rules: IgnoreRules = NO_IGNORE_RULES,
    left_session: Session | None = None,
) -> RunComparison:
    """Compares the trees and payloads of the runs or workflows `left_id` and `right_id`.

    `left_id` is in `left_session` if that is given.
    """
    left_session = left_session or session
    left_tree = _load_run_tree(left_session, left_id)
    alignment = RunAlignment(left_tree, _load_run_tree(session, right_id))
    *_, payloads = compare_run_contents(left_session, session, alignment, ignore_rules)
    pairs = [
        ComparedPair(
            pair, compute_duration_delta(alignment, pair), compute_cost_delta(alignment, pair)
        )
        for pair in alignment.pairs
    ]
    divergences = sort_divergences(
        [*find_tree_divergences(alignment), *payloads.divergences, *payloads.prompt_divergences]
    )
    return RunComparison(pairs, divergences, payloads, compute_spend_delta(alignment), ignore_rules)


def compare_run_contents(
    left_session: Session,
    right_session: Session,
    alignment: RunAlignment,
    ignore_rules: IgnoreRules = NO_IGNORE_RULES,
) -> Iterator[PayloadComparison]:
    """Yields the results of `compare_run_payloads`, then the last with its `prompt_divergences`."""
    result = PayloadComparison()
    for result in compare_run_payloads(left_session, right_session, alignment, ignore_rules):
        yield result
    divergences = find_prompt_divergences(left_session, right_session, alignment)
    yield result._replace(prompt_divergences=tuple(divergences))


def compare_run_payloads(
    left_session: Session,
    right_session: Session,
    alignment: RunAlignment,
    ignore_rules: IgnoreRules = NO_IGNORE_RULES,
) -> Iterator[PayloadComparison]:
    """Yields the result so far at each divergence, then the final result.

    The two trees of `alignment` may come from different sessions.
    """

    def load_pairs(session: Session, tree: Tree, nodes: Sequence[Node]) -> Iterator[PayloadPair]:
        for pair in load_payload_pairs(session.database, tree, nodes):
            yield replace(set_origin(session, pair), ignore_rules=ignore_rules)

    return find_payload_divergences(
        alignment,
        partial(load_pairs, left_session, alignment.left),
        partial(load_pairs, right_session, alignment.right),
    )


def list_baseline_candidates(
    session: Session, tree_session: Session, tree: Tree
) -> list[RunListEntry]:
    """Returns the runs in `session` to compare with `tree`, which is from `tree_session`.

    A run file offers its run, whatever the agent. Another session may offer `tree.root` itself,
    because the run may have progressed there.
    """
    db = session.database
    entries = list_runs(session) if session.saved_root_id else list_baseline_runs(db, tree)
    if session is not tree_session:
        return entries
    return [entry for entry in entries if entry.node.id != tree.root.id]


def load_baseline_tree(session: Session, node_id: str) -> Tree:
    """Loads the run or workflow that owns `node_id`, with all notes, as it is never reloaded."""
    return load_tree(session, node_id, TreeScope.NEAREST_ROOT, note_byte_budget=None).tree


def load_last_successful_tree(session: Session, tree: Tree) -> Tree | None:
    """Loads the last successful baseline run that started before `tree.root`, if there is one."""
    entry = find_last_successful_run(session, tree)
    return load_baseline_tree(session, entry.node.id) if entry else None


def _load_run_tree(session: Session, run_id: str) -> Tree:
    tree, node = load_tree(session, run_id, TreeScope.NEAREST_ROOT)
    if node.id != tree.root.id:
        raise ExplorerError(
            f"{node.id} is not a run or a workflow, but part of {tree.root.id}. "
            "To compare two nodes, use diff --against."
        )
    return tree
