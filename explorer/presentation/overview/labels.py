"""The Overview's short texts: totals, their changes, times and filters."""

from dataclasses import fields
from datetime import UTC, datetime, time
from enum import Enum
from typing import NamedTuple

from explorer.common.text import format_count, format_single_line
from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.periods import HOUR, Period
from explorer.domain.overview.results import Statistics, Totals
from explorer.presentation import formatting
from explorer.presentation.overview.statistics_output import format_group_name, format_rate

FLAG_LABELS = {
    "has_failures": "Has failures",
    "is_waiting": "Waiting",
    "is_stalled": "Stalled",
    "has_unpriced_calls": "Unpriced calls",
}


class Metric(Enum):
    """Each value is a title."""

    COST = "Cost"
    RUNS = "Runs"
    FAILURES = "Failures"
    DURATION = "Duration p95"


class Change(NamedTuple):
    text: str
    sign: int  # 1 for an increase, -1 for a decrease, else 0
    explanation: str


def get_metric_value(statistics: Statistics, metric: Metric, currency: str) -> float | None:
    """Returns a count, the cost in `currency`, or seconds. None if it is unknown."""
    match metric:
        case Metric.COST:
            spend = statistics.spend
            return None if spend.is_cost_unknown else float(spend.cost.get(currency, 0))
        case Metric.RUNS:
            return statistics.run_count
        case Metric.FAILURES:
            return statistics.failure_count
    return None if statistics.duration_p95 is None else statistics.duration_p95.total_seconds()


def format_metric(statistics: Statistics, metric: Metric) -> str:
    match metric:
        case Metric.COST:
            return format_single_line(
                formatting.format_cost(statistics.spend, brief=True) or "none"
            )
        case Metric.RUNS:
            return f"{statistics.run_count:,}"
        case Metric.FAILURES:
            return f"{statistics.failure_count:,}"
    if statistics.duration_p95 is None:
        return formatting.UNKNOWN if statistics.run_count else "none"
    return formatting.format_timedelta(statistics.duration_p95)


def format_metric_detail(totals: Totals, metric: Metric) -> str:
    """Returns the secondary number that is displayed with the total of `metric`."""
    current, previous = totals.current, totals.previous
    match metric:
        case Metric.COST:
            unpriced_count = current.spend.unpriced_call_count
            text = format_count(current.call_count, "call")
            return f"{text}, {unpriced_count:,} unpriced" if unpriced_count else text
        case Metric.RUNS:
            rate = current.run_failure_rate
            previous_rate = previous.run_failure_rate if previous and totals.is_complete else None
            if rate is None or previous_rate is None or abs(rate - previous_rate) < 0.0005:
                return "no runs" if rate is None else f"{format_rate(rate)} failed"
            arrow = "▲" if rate > previous_rate else "▼"
            return f"{format_rate(rate)} failed {arrow} {abs(rate - previous_rate) * 100:.1f} pt"
        case Metric.FAILURES:
            return "Show their runs"
    median = current.duration_p50
    return "no p50" if median is None else f"p50 {formatting.format_timedelta(median)}"


def format_relative_change(current: float, previous: float) -> tuple[str, int]:
    """Returns text such as "▲ 12%", and the sign of the change."""
    if current == previous:
        return "no change", 0
    if previous <= 0:
        return "▲ from 0", 1
    ratio = current / previous - 1
    if abs(ratio) < 0.005:
        return "within 1%", 0
    if ratio > 0:
        return f"▲ {ratio + 1:,.0f}×" if ratio >= 9 else f"▲ {ratio:.0%}", 1
    return f"▼ {min(-ratio, 0.99) if current else 1:.0%}", -1  # only 0 is 100% less


def describe_change(totals: Totals, metric: Metric, currency: str) -> Change:
    """Compares `metric` with the previous period. A cost is compared in `currency` only."""
    if not totals.is_complete:
        return Change("incomplete", 0, "Part of this period is not indexed yet.")
    if totals.previous is None:
        return Change("", 0, "The previous period is not indexed yet.")
    periods = {"This period": totals.current, "The period before": totals.previous}
    explanation = "\n".join(
        f"{label}: {formatting.format_cost_with_reasons(statistics.spend) or 'none'}"
        if metric is Metric.COST
        else f"{label}: {format_metric(statistics, metric)}"
        for label, statistics in periods.items()
    )
    current, previous = (get_metric_value(entry, metric, currency) for entry in periods.values())
    if current is None or previous is None or not (current or previous):
        return Change("", 0, explanation)
    if previous <= 0:
        return Change("none in the period before", 0, explanation)
    text, sign = format_relative_change(current, previous)
    if metric is Metric.COST:
        spends = [statistics.spend for statistics in periods.values()]
        if any(spend.cost.keys() - {currency} for spend in spends):
            text += f" in {format_single_line(currency, 20)}"
        if any(spend.is_partial for spend in spends):
            return Change(f"{text} in known cost", sign, explanation)
    return Change(f"{text} vs period before" if sign else text, sign, explanation)


def describe_criteria(criteria: OverviewFilter, failure_message: str) -> dict[str, str]:
    """Returns a label for each field of `criteria` that is set, apart from the period."""
    labels = {}
    for field in fields(criteria):
        name, value = field.name, getattr(criteria, field.name)
        if name == "period" or value == field.default:
            continue
        if name in FLAG_LABELS:
            labels[name] = FLAG_LABELS[name]
        elif name == "failure_group":
            labels[name] = f"Failure: {failure_message or value}"
        elif name in list(Dimension):
            labels[name] = f"{name.capitalize()}: {format_group_name(value, Dimension(name))}"
        else:
            labels[name] = f"{name}: {value}".replace("_", " ").capitalize()
    return labels


def format_short_time(timestamp: datetime, *, utc: bool, has_seconds: bool = False) -> str:
    """Returns text such as "Mon Nov 2, 09:30". A time over 300 days from now includes its year."""
    local_time = formatting.convert_to_time_zone(timestamp, utc=utc)
    if abs(datetime.now(UTC) - timestamp).days > 300:
        return f"{local_time:%Y-%m-%d %H:%M}"
    seconds = f":{local_time:%S}" if has_seconds else ""
    return f"{local_time:%a %b} {local_time.day}, {local_time:%H:%M}{seconds}"


def format_sync_time(timestamp: datetime, *, utc: bool) -> str:
    return f"{formatting.convert_to_time_zone(timestamp, utc=utc):%H:%M}"


def format_bucket(bucket: Period, selected_part: Period, *, utc: bool) -> str:
    """Returns the day of `bucket`, and the times of `selected_part` unless it is the whole day."""
    since, until = (
        formatting.convert_to_time_zone(bound, utc=utc)
        for bound in (selected_part.since, selected_part.until)
    )
    day = f"{since:%a, %b} {since.day}, {since.year}"
    if bucket.duration > HOUR and bucket == selected_part:
        return day
    return f"{day}, {since:%H:%M} to {'24:00' if until.time() == time() else f'{until:%H:%M}'}"
