"""Lists runs, with their totals, the filter's options, and the baselines to compare a run with."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from explorer.database.queries import baseline_runs, filters, listing, trees
from explorer.database.queries.origins import OriginReader
from explorer.database.queries.row_versions import find_changed_roots
from explorer.database.queries.tree_batches import load_small_trees
from explorer.domain.nodes import NodeKind
from explorer.domain.root_failures import find_error
from explorer.domain.rows import RunRow
from explorer.domain.run_list import (
    FilterOptions,
    RunFilter,
    RunListEntry,
    RunListing,
    RunSummary,
    get_run_timing,
)
from explorer.domain.stalls import Stall
from explorer.domain.status import UNFINISHED_STATUSES, Status
from explorer.domain.tree import Duration, Tree
from explorer.services.masking import collect_redacted_calls
from explorer.services.session import Session

MAX_SUMMARY_NODES = 2_000  # a larger run is loaded only when it is opened
_RUNS_PER_BATCH = 25


def list_runs(
    session: Session, run_filter: RunFilter | None = None, limit: int = listing.PAGE_SIZE
) -> list[RunListEntry]:
    """Returns the newest `limit` runs and stand-alone workflows that match `run_filter`."""
    empty_listing = RunListing(run_filter or RunFilter())
    *_, run_listing = listing.extend_listing(session.database, empty_listing, limit)
    return run_listing.entries[:limit]


def extend_run_listing(session: Session, run_listing: RunListing) -> Iterator[RunListing]:
    """Fetches the next page of `run_listing`, and yields the extended listing after each query."""
    # The demo's first page ends where its deferred history starts, so that a start need not wait.
    is_short_page = session.database.deferred_history and not run_listing.cursors
    count = 1 if is_short_page else listing.PAGE_SIZE
    return listing.extend_listing(session.database, run_listing, count)


def refresh_run_listing(
    session: Session, run_listing: RunListing, watched_ids: Collection[str] = ()
) -> RunListing:
    """Returns `run_listing` with new and updated runs, or the same object if there are none.

    An ended run below the newest page is checked only if it is in `watched_ids`.
    """
    return listing.refresh_listing(session.database, run_listing, watched_ids)


def get_observation_time(session: Session) -> datetime | None:
    """Returns the time that elapsed times and stalls refer to: now, or None for a file."""
    return trees.get_observation_time(session.database)


def find_outdated_summaries(session: Session, summaries: Collection[RunSummary]) -> set[str]:
    """Returns the run IDs of the `summaries` that are unfinished or whose rows have changed."""
    unfinished_ids = {summary.root.id for summary in summaries if summary.is_unfinished}
    versions_by_id = {
        summary.root.id: summary.row_versions for summary in summaries if not summary.is_unfinished
    }
    return unfinished_ids | find_changed_roots(session.database, versions_by_id)


def load_run_summaries(
    session: Session, run_ids: Sequence[str]
) -> Iterator[tuple[str, RunSummary | None]]:
    """Yields each of `run_ids` with its summary, loading several runs at a time.

    The summary is None if the run no longer exists or has more than `MAX_SUMMARY_NODES` nodes.
    """
    for run_id, tree in _load_small_trees(session, run_ids):
        yield run_id, RunSummary.from_tree(tree) if tree else None


class RunDescription(NamedTuple):
    summary: RunSummary | None = None
    agent: str | None = None
    user: str | None = None
    error: str | None = None  # of the root cause
    failed_node_id: str | None = None


def load_run_descriptions(session: Session, run_ids: Sequence[str]) -> list[RunDescription]:
    """Every field is None for a run that no longer exists or exceeds `MAX_SUMMARY_NODES`."""
    return [
        _describe_run(session, tree) if tree else RunDescription()
        for _, tree in _load_small_trees(session, run_ids)
    ]


def _describe_run(session: Session, tree: Tree) -> RunDescription:
    origin = OriginReader(session.database, tree, tree.root).load_origin()
    if root_cause := tree.find_root_cause():
        collect_redacted_calls(session, tree.root.id)  # the error can quote a redacted parameter
    row = tree.root.row
    return RunDescription(
        RunSummary.from_tree(tree),
        (tree.rows.names.get(row.agent_id) if isinstance(row, RunRow) else None) or tree.root.name,
        origin.user_name or origin.user_email,
        (find_error(tree, root_cause) or None) if root_cause else None,
        root_cause.id if root_cause else None,
    )


def _load_small_trees(
    session: Session, run_ids: Sequence[str]
) -> Iterator[tuple[str, Tree | None]]:
    for start in range(0, len(run_ids), _RUNS_PER_BATCH):
        batch_ids = run_ids[start : start + _RUNS_PER_BATCH]
        yield from load_small_trees(session.database, batch_ids, MAX_SUMMARY_NODES)


def load_run_timings(
    session: Session, entries: Iterable[RunListEntry]
) -> dict[str, tuple[Duration, Stall | None]]:
    """Returns the elapsed time and stall of each unfinished entry, by run ID. A file has none."""
    now = get_observation_time(session)
    runs = [node for _, node in entries if now and node.status in UNFINISHED_STATUSES]
    # A running agent's own row has its heartbeat; the others depend on their tasks.
    run_ids = [run.id for run in runs if (run.kind, run.status) != (NodeKind.RUN, Status.RUNNING)]
    summaries = dict(load_run_summaries(session, run_ids))
    return {run.id: get_run_timing(run, summaries.get(run.id), now) for run in runs}


def load_filter_options(session: Session) -> FilterOptions:
    """Returns the agents and users to filter by. A list is empty if its table is unreadable."""
    return FilterOptions(
        agents=filters.list_filter_options(session.database, "AIAgent"),
        users=filters.list_filter_options(session.database, "User"),
    )


def find_last_successful_run(session: Session, tree: Tree) -> RunListEntry | None:
    """Returns the newest baseline run that started before `tree.root` and completed or replied."""
    return baseline_runs.find_last_successful_run(session.database, tree)
