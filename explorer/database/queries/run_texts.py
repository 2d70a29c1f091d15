"""Fetches the texts of many runs in bounded statements, for a search across runs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from explorer.common.jobs import prefetch_items
from explorer.database.batches import AdaptiveBatcher
from explorer.database.connection import Database
from explorer.database.queries.text_columns import list_denied_text_columns, list_text_columns
from explorer.domain.configuration import parse_submitter_id
from explorer.domain.logs import Record
from explorer.domain.overview.find import RunField

_FIRST_STATEMENT_ROWS, _MAX_STATEMENT_ROWS = 16, 512
_RUN_FIELDS = {
    "ExternalReferenceID": RunField.EXTERNAL_REFERENCE,
    "Message": RunField.ANSWER,
    "ErrorMessage": RunField.ERROR,
    "RunName": RunField.NAME,
}
_LOOKUP_COLUMNS = {
    "User": ("Name", "Email"),
    "Conversation": ("Name",),
    "ConversationDetail": ("Message",),
}
_CONTENT_TABLES = (
    "AIAgentRun", "AIAgentRunStep", "Task", "AIPromptRun", "ActionExecutionLog", "AIAgentRequest",
    "TaskDependency",
)  # fmt: skip


class RunTextReader:
    """Adapts the row count of each statement to the size of the table's previous rows."""

    def __init__(self, db: Database, may_match: Callable[[str], bool]) -> None:
        self._db, self._may_match = db, may_match
        self._batchers: dict[tuple[str, ...], AdaptiveBatcher] = defaultdict(
            lambda: AdaptiveBatcher(_FIRST_STATEMENT_ROWS, _MAX_STATEMENT_ROWS)
        )

    def stream_texts(
        self, row_ids_by_table: Mapping[str, Sequence[str]]
    ) -> Iterator[tuple[str, Sequence[Any]]]:
        """Yields the table, and the ID and every text column, of the rows that exist.

        The server runs each statement while the caller processes the rows of the previous one.
        """
        batches = (
            (name, rows)
            for name, row_ids in row_ids_by_table.items()
            for rows in self._fetch_batches(name, row_ids, list_text_columns(self._db, name))
        )
        return ((name, row) for name, rows in prefetch_items(batches) for row in rows)

    def _stream_rows(
        self, table_name: str, row_ids: Sequence[str], columns: Sequence[str]
    ) -> Iterator[Sequence[Any]]:
        return chain.from_iterable(self._fetch_batches(table_name, row_ids, columns))

    def _fetch_batches(
        self, table_name: str, row_ids: Sequence[str], columns: Sequence[str]
    ) -> Iterator[Sequence[Sequence[Any]]]:
        """Yields the ID and `columns` of the `row_ids` that exist, one list per statement."""
        table, batcher = self._db.get_table(table_name), self._batchers[table_name, *columns]
        statement = table.select("ID", *columns)
        for batch in batcher.split_items(row_ids):
            rows = self._db.fetch_by_keys(statement, table["ID"], batch)
            batcher.record_text_size(sum(map(len, filter(None, chain.from_iterable(rows)))))
            yield rows

    def load_run_fields(self, root_ids: Sequence[str]) -> dict[str, dict[RunField, str]]:
        """Returns those short texts of each run or workflow of `root_ids` that may match."""
        fields: dict[str, dict[RunField, str]] = defaultdict(dict)

        def add_text(root_id: str, field: RunField, text: str | None) -> None:
            if text and self._may_match(text):
                fields[root_id][field] = text

        def add_referenced_texts(table: str, keys: dict[str, Any], *kinds: RunField) -> None:
            referenced_ids = list(filter(None, set(keys.values())))
            rows = self._stream_rows(table, referenced_ids, _LOOKUP_COLUMNS[table])
            texts = {
                row[0]: row[1:] for row in rows if any(map(self._may_match, filter(None, row)))
            }
            for root_id, key in keys.items():
                for field, text in zip(kinds, texts.get(key, ()), strict=False):
                    add_text(root_id, field, text)

        user_ids, conversation_ids, detail_ids = {}, {}, {}
        columns = ("UserID", "ConversationID", "ConversationDetailID", *_RUN_FIELDS)
        for run_id, *values in self._stream_rows("AIAgentRun", root_ids, columns):
            user_ids[run_id], conversation_ids[run_id], detail_ids[run_id], *texts = values
            for field, text in zip(_RUN_FIELDS.values(), texts, strict=True):
                add_text(run_id, field, text)
        graph_ids = [root_id for root_id in root_ids if root_id not in user_ids]
        for graph_id, user_id, payload in self._stream_rows(
            "Task", graph_ids, ("UserID", "InputPayload")
        ):
            user_ids[graph_id] = parse_submitter_id(payload) or user_id
        add_referenced_texts("User", user_ids, RunField.USER_NAME, RunField.USER_EMAIL)
        add_referenced_texts("Conversation", conversation_ids, RunField.CONVERSATION)
        request_ids = self._find_request_ids(detail_ids)
        add_referenced_texts("ConversationDetail", request_ids, RunField.REQUEST)
        return fields

    def _find_request_ids(self, detail_ids: dict[str, str | None]) -> dict[str, str]:
        """Returns, by run ID, the last user's message up to the run's `ConversationDetailID`."""
        db, columns = self._db, ("ID", "ConversationID", "Sequence")
        table = db.get_table("ConversationDetail")
        keys = filter(None, detail_ids.values())
        details: dict[str | None, Record] = {
            row["ID"]: row for row in db.fetch_records(table.name, columns, "ID", keys)
        }
        statement = table.select(*columns).where(table["Role"] == "User")
        keys = filter(None, (detail["ConversationID"] for detail in details.values()))
        messages = defaultdict(list)
        for row_id, key, sequence in db.fetch_by_keys(statement, table["ConversationID"], keys):
            if sequence is not None:
                messages[key].append((sequence, row_id))
        for entries in messages.values():
            entries.sort()
        request_ids = {}
        for run_id, detail_id in detail_ids.items():
            if (detail := details.get(detail_id)) and detail["Sequence"] is not None:
                entries = messages[detail["ConversationID"]]
                if index := bisect_left(entries, (detail["Sequence"] + 1, "")):
                    request_ids[run_id] = entries[index - 1][1]
        return request_ids


def list_unreadable_texts(db: Database) -> list[str]:
    """Returns the tables and text columns that a search across runs cannot read."""
    names = []
    for name in (*_CONTENT_TABLES, *_LOOKUP_COLUMNS):
        table = db.get_table(name)
        columns = list_denied_text_columns(db, name)
        if name in _LOOKUP_COLUMNS:
            columns = [column for column in _LOOKUP_COLUMNS[name] if not table.has_column(column)]
        names += [f"{name}.{column}" for column in columns] if table.is_readable else [name]
    return names
