"""The `spend` command."""

from argparse import Namespace

from explorer.analysis.spend_breakdown import SpendDimension, SpendField, sort_entries
from explorer.cli.terminal import open_cli_session, print_csv, print_json, print_note, print_table
from explorer.presentation import spend_output
from explorer.presentation.spend_output import build_spend_entry_json, format_spend_row
from explorer.presentation.tree_output import format_partial_cost_notice
from explorer.services.spend import compute_spend_breakdown
from explorer.services.trees import TreeScope, load_tree


def run_spend_command(arguments: Namespace) -> None:
    with open_cli_session(arguments, collects_redacted_calls=False) as session:
        tree, node = load_tree(session, arguments.id, TreeScope.NEAREST_ROOT)
    breakdown = compute_spend_breakdown(tree, node, SpendDimension(arguments.by))
    root, total = breakdown.subtree_root, breakdown.total
    groups = sort_entries(breakdown.groups, total.spend, SpendField.COST, is_descending=True)
    if root.id != node.id:
        print_note(f"{node.id} has no children, so this is the spend of {root.id}.")
    if arguments.json:
        objects = list(map(build_spend_entry_json, groups))
        for entry, group in zip(objects, groups, strict=True) if arguments.calls else ():
            entry["calls"] = [
                {"node": call.node.id} | build_spend_entry_json(call) for call in group.calls
            ]
        print_json({"node": root.id, "total": build_spend_entry_json(total), "groups": objects})
    elif arguments.csv and arguments.calls:
        objects = [
            {"group": group.name, "node": call.node.id} | build_spend_entry_json(call)
            for group in groups
            for call in group.calls
        ]
        print_csv(("group", "node", *spend_output.SPEND_CSV_COLUMNS), objects)
    elif arguments.csv:
        print_csv(spend_output.SPEND_CSV_COLUMNS, list(map(build_spend_entry_json, groups)))
    else:
        rows = []
        for group in groups:
            rows.append([*format_spend_row(group), ""])
            if arguments.calls:
                rows += [[*format_spend_row(call, 1), call.node.id] for call in group.calls]
        headings = [arguments.by.title(), *spend_output.SPEND_HEADINGS, "ID" * arguments.calls]
        print_table(headings, [*rows, [*format_spend_row(total), ""]], range(1, len(headings) - 1))
    if notice := format_partial_cost_notice(tree, root):
        print_note(notice)
