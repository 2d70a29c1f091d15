from explorer.ui.overview.statistics_table import StatisticsColumn
from tests.ui.interactions import wait_for_jobs


def test_group_of_only_the_previous_period_is_listed(qtbot, sample, open_overview):
    sample.add_run("Retired", 10, ["2"])
    _, pane = open_overview()
    tab = pane.tabs["breakdown"]
    pane.tab_widget.setCurrentWidget(tab)
    wait_for_jobs(qtbot)
    cells = [tab.table.get_cell_text(2, column).strip() for column in StatisticsColumn]
    assert (cells[StatisticsColumn.NAME], cells[StatisticsColumn.RUNS]) == ("Retired", "0")
    assert cells[StatisticsColumn.COST_CHANGE] == cells[StatisticsColumn.RUN_CHANGE] == "▼ 100%"
