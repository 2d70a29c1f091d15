"""The Transcript tab. It loads only while visible, and only the entries near the viewport."""

from collections.abc import Hashable, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from explorer.common.errors import ExplorerError
from explorer.common.text import format_count
from explorer.domain.tree import Tree
from explorer.presentation.masking import Masker
from explorer.presentation.transcript_formats import FORMAT_BY_EXTENSION
from explorer.services.transcript_exports import ExportOptions, export_transcript
from explorer.ui.cards.browser import CardBrowser
from explorer.ui.cards.model import Card, CardOutline
from explorer.ui.commands.ids import CommandId
from explorer.ui.commands.shortcuts import format_command_tooltip
from explorer.ui.file_exporter import FileExporter
from explorer.ui.jobs import JobRunner
from explorer.ui.transcript.card_cache import CardCache
from explorer.ui.transcript.entry_cards import (
    TranscriptRow,
    TranscriptRows,
    build_pending_card,
    load_cards,
    load_rows,
)
from explorer.ui.widgets.controls import create_hbox, create_tool_button, create_vbox
from explorer.ui.widgets.labels import ElidedLabel
from explorer.ui.widgets.status_widgets import JobProgressBar, Notice
from explorer.ui.workspace import Workspace

_PREFETCH_ROW_COUNT = 4  # on each side of the viewport
_EXPORT_EXTENSIONS = {"Markdown": ".md", "HTML": ".html", "Text": ".txt", "JSON": ".json"}


