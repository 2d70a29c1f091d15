import json

import pytest

from explorer.payloads.prefixes import complete_json_prefix


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ('{"a": 1, "b": 123', {"a": 1}),
        ('{"a": "x", "long ke', {"a": "x"}),
        ('{"a": ["x", "te\\u00', {"a": ["x", "te…"]}),
        ('{"a": {"b": "x\\', {"a": {"b": "x…"}}),
        ('{"a": "x", "b":', {"a": "x"}),
        ('{"a": [], "b": [12', {"a": []}),
        ('{"a": 1, "b": [{"c', {"a": 1}),
    ],
)
def test_incomplete_literals_are_dropped_and_strings_are_marked(prefix, expected):
    assert json.loads(complete_json_prefix(prefix)) == expected


def test_every_prefix_completes_to_valid_json():
    value = {"a": [1, {"b": 'q"{,:\\é'}, [], "x"], "}": {"c": None}, "d": -1.5e3}
    text = json.dumps(value, indent=1)
    completed = [json.loads(complete_json_prefix(text[:end])) for end in range(1, len(text) + 1)]
    assert completed[-1] == value
