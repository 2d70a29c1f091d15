"""Widgets for a pane's empty, error and busy states, and for notices."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QLabel, QProgressBar, QSizePolicy, QWidget

from explorer.common.errors import ExplorerError
from explorer.common.jobs import Progress
from explorer.ui import theme
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import create_hbox, create_push_button, create_vbox
from explorer.ui.widgets.labels import ElidedLabel, PlainTextLabel, set_style_property

MessageAction = tuple[str, Callable[[], object]]  # a button's text and callback


class _MessageFrame(QFrame):
    """An icon, a title, a detail text and an optional action button."""

    def __init__(self, title_role: str, detail_role: str) -> None:
        super().__init__()
        self.icon_label = QLabel()
        self.title_label = PlainTextLabel(role=title_role, wrap=True)
        self.detail_label = PlainTextLabel(role=detail_role, wrap=True)
        self.action_button = create_push_button("", self._trigger_action)
        self._action: MessageAction | None = None

    def show_message(
        self,
        icon: str,
        title: str,
        detail: str = "",
        action: MessageAction | None = None,
        tone: str = "muted",
    ) -> None:
        self._set_content(title, detail, action)
        self._apply_style(icon, tone)

    def show_error(
        self,
        title: str,
        error: Exception | str,
        on_click: Callable[[], object] | None = None,
        button_text: str = "Try again",
    ) -> None:
        action = (button_text, on_click) if on_click else None
        self.show_message("triangle-alert", title, str(error), action, "bad")

    def _apply_style(self, icon: str, tone: str) -> None:
        raise NotImplementedError

    def get_text(self) -> str:
        return f"{self.title_label.text()}\n{self.detail_label.text()}".strip()

    def _set_content(self, title: str, detail: str, action: MessageAction | None) -> None:
        self._action = action
        for label, text in ((self.title_label, title), (self.detail_label, detail)):
            label.setText(text)
            label.setVisible(bool(text))
        self.action_button.setText(action[0] if action else "")
        self.action_button.setVisible(action is not None)

    def _trigger_action(self) -> None:
        if self._action:
            self._action[1]()


class Placeholder(_MessageFrame):
    """Replaces the content of an empty or failed pane with a message."""

    def __init__(self) -> None:
        super().__init__("strong", "muted")
        for label in (self.icon_label, self.title_label, self.detail_label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        elements = (
            self.icon_label,
            self.title_label,
            self.detail_label,
            create_hbox(None, self.action_button, None),
        )
        self.setLayout(create_vbox(None, *elements, None, margins=20, spacing=8))
        self.clear_message()

    def _apply_style(self, icon: str, tone: str) -> None:
        theme.set_icon(self.icon_label, icon, tone, 28)
        self.icon_label.show()

    def clear_message(self) -> None:
        self.icon_label.hide()
        self._set_content("", "", None)


class Notice(_MessageFrame):
    """A tinted banner, hidden until `show_message`. Tones: accent, muted, good, warning, bad."""

    def __init__(self) -> None:
        super().__init__("strong", "")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        text_layout = create_vbox(self.title_label, self.detail_label, spacing=2)
        layout = create_hbox(
            self.icon_label, text_layout, self.action_button, margins=(10, 7, 10, 7), spacing=8
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._row_layout = layout
        self.hide()

    def add_control(self, control: QWidget) -> None:
        self._row_layout.insertWidget(self._row_layout.indexOf(self.action_button), control)

    def _apply_style(self, icon: str, tone: str) -> None:
        theme.set_icon(self.icon_label, icon, tone)
        set_style_property(self, "tone", tone)
        self.show()


class JobProgressBar(QWidget):
    """The progress of `job_runner`, with a Cancel button. Appears after a short delay.

    A cancelled job calls neither of its callbacks, so the button calls `on_error` instead.
    """

    job_cancelled = Signal()

    def __init__(
        self,
        job_runner: JobRunner,
        text: str,
        on_error: Callable[[ExplorerError], object] | None = None,
    ) -> None:
        super().__init__()
        self._job_runner, self._text = job_runner, text
        self.label = ElidedLabel(text, "muted")
        self.progress_indicator = QProgressBar(textVisible=False)
        self.progress_indicator.setMinimumWidth(60)
        self.progress_indicator.setAccessibleName("Progress")
        self.cancel_button = create_push_button("Cancel", self._cancel_job)
        self.setLayout(
            create_hbox(
                self.label,
                self.progress_indicator,
                self.cancel_button,
                margins=(10, 4, 8, 4),
                spacing=10,
            )
        )
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._show_timer = QTimer(self, singleShot=True, interval=250)
        self._show_timer.timeout.connect(self.show)
        job_runner.busy_changed.connect(self._set_busy)
        job_runner.progress_changed.connect(self._show_progress)
        if on_error:
            self.job_cancelled.connect(lambda: on_error(ExplorerError("Cancelled.")))
        self.hide()

    def _set_busy(self, is_busy: bool) -> None:
        if is_busy:
            self._show_progress(Progress(self._text))
            self._show_timer.start()
        else:
            self._show_timer.stop()
            self.hide()

    def _show_progress(self, progress: Progress) -> None:
        self.label.setText(progress.text)
        self.progress_indicator.setRange(0, 1000 if progress.total_count else 0)
        self.progress_indicator.setValue(
            1000 * progress.done_count // progress.total_count if progress.total_count else 0
        )

    def _cancel_job(self) -> None:
        self._job_runner.cancel_job()
        self.job_cancelled.emit()
