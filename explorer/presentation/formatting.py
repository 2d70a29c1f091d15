"""Formats costs, tokens, durations, timestamps and row notes for every interface."""

from datetime import UTC, datetime, timedelta
from decimal import ROUND_FLOOR, Decimal, localcontext

from explorer.common.text import format_count
from explorer.domain.nodes import WARNING_FLAGS, Node, NodeFlag
from explorer.domain.out_of_range import OutOfRangeTime
from explorer.domain.spend import PartialCostReason, Spend
from explorer.domain.stalls import Stall, StallReason
from explorer.domain.status import UNFINISHED_STATUSES, Status
from explorer.domain.tree import Duration, Tree
from explorer.presentation.flags import get_flag_label

AT_LEAST = "≥ "
AT_LEAST_TEXT = "at least "
UNKNOWN = "unknown"
NO_ERROR_LABEL = "No error was stored"
STALLED = "stalled"
_AGE_UNITS = (timedelta(days=1), timedelta(hours=1), timedelta(minutes=1))
_STALL_EVENTS = {
    StallReason.HEARTBEAT_TIMED_OUT: "last heartbeat",
    StallReason.NO_HEARTBEAT: "no heartbeat since",
    StallReason.CLAIM_EXPIRED: "claim expired",
    StallReason.WORKFLOW_ENDED: "workflow ended",
    StallReason.RUN_ENDED: "run ended",
}
_CURRENCY_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}
_PARTIAL_REASON_TEXTS = {
    PartialCostReason.UNPRICED: "a model call has no price",
    PartialCostReason.NOT_FOUND: "a log that it points at was not found",
    PartialCostReason.NO_POINTER: "a prompt or agent started but points at no log",
    PartialCostReason.RUNNING: "something is still running",
    PartialCostReason.NO_ITERATIONS: "a failed or cancelled loop recorded no iterations",
    PartialCostReason.RETRIED: "a retry left no link to the model calls of earlier attempts",
    PartialCostReason.UNREADABLE: "a task's configuration cannot be read",
}


def format_money(
    amount: Decimal, currency: str, *, exact: bool = False, brief: bool = False
) -> str:
    """Returns `amount` with 4 decimals, or more to give 2 significant digits.

    `exact` never rounds. `brief` gives an amount of 1 or more 2 decimals.
    """
    if exact:
        decimal_places = max(2, -int(amount.normalize().as_tuple().exponent))
    elif brief and abs(amount) >= 1:
        decimal_places = 2
    elif not amount or (exponent := amount.adjusted()) >= -3:
        decimal_places = 4
    else:  # rounds first: 0.0000996 has the digits of 0.00010
        decimal_places = 1 - round(amount, 1 - exponent).adjusted()
    digits = f"{abs(amount):,.{decimal_places}f}"
    text = (
        _CURRENCY_SYMBOLS[currency] + digits
        if currency in _CURRENCY_SYMBOLS
        else f"{digits} {currency}"
    )
    return "−" + text if amount < 0 else text


def format_cost(spend: Spend, *, exact: bool = False, brief: bool = False) -> str:
    """Returns the cost of `spend`: "" if no model was called, "unknown" if no price is known."""
    return _format_cost(spend, AT_LEAST, exact=exact, brief=brief)


def format_cost_with_reasons(spend: Spend) -> str:
    """Returns the unrounded cost of `spend`, followed by the reasons if it is partial."""
    text = _format_cost(spend, AT_LEAST_TEXT, exact=True)
    reasons = "; ".join(list_partial_reasons(spend))
    return f"{text} ({reasons})" if reasons else text


def _format_cost(spend: Spend, partial_prefix: str, *, exact: bool, brief: bool = False) -> str:
    if not spend.is_partial:
        return _format_amounts(spend, exact, brief)
    if spend.is_cost_unknown:
        return UNKNOWN
    with localcontext(rounding=ROUND_FLOOR):  # a lower bound that is rounded up may be false
        return partial_prefix + _format_amounts(spend, exact, brief)


def _format_amounts(spend: Spend, exact: bool, brief: bool) -> str:
    return " + ".join(
        [
            format_money(amount, currency, exact=exact, brief=brief)
            for currency, amount in spend.cost.items()
        ]
    )


def list_partial_reasons(spend: Spend) -> list[str]:
    """Returns one phrase for each reason why `spend` is partial, in a fixed order."""
    if not spend.is_partial:
        return []
    return [
        text for reason, text in _PARTIAL_REASON_TEXTS.items() if reason in spend.partial_reasons
    ]


def format_tokens(spend: Spend) -> str:
    """Returns the token total of `spend`: "" if no model was called, "unknown" if not stored."""
    return format_token_count(spend, spend.total_tokens)


def format_token_count(spend: Spend, token_count: int | None) -> str:
    """Like `format_tokens`, for `token_count`, which is one of the counts of `spend`."""
    if token_count is None:
        return UNKNOWN if spend.are_tokens_partial else ""
    return f"{AT_LEAST * spend.are_tokens_partial}{token_count:,}"


def format_token_usage(spend: Spend) -> str:
    """Returns text such as "1,200 tokens + 800 cached", or "" if no token was counted."""
    if not spend.total_tokens:
        return ""
    cached_count = (spend.cache_read_tokens or 0) + (spend.cache_write_tokens or 0)
    return f"{format_tokens(spend)} tokens" + f" + {cached_count:,} cached" * bool(cached_count)


