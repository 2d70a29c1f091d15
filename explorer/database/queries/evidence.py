"""Fetches the columns that the rules of `analysis.findings` read."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Annotated, cast

import sqlalchemy as sql
from msgspec import Meta

from explorer.database.batches import AdaptiveBatcher
from explorer.database.connection import Database
from explorer.database.queries import limits, logs, projections, prompts
from explorer.database.structure_only import is_structure_column
from explorer.domain.limits import AgentLimits, ModelLimits
from explorer.domain.logs import Record
from explorer.domain.nodes import Node
from explorer.domain.stored_json import parse_or_none
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.prompts import Prompt
from explorer.domain.tree import Tree
from explorer.payloads.prefixes import complete_json_prefix
from explorer.payloads.values import dump_json

_FIRST_BATCH_SIZE = 8
_AwareTimestamp = Annotated[datetime, Meta(tz=True)]


def get_snapshot_time(db: Database) -> datetime | None:
    """Returns when the rows of a file were current, if it records that."""
    text = dump_json(db.metadata.get("observed_at"))
    return cast(datetime | None, parse_or_none(text, _AwareTimestamp))


class DatabaseEvidenceReader:
    """Implements `EvidenceReader`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def find_column_gap(self, table_name: str, column: str) -> ContentGap | None:
        is_readable = self._db.get_table(table_name).has_column(column)
        if self._db.is_structure_only and not (
            is_readable and is_structure_column(table_name, column)
        ):
            return ContentGap.STRUCTURE_ONLY
        return None if is_readable else ContentGap.UNREADABLE

    def load_records(
        self, table_name: str, ids: Sequence[str], columns: Sequence[str]
    ) -> dict[str, Record]:
        return logs.load_records(self._db, table_name, ids, columns) if ids else {}

    def stream_texts(
        self, table_name: str, ids: Sequence[str], column: str, max_characters: int | None = None
    ) -> Iterator[tuple[str | None, ContentGap | None]]:
        if gap := self.find_column_gap(table_name, column):
            yield from [(None, gap)] * len(ids)
            return
        table = self._db.get_table(table_name)
        value = table[column]
        statement = table.select("ID").add_columns(
            sql.func.substring(value, 1, max_characters) if max_characters else value
        )
        batcher = AdaptiveBatcher(_FIRST_BATCH_SIZE)
        for batch in batcher.split_items(ids):
            rows = self._db.fetch_by_keys(statement, table["ID"], batch)
            texts = {row[0]: row[1] for row in rows}
            for row_id in batch:
                if text := texts.get(row_id):
                    yield complete_json_prefix(text) if max_characters else text, None
                else:
                    yield (
                        None,
                        ContentGap.NOT_STORED if row_id in texts else ContentGap.ROW_NOT_FOUND,
                    )
            batcher.record_text_size(sum(len(text or "") for text in texts.values()))

    def list_null_ids(self, table_name: str, ids: Sequence[str], column: str) -> set[str]:
        table = self._db.get_table(table_name)
        statement = table.select("ID").where(table[column].is_(None))
        other_ids = set(ids)  # the result reuses these strings, so each batch is freed at once
        for rows in self._db.fetch_batches(statement, table["ID"], ids):
            other_ids.difference_update(row_id for (row_id,) in rows)
        return set(ids) - other_ids

    def load_names(self, ids: Iterable[str | None]) -> dict[str | None, str]:
        return projections.fetch_names(self._db, ("AIModel", "AIVendor"), ids)

    def load_agent_limits(self, agent_ids: Iterable[str | None]) -> dict[str, AgentLimits]:
        return limits.load_agent_limits(self._db, agent_ids)

    def load_model_limits(
        self, model_ids: Iterable[str | None]
    ) -> dict[tuple[str | None, str | None], ModelLimits]:
        return limits.load_model_limits(self._db, model_ids)

    def stream_prompts(self, tree: Tree, nodes: Sequence[Node]) -> Iterator[Prompt]:
        return (prompt for prompt, _ in prompts.stream_prompts(self._db, tree, nodes))
