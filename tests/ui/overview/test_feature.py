from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from explorer.domain.overview.periods import DAY, Period
from explorer.domain.status import Status
from explorer.presentation.overview.labels import Metric
from explorer.services.overview.sync import clear_index
from explorer.ui.overview.state import NO_CRITERIA, OverviewState
from tests.ui.interactions import press_keys, wait_for_jobs


def test_overview_is_created_on_first_use_and_run_commands_leave_it(
    qtbot, workbench_factory, rows, sqlite_database
):
    rows.add_run("Only")
    workbench = workbench_factory(sqlite_database())
    feature = workbench.overview_feature
    assert feature.pane is None and workbench.run_pane.isVisible()
    for keys in ("Ctrl+Shift+E", "Ctrl+L"):
        press_keys(qtbot, "Ctrl+Shift+O")
        assert feature.pane.isVisible() and not workbench.run_pane.isVisible()
        assert feature.pane.context.is_complete
        press_keys(qtbot, keys)
        assert workbench.run_pane.isVisible() and not feature.pane.isVisible()
    assert workbench.tree_pane.filter_input.hasFocus()


def test_every_view_reloads_when_one_query_repairs_the_index(
    qtbot, rows, sample, open_overview, pg_database
):
    _, pane = open_overview(pg_database())
    sample.add_run("Support", 1)
    pg_database.mj_database.insert_new_rows(rows)
    clear_index()  # as another process would
    pane.context.update_state(is_descending=False)  # only the run table depends on it
    wait_for_jobs(qtbot)
    assert pane.tabs["runs"].summary == "4 runs"
    assert pane.summary_panel.cards[Metric.RUNS].total_button.text() == "4"


def test_state_survives_serialization():
    since = datetime(2026, 11, 2, tzinfo=UTC)
    criteria = replace(NO_CRITERIA, agent="Billing", status=Status.FAILED)
    state = OverviewState(30 * DAY, Period(since, since + DAY), criteria)
    assert msgspec.json.decode(msgspec.json.encode(state), type=OverviewState) == state
