"""An open run database, through which every query runs."""

import sqlite3
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator
from dataclasses import astuple, replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Executable, Select

from explorer.common.errors import ExplorerError
from explorer.common.files import source_paths
from explorer.common.jobs import run_checkpoint
from explorer.database.batches import split_into_batches
from explorer.database.catalog import Catalog
from explorer.database.connect.driver_errors import translate_connect_error
from explorer.database.connect.options import drop_unknown_options
from explorer.database.connect.passwords import attach_stored_password
from explorer.database.connect.pool import ConnectionPool
from explorer.database.connect.pooled_connection import POLL_SECONDS, BatchTransform
from explorer.database.connect.saved_connections import list_env_files
from explorer.database.connect.server import AnyRow, Server
from explorer.database.connect.sqlite import METADATA_TABLE, SQLite
from explorer.database.deferred_history import DeferredHistory
from explorer.database.table import Table
from explorer.domain.connection_notices import ConnectionNotice, ConnectionNoticeKind
from explorer.domain.schema import TABLES
from explorer.domain.source import Source, SourceKind

DENIED_COLUMNS_PREFIX = "denied_columns."  # of a run file's metadata key; a table name follows


class Database:
    """Thread-safe. Create one with `Database.open`."""

    def __init__(self, server: Server, pool: ConnectionPool) -> None:
        self.source = server.source
        self._server = server
        self.pool = pool
        self._pools = [pool]
        self.deferred_history: DeferredHistory | None = None  # None once it is loaded
        self._history_lock = threading.Lock()
        catalog = Catalog(server, pool)
        self._tables, self.notices = catalog.tables, catalog.notices
        metadata: dict[str, str] = {}
        if catalog.columns_by_relation[METADATA_TABLE]:
            metadata_table = sql.table(METADATA_TABLE, sql.column("Key"), sql.column("Value"))
            metadata = {
                str(key): str(value) for key, value in self.fetch_rows(metadata_table.select())
            }
        self.metadata = metadata
        self.notices += _list_saved_denials(metadata)
        self.is_demo = metadata.get("kind") == "demo"
        # The time at which the demo's rows were current; None for any other database.
        self.generated_at: datetime | None = None
        self.saved_root_id = metadata.get("root")  # None unless this is a run file
        self.saved_origin = metadata.get("origin")  # JSON; None unless this is a run file
        self.is_structure_only = metadata.get("content") == "structure"
        masked_count = metadata.get("masked_count", "")[:9]
        self.masked_count = int(masked_count) if masked_count.isdecimal() else 0
        if self.masked_count:
            self.notices.append(
                ConnectionNotice(ConnectionNoticeKind.MASKED, count=self.masked_count)
            )
        paths = _list_source_paths(self.source)
        source_paths.extend(paths)
        # A job that is cancelled while it connects discards its result without closing it.
        self._finalizer = weakref.finalize(self, _release_resources, self._pools, paths)
        self._finalizer.atexit = False

    @classmethod
    def open(cls, source: Source) -> "Database":
        """Connects to `source`. Raises `PasswordRequiredError` if it lacks a needed password."""
        source, option_notices = drop_unknown_options(source)
        server = _create_server(attach_stored_password(source))
        pool = ConnectionPool(server)
        try:
            database = cls(server, pool)
        except BaseException:
            pool.close()
            raise
        database.notices += option_notices
        return database

    def close(self) -> None:
        """Closes the connections without blocking, and cancels running statements on the server."""
        self._finalizer()

    @property
    def title(self) -> str:
        return "Demo" if self.is_demo else self.source.title

    def build_size_expression(self, column: ColumnElement[Any]) -> ColumnElement[int]:
        """Returns the approximate byte length of `column`. Only SQLite before 3.43 reads it."""
        name = "datalength" if self.source.kind is SourceKind.SQL_SERVER else "octet_length"
        if self.source.kind is SourceKind.FILE and sqlite3.sqlite_version_info < (3, 43):
            name, column = "length", sql.cast(column, sql.LargeBinary)  # text would be decoded
        return sql.Function(name, column, type_=sql.BigInteger())

    def contains_any(
        self, column: ColumnElement[Any], substrings: Iterable[str]
    ) -> ColumnElement[bool]:
        """Returns the condition that `column` contains one of `substrings`.

        They must have no LIKE wildcard. Some servers match them case-insensitively.
        """
        patterns = [f"%{substring}%" for substring in substrings]
        if self.source.kind is SourceKind.POSTGRESQL:
            # Each LIKE on `column` would decompress it again; the concatenation does so once.
            return column.concat("").like(sql.any_(sql.literal(patterns, sql.ARRAY(sql.Text))))
        return sql.or_(*map(column.like, patterns))

    def get_table(self, name: str) -> Table:
        return self._tables[name]

    def list_denied_columns(self, table_name: str) -> list[str]:
        """Returns the columns of `table_name` that exist, but that the login may not read."""
        return [
            name
            for notice in self.notices
            if notice.kind is ConnectionNoticeKind.COLUMNS_DENIED
            and notice.object_name == table_name
            for name in notice.names
        ]

    def fetch_rows(
        self, statement: Executable, transform_batch: BatchTransform = iter
    ) -> list[Any]:
        """Returns the rows of `statement`, passing each batch through `transform_batch`."""
        self._load_history()
        return self.pool.fetch_rows(statement, transform_batch)

    def fetch_recent_rows(self, statement: Executable) -> list[Any]:
        """Returns the rows of `statement`, which may exclude those of `deferred_history`."""
        return self.pool.fetch_rows(statement)

    def fetch_by_keys(
        self, statement: Select[*tuple[Any, ...]], column: ColumnElement[Any], keys: Iterable[str]
    ) -> list[AnyRow]:
        """Returns the rows of `statement` whose `column` is in `keys` (lower-case UUIDs).

        Any order, limit or grouping holds within a batch only.
        """
        return list(chain.from_iterable(self.fetch_batches(statement, column, keys)))

    def fetch_records(
        self, table_name: str, columns: Collection[str], key_column: str, keys: Iterable[str]
    ) -> list[dict[str, Any]]:
        """Returns a dict of `columns` per row of `table_name` whose `key_column` is in `keys`."""
        table = self.get_table(table_name)
        rows = self.fetch_by_keys(table.select(*columns), table[key_column], keys)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def fetch_batches(
        self,
        statement: Select[*tuple[Any, ...]],
        column: ColumnElement[Any],
        keys: Iterable[str],
        transform_batch: BatchTransform = iter,
    ) -> Iterator[list[Any]]:
        """Yields the rows of `fetch_by_keys`, one list per round trip."""
        if not any(
            isinstance(element, sql.ColumnClause) for element in sql.sql.visitors.iterate(column)
        ):
            return  # `column` is absent, so it is a NULL literal
        distinct_keys = list(dict.fromkeys(keys))
        history = self.deferred_history
        if history and any(key.endswith(history.id_suffix) for key in filter(None, distinct_keys)):
            self._load_history()
        for batch in split_into_batches(distinct_keys, self._server.batch_size):
            yield self.pool.fetch_rows(
                statement.where(self._server.build_key_condition(column, batch)), transform_batch
            )

    def _load_history(self) -> None:
        """Sends all later queries to the file that includes `deferred_history`, if there is any."""
        if not self.deferred_history:
            return
        while not self._history_lock.acquire(timeout=POLL_SECONDS):
            run_checkpoint()
        try:
            if self.deferred_history and self._finalizer.alive:
                path = self.deferred_history.get_complete_file()
                self.pool = ConnectionPool(SQLite(replace(self.source, database=str(path))))
                self._pools.append(self.pool)
                self.deferred_history = None
                if not self._finalizer.alive:  # `close` was called in the meantime
                    self.pool.close()
        finally:
            self._history_lock.release()


