"""Diagnoses a run: its findings, and why its tasks wait or were skipped."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from explorer.analysis.findings.context import RuleContext
from explorer.analysis.findings.message_scan import MessageScanner
from explorer.analysis.findings.registry import RULES, apply_rule
from explorer.database.queries.evidence import DatabaseEvidenceReader, get_snapshot_time
from explorer.database.queries.step_notes import load_deferred_notes
from explorer.domain.findings import Diagnosis, ExplainedNode, Finding, SkippedCheck, sort_findings
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.root_failures import RootFailure, find_error, sort_by_error_novelty
from explorer.domain.status import UNSTARTED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.services.session import Session
from explorer.services.workflows import explain_task

MAX_EXPLAINED_NODES = 50
MAX_LISTED_FAILURES = 10
_MAX_PATH_LENGTH = 12


def diagnose_run(
    session: Session, tree: Tree, root: Node, scanner: MessageScanner | None = None
) -> Iterator[Finding | SkippedCheck]:
    """Streams the findings of `root` and its descendants, those that read the least data first.

    To follow a live run, pass the same `scanner` each time: only new turns are then fetched.
    """
    now = tree.observed_at or get_snapshot_time(session.database)
    if tree.deferred_step_count:
        steps = [step for step in tree.rows.steps.values() if step.deferred_size]
        checked_steps = {step.id: step for step in load_deferred_notes(session.database, steps)}
        tree = Tree(replace(tree.rows, steps=tree.rows.steps | checked_steps), tree.root.id)
    reader = DatabaseEvidenceReader(session.database)
    context = RuleContext(tree, tree[root.id], reader, now, scanner or MessageScanner())
    for code in RULES:
        yield from map(session.masker.mask_value, apply_rule(code, context))


def load_diagnosis(session: Session, tree: Tree, node: Node) -> Diagnosis:
    """Returns the diagnosis of the nearest run or workflow that is or contains `node`."""
    root = tree.get_nearest_root(node)
    results = list(diagnose_run(session, tree, root))
    tasks = [
        task
        for task in tree.get_subtree(root)
        if task.kind is NodeKind.TASK and task.status in (Status.WAITING, *UNSTARTED_STATUSES)
    ]
    tasks.sort(key=lambda task: (task.id != node.id, task.status is not Status.WAITING))
    explained_nodes = [
        ExplainedNode(subject, session.masker.mask_value(explanation))
        for subject in (root, *tasks[:MAX_EXPLAINED_NODES])
        if (explanation := explain_task(session, tree, subject)).reasons
    ]
    return Diagnosis(
        root,
        sort_findings([result for result in results if isinstance(result, Finding)]),
        [result for result in results if isinstance(result, SkippedCheck)],
        sorted(explained_nodes, key=lambda explained: tree.get_index(explained.node)),
        len(tasks[MAX_EXPLAINED_NODES:]),
        *list_root_failures(session, tree, root),
    )


def list_root_failures(session: Session, tree: Tree, root: Node) -> tuple[list[RootFailure], int]:
    """Returns up to `MAX_LISTED_FAILURES` root failures in `root`, and the number of all."""
    nodes = sort_by_error_novelty(filter(tree.is_root_failure, tree.get_subtree(root)))
    failures = []
    for node in nodes[:MAX_LISTED_FAILURES]:
        titles = [item.title for item in islice(tree.iterate_to_root(node), _MAX_PATH_LENGTH)]
        failures.append(RootFailure(node, tuple(titles[::-1]), find_error(tree, node) or None))
    return session.masker.mask_value(failures), len(nodes)
