import pickle
import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.common.errors import ExplorerError
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.connect.urls import format_url
from explorer.domain.source import (
    Encryption,
    LoginMethod,
    PasswordRequiredError,
    Source,
    SourceKind,
)

ODBC_CONNECTION_STRING = quote(
    "Driver={X};Server=tcp:db,1444;Database=mj;Uid=me;Pwd={a;b}}};Encrypt=yes;"
)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (
            "postgres://me@db:6432/mj",
            {"kind": SourceKind.POSTGRESQL, "port": 6432, "password": None},
        ),
        (
            "postgresql+psycopg2://[::1]/m%20j?schema=s",
            {"host": "::1", "database": "m j", "schema": "s"},
        ),
        (
            "postgresql://db:1/mj?user=a@b&password=c",
            {"host": "db", "username": "a@b", "password": "c"},
        ),
        (
            "postgresql://me@srv:pw@db/mj?application_name=a@b",
            {"username": "me@srv", "password": "pw"},
        ),
        ("mssql://me:pw@db\\SQLEXPRESS/mj", {"host": "db", "instance": "SQLEXPRESS"}),
        ("mssql://me:pw@db,1444/mj?ApplicationIntent=ReadOnly", {"port": 1444, "replica": True}),
        (
            "mssql+pyodbc://me:pw@db/mj?driver=ODBC+Driver+18&TrustServerCertificate=yes",
            {"encryption": Encryption.UNVERIFIED, "options": ()},
        ),
        ("mssql://me:pw@db/mj?Encrypt=no", {"encryption": Encryption.OPTIONAL}),
        ("mssql://me:pw@localhost/mj", {"effective_encryption": Encryption.VERIFIED}),
        ("mssql://db/mj", {"login": LoginMethod.WINDOWS}),
        (
            "mssql://db/mj?authentication=ActiveDirectoryDefault",
            {"login": LoginMethod.ENTRA_DEFAULT},
        ),
        (
            f"mssql+pyodbc:///?odbc_connect={ODBC_CONNECTION_STRING}",
            {"host": "db", "port": 1444, "database": "mj", "password": "a;b}", "options": ()},
        ),
    ],
)
def test_url_is_parsed_into_source_fields(url, expected):
    source = resolve_source(url)
    assert {name: getattr(source, name) for name in expected} == expected


@pytest.mark.parametrize(
    "password", ["p@ss/word", "a:b#c?d", "12/34", "@", "a@b@c", "a b+c,d", "?key=1"]
)
def test_password_need_not_be_escaped(password):
    source = resolve_source(f"postgresql://me:{password}@db:5433/mj?sslmode=require")
    assert (source.password, source.address, source.database) == (password, "db:5433", "mj")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(min_size=1))
def test_any_escaped_password_is_read_back(password):
    assert resolve_source(f"mssql://me:{quote(password, safe='')}@db/mj").password == password


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("mysql://me:hunter2@db/mj", "must start with"),
        ("postgresql://me:hunter2/mj", "port must be a number"),
        ("postgresql://me:hunter2@db:99999/mj", "port must be a number"),
        ("postgresql://me:hunter2@db/mj?sslmode=yes", "sslmode must be"),
        ("postgresql:/me:hunter2@db/mj", "URL starts with"),
        ("Server=db;Pwd=hunter2", "URL starts with"),
        ("absent.mjrun", 'no file or saved connection named "absent.mjrun"'),
        ("x" * 5000, "no file or saved connection"),
        (".", "is a directory"),
        ("mssql://db/mj;user=me;password=hunter2", "not of the form"),
        ("postgresql://db/mj&password=hunter2", "not of the form"),
        ("mssql://db;password=hunter2" + ";a={" * 5000, "limit of 10,000"),
    ],
    ids=range(12),
)
def test_error_message_omits_the_password(text, expected_message):
    with pytest.raises(ExplorerError, match=expected_message) as error_info:
        resolve_source(text)
    assert "hunter2" not in str(error_info.value)


URL_TOKENS = [*":/@?#;=&,[]{}\\%+ '\"", "%ff", "²", "db", "1433", "::1", "ssl", "key=", "port="]
URL_TEMPLATES = [
    "postgresql://me:{}@db/mj?{}",
    "postgresql://me@db/mj?password={}&{}",
    "postgresql://db;user=me;password={};{}",
    "mssql://db/mj;password={};{}",
    "jdbc:sqlserver://db;user=me;password={};{}",
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(URL_TEMPLATES), st.lists(st.sampled_from(URL_TOKENS), max_size=6))
def test_no_malformed_url_displays_its_password(template, tokens):
    try:
        source = resolve_source(template.format("hunter2", "".join(tokens)))
        displayed_text = source.title + format_url(source)
    except ExplorerError as error:
        displayed_text = str(error)
    assert "hunter2" not in displayed_text


def test_source_survives_pickling_and_its_repr_omits_secrets():
    source = resolve_source("postgresql://me:hunter2@db/mj?sslpassword=hunter2", "core")
    error = pickle.loads(pickle.dumps(PasswordRequiredError(source)))
    assert error.source == source
    assert (source.title, source.schema) == ("mj on db", "core")
    assert "hunter2" not in f"{source} {source!r} {error} {error!r}"


def test_sqlite_file_is_detected_by_its_header(tmp_path):
    (tmp_path / "download").write_bytes(b"SQLite format 3\0")
    assert resolve_source(str(tmp_path / "download")) == Source.from_file(tmp_path / "download")


def test_slow_libraries_load_only_when_used():
    script = (
        "import sys, explorer.database.connect.source_resolver;"
        "assert 'sqlalchemy' not in sys.modules;"
        "import explorer.database.connection;"
        "assert not {'keyring', 'filelock', 'psycopg', 'mssql_python'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
