"""Decides whether an iteration's input and output are similar enough to read as a diff."""

from msgspec import Raw

from explorer.common.errors import ExplorerError
from explorer.payloads.chunks import parse_leading_members
from explorer.payloads.diff.alignment import compute_similarity
from explorer.payloads.sides import PayloadPair
from explorer.payloads.values import encode_raw

_COMPARED_LEVELS = 3
_SAMPLE_SIZE = 20  # keys per object
_MAX_SHORT_TEXT_LENGTH = 20
_MIN_TEXT_SIMILARITY = 0.7


def has_unrelated_sides(pair: PayloadPair) -> bool:
    """Returns whether `pair` is an iteration whose output keeps at most half of its input's keys.

    That includes an iteration with a value on one side only. Texts are compared by similarity.
    """
    if not pair.is_iteration or pair.baseline:
        return False
    before, after = pair.before.text, pair.after.text
    if before == after:
        return False
    if before is None or after is None:
        return True
    try:
        old, new = encode_raw(before), encode_raw(after)
        if pair.is_json and (old_members := parse_leading_members(old)) is not None:
            return not old_members or _measure_retained_share(old, new, _COMPARED_LEVELS) <= 0.5
    except ExplorerError:  # the diff names the limit that the value exceeds
        return False
    is_short = max(len(before), len(after)) <= _MAX_SHORT_TEXT_LENGTH
    return not is_short and compute_similarity(before, after) < _MIN_TEXT_SIMILARITY


def _measure_retained_share(old: Raw, new: Raw, level_count: int) -> float:
    """Returns the share of the structure of `old`, from 0 to 1, that `new` also has."""
    if not level_count or old == new or not (old_members := parse_leading_members(old)):
        return 1
    new_members = parse_leading_members(new)
    if isinstance(old_members, dict) and isinstance(new_members, dict):
        keys = list(old_members)[:: len(old_members) // _SAMPLE_SIZE + 1]
        shares = (
            _measure_retained_share(old_members[key], new_members[key], level_count - 1)
            for key in keys
            if key in new_members
        )
        return sum(shares) / len(keys)
    if isinstance(old_members, list) and isinstance(new_members, list) and new_members:
        return _measure_retained_share(old_members[0], new_members[0], level_count - 1)
    return 0
