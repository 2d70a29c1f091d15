"""The text commands, with the operands and options of each.

Only the chosen command's function runs, so each imports what no other command needs.
"""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from explorer.presentation.exports import EXPORT_FORMATS

_RUN_HELP = "a run's or workflow's ID"
_NODE_HELP = "a run's, step's or task's ID, or TASK_ID:INDEX for an iteration"
_TEXT_HELP = "literal text, in any letter case"


class Command(NamedTuple):
    summary: str
    operands: dict[str, str]  # name to help text
    add_options: Callable[[ArgumentParser], None] = lambda _: None
    has_source: bool = True  # takes --db and --schema
    has_output: bool = True  # takes --json, --utc and --unmasked


def _add_runs_options(parser: ArgumentParser) -> None:
    from explorer.domain.overview.filters import RunSort

    parser.add_argument("--limit", type=_parse_count, default=50, metavar="N", help="default: 50")
    parser.add_argument("--totals", action="store_true", help="add each run's cost and failures")
    parser.add_argument("--sort", choices=[sort.value for sort in RunSort], help="highest first")
    _add_overview_options(parser)


def _add_stats_options(parser: ArgumentParser) -> None:
    from explorer.domain.overview.filters import Dimension

    dimensions = ["day", "hour", *(dimension.value for dimension in Dimension)]
    parser.add_argument("--by", choices=dimensions, default="day", help="default: day")
    _add_overview_options(parser)


def _add_failures_options(parser: ArgumentParser) -> None:
    parser.add_argument("--limit", type=_parse_count, default=500, metavar="N", help="default: 500")
    _add_overview_options(parser)


def _add_find_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--limit", type=_parse_count, default=500, metavar="N", help="of runs; default: 500"
    )
    _add_overview_options(parser)


def _add_tree_options(parser: ArgumentParser) -> None:
    parser.add_argument("--failed", action="store_true", help="only failures, and their ancestors")
    parser.add_argument("--all-notes", action="store_true", help="check every large step for notes")
    parser.add_argument("--filter", metavar="TEXT", help="only nodes whose row has these words")
    parser.add_argument(
        "--critical-path", action="store_true", help="only nodes that determined the duration"
    )
    parser.add_argument("--changes", action="store_true", help="count each node's payload changes")


def _add_spend_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by", choices=["model", "prompt", "agent"], default="model", help="default: model"
    )
    parser.add_argument("--calls", action="store_true", help="list each group's model calls")
    _add_csv_option(parser)


def _add_iterations_options(parser: ArgumentParser) -> None:
    parser.add_argument("--failed", action="store_true", help="only failed iterations")
    parser.add_argument("--sort", choices=["duration", "cost"], help="highest first")
    _add_csv_option(parser)


def _add_diff_options(parser: ArgumentParser) -> None:
    parser.add_argument("--against", metavar="ID", help="use this node's after as the before")
    parser.add_argument("--inputs", action="store_true", help="with --against, compare the befores")
    parser.add_argument("--recover", action="store_true", help="look elsewhere for an omitted side")
    parser.add_argument(
        "--format", choices=list(EXPORT_FORMATS), help="default: by FILE's extension, else text"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to this file")
    _add_ignore_options(parser)


def _add_search_options(parser: ArgumentParser) -> None:
    parser.add_argument("--regex", action="store_true", help="TEXT is a regular expression")


def _add_compare_options(parser: ArgumentParser) -> None:
    parser.add_argument("--left-db", metavar="SOURCE", help="read LEFT from this source")
    _add_ignore_options(parser)


def _add_transcript_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--conversation", action="store_true", help="include the conversation's other runs"
    )
    parser.add_argument(
        "--context", action="store_true", help="print what filled each turn's context instead"
    )
    parser.add_argument(
        "--format",
        choices=["text", "markdown", "html", "json"],
        help="default: by FILE's extension, else text",
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to this file")


def _add_prompt_diff_options(parser: ArgumentParser) -> None:
    parser.add_argument("--against", metavar="ID", help="compare with this prompt instead")
    parser.add_argument(
        "--state", action="store_true", help="also print the time and payload block"
    )


def _add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write a page (.html) or summary (.md)"
    )


