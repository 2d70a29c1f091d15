import json
import random
from dataclasses import replace

import pytest
from deepdiff import DeepDiff

from explorer.common.errors import ExplorerError
from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.diff.pairs import count_changes
from explorer.payloads.ignore_rules import IgnoreRules
from explorer.payloads.outline.outline import Outline
from explorer.presentation.exports import render_export
from tests.payloads.diff.test_changes import create_pair, create_records
from tests.payloads.json_generators import generate_random_value, serialize_with_random_style


def create_ignoring_pair(before, after, *pointers, ignores_order=False):
    pair = create_pair(json.dumps(before), json.dumps(after))
    return replace(pair, ignore_rules=IgnoreRules(pointers, ignores_order))


def shuffle_lists(rng, value):
    if isinstance(value, dict):
        return {key: shuffle_lists(rng, member) for key, member in value.items()}
    if isinstance(value, list):
        return [shuffle_lists(rng, item) for item in rng.sample(value, len(value))]
    return value


@pytest.mark.parametrize(
    ("before", "after", "pointer", "expected"),
    [
        ({"a": 1, "b": 1}, {"a": 2, "b": 2}, "/a", ChangeCounts(changed=1)),
        ({"a": 1}, {"b": 1}, "/a", ChangeCounts(added=1)),
        ({"a": {"b": 1}}, {"a": {"b": 2, "c": 3}}, "/a", ChangeCounts()),
        ({"a": {"b": {"c": 1}}}, {"a": {"b": {"c": 2}}}, "/*/c", ChangeCounts(changed=1)),
        ({"a/b": 1}, {"a/b": 2}, "/a~1b", ChangeCounts()),
        ([1, 2], [3, 4], "/1", ChangeCounts(changed=1)),
        ([1, 2], [2, 1, 3], "/*", ChangeCounts()),
        ([{"id": 1, "a": 1}], [{"id": 2, "a": 1}], "/*/id", ChangeCounts()),
        ([{"id": 1, "a": 1}], [{"id": 2, "a": 1}], "/0/id", ChangeCounts()),
        ([], [{"t": 1}], "/*/t", ChangeCounts(added=1)),
    ],
)
def test_ignored_path_is_not_counted(before, after, pointer, expected):
    assert count_changes(create_ignoring_pair(before, after, pointer)) == expected


@pytest.mark.parametrize("length", [4, 200])
@pytest.mark.parametrize("name", ["id", "name"])
def test_records_are_matched_without_their_ignored_fields(length, name):
    before = create_records(length, name)
    after = [record | {"n": -1} for record in (*before[1:], before[0])]
    assert count_changes(create_ignoring_pair(before, after, "/*/n")) == ChangeCounts(moved=1)
    pair = create_ignoring_pair(before, after[::-1], "/*/n", ignores_order=True)
    assert count_changes(pair) == ChangeCounts()


@pytest.mark.parametrize("seed", range(4))
def test_order_is_ignored_at_every_depth(seed):
    rng = random.Random(seed)
    for length in (2, 5, 10, 80):
        value = [generate_random_value(rng) for _ in range(length)]
        texts = (serialize_with_random_style(rng, shuffle_lists(rng, value)) for _ in range(2))
        pair = replace(create_pair(*texts), ignore_rules=IgnoreRules(ignores_order=True))
        assert count_changes(pair) == ChangeCounts()


def test_equality_without_order_agrees_with_deepdiff():
    rng = random.Random(0)
    for _ in range(200):
        before, after = (
            [{"id": rng.randrange(2), "a": rng.choices("xy", k=2)} for _ in range(2)]
            for _ in range(2)
        )
        is_equal = not DeepDiff(before, after, ignore_order=True, report_repetition=True)
        counts = count_changes(create_ignoring_pair(before, after, ignores_order=True))
        assert (counts == ChangeCounts()) == is_equal


def test_reordered_items_are_matched_by_keys_with_leading_underscores_too():
    before = [{"__mj_UpdatedAt": day, "tags": ["a", "b"]} for day in (1, 2)]
    after = [{"__mj_UpdatedAt": day, "tags": ["b", "a"]} for day in (2, 1)]
    assert count_changes(create_ignoring_pair(before, after, ignores_order=True)) == ChangeCounts()


def test_repetition_is_not_ignored():
    pair = create_ignoring_pair(["a", "b"], ["b", "a", "a"], ignores_order=True)
    assert count_changes(pair) == ChangeCounts(added=1)


def test_outline_shows_the_stored_values_of_an_ignored_path():
    _, (row,) = Outline(create_ignoring_pair({"a": 1}, {"a": 2}, "/a")).get_summary()
    assert (row.is_ignored, row.get_text(0), row.get_text(1)) == (True, "1", "2")


def test_outline_does_not_present_ignored_values_as_unchanged():
    pair = create_ignoring_pair({"a": [1], "b": 0, "c": 1}, {"a": [2], "b": 0, "c": 2}, "/a")
    outline = Outline(pair)
    assert outline.get_summary().rows[0].summary.has_ignored
    (row,) = outline.get_rows((0, 0))
    assert (row.get_text(0), row.get_text(1)) == ("", "2")


def test_json_states_the_rules_and_there_is_no_patch():
    pair = create_ignoring_pair({"a": 1}, {"a": 2}, "/b", ignores_order=True)
    document = json.loads(render_export(pair, "json"))
    assert document["ignored"] == {"paths": ["/b"], "list_order": True}
    assert document["patch"] is None
    assert "ignored" in document["patch_reason"]
    with pytest.raises(ExplorerError, match=r"no patch.*/b, list order"):
        render_export(pair, "patch")


@pytest.mark.parametrize("pointer", ["", "a", "/~2"])
def test_invalid_pointer_is_rejected(pointer):
    with pytest.raises(ExplorerError, match=r"[Pp]ointer"):
        IgnoreRules((pointer,))
