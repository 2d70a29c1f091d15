"""Replaces the secrets in text and JSON with placeholders."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import Raw, Struct, structs

from explorer.common.errors import ExplorerError
from explorer.common.jobs import iterate_with_checkpoints
from explorer.domain.nodes import Node
from explorer.domain.redaction import RedactedCall
from explorer.payloads.placeholders import (
    PLACEHOLDER_PATTERN,
    UNNUMBERED_PLACEHOLDER,
    list_placeholder_numbers,
)
from explorer.payloads.values import decode_raw, dump_json, encode_raw, parse_json
from explorer.presentation.masking import json_scanner, rules
from explorer.presentation.masking.redacted_parameters import RedactedParameters, format_argument

T = TypeVar("T")
_Edit = tuple[int, int, bytes]  # a span and its replacement

_MAX_CACHED_LENGTH, _MAX_CACHED_COUNT = 500, 20_000
_JSON_START_PATTERN = re.compile(rb'\s*[\[{"]')
_COLON_PATTERN = re.compile(rb"\s*:\s*")


class Masker:
    """Masks one output. Equal secrets get equal placeholders."""

    def __init__(self, *, is_enabled: bool = True) -> None:
        self.is_enabled = is_enabled
        self._last_number = 0
        self._issued_numbers: set[int] = set()
        self._placeholders: dict[tuple[bool, str], str] = {}
        self._reserved_numbers: set[int] = set()
        self._calls: list[RedactedCall] = []
        self._parameters: RedactedParameters | None = None
        self._trigger: Any = None
        self._masked_strings: dict[tuple[str, bool], str] = {}  # payloads repeat most strings

    @property
    def masked_count(self) -> int:
        """The number of distinct values that were masked."""
        return len(self._placeholders)

    def add_redacted_calls(self, calls: Iterable[RedactedCall]) -> None:
        """Masks the redacted parameters of `calls` from now on, by name and by value."""
        if new_calls := list(calls):
            self._calls += new_calls
            self._masked_strings.clear()
            self._parameters = RedactedParameters(self._calls)
            self._trigger = rules.compile_pattern(
                rules.TRIGGER.encode() + b"|" + self._parameters.trigger
            )

    def reserve_numbers(self, text: str) -> None:
        """Prevents the placeholders that `text` already has from being given to other values."""
        self._reserved_numbers |= list_placeholder_numbers(text)

    def skip_numbers(self, count: int) -> None:
        """Numbers new placeholders after the `count` that a masked run file already has."""
        self._last_number = max(self._last_number, count)

    def list_issued_numbers(self, text: str) -> set[int]:
        """Returns the numbers of this masker's placeholders in `text`."""
        return self._issued_numbers and self._issued_numbers & list_placeholder_numbers(text)

    def may_mask(self, text: str) -> bool:
        """Returns False if no part of `text` is masked."""
        trigger = self._trigger or _compile_default_trigger()
        return self.is_enabled and bool(trigger.search(text.encode(errors="surrogatepass")))

    def mask_text(self, text: str) -> str:
        """Returns `text` without its secrets. JSON stays valid, and keeps its other literals."""
        return self._mask_string(text) if self.is_enabled else text

    def mask_json(self, data: bytes) -> bytes:
        """Like `mask_text`, for UTF-8 that is known to be JSON. May return `data` itself."""
        trigger = self._trigger or _compile_default_trigger()
        return self._mask_json(data, trigger) if self.is_enabled else data

    def mask_value(self, value: T) -> T:
        """Returns `value` with each string masked, through containers, dataclasses and `Raw`.

        A `Node` is returned as it is, because it is compared by identity.
        """
        return cast(T, self._mask_object(value)) if self.is_enabled else value

    def _mask_object(self, value: Any, key: Any = None) -> Any:
        if isinstance(value, Enum | Node):
            return value
        if isinstance(value, str):
            is_credential = isinstance(key, str) and rules.is_credential(key, value)
            return self._get_placeholder(value) if is_credential else self._mask_string(value)
        if isinstance(value, Raw):
            return encode_raw(self._mask_string(decode_raw(value)))
        if isinstance(value, dict):
            masked = {
                self._mask_string(member_key, is_key=True)
                if type(member_key) is str
                else member_key: self._mask_object(item, _select_key(value, member_key, key))
                for member_key, item in value.items()
            }
            if self._parameters:
                self._parameters.mask_members(masked, self._get_placeholder)
            return masked
        if isinstance(value, list | tuple):
            items = [self._mask_object(item, key) for item in value]
            return getattr(value, "_make", type(value))(items)
        if isinstance(value, Struct):
            return structs.replace(value, **self._mask_object(structs.asdict(value)))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            return dataclasses.replace(
                value, **{name: self._mask_object(getattr(value, name)) for name in names}
            )
        return value

    def _mask_string(self, text: str, *, is_key: bool = False) -> str:
        """Returns `text` itself if it has no secret."""
        if len(text) > _MAX_CACHED_LENGTH:
            return self._scan_string(text, is_key)
        if (masked := self._masked_strings.get((text, is_key))) is None:
            if len(self._masked_strings) > _MAX_CACHED_COUNT:
                self._masked_strings.clear()
            masked = self._masked_strings[text, is_key] = self._scan_string(text, is_key)
        return text if masked == text else masked

    def _scan_string(self, text: str, is_key: bool) -> str:
        data = text.encode(errors="surrogatepass")
        trigger = self._trigger or _compile_default_trigger()
        if not trigger.search(data):
            return text
        if _is_json(data):
            masked_data = self._mask_json(data, trigger)
        else:
            self.reserve_numbers(text)
            masked_data = _apply_edits(data, self._iterate_fragment_edits(data, trigger))
            masked_data = _apply_edits(masked_data, self._iterate_text_edits(masked_data, is_key))
        return text if masked_data is data else masked_data.decode(errors="surrogatepass")

    def _mask_json(self, data: bytes, trigger: Any) -> bytes:
        """Scans `data` once with `trigger`. Every later step reads only the matching strings."""
        spans = list(json_scanner.iterate_triggered_strings(data, trigger))
        strings = b",".join({data[start:end] for start, end in spans})
        self.reserve_numbers(strings.decode(errors="surrogatepass"))
        if self._parameters and self._parameters.is_named_in(data, strings):
            value = parse_json(data.decode(errors="surrogatepass"))
            if self._parameters.mask_by_name(value, self._get_placeholder):
                data = dump_json(value).encode()
                spans = list(json_scanner.iterate_triggered_strings(data, trigger))
        return _apply_edits(data, self._iterate_json_edits(data, spans))

    def _iterate_fragment_edits(self, data: bytes, trigger: Any) -> Iterator[_Edit]:
        """Applies the rules for JSON to each part of the plain text `data` that is JSON."""
        for start, end, prefix, suffix in json_scanner.iterate_fragments(data):
            fragment = prefix + data[start:end] + suffix
            if spans := list(json_scanner.iterate_triggered_strings(fragment, trigger)):
                masked = _apply_edits(fragment, self._iterate_json_edits(fragment, spans))
                yield start, end, masked.removeprefix(prefix).removesuffix(suffix)

    def _iterate_json_edits(self, data: bytes, spans: list[rules.Span]) -> Iterator[_Edit]:
        """Decodes only the strings at `spans`, and the values of those that name a credential."""
        names = json_scanner.find_named_values(data, spans)
        position = 0
        for start, end in iterate_with_checkpoints(sorted({*spans, *names}) if names else spans):
            if start < position:
                continue
            string, position = json_scanner.parse_string(data[start:end]), end
            colon = _COLON_PATTERN.match(data, position)
            if (masked := self._mask_string(string, is_key=bool(colon))) is not string:
                yield start, position, dump_json(masked).encode()
            if colon and rules.is_credential_key(key := names.get((start, end), string)):
                for span, is_secret in json_scanner.iterate_value_strings(data, colon.end()):
                    value, position = json_scanner.parse_string(data[slice(*span)]), span[1]
                    is_key = bool(_COLON_PATTERN.match(data, position))
                    if is_secret and rules.is_credential(key, value):
                        yield *span, b'"%s"' % self._get_placeholder(value).encode()
                    elif (masked := self._mask_string(value, is_key=is_key)) is not value:
                        yield *span, dump_json(masked).encode()

    def _iterate_text_edits(self, data: bytes, is_key: bool) -> Iterator[_Edit]:
        secrets = [
            (start, end, data[start:end].decode(errors="surrogatepass"))
            for start, end in rules.find_secret_spans(data)
        ]
        if self._parameters:
            secrets += self._parameters.find_values(data, is_key=is_key)
        position = 0
        for start, end, value in sorted(secrets, key=lambda secret: (secret[0], -secret[1])):
            if end > position and not data.startswith(b"[masked", start):
                yield max(start, position), end, self._get_placeholder(value).encode()
                position = end

    def _get_placeholder(self, value: Any) -> str:
        if isinstance(value, str) and PLACEHOLDER_PATTERN.fullmatch(value):
            return value
        key = (isinstance(value, str), format_argument(value))
        if key not in self._placeholders:
            self._placeholders[key] = self._create_placeholder()
        return self._placeholders[key]

    def _create_placeholder(self) -> str:
        self._last_number += 1
        while self._last_number in self._reserved_numbers:
            self._last_number += 1
        self._issued_numbers.add(self._last_number)
        return f"[masked {self._last_number}]"


