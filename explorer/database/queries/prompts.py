"""Fetches the settings and messages that a model was sent."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from explorer.common.jobs import run_checkpoint
from explorer.database.batches import AdaptiveBatcher
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.logs import load_records
from explorer.database.queries.node_texts import find_gap
from explorer.domain.failovers import list_failover_ids
from explorer.domain.findings import Endpoint
from explorer.domain.logs import TOKEN_COLUMNS, Record
from explorer.domain.messages import parse_messages
from explorer.domain.nodes import Node
from explorer.domain.schema import NAME_TABLE_BY_COLUMN
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.outline import get_turn_number
from explorer.domain.transcript.prompts import SETTING_COLUMNS, Prompt
from explorer.domain.tree import Tree

_COLUMNS = (
    *SETTING_COLUMNS.values(), *TOKEN_COLUMNS, "ChildPromptID", "ValidationAttemptCount", "Messages"
)  # fmt: skip


def stream_prompts(
    db: Database, tree: Tree, nodes: Sequence[Node], mask_text: Callable[[str], str] = str
) -> Iterator[tuple[Prompt, Record]]:
    """Yields the prompt of each of `nodes` in order, fetching a few megabytes at a time.

    The record holds the prompt run's short columns. It is empty if that row does not exist.
    """
    names = dict(tree.rows.names)
    batcher = AdaptiveBatcher()
    for batch in batcher.split_items(nodes):
        records = load_records(db, "AIPromptRun", [node.log_id or "" for node in batch], _COLUMNS)
        vendor_ids = {record["VendorID"] for record in records.values()}
        if missing_ids := vendor_ids - names.keys() - {None}:
            names |= {vendor_id: vendor_id for vendor_id in missing_ids}
            names |= projections.fetch_names(db, ["AIVendor"], missing_ids)
        for node in batch:
            run_checkpoint()
            record = records.get(node.log_id or "", {})
            gap = find_gap(db, node, "AIPromptRun", "Messages", record)
            messages = None if gap else parse_messages(mask_text(record["Messages"]))
            yield (
                Prompt(
                    node,
                    tree.get_nearest_root(node),
                    get_turn_number(tree, node),
                    _get_settings(db, record, names) if record else {},
                    messages,
                    gap or (ContentGap.INVALID_JSON if messages is None else None),
                ),
                {column: value for column, value in record.items() if column != "Messages"},
            )
        batcher.record_text_size(sum(len(record["Messages"] or "") for record in records.values()))


def load_endpoint(db: Database, prompt_run_id: str) -> Endpoint:
    """Returns the model and vendor of a prompt run. A failover makes both unknown."""
    columns = ("ModelID", "VendorID", "FailoverErrors")
    record = load_records(db, "AIPromptRun", [prompt_run_id], columns).get(prompt_run_id, {})
    ids = [record.get("ModelID"), record.get("VendorID")]
    if set(list_failover_ids(record.get("FailoverErrors"))).difference(ids):
        return Endpoint(None, None)
    names = projections.fetch_names(db, ("AIModel", "AIVendor"), ids)
    return Endpoint(*map(names.get, ids))


def _get_settings(db: Database, record: Record, names: dict[str | None, str]) -> dict[str, Any]:
    table = db.get_table("AIPromptRun")
    record = record | {"PromptID": record["ChildPromptID"] or record["PromptID"]}
    settings = {}
    for name, column in SETTING_COLUMNS.items():
        value = record[column]
        if column in NAME_TABLE_BY_COLUMN:
            value = names.get(value, value)
        elif isinstance(value, Decimal):
            value = Decimal(f"{value.normalize():f}")
        # A structure-only file has NULL in place of every text.
        is_stripped = db.is_structure_only and column in ("StopSequences", "ResponseFormat")
        if table.has_column(column) and not is_stripped:
            settings[name] = value
    return settings
