"""The `diff` command."""

from argparse import Namespace

from explorer.cli.masked_output import print_masked_count, write_masked_chunks
from explorer.cli.terminal import open_cli_session, print_note, select_format
from explorer.payloads.ignore_rules import IgnoreRules
from explorer.payloads.sides import PayloadPair
from explorer.presentation.exports import get_format_for_path, stream_export
from explorer.services.masking import mask_payload_pair
from explorer.services.payloads import export_diff, load_diff_pair


def run_diff_command(arguments: Namespace) -> None:
    format_name = select_format(arguments, get_format_for_path)
    ignore_rules = IgnoreRules(tuple(arguments.ignore), arguments.ignore_order)
    with open_cli_session(arguments) as session:
        pair, notes = load_diff_pair(
            session,
            arguments.id,
            arguments.against,
            ignore_rules,
            use_inputs=arguments.inputs,
            recover=arguments.recover,
        )
        for note in notes:
            print_note(note)
        if arguments.recover and not _involves_iteration(pair):
            # Not an error: a script may pass the option for every node of a tree.
            print_note("--recover has no effect: only an iteration's payload is omitted.")
        if arguments.output:  # with the session open, so that its file is refused as the output
            print_masked_count(
                export_diff(pair, format_name, arguments.output, masker=session.masker)
            )
        else:
            write_masked_chunks(stream_export(mask_payload_pair(pair, session.masker), format_name))


def _involves_iteration(pair: PayloadPair) -> bool:
    node_ids = (pair.node_id, pair.baseline.node_id if pair.baseline else "")
    return any(":" in node_id for node_id in node_ids)  # TASK_ID:INDEX
