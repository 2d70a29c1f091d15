"""The controls for the period and the filters."""

from collections.abc import Hashable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from explorer.domain.finding_codes import INDEXED_CODES
from explorer.domain.overview.filters import Dimension
from explorer.domain.overview.periods import DAY, HOUR, Period, get_last_weekend, get_yesterday
from explorer.domain.status import Status
from explorer.presentation.findings_output import get_finding_title
from explorer.presentation.overview.labels import FLAG_LABELS
from explorer.presentation.overview.statistics_output import format_group_name
from explorer.services.overview.queries import list_filter_names
from explorer.ui.jobs import JobRunner
from explorer.ui.overview.context import OverviewContext
from explorer.ui.widgets.controls import create_hbox
from explorer.ui.widgets.searchable_combo_box import SearchableComboBox

_CUSTOM_RANGE = "Custom range"
_LABELS_BY_DURATION = {
    HOUR: "Last hour",
    DAY: "Last 24 hours",
    **{count * DAY: f"Last {count} days" for count in (3, 7, 14, 30, 90)},
}
_CALENDAR_PRESETS = {"Yesterday": get_yesterday, "Last weekend": get_last_weekend}
_TOOLTIPS_BY_FLAG = {
    "has_failures": "Runs that failed, or completed with a failure inside",
    "is_waiting": "Runs that are waiting, or contain a node that is",
}


class FilterBar(QWidget):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__()
        self._context = context
        self._name_runner = JobRunner(self)
        self._names: dict[Dimension, list[str]] = {}
        self._names_key: Hashable = None
        self.period_combo = _create_combo_box(
            "Period", [*_LABELS_BY_DURATION.values(), *_CALENDAR_PRESETS, _CUSTOM_RANGE]
        )
        self.name_combos = {
            dimension: SearchableComboBox(dimension.capitalize(), f"Any {dimension}")
            for dimension in (Dimension.AGENT, Dimension.USER, Dimension.MODEL)
        }
        self.status_combo = _create_combo_box("Status", ["Any status", *map(str.title, Status)])
        self.finding_combo = _create_combo_box(
            "Finding", ["Findings", *map(get_finding_title, INDEXED_CODES)]
        )
        self.finding_combo.activated.connect(
            lambda index: self._set_criterion("finding", [None, *INDEXED_CODES][index])
        )
        self.flag_buttons = {flag: QPushButton(FLAG_LABELS[flag]) for flag in _TOOLTIPS_BY_FLAG}
        self.period_combo.activated.connect(self._select_period)
        self.status_combo.activated.connect(
            lambda index: self._set_criterion("status", [None, *Status][index])
        )
        for dimension, combo_box in self.name_combos.items():
            combo_box.setMinimumContentsLength(9)
            combo_box.activated.connect(partial(self._select_name, dimension))
        for flag, button in self.flag_buttons.items():
            button.setCheckable(True)
            button.setToolTip(_TOOLTIPS_BY_FLAG[flag])
            button.clicked.connect(partial(self._toggle_flag, flag))
        controls = (
            self.period_combo,
            *self.name_combos.values(),
            self.status_combo,
            self.finding_combo,
            *self.flag_buttons.values(),
        )
        for control in controls:
            control.setMinimumWidth(56)
        self.setLayout(create_hbox(*controls))
        self.setFocusProxy(self.period_combo)
        context.changed.connect(self._show_state)
        context.changed.connect(self._load_names)

    def _set_criterion(self, field: str, value: Any) -> None:
        self._context.set_filter(replace(self._context.filter, **{field: value}))

    def _select_name(self, dimension: Dimension, index: int) -> None:
        self._set_criterion(dimension.value, self.name_combos[dimension].itemData(index))

    def _toggle_flag(self, flag: str, *_: object) -> None:
        self._set_criterion(flag, self.flag_buttons[flag].isChecked())

    def _select_period(self, index: int) -> None:
        if index < len(_LABELS_BY_DURATION):
            self._context.update_state(
                fixed_period=None, recent_duration=list(_LABELS_BY_DURATION)[index]
            )
        else:
            period = self._get_calendar_periods().get(self.period_combo.itemText(index))
            self._context.update_state(fixed_period=period or self._context.filter.period)

    def _get_calendar_periods(self) -> dict[str, Period]:
        now, utc = datetime.now(UTC), self._context.workspace.utc
        return {label: get_period(now, utc=utc) for label, get_period in _CALENDAR_PRESETS.items()}

    def _show_state(self) -> None:
        state = self._context.state
        labels = _LABELS_BY_DURATION | {
            period: label for label, period in self._get_calendar_periods().items()
        }
        self.period_combo.setCurrentText(labels.get(state.period_choice, _CUSTOM_RANGE))
        self.status_combo.setCurrentIndex([None, *Status].index(state.criteria.status))
        self.finding_combo.setCurrentIndex([None, *INDEXED_CODES].index(state.criteria.finding))
        for flag, button in self.flag_buttons.items():
            button.setChecked(getattr(state.criteria, flag))
        for dimension, combo_box in self.name_combos.items():
            name, names = getattr(state.criteria, dimension), self._names.get(dimension, [])
            if name is not None and name not in names:
                names = [name, *names]
            if names != [combo_box.itemData(index) for index in range(1, combo_box.count())]:
                combo_box.set_options((key, format_group_name(key, dimension)) for key in names)
            combo_box.setCurrentIndex(0 if name is None else names.index(name) + 1)

    def _load_names(self) -> None:
        """Lists the names in the period at the start and end of a sync, not after each day."""
        context, snapshot = self._context, self._context.snapshot
        if snapshot is None:
            self._name_runner.cancel_job()
            self._names_key = None
            self._set_names({})
            return
        period, dimensions = context.filter.period, list(self.name_combos)
        names_key = (period, snapshot.synced_at, context.is_complete, context.sync_runner.is_busy)
        if names_key != self._names_key and not context.is_refreshing:
            self._names_key = names_key
            self._name_runner.run_job(
                lambda: {key: list_filter_names(snapshot, period, key) for key in dimensions},
                self._set_names,
                lambda _: None,  # the views report the same error
            )

    def _set_names(self, names: dict[Dimension, list[str]]) -> None:
        self._names = names
        self._show_state()


def _create_combo_box(name: str, items: list[str]) -> QComboBox:
    combo_box = QComboBox(maxVisibleItems=20)
    combo_box.setAccessibleName(name)
    combo_box.addItems(items)
    return combo_box
