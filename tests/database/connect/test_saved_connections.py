import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keyring
import pytest
from filelock import FileLock

from explorer.common import settings_file
from explorer.common.errors import ExplorerError
from explorer.common.files import get_settings_directory
from explorer.database.connect import saved_connections
from explorer.database.connect.passwords import attach_stored_password
from explorer.database.connect.source_resolver import resolve_source
from explorer.domain.source import Encryption, LoginMethod, Source, SourceKind
from tests.support.memory_keyring import MemoryKeyring

VERSION_1_PATH = Path(__file__).parents[2] / "fixtures" / "connections-v1.json"
PRODUCTION_SOURCE = replace(
    resolve_source("postgresql://me:hunter2@db/mj?sslpassword=hunter2"), name="Prod"
)


@pytest.fixture
def memory_keyring():
    keyring.set_keyring(memory_keyring := MemoryKeyring())
    return memory_keyring


def write_settings_file(name, content):
    get_settings_directory().mkdir(parents=True, exist_ok=True)
    (get_settings_directory() / name).write_bytes(content)


def test_version_1_file_opens():
    write_settings_file("connections.json", VERSION_1_PATH.read_bytes())
    assert resolve_source("Production") == Source(
        SourceKind.SQL_SERVER,
        host="sql.example",
        port=1444,
        database="MJ",
        username="reader@example.org",
        schema="core",
        login=LoginMethod.ENTRA_BROWSER,
        encryption=Encryption.UNVERIFIED,
        instance="MAIN",
        replica=True,
        options=(("multisubnetfailover", "yes"),),
        name="Production",
        env_file="/srv/mj/.env",
    )


def test_password_is_stored_only_in_the_keyring(memory_keyring):
    assert saved_connections.save_connection(PRODUCTION_SOURCE)
    saved_connections.add_recent_connection(PRODUCTION_SOURCE)
    files = list(get_settings_directory().iterdir())
    assert len([file for file in files if file.suffix != ".lock"]) == 2
    assert not any("hunter2" in file.read_text() for file in files)
    assert attach_stored_password(resolve_source("Prod")).password == "hunter2"
    assert (
        attach_stored_password(replace(resolve_source("Prod"), host="elsewhere")).password is None
    )


def test_password_is_not_stored_in_an_insecure_keyring(memory_keyring):
    memory_keyring.priority = 0.5  # as the back end that writes plain text has
    assert not saved_connections.save_connection(PRODUCTION_SOURCE)
    assert memory_keyring.passwords == {}
    assert attach_stored_password(resolve_source("Prod")).password is None


def test_password_is_deleted_with_its_last_connection(memory_keyring):
    saved_connections.save_connection(PRODUCTION_SOURCE)
    saved_connections.save_connection(
        replace(PRODUCTION_SOURCE, name="Other schema", schema="core")
    )
    saved_connections.add_recent_connection(PRODUCTION_SOURCE)
    saved_connections.delete_connection("Prod")
    assert (len(memory_keyring.passwords), saved_connections.list_recent_connections()) == (1, [])
    saved_connections.delete_connection("Other schema")
    assert (memory_keyring.passwords, saved_connections.list_saved_connections()) == ({}, [])


def test_env_password_is_reread_from_its_file(memory_keyring, tmp_path):
    env_path = tmp_path / ".env"
    env_path.write_text("DB_DATABASE=mj\nDB_USERNAME=app\nDB_PASSWORD=old\n")
    saved_connections.add_recent_connection(resolve_source(str(env_path)))
    assert saved_connections.save_connection(replace(resolve_source(str(env_path)), name="Local"))
    env_path.write_text("DB_DATABASE=mj\nDB_USERNAME=app\nDB_PASSWORD=new\n")
    for source in (resolve_source("Local"), saved_connections.list_recent_connections()[0]):
        assert attach_stored_password(source).password == "new"
    env_path.write_text("DB_HOST=elsewhere\nDB_DATABASE=mj\nDB_USERNAME=app\nDB_PASSWORD=theirs\n")
    assert attach_stored_password(resolve_source("Local")).password is None


def test_recent_connections_are_limited_distinct_and_newest_first(tmp_path):
    for number in [*range(12), 10]:
        saved_connections.add_recent_connection(Source.from_file(tmp_path / str(number)))
    assert [source.title for source in saved_connections.list_recent_connections()] == [
        "10",
        "11",
        "9",
        "8",
        "7",
        "6",
        "5",
        "4",
    ]


def test_unknown_name_error_lists_saved_connections():
    saved_connections.save_connection(PRODUCTION_SOURCE)
    with pytest.raises(ExplorerError, match="Saved connections: Prod"):
        resolve_source("Prd")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff{",
        b"[]",
        b'{"version": 2}',
        b'{"version": 1, "connections": [{"kind": "x"}]}',
        b'{"version": "1"}',
        b'{"version": 1}',
        pytest.param(b"[" * 100000, id="deep"),
    ],
)
def test_unreadable_file_is_not_overwritten(content):
    for name in ("connections.json", "recent.json"):
        write_settings_file(name, content)
    with pytest.raises(ExplorerError, match=r"connections\.json"):
        saved_connections.save_connection(PRODUCTION_SOURCE)
    saved_connections.add_recent_connection(PRODUCTION_SOURCE)
    with pytest.raises(ExplorerError, match=r"recent\.json"):
        saved_connections.list_recent_connections()
    files = [file for file in get_settings_directory().iterdir() if file.suffix != ".lock"]
    assert [file.read_bytes() for file in files] == [content, content]


WRITER_SCRIPT = """
import sys
from explorer.database.connect import saved_connections
from explorer.domain.source import Source, SourceKind

saved_connections._MAX_RECENT_COUNT = 100
print(flush=True)
sys.stdin.read()
for index in range(25):
    source = Source(SourceKind.POSTGRESQL, database="mj", name=f"{sys.argv[1]}{index}")
    saved_connections.save_connection(source)
    saved_connections.add_recent_connection(source)
"""


def test_concurrent_processes_lose_no_connection():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER_SCRIPT, prefix], **pipes)
        for prefix in "abcd"
    ]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()  # starts all four together
    assert [writer.wait() for writer in writers] == [0] * 4
    expected = {f"{prefix}{index}" for prefix in "abcd" for index in range(25)}
    assert {source.name for source in saved_connections.list_saved_connections()} == expected
    assert {source.name for source in saved_connections.list_recent_connections()} == expected


def test_save_times_out_while_the_lock_is_held(monkeypatch):
    monkeypatch.setattr(settings_file, "_LOCK_TIMEOUT_SECONDS", 0.05)
    saved_connections.save_connection(PRODUCTION_SOURCE)
    lock = FileLock(get_settings_directory() / "connections.json.lock")
    with lock, pytest.raises(ExplorerError, match="another process held its lock"):
        saved_connections.delete_connection("Prod")
    assert [source.name for source in saved_connections.list_saved_connections()] == ["Prod"]
