"""The panes are painted once the first tree is open, or after a delay if there is none."""

from explorer.ui import app


def test_open_tree_resumes_painting(monkeypatch, workbench_factory):
    monkeypatch.setattr(app, "_MAX_PAINT_DELAY_MS", 1_000_000)
    workbench = workbench_factory()
    assert workbench.tree_pane.view.viewport().updatesEnabled()


def test_painting_resumes_without_a_tree(qtbot, sqlite_database, workbench_factory):
    workbench = workbench_factory(sqlite_database())
    assert workbench.workspace.tree is None
    qtbot.waitUntil(workbench.run_pane.placeholder.updatesEnabled, timeout=30_000)
