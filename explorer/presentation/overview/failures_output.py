"""The output of the `failures` command."""

from collections.abc import Iterable
from typing import Any

from explorer.common.text import format_single_line
from explorer.domain.overview.results import RISING_BASELINE_DAY_COUNT, FailureGroup
from explorer.presentation import formatting
from explorer.presentation.formatting import NO_ERROR_LABEL

FAILURE_CSV_COLUMNS = (
    "message", "count", "run_count", "first_seen", "last_seen", "is_new", "agents", "actions",
    "example", "runs", "is_rising", "is_ongoing",
)  # fmt: skip
_MAX_LISTED_NAMES = 3


def build_failure_group_json(group: FailureGroup) -> dict[str, Any]:
    return {
        "key": group.key,
        "message": group.message or NO_ERROR_LABEL,
        "example": group.example,
        "count": group.count,
        "run_count": group.run_count,
        "first_seen": group.first_seen,
        "last_seen": group.last_seen,
        "is_new": group.is_new,
        "is_rising": group.is_rising,
        "is_ongoing": group.is_ongoing,
        "recent_count": group.rate and group.rate.recent_count,
        "baseline_count": group.rate and group.rate.baseline_count,
        "trend": [{"since": since, "count": count} for since, count in group.trend.items()],
        "agents": group.agents,
        "actions": group.actions,
        "runs": [run.run_id for run in group.runs],
        "nodes": [run.node_id for run in group.runs],
    }


def format_failure_message(group: FailureGroup) -> str:
    return format_single_line(group.message) or NO_ERROR_LABEL


def format_failure_badge(group: FailureGroup) -> str:
    """Returns "New", "Rising", "New, rising" or ""."""
    labels = ["new"] * bool(group.is_new) + ["rising"] * bool(group.is_rising)
    return ", ".join(labels).capitalize()


def format_failure_rate(group: FailureGroup) -> str:
    """Returns the numbers that decide `is_rising`, or "" if they are unknown."""
    if not group.is_ongoing:
        return "none in the last 24 hours of the period"
    if group.rate is None:
        return ""
    recent_count, daily_count = group.rate.recent_count, group.rate.baseline_daily_count
    return (
        f"{recent_count:,} in the 24 hours to the period's end; "
        f"{daily_count:,.1f} a day in the {RISING_BASELINE_DAY_COUNT} days before"
    )


def format_names(names: Iterable[str]) -> str:
    """Returns the first few of `names`, and the number of the others."""
    names = [format_single_line(name, 60) or formatting.UNKNOWN for name in names]
    other_count = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + f" and {other_count} more" * (other_count > 0)


def format_failure_group(group: FailureGroup, *, utc: bool) -> str:
    """Returns several lines, the first with the count and the message."""
    first_seen, last_seen = (
        formatting.format_timestamp(timestamp, utc=utc, brief=True)
        for timestamp in (group.first_seen, group.last_seen)
    )
    details = {
        "Seen": last_seen if first_seen == last_seen else f"{first_seen} to {last_seen}",
        "Rate": format_failure_rate(group),
        "Agents": format_names(group.agents),
        "Actions": format_names(group.actions),
        "Runs": f"{group.run_count:,} (runs --failure {group.key})",
        "Newest": f"run {group.runs[0].run_id}, node {group.runs[0].node_id}",
    }
    badge = format_failure_badge(group).upper()
    title = "  ".join(filter(None, (f"{group.count:>6,}", badge, format_failure_message(group))))
    lines = (f"{'':8}{label + ':':9}{text}" for label, text in details.items() if text)
    return "\n".join([title, *lines])
