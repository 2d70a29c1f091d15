"""Cuts a JSON value to a size budget, and records each cut so that the rest can be read.

A cut value is a prefix of the original and keeps its type. Sizes are upper bounds in bytes on the
wire, where a value appears twice: as structured content, and as JSON inside a text block.
"""

import json
from bisect import bisect_right
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from explorer.payloads.values import format_pointer

MAX_DEPTH = 40  # JSON parsers of clients reject deep nesting
MAX_KEY_LENGTH = 500  # the caller must ensure it, because a key cannot be cut
_MAX_POINTER_SIZE = 300
_CUT_SIZE = _MAX_POINTER_SIZE + 300  # reserved for the description of each cut
_MIN_MEMBER_SIZE = _CUT_SIZE + 500
_MIN_ITEM_SIZE = 8_000  # lists lose items before their records lose fields
_DELIMITER_SIZE = 4

_Path = tuple[str | int, ...]


class Cut(NamedTuple):
    pointer: str  # in the returned value; shortened if it is long
    value: str | list[Any] | dict[str, Any]  # the whole original
    end: int  # the index of the first character, item or member that is not returned


def truncate_value(
    value: Any, budget: int, path: _Path = (), start: int = 0
) -> tuple[Any, list[Cut]]:
    """Returns `value` from index `start`, and its cuts, within `budget`. `path` locates it."""
    cuts: list[Cut] = []
    return _truncate(value, budget, path, cuts, start), cuts


def measure_value(
    value: Any, limit: int, depth: int = 0, max_string_size: int | None = None
) -> int:
    """Returns the size of `value`, or any larger number than `limit` once it exceeds that."""
    if not isinstance(value, list | dict):
        is_string = isinstance(value, str)
        limit = max_string_size or limit
        text = json.dumps(value[: max(limit, 0)] if is_string else value, default=str)
        size = 2 * len(text) + text.count('"') + text.count("\\")
        return min(size, max_string_size) if is_string and max_string_size else size
    if depth >= MAX_DEPTH and value:
        return limit + 1
    size = _DELIMITER_SIZE
    for key, member in _iterate_members(value):
        size += _measure_key(key)
        size += measure_value(member, limit - size, depth + 1, max_string_size)
        if size > limit:
            break
    return size


def _truncate(value: Any, budget: int, path: _Path, cuts: list[Cut], start: int = 0) -> Any:
    if not isinstance(value, str | list | dict):
        return value
    if not start and measure_value(value, budget, len(path)) <= budget:
        return value
    result: Any
    if isinstance(value, str):
        result = _truncate_string(value[start : start + budget], budget - _CUT_SIZE)
    else:
        members = [
            (key, _truncate(member, share, (*path, key), cuts))
            for key, member, share in _allocate_budget(value, budget, len(path), start)
        ]
        result = dict(members) if isinstance(value, dict) else [item for _, item in members]
    if start + len(result) < len(value):
        pointer = _truncate_string(format_pointer(path), _MAX_POINTER_SIZE)
        cuts.append(Cut(pointer, value, start + len(result)))
    return result


def _allocate_budget(
    container: list[Any] | dict[str, Any], budget: int, depth: int, start: int
) -> list[tuple[str | int, Any, int]]:
    """Returns the members from `start` that get a useful share of `budget`, each with its share."""
    if depth >= MAX_DEPTH:
        return []
    available = budget - _CUT_SIZE - _DELIMITER_SIZE
    max_minimum = _MIN_MEMBER_SIZE
    if isinstance(container, list):
        max_minimum = max(min(_MIN_ITEM_SIZE, available - _DELIMITER_SIZE), _MIN_MEMBER_SIZE)
    members, shares = [], []
    for key, member in _iterate_members(container, start):
        share = measure_value(member, max_minimum, depth + 1, _MIN_MEMBER_SIZE)
        if isinstance(member, list | dict):  # a number cannot be cut
            is_whole = measure_value(member, share, depth + 1) <= share
            share = min(share + (0 if is_whole else _CUT_SIZE * 2), max_minimum)
        if share + _measure_key(key) > available:
            break
        available -= share + _measure_key(key)
        members.append((key, member))
        shares.append(share)
    shortfalls = sorted(
        (measure_value(member, share + available, depth + 1) - share, index)
        for index, ((_, member), share) in enumerate(zip(members, shares, strict=True))
    )
    for rank, (shortfall, index) in enumerate(shortfalls):  # max-min fair shares of what is left
        extra = min(max(shortfall, 0), available // (len(shortfalls) - rank))
        shares[index] += extra
        available -= extra
    return [(key, member, share) for (key, member), share in zip(members, shares, strict=True)]


def _iterate_members(container: list[Any] | dict[str, Any], start: int = 0) -> Any:
    items = islice(container.items() if isinstance(container, dict) else container, start, None)
    return items if isinstance(container, dict) else enumerate(items)


@lru_cache(maxsize=1_000)  # records repeat their keys
def _measure_key(key: str | int) -> int:
    if isinstance(key, int):
        return _DELIMITER_SIZE
    return measure_value(key, MAX_KEY_LENGTH) + 2 * _DELIMITER_SIZE


def _truncate_string(text: str, budget: int) -> str:
    lengths = range(1, min(len(text), budget) + 1)
    return text[: bisect_right(lengths, budget, key=lambda end: measure_value(text[:end], budget))]
