import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from explorer.common.errors import ExplorerError
from explorer.database.connect.source_resolver import resolve_source
from explorer.domain.source import Encryption, SourceKind

BASE_ENV = "DB_DATABASE=mj\nDB_USERNAME=app\nDB_PASSWORD=secret\n"
POSTGRESQL_ENV = BASE_ENV + "DB_PLATFORM=PostgreSQL\n"
PG_READ_ONLY_ENV = "PG_READ_ONLY_USERNAME=pg_ro\nPG_READ_ONLY_PASSWORD=y\n"


@pytest.fixture
def read_env(tmp_path):
    def read_env(text, encoding="utf-8"):
        (tmp_path / ".env").write_bytes(text.encode(encoding))
        return resolve_source(str(tmp_path / ".env"))

    return read_env


def test_bom_crlf_comments_and_multiline_values_are_parsed(read_env):
    source = read_env(
        "\ufeffDB_HOST = 'db.example' # production\r\n\r\n# DB_PORT=1\r\n"
        "export DB_PORT=1444#own\r\n"
        'KEY="-----BEGIN\r\nDB_PORT=2\r\n-----END"\r\nnot a setting\r\n'
        'DB_DATABASE="mj"\r\nDB_USERNAME=app\r\nCODEGEN_DB_USERNAME=sa\r\nMJ_CORE_SCHEMA=core'
    )
    assert (source.kind, source.address) == (SourceKind.SQL_SERVER, "db.example:1444")
    assert (source.database, source.username, source.schema) == ("mj", "app", "core")


@pytest.mark.parametrize(
    ("literal", "password"),
    [
        ("pa$$${HOME}$x", "pa$$${HOME}$x"),
        ('"a #${HOME}" # note', "a #${HOME}"),
        ("pa#ss # note", "pa"),
        ("#start", None),
        (r'"a\tb\\c"', r"a\tb\\c"),
        ("'ends\\'", "ends\\"),
        ("'it's'", "it's"),
        ("`a'b\"c`", "a'b\"c"),
        ("' a=b '", " a=b "),
    ],
)
def test_password_quoting_matches_dotenv(read_env, literal, password):
    source = read_env(f"{BASE_ENV}DB_PASSWORD={literal}\nDB_HOST='after'\n")
    assert (source.password, source.host) == (password, "after")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            BASE_ENV + "DB_READ_ONLY_USERNAME=ro\nDB_READ_ONLY_PASSWORD=x",
            {"username": "ro", "password": "x"},
        ),
        (BASE_ENV + "DB_READ_ONLY_USERNAME=ro\nDB_READ_ONLY_PASSWORD=", {"username": "app"}),
        (
            POSTGRESQL_ENV + PG_READ_ONLY_ENV + "PG_USERNAME=pg",
            {"username": "pg_ro", "password": "y"},
        ),
        (
            POSTGRESQL_ENV + PG_READ_ONLY_ENV + "DB_READ_ONLY_USERNAME=ro\nDB_READ_ONLY_PASSWORD=x",
            {"username": "ro", "password": "x"},
        ),
        (POSTGRESQL_ENV + PG_READ_ONLY_ENV + "DB_READ_ONLY_USERNAME=ro", {"username": "pg_ro"}),
        (POSTGRESQL_ENV + "PG_READ_ONLY_USERNAME=ro\nDB_READ_ONLY_PASSWORD=x", {"username": "app"}),
        (BASE_ENV + PG_READ_ONLY_ENV, {"username": "app"}),
        (BASE_ENV + "PG_DATABASE=other", {"database": "mj", "host": "localhost"}),
        (
            POSTGRESQL_ENV + "PG_DATABASE=other\nPG_HOST=\nDB_HOST=db",
            {"database": "other", "host": "db"},
        ),
        (BASE_ENV + "DB_INSTANCE_NAME=A\nDB_PORT=1433", {"instance": "A", "port": None}),
        (BASE_ENV + "DB_HOST=db\\A", {"host": "db", "instance": "A"}),
    ],
)
def test_settings_follow_mj_precedence(read_env, text, expected):
    source = read_env(text)
    assert {name: getattr(source, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "encryption"),
    [
        (BASE_ENV, Encryption.VERIFIED),
        (BASE_ENV + "DB_TRUST_SERVER_CERTIFICATE=Y", Encryption.UNVERIFIED),
        (BASE_ENV + "DB_TRUST_SERVER_CERTIFICATE=0", Encryption.VERIFIED),
        (BASE_ENV + "DB_ENCRYPT=false", Encryption.OPTIONAL),
        (BASE_ENV + "DB_ENCRYPT=flase", Encryption.VERIFIED),
        (POSTGRESQL_ENV + "DB_TRUST_SERVER_CERTIFICATE=1", Encryption.OPTIONAL),
        (POSTGRESQL_ENV + "DB_ENCRYPT=true", Encryption.VERIFIED),
        (POSTGRESQL_ENV + "DB_HOST=db", Encryption.VERIFIED),
        (POSTGRESQL_ENV + "PG_SSL_MODE=Verify-Full\nDB_ENCRYPT=false", Encryption.VERIFIED),
        (POSTGRESQL_ENV + "PG_SSL_MODE=require", Encryption.UNVERIFIED),
        (POSTGRESQL_ENV + "DB_HOST=db\nPG_SSL_MODE=disable", Encryption.OPTIONAL),
        (POSTGRESQL_ENV + "PG_SSL_MODE=require\nDB_ENCRYPT=true", Encryption.VERIFIED),
        (POSTGRESQL_ENV + "PG_SSL_MODE=disable\nDB_ENCRYPT=true", Encryption.VERIFIED),
        (BASE_ENV + "PG_SSL_MODE=disable", Encryption.VERIFIED),
    ],
)
def test_encryption_follows_the_tls_settings(read_env, text, encryption):
    assert read_env(text).effective_encryption is encryption


