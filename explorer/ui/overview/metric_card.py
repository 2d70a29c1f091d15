"""One total, with its change from the previous period and its chart."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QSizePolicy

from explorer.domain.overview.results import Totals
from explorer.presentation.overview import labels
from explorer.presentation.overview.labels import Metric
from explorer.ui.overview.bar_chart import BarChart
from explorer.ui.overview.table import CHANGE_ROLES
from explorer.ui.widgets.controls import create_hbox, create_text_button, create_vbox
from explorer.ui.widgets.labels import (
    ElidedLabel,
    PlainTextLabel,
    format_menu_text,
    format_tooltip,
    set_style_property,
)


class MetricCard(QFrame):
    def __init__(
        self,
        metric: Metric,
        on_total_click: Callable[[], object],
        on_detail_click: Callable[[], object],
    ) -> None:
        super().__init__()
        self._metric = metric
        self.total_button = create_text_button("total", on_total_click)
        self.detail_button = create_text_button("detail", on_detail_click)
        self.change_label = ElidedLabel()
        self.chart = BarChart(f"Chart of {metric.value.lower()} over time")
        title_label = PlainTextLabel(metric.value, "heading")
        title_label.setContentsMargins(6, 0, 0, 0)
        self.setLayout(
            create_vbox(
                create_hbox(title_label, None, self.detail_button),
                create_hbox(self.total_button, self.change_label, None, spacing=2),
                self.chart,
                margins=(6, 6, 8, 6),
            )
        )
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.clear_totals()

    def clear_totals(self) -> None:
        self._set_texts("…", "")
        self.change_label.setText("")
        self.chart.set_data(None)

    def show_totals(self, totals: Totals, currency: str) -> None:
        metric = self._metric
        self._set_texts(
            labels.format_metric(totals.current, metric),
            labels.format_metric_detail(totals, metric),
        )
        change = labels.describe_change(totals, metric, currency)
        self.total_button.setToolTip(format_tooltip(change.explanation))
        self.change_label.setText(change.text)
        self.change_label.setToolTip(format_tooltip(change.explanation))
        role = "muted" if metric is Metric.RUNS else CHANGE_ROLES[change.sign]
        set_style_property(self.change_label, "role", role if totals.is_complete else "warning")

    def _set_texts(self, total: str, detail: str) -> None:
        for button, text in ((self.total_button, total), (self.detail_button, detail)):
            button.setText(format_menu_text(text))
            button.setAccessibleName(f"{self._metric.value}: {text}")
            button.setEnabled(bool(detail))
