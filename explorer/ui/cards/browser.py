"""A card view with its find bar, its placeholder, and a page for one whole text."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from PySide6.QtWidgets import QWidget

from explorer.common.jobs import run_checkpoint
from explorer.common.text_search import TextFinder
from explorer.ui.cards.model import Card, CardMatch
from explorer.ui.cards.view import CardView
from explorer.ui.jobs import JobRunner
from explorer.ui.widgets.controls import (
    add_shortcut,
    contains_focus,
    create_stacked_widget,
    create_vbox,
)
from explorer.ui.widgets.find_bar import FindBar
from explorer.ui.widgets.status_widgets import Placeholder
from explorer.ui.widgets.text_find_bar import SearchTarget, TextFindBar
from explorer.ui.widgets.text_page import TextPage

# Called on the GUI thread. Its result, every card with its key, is iterated in a job.
CardStreamFactory = Callable[[], Iterable[tuple[Hashable, Card]]]


class CardFindBar(FindBar):
    def __init__(
        self, placeholder_text: str, view: CardView, stream_cards: CardStreamFactory
    ) -> None:
        super().__init__(placeholder_text, view)
        self._view, self._stream_cards = view, stream_cards
        self._job_runner = JobRunner(self)
        self.search_text_changed.connect(self._cancel_search)

    def start_search(self, text: str, select_first_match: bool) -> None:
        matches = _find_matches(self._stream_cards(), text)
        self.status_label.setText("Searching…")
        self._job_runner.run_job(
            lambda: list(islice(matches, self.max_match_count + 1)),
            partial(self.show_matches, text, select_first_match),
            lambda error: self.status_label.setText(str(error)),
        )

    def select_match(self, match: CardMatch) -> None:
        self._view.show_match(match)
        if (index := self._view.outline.index_by_key.get(match.key)) is not None:
            self._view.card_selected.emit(index)

    def refresh_matches(self) -> None:
        """Searches again after the cards changed, and continues from the current match."""
        if text := self.search_input.text():
            self.start_search(
                text, select_first_match=self._job_runner.is_busy and self._matches is None
            )

    def show_matches(
        self, text: str, select_first_match: bool, matches: Sequence[CardMatch]
    ) -> None:
        super().show_matches(text, select_first_match, matches)
        if not select_first_match and self._view.match in matches:
            self._match_index = matches.index(self._view.match)
            self._update_status(len(matches))

    def _cancel_search(self) -> None:
        self._job_runner.cancel_job()
        self._view.show_match(None)


class CardBrowser(QWidget):
    def __init__(
        self, name: str, get_card: Callable[[int], Card], stream_cards: CardStreamFactory
    ) -> None:
        super().__init__()
        self.view, self.placeholder = CardView(name, get_card), Placeholder()
        self.find_bar = CardFindBar(f"Find in the {name.lower()}", self.view, stream_cards)
        self.text_page = TextPage(f"{name}: the whole text", "Back (Esc)", self.show_cards)
        text_view = self.text_page.text_view
        self._text_find_bar = TextFindBar(
            "Find in this text",
            text_view,
            lambda: [SearchTarget(text_view.full_text, text_view.show_match)],
        )
        self.text_page.header_layout.addWidget(self._text_find_bar)
        add_shortcut(text_view, "Esc", self.show_cards)
        self._cards_page = QWidget()
        self._cards_page.setLayout(create_vbox(self.find_bar, self.view))
        self._cards_page.setFocusProxy(self.view)
        self._pages = create_stacked_widget(self._cards_page, self.text_page, self.placeholder)
        self.setLayout(create_vbox(self._pages))
        self.setFocusProxy(self.view)
        self.view.text_requested.connect(self.show_text)

    def show_cards(self) -> None:
        self._show_page(self._cards_page)
        self._text_find_bar.close_bar()
        self.text_page.text_view.set_text("")

    def show_text(self, text: str, title: str = "Whole text") -> None:
        self.text_page.show_text(title, text)
        self._show_page(self.text_page)

    def show_placeholder(self) -> Placeholder:
        self._pages.setCurrentWidget(self.placeholder)
        return self.placeholder

    def focus_find_bar(self) -> None:
        (self._text_find_bar if self.text_page.isVisible() else self.find_bar).open_bar()

    def _show_page(self, page: QWidget) -> None:
        moves_focus = contains_focus(self) and self._pages.currentWidget() is not page
        self._pages.setCurrentWidget(page)
        self.setFocusProxy(page)
        if moves_focus:
            page.setFocus()


def _find_matches(cards: Iterable[tuple[Hashable, Card]], text: str) -> Iterator[CardMatch]:
    finder = TextFinder(text)
    for key, card in cards:
        run_checkpoint()
        for index, paragraph in enumerate(card.paragraphs):
            yield from (CardMatch(key, index, *span) for span in finder.find_spans(paragraph.text))
