"""Cancel leaves a pane with a way to load again, and without the previous node's content."""

import threading

import pytest

from explorer.ui.widgets.status_widgets import JobProgressBar, Notice, Placeholder
from tests.ui.interactions import click_button, press_keys


def list_visible_messages(pane):
    messages = [*pane.findChildren(Placeholder), *pane.findChildren(Notice)]
    return [message for message in messages if message.isVisible()]


@pytest.mark.parametrize(
    ("keys", "load_function", "get_tab"),
    [
        ("Ctrl+3", "charts.graph.pane.load_workflow", lambda w: w.charts_feature.graph_tab),
        ("Ctrl+4", "charts.cost.pane.compute_spend_breakdown", lambda w: w.charts_feature.cost_tab),
        ("Ctrl+I", "details_pane.load_details_document", lambda w: w.side_panel.details_tab),
    ],
    ids=["graph", "spend", "details"],
)
def test_cancelled_load_is_reported_and_can_be_retried(
    qtbot, monkeypatch, workbench_factory, rows, sqlite_database, keys, load_function, get_tab
):
    run = rows.add_run()
    first_task, second_task = (
        rows.add_task(rows.add_graph(run, name), "Action", name) for name in ("First", "Second")
    )
    workbench = workbench_factory(sqlite_database(), run=first_task)
    press_keys(qtbot, keys)
    pane, release_event = get_tab(workbench).pane, threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(f"explorer.ui.{load_function}", lambda *_, **__: release_event.wait(30))
        workbench.workspace.navigate_to_node(second_task)
        progress_bar = pane.findChild(JobProgressBar)
        qtbot.waitUntil(progress_bar.isVisible)
        click_button(qtbot, progress_bar.cancel_button)
        release_event.set()
    (message,) = list_visible_messages(pane)
    assert message.get_text().endswith("\nCancelled.")
    click_button(qtbot, message.action_button)
    assert not any("Cancelled" in message.get_text() for message in list_visible_messages(pane))
