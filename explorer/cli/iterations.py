"""The `iterations` command."""

from argparse import Namespace

from explorer.analysis.loops import iterations
from explorer.analysis.loops.error_groups import group_errors
from explorer.cli.terminal import open_cli_session, print_csv, print_json, print_note, print_table
from explorer.common.text import format_count, format_single_line
from explorer.domain.iteration_numbers import get_iteration_number
from explorer.presentation import iteration_output
from explorer.services.iterations import find_loop, load_iteration_previews
from explorer.services.trees import TreeScope, load_tree

_SORT_KEYS = {"duration": iterations.get_duration_sort_key, "cost": iterations.get_cost_sort_key}


def run_iterations_command(arguments: Namespace) -> None:
    sort_key = _SORT_KEYS.get(arguments.sort)
    query = iterations.IterationQuery(sort_key, bool(sort_key), arguments.failed)
    with open_cli_session(arguments) as session:
        tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT)
        loop = find_loop(tree, node)
        table = iterations.build_iteration_table(tree, loop, query)
        previews = [
            (get_iteration_number(tree, loop, preview.node), preview)
            for preview in load_iteration_previews(session, tree, loop, table.rows)
        ]
        # A fingerprint replaces parts of the text, after which a secret would match no rule.
        errors = [node.error for node in tree.get_iterations(loop) if node.error]
        mask_text = session.masker.mask_text
        error_groups = group_errors(list(map(mask_text, errors)))
    if arguments.json or arguments.csv:
        objects = [iteration_output.build_iteration_json(tree, *item) for item in previews]
        if arguments.csv:
            print_csv(iteration_output.ITERATION_CSV_COLUMNS, objects)
            return
        groups = [{"message": text, "count": count} for text, count in error_groups.most_common]
        document = {"loop": loop.id, "iterations": objects, "error_groups": groups}
        print_json(document | {"error_group_count": error_groups.group_count})
        return
    rows = [iteration_output.format_iteration_row(tree, *item, mask_text) for item in previews]
    print_table(iteration_output.ITERATION_HEADINGS, rows, iteration_output.NUMERIC_COLUMNS)
    if error_groups.group_count:
        print(f"\n{format_count(error_groups.group_count, 'error group')}:")
        for text, count in error_groups.most_common:
            print(f"{count:7,}  {format_single_line(text)}")
    if not tree.get_iterations(loop):
        print_note("No iterations of this loop are recorded.")
