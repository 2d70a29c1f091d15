"""Recognizes the same record in two lists: by its ID, or by another distinctive field."""

import re
from array import array
from collections.abc import Sequence
from functools import cache
from itertools import islice, takewhile

from msgspec import Raw

from explorer.common.jobs import iterate_with_checkpoints, run_checkpoint
from explorer.payloads.diff.alignment import MAX_COMPARISONS, find_unique_matches
from explorer.payloads.diff.members import MIN_BATCH_SIZE, Column, MemberParser, read_columns
from explorer.payloads.values import Fields, canonicalize_json, is_container, is_string

_OWN_ID_NAMES = ("id", "_id", "uuid", "guid", "key")  # in order of preference
_ID_NAME_PATTERN = re.compile(r"(?i:(^|_)(id|uuid|guid|key))$|[a-z](Id|ID)$")
_SAMPLE_SIZE = 16  # records, or fields of a record

_BATCH_BYTES = 32_768  # of records that are parsed at once
_INDEX_NAMES = tuple(map(str, range(_SAMPLE_SIZE)))
_ABSENT_HASH = hash(b"")


def find_id_name(
    record: Raw, lists: tuple[list[Raw], list[Raw]], parser: MemberParser
) -> str | None:
    """Returns the field that identifies `record` and the other items of `lists`, if any.

    A name such as `memberId` can also be a reference to another record. It counts only if the
    record begins with it and its values do not repeat.
    """
    fields = parser.parse_leading_members(record) if memoryview(record)[0] == ord("{") else None
    if not isinstance(fields, dict):
        return None
    if own_names := [name for name in fields if name.lower() in _OWN_ID_NAMES]:
        return min(own_names, key=lambda name: _OWN_ID_NAMES.index(name.lower()))
    for name in takewhile(_ID_NAME_PATTERN.search, fields):
        samples = [read_ids(items[:_SAMPLE_SIZE], name, parser) for items in lists]
        if all(len(set(ids)) == len(ids) for ids in samples):
            return name
    return None


def read_field(items: Sequence[Raw], name: str, parser: MemberParser) -> Column:
    """Returns the field `name` of each of `items`, which need not all be objects."""
    if len(items) >= MIN_BATCH_SIZE and (
        columns := read_columns(items, (name,), allow_other_fields=True)
    ):
        return columns[0]
    members = map(parser.parse_leading_members, iterate_with_checkpoints(items))
    return tuple(fields.get(name) if isinstance(fields, dict) else None for fields in members)


def read_ids(items: Sequence[Raw], name: str, parser: MemberParser) -> list[bytes | None]:
    """Returns the canonical ID of each of `items`, or None where it has none."""
    ids = (raw and canonicalize_json(raw) for raw in read_field(items, name, parser))
    return [text if isinstance(text, bytes) and _is_valid_id(text) else None for text in ids]


def match_by_fields(
    old: list[Raw], new: list[Raw], other_items: list[Raw], parser: MemberParser
) -> list[tuple[int, int]]:
    """Matches records by field values that are unique. `other_items` are in both lists."""
    if all(not is_container(item) for item in old[:_SAMPLE_SIZE]):
        return []
    all_names = (name for item in old[:_SAMPLE_SIZE] for name in _parse_fields(item, parser))
    names = list(islice(dict.fromkeys(all_names), _SAMPLE_SIZE))
    is_long = len(old) * len(new) > MAX_COMPARISONS
    sample_step = len(old) // 256 + 1 if is_long else 1
    sample_columns, new_columns, other_columns = (
        _hash_columns(items, names, parser) for items in (old[::sample_step], new, other_items)
    )

    def match_column(name: str, old_column: Sequence[int], step: int) -> list[tuple[int, int]]:
        matches = find_unique_matches(old_column, new_columns[name])
        common_values = {_ABSENT_HASH, *other_columns[name]}
        return [(i * step, j) for i, j in matches if old_column[i] not in common_values]

    @cache
    def measure_overlap(i: int, j: int) -> float:
        before, after = _parse_fields(old[i], parser), _parse_fields(new[j], parser)
        equal_count = sum(value == after.get(name) for name, value in before.items())
        return equal_count / max(len(before), len(after))

    def score_field(name: str) -> float:
        """Weights by equal fields: a renumbered field, such as a rank, matches wrongly."""
        matches = match_column(name, sample_columns[name], sample_step)
        sample = matches[:: len(matches) // _SAMPLE_SIZE + 1]
        overlap = sum(measure_overlap(i, j) for i, j in sample) / (len(sample) or 1)
        return len(matches) * overlap**2

    if is_long and names:
        name = max(names, key=score_field)
        matches = match_column(name, _hash_columns(old, [name], parser)[name], 1)
        return matches if len(matches) * 2 >= min(len(old), len(new)) else []
    candidates = {}
    for name in names:
        for i, j in match_column(name, sample_columns[name], 1):
            overlap = measure_overlap(i, j)
            has_string_match = overlap == 0.5 and is_string(_parse_fields(old[i], parser)[name])
            if overlap > 0.5 or has_string_match or _ID_NAME_PATTERN.search(name):
                candidates[i, j] = -overlap, abs(i - j)
    new_indexes: dict[int, int] = {}
    for i, j in sorted(candidates, key=candidates.__getitem__):
        if i not in new_indexes and j not in new_indexes.values():
            new_indexes[i] = j
    return list(new_indexes.items())


def _is_valid_id(text: bytes) -> bool:
    """Null and "" mean unassigned. A value that holds a list is data: its order may be ignored."""
    return text not in (b"null", b'""') and (text[0] == ord('"') or b"[" not in text)


def _parse_fields(item: Raw, parser: MemberParser) -> Fields:
    """Returns the members of an object, or the first items of a list keyed by index."""
    members = parser.parse_leading_members(item) or {}
    if isinstance(members, dict):
        return members
    return dict(zip(_INDEX_NAMES, members, strict=False))


def _hash_columns(
    items: list[Raw], names: list[str], parser: MemberParser
) -> dict[str, "array[int]"]:
    """Returns the hashes of each field's values, which take far less memory than the values."""
    columns = {name: array("q") for name in names}
    batch_size = _BATCH_BYTES // max(map(len, items), default=1) + 1
    for start in range(0, len(items), batch_size):
        run_checkpoint()
        records = [_parse_fields(item, parser) for item in items[start : start + batch_size]]
        for name, column in columns.items():
            column.extend([hash(bytes(record.get(name, b""))) for record in records])
    return columns
