"""The output of the `stats` command."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.overview.filters import NO_NAME, Dimension
from explorer.domain.overview.periods import Interval, Period
from explorer.domain.overview.results import Breakdown, Statistics, TimeSeries
from explorer.domain.spend import Spend
from explorer.presentation import formatting
from explorer.presentation.node_json import (
    build_spend_json,
    convert_to_milliseconds,
)

GroupKey = str | date | datetime | None
UNLINKED_LABEL = "Not linked to a run"
UNPRICED_LABEL = "Unpriced"
TOKENS_LABEL = "Uncached tokens"
STATISTICS_CSV_COLUMNS = (
    "key", "run_count", "failed_run_count", "failure_count", "call_count", "failed_call_count",
    "unpriced_call_count", "cost", "cost_is_partial", "input_tokens", "output_tokens",
    "cache_read_tokens", "cache_write_tokens", "duration_p50_ms", "duration_p95_ms",
)  # fmt: skip
CALL_DIMENSIONS = (Dimension.MODEL, Dimension.PROMPT, Dimension.ACTION)


def format_group_name(key: str | None, dimension: Dimension) -> str:
    """Returns the label of the group `key`, also for calls without a run and for `NO_NAME`."""
    if key is None:
        return UNLINKED_LABEL
    return f"No {dimension}" if key == NO_NAME else format_single_line(key)


def format_period(period: Period, *, utc: bool) -> str:
    bounds = (period.since, period.until)
    return " to ".join(formatting.format_timestamp(bound, utc=utc, brief=True) for bound in bounds)


def format_rate(rate: float | None) -> str:
    """Returns `rate` as a percentage that is 0 or 100 only if it is exactly so."""
    if rate is None:
        return ""
    return f"{rate if rate in (0, 1) else min(max(rate, 0.001), 0.999):.1%}"


def get_time_groups(series: TimeSeries, *, utc: bool) -> dict[GroupKey, Statistics]:
    """Returns each bucket's total, by its date if it is a day and else by its start."""
    starts = (
        formatting.convert_to_time_zone(item.period.since, utc=utc) for item in series.buckets
    )
    return {
        start.date() if series.interval is Interval.DAY else start: bucket.total
        for start, bucket in zip(starts, series.buckets, strict=True)
    }


def build_period_json(period: Period) -> dict[str, Any]:
    return {"since": period.since, "until": period.until}


def build_grouped_statistics_json(
    total: Statistics, groups: Mapping[GroupKey, Statistics], breakdown: Breakdown
) -> dict[str, Any]:
    return {
        "total": build_statistics_json(None, total),
        "groups": [build_statistics_json(*group) for group in groups.items()],
        "unpriced": build_spend_json(breakdown.unpriced),
        "unlinked": build_spend_json(breakdown.unlinked),
    }


def build_statistics_json(key: GroupKey, statistics: Statistics) -> dict[str, Any]:
    return {
        "key": key,
        "run_count": statistics.run_count,
        "failed_run_count": statistics.failed_run_count,
        "failure_count": statistics.failure_count,
        **build_spend_json(statistics.spend),
        "call_count": statistics.call_count,
        "failed_call_count": statistics.failed_call_count,
        "duration_p50_ms": convert_to_milliseconds(statistics.duration_p50),
        "duration_p95_ms": convert_to_milliseconds(statistics.duration_p95),
    }


def format_statistics_table(
    heading: str, groups: Mapping[Any, Statistics], total: Statistics
) -> tuple[list[str], list[list[str]]]:
    """Returns the headings and rows. `heading` is a `Dimension`, "day" or "hour".

    The last row is `total`, unless it counts other calls than the groups do.
    """
    is_by_call = heading in CALL_DIMENSIONS

    def format_label(key: GroupKey) -> str:
        if isinstance(key, date):
            return f"{key:%Y-%m-%d %H:%M %Z}" if isinstance(key, datetime) else str(key)
        return format_group_name(key, Dimension(heading))

    def format_row(label: str, statistics: Statistics) -> list[str]:
        rate = statistics.call_failure_rate if is_by_call else statistics.run_failure_rate
        durations = (statistics.duration_p50, statistics.duration_p95)
        has_durations = not (is_by_call and statistics is total)  # those of `total` are of runs
        return [
            label,
            f"{statistics.run_count:,}",
            f"{statistics.call_count:,}",
            format_rate(rate),
            formatting.format_tokens(statistics.spend),
            format_single_line(formatting.format_cost(statistics.spend)),
            *(
                formatting.format_timedelta(value) if has_durations and value is not None else ""
                for value in durations
            ),
        ]

    subject = "Call" if is_by_call else "Run"
    headings = [heading.capitalize(), "Runs", "Calls", f"% {subject.lower()}s failed"]
    headings += [TOKENS_LABEL, "Cost", f"{subject} p50", f"{subject} p95"]
    rows = [format_row(format_label(key), statistics) for key, statistics in groups.items()]
    return headings, rows if heading == Dimension.ACTION else [*rows, format_row("Total", total)]


def format_exceptional_calls(unpriced: Spend, unlinked: Spend) -> list[str]:
    """Returns a line for each kind of call that exists."""
    lines = []
    if unpriced.call_count:
        call_count = format_count(unpriced.call_count, "model call")
        lines.append(f"{UNPRICED_LABEL}: {call_count}, missing from the cost")
    if unlinked.call_count:
        parts = (format_count(unlinked.call_count, "model call"), formatting.format_cost(unlinked))
        summary = format_single_line(", cost ".join(filter(None, parts)))
        lines.append(f"{UNLINKED_LABEL}: {summary}, included in the total")
    return lines
