"""Compares a parallel sub-agent's contribution, which is partial, with a complete payload."""

from typing import Any

from msgspec import Raw

from explorer.common.errors import LimitExceededError
from explorer.common.jobs import run_checkpoint
from explorer.payloads.sides import PayloadPair
from explorer.payloads.values import DEPTH_LIMIT_MESSAGE, Json, dump_json, encode_raw, parse_members


def get_compared_texts(pair: PayloadPair) -> tuple[Json, Json]:
    """Returns the JSON of both sides. Against a contribution, only its keys are compared."""
    before, after = pair.before.stored_text or "", pair.after.stored_text or ""
    if pair.after.contribution and not pair.before.contribution:
        return select_contributed_keys(before, after), after
    if pair.before.contribution and not pair.after.contribution:
        return before, select_contributed_keys(after, before)
    return before, after


def select_contributed_keys(payload: Json, contribution: Json) -> str:
    """Returns `payload` without the object keys that `contribution` lacks. Lists stay complete."""
    try:
        return dump_json(_select_keys(encode_raw(payload), encode_raw(contribution)))
    except RecursionError:
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE) from None


def _select_keys(payload: Raw, contribution: Raw) -> Any:
    if payload == contribution:
        return payload
    run_checkpoint()
    payload_members, contributed_members = parse_members(payload), parse_members(contribution)
    if not (isinstance(payload_members, dict) and isinstance(contributed_members, dict)):
        return payload
    selected = {}
    for key, value in payload_members.items():  # a comprehension would halve the maximum depth
        if key in contributed_members:
            selected[key] = _select_keys(value, contributed_members[key])
    return selected
