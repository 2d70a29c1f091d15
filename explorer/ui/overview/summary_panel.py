"""The four totals with their charts, and the charts' legend."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QComboBox, QToolButton, QWidget

from explorer.common.text import format_single_line
from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.periods import Period
from explorer.domain.overview.results import TimeSeries, Totals
from explorer.domain.spend import DEFAULT_CURRENCY
from explorer.domain.status import Status
from explorer.presentation.overview.labels import Metric
from explorer.presentation.overview.statistics_output import UNLINKED_LABEL, format_group_name
from explorer.services.overview.queries import get_time_series, get_totals
from explorer.services.overview.sync import IndexSnapshot
from explorer.ui import theme
from explorer.ui.overview import chart_builder
from explorer.ui.overview.chart_builder import RUN_SORT_BY_METRIC, ChartBuilder
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.dimension_switch import DimensionSwitch
from explorer.ui.overview.metric_card import MetricCard
from explorer.ui.overview.state import BREAKDOWN_TAB, FAILURES_TAB
from explorer.ui.overview.view import OverviewView
from explorer.ui.widgets.controls import create_hbox, create_text_button, create_vbox
from explorer.ui.widgets.labels import format_menu_text, format_tooltip

_Result = tuple[Totals, TimeSeries]


class SummaryPanel(OverviewView[_Result]):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__(context)
        self._roles_by_key: dict[str, str] = {}
        self._known_roles: dict[str, str] = {}  # the first colour of each name, oldest first
        self._pending_periods: list[Period] = []
        self.cards = {
            metric: MetricCard(
                metric, partial(self._open_total, metric), partial(self._open_detail, metric)
            )
            for metric in Metric
        }
        for metric, card in self.cards.items():
            card.chart.period_selected.connect(partial(self._select_period, metric))
        self.stack_switch = DimensionSwitch(
            context, "stack_by", "Stack by", (Dimension.AGENT, Dimension.MODEL)
        )
        self.legend_buttons = {
            role: _create_legend_button(partial(self._select_series, role))
            for role in (*chart_builder.SERIES_ROLES, chart_builder.OTHER_ROLE)
        }
        self._percentile_buttons = {
            role: _create_legend_button(partial(self._open_total, Metric.DURATION))
            for role in (chart_builder.P50_ROLE, chart_builder.P95_ROLE)
        }
        for button, text in zip(self._percentile_buttons.values(), ("p50", "p95"), strict=True):
            button.setText(text)
        self.currency_combo = QComboBox()
        self.currency_combo.setAccessibleName("Currency of the cost chart")
        self.currency_combo.activated.connect(
            lambda: context.update_state(currency=self.currency_combo.currentData())
        )
        legend = create_hbox(
            self.stack_switch,
            *self.legend_buttons.values(),
            None,
            self.currency_combo,
            *self._percentile_buttons.values(),
            spacing=2,
        )
        legend.insertSpacing(1, 10)
        cards = create_hbox(*self.cards.values(), spacing=8)
        layout = create_vbox(cards, legend, margins=(10, 0, 10, 2), spacing=4)
        layout.setStretch(0, 1)
        content = QWidget()
        content.setLayout(layout)
        content.setFocusProxy(self.cards[Metric.COST].chart)
        self.set_content(content)
        self._draw_swatches()
        theme.signals.theme_changed.connect(self._draw_swatches)

    def get_query_options(self) -> Hashable:
        return self.context.state.stack_by, self.context.state.currency

    def create_query(
        self, snapshot: IndexSnapshot, overview_filter: OverviewFilter
    ) -> Callable[[], _Result]:
        stack_by, utc = self.context.state.stack_by, self.context.workspace.utc
        period, synced = overview_filter.period, snapshot.period
        self._pending_periods = [
            *map(Period.from_utc_day, snapshot.pending_days),
            *[Period(period.since, synced.since)] * (period.since < synced.since),
            *[Period(synced.until, period.until)] * (synced.until < period.until),
        ]
        return lambda: (
            get_totals(snapshot, overview_filter),
            get_time_series(snapshot, overview_filter, stack_by, utc=utc),
        )

    def show_result(self, result: _Result) -> None:
        (totals, series), context = result, self.context
        currency = self._show_currencies(totals)
        keys = chart_builder.rank_keys(series, currency)
        # The displayed colours persist while days arrive, but only a complete result's are stored.
        known_roles = self._known_roles | self._roles_by_key | self._known_roles
        self._roles_by_key = chart_builder.assign_colors(keys, known_roles)
        if series.is_complete:
            for key, role in self._roles_by_key.items():
                self._known_roles.setdefault(key, role)
        builder = ChartBuilder(
            series,
            context.filter.period,
            self._pending_periods,
            context.state.stack_by,
            self._roles_by_key,
            currency,
            context.workspace.utc,
        )
        for metric, card in self.cards.items():
            if totals.is_complete or totals.current.run_count:
                card.show_totals(totals, currency)
            else:  # the totals are unknown, not zero
                card.clear_totals()
            card.chart.set_data(builder.build_chart(metric))
        self._show_legend([key for key in series.keys if key not in self._roles_by_key])

    def show_empty_state(self, noun: str) -> None:
        """Keeps the cards, because the current tab explains why they are empty."""
        self.show_content()
        self._roles_by_key = {}
        self._show_legend([])
        self.currency_combo.hide()
        for card in self.cards.values():
            card.clear_totals()

    def _show_currencies(self, totals: Totals) -> str:
        """Fills `currency_combo`, and returns the currency of the cost chart."""
        cost = totals.current.spend.cost
        currency = self.context.state.currency
        if currency is None or currency not in cost:
            currency = max(cost, key=cost.__getitem__, default=DEFAULT_CURRENCY)
        self.currency_combo.clear()
        for name in cost:
            self.currency_combo.addItem(f"Cost in {format_single_line(name, 20)}", name)
        self.currency_combo.setCurrentIndex(self.currency_combo.findData(currency))
        self.currency_combo.setVisible(len(cost) > 1)
        return currency

    def _show_legend(self, other_keys: list[str | None]) -> None:
        stack_by = self.context.state.stack_by
        labels = {
            role: format_group_name(key, stack_by) for key, role in self._roles_by_key.items()
        }
        if other_keys:
            labels[chart_builder.OTHER_ROLE] = UNLINKED_LABEL if other_keys == [None] else "Other"
        for role, button in self.legend_buttons.items():
            button.setText(format_menu_text(labels.get(role, ""), 28))
            button.setToolTip(format_tooltip(labels.get(role, "")))
            button.setVisible(role in labels)

    def _draw_swatches(self) -> None:
        for role, button in (self.legend_buttons | self._percentile_buttons).items():
            pixmap = QPixmap(32, 32)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.get_color(role))
                painter.drawRoundedRect(6, 6, 20, 20, 5, 5)
            button.setIcon(QIcon(pixmap))

    def _select_series(self, role: str) -> None:
        """Filters by the series, or removes that filter. The other series are in the breakdown."""
        context, stack_by = self.context, self.context.state.stack_by
        key = next((key for key, value in self._roles_by_key.items() if value == role), None)
        if key is None:
            context.update_state(tab=BREAKDOWN_TAB, breakdown_by=stack_by)
        else:
            is_selected = getattr(context.filter, stack_by) is not None
            context.set_filter(context.filter.with_key(stack_by, None if is_selected else key))

    def _select_period(self, metric: Metric, period: Period) -> None:
        self.context.update_state(
            fixed_period=period, run_sort=RUN_SORT_BY_METRIC[metric], is_descending=True
        )

    def _open_total(self, metric: Metric) -> None:
        if metric is Metric.FAILURES:
            self.context.update_state(tab=FAILURES_TAB)
        else:
            self._show_runs(metric)

    def _open_detail(self, metric: Metric) -> None:
        if metric is Metric.RUNS:
            self._show_runs(metric, status=Status.FAILED)
        elif metric is Metric.COST:
            self.context.update_state(tab=BREAKDOWN_TAB, breakdown_by=Dimension.MODEL)
        elif metric is Metric.FAILURES:
            self._show_runs(metric, has_failures=True)
        else:
            self._show_runs(metric)

    def _show_runs(self, metric: Metric, **criteria: Any) -> None:
        self.context.show_runs(replace(self.context.filter, **criteria), RUN_SORT_BY_METRIC[metric])


def _create_legend_button(on_click: Callable[[], object]) -> QToolButton:
    button = create_text_button("legend", on_click)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button
