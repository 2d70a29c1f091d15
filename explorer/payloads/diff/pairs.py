"""Compares the sides of a payload pair, within the size limit."""

from explorer.common.errors import LimitExceededError
from explorer.payloads.contributions import get_compared_texts
from explorer.payloads.diff.changes import Change, ChangeCounts, sum_changes
from explorer.payloads.diff.tree_builder import diff_json
from explorer.payloads.sides import PayloadPair

MAX_CHARACTERS = 100_000_000  # per side


def check_pair_size(pair: PayloadPair) -> None:
    """Raises `LimitExceededError` if a side of `pair` exceeds `MAX_CHARACTERS`."""
    for side in pair.sides:
        if side.character_count > MAX_CHARACTERS:
            raise LimitExceededError(
                f"{side.label} has {side.character_count:,} characters, "
                f"past the limit of {MAX_CHARACTERS:,}."
            )


def diff_pair(pair: PayloadPair) -> Change | None:
    """Returns the root change of `pair`, or None unless both sides are recorded JSON."""
    check_pair_size(pair)
    return diff_json(*get_compared_texts(pair), pair.ignore_rules) if pair.is_json else None


def count_changes(pair: PayloadPair) -> ChangeCounts | None:
    """Returns the counts for `pair`, or None if unknown. Non-JSON text counts as one value."""
    if not pair.is_comparable:
        return None
    if pair.before.stored_text == pair.after.stored_text:
        return ChangeCounts()
    try:
        root = diff_pair(pair)
    except LimitExceededError:
        return None
    return sum_changes([root]) if root else ChangeCounts(changed=1)
