"""The JSON fields that several commands' documents have in common."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from explorer.domain.nodes import Node
from explorer.domain.out_of_range import OutOfRangeTime
from explorer.domain.spend import Spend


def convert_to_utc(value: object) -> object:
    """Returns a timestamp `value` in UTC, so that JSON depends on no time zone.

    An out-of-range timestamp becomes its stored text. Other values are returned unchanged.
    """
    if isinstance(value, OutOfRangeTime):
        return value.stored_text
    return value.astimezone(UTC) if isinstance(value, datetime) else value


def build_node_json(node: Node) -> dict[str, Any]:
    """Returns the identity, status and timestamps of `node`."""
    return {
        "id": node.id,
        "kind": node.kind,
        "type": node.type,
        "name": node.name,
        "status": node.status,
        "status_word": node.status_label,
        "started": _serialize_timestamp(node.started, getattr(node.row, "started", None)),
        "ended": _serialize_timestamp(node.ended, getattr(node.row, "ended", None)),
    }


def build_cost_json(spend: Spend) -> dict[str, Any]:
    """Returns the cost of `spend` as a decimal string per currency, and whether it is partial."""
    return {"cost": build_amounts_json(spend.cost), "cost_is_partial": spend.is_partial}


def build_amounts_json(amounts: dict[str, Decimal]) -> dict[str, str]:
    return {currency: f"{amount.normalize():f}" for currency, amount in amounts.items()}


def build_spend_json(spend: Spend) -> dict[str, Any]:
    return {
        "call_count": spend.call_count,
        "unpriced_call_count": spend.unpriced_call_count,
        **build_cost_json(spend),
        "input_tokens": spend.input_tokens,
        "output_tokens": spend.output_tokens,
        "cache_read_tokens": spend.cache_read_tokens,
        "cache_write_tokens": spend.cache_write_tokens,
    }


def convert_to_milliseconds(duration: timedelta | None) -> float | None:
    return None if duration is None else duration / timedelta(milliseconds=1)


def _serialize_timestamp(timestamp: datetime | None, stored_value: object) -> object:
    """Returns `timestamp` in UTC, or the text of an out-of-range `stored_value`.

    A `Node` holds None for such a value, which JSON would not distinguish from NULL.
    """
    if isinstance(stored_value, OutOfRangeTime):
        return stored_value.stored_text
    return timestamp and timestamp.astimezone(UTC)
