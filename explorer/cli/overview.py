"""The index's commands: `stats`, `failures`, `runs` with a filter, and `clear-index`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from explorer.cli.masked_output import get_terminal_masker
from explorer.cli.overview_options import parse_filter
from explorer.cli.progress import run_with_progress_bar
from explorer.cli.terminal import open_cli_session, print_csv, print_json, print_note, print_table
from explorer.common.text import format_count
from explorer.domain.overview.filters import Dimension, OverviewFilter, RunSort
from explorer.domain.overview.results import NEW_FAILURE_LOOKBACK
from explorer.presentation.overview import failures_output, run_table_output, statistics_output
from explorer.services.overview import queries, reports
from explorer.services.overview.requests import add_requests
from explorer.services.overview.sync import IndexSnapshot, clear_index


@contextmanager
def open_synced_index(
    arguments: Namespace, overview_filter: OverviewFilter, lookback: timedelta = timedelta()
) -> Iterator[IndexSnapshot]:
    """Opens the source, and syncs the filter's period and the `lookback` before it."""
    with open_cli_session(arguments) as session:
        snapshot, notes = run_with_progress_bar(
            lambda: reports.load_filter_snapshot(session, overview_filter, lookback)
        )
        for note in notes:
            print_note(note)
        yield snapshot


def run_stats_command(arguments: Namespace) -> None:
    overview_filter, utc = parse_filter(arguments), arguments.utc
    with open_synced_index(arguments, overview_filter) as snapshot:
        report = reports.get_grouped_statistics(snapshot, overview_filter, arguments.by, utc=utc)
    total, groups, breakdown = report
    document = statistics_output.build_grouped_statistics_json(*report)
    if arguments.json:
        print_json(statistics_output.build_period_json(overview_filter.period) | document)
    elif arguments.csv:
        labels = {None: statistics_output.UNLINKED_LABEL}
        objects = [
            entry | {"key": labels.get(entry["key"], entry["key"])} for entry in document["groups"]
        ]
        print_csv(statistics_output.STATISTICS_CSV_COLUMNS, objects)
    else:
        print(statistics_output.format_period(overview_filter.period, utc=utc))
        headings, rows = statistics_output.format_statistics_table(arguments.by, groups, total)
        print_table(headings, rows, range(1, len(headings)))
        if arguments.by != Dimension.ACTION:
            exceptional_calls = (breakdown.unpriced, breakdown.unlinked)
            for line in statistics_output.format_exceptional_calls(*exceptional_calls):
                print(line)


def run_failures_command(arguments: Namespace) -> None:
    overview_filter, utc = parse_filter(arguments), arguments.utc
    with open_synced_index(arguments, overview_filter, NEW_FAILURE_LOOKBACK) as snapshot:
        result = queries.list_failure_groups(
            snapshot, overview_filter, utc=utc, limit=arguments.limit
        )
    objects = list(map(failures_output.build_failure_group_json, result.groups))
    if arguments.json:
        period = statistics_output.build_period_json(overview_filter.period)
        print_json(period | {"groups": objects, "group_count": result.group_count})
    elif arguments.csv:
        print_csv(failures_output.FAILURE_CSV_COLUMNS, objects)
    else:
        period_text = statistics_output.format_period(overview_filter.period, utc=utc)
        print(f"{format_count(result.group_count, 'failure group')} from {period_text}")
        for group in result.groups:
            print(f"\n{failures_output.format_failure_group(group, utc=utc)}")
    _print_limit_note(len(result.groups), result.group_count, "failure group")


def run_filtered_runs_command(arguments: Namespace) -> None:
    overview_filter, sort = parse_filter(arguments), RunSort(arguments.sort or RunSort.STARTED)
    with open_synced_index(arguments, overview_filter) as snapshot:
        page = queries.get_run_page(snapshot, overview_filter, sort, limit=arguments.limit)
        objects = run_table_output.build_run_page_json(page, snapshot.now)
        if arguments.csv:
            objects = add_requests(snapshot.session, objects, get_terminal_masker())
    if arguments.json:
        print_json(objects)
    elif arguments.csv:
        print_csv(run_table_output.RUN_CSV_COLUMNS, objects)
    else:
        print_table(
            run_table_output.RUN_TABLE_HEADINGS,
            [
                run_table_output.format_run_row(run, snapshot.now, utc=arguments.utc)
                for run in page.runs
            ],
            run_table_output.RUN_TABLE_NUMERIC_COLUMNS,
        )
    _print_limit_note(len(page.runs), page.total_count, "run")


def run_clear_index_command(arguments: Namespace) -> None:
    print(f"Deleted the index of every database: {clear_index() / 1e6:,.1f} MB.")


def _print_limit_note(shown_count: int, total_count: int, noun: str) -> None:
    if shown_count < total_count:
        print_note(
            f"Showing {shown_count:,} of {format_count(total_count, noun)}. Raise --limit for more."
        )
