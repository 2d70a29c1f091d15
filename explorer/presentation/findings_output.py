"""The titles, JSON and text of findings and of a diagnosis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.finding_codes import FindingCode
from explorer.domain.findings import Diagnosis, ExplainedNode, Finding, SkippedCheck
from explorer.domain.nodes import Node
from explorer.domain.root_failures import RootFailure
from explorer.domain.spend import Spend
from explorer.domain.transcript.gaps import ContentGap
from explorer.presentation.finding_evidence import format_evidence, format_headline
from explorer.presentation.formatting import NO_ERROR_LABEL, format_cost
from explorer.presentation.node_json import build_cost_json
from explorer.presentation.task_explanation import build_condition_sections, format_reasons

MAX_LISTED_ITEMS = 20  # occurrences of a finding, or nodes of an occurrence, in text
_TITLES = {
    FindingCode.STALLED: "Stalled",
    FindingCode.FAILED_ITERATIONS: "Failed iterations",
    FindingCode.LOOP_LIMIT: "Loop limit",
    FindingCode.DENIED_WRITE: "Denied write",
    FindingCode.WASTED_TURN: "Wasted turn",
    FindingCode.NEAR_LIMIT: "Near a limit",
    FindingCode.DATA_SOURCE_FAILED: "Failed data source",
    FindingCode.MODEL_FAILOVER: "Model failover",
    FindingCode.CACHE_MISS: "Cache miss",
    FindingCode.TRUNCATED_OUTPUT: "Truncated output",
    FindingCode.REPEATED_ACTION: "Repeated action",
    FindingCode.CONTEXT_DROPPED: "Dropped context",
}
_GAP_TEXTS = {
    ContentGap.NO_LOG: "no log is linked",
    ContentGap.ROW_NOT_FOUND: "a row was not found",
    ContentGap.NOT_STORED: "the evidence is not stored",
    ContentGap.PENDING: "not finished yet",
    ContentGap.UNREADABLE: "a column is absent or not granted",
    ContentGap.STRUCTURE_ONLY: "the file holds only the run's structure",
    ContentGap.INVALID_JSON: "the stored JSON is invalid",
}


def get_finding_title(code: FindingCode) -> str:
    return _TITLES[code]


def format_finding_headline(finding: Finding, *, utc: bool) -> str:
    """Returns a short phrase for `finding`, such as "Decision rejected (+1 more)"."""
    return format_headline(finding.occurrences[0], utc=utc) + _format_remainder(finding)


def format_finding_summary(finding: Finding, *, utc: bool) -> str:
    """Returns one line with the evidence of the first occurrence of `finding`."""
    return format_evidence(finding.occurrences[0], utc=utc) + _format_remainder(finding)


def format_wasted_cost(spend: Spend | None) -> str:
    return f"{format_cost(spend)} wasted" if spend else ""


def format_skipped_checks(checks: Sequence[SkippedCheck]) -> list[str]:
    """Returns a line for each reason, with the rules and the number of nodes that it affects."""
    titles_by_reason = defaultdict(list)
    for check in checks:
        node_count = format_count(len(check.nodes), "node")
        titles_by_reason[check.reason].append(f"{_TITLES[check.code]} ({node_count})")
    return [
        f"{', '.join(titles)}: {_GAP_TEXTS[reason]}" for reason, titles in titles_by_reason.items()
    ]


def build_diagnosis_json(diagnosis: Diagnosis, *, utc: bool) -> dict[str, Any]:
    return {
        "run": diagnosis.root.id,
        "status": diagnosis.root.status,
        "error": diagnosis.root.error,
        **build_failures_json(diagnosis.failures, diagnosis.failure_count),
        "findings": [build_finding_json(finding, utc=utc) for finding in diagnosis.findings],
        "not_checked": [
            {"code": check.code, "reason": check.reason, "nodes": _list_ids(check.nodes)}
            for check in diagnosis.skipped_checks
        ],
        "explanations": [_build_explanation_json(item, utc) for item in diagnosis.explained_nodes],
        "unexplained_count": diagnosis.unexplained_node_count,
    }


def build_failures_json(failures: Sequence[RootFailure], failure_count: int) -> dict[str, Any]:
    return {
        "failure_count": failure_count,
        "failures": [
            {"node": node.id, "path": list(path), "error": error} for node, path, error in failures
        ],
    }


def build_finding_json(finding: Finding, *, utc: bool) -> dict[str, Any]:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "nodes": _list_ids(finding.nodes),
        "summary": format_finding_summary(finding, utc=utc),
        "wasted": finding.wasted and build_cost_json(finding.wasted),
        "evidence": [
            {
                "nodes": _list_ids(occurrence.nodes),
                "text": format_evidence(occurrence, utc=utc),
                "wasted": occurrence.wasted and build_cost_json(occurrence.wasted),
            }
            for occurrence in finding.occurrences
        ],
    }


def render_diagnosis(diagnosis: Diagnosis, *, utc: bool) -> Iterator[str]:
    """Yields the lines of `diagnosis` for a terminal. They are not escaped."""
    count = len(diagnosis.findings)
    yield f"{diagnosis.root.title}: {format_count(count, 'finding') if count else 'no findings'}"
    yield f"Status: {diagnosis.root.status_label}"
    if diagnosis.failures:
        yield ""
        yield format_count(diagnosis.failure_count, "root failure")
    for node, path, error in diagnosis.failures:
        yield f"  {format_single_line(error or NO_ERROR_LABEL)}"
        yield f"    {node.id}  {' > '.join(format_single_line(title, 60) for title in path)}"
    if count := diagnosis.failure_count - len(diagnosis.failures):
        yield f"  … {count:,} more, listed by the tree command"
    for finding in diagnosis.findings:
        wasted = format_wasted_cost(finding.wasted)
        yield ""
        yield " · ".join(filter(None, (finding.severity, finding.code, wasted)))
        for occurrence in finding.occurrences[:MAX_LISTED_ITEMS]:
            yield f"  {format_evidence(occurrence, utc=utc)}"
            yield from (f"    {_format_node(node)}" for node in occurrence.nodes[:MAX_LISTED_ITEMS])
            yield from _format_omitted_count("    ", len(occurrence.nodes[MAX_LISTED_ITEMS:]))
        yield from _format_omitted_count("  ", len(finding.occurrences[MAX_LISTED_ITEMS:]))
    for node, explanation in diagnosis.explained_nodes:
        yield ""
        yield f"{node.status_label} · {_format_node(node)}"
        texts = format_reasons(explanation, utc=utc)
        texts += [f"{item.title}\n{item.text}" for item in build_condition_sections(explanation)]
        yield from (f"  {line}" for text in texts for line in text.splitlines())
    if count := diagnosis.unexplained_node_count:
        yield ""
        yield f"{format_count(count, 'more task')} not explained. Pass a task's ID to explain it."
    if diagnosis.skipped_checks:
        yield ""
        yield "Not checked"
        yield from (f"  {line}" for line in format_skipped_checks(diagnosis.skipped_checks))


def _build_explanation_json(item: ExplainedNode, utc: bool) -> dict[str, Any]:
    return {
        "node": item.node.id,
        "name": item.node.name,
        "status": item.node.status,
        "reasons": format_reasons(item.explanation, utc=utc),
        "conditions": [
            {"title": section.title, "text": section.text}
            for section in build_condition_sections(item.explanation)
        ],
    }


def _format_remainder(finding: Finding) -> str:
    count = len(finding.occurrences) - 1
    return f" (+{count:,} more)" if count else ""


def _format_omitted_count(indent: str, count: int) -> list[str]:
    return [f"{indent}… {count:,} more, listed by --json"] if count else []


def _format_node(node: Node) -> str:
    return f"{node.id}  {format_single_line(node.title)}"


def _list_ids(nodes: Sequence[Node]) -> list[str]:
    return [node.id for node in nodes]