def format_timedelta(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    if seconds < 0:  # clocks can disagree, and timestamps are displayed as stored
        return "−" + format_timedelta(-duration)
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def format_duration(duration: Duration) -> str:
    return (
        ""
        if duration.elapsed is None
        else AT_LEAST * duration.is_partial + format_timedelta(duration.elapsed)
    )


def format_run_duration(run: Node, duration: Duration) -> str:
    """Returns "" for the lower bound of a waiting `run`, which would be misread as its wait."""
    return "" if run.status is Status.WAITING and duration.is_partial else format_duration(duration)


def format_status(node: Node, stall: Stall | None) -> str:
    """Returns the status to display. JSON keeps `status_label`, which depends on no clock."""
    return STALLED if stall else node.status_label


def format_root_status(tree: Tree) -> str:
    """Returns the status of `tree.root`, qualified if a run file holds it unfinished."""
    root = tree.root
    is_outdated = root.status in UNFINISHED_STATUSES and tree.observed_at is None
    return format_status(root, tree.stalls.get(root.id)) + " when saved" * is_outdated


def format_stall(stall: Stall | None, *, utc: bool) -> str:
    """Returns the evidence, such as "last heartbeat 2026-11-02 09:00:07 UTC", or "" for None."""
    if stall is None:
        return ""
    return f"{_STALL_EVENTS[stall.reason]} {format_timestamp(stall.since, utc=utc, brief=True)}"


def format_stall_age(stall: Stall | None, now: datetime | None) -> str:
    """Returns the evidence, such as "last heartbeat 18 d ago", or "" for None."""
    if stall is None or now is None:
        return ""
    elapsed = now - stall.since
    unit = next((unit for unit in _AGE_UNITS if elapsed >= unit), timedelta.resolution)
    age = " ".join(format_timedelta(round(elapsed / unit) * unit).split()[:2])  # one unit only
    if stall.reason is StallReason.NO_HEARTBEAT:
        return f"no heartbeat in {age}"
    return f"{_STALL_EVENTS[stall.reason]} {age} ago"


def format_stall_note(tree: Tree, node: Node) -> str:
    """Returns `format_stall_age` if the row of `node` is the evidence of a stall, else ""."""
    stall = tree.stalls.get(node.id)
    return format_stall_age(stall, tree.observed_at) if stall and stall.source_id == node.id else ""


def convert_to_time_zone(timestamp: datetime, *, utc: bool) -> datetime:
    try:
        return timestamp.astimezone(UTC if utc else None)
    except (OverflowError, OSError, ValueError):  # outside the range of the system's local time
        return timestamp


def format_timestamp(
    timestamp: datetime | OutOfRangeTime, *, utc: bool, brief: bool = False
) -> str:
    """Returns `timestamp` in UTC if `utc`, else in local time. `brief` omits milliseconds."""
    if isinstance(timestamp, OutOfRangeTime):
        return str(timestamp)
    converted = convert_to_time_zone(timestamp, utc=utc)
    fraction = "" if brief else f".{converted.microsecond // 1000:03}"
    return f"{converted:%Y-%m-%d %H:%M:%S}{fraction} {converted.tzname()}"


def format_failures_inside(failure_count: int) -> str:
    """Returns a note such as "2 failures inside", or "" if `failure_count` is 0."""
    return f"{format_count(failure_count, 'failure')} inside" if failure_count else ""


def format_node_notes(tree: Tree, node: Node) -> list[str]:
    """Returns the notes for the row of `node`: warnings, iteration and failure counts, flags."""
    if not (node.flags or tree.get_children(node)):
        return []
    notes = [get_flag_label(flag) for flag in node.flags if flag in WARNING_FLAGS]
    failure_count = tree.count_failures_below(node)
    if iteration_count := len(tree.get_iterations(node)):
        if failed_iteration_count := tree.count_failed_iterations(node):
            notes.append(f"{failed_iteration_count:,} of {iteration_count:,} failed")
            failure_count = 0
        else:
            notes.append(format_count(iteration_count, "iteration"))
    if failure_count:
        notes.append(format_failures_inside(failure_count))
    return notes + [get_flag_label(flag) for flag in node.flags if flag not in WARNING_FLAGS]


def format_run_summary(tree: Tree, *, utc: bool) -> str:
    """Returns the status, start, duration, cost and tokens of the root of `tree` on one line."""
    root, spend = tree.root, tree.get_spend(tree.root)
    failures = format_failures_inside(tree.count_failures_below(root))
    cost = _format_cost(spend, AT_LEAST_TEXT, exact=False)
    stall_age = format_stall_age(tree.stalls.get(root.id), tree.observed_at)
    parts = [
        ", ".join(filter(None, (format_root_status(tree), stall_age, failures))),
        "retried" if NodeFlag.TASK_RETRIED in root.flags else "",
        format_timestamp(root.started, utc=utc, brief=True) if root.started else "",
        format_run_duration(root, tree.get_elapsed(root)),
        "cost unknown" if spend.is_cost_unknown else cost,
        format_token_usage(spend),
    ]
    return " · ".join(filter(None, parts))
