"""The action parameters that MJ redacted in its action log, and their copies in other rows."""

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from explorer.domain.ids import is_uuid
from explorer.domain.redaction import RedactedCall, normalize_name
from explorer.payloads.placeholders import PLACEHOLDER_PATTERN
from explorer.payloads.values import dump_json
from explorer.presentation.masking.rules import compile_pattern

MIN_VALUE_LENGTH = 6  # a shorter value is masked only under its parameter's name

# Statuses and type names, which the tree is built from.
_RESERVED_WORD_PATTERN = re.compile(
    "completed?|running|failed|failure|success|succeeded|cancell?ed|paused|pending|blocked|skipped"
    "|deferred|in progress|awaitingfeedback|requested|approved|rejected|responded|expired|prompt"
    "|actions?|sub-agent|decision|validation|foreach|taskgraph|workflow|external|single|output"
    "|parallel(parent|child)?|sequential|resultselector|prerequisite|corequisite|optional"
    "|system|assistant",
    re.IGNORECASE,
)
_PARAMETER_CONTAINER_KEYS = ("actionParams", "params", "parameters")
_UUID_PATTERN = re.compile(rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_UUID_LENGTH = 36
_WORD_END_PATTERN = re.compile(rb"(?:(?<!\\)[\w/]|[0-9]\.)\Z")
_ELLIPSIS = "…".encode()
_MAX_TRUNCATED_LENGTH = 2_000


class RedactedParameters:
    """Finds the parameters of `calls` by name, and their values in any text."""

    def __init__(self, calls: list[RedactedCall]) -> None:
        self._action_names: dict[str, set[str]] = defaultdict(set)  # by parameter name
        self._arguments: set[tuple[str, str]] = set()  # names, with values as text
        self._task_arguments: set[tuple[str, str]] = set()
        self._values: dict[bytes, str] = {}  # by each of their encodings
        for call in calls:
            for name in call.parameter_names:
                self._action_names[name].add(normalize_name(call.action_name))
            for name, value in call.arguments:
                self._arguments.add((name, format_argument(value)))
                if call.is_task and _is_masked_in_payload(value):
                    self._task_arguments.add((name, format_argument(value)))
                for string in filter(_is_distinctive, _iterate_strings(value)):
                    self._values |= dict.fromkeys(_list_encodings(string), string)
        self._sorted_encodings = sorted(self._values)
        self._lengths_by_prefix: dict[bytes, set[int]] = defaultdict(set)
        for encoding in self._values:
            self._lengths_by_prefix[encoding[:MIN_VALUE_LENGTH]].add(len(encoding))
        prefixes = b"|".join(map(_escape_bytes, sorted(self._lengths_by_prefix)))
        names = b"(?i:%s)" % b"|".join(_escape_bytes(_encode(name)) for name in self._action_names)
        self._prefix_pattern = compile_pattern(prefixes) if prefixes else None
        self._name_pattern = compile_pattern(b'"\\s*%s\\s*"' % names)
        self._assignment_pattern = compile_pattern(
            rb"""\b(%s)[\\"*]*: ?\\*["`]?([^\s"`\\,)}]+)""" % names
        )
        # Matches in any JSON text whose strings contain a value or a name.
        self.trigger = b"|".join(filter(None, [prefixes, names + rb'\s*[\\"*:]']))

    def is_named_in(self, json_data: bytes, triggered_strings: bytes) -> bool:
        """Returns whether `mask_by_name` may change the value of `json_data`.

        `triggered_strings` has the string literals of `json_data` in which `trigger` matches.
        """
        return bool(self._name_pattern.search(triggered_strings)) and (
            bool(self._task_arguments) or b"aram" in json_data  # in `_PARAMETER_CONTAINER_KEYS`
        )

    def mask_by_name(self, value: Any, get_placeholder: Callable[[Any], Any]) -> bool:
        """Masks the parameters in the parsed JSON `value` in place. Returns whether it changed."""
        has_changed = False
        # A task's parameters are the top-level members of its input and output.
        for key, item in value.items() if self._task_arguments and type(value) is dict else ():
            name = normalize_name(key)
            if name in self._action_names and (name, format_argument(item)) in self._task_arguments:
                value[key], has_changed = get_placeholder(item), True
        stack = [value]
        while stack:
            parent = stack.pop()
            if isinstance(parent, list):
                stack += parent
            elif isinstance(parent, dict):
                has_changed |= self.mask_members(parent, get_placeholder)
                stack += reversed(parent.values())
        return has_changed

    def mask_members(self, parent: dict[Any, Any], get_placeholder: Callable[[Any], Any]) -> bool:
        """Like `mask_by_name`, for the parameter containers that are members of `parent`."""
        has_changed = False
        action_name = parent.get("actionName") or parent.get("name")
        for container_key in _PARAMETER_CONTAINER_KEYS:
            for name, holder, key in _iterate_parameters(parent.get(container_key)):
                if self._is_redacted(normalize_name(name), holder[key], action_name):
                    holder[key], has_changed = get_placeholder(holder[key]), True
        return has_changed

    def find_values(self, data: bytes, *, is_key: bool) -> Iterator[tuple[int, int, str]]:
        """Yields the start, end and value of each copy in the plain text `data`."""
        position = 0
        while self._prefix_pattern and (match := self._prefix_pattern.search(data, position)):
            start = match.start()
            position = start + 1
            if encoding := self._match_encoding(data, start, match[0]):
                value, end = self._values[encoding], start + len(encoding)
                if not data.startswith(encoding, start):
                    end = data.index(_ELLIPSIS, start)
                if not (is_key and value.isalpha()) and _is_separate(data, start, end):
                    position = end
                    yield start, end, value
        for match in self._assignment_pattern.finditer(data):
            name, value = (group.decode(errors="replace") for group in match.groups())
            if (normalize_name(name), value) in self._arguments:
                yield *match.span(2), value

    def _is_redacted(self, name: str, value: Any, action_name: Any) -> bool:
        """Another action may log a parameter of the same name."""
        if value is None or name not in self._action_names:
            return False
        action_names = self._action_names[name]
        return (name, format_argument(value)) in self._arguments or (
            action_name is not None and bool({normalize_name(action_name), ""} & action_names)
        )

    def _match_encoding(self, data: bytes, start: int, prefix: bytes) -> bytes | None:
        """Returns the longest encoding at `start`, whole or truncated by an ellipsis."""
        for length in sorted(self._lengths_by_prefix[prefix], reverse=True):
            if (candidate := data[start : start + length]) in self._values:
                return candidate
        end = data.find(_ELLIPSIS, start + MIN_VALUE_LENGTH, start + _MAX_TRUNCATED_LENGTH)
        if end < 0:
            return None
        index = bisect_left(self._sorted_encodings, data[start:end])
        candidates = self._sorted_encodings[index : index + 1]
        return next((item for item in candidates if item.startswith(data[start:end])), None)


def format_argument(value: Any) -> str:
    """Returns text that is equal for equal JSON values."""
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True, default=str)
    return value if isinstance(value, str) else dump_json(value)


