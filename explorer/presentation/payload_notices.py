"""The notices and the summary of a diff, shared by the panel and the exports."""

from typing import NamedTuple

from explorer.common.text import format_single_line
from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.missing_reasons import MissingReason
from explorer.payloads.recovery_sources import LogColumnSource, LoopResultSource, RecoverySource
from explorer.payloads.sides import Contribution, PayloadPair, PayloadSide, SideState, WorkflowLink
from explorer.payloads.values import dump_json
from explorer.presentation.masking import format_masked_count

UNRELATED_SIDES_SUMMARY = "Not listed, since the input and the output share little structure"
_MISSING_REASON_MESSAGES = {
    MissingReason.NOT_STORED: "No value is stored, which is not the same as an empty one.",
    MissingReason.NOT_RUN: "It has not run.",
    MissingReason.FAILED: "It failed, and no output was stored.",
    MissingReason.NOT_FINISHED: "It has not finished.",
    MissingReason.NO_STRUCTURED_OUTPUT: "The iteration gave no structured output.",
    MissingReason.WORKFLOW: "A workflow has no payload of its own. Each of its tasks has one.",
    MissingReason.STEP_TYPE: "MemberJunction stores no payload for this type of step.",
    MissingReason.HUMAN_TASK: "A Human task stores no input. Its output is the person's response.",
    MissingReason.STRUCTURE_ONLY: (
        "It was left out of this file, which holds the run's structure only."
    ),
    MissingReason.ROW_NOT_FOUND: "Its row is no longer in the database.",
    MissingReason.SOURCE_STEP_NOT_FOUND: "It is stored with step {step_id}, which was not found.",
    MissingReason.UNREADABLE_CONFIGURATION: (
        "The task's Configuration, which holds it, cannot be read."
    ),
    MissingReason.COLUMN_DENIED: "The login had no access to a column that may hold it.",
}
_CONTRIBUTION_EXPLANATIONS = {
    Contribution.RETURNED: (
        "A parallel sub-agent step stores only what the sub-agent returned. Keys that it lacks "
        "were not removed. The next step starts with the merged payload."
    ),
    Contribution.DISCARDED: (
        "A parallel sub-agent step stores only what the sub-agent returned. The step failed, "
        "so none of it was merged into the parent's payload."
    ),
}


class DiffNotice(NamedTuple):
    headline: str
    explanation: str

    def format_line(self) -> str:
        return f"{self.headline}. {self.explanation}"


def get_side_notice(side: PayloadSide) -> DiffNotice | None:
    """Returns the notice for `side`, or None if it is complete JSON as recorded."""
    if side.state is SideState.MISSING:
        return DiffNotice(f"{side.label} not recorded", _format_missing_reason(side))
    if side.state is SideState.OMITTED:
        return DiffNotice(
            f"{side.label} omitted", _format_omission(side) + _format_rejections(side)
        )
    if side.source:
        return DiffNotice(
            f"{side.label} recovered",
            f"Source: {format_recovery_source(side.source)}. "
            "This is not the recorded value, and may differ from it.",
        )
    if side.state is SideState.TEXT:
        return DiffNotice(f"{side.label} is not JSON", "It is treated as plain text.")
    if side.contribution:
        return DiffNotice(f"{side.label} is partial", _CONTRIBUTION_EXPLANATIONS[side.contribution])
    return None


def format_side_notice(side: PayloadSide) -> str:
    """Returns the notice for `side` as one line, or an empty string if it has none."""
    notice = get_side_notice(side)
    return notice.format_line() if notice else ""


def format_side_headline(side: PayloadSide) -> str:
    """Returns the headline of the notice for `side`, or an empty string if it has none."""
    notice = get_side_notice(side)
    return notice.headline if notice else ""


def format_side_explanation(side: PayloadSide) -> str:
    """Returns the explanation in the notice for `side`, or an empty string if it has none."""
    notice = get_side_notice(side)
    return notice.explanation if notice else ""


def list_export_notices(pair: PayloadPair) -> list[DiffNotice]:
    """Returns the notices of both sides, then one for each workflow that `pair` links to."""
    if shared_notice := get_shared_notice(pair):
        notices = [shared_notice]
    else:
        notices = [notice for side in pair.sides if (notice := get_side_notice(side))]
    for workflow in pair.workflows:
        headline, explanation = get_workflow_notice(pair, workflow)
        if workflow.is_found:
            explanation += f" To read it: run-explorer log {workflow.id}"
        notices.append(DiffNotice(headline, explanation))
    return [*notices, *list_masking_notices(pair)]


