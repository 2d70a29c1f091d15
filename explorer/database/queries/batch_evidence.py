"""Fetches the evidence of findings for a batch of trees, for the index."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from explorer.database.batches import split_into_batches
from explorer.database.connection import Database
from explorer.database.queries import limits
from explorer.database.queries.evidence import DatabaseEvidenceReader
from explorer.database.queries.projections import AnySelect
from explorer.database.table import Table
from explorer.domain.limits import AgentLimits, ModelLimits
from explorer.domain.logs import Record
from explorer.domain.transcript.gaps import ContentGap

_SEARCHED_ROWS_PER_STATEMENT = 2_000
_StoredText = tuple[str | None, ContentGap | None]


@dataclass(frozen=True)
class CurrentLimits:
    """The limits of every agent that has one, and of every model by model ID and vendor ID."""

    agents: dict[str, AgentLimits]
    models: dict[tuple[str | None, str | None], ModelLimits]

    def select_values(self, row_ids: Collection[str]) -> list[Any]:
        """Returns the limits that rules read of the agents and models `row_ids`, sorted."""
        values: list[Any] = [item for item in self.agents.items() if item[0] in row_ids]
        values += [
            (key, model.max_output_tokens)
            for key, model in self.models.items()
            if key[0] in row_ids
        ]
        return sorted(values, key=repr)


@dataclass
class PrefetchedEvidenceReader(DatabaseEvidenceReader):
    """Serves one rule, so that it finds the same occurrences, though not all of their details.

    A column that is not a key of `texts` is read from the database.
    """

    _db: Database
    limits: CurrentLimits
    records: Mapping[str, Record] = field(default_factory=dict)  # by row ID
    texts: Mapping[str, Mapping[str, _StoredText]] = field(default_factory=dict)  # by column, ID
    names: dict[str | None, str] = field(default_factory=dict)

    def load_records(
        self, table_name: str, ids: Sequence[str], columns: Sequence[str]
    ) -> dict[str, Record]:
        return {row_id: self.records[row_id] for row_id in ids if row_id in self.records}

    def stream_texts(
        self, table_name: str, ids: Sequence[str], column: str, max_characters: int | None = None
    ) -> Iterator[_StoredText]:
        if column not in self.texts:
            return super().stream_texts(table_name, ids, column, max_characters)
        return (self.texts[column].get(row_id, (None, None)) for row_id in ids)

    def list_null_ids(self, table_name: str, ids: Sequence[str], column: str) -> set[str]:
        return set()

    def load_names(self, ids: Iterable[str | None]) -> dict[str | None, str]:
        return self.names

    def load_agent_limits(self, agent_ids: Iterable[str | None]) -> dict[str, AgentLimits]:
        return self.limits.agents

    def load_model_limits(
        self, model_ids: Iterable[str | None]
    ) -> dict[tuple[str | None, str | None], ModelLimits]:
        return self.limits.models


def load_current_limits(db: Database) -> CurrentLimits:
    def list_ids(table_name: str, column: str) -> list[str]:
        return [row_id for (row_id,) in db.fetch_rows(db.get_table(table_name).select(column))]

    agents = limits.load_agent_limits(db, list_ids("AIAgent", "ID"))
    return CurrentLimits(
        {agent_id: values for agent_id, values in agents.items() if any(values)},
        limits.load_model_limits(db, list_ids("AIModelVendor", "ModelID")),
    )


def search_calls(
    db: Database, call_ids: Sequence[str], details_markers: Iterable[str]
) -> tuple[set[str], set[str]]:
    """Returns the `call_ids` that may have failed over, and those with one of `details_markers`."""
    calls = db.get_table("AIPromptRun")
    conditions = (
        calls["FailoverErrors"].is_not(None) | (calls["OriginalModelID"] != calls["ModelID"]),
        db.contains_any(calls["ModelSpecificResponseDetails"], details_markers),
    )
    flags = (sql.case((condition, 1), else_=0) for condition in conditions)
    statement = calls.select("ID").add_columns(*flags).where(sql.or_(*conditions))
    rows = list(_search_rows(db, calls, statement, call_ids))
    return {row[0] for row in rows if row[1]}, {row[0] for row in rows if row[2]}


def search_step_outputs(db: Database, step_ids: Sequence[str], marker: str) -> set[str]:
    """Returns those of `step_ids` whose `OutputData` contains `marker`."""
    steps = db.get_table("AIAgentRunStep")
    statement = steps.select("ID").where(db.contains_any(steps["OutputData"], [marker]))
    return {row[0] for row in _search_rows(db, steps, statement, step_ids)}


def _search_rows(
    db: Database, table: Table, statement: AnySelect, row_ids: Sequence[str]
) -> Iterator[Sequence[Any]]:
    """Splits `row_ids` among statements, because the server reads each searched value whole."""
    for batch in split_into_batches(row_ids, _SEARCHED_ROWS_PER_STATEMENT):
        yield from db.fetch_by_keys(statement, table["ID"], batch)
