"""Parses a container with very many members in chunks: each parsed member takes over 50 bytes."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from msgspec import Raw

from explorer.common.jobs import run_checkpoint
from explorer.payloads.values import Members, list_depth_deltas, mask_escaped_quotes, parse_members

_CHUNK_BYTES = 65_536
_MAX_MEMBER_COUNT = 100_000  # or one for each `_BYTES_PER_MEMBER`, if that is more
_BYTES_PER_MEMBER = 200
_SAMPLE_COUNT, _SAMPLE_BYTES = 64, 512
_TOKEN_PATTERN = re.compile(rb'[][{},"]')


class ChunkedContainer:
    """An object or list, cut between its members. A repeated key counts each time per chunk."""

    def __init__(self, raw: Raw) -> None:
        self._text = memoryview(raw)
        self.is_object = self._text[0] == ord("{")
        self._spans = list(pairwise([0, *_find_separators(raw), len(raw) - 1]))
        self._first_indexes = list(accumulate(map(len, self.iterate_chunks()), initial=0))
        self.member_count = self._first_indexes[-1]

    def iterate_chunks(self, first_chunk_index: int = 0) -> Iterator[Any]:
        """Yields the unparsed members of each chunk, as a dict or a list."""
        text = self._text
        for start, end in self._spans[first_chunk_index:]:
            run_checkpoint()
            yield parse_members(Raw(b"".join((text[:1], text[start + 1 : end], text[-1:]))))

    def read_items(self, start: int, end: int) -> list[Raw]:
        """Returns the list items from index `start` up to `end`."""
        chunk_index = bisect_right(self._first_indexes, start) - 1
        offset = self._first_indexes[chunk_index]
        items: list[Raw] = []
        for chunk in self.iterate_chunks(chunk_index):
            items += chunk
            if offset + len(items) >= end:
                break
        return items[start - offset : end - offset]


def get_member_limit(raw: Raw) -> int:
    """Returns how many members of `raw` may be in memory at once."""
    return max(_MAX_MEMBER_COUNT, len(raw) // _BYTES_PER_MEMBER)


def split_if_wide(raw: Raw) -> ChunkedContainer | None:
    """Returns None unless `raw` is a container with more members than its limit.

    Samples rule out most values without a scan. They can miss up to ten times the limit.
    """
    if len(raw) < 2 * _MAX_MEMBER_COUNT or (text := memoryview(raw))[0] not in b"[{":
        return None
    limit = get_member_limit(raw)
    starts = range(0, len(text), len(text) // _SAMPLE_COUNT + 1)
    sample = b"".join(text[start : start + _SAMPLE_BYTES] for start in starts)
    comma_count = sample.count(b",") * len(text) // len(sample)
    if comma_count < limit:
        return None
    if comma_count < 10 * limit:
        prefix = Raw(text[: 2 * _CHUNK_BYTES])
        end = next(_find_separators(prefix), 0)
        members = end and parse_members(Raw(b"".join((text[:end], text[-1:]))))
        if not members or len(members) * len(text) // end < limit:
            return None
    container = ChunkedContainer(raw)
    return container if container.member_count > limit else None


def parse_leading_members(raw: Raw) -> Members:
    """Like `parse_members`, but returns only the first chunk of a wide container."""
    container = split_if_wide(raw)
    return next(container.iterate_chunks()) if container else parse_members(raw)


def _find_separators(raw: Raw) -> Iterator[int]:
    """Yields the offsets of commas between members of `raw`, at most one per `_CHUNK_BYTES`."""
    text = mask_escaped_quotes(bytes(raw))
    depth, is_in_string = 0, False
    for start in range(0, len(text), _CHUNK_BYTES):
        run_checkpoint()
        window = text[start : start + _CHUNK_BYTES]
        deltas = list_depth_deltas(b'"' * is_in_string + window)
        if start and min(accumulate(deltas, initial=depth)) <= 1:
            offset = _find_first_separator(window, depth, is_in_string)
            if offset is not None:
                yield start + offset
        depth += sum(deltas)
        is_in_string ^= window.count(b'"') % 2 == 1


def _find_first_separator(window: bytes, depth: int, is_in_string: bool) -> int | None:
    for match in _TOKEN_PATTERN.finditer(window):
        token = match[0]
        if token == b'"':
            is_in_string = not is_in_string
        elif not is_in_string:
            if token != b",":
                depth += 1 if token in b"[{" else -1
            elif depth == 1:
                return match.start()
    return None
