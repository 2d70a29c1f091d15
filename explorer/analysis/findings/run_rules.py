"""The rules about a run as a whole: `stalled` and `near_limit`."""

import re
from collections.abc import Iterator
from decimal import Decimal

from explorer.analysis.findings.context import RuleContext, RuleResults, Unknown
from explorer.domain.findings import (
    LimitBreach,
    LimitKind,
    LimitUsage,
    Occurrence,
    Severity,
    WatchdogFailure,
)
from explorer.domain.limits import AGENT_LIMIT_COLUMNS
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.rows import StepRow
from explorer.domain.stalls import StallReason, find_stalls
from explorer.domain.status import ACTIVE_STATUSES
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.tree import Tree

NEAR_LIMIT_FRACTION = Decimal("0.8")
_WATCHDOG_MARKER = "[watchdog]"
TOTAL_COLUMNS = ("TotalCost", "TotalTokensUsed", "TotalPromptIterations")
_BREACH_PATTERN = re.compile(rf"Maximum ({'|'.join(LimitKind)}) limit of[^\n]*")


def find_stalled_nodes(context: RuleContext) -> RuleResults:
    for run in filter(_has_watchdog_error, context.runs):
        yield Occurrence(Severity.ERROR, (run,), WatchdogFailure(run.error or ""))
    if context.now is None:
        if context.root.status in ACTIVE_STATUSES:
            yield Unknown(context.root, ContentGap.NOT_STORED)
        return
    stalls = find_stalls(context.tree, context.now)
    for node in context.nodes if stalls else ():
        stall = stalls.get(node.id)
        # A step that an ended run left running blocks no other node.
        if stall and stall.source_id == node.id and stall.reason is not StallReason.RUN_ENDED:
            yield Occurrence(Severity.ERROR, (node,), stall)


def find_near_limits(context: RuleContext) -> RuleResults:
    reader, rows = context.reader, context.tree.rows
    limits_by_agent = reader.load_agent_limits(rows.runs[run.id].agent_id for run in context.runs)
    limits_by_run = {
        run.id: limits_by_agent.get(rows.runs[run.id].agent_id or "") for run in context.runs
    }
    limited_ids = [run_id for run_id, limits in limits_by_run.items() if limits and any(limits)]
    totals = reader.load_records("AIAgentRun", limited_ids, TOTAL_COLUMNS)
    gaps = (reader.find_column_gap("AIAgent", column) for column in AGENT_LIMIT_COLUMNS)
    column_gap = next(filter(None, gaps), None)
    for run in context.runs:
        breaches = {breach.kind: breach for breach in _find_breaches(context.tree, run)}
        yield from (Occurrence(Severity.ERROR, (run,), breach) for breach in breaches.values())
        limits = limits_by_run[run.id]
        if column_gap or not limits:
            yield Unknown(run, column_gap or ContentGap.ROW_NOT_FOUND)
        if not (limits and any(limits)):
            continue
        stored_totals = map(totals.get(run.id, {}).get, TOTAL_COLUMNS)
        usage = (*stored_totals, _get_active_seconds(context.tree, run))
        for kind, used, limit in zip(LimitKind, usage, limits, strict=True):
            if not isinstance(limit, Decimal | int) or limit < 0 or kind in breaches:
                continue
            if used is None:
                yield Unknown(run, ContentGap.NOT_STORED)
            elif used >= limit * NEAR_LIMIT_FRACTION:
                yield Occurrence(Severity.WARNING, (run,), LimitUsage(kind, used, limit))


def _has_watchdog_error(run: Node) -> bool:
    return (run.error or "").lstrip().startswith(_WATCHDOG_MARKER)


def _find_breaches(tree: Tree, run: Node) -> Iterator[LimitBreach]:
    """Yields the breaches in the error of `run`, except those that it quotes from a sub-agent."""
    for match in _BREACH_PATTERN.finditer(run.error or ""):
        is_quoted = any(
            match[0].startswith(inner_match[0].rstrip())
            for node in tree.get_subtree(run)[1:]
            if node.type == "agent"
            for inner_match in _BREACH_PATTERN.finditer(node.error or "")
        )
        if not is_quoted:
            yield LimitBreach(LimitKind(match[1]), match[0])


def _get_active_seconds(tree: Tree, run: Node) -> float | None:
    """Returns how long `run` has worked, without its wait for a workflow or for the watchdog."""
    children = tree.get_children(run)
    steps = [child for child in children if isinstance(child.row, StepRow)]
    submissions = [step for step in steps if tree.rows.steps[step.id].graph_id]
    has_workflow = submissions or any(child.kind is NodeKind.GRAPH for child in children)
    end = run.ended
    if has_workflow or not end or _has_watchdog_error(run):
        # A step that submits a workflow may end with it.
        timestamps = [step.started for step in submissions[:1]] or [
            step.ended or step.started for step in steps
        ]
        end = max(filter(None, timestamps), default=None)
    return (end - run.started).total_seconds() if end and run.started else None
