"""SQL Server and Azure SQL, through mssql-python."""

from collections.abc import Sequence
from typing import Any

import mssql_python
from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    Executable,
    Select,
    bindparam,
    text,
)

from explorer.database.connect.options import SQL_SERVER_LOGIN_OPTIONS
from explorer.database.connect.server import (
    APP_NAME,
    CONNECT_TIMEOUT_SECONDS,
    IDLE_TIMEOUT_SECONDS,
    LOCK_TIMEOUT_SECONDS,
    RELATIONS,
    STATEMENT_TIMEOUT_SECONDS,
    BatchConsumer,
    Server,
)
from explorer.database.connect.sqlserver_text import fetch_with_binary_retry
from explorer.domain.source import Encryption, LoginMethod, PasswordRequiredError, Source

# The driver sends a statement without parameters as a plain batch, so these settings persist.
SESSION_SETUP_SQL = f"SET LOCK_TIMEOUT {LOCK_TIMEOUT_SECONDS * 1000}; SET DEADLOCK_PRIORITY LOW"
# The login timeout includes the user's sign-in: 300 s in the browser, and 30 s to connect.
BROWSER_LOGIN_SECONDS = 330
# A login sees only the objects that it holds some permission on. Columns that cannot be cast to
# text are none of MJ's.
_CATALOG_SQL = """
SELECT s.name, o.name, c.name,
       HAS_PERMS_BY_NAME(
           QUOTENAME(s.name) + '.' + QUOTENAME(o.name), 'OBJECT', 'SELECT', c.name, 'COLUMN'),
       0
FROM sys.objects o
JOIN sys.schemas s ON s.schema_id = o.schema_id
JOIN sys.columns c ON c.object_id = o.object_id
WHERE o.type IN ('U', 'V') AND o.name IN :names
  AND TYPE_NAME(c.system_type_id) NOT IN ('image', 'binary', 'varbinary', 'timestamp')
ORDER BY c.column_id
"""


class SqlServer(Server):
    dialect = "mssql+mssqlpython"
    batch_size = 1024  # of the 2,100 parameters that a statement may have
    idle_timeout = IDLE_TIMEOUT_SECONDS

    def connect(self) -> Any:
        source = self.source
        if source.login is LoginMethod.PASSWORD and source.username and source.password is None:
            raise PasswordRequiredError(source)
        timeout = (
            BROWSER_LOGIN_SECONDS
            if source.login is LoginMethod.ENTRA_BROWSER
            else CONNECT_TIMEOUT_SECONDS
        )
        connection = mssql_python.connect(
            build_connection_string(source), autocommit=True, timeout=timeout, native_uuid=False
        )
        try:
            connection.timeout = STATEMENT_TIMEOUT_SECONDS
            connection.execute(SESSION_SETUP_SQL).close()
        except BaseException:
            connection.close()
            raise
        return connection

    def cancel_statement(self, connection: Any, cursor: Any) -> None:
        cursor.cancel()

    def fetch_rows(
        self, connection: Connection, statement: Executable, consume: BatchConsumer
    ) -> list[Any]:
        if isinstance(statement, Select | CompoundSelect):
            return fetch_with_binary_retry(connection, statement, consume)
        return super().fetch_rows(connection, statement, consume)

    def build_catalog_query(self) -> Executable:
        return text(_CATALOG_SQL).bindparams(bindparam("names", RELATIONS, expanding=True))

    def build_key_condition(
        self, column: ColumnElement[Any], keys: Sequence[str]
    ) -> ColumnElement[bool]:
        # Each count of parameters is a new plan in the server's cache. Repeating the last key up
        # to a power of two limits them to 11.
        padding = (1 << (len(keys) - 1).bit_length()) - len(keys)
        return column.in_([*keys, *[keys[-1]] * padding])


def build_connection_string(source: Source) -> str:
    """Returns the ODBC connection string for `source`, including its password."""
    server = source.host or "localhost"
    if source.instance:
        server += f"\\{source.instance}"
    if source.port:
        server += f",{source.port}"
    encryption = source.effective_encryption
    settings = {
        "server": server,
        "database": source.database,
        "app": APP_NAME,
        "encrypt": "no" if encryption is Encryption.OPTIONAL else "yes",
        "trustservercertificate": "no" if encryption is Encryption.VERIFIED else "yes",
        "applicationintent": "ReadOnly" if source.replica else "",
        # The pool replaces a lost connection, so the driver's slow reconnect is disabled.
        "connectretrycount": "0",
        "uid": source.username
        if source.login in (LoginMethod.PASSWORD, LoginMethod.ENTRA_BROWSER)
        else "",
        "pwd": source.password if source.login is LoginMethod.PASSWORD else "",
        **dict(source.options),
        **SQL_SERVER_LOGIN_OPTIONS.get(source.login, {}),
    }
    return ";".join(
        f"{key}={{{value.replace('}', '}}')}}}" for key, value in settings.items() if value
    )
