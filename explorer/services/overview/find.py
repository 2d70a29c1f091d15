"""Finds text across runs. It reads their contents from the run database, and caches none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from explorer.analysis.tracing.masked_hits import find_masked_hits
from explorer.analysis.tracing.text_matching import TextMatcher
from explorer.common.errors import ExplorerError
from explorer.common.jobs import report_progress
from explorer.database.queries.run_texts import RunTextReader, list_unreadable_texts
from explorer.database.queries.tree_batches import MAX_BATCH_ROOTS, map_row_batches
from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.find import (
    DEFAULT_RUN_LIMIT,
    FindGap,
    FindGapReason,
    FindResult,
    RunField,
    RunMatch,
)
from explorer.domain.overview.periods import Period
from explorer.domain.overview.records import RootRow, RunRecord
from explorer.domain.search import SearchMatch, SearchQuery, TextHit
from explorer.domain.tree import Tree
from explorer.index import run_table
from explorer.services.masking import collect_redacted_calls, prefetch_redacted_calls
from explorer.services.overview.find_prefilter import ContentPrefilter
from explorer.services.overview.queries import get_breakdown
from explorer.services.overview.sync import IndexSnapshot, repair_index_on_error
from explorer.services.search import search_run
from explorer.services.session import Session

_FIRST_BATCH_RUNS = 25
_RUNS_PER_MASKING_BATCH = 50
# The fields of a run cost about a tenth of its contents, so this gives both passes equal time.
_FIELD_LEAD_FACTOR, _MIN_FIELD_RUNS = 10, 2_000


def find_runs(
    session: Session,
    snapshot: IndexSnapshot,
    overview_filter: OverviewFilter,
    text: str,
    limit: int = DEFAULT_RUN_LIMIT,
) -> Iterator[FindResult]:
    """Yields the first hit of `text` in each node, for up to `limit` runs, and then the gaps.

    It searches the `RunField`s of the selected runs ahead of their contents, both newest first.
    `session` masks the hits. Raises `ExplorerError` unless the period is synced.
    """
    search = _Search(session, snapshot, overview_filter, text)
    if not snapshot.covers(overview_filter.period):
        raise ExplorerError("The period is not fully indexed.")
    roots = _list_roots(snapshot, overview_filter)
    node_ids_by_run_id: dict[str, set[str]] = defaultdict(set)
    for match in search.iterate_matches(roots):
        if match.run.id not in node_ids_by_run_id and len(node_ids_by_run_id) == limit:
            yield FindGap(FindGapReason.LIMIT_REACHED, limit)
            break
        if match.node_id not in node_ids_by_run_id[match.run.id]:
            node_ids_by_run_id[match.run.id].add(match.node_id)
            yield match
    yield from search.list_gaps()


class _Search:
    def __init__(
        self, session: Session, snapshot: IndexSnapshot, overview_filter: OverviewFilter, text: str
    ) -> None:
        self._session, self._snapshot, self._filter = session, snapshot, overview_filter
        self._query = SearchQuery(text)
        self._matcher = TextMatcher(self._query)
        self._reader = RunTextReader(session.database, self._matcher.may_match)
        self._prefilter = ContentPrefilter(session.database, self._reader, self._matcher.may_match)
        self._gap_counts: Counter[FindGapReason] = Counter()

    def iterate_matches(self, roots: Sequence[RootRow]) -> Iterator[RunMatch]:
        """Alternates the two passes, so that no recent match waits for the fields of every run."""
        field_count = offset = 0  # the numbers of `roots` whose fields and contents were searched
        batch_size = _FIRST_BATCH_RUNS
        while batch := roots[offset : offset + batch_size]:
            report_progress(f"Searching: {offset:,} of {len(roots):,} runs", offset, len(roots))
            end = min(len(roots), max(_MIN_FIELD_RUNS, _FIELD_LEAD_FACTOR * (offset + batch_size)))
            while field_roots := roots[field_count : min(end, field_count + MAX_BATCH_ROOTS)]:
                yield from self._search_run_fields(field_roots)
                field_count += len(field_roots)
            yield from self._search_contents(batch)
            offset, batch_size = offset + batch_size, min(2 * batch_size, MAX_BATCH_ROOTS)

    def list_gaps(self) -> Iterator[FindGap]:
        session = self._session
        if session.is_structure_only:
            yield FindGap(FindGapReason.STRUCTURE_ONLY)
        if session.masked_count:
            yield FindGap(FindGapReason.MASKED_FILE)
        for name in list_unreadable_texts(session.database):
            yield FindGap(FindGapReason.UNREADABLE, name=name)
        unlinked = get_breakdown(self._snapshot, self._filter, Dimension.AGENT).unlinked
        counts = self._gap_counts + Counter({FindGapReason.UNLINKED_CALLS: unlinked.call_count})
        yield from (FindGap(reason, counts[reason]) for reason in FindGapReason if counts[reason])

    def _search_run_fields(self, roots: Sequence[RootRow]) -> Iterator[RunMatch]:
        session, root_ids = self._session, [root.id for root in roots]
        fields = self._reader.load_run_fields(root_ids)
        if (run_id := self._query.text.strip().lower()) in root_ids:
            fields[run_id] = {RunField.ID: run_id}
        for run in self._iterate_runs(roots, fields):
            for field in filter(fields[run.id].__contains__, RunField):
                texts = [fields[run.id][field]]
                if field is RunField.ID:
                    yield RunMatch(run, run.id, run.name, field, TextHit("", run.id, ""))
                elif self._matcher.find_hits(texts)[0]:
                    collect_redacted_calls(session, run.id)
                    (hits,) = find_masked_hits(self._matcher.find_hits, session.masker, texts)
                    yield RunMatch(run, run.id, run.name, field, hits[0])

    def _search_contents(self, roots: Sequence[RootRow]) -> Iterator[RunMatch]:
        for candidates in map_row_batches(self._session.database, roots, self._prefilter.apply):
            self._gap_counts += candidates.gap_counts
            for run in self._iterate_runs(roots, candidates.trees):
                yield from self._search_tree(run, candidates.trees[run.id])

    def _search_tree(self, run: RunRecord, tree: Tree) -> Iterator[RunMatch]:
        collect_redacted_calls(self._session, run.id)
        for result in search_run(self._session, tree, tree.root, self._query, is_quiet=True):
            if isinstance(result, SearchMatch):
                title = self._session.masker.mask_text(result.node.title)
                yield RunMatch(run, result.node.id, title, result.location, result.hit)

    def _iterate_runs(
        self, roots: Sequence[RootRow], run_ids: Iterable[str]
    ) -> Iterator[RunRecord]:
        """Yields the records of `run_ids`, which are among `roots`, newest first."""
        if not (run_ids := list(run_ids)):
            return
        period = Period(roots[-1].timestamp, roots[0].timestamp + timedelta.resolution)
        runs = _query_runs(self._snapshot, replace(self._filter, period=period), run_ids)
        for start in range(0, len(runs), _RUNS_PER_MASKING_BATCH):
            batch = runs[start : start + _RUNS_PER_MASKING_BATCH]
            prefetch_redacted_calls(self._session, [run.id for run in batch])
            yield from batch


@repair_index_on_error
def _list_roots(snapshot: IndexSnapshot, overview_filter: OverviewFilter) -> list[RootRow]:
    return run_table.query_roots(snapshot.select_records(overview_filter))


@repair_index_on_error
def _query_runs(
    snapshot: IndexSnapshot, overview_filter: OverviewFilter, run_ids: list[str]
) -> list[RunRecord]:
    return run_table.query_runs_by_id(snapshot.select_records(overview_filter), run_ids)
