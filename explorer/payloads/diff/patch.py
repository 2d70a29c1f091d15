"""Converts a tree of changes to an RFC 6902 JSON Patch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from explorer.payloads.diff.changes import Change, ChangeKind, iterate_with_pointers

Operation = dict[str, Any]


def iterate_patch(root: Change) -> Iterator[Operation]:
    """Yields the operations that apply the changes under `root`, which must ignore nothing."""
    stack: list[Iterator[tuple[str, Change]]] = [iter([("", root)])]
    while stack:
        for path, change in stack[-1]:
            if change.kind is ChangeKind.CHANGED:
                yield {"op": "replace", "path": path, "value": change.after}
            elif change.kind is ChangeKind.ADDED:
                yield {"op": "add", "path": path, "value": change.after}
            elif change.kind is ChangeKind.REMOVED:
                yield {"op": "remove", "path": path}
            elif change.children:
                children: Iterable[Change] = change.children
                if any(child.is_moved for child in children):
                    yield from _reorder_list(path, children)
                    children = (child for child in children if child.after is not None)
                stack.append(iterate_with_pointers(path, children))
                break
        else:
            stack.pop()


def _reorder_list(path: str, children: Iterable[Change]) -> Iterator[Operation]:
    """Yields the removals, then the moves. Additions and edits can follow at their new indexes."""
    removed = sorted(int(child.old_key) for child in children if child.after is None)
    added = [int(child.new_key) for child in children if child.before is None]
    for index in reversed(removed):
        yield {"op": "remove", "path": f"{path}/{index}"}
    indexes = [(int(child.old_key), int(child.new_key)) for child in children if child.is_moved]
    moves = [(i - bisect_left(removed, i), j - bisect_left(added, j)) for i, j in indexes]
    for source, destination in _sequence_moves(moves):
        yield {"op": "move", "from": f"{path}/{source}", "path": f"{path}/{destination}"}


def _sequence_moves(moves: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yields each move's indexes after the preceding moves. `moves` is sorted by new index.

    A slot is a number of preceding stationary items. Within one slot, the items already moved into
    it precede those still to be moved out.
    """
    sources = sorted(i for i, _ in moves)
    source_slots = [i - rank for rank, i in enumerate(sources)]
    destination_slots: list[int] = []
    moved_ranks = _PrefixCounter(len(moves))
    for i, j in moves:
        rank = bisect_left(sources, i)
        inserted_count = bisect_right(destination_slots, source_slots[rank])
        source = i - moved_ranks.count_below(rank) + inserted_count
        moved_ranks.add_index(rank)
        destination_slots.append(j - len(destination_slots))
        preceding_count = bisect_left(source_slots, destination_slots[-1])
        yield source, j + preceding_count - moved_ranks.count_below(preceding_count)


class _PrefixCounter:
    """A Fenwick tree that counts the added indexes below an index, in logarithmic time."""

    def __init__(self, size: int) -> None:
        self._counts = [0] * size

    def add_index(self, index: int) -> None:
        while index < len(self._counts):
            self._counts[index] += 1
            index |= index + 1

    def count_below(self, index: int) -> int:
        total = 0
        while index:
            total += self._counts[index - 1]
            index &= index - 1
        return total
