"""Searches every text column of a run's rows."""

from collections import defaultdict
from collections.abc import Iterator

from explorer.analysis.tracing.search import NodeTexts, search_node_texts
from explorer.common.jobs import iterate_with_checkpoints, report_progress
from explorer.database.connection import Database
from explorer.database.queries.logs import LOG_TABLES, OWN_TABLES, stream_records
from explorer.database.queries.payloads import load_payload_pairs
from explorer.database.queries.text_columns import (
    DEPENDENCY_TABLE,
    REQUEST_TABLE,
    list_denied_text_columns,
    list_text_columns,
    load_related_records,
)
from explorer.domain.nodes import LogKind, Node, NodeKind
from explorer.domain.rows import TaskRow
from explorer.domain.search import (
    SearchField,
    SearchQuery,
    SearchResult,
    UnsearchedItem,
    UnsearchedReason,
)
from explorer.domain.tree import Tree
from explorer.services.session import Session

# These are searched as the sides of a node's payload pair.
_PAYLOAD_COLUMNS = {
    "AIAgentRun": ("StartingPayload", "FinalPayload"),
    "AIAgentRunStep": ("PayloadAtStart", "PayloadAtEnd"),
    "Task": ("OutputPayload",),
}
# Any other text column is searched as `SearchField.OTHER_COLUMN`.
_FIELDS_BY_TABLE = {
    "AIAgentRun": {
        "Message": SearchField.ANSWER,
        "Result": SearchField.RESULT,
        "Data": SearchField.DATA,
    },
    "AIAgentRunStep": {"InputData": SearchField.INPUT_DATA, "OutputData": SearchField.OUTPUT_DATA},
    "Task": {"Description": SearchField.DESCRIPTION, "InputPayload": SearchField.AUTHORED_INPUT},
    "AIPromptRun": {
        "Messages": SearchField.MESSAGES,
        "Result": SearchField.RESULT,
        "ErrorMessage": SearchField.LOG_ERROR,
        "ErrorDetails": SearchField.ERROR_DETAILS,
        "ValidationAttempts": SearchField.VALIDATION_ATTEMPTS,
        "FailoverErrors": SearchField.FAILOVER_ERRORS,
    },
    "ActionExecutionLog": {
        "Params": SearchField.PARAMETERS,
        "ResultParams": SearchField.FINAL_PARAMETERS,
        "Message": SearchField.MESSAGE,
    },
}
_GRAPH_FIELDS = {
    "Description": SearchField.DESCRIPTION,
    "InputPayload": SearchField.CONTROL_DATA,
    "OutputPayload": SearchField.OUTPUT,
}
_RELATED_TABLES = (REQUEST_TABLE, DEPENDENCY_TABLE)
_REQUESTING_NODE_TYPES = ("human", "chat", "plan")


def search_run(
    session: Session, tree: Tree, subtree_root: Node, query: SearchQuery, *, is_quiet: bool = False
) -> Iterator[SearchResult]:
    """Streams the results of `query` in `subtree_root` and its descendants, in tree order.

    With `is_quiet`, it reports no progress.
    """
    query.compile_pattern()  # raises for an invalid query before any row is fetched
    if session.is_structure_only:
        yield UnsearchedItem(subtree_root, UnsearchedReason.STRUCTURE_ONLY)
    nodes = tree.get_subtree(subtree_root)
    node_texts = (
        map(NodeTexts, nodes)
        if session.is_structure_only
        else _load_texts(session, tree, nodes, is_quiet)
    )
    yield from search_node_texts(node_texts, query, session.masker)


