"""Brings the index up to date for a period, and clears it."""

import gc
import logging
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial, wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from explorer import __version__
from explorer.common.jobs import report_progress
from explorer.database.connection import Database
from explorer.database.queries.batch_evidence import load_current_limits
from explorer.database.queries.checksums import fetch_hour_checksums, fetch_task_checksums
from explorer.database.queries.projections import fetch_names
from explorer.database.queries.step_links import fetch_step_links
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.periods import HOUR, UNIX_EPOCH, Period, get_hour_number
from explorer.domain.overview.results import NEW_FAILURE_LOOKBACK
from explorer.domain.schema import NAME_TABLE_BY_COLUMN, TABLES
from explorer.domain.source import SourceKind
from explorer.index.engine import IndexFileError
from explorer.index.selection import Selection
from explorer.index.store import (
    Dependencies,
    IndexClearedError,
    IndexStore,
    Partition,
    compute_digest,
    delete_all_partitions,
)
from explorer.services.overview.partitions import write_day
from explorer.services.session import Session

P = ParamSpec("P")
T = TypeVar("T")
_MARGIN_HOURS = 6  # checked on each side of a period, because runs cross midnight
_PROGRESS_STEPS_PER_DAY = 100
_CHECKABLE_HOURS = range(24 * 365 * 8_000)  # from the Unix epoch until shortly before the year 9999
_logger = logging.getLogger(__name__)


@dataclass
class IndexSnapshot:
    """One state of the index, so that several queries agree. Thread-safe, and holds no resource."""

    session: Session
    period: Period  # that was requested
    synced_at: datetime  # the index holds every change that was committed before this time
    pending_days: list[date]  # in UTC, newest first; each has no records yet, or outdated ones
    _store: IndexStore
    _partitions: list[Partition]
    on_repaired: Callable[[], object] = lambda: None  # called on the thread of the query

    @property
    def is_complete(self) -> bool:
        return not self.pending_days

    @property
    def now(self) -> datetime | None:
        """The time at which runs count as stalled, or None for a run file, which is a snapshot."""
        db = self.session.database
        return db.generated_at if db.source.kind is SourceKind.FILE else self.synced_at

    def covers(self, period: Period) -> bool:
        """Returns whether all of `period` is synced."""
        is_requested = self.period.since <= period.since and period.until <= self.period.until
        pending_periods = map(Period.from_utc_day, self.pending_days)
        return is_requested and not any(map(period.overlaps, pending_periods))

    def select_records(self, overview_filter: OverviewFilter) -> Selection:
        return Selection(self._store, self._partitions, overview_filter, self.now)


