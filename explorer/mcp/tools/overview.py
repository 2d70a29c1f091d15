"""The tools that query across runs, through the index."""

import threading
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from heapq import nlargest
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from explorer.common.errors import ExplorerError
from explorer.common.jobs import report_progress, run_checkpoint
from explorer.domain.finding_codes import INDEXED_CODES, FindingCode
from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.domain.overview.find import FindGap
from explorer.domain.overview.periods import parse_period
from explorer.domain.overview.results import NEW_FAILURE_LOOKBACK
from explorer.domain.run_list import RunListEntry
from explorer.domain.search import SearchQuery
from explorer.domain.status import Status
from explorer.mcp.schemas import Arguments, Cost, Count, Document, Output, Text, Tool
from explorer.presentation.overview import (
    failures_output,
    find_output,
    run_table_output,
    statistics_output,
)
from explorer.presentation.overview.period_comparison_output import build_comparison_json
from explorer.presentation.run_list_output import build_run_list_json
from explorer.services import runs
from explorer.services.overview import find, period_comparison, queries, reports
from explorer.services.overview.sync import IndexSnapshot
from explorer.services.session import Session

_MAX_EXAMPLE_RUNS = 5
_LOCK_POLL_SECONDS = 0.05
_INDEXED_CODE_LIST = ", ".join(sorted(INDEXED_CODES))
_IndexedCode = Annotated[
    FindingCode, Meta(extra_json_schema={"enum": sorted(map(str, INDEXED_CODES))})
]
_Limit = Annotated[int, Meta(ge=1, le=1_000)]
_Name = Annotated[Text, Meta(description="A whole name, in any letter case.")]
# Clients call tools in parallel, and each call would otherwise index the same days.
_sync_lock = threading.Lock()


class _FilterArguments(Arguments, kw_only=True):
    since: Annotated[
        Text,
        Meta(
            description="Inclusive: an ISO date or time (UTC unless it has an offset), or an age "
            "such as 30d or 12h. Default: 7 days before `until`."
        ),
    ] = None
    until: Annotated[Text, Meta(description="Exclusive, in the same form. Default: now.")] = None
    agent: Annotated[Text, Meta(description="The top-level agent's or workflow's name.")] = None
    user: _Name = None
    model: _Name = None
    prompt: _Name = None
    action: _Name = None
    status: Annotated[Status | None, Meta(description="Of the run itself.")] = None
    failure_group: Annotated[Text, Meta(description="A `key` from list_failure_groups.")] = None
    finding: Annotated[_IndexedCode | None, Meta(description="A code of diagnose_run.")] = None
    has_failures: Annotated[bool, Meta(description="The run or a node in it failed.")] = False
    is_waiting: Annotated[bool, Meta(description="The run or a node in it is waiting.")] = False
    is_stalled: Annotated[bool, Meta(description="The run or a node in it has stalled.")] = False
    has_unpriced_calls: bool = False

    def parse_filter(self) -> OverviewFilter:
        if self.finding and self.finding not in INDEXED_CODES:
            raise ExplorerError(f"{self.finding} is not indexed. Use one of {_INDEXED_CODE_LIST}.")
        period = parse_period(self.since, self.until, utc=True, now=datetime.now(UTC))
        names = [field.name for field in fields(OverviewFilter) if field.name != "period"]
        return OverviewFilter(period, **{name: getattr(self, name) for name in names})


class _PeriodOutput(Output, total=False):
    since: str
    until: str


def _sync_filter(
    session: Session, overview_filter: OverviewFilter, lookback: timedelta = timedelta()
) -> tuple[IndexSnapshot, Document]:
    """Returns the synced index, and the fields of `_PeriodOutput`."""
    while not _sync_lock.acquire(timeout=_LOCK_POLL_SECONDS):
        run_checkpoint()
        report_progress("Waiting for another call to finish indexing")
    try:
        snapshot, notes = reports.load_filter_snapshot(session, overview_filter, lookback)
    finally:
        _sync_lock.release()
    period = statistics_output.build_period_json(overview_filter.period)
    return snapshot, period | ({"notes": notes} if notes else {})


class _RunListArguments(_FilterArguments, kw_only=True):
    sort: Annotated[RunSort | None, Meta(description="Highest first. Default: started.")] = None
    limit: _Limit = 20
    offset: Annotated[int, Meta(ge=0, le=1_000_000)] = 0


