"""Starts the window with damaged settings, and with a file-open event."""

import random
import subprocess
import sys

import pytest
from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QMenu

from explorer.common.files import get_settings_directory
from explorer.ui import preferences
from explorer.ui.commands.ids import CommandId
from explorer.ui.shell.main_window import MainWindow
from tests.ui.interactions import press_keys

DEFAULT_SETTINGS = {
    "geometry": QByteArray(),
    "splitters/list": QByteArray(),
    "theme": "system",
    "utc": False,
}


def write_settings(content):
    get_settings_directory().mkdir(parents=True, exist_ok=True)
    (get_settings_directory() / "window.ini").write_bytes(content)


def test_truncated_or_corrupted_settings_load_as_their_declared_types(qtbot, workbench_factory):
    workbench = workbench_factory()
    workbench.run_list_pane.parentWidget().moveSplitter(340, 1)
    press_keys(qtbot, "Ctrl+U")
    preferences.save_setting("theme", "light")
    workbench.main_window.close()
    content = (get_settings_directory() / "window.ini").read_bytes()
    generator = random.Random(1)
    for index in range(len(content)):
        corrupted = content[:index] + generator.randbytes(1) + content[index + 1 :]
        for damaged in (content[:index], corrupted):
            write_settings(damaged)
            for key, default in DEFAULT_SETTINGS.items():
                assert type(preferences.load_setting(key, default)) is type(default), damaged


@pytest.mark.parametrize(
    "damaged",
    [
        rb"geometry=@ByteArray(\x1\xd9\xd0\xcb\0\x3\0\0",
        rb"geometry=@ByteArray(\x1\xd9\xd0\xcb\0\x3\0\0)",
        b"geometry=a, b\ntheme=dar\n[columns]\nCost=a, b\n[splitters]\nlist=@Byte\nside=7",
        b"theme=@Invalid()\n[splitters]\nlist=@Size(1 2)\n[colu",
        # A well-formed splitter state with a vertical orientation and a 30,000-pixel handle.
        b"[splitters]\n"
        rb"list=@ByteArray(\0\0\0\xff\0\0\0\x1\0\0\0\x2\0\0\0\xff\0\0\x2\0\0\0\0u0\x1\0\0\0\x2\0)",
        b"\0" * 500,
        random.Random(1).randbytes(500),
    ],
    ids=range(7),
)
def test_damaged_settings_are_reset_and_intact_ones_are_kept(qtbot, workbench_factory, damaged):
    write_settings(b"[General]\nutc=true\n" + damaged)
    workbench = workbench_factory()
    assert workbench.workspace.tree and workbench.workspace.utc
    assert workbench.command_registry.get_action(CommandId.USE_SYSTEM_THEME).isChecked()
    assert workbench.run_list_pane.parentWidget().orientation() == Qt.Orientation.Horizontal
    assert 200 < workbench.run_list_pane.width() < workbench.run_pane.width()
    press_keys(qtbot, "Ctrl+U")
    workbench.main_window.close()
    assert preferences.load_setting("utc", True) is False
    assert not preferences.load_setting("geometry", QByteArray()).isEmpty()


@pytest.mark.parametrize("content", ["theme=dark\n".encode("utf-16"), b"[columns]\nCost hidden\n"])
def test_unparsable_settings_are_copied_before_they_are_replaced(content):
    write_settings(content)
    for theme in ("light", "dark"):
        preferences.save_setting("theme", theme)
    assert (get_settings_directory() / "window.ini.damaged").read_bytes() == content


def test_damaged_recent_connections_are_reported(workbench_factory):
    get_settings_directory().mkdir(parents=True, exist_ok=True)
    (get_settings_directory() / "recent.json").write_text("{")
    workbench, menu = workbench_factory(), QMenu()
    session = workbench.workspace.session
    assert session.is_demo and "recent.json could not be read" in session.notices[-1]
    workbench.connection_controller.populate_recent_menu(menu)
    assert [action.text() for action in menu.actions()] == ["Recent connections are not available…"]


def test_damaged_geometry_restores_a_visible_window(qtbot):
    original = MainWindow()
    qtbot.addWidget(original)
    original.setGeometry(50, 50, 640, 480)
    geometry = original.saveGeometry().data()
    for index in range(len(geometry)):
        for damaged in (geometry[:index], geometry[:index] + b"\x7f" + geometry[index + 1 :]):
            preferences.save_setting("geometry", QByteArray(damaged))
            window = MainWindow()
            qtbot.addWidget(window)
            assert window.width() >= 320 and window.height() >= 240, damaged
            assert window.geometry().intersects(window.screen().geometry()), damaged


# Runs the real application object, which cannot share a process with the test suite's.
_SEND_FILE_OPEN_EVENT_SCRIPT = """
import os, sys
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication
from explorer.ui import app
from explorer.ui.shell.main_window import MainWindow
from explorer.ui.workspace import Workspace

def send_event(*_):
    QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(sys.argv[1]))

def report_session(_, session):
    print(session.is_demo, flush=True)
    send_event() if session.is_demo else os._exit(0)

Workspace.set_session = report_session
if sys.argv[2] == "at launch":
    MainWindow.showEvent = send_event
app.run_application(None, None, None)
"""


@pytest.mark.parametrize(
    ("timing", "expected_demo_flags"), [("at launch", ["False"]), ("later", ["True", "False"])]
)
def test_file_open_event_opens_the_file(rows, sqlite_database, timing, expected_demo_flags):
    rows.add_run()
    sqlite_database()
    command = [sys.executable, "-c", _SEND_FILE_OPEN_EVENT_SCRIPT, sqlite_database.path, timing]
    assert subprocess.check_output(command, text=True, timeout=60).split() == expected_demo_flags
