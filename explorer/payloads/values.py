"""The one JSON reader and writer. Numbers stay exact, and every string survives.

A number is an `int` or a `Decimal`. JavaScript writes half a surrogate pair when it cuts a string
short, and msgspec rejects lone surrogates, so they pass through it as placeholders.
"""

import re
import secrets
from array import array
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal, InvalidOperation
from enum import Enum
from functools import cache
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Raw

from explorer.common.errors import ExplorerError, LimitExceededError
from explorer.common.text import escape_control_characters

Json = str | bytes | Raw  # JSON text
Fields = dict[str, Raw]  # of an object, with unparsed values
Members = Fields | list[Raw] | None  # None for a scalar

MAX_DEPTH = 500  # parsing is guaranteed up to this depth
_REJECTED_DEPTH = 2 * MAX_DEPTH  # leaves a margin for an export's enclosing objects
DEPTH_LIMIT_MESSAGE = f"The value is nested more deeply than the limit of {MAX_DEPTH} levels."
_NUMBER_LIMIT_MESSAGE = (
    "A number is past the limit of 4,300 digits, or of 18 digits in its exponent."
)

_PLACEHOLDER_PREFIX = f"surrogate{secrets.token_hex(12)}"
_PLACEHOLDER_PATTERN = re.compile(_PLACEHOLDER_PREFIX + "(....)")
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
# The first two alternatives skip an escaped backslash and a complete surrogate pair.
_ESCAPED_SURROGATE_PATTERN = re.compile(
    rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u([dD][89a-fA-F][0-9a-fA-F]{2}))"
)
_CHUNK_CHARACTERS = 65_536
_LIST_INDEX_PATTERN = re.compile("0|[1-9][0-9]{0,17}")
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_DEPTH_DELTAS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and -1 as signed bytes
_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'[{]}"'))


class InvalidJsonError(ExplorerError):
    """The text is not JSON, or does not match the requested schema."""


def parse_json(text: Json, schema: Any = Any) -> Any:
    """Parses `text` into `schema`, a msgspec type. Omitted and `Raw` fields are only validated."""
    decode = _get_decoder(schema)
    try:
        try:
            return decode(text)
        except (msgspec.DecodeError, UnicodeEncodeError):
            return _map_strings(
                decode(_mask_surrogate_escapes(text)), _unmask_surrogates, _unmask_raw
            )
    except msgspec.DecodeError as error:
        if str(error).startswith("Integer value out of range"):
            raise LimitExceededError(_NUMBER_LIMIT_MESSAGE) from None
        raise InvalidJsonError(f"Not the JSON expected: {error}.") from None
    except InvalidOperation:
        raise LimitExceededError(_NUMBER_LIMIT_MESSAGE) from None
    except RecursionError:
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE) from None


def check_depth(text: Json) -> None:
    """Raises `LimitExceededError` if `text` is nested `_REJECTED_DEPTH` levels or more.

    `RecursionError` is not a sufficient guard: Python 3.14 lets msgspec recurse through tens of
    thousands of levels, and the size of indented JSON is quadratic in its depth.
    """
    if len(text) < _REJECTED_DEPTH:
        return
    data = bytes(_encode_utf8(text))
    if data.count(b"[") + data.count(b"{") < _REJECTED_DEPTH:
        return
    if max(accumulate(list_depth_deltas(mask_escaped_quotes(data))), default=0) >= _REJECTED_DEPTH:
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE)


def mask_escaped_quotes(text: bytes) -> bytes:
    """Returns `text` at the same length, with quotes only at the ends of strings."""
    return text.replace(b"\\\\", b"__").replace(b'\\"', b"__")


def list_depth_deltas(text: bytes) -> "array[int]":
    """Returns 1 or -1 for each bracket outside the strings of `text`, which escapes no quote."""
    tokens = text.translate(_DEPTH_DELTAS, _NON_STRUCTURAL_BYTES).replace(b'""', b"")
    return array("b", b"".join(tokens.split(b'"')[::2]))  # odd segments are inside strings


def encode_raw(text: Json) -> Raw:
    """Returns the JSON `text` as a `Raw`, without validating it."""
    return Raw(bytes(_encode_utf8(text)).strip(b" \t\r\n"))


