"""The application's directories, and atomic file writes."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from explorer.common.errors import ExplorerError

_APP_NAME = "mj-run-explorer"
_SETTINGS_FILE_NAMES = (
    "bookmarks.json",
    "connections.json",
    "filters.json",
    "recent.json",
    "window.ini",
    "workspaces.json",
)
_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_CHECKOUT_RESOURCES = _PACKAGE_DIRECTORY.parent / "resources"
_INSTALLED_RESOURCES = _PACKAGE_DIRECTORY / "_resources"
RESOURCES = _INSTALLED_RESOURCES if _INSTALLED_RESOURCES.is_dir() else _CHECKOUT_RESOURCES

# The run files and `.env` files of the open databases, which are never replaced.
source_paths: list[Path] = []
_temporary_paths: set[Path] = set()
_temporary_paths_lock = threading.RLock()  # reentrant, because a signal handler acquires it


def get_settings_directory() -> Path:
    return platformdirs.user_config_path(_APP_NAME, appauthor=False)


def get_cache_directory() -> Path:
    return platformdirs.user_cache_path(_APP_NAME, appauthor=False)


def get_log_directory() -> Path:
    return platformdirs.user_log_path(_APP_NAME, appauthor=False)


@contextmanager
def replace_file_atomically(path: Path, *, is_settings_file: bool = False) -> Iterator[Path]:
    """Yields an empty owner-only file, which replaces `path` only if the block succeeds.

    Refuses one of `source_paths`, a read-only file, and one of the application's settings files
    unless `is_settings_file` is true.
    """
    target = Path(os.path.realpath(path))
    temporary_path = target.parent / f".{os.urandom(6).hex()}.part"
    try:
        if reason := _find_refusal_reason(target, is_settings_file):
            raise ExplorerError(f"Could not write {path}: {reason}.")
        with _temporary_paths_lock:
            _temporary_paths.add(temporary_path)
            temporary_path.touch(0o600, exist_ok=False)
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise ExplorerError(f"Could not write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()
        _temporary_paths.discard(temporary_path)


def write_text(path: Path, text: str, *, is_settings_file: bool = False) -> None:
    """Replaces `path` with `text` in UTF-8, as `replace_file_atomically` does."""
    with replace_file_atomically(path, is_settings_file=is_settings_file) as temporary_path:
        temporary_path.write_bytes(text.encode(errors="backslashreplace"))


def delete_temporary_files() -> None:
    """Deletes the unfinished files before the process exits, and blocks the creation of others."""
    _temporary_paths_lock.acquire()
    for path in list(_temporary_paths):
        with suppress(OSError):
            path.unlink()


def _find_refusal_reason(target: Path, is_settings_file: bool) -> str | None:
    if not is_settings_file:
        directory = get_settings_directory()
        settings_paths = [directory / name for name in _SETTINGS_FILE_NAMES]
        if any(_is_same_file(target, path) for path in settings_paths):
            return "it is one of Run Explorer's settings files. Use another name"
    if not target.exists():
        return None
    if not target.is_file():
        return "it is not an ordinary file"
    if any(_is_same_file(target, path) for path in list(source_paths)):
        return "it is a run file that is being read, or a connection's .env. Use another name"
    if not target.stat().st_mode & 0o222:
        return "it is read-only"
    return None


def _is_same_file(target: Path, path: Path) -> bool:
    """Compares inodes, so that hard links and letter case are covered. Either may not exist."""
    try:
        return target.samefile(path)
    except OSError:
        return target == Path(os.path.realpath(path))
