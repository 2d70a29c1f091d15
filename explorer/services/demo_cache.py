"""The demo's two files, each stored in the user's cache directory next to its checksum.

A start needs only the small file of recent runs. The file that adds the month before them is
generated when a query first reaches past those runs.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.common.errors import ExplorerError
from explorer.common.files import get_cache_directory, write_text
from explorer.common.jobs import iterate_with_checkpoints
from explorer.database.deferred_history import DeferredHistory

if TYPE_CHECKING:
    from explorer.database.connection import Database
    from explorer.demo.rows import RowBuilder

_VERSION = 9  # increment when the demo's rows or `schema.toml` change
_FILE_STEM = f"demo-{_VERSION}"


def get_demo_file() -> Path:
    """Returns the file of recent runs, regenerating it if it is missing, corrupt or not today's."""
    path = get_cache_directory() / f"{_FILE_STEM}.mjrun"
    now = datetime.now().astimezone()
    is_valid = _verify_checksum(path)
    if is_valid and datetime.fromtimestamp(path.stat().st_mtime, now.tzinfo).date() == now.date():
        return path
    # Imported lazily: most starts use the cached file.
    from explorer.demo.recent_runs import RECENT_DURATION, build_recent_runs
    from explorer.demo.rows import HISTORY_ID_SUFFIX

    info = {
        "generated_at": now.isoformat(),
        "history_cutoff": (now - RECENT_DURATION).isoformat(),
        "history_id_suffix": HISTORY_ID_SUFFIX,
    }
    try:
        _generate_file(path, partial(build_recent_runs, now), info)
    except ExplorerError:
        # Windows cannot replace a file that another process has open. Fall back to the stale file.
        if not is_valid:
            raise
    return path


def configure_demo_database(database: "Database") -> None:
    """Sets `generated_at` and `deferred_history` of an open demo file, as far as it has them."""
    metadata = database.metadata
    with suppress(KeyError, ValueError):
        now = datetime.fromisoformat(metadata["generated_at"])
        database.generated_at = now.astimezone(UTC)
        database.deferred_history = DeferredHistory(
            datetime.fromisoformat(metadata["history_cutoff"]),
            metadata["history_id_suffix"],
            partial(get_month_file, now),
        )


def get_month_file(now: datetime) -> Path:
    """Returns the file of all runs up to `now`, generating it unless it was for the same `now`."""
    path, timestamp = get_cache_directory() / f"{_FILE_STEM}.month.mjrun", now.isoformat()
    if not _verify_checksum(path, timestamp):
        from explorer.demo.month import build_demo_month

        _generate_file(path, partial(build_demo_month, now), {"generated_at": timestamp}, timestamp)
    return path


def _generate_file(
    path: Path, build_rows: Callable[[], "RowBuilder"], info: dict[str, str], salt: str = ""
) -> None:
    from explorer.database.writer import write_database_file

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tables = {
            name: iterate_with_checkpoints(rows) for name, rows in build_rows().tables.items()
        }
        write_database_file(path, tables, info={"kind": "demo"} | info)
        write_text(_get_checksum_path(path), _compute_checksum(path, salt))
    except OSError as error:
        raise ExplorerError(
            f"Could not write the demo in {path.parent}: {error.strerror}."
        ) from error
    _delete_other_versions(path.parent)


def _delete_other_versions(directory: Path) -> None:
    for path in directory.glob("demo-*"):
        if not path.name.startswith(f"{_FILE_STEM}."):
            with suppress(OSError):
                path.unlink()


def _verify_checksum(path: Path, salt: str = "") -> bool:
    try:
        return _get_checksum_path(path).read_bytes() == _compute_checksum(path, salt).encode()
    except OSError:
        return False


def _compute_checksum(path: Path, salt: str) -> str:
    return f"{zlib.crc32(path.read_bytes(), zlib.crc32(salt.encode())):08x}"


def _get_checksum_path(path: Path) -> Path:
    return path.with_suffix(".crc32")
