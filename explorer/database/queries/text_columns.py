"""Lists the text columns of MJ's tables, and fetches those of a node's related rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from explorer.database.connection import Database
from explorer.domain.logs import Record
from explorer.domain.schema import REQUEST_ORIGIN_COLUMNS, TABLES

REQUEST_TABLE, DEPENDENCY_TABLE = "AIAgentRequest", "TaskDependency"
_TEXT_TYPES = ("text", "long")
# The related table, the node's table and the foreign key. A row belongs to the first node found.
_RELATIONS = (
    (DEPENDENCY_TABLE, "Task", "TaskID"),
    *((REQUEST_TABLE, *origin) for origin in reversed(REQUEST_ORIGIN_COLUMNS.items())),
)


def list_text_columns(db: Database, table_name: str) -> list[str]:
    """Returns the readable text columns of `table_name`, and any that the schema file lacks."""
    table, column_types = db.get_table(table_name), TABLES[table_name].columns
    return [
        name
        for name in table.columns
        if table.has_column(name) and column_types.get(name, "long") in _TEXT_TYPES
    ]


def list_denied_text_columns(db: Database, table_name: str) -> list[str]:
    """Returns the text columns of `table_name` that exist, but that the login may not read."""
    column_types = TABLES[table_name].columns
    return [
        name for name in db.list_denied_columns(table_name) if column_types[name] in _TEXT_TYPES
    ]


def load_related_records(
    db: Database, node_ids_by_table: Mapping[str, Sequence[str]]
) -> dict[str, list[tuple[str, Record]]]:
    """Returns the table and the text columns of each request and dependency, by node ID."""
    records_by_node_id = defaultdict(list)
    seen_keys = set()
    for table_name, node_table, foreign_key in _RELATIONS:
        columns = ["ID", foreign_key, *list_text_columns(db, table_name)]
        node_ids = node_ids_by_table.get(node_table, ())
        records = db.fetch_records(table_name, columns, foreign_key, node_ids)
        for record in sorted(records, key=lambda record: record["ID"]):
            if (table_name, record["ID"]) not in seen_keys:
                seen_keys.add((table_name, record["ID"]))
                records_by_node_id[record[foreign_key]].append((table_name, record))
    return records_by_node_id
