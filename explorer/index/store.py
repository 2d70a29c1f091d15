"""The index's files. A partition is one UTC day: a manifest, and a Parquet file for each table.

Parquet files are immutable and uniquely named. Renaming the manifest into place commits them, so
that processes need no lock, and a writer that is killed leaves only unreferenced files.
"""

import glob
import hashlib
import os
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

import msgspec

from explorer.common.errors import ExplorerError
from explorer.common.files import get_cache_directory, write_text
from explorer.domain.overview.records import Record
from explorer.domain.source import Source
from explorer.index.columns import TABLE_BY_RECORD_TYPE, build_json_select
from explorer.index.engine import IndexFileError, execute_statement

FORMAT_VERSION = 3
MAX_INDEX_BYTES = 1_000_000_000  # of all sources together
# Another process may still be reading or writing an unreferenced file that is younger than this.
_GRACE_SECONDS_BY_SUFFIX = {".parquet": 300, ".part": 3_600}


class IndexClearedError(ExplorerError):
    """`delete_all_partitions` deleted the files of an open `PartitionWriter`."""


class Dependencies(msgspec.Struct, frozen=True):
    """The state of the database from which a partition was built."""

    hours: list[int]  # the hour numbers outside the day in which its trees have rows
    checksum: str  # of those hours and the day's own, its tasks, and the limits of `names`
    names: dict[str, str | None]  # by row ID
    unreferenced_call_ids: list[str]  # a step that points at one of them outdates the partition


class Partition(msgspec.Struct, frozen=True):
    """The content of a manifest."""

    day: date
    file_stem: str
    crc_by_table: dict[str, int]  # a table without rows has no file
    version: str  # `IndexStore.version`
    dependencies: Dependencies


def get_index_directory() -> Path:
    return get_cache_directory() / "index"


class IndexStore:
    """The partitions of one server, database, schema and login.

    `environment` describes whatever else the records depend on. A change outdates all partitions.
    """

    def __init__(self, source: Source, environment: object) -> None:
        server = (source.kind.value, source.host, source.port, source.instance)
        key = (*server, source.database, source.schema, source.login.value, source.username)
        self.directory = get_index_directory() / compute_digest(key)
        self.version = compute_digest((FORMAT_VERSION, environment))

    def get_table_path(self, file_stem: str, table: str) -> Path:
        return self.directory / f"{file_stem}.{table}.parquet"

    def list_days(self) -> list[date]:
        """Returns the days that have a manifest, valid or not."""
        days = []
        for path in self.directory.glob("*.json"):
            with suppress(ValueError):
                days.append(date.fromisoformat(path.stem))
        return days

    def load_partition(self, day: date) -> Partition | None:
        """Returns the partition of `day`, or None if it is absent, damaged or outdated."""
        manifest_path = self._get_manifest_path(day)
        partition = _read_manifest(manifest_path)
        if not partition or (partition.day, partition.version) != (day, self.version):
            return None
        try:
            for table, crc in partition.crc_by_table.items():
                if _compute_crc(self.get_table_path(partition.file_stem, table)) != crc:
                    return None
        except OSError:
            return None
        with suppress(OSError):
            os.utime(manifest_path)  # eviction takes the least recently used first
        return partition

    @contextmanager
    def open_writer(self, day: date) -> Iterator["PartitionWriter"]:
        """Yields a writer. Unless its `commit` is called, the partition of `day` is unchanged."""
        writer = PartitionWriter(self, day)
        try:
            for directory in (self.directory.parent, self.directory):
                directory.mkdir(0o700, parents=True, exist_ok=True)
            yield writer
        except (OSError, ExplorerError) as error:
            if writer.has_deleted_files:
                raise IndexClearedError("The index was cleared during a write.") from error
            if not isinstance(error, OSError | IndexFileError):
                raise
            reason = getattr(error, "strerror", None) or error
            raise ExplorerError(
                f"Could not write the index in {self.directory.parent}: {reason}."
            ) from error
        finally:
            writer.delete_temporary_files()

    def replace_manifest(self, partition: Partition) -> None:
        manifest_path = self._get_manifest_path(partition.day)
        if old_partition := _read_manifest(manifest_path):
            for table in old_partition.crc_by_table:
                with suppress(OSError):  # starts the grace period
                    os.utime(self.get_table_path(old_partition.file_stem, table))
        write_text(manifest_path, msgspec.json.encode(partition).decode())

    def delete_partition(self, day: date) -> None:
        _delete_files([self._get_manifest_path(day), *self.directory.glob(f"{day}.*.parquet")])

    def collect_garbage(self, retained_days: Collection[date]) -> None:
        """Deletes the unreferenced files of all sources, then enforces `MAX_INDEX_BYTES`.

        It evicts the least recently used partitions, except this store's `retained_days`.
        """
        stats = _stat_files(get_index_directory())
        files_by_manifest = {
            path: [path, *_list_table_paths(path)] for path in stats if path.suffix == ".json"
        }
        referenced_paths = {path for paths in files_by_manifest.values() for path in paths}
        _delete_files(
            path
            for path, stat in stats.items()
            if path not in referenced_paths
            and time.time() - stat.st_mtime > _GRACE_SECONDS_BY_SUFFIX.get(path.suffix, 0)
        )
        sizes = {path: stats[path].st_size for path in referenced_paths if path in stats}
        total_bytes = sum(sizes.values())
        evictable = files_by_manifest.keys() - map(self._get_manifest_path, retained_days)
        for manifest_path in sorted(evictable, key=lambda path: (stats[path].st_mtime, path)):
            if total_bytes > MAX_INDEX_BYTES:
                _delete_files(files_by_manifest[manifest_path])
                total_bytes -= sum(sizes.get(path, 0) for path in files_by_manifest[manifest_path])

    def _get_manifest_path(self, day: date) -> Path:
        return self.directory / f"{day}.json"