def test_ca_file_is_relative_to_the_env_file(read_env, tmp_path):
    source = read_env(POSTGRESQL_ENV + "PG_SSL_MODE=verify-ca\nPG_SSL_CA_FILE=ca.pem")
    assert source.options == (("sslmode", "verify-ca"), ("sslrootcert", str(tmp_path / "ca.pem")))


@pytest.mark.parametrize(
    ("text", "encoding", "expected_message"),
    [
        (BASE_ENV + "DB_PLATFORM=oracle", "utf-8", "DB_PLATFORM"),
        (POSTGRESQL_ENV + "PG_SSL_MODE=on", "utf-8", "PG_SSL_MODE"),
        (BASE_ENV + "DB_PORT=abc", "utf-8", "port"),
        ("DB_DATABASE=mj\nCODEGEN_DB_USERNAME=sa", "utf-8", "names no login"),
        ("Dear diary", "utf-8", "neither a run file nor"),
        (BASE_ENV, "utf-16", "UTF-8"),
        (BASE_ENV + "DB_PASSWORD=é", "cp1252", "DB_PASSWORD .* not UTF-8"),
    ],
)
def test_invalid_file_is_rejected(read_env, text, encoding, expected_message):
    with pytest.raises(ExplorerError, match=expected_message):
        read_env(text, encoding)


ENV_TOKENS = [*"'\"`#=\\,\n\r\0 ²", "\nDB_PORT=", "\nDB_HOST=", "\nPG_SSL_MODE=", "\nDB_PLATFORM="]


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(ENV_TOKENS), max_size=8))
def test_malformed_lines_neither_change_nor_display_the_password(read_env, tokens):
    try:
        source = read_env(f"{POSTGRESQL_ENV}{''.join(tokens)}\nDB_PASSWORD=hunter2\n")
    except ExplorerError as error:
        assert "hunter2" not in str(error)
    else:
        assert source.password == "hunter2"
