"""Saved and recent connections, as JSON files in the settings directory, without passwords."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from explorer.common.errors import ExplorerError
from explorer.common.settings_file import SettingsFile
from explorer.database.connect.passwords import (
    attach_stored_password,
    build_keyring_account,
    delete_password,
    store_password,
)
from explorer.domain.source import Source

_MAX_RECENT_COUNT = 8


def _serialize_without_secrets(source: Source) -> dict[str, Any]:
    fields = asdict(source)
    del fields["password"]
    fields["options"] = [
        (key, value)
        for key, value in source.options
        if not any(marker in key for marker in ("password", "pwd", "secret", "scram", "token"))
    ]
    return fields


_SAVED_FILE = SettingsFile(
    "connections.json", "connections", Source, serialize_item=_serialize_without_secrets
)
_RECENT_FILE = replace(_SAVED_FILE, name="recent.json")


def list_saved_connections() -> list[Source]:
    return _SAVED_FILE.read_items()


def save_connection(source: Source) -> bool:
    """Saves `source`, replacing any of its name. Returns False if its password was not stored."""
    _replace_connection(source.name, source)
    # A password that its .env still gives needs no copy, which would go stale.
    if source.password is None or (
        source.env_file
        and attach_stored_password(replace(source, name="", password=None)).password
        == source.password
    ):
        return True
    return store_password(source, source.password)


def delete_connection(name: str) -> None:
    """Removes `name` from both lists, and its password unless another connection uses it."""
    _replace_connection(name, None)
    with suppress(ExplorerError), _RECENT_FILE.edit_items() as sources:
        sources[:] = [source for source in sources if source.name != name]


def list_recent_connections() -> list[Source]:
    """Returns the most recent first, with the current settings of each saved connection.

    Raises `ExplorerError` if either file is unreadable.
    """
    sources = _RECENT_FILE.read_items()
    saved_by_name = {source.name: source for source in list_saved_connections()}
    return [saved_by_name.get(source.name, source) for source in sources]


def list_env_files() -> list[str]:
    """Returns the `.env` of each saved or recent connection. An unreadable list is skipped."""
    env_files: list[str] = []
    for file in (_SAVED_FILE, _RECENT_FILE):
        with suppress(ExplorerError):
            env_files += [source.env_file for source in file.read_items() if source.env_file]
    return env_files


def add_recent_connection(source: Source) -> None:
    """Moves `source` to the front of the recent connections. Read and write errors are ignored."""
    key = _get_connection_key(source)
    with suppress(ExplorerError), _RECENT_FILE.edit_items() as sources:
        other_sources = [recent for recent in sources if _get_connection_key(recent) != key]
        sources[:] = [source, *other_sources][:_MAX_RECENT_COUNT]


def _get_connection_key(source: Source) -> object:
    return source.name or (build_keyring_account(source), source.schema)


def _replace_connection(name: str, replacement: Source | None) -> None:
    with _SAVED_FILE.edit_items() as sources:
        old_sources = sources.copy()
        sources[:] = [source for source in sources if source.name != name]
        sources += [replacement] if replacement else []
        sources.sort(key=lambda source: source.name.casefold())
    # The keyring may block on an unlock prompt, so it is called without the lock.
    used_accounts = {build_keyring_account(source) for source in sources}
    for source in old_sources:
        if build_keyring_account(source) not in used_accounts:
            delete_password(source)