def _add_save_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", required=True)
    parser.add_argument(
        "--structure-only", action="store_true", help="keep only names, statuses, times and costs"
    )


def _add_mcp_options(parser: ArgumentParser) -> None:
    for option in ("--json", "--utc"):
        parser.add_argument(option, action="store_true", help="always in effect for this command")


def _add_overview_options(parser: ArgumentParser) -> None:
    from explorer.cli.overview_options import add_filter_options

    _add_csv_option(parser)
    add_filter_options(parser)


def _add_csv_option(parser: ArgumentParser) -> None:
    parser.add_argument("--csv", action="store_true", help="print the table as CSV")


def _add_ignore_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="POINTER",
        help="ignore this JSON Pointer, in which * matches one key or index; can be repeated",
    )
    parser.add_argument(
        "--ignore-order", action="store_true", help="ignore the order of list items"
    )


def _parse_count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ArgumentTypeError(f"expected an integer from 0 to 999999999, got {text!r}")
    return int(text)


COMMANDS = {
    "runs": Command("list runs and workflows, newest first", {}, _add_runs_options),
    "stats": Command("total the runs, model calls and cost of a period", {}, _add_stats_options),
    "failures": Command("group the failures of a period by cause", {}, _add_failures_options),
    "compare-periods": Command(
        "explain how a period's cost, models and prompts differ from the last",
        {},
        _add_overview_options,
    ),
    "find": Command("find text across runs", {"text": _TEXT_HELP}, _add_find_options),
    "tree": Command("print a run's tree with its costs", {"id": _NODE_HELP}, _add_tree_options),
    "spend": Command("break down a run's cost and tokens", {"id": _NODE_HELP}, _add_spend_options),
    "iterations": Command(
        "list a loop's iterations",
        {"id": "a loop's ID, or that of a run with one loop"},
        _add_iterations_options,
    ),
    "graph": Command("list a workflow's tasks and edges", {"id": _NODE_HELP}),
    "details": Command("print a node's fields, and why it did not run", {"id": _NODE_HELP}),
    "log": Command("print a node's log", {"id": _NODE_HELP}),
    "diff": Command("print or export a node's payload diff", {"id": _NODE_HELP}, _add_diff_options),
    "history": Command(
        "list the nodes that changed a value",
        {"run": _RUN_HELP, "pointer": "a JSON Pointer, such as /order/total"},
    ),
    "search": Command(
        "search a run's payloads, logs and other text",
        {"run": _RUN_HELP, "text": _TEXT_HELP},
        _add_search_options,
    ),
    "baselines": Command("list the runs to compare a run with", {"run": _RUN_HELP}),
    "compare": Command(
        "align two runs", {"left": _RUN_HELP, "right": _RUN_HELP}, _add_compare_options
    ),
    "transcript": Command(
        "print a run's request, turns and answer", {"run": _RUN_HELP}, _add_transcript_options
    ),
    "prompt-diff": Command(
        "print what a turn was sent that the previous was not",
        {"id": _NODE_HELP},
        _add_prompt_diff_options,
    ),
    "diagnose": Command("list a run's findings, and why its tasks wait", {"run": _RUN_HELP}),
    "report": Command(
        "print a run's summary for a ticket", {"run": _NODE_HELP}, _add_report_options
    ),
    "save": Command("write a run to a file of its own", {"run": _RUN_HELP}, _add_save_options),
    "mcp": Command(
        "serve read-only tools to an MCP client, on stdio", {}, _add_mcp_options, has_output=False
    ),
    "clear-index": Command(
        "delete the local index of every database", {}, has_source=False, has_output=False
    ),
    "install-desktop": Command(
        "add the app to the Linux desktop's menu", {}, has_source=False, has_output=False
    ),
}