def decode_raw(raw: Raw) -> str:
    """Returns the JSON text of `raw`, as stored."""
    return str(raw, "utf-8")


def dump_json(value: Any, indent: int | None = None) -> str:
    """Returns `value` as JSON that is UTF-8-safe and terminal-safe. A `Raw` is copied verbatim."""
    return escape_control_characters(reformat_json(encode_json(value), indent))


def encode_json(value: Any) -> bytes:
    """Returns `value` as UTF-8 JSON, in which a `Raw` keeps even its whitespace."""
    try:
        try:
            return _ENCODER.encode(value)
        except UnicodeEncodeError:
            data = _ENCODER.encode(_map_strings(value, _mask_surrogates, lambda raw: raw))
    except RecursionError:
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE) from None
    return bytes(_unmask_raw(Raw(data)))


def reformat_json(text: Json, indent: int | None = None) -> str:
    """Returns `text` indented by `indent`, or compact. Literals are copied verbatim."""
    if indent:
        check_depth(text)
    indent_width = -1 if indent is None else indent
    try:
        try:
            return msgspec.json.format(_encode_utf8(text), indent=indent_width).decode()
        except msgspec.DecodeError:
            return _unmask_as_escapes(
                msgspec.json.format(_mask_surrogate_escapes(text), indent=indent_width).decode()
            )
    except msgspec.DecodeError as error:
        raise InvalidJsonError(f"Not the JSON expected: {error}.") from None
    except RecursionError:
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE) from None


def stream_indented_json(text: Json) -> Iterator[str]:
    """Yields `text` indented by two spaces, in chunks that end after a newline."""
    indented = reformat_json(text, 2)
    start = 0
    while (end := indented.find("\n", start + _CHUNK_CHARACTERS)) >= 0:
        yield indented[start : end + 1]
        start = end + 1
    yield indented[start:]


def canonicalize_json(text: Json) -> bytes:
    """Returns bytes that are equal for all serializations of one value. Not for display."""
    try:
        try:
            value = _CANONICAL_DECODER.decode(text)
        except (msgspec.DecodeError, UnicodeEncodeError):
            value = _CANONICAL_DECODER.decode(_mask_surrogate_escapes(text))
        return _CANONICAL_ENCODER.encode(value)
    except (msgspec.DecodeError, InvalidOperation, RecursionError):
        parse_json(text)  # raises the error that names the cause
        raise LimitExceededError(DEPTH_LIMIT_MESSAGE) from None


def is_json_equal(left: Json, right: Json) -> bool:
    """Compares two JSON texts by value and type, ignoring formatting and key order."""
    return left == right or canonicalize_json(left) == canonicalize_json(right)


def is_container(raw: Raw) -> bool:
    return memoryview(raw)[0] in b"[{"


def is_string(raw: Raw) -> bool:
    return memoryview(raw)[0] == ord('"')


def parse_members(raw: Raw) -> Members:
    """Returns the unparsed members of the object or list `raw`, or None for a scalar."""
    schema = _CONTAINER_SCHEMAS.get(memoryview(raw)[0])
    members: Members = schema and parse_json(raw, schema)
    return members


def extend_pointer(pointer: str, key: str | int) -> str:
    """Returns the pointer to the member `key` of the container at `pointer`."""
    token = key.replace("~", "~0").replace("/", "~1") if isinstance(key, str) else key
    return f"{pointer}/{token}"


def format_pointer(path: Iterable[str | int]) -> str:
    """Returns the RFC 6901 JSON Pointer for the keys and indexes in `path`."""
    return "".join(extend_pointer("", key) for key in path)


def parse_pointer(pointer: str) -> list[str]:
    """Returns the unescaped tokens of `pointer`. Raises `ExplorerError` if it is malformed."""
    if pointer[:1] not in ("", "/") or re.search("~(?![01])", pointer):
        raise ExplorerError(
            f"“{escape_control_characters(pointer)}” is not a JSON Pointer. "
            "Write one like /order/items/0, with ~1 for a slash in a key and ~0 for a tilde."
        )
    return [token.replace("~1", "/").replace("~0", "~") for token in pointer.split("/")[1:]]


