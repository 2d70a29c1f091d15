"""Turns a tool's document into a masked result of bounded size, and serves what was cut."""

import secrets
import threading
from collections import OrderedDict
from decimal import Decimal
from typing import Any, NamedTuple

from mcp.types import CallToolResult, TextContent

from explorer.common.errors import ExplorerError
from explorer.common.text import escape_surrogates, format_single_line
from explorer.mcp.truncation import MAX_KEY_LENGTH, Cut, truncate_value
from explorer.payloads.values import dump_json, parse_json
from explorer.presentation.masking import Masker

RESULT_BUDGET = 90_000  # bytes; leaves 10 KB for the envelope
MAX_STORED_RESULTS = 32
MAX_STORED_CHARACTERS = 50_000_000  # of JSON; the newest result is kept whatever its size
_MAX_ERROR_LENGTH = 4_000
_MAX_NUMBER_LENGTH = 4_300  # as for an integer in `parse_json`
_CONTINUATION = (
    "Each value listed in `truncated` is incomplete. Call read_more with its cursor for the rest."
)
_UNITS = {str: "characters", list: "items", dict: "members"}


class _StoredResult(NamedTuple):
    character_count: int
    cuts: list[Cut]  # a cursor holds an index into this list


class ResultStore:
    """Keeps the values that were cut, so that all parts of a result show one state. Thread-safe."""

    def __init__(self) -> None:
        self._results: OrderedDict[str, _StoredResult] = OrderedDict()
        self._lock = threading.Lock()

    def build_result(self, document: dict[str, Any], masker: Masker) -> CallToolResult:
        """Masks all of `document` before cutting it, because a cut can split a secret."""
        text = masker.mask_text(dump_json(document))
        document = parse_json(text)
        _replace_indivisible_values(document)
        if masked_count := len(masker.list_issued_numbers(text)):
            document["masked_count"] = masked_count
        document, cuts = truncate_value(document, RESULT_BUDGET)
        result_id, stored = secrets.token_hex(4), _StoredResult(len(text), [])
        with self._lock:
            if cuts:
                self._results[result_id] = stored
                self._evict_results()
            return _create_result(document | _register_cuts(result_id, stored, cuts))

    def read_more(self, cursor: str, offset: int | None) -> CallToolResult:
        """Returns the next part of the value that `cursor` names, or its part from `offset`."""
        result_id, _, index = cursor.partition("-")
        with self._lock:
            stored = self._results.get(result_id)
            if not (stored and index in map(str, range(len(stored.cuts)))):
                raise ExplorerError(
                    f"The cursor “{format_single_line(cursor, 40)}” is unknown or has expired. "
                    "Repeat the call that returned it."
                )
            self._results.move_to_end(result_id)
            cut = stored.cuts[int(index)]
            start, total = cut.end if offset is None else offset, len(cut.value)
            if start >= total:
                raise ExplorerError(f"offset must be less than {total}, but is {start}.")
            value, cuts = truncate_value(cut.value, RESULT_BUDGET, ("value",), start)
            document = {"offset": start, "total": total, "value": value}
            return _create_result(document | _register_cuts(result_id, stored, cuts))

    def _evict_results(self) -> None:
        results = self._results
        while len(results) > 1 and (
            len(results) > MAX_STORED_RESULTS
            or sum(result.character_count for result in results.values()) > MAX_STORED_CHARACTERS
        ):
            results.popitem(last=False)


def build_error_result(message: str, masker: Masker) -> CallToolResult:
    text = escape_surrogates(masker.mask_text(message))
    if len(text) > _MAX_ERROR_LENGTH:
        text = f"{text[:_MAX_ERROR_LENGTH]}…"
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)


def _register_cuts(result_id: str, stored: _StoredResult, cuts: list[Cut]) -> dict[str, Any]:
    """Appends `cuts` to `stored`, and returns the fields that describe them."""
    entries = [
        {
            "pointer": cut.pointer,
            "unit": _UNITS[type(cut.value)],
            "next_offset": cut.end,
            "total": len(cut.value),
            "cursor": f"{result_id}-{index}",
        }
        for index, cut in enumerate(cuts, len(stored.cuts))
    ]
    stored.cuts.extend(cuts)
    return {"truncated": entries, "continuation": _CONTINUATION} if cuts else {}


def _create_result(document: dict[str, Any]) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(type="text", text=dump_json(document))],
        structured_content=_convert_for_sdk(document),
    )


def _replace_indivisible_values(document: dict[str, Any]) -> None:
    """A key or a number cannot be cut, so an overlong one becomes a string value, which can."""
    containers: list[Any] = [document]
    while containers:
        container = containers.pop()
        for key, value in container.items() if type(container) is dict else enumerate(container):
            if type(value) is dict and max(map(len, value), default=0) > MAX_KEY_LENGTH:
                value = container[key] = [{"key": k, "value": v} for k, v in value.items()]
            elif type(value) is Decimal and len(str(value)) > _MAX_NUMBER_LENGTH:
                container[key] = str(value)
            if type(value) in (dict, list):
                containers.append(value)


def _convert_for_sdk(value: Any) -> Any:
    """The SDK can send neither a lone surrogate nor a number that a float would round."""
    match value:
        case str():
            return escape_surrogates(value)
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else str(value)
        case list():
            return list(map(_convert_for_sdk, value))
        case dict():
            return {escape_surrogates(key): _convert_for_sdk(item) for key, item in value.items()}
    return value
