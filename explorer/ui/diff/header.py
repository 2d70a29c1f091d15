"""The diff pane's header: the side labels, the change counts and the buttons."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from explorer.payloads.diff.changes import ChangeCounts
from explorer.ui import theme
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip
from explorer.ui.diff.loading import LoadedDiff
from explorer.ui.diff.spans import CHANGE_COLOR_ROLES, CHANGE_SIGNS
from explorer.ui.widgets.controls import create_hbox, create_tool_button
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel


class DiffHeader(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title_label = ElidedLabel(role="strong")
        self.count_labels = [
            PlainTextLabel(role=color_role) for color_role in CHANGE_COLOR_ROLES.values()
        ]
        for label in self.count_labels:
            label.setFont(theme.get_tabular_font())
        self.diff_button = create_tool_button(
            "file-diff", "Show the changes from the input to the output", text="Diff"
        )
        self.diff_button.setCheckable(True)
        self.previous_button = create_tool_button("chevron-up", "Previous change")
        self.next_button = create_tool_button("chevron-down", "Next change")
        self.side_by_side_button = create_tool_button("columns-2", "Side by side")
        self.side_by_side_button.setCheckable(True)
        self.find_button = create_tool_button("search", "Find in the diff")
        self.export_button = create_tool_button(
            "download", format_command_tooltip(CommandId.EXPORT_DIFF), text="Export"
        )
        buttons = (
            self.previous_button,
            self.next_button,
            self.side_by_side_button,
            self.diff_button,
            self.find_button,
            self.export_button,
        )
        widgets = (self.title_label, *self.count_labels, None, create_hbox(*buttons, spacing=0))
        self.setLayout(create_hbox(*widgets, margins=(10, 4, 6, 4)))
        self.show_summary(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Hides the export button's text at narrow widths, to leave space for the title."""
        styles = Qt.ToolButtonStyle
        is_wide = self.width() > 52 * self.fontMetrics().horizontalAdvance("0")
        self.export_button.setToolButtonStyle(
            styles.ToolButtonTextBesideIcon if is_wide else styles.ToolButtonIconOnly
        )

    def show_summary(self, loaded_diff: LoadedDiff | None) -> None:
        counts, rows = loaded_diff.summary if loaded_diff else (None, [])
        is_showing_values = bool(loaded_diff and loaded_diff.sides)
        self.title_label.setText(_format_title(loaded_diff) if loaded_diff else "")
        for label, (kind, sign), count in zip(
            self.count_labels, CHANGE_SIGNS.items(), counts or ChangeCounts(), strict=True
        ):
            label.setText(f"{sign}{count:,}")
            label.setToolTip(f"{count:,} {kind}")
            label.setAccessibleName(f"{count:,} {kind}")
            label.setVisible(count > 0)
        for button in (self.previous_button, self.next_button, self.side_by_side_button):
            button.setEnabled(any(counts or ()))
            button.setHidden(is_showing_values)
        self.diff_button.setVisible(
            bool(loaded_diff and loaded_diff.has_unrelated_sides and loaded_diff.pair.is_comparable)
        )
        self.find_button.setEnabled(bool(rows) or is_showing_values)
        self.export_button.setEnabled(loaded_diff is not None)


def _format_title(loaded_diff: LoadedDiff) -> str:
    pair = loaded_diff.pair
    if loaded_diff.sides:
        return f"{pair.before.label} and {pair.after.label.lower()}"
    return pair.heading or f"{pair.before.label} → {pair.after.label}"
