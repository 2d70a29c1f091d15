"""Resolves step payloads that are stored as a reference to another step's *end* payload."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from explorer.database.connection import Database

PayloadReference = tuple[str | None, str | None]  # a value, or else the ID of a missing step
STEP_PAYLOAD_COLUMNS = (
    "PayloadAtStart",
    "PayloadAtEnd",
    "PayloadAtStartSourceStepID",
    "PayloadAtEndSourceStepID",
)
_MAX_SINGLE_HOPS = 2  # a longer chain is loaded for its whole run, to bound the round trips


class StepPayloadResolver:
    """Caches the payloads of one batch of steps at a time.

    References are kept across batches, with path compression, so a chain takes linear time.
    """

    def __init__(self, db: Database) -> None:
        self._db, self._table = db, db.get_table("AIAgentRunStep")
        self.records: dict[str, Any] = {}
        self._end_payloads: dict[str, str] = {}
        self._source_ids: dict[str, str | None] = {}  # of each step whose `PayloadAtEnd` is NULL
        self._loaded_run_ids: set[str] = set()

    def load_steps(self, step_ids: list[str]) -> None:
        """Replaces `records` with the payload columns of `step_ids`, and loads their references."""
        if not step_ids:
            return
        statement = self._table.select("ID", *STEP_PAYLOAD_COLUMNS)
        rows = self._db.fetch_by_keys(statement, self._table["ID"], step_ids)
        self.records = {row[0]: row[1:] for row in rows}
        for step_id, _, end_payload, _, source_id in rows:
            self._add_step(step_id, end_payload, source_id)
        self._load_end_payloads([*self.records, *(row[3] for row in rows if row[1] is None)])

    def get_end_payload(self, step_id: str) -> PayloadReference:
        self._load_end_payloads([step_id])
        return self.resolve_reference(None, step_id)

    def resolve_reference(self, text: str | None, source_id: str | None) -> PayloadReference:
        """Follows `source_id` if `text` is None. Returns the value, or the ID of a missing step."""
        if text is not None or not (owner_id := self._find_owner_id(source_id)):
            return text, None
        text = self._end_payloads.get(owner_id)
        return text, owner_id if text is None else None

    def _add_step(self, step_id: str, end_payload: str | None, source_id: str | None) -> None:
        if end_payload is None:
            self._source_ids[step_id] = self._source_ids.get(step_id) or source_id
        else:
            self._end_payloads[step_id] = end_payload
            self._source_ids.pop(step_id, None)  # a running step has ended since it was read

    def _find_owner_id(self, step_id: str | None) -> str | None:
        """Follows the known references from `step_id`. None if they end in NULL or in a cycle."""
        visited_ids: set[str] = set()
        while step_id and step_id in self._source_ids:
            visited_ids.add(step_id)
            step_id = self._source_ids[step_id]
            if step_id in visited_ids:
                step_id = None
        self._source_ids.update(dict.fromkeys(visited_ids, step_id))
        return step_id

    def _find_owner_ids(self, step_ids: Iterable[str | None]) -> set[str]:
        return set(filter(None, map(self._find_owner_id, step_ids)))

    def _load_end_payloads(self, step_ids: list[str | None]) -> None:
        """Loads the end payloads of `step_ids`, and evicts all others."""
        statement = self._table.select(
            "ID", "PayloadAtEnd", "PayloadAtEndSourceStepID", "AgentRunID"
        )
        requested_ids: set[str] = set()
        for hop_count in count(1):
            owner_ids = self._find_owner_ids(step_ids)
            if not (unknown_ids := owner_ids - self._end_payloads.keys() - requested_ids):
                break
            requested_ids |= unknown_ids
            rows = self._db.fetch_by_keys(statement, self._table["ID"], unknown_ids)
            for step_id, end_payload, source_id, _ in rows:
                self._add_step(step_id, end_payload, source_id)
            if hop_count >= _MAX_SINGLE_HOPS:
                self._load_references({row[3] for row in rows if row[1] is None and row[3]})
        self._end_payloads = {
            step_id: text for step_id, text in self._end_payloads.items() if step_id in owner_ids
        }

    def _load_references(self, run_ids: set[str]) -> None:
        """Loads every end payload reference in the runs `run_ids`."""
        table, new_run_ids = self._table, run_ids - self._loaded_run_ids
        self._loaded_run_ids |= new_run_ids
        statement = table.select("ID", "PayloadAtEndSourceStepID")
        statement = statement.where(table["PayloadAtEnd"].is_(None))
        for step_id, source_id in self._db.fetch_by_keys(
            statement, table["AgentRunID"], new_run_ids
        ):
            self._add_step(step_id, None, source_id)
