"""Splits a text into lines, and a long line into segments, so that no character is elided."""

from collections.abc import Iterator
from itertools import zip_longest

from explorer.common.text_search import TextFinder
from explorer.payloads.diff import alignment, texts
from explorer.payloads.diff.changes import ChangeKind
from explorer.payloads.diff.texts import HighlightedText, SegmentPair
from explorer.payloads.outline.items import OutlineItem
from explorer.payloads.outline.rows import MemberKind, OutlineRow, RowStyle

MAX_ROW_CHARACTERS = 600
_CONTEXT_CHARACTERS = 80

_LineNumbers = tuple[int, int]


class LineItem(OutlineItem):
    __slots__ = ("_highlighted_texts", "_line_numbers", "_new", "_old")
    member_kind = MemberKind.LINE

    def __init__(
        self,
        kind: ChangeKind,
        line_numbers: _LineNumbers,
        old: str,
        new: str,
        highlighted_texts: tuple[HighlightedText, HighlightedText] | None = None,
    ) -> None:
        super().__init__(kind)
        self._line_numbers, self._old, self._new, self._highlighted_texts = (
            line_numbers,
            old,
            new,
            highlighted_texts,
        )

    def get_names(self) -> tuple[str, str]:
        old, new = (str(number) if number else "" for number in self._line_numbers)
        return old, new

    def build_row(self) -> OutlineRow:
        if self.kind is ChangeKind.CHANGED:
            values = self._highlighted_texts or texts.highlight_changed_words(self._old, self._new)
        else:
            old, new = self._old.removesuffix("\r"), self._new.removesuffix("\r")
            values = ((old, False),), ((new, False),)
        return OutlineRow(self.kind, RowStyle.TEXT, self.get_names(), values)

    def reveal_final_newline(self) -> None:
        """Displays the newline that only one side ends with, instead of an empty last line."""
        if self.kind in (ChangeKind.ADDED, ChangeKind.REMOVED) and not (self._old or self._new):
            self._old = self._new = "\n"

    def is_match(self, finder: TextFinder, *, has_nested_match: bool) -> bool:
        return finder.is_found_in(self._old) or finder.is_found_in(self._new)


class _SegmentItem(LineItem):
    __slots__ = ()
    member_kind = MemberKind.SEGMENT

    def get_names(self) -> tuple[str, str]:
        old, new = (name and f"{name}…" for name in super().get_names())
        return old, new


def diff_lines(before: str | None, after: str | None) -> list[LineItem]:
    """Returns an item for each line or segment of `before` and `after`, aligned."""
    old, new = ([] if text is None else text.split("\n") for text in (before, after))
    items: list[LineItem] = []
    i = j = 0
    end_range = alignment.DiffRange(len(old), len(old), len(new), len(new))
    for old_start, old_end, new_start, new_end in (
        *alignment.find_diff_ranges(old, new),
        end_range,
    ):
        for offset, line in enumerate(old[i:old_start], 1):
            items += _build_unedited_items(ChangeKind.SAME, (i + offset, j + offset), line)
        i, j = old_start, new_start
        for old_offset, new_offset in alignment.pair_by_similarity(old[i:old_end], new[j:new_end]):
            i, j = i + (old_offset is not None), j + (new_offset is not None)
            if old_offset is None:
                items += _build_unedited_items(ChangeKind.ADDED, (0, j), new[j - 1])
            elif new_offset is None:
                items += _build_unedited_items(ChangeKind.REMOVED, (i, 0), old[i - 1])
            else:
                items += _build_edited_items((i, j), old[i - 1], new[j - 1])
    if old and new and (old[-1] == "") != (new[-1] == ""):
        items[-1].reveal_final_newline()
    return items


def _build_unedited_items(
    kind: ChangeKind, line_numbers: _LineNumbers, line: str
) -> list[LineItem]:
    item_class, chunks = (
        (LineItem, [line])
        if len(line) <= MAX_ROW_CHARACTERS
        else (_SegmentItem, _split_into_chunks(line))
    )
    return [
        item_class(kind, line_numbers, text * bool(line_numbers[0]), text * bool(line_numbers[1]))
        for text in chunks
    ]


def _build_edited_items(line_numbers: _LineNumbers, old: str, new: str) -> Iterator[LineItem]:
    if old == new:
        yield from _build_unedited_items(ChangeKind.SAME, line_numbers, old)
        return
    if max(len(old), len(new)) <= MAX_ROW_CHARACTERS:
        yield LineItem(ChangeKind.CHANGED, line_numbers, old, new)
        return
    for fragments in _split_into_segments(texts.WordDiff(old, new)):
        old_texts, new_texts, change_flags = zip(*fragments, strict=True)
        kind = ChangeKind.CHANGED if any(change_flags) else ChangeKind.SAME
        highlighted_texts = texts.separate_sides(fragments)
        yield _SegmentItem(
            kind, line_numbers, "".join(old_texts), "".join(new_texts), highlighted_texts
        )


def _split_into_segments(word_diff: texts.WordDiff) -> Iterator[list[SegmentPair]]:
    """Splits both sides at corresponding offsets, with some context around each change."""
    segment: list[SegmentPair] = []
    size = 0
    for before, after, is_changed in word_diff:
        if not is_changed and len(before) > 3 * _CONTEXT_CHARACTERS:
            start = _CONTEXT_CHARACTERS if segment else 0
            if segment:
                yield [*segment, (before[:start], before[:start], False)]
            yield from (
                [(text, text, False)]
                for text in _split_into_chunks(before[start:-_CONTEXT_CHARACTERS])
            )
            segment, size = [], 0
            before = after = before[-_CONTEXT_CHARACTERS:]
        for old_chunk, new_chunk in zip_longest(
            _split_into_chunks(before), _split_into_chunks(after), fillvalue=""
        ):
            if (
                segment
                and size + max(len(old_chunk), len(new_chunk))
                > MAX_ROW_CHARACTERS + _CONTEXT_CHARACTERS
            ):
                yield segment
                segment, size = [], 0
            segment.append((old_chunk, new_chunk, is_changed))
            size += max(len(old_chunk), len(new_chunk))
    yield segment


def _split_into_chunks(text: str) -> list[str]:
    return [
        text[start : start + MAX_ROW_CHARACTERS]
        for start in range(0, len(text), MAX_ROW_CHARACTERS)
    ]
