"""Writes the Overview's tables as CSV files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from explorer.common.files import replace_file_atomically
from explorer.common.jobs import report_progress, run_checkpoint
from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.presentation.masking import Masker
from explorer.presentation.overview.run_table_output import RUN_CSV_COLUMNS, build_run_page_json
from explorer.presentation.spreadsheet import format_csv
from explorer.services.overview.queries import get_run_page
from explorer.services.overview.requests import add_requests
from explorer.services.overview.sync import IndexSnapshot

_Objects = Sequence[Mapping[str, Any]]
_RUNS_PER_QUERY = 50_000
_RUNS_PER_CHUNK = 100


class TableExport(NamedTuple):
    columns: Sequence[str]
    iterate_chunks: Callable[[], Iterable[_Objects]]  # of JSON objects; it is called twice
    # Adds the columns that are too slow to load twice.
    complete_chunk: Callable[[_Objects, Masker], _Objects] = lambda objects, _: objects

    @classmethod
    def from_objects(cls, columns: Sequence[str], objects: _Objects) -> "TableExport":
        return cls(columns, lambda: [objects])


def create_run_export(
    snapshot: IndexSnapshot, overview_filter: OverviewFilter, sort: RunSort, *, is_descending: bool
) -> TableExport:
    """Returns all of the selected runs, which are loaded in bounded pages when it is written."""

    def iterate_chunks() -> Iterator[_Objects]:
        for offset in count(0, _RUNS_PER_QUERY):
            page = get_run_page(
                snapshot,
                overview_filter,
                sort,
                is_descending=is_descending,
                offset=offset,
                limit=_RUNS_PER_QUERY,
            )
            for start in range(0, len(page.runs), _RUNS_PER_CHUNK):
                runs = page.runs[start : start + _RUNS_PER_CHUNK]
                yield build_run_page_json(replace(page, runs=runs), snapshot.now)
            if offset + _RUNS_PER_QUERY >= page.total_count:
                return

    return TableExport(RUN_CSV_COLUMNS, iterate_chunks, partial(add_requests, snapshot.session))


def write_csv(table: TableExport, path: Path, masker: Masker) -> None:
    """Replaces `path`. The byte order mark makes Excel read the file as UTF-8."""
    currencies: set[str] = set()
    row_count = written_count = 0
    for objects in table.iterate_chunks():  # the header needs every currency
        run_checkpoint()
        currencies.update(currency for entry in objects for currency in entry.get("cost", ()))
        row_count += len(objects)
    header = format_csv(table.columns, [], masker, currencies)
    with (
        replace_file_atomically(path) as temporary_path,
        temporary_path.open(
            "w", encoding="utf-8-sig", errors="backslashreplace", newline=""
        ) as file,
    ):
        file.write(header)
        for objects in table.iterate_chunks():
            run_checkpoint()
            report_progress("Exporting", written_count, row_count)
            text = format_csv(
                table.columns, table.complete_chunk(objects, masker), masker, currencies
            )
            file.write(text.removeprefix(header))
            written_count += len(objects)