def _list_saved_denials(metadata: dict[str, str]) -> Iterator[ConnectionNotice]:
    """Yields a notice for each table with columns that were denied when a run file was saved."""
    for table_name, spec in TABLES.items():
        saved_names = metadata.get(DENIED_COLUMNS_PREFIX + table_name, "").split(",")
        if names := tuple(name for name in spec.columns if name in saved_names):
            yield ConnectionNotice(
                ConnectionNoticeKind.COLUMNS_DENIED, table_name, names, is_saved=True
            )


def _list_source_paths(source: Source) -> list[Path]:
    """Returns the files that no output may replace while `source` is open."""
    names = [source.env_file, *list_env_files()]
    if source.kind is SourceKind.FILE:
        names += [source.database, f"{source.database}-wal"]
    return [Path(name).absolute() for name in names if name]


def _release_resources(pools: list[ConnectionPool], paths: list[Path]) -> None:
    for pool in pools:
        pool.close()
    for path in paths:
        source_paths.remove(path)


def _create_server(source: Source) -> Server:
    """Imports only the driver that `source` needs, because each import takes about 0.1 s."""
    # A driver ends the connection string at a NUL, which would drop the TLS settings after it.
    if any("\0" in str(value) for value in (*astuple(source), *chain(*source.options))):
        raise ExplorerError("A connection setting contains a NUL character (%00 in a URL).")
    try:
        if source.kind is SourceKind.POSTGRESQL:
            from explorer.database.connect.postgresql import PostgreSQL

            return PostgreSQL(source)
        if source.kind is SourceKind.SQL_SERVER:
            from explorer.database.connect.sqlserver import SqlServer

            return SqlServer(source)
    except (ImportError, OSError, RuntimeError) as error:
        raise translate_connect_error(source, error) from None
    return SQLite(source)
