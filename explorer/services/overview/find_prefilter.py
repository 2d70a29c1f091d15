"""Selects the runs whose contents may match a search, and builds few other trees."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping
from itertools import groupby
from typing import NamedTuple

from explorer.analysis.tracing.search import REDACTION_PATTERN, UNKNOWN_DESCENDANT_FLAGS
from explorer.common.jobs import iterate_with_checkpoints
from explorer.database.connection import Database
from explorer.database.queries.run_texts import RunTextReader
from explorer.database.queries.text_columns import load_related_records
from explorer.database.queries.tree_batches import RowBatch
from explorer.domain.node_factory import LOG_KIND_BY_STEP_TYPE, get_run_name
from explorer.domain.nodes import LogKind, NodeFlag
from explorer.domain.overview.find import FindGapReason
from explorer.domain.rows import Row, TreeRows
from explorer.domain.tree import Tree

MISSING_ROW_FLAGS = frozenset({NodeFlag.LOG_NOT_FOUND, *UNKNOWN_DESCENDANT_FLAGS})
# By table. Only an iteration's payload, which is in its task's `Configuration`, can be omitted.
_GAP_PATTERNS = {
    "ActionExecutionLog": (FindGapReason.PARAMETER_REDACTED, REDACTION_PATTERN),
    "Task": (FindGapReason.PAYLOAD_OMITTED, re.compile('"__omitted"')),
}


class Candidates(NamedTuple):
    trees: dict[str, Tree]  # by root ID
    gap_counts: Counter[FindGapReason]  # of all runs in the batch


class ContentPrefilter:
    def __init__(
        self, db: Database, reader: RunTextReader, may_match: Callable[[str], bool]
    ) -> None:
        self._db, self._reader, self._may_match = db, reader, may_match

    def apply(self, batch: RowBatch) -> Candidates:
        """Returns the trees of `batch` in which a column, or a node's name or error, may match."""
        matching_ids, gap_counts = self._search_columns(batch)
        trees = {}
        for root, rows in iterate_with_checkpoints(batch.root_rows):
            tree = Tree(rows, root.id) if requires_tree(rows) else None
            if tree:
                texts = [f"{node.name}\n{node.error or ''}" for node in tree.nodes]
            else:
                texts = [get_run_name(run, rows.names) for run in rows.runs.values()]
            if root.id in matching_ids or self._may_match("\n".join(texts)):
                trees[root.id] = tree or Tree(rows, root.id)
            if batch.is_truncated or (tree and _has_missing_rows(tree)):
                gap_counts[FindGapReason.ROWS_MISSING] += 1
        return Candidates(trees, gap_counts)

    def _search_columns(self, batch: RowBatch) -> tuple[set[str], Counter[FindGapReason]]:
        """Returns the IDs of the roots whose rows may match, and counts those that have gaps."""
        row_ids = {table: list(rows) for table, rows in _group_by_table(batch.rows).items()}
        matching_ids: set[str] = set()
        gap_ids: dict[FindGapReason, set[str]] = defaultdict(set)
        for table, row in self._reader.stream_texts(row_ids):
            # A step's two payloads are adjacent, and often equal.
            text = "\n".join([text for text, _ in groupby(filter(None, row[1:]))])
            if self._may_match(text):
                matching_ids.add(row[0])
            if (gap := _GAP_PATTERNS.get(table)) and gap[1].search(text):
                gap_ids[gap[0]].add(row[0])
        for node_id, records in load_related_records(self._db, row_ids).items():
            if any(self._may_match(text) for _, row in records for text in row.values() if text):
                matching_ids.add(node_id)
        gap_counts = {reason: len(_select_root_ids(batch, ids)) for reason, ids in gap_ids.items()}
        return _select_root_ids(batch, matching_ids), Counter(gap_counts)


def requires_tree(rows: TreeRows) -> bool:
    """Returns False only if no node has `MISSING_ROW_FLAGS`, or text that its own row lacks.

    The name of a run is the exception: `get_run_name` returns it without a tree.
    """
    logs_by_kind: dict[LogKind, Container[str]] = {
        LogKind.PROMPT: rows.prompts,
        LogKind.ACTION: rows.actions,
        LogKind.AGENT: rows.runs,
    }
    if rows.tasks or any(call.error for call in rows.prompts.values()):
        return True
    for step in rows.steps.values():
        kind = LOG_KIND_BY_STEP_TYPE.get(step.type)
        is_log_missing = kind and step.log_id and step.log_id not in logs_by_kind[kind]
        if is_log_missing or step.graph_id or not (step.name and step.notes.is_readable):
            return True
    return False


def _has_missing_rows(tree: Tree) -> bool:
    return any(not MISSING_ROW_FLAGS.isdisjoint(node.flags) for node in tree.nodes)


def _group_by_table(rows: TreeRows) -> dict[str, Mapping[str, Row]]:
    return {
        "AIAgentRun": rows.runs,
        "AIAgentRunStep": rows.steps,
        "Task": rows.tasks,
        "ActionExecutionLog": rows.actions,
        "AIPromptRun": rows.prompts,
    }


def _select_root_ids(batch: RowBatch, row_ids: set[str]) -> set[str]:
    """Returns the roots whose trees have one of `row_ids`."""
    return {
        root.id
        for root, rows in (batch.root_rows if row_ids else ())
        if not all(map(row_ids.isdisjoint, _group_by_table(rows).values()))
    }
