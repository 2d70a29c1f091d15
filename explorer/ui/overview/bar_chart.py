"""A chart of stacked bars over time, in which the user selects a bar or a range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QBrush,
    QMouseEvent,
    QPainter,
)
from PySide6.QtWidgets import QApplication

from explorer.domain.overview.periods import UNIX_EPOCH, Interval, Period
from explorer.ui import theme
from explorer.ui.overview.axes import clamp_period, expand_to_buckets, list_time_ticks
from explorer.ui.widgets.bar_chart import StackedBarChart
from explorer.ui.widgets.value_ticks import ValueTick

_TIME_LABEL_WIDTH = 52


class Bar(NamedTuple):
    period: Period  # a whole bucket
    segments: list[tuple[float, str]]  # values and colour roles, from the bottom
    is_unknown: bool = False  # if so, a question mark is drawn


@dataclass(frozen=True)
class ChartData:
    period: Period
    interval: Interval
    bars: Sequence[Bar]  # oldest first
    ticks: Sequence[ValueTick]  # a bar above the last is clipped, and marked with an arrow
    describe_bar: Callable[[int], str]  # by index in `bars`
    pending_periods: Sequence[Period]  # not synced yet
    utc: bool


class BarChart(StackedBarChart):
    period_selected = Signal(object)  # a Period within `ChartData.period`

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.data: ChartData | None = None
        self._bounds = Period(UNIX_EPOCH, UNIX_EPOCH)
        self._press_x: float | None = None
        self._dragged_period: Period | None = None

    def set_data(self, data: ChartData | None) -> None:
        self.data = data
        if data:
            self._bounds = expand_to_buckets(data.period, data.interval, utc=data.utc)
        self._reset_bars(len(data.bars) if data else 0, data.ticks if data else ())

    def get_period_rect(self, period: Period) -> QRectF:
        """Returns the part of the plot area that `period` covers, as last painted."""
        left, right = (self._get_x(time) for time in (period.since, period.until))
        return QRectF(left, self._plot.top(), right - left, self._plot.height())

    def get_slot(self, index: int) -> QRectF:
        assert self.data
        return self.get_period_rect(self.data.bars[index].period)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._press_x = event.position().x()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Ignored, because the first click has replaced the bars."""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x, press_x = event.position().x(), self._press_x
        if press_x is not None and (
            self._dragged_period or abs(x - press_x) >= QApplication.startDragDistance()
        ):
            self._dragged_period = self._find_period(press_x, x)
            self._set_current_bar(None, None)
        elif (index := self._find_bar_index(x)) != self._current_index:
            self._set_current_bar(index, None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._press_x is not None:
            self._current_index, self._anchor_index = self._find_bar_index(self._press_x), None
            self._activate_highlight()

    def _get_x(self, time: datetime) -> float:
        fraction = (time - self._bounds.since) / self._bounds.duration
        return self._plot.left() + fraction * self._plot.width()

    def _find_period(self, *x_values: float) -> Period | None:
        """Returns the whole buckets from the lowest to the highest of `x_values`."""
        if not self.data or self._plot.width() <= 0:
            return None
        fractions = [
            min(max((x - self._plot.left()) / self._plot.width(), 0), 0.9999) for x in x_values
        ]
        times = [self._bounds.since + fraction * self._bounds.duration for fraction in fractions]
        period = Period(min(times), max(times) + timedelta.resolution)
        return expand_to_buckets(period, self.data.interval, utc=self.data.utc)

    def _find_bar_index(self, x: float) -> int | None:
        period, bars = self._find_period(x), self.data.bars if self.data else ()
        return next(
            (index for index, bar in enumerate(bars) if period and bar.period.overlaps(period)),
            None,
        )

    def _get_highlighted_period(self) -> Period | None:
        if self._dragged_period or self._current_index is None or not self.data:
            return self._dragged_period
        anchor_index = self._current_index if self._anchor_index is None else self._anchor_index
        first, last = (
            self.data.bars[index] for index in sorted((anchor_index, self._current_index))
        )
        return Period(first.period.since, last.period.until)

    def _activate_highlight(self) -> None:
        period = self._get_highlighted_period()
        self._clear_highlight()
        if period and self.data:
            self.period_selected.emit(clamp_period(period, self.data.period))

    def _clear_highlight(self) -> None:
        self._press_x = self._dragged_period = None
        self._set_current_bar(None, None)

    def _describe_bar(self, index: int) -> str:
        assert self.data
        return self.data.describe_bar(index)

    def _draw_content(self, painter: QPainter) -> None:
        data = self.data
        assert data
        if period := self._get_highlighted_period():
            painter.fillRect(self.get_period_rect(period), theme.get_tint_color("accent", 0.16))
        hatching = QBrush(theme.get_color("border"), Qt.BrushStyle.BDiagPattern)
        for period in data.pending_periods:
            painter.fillRect(self.get_period_rect(period) & self._plot, hatching)
        max_count = int(self._plot.width() / _TIME_LABEL_WIDTH)
        ticks = list_time_ticks(self._bounds, data.interval, max_count, utc=data.utc)
        self._draw_axes(painter, ((self._get_x(time), label) for time, label in ticks))
        for index, bar in enumerate(data.bars):
            self._draw_bar(painter, index, bar.segments, bar.is_unknown)
