"""The options of the commands that query across runs, and the filter that they describe."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from explorer.domain.finding_codes import INDEXED_CODES, FindingCode
from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.periods import parse_period
from explorer.domain.status import Status

_FILTER_FIELDS = [field.name for field in fields(OverviewFilter) if field.name != "period"]
_FLAGS = {
    "--has-failures": ("has_failures", "the run or a node inside it failed"),
    "--waiting": ("is_waiting", "the run or a node inside it is waiting"),
    "--stalled": ("is_stalled", "the run or a node inside it has stalled"),
    "--unpriced": ("has_unpriced_calls", "a model call has no price"),
}


def add_filter_options(parser: ArgumentParser) -> None:
    """Adds the period and the filters, which `parse_filter` reads."""
    group = parser.add_argument_group(
        "filters",
        "TIME is an ISO date or time, or an age such as 7d or 12h. NAME is in any letter case.",
    )
    group.add_argument("--since", metavar="TIME", help="inclusive; default: 7 days before --until")
    group.add_argument("--until", metavar="TIME", help="exclusive; default: now")
    for dimension in Dimension:
        group.add_argument(f"--{dimension}", metavar="NAME")
    statuses = [status.value for status in Status]
    group.add_argument("--status", type=str.lower, choices=statuses, help="of the run itself")
    group.add_argument("--failure", dest="failure_group", metavar="KEY", help="from `failures`")
    codes = [code.value for code in INDEXED_CODES]
    group.add_argument("--finding", type=str.lower, choices=codes, help="a code from `diagnose`")
    for flag, (field_name, help_text) in _FLAGS.items():
        group.add_argument(flag, dest=field_name, action="store_true", help=help_text)


def has_filter_options(arguments: Namespace) -> bool:
    names = ("since", "until", *_FILTER_FIELDS)
    return any(getattr(arguments, name) not in (None, False) for name in names)


def parse_filter(arguments: Namespace) -> OverviewFilter:
    """Raises `ExplorerError` if the period is invalid."""
    now = datetime.now(UTC)
    period = parse_period(arguments.since, arguments.until, utc=arguments.utc, now=now)
    values: dict[str, Any] = {name: getattr(arguments, name) for name in _FILTER_FIELDS}
    values["status"] = arguments.status and Status(arguments.status)
    values["finding"] = arguments.finding and FindingCode(arguments.finding)
    return OverviewFilter(period, **values)
