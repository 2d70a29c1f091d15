"""Paints one timeline row. Only stored timestamps are drawn as solid bars."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from explorer.domain.nodes import Node
from explorer.domain.status import UNFINISHED_STATUSES, Status
from explorer.domain.tree import Tree
from explorer.presentation import formatting
from explorer.presentation.timeline_notes import find_time_anomaly, format_untimed_label
from explorer.ui import theme
from explorer.ui.charts.timeline.model import TimelineModel
from explorer.ui.widgets.item_views import draw_text_segments

_CRITICAL_BAR_HEIGHT, _BAR_HEIGHT = 11, 4
_MIN_WIDTH_FOR_LABELS = 330  # pixels
_COLOR_ROLES = {Status.FAILED: "bad", Status.WAITING: "warning", Status.CANCELLED: "muted"}
_TimeRange = tuple[datetime | None, datetime | None]


class TimelineBarRenderer:
    def __init__(self, timeline: TimelineModel) -> None:
        self._timeline = timeline
        self._range_cache: dict[tuple[str, str, int], _TimeRange] = {}
        self._cached_axis: object = None  # each tree has its own axis object

    def draw_node_bar(self, painter: QPainter, area: QRect, tree: Tree, node: Node) -> None:
        if not self._prepare_cell(painter, area):
            return
        timeline, (start_time, end_time) = self._timeline, tree.get_time_range(node)
        if not (start_time and end_time):
            draw_text_segments(painter, area, [(format_untimed_label(node), "muted")])
            return
        role, is_critical = (
            _COLOR_ROLES.get(node.status, "accent"),
            node.id in timeline.critical_path_ids,
        )
        color = theme.get_color(role) if is_critical else theme.get_tint_color(role, 0.62)
        left, right = sorted(
            (
                timeline.map_timestamp_to_x(area, start_time),
                timeline.map_timestamp_to_x(area, end_time),
            )
        )
        y = area.center().y() + 1
        if tree.get_children(node):  # descendants may start earlier or end later
            painter.fillRect(QRectF(left, y - 0.5, right - left, 1), color)
        own_xs = [
            timeline.map_timestamp_to_x(area, timestamp)
            for timestamp in (node.started, node.ended)
            if timestamp
        ]
        if node.status in UNFINISHED_STATUSES and not node.ended:
            own_xs += [right] * bool(own_xs)
            _draw_open_end(painter, right, timeline.map_position_to_x(area, 1), y, color)
        height = _CRITICAL_BAR_HEIGHT if is_critical else _BAR_HEIGHT
        if own_xs:
            bar = QRectF(min(own_xs), y - height / 2, max(max(own_xs) - min(own_xs), 2), height)
            painter.fillRect(bar.toAlignedRect().adjusted(0, 0, 0, -(height % 2)), color)
        self._draw_break_marks(painter, area, y, left, right)
        if right < area.left() - 2 or left > area.right() + 2:
            arrow = "‹" if right < area.left() else "›"
            draw_text_segments(painter, area, [(arrow, "muted")], align_right=arrow == "›")
        elif anomaly := find_time_anomaly(node):
            _draw_bar_label(painter, area, left, right, anomaly.label, "warning")
        elif area.width() >= _MIN_WIDTH_FOR_LABELS:
            extends_past_bar = (
                node.status in UNFINISHED_STATUSES or right > max(own_xs, default=right) + 4
            )
            end = area.right() if extends_past_bar and left > area.left() + 70 else right
            _draw_bar_label(
                painter,
                area,
                left,
                end,
                formatting.format_duration(tree.get_elapsed(node)),
                "muted",
            )

    def draw_range_bar(
        self, painter: QPainter, area: QRect, tree: Tree, nodes: Sequence[Node]
    ) -> None:
        if not self._prepare_cell(painter, area):
            return
        if self._cached_axis is not self._timeline.axis:
            self._range_cache, self._cached_axis = {}, self._timeline.axis
        key = nodes[0].id, nodes[-1].id, len(nodes)
        if key not in self._range_cache:
            timestamps = [
                timestamp for node in nodes for timestamp in tree.get_time_range(node) if timestamp
            ]
            self._range_cache[key] = min(timestamps, default=None), max(timestamps, default=None)
        start_time, end_time = self._range_cache[key]
        if start_time and end_time:
            left, right = (
                self._timeline.map_timestamp_to_x(area, start_time),
                self._timeline.map_timestamp_to_x(area, end_time),
            )
            bar = QRectF(left, area.center().y() - 1, max(right - left, 2), _BAR_HEIGHT)
            painter.fillRect(bar, theme.get_color("muted"))

    def _prepare_cell(self, painter: QPainter, area: QRect) -> bool:
        """Sets the clip and font and paints the axis breaks. Returns whether an axis exists."""
        self._timeline.update_if_stale()
        painter.setClipRect(area.adjusted(-2, 0, 3, 0), Qt.ClipOperation.IntersectClip)
        painter.setFont(theme.get_small_font())
        draw_axis_breaks(painter, area, self._timeline)
        return self._timeline.axis is not None

    def _draw_break_marks(
        self, painter: QPainter, area: QRect, y: int, left: float, right: float
    ) -> None:
        """Draws two slashes where a bar crosses an axis break and is not to scale."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.get_color("base"), 2))
        for axis_break in self._timeline.iterate_visible_breaks():
            x = self._timeline.map_position_to_x(area, (axis_break.left + axis_break.right) / 2)
            if left < x < right:
                painter.drawLines([QLineF(x + dx - 2, y + 7, x + dx + 2, y - 7) for dx in (-2, 2)])


def draw_axis_breaks(painter: QPainter, area: QRect, timeline: TimelineModel) -> None:
    for axis_break in timeline.iterate_visible_breaks():
        left, right = (
            timeline.map_position_to_x(area, axis_break.left),
            timeline.map_position_to_x(area, axis_break.right),
        )
        band = QRectF(left, area.top(), right - left, area.height())
        painter.fillRect(
            band, QBrush(theme.get_tint_color("muted", 0.27), Qt.BrushStyle.BDiagPattern)
        )


def _draw_open_end(painter: QPainter, left: float, right: float, y: int, color: QColor) -> None:
    painter.setPen(QPen(color, 1, Qt.PenStyle.DotLine))
    painter.drawLine(QLineF(left, y, right, y))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawPolygon(
        [QPointF(right - 4, y - 4), QPointF(right + 1, y), QPointF(right - 4, y + 5)]
    )


def _draw_bar_label(
    painter: QPainter, area: QRect, left: float, right: float, text: str, role: str
) -> None:
    """Draws `text` after or before the bar. If neither fits, only a warning is drawn, over it."""
    width = painter.fontMetrics().horizontalAdvance(text) + 2
    x = round(right + 6 if right + 6 + width <= area.right() else left - 5 - width)
    if x < area.left():
        if role != "warning":
            return
        x = min(round(right), area.right()) - width - 12
        background_rect = QRectF(x - 3, area.center().y() - 6, width + 5, 14)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.get_color("base"))
        painter.drawRoundedRect(background_rect, 3, 3)
    draw_text_segments(painter, QRect(x, area.top(), width, area.height()), [(text, role)])
