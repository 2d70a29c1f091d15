"""The content of a run's summary. Every text is plain, masked and bounded."""

from dataclasses import dataclass
from typing import NamedTuple

from explorer.common.text import format_count, format_single_line
from explorer.domain.findings import Diagnosis
from explorer.domain.nodes import Node, NodeKind
from explorer.domain.status import Status
from explorer.domain.transcript.header import RunHeader
from explorer.domain.tree import Tree
from explorer.presentation import findings_output, formatting
from explorer.presentation.document import Fields
from explorer.presentation.exports.report import get_export_time
from explorer.presentation.masking import Masker
from explorer.presentation.run_report.diff_excerpt import DiffExcerpt
from explorer.presentation.run_report.truncation import truncate_block, truncate_text
from explorer.presentation.task_explanation import format_reasons
from explorer.presentation.transcript_blocks import (
    TranscriptBlock,
    build_request_block,
    format_origin,
)

_MAX_TEXT_LENGTH = 2_000  # of the request and of each error
_MAX_PATH_NODE_COUNT = 12


class NodeSummary(NamedTuple):
    id: str
    title: str
    path: str
    status: str
    error: str  # empty if none is available


class FindingSummary(NamedTuple):
    severity: str
    text: str


@dataclass(frozen=True)
class ReportSummary:
    title: str
    fields: Fields
    request: TranscriptBlock
    failure_heading: str
    root_failure: NodeSummary | None
    findings: list[FindingSummary]
    skipped_checks: list[str]
    selected_node: NodeSummary
    selected_diff: DiffExcerpt
    open_command: str
    masked_count: int = 0


def build_report_summary(
    tree: Tree,
    header: RunHeader,
    diagnosis: Diagnosis,
    *,
    selected_node: Node,
    selected_diff: DiffExcerpt,
    open_command: str,
    database: str,
    masker: Masker,
    utc: bool,
) -> ReportSummary:
    """Returns the summary of the root of `tree`."""
    root_cause = tree.find_root_cause()
    fields = masker.mask_value(_list_run_fields(tree, header, diagnosis, database, utc))
    return ReportSummary(
        title=_format_title(tree.root, masker),
        fields=[(label, format_single_line(value, 800)) for label, value in fields if value],
        request=truncate_block(build_request_block(header.request), _MAX_TEXT_LENGTH),
        failure_heading="Root failure" if tree.root.status is Status.FAILED else "Failure inside",
        root_failure=build_node_summary(tree, root_cause, masker) if root_cause else None,
        findings=_list_findings(diagnosis, masker, utc),
        skipped_checks=findings_output.format_skipped_checks(diagnosis.skipped_checks),
        selected_node=build_node_summary(tree, selected_node, masker),
        selected_diff=selected_diff,
        open_command=open_command,
    )


def build_node_summary(tree: Tree, node: Node, masker: Masker) -> NodeSummary:
    nodes = list(tree.iterate_to_root(node))[::-1]
    omitted_count = len(nodes[_MAX_PATH_NODE_COUNT:])
    titles = [_format_title(each, masker) for each in (nodes[0], *nodes[1 + omitted_count :])]
    if omitted_count:
        titles.insert(1, f"[{format_count(omitted_count, 'level')} left out]")
    status = formatting.format_status(node, tree.stalls.get(node.id))
    return NodeSummary(
        node.id,
        titles[-1],
        " › ".join(titles),
        format_single_line(masker.mask_text(status)),
        truncate_text(masker.mask_text(node.error or ""), _MAX_TEXT_LENGTH),
    )


def _format_title(node: Node, masker: Masker) -> str:
    return format_single_line(masker.mask_text(node.title), 120)


def _list_run_fields(
    tree: Tree, header: RunHeader, diagnosis: Diagnosis, database: str, utc: bool
) -> Fields:
    root, spend = tree.root, tree.get_spend(tree.root)
    status = formatting.format_root_status(tree)
    failures = formatting.format_failures_inside(tree.count_failures_below(root))
    reasons = [
        reason
        for node, explanation in diagnosis.explained_nodes
        if node.id == root.id
        for reason in format_reasons(explanation, utc=utc)
    ]
    root_cause = tree.find_root_cause()
    is_error_repeated = root_cause is not None and root_cause.error == root.error
    started = formatting.format_timestamp(root.started, utc=utc, brief=True) if root.started else ""
    return [
        ("Workflow" if root.kind is NodeKind.GRAPH else "Run", root.id),
        ("Status", ", ".join(filter(None, (status, failures)))),
        ("Error", "" if is_error_repeated else root.error or ""),
        ("Reason", " ".join(reasons)),
        ("Started", started),
        ("Started by", format_origin(header.origin)),
        ("Duration", formatting.format_run_duration(root, tree.get_elapsed(root))),
        ("Cost", formatting.format_cost_with_reasons(spend) or "no model calls"),
        ("Tokens", formatting.format_tokens(spend)),
        ("Database", database),
        ("Exported", f"{get_export_time():%Y-%m-%d %H:%M} UTC"),
    ]


def _list_findings(diagnosis: Diagnosis, masker: Masker, utc: bool) -> list[FindingSummary]:
    summaries = []
    for finding in diagnosis.findings:
        parts = [
            masker.mask_text(findings_output.format_finding_summary(finding, utc=utc)),
            f"at {_format_title(finding.nodes[0], masker)}",
            findings_output.format_wasted_cost(finding.wasted),
        ]
        text = format_single_line(" · ".join(filter(None, parts)), 800)
        summaries.append(FindingSummary(finding.severity.value, text))
    return summaries