class UnnumberedMasker(Masker):
    """Gives every secret the same placeholder, so that its output can be cached and grouped."""

    def _create_placeholder(self) -> str:
        return UNNUMBERED_PLACEHOLDER


def mask_patterns(text: str) -> str:
    """Returns `text` with `[masked]` for each credential, token and password in a URL.

    It has no state, so the result can be cached and grouped. Call it before truncating `text`.
    """
    return UnnumberedMasker().mask_text(text)


@cache
def _compile_default_trigger() -> Any:
    return rules.compile_pattern(rules.TRIGGER.encode())


def _select_key(parent: dict[Any, Any], key: Any, parent_key: Any) -> Any:
    """Returns the key that decides whether the member `key` of `parent` is a credential."""
    if not isinstance(key, str) or rules.is_credential_key(key):
        return key
    if isinstance(parent_key, str) and rules.is_credential_key(parent_key):
        return key if rules.is_descriptive_key(key) else parent_key
    if key in ("Value", "value"):
        for other_key, name in parent.items():
            is_name = isinstance(name, str) and re.fullmatch(rules.NAME_KEY, str(other_key))
            if is_name and rules.is_credential_key(name):
                return name
    return key


def _is_json(data: bytes) -> bool:
    if not _JSON_START_PATTERN.match(data):
        return False
    try:
        parse_json(data, Raw)
    except (ExplorerError, UnicodeError):
        return False
    return True


def _apply_edits(data: bytes, edits: Iterable[_Edit]) -> bytes:
    """Returns `data` itself if `edits`, which are ordered and disjoint, change nothing."""
    view = memoryview(data)  # its slices are not copies
    parts: list[bytes | memoryview] = []
    position = 0
    for start, end, replacement in edits:
        if replacement != data[start:end]:
            parts += view[position:start], replacement
            position = end
    return b"".join([*parts, view[position:]]) if parts else data
