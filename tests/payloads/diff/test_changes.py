import itertools
import json
import random
from decimal import Decimal

import jsonpatch
import pytest
from deepdiff import DeepDiff

from explorer.common.errors import LimitExceededError
from explorer.payloads.diff import pairs, tree_builder, wide_objects
from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.diff.pairs import count_changes
from explorer.payloads.sides import PayloadPair, PayloadSide
from explorer.presentation.exports import render_export
from tests.payloads.json_generators import (
    apply_random_edits,
    generate_random_value,
    serialize_with_random_style,
)


def create_pair(before, after):
    return PayloadPair(
        PayloadSide.from_stored("Before", before), PayloadSide.from_stored("After", after)
    )


def parse_exact(text):
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


def tag_with_types(value):
    """Pairs each scalar with its type, because 1 == True in Python."""
    if isinstance(value, dict):
        return {key: tag_with_types(member) for key, member in value.items()}
    return list(map(tag_with_types, value)) if isinstance(value, list) else (type(value), value)


def export_verified_patch(before, after):
    """Returns the operations of the exported patch, after verifying it with jsonpatch."""
    before, after = (
        side if isinstance(side, str) else json.dumps(side) for side in (before, after)
    )
    patch = parse_exact(render_export(create_pair(before, after), "patch"))
    # Wrapped, since the library cannot replace a scalar root.
    wrapped_patch = [
        operation | {key: "/0" + operation[key] for key in ("from", "path") if key in operation}
        for operation in patch
    ]
    assert tag_with_types(
        jsonpatch.apply_patch([parse_exact(before)], wrapped_patch)
    ) == tag_with_types([parse_exact(after)])
    return [(operation["op"], operation["path"]) for operation in patch]


def create_records(count, name="id"):
    return [{name: f"r{i}", "title": f"Record {i * 7919}", "n": i % 5} for i in range(count)]


@pytest.mark.parametrize("seed", range(10))
def test_patch_transforms_before_into_after(seed):
    rng = random.Random(seed)
    for _ in range(100):
        before = generate_random_value(rng)
        export_verified_patch(
            serialize_with_random_style(rng, before),
            serialize_with_random_style(rng, apply_random_edits(rng, before, rng.random() / 2)),
        )


@pytest.mark.parametrize("seed", range(24))
def test_patch_of_a_long_list_transforms_before_into_after(seed):
    rng = random.Random(seed)
    length = rng.choice([70, 300, 4500])
    before = [
        create_records(length),
        create_records(length, "name"),
        [rng.choice([0, 1, True]) for _ in range(length)],
        [generate_random_value(rng, 1) for _ in range(length)],
    ][seed % 4]
    after = apply_random_edits(rng, before, rng.choice([0.002, 0.05, 0.6]))
    export_verified_patch(
        serialize_with_random_style(rng, before), serialize_with_random_style(rng, after)
    )


@pytest.mark.parametrize("seed", range(5))
def test_formatting_is_never_a_change(seed):
    rng = random.Random(seed)
    for length in (1, 3, 10, 100, 300):
        value = [generate_random_value(rng, seed % 3) for _ in range(length)]
        assert (
            export_verified_patch(
                serialize_with_random_style(rng, value), serialize_with_random_style(rng, value)
            )
            == []
        )


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("{}", '{"a":1,"b":2}', [("add", "/a"), ("add", "/b")]),
        ("[1,0]", "[true,0]", [("replace", "/0")]),
        ('{"a":null,"b":[]}', '{"b":{}}', [("remove", "/a"), ("replace", "/b")]),
        ("[9007199254740992]", "[9007199254740993]", [("replace", "/0")]),
        ("0.1", "0.1000000000000000000000000000000000001", [("replace", "")]),
        ('{"__a":1,"/~":1}', '{"__a":2,"/~":2}', [("replace", "/__a"), ("replace", "/~1~0")]),
        ("[1.0,2,1,5]", "[1,2,1.0,6]", [("replace", "/3")]),
        ("[0,0,0,0,0]", "[0,1,0,1,0]", [("replace", "/1"), ("replace", "/3")]),
        ('["a\\nb"]', '["a\\u000ab"]', []),
    ],
)
def test_patch_has_the_expected_operations(before, after, expected):
    assert export_verified_patch(before, after) == expected


@pytest.mark.parametrize("length", [3, 50, 4000])
@pytest.mark.parametrize("name", ["id", "name"])
class TestAlignment:
    def test_prepended_item_is_one_addition(self, length, name):
        before = create_records(length, name)
        assert export_verified_patch(before, [{name: "new"}, *before]) == [("add", "/0")]

    def test_edits_next_to_an_insertion_stay_in_their_items(self, length, name):
        before = create_records(length, name)
        after = [{name: "x", "title": "Fresh", "n": 0}, *(record | {"n": -1} for record in before)]
        edits = [("replace", f"/{i + 1}/n") for i in range(length)]
        assert export_verified_patch(before, after) == [("add", "/0"), *edits]

    def test_a_moved_record_is_not_an_edit_of_another(self, length, name):
        before = create_records(length, name)
        patch = export_verified_patch(before, [before[-1], *before[1:-1], before[0]])
        assert sorted(op for op, _ in patch) == ["move", "move"]


