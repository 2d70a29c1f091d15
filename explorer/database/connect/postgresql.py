"""PostgreSQL, through psycopg."""

import os
import ssl
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import certifi
import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import (
    ColumnClause,
    ColumnElement,
    Executable,
    any_,
    bindparam,
    func,
    literal_column,
    text,
)

from explorer.database.connect.postgresql_cursor import ReadOnlyCursor, register_loaders
from explorer.database.connect.server import (
    APP_NAME,
    CONNECT_TIMEOUT_SECONDS,
    IDLE_TIMEOUT_SECONDS,
    RELATIONS,
    Server,
)
from explorer.database.types import COLUMN_TYPES
from explorer.domain.source import Encryption, Source

# These detect a dropped connection in about 30 s.
_NETWORK_SETTINGS = {
    "connect_timeout": CONNECT_TIMEOUT_SECONDS,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_PATH_KEYWORDS = {"passfile", "sslcert", "sslcrl", "sslcrldir", "sslkey", "sslrootcert"}
_MAX_ROW_CHARACTERS = 12_000_000  # a new login costs little compared with such a row
_CATALOG_SQL = """
SELECT n.nspname, c.relname, a.attname,
       has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT'),
       row_security_active(c.oid)
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relname = ANY(:names) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
ORDER BY a.attnum
"""


class PostgreSQL(Server):
    dialect = "postgresql+psycopg"
    batch_size = 5_000
    idle_timeout = IDLE_TIMEOUT_SECONDS

    def connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(
            make_conninfo(**build_connection_settings(self.source)),
            autocommit=True,
            cursor_factory=ReadOnlyCursor,
        )
        register_loaders(connection)
        return connection

    def cancel_statement(self, connection: psycopg.Connection[Any], cursor: Any) -> None:
        connection.cancel_safe(timeout=5)

    def build_catalog_query(self) -> Executable:
        return text(_CATALOG_SQL).bindparams(bindparam("names", RELATIONS))

    def has_oversized_buffer(self, rows: Sequence[Sequence[Any]]) -> bool:
        """Checks small batches only. libpq's buffer grows to the longest row, and never shrinks."""
        sizes = (sum(len(value) for value in row if type(value) is str) for row in rows)
        return len(rows) <= 100 and max(sizes) > _MAX_ROW_CHARACTERS

    def normalize_column(self, column: ColumnClause[Any], kind: str) -> ColumnElement[Any]:
        """JavaScript's NaN and ±Infinity fit in a numeric column. They read as NULL."""
        if kind != "decimal":
            return column
        finite_value: ColumnElement[Any] = column
        for literal in ("'NaN'", "'Infinity'", "'-Infinity'"):
            finite_value = func.nullif(finite_value, literal_column(literal), type_=column.type)
        return finite_value.label(column.name)

    def build_key_condition(
        self, column: ColumnElement[Any], keys: Sequence[str]
    ) -> ColumnElement[bool]:
        # One untyped array literal: the driver has nothing to adapt, whatever the count.
        return column == any_(bindparam(None, "{" + ",".join(keys) + "}", COLUMN_TYPES["id"]))


def build_connection_settings(source: Source) -> dict[str, Any]:
    """Returns the libpq keywords for `source`, including its password."""
    options = dict(source.options)
    login_settings = {
        "host": source.host,
        "port": source.port,
        "dbname": source.database,
        "user": source.username,
        "password": source.password,
    }
    settings: dict[str, Any] = {"application_name": APP_NAME, **_NETWORK_SETTINGS, **options}
    settings |= {key: value for key, value in login_settings.items() if value}
    settings["client_encoding"] = "UTF8"
    for key in _PATH_KEYWORDS & options.keys():  # no shell expands a `~` inside a URL
        settings[key] = os.path.expanduser(options[key])  # noqa: PTH111 (pathlib's may raise)
    match source.effective_encryption:
        case Encryption.VERIFIED:
            settings.setdefault("sslmode", "verify-full")
            settings.setdefault("sslrootcert", _find_default_ca_file())
        case Encryption.UNVERIFIED:
            settings.setdefault("sslmode", "require")
            # libpq verifies the certificate even in this mode if it finds a CA file.
            settings.setdefault("sslrootcert", f"{os.devnull}.absent")
        case _:
            settings.setdefault("sslmode", "prefer")
    return settings


def _find_default_ca_file() -> str:
    """Returns a CA bundle. libpq's `system` uses its bundled OpenSSL's build-time path instead."""
    user_ca_path = _get_libpq_directory() / "root.crt"
    return (
        os.environ.get("PGSSLROOTCERT")
        or (str(user_ca_path) if user_ca_path.is_file() else ssl.get_default_verify_paths().cafile)
        or certifi.where()
    )


def _get_libpq_directory() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming") / "postgresql"
    return Path.home() / ".postgresql"
