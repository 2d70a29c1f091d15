"""Applies the rules of `INDEXED_CODES` to a batch of trees, with few round trips.

Each `_select_` method yields the trees that meet a necessary condition of one rule, each with a
reader of its prefetched evidence. Only the rule decides whether a tree has the finding.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from explorer.analysis.findings import call_rules, repeated_actions, run_rules, step_rules
from explorer.analysis.findings.context import EvidenceReader, RuleContext
from explorer.analysis.findings.registry import has_occurrence
from explorer.common.jobs import run_checkpoint
from explorer.database.connection import Database
from explorer.database.queries.batch_evidence import (
    CurrentLimits,
    PrefetchedEvidenceReader,
    search_calls,
    search_step_outputs,
)
from explorer.database.queries.evidence import DatabaseEvidenceReader
from explorer.domain.finding_codes import INDEXED_CODES, FindingCode
from explorer.domain.nodes import NodeKind
from explorer.domain.overview.records import TreeBatch
from explorer.domain.tree import Tree

_CALL_TABLE, _STEP_TABLE = "AIPromptRun", "AIAgentRunStep"
_Candidates = Iterable[tuple[Tree, EvidenceReader]]


def find_finding_codes(
    db: Database, batch: TreeBatch, limits: CurrentLimits
) -> dict[str, list[str]]:
    """Returns the codes of each tree in `batch` by its root's ID. Its steps must have all notes."""
    codes: dict[str, list[str]] = {tree.root.id: [] for _, tree in batch.trees}
    candidates_by_code = _CandidateSelector(db, batch, limits).select_candidates()
    for code in INDEXED_CODES:
        run_checkpoint()
        for tree, reader in candidates_by_code[code]:
            if has_occurrence(code, RuleContext(tree, tree.root, reader)):
                codes[tree.root.id].append(code)
    return codes