def test_reformatted_records_are_not_reported_as_moved():
    integers, floats, padding = [1, 1], [1.0, 1.0], [0] * 100
    assert export_verified_patch([integers, *padding, floats], [floats, *padding, integers]) == []


def test_renumbered_field_is_not_used_as_an_id():
    def add_ranks(items):
        return [{"rank": i} | item for i, item in enumerate(items)]

    before = create_records(200, "name")
    patch = export_verified_patch(add_ranks(before), add_ranks([{"name": "new"}, *before]))
    assert patch == [("add", "/0"), *(("replace", f"/{i}/rank") for i in range(1, 201))]


def test_patch_is_minimal_among_many_equal_items():
    before = [i % 3 for i in range(30_000)]
    after = [*before[:100], 7, *before[100:15_000], 8, *before[15_000:29_000], *before[29_001:]]
    assert len(export_verified_patch(before, after)) == 3


def test_counts_are_unknown_without_both_sides():
    assert count_changes(create_pair('{"a":1,"b":[1]}', '{"b":[2],"c":1,"d":1}')) == ChangeCounts(
        2, 1, 1
    )
    assert count_changes(create_pair("one", "two")) == ChangeCounts(changed=1)
    assert count_changes(create_pair("{}", "{ }")) == ChangeCounts()
    assert count_changes(create_pair(None, None)) is None


def test_depth_is_diffed_up_to_the_limit_and_rejected_above_it():
    def create_nested_pair(depth):
        return create_pair(*("[" * depth + leaf + "]" * depth for leaf in "12"))

    assert count_changes(create_nested_pair(tree_builder.MAX_DEPTH)) == ChangeCounts(changed=1)
    for name in ("text", "json", "html"):
        assert render_export(create_nested_pair(tree_builder.MAX_DEPTH), name)
    for depth in (600, 100_000):
        with pytest.raises(LimitExceededError, match="500 levels"):
            render_export(create_nested_pair(depth), "patch")


def test_size_above_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_CHARACTERS", 5)
    with pytest.raises(LimitExceededError, match="After has 7 characters"):
        render_export(create_pair("[]", "[1,2,3]"), "text")


@pytest.mark.parametrize("count", [1, 40])
def test_scalars_are_decided_as_deepdiff_decides_them(count):
    texts = ["0", "-0.0", "1", "1.0", "10e-1", "true", "false", "null", "1e30", "1" + "0" * 30]
    texts += ["9007199254740993", "9007199254740993.0", "9007199254740992", "1e999", "2e999"]
    texts += ['"1"', '"é"', '"\\u00e9"', '"\\ud83d"', '"\\uD83D"', "[]", "{}"]
    for old, new in itertools.product(texts, repeat=2):
        before, after = (
            "[" + ",".join(f'{{"id":{i},"a":{text}}}' for i in range(count)) + "]"
            for text in (old, new)
        )
        expected = count if DeepDiff(parse_exact(old), parse_exact(new)) else 0
        assert count_changes(create_pair(before, after)) == ChangeCounts(changed=expected), (
            old,
            new,
        )


@pytest.mark.parametrize("seed", range(3))
def test_patch_of_a_deep_and_large_value_transforms_before_into_after(seed):
    rng = random.Random(seed)
    before, after = 1, 2
    for depth in range(120):
        sibling = {"note": '"]}\\' * rng.choice([1, 900]), "value": generate_random_value(rng)}
        edited = apply_random_edits(rng, sibling, 0.1)
        before, after = (
            ([sibling, before], [edited, after])
            if depth % 3 == 0
            else (sibling | {"next": before}, edited | {"next": after})
        )
    export_verified_patch(before, after)


@pytest.mark.parametrize("seed", range(12))
def test_patch_of_a_wide_object_transforms_before_into_after(seed, monkeypatch):
    monkeypatch.setattr(wide_objects, "_CHUNK_BYTES", 128)
    rng = random.Random(seed)
    values = [0, 1, "text", *[',"key 9":', {"a": 1, "key 9": 2}] * (seed % 4 == 0)]
    before = [(f"key {i}", rng.choice(values)) for i in range(300)]
    before += rng.sample(before, 20 * (seed % 3 == 0))  # repeated keys
    after = [(key, -1 if rng.random() < 0.1 else value) for key, value in before]
    after = [member for member in after if rng.random() < 0.95]
    for member in (("new", 1), after.pop(5)):
        after.insert(rng.randrange(len(after)), member)
    export_verified_patch(
        *(
            "{" + ",".join(f'"{key}":{json.dumps(value)}' for key, value in members) + "}"
            for members in (before, after)
        )
    )


def test_every_number_that_differs_past_float_precision_is_a_change():
    before, after = ({f"k{i}": 10**30 + 2 * i + offset for i in range(1001)} for offset in (0, 1))
    pair = create_pair(json.dumps(before), json.dumps(after))
    assert count_changes(pair) == ChangeCounts(changed=1001)
