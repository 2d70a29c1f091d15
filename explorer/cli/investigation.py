"""The commands `compare-periods` and `find`."""

from argparse import Namespace

from explorer.cli.overview import open_synced_index
from explorer.cli.overview_options import parse_filter
from explorer.cli.progress import erase_progress_bar, run_with_progress_bar
from explorer.cli.terminal import print_csv, print_json, print_note, print_table
from explorer.common.text import format_single_line
from explorer.domain.overview.find import FindGap, RunMatch
from explorer.domain.overview.period_comparison import PeriodComparison, RunPair
from explorer.domain.search import SearchQuery
from explorer.presentation.formatting import format_timestamp
from explorer.presentation.overview import find_output
from explorer.presentation.overview import period_comparison_output as comparison_output
from explorer.presentation.overview.statistics_output import build_period_json, format_period
from explorer.services.overview.find import find_runs
from explorer.services.overview.period_comparison import compare_periods


def run_compare_periods_command(arguments: Namespace) -> None:
    overview_filter = parse_filter(arguments)
    with open_synced_index(arguments, overview_filter, overview_filter.period.duration) as snapshot:
        comparison = compare_periods(snapshot, overview_filter)
    if arguments.json:
        print_json(comparison_output.build_comparison_json(comparison))
        return
    if arguments.csv:
        print_csv(comparison_output.CSV_COLUMNS, comparison_output.build_csv_objects(comparison))
    else:
        _print_comparison(comparison, arguments.utc)
    for note in comparison_output.list_notes(comparison):
        print_note(note)


def run_find_command(arguments: Namespace) -> None:
    """Text output is streamed."""
    SearchQuery(arguments.text).compile_pattern()  # raises before the sync
    overview_filter, is_text = parse_filter(arguments), not (arguments.json or arguments.csv)
    matches: list[RunMatch] = []
    gaps: list[FindGap] = []

    def collect_results() -> None:
        session, text = snapshot.session, arguments.text
        for result in find_runs(session, snapshot, overview_filter, text, arguments.limit):
            if isinstance(result, FindGap):
                gaps.append(result)
                continue
            if is_text:
                erase_progress_bar()
                if not matches or matches[-1].run.id != result.run.id:
                    print(find_output.format_run_line(result, utc=arguments.utc))
                print(find_output.format_match_line(result), flush=True)
            matches.append(result)

    with open_synced_index(arguments, overview_filter) as snapshot:
        run_with_progress_bar(collect_results)
    matches.sort(key=lambda match: (match.run.started, match.run.id), reverse=True)
    objects = list(map(find_output.build_match_json, matches))
    if arguments.json:
        results = {"matches": objects, "not_searched": list(map(find_output.build_gap_json, gaps))}
        print_json(build_period_json(overview_filter.period) | results)
        return
    if arguments.csv:
        print_csv(find_output.FIND_CSV_COLUMNS, objects)
    elif not matches:
        print(f"No matches from {format_period(overview_filter.period, utc=arguments.utc)}.")
    for gap in gaps:
        print_note(f"Not searched: {find_output.format_gap(gap)}")


def _print_comparison(comparison: PeriodComparison, utc: bool) -> None:
    for label, period, statistics in (
        ("Now:   ", comparison.period, comparison.current),
        ("Before:", comparison.period.previous, comparison.baseline),
    ):
        print(f"{label} {format_period(period, utc=utc)}, runs: {statistics.run_count:,}")
    print(f"\n{comparison_output.format_cost_summary(comparison)}\n")
    headings, rows = comparison_output.format_cost_table(comparison)
    print_table(headings, rows, range(1, len(headings)))
    if agent := next((agent for agent in comparison.agents if all(agent.typical_runs)), None):
        print(f"\n{format_single_line(agent.agent or '')}")
        _print_compare_command(agent.typical_runs)
    if not comparison.changes:
        print("\nNo change of model or prompt was found.")
    for change in comparison.changes:
        time = format_timestamp(change.timestamp, utc=utc, brief=True)
        summary = comparison_output.format_change(change)
        print(f"\n{time}  {format_single_line(change.agent)}  {summary}")
        for edit in change.edits:
            lines = comparison_output.list_edit_lines(edit, utc=utc)
            print("\n".join(f"  {line}" for line in lines))
        _print_compare_command(change.typical_runs)


def _print_compare_command(runs: RunPair) -> None:
    if all(runs):
        print(f"  Typical runs: run-explorer compare {runs.baseline_id} {runs.current_id}")
