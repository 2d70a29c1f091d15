"""Writes the records of one day, from the trees that have a run or a model call on it."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from explorer.analysis.overview.record_builder import RecordBuilder
from explorer.common.jobs import suppress_progress
from explorer.database.connection import Database
from explorer.database.queries.batch_evidence import CurrentLimits
from explorer.database.queries.days import DayReader
from explorer.database.queries.projections import fetch_names
from explorer.database.queries.tree_batches import load_tree_batches
from explorer.domain.overview.periods import Period, get_hour_number
from explorer.domain.overview.records import TreeBatch
from explorer.index.store import PartitionWriter
from explorer.services.overview.findings import find_finding_codes
from explorer.services.overview.redactions import load_error_maskers


class DaySources(NamedTuple):
    """What the records of a day were derived from, apart from the day's own rows."""

    hours: list[int]  # hour numbers
    names: dict[str, str | None]
    unreferenced_call_ids: list[str]


def write_day(
    db: Database,
    day: Period,
    limits: CurrentLimits,
    writer: PartitionWriter,
    on_progress: Callable[[float], None],
) -> DaySources:
    """Writes the records of `day`. Calls `on_progress` with the fraction of its runs loaded."""
    reader, builder = DayReader(db, day), RecordBuilder(day)

    def write_batch(batch: TreeBatch) -> None:
        with suppress_progress():
            finding_codes = find_finding_codes(db, batch, limits)
            error_maskers = load_error_maskers(db, batch)
        writer.write_records(builder.build_records(batch, finding_codes, error_maskers))

    # Listed before the trees are loaded, so that a call made meanwhile is not taken for unlinked.
    call_ids = reader.list_call_ids()
    roots, loaded_count = reader.list_roots(), 0
    for batch in load_tree_batches(db, roots):
        write_batch(batch)
        loaded_count += len(batch.trees)
        on_progress(loaded_count / len(roots))

    calls = reader.load_calls([key for key in call_ids if key not in builder.recorded_ids])
    loaded_ids = {root.id for root in roots}
    owning_roots = reader.find_owning_roots([call.id for call in calls])
    for batch in load_tree_batches(db, [r for r in owning_roots if r.id not in loaded_ids]):
        write_batch(batch)
    named_ids = {row_id for call in calls for row_id in (call.model_id, call.prompt_id)}
    names = fetch_names(db, ("AIModel", "AIPrompt"), named_ids)
    writer.write_records(builder.build_unlinked_calls(calls, names))

    timestamps: Iterable[datetime | None] = (*reader.timestamps, *builder.timestamps)
    hours = {get_hour_number(time) for time in timestamps if time and time not in day}
    return DaySources(sorted(hours), builder.used_names, reader.unreferenced_call_ids)