def _load_texts(
    session: Session, tree: Tree, nodes: list[Node], is_quiet: bool
) -> Iterator[NodeTexts]:
    """Yields the texts of `nodes`. Each table is a separate stream, in the order of `nodes`."""
    row_keys = [_list_row_keys(tree, node) for node in iterate_with_checkpoints(nodes)]
    ids: dict[tuple[str, bool], list[str]] = defaultdict(list)  # by (table, is_graph)
    for node, node_row_keys in zip(iterate_with_checkpoints(nodes), row_keys, strict=True):
        for table, row_id in node_row_keys:
            ids[table, node.kind is NodeKind.GRAPH].append(row_id)
    db = session.database
    fields = {key: _get_fields(db, *key) for key in ids}
    streams = {key: stream_records(db, key[0], ids[key], ["ID", *fields[key]]) for key in ids}
    related_records = load_related_records(db, _group_ids_by_table(nodes))
    related_columns = {table: list_text_columns(db, table) for table in _RELATED_TABLES}
    unreadable_content = _list_unreadable_content(db, nodes, [table for table, _ in ids])
    pairs = load_payload_pairs(db, tree, nodes, validates_json=False)
    previous_payload = ""
    for index, (node, node_row_keys) in enumerate(zip(nodes, row_keys, strict=True)):
        if not is_quiet:
            report_progress("Searching", index, len(nodes))
        texts = NodeTexts(node, tree.get_children(node))
        texts.unsearched += unreadable_content if index == 0 else ()
        previous_payload = texts.add_payload_pair(next(pairs), previous_payload)
        for table, row_id in node_row_keys:
            key = (table, node.kind is NodeKind.GRAPH)
            texts.add_record(row_id, next(streams[key]), fields[key])
        for table, record in related_records.get(node.id, ()):
            texts.add_related_record(table, record, related_columns[table])
        yield texts


def _get_fields(db: Database, table: str, is_graph: bool) -> dict[str, SearchField]:
    """Returns the field of each text column of `table` that is not a side of a payload pair."""
    fields = _GRAPH_FIELDS if is_graph else _FIELDS_BY_TABLE[table]
    excluded_columns = {*fields, *_PAYLOAD_COLUMNS.get(table, ())}
    other_columns = [name for name in list_text_columns(db, table) if name not in excluded_columns]
    return fields | dict.fromkeys(other_columns, SearchField.OTHER_COLUMN)


def _group_ids_by_table(nodes: list[Node]) -> dict[str, list[str]]:
    ids_by_table = defaultdict(list)
    for node in iterate_with_checkpoints(nodes):
        if node.kind is not NodeKind.ITERATION:
            ids_by_table[OWN_TABLES[node.kind]].append(node.id)
    return ids_by_table


def _list_unreadable_content(
    db: Database, nodes: list[Node], tables: list[str]
) -> list[UnsearchedItem]:
    """Returns the denied columns of `tables`, and the unreadable tables that `nodes` need."""
    is_needed = {
        REQUEST_TABLE: any(node.type in _REQUESTING_NODE_TYPES for node in nodes),
        DEPENDENCY_TABLE: "Task" in tables,
    }
    tables = [*dict.fromkeys(tables), *filter(is_needed.get, _RELATED_TABLES)]
    return [
        UnsearchedItem(nodes[0], UnsearchedReason.TABLE_UNREADABLE, name=table)
        for table in tables
        if not db.get_table(table).is_readable
    ] + [
        UnsearchedItem(nodes[0], UnsearchedReason.COLUMN_UNREADABLE, name=f"{table}.{column}")
        for table in tables
        for column in list_denied_text_columns(db, table)
    ]


def _list_row_keys(tree: Tree, node: Node) -> list[tuple[str, str]]:
    """Returns the table and ID of each row of `node`, except an agent's log, which is a node."""
    keys = [] if node.kind is NodeKind.ITERATION else [(OWN_TABLES[node.kind], node.id)]
    if node.log_id and node.log_kind in (LogKind.PROMPT, LogKind.ACTION):
        keys.append((LOG_TABLES[node.log_kind], node.log_id))
    if isinstance(node.row, TaskRow):
        attempt_ids = node.row.configuration.attempt_action_log_ids
        keys += [("ActionExecutionLog", log_id) for log_id in attempt_ids if log_id != node.log_id]
    calls = tree.get_model_calls(node)
    parent_ids = [call.parent_id for call in calls if call.run_type == "ParallelChild"]
    call_ids = dict.fromkeys(filter(None, [*parent_ids, *(call.id for call in calls)]))
    return keys + [("AIPromptRun", call_id) for call_id in call_ids if call_id != node.log_id]
