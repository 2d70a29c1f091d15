"""Fetches the log row that a node points at, and the related rows that are displayed with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from explorer.database.batches import AdaptiveBatcher
from explorer.database.connection import Database
from explorer.database.queries import projections
from explorer.database.queries.human_requests import load_human_requests
from explorer.database.queries.workflow_results import (
    load_submitted_workflows,
    load_workflow_result,
)
from explorer.domain.configuration import Iteration
from explorer.domain.failovers import list_failover_ids
from explorer.domain.ids import is_uuid
from explorer.domain.logs import TOKEN_COLUMNS, NodeLog, Record
from explorer.domain.nodes import LogKind, Node, NodeKind
from explorer.domain.schema import NAME_TABLE_BY_COLUMN, TABLES
from explorer.payloads.values import decode_raw

LOG_TABLES = {
    LogKind.PROMPT: "AIPromptRun",
    LogKind.ACTION: "ActionExecutionLog",
    LogKind.AGENT: "AIAgentRun",
}
OWN_TABLES = {
    NodeKind.RUN: "AIAgentRun",
    NodeKind.STEP: "AIAgentRunStep",
    NodeKind.GRAPH: "Task",
    NodeKind.TASK: "Task",
}
_INPUT_COLUMNS = {
    NodeKind.STEP: "InputData",
    NodeKind.TASK: "InputPayload",
    NodeKind.GRAPH: "InputPayload",
}
_NODE_RECORD_COLUMNS = {
    NodeKind.STEP: [
        "Status", "ErrorMessage", "OutputData", "FinalPayloadValidationResult",
        "FinalPayloadValidationMessages", "Comments",
    ],
    NodeKind.TASK: ["Status", "ErrorMessage", "Description", "OutputPayload"],
}  # fmt: skip


def load_records(
    db: Database, table_name: str, ids: Sequence[str], columns: Sequence[str] = ()
) -> dict[str, Record]:
    """Returns the rows `ids` of `table_name` by ID, with `columns` (default: all columns)."""
    column_names = dict.fromkeys(["ID", *(columns or db.get_table(table_name).columns)])
    return {
        row["ID"]: row
        for row in db.fetch_records(table_name, column_names, "ID", filter(is_uuid, ids))
    }


def stream_records(
    db: Database, table_name: str, ids: Sequence[str], columns: Sequence[str]
) -> Iterator[Record | None]:
    """Yields the text `columns` of each of `ids` in order, or None for a missing row.

    Each query fetches a few megabytes.
    """
    batcher = AdaptiveBatcher()
    for batch in batcher.split_items(ids):
        records = load_records(db, table_name, batch, columns)
        yield from map(records.get, batch)
        character_count = sum(len(text or "") for row in records.values() for text in row.values())
        batcher.record_text_size(character_count)


def load_log(db: Database, node: Node) -> NodeLog:
    """Returns the log of `node`, with its own texts, its requests and its workflows."""
    log = load_log_record(db, node)
    if node.log_kind and node.kind in _NODE_RECORD_COLUMNS:
        log = replace(log, node_record=_load_node_record(db, log))
    if node.kind is NodeKind.GRAPH:
        return replace(log, workflows=[load_workflow_result(db, node.id)])
    if log.record and (node.log_kind is LogKind.AGENT or node.kind is NodeKind.RUN):
        run_id = log.record["ID"]
        workflows, message_kind = load_submitted_workflows(db, run_id)
        requests = load_human_requests(db, "AIAgentRun", run_id)
        return replace(log, requests=requests, workflows=workflows, message_kind=message_kind)
    if node.kind is NodeKind.ITERATION:
        return log
    return replace(log, requests=load_human_requests(db, OWN_TABLES[node.kind], node.id))


def load_log_record(db: Database, node: Node) -> NodeLog:
    """Returns only the row that `node` points at, or its own row if it has no log pointer."""
    log = NodeLog(node, is_structure_only=db.is_structure_only)
    if node.log_kind and node.log_id:
        table, row_id = LOG_TABLES[node.log_kind], node.log_id
    elif isinstance(node.row, Iteration):
        return replace(log, record=_build_iteration_record(node.row))
    else:
        table, row_id = OWN_TABLES[node.kind], node.id
    record = load_records(db, table, [row_id]).get(row_id)
    if record is None:
        return log
    children = _load_child_prompt_runs(db, row_id) if table == "AIPromptRun" else []
    previous_id, next_id = (
        _find_adjacent_turn_ids(db, record) if table == "AIAgentRun" else (None, None)
    )
    return replace(
        log,
        record=record,
        names=_load_referenced_names(db, [record, *children], NAME_TABLE_BY_COLUMN),
        children=children,
        result_code=_load_result_code(db, record) if table == "ActionExecutionLog" else None,
        previous_turn_id=previous_id,
        next_turn_id=next_id,
    )


def load_details(db: Database, node: Node) -> NodeLog:
    """Returns the short columns and the authored input of `node`'s own row, without payloads."""
    if isinstance(node.row, Iteration):
        return NodeLog(node)
    table = OWN_TABLES[node.kind]
    columns = [name for name, kind in TABLES[table].columns.items() if kind != "long"]
    columns += [_INPUT_COLUMNS[node.kind]] if node.kind in _INPUT_COLUMNS else []
    record = load_records(db, table, [node.id], columns).get(node.id)
    # A log omits the user name: it must be identical in a run file, which lacks that name.
    names = (
        _load_referenced_names(db, [record], NAME_TABLE_BY_COLUMN | {"UserID": "User"})
        if record
        else {}
    )
    return NodeLog(node, record, names, is_structure_only=db.is_structure_only)


