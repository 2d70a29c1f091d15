"""Finds the changed lines of a text, and the changed words of a line."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from explorer.common.jobs import run_checkpoint
from explorer.payloads.diff import alignment
from explorer.payloads.diff.alignment import DiffRange

# The segments of a text, each with whether it is highlighted.
HighlightedText = tuple[tuple[str, bool], ...]
SegmentPair = tuple[str, str, bool]  # the old text, the new text and whether they differ

_LINE_PATTERN = re.compile(r"[^\n]*\n|[^\n]+")
_WORD_PATTERN = re.compile(
    r"[^\W\u2e80-\u9fff]+\s?|.", re.DOTALL
)  # Chinese and Japanese have no spaces
_DATA_URL_PATTERN = re.compile(r"(?:data:([\w.+/-]{1,80})(?:;[\w=-]{1,40}){0,3};base64,)?")
_BASE64_PATTERN = re.compile(r"[A-Za-z0-9+/_-]{60,}(?:\r?\n[A-Za-z0-9+/]+)*+={0,2}\s?")
_BLOCK_SIZE = 4_096
_WINDOW_CHARACTERS = 400_000  # split into words at once; each word takes about 100 bytes
_ANCHOR_CHARACTERS = 200
_BOUNDARY_CHARACTERS = 40  # of a common prefix or suffix, so that the boundary word is whole


class Base64Info(NamedTuple):
    media_type: str  # empty unless the string is a data URL
    character_count: int


def split_lines(text: str) -> list[str]:
    """Returns the lines of `text` with their endings, so that a changed ending is a change."""
    return _LINE_PATTERN.findall(text)


class WordDiff:
    """The corresponding segments of two texts, alternately equal and different.

    An empty segment that differs marks an insertion on the other side.
    """

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        diff_ranges = _merge_nearby_ranges(_find_changed_words(old, new), old, new)
        self._offsets = array("I", chain.from_iterable(diff_ranges))

    def __iter__(self) -> Iterator[SegmentPair]:
        old, new = self._old, self._new
        offsets, equal_start = iter(self._offsets), 0
        for old_start, old_end, new_start, new_end in zip(*[offsets] * 4, strict=True):
            if equal_text := old[equal_start:old_start]:
                yield equal_text, equal_text, False
            yield old[old_start:old_end], new[new_start:new_end], True
            equal_start = old_end
        if equal_text := old[equal_start:]:
            yield equal_text, equal_text, False


def separate_sides(segments: Iterable[SegmentPair]) -> tuple[HighlightedText, HighlightedText]:
    old_texts, new_texts, flags = list(zip(*segments, strict=True)) or ((), (), ())
    return tuple(zip(old_texts, flags, strict=True)), tuple(zip(new_texts, flags, strict=True))


def highlight_changed_words(old: str, new: str) -> tuple[HighlightedText, HighlightedText]:
    """Returns `old` and `new` with the words that differ highlighted."""
    return separate_sides(WordDiff(old, new))


def detect_base64(text: str) -> Base64Info | None:
    """Returns None unless `text` is a long base64 string or data URL."""
    prefix = _DATA_URL_PATTERN.match(text)
    if len(text) < 200 or not prefix or not _BASE64_PATTERN.fullmatch(text, prefix.end()):
        return None
    # A small alphabet indicates one long word or hexadecimal digits.
    if prefix[1] or len(set(text[:2000])) > 30:
        return Base64Info(prefix[1] or "", len(text))
    return None


def _find_changed_words(old: str, new: str) -> Iterator[DiffRange]:
    """Yields the character ranges that differ, extended to whole words."""
    if max(len(old), len(new)) <= _WINDOW_CHARACTERS:
        yield from _compare_words(old, new)
        return
    cuts = [(0, 0), *_find_anchors(old, new), (len(old), len(new))]
    for (i, j), (old_end, new_end) in pairwise(cuts):
        while i < old_end or j < new_end:
            old_window = old[i : min(old_end, i + _WINDOW_CHARACTERS)]
            new_window = new[j : min(new_end, j + _WINDOW_CHARACTERS)]
            diff_ranges = _compare_words(old_window, new_window)
            old_step, new_step = len(old_window), len(new_window)
            # A difference at the end of the window is compared again, with the text that follows.
            while diff_ranges and (i + old_step, j + new_step) != (old_end, new_end):
                last = diff_ranges[-1]
                if min(last.old_start, last.new_start) < _WINDOW_CHARACTERS // 2:
                    break
                old_step, new_step = last.old_start, last.new_start
                diff_ranges.pop()
                if max(old_step, new_step) < 0.9 * _WINDOW_CHARACTERS:
                    break
            yield from (diff_range.shift_by(i, j) for diff_range in diff_ranges)
            i, j = i + old_step, j + new_step


def _find_anchors(old: str, new: str) -> list[tuple[int, int]]:
    """Returns increasing pairs of offsets, at which both texts have the same distinctive text."""
    matches = []
    for i in range(_WINDOW_CHARACTERS // 2, len(old), _WINDOW_CHARACTERS // 2):
        run_checkpoint()
        text = old[i - _ANCHOR_CHARACTERS // 2 : i + _ANCHOR_CHARACTERS // 2]
        j = new.find(text)
        if j >= 0 and new.find(text, j + 1) < 0:
            matches.append((i, j + _ANCHOR_CHARACTERS // 2))
    return alignment.keep_increasing_matches(matches)


def _compare_words(old: str, new: str) -> list[DiffRange]:
    start = end = 0
    if min(len(old), len(new)) > _BOUNDARY_CHARACTERS:
        start = _measure_common_prefix(old, new)
        end = _measure_common_prefix(old[start:][::-1], new[start:][::-1])
        start, end = max(0, start - _BOUNDARY_CHARACTERS), max(0, end - _BOUNDARY_CHARACTERS)
    old_words = _WORD_PATTERN.findall(old, start, len(old) - end)
    new_words = _WORD_PATTERN.findall(new, start, len(new) - end)
    old_offsets = list(accumulate(map(len, old_words), initial=start))
    new_offsets = list(accumulate(map(len, new_words), initial=start))
    return [
        DiffRange(old_offsets[i], old_offsets[i_end], new_offsets[j], new_offsets[j_end])
        for i, i_end, j, j_end in alignment.find_diff_ranges(old_words, new_words)
    ]


def _merge_nearby_ranges(
    diff_ranges: Iterable[DiffRange], old: str, new: str
) -> Iterator[list[int]]:
    """Excludes a common trailing space from each range, and merges across a comma or space."""
    previous: list[int] = []
    for old_start, old_end, new_start, new_end in diff_ranges:
        is_replacement = old_start < old_end and new_start < new_end
        if is_replacement and old[old_end - 1] == new[new_end - 1] == " ":
            old_end, new_end = old_end - 1, new_end - 1
        if previous and old_start - previous[1] < 3:
            previous[1], previous[3] = old_end, new_end
        else:
            yield previous
            previous = [old_start, old_end, new_start, new_end]
    yield previous


def _measure_common_prefix(old: str, new: str) -> int:
    offset = 0
    while (
        offset < len(old)
        and old[offset : offset + _BLOCK_SIZE] == new[offset : offset + _BLOCK_SIZE]
    ):
        offset += _BLOCK_SIZE
    offset = min(offset, len(old))
    return (
        offset
        + alignment.trim_common_ends(
            old[offset : offset + _BLOCK_SIZE], new[offset : offset + _BLOCK_SIZE]
        ).old_start
    )
