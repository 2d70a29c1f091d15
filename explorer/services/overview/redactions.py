"""Finds the redacted parameters that the texts of a batch of trees repeat."""

from collections.abc import Iterable

from explorer.database.connection import Database
from explorer.database.queries.redacted_calls import load_redacted_calls
from explorer.domain.overview.records import TreeBatch
from explorer.domain.redaction import RedactedCall
from explorer.domain.root_failures import find_error
from explorer.domain.rows import TreeRows
from explorer.domain.tree import Tree
from explorer.presentation.masking import Masker, UnnumberedMasker, mask_patterns


def load_batch_redacted_calls(
    db: Database, batch: TreeBatch, trees: Iterable[Tree]
) -> list[RedactedCall]:
    """Returns the redacted calls of `trees`, which belong to `batch`, in one set of queries."""
    rows = TreeRows(names=batch.names)
    for tree in trees:
        rows.steps.update(tree.rows.steps)
        rows.tasks.update(tree.rows.tasks)
        rows.actions.update(tree.rows.actions)
    return list(load_redacted_calls(db, rows))


def load_error_maskers(db: Database, batch: TreeBatch) -> dict[str, Masker]:
    """Returns a masker for each tree whose errors may quote a redacted parameter, by root ID.

    Each has only its own tree's calls, so that a failure group does not depend on the batch.
    """
    failed_trees = [tree for _, tree in batch.trees if tree.failed_nodes]

    def create_masker(calls: list[RedactedCall]) -> Masker:
        masker = UnnumberedMasker()
        masker.add_redacted_calls(calls)
        return masker

    batch_calls = load_batch_redacted_calls(db, batch, failed_trees)
    if not batch_calls:
        return {}
    batch_masker = create_masker(batch_calls)
    return {
        tree.root.id: create_masker(load_batch_redacted_calls(db, batch, [tree]))
        for tree in failed_trees
        if any(
            batch_masker.may_mask(error) and batch_masker.mask_text(error) != mask_patterns(error)
            for error in {find_error(tree, node) for node in tree.failed_nodes}
        )
    }
