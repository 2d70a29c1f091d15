import threading

import pytest
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QMessageBox

from explorer.services.logs import export_log
from explorer.ui.shell.save_run_dialog import SaveRunDialog
from tests.ui.interactions import (
    click_button,
    find_visible_dialog,
    press_keys,
    submit_file_dialog,
    wait_for_jobs,
)

PIN = "heron-48213"


@pytest.fixture
def workbench(rows, sqlite_database, workbench_factory):
    step = rows.add_step(
        rows.add_run(),
        "Actions",
        TargetLogID=rows.add_action_log(Params=[{"Name": "Pin", "Logged": False}]),
        InputData={"actionParams": {"Pin": PIN}},
        PayloadAtStart={},
        PayloadAtEnd={"note": f"used {PIN}"},
    )
    return workbench_factory(sqlite_database(), run=step, size=(1280, 720))


@pytest.mark.parametrize("is_masked", [True, False])
def test_export_is_masked_unless_the_checkbox_is_cleared(qtbot, workbench, tmp_path, is_masked):
    press_keys(qtbot, "Ctrl+E")
    if not is_masked:
        find_visible_dialog(QFileDialog).findChild(QCheckBox).click()
    submit_file_dialog(qtbot, tmp_path / "diff.json")
    assert ("used [masked 1]" if is_masked else PIN) in (tmp_path / "diff.json").read_text()
    status = workbench.side_panel.diff_pane.status_notice.get_text()
    assert status.endswith("diff.json. 1 value was masked." if is_masked else "diff.json")


def test_second_save_of_a_log_does_not_cancel_the_first(qtbot, monkeypatch, workbench, tmp_path):
    release_event = threading.Event()

    def export_after_release(*args, **kwargs):
        release_event.wait(30)
        return export_log(*args, **kwargs)

    monkeypatch.setattr("explorer.ui.logs.tab.export_log", export_after_release)
    press_keys(qtbot, "Ctrl+Return")
    save_button = workbench.bottom_panel.currentWidget().save_button
    click_button(qtbot, save_button)
    dialog = find_visible_dialog(QFileDialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "log.txt"))
    dialog.accept()
    save_button.click()
    release_event.set()
    assert "still being written" in find_visible_dialog(QMessageBox).text()
    wait_for_jobs(qtbot)
    assert "Node ID" in (tmp_path / "log.txt").read_text()


@pytest.mark.parametrize("is_masked", [True, False])
def test_run_file_says_whether_it_is_masked(
    qtbot, workbench, workbench_factory, tmp_path, is_masked
):
    path = tmp_path / "run.mjrun"
    press_keys(qtbot, "Ctrl+S")
    dialog = find_visible_dialog(SaveRunDialog)
    if not is_masked:
        dialog.mask_checkbox.click()
    click_button(qtbot, dialog.save_button)
    submit_file_dialog(qtbot, path)
    assert (PIN.encode() not in path.read_bytes()) == is_masked
    reopened = workbench_factory(path, size=(1280, 720))
    notices = reopened.workspace.session.notices
    assert notices == ["This run file is masked: 1 value was masked."] * is_masked
