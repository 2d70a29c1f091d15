"""Sends random mouse, keyboard and command input to the window."""

import itertools
import random
from collections import Counter

from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QFileDialog,
    QHeaderView,
    QLineEdit,
    QMenu,
    QSplitterHandle,
    QTabBar,
    QWidget,
)

from explorer.database.connect.source_resolver import resolve_source
from explorer.ui.commands.ids import CommandId
from explorer.ui.connection.dialog import ConnectionDialog
from explorer.ui.widgets.status_widgets import JobProgressBar

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
KEY_SEQUENCES = [
    *["Down", "Up", "Right", "Return"] * 3,
    *["Left", "Home", "End", "PgDown", "PgUp", "Tab", "Shift+Tab", "Space", "Esc", "*", "P"],
    *["Ctrl+C", "Ctrl+A", "Alt+3", "Alt+4", "Shift+Down", "Backspace"],
]
INPUT_TEXTS = [
    "",
    "e",
    "step",
    "a",
    "2",
    "17",
    "/count",
    "/members/0",
    "(",
    "fail",
    "no such words",
]
# Opens panes that random input rarely reaches. Each is (start node kind, command, input text).
SCRIPTED_ACTIONS = [
    ("recurring", CommandId.COMPARE_WITH_LAST_SUCCESSFUL_RUN, ""),
    ("loop", CommandId.GO_TO_ITERATION, "2"),
    ("loop", CommandId.SHOW_GRAPH, ""),
    ("recurring", CommandId.COMPARE_WITH_LAST_SUCCESSFUL_RUN, ""),
    ("loop", CommandId.SEARCH_RUN, "e"),
    ("recurring", CommandId.SHOW_COST, ""),
    ("loop", CommandId.SHOW_VALUE_HISTORY, "/count"),
]


