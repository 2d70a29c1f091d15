"""Locates the strings that may be secrets in JSON text, without parsing the rest of it.

The text may be truncated, but must consist of JSON's tokens.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from explorer.common.jobs import run_checkpoint
from explorer.payloads.values import parse_json
from explorer.presentation.masking import rules

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_STRING_PATTERN = re.compile(_STRING)
_TOKEN_PATTERN = re.compile(rb"(%s)(\s*:)?|[\[\]{}]" % _STRING)
# A closing quote is followed by whitespace, punctuation or the end of the text.
_OPENING_QUOTE_PATTERN = re.compile(rb'(?<!\\)"[^\s,:\]}]')
_STRING_CONTENT = rb'(?:[^"\\\0-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+'
_VALID_STRING = rb'"%s"(?![^\s,:\]}])' % _STRING_CONTENT
_ELLIPSIS = rb"(?:\.\.\.|\xe2\x80\xa6)"
_PARTIAL_ESCAPE = rb"\\(?:u[0-9a-fA-F]{0,3})?"
# What follows a truncated string: the prose's closing quote, the line's end or an ellipsis.
_TRUNCATION = rb'(?:(?<!\\)"(?!\w)|(?:%s)?(?:[\r\n]|\Z|%s))' % (_PARTIAL_ESCAPE, _ELLIPSIS)
_TRUNCATION_PATTERN = re.compile(_TRUNCATION)
_TRUNCATION_MARKER_PATTERN = re.compile(rb".*[^.](?=%s(?![^\s(\[]))" % _ELLIPSIS)
_FRAGMENT_PATTERN = re.compile(
    rb'[\[{](?:\s*+(?=")(?:%s|[\s\[\]{},:0-9.eE+-]++|true|false|null)*+'
    rb'(?P<open_string>"%s(?<![\[{])(?=%s))?'
    rb'|(?P<escaped>(?=(?: |\\++[nrt])*+(?:\\\\)*+\\")%s))'
    % (_VALID_STRING, _STRING_CONTENT, _TRUNCATION, _STRING_CONTENT)
)

_VALUE_KEY = rb'(?P<value_key>"[Vv]alue")\s*+:\s*+'
_NAME_KEY = rb'"%s"\s*+:\s*+' % rules.NAME_KEY.encode()
_SCALAR = rb"(?:%s|[\w.+-]++)\s*+,\s*+" % _STRING  # with the comma after it
_OTHER_MEMBERS = rb"(?:%s\s*+:\s*+%s){0,8}?" % (_STRING, _SCALAR)
_NAME_KEY_END_PATTERN = re.compile(_NAME_KEY + rb"\Z")
_NEXT_VALUE_PATTERN = re.compile(rb'\s*+,\s*+(?:"[Tt]ype"\s*:\s*"\w*"\s*,\s*)?' + _VALUE_KEY)
_LATER_VALUE_PATTERN = re.compile(rb"\s*+,\s*+" + _OTHER_MEMBERS + _VALUE_KEY)
_EARLIER_VALUE_PATTERN = re.compile(
    rb"%s(?=%s%s%s(?P<name>%s))" % (_VALUE_KEY, _SCALAR, _OTHER_MEMBERS, _NAME_KEY, _STRING)
)


class Fragment(NamedTuple):
    """A span of plain text that consists of JSON's tokens once `prefix` and `suffix` are added."""

    start: int
    end: int
    prefix: bytes
    suffix: bytes


def parse_string(literal: bytes) -> str:
    text = literal.decode(errors="surrogatepass")
    return cast(str, parse_json(text)) if "\\" in text else text[1:-1]


def iterate_fragments(data: bytes) -> Iterator[Fragment]:
    """Yields the JSON in the plain text `data`. It may be truncated, backslash-escaped or both."""
    for match in _FRAGMENT_PATTERN.finditer(data):
        run_checkpoint()
        start, end = match.span()
        if match["escaped"]:
            if not _TRUNCATION_PATTERN.match(data, end):
                # The text rules handle the string that has the invalid escape.
                end = data.rindex(b'"', start, end) + 1
            yield Fragment(start, end, b'"', b'"')
        elif match["open_string"]:
            marker = _TRUNCATION_MARKER_PATTERN.match(data, data.rindex(b'"', start, end), end)
            yield Fragment(start, marker.end() if marker else end, b"", b'"')
        else:
            yield Fragment(start, end, b"", b"")


def iterate_triggered_strings(data: bytes, trigger: Any) -> Iterator[rules.Span]:
    """Yields the span of each string of `data` in which `trigger` matches."""
    position = search_position = 0  # `position` is never inside a string
    while match := trigger.search(data, search_position):
        run_checkpoint()
        index = match.start()
        if (start := _find_string_start(data, position, index)) is None:  # in a number
            position, search_position = index, index + 1
        else:
            span = cast(re.Match[bytes], _STRING_PATTERN.match(data, start)).span()
            position = search_position = span[1]
            yield span


def find_named_values(data: bytes, spans: list[rules.Span]) -> dict[rules.Span, str]:
    """Maps the span of "Value" in each `{"Name": "password", "Value": …}` to the credential's name.

    `spans` includes the names. The members may have any order, and other scalars between them.
    """
    names, may_have_earlier_value = {}, False
    for start, end in spans:
        if data[end : end + 1] == b":":
            continue
        has_name_key = _NAME_KEY_END_PATTERN.search(data, max(0, start - 40), start)
        value = (_LATER_VALUE_PATTERN if has_name_key else _NEXT_VALUE_PATTERN).match(data, end)
        if (value or has_name_key) and rules.is_credential_key(
            name := parse_string(data[start:end])
        ):
            if value:
                names[value.span("value_key")] = name
            else:
                may_have_earlier_value = True
    for value in _EARLIER_VALUE_PATTERN.finditer(data) if may_have_earlier_value else ():
        if rules.is_credential_key(name := parse_string(value["name"])):
            names[value.span("value_key")] = name
    return names


def iterate_value_strings(data: bytes, start: int) -> Iterator[tuple[rules.Span, bool]]:
    """Yields the strings and keys in the value at `start`, each with whether it may be a secret."""
    if data[start : start + 1] not in (b'"', b"[", b"{"):
        return
    is_secret = True
    enclosing_flags: list[bool] = []  # `is_secret` of each open container
    for token in _TOKEN_PATTERN.finditer(data, start):
        if token[2]:
            yield token.span(1), False
            is_secret = not rules.is_descriptive_key(parse_string(token[1]))
        elif token[1]:
            yield token.span(1), is_secret
        elif token[0] in b"[{":
            enclosing_flags.append(is_secret)
        else:
            is_secret = enclosing_flags.pop()
        if not enclosing_flags:
            return


def _find_string_start(data: bytes, position: int, index: int) -> int | None:
    """Returns the opening quote of the JSON string around `index`, or None if it is in none.

    `position` is an earlier index that is outside any string.
    """
    quote_index = data.rfind(b'"', position, index)
    if quote_index >= 0 and _OPENING_QUOTE_PATTERN.match(data, quote_index):
        return quote_index
    segment = data[position:index]
    if b"\\" in segment:
        segment = segment.replace(b"\\\\", b"..").replace(b'\\"', b"..")
    return position + segment.rindex(b'"') if segment.count(b'"') % 2 else None
