import json
from decimal import Decimal
from typing import Any

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.common.errors import ExplorerError, LimitExceededError
from explorer.payloads import values
from explorer.payloads.values import (
    InvalidJsonError,
    decode_raw,
    dump_json,
    get_value_at,
    is_json_equal,
    parse_json,
)


class Entry(msgspec.Struct, frozen=True):
    name: Any = None
    payload: msgspec.Raw = msgspec.Raw()


def test_numbers_keep_every_digit():
    text = "[9007199254740993,0.10000000000000000001,123456789012345678901234567890,1.50]"
    assert parse_json(text)[:2] == [9007199254740993, Decimal("0.10000000000000000001")]
    assert dump_json(parse_json(text)) == text


@pytest.mark.parametrize(
    "string", ["cut \ud83d", "\udc00\ud800", "a\0b", "\\ud83d \ud83d", "😀\ud83d", "\x1b\x9b\u202e"]
)
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_any_string_round_trips_as_key_and_value(string, ensure_ascii):
    value = {string: [string]}
    assert parse_json(json.dumps(value, ensure_ascii=ensure_ascii)) == value
    for indent in (None, 2):
        serialized = dump_json(value, indent)
        assert json.loads(serialized.encode()) == value
        assert serialized.replace("\n", "").isprintable()


def test_raw_fields_are_kept_verbatim():
    text = '[{"name":"\\ud83d","payload": {"t": "\\ud83d", "n": 1.0},"other":"\\udc00"},{}]'
    first, second = parse_json(text, list[Entry])
    assert (first.name, decode_raw(first.payload)) == ("\ud83d", '{"t": "\\ud83d", "n": 1.0}')
    assert not second.payload


@pytest.mark.parametrize("text", ["", "{", "NaN", "[1,]", '"\\ud8zz"', "{} x"])
def test_invalid_json_raises_invalid_json_error(text):
    with pytest.raises(InvalidJsonError):
        parse_json(text)
    with pytest.raises(InvalidJsonError):
        values.reformat_json(text, 2)


def test_schema_mismatch_raises_invalid_json_error():
    with pytest.raises(InvalidJsonError, match="object"):
        parse_json("[]", Entry)


def test_max_depth_round_trips():
    text = "[" * values.MAX_DEPTH + '"\\ud83d"' + "]" * values.MAX_DEPTH
    assert dump_json(parse_json(text)) == text


@pytest.mark.parametrize("text", ["[" * 10**6 + "]" * 10**6, "1" * 5000, "1e" + "9" * 30], ids=len)
def test_exceeded_limit_raises_limit_error(text):
    for parse in (parse_json, values.canonicalize_json):
        with pytest.raises(LimitExceededError, match="limit"):
            parse(text)


def test_indenting_keeps_literals_verbatim():
    assert (
        values.reformat_json('{"a":[1.0e2,"\\ud83d"]}', 2)
        == '{\n  "a": [\n    1.0e2,\n    "\\ud83d"\n  ]\n}'
    )


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ('{"a":1,"b":"\\u00e9"}', '{ "b": "é", "a": 1.0 }', True),
        ("[100,0,0.5,1e-7,-0.25]", "[1e2,-0.0,5E-1,0.0000001,-0.250]", True),
        ("1" + "0" * 40, "1e40", True),
        ('"\\uD83D"', '"\\ud83d"', True),
        ("[1]", "[true]", False),
        ("1.5", '"1.5"', False),
        ("[]", "{}", False),
        ('{"a":null}', "{}", False),
        ("0.1", "0.1000000000000000000000000000000000001", False),
    ],
)
def test_equality_compares_types_and_ignores_formatting(left, right, expected):
    assert is_json_equal(left, right) is expected


def test_pointers_resolve_any_key():
    text = '{"a/b~c": {"": [null, 1.50]}, "0": 2}'
    pointer = values.format_pointer(["a/b~c", "", 1])
    assert (pointer, get_value_at(text, pointer)) == ("/a~1b~0c//1", "1.50")
    assert [get_value_at(text, other_pointer) for other_pointer in ("", "/0", "/a~1b~0c//0")] == [
        text,
        "2",
        "null",
    ]
    for missing_pointer in ("/x", "/0/0", "/a~1b~0c//2", "/a~1b~0c//01", "/a~1b~0c//-1"):
        assert get_value_at(text, missing_pointer) is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('~/01*"\\é\0', max_size=4), max_size=4))
def test_the_pointer_of_any_path_round_trips(keys):
    value, pointer = 7, values.format_pointer(keys)
    for key in reversed(keys):
        value = {key: value}
    assert (values.parse_pointer(pointer), get_value_at(json.dumps(value), pointer)) == (keys, "7")


@pytest.mark.parametrize("pointer", ["a.b", "/a~2"])
def test_malformed_pointer_is_rejected(pointer):
    with pytest.raises(ExplorerError, match="not a JSON Pointer"):
        get_value_at("{}", pointer)


def test_depth_check_counts_only_brackets_outside_strings():
    values.check_depth(json.dumps(["\\", '"', "[{" * 2_000, *[[{}]] * 2_000]))
    values.check_depth("[" * 999 + "]" * 999)
    for prefix in ("", '"]]}}",', r'"\\",', r'"\"]",'):
        with pytest.raises(LimitExceededError, match="500 levels"):
            values.check_depth("[" + prefix + '{"a":' * 999 + "1" + "}" * 999 + "]")


def test_deeply_nested_text_is_not_indented():
    text = "[" * 3_000 + "]" * 3_000
    with pytest.raises(LimitExceededError, match="500 levels"):
        values.reformat_json(text, 2)
