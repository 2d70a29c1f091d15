"""Maps columns to each `Row` type, and holds the queries that trees and run lists share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Select

from explorer.common.errors import ExplorerError
from explorer.common.jobs import run_checkpoint
from explorer.database.connection import Database
from explorer.database.queries.step_notes import MAX_INLINE_BYTES, build_inline_columns
from explorer.domain.configuration import parse_configuration, parse_submitted_graph_id
from explorer.domain.rows import ActionRow, PromptRow, Row, RunRow, StepRow, TaskRow
from explorer.domain.schema import TABLES
from explorer.domain.step_notes import NO_NOTES, StepNotes, parse_step_notes

R = TypeVar("R", bound=Row, covariant=True)
AnySelect = Select[*tuple[Any, ...]]

_WORKFLOW_TYPE = "AI Workflow"
_MAX_ERROR_LENGTH = 2_000  # characters of a prompt run's error, which can quote its whole result
_STEP_TYPE_INDEX = StepRow.__struct_fields__.index("type")


@dataclass(frozen=True)
class Projection(Generic[R]):
    """The columns to select from `table`, and the function that builds a row from them."""

    table: str
    columns: str  # in the order of the row's fields, after its ID and update time
    build_row: Callable[..., R]
    build_extra_columns: Callable[[Database], list[ColumnElement[Any]]] | None = None
    _selects: WeakKeyDictionary[Database, AnySelect] = field(
        default_factory=WeakKeyDictionary, init=False, compare=False
    )

    def build_select(self, db: Database) -> AnySelect:
        """Caches the statement, which takes longer to build than to run for a few rows."""
        if (statement := self._selects.get(db)) is None:
            statement = db.get_table(self.table).select(
                "ID", "__mj_UpdatedAt", *self.columns.split()
            )
            if self.build_extra_columns:
                statement = statement.add_columns(*self.build_extra_columns(db))
            self._selects[db] = statement
        return statement

    def fetch_rows(
        self,
        db: Database,
        statement: AnySelect,
        column: str,
        keys: Iterable[str],
        intern_pool: dict[Any, Any],
    ) -> Iterator[R]:
        """Yields the rows of `statement` whose `column` is in `keys`.

        Interns strings, IDs and integers in `intern_pool`, which saves a third of the memory. Each
        slice is interned on arrival, so that the next slice reuses the memory of the duplicates.
        """
        column_types = TABLES[self.table].columns
        column_names = ["ID", "__mj_UpdatedAt", *self.columns.split()]
        interned_indexes = [
            index
            for index, name in enumerate(column_names)
            if column_types[name] in ("id", "text", "int")
        ]

        def transpose_records(records: Sequence[Sequence[Any]]) -> Iterator[list[Any]]:
            columns: list[Any] = list(zip(*records, strict=True))
            for index in interned_indexes:
                columns[index] = list(map(intern_pool.setdefault, columns[index], columns[index]))
            yield columns

        for batch in db.fetch_batches(
            statement, db.get_table(self.table)[column], keys, transpose_records
        ):
            for columns in batch:
                run_checkpoint()
                yield from map(self.build_row, *columns)

    def build_version_select(self, db: Database) -> AnySelect:
        """Selects the ID, update time and status, which show whether a row has changed."""
        return db.get_table(self.table).select("ID", "__mj_UpdatedAt", self.columns.split()[0])


def _build_step_row(*values: Any) -> StepRow:
    input_data, output_data, size = values[-3:]
    step_type, graph_id, notes = values[_STEP_TYPE_INDEX], None, NO_NOTES
    if step_type == "TaskGraph":
        try:
            graph_id = parse_submitted_graph_id(output_data)
        except ExplorerError:
            notes = StepNotes(is_readable=False)
    elif input_data or output_data:
        notes = parse_step_notes(step_type, input_data, output_data)
    deferred_size = size if size and size > MAX_INLINE_BYTES else 0
    fields: tuple[Any, ...] = (*values[:-3], graph_id, notes, deferred_size)
    return StepRow(*fields)


def _build_prompt_error(db: Database) -> list[ColumnElement[Any]]:
    """Selects `PromptRow.error`, preferring `ErrorDetails` to the often generic `ErrorMessage`."""
    prompts = db.get_table("AIPromptRun")
    status = prompts["Status"]
    has_failed = (status == "Failed") | (
        (status == "Completed") & (prompts["Success"] == sql.false())
    )
    errors = [
        sql.func.nullif(sql.func.substring(prompts[name], 1, _MAX_ERROR_LENGTH), "")
        for name in ("ErrorDetails", "ErrorMessage")
    ]
    return [sql.case((has_failed, sql.func.coalesce(*errors, ""))).label("Error")]


def _build_task_row(*values: Any) -> TaskRow:
    fields = list(values)
    fields[-1] = parse_configuration(text=values[-1], step_type=values[-2])
    return TaskRow(*fields)


def _build_null_configuration(db: Database) -> list[ColumnElement[Any]]:
    return [sql.null().label("Configuration")]


_TASK_COLUMNS = (
    "Status StartedAt CompletedAt Name ErrorMessage ParentID AgentRunID ClaimedBy "
    "ClaimExpiresAt PromptID AgentID ActionID StepType"
)
RUN = Projection(
    "AIAgentRun",
    "Status StartedAt CompletedAt RunName Success ErrorMessage AgentID ParentRunID LastHeartbeatAt",
    RunRow,
)
STEP = Projection(
    "AIAgentRunStep",
    "Status StartedAt CompletedAt StepName Success ErrorMessage StepType StepNumber "
    "AgentRunID ParentID TargetLogID FinalPayloadValidationResult",
    _build_step_row,
    build_inline_columns,
)
TASK = Projection("Task", f"{_TASK_COLUMNS} Configuration", _build_task_row)
GRAPH = Projection("Task", _TASK_COLUMNS, _build_task_row, _build_null_configuration)
PROMPT = Projection(
    "AIPromptRun",
    "Status RunAt CompletedAt ParentID RunType PromptID ChildPromptID ModelID Cost CostCurrency "
    "TokensPrompt TokensCompletion TokensCacheRead TokensCacheWrite",
    PromptRow,
    _build_prompt_error,
)
ACTION = Projection("ActionExecutionLog", "ResultCode StartedAt EndedAt ActionID", ActionRow)


def build_graph_condition(db: Database) -> ColumnElement[bool]:
    """Returns the condition that a `Task` row is a workflow.

    If `TaskType` is not readable, every task without a parent matches.
    """
    tasks, types = db.get_table("Task"), db.get_table("TaskType")
    has_no_parent = tasks["ParentID"].is_(None)
    if not types.is_readable:
        return has_no_parent
    return has_no_parent & tasks["TypeID"].in_(
        types.select("ID").where(types["Name"] == _WORKFLOW_TYPE)
    )


def fetch_names(
    db: Database, tables: Iterable[str], ids: Iterable[str | None]
) -> dict[str | None, str]:
    """Returns the name for each of `ids` that is in any of `tables`, in one round trip."""
    distinct_tables = map(db.get_table, dict.fromkeys(tables))
    selects = [table.select("ID", "Name") for table in distinct_tables if table.is_readable]
    if not selects:
        return {}
    union = sql.union_all(*selects).subquery("named")
    rows = db.fetch_by_keys(sql.select(union), union.c.ID, filter(None, ids))
    return {row_id: name for row_id, name in rows if name}
