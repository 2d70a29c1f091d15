"""The `baselines` command."""

from argparse import Namespace

from explorer.cli.terminal import open_cli_session, print_json, print_table
from explorer.common.text import format_single_line
from explorer.presentation import run_list_output
from explorer.services.comparison import list_baseline_candidates
from explorer.services.runs import find_last_successful_run, load_run_timings
from explorer.services.trees import TreeScope, load_tree


def run_baselines_command(arguments: Namespace) -> None:
    with open_cli_session(arguments, collects_redacted_calls=False) as session:
        tree = load_tree(session, arguments.run, TreeScope.NEAREST_ROOT).tree
        entries = list_baseline_candidates(session, session, tree)
        last_success = find_last_successful_run(session, tree)
        timings = {} if arguments.json else load_run_timings(session, entries)
    success_id = last_success and last_success.node.id
    if arguments.json:
        runs = run_list_output.build_run_list_json(entries, {})
        print_json({"last_successful": success_id, "runs": runs})
        return
    headings, numeric_columns = run_list_output.get_run_list_headings(has_totals=False)
    rows = run_list_output.format_run_list_rows(entries, {}, timings, utc=arguments.utc)
    print_table(headings, rows, numeric_columns)
    if success_id:
        print(f"\nLast successful run: run-explorer compare {success_id} {tree.root.id}")
    else:
        print(f"\nNo earlier run succeeded in {format_single_line(session.title)}.")