def repair_index_on_error(
    query: Callable[Concatenate[IndexSnapshot, P], T],
) -> Callable[Concatenate[IndexSnapshot, P], T]:
    """Decorates `query` to sync again and retry once if a file is damaged or was deleted."""

    @wraps(query)
    def run_query(snapshot: IndexSnapshot, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return query(snapshot, *args, **kwargs)
        except IndexFileError:
            _logger.warning("An index file is unreadable; syncing again")
        new_snapshot = load_snapshot(snapshot.session, snapshot.period)
        vars(snapshot).update(vars(new_snapshot), on_repaired=snapshot.on_repaired)
        result = query(snapshot, *args, **kwargs)
        snapshot.on_repaired()  # only after success, or a persistent error would repeat forever
        return result

    return run_query


def sync_index(session: Session, period: Period) -> Iterator[IndexSnapshot]:
    """Syncs the days of `period` that changed, newest first, with progress and cancellation.

    Yields a snapshot once the changes are known, and another after each day. The last is complete.
    After an error, the days that were finished stay in the index.
    """
    synced_at = datetime.now(UTC)
    report_progress("Checking for changes")
    sync = _Sync(session.database, period)
    pending_days = sync.find_changed_days()
    for index in range(len(pending_days) + 1):
        partitions = list(sync.partitions.values())
        if pending_days and index == len(pending_days):
            sync.store.collect_garbage(sync.partitions)
        yield IndexSnapshot(
            session, period, synced_at, pending_days[index:], sync.store, partitions
        )
        if index < len(pending_days):
            sync.rebuild_day(pending_days[index], partial(_report_day, pending_days, index))


def load_snapshot(session: Session, period: Period) -> IndexSnapshot:
    """Syncs `period` to the end, and returns the complete snapshot."""
    return deque(sync_index(session, period), maxlen=1).pop()


def extend_for_comparison(period: Period) -> Period:
    """Returns the period to sync so that `Totals.previous` and `FailureGroup.is_new` are known."""
    return Period(period.since - max(period.duration, NEW_FAILURE_LOOKBACK), period.until)


def clear_index() -> int:
    """Deletes the index of every source, and returns the number of bytes freed."""
    return delete_all_partitions()


class _Sync:
    def __init__(self, db: Database, period: Period) -> None:
        self._db, self._period = db, period
        self.store = IndexStore(db.source, _describe_environment(db))
        self.partitions: dict[date, Partition] = {}
        self._checked_ranges: list[range] = []
        self._checksums: dict[int, str] = {}
        self._task_checksums: dict[tuple[int, int], str] = {}
        self._limits = load_current_limits(db)

    def find_changed_days(self) -> list[date]:
        """Loads `partitions`, and returns the days that must be rebuilt, newest first."""
        for day in filter(self._is_requested, self.store.list_days()):
            if partition := self.store.load_partition(day):
                self.partitions[day] = partition
        dependencies = [partition.dependencies for partition in self.partitions.values()]
        first_hour = get_hour_number(max(self._period.since, UNIX_EPOCH)) // 24 * 24
        end_hour = (get_hour_number(self._period.until - HOUR.resolution) // 24 + 1) * 24
        hours = range(first_hour - _MARGIN_HOURS, end_hour + _MARGIN_HOURS)
        self._fetch_checksums([hour for entry in dependencies for hour in entry.hours], hours)
        self._task_checksums = fetch_task_checksums(self._db, hours)
        referenced_ids = self._find_referenced_call_ids()
        named_ids = [row_id for entry in dependencies for row_id in entry.names]
        names = fetch_names(self._db, [*NAME_TABLE_BY_COLUMN.values(), "User"], named_ids)

        def is_current(day: date) -> bool:
            if day not in self.partitions:
                return False
            entry = self.partitions[day].dependencies
            return (
                entry.checksum == self._combine_checksums(day, entry.hours, entry.names)
                and all(names.get(row_id) == name for row_id, name in entry.names.items())
                and referenced_ids.isdisjoint(entry.unreferenced_call_ids)
            )

        days = {(UNIX_EPOCH + hour * HOUR).date() for hour in self._checksums}
        for day in self.partitions.keys() - days:  # all of its rows were deleted
            self.store.delete_partition(self.partitions.pop(day).day)
        return sorted(
            (day for day in days if self._is_requested(day) and not is_current(day)), reverse=True
        )

    def rebuild_day(self, day: date, on_progress: Callable[[float], None]) -> None:
        on_progress(0)
        # Executed statements are reference cycles that hold their keys, and the process's
        # collection threshold is so high that they would accumulate over many days.
        gc.collect(1)
        while True:
            with suppress(IndexClearedError), self.store.open_writer(day) as writer:
                hours, names, call_ids = write_day(
                    self._db, Period.from_utc_day(day), self._limits, writer, on_progress
                )
                # A checksum must predate the rows that it vouches for. If one does not, start over.
                if not self._fetch_checksums(hours):
                    checksum = self._combine_checksums(day, hours, names)
                    dependencies = Dependencies(hours, checksum, names, call_ids)
                    self.partitions[day] = writer.commit(dependencies)
                    return

    def _find_referenced_call_ids(self) -> set[str]:
        """Returns those `unreferenced_call_ids` of `partitions` that a step points at by now."""
        call_ids, midnights = [], []
        for day, partition in self.partitions.items():
            call_ids += partition.dependencies.unreferenced_call_ids
            # A step of a run that started later in the day changes the day's checksum.
            midnights.append(Period.from_utc_day(day).since)
        periods = [Period(midnight, midnight) for midnight in midnights]
        return {call_id for call_id, _ in fetch_step_links(self._db, call_ids, periods)}

    def _is_requested(self, day: date) -> bool:
        return Period.from_utc_day(day).overlaps(self._period)

    def _fetch_checksums(self, hours: Iterable[int], *ranges: range) -> bool:
        """Fetches `ranges` and the unchecked `hours`. Returns whether there were any."""
        known_ranges, new_ranges = [*self._checked_ranges, *ranges], list(ranges)
        for hour in sorted(set(hours)):
            if hour in _CHECKABLE_HOURS and not any(hour in known for known in known_ranges):
                is_adjacent = new_ranges and new_ranges[-1].stop == hour
                new_ranges.append(range(new_ranges.pop().start if is_adjacent else hour, hour + 1))
        self._checksums |= fetch_hour_checksums(self._db, new_ranges)
        self._checked_ranges += new_ranges
        return bool(new_ranges)

    def _combine_checksums(
        self, day: date, other_hours: list[int], named_ids: Collection[str]
    ) -> str:
        first_hour = get_hour_number(Period.from_utc_day(day).since)
        hours = [*range(first_hour, first_hour + 24), *other_hours]
        tasks = sorted(
            (created_hour, updated_hour, checksum)
            for (created_hour, updated_hour), checksum in self._task_checksums.items()
            if created_hour < first_hour + 24 and updated_hour >= first_hour
        )
        rows = [self._checksums.get(hour) for hour in hours]
        return compute_digest((rows, tasks, self._limits.select_values(named_ids)))


def _describe_environment(db: Database) -> object:
    """Returns what the records depend on apart from the rows: the app, the grants and the file."""
    columns = [
        (name, column)
        for name, spec in TABLES.items()
        for column in spec.columns
        if db.get_table(name).has_column(column)
    ]
    if db.source.kind is not SourceKind.FILE:
        return __version__, columns
    with suppress(OSError):
        stat = Path(db.source.database).stat()
        return __version__, columns, stat.st_size, stat.st_mtime_ns
    return __version__, columns


def _report_day(days: list[date], index: int, fraction: float) -> None:
    report_progress(
        f"Indexing {days[index]}: day {index + 1} of {len(days)}",
        int((index + fraction) * _PROGRESS_STEPS_PER_DAY),
        len(days) * _PROGRESS_STEPS_PER_DAY,
    )
