"""Displays a `Document` as a preview of all sections, or one section in full."""

from functools import partial

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QResizeEvent, QTextCursor
from PySide6.QtWidgets import QTextBrowser, QWidget

from explorer.presentation.document import Document, Section
from explorer.presentation.folding import FoldableText
from explorer.ui import theme
from explorer.ui.widgets.controls import (
    contains_focus,
    create_stacked_widget,
    create_vbox,
)
from explorer.ui.widgets.document_html import (
    SectionExcerpt,
    build_excerpts,
    build_preview_html,
    count_field_columns,
)
from explorer.ui.widgets.text_find_bar import SearchTarget, TextFindBar
from explorer.ui.widgets.text_page import TextPage
from explorer.ui.widgets.text_view import count_utf16_units

ALL_SECTIONS_INDEX = -1
_PREVIEW_MARGIN = 10
_SCROLL_BAR_WIDTH = 16


class DocumentView(QWidget):
    section_changed = Signal(int)  # an index into `sections`, or ALL_SECTIONS_INDEX

    def __init__(self, name: str) -> None:
        super().__init__()
        self.document: Document | None = None
        self.section_index = ALL_SECTIONS_INDEX
        self._field_column_count = 1
        self._preview_texts: list[FoldableText] = []
        self._excerpts: dict[int, SectionExcerpt] = {}
        self.preview_browser = QTextBrowser(openLinks=False)
        self.preview_browser.setAccessibleName(name)
        self.preview_browser.document().setDocumentMargin(_PREVIEW_MARGIN)
        self.preview_browser.anchorClicked.connect(self._open_link)
        self._section_page = TextPage(
            f"{name}: the whole part",
            "Back to all parts",
            lambda: self.show_section(ALL_SECTIONS_INDEX),
        )
        self.text_view = self._section_page.text_view
        self._pages = create_stacked_widget(self.preview_browser, self._section_page)
        self.find_bar = TextFindBar(f"Find in the {name.lower()}", self, self._list_search_targets)
        self.setLayout(create_vbox(self.find_bar, self._pages))
        self.setFocusProxy(self.preview_browser)
        theme.signals.theme_changed.connect(self._render_preview)

    @property
    def sections(self) -> list[Section]:
        return [*self.document.sections, *self.document.raw] if self.document else []

    def show_document(self, document: Document | None, *, preserve_position: bool = False) -> None:
        if preserve_position and document == self.document:
            return
        open_section = (
            self.sections[self.section_index]
            if preserve_position and self.section_index != ALL_SECTIONS_INDEX
            else None
        )
        self.document = document
        folded_texts = {
            text.text: text for text in self._preview_texts if preserve_position and text.has_folds
        }
        self._preview_texts = [
            folded_texts.pop(section.text, FoldableText(section.text))
            for section in (document.sections if document else ())
        ]
        matching_indexes = (
            index
            for index, section in enumerate(self.sections)
            if open_section and section.title == open_section.title
        )
        self.show_section(
            min(
                matching_indexes,
                key=lambda index: abs(index - self.section_index),
                default=ALL_SECTIONS_INDEX,
            )
        )
        self._render_preview(preserve_position)

    def show_section(self, index: int) -> None:
        had_focus = contains_focus(self._pages)
        was_raw, self.section_index = self._is_showing_raw_text(), index
        is_preview = index == ALL_SECTIONS_INDEX
        if not is_preview:
            section = self.sections[index]
            self._section_page.show_text(section.title, section.text)
        self._pages.setCurrentWidget(self.preview_browser if is_preview else self._section_page)
        self.setFocusProxy(self.preview_browser if is_preview else self.text_view)
        if had_focus:
            self.setFocus()
        if was_raw != self._is_showing_raw_text():
            self.find_bar.find_matches()
        self.section_changed.emit(index)

    def focus_find_bar(self) -> None:
        self.find_bar.open_bar()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._count_field_columns() != self._field_column_count:
            self._render_preview()

    def _count_field_columns(self) -> int:
        return count_field_columns(
            self.document.fields if self.document else [],
            self.preview_browser.fontMetrics(),
            self.width() - 2 * _PREVIEW_MARGIN - _SCROLL_BAR_WIDTH,
        )

    def _render_preview(self, preserve_position: bool = True) -> None:
        scroll_bar = self.preview_browser.verticalScrollBar()
        scroll_position = scroll_bar.value() if preserve_position else 0
        self._field_column_count = self._count_field_columns()
        self._excerpts = build_excerpts(self._preview_texts)
        self.preview_browser.setHtml(
            build_preview_html(self.document, self._excerpts, self._field_column_count)
            if self.document
            else ""
        )
        scroll_bar.setValue(scroll_position)
        self.find_bar.find_matches()

    def _open_link(self, link: QUrl) -> None:
        index, _, fold_offset = link.fragment().partition(":")
        if fold_offset:
            self._preview_texts[int(index)].toggle_fold(int(fold_offset))
            self._render_preview()
        else:
            self.show_section(int(index))

    def _is_showing_raw_text(self) -> bool:
        return self.section_index >= len(self._preview_texts)

    def _list_search_targets(self) -> list[SearchTarget]:
        """Returns the raw texts if one is displayed, else the preview's text in order.

        A section that the preview does not display in full replaces its excerpt.
        """
        sections = self.sections

        def build_section_target(index: int) -> SearchTarget:
            return SearchTarget(sections[index].text, partial(self._select_in_section, index))

        if self._is_showing_raw_text():
            return list(map(build_section_target, range(len(self._preview_texts), len(sections))))
        preview = self.preview_browser.document()
        preview_data = preview.toPlainText().encode("utf-16-le")  # Qt counts UTF-16 units

        def build_preview_target(start: int, end: int) -> SearchTarget:
            text = preview_data[2 * start : 2 * end].decode("utf-16-le")
            return SearchTarget(text, partial(self._select_in_preview, start, text))

        frames = dict(
            zip(reversed(self._excerpts), preview.rootFrame().childFrames()[::-1], strict=False)
        )
        targets, position = [], 0
        for index, text in enumerate(self._preview_texts):
            if index in frames:
                is_complete = not (self._excerpts[index].is_truncated or text.has_folds)
                end = frames[index].lastPosition() if is_complete else frames[index].firstPosition()
                targets.append(build_preview_target(position, end))
                position = frames[index].lastPosition()
                if is_complete:
                    continue
            else:
                select_section = partial(self._select_section, index)
                targets.append(SearchTarget(sections[index].title, select_section))
            targets.append(build_section_target(index))
        return [*targets, build_preview_target(position, preview.characterCount())]

    def _select_in_preview(self, position: int, text: str, start: int, end: int) -> None:
        """Selects `text[start:end]`, where `text` is at `position` in the preview."""
        self.show_section(ALL_SECTIONS_INDEX)
        cursor = self.preview_browser.textCursor()
        cursor.setPosition(position + count_utf16_units(text[:start]))
        cursor.setPosition(
            position + count_utf16_units(text[:end]), QTextCursor.MoveMode.KeepAnchor
        )
        self.preview_browser.setTextCursor(cursor)

    def _select_in_section(self, index: int, start: int, end: int) -> None:
        self.show_section(index)
        self.text_view.show_match(start, end)

    def _select_section(self, index: int, *_: int) -> None:
        self.show_section(index)
