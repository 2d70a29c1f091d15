"""Versioned JSON files in the settings directory, replaced atomically under a lock."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import GenericAlias
from typing import Generic, TypeVar

import msgspec

from explorer.common.errors import ExplorerError
from explorer.common.files import get_settings_directory, write_text

T = TypeVar("T")
_LOCK_TIMEOUT_SECONDS = 10


class _Header(msgspec.Struct):
    version: int


@dataclass(frozen=True)
class SettingsFile(Generic[T]):
    """The document `{"version": version, key: [item, ...]}`.

    The items hold their fields by name, so changing one needs a new `version`, and a migration.
    A file of a newer version is never replaced, nor is a damaged one unless `is_disposable`.
    """

    name: str
    key: str
    item_type: type[T]
    version: int = 1
    serialize_item: Callable[[T], object] = msgspec.to_builtins
    is_disposable: bool = False  # if True, a damaged file has no items

    @property
    def path(self) -> Path:
        return get_settings_directory() / self.name

    def read_items(self) -> list[T]:
        """Needs no lock, because writes are atomic. An absent file has no items."""
        try:
            document = json.loads(self.path.read_bytes())
            if msgspec.convert(document, _Header).version > self.version:
                raise ExplorerError(
                    f"{self.path} was written by a newer Run Explorer. Update to use it."
                )
            items: list[T] = msgspec.convert(document[self.key], GenericAlias(list, self.item_type))
            return items
        except FileNotFoundError:
            return []
        except (OSError, ValueError, LookupError, RecursionError, msgspec.ValidationError) as error:
            if self.is_disposable and not isinstance(error, OSError):  # which may be temporary
                return []
            raise ExplorerError(
                f"The {self.key} in {self.path} could not be read ({error}). "
                "Repair or remove the file."
            ) from None

    @contextmanager
    def edit_items(self, timeout_seconds: float | None = None) -> Iterator[list[T]]:
        """Yields the items under a lock shared by all processes, then writes the modified list."""
        from filelock import FileLock, Timeout  # slow to import

        path, timeout_seconds = self.path, timeout_seconds or _LOCK_TIMEOUT_SECONDS
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock", timeout=timeout_seconds):
                items = self.read_items()
                yield items
                document = {"version": self.version, self.key: [*map(self.serialize_item, items)]}
                write_text(path, json.dumps(document, indent=2) + "\n", is_settings_file=True)
        except Timeout:
            raise ExplorerError(
                f"Could not write {path}: another process held its lock for {timeout_seconds} s."
            ) from None
        except OSError as error:
            raise ExplorerError(f"Could not write {path}: {error.strerror or error}.") from None
