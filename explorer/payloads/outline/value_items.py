"""The outline item for a JSON value: its row and its children."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from msgspec import Raw

from explorer.common.errors import ExplorerError
from explorer.common.text_search import TextFinder, decode_json_escapes
from explorer.payloads.diff import texts
from explorer.payloads.diff.changes import (
    Change,
    ChangeCounts,
    ChangeKind,
    ChangePage,
    PagedChanges,
    split_into_pages,
    sum_changes,
)
from explorer.payloads.diff.children import iterate_members
from explorer.payloads.diff.texts import HighlightedText
from explorer.payloads.diff.tree_builder import diff_json
from explorer.payloads.outline.items import GroupItem, OutlineItem, PageItem, fold_unchanged
from explorer.payloads.outline.line_items import MAX_ROW_CHARACTERS, diff_lines
from explorer.payloads.outline.rows import (
    AFTER,
    BEFORE,
    Base64Summary,
    GroupSummary,
    LongStringSummary,
    MemberKind,
    NestedJsonSummary,
    OutlineRow,
    RowStyle,
    ValueRole,
)
from explorer.payloads.values import (
    decode_raw,
    dump_json,
    format_pointer,
    parse_json,
    parse_members,
    reformat_json,
)

_PREVIEW_BYTES = 160
_MAX_EXPANDED_BYTES = 400  # an added or removed value up to this size is initially expanded
_MAX_UNPAGED_MEMBER_COUNT = 200_000

_StringPair = tuple[str | None, str | None]


class ValueItem(OutlineItem):
    __slots__ = ("change", "parent")

    def __init__(self, change: Change, parent: "ValueItem | None" = None) -> None:
        super().__init__(change.kind)
        self.change, self.parent = change, parent

    @property
    def member_kind(self) -> MemberKind:  # type: ignore[override]
        return MemberKind.KEY if isinstance(self.change.new_key, str) else MemberKind.ITEM

    def get_key(self, side: int) -> str | int:
        return (self.change.old_key, self.change.new_key)[side]

    def get_raw(self, side: int) -> Raw | None:
        return (self.change.before, self.change.after)[side]

    def get_names(self) -> tuple[str, str]:
        keys = (self.get_key(side) for side in (BEFORE, AFTER))
        old, new = (
            f"[{key}]" if isinstance(key, int) else key[:MAX_ROW_CHARACTERS] or '""' for key in keys
        )
        return old, new

    def get_pointer(self, side: int) -> str | None:
        """Returns the JSON Pointer on `side`. Within a string, returns the string's pointer."""
        path: list[str | int] = []
        value = self
        while value.parent:
            if value.parent.is_string():
                path.clear()
            if value.parent.has_members():
                path.append(value.get_key(side))
            value = value.parent
        return None if self.get_raw(side) is None else format_pointer(path[::-1])

    def is_string(self) -> bool:
        return self._get_first_characters() == {'"'}

    def has_members(self) -> bool:
        return self._get_first_characters() in ({"{"}, {"["})

    def format_full_value(self, side: int) -> str:
        """Returns the value on `side` for the clipboard: a string's text, or indented JSON."""
        raw = self.get_raw(side) or self.get_raw(1 - side) or b""
        return str(parse_json(raw)) if _get_first_character(raw) == '"' else reformat_json(raw, 2)

    def build_row(self) -> OutlineRow:
        pointers = self.get_pointer(BEFORE), self.get_pointer(AFTER)
        row = OutlineRow(
            self.kind, RowStyle.SCALAR, self.get_names(), pointers=pointers, role=self._get_role()
        )
        row.is_ignored = self.change.is_ignored
        if self.change.is_moved:
            row.move = int(self.change.old_key), int(self.change.new_key)
        if self.is_string():
            self._fill_string_row(row)
            return row
        old, new = (_build_preview(self.get_raw(side)) for side in (BEFORE, AFTER))
        row.values = old, new
        row.is_expandable = bool(self._get_first_characters() & {"{", "["}) and (
            not self.has_members()
            or any(row.get_text(side)[1:-1].strip() for side in (BEFORE, AFTER))
        )
        row.style = RowStyle.SUMMARY if row.is_expandable else RowStyle.SCALAR
        if self.kind is ChangeKind.INSIDE:
            row.counts = sum_changes(self.change.children)
        return row

    def get_counted_change(self) -> Change | None:
        """Returns None for a member of an added or removed value, which counts once."""
        return self.change if self.parent and self.parent.kind is ChangeKind.INSIDE else None

    def is_atomic_change(self) -> bool:
        return not self._has_nested_changes()

    def is_ignored(self) -> bool:
        return self.change.is_ignored

    def is_moved(self) -> bool:
        return self.change.is_moved

    def is_initially_expanded(self) -> bool:
        size = sum(len(self.get_raw(side) or b"") for side in (BEFORE, AFTER))
        is_added_or_removed = self.kind in (ChangeKind.ADDED, ChangeKind.REMOVED)
        return self._has_nested_changes() or (
            is_added_or_removed and self.has_members() and size < _MAX_EXPANDED_BYTES
        )

    def may_contain(self, finder: TextFinder) -> bool:
        return self._has_matching_key(finder) or any(
            map(finder.may_occur_in_json, self._list_member_texts(finder))
        )

    def is_match(self, finder: TextFinder, *, has_nested_match: bool) -> bool:
        if self._has_matching_key(finder):
            return True
        if has_nested_match:
            return False
        if finder.has_json_syntax and any(
            finder.is_found_in(text) or finder.is_found_in(decode_json_escapes(text))
            for text in map(bytes.decode, self._list_member_texts(finder))
        ):
            return True
        if self._get_first_characters() & {"{", "["}:
            return False
        return any(finder.is_found_in(self.format_full_value(side)) for side in (BEFORE, AFTER))

    def _get_role(self) -> ValueRole | None:
        if not self.parent:
            return ValueRole.ROOT
        if self.parent.has_members():
            return None
        return ValueRole.NEW_VALUE if self.change.before is None else ValueRole.OLD_VALUE

    def _list_member_texts(self, finder: TextFinder) -> list[bytes]:
        """Returns the JSON of each distinct side, after its key if `finder` can match both."""
        before, after, key = self.change.before, self.change.after, self.change.new_key
        has_label = finder.has_json_syntax and isinstance(key, str)
        label = f"{dump_json(key)}:".encode() if has_label else b""
        raws = (before,) if before is after else (before, after)
        return [label + bytes(raw) for raw in raws if raw]

    def _has_matching_key(self, finder: TextFinder) -> bool:
        return isinstance(key := self.change.new_key, str) and finder.is_found_in(key)

    def _get_first_characters(self) -> set[str]:
        return {_get_first_character(raw) for raw in (self.change.before, self.change.after) if raw}

    def _has_nested_changes(self) -> bool:
        is_edited_text = self.kind is ChangeKind.CHANGED and self.is_string()
        return self.kind is ChangeKind.INSIDE or (is_edited_text and bool(self.children))

    def _parse_strings(self) -> _StringPair:
        old, new = (
            parse_json(raw) if raw else None for raw in (self.change.before, self.change.after)
        )
        return old, new

    def _fill_string_row(self, row: OutlineRow) -> None:
        old, new = strings = self._parse_strings()
        present_strings = [text for text in strings if text is not None]
        if all(map(texts.detect_base64, present_strings)):
            row.style = RowStyle.SUMMARY
            row.summary = Base64Summary(*(texts.detect_base64(text or "") for text in strings))
            return
        if nested_change := _diff_nested_json(self.change, strings):
            row.summary, row.counts = NestedJsonSummary(), sum_changes(nested_change.children)
        elif _is_long(strings):
            row.summary = LongStringSummary(len(present_strings[-1]))
        row.is_expandable = row.summary is not None
        if self.kind is ChangeKind.CHANGED and not row.is_expandable:
            row.style, row.values = (
                RowStyle.TEXT,
                texts.highlight_changed_words(f'"{old}"', f'"{new}"'),
            )
        else:
            before, after = (
                _create_plain_text(None if text is None else _quote_string(text))
                for text in strings
            )
            row.style, row.values = (
                RowStyle.SUMMARY if row.is_expandable else RowStyle.TEXT,
                (before, after),
            )

    def _create_member_items(self) -> list[OutlineItem]:
        members = iterate_members(self.change)
        if not isinstance(self.change.children, PagedChanges):
            first_members = list(islice(members, _MAX_UNPAGED_MEMBER_COUNT))
            if len(first_members) < _MAX_UNPAGED_MEMBER_COUNT:
                return [ValueItem(change, self) for change in first_members]
            members = chain(first_members, members)
        return list(map(self._create_page_item, split_into_pages(members)))

    def _create_page_item(self, changes: list[Change]) -> OutlineItem:
        first, last = ValueItem(changes[0], self), ValueItem(changes[-1], self)
        if len(changes) == 1:
            return first
        page = ChangePage(changes, compress=True)
        summary = GroupSummary(
            first.member_kind,
            page.length,
            False,
            first.get_range_names()[0],
            last.get_range_names()[1],
            any(change.is_ignored for change in changes),
        )
        return PageItem(
            ChangeKind.INSIDE if any(page.counts) else ChangeKind.SAME,
            summary,
            page.counts if self.kind is ChangeKind.INSIDE else ChangeCounts(),
            lambda: [ValueItem(change, self) for change in page.load_changes()],
        )

    def _create_children(self) -> Sequence[OutlineItem]:
        if self.has_members():
            return fold_unchanged(self._create_member_items())
        if self.is_string():
            strings = self._parse_strings()
            if nested_change := _diff_nested_json(self.change, strings):
                return ValueItem(nested_change, self).children
            is_base64 = all(texts.detect_base64(text) for text in strings if text is not None)
            return (
                fold_unchanged(diff_lines(*strings), 1)
                if _is_long(strings) and not is_base64
                else ()
            )
        if self._get_first_characters() & {"{", "["}:  # the type changed
            return [
                ValueItem(Change("", "", self.change.before, None, ChangeKind.REMOVED), self),
                ValueItem(Change("", "", None, self.change.after, ChangeKind.ADDED), self),
            ]
        return ()


