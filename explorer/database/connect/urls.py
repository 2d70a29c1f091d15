"""Parses database URLs. A driver name in the scheme is ignored."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl, quote, unquote, urlencode

from explorer.common.errors import ExplorerError
from explorer.database.connect.options import SQL_SERVER_LOGIN_OPTIONS, translate_options
from explorer.domain.source import Encryption, LoginMethod, Source, SourceKind, parse_port

_SOURCE_KINDS_BY_SCHEME = {
    "postgresql": SourceKind.POSTGRESQL,
    "postgres": SourceKind.POSTGRESQL,
    "mssql": SourceKind.SQL_SERVER,
    "sqlserver": SourceKind.SQL_SERVER,
    "sqlite": SourceKind.FILE,
}
# Passwords are often unescaped, so the login extends until the remainder matches an address.
_URL_PATTERN = re.compile(
    r"""(?: (?P<user>[^:/]*) (?: :(?P<password>.*?) )? @ )??
        (?: \[(?P<ipv6>[^\]@]+)\] | (?P<host>[^@/?:,]*) ) (?: [:,](?!\?)(?P<port>[^@/?]*) )?
        (?: /(?P<database>[^@?]*) )?
        (?: \?(?P<query>(?:[\w+%.\ -]+=|ssl(?:&|$)).*)? )?""",
    re.VERBOSE | re.DOTALL,
)
# Dashboards offer a URL inside a `psql` command or a `.env` line.
_WRAPPED_URL_PATTERN = re.compile(
    r"""(?:psql\s+|\w+\s*=\s*)?(?P<quote>['"]?)(?:jdbc:)?(?P<url>.*)(?P=quote)""", re.DOTALL
)
# JDBC and Prisma give SQL Server's parameters as `HOST:PORT;key=value;key={value}`.
_SEMICOLON_FORM_PATTERN = re.compile(
    r"((?:\[[^\]]+\]|[^@/?;:]*)(?::\d+)?);(\s*[\w ]+=.*|)", re.DOTALL
)
_PROPERTY_PATTERN = re.compile(r"([^=;]+)=\s*(?:\{((?:[^}]|\}\})*+)\}\s*|([^;]*))(?:;[;\s]*|\Z)")
# A parameter in the wrong syntax, which would be displayed and saved as part of a name.
_MISPLACED_PARAMETER_PATTERN = re.compile(r"[;&][\w ]+=")
_MAX_URL_LENGTH = 10_000
# The parameters that `parse_url` translates to each setting.
_ENCRYPTION_OPTIONS: dict[SourceKind, dict[Encryption, dict[str, str]]] = {
    SourceKind.POSTGRESQL: {
        Encryption.VERIFIED: {"sslmode": "verify-full"},
        Encryption.UNVERIFIED: {"sslmode": "require"},
        Encryption.OPTIONAL: {"sslmode": "prefer"},
    },
    SourceKind.SQL_SERVER: {
        Encryption.UNVERIFIED: {"trustservercertificate": "yes"},
        Encryption.OPTIONAL: {"encrypt": "no"},
    },
}
# Any other option may be a secret, such as a key's passphrase.
_PUBLIC_OPTION_KEYS = """authentication channel_binding encrypt hostaddr hostnameincertificate
    require_auth servercertificate service sslcert sslkey sslmode sslrootcert
    trustservercertificate""".split()  # noqa: SIM905


def format_url(source: Source) -> str:
    """Returns a URL for the server `source`, without its schema, password or any other secret."""
    options = dict(_ENCRYPTION_OPTIONS[source.kind].get(source.encryption, {}))
    if source.kind is SourceKind.SQL_SERVER:
        options |= SQL_SERVER_LOGIN_OPTIONS.get(source.login, {})
    options |= {key: value for key, value in source.options if key in _PUBLIC_OPTION_KEYS}
    options |= {"applicationintent": "ReadOnly"} if source.replica else {}
    user = f"{quote(source.username, safe='')}@" if source.username else ""
    address = quote(source.address, safe="[]:") if source.host else f":{source.port or ''}"
    url = f"{source.kind}://{user}{address.removesuffix(':')}/{quote(source.database, safe='')}"
    return f"{url}?{urlencode(options)}" if options else url


def parse_url(url: str) -> Source:
    """Returns the source that `url` describes. Errors omit `url`, which may contain a password."""
    if len(url) > _MAX_URL_LENGTH:
        raise ExplorerError(f"The URL is longer than the limit of {_MAX_URL_LENGTH:,} characters.")
    wrapper_match = _WRAPPED_URL_PATTERN.fullmatch(url.strip())
    scheme, _, remainder = (wrapper_match["url"] if wrapper_match else url).partition("://")
    kind = _SOURCE_KINDS_BY_SCHEME.get(scheme.partition("+")[0].lower())
    if kind is None:
        raise ExplorerError("A database URL must start with postgresql://, mssql:// or sqlite://.")
    if kind is SourceKind.FILE:
        return Source.from_file(
            unquote(remainder.partition("?")[0].removeprefix("/").removeprefix("file:"))
        )
    options = []
    if kind is SourceKind.SQL_SERVER and (
        semicolon_form := _SEMICOLON_FORM_PATTERN.fullmatch(remainder)
    ):
        remainder, options = semicolon_form[1], _parse_properties(semicolon_form[2])
    match = _URL_PATTERN.fullmatch(remainder)
    if (
        match is None
        or ";" in (match["host"] or "")
        or _MISPLACED_PARAMETER_PATTERN.search(
            f"{match['user']}/{match['host']}/{match['database']}"
        )
    ):
        raise ExplorerError(
            f"The URL is not of the form {kind}://USER:PASSWORD@HOST:PORT/DATABASE?KEY=VALUE."
        )
    components = {name: unquote(value) for name, value in match.groupdict("").items()}
    for key, value in parse_qsl(match["query"] or "", keep_blank_values=True):
        options += _parse_properties(value) if key.lower() == "odbc_connect" else [(key, value)]
    source = Source(
        kind,
        host=components["ipv6"] or components["host"],
        port=parse_port(components["port"], "The URL's port"),
        database=components["database"],
        username=components["user"],
        password=components["password"] or None,
        options=tuple(options),
    )
    source = translate_options(source)
    if kind is SourceKind.POSTGRESQL:
        return source
    # As in SQLAlchemy, a URL with no user and no authentication method means Windows's.
    has_login = source.username or "authentication" in dict(source.options)
    if source.login is LoginMethod.PASSWORD and not has_login:
        source = replace(source, login=LoginMethod.WINDOWS)
    return source.with_server_address(source.host)


def _parse_properties(text: str) -> list[tuple[str, str]]:
    """Parses ODBC's and JDBC's `key=value;key={value}`, where `}}` in braces is one `}`."""
    properties = []
    offset = 0
    while offset < len(text):
        match = _PROPERTY_PATTERN.match(text, offset)
        if match is None:
            raise ExplorerError(
                "The URL's properties must have the form key=value;key=value. "
                "Put {braces} around a value that contains a semicolon."
            )
        key, braced_value, bare_value = match.groups("")
        properties.append((key.strip(), braced_value.replace("}}", "}") or bare_value.strip()))
        offset = match.end()
    return properties