def _iterate_parameters(container: Any) -> Iterator[tuple[Any, dict[str, Any], str]]:
    """Yields each parameter's name, and the object and key that hold its value."""
    if isinstance(container, dict):
        yield from ((name, container, name) for name in container)
    elif isinstance(container, list):
        for entry in container:
            if isinstance(entry, dict) and "Value" in entry:
                yield entry.get("Name"), entry, "Value"


def _iterate_strings(value: Any) -> Iterator[str]:
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            stack += item.values() if isinstance(item, dict) else item


def _is_distinctive(value: str) -> bool:
    return len(value.strip()) >= MIN_VALUE_LENGTH and not (
        is_uuid(value.lower())
        or _RESERVED_WORD_PATTERN.fullmatch(value)
        or PLACEHOLDER_PATTERN.fullmatch(value)
    )


def _is_masked_in_payload(value: Any) -> bool:
    """Returns False for a status or an ID, which may link the tree, and for a flag."""
    if isinstance(value, str):
        return not (is_uuid(value.lower()) or _RESERVED_WORD_PATTERN.fullmatch(value))
    return value is not None and not isinstance(value, bool)


def _is_separate(data: bytes, start: int, end: int) -> bool:
    """Returns False if the span is part of a UUID, or of a longer word, number or JSON Pointer."""
    uuid = _UUID_PATTERN.search(data, max(0, end - _UUID_LENGTH), start + _UUID_LENGTH)
    if uuid and uuid.start() <= start and end <= uuid.end():
        return False
    if not (data[start:end].isalpha() or data[start:end].isdigit()):
        return True
    return not (
        data[end : end + 1].isalnum() or _WORD_END_PATTERN.search(data, max(0, start - 2), start)
    )


def _list_encodings(value: str) -> set[bytes]:
    """Returns `value` as it occurs in plain text, in a URL, and in up to three levels of JSON."""
    encodings = {value, value.replace("\n", " "), quote(_encode(value), safe="")}
    for ensure_ascii in (False, True):
        escaped = value
        for _ in range(3):
            escaped = json.dumps(escaped, ensure_ascii=ensure_ascii)[1:-1]
            encodings |= {escaped, escaped.replace("/", "\\/")}
    return set(map(_encode, encodings))


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _escape_bytes(data: bytes) -> bytes:
    return b"".join(b"\\x%02x" % byte for byte in data)
