"""Finds the options that would have no effect in the given combination."""

from argparse import Namespace
from collections.abc import Iterator

_VALUE_OPTIONS = {"db": "--db", "schema": "--schema", "against": "--against", "open_id": "--run"}


def find_option_errors(arguments: Namespace) -> Iterator[str]:
    """Yields a message that names each option of `arguments` that would be ignored."""
    command = arguments.command
    for name, option in _VALUE_OPTIONS.items():
        if getattr(arguments, name, None) == "":
            yield f"{option} needs a value that is not empty"
    if command and arguments.open_id:
        yield f"--run opens the window, so it has no effect with the {command} command"
    if command in ("install-desktop", "clear-index") and (arguments.db or arguments.schema):
        yield f"{'--db' if arguments.db else '--schema'} has no effect with {command}"
    if getattr(arguments, "csv", False) and arguments.json:
        yield "--csv has no effect with --json"
    if command == "report" and arguments.json and arguments.output:
        yield "--json has no effect with --output"
    if command == "diff" and arguments.inputs and not arguments.against:
        yield "--inputs has no effect without --against"
    if getattr(arguments, "format", None) not in (None, "json") and arguments.json:
        yield f"--json has no effect with --format {arguments.format}"
    if command == "transcript" and arguments.context:
        for name in ("output", "format", "conversation"):
            if getattr(arguments, name):
                yield f"--{name} has no effect with --context"
