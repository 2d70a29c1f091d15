"""Queries the run list: agent runs and stand-alone workflows, newest first, in pages."""

from collections.abc import Collection, Iterator, Set
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import ColumnElement

from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.filters import build_graph_conditions, build_run_conditions
from explorer.domain import node_factory
from explorer.domain.configuration import parse_configuration
from explorer.domain.nodes import NodeKind
from explorer.domain.out_of_range import MAX_TIME
from explorer.domain.overview.periods import UNIX_EPOCH
from explorer.domain.rows import Row
from explorer.domain.run_list import LISTED_KINDS, RunFilter, RunListEntry, RunListing
from explorer.domain.status import STATUS_BY_STORED_VALUE, UNFINISHED_STATUSES

PAGE_SIZE = 100
# In alphabetical order, which is the same in every collation for these values.
_RUN_STATUSES = ("AwaitingFeedback", "Cancelled", "Completed", "Failed", "Paused", "Running")
_PROJECTIONS: dict[NodeKind, projections.Projection[Row]] = {
    NodeKind.RUN: projections.RUN,
    NodeKind.GRAPH: projections.GRAPH,
}


class _Page(NamedTuple):
    entries: list[RunListEntry]
    cursor: datetime | None  # the oldest timestamp in the page; None if it is the last page


def extend_listing(
    db: Database, listing: RunListing, count: int = PAGE_SIZE
) -> Iterator[RunListing]:
    """Fetches pages until `listing` has `count` more entries, or is complete.

    Yields after each query, so that runs are displayed before the slower workflow query returns.
    """
    target_count = len(listing.entries) + count
    while not listing.is_complete and (
        len(listing.entries) < target_count or len(listing.cursors) < len(LISTED_KINDS)
    ):
        unfetched_kinds = [kind for kind in LISTED_KINDS if kind not in listing.cursors]
        open_cursors = {kind: timestamp for kind, timestamp in listing.cursors.items() if timestamp}
        kind = (
            unfetched_kinds[0]
            if unfetched_kinds
            else max(open_cursors, key=open_cursors.__getitem__)
        )
        page = _fetch_page(db, listing, kind, open_cursors.get(kind), max(count, PAGE_SIZE))
        listing = _merge_entries(db, listing, page.entries)
        tie_count = sum(entry.sort_key == page.cursor for entry in page.entries)
        listing = replace(
            listing,
            cursors=listing.cursors | {kind: page.cursor},
            tie_counts=listing.tie_counts | {kind: tie_count},
        )
        yield listing


def refresh_listing(
    db: Database, listing: RunListing, watched_ids: Collection[str] = ()
) -> RunListing:
    """Returns `listing` with new runs added, or itself if nothing changed.

    Updates the newest page, the unfinished runs, and the runs in `watched_ids`.
    """
    refreshed_listing = listing
    for kind in LISTED_KINDS:
        page = _fetch_page(db, listing, kind, None, PAGE_SIZE)
        if page.cursor and not any(
            entry.node.id in listing.entries_by_id for entry in page.entries
        ):
            # The newest page does not overlap `listing`, so there may be a gap: reload.
            *_, reloaded_listing = extend_listing(db, RunListing(listing.filter))
            return reloaded_listing
        page_ids = {entry.node.id for entry in page.entries}
        stale_ids = [
            node.id
            for _, node in listing.entries_by_id.values()
            if (node.status in UNFINISHED_STATUSES or node.id in watched_ids)
            and node.kind is kind
            and node.id not in page_ids
        ]
        updated_entries = _fetch_entries_by_id(db, listing.filter, kind, stale_ids)
        removed_ids = {*stale_ids} - {entry.node.id for entry in updated_entries}
        refreshed_listing = _merge_entries(
            db, refreshed_listing, page.entries + updated_entries, removed_ids
        )
    return refreshed_listing


