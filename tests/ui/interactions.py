"""Simulates user input on real widgets."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from explorer.ui import jobs


def wait_for_jobs(qtbot):
    """Waits until no job is running, including those started by other jobs' callbacks."""
    while True:
        qtbot.waitUntil(lambda: not jobs.list_busy_runners(), timeout=30_000)
        qtbot.wait(40)
        if not jobs.list_busy_runners():
            return


def find_visible_dialog(dialog_class):
    (dialog,) = (
        widget
        for widget in QApplication.topLevelWidgets()
        if isinstance(widget, dialog_class) and widget.isVisible()
    )
    return dialog


def close_dialogs(qtbot):
    while window := QApplication.activePopupWidget() or QApplication.activeModalWidget():
        window.close()
        qtbot.wait(1)


def submit_file_dialog(qtbot, path):
    """Types `path` into the open file dialog and confirms it."""
    file_name_input = find_visible_dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    file_name_input.setText(str(path))
    qtbot.keyClick(file_name_input, Qt.Key.Key_Return)
    wait_for_jobs(qtbot)


def click_row(qtbot, view, index, *, double_click=False):
    view.scrollTo(index)
    point = view.visualRect(index).center()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
    if double_click:
        qtbot.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point)
    wait_for_jobs(qtbot)


def click_button(qtbot, button):
    assert button.isVisible() and button.isEnabled()
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    wait_for_jobs(qtbot)


def click_node(qtbot, workbench, node_id, *, double_click=False):
    click_row(
        qtbot,
        workbench.tree_pane.view,
        workbench.tree_pane.model.find_node_index(node_id),
        double_click=double_click,
    )


def press_keys(qtbot, keys):
    """Sends `keys`, such as "Ctrl+E", to the focused widget."""
    combination = QKeySequence(keys)[0]
    target = QApplication.focusWidget() or QApplication.activeWindow()
    qtbot.keyClick(target, combination.key(), combination.keyboardModifiers())
    wait_for_jobs(qtbot)
