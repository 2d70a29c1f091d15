import itertools
from contextlib import ExitStack
from datetime import UTC, datetime

import keyring
import platformdirs
import pytest
from keyring.backends.fail import Keyring as NoKeyring

from explorer.database.connect.source_resolver import Source, resolve_source
from explorer.database.connection import Database
from explorer.database.writer import write_database_file
from explorer.demo.rows import RowBuilder
from explorer.domain.schema import LATEST_VERSION
from explorer.presentation.exports import report
from explorer.services.session import Session
from tests.support import sqlserver
from tests.support.postgres import TemporaryPostgresServer

pytest.register_assert_rewrite("tests.ui.stress")


@pytest.fixture(autouse=True)
def isolated_home_directory(tmp_path_factory, monkeypatch):
    """Isolates each test, and its subprocesses, from the user's settings and keyring."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("config", "cache", "data", "log"):
        xdg_name = "STATE" if kind == "log" else kind.upper()
        monkeypatch.setenv(f"XDG_{xdg_name}_HOME", str(home / kind))
        # Windows ignores the XDG variables.
        monkeypatch.setattr(
            platformdirs, f"user_{kind}_path", lambda app="", kind=kind, **_: home / kind / app
        )
    monkeypatch.delenv("RUN_EXPLORER_DB", raising=False)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    keyring.set_keyring(NoKeyring())
    return home


@pytest.fixture(autouse=True)
def fixed_export_time(monkeypatch):
    """Makes two exports of one diff equal, whenever each is rendered."""
    export_time = datetime(2026, 3, 2, 10, 30, tzinfo=UTC)
    monkeypatch.setattr(report, "get_export_time", lambda: export_time)


@pytest.fixture(scope="session")
def postgres():
    with TemporaryPostgresServer() as server:
        yield server


@pytest.fixture
def rows():
    return RowBuilder()


@pytest.fixture
def mj_database(postgres, rows):
    """`mj_database(version=, schema=)` stores `rows` and returns the `MjDatabase`."""
    with ExitStack() as exit_stack:

        def create_database(version=LATEST_VERSION, schema="__mj"):
            mj_database = postgres.create_database(rows, version, schema)
            exit_stack.callback(mj_database.drop_database)
            return mj_database

        yield create_database


@pytest.fixture
def pg_database(mj_database):
    """`pg_database(version=, schema=)` stores `rows` in PostgreSQL and returns a `Database`.

    `pg_database.mj_database` is then its writable `MjDatabase`, which has `url`, `execute_sql`
    and `insert_new_rows`.
    """
    with ExitStack() as exit_stack:

        def open_database(version=LATEST_VERSION, schema="__mj"):
            open_database.mj_database = mj_database(version, schema)
            database = Database.open(resolve_source(open_database.mj_database.url, schema))
            exit_stack.callback(database.close)
            return database

        yield open_database


@pytest.fixture
def sqlite_database(rows, tmp_path_factory):
    """`sqlite_database()` stores `rows` in a file, `sqlite_database.path`, and opens it."""
    directory = tmp_path_factory.mktemp("files")
    file_numbers = itertools.count()
    with ExitStack() as exit_stack:

        def open_database():
            open_database.path = directory / f"{next(file_numbers)}.mjrun"
            write_database_file(open_database.path, rows.tables)
            database = Database.open(Source.from_file(open_database.path))
            exit_stack.callback(database.close)
            return database

        yield open_database


@pytest.fixture
def mssql_database(rows):
    """`mssql_database()` stores `rows` in a real SQL Server and returns an open `Database`."""
    with ExitStack() as exit_stack:

        def open_database():
            database = Database.open(
                exit_stack.enter_context(sqlserver.create_temporary_schema(rows))
            )
            exit_stack.callback(database.close)
            return database

        yield open_database


@pytest.fixture(params=["pg", "sqlite", "mssql"] if sqlserver.SQL_SERVER_URL else ["pg", "sqlite"])
def database(request):
    """`database()` stores `rows` and returns an open `Database`; the test runs on each engine."""
    return request.getfixturevalue(f"{request.param}_database")


@pytest.fixture
def session(database):
    """`session()` stores `rows` and returns an open `Session`; the test runs on each engine."""
    return lambda: Session(database())