def list_masking_notices(pair: PayloadPair) -> list[DiffNotice]:
    notices = []
    if pair.masked_count:
        headline = format_masked_count(pair.masked_count).removesuffix(".")
        notices.append(DiffNotice(headline, "Equal numbers stand for equal values."))
    if pair.has_unknown_values:
        explanation = "The sides are from two sources, so it is unknown whether these differ."
        notices.append(DiffNotice("Masked values were not compared", explanation))
    return notices


def get_shared_notice(pair: PayloadPair) -> DiffNotice | None:
    """Returns one notice for both sides of `pair`, if both are missing."""
    before, after = pair.sides
    if any(side.state is not SideState.MISSING for side in pair.sides):
        return None
    explanation = _format_missing_reason(after)
    if explanation != _format_missing_reason(before):
        explanation = " ".join(
            f"{side.label}: {_format_missing_reason(side)}" for side in pair.sides
        )
    if not pair.is_applicable:
        return DiffNotice("No payload", explanation)
    return DiffNotice(f"{before.label} and {after.label.lower()} not recorded", explanation)


def get_workflow_notice(pair: PayloadPair, workflow: WorkflowLink) -> DiffNotice:
    if workflow.id == pair.node_id:
        return DiffNotice("Workflow result", "The result is in the workflow's log.")
    if not workflow.is_found:
        return DiffNotice("Submitted a workflow", f"Workflow {workflow.id} was not found.")
    return DiffNotice(
        "Submitted a workflow",
        f"The result of “{format_single_line(workflow.name, 80)}” is in that workflow's log, "
        "not in this diff.",
    )


def format_unchanged_headline(pair: PayloadPair) -> str:
    """Returns the summary of a pair whose compared values are equal."""
    if pair.has_unknown_values:
        return "No differences outside the masked values, which may differ"
    if pair.workflows:
        return "The run's own payload is unchanged"
    if bool(pair.before.contribution) != bool(pair.after.contribution):
        return "No differences in the contributed keys"
    if pair.baseline:
        return "No changes in the payloads (prompt messages and other logs were not compared)"
    return "No changes"


def format_change_counts(counts: ChangeCounts) -> str:
    """Returns the non-zero `counts`, such as "2 added, 1 changed"."""
    phrases = [f"{count:,} {kind}" for kind, count in counts._asdict().items() if count]
    return ", ".join(phrases) or "No changes"


def format_recovery_source(source: RecoverySource) -> str:
    """Returns a noun phrase for `source`, such as "the action log's input parameters"."""
    if isinstance(source, LoopResultSource):
        return f"the loop's output, at /results/{source.index}"
    if isinstance(source, LogColumnSource):
        return f"the {source.log_kind} run's {source.column}"
    clauses = [f"the action log's {'input' if source.is_input else 'output'} parameters"]
    if source.is_last_action_only:
        clauses.append("of the iteration's last action only")
    if source.has_final_values:
        clauses.append("as they were when it ended")
    if source.redacted_names:
        clauses.append(f"without the redacted {', '.join(source.redacted_names)}")
    return ", ".join(clauses)


def format_recovery_failure(pair: PayloadPair) -> str:
    """Returns why no omitted side of `pair` was recovered."""
    headline = (
        "No copy of the omitted value was found in the iteration's log or the loop's results."
    )
    return headline + "".join(map(_format_rejections, pair.sides))


def _format_rejections(side: PayloadSide) -> str:
    return "".join(
        f" Not used: {format_recovery_source(copy.source)}, with {copy.size:,} characters "
        f"instead of {side.size:,}."
        for copy in side.rejected_copies
    )


def _format_missing_reason(side: PayloadSide) -> str:
    message = _MISSING_REASON_MESSAGES[side.missing_reason or MissingReason.NOT_STORED]
    return message.format(step_id=side.source_step_id)


def _format_omission(side: PayloadSide) -> str:
    limit_label = "Limit"
    if side.reason == "too-large":
        cause = " because it was too large."
    elif side.reason == "budget-exhausted":
        cause = " because earlier iterations had used up the loop's allowance."
        limit_label = "Limit for the whole loop"
    elif side.reason == "unserializable":
        cause = " because it could not be written as JSON."
    elif side.reason in (True, None, ""):
        cause = ", and gave no reason."
    else:
        cause = f". Its reason: {format_single_line(dump_json(side.reason))}."
    sizes = (("Size", side.size), (limit_label, side.limit))
    return f"MemberJunction did not store it{cause}" + "".join(
        f" {label}: {size:,} characters." for label, size in sizes if size is not None
    )