class UiFuzzer:
    """Accesses only `primary_url`, `secondary_url` and the files in `output_directory`."""

    def __init__(self, workbench, seed, primary_url, secondary_url, output_directory, rows):
        self.workbench, self.rng = workbench, random.Random(seed)
        self._primary_source, self._secondary_source, self._output_directory = (
            resolve_source(primary_url),
            resolve_source(secondary_url),
            output_directory,
        )
        self._primary_url, self._scripted_actions = primary_url, itertools.cycle(SCRIPTED_ACTIONS)
        runs = [run for run in rows.tables["AIAgentRun"] if not run.get("ParentRunID")]
        run_counts = Counter(run["AgentID"] for run in runs)
        self._start_node_ids = {
            "loop": [
                task["ID"] for task in rows.tables["Task"] if task.get("StepType") == "ForEach"
            ],
            "recurring": [run["ID"] for run in runs if run_counts[run["AgentID"]] > 3],
        }
        workbench.command_registry.get_action(CommandId.QUIT).setVisible(False)
        # Some menus run a nested event loop, which only a timer callback can interact with.
        self.menu_timer = QTimer(workbench, interval=10)
        self.menu_timer.timeout.connect(self._handle_popup)
        self.menu_timer.start()

    def perform_random_action(self):
        dialog = QApplication.activeModalWidget()
        if QApplication.activePopupWidget():
            return self._handle_popup()
        if isinstance(dialog, QFileDialog):
            return self._handle_file_dialog(dialog)
        if isinstance(dialog, ConnectionDialog):
            return self._handle_connection_dialog(dialog)
        self._window = dialog or self.workbench.main_window
        if not self._window.isActiveWindow():
            self._window.activateWindow()
        action_weights = {
            self._click_view: 25,
            self._click_control: 12,
            self._press_key: 20,
            self._type_text: 7,
            self._show_tooltip: 3,
            self._scroll_view: 3,
            self._cancel_job: 4,
        }
        if dialog:
            action_weights[dialog.reject] = 12
        else:
            action_weights |= {
                self._trigger_command: 22,
                self._open_context_menu: 2,
                self._resize_window: 1,
                self.open_primary_database: 4,
                self._paste_id: 4,
                self._drag_splitter: 1,
                self._run_scripted_action: 8,
            }
        return self.rng.choices(list(action_weights), list(action_weights.values()))[0]()

    def _choose_widget(self, *widget_classes):
        widgets = self._window.findChildren(QWidget)
        candidates = [
            widget
            for widget in widgets
            if isinstance(widget, widget_classes) and widget.isVisible() and widget.isEnabled()
        ]
        return self.rng.choice(candidates) if candidates else None

    def _choose_point(self, widget):
        """Returns a point in `widget`, biased towards the top, where the rows are."""
        y = widget.height() * self.rng.random() ** 2
        return QPoint(int(widget.width() * self.rng.random()), int(y))

    def _choose_viewport_point(self):
        view = self._choose_widget(QAbstractScrollArea)
        if isinstance(view, QHeaderView) and self.rng.random() < 0.7:
            view = view.parent()
        viewport = view.viewport() if view else self._window
        return viewport, self._choose_point(viewport)

    def _click_view(self):
        viewport, point = self._choose_viewport_point()
        viewport.setFocus()
        QTest.mouseClick(viewport, LEFT_BUTTON, NO_MODIFIER, point)
        if self.rng.random() < 0.2 and not QApplication.activeModalWidget():
            QTest.mouseDClick(viewport, LEFT_BUTTON, NO_MODIFIER, point)

    def _click_control(self):
        if control := self._choose_widget(QAbstractButton, QComboBox, QTabBar):
            QTest.mouseClick(control, LEFT_BUTTON, NO_MODIFIER, self._choose_point(control))

    def _press_key(self):
        keys = QKeySequence(self.rng.choice(KEY_SEQUENCES))[0]
        for _ in range(self.rng.choice([1, 1, 1, 6])):
            if QApplication.activeModalWidget() in (None, self._window):
                target = self._window.focusWidget() or self._window
                QTest.keyClick(target, keys.key(), keys.keyboardModifiers())

    def _type_text(self):
        line_edit = self._choose_widget(QLineEdit)
        is_run_search = line_edit is self.workbench.run_list_pane.filter_bar.search_input
        if line_edit and not (is_run_search and self.rng.random() < 0.6):
            line_edit.setFocus()
            line_edit.selectAll()
            QTest.keyClick(line_edit, Qt.Key.Key_Delete)
            QTest.keyClicks(line_edit, self.rng.choice(INPUT_TEXTS))
            if self.rng.random() < 0.8:
                QTest.keyClick(line_edit, Qt.Key.Key_Return)

    def _paste_id(self):
        tree, run_list_pane = self.workbench.workspace.tree, self.workbench.run_list_pane
        nodes = tree.nodes if tree else [entry.node for entry in run_list_pane.model.entries]
        run_list_pane.filter_bar.search_input.selectAll()
        run_list_pane.filter_bar.search_input.insert(self.rng.choice(nodes).id if nodes else "")

    def _show_tooltip(self):
        viewport, point = self._choose_viewport_point()
        event = QHelpEvent(QHelpEvent.Type.ToolTip, point, viewport.mapToGlobal(point))
        QApplication.sendEvent(viewport, event)

    def _scroll_view(self):
        viewport, point = self._choose_viewport_point()
        angle_delta = QPoint(0, self.rng.choice([-1200, -120, 120, 1200]))
        modifiers = self.rng.choice([NO_MODIFIER, Qt.KeyboardModifier.ControlModifier])
        positions = QPointF(point), QPointF(viewport.mapToGlobal(point))
        event_state = Qt.MouseButton.NoButton, modifiers, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(
            viewport, QWheelEvent(*positions, QPoint(), angle_delta, *event_state)
        )

    def _open_context_menu(self):
        viewport, point = self._choose_viewport_point()
        reason = QContextMenuEvent.Reason.Mouse
        QApplication.sendEvent(
            viewport, QContextMenuEvent(reason, point, viewport.mapToGlobal(point))
        )

    def _drag_splitter(self):
        if handle := self._choose_widget(QSplitterHandle):
            QTest.mousePress(handle, LEFT_BUTTON)
            end = QPoint(self.rng.randint(-150, 150), self.rng.randint(-150, 150))
            QTest.mouseMove(handle, end)
            QTest.mouseRelease(handle, LEFT_BUTTON, NO_MODIFIER, end)

    def _cancel_job(self):
        """Cancels a random job that has a Cancel button, even before the button appears."""
        if bars := [
            bar for bar in self._window.findChildren(JobProgressBar) if bar._job_runner.is_busy
        ]:
            self.rng.choice(bars).cancel_button.click()

    def _trigger_command(self):
        self.rng.choice(self.workbench.command_registry.list_available_actions()).trigger()

    def _run_scripted_action(self):
        def trigger_command(_):
            if QApplication.activeModalWidget() or QApplication.activePopupWidget():
                return
            self.workbench.command_registry.get_action(command).trigger()
            if text and isinstance(
                line_edit := self.workbench.main_window.focusWidget(), QLineEdit
            ):
                line_edit.setText(text)
                QTest.keyClick(line_edit, Qt.Key.Key_Return)

        start, command, text = next(self._scripted_actions)
        self.workbench.workspace.navigate_to_node(
            self.rng.choice(self._start_node_ids[start]), on_selected=trigger_command
        )

    def _resize_window(self):
        self._window.resize(self.rng.randint(900, 1600), self.rng.randint(500, 1000))

    @property
    def is_primary_database_open(self):
        session = self.workbench.workspace.session
        return session is not None and session.source.database == self._primary_source.database

    def open_primary_database(self):
        if self.is_primary_database_open:
            if len(self.workbench.run_list_pane.model.entries) < 5:
                self.workbench.run_list_pane.filter_bar.reset_filters()
        else:
            self.workbench.connection_controller.open_initial_source(self._primary_url, None, None)

    def _handle_popup(self):
        popup = QApplication.activePopupWidget()
        if not popup:
            return
        # A second session on the primary database would legitimately exceed four connections.
        entries = [action.text() for action in popup.actions()] if isinstance(popup, QMenu) else []
        keys = [Qt.Key.Key_Down] * self.rng.randint(1, 5) + [Qt.Key.Key_Return]
        if self._primary_source.title in entries or self.rng.random() < 0.2:
            popup.close()
            return
        for key in keys:
            QTest.keyClick(popup.focusWidget() or popup, key)

    def _handle_file_dialog(self, dialog):
        is_saving = dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave
        new_path = self._output_directory / f"{self.rng.getrandbits(48):x}"
        paths = [new_path] if is_saving else sorted(self._output_directory.glob("*.mjrun"))
        if not paths or self.rng.random() < 0.3:
            return dialog.reject()
        line_edit = dialog.findChild(QLineEdit, "fileNameEdit")
        line_edit.setText(str(self.rng.choice(paths)))
        return QTest.keyClick(line_edit, Qt.Key.Key_Return)

    def _handle_connection_dialog(self, dialog):
        """Prefills the form instead of typing, because a random host name might be a real host."""
        if not dialog.job_runner.is_busy:
            dialog.prefill_form(self._secondary_source)
        buttons = [dialog.close_button] * 2 + [dialog.test_button, dialog.connect_button]
        QTest.mouseClick(self.rng.choice(buttons), LEFT_BUTTON)
