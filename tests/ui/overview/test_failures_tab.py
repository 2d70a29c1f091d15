from datetime import UTC, datetime

from explorer.domain.overview.periods import HOUR
from explorer.presentation.overview.failures_output import (
    build_failure_group_json,
    format_failure_group,
)
from explorer.ui.overview.failures_tab import FailureColumn
from tests.ui.overview.test_pane import click_tab, get_column


def test_rising_and_ended_groups_are_distinguished(qtbot, rows, open_overview):
    counts_by_age_hours = {
        "Invalid key": {200: 1, 50: 20, 2: 10},  # exactly at both thresholds
        "Card declined": {200: 1, 50: 21, 2: 10},
        "Disk full": {2: 9},
        "Relay refused": {50: 12},
    }
    for error, counts in counts_by_age_hours.items():
        for age_hours, count in counts.items():
            rows.clock = datetime.now(UTC) - age_hours * HOUR
            run = rows.add_run()
            for _ in range(count):
                rows.add_step(run, "Actions", Status="Failed", ErrorMessage=error)
    _, pane = open_overview()
    click_tab(qtbot, pane, "failures")
    tab = pane.tabs["failures"]
    assert get_column(pane, FailureColumn.MESSAGE) == [
        "Card declined",
        "Rising Invalid key",
        "New Relay refused",
        "New Disk full",
    ]
    assert tab.summary == "4 groups, 2 new, 1 rising"
    cells = [tab.table.get_cell(row, FailureColumn.MESSAGE) for row in range(4)]
    assert [cell.role for cell in cells] == ["text", "text", "muted", "text"]
    assert "10 in the 24 hours to the period's end; 3.3 a day" in cells[1].tooltip
    document = build_failure_group_json(tab.groups[1])
    keys = ("is_rising", "is_ongoing", "recent_count", "baseline_count")
    assert [document[key] for key in keys] == [True, True, 10, 20]
    assert format_failure_group(tab.groups[1], utc=True).startswith("    30  RISING  Invalid key\n")
    assert tab.table.columnWidth(FailureColumn.MESSAGE) > 0.38 * tab.table.width()
