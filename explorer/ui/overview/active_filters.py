"""The row of active filters: the custom range, and a button that removes each other filter."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from PySide6.QtWidgets import QToolButton, QWidget

from explorer.common.errors import ExplorerError
from explorer.domain.overview.periods import parse_period
from explorer.presentation.overview.labels import describe_criteria
from explorer.ui.overview.context import OverviewContext
from explorer.ui.overview.state import NO_CRITERIA
from explorer.ui.widgets.controls import create_hbox, create_text_button, create_tool_button
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel, format_menu_text, format_tooltip
from explorer.ui.widgets.timestamp_input import TimestampInput


class ActiveFilters(QWidget):
    def __init__(self, context: OverviewContext) -> None:
        super().__init__()
        self._context = context
        self._displayed_range: object = None
        self.since_input, self.until_input = (
            TimestampInput("From", None),
            TimestampInput("To", None),
        )
        self.remove_range_button = create_tool_button(
            "x", "Remove the custom range", lambda: context.update_state(fixed_period=None)
        )
        self.error_label = ElidedLabel(role="bad")
        self._range_widget = QWidget()
        self._range_widget.setLayout(
            create_hbox(
                self.since_input,
                PlainTextLabel("to", "muted"),
                self.until_input,
                self.remove_range_button,
                self.error_label,
            )
        )
        for timestamp_input in (self.since_input, self.until_input):
            timestamp_input.setFixedWidth(24 * self.fontMetrics().horizontalAdvance("0"))
            timestamp_input.timestamp_edited.connect(self._apply_range)
        self.chips: dict[str, QToolButton] = {}  # by field of `OverviewFilter`
        self._chip_layout = create_hbox()
        self.clear_button = create_text_button("detail", self._clear_filters)
        self.clear_button.setText("Clear all")
        self.setLayout(
            create_hbox(
                self._range_widget,
                self._chip_layout,
                self.clear_button,
                None,
                margins=(10, 0, 10, 8),
            )
        )
        context.changed.connect(self._show_state)

    def _show_state(self) -> None:
        state, utc = self._context.state, self._context.workspace.utc
        labels = describe_criteria(state.criteria, state.failure_message)
        for field in [field for field in labels if field not in self.chips]:
            self.chips[field] = self._add_chip(field)
        for field, chip in self.chips.items():
            label = labels.get(field, "")
            chip.setText(f"{format_menu_text(label, 70)}  ✕")
            chip.setAccessibleName(f"Remove the filter {label}")
            chip.setToolTip(format_tooltip(chip.accessibleName()))
            chip.setVisible(field in labels)
        if (period := state.fixed_period) and (period, utc) != self._displayed_range:
            self.error_label.setText("")
            for timestamp_input, time in (
                (self.since_input, period.since),
                (self.until_input, period.until),
            ):
                timestamp_input.set_utc(utc)
                timestamp_input.set_timestamp(time)
        self._displayed_range = (period, utc)
        self._range_widget.setVisible(period is not None)
        self.setVisible(bool(labels or period))

    def _add_chip(self, field: str) -> QToolButton:
        chip = create_text_button("chip", partial(self._remove_criterion, field))
        self._chip_layout.addWidget(chip)
        return chip

    def _remove_criterion(self, field: str) -> None:
        self._context.set_filter(
            replace(self._context.filter, **{field: getattr(NO_CRITERIA, field)})
        )

    def _clear_filters(self) -> None:
        self._context.update_state(criteria=NO_CRITERIA, failure_message="", fixed_period=None)

    def _apply_range(self) -> None:
        """Reads the inputs as `--since` and `--until`, which clamps them to valid bounds."""
        since, until = (
            entry.text().strip() or None for entry in (self.since_input, self.until_input)
        )
        try:
            period = parse_period(
                since, until, utc=self._context.workspace.utc, now=datetime.now(UTC)
            )
        except ExplorerError as error:
            self.error_label.setText(str(error))
        else:
            self.error_label.setText("")
            self._context.update_state(fixed_period=period)
