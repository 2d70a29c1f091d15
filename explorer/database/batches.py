"""Splits the keys or nodes of a read among several statements."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
_BATCH_CHARACTERS = 8_000_000
MAX_BATCH_SIZE = 64


def split_into_batches(items: Sequence[T], batch_size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + batch_size] for start in range(0, len(items), batch_size))


class AdaptiveBatcher:
    """Sizes each batch from the text of the previous one, so that it holds a few megabytes."""

    def __init__(self, first_size: int = 2, max_size: int = MAX_BATCH_SIZE) -> None:
        self._size, self._max_size = first_size, max_size
        self._item_count = 0  # of the latest batch

    def split_items(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        """Yields `items` in batches. Call `record_text_size` before requesting the next."""
        start = 0
        while batch := items[start : start + self._size]:
            self._item_count = len(batch)
            yield batch
            start += len(batch)

    def record_text_size(self, character_count: int) -> None:
        """Records that the rows of the latest batch had `character_count` characters."""
        size_within_budget = self._item_count * _BATCH_CHARACTERS // (character_count + 1)
        self._size = max(1, min(2 * self._size, size_within_budget, self._max_size))