def parse_list_index(token: str) -> int | None:
    """Returns the pointer token `token` as a list index, or None if it is not one."""
    return int(token) if _LIST_INDEX_PATTERN.fullmatch(token) else None


def get_value_at(text: Json, pointer: str) -> str | None:
    """Returns the JSON at `pointer` in `text`, or None. Parses only the containers on the path."""
    tokens = parse_pointer(pointer)
    data = bytes(_encode_utf8(text))
    is_validated_later = tokens and data[:1] in (b"{", b"[")  # by the first token
    raw: Raw = Raw(data) if is_validated_later else parse_json(text, Raw)
    for token in tokens:
        members, index = parse_members(raw), parse_list_index(token)
        if isinstance(members, dict) and token in members:
            raw = members[token]
        elif isinstance(members, list) and index is not None and index < len(members):
            raw = members[index]
        else:
            return None
    return decode_raw(raw)


_CONTAINER_SCHEMAS: dict[int, Any] = {ord("{"): dict[str, Raw], ord("["): list[Raw]}


@cache
def _get_decoder(schema: Any) -> Callable[[Json], Any]:
    return msgspec.json.Decoder(schema, float_hook=Decimal).decode


def _parse_canonical_number(text: str) -> int | Decimal:
    if text[-1] != "0" and "e" not in text and "E" not in text:
        return Decimal(text)  # a fraction without trailing zeros
    sign, digits, exponent = Decimal(text).as_tuple()
    significant_digit_count = len(bytes(digits).rstrip(b"\0"))
    normalized_exponent = int(exponent) + len(digits) - significant_digit_count
    number = Decimal((sign, digits[:significant_digit_count], normalized_exponent))
    return (
        int(number)
        if not significant_digit_count
        or (normalized_exponent >= 0 and significant_digit_count + normalized_exponent <= 4300)
        else number
    )


_CANONICAL_DECODER = msgspec.json.Decoder(float_hook=_parse_canonical_number)
_CANONICAL_ENCODER = msgspec.json.Encoder(decimal_format="number", order="sorted")


def _encode_utf8(text: Json) -> bytes | Raw:
    return text.encode(errors="backslashreplace") if isinstance(text, str) else text


def _mask_surrogate_escapes(text: Json) -> bytes:
    prefix = _PLACEHOLDER_PREFIX.encode()
    return _ESCAPED_SURROGATE_PATTERN.sub(
        lambda escape: prefix + escape[1].lower() if escape[1] else escape[0], _encode_utf8(text)
    )


def _mask_surrogates(string: str) -> str:
    return _SURROGATE_PATTERN.sub(lambda match: f"{_PLACEHOLDER_PREFIX}{ord(match[0]):04x}", string)


def _unmask_surrogates(string: str) -> str:
    return _PLACEHOLDER_PATTERN.sub(lambda code: chr(int(code[1], 16)), string)


def _unmask_as_escapes(text: str) -> str:
    return text.replace(_PLACEHOLDER_PREFIX, "\\u")


def _unmask_raw(raw: Raw) -> Raw:
    return Raw(bytes(raw).replace(_PLACEHOLDER_PREFIX.encode(), b"\\u")) if len(raw) else raw


def _map_strings(
    value: Any, map_string: Callable[[str], str], map_raw: Callable[[Raw], Raw]
) -> Any:
    def map_value(element: Any) -> Any:
        if isinstance(element, str) and not isinstance(element, Enum):
            return map_string(element)
        if isinstance(element, Raw):
            return map_raw(element)
        # `map` uses no stack frame, whereas a comprehension would halve the maximum depth.
        if isinstance(element, dict):
            return dict(zip(map(map_value, element), map(map_value, element.values()), strict=True))
        if isinstance(element, list):
            return list(map(map_value, element))
        if isinstance(element, tuple):
            return tuple(map(map_value, element))
        if isinstance(element, msgspec.Struct):
            fields = msgspec.structs.asdict(element)
            return msgspec.structs.replace(element, **map_value(fields))
        return element

    return map_value(value)