def _merge_entries(
    db: Database,
    listing: RunListing,
    entries: list[RunListEntry],
    removed_ids: Set[str] = frozenset(),
) -> RunListing:
    """Returns `listing` with `entries` added or replaced, and their nested runs hidden."""
    changed_graph_ids = [
        entry.node.id
        for entry in entries
        if entry.node.kind is NodeKind.GRAPH and entry != listing.entries_by_id.get(entry.node.id)
    ]
    return listing.merge_entries(entries, _fetch_nested_run_ids(db, changed_graph_ids), removed_ids)


def _fetch_page(
    db: Database, listing: RunListing, kind: NodeKind, cursor: datetime | None, count: int
) -> _Page:
    """Fetches `count` entries of `kind` older than `cursor`, or the newest if it is None."""
    timestamp = build_sort_timestamp(db, kind)
    keys = select_keys(db, kind).where(*_build_conditions(db, listing.filter, kind))
    if cursor:
        # Refetch the rows at `cursor`: several may share that timestamp, and SQL Server stores
        # a higher precision than `datetime`.
        if cursor < MAX_TIME:
            keys = keys.where(timestamp < cursor + timedelta(microseconds=1))
        count += listing.tie_counts[kind]
    if kind is NodeKind.RUN and not (listing.filter.agent_id or listing.filter.user_id):
        branches = [
            sql.select(keys.where(status).order_by(timestamp.desc()).limit(count).subquery())
            for status in build_status_partitions(db, listing.filter)
        ]
        keys = sql.select(sql.union_all(*branches).subquery("merged"))
    history = None if cursor or listing.filter != RunFilter() else db.deferred_history
    if history:
        keys = keys.subquery("recent").select()
        keys = keys.where(keys.selected_columns.Listed >= history.cutoff)
    entries = fetch_newest_entries(db, kind, keys, count, is_recent=bool(history))
    if len(entries) == count:
        return _Page(entries, entries[-1].sort_key)
    return _Page(entries, history.cutoff if history else None)


def select_keys(db: Database, kind: NodeKind) -> projections.AnySelect:
    """Selects `ID` and the sort key `Listed`, for `fetch_newest_entries`."""
    table = db.get_table(_PROJECTIONS[kind].table)
    return table.select("ID").add_columns(build_sort_timestamp(db, kind).label("Listed"))


def fetch_newest_entries(
    db: Database,
    kind: NodeKind,
    keys: projections.AnySelect,
    count: int,
    *,
    is_recent: bool = False,
) -> list[RunListEntry]:
    """Returns the entries of the `count` newest `keys`, newest first.

    `is_recent` asserts that `keys` excludes `db.deferred_history`.

    The server sorts only the keys. SQL Server holds its locks until the end of a statement that
    carries an `nvarchar(max)` column, such as `ErrorMessage`, through a sort.
    """
    newest_keys = keys.order_by(keys.selected_columns.Listed.desc()).limit(count).subquery("newest")
    projection = _PROJECTIONS[kind]
    statement = projection.build_select(db).add_columns(newest_keys.c.Listed)
    fetch_rows = db.fetch_recent_rows if is_recent else db.fetch_rows
    records = fetch_rows(statement.where(db.get_table(projection.table)["ID"] == newest_keys.c.ID))
    entries = zip(records, _build_entries(db, kind, records), strict=True)
    # A NULL key sorts first, so that the last entry's time is a valid cursor.
    sorted_entries = sorted(
        entries, key=lambda pair: (pair[0][-1] is None, pair[1].sort_key), reverse=True
    )
    return [entry for _, entry in sorted_entries]


