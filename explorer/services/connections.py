"""Resolves sources, checks connections, and manages the saved and recent ones."""

from contextlib import closing, suppress
from pathlib import Path

from explorer.common.errors import ExplorerError
from explorer.common.jobs import run_checkpoint
from explorer.database.connect.env_file import read_env_source
from explorer.database.connect.saved_connections import (
    add_recent_connection,
    delete_connection,
    list_recent_connections,
    list_saved_connections,
    save_connection,
)
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.connect.urls import parse_url
from explorer.domain.source import Source, SourceKind
from explorer.services.demo_cache import get_demo_file
from explorer.services.session import Session, open_session

__all__ = [
    "add_recent_connection",
    "check_connection",
    "check_recent_connections",
    "connect_and_save",
    "delete_connection",
    "get_demo_source",
    "list_recent_connections",
    "list_saved_connections",
    "parse_url",
    "read_env_source",
    "resolve_source",
    "resolve_source_or_demo",
    "resolve_startup_source",
    "save_connection",
]


def get_demo_source() -> Source:
    """Returns the source of the demo, generating its file if necessary."""
    return Source.from_file(get_demo_file())


def resolve_source_or_demo(source_text: str | None, schema: str | None = None) -> Source:
    """Returns the source that `source_text` names, or the demo if it is None."""
    source = get_demo_source() if source_text is None else resolve_source(source_text, schema)
    if schema and source.kind is SourceKind.FILE:
        raise ExplorerError("--schema has no effect on a run file or the demo, which have none.")
    return source


def resolve_startup_source(source_text: str | None, schema: str | None = None) -> Source:
    """Returns the source that `source_text` names, else the most recent one, else the demo."""
    if source_text:
        return resolve_source_or_demo(source_text, schema)
    if schema:
        raise ExplorerError("--schema has no effect without --db or RUN_EXPLORER_DB.")
    source = None
    with suppress(ExplorerError):  # `check_recent_connections` reports it
        source = next(iter(list_recent_connections()), None)
    if source is None or (source.kind is SourceKind.FILE and not Path(source.database).exists()):
        return get_demo_source()
    return source


def check_recent_connections() -> list[str]:
    """Returns a notice if the recent connections are unreadable, and so cannot be reopened."""
    try:
        list_recent_connections()
    except ExplorerError as error:
        return [f"Recent connections are not available. {error}"]
    return []


def check_connection(source: Source) -> list[str]:
    """Opens and closes a session on `source`, and returns its notices."""
    with closing(open_session(source)) as session:
        return session.notices


def connect_and_save(source: Source) -> Session:
    """Opens a session, then saves `source` if it has a name. A failure to save adds a notice."""
    session = open_session(source)
    try:
        run_checkpoint()
        if source.name:
            save_connection(source)
    except ExplorerError as error:
        session.notices.append(f"The connection was not saved. {error}")
    except BaseException:
        session.close()
        raise
    return session