def _load_node_record(db: Database, log: NodeLog) -> Record | None:
    """Returns the texts of `log.node`'s own row, omitting an input that `log.record` repeats."""
    node = log.node
    columns = _NODE_RECORD_COLUMNS[node.kind]
    if log.record is None or node.log_kind is LogKind.AGENT:
        columns = [*columns, _INPUT_COLUMNS[node.kind]]
    return load_records(db, OWN_TABLES[node.kind], [node.id], columns).get(node.id)


def _load_referenced_names(
    db: Database, records: list[Record], tables: dict[str, str]
) -> dict[str | None, str]:
    ids = [record.get(column) for record in records for column in tables]
    ids += list_failover_ids(records[0].get("FailoverErrors"))
    return projections.fetch_names(db, tables.values(), ids)


def _build_iteration_record(iteration: Iteration) -> Record:
    record: Record = {
        "index": iteration.index,
        "success": iteration.success,
        "errorMessage": iteration.error,
    }
    payloads = {"payloadAtStart": iteration.before, "payloadAtEnd": iteration.after}
    return record | {name: decode_raw(raw) for name, raw in payloads.items() if len(raw)}


def _load_child_prompt_runs(db: Database, parent_id: str) -> list[Record]:
    table = db.get_table("AIPromptRun")
    columns = ["ID", "RunType", "Status", "PromptID", "ModelID", "Cost", "CostCurrency", "RunAt"]
    columns += TOKEN_COLUMNS
    children = table.select(*columns).order_by(table["RunAt"])
    return [
        dict(zip(columns, row, strict=True))
        for row in db.fetch_by_keys(children, table["ParentID"], [parent_id])
    ]


def _load_result_code(db: Database, log: Record) -> Record | None:
    columns = ["ResultCode", "IsSuccess", "Description"]
    records = db.fetch_records(
        "ActionResultCode", columns, "ActionID", filter(None, [log["ActionID"]])
    )
    return next((code for code in records if code["ResultCode"] == log["ResultCode"]), None)


def _find_adjacent_turn_ids(db: Database, run: Record) -> tuple[str | None, str | None]:
    """Returns the IDs of the turns before and after `run`: by `LastRunID`, else by start time."""
    runs = db.get_table("AIAgentRun")
    start_column = runs["StartedAt"]

    def find_first_id(
        column: str, key: str | None, *conditions: Any, order: Any = start_column
    ) -> str | None:
        statement = runs.select("ID").where(runs["ID"] != run["ID"], *conditions)
        records = db.fetch_by_keys(
            statement.order_by(order).limit(1), runs[column], filter(None, [key])
        )
        return records[0][0] if records else None

    previous_id, next_id = (
        find_first_id("ID", run["LastRunID"]),
        find_first_id("LastRunID", run["ID"]),
    )
    if run["ParentRunID"] or not run["StartedAt"]:  # a sub-agent has its parent's ConversationID
        return previous_id, next_id
    conversation_filter = ("ConversationID", run["ConversationID"], runs["ParentRunID"].is_(None))
    return (
        previous_id
        or find_first_id(
            *conversation_filter, start_column < run["StartedAt"], order=start_column.desc()
        ),
        next_id or find_first_id(*conversation_filter, start_column > run["StartedAt"]),
    )
