"""Saves the rows of one run as a SQLite file that the database reader can open."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from sqlalchemy import func, literal

from explorer.common.errors import ExplorerError
from explorer.common.jobs import report_progress
from explorer.database.connection import DENIED_COLUMNS_PREFIX, Database
from explorer.database.queries.evidence import get_snapshot_time
from explorer.database.queries.origins import OriginReader
from explorer.database.queries.redacted_calls import load_redacted_calls
from explorer.database.queries.step_payloads import StepPayloadResolver
from explorer.database.queries.trees import load_tree, reload_tree
from explorer.database.structure_only import (
    ENUMERATED_COLUMNS,
    ContentStripper,
    is_structure_column,
)
from explorer.database.writer import write_database_file
from explorer.domain.failovers import list_failover_ids
from explorer.domain.limits import AGENT_LIMIT_COLUMNS
from explorer.domain.logs import Record
from explorer.domain.nodes import Node
from explorer.domain.rows import TreeRows
from explorer.domain.schema import (
    NAME_TABLE_BY_COLUMN,
    REQUEST_ORIGIN_COLUMNS,
    REQUEST_USER_COLUMNS,
    REQUIRED_TABLES,
    TABLES,
)
from explorer.domain.tree import Tree
from explorer.presentation.masking import Masker

_BATCH_BYTES = 4_000_000
_ROW_BYTES = 2_000  # the estimated size of a row without its long columns
_NAME_TABLE_BY_COLUMN = NAME_TABLE_BY_COLUMN | {"TypeID": "TaskType"}
_NAME_TABLES = (*dict.fromkeys(_NAME_TABLE_BY_COLUMN.values()), "User")


def write_run_file(
    db: Database,
    tree: Tree,
    root: Node,
    path: Path,
    *,
    masker: Masker | None = None,
    structure_only: bool = False,
) -> Tree:
    """Writes the current state of `root`, a run or workflow in `tree`, and returns the saved tree.

    Reports progress and can be cancelled. `structure_only` omits all content. `masker` defaults
    to a new one.
    """
    masker = masker or Masker()
    if not root.is_root_kind:
        owner = next(node for node in tree.iterate_to_root(root) if node.is_root_kind)
        raise ExplorerError(
            f"Only a run or a workflow can be saved. Node {root.id} is part of {owner.id}."
        )
    current_tree = reload_tree(db, tree) if root.id == tree.root.id else load_tree(db, root.id)
    structure_only = structure_only or db.is_structure_only
    if masker.is_enabled and not structure_only:  # calls may have been added since `tree` loaded
        masker.add_redacted_calls(load_redacted_calls(db, current_tree.rows))
    reader = _RunRecordReader(db, current_tree.rows, masker, structure_only)
    info = {"root": root.id, "content": "structure" if structure_only else "full"}
    for table in reader.columns_by_table:
        if denied_columns := db.list_denied_columns(table):
            info[DENIED_COLUMNS_PREFIX + table] = ",".join(denied_columns)
    observed_at = current_tree.observed_at or get_snapshot_time(db)
    if observed_at and current_tree.is_unfinished:  # so that the file has the same stalls
        info["observed_at"] = observed_at.isoformat()
    if not structure_only:
        origin_reader = OriginReader(db, current_tree, current_tree.root)
        info["origin"] = masker.mask_text(origin_reader.serialize_origin())
    write_database_file(
        path,
        {table: reader.iterate_records(table) for table in reader.columns_by_table},
        columns=reader.columns_by_table,
        info=info,
        get_masked_count=lambda: masker.masked_count + (0 if structure_only else db.masked_count),
    )
    return current_tree


def _is_structural(table: str, column: str) -> bool:
    return column in ENUMERATED_COLUMNS or TABLES[table].columns.get(column) == "id"


class _RunRecordReader:
    """Fetches the records of a run file.

    Iterate the tables in `columns_by_table` order: name tables are filtered by the IDs that
    earlier records reference.
    """

    def __init__(self, db: Database, rows: TreeRows, masker: Masker, structure_only: bool) -> None:
        self._db = db
        self._masker = masker
        self._mask_text = lru_cache(maxsize=8)(masker.mask_text)  # most steps repeat a payload
        self._ids_by_table: dict[str, Collection[str]] = {
            "AIAgentRun": rows.runs,
            "AIAgentRunStep": rows.steps,
            "Task": rows.tasks,
            "AIPromptRun": rows.prompts,
            "ActionExecutionLog": rows.actions,
        }
        self._stripper = ContentStripper(rows) if structure_only else None
        self._referenced_ids: set[str] = set()
        self._copied_row_count = 0
        self._total_row_count = sum(map(len, self._ids_by_table.values()))
        self._payload_resolver = StepPayloadResolver(db)
        table_names = (
            *REQUIRED_TABLES,
            "TaskDependency",
            "AIAgentRequest",
            "ActionResultCode",
            *(() if structure_only else ("AIModelVendor",)),
            *_NAME_TABLES,
        )
        self.columns_by_table = {
            name: self._get_column_types(name)
            for name in table_names
            if db.get_table(name).is_readable
        }
        # Always created, so that a reader does not report it as missing.
        self.columns_by_table["User"] = TABLES["User"].columns

    def iterate_records(self, table: str) -> Iterator[Record]:
        for record in self._fetch_records(table):
            if table in REQUIRED_TABLES:
                self._referenced_ids.update(filter(None, map(record.get, _NAME_TABLE_BY_COLUMN)))
                self._referenced_ids.update(list_failover_ids(record.get("FailoverErrors")))
            elif table == "AIAgentRequest" and not self._stripper:
                self._referenced_ids.update(filter(None, map(record.get, REQUEST_USER_COLUMNS)))
            if self._stripper:
                self._stripper.strip_record(table, record)
            elif table == "AIAgentRunStep":
                self._inline_external_payloads(record)
            if self._masker.is_enabled:
                for column, value in record.items():
                    if isinstance(value, str) and not _is_structural(table, column):
                        record[column] = self._mask_text(value)
            yield record

    def _get_column_types(self, table_name: str) -> dict[str, str]:
        table, known_types = self._db.get_table(table_name), TABLES[table_name].columns
        column_names: Iterable[str] = known_types
        if table_name in REQUIRED_TABLES:
            column_names = table.columns
        elif table_name == "AIAgent" and not self._stripper:
            column_names = ("ID", "Name", *AGENT_LIMIT_COLUMNS)
        elif table_name in _NAME_TABLES:  # their other columns hold code and settings, not run data
            column_names = ("ID", "Name")
        return {
            column: known_types.get(column, "long")
            for column in column_names
            if table.has_column(column)
        }

    def _fetch_records(self, table: str) -> Iterator[Record]:
        columns = self.columns_by_table[table]
        if self._stripper:
            columns = {
                name: kind for name, kind in columns.items() if is_structure_column(table, name)
            }
        if table in REQUIRED_TABLES:
            for batch in self._iterate_id_batches(table, columns):
                report_progress("Saving the run", self._copied_row_count, self._total_row_count)
                yield from self._db.fetch_records(table, columns, "ID", batch)
                self._copied_row_count += len(batch)
        elif table == "TaskDependency":
            yield from self._db.fetch_records(table, columns, "TaskID", self._ids_by_table["Task"])
        elif table == "AIAgentRequest":
            yield from self._fetch_requests(columns)
        elif table == "ActionResultCode":
            yield from self._db.fetch_records(table, columns, "ActionID", self._referenced_ids)
        elif table == "AIModelVendor":
            yield from self._db.fetch_records(table, columns, "ModelID", self._referenced_ids)
        elif table in _NAME_TABLES:
            names = columns if table == "AIAgent" else ("ID", "Name")
            yield from self._db.fetch_records(table, names, "ID", self._referenced_ids)

    def _fetch_requests(self, columns: Collection[str]) -> Iterable[Record]:
        """Returns each request once, although it can point at a run, a step and a task."""
        return {
            record["ID"]: record
            for table, column in REQUEST_ORIGIN_COLUMNS.items()
            for record in self._db.fetch_records(
                "AIAgentRequest", columns, column, self._ids_by_table[table]
            )
        }.values()

    def _iterate_id_batches(self, table_name: str, columns: dict[str, str]) -> Iterator[list[str]]:
        """Yields row IDs in batches of at most `_BATCH_BYTES`, or one row if that is larger."""
        table = self._db.get_table(table_name)
        size_expressions = [
            func.coalesce(self._db.build_size_expression(table[column]), 0)
            for column, kind in columns.items()
            if kind == "long"
        ]
        statement = table.select("ID").add_columns(sum(size_expressions, literal(_ROW_BYTES)))
        batch: list[str] = []
        batch_bytes = 0
        for row_id, row_bytes in self._db.fetch_by_keys(
            statement, table["ID"], self._ids_by_table[table_name]
        ):
            if batch and batch_bytes + row_bytes > _BATCH_BYTES:
                yield batch
                batch, batch_bytes = [], 0
            batch.append(row_id)
            batch_bytes += row_bytes
        yield batch

    def _inline_external_payloads(self, step: Record) -> None:
        """Replaces each reference in `step` to a payload stored in another run with its value."""
        for column in ("PayloadAtStart", "PayloadAtEnd"):
            source_step_id = step.get(f"{column}SourceStepID")
            if (
                source_step_id
                and step.get(column, "") is None
                and source_step_id not in self._ids_by_table["AIAgentRunStep"]
            ):
                step[column], step[f"{column}SourceStepID"] = (
                    self._payload_resolver.get_end_payload(source_step_id)
                )