class PartitionWriter:
    """Streams records to temporary JSON files, which DuckDB reads far faster than parameters."""

    def __init__(self, store: IndexStore, day: date) -> None:
        self._store, self._day = store, day
        self._file_stem = f"{day}.{os.urandom(6).hex()}"
        self._json_paths: dict[type[Record], Path] = {}
        self._uncommitted_paths: list[Path] = []

    @property
    def has_deleted_files(self) -> bool:
        return not all(map(os.path.exists, self._json_paths.values()))

    def write_records(self, records: Iterable[Record]) -> None:
        records_by_type: dict[type[Record], list[Record]] = {}
        for record in records:
            records_by_type.setdefault(type(record), []).append(record)
        for record_type, group in records_by_type.items():
            if record_type not in self._json_paths:
                path = self._get_table_path(record_type).with_suffix(".part")
                path.touch(0o600)
                self._json_paths[record_type] = path
            # Not mode "a", which would hide that `clear_index` deleted the earlier records.
            with self._json_paths[record_type].open("r+b") as file:
                file.seek(0, os.SEEK_END)
                file.write(msgspec.json.Encoder().encode_lines(group))

    def commit(self, dependencies: Dependencies) -> Partition:
        crc_by_table = {}
        for record_type, json_path in self._json_paths.items():
            path = self._get_table_path(record_type)
            self._uncommitted_paths.append(path)
            path.touch(0o600)
            execute_statement(
                f"COPY ({build_json_select(record_type)}) TO $target "
                "(FORMAT parquet, USE_TMP_FILE false)",
                {"source": escape_glob(json_path), "target": str(path)},
            )
            path.chmod(0o600)
            crc_by_table[TABLE_BY_RECORD_TYPE[record_type]] = _compute_crc(path)
        partition = Partition(
            self._day, self._file_stem, crc_by_table, self._store.version, dependencies
        )
        self._store.replace_manifest(partition)
        self._uncommitted_paths.clear()
        return partition

    def delete_temporary_files(self) -> None:
        _delete_files([*self._json_paths.values(), *self._uncommitted_paths])

    def _get_table_path(self, record_type: type[Record]) -> Path:
        return self._store.get_table_path(self._file_stem, TABLE_BY_RECORD_TYPE[record_type])


def delete_all_partitions() -> int:
    """Deletes the index of every source, and returns its size in bytes."""
    stats = _stat_files(get_index_directory())
    try:
        for path in stats:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise ExplorerError(f"Could not delete {error.filename}: {error.strerror}.") from error
    return sum(stat.st_size for stat in stats.values())


def compute_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def escape_glob(path: Path) -> str:
    """DuckDB reads every path as a pattern."""
    return glob.escape(str(path))


def _read_manifest(path: Path) -> Partition | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Partition)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _list_table_paths(manifest_path: Path) -> list[Path]:
    partition = _read_manifest(manifest_path)
    tables = partition.crc_by_table if partition else ()
    stem = partition.file_stem if partition else ""
    return [manifest_path.parent / f"{stem}.{table}.parquet" for table in tables]


def _compute_crc(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _stat_files(directory: Path) -> dict[Path, os.stat_result]:
    stats = {}
    for path in directory.glob("*/*"):
        with suppress(OSError):  # another process deleted it
            stats[path] = path.stat()
    return stats


def _delete_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