class _Run(TypedDict, total=False):
    id: str
    kind: str
    name: Text
    status: str
    started: Text
    ended: Text
    cost: Cost | None
    failures: Count
    agent: Text
    user: Text
    error: Text
    failed_node: Text


class _RunListOutput(_PeriodOutput, total=False):
    runs: list[_Run]
    run_count: Count
    next_offset: Count


def list_runs(session: Session, arguments: _RunListArguments) -> Document:
    """List top-level runs and workflows, newest first, with status, cost and failure count.

    Without a filter or sort, it lists the newest of any age. With one, it covers the period (by
    default 7 days). `error` is that of `failed_node`, the root cause. If `next_offset` is not null,
    repeat the call with it as `offset` for more.
    """
    offset, end = arguments.offset, arguments.offset + arguments.limit
    if arguments == _RunListArguments(limit=arguments.limit, offset=offset):
        entries = runs.list_runs(session, limit=end + 1)
        page_entries = entries[offset:end]
        descriptions = runs.load_run_descriptions(session, [node.id for _, node in page_entries])
        return {
            "next_offset": end if len(entries) > end else None,
            "runs": list(map(_build_run_json, page_entries, descriptions)),
        }
    overview_filter, sort = arguments.parse_filter(), arguments.sort or RunSort.STARTED
    snapshot, document = _sync_filter(session, overview_filter)
    page = queries.get_run_page(
        snapshot, overview_filter, sort, offset=offset, limit=arguments.limit
    )
    return document | {
        "run_count": page.total_count,
        "next_offset": end if page.total_count > end else None,
        "runs": run_table_output.build_run_page_json(page, snapshot.now),
    }


def _build_run_json(entry: RunListEntry, run: runs.RunDescription) -> Document:
    [document] = build_run_list_json([entry], {entry.node.id: run.summary})
    return document | {
        "agent": run.agent,
        "user": run.user,
        "error": run.error,
        "failed_node": run.failed_node_id,
    }


class _StatisticsArguments(_FilterArguments, kw_only=True):
    by: Literal["day", "hour", "agent", "model", "prompt", "action", "user"] = "day"


class _Statistics(TypedDict, total=False):
    key: Text
    run_count: Count
    failed_run_count: Count
    call_count: Count
    unpriced_call_count: Count
    cost: Cost
    duration_p50_ms: float | None
    duration_p95_ms: float | None


class _StatisticsOutput(_PeriodOutput, total=False):
    total: _Statistics
    groups: list[_Statistics]
    unpriced: Document
    unlinked: Document


def get_statistics(session: Session, arguments: _StatisticsArguments) -> Document:
    """Total a period's runs, failures, model calls, tokens, cost and durations, grouped by `by`.

    The keys are valid filter values for the other tools. A null key holds the model calls that are
    linked to no run.
    """
    overview_filter = arguments.parse_filter()
    snapshot, document = _sync_filter(session, overview_filter)
    report = reports.get_grouped_statistics(snapshot, overview_filter, arguments.by, utc=True)
    return document | statistics_output.build_grouped_statistics_json(*report)


