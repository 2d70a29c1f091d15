"""Aligns two lists with very many items one window at a time, in bounded memory."""

from collections.abc import Iterator
from itertools import compress, count
from operator import ne
from typing import NamedTuple, Protocol

from msgspec import Raw

from explorer.payloads.chunks import ChunkedContainer
from explorer.payloads.diff.changes import Change


class ItemComparer(Protocol):
    def __call__(self, old: list[Raw], new: list[Raw], offsets: tuple[int, int]) -> list[Change]:
        """Returns the items that may differ. `offsets` are the indexes of `old[0]` and `new[0]`."""


class _Ends(NamedTuple):
    old: int
    new: int


def iterate_differing_items(
    old: ChunkedContainer, new: ChunkedContainer, window_size: int, compare_items: ItemComparer
) -> Iterator[Change]:
    """Yields the items that may differ. An item that left its window is not recognized."""
    i = j = prefix_length = _count_equal_items(old, new, window_size, from_end=False)
    suffix_length = min(
        _count_equal_items(old, new, window_size, from_end=True),
        min(old.member_count, new.member_count) - prefix_length,
    )
    list_ends = _Ends(old.member_count - suffix_length, new.member_count - suffix_length)
    while (i, j) != list_ends:
        ends = _Ends(min(i + window_size, list_ends.old), min(j + window_size, list_ends.new))
        changes = compare_items(old.read_items(i, ends.old), new.read_items(j, ends.new), (i, j))
        if i < ends.old and j < ends.new and ends != list_ends:
            ends = _defer_unmatched_tail(changes, ends, min(ends.old - i, ends.new - j) // 2)
        yield from changes
        del changes  # before the next window is parsed
        i, j = ends


def _defer_unmatched_tail(changes: list[Change], ends: _Ends, max_count: int) -> _Ends:
    """Pops the last additions and removals, whose counterparts can be in the next window."""
    old_end, new_end = ends
    for _ in range(min(max_count, len(changes))):
        change = changes[-1]
        if change.after is None and (change.old_key, change.new_key) == (old_end - 1, new_end):
            old_end -= 1
        elif change.before is None and change.new_key == new_end - 1:
            new_end -= 1
        else:
            break
        changes.pop()
    return _Ends(old_end, new_end)


def _count_equal_items(
    old: ChunkedContainer, new: ChunkedContainer, window_size: int, *, from_end: bool
) -> int:
    """Returns the length of the common prefix, or with `from_end` of the common suffix."""
    max_count = min(old.member_count, new.member_count)
    for start in range(0, max_count, window_size):
        end = min(start + window_size, max_count)
        old_items, new_items = (
            side.read_items(side.member_count - end, side.member_count - start)[::-1]
            if from_end
            else side.read_items(start, end)
            for side in (old, new)
        )
        for index in compress(count(start), map(ne, old_items, new_items)):
            return index
    return max_count
