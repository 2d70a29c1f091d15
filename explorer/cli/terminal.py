"""Shared by the text commands: opens the session, and prints JSON, CSV, tables and notes."""

import getpass
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from explorer.cli.masked_output import get_terminal_masker, print_masked_count, write_masked_chunks
from explorer.common.text import escape_control_characters
from explorer.domain.source import PasswordRequiredError
from explorer.payloads.values import dump_json, reformat_json
from explorer.services.connections import resolve_source_or_demo
from explorer.services.session import Session, open_session

_MAX_COLUMN_WIDTH = 120


@contextmanager
def open_cli_session(
    arguments: Namespace, *, collects_redacted_calls: bool = True
) -> Iterator[Session]:
    """Opens the source that `arguments` names, or the demo, and closes it on exit.

    It has the terminal's masker. Without `collects_redacted_calls`, that uses patterns only.
    """
    if arguments.db is None and sys.stderr.isatty():
        print_note("This is the demo. Name your database with --db or RUN_EXPLORER_DB.")
    try:
        session = open_session(resolve_source_or_demo(arguments.db, arguments.schema))
    except PasswordRequiredError as error:
        if not sys.stdin.isatty():
            raise
        password = getpass.getpass(f"Password for {error.source.title}: ")
        session = open_session(error.source.with_password(password))
    session = session.with_masking(get_terminal_masker())
    session.collects_redacted_calls &= collects_redacted_calls
    with closing(session):
        for notice in session.notices:
            print_note(notice)
        yield session


def select_format(arguments: Namespace, get_format_for_path: Callable[[Path], str]) -> str:
    """Returns the format that `--format`, `--json` or the extension of `--output` selects."""
    if arguments.format or arguments.json:
        return str(arguments.format or "json")
    return get_format_for_path(arguments.output) if arguments.output else "text"


def print_note(text: str) -> None:
    print(f"Note: {escape_control_characters(text)}", file=sys.stderr)


def print_json(value: object) -> None:
    """Prints `value` masked. An object with masked values gains `masked_count`."""
    masker = get_terminal_masker()
    text = masker.mask_text(dump_json(value))
    masked_count = len(masker.list_issued_numbers(text))
    if masked_count and isinstance(value, dict):
        text = f'{text[:-1]},"masked_count":{masked_count}}}'
    write_masked_chunks([reformat_json(text, 2) if sys.stdout.isatty() else text, "\n"])
    print_masked_count(masked_count)


def print_csv(columns: Sequence[str], objects: Sequence[Mapping[str, Any]]) -> None:
    from explorer.presentation.spreadsheet import format_csv  # only `--csv` waits for it

    print(format_csv(columns, objects, get_terminal_masker()), end="")


def print_table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], numeric_columns: Sequence[int] = ()
) -> None:
    """Prints `rows` of escaped cells, right-aligning the column indexes in `numeric_columns`."""
    masker, lines = get_terminal_masker(), [headings, *rows]
    if masker.may_mask("\n".join(map("\n".join, rows))):  # before the widths are measured
        lines = [[masker.mask_text(cell) for cell in line] for line in lines]
    widths = [min(max(map(len, column)), _MAX_COLUMN_WIDTH) for column in zip(*lines, strict=True)]
    line_format = "  ".join(
        f"%{'' if index in numeric_columns else '-'}{width}s" for index, width in enumerate(widths)
    )
    print("\n".join([(line_format % tuple(line)).rstrip() for line in lines]))
