"""The rules whose evidence is in the row of a step or a loop."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Raw

from explorer.analysis.findings.context import RuleContext, RuleResults, Unknown
from explorer.common.errors import ExplorerError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.failure_fingerprint import compute_failure_fingerprint
from explorer.domain.findings import (
    FailedIterations,
    FailedSource,
    IterationErrors,
    Occurrence,
    Severity,
)
from explorer.domain.iteration_numbers import get_iteration_number
from explorer.domain.loop_limits import get_limit_flags, get_step_loop_counts, get_task_loop_counts
from explorer.domain.nodes import Node, NodeFlag
from explorer.domain.rejections import DENIAL_KINDS, Rejection, RejectionKind, find_rejections
from explorer.domain.rows import StepRow, TaskRow
from explorer.domain.status import UNFINISHED_STATUSES, UNSTARTED_STATUSES, Status
from explorer.domain.step_notes import parse_iteration_count
from explorer.domain.stored_json import find_member, parse_or_none
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.tree import Tree

FAILED_SOURCES_KEY = "failedSources"
_MAX_ERROR_GROUPS = 3
_MAX_EXAMPLE_ITERATIONS = 3
_STEP_TABLE = "AIAgentRunStep"


def find_failed_iterations(context: RuleContext) -> RuleResults:
    for loop in _list_loops(context):
        iterations = context.tree.get_iterations(loop)
        if failed := [node for node in iterations if node.status is Status.FAILED]:
            is_fatal = loop.status is Status.FAILED or len(failed) == len(iterations)
            yield Occurrence(
                Severity.ERROR if is_fatal else Severity.WARNING,
                (loop,),
                FailedIterations(
                    len(failed), len(iterations), _group_errors(context.tree, loop, failed)
                ),
                context.sum_wasted_spend(failed),
            )
        elif isinstance(loop.row, TaskRow) and NodeFlag.UNREADABLE in loop.flags:
            yield Unknown(loop, ContentGap.INVALID_JSON)
        elif NodeFlag.NO_ITERATIONS in loop.flags:
            yield Unknown(loop, ContentGap.NOT_STORED)


def _group_errors(tree: Tree, loop: Node, failed: list[Node]) -> tuple[IterationErrors, ...]:
    groups = defaultdict(list)
    for node in iterate_with_checkpoints(failed):
        groups[compute_failure_fingerprint(node.error or "")].append(node)

    def summarize_group(nodes: list[Node]) -> IterationErrors:
        numbers = (
            get_iteration_number(tree, loop, node) for node in nodes[:_MAX_EXAMPLE_ITERATIONS]
        )
        return IterationErrors(len(nodes), tuple(filter(None, numbers)), nodes[0].error)

    largest_groups = sorted(groups.values(), key=len, reverse=True)[:_MAX_ERROR_GROUPS]
    return tuple(map(summarize_group, largest_groups))


def find_loop_limits(context: RuleContext) -> RuleResults:
    for loop in _list_loops(context):
        row, child_count = loop.row, len(context.tree.get_iterations(loop))
        if loop.status in UNFINISHED_STATUSES | UNSTARTED_STATUSES:
            continue
        assert isinstance(row, StepRow | TaskRow)
        is_while = row.type == "While"
        if isinstance(row, TaskRow):
            counts = get_task_loop_counts(row)
        else:
            counts = get_step_loop_counts(row, child_count)
            is_upper_bound = row.notes.iteration_count is None
            if counts and is_upper_bound and is_while and NodeFlag.REACHED_LIMIT in loop.flags:
                count = _load_iteration_count(context, loop)
                counts = None if count is None else counts._replace(iteration_count=count)
        flags = get_limit_flags(counts, loop.status)
        if counts and (NodeFlag.CUT_SHORT in flags or (flags and is_while)):
            yield Occurrence(Severity.WARNING, (loop,), counts)
        elif flags or not counts:  # a `ForEach` loop with no item count may be an exact fit
            is_invalid = NodeFlag.UNREADABLE in loop.flags
            yield Unknown(loop, ContentGap.INVALID_JSON if is_invalid else ContentGap.NOT_STORED)


def find_denied_writes(context: RuleContext) -> RuleResults:
    steps = [node for node in context.nodes if NodeFlag.WRITE_DENIED in node.flags]
    for step, output, _ in context.stream_step_texts(steps, "OutputData"):
        rejections = find_rejections({"OutputData": output})
        denials = [rejection for rejection in rejections if rejection.kind in DENIAL_KINDS]
        for denial in denials or [Rejection(RejectionKind.DENIED_WRITE, None)]:
            # Without its values, which cannot be masked by key here. The step's log has them.
            evidence = Rejection(denial.kind, denial.reason, denial.operation, denial.path)
            yield Occurrence(Severity.WARNING, (step,), evidence)
    yield from _find_missing_outputs(context, "Prompt", "Sub-Agent")


def find_wasted_turns(context: RuleContext) -> RuleResults:
    steps = [node for node in context.nodes if node.flags and is_retried(node)]
    column = "FinalPayloadValidationMessages"
    records = context.reader.load_records(_STEP_TABLE, [step.id for step in steps], [column])
    for step, output, _ in context.stream_step_texts(steps, "OutputData"):
        if context.tree.rows.steps[step.id].validation_result == "Retry":
            evidence = Rejection(
                RejectionKind.REJECTED_PAYLOAD, records.get(step.id, {}).get(column)
            )
        else:
            kind = RejectionKind.REJECTED_DECISION
            rejections = find_rejections({"OutputData": output})
            evidence = next((r for r in rejections if r.kind is kind), Rejection(kind, None))
        yield Occurrence(Severity.WARNING, (step,), evidence, context.sum_wasted_spend([step]))
    yield from _find_missing_outputs(context, "Prompt")


def find_failed_data_sources(context: RuleContext) -> RuleResults:
    for step, output, gap in context.stream_step_texts(
        context.list_steps("Validation"), "OutputData"
    ):
        if gap and gap is not ContentGap.NOT_STORED:  # most such steps have no output
            yield Unknown(step, gap)
        elif output and parse_or_none(output, Raw) is None:
            yield Unknown(step, ContentGap.INVALID_JSON)
        sources = find_member(parse_or_none(output), FAILED_SOURCES_KEY)
        for source in sources if isinstance(sources, list) else ():
            name = find_member(source, "name") or find_member(source, "entityName")
            error = find_member(source, "errorMessage")
            evidence = FailedSource(str(name) if name else None, str(error) if error else None)
            yield Occurrence(Severity.WARNING, (step,), evidence)


def is_retried(node: Node) -> bool:
    """Returns whether MJ rejected the reply of the step `node`, and prompted the model again."""
    return isinstance(node.row, StepRow) and (
        NodeFlag.DECISION_REJECTED in node.flags or node.row.validation_result == "Retry"
    )


def _list_loops(context: RuleContext) -> list[Node]:
    return [node for node in context.nodes if node.type == "loop"]


def _load_iteration_count(context: RuleContext, loop: Node) -> int | None:
    """Returns the count in the `OutputData` of `loop`, which a tree omits if that is large."""
    ((_, output, _),) = context.stream_step_texts([loop], "OutputData")
    try:
        return parse_iteration_count(output)
    except ExplorerError:
        return None


def _find_missing_outputs(context: RuleContext, *step_types: str) -> Iterator[Unknown]:
    """Yields the completed steps of `step_types` whose notes could not be read."""
    steps = [
        step
        for step_type in step_types
        for step in context.list_steps(step_type)
        if step.status is Status.COMPLETED
    ]
    gap, null_ids = context.reader.find_column_gap(_STEP_TABLE, "OutputData"), set()
    if gap is not ContentGap.STRUCTURE_ONLY:  # such a file has the notes
        null_ids = context.reader.list_null_ids(_STEP_TABLE, [s.id for s in steps], "OutputData")
    for step in steps:
        if NodeFlag.UNREADABLE in step.flags:
            yield Unknown(step, ContentGap.INVALID_JSON)
        elif step.id in null_ids:
            yield Unknown(step, gap or ContentGap.NOT_STORED)
