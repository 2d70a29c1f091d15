"""Splits containers into unparsed members: one container at a time, or many records by column."""

import re
import secrets
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from explorer.payloads.chunks import (
    ChunkedContainer,
    get_member_limit,
    parse_leading_members,
    split_if_wide,
)
from explorer.payloads.diff.wide_objects import select_differing_fields
from explorer.payloads.values import Fields, Members, is_container, parse_members

Column = Sequence[Raw | None]  # one field of each record; None where the record lacks it

MIN_BATCH_SIZE = 16  # fewer values are cheaper to process one at a time
_MIN_CACHED_BYTES = 4_096
_MAX_CACHED_MEMBER_COUNT = 32
_MAX_SCANS = 12  # of the whole input; indexing its brackets costs about as much
_BRACKET_PATTERN = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])')
_PLACEHOLDER_FORMAT = b'"' + secrets.token_hex(12).encode() + b'%d"'


class MemberParser:
    """`parse_members` in total time that is linear in `input_size`, at any depth.

    Splitting a container scans all its descendants, so a deep value is scanned once per level.
    After `_MAX_SCANS` scans, all the large containers of a value are split in a single scan.
    """

    def __init__(self, input_size: int) -> None:
        self._remaining_bytes = _MAX_SCANS * input_size
        self._cache: dict[int, tuple[Raw, Members]] = {}  # holds each `Raw`, so its ID is unique

    def parse_leading_members(self, raw: Raw) -> Members:
        """Returns the members by which to recognize `raw`: all, unless it is wide."""
        if len(raw) < _MIN_CACHED_BYTES:
            return parse_members(raw)
        members = self._parse_large_value(raw, parse_leading_members)
        if len(members or ()) <= _MAX_CACHED_MEMBER_COUNT and not split_if_wide(raw):
            self._cache[id(raw)] = raw, members
        return members

    def parse_pair(self, before: Raw, after: Raw) -> tuple[Members, Members]:
        """Splits both values for the last time, and so releases their cached members."""
        if len(before) + len(after) < _MIN_CACHED_BYTES:
            return parse_members(before), parse_members(after)
        old, new = (self._parse_large_value(raw, parse_members) for raw in (before, after))
        self._cache.pop(id(before), None)
        self._cache.pop(id(after), None)
        return old, new

    def select_fields(self, before: Raw, after: Raw) -> tuple[Fields, Fields] | None:
        """Calls `select_differing_fields`, unless that would exceed the limit on scans."""
        may_scan = self._remaining_bytes > 0 and id(before) not in self._cache
        if fields := may_scan and select_differing_fields(before, after):
            self._remaining_bytes -= len(before) + len(after)
        return fields or None

    def split_if_wide(self, raw: Raw) -> ChunkedContainer | None:
        """Calls `split_if_wide`, unless `raw` is already split."""
        return None if id(raw) in self._cache else split_if_wide(raw)

    def _parse_large_value(self, raw: Raw, parse: Callable[[Raw], Members]) -> Members:
        if id(raw) in self._cache:
            return self._cache[id(raw)][1]
        self._remaining_bytes -= len(raw)
        if self._remaining_bytes < 0 and is_container(raw) and len(raw) >= _MIN_CACHED_BYTES:
            self._cache[id(raw)] = raw, self._split_recursively(raw)
            return self._cache[id(raw)][1]
        return parse(raw)

    def _split_recursively(self, raw: Raw) -> Members:
        """Splits `raw`, which must be valid JSON, and caches its large descendants unless wide."""
        text = memoryview(raw)
        starts: list[int] = []  # of the open containers
        spans: list[tuple[int, Raw]] = []  # the large containers whose parent is open
        members: Members = None
        for bracket in _BRACKET_PATTERN.finditer(text):
            end = bracket.end()
            if bracket[1] in b"[{":
                starts.append(end - 1)
            elif end - (start := starts.pop()) >= _MIN_CACHED_BYTES:
                container, children = Raw(text[start:end]), []
                while spans and spans[-1][0] > start:
                    children.append(spans.pop())
                spans.append((start, container))
                own_bytes = len(container) - sum(len(child) for _, child in children)
                if starts and own_bytes >= get_member_limit(container) and split_if_wide(container):
                    continue
                members = _parse_around_children(text[:end], start, children[::-1])
                self._cache[id(container)] = container, members
        return members


def read_columns(
    records: Sequence[Raw], names: tuple[str, ...], *, allow_other_fields: bool
) -> list[Column] | None:
    """Returns a column for each of `names`, or None unless all `records` are such objects."""
    try:
        decode = _get_record_decoder(names, allow_other_fields)
        return list(zip(*map(msgspec.structs.astuple, map(decode, records)), strict=True))
    except (ValueError, msgspec.DecodeError, RecursionError):  # msgspec restricts field names
        return None


@lru_cache(maxsize=64)
def _get_record_decoder(names: tuple[str, ...], allow_other_fields: bool) -> Callable[[Raw], Any]:
    names_by_field = {f"field_{index}": name for index, name in enumerate(names)}
    record_type = msgspec.defstruct(
        "Record",
        [(field, Raw, None) for field in names_by_field],
        rename=names_by_field,
        forbid_unknown_fields=not allow_other_fields,
        gc=False,
    )
    return msgspec.json.Decoder(record_type).decode


def _parse_around_children(
    text: memoryview, start: int, children: list[tuple[int, Raw]]
) -> Members:
    """Splits `text[start:]` without scanning `children`, which are members with their offsets."""
    parts: list[bytes | memoryview] = []
    children_by_placeholder = {}
    for offset, child in children:
        placeholder = _PLACEHOLDER_FORMAT % offset
        children_by_placeholder[placeholder] = child
        parts += text[start:offset], placeholder
        start = offset + len(child)
    members = parse_members(Raw(b"".join([*parts, text[start:]])))
    if isinstance(members, dict):
        return {key: children_by_placeholder.get(bytes(raw), raw) for key, raw in members.items()}
    return [children_by_placeholder.get(bytes(raw), raw) for raw in members or ()]
