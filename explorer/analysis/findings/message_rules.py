"""The `context_dropped` rule, which reads every turn's messages."""

from explorer.analysis.findings.context import RuleContext, RuleResults, Unknown
from explorer.domain.findings import ContextDrop, DropKind, Occurrence, Severity
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.domain.transcript.outline import is_turn, list_turns

_INPUT_PREFIX_LENGTH = 4_000  # MJ writes the members that are read here before the messages


def find_dropped_context(context: RuleContext) -> RuleResults:
    turns, compactions = list(filter(is_turn, context.nodes)), context.list_steps("Compaction")
    fired_steps = [
        step
        for step, output, _ in context.stream_step_texts(compactions, "OutputData")
        if find_member(parse_or_none(output), "fired") is True
    ]
    for step, text, _ in context.stream_step_texts(
        [*fired_steps, *turns], "InputData", _INPUT_PREFIX_LENGTH
    ):
        step_input = parse_or_none(text)
        if not is_turn(step) and find_member(step_input, "phase") != "post-turn":
            yield Occurrence(Severity.INFO, (step,), ContextDrop(DropKind.SUMMARIZED))
        elif str(find_member(step_input, "retryContext", "reason")).startswith("Context recovery"):
            yield Occurrence(Severity.WARNING, (step,), ContextDrop(DropKind.RECOVERY))
    scans = context.scanner.scan_turns(context.tree, context.runs, context.reader.stream_prompts)
    for run in context.runs:
        for turn, scan in zip(list_turns(context.tree, run), scans[run.id], strict=True):
            if scan.gap:
                yield Unknown(turn, scan.gap)
            for drop in scan.drops:
                severity = Severity.INFO if drop.kind is DropKind.SUMMARIZED else Severity.WARNING
                yield Occurrence(severity, (turn,), drop)
