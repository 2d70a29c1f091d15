"""Turns drivers' errors into messages that name the cause and the next step.

A server's messages may be in any language, so an error code decides where the driver has one:
SQL Server's native error number, or PostgreSQL's SQLSTATE. libpq has none for a failed login, and
network errors share theirs, so those are matched by text. An unrecognised error is quoted.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError

from explorer.common.errors import ConnectionLostError, ExplorerError
from explorer.common.text import format_single_line
from explorer.domain.source import (
    EncryptionUnavailableError,
    LoginMethod,
    PasswordRequiredError,
    Source,
    SourceKind,
    UntrustedCertificateError,
)


class PermissionDeniedError(ExplorerError):
    """The login may not read something that the statement needs."""


class _ErrorRule(NamedTuple):
    pattern: str  # empty if only `codes` apply
    error_class: type[ExplorerError]
    message: str
    codes: tuple[int | str, ...] = ()


STATEMENT_TIMEOUT_MESSAGE = (
    "The query exceeded its time limit and was cancelled. Add a filter, or try again."
)
_CONNECT_ERROR_RULES: list[_ErrorRule] = [
    _ErrorRule(
        r"certificate verify failed|does not match host name|certificate chain"
        r"|principal name is incorrect",
        UntrustedCertificateError,
        "The certificate of {address} could not be verified, so the server may not be the one you "
        "mean. Install its authority's certificate or, if you trust the network, skip the check: "
        "{skip_verification} in a URL, DB_TRUST_SERVER_CERTIFICATE=true in a .env. {detail}",
    ),
    _ErrorRule(
        r"root certificate file",
        ExplorerError,
        "The certificate authority's file could not be read as PEM. Check its path. {detail}",
    ),
    _ErrorRule(
        r"does not support SSL|Encryption not supported on SQL Server",
        EncryptionUnavailableError,
        "{address} does not offer encryption. Turn on TLS there or, if you trust the network, "
        "connect without: {disable_encryption} in a URL, DB_ENCRYPT=false in a .env.",
    ),
    _ErrorRule(
        r"starting up|shutting down|in recovery mode|not yet accepting|not currently available"
        r"|too many (clients|connections)|connection slots are reserved",
        ConnectionLostError,
        "{address} is temporarily not accepting connections. Try again shortly. {detail}",
        (4221, 10928, 10929, 17809, 18401, 40197, 40501, 40613, 49918, 49919, 49920),
    ),
    _ErrorRule(
        r"database \".*\" does not exist|no such database",
        ExplorerError,
        'There is no database "{database}" on {address}. Check its name.',
    ),
    _ErrorRule(
        r"Cannot open database|permission denied for database",
        ExplorerError,
        'The login may not open a database "{database}" on {address}. Check its name, then ask '
        "the administrator for access to it.",
        (916, 4060, 4064),
    ),
    _ErrorRule(
        r"no pg_hba.conf entry|pg_hba.conf rejects|is not allowed to access the server",
        ExplorerError,
        "{address} does not admit this login from this computer. Ask its administrator to allow "
        "it in the server's firewall or access rules. {detail}",
        (40615, 40914, 47073),
    ),
    _ErrorRule(
        r"role \".*\" does not exist|not permitted to log in",
        ExplorerError,
        '{address} has no login "{user}". Check the user name.',
    ),
    _ErrorRule(
        r"authentication failed|Login failed",
        ExplorerError,
        "{address} refused the login. {login_advice}",
        (18456,),
    ),
    _ErrorRule(
        "",
        ExplorerError,
        'The password of "{user}" has expired or must be changed. Set a new one with another '
        "client, or ask the administrator.",
        (18487, 18488),
    ),
    _ErrorRule(
        "",
        ExplorerError,
        'The login "{user}" is disabled or locked out. Ask the administrator to enable it.',
        (18470, 18486),
    ),
    _ErrorRule(
        r"SSPI|Kerberos",
        ExplorerError,
        "Windows authentication failed. Sign in to the domain (kinit, outside Windows), or use a "
        "SQL login. {detail}",
        (17806, 18452),
    ),
    _ErrorRule(
        r"resolve host|translate host name|No such host|0x2AF9",
        ConnectionLostError,
        "The host {host} was not found. Check its spelling, and your network or VPN.",
        (11001,),  # WSAHOST_NOT_FOUND
    ),
    _ErrorRule(
        r"Locating Server/Instance",
        ConnectionLostError,
        "The instance {address} was not found. Check its name and that SQL Server Browser runs, "
        "or give its port.",
    ),
    _ErrorRule(
        r"timeout expired|timed out|refused|unreachable|No route|TCP Provider|Pipes Provider"
        r"|Is the server running",
        ConnectionLostError,
        "Nothing answered at {address}. Check the host and port, that the server is running, and "
        "your firewall or VPN.",
    ),
    _ErrorRule(
        r"closed the connection|connection reset|link failure|EOF detected|unable to establish"
        r"|invalid response|expected authentication request",
        ConnectionLostError,
        "{address} closed the connection. Check that this is the database's port. {detail}",
    ),
    _ErrorRule(
        r"cannot open shared object|Failed to load|Library not loaded|DLL load|no pq wrapper"
        r"|No module named|import of .* halted",
        ExplorerError,
        "The database driver could not be loaded. {install_advice} {detail}",
    ),
]
_QUERY_ERROR_RULES: list[_ErrorRule] = [
    _ErrorRule(
        r"permission denied|permission was denied",
        PermissionDeniedError,
        "This login may not read something that the explorer needs. Ask the administrator to "
        "grant SELECT on it. {detail}",
        (229, 230, "42501"),
    ),
    _ErrorRule(
        r"Lock request time ?out|lock timeout|deadlock",
        ExplorerError,
        "The rows are locked by a writer, so the query was stopped. Try again.",
        (1205, 1222, "40P01", "55P03"),
    ),
    _ErrorRule(r"statement timeout|timeout expired", ExplorerError, STATEMENT_TIMEOUT_MESSAGE),
    _ErrorRule(
        r"(column|relation) .*does not exist|Invalid (column|object) name",
        ExplorerError,
        "The database's tables have changed since it was opened. Connect again. {detail}",
        (207, 208, "42703", "42P01"),
    ),
]
_ADVICE_BY_SOURCE_KIND = {
    SourceKind.POSTGRESQL: {
        "skip_verification": "sslmode=require as the only TLS parameter",
        "disable_encryption": "sslmode=prefer as the only TLS parameter",
        "install_advice": "Reinstall Run Explorer, which needs the package psycopg[binary].",
    },
    SourceKind.SQL_SERVER: {
        "skip_verification": "TrustServerCertificate=yes",
        "disable_encryption": "Encrypt=no",
        "install_advice": "On Debian or Ubuntu: "
        "sudo apt install libltdl7 libkrb5-3 libgssapi-krb5-2. "
        "On macOS: brew install openssl. Elsewhere, reinstall Run Explorer.",
    },
}


def translate_connect_error(source: Source, error: BaseException) -> ExplorerError:
    if "no password supplied" in str(error):
        return PasswordRequiredError(source)
    return _translate_error(
        source, error, _CONNECT_ERROR_RULES, "Could not connect to {address}. {detail}"
    )


def translate_query_error(source: Source, error: BaseException) -> ExplorerError:
    return _translate_error(
        source, error, _QUERY_ERROR_RULES, "The database refused a query. {detail}"
    )


def unwrap_driver_error(error: BaseException) -> BaseException:
    """Returns the driver's exception if `error` is SQLAlchemy's wrapper of one, else `error`."""
    return error.orig if isinstance(error, DBAPIError) and error.orig else error


def get_error_code(error: BaseException) -> int | str | None:
    """Returns the SQL Server error number or the SQLSTATE of a driver's `error`."""
    return getattr(error, "native_error", None) or getattr(error, "sqlstate", None)


