"""The base of the stacked bar charts: axes, bars, tooltips and the keyboard cursor."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QFocusEvent, QFontMetrics, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from explorer.ui import theme
from explorer.ui.widgets.labels import format_tooltip
from explorer.ui.widgets.value_ticks import ValueTick

_MAX_BAR_WIDTH = 44


class StackedBarChart(QWidget):
    """A subclass implements the methods that raise `NotImplementedError`, and mouse input."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._ticks: Sequence[ValueTick] = ()  # a bar above the last is clipped
        self._bar_count, self._plot = 0, QRectF()
        self._current_index: int | None = None  # the bar under the pointer or the keyboard cursor
        self._anchor_index: int | None = None  # the other end of the keyboard's range
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(QSize(80, 70))

    def get_slot(self, index: int) -> QRectF:
        """Returns the part of the plot area for the bar at `index`, as last painted."""
        raise NotImplementedError

    def _describe_bar(self, index: int) -> str:
        raise NotImplementedError

    def _draw_content(self, painter: QPainter) -> None:
        raise NotImplementedError

    def _activate_highlight(self) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._ticks:
            return
        metrics = QFontMetrics(theme.get_small_font())
        label_width = max(metrics.horizontalAdvance(tick.label) for tick in self._ticks)
        self._plot = QRectF(self.rect()).adjusted(label_width + 12, 8, -2, -metrics.height() - 4)
        with QPainter(self) as painter:
            painter.setFont(theme.get_small_font())
            self._draw_content(painter)
            if self.hasFocus() and self._anchor_index is not None:
                painter.setPen(theme.get_color("accent"))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, last_index = Qt.Key(event.key()), self._bar_count - 1
        index = last_index + 1 if self._current_index is None else self._current_index
        indexes_by_key = {
            Qt.Key.Key_Left: index - 1,
            Qt.Key.Key_Right: index + 1,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: last_index,
        }
        if key in indexes_by_key and last_index >= 0:
            index = min(max(indexes_by_key[key], 0), last_index)
            is_extending = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            anchor_index = self._anchor_index if is_extending else None
            self._set_current_bar(index, index if anchor_index is None else anchor_index)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._activate_highlight()
        elif key == Qt.Key.Key_Escape:
            self._clear_highlight()
        else:
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.MouseFocusReason and self._bar_count:
            self._current_index = self._anchor_index = self._bar_count - 1
            self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._clear_highlight()

    def leaveEvent(self, event: QEvent) -> None:
        self._set_current_bar(None, None)

    def _reset_bars(self, bar_count: int, ticks: Sequence[ValueTick]) -> None:
        self._bar_count, self._ticks = bar_count, ticks
        self._current_index = self._anchor_index = None
        self.update()

    def _clear_highlight(self) -> None:
        self._set_current_bar(None, None)

    def _set_current_bar(self, index: int | None, anchor_index: int | None) -> None:
        self._current_index, self._anchor_index = index, anchor_index
        self.update()
        if index is None:
            QToolTip.hideText()
            return
        description = self._describe_bar(index)
        self.setAccessibleDescription(description)
        tooltip = format_tooltip(description).replace("pre-wrap", "pre", 1)
        QToolTip.showText(
            self.mapToGlobal(self.get_slot(index).bottomLeft().toPoint()), tooltip, self
        )

    def _get_y(self, value: float) -> int:
        fraction = min(value / self._ticks[-1].value, 2)
        return round(self._plot.bottom() - self._plot.height() * fraction)

    def _draw_axes(self, painter: QPainter, labels: Iterable[tuple[float, str]]) -> None:
        """Draws the value axis, and each of `labels` below the plot at its x."""
        plot, flags = self._plot, Qt.AlignmentFlag
        painter.setPen(theme.get_color("muted"))
        for tick in self._ticks:
            y = self._get_y(tick.value)
            line_color = theme.get_color("raised" if tick.value else "border")
            painter.fillRect(QRectF(plot.left(), y, plot.width(), 1), line_color)
            area = QRectF(0, y - 10, plot.left() - 6, 20)
            painter.drawText(area, flags.AlignRight | flags.AlignVCenter, tick.label)
        for x, label in labels:
            width = painter.fontMetrics().horizontalAdvance(label) + 2
            painter.fillRect(QRectF(round(x), plot.bottom(), 1, 4), theme.get_color("border"))
            area = QRectF(min(x - width / 2, self.width() - width), plot.bottom() + 4, width, 20)
            painter.drawText(area, flags.AlignHCenter | flags.AlignTop, label)

    def _draw_bar(
        self, painter: QPainter, index: int, segments: Iterable[tuple[float, str]], is_unknown: bool
    ) -> QRectF:
        """Draws `segments`, values and colour roles from the bottom, and returns the bar's area."""
        slot, total = self.get_slot(index), 0.0
        width = max(1, min(round(slot.width() * 0.72), _MAX_BAR_WIDTH))
        left, top = round(slot.center().x() - width / 2), round(slot.bottom())
        for value, role in segments:
            total += value
            # A small total must not look like none.
            bottom, top = top, min(self._get_y(total), round(slot.bottom()) - 1)
            visible_top = max(top, round(slot.top()))
            painter.fillRect(
                left, visible_top, width, max(0, bottom - visible_top), theme.get_color(role)
            )
        if top < slot.top() - 1:
            arrow_area = QRectF(slot.center().x() - 8, slot.top() - 11, 16, 12)
            painter.drawText(arrow_area, Qt.AlignmentFlag.AlignCenter, "▲")
        elif is_unknown:
            painter.drawText(
                QRectF(slot.center().x() - 8, top - 16, 16, 16), Qt.AlignmentFlag.AlignCenter, "?"
            )
        return QRectF(left, top, width, slot.bottom() - top)
