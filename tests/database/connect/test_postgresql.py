import socket
import sys
from contextlib import closing
from dataclasses import replace

import pytest
import sqlalchemy as sql

from explorer.common.errors import ConnectionLostError, ExplorerError, JobCancelledError
from explorer.database.connect.driver_errors import translate_connect_error
from explorer.database.connect.postgresql import build_connection_settings
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.connection import Database
from explorer.domain.source import (
    Encryption,
    EncryptionUnavailableError,
    PasswordRequiredError,
    UntrustedCertificateError,
)
from tests.support.concurrency import start_background_job
from tests.support.tls_postgres import READER_PASSWORD, start_tls_postgres


@pytest.fixture(scope="module")
def tls_server():
    with start_tls_postgres() as server:
        yield server


def is_encrypted(source):
    with closing(Database.open(source)) as db:
        statement = sql.text("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
        return db.fetch_rows(statement)[0].ssl


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"password": "hunter2"}, "refused the login.*password"),
        ({"database": "absent"}, 'no database "absent"'),
        ({"database": "mj\0"}, "NUL character"),
        ({"options": (("options", "\0"),)}, "NUL character"),
        ({"options": (("channel_binding", "red"),)}, 'invalid channel_binding value: "red"'),
        (
            {"options": (("sslmode", "verify-ca"), ("sslrootcert", "absent.pem"))},
            "authority's file",
        ),
    ],
)
def test_connect_error_names_the_cause_without_the_password(
    tls_server, overrides, expected_message
):
    source = replace(tls_server.source, **overrides)
    with pytest.raises(ExplorerError, match=expected_message) as error_info:
        Database.open(source)
    assert source.password not in str(error_info.value)
    assert not isinstance(error_info.value, ConnectionLostError)


@pytest.mark.parametrize(
    ("expression", "expected_message"),
    [("absent_column", "tables have changed"), ("absent_function()", "refused a query")],
)
def test_only_an_absent_table_or_column_is_reported_as_a_schema_change(
    pg_database, expression, expected_message
):
    with pytest.raises(ExplorerError, match=expected_message):
        pg_database().fetch_rows(sql.select(sql.literal_column(expression)))


def test_unknown_login_is_reported(postgres):
    with pytest.raises(ExplorerError, match='no login "absent"'):
        Database.open(resolve_source(postgres.build_url(user="absent:hunter2")))


def test_password_is_requested_when_the_server_requires_one(tls_server):
    with pytest.raises(PasswordRequiredError) as error_info:
        Database.open(tls_server.source.with_password(None))
    Database.open(error_info.value.source.with_password(READER_PASSWORD)).close()


def test_closed_unresponsive_and_non_postgresql_ports_are_handled():
    with socket.socket() as server_socket:
        server_socket.bind(("127.0.0.1", 0))
        source = resolve_source(f"postgresql://me@127.0.0.1:{server_socket.getsockname()[1]}/mj")
        with pytest.raises(ConnectionLostError, match="Nothing answered"):
            Database.open(source)

        server_socket.listen()
        _, future = start_background_job(lambda: Database.open(source))
        with server_socket.accept()[0] as client:
            client.recv(100)
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert "Check that this is the database's port" in str(future.exception())

        job, future = start_background_job(lambda: Database.open(source))
        with server_socket.accept()[0]:
            job.cancel()
            assert isinstance(future.exception(), JobCancelledError)


def test_unresolved_host_is_reported(tls_server, monkeypatch):
    def raise_resolution_error(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", raise_resolution_error)
    with pytest.raises(ConnectionLostError, match="host localhost was not found"):
        Database.open(replace(tls_server.source, host="localhost"))


def test_missing_driver_is_reported(tls_server, monkeypatch):
    monkeypatch.delitem(sys.modules, "explorer.database.connect.postgresql")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ExplorerError, match="driver could not be loaded"):
        Database.open(tls_server.source)


def test_unknown_failure_is_quoted_without_the_password(tls_server):
    error = translate_connect_error(tls_server.source, Exception(f"Fehler bei '{READER_PASSWORD}'"))
    assert str(error).endswith("(Fehler bei '…')")


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("db.example/mj", "verify-full"),
        ("localhost/mj?hostaddr=192.0.2.1", "verify-full"),
        ("127.0.0.1.example/mj", "verify-full"),
        ("localhost/mj", "prefer"),
        ("[::1]/mj", "prefer"),
        ("/mj?host=/run/postgresql", "prefer"),
        ("db.example/mj?sslmode=disable", "disable"),
        ("localhost/mj?ssl=true", "verify-full"),
    ],
)
def test_remote_server_is_verified_unless_the_url_overrides_it(url, mode):
    assert build_connection_settings(resolve_source(f"postgresql://{url}"))["sslmode"] == mode


def test_untrusted_certificate_requires_its_ca_or_unverified_mode(tls_server, tmp_path):
    verified_source = tls_server.source.with_encryption(Encryption.VERIFIED)
    with pytest.raises(UntrustedCertificateError, match="sslmode=require"):
        Database.open(verified_source)
    assert is_encrypted(verified_source.with_encryption(Encryption.UNVERIFIED))

    (tmp_path / "ca.pem").write_bytes(tls_server.ca_certificate)
    trusted_source = replace(verified_source, options=(("sslrootcert", str(tmp_path / "ca.pem")),))
    assert is_encrypted(trusted_source)
    wrong_host_source = replace(
        trusted_source, host="other", options=(*trusted_source.options, ("hostaddr", "127.0.0.1"))
    )
    with pytest.raises(UntrustedCertificateError):
        Database.open(wrong_host_source)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_ca_file_in_the_home_directory_is_read(
    tls_server, tmp_path, monkeypatch, encoding, newline
):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "my ca.pem").write_text(tls_server.ca_certificate.decode(), encoding, None, newline)
    options = (("sslmode", "verify-full"), ("sslrootcert", "~/my ca.pem"))
    assert is_encrypted(replace(tls_server.source, options=options))


def test_ssl_true_verifies_the_certificate_despite_sslmode_require(tls_server):
    url = f"postgresql://reader@{tls_server.source.address}/mj?ssl=true&sslmode=require"
    with pytest.raises(UntrustedCertificateError):
        Database.open(resolve_source(url).with_password(READER_PASSWORD))


def test_server_without_encryption_is_refused_when_it_is_required(postgres):
    with pytest.raises(EncryptionUnavailableError):
        Database.open(resolve_source(postgres.build_url() + "?sslmode=require"))


def test_default_root_certificate_on_windows_is_under_appdata(monkeypatch, tmp_path):
    certificate = tmp_path / "postgresql" / "root.crt"
    certificate.parent.mkdir()
    certificate.touch()
    source = resolve_source("postgresql://db.example/mj")
    monkeypatch.delenv("PGSSLROOTCERT", raising=False)
    monkeypatch.setenv("APPDATA", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "win32")
    assert build_connection_settings(source)["sslrootcert"] == str(certificate)
