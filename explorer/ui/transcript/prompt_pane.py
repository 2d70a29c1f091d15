"""The side panel's Prompt tab: what a model call was sent that its baseline was not."""

from collections.abc import Hashable, Iterable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ExplorerError
from explorer.presentation import prompt_output
from explorer.services import prompts
from explorer.services.transcripts import get_content_version
from explorer.ui.cards.browser import CardBrowser
from explorer.ui.cards.model import Card, CardOutline
from explorer.ui.comparison.feature import ComparisonFeature
from explorer.ui.jobs import JobRunner
from explorer.ui.transcript.prompt_cards import PromptCards, build_prompt_cards
from explorer.ui.widgets.controls import create_hbox, create_tool_button, create_vbox
from explorer.ui.widgets.labels import PlainTextLabel
from explorer.ui.widgets.status_widgets import JobProgressBar
from explorer.ui.workspace import NodeContext, Workspace


class PromptDiffPane(QWidget):
    """Loads only while visible. The baseline is the compared node, or else the previous turn."""

    def __init__(self, workspace: Workspace, comparison: ComparisonFeature) -> None:
        super().__init__()
        self._workspace, self._comparison = workspace, comparison
        self.content: PromptCards | None = None
        self._node_ids: list[str] = []  # of the last job's baseline and prompt
        self._versions: list[Hashable] = []
        self._requested_message: tuple[str, int] | None = None  # a node ID and a message index
        self._job_runner = JobRunner(self)
        self.title_label = PlainTextLabel(role="strong", wrap=True)
        self.headline_label = PlainTextLabel(role="muted", wrap=True)
        self.pin_button = create_tool_button(
            "pin",
            "Compare with the pinned prompt",
            comparison.node_controller.compare_with_pinned_node,
            text="Compare",
        )
        self.browser = CardBrowser("Prompt diff", self._get_card, self._stream_cards)
        labels = create_vbox(self.title_label, self.headline_label, spacing=2)
        header_layout = create_hbox(labels, self.pin_button, margins=(10, 6, 6, 6))
        header_layout.setStretch(0, 1)
        self._header = QWidget()
        self._header.setLayout(header_layout)
        progress_bar = JobProgressBar(self._job_runner, "Comparing the prompts", self._show_error)
        layout = create_vbox(self._header, self.browser, progress_bar)
        layout.setStretchFactor(self.browser, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.browser)

        # One user action can change the selection, clear a comparison and start another.
        self._update_timer = QTimer(self, singleShot=True, interval=0)
        self._update_timer.timeout.connect(self._load_diff)
        for signal in (
            workspace.node_changed,
            workspace.tree_refreshed,
            comparison.diff_presenter.comparison_changed,
            comparison.node_controller.pin_changed,
        ):
            signal.connect(self._schedule_update)
        workspace.connection_restored.connect(self._reload_diff)
        workspace.database_changed.connect(self._clear_diff)
        workspace.time_zone_changed.connect(self._update_title)

    def open_message(self, node_id: str, message_index: int) -> None:
        """Displays one whole message of `node_id`, the selected node, once it is loaded."""
        self._requested_message = node_id, message_index
        self._show_requested_message()

    def showEvent(self, event: QShowEvent) -> None:
        self._load_diff()

    def _schedule_update(self, *_: object) -> None:
        self._update_timer.start()

    def _get_card(self, index: int) -> Card:
        assert self.content
        return self.content.cards[index]

    def _stream_cards(self) -> Iterable[tuple[Hashable, Card]]:
        content = self.content
        return zip(content.outline.keys, content.cards, strict=True) if content else ()

    def _list_sides(self) -> list[NodeContext]:
        """Returns the compared nodes, or the selected node, or nothing unless all have prompts."""
        if comparison := self._comparison.diff_presenter.current_comparison:
            return [comparison.left, comparison.right] if comparison.has_prompts else []
        selection = self._workspace.selection
        return [selection] if selection and prompts.has_prompt(selection.node) else []

    def _clear_diff(self) -> None:
        self._job_runner.cancel_job()
        self.browser.view.show_outline(CardOutline())
        self.content, self._node_ids, self._versions = None, [], []
        self.browser.show_cards()
        self.browser.find_bar.clear_matches()
        self.title_label.setText("")
        self.headline_label.setText("")

    def _reload_diff(self) -> None:
        self._versions = []
        self._load_diff()

    def _load_diff(self) -> None:
        if not self.isVisible():
            return
        sides, pinned = self._list_sides(), self._comparison.node_controller.pinned_node
        node_ids = [side.node.id for side in sides]
        self.pin_button.setVisible(
            bool(
                len(sides) == 1
                and pinned
                and prompts.has_prompt(pinned.node)
                and pinned.node.id not in node_ids
            )
        )
        self._header.setVisible(bool(sides))
        if node_ids != self._node_ids:
            self._clear_diff()
        if not sides:
            hint = "Select a turn to see what it was sent that the previous turn was not."
            if self._comparison.diff_presenter.current_comparison:
                hint = "Prompts are compared only if both nodes are model calls."
            self.browser.show_placeholder().show_message("sparkles", "No prompt to compare", hint)
            return
        versions = [get_content_version(side.tree, side.node) for side in sides]
        if versions != self._versions:
            self._node_ids, self._versions = node_ids, versions
            load = self._workspace.debounce_load(partial(_load_cards, sides))
            self._job_runner.run_job(load, self._show_diff, self._show_error)

    def _update_title(self) -> None:
        if self.content:
            title = prompt_output.format_diff_title(self.content.diff, utc=self._workspace.utc)
            self.title_label.setText(title)

    def _show_diff(self, content: PromptCards) -> None:
        is_update, self.content, diff = self.content is not None, content, content.diff
        self._update_title()
        self.headline_label.setText(prompt_output.format_diff_headline(diff))
        self.browser.view.show_outline(content.outline, preserve_state=is_update)
        if not content.cards:
            is_equal = diff.messages is not None
            self.browser.show_placeholder().show_message(
                *(
                    ("equal", "No differences")
                    if is_equal
                    else ("circle-question-mark", "Differences unknown")
                )
            )
        elif self.browser.placeholder.isVisibleTo(self.browser):
            self.browser.show_cards()
        self.browser.find_bar.refresh_matches()
        self._show_requested_message()

    def _show_requested_message(self) -> None:
        prompt, request = self.content and self.content.diff.after, self._requested_message
        if prompt and request and prompt.node.id == request[0]:
            self._requested_message = None
            for message in (prompt.messages or [])[request[1] : request[1] + 1]:
                self.browser.show_text(
                    message.text, f"Message {message.index + 1:,} ({message.role})"
                )

    def _show_error(self, error: ExplorerError) -> None:
        self.browser.show_placeholder().show_error(
            "Could not compare the prompts", error, self._reload_diff
        )


def _load_cards(sides: list[NodeContext]) -> PromptCards:
    baseline = prompts.load_prompt(*sides[0]) if len(sides) > 1 else None
    return build_prompt_cards(prompts.diff_prompts(*sides[-1], baseline))
