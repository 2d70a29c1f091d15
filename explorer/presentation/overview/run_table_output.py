"""The output of the `runs` command when it filters or sorts."""

from datetime import datetime, timedelta
from typing import Any

from explorer.common.text import format_single_line
from explorer.domain.nodes import NodeKind
from explorer.domain.overview.records import RunRecord
from explorer.domain.overview.results import RunPage
from explorer.domain.status import ACTIVE_STATUSES, Status
from explorer.domain.tree import Duration
from explorer.presentation import formatting
from explorer.presentation.node_json import build_cost_json

RUN_TABLE_HEADINGS = (
    "ID",
    "Started",
    "Status",
    "Time",
    "Cost",
    "Failures",
    "User",
    "Name",
    "Error",
)
RUN_TABLE_NUMERIC_COLUMNS = range(3, 6)
RUN_CSV_COLUMNS = (
    "id", "started", "ended", "status_word", "duration_ms", "duration_is_partial", "cost",
    "cost_is_partial", "failures", "agent", "name", "user", "error", "failed_node", "request",
)  # fmt: skip


def build_run_page_json(page: RunPage, now: datetime | None) -> list[dict[str, Any]]:
    """Returns the objects of `runs --totals`, with the index's further fields."""
    return [
        {
            "id": run.id,
            "kind": run.kind,
            "type": "agent" if run.kind is NodeKind.RUN else "workflow",
            "name": run.name,
            "status": run.status,
            "status_word": run.status_label,
            "started": run.started if run.has_start_time else None,
            "ended": run.ended,
            **build_cost_json(run.spend),
            "failures": run.inner_failure_count,
            "duration_ms": run.duration_ms,
            "duration_is_partial": run.is_duration_partial,
            "agent": run.agent,
            "user": run.user or None,
            "error": run.error,
            "failed_node": page.failed_node_ids.get(run.id),
            "is_waiting": run.is_waiting,
            "is_stalled": run.is_stalled(now),
        }
        for run in page.runs
    ]


def format_run_status(run: RunRecord, now: datetime | None) -> str:
    """Returns the status of `run`, and a stall or wait inside it that the status hides."""
    label = format_single_line(run.status_label)
    if run.is_stalled(now):
        return formatting.STALLED if run.status is Status.RUNNING else f"{label}, stalled inside"
    is_wait_hidden = run.is_waiting and run.status is not Status.WAITING
    return f"{label}, waiting inside" if is_wait_hidden else label


def get_active_duration(run: RunRecord, now: datetime | None) -> timedelta | None:
    """Returns the time from the start of `run` to `now`, if it is running or waiting."""
    is_active = run.has_start_time and run.status in ACTIVE_STATUSES
    return max(now - run.started, timedelta()) if now and is_active else None


def format_run_duration(run: RunRecord, now: datetime | None) -> str:
    """Returns the elapsed time of an active `run` at `now`, else its recorded duration."""
    if (elapsed := get_active_duration(run, now)) is not None:
        return formatting.format_timedelta(elapsed)
    recorded = None if run.duration_ms is None else timedelta(milliseconds=run.duration_ms)
    return formatting.format_duration(Duration(recorded, run.is_duration_partial))


def format_run_row(run: RunRecord, now: datetime | None, *, utc: bool) -> tuple[str, ...]:
    """Returns the cells for `RUN_TABLE_HEADINGS`."""
    return (
        run.id,
        formatting.format_timestamp(run.started, utc=utc, brief=True),
        format_run_status(run, now),
        format_run_duration(run, now),
        format_single_line(formatting.format_cost(run.spend)),
        f"{run.failure_count:,}",
        format_single_line(run.user, 30),
        format_single_line(run.name, 50),
        format_single_line(run.error or "", 100),
    )
