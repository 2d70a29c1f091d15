"""The `repeated_action` rule."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from explorer.analysis.findings.context import RuleContext, RuleResults, Unknown
from explorer.analysis.findings.message_scan import TurnScan
from explorer.analysis.transcript.contents import get_call_name
from explorer.domain.findings import Occurrence, RepeatedCall, Severity
from explorer.domain.nodes import Node
from explorer.domain.status import UNFINISHED_STATUSES, Status
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.outline import is_call, is_turn, list_turn_steps, list_turns
from explorer.payloads.values import canonicalize_json, dump_json

MIN_REPEATED_CALLS = 3


class _Call(NamedTuple):
    step: Node
    run: Node
    turn_index: int  # of the turn that made the call; -1 before the first turn


_Groups = dict[Hashable, list[_Call]]


def find_repeated_actions(context: RuleContext) -> RuleResults:
    by_parameters: _Groups = defaultdict(list)
    calls, targets = _list_candidates(context)
    texts = context.stream_step_texts([call.step for call in calls], "InputData")
    for call, (step, text, gap) in zip(calls, texts, strict=True):
        step_input = parse_or_none(text, dict[str, Any])
        if step_input is None:
            yield Unknown(step, gap or ContentGap.INVALID_JSON)
        elif "actionParams" in step_input or "actionName" in step_input:
            digest = _compute_digest(step_input.get("actionParams") or {})
            by_parameters[call.run.id, targets[step.id], digest].append(call)
    for group in _select_large_groups(by_parameters):
        for result in _group_by_result(context, group):
            yield from [result] if isinstance(result, Unknown) else _check_expiry(context, result)


def _list_candidates(context: RuleContext) -> tuple[list[_Call], dict[str, str]]:
    """Returns the calls of each action that a run calls often, and each step's action."""
    calls: list[_Call] = []
    for run in context.runs:
        turn_index, run_calls = -1, []
        for child in context.tree.get_children(run):  # which excludes a loop's iterations
            turn_index += is_turn(child)
            if child.type == "action" and child.status not in UNFINISHED_STATUSES:
                run_calls.append(_Call(child, run, turn_index))
        calls += run_calls if len(run_calls) >= MIN_REPEATED_CALLS else ()
    step_ids = [call.step.id for call in calls]
    records = context.reader.load_records("AIAgentRunStep", step_ids, ["TargetID"])
    targets = {
        call.step.id: records.get(call.step.id, {}).get("TargetID") or call.step.name
        for call in calls
    }
    by_target: _Groups = defaultdict(list)
    for call in calls:
        by_target[call.run.id, targets[call.step.id]].append(call)
    return [call for group in _select_large_groups(by_target) for call in group], targets


def _group_by_result(context: RuleContext, calls: list[_Call]) -> Iterator[list[_Call] | Unknown]:
    """Yields the groups of `calls` that have equal results, unless `calls` poll for a change."""
    by_result: _Groups = defaultdict(list)
    successful_digests = set()
    failures: list[_Call] = []  # the group of the latest failure
    texts = context.stream_step_texts([call.step for call in calls], "OutputData")
    for call, (step, text, gap) in zip(calls, texts, strict=True):
        result = find_member(parse_or_none(text), "actionResult")
        has_failed = step.status is Status.FAILED
        if has_failed and not step.log_id and len(failures) >= MIN_REPEATED_CALLS - 1:
            failures.append(call)  # MJ 6.2 blocks a call that has failed twice
        elif has_failed:
            failures = by_result[_compute_result_digest(result), step.error]
            failures.append(call)
        elif result is None or "[Max Depth Reached]" in (text or ""):
            yield Unknown(step, gap or ContentGap.NOT_STORED)
        else:
            successful_digests.add(digest := _compute_result_digest(result))
            by_result[digest].append(call)
    if len(successful_digests) <= 1:
        yield from _select_large_groups(by_result)


def _check_expiry(context: RuleContext, calls: list[_Call]) -> RuleResults:
    """Yields `calls` as an occurrence, without those that fetch an expired result again."""
    run = calls[0].run
    turns = list_turns(context.tree, run)
    stream_prompts = context.reader.stream_prompts
    scans: dict[str, list[TurnScan]] = {}
    repeats: list[_Call] = []
    involved_steps: dict[str, Node] = {}
    for previous, call in pairwise(calls):
        # The first of these turns was sent the result of `previous`, and the last one made `call`.
        start, end = previous.turn_index + 1, call.turn_index + 1
        if end - start > 1:
            scans = scans or context.scanner.scan_turns(context.tree, [run], stream_prompts)
            first_scan, *later_scans = scans[run.id][start:end]
            if gap := next((scan.gap for scan in (first_scan, *later_scans) if scan.gap), None):
                yield Unknown(call.step, gap)
                continue
            if any(scan.lost_results & first_scan.latest_results for scan in later_scans):
                continue
        repeats.append(call)
        involved_steps |= {previous.step.id: previous.step, call.step.id: call.step}
    if len(repeats) < MIN_REPEATED_CALLS - 1:
        return
    repeat_ids = {call.step.id for call in repeats}
    wasted_turns = [
        turns[index]
        for index in {call.turn_index for call in repeats} - {-1}
        if all(
            step.id in repeat_ids
            for step in filter(is_call, list_turn_steps(context.tree, turns[index]))
        )
    ]
    steps = tuple(involved_steps.values())
    ((_, input_data, _),) = context.stream_step_texts(steps[:1], "InputData")
    evidence = RepeatedCall(get_call_name(context.tree, steps[0]), input_data or "")
    yield Occurrence(Severity.WARNING, steps, evidence, context.sum_wasted_spend(wasted_turns))


def _select_large_groups(groups: _Groups) -> list[list[_Call]]:
    return [group for group in groups.values() if len(group) >= MIN_REPEATED_CALLS]


def _compute_result_digest(result: Any) -> bytes:
    """Ignores the order of `parameters`, which is the order in which the model wrote them."""
    parameters = find_member(result, "parameters")
    if isinstance(parameters, list):
        ordered = sorted(parameters, key=lambda entry: str(find_member(entry, "Name")))
        result = result | {"parameters": ordered}
    return _compute_digest(result)


def _compute_digest(value: Any) -> bytes:
    return hashlib.sha256(canonicalize_json(dump_json(value))).digest()
