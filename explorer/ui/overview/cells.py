"""The table cells that several of the Overview's tabs display."""

from datetime import datetime

from explorer.domain.overview.records import RunRecord
from explorer.presentation.formatting import format_timestamp
from explorer.presentation.overview.labels import format_short_time
from explorer.presentation.overview.run_table_output import format_run_status
from explorer.ui.node_styles import STALLED_STYLE, STATUS_STYLES
from explorer.ui.overview.table import Cell


def create_time_cell(timestamp: datetime, *, utc: bool, has_seconds: bool = False) -> Cell:
    text = format_short_time(timestamp, utc=utc, has_seconds=has_seconds)
    return Cell(text, "muted", tooltip=format_timestamp(timestamp, utc=utc))


def create_run_name_cell(run: RunRecord) -> Cell:
    """Displays the run's name, as the run list does, and then its agent if that differs."""
    if run.name == run.agent:
        return Cell(run.name)
    return Cell(run.name, detail=run.agent, tooltip=f"{run.name}\nAgent: {run.agent}")


def create_run_status_cell(run: RunRecord, now: datetime | None) -> Cell:
    icon, role = STALLED_STYLE if run.is_stalled(now) else STATUS_STYLES[run.status]
    has_warning = run.failure_count and role == "good"
    return Cell(format_run_status(run, now), icon=(icon, "warning" if has_warning else role))


def create_failure_count_cell(run: RunRecord) -> Cell:
    text = f"{run.failure_count:,}" if run.failure_count else ""
    return Cell(text, "bad", tooltip=run.error or "")
