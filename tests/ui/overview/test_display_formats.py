from datetime import UTC, datetime
from decimal import Decimal

import pytest

from explorer.domain.overview.periods import HOUR
from explorer.presentation.formatting import format_money
from explorer.ui.node_styles import STALLED_STYLE
from explorer.ui.overview.runs_tab import RunColumn
from tests.ui.interactions import wait_for_jobs


def test_range_that_ends_now_has_whole_seconds(qtbot, sample, open_overview):
    _, pane = open_overview()
    pane.context.update_state(fixed_period=pane.context.filter.period)
    wait_for_jobs(qtbot)
    assert len(pane.active_filters.until_input.text()) <= len("2027-01-07 11:33:20")


def test_stalled_run_has_the_run_list_icon(rows, mj_database, open_overview):
    rows.clock = datetime.now(UTC) - 5 * HOUR
    rows.add_run(Status="Running")
    _, pane = open_overview(mj_database().url)
    cell = pane.tabs["runs"].table.get_cell(0, RunColumn.STATUS)
    assert (cell.text, cell.icon) == ("stalled", STALLED_STYLE)


@pytest.mark.parametrize(
    ("amount", "expected"), [("107.0544", "$107.05"), ("-22", "−$22.00"), ("0.284", "$0.2840")]
)
def test_brief_amounts_from_one_have_cents(amount, expected):
    assert format_money(Decimal(amount), "USD", brief=True) == expected