def format_grant_statements(source: Source, tables: Iterable[str]) -> str:
    """Returns the SQL that grants the login of `source` SELECT on `tables`."""
    login = source.username or "your_login"
    if source.kind is SourceKind.SQL_SERVER:
        schema, login = (f"[{name.replace(']', ']]')}]" for name in (source.schema, login))
        return "\n".join(f"GRANT SELECT ON {schema}.[{table}] TO {login};" for table in tables)
    schema, login = ('"{}"'.format(name.replace('"', '""')) for name in (source.schema, login))
    names = ", ".join(f'{schema}."{table}"' for table in tables)
    return f"GRANT USAGE ON SCHEMA {schema} TO {login};\nGRANT SELECT ON {names} TO {login};"


def _translate_error(
    source: Source, error: BaseException, rules: list[_ErrorRule], default_message: str
) -> ExplorerError:
    detail = _extract_driver_message(source, error)
    if source.kind is SourceKind.FILE:
        is_corrupt = re.search("malformed|not a database|decode|corrupt", detail) or isinstance(
            error, ValueError | TypeError | ArithmeticError
        )
        state = "is damaged" if is_corrupt else "could not be read"
        return ExplorerError(f"{source.database} {state} ({detail}).")
    rule = _find_rule(error, rules) or _ErrorRule("", ExplorerError, default_message)
    return rule.error_class(
        rule.message.format(
            address=format_single_line(source.address),
            host=format_single_line(source.host),
            database=format_single_line(source.database or source.username),
            user=format_single_line(source.username),
            login_advice=_format_login_advice(source),
            detail=f"({detail})",
            **_ADVICE_BY_SOURCE_KIND[source.kind],
        )
    )


def _find_rule(error: BaseException, rules: list[_ErrorRule]) -> _ErrorRule | None:
    code = get_error_code(error)
    code_matches = (rule for rule in rules if code in rule.codes)
    text_matches = (
        rule for rule in rules if rule.pattern and re.search(rule.pattern, str(error), re.I)
    )
    return next(code_matches, None) or next(text_matches, None)


def _format_login_advice(source: Source) -> str:
    if source.login is not LoginMethod.PASSWORD:
        return "Check that your account has access to the database."
    advice = f'Check the user name "{format_single_line(source.username)}" and the password'
    # SQL Server reports one error for all three, and its driver drops the details.
    advice += ", and the database's name." if source.kind is SourceKind.SQL_SERVER else "."
    if source.env_file:
        advice += " In a .env, put quotes around a password that holds # or spaces."
    return advice


def _extract_driver_message(source: Source, error: BaseException) -> str:
    """Returns the first line of `error`, without the driver's prefix or the password."""
    message = re.sub(r":\n\s*", ": ", str(error))
    if source.password and source.password not in source.username + source.database:
        message = re.sub(rf"(?<!\w){re.escape(source.password)}(?!\w)", "…", message)
    prefix_pattern = r"^.*(?:failed: (?:FATAL: +)?(?=[a-zS])|DDBC Error: (?:\[[^]]*\])*)"
    return format_single_line(
        re.sub(prefix_pattern, "", message.strip().partition("\n")[0]).rstrip(".")
    )
