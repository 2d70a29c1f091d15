"""Back and Forward, across runs, nodes, view tabs and the Overview's filters."""

from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWindow
from PySide6.QtWidgets import QTabWidget

from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.registry import Handlers
from explorer.ui.overview.feature import OverviewFeature
from explorer.ui.overview.state import OverviewState
from explorer.ui.workspace import Workspace


class RunLocation(NamedTuple):
    node_id: str
    view_tab_index: int


Location = RunLocation | OverviewState

_MAX_LOCATION_COUNT = 200
_OFFSETS_BY_BUTTON = {Qt.MouseButton.BackButton: -1, Qt.MouseButton.ForwardButton: 1}
_OFFSETS_BY_KEY = {Qt.Key.Key_Back.value: -1, Qt.Key.Key_Forward.value: 1}
# A key that triggers a shortcut is delivered only as `ShortcutOverride`.
_KEY_EVENT_TYPES = (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride)


class NavigationHistory(QObject):
    """Observes the input of `window`, which receives it before any widget does."""

    availability_changed = Signal(object, bool)  # a CommandId, and whether it has a destination

    def __init__(
        self,
        workspace: Workspace,
        view_tabs: QTabWidget,
        overview: OverviewFeature,
        window: QWindow,
    ) -> None:
        super().__init__(workspace)
        self._workspace, self._view_tabs, self._overview = workspace, view_tabs, overview
        self._locations: list[Location] = []
        self._index = -1
        self._is_traversing = self._is_key_repeating = False
        self._has_recorded_since_press = False
        self._merge_timer = QTimer(self, singleShot=True, interval=0)  # until the next event
        self.handlers: Handlers = {
            CommandId.GO_BACK: lambda: self.traverse_history(-1),
            CommandId.GO_FORWARD: lambda: self.traverse_history(1),
        }
        workspace.database_changed.connect(self.clear_history)
        workspace.node_changed.connect(self._record_node)
        view_tabs.currentChanged.connect(self._record_view_tab)
        overview.store.state_changed.connect(self._record_overview)
        overview.visibility_changed.connect(self._record_node)
        overview.visibility_changed.connect(self._record_overview)
        window.installEventFilter(self)

    def clear_history(self) -> None:
        self._locations.clear()
        self._set_index(-1)

    def traverse_history(self, offset: int) -> None:
        """Shows the previous location if `offset` is -1, or the next if it is 1."""
        if not 0 <= self._index + offset < len(self._locations):
            return
        self._set_index(self._index + offset)
        location = self._locations[self._index]
        self._is_traversing, self._has_recorded_since_press = True, False
        self._merge_timer.stop()
        if isinstance(location, OverviewState):
            self._workspace.tree_load_runner.cancel_job()
            self._overview.store.set_state(location)
            self._overview.set_visible(True)
        else:
            self._overview.set_visible(False)
            self._view_tabs.setCurrentIndex(location.view_tab_index)  # ignored if it was closed
            self._locations[self._index] = self._get_run_location(location.node_id)
            self._workspace.navigate_to_node(location.node_id)
        self._is_traversing = False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        offset = None
        if isinstance(event, QKeyEvent) and event.type() in _KEY_EVENT_TYPES:
            self._is_key_repeating = event.isAutoRepeat()
            self._has_recorded_since_press &= self._is_key_repeating
            if event.type() == QEvent.Type.KeyPress:
                offset = _OFFSETS_BY_KEY.get(event.key())
        elif isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonPress:
            self._is_key_repeating = False
            offset = _OFFSETS_BY_BUTTON.get(event.button())
        if offset:
            self.traverse_history(offset)
        # The window receives the second click as a press too. A view would activate its row.
        is_history_click = isinstance(event, QMouseEvent) and event.button() in _OFFSETS_BY_BUTTON
        return bool(offset) or is_history_click

    def _get_run_location(self, node_id: str) -> RunLocation:
        return RunLocation(node_id, self._view_tabs.currentIndex())

    def _record_view_tab(self) -> None:
        """Amends the current location if the same event has just recorded it."""
        location = self._locations[self._index] if self._locations else None
        if self._merge_timer.isActive() and isinstance(location, RunLocation):
            self._locations[self._index] = self._get_run_location(location.node_id)
        else:
            self._record_node()

    def _record_node(self) -> None:
        if (node := self._workspace.selected_node) and not self._overview.is_visible:
            self._record_location(self._get_run_location(node.id))

    def _record_overview(self) -> None:
        if self._overview.is_visible:
            self._record_location(self._overview.store.state)

    def _record_location(self, location: Location) -> None:
        if self._is_traversing:
            return
        if self._locations and _is_same_location(location, self._locations[self._index]):
            self._locations[self._index] = location
            return
        # A held key records one location: where it stops.
        replaces_current = self._is_key_repeating and self._has_recorded_since_press
        self._locations[self._index + (not replaces_current) :] = [location]
        del self._locations[:-_MAX_LOCATION_COUNT]
        self._has_recorded_since_press = True
        self._merge_timer.start()
        self._set_index(len(self._locations) - 1)

    def _set_index(self, index: int) -> None:
        self._index = index
        self.availability_changed.emit(CommandId.GO_BACK, index > 0)
        self.availability_changed.emit(CommandId.GO_FORWARD, index < len(self._locations) - 1)


def _is_same_location(first: Location, second: Location) -> bool:
    """Ignores the Overview's tab and sort order."""
    if isinstance(first, OverviewState) and isinstance(second, OverviewState):
        return first.get_criteria() == second.get_criteria()
    return first == second
