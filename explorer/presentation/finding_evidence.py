"""The sentence that states each kind of evidence."""

from datetime import timedelta
from decimal import Decimal

from explorer.common.text import format_count, format_single_line
from explorer.domain import findings
from explorer.domain.findings import DropKind, LimitKind, Occurrence
from explorer.domain.loop_limits import LoopCounts
from explorer.domain.rejections import Rejection, RejectionKind
from explorer.domain.spend import DEFAULT_CURRENCY
from explorer.domain.stalls import Stall
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.payloads.values import dump_json
from explorer.presentation.formatting import format_money, format_stall, format_timedelta

_DROP_TEXTS = {
    DropKind.REMOVED: "{messages} removed from the context",
    DropKind.COMPACTED: "{messages} compacted",
    DropKind.TRIMMED: "{messages} trimmed to fit the context window",
    DropKind.RECOVERY: "Context window overflowed",
    DropKind.SUMMARIZED: "Earlier conversation replaced by a summary",
}


def format_headline(occurrence: Occurrence, *, utc: bool) -> str:
    """Returns a short phrase for `occurrence`, such as "Search repeated 4 times"."""
    return _describe_evidence(occurrence, utc)[0]


def format_evidence(occurrence: Occurrence, *, utc: bool) -> str:
    """Returns the headline of `occurrence` followed by its details, on one line."""
    headline, details = _describe_evidence(occurrence, utc)
    return f"{headline}: {format_single_line(details)}" if details else headline


def _describe_evidence(occurrence: Occurrence, utc: bool) -> tuple[str, str | None]:
    match evidence := occurrence.evidence:
        case Stall():
            return "Stalled", format_stall(evidence, utc=utc)
        case findings.WatchdogFailure(error):
            return "Stalled until the watchdog failed it", error
        case findings.FailedIterations(failed_count, count, _):
            headline = f"{failed_count:,} of {format_count(count, 'iteration')} failed"
            return headline, _format_iteration_errors(evidence)
        case LoopCounts(limit, None, _):
            return f"Loop stopped at its limit of {limit:,}", "it may have had work left"
        case LoopCounts(limit, item_count, _):
            headline = f"Loop skipped {(item_count or 0) - limit:,} of {item_count:,} items"
            return headline, f"maxIterations is {limit:,}"
        case Rejection():
            return _format_rejection(evidence), evidence.reason
        case findings.LimitUsage(kind, used, limit):
            headline = f"{int(100 * Decimal(used) / limit):,}% of the {kind} limit used"
            used_text, limit_text = _format_amount(kind, used), _format_amount(kind, limit)
            return headline, f"{used_text}, and the current limit is {limit_text}"
        case findings.LimitBreach(kind, error):
            return f"{kind.capitalize()} limit exceeded", error
        case findings.FailedSource(name, error):
            return (
                f"Data source {_truncate(name)} failed" if name else "Data source failed",
                error,
            )
        case findings.Failover(first, last, error):
            return (
                f"Failover from {_format_endpoint(first, last)} to {_format_endpoint(last, first)}",
                error,
            )
        case findings.CacheMiss(input_tokens):
            return "Prompt cache missed", f"none of {input_tokens:,} input tokens was read from it"
        case findings.Truncation(None, tokens):
            return "Output probably truncated", f"{tokens:,} tokens is the model's current limit"
        case findings.Truncation(reason, tokens):
            suffix = f" after {tokens:,} tokens" if tokens else ""
            return "Output truncated", f"finish reason {reason}{suffix}"
        case findings.RepeatedCall(name, input_data):
            parameters = dump_json(find_member(parse_or_none(input_data), "actionParams") or {})
            headline = f"{_truncate(name)} repeated {len(occurrence.nodes):,} times"
            return headline, f"equal results for the parameters {parameters}"
        case findings.ContextDrop(kind, message_count, character_count):
            headline = _DROP_TEXTS[kind].format(messages=format_count(message_count, "message"))
            return headline, f"{character_count:,} characters before" if character_count else None
    raise TypeError(f"No text is defined for the evidence {type(evidence).__name__}.")


def _format_iteration_errors(evidence: findings.FailedIterations) -> str:
    parts, max_length = [], 180 // len(evidence.error_groups)  # the details are limited to a line
    for count, numbers, error in evidence.error_groups:
        examples = ", ".join(f"#{number}" for number in numbers) + ", …" * (count > len(numbers))
        description = "with no stored error"
        if error:
            description = (
                f"{'like' if count > 1 else 'with'} “{format_single_line(error, max_length)}”"
            )
        parts.append(f"{count:,} {description}" + f" ({examples})" * bool(numbers))
    listed_count = sum(group.iteration_count for group in evidence.error_groups)
    if other_count := evidence.failed_count - listed_count:
        parts.append(f"{other_count:,} with other errors")
    return "; ".join(parts)


def _format_rejection(rejection: Rejection) -> str:
    if rejection.kind is RejectionKind.REJECTED_DECISION:
        return "Decision rejected"
    if rejection.kind is RejectionKind.REJECTED_PAYLOAD:
        return "Final payload rejected"
    subject = "Write" if rejection.kind is RejectionKind.DENIED_WRITE else "Sub-agent's write"
    target = f" to {_truncate(rejection.path)}" if rejection.path else ""
    return f"{subject}{target} denied"


def _format_amount(kind: LimitKind, amount: Decimal | float) -> str:
    if kind is LimitKind.COST:
        return format_money(Decimal(amount), DEFAULT_CURRENCY)
    if kind is LimitKind.TIME:
        return format_timedelta(timedelta(seconds=float(amount)))
    return format_count(int(amount), kind)


def _format_endpoint(endpoint: findings.Endpoint, other: findings.Endpoint) -> str:
    """Returns the parts of `endpoint` that differ from `other`."""
    parts = [a for a, b in zip(endpoint, other, strict=True) if a and b and a != b]
    return " at ".join(map(_truncate, parts))


def _truncate(name: str) -> str:
    return format_single_line(name, 60)
