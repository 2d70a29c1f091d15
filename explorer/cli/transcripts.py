"""The `transcript` and `prompt-diff` commands."""

import sys
from argparse import Namespace

from explorer.cli.masked_output import print_masked_count, write_masked_chunks
from explorer.cli.terminal import (
    open_cli_session,
    print_json,
    print_note,
    print_table,
    select_format,
)
from explorer.presentation import prompt_output
from explorer.presentation.transcript_formats import get_transcript_format
from explorer.services import prompts, transcript_exports
from explorer.services.trees import TreeScope, load_tree


def run_transcript_command(arguments: Namespace) -> None:
    if arguments.context:
        _run_context_command(arguments)
        return
    format_name = select_format(arguments, get_transcript_format)
    with open_cli_session(arguments) as session:
        tree, node = load_tree(session, arguments.run, TreeScope.NEAREST_ROOT)
        options = transcript_exports.ExportOptions(
            format_name, arguments.conversation, arguments.utc
        )
        root = tree.get_nearest_root(node)
        if arguments.output:  # with the session open, so that its file is refused as the output
            transcript_exports.export_transcript(session, tree, root, options, arguments.output)
        else:
            write_masked_chunks(transcript_exports.render_transcript(session, tree, root, options))
        print_masked_count(session.masker.masked_count)


def run_prompt_diff_command(arguments: Namespace) -> None:
    with open_cli_session(arguments) as session:
        diff = prompts.diff_prompts_by_id(session, arguments.id, arguments.against)
    if arguments.json:
        print_json(prompt_output.build_prompt_diff_json(diff))
    else:
        sys.stdout.writelines(
            prompt_output.render_prompt_diff(diff, shows_state=arguments.state, utc=arguments.utc)
        )


def _run_context_command(arguments: Namespace) -> None:
    with open_cli_session(arguments, collects_redacted_calls=False) as session:
        tree, node = load_tree(session, arguments.run, TreeScope.NEAREST_ROOT)
        nodes = prompts.list_own_prompts(tree, tree.get_nearest_root(node))
        contexts = list(prompts.load_turn_contexts(session, tree, nodes))
    if arguments.json:
        print_json({"turns": list(map(prompt_output.build_context_json, contexts))})
    elif contexts:
        headings = prompt_output.CONTEXT_HEADINGS
        rows = list(map(prompt_output.build_context_row, contexts))
        print_table(headings, rows, range(2, len(headings)))
        print_note(prompt_output.CONTEXT_ESTIMATE_NOTE)
    else:
        print("The run has no model calls of its own.")