def build_status_partitions(db: Database, run_filter: RunFilter) -> list[ColumnElement[bool]]:
    """Returns disjoint conditions on `Status` that cover the runs that `run_filter` can match.

    No index leads with `StartedAt`, but (`Status`, `StartedAt`) serves each partition.
    """
    status = db.get_table("AIAgentRun")["Status"]
    min_status, *_, max_status = _RUN_STATUSES
    gap_conditions = [
        (status > lower) & (status < upper) for lower, upper in pairwise(_RUN_STATUSES)
    ]
    unknown_status_condition = sql.or_(
        status < min_status, *gap_conditions, status > max_status, status.is_(None)
    )
    known_statuses = [
        stored_status
        for stored_status in _RUN_STATUSES
        if run_filter.status in (None, STATUS_BY_STORED_VALUE[stored_status])
    ]
    stored_statuses = dict.fromkeys([*known_statuses, "Completed"])  # `Success` can override it
    return [*(status == value for value in stored_statuses), unknown_status_condition]


def _fetch_entries_by_id(
    db: Database, run_filter: RunFilter, kind: NodeKind, ids: list[str]
) -> list[RunListEntry]:
    projection = _PROJECTIONS[kind]
    statement = projection.build_select(db).add_columns(
        build_sort_timestamp(db, kind).label("Listed")
    )
    statement = statement.where(*_build_conditions(db, run_filter, kind))
    return _build_entries(
        db, kind, db.fetch_by_keys(statement, db.get_table(projection.table)["ID"], ids)
    )


def build_sort_timestamp(db: Database, kind: NodeKind) -> ColumnElement[Any]:
    """Returns the expression that orders rows of `kind` in the list."""
    if kind is NodeKind.RUN:
        return db.get_table("AIAgentRun")["StartedAt"]
    return sql.func.coalesce(
        db.get_table("Task")["StartedAt"], db.get_table("Task")["__mj_CreatedAt"]
    )


def _build_conditions(
    db: Database, run_filter: RunFilter, kind: NodeKind
) -> list[ColumnElement[bool]]:
    build_conditions = build_run_conditions if kind is NodeKind.RUN else build_graph_conditions
    conditions = build_conditions(db, run_filter)
    if run_filter.since:
        conditions.append(build_sort_timestamp(db, kind) >= run_filter.since)
    if run_filter.until:
        conditions.append(build_sort_timestamp(db, kind) < run_filter.until)
    return conditions


def _build_entries(db: Database, kind: NodeKind, records: list[Any]) -> list[RunListEntry]:
    """Builds entries from `records`: a projection's columns, followed by the sort timestamp."""
    column_values = [record[:-1] for record in records]
    if kind is NodeKind.GRAPH:
        nodes = [
            node_factory.build_graph_node(row)
            for row in starmap(projections.GRAPH.build_row, column_values)
        ]
    else:
        runs = list(starmap(projections.RUN.build_row, column_values))
        names = projections.fetch_names(db, ["AIAgent"], [run.agent_id for run in runs])
        nodes = [node_factory.build_run_node(run, names) for run in runs]
    return [
        RunListEntry((record[1] or UNIX_EPOCH) if record[-1] is None else record[-1], node)
        for record, node in zip(records, nodes, strict=True)
    ]


def _fetch_nested_run_ids(db: Database, graph_ids: list[str]) -> set[str]:
    """Returns the run IDs in the `Configuration` of the tasks under `graph_ids`, at any depth.

    The server returns the JSON only of the tasks that contain such an ID.
    """
    tasks = db.get_table("Task")
    json_column = tasks["Configuration"]
    statement = tasks.select("ID").add_columns(
        sql.case((json_column.contains("gentRunID"), json_column)).label("Runs")
    )
    run_ids: set[str] = set()
    visited_ids, parent_ids = set(graph_ids), graph_ids
    while parent_ids:
        records = [
            row
            for row in db.fetch_by_keys(statement, tasks["ParentID"], parent_ids)
            if row[0] not in visited_ids
        ]
        parent_ids = [task_id for task_id, _ in records]
        visited_ids.update(parent_ids)
        for configuration_json in filter(None, (text for _, text in records)):
            run_ids.update(parse_configuration(configuration_json, None).list_agent_run_ids())
    return run_ids
