"""Adds the Timeline column to the run tree, and handles its zoom and pan input."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent

from explorer.domain.nodes import Node
from explorer.domain.tree import Tree
from explorer.presentation.timeline_notes import format_timing
from explorer.ui.charts.timeline.bar_renderer import TimelineBarRenderer
from explorer.ui.charts.timeline.model import TimelineModel
from explorer.ui.charts.timeline.ruler import LEGEND, TimelineRuler
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip
from explorer.ui.tree.columns import ColumnId, RunTreeColumn
from explorer.ui.tree.view import RunTreeView
from explorer.ui.widgets.controls import create_tool_button
from explorer.ui.workspace import Workspace

_WHEEL_STEP = 120  # `angleDelta` of one wheel step
_DRAG_THRESHOLD = 4  # pixels


class TimelineColumn(QObject):
    def __init__(self, workspace: Workspace, view: RunTreeView) -> None:
        super().__init__(view)
        self._workspace, self._view = workspace, view
        self._drag_x: float | None = None  # the last pointer x of a drag, in the column
        self._is_dragging = False
        self.timeline_model = TimelineModel(workspace)
        renderer = TimelineBarRenderer(self.timeline_model)
        self.column_index = view.add_column(
            RunTreeColumn(
                ColumnId.TIMELINE,
                15,
                5,
                self._format_timing,
                renderer.draw_node_bar,
                is_right_aligned=False,
                is_low_priority=True,
                is_stretchable=True,
                draw_range=renderer.draw_range_bar,
            )
        )
        self.ruler = TimelineRuler(view, self.column_index, self.timeline_model)
        self.wide_mode_button = create_tool_button(
            "chart-gantt", format_command_tooltip(CommandId.TOGGLE_WIDE_TIMELINE)
        )
        self.wide_mode_button.setCheckable(True)
        self.wide_mode_button.toggled.connect(self._set_wide_mode)
        self.timeline_model.timeline_changed.connect(self._repaint_column)
        workspace.node_changed.connect(self._reveal_selection)
        self.ruler.installEventFilter(self)
        view.viewport().installEventFilter(self)

    def zoom_view(self, factor: float) -> None:
        """Zooms by `factor` around the selected node if visible, otherwise around the center."""
        if self._view.isColumnHidden(self.column_index):
            self.wide_mode_button.setChecked(True)
        visible_start, visible_end = (
            self.timeline_model.visible_start,
            self.timeline_model.visible_end,
        )
        start, end = self._get_selected_range() or (visible_start, visible_end)
        anchor = (start + end) / 2
        self.timeline_model.zoom_range(
            factor,
            anchor if visible_start <= anchor <= visible_end else (visible_start + visible_end) / 2,
        )

    def pan_view(self, direction: int) -> None:
        self.timeline_model.pan_range(direction / 4)

    def fit_view(self) -> None:
        self.timeline_model.set_visible_range(0, 1)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QWheelEvent | QMouseEvent) or not self.ruler.isVisible():
            return False
        is_on_ruler = watched is self.ruler
        x = event.position().x() - (0 if is_on_ruler else self.ruler.x())
        is_in_column = 0 <= x < self.ruler.width()
        if isinstance(event, QWheelEvent):
            return is_in_column and self._handle_wheel(event, x, is_on_ruler)
        if event.type() == QEvent.Type.MouseMove:
            return self._handle_drag(x) if event.buttons() & Qt.MouseButton.LeftButton else False
        is_press = event.type() == QEvent.Type.MouseButtonPress
        self._drag_x, self._is_dragging = x if is_press and is_in_column else None, False
        if is_on_ruler and event.type() == QEvent.Type.MouseButtonDblClick:
            self.wide_mode_button.toggle()
        return is_on_ruler

    def _format_timing(self, tree: Tree, node: Node) -> str:
        return format_timing(
            tree, node, is_critical=node.id in self.timeline_model.critical_path_ids
        )

    def _handle_wheel(self, event: QWheelEvent, x: float, is_on_ruler: bool) -> bool:
        horizontal_steps, vertical_steps = (
            event.angleDelta().x() / _WHEEL_STEP,
            event.angleDelta().y() / _WHEEL_STEP,
        )
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or abs(horizontal_steps) > abs(
            vertical_steps
        ):
            self.timeline_model.pan_range(-(horizontal_steps or vertical_steps) / 8)
        elif is_on_ruler or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.timeline_model.zoom_range(
                1.4**vertical_steps, self.timeline_model.map_x_to_position(self.ruler.plot_rect, x)
            )
        else:
            return False
        return True

    def _handle_drag(self, x: float) -> bool:
        if self._drag_x is None:
            return False
        if self._is_dragging or abs(x - self._drag_x) >= _DRAG_THRESHOLD:
            self.timeline_model.pan_range((self._drag_x - x) / self.ruler.plot_rect.width())
            self._drag_x, self._is_dragging = x, True
        return True

    def _set_wide_mode(self, is_wide: bool) -> None:
        self._view.set_wide_column(self.column_index if is_wide else None)
        self._workspace.status_message_posted.emit(LEGEND if is_wide else "")

    def _get_selected_range(self) -> tuple[float, float] | None:
        tree, node, axis = (
            self._workspace.tree,
            self._workspace.selected_node,
            self.timeline_model.axis,
        )
        start_time, end_time = tree.get_time_range(node) if tree and node else (None, None)
        if not (axis and start_time and end_time):
            return None
        start, end = sorted((axis.map_timestamp(start_time), axis.map_timestamp(end_time)))
        return start, end

    def _reveal_selection(self) -> None:
        timeline, selected_range = self.timeline_model, self._get_selected_range()
        if selected_range and (
            selected_range[1] < timeline.visible_start or selected_range[0] > timeline.visible_end
        ):
            width = timeline.visible_end - timeline.visible_start
            timeline.set_visible_range(selected_range[0] - width / 4, width)

    def _repaint_column(self) -> None:
        self.ruler.update()
        viewport = self._view.viewport()
        viewport.update(self.ruler.x(), 0, self.ruler.width(), viewport.height())
