"""The labels, JSON and text lines of a search across runs."""

from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.overview.find import FindGap, FindGapReason, RunField, RunMatch
from explorer.presentation import formatting
from explorer.presentation.search_output import format_match_location

FIND_CSV_COLUMNS = (
    "run", "node", "started", "agent", "user", "name", "where", "pointer", "context",
)  # fmt: skip
_FIELD_LABELS = {
    RunField.ID: "Run ID",
    RunField.USER_NAME: "User",
    RunField.USER_EMAIL: "User's e-mail",
    RunField.EXTERNAL_REFERENCE: "External reference",
    RunField.REQUEST: "Request",
    RunField.ANSWER: "Answer",
    RunField.ERROR: "Error",
    RunField.NAME: "Name",
    RunField.CONVERSATION: "Conversation title",
}


def format_location(match: RunMatch) -> str:
    location = match.location
    if isinstance(location, RunField):
        return _FIELD_LABELS[location]
    return format_match_location(location)


def describe_gap(gap: FindGap) -> tuple[str, str]:
    """Returns a label for the content that was not searched, and the reason as a sentence."""
    runs = format_count(gap.affected_count, "run")
    match gap.reason:
        case FindGapReason.STRUCTURE_ONLY:
            return "Payloads and logs", "This file holds the run's structure only."
        case FindGapReason.MASKED_FILE:
            return "Masked values", "They were removed when this file was saved."
        case FindGapReason.UNREADABLE:
            return gap.name, "It is absent, or this login may not read it."
        case FindGapReason.LIMIT_REACHED:
            return "Further runs", f"The search stopped at its limit of {runs} with a match."
        case FindGapReason.ROWS_MISSING:
            return f"Parts of {runs}", "A log or workflow was not found, or cannot be read."
        case FindGapReason.PAYLOAD_OMITTED:
            return f"Omitted payloads in {runs}", "MemberJunction did not store them."
        case FindGapReason.PARAMETER_REDACTED:
            return f"Redacted parameters in {runs}", "MemberJunction did not log their values."
    calls = format_count(gap.affected_count, "model call")
    return f"{calls} not linked to a run", "No node reaches such a call."


def format_gap(gap: FindGap) -> str:
    return "{}. {}".format(*describe_gap(gap))


def format_match_line(match: RunMatch) -> str:
    hit = match.hit
    cells = (
        match.node_title,
        f"{format_location(match)} {hit.pointer}".strip(),
        hit.prefix + hit.text + hit.suffix,
    )
    return "  ".join(["", match.node_id, *(format_single_line(cell, 400) for cell in cells)])


def format_run_line(match: RunMatch, *, utc: bool) -> str:
    run = match.run
    started = formatting.format_timestamp(run.started, utc=utc, brief=True)
    cells = (run.id, started, run.status_label, run.name, run.user)
    return "  ".join(format_single_line(cell, 80) for cell in cells if cell)


def build_match_json(match: RunMatch) -> dict[str, Any]:
    run, hit = match.run, match.hit
    return {
        "run": run.id,
        "node": match.node_id,
        "started": run.started if run.has_start_time else None,
        "agent": run.agent,
        "user": run.user or None,
        "name": match.node_title,
        "where": format_location(match),
        "pointer": hit.pointer,
        "match": hit.text,
        "context": hit.prefix + hit.text + hit.suffix,
    }


def build_gap_json(gap: FindGap) -> dict[str, str]:
    label, explanation = describe_gap(gap)
    return {"reason": gap.reason.name.lower(), "what": label, "why": explanation}
