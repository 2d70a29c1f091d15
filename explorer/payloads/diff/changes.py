"""The tree of changes between two JSON values, and its traversals."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Raw, Struct

from explorer.common.jobs import run_checkpoint
from explorer.payloads.values import encode_json, extend_pointer, parse_json

LARGE_VALUE_BYTES = 131_072  # of both sides together; a larger change is a page of its own
_MAX_PAGE_LENGTH = 10_000
_MAX_COMPRESSED_DEPTH = 50  # a compressed page repeats the text of a value at each level

# msgspec would decode the JSON text `null` as None if the annotation allowed None.
if TYPE_CHECKING:
    _OptionalRaw = Raw | None
else:
    _OptionalRaw = Raw


class ChangeKind(StrEnum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    MOVED = "moved"  # a list item at another position, with an equal value
    INSIDE = "inside"  # an object or list with changes in it


class Change(Struct, gc=False, omit_defaults=True):
    """A value on both sides. An absent list item has the index at which it would be inserted."""

    old_key: str | int
    new_key: str | int
    before: _OptionalRaw = None
    after: _OptionalRaw = None
    kind: ChangeKind = ChangeKind.SAME
    children: "Collection[Change]" = ()  # only those that differ, even if ignored
    is_moved: bool = False  # `kind` is MOVED, or INSIDE if the item was also edited
    is_ignored: bool = False  # the ignore rules hide a difference; `kind` describes the rest


class ChangeCounts(NamedTuple):
    added: int = 0
    removed: int = 0
    changed: int = 0
    moved: int = 0


class ChangePage:
    """Consecutive siblings with their descendants, compressed to a few bytes for each change."""

    def __init__(self, changes: list[Change], *, compress: bool) -> None:
        self.length, self.counts = len(changes), sum_changes(changes)
        self.is_compressed = compress and _is_shallow(changes)
        self._content = zlib.compress(encode_json(changes), 1) if self.is_compressed else changes

    def load_changes(self) -> list[Change]:
        run_checkpoint()
        if isinstance(self._content, list):
            return self._content
        changes: list[Change] = parse_json(zlib.decompress(self._content), list[Change])
        return changes


class PagedChanges(Collection[Change]):
    """The children of a densely changed container. Iteration loads one page at a time."""

    def __init__(self, pages: list[ChangePage]) -> None:
        self._pages = pages
        self._length = sum(page.length for page in pages)
        self.counts = add_counts(page.counts for page in pages)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Change]:
        return chain.from_iterable(map(ChangePage.load_changes, self._pages))

    def __contains__(self, change: object) -> bool:
        return any(change == child for child in self)


def is_large_change(change: Change) -> bool:
    return len(change.before or b"") + len(change.after or b"") > LARGE_VALUE_BYTES


def split_into_pages(changes: Iterable[Change]) -> Iterator[list[Change]]:
    """Yields runs of `changes` with at most `LARGE_VALUE_BYTES` of text, or one large change."""
    page: list[Change] = []
    page_bytes = 0
    for change in changes:
        size = len(change.before or b"") + len(change.after or b"")
        page_bytes += size
        if page and (page_bytes > LARGE_VALUE_BYTES or len(page) == _MAX_PAGE_LENGTH):
            yield page
            page, page_bytes = [], size
        page.append(change)
    if page:
        yield page


def add_counts(counts: Iterable[ChangeCounts]) -> ChangeCounts:
    return ChangeCounts(*map(sum, zip(*counts, strict=True)))


_get_kind, _get_children, _get_is_moved = map(attrgetter, ("kind", "children", "is_moved"))


def _is_shallow(changes: list[Change]) -> bool:
    for _ in range(_MAX_COMPRESSED_DEPTH):
        changes = list(chain.from_iterable(map(_get_children, changes)))
    return not changes


def sum_changes(changes: Iterable[Change]) -> ChangeCounts:
    """Counts `changes` and all their descendants. A moved item's edits count beside its move."""
    counts: list[ChangeCounts] = []
    groups = [changes]  # of siblings
    while groups:
        if PagedChanges in map(type, groups):
            counts += (group.counts for group in groups if type(group) is PagedChanges)
            groups = [group for group in groups if type(group) is not PagedChanges]
        level = list(chain.from_iterable(groups))
        count_kind = list(map(_get_kind, level)).count
        counts.append(
            ChangeCounts(
                count_kind(ChangeKind.ADDED),
                count_kind(ChangeKind.REMOVED),
                count_kind(ChangeKind.CHANGED),
                sum(map(_get_is_moved, level)),
            )
        )
        groups = list(filter(None, map(_get_children, level)))
    return add_counts(counts)


def iterate_with_pointers(pointer: str, children: Iterable[Change]) -> Iterator[tuple[str, Change]]:
    """Yields the `children` of the container at `pointer`, each with its pointer."""
    return ((extend_pointer(pointer, child.new_key), child) for child in children)


def flatten_changes(root: Change) -> Iterator[tuple[str, Change]]:
    """Yields each move and each leaf change, with its pointer in the new value."""
    stack: list[Iterator[tuple[str, Change]]] = [iter([("", root)])]
    while stack:
        for pointer, change in stack[-1]:
            if change.is_moved or change.kind not in (ChangeKind.SAME, ChangeKind.INSIDE):
                yield pointer, change
            if change.kind is ChangeKind.INSIDE:
                stack.append(iterate_with_pointers(pointer, change.children))
                break
        else:
            stack.pop()