class _FailureArguments(_FilterArguments, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 20


class _FailureGroup(TypedDict, total=False):
    key: str
    message: str
    example: Text
    count: int
    run_count: int
    first_seen: Text
    last_seen: Text
    is_new: bool | None
    is_rising: bool | None
    is_ongoing: bool
    runs: list[str]
    nodes: list[Text]


class _FailuresOutput(_PeriodOutput, total=False):
    group_count: int
    groups: list[_FailureGroup]


def list_failure_groups(session: Session, arguments: _FailureArguments) -> Document:
    """Group a period's root-cause failures by message, largest first, also inside completed runs.

    `is_new` means unseen in the 7 days before the period, `is_ongoing` seen in its last 24 hours,
    and `is_rising` far more frequent in them (`recent_count`) than in the 6 days before
    (`baseline_count`). `runs` holds the newest affected runs, and `nodes` the failed node of each,
    for get_log. For all of a group's runs, pass its `key` to list_runs as `failure_group`. Raise
    `limit` if `group_count` exceeds it.

    The group whose `example` is empty holds nodes that have a failed status but no stored error,
    such as a workflow that stayed failed after its task was retried.
    """
    overview_filter = arguments.parse_filter()
    snapshot, document = _sync_filter(session, overview_filter, NEW_FAILURE_LOOKBACK)
    result = queries.list_failure_groups(snapshot, overview_filter, utc=True, limit=arguments.limit)
    groups = list(map(failures_output.build_failure_group_json, result.groups))
    for group in groups:
        group |= {key: group[key][:_MAX_EXAMPLE_RUNS] for key in ("runs", "nodes")}
    return document | {"group_count": result.group_count, "groups": groups}


class _ComparisonArguments(_FilterArguments, kw_only=True):
    limit: Annotated[
        int, Meta(ge=1, description="Keep this many agents and drivers, by size of difference.")
    ] = 5


class _Driver(TypedDict, total=False):
    agent: Text
    model: Text
    cost: Cost


class _PeriodComparisonOutput(Output, total=False):
    current: _Statistics
    baseline: _Statistics
    difference: Cost
    factors: Document
    agents: list[Document]
    drivers: list[_Driver]
    changes: list[Document]


def compare_periods(session: Session, arguments: _ComparisonArguments) -> Document:
    """Explain how a period differs from the equally long one before it.

    `drivers` hold the cost difference by agent and model, largest increase first. `changes` are the
    model and prompt changes, with their times. Pass a pair of `typical_runs` to compare_runs.
    An edited text has `diff`, its removed and added lines, instead of `before` and `after`.
    """
    overview_filter = arguments.parse_filter()
    snapshot, document = _sync_filter(session, overview_filter, overview_filter.period.duration)
    comparison = build_comparison_json(period_comparison.compare_periods(snapshot, overview_filter))
    for change in (*comparison["changes"], *comparison["other_edits"]):
        for field in (field for edit in change["edits"] for field in edit["fields"]):
            if field["diff"]:
                del field["before"], field["after"]
    for key in ("agents", "drivers"):
        entries = comparison[key]
        if len(entries) > arguments.limit:
            largest_entries = nlargest(arguments.limit, entries, key=_sum_absolute_cost)
            comparison[key] = [entry for entry in entries if entry in largest_entries]
            comparison["notes"].append(
                f"`{key}` has {arguments.limit} of {len(entries)} entries. Raise `limit` for more."
            )
    conclusions = {key: comparison[key] for key in ("difference", "factors", "changes", "drivers")}
    return conclusions | comparison | {"notes": [*document.get("notes", ()), *comparison["notes"]]}


def _sum_absolute_cost(entry: Document) -> float:
    return sum(abs(float(amount)) for amount in entry["cost"].values())


class _FindArguments(_FilterArguments, kw_only=True):
    text: Annotated[str, Meta(description="Literal text, matched in any letter case.")]
    limit: Annotated[int, Meta(ge=1, le=100_000, description="Stop after this many runs.")] = 20


class _RunMatch(TypedDict, total=False):
    run: str
    node: str
    agent: Text
    where: str
    context: str


class _FindOutput(_PeriodOutput, total=False):
    matches: list[_RunMatch]
    not_searched: list[dict[str, str]]


def find_runs(session: Session, arguments: _FindArguments) -> Document:
    """Find the runs of a period that contain some text, such as an invoice number or an error.

    It searches requests, answers, users, errors, payloads and logs, so a short period or a filter
    makes it faster. `not_searched` lists what it could not cover; if it has `limit_reached`, raise
    `limit` or add a filter.
    """
    SearchQuery(arguments.text).compile_pattern()  # raises before the sync
    overview_filter = arguments.parse_filter()
    snapshot, document = _sync_filter(session, overview_filter)
    results = find.find_runs(session, snapshot, overview_filter, arguments.text, arguments.limit)
    matches, gaps = [], []
    for result in results:
        if isinstance(result, FindGap):
            gaps.append(find_output.build_gap_json(result))
        else:
            matches.append(find_output.build_match_json(result))
    return document | {"matches": matches, "not_searched": gaps}


TOOLS = [
    Tool(list_runs, _RunListOutput),
    Tool(find_runs, _FindOutput),
    Tool(compare_periods, _PeriodComparisonOutput),
    Tool(get_statistics, _StatisticsOutput),
    Tool(list_failure_groups, _FailuresOutput),
]