def iterate_member_values(
    items: Sequence[OutlineItem],
) -> Iterator[tuple[tuple[int, ...], ValueItem]]:
    """Yields the values of one level, each with its address through the level's groups."""
    for index, item in enumerate(items):
        if isinstance(item, ValueItem):
            yield (index,), item
        elif isinstance(item, GroupItem | PageItem):
            yield from (
                ((index, *subaddress), value)
                for subaddress, value in iterate_member_values(item.children)
            )


def _diff_nested_json(change: Change, strings: _StringPair) -> Change | None:
    """Returns the diff of the JSON in `strings`, unless it would hide that they differ."""
    old, new = strings
    first_characters = {text.lstrip()[:1] for text in strings if text is not None}
    if first_characters in ({"{"}, {"["}):
        with suppress(ExplorerError):
            if change.kind is ChangeKind.CHANGED:
                root = diff_json(old or "", new or "")
                return root if root.kind is ChangeKind.INSIDE else None
            before, after = (parse_json(text, Raw) if text else None for text in strings)
            is_empty = not parse_members(before or after or Raw())
            return (
                None
                if is_empty
                else Change("", "", before, after, change.kind, is_ignored=change.is_ignored)
            )
    return None


def _get_first_character(raw: Raw | bytes) -> str:
    return chr(memoryview(raw)[0])


def _is_long(strings: _StringPair) -> bool:
    return any(text and (len(text) > MAX_ROW_CHARACTERS or "\n" in text) for text in strings)


def _quote_string(text: str) -> str:
    return f'"{text}"' if len(text) <= MAX_ROW_CHARACTERS else f'"{text[:MAX_ROW_CHARACTERS]}…'


def _create_plain_text(text: str | None) -> HighlightedText:
    return () if text is None else ((text, False),)


def _build_preview(raw: Raw | None) -> HighlightedText:
    if raw is None:
        return ()
    if _get_first_character(raw) not in '{["':
        return _create_plain_text(decode_raw(raw))
    start = " ".join(str(memoryview(raw)[:_PREVIEW_BYTES], "utf-8", "ignore").split())
    return _create_plain_text(start + "…" * (len(raw) > _PREVIEW_BYTES))
