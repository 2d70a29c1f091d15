"""Themes, time zones, persistent settings, run files and startup errors."""

import time
from datetime import UTC, datetime

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from explorer.presentation.payload_notices import format_side_explanation
from explorer.ui import theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.connection.dialog import ConnectionDialog
from explorer.ui.shell.crash_dialog import CrashDialog
from explorer.ui.shell.save_run_dialog import SaveRunDialog
from tests.support.platforms import posix_only
from tests.ui.interactions import (
    click_button,
    find_visible_dialog,
    press_keys,
    submit_file_dialog,
    wait_for_jobs,
)


@pytest.fixture
def tokyo_time_zone(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@posix_only
def test_times_are_local_until_switched_to_utc(
    qtbot, workbench_factory, rows, sqlite_database, tokyo_time_zone
):
    rows.add_run()
    workbench = workbench_factory(sqlite_database())
    press_keys(qtbot, "Ctrl+I")
    text_getters = [
        workbench.run_pane.summary_label.text,
        workbench.side_panel.details_tab.pane.view.preview_browser.toPlainText,
    ]
    assert all("18:00:01" in get_text() and "JST" in get_text() for get_text in text_getters)
    click_button(qtbot, workbench.status_bar.time_zone_button)
    assert all("09:00:01" in get_text() and "UTC" in get_text() for get_text in text_getters)


def test_theme_layout_and_connection_persist(qtbot, workbench_factory, rows, mj_database):
    run = rows.add_run()
    first_workbench = workbench_factory(mj_database().url)
    first_workbench.command_registry.get_action(CommandId.USE_DARK_THEME).trigger()
    first_workbench.run_list_pane.parentWidget().moveSplitter(340, 1)
    press_keys(qtbot, "Ctrl+U")
    first_workbench.main_window.close()
    theme.apply_theme("light")

    second_workbench = workbench_factory()
    assert (second_workbench.workspace.tree.root.id, second_workbench.workspace.utc) == (run, True)
    assert abs(second_workbench.run_list_pane.width() - 340) < 3
    assert (
        second_workbench.grab().toImage().pixelColor(4, second_workbench.height() - 4).lightness()
        < 60
    )
    theme.apply_theme("light")


def test_saved_run_opens_from_menu_and_by_drag_and_drop(
    qtbot, workbench_factory, rows, mj_database, tmp_path
):
    run = rows.add_run()
    child = rows.add_run("Writer", ParentRunID=run)
    step = rows.add_step(child, "Chat", PayloadAtStart={}, PayloadAtEnd={"a": 1})
    workbench = workbench_factory(mj_database().url, run=step)
    for name in ("full", "structure"):
        workbench.command_registry.get_action(CommandId.SAVE_RUN).trigger()
        dialog = find_visible_dialog(SaveRunDialog)
        if name == "structure":
            list(dialog.root_by_button)[1].click()
            dialog.structure_only_button.click()
        click_button(qtbot, dialog.save_button)
        submit_file_dialog(qtbot, tmp_path / name)

    workbench.command_registry.get_action(CommandId.OPEN_FILE).trigger()
    submit_file_dialog(qtbot, tmp_path / "full.mjrun")
    workbench.workspace.navigate_to_node(step)
    wait_for_jobs(qtbot)
    assert (
        workbench.workspace.tree.root.id,
        workbench.side_panel.diff_pane.payload_pair.after.text,
    ) == (
        run,
        '{"a":1}',
    )

    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(tmp_path / "structure.mjrun")])
    button_and_modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    workbench.main_window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime_data, *button_and_modifiers)
    )
    wait_for_jobs(qtbot)
    assert workbench.workspace.tree.root.id == child
    assert "Structure only" in workbench.tool_bar.note_label.text()
    assert "left out" in format_side_explanation(workbench.side_panel.diff_pane.payload_pair.after)


def test_invalid_file_is_rejected_and_open_run_is_preserved(qtbot, workbench_factory, tmp_path):
    (tmp_path / "notes.mjrun").write_text("not a database")
    workbench = workbench_factory()
    press_keys(qtbot, "Ctrl+O")
    submit_file_dialog(qtbot, tmp_path / "notes.mjrun")
    assert "notes.mjrun" in find_visible_dialog(QMessageBox).text()
    assert workbench.workspace.tree is not None


def test_startup_connection_error_omits_password(workbench_factory, postgres):
    workbench = workbench_factory(postgres.build_url("absent", "postgres:hunter2"))
    messages = (
        find_visible_dialog(ConnectionDialog).notice.get_text(),
        workbench.run_pane.placeholder.get_text(),
    )
    assert all("absent" in text and "hunter2" not in text for text in messages)


def test_crash_report_omits_exception_message(qtbot, workbench_factory):
    dialog = CrashDialog(workbench_factory().main_window)
    try:
        raise ValueError("hunter2")
    except ValueError as error:
        dialog.report_exception(error)
    click_button(qtbot, dialog.copy_button)
    details = QApplication.clipboard().text()
    assert "test_main_window.py" in details and "ValueError" in details and "hunter2" not in details


@posix_only
@pytest.mark.usefixtures("tokyo_time_zone")
def test_task_explanation_follows_the_time_zone(qtbot, workbench_factory, rows, sqlite_database):
    graph, due_at = rows.add_graph(rows.add_run()), datetime(2099, 3, 4, 5, 6, tzinfo=UTC)
    task = rows.add_task(graph, "Human", Status="Pending", DueAt=due_at)
    notice = workbench_factory(sqlite_database(), run=task).side_panel.explanation_notice
    assert "14:06" in notice.get_text()
    press_keys(qtbot, "Ctrl+U")
    assert "05:06" in notice.get_text()
