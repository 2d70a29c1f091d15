"""Applies ignore rules: matches paths, and derives the values by which list items are matched."""

from typing import Any

from msgspec import Raw

from explorer.common.errors import LimitExceededError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.payloads.ignore_rules import WILDCARD, IgnoreRules
from explorer.payloads.values import (
    DEPTH_LIMIT_MESSAGE,
    canonicalize_json,
    dump_json,
    encode_raw,
    parse_json,
    parse_members,
    parse_pointer,
)

# The tokens of each ignored pointer, relative to a value. An empty one ignores that value.
Patterns = tuple[tuple[str, ...], ...]


def parse_patterns(rules: IgnoreRules) -> Patterns:
    return tuple(tuple(parse_pointer(pointer)) for pointer in rules.pointers)


def filter_patterns(patterns: Patterns, *keys: str | int) -> Patterns:
    """Returns `patterns` relative to the member that has any of `keys`."""
    tokens = (WILDCARD, *map(str, keys))
    return tuple(pattern[1:] for pattern in patterns if pattern and pattern[0] in tokens)


def remove_ignored_members(items: list[Raw], patterns: Patterns, first_index: int) -> list[Raw]:
    """Returns the `items` of a list, each without the descendants that `patterns` match."""
    if not patterns:
        return items
    try:
        return [
            encode_raw(dump_json(_select_members(item, filter_patterns(patterns, index))))
            for index, item in enumerate(iterate_with_checkpoints(items), first_index)
        ]
    except RecursionError:
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE) from None


def hash_ignoring_order(raw: Raw) -> bytes:
    """Returns a key that is equal for values that differ only in the order of list items."""
    text = canonicalize_json(raw)
    if text[0] not in b"[{" or b"[" not in text:
        return text
    from deepdiff import DeepHash  # slow to import

    # DeepDiff's own `ignore_order` pairs the unequal items in quadratic time; its hash is linear.
    value = parse_json(text)
    try:
        hashes = DeepHash(value, ignore_repetition=False, ignore_private_variables=False)
    except RecursionError:
        raise LimitExceededError(
            "A list item is nested too deeply to be compared with list order ignored."
        ) from None
    return f"#{hashes[value]}".encode()


def _select_members(raw: Raw, patterns: Patterns) -> Any:
    members = parse_members(raw) if patterns else None
    if members is None:
        return raw
    selected = {}
    for key, member in members.items() if isinstance(members, dict) else enumerate(members):
        if () not in (member_patterns := filter_patterns(patterns, key)):
            selected[key] = _select_members(member, member_patterns)
    return selected if isinstance(members, dict) else list(selected.values())
