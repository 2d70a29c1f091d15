"""Pins the keys and values of window.ini, through the real window."""

import shutil

import platformdirs
import pytest

from tests.golden import source_rows as ids

# These are fixtures. The import also selects Qt's offscreen platform.
from tests.ui.conftest import job_cleanup, light_theme, workbench_factory  # noqa: F401

# isort: split
from PySide6.QtCore import QByteArray, QSettings
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QSplitter


@pytest.fixture
def settings_path():
    path = platformdirs.user_config_path("mj-run-explorer") / "window.ini"
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def window_factory(workbench_factory, source_path):  # noqa: F811
    windows = []

    def open_window():
        windows.append(workbench_factory(source_path, ids.RUN).window())
        return windows[-1]

    yield open_window
    for window in windows:  # the theme is process-wide
        find_action(window, "Light").trigger()


def find_action(parent, label):
    (action,) = (
        action for action in parent.findChildren(QAction) if action.text().replace("&", "") == label
    )
    return action


def open_column_menu(window):
    find_action(window, "Tree columns…").trigger()
    return QApplication.activePopupWidget()


def list_column_actions(window):
    menu = open_column_menu(window)
    menu.hide()
    return [action for action in menu.actions() if action.isCheckable()]


def list_splitter_sizes(window):
    """Opens a log first, since a splitter gives no size to the hidden bottom panel."""
    find_action(window, "Open log in a tab").trigger()
    QApplication.processEvents()
    return [splitter.sizes() for splitter in window.findChildren(QSplitter)]


def read_settings(path):
    settings = QSettings(str(path), QSettings.Format.IniFormat)
    return {key: settings.value(key) for key in settings.allKeys()}


def test_written_settings_match_golden(window_factory, settings_path, assert_golden):
    window = window_factory()
    for label in ("Dark", "Times in UTC"):
        find_action(window, label).trigger()
    for splitter in window.findChildren(QSplitter):
        splitter.splitterMoved.emit(0, 1)
    menu = open_column_menu(window)
    find_action(menu, "Show as many as fit").trigger()
    menu.close()
    for title in ("Type", "Cost"):  # at this width, Type is hidden and Cost is shown
        (action,) = (action for action in list_column_actions(window) if action.text() == title)
        action.trigger()
    window.close()
    lines = [
        f"{key}={'<bytes>' if isinstance(value, QByteArray) else str(value).lower()}\n"
        for key, value in sorted(read_settings(settings_path).items())
    ]
    assert_golden("window-ini.txt", "".join(lines))


def test_version_1_settings_are_applied(window_factory, settings_path, stored_directory):
    defaults = list_splitter_sizes(window_factory())
    shutil.copy(stored_directory / "window.ini", settings_path)
    window = window_factory()
    assert find_action(window, "Dark").isChecked()
    assert find_action(window, "Times in UTC").isChecked()
    visibility = {action.text(): action.isChecked() for action in list_column_actions(window)}
    assert visibility.items() >= {"Type": False, "Tokens": True, "Cost": False}.items()
    for stored_sizes, default_sizes in zip(list_splitter_sizes(window), defaults, strict=True):
        assert stored_sizes != default_sizes
