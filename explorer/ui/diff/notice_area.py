"""The notices above a diff: why a side is missing, masked or unchanged, and what to do next."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from explorer.common.text import format_count
from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.sides import PayloadPair, PayloadSide, SideState
from explorer.presentation.payload_notices import (
    format_unchanged_headline,
    get_shared_notice,
    get_side_notice,
    get_workflow_notice,
    list_masking_notices,
)
from explorer.ui.diff.loading import LoadedDiff
from explorer.ui.widgets.controls import create_vbox
from explorer.ui.widgets.labels import set_style_property
from explorer.ui.widgets.status_widgets import Notice


class DiffNoticeArea(QWidget):
    workflow_result_requested = Signal(str)  # a workflow's ID
    raw_value_requested = Signal(object, object)  # the PayloadPair, and one of its sides
    recovery_requested = Signal(object, object)  # the Notice widget, and the DiffNotice in it

    def __init__(self, value_notices: Sequence[Notice]) -> None:
        """`value_notices` replace `side_notices` while the sides are displayed as two values."""
        super().__init__()
        self.is_recoverable = False
        self._value_notices = value_notices
        self.side_notices = (Notice(), Notice())  # one for each side
        self.workflow_notice, self.masking_notice, self.result_notice = Notice(), Notice(), Notice()
        self.result_notice.setStyleSheet("Notice { background: transparent }")
        set_style_property(self.result_notice.detail_label, "role", "muted")
        self._notices = (
            self.workflow_notice,
            *self.side_notices,
            self.masking_notice,
            self.result_notice,
        )
        self.setLayout(create_vbox(*self._notices, margins=(8, 0, 8, 8), spacing=6))

    def show_notices(self, loaded_diff: LoadedDiff) -> None:
        pair = loaded_diff.pair
        for notice in self._notices:
            notice.hide()
        self._display_workflow_notice(pair)
        if pair.has_unknown_values:
            self.masking_notice.show_message("eye-off", *list_masking_notices(pair)[-1])
        if loaded_diff.sides:
            for notice, side in zip(self._value_notices, pair.sides, strict=True):
                self._display_side_notice(notice, pair, side, exceeds_limit=False)
        elif not get_shared_notice(pair):  # the pane displays that in place of the diff
            exceeds_limit = loaded_diff.limit_error is not None
            for notice, side in zip(self.side_notices, pair.sides, strict=True):
                self._display_side_notice(notice, pair, side, exceeds_limit=exceeds_limit)
            self._display_result_notice(loaded_diff)
        self.setVisible(not all(notice.isHidden() for notice in self._notices))

    def _display_result_notice(self, loaded_diff: LoadedDiff) -> None:
        pair, (counts, rows) = loaded_diff.pair, loaded_diff.summary
        if counts == ChangeCounts():
            self.result_notice.show_message("equal", "", format_unchanged_headline(pair))
        elif rows and not pair.is_comparable:
            label = next(side.label for side in pair.sides if side.text is not None)
            self.result_notice.show_message(
                "info", "", f"{label} is shown below. What changed is unknown."
            )

    def _display_workflow_notice(self, pair: PayloadPair) -> None:
        """Links to the result of the last workflow of `pair`. The tree lists any others."""
        if not pair.workflows:
            return
        workflow = pair.workflows[-1]
        headline, explanation = get_workflow_notice(pair, workflow)
        if len(pair.workflows) > 1:
            headline = f"Submitted {len(pair.workflows):,} workflows"
        open_result = partial(self.workflow_result_requested.emit, workflow.id)
        button = ("Open its log", open_result) if workflow.is_found else None
        self.workflow_notice.show_message("workflow", headline, explanation, button, "accent")

    def _display_side_notice(
        self, widget: Notice, pair: PayloadPair, side: PayloadSide, *, exceeds_limit: bool
    ) -> None:
        notice = get_side_notice(side)
        if exceeds_limit and side.text is not None:
            save_action = (
                "Save the raw value…",
                partial(self.raw_value_requested.emit, pair, side),
            )
            size_text = format_count(len(side.text), "character")
            widget.show_message("file-text", side.label, size_text, save_action)
        elif notice is None:
            widget.hide()
        elif side.state is SideState.OMITTED:
            recover_action = ("Recover", partial(self.recovery_requested.emit, widget, notice))
            action = recover_action if self.is_recoverable else None
            widget.show_message("eye-off", *notice, action, "warning")
        elif side.source:
            widget.show_message("archive-restore", *notice, tone="accent")
        elif side.contribution and side.state is SideState.RECORDED:
            widget.show_message("split", *notice)
        else:
            icon = "circle-dashed" if side.state is SideState.MISSING else "file-text"
            widget.show_message(icon, *notice)