class _CandidateSelector:
    def __init__(self, db: Database, batch: TreeBatch, limits: CurrentLimits) -> None:
        self._db, self._batch, self._limits = db, batch, limits
        self._trees = [tree for _, tree in batch.trees]
        self._source = DatabaseEvidenceReader(db)
        self._reader = PrefetchedEvidenceReader(db, limits)

    def select_candidates(self) -> dict[FindingCode, _Candidates]:
        trees, reader = self._trees, self._reader
        call_ids = [call_id for tree in trees for call_id in tree.rows.prompts]
        markers = [f'"{reason}"' for reason in call_rules.TRUNCATION_REASONS]
        failover_ids, truncated_ids = search_calls(self._db, call_ids, markers)
        loops = [(tree, reader) for tree in trees if any(n.type == "loop" for n in tree.nodes)]
        # The notes of the steps decide these findings. `OutputData` only adds details.
        notes_reader = replace(reader, texts={"OutputData": {}})
        flagged = [(tree, notes_reader) for tree in trees if any(n.flags for n in tree.nodes)]
        # Without a current time, only the watchdog's error shows a stall.
        with_errors = [t for t in trees if any(run.error for run in t.rows.runs.values())]
        return {
            FindingCode.STALLED: [(tree, reader) for tree in with_errors],
            FindingCode.FAILED_ITERATIONS: loops,
            FindingCode.LOOP_LIMIT: loops,
            FindingCode.DENIED_WRITE: flagged,
            FindingCode.WASTED_TURN: flagged,
            FindingCode.NEAR_LIMIT: self._select_limited_runs(),
            FindingCode.DATA_SOURCE_FAILED: self._select_failed_sources(),
            FindingCode.MODEL_FAILOVER: self._select_failovers(failover_ids),
            FindingCode.CACHE_MISS: self._select_cache_misses(),
            FindingCode.TRUNCATED_OUTPUT: self._select_truncations(truncated_ids),
            FindingCode.REPEATED_ACTION: self._select_repeated_actions(),
        }

    def _select_limited_runs(self) -> _Candidates:
        candidates = self._filter_trees(
            [
                run.id
                for run in tree.rows.runs.values()
                if run.error or run.agent_id in self._limits.agents
            ]
            for tree in self._trees
        )
        reader = self._prefetch_records("AIAgentRun", candidates, run_rules.TOTAL_COLUMNS)
        return ((tree, reader) for tree in candidates)

    def _select_failed_sources(self) -> _Candidates:
        steps = chain.from_iterable(tree.rows.steps.values() for tree in self._trees)
        step_ids = [step.id for step in steps if step.type == "Validation"]
        matching_ids = search_step_outputs(self._db, step_ids, step_rules.FAILED_SOURCES_KEY)
        candidates = self._filter_trees(matching_ids & t.rows.steps.keys() for t in self._trees)
        return self._stream_texts(self._reader, _STEP_TABLE, candidates, "OutputData")

    def _select_failovers(self, call_ids: set[str]) -> _Candidates:
        candidates = self._filter_trees(call_ids & t.rows.prompts.keys() for t in self._trees)
        reader = self._prefetch_records(_CALL_TABLE, candidates, call_rules.FAILOVER_COLUMNS)
        reader.names = self._source.load_names(
            call_rules.list_endpoint_ids(reader.records.values())
        )
        return ((tree, reader) for tree in candidates)

    def _select_cache_misses(self) -> _Candidates:
        def has_hit_and_miss(tree: Tree) -> bool:
            counts = [call.cache_read_tokens for call in tree.rows.prompts.values()]
            return any(counts) and 0 in counts

        candidates = {
            tree: list(tree.rows.prompts) for tree in self._trees if has_hit_and_miss(tree)
        }
        reader = self._prefetch_records(_CALL_TABLE, candidates, call_rules.ENDPOINT_COLUMNS)
        return ((tree, reader) for tree in candidates)

    def _select_truncations(self, call_ids: set[str]) -> _Candidates:
        output_limits = {
            (model_id, model.max_output_tokens)
            for (model_id, _), model in self._limits.models.items()
            if model.max_output_tokens
        }
        candidates = self._filter_trees(
            [
                call.id
                for call in tree.rows.prompts.values()
                if call.id in call_ids or (call.model_id, call.output_tokens) in output_limits
            ]
            for tree in self._trees
        )
        reader = self._prefetch_records(_CALL_TABLE, candidates, call_rules.ENDPOINT_COLUMNS)
        return self._stream_texts(reader, _CALL_TABLE, candidates, call_rules.DETAILS_COLUMN)

    def _select_repeated_actions(self) -> _Candidates:
        """The rule itself fetches results and messages, for calls whose parameters are equal."""
        candidates = self._filter_trees(map(self._list_frequent_action_steps, self._trees))
        reader = self._prefetch_records(_STEP_TABLE, candidates, ["TargetID"])
        return self._stream_texts(reader, _STEP_TABLE, candidates, "InputData")

    def _list_frequent_action_steps(self, tree: Tree) -> list[str]:
        """Returns the steps that share their run, and their action or name, with enough others."""
        minimum = repeated_actions.MIN_REPEATED_CALLS
        actions = [node for node in tree.nodes if node.type == "action"]
        if len(actions) < minimum:
            return []
        step_ids: list[str] = []
        keys: list[tuple[str, str]] = []
        for step in actions:
            run = tree.get_parent(step)
            if run and run.kind is NodeKind.RUN:  # which excludes a loop's iterations
                log = tree.rows.actions.get(step.log_id or "")
                action_id = log.action_id if log else self._batch.action_ids.get(step.id)
                step_ids.append(step.id)
                keys += ((run.id, action_id or step.id), (run.id, step.name))
        if len(set(keys)) == len(keys):
            return []
        counts = Counter(keys)
        return [
            step_id
            for step_id, action_key, name_key in zip(step_ids, keys[::2], keys[1::2], strict=True)
            if max(counts[action_key], counts[name_key]) >= minimum
        ]

    def _filter_trees(self, ids_per_tree: Iterable[Iterable[str]]) -> dict[Tree, list[str]]:
        """Returns the trees whose item in `ids_per_tree` is not empty, each with those row IDs."""
        return {tree: list(ids) for tree, ids in zip(self._trees, ids_per_tree, strict=True) if ids}

    def _prefetch_records(
        self, table_name: str, candidates: dict[Tree, list[str]], columns: Sequence[str]
    ) -> PrefetchedEvidenceReader:
        row_ids = list(chain.from_iterable(candidates.values()))
        records = self._source.load_records(table_name, row_ids, columns)
        return replace(self._reader, records=records)

    def _stream_texts(
        self,
        reader: PrefetchedEvidenceReader,
        table_name: str,
        candidates: dict[Tree, list[str]],
        column: str,
    ) -> Iterator[tuple[Tree, EvidenceReader]]:
        """Fetches `column` in batches that span trees, and holds one tree's values at a time."""
        all_ids = list(chain.from_iterable(candidates.values()))
        texts = self._source.stream_texts(table_name, all_ids, column)
        for tree, row_ids in candidates.items():
            yield tree, replace(reader, texts={column: {key: next(texts) for key in row_ids}})
