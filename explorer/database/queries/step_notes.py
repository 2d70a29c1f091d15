"""Selects the `InputData` and `OutputData` that row notes need, filtered on the server.

Searching a value makes the server read and decompress all of it. The tree's statement therefore
searches only small values and returns the size of larger ones, which `load_deferred_notes` reads.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sql
from msgspec.structs import replace
from sqlalchemy import ColumnElement

from explorer.common.jobs import report_progress
from explorer.database.connection import Database
from explorer.domain.configuration import DEFAULT_MAX_ITERATIONS
from explorer.domain.rows import StepRow
from explorer.domain.step_notes import OUTPUT_MARKERS, parse_step_notes

MAX_INLINE_BYTES = 8_192
_BATCH_BYTES = 16_000_000


def build_inline_columns(db: Database) -> list[ColumnElement[Any]]:
    """Selects `InputData`, `OutputData`, and the size of the one that the step's notes need."""
    steps = db.get_table("AIAgentRunStep")
    step_type = steps["StepType"]
    size = sql.case(
        (step_type.in_(OUTPUT_MARKERS), db.build_size_expression(steps["OutputData"])),
        (step_type.in_(DEFAULT_MAX_ITERATIONS), db.build_size_expression(steps["InputData"])),
    )
    return [*_build_data_columns(db, MAX_INLINE_BYTES), size.label("NoteSize")]


def load_deferred_notes(db: Database, steps: list[StepRow]) -> Iterator[StepRow]:
    """Yields each of `steps` that still exists, with its notes read and `deferred_size` 0."""
    table = db.get_table("AIAgentRunStep")
    statement = table.select("ID").add_columns(*_build_data_columns(db, None))
    completed_count = 0
    for batch in _split_by_size(steps):
        report_progress("Checking large step outputs", completed_count, len(steps))
        for step_id, input_data, output_data in db.fetch_by_keys(statement, table["ID"], batch):
            step = batch[step_id]
            notes = parse_step_notes(step.type or "", input_data, output_data)
            yield replace(step, notes=notes, deferred_size=0)
        completed_count += len(batch)


def _build_data_columns(db: Database, max_bytes: int | None) -> list[ColumnElement[Any]]:
    """Selects `InputData` and `OutputData`, each NULL if it yields no note or is over `max_bytes`.

    The conditions are branches of a CASE, which unlike AND is evaluated in order.
    """
    steps = db.get_table("AIAgentRunStep")
    step_type, input_data, output_data = steps["StepType"], steps["InputData"], steps["OutputData"]

    def limit_size(column: ColumnElement[Any], value: Any, limit: int | None) -> Any:
        return (
            value if limit is None else sql.case((db.build_size_expression(column) <= limit, value))
        )

    def filter_output(markers: Iterable[str]) -> Any:
        if db.is_structure_only:  # such a file holds only what the notes need
            return output_data
        matching_output = sql.case((db.contains_any(output_data, markers), output_data))
        return limit_size(output_data, matching_output, max_bytes)

    inputs = sql.case(
        (step_type.in_(DEFAULT_MAX_ITERATIONS), limit_size(input_data, input_data, max_bytes))
    )
    outputs = sql.case(
        *((step_type == name, filter_output(markers)) for name, markers in OUTPUT_MARKERS.items()),
        (step_type == "TaskGraph", output_data),
        # A large one is never read for its `iterations`: the child steps give that count too.
        (step_type == "While", limit_size(output_data, output_data, MAX_INLINE_BYTES)),
    )
    return [inputs.label("NoteInput"), outputs.label("NoteOutput")]


def _split_by_size(steps: list[StepRow]) -> Iterator[dict[str, StepRow]]:
    """Yields `steps` by ID in batches of about `_BATCH_BYTES`, so no statement holds locks long."""
    batch: dict[str, StepRow] = {}
    byte_count = 0
    for step in steps:
        batch[step.id] = step
        byte_count += step.deferred_size
        if byte_count >= _BATCH_BYTES or step is steps[-1]:
            yield batch
            batch, byte_count = {}, 0
