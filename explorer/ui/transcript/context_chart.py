"""The context chart: a stacked bar for each model call, under the model's limit."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from explorer.domain.transcript.prompts import ContextPart, TurnContext
from explorer.presentation.prompt_output import CONTEXT_PART_LABELS, describe_context
from explorer.ui import theme
from explorer.ui.widgets.bar_chart import StackedBarChart
from explorer.ui.widgets.value_ticks import list_count_ticks

_PART_ROLES = {
    ContextPart.SYSTEM_PROMPT: "series_1",
    ContextPart.CONVERSATION: "series_3",
    ContextPart.ACTION_RESULTS: "series_2",
    ContextPart.STATE: "series_4",
}
_UNSPLIT_ROLE = "series_other"
_LABEL_WIDTH = 30
_MAX_SLOT_WIDTH = 90


class ContextChart(StackedBarChart):
    bar_activated = Signal(int)

    def __init__(self) -> None:
        super().__init__("Chart of each turn's input tokens")
        self.contexts: Sequence[TurnContext] = ()
        self.selected_index: int | None = None
        self._slot_count = 1

    def show_contexts(
        self, contexts: Sequence[TurnContext], slot_count: int, *, includes_limit: bool
    ) -> None:
        """`slot_count` includes the calls that are still loading."""
        self.contexts, self._slot_count = contexts, max(slot_count, 1)
        values = [context.input_tokens for context in contexts]
        values += [context.max_input_tokens for context in contexts if includes_limit]
        self._reset_bars(len(contexts), list_count_ticks(max(filter(None, values), default=1_000)))

    def get_slot(self, index: int) -> QRectF:
        plot = self._plot
        width = min(plot.width() / self._slot_count, _MAX_SLOT_WIDTH)
        return QRectF(plot.left() + index * width, plot.top(), width, plot.height())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (index := self._find_bar_index(event.position().x())) != self._current_index:
            self._set_current_bar(index, None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._current_index = self._find_bar_index(event.position().x())
            self._activate_highlight()

    def _find_bar_index(self, x: float) -> int | None:
        index = int((x - self._plot.left()) // max(self.get_slot(0).width(), 0.01))
        return index if 0 <= index < len(self.contexts) else None

    def _describe_bar(self, index: int) -> str:
        return describe_context(self.contexts[index])

    def _activate_highlight(self) -> None:
        if self._current_index is not None:
            self.bar_activated.emit(self._current_index)

    def _draw_content(self, painter: QPainter) -> None:
        for index, strength in ((self.selected_index, 0.08), (self._current_index, 0.16)):
            if index is not None:
                painter.fillRect(self.get_slot(index), theme.get_tint_color("accent", strength))
        step = int(_LABEL_WIDTH // max(self.get_slot(0).width(), 0.01)) + 1
        labels = (
            (
                self.get_slot(index).center().x(),
                str(self.contexts[index].turn_number or f"#{index + 1}"),
            )
            for index in range(0, len(self.contexts), step)
        )
        self._draw_axes(painter, labels)
        for index, context in enumerate(self.contexts):
            segments = [
                (count, _PART_ROLES[part]) for part, count in context.estimated_tokens.items()
            ]
            if context.input_tokens and not segments:
                segments = [(context.input_tokens, _UNSPLIT_ROLE)]
            bar = self._draw_bar(painter, index, segments, context.input_tokens is None)
            if context.input_tokens and context.cache_read_tokens:
                bar.setTop(self._get_y(context.cache_read_tokens))
                painter.fillRect(bar, _create_cache_brush())
            if 0 < (limit := context.max_input_tokens or 0) <= self._ticks[-1].value:
                slot = self.get_slot(index)
                painter.fillRect(
                    QRectF(slot.left(), self._get_y(limit) - 1, slot.width() + 1, 2),
                    theme.get_color("bad"),
                )


class ContextLegend(QWidget):
    """Wraps onto a second line in a narrow pane."""

    def __init__(self) -> None:
        super().__init__()
        self.setFont(theme.get_small_font())
        self.setFixedHeight(2 * self.fontMetrics().height() + 4)
        self._labels = {_PART_ROLES[part]: label for part, label in CONTEXT_PART_LABELS.items()}
        self._labels |= {
            _UNSPLIT_ROLE: "Split unknown",
            "muted": "Read from cache",
            "bad": "Model's limit",
        }

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, x, y = self.fontMetrics(), 0, 0
        with QPainter(self) as painter:
            painter.setPen(theme.get_color("muted"))
            for role, label in self._labels.items():
                width = metrics.horizontalAdvance(label) + 15
                if x and (x + width > self.width() or role == _UNSPLIT_ROLE) and not y:
                    x, y = 0, metrics.height() + 3
                swatch = QRectF(x, y + metrics.height() // 2 - 5, 10, 10)
                painter.fillRect(
                    swatch.adjusted(0, 4, 0, -4) if role == "bad" else swatch, theme.get_color(role)
                )
                if role == "muted":
                    painter.fillRect(swatch, _create_cache_brush())
                painter.drawText(x + 15, y + metrics.ascent(), label)
                x += width + 12


def _create_cache_brush() -> QBrush:
    return QBrush(theme.get_color("base"), Qt.BrushStyle.BDiagPattern)
