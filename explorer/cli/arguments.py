"""Parses the command-line arguments, and defines the options that the commands share."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from explorer import __version__
from explorer.cli.commands import COMMANDS, Command
from explorer.cli.examples import format_examples
from explorer.cli.option_checks import find_option_errors
from explorer.common.text import escape_control_characters

_SOURCE_HELP = (
    "a database URL, the path of a run file or of an MJ .env, or a saved connection's name "
    "(default: $RUN_EXPLORER_DB, else the demo)"
)


class _ArgumentParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        return super().format_help() + format_examples(self.prog.partition(" ")[2])

    def error(self, message: str) -> NoReturn:
        """Exits with status 2. Masks any URL in `message`, because it may contain a password."""
        message = re.sub(r"\w+://.*", "<URL>", message, flags=re.DOTALL)
        self.exit(
            2, f"{self.prog}: {escape_control_characters(message)}. See {self.prog} --help.\n"
        )


class _CommandParser(_ArgumentParser):
    """Adds its arguments when it parses, so that only the chosen command's are built."""

    def __init__(self, command: Command, **options: Any) -> None:
        super().__init__(description=command.summary, **options)
        self._command = command

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        command = self._command
        for operand, help_text in command.operands.items():
            self.add_argument(operand, metavar=operand.upper(), help=help_text)
        if command.has_source:
            _add_source_options(self, default=argparse.SUPPRESS)
        _add_verbose_option(self, default=argparse.SUPPRESS)
        if command.has_output:
            self.add_argument("--json", action="store_true", help="print JSON")
            self.add_argument("--utc", action="store_true", help="show times in UTC")
            self.add_argument("--unmasked", action="store_true", help="do not mask secrets")
        command.add_options(self)
        return super().parse_known_args(args, namespace)


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parses `argv`, or `sys.argv` if it is None. `command` is None for the window."""
    parser = _ArgumentParser(
        prog="run-explorer",
        description="Shows what a MemberJunction agent or workflow run did. "
        "Without a command, opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _add_source_options(parser, default=None)
    _add_verbose_option(parser, default=False)
    parser.add_argument(
        "--run", dest="open_id", metavar="ID", help="open the window on this run, step or task"
    )
    parser.set_defaults(unmasked=False)
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", parser_class=_CommandParser
    )
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary, command=command)
    arguments = parser.parse_args(argv)
    for message in find_option_errors(arguments):
        parser.error(message)
    arguments.db = arguments.db or os.environ.get("RUN_EXPLORER_DB") or None
    return arguments


def _add_source_options(parser: argparse.ArgumentParser, default: Any) -> None:
    parser.add_argument("--db", metavar="SOURCE", default=default, help=_SOURCE_HELP)
    parser.add_argument("--schema", metavar="NAME", default=default, help="default: __mj")


def _add_verbose_option(parser: argparse.ArgumentParser, default: Any) -> None:
    parser.add_argument(
        "--verbose", action="store_true", default=default, help="write the log to standard error"
    )
