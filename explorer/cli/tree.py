"""The `tree` command."""

import sys
from argparse import Namespace

from explorer.cli.terminal import open_cli_session, print_json, print_note, print_table
from explorer.domain.change_counts import NodeChangeCounts
from explorer.domain.tree import MAX_DEPTH
from explorer.presentation import tree_output
from explorer.services.masking import collect_redacted_calls
from explorer.services.trees import TreeScope, list_subtree, load_tree

# The bytes of large step data that are searched for notes, unless `--all-notes` is given.
NOTE_BYTE_BUDGET = 8_000_000


def run_tree_command(arguments: Namespace) -> None:
    budget = None if arguments.all_notes else NOTE_BYTE_BUDGET
    counts: dict[str, NodeChangeCounts] = {}
    with open_cli_session(arguments, collects_redacted_calls=False) as session:
        tree, node = load_tree(
            session, arguments.id, TreeScope.NEAREST_ROOT, note_byte_budget=budget
        )
        nodes = list_subtree(tree, node, failures_only=arguments.failed)
        if any(node.error for _, node in nodes):  # an error can quote a redacted parameter
            collect_redacted_calls(session.with_masking(session.masker), node.id)
        # Each option imports its own modules, so that a plain `tree` does not wait for them.
        if arguments.filter is not None:
            from explorer.presentation.tree_filter import find_matching_nodes

            matching_ids = {match.id for match in find_matching_nodes(tree, arguments.filter)}
            nodes = tree_output.select_nodes(nodes, matching_ids)
        if arguments.critical_path:
            from explorer.services.workflows import load_critical_path

            nodes = tree_output.select_nodes(nodes, load_critical_path(session, tree))
        if arguments.changes:
            from explorer.services.tracing import count_node_changes

            results = count_node_changes(session, tree, [node for _, node in nodes])
            counts = {result.node.id: result for result in results}
    if notice := tree_output.format_unchecked_notice(nodes):
        print_note(f"{notice} Add --all-notes.")
    if arguments.json:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 3 * MAX_DEPTH))  # two levels per node
        print_json(tree_output.build_tree_json(tree, nodes, counts))
        return
    rows = tree_output.format_tree_rows(tree, nodes, counts, session.masker.mask_text)
    print_table(tree_output.TREE_HEADINGS, rows, tree_output.TREE_NUMERIC_COLUMNS)
    if notice := tree_output.format_partial_cost_notice(tree, node):
        print_note(notice)
