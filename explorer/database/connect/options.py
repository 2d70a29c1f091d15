"""Translates the URL parameters of other database clients to `Source` fields and driver keywords.

A parameter with no equivalent is ignored with a notice, unless it concerns TLS or authentication.
Ignoring such a parameter could weaken the connection, so it raises `ExplorerError`. Where TLS
parameters disagree, the strictest applies.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from explorer.common.errors import ExplorerError
from explorer.common.text import format_single_line
from explorer.domain.connection_notices import ConnectionNotice, ConnectionNoticeKind
from explorer.domain.source import (
    Encryption,
    LoginMethod,
    Source,
    SourceKind,
    is_false_value,
    is_true_value,
    parse_port,
)

_Parameters = Sequence[tuple[str, str]]  # a key may repeat

# What libpq and mssql-python accept, apart from the keywords that become fields of `Source`.
DRIVER_KEYWORDS = {
    SourceKind.POSTGRESQL: """
        application_name channel_binding client_encoding connect_timeout fallback_application_name
        gssdelegation gssencmode gsslib hostaddr keepalives keepalives_count keepalives_idle
        keepalives_interval krbsrvname load_balance_hosts max_protocol_version min_protocol_version
        oauth_client_id oauth_client_secret oauth_issuer oauth_scope options passfile replication
        require_auth requirepeer scram_client_key scram_server_key service ssl_max_protocol_version
        ssl_min_protocol_version sslcert sslcertmode sslcompression sslcrl sslcrldir sslkey
        sslkeylogfile sslmode sslnegotiation sslpassword sslrootcert sslsni target_session_attrs
        tcp_user_timeout""".split(),  # noqa: SIM905
    SourceKind.SQL_SERVER: """
        app authentication connectretrycount connectretryinterval encrypt hostnameincertificate
        ipaddresspreference keepalive keepaliveinterval multisubnetfailover packetsize
        servercertificate serverspn trustservercertificate vectortypesupport""".split(),  # noqa: SIM905
}
SSL_MODES = {  # strictest first
    "verify-full": Encryption.VERIFIED,
    "verify-ca": Encryption.VERIFIED,
    "require": Encryption.UNVERIFIED,
    "prefer": Encryption.OPTIONAL,
    "allow": Encryption.OPTIONAL,
    "disable": Encryption.OPTIONAL,
}
SQL_SERVER_LOGIN_OPTIONS = {
    LoginMethod.WINDOWS: {"trusted_connection": "yes"},
    LoginMethod.ENTRA_BROWSER: {"authentication": "ActiveDirectoryInteractive"},
    LoginMethod.ENTRA_DEFAULT: {"authentication": "ActiveDirectoryDefault"},
}
# The keys of the tables below are in the form that `_normalize_name` returns.
_FIELD_ALIASES = {
    **dict.fromkeys(["server", "servername", "address", "addr", "datasource"], "host"),
    **dict.fromkeys(["dbname", "databasename", "initialcatalog"], "database"),
    **dict.fromkeys(["username", "userid", "uid"], "user"),
    "pwd": "password",
    "portnumber": "port",
    "instancename": "instance",
}
_DRIVER_ALIASES = {
    SourceKind.POSTGRESQL: {"kerberosservername": "krbsrvname"},
    SourceKind.SQL_SERVER: {"applicationname": "app"},
}
_SSL_MODE_ALIASES = {"verifyfull": "verify-full", "verifyca": "verify-ca", "noverify": "require"}
# The sslmode that each of Prisma's `sslaccept` values and JDBC's `sslfactory` classes implies.
_CERTIFICATE_POLICIES = {
    "sslaccept": {"strict": "verify-full", "accept_invalid_certs": "require"},
    "sslfactory": {
        "org.postgresql.ssl.DefaultJavaSSLFactory": "verify-full",
        "org.postgresql.ssl.NonValidatingFactory": "require",
    },
}
_ENTRA_LOGINS = {
    "activedirectoryinteractive": LoginMethod.ENTRA_BROWSER,
    "activedirectorydefault": LoginMethod.ENTRA_DEFAULT,
}
_SECURITY_KEY_PATTERN = re.compile(
    "ssl|tls|cert|crypt|cipher|trust|verif|secur|fips|socketfactory|channelbinding|^ca(file|path)?$"
    "|auth|passw|passphrase|pwd|secret|token|key|credential|identity|principal|tenant|clientid"
    "|krb|kerberos|gss|sspi|spn|ntlm|domain|realm|jaas|scram|sasl|^iam|^role$|dsn$"
)
# These match `_SECURITY_KEY_PATTERN`, but change nothing that libpq or ODBC sends or checks.
_INERT_KEYS = ("uselibpqcompat", "persistsecurityinfo")


def translate_options(source: Source) -> Source:
    """Returns `source` with translated options. Idempotent; unknown options are preserved."""
    if not source.options or source.kind is SourceKind.FILE:
        return source
    parameters = _rename_keys(source.kind, source.options)
    options = dict(parameters)
    if address := re.fullmatch(r"([^:/]+):(\d+)", options.get("host", "")):  # SQLAlchemy's form
        options["host"], options["port"] = address.groups()
    source = replace(
        source,
        host=options.pop("host", source.host),
        port=parse_port(options.pop("port", ""), "The URL's port") or source.port,
        database=options.pop("database", source.database),
        username=options.pop("user", source.username),
        password=options.pop("password", source.password),
        schema=options.pop("schema", source.schema),
    )
    if source.kind is SourceKind.POSTGRESQL:
        source = _translate_postgresql_tls(source, options, parameters)
    else:
        options.pop("driver", None)
        source = replace(
            replace(source, instance=options.pop("instance", source.instance)).with_server_address(
                source.host
            ),
            replica=options.pop("applicationintent", "").lower() == "readonly" or source.replica,
            login=_translate_sql_server_login(source, options),
            encryption=_translate_sql_server_tls(source, options, parameters),
        )
    for key in options:
        is_known = key in DRIVER_KEYWORDS[source.kind] or key in _INERT_KEYS
        if not is_known and _SECURITY_KEY_PATTERN.search(_normalize_name(key)):
            raise _create_unsupported_error(key, source.kind)
    return replace(source, options=tuple(options.items()))


def drop_unknown_options(source: Source) -> tuple[Source, list[ConnectionNotice]]:
    """Returns `source` with only the options that its driver accepts, and a notice of the rest."""
    source = translate_options(source)
    keywords = DRIVER_KEYWORDS.get(source.kind, [])
    unknown_keys = [key for key, _ in source.options if key not in keywords]
    if not unknown_keys:
        return source, []
    known_options = tuple(option for option in source.options if option[0] in keywords)
    notice = ConnectionNotice(ConnectionNoticeKind.OPTIONS_IGNORED, names=tuple(unknown_keys))
    return replace(source, options=known_options), [notice]


def _normalize_name(name: str) -> str:
    """Clients spell one name as `channel_binding`, `channelBinding` or `Channel Binding`."""
    return re.sub(r"[\s_-]", "", name).lower()


def _rename_keys(kind: SourceKind, options: _Parameters) -> _Parameters:
    """Gives each key its canonical name. An unknown key keeps its spelling, in lower case."""
    names = """host port database user password schema instance driver applicationintent ssl
        sslaccept sslfactory trusted_connection integratedsecurity""".split()  # noqa: SIM905
    canonical_names = {
        **{_normalize_name(name): name for name in (*names, *_INERT_KEYS, *DRIVER_KEYWORDS[kind])},
        **_FIELD_ALIASES,
        **_DRIVER_ALIASES[kind],
    }
    return [
        (canonical_names.get(_normalize_name(key), key.lower()), value or "true")
        for key, value in options
        if value or key.lower() == "ssl"  # JDBC reads a bare `ssl` as true
    ]


def _translate_postgresql_tls(
    source: Source, options: dict[str, str], parameters: _Parameters
) -> Source:
    """Replaces the TLS entries of `options` with the strictest sslmode that `parameters` imply."""
    modes = {_parse_ssl_mode(key, value) for key, value in parameters}
    if "sslaccept" in options and "sslcert" in options and "sslkey" not in options:
        options.setdefault("sslrootcert", options.pop("sslcert"))  # Prisma's name for the CA file
    if options.get("sslrootcert") == "system":
        del options["sslrootcert"]  # the bundled libpq cannot locate the system's CA files
        modes.add("verify-full")
    for key in ("ssl", *_CERTIFICATE_POLICIES):
        options.pop(key, None)
    strictest_mode = next((mode for mode in SSL_MODES if mode in modes), None)
    if strictest_mode is None:
        return source
    options["sslmode"] = strictest_mode
    return replace(source, encryption=SSL_MODES[strictest_mode])


def _parse_ssl_mode(key: str, value: str) -> str | None:
    """Returns the sslmode that `key=value` implies. Errors omit `value`, as it is part of a URL."""
    if policies := _CERTIFICATE_POLICIES.get(key):
        if value not in policies:
            raise ExplorerError(f"The URL's {key} must be one of {', '.join(policies)}.")
        return policies[value]
    if key not in ("ssl", "sslmode"):
        return None
    if key == "ssl" and (is_true_value(value) or is_false_value(value)):
        return "verify-full" if is_true_value(value) else "disable"
    mode = _SSL_MODE_ALIASES.get(_normalize_name(value), value.lower())
    if mode not in SSL_MODES:
        raise ExplorerError(f"The URL's {key} must be one of {', '.join(SSL_MODES)}.")
    return mode


def _translate_sql_server_login(source: Source, options: dict[str, str]) -> LoginMethod:
    """Removes from `options` the parameters that the returned `LoginMethod` replaces."""
    integrated_security = options.pop("integratedsecurity", "no")
    if not is_false_value(integrated_security) and source.password:
        raise ExplorerError(
            "The URL has both integratedSecurity and a password, but Windows authentication "
            "can only use the current account. Remove one of them."
        )
    is_windows = is_true_value(options.pop("trusted_connection", "")) or not is_false_value(
        integrated_security
    )
    method = options.pop("authentication", "").replace(" ", "")
    if method.lower() in _ENTRA_LOGINS:
        return _ENTRA_LOGINS[method.lower()]
    if method.lower() == "activedirectorymanagedidentity":
        options["authentication"] = "ActiveDirectoryMsi"
    elif method.lower() not in ("", "notspecified"):
        options["authentication"] = method
    return LoginMethod.WINDOWS if is_windows else source.login


def _translate_sql_server_tls(
    source: Source, options: dict[str, str], parameters: _Parameters
) -> Encryption:
    """Removes from `options` the parameters that the returned `Encryption` replaces."""
    encrypt_values = [value.lower() for key, value in parameters if key == "encrypt"]
    trust_values = [value for key, value in parameters if key == "trustservercertificate"]
    options.pop("encrypt", None)
    options.pop("trustservercertificate", None)
    if "strict" in encrypt_values:
        options["encrypt"] = "strict"
    is_trusted = bool(trust_values) and all(map(is_true_value, trust_values))
    encryption = Encryption.UNVERIFIED if is_trusted else source.encryption
    if encrypt_values and all(
        is_false_value(value) or value in ("danger_plaintext", "disable")
        for value in encrypt_values
    ):
        encryption = Encryption.OPTIONAL
    if encryption is Encryption.OPTIONAL and trust_values and not is_trusted:
        options["trustservercertificate"] = "no"  # applies if the server forces encryption
    return encryption


def _create_unsupported_error(key: str, kind: SourceKind) -> ExplorerError:
    supported_keys = {
        SourceKind.POSTGRESQL: (
            "sslmode, sslrootcert, sslcert, sslkey, channel_binding, require_auth"
        ),
        SourceKind.SQL_SERVER: "Encrypt, TrustServerCertificate, ServerCertificate, Authentication",
    }
    return ExplorerError(
        f'The URL parameter "{format_single_line(key, 60)}" concerns TLS or authentication, '
        "and the database driver does not support it. "
        f"Remove it, or use one of: {supported_keys[kind]}."
    )