class TranscriptPane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.content, self.cache = TranscriptRows([], CardOutline()), CardCache()
        self._outline_tree: Tree | None = None  # of the last outline job
        self._outline_runner, self._card_runner = JobRunner(self), JobRunner(self)
        self._is_selecting = False
        self.browser = CardBrowser("Transcript", self._get_card, self._stream_cards)
        self.view = self.browser.view
        self.error_notice, self.status_label = Notice(), ElidedLabel(role="muted")
        self.exporter = FileExporter(self, "Exporting the transcript")
        self.conversation_button = create_tool_button(
            "message-circle",
            "Show every run of this conversation",
            self._reload_outline,
            text="Whole conversation",
        )
        self.conversation_button.setCheckable(True)
        find_button = create_tool_button(
            "search",
            format_command_tooltip(CommandId.FIND),
            self.browser.focus_find_bar,
            text="Find",
        )
        self.export_button = create_tool_button(
            "download", "Export the transcript", self.export_transcript, text="Export…"
        )
        tool_bar = create_hbox(
            self.conversation_button,
            self.status_label,
            None,
            find_button,
            self.export_button,
            margins=(4, 2, 4, 2),
        )
        outline_progress_bar = JobProgressBar(
            self._outline_runner, "Reading the transcript", self._show_error
        )
        self.setLayout(
            create_vbox(
                tool_bar,
                self.error_notice,
                self.browser,
                outline_progress_bar,
                self.exporter.progress_bar,
            )
        )
        self.setFocusProxy(self.browser)

        self.view.visible_rows_changed.connect(self._load_visible_cards)
        self.view.card_selected.connect(self._select_node)
        self.view.card_activated.connect(self._open_log)
        self.exporter.file_saved.connect(workspace.status_message_posted)
        workspace.tree_opened.connect(self._clear_transcript)
        workspace.tree_refreshed.connect(self._load_outline)
        workspace.node_changed.connect(self._follow_selection)
        workspace.time_zone_changed.connect(self._clear_transcript)
        workspace.connection_restored.connect(self._reload_outline)

    def export_transcript(self) -> None:
        session, tree, utc = self._workspace.session, self._workspace.tree, self._workspace.utc
        if not (session and tree):
            return
        includes_conversation = self.conversation_button.isChecked()

        def write_file(path: Path, format_title: str, masker: Masker) -> int:
            format_name = FORMAT_BY_EXTENSION.get(path.suffix.lower(), format_title.lower())
            options = ExportOptions(format_name, includes_conversation, utc)
            export_transcript(session.with_masking(masker), tree, tree.root, options, path)
            return masker.masked_count

        name = f"{tree.root.name[:60]} {tree.root.id[:8]} transcript"
        self.exporter.prompt_for_export(
            "Export the transcript", name, _EXPORT_EXTENSIONS, write_file
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._load_outline()
        node = self._workspace.selected_node
        if node and node.id != self._get_current_node_id():
            self._follow_selection()
        self._load_visible_cards()

    def _get_current_node_id(self) -> str | None:
        index = self.content.outline.index_by_key.get(self.view.current_key)
        return None if index is None else self.content.rows[index].item.node.id

    def _get_card(self, index: int) -> Card:
        row = self.content.rows[index]
        return row.title_card or self.cache.get_card(row) or build_pending_card(row)

    def _stream_cards(self) -> Iterable[tuple[Hashable, Card]]:
        if not (session := self._workspace.session):
            return ()
        cards = load_cards(session, self.content.rows, utc=self._workspace.utc)
        return ((row.key, card) for row, card in cards)

    def _clear_transcript(self) -> None:
        self._outline_runner.cancel_job()
        self._card_runner.cancel_job()
        self.content, self.cache = TranscriptRows([], CardOutline()), CardCache()
        self.view.show_outline(self.content.outline)
        self.browser.find_bar.close_bar()
        self.browser.show_cards()
        self.status_label.setText("")
        self._reload_outline()

    def _reload_outline(self) -> None:
        self._outline_tree = None
        self.error_notice.hide()
        self._load_outline()

    def _load_outline(self) -> None:
        session, tree = self._workspace.session, self._workspace.tree
        if not (session and tree and self.isVisible()) or tree is self._outline_tree:
            return
        is_live_update = bool(self._outline_tree and self._outline_tree.is_unfinished)
        self._outline_tree = tree
        self._outline_runner.run_job(
            partial(
                load_rows,
                session,
                tree,
                includes_conversation=self.conversation_button.isChecked(),
                utc=self._workspace.utc,
            ),
            partial(self._show_outline, is_live_update),
            self._show_error,
        )

    def _show_outline(self, is_live_update: bool, content: TranscriptRows) -> None:
        is_update, self.content = bool(self.content.rows), content
        if is_update and is_live_update and self.view.is_at_end:
            self.view.anchor = None
        self.view.show_outline(content.outline, preserve_state=is_update)
        if not is_update:
            self._follow_selection()
        self.browser.find_bar.refresh_matches()
        status = (
            format_count(content.run_count, "run")
            if content.run_count > 1
            else "It has no other run."
        )
        self.status_label.setText(status * self.conversation_button.isChecked())

    def _list_nearby_rows(self) -> list[TranscriptRow]:
        if not (rows := list(self.view.row_tops)):
            return []
        start, end = max(0, rows[0] - _PREFETCH_ROW_COUNT), rows[-1] + 1 + _PREFETCH_ROW_COUNT
        return [self.content.rows[index] for index in self.view.indexes[start:end]]

    def _load_visible_cards(self) -> None:
        """Never cancels a running batch, which would discard a connection."""
        session, utc = self._workspace.session, self._workspace.utc
        if (
            not (session and self.isVisible())
            or self._card_runner.is_busy
            or self.error_notice.isVisible()
        ):
            return
        if rows := [row for row in self._list_nearby_rows() if not self.cache.is_current(row)]:
            self._card_runner.run_job(
                lambda: list(load_cards(session, rows, utc=utc)), self._show_cards, self._show_error
            )

    def _show_cards(self, cards: list[tuple[TranscriptRow, Card]]) -> None:
        match = self.view.match
        is_match_loaded = any(
            match and row.key == match.key and not self.cache.get_card(row) for row, _ in cards
        )
        is_first_screen = not self.cache.character_count and self.view.row_tops.get(0) == 0
        for row, card in cards:
            self.cache.add_card(row, card)
        if is_match_loaded:
            self.view.show_match(match)
        elif is_first_screen:  # keeps the request in view, if the selected entry fits too
            self.view.scroll_to((0, 0))
            self._follow_selection()
        else:
            self.view.update_layout()
        self.cache.evict_cards({row.key for row in self._list_nearby_rows()})

    def _show_error(self, error: ExplorerError) -> None:
        self.error_notice.show_error("Could not read the transcript", error, self._reload_outline)

    def _follow_selection(self) -> None:
        tree, node = self._workspace.tree, self._workspace.selected_node
        if not (tree and node and self.isVisible()) or self._is_selecting:
            return
        if (index := self.content.find_node_index(tree, node)) is not None:
            self.browser.show_cards()
            self.view.reveal_card(index)

    def _select_node(self, index: int) -> None:
        self._is_selecting = True
        self._workspace.select_node(self.content.rows[index].item.node)
        self._is_selecting = False

    def _open_log(self, index: int) -> None:
        """Opens the log of the row at `index`, or its run if that is not the open one."""
        node, tree = self.content.rows[index].item.node, self._workspace.tree
        if tree and node.id in tree:
            self._workspace.log_requested.emit(tree[node.id])
        else:
            self._workspace.navigate_to_node(node.id)
