import json
import random

import pytest

from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.diff.children import iterate_members
from explorer.payloads.diff.pairs import count_changes
from explorer.payloads.diff.tree_builder import diff_json
from explorer.payloads.outline.outline import Outline
from tests.payloads.diff.test_changes import create_pair, create_records, export_verified_patch


def count_value_changes(before, after):
    export_verified_patch(before, after)
    return count_changes(create_pair(json.dumps(before), json.dumps(after)))


@pytest.mark.parametrize("length", [3, 8, 70, 3000])
@pytest.mark.parametrize("name", ["id", "name"])
class TestMovedRecord:
    def test_is_one_move_in_either_direction(self, length, name):
        before = create_records(length, name)
        last = f"/{length - 1}"
        assert export_verified_patch(before, [*before[1:], before[0]]) == [("move", last)]
        assert export_verified_patch(before, [before[-1], *before[:-1]]) == [("move", "/0")]

    def test_contains_its_edits(self, length, name):
        before = create_records(length, name)
        after = [before[-1] | {"n": -1}, *before[:-1]]
        assert export_verified_patch(before, after) == [("move", "/0"), ("replace", "/0/n")]

    def test_is_one_move_among_edited_records(self, length, name):
        before = create_records(length, name)
        after = [*(record | {"n": -1} for record in before[1:]), before[0]]
        assert count_value_changes(before, after) == ChangeCounts(changed=length - 1, moved=1)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["a", "b"], ["b", "a"], ChangeCounts(moved=1)),
        ([1, 2, 3, 4], [2, 3, 4, 1], ChangeCounts(moved=1)),
        ([1, 2, 3, 4, 5], [9, 2, 3, 4, 1], ChangeCounts(changed=2)),
        (
            ["on", "x", "y", "off"] * 2,
            ["off", "x", "y", "off", "on", "x", "y", "on"],
            ChangeCounts(changed=2),
        ),
        ([{"id": 1, "a": 0}], [{"id": 2, "a": 0}], ChangeCounts(1, 1)),
        ([{"a": 0, "ID": "x"}], [{"a": 0, "ID": "y"}], ChangeCounts(1, 1)),
        ([{"memberId": 1, "a": 0}], [{"memberId": 2, "a": 0}], ChangeCounts(1, 1)),
        ([{"id": 1, "a": 0}], [{"id": 1.0, "a": 1}], ChangeCounts(changed=1)),
        ([{"id": None, "a": 0}], [{"id": 7, "a": 0}], ChangeCounts(changed=1)),
        ([{"id": 1, "ownerId": 1}], [{"id": 1, "ownerId": 2}], ChangeCounts(changed=1)),
        ([{"name": "a", "ownerId": 1}], [{"name": "a", "ownerId": 2}], ChangeCounts(changed=1)),
        ({"a": {"id": 1}}, {"a": {"id": 2}}, ChangeCounts(changed=1)),
    ],
)
def test_counts(before, after, expected):
    assert count_value_changes(before, after) == expected


@pytest.mark.parametrize("length", [2, 30, 300])
def test_records_with_different_ids_are_never_paired(length):
    before = create_records(length)
    after = [record | {"id": f"other {record['id']}"} for record in before]
    assert count_value_changes(before, after) == ChangeCounts(length, length)


def test_replaced_record_without_an_id_is_not_a_move():
    names = ["Ada", "Bo", "Cy", "Di", "Ed"]
    records = [{"name": name, "role": "member", "plan": "basic"} for name in names]
    assert count_value_changes(records[:-1], records[1:]) == ChangeCounts(1, 1)


def test_item_at_an_unchanged_index_is_not_the_one_that_moves():
    root = diff_json('["a","b","c"]', '["c","b","a"]')
    assert [(child.old_key, child.new_key) for child in root.children] == [(2, 0), (0, 2)]


@pytest.mark.parametrize("seed", range(8))
def test_patch_and_members_are_exact_after_random_moves(seed):
    rng = random.Random(seed)
    for _ in range(40):
        length = rng.choice([2, 5, 12, 90])
        before = rng.choice(
            [
                create_records(length),
                create_records(length, "name"),
                [rng.randrange(length) for _ in range(length)],
                [[f"row {i}", i % 2, i % 3] for i in range(length)],
            ]
        )
        after = [
            item | {"n": 9} if isinstance(item, dict) and rng.random() < 0.2 else item
            for item in before
            if rng.random() < 0.9
        ]
        after += [{"id": f"new {i}"} for i in range(rng.randrange(3))]
        for _ in range(rng.choice([1, 3, length]) if after else 0):
            item = after.pop(rng.randrange(len(after)))
            after.insert(rng.randrange(len(after) + 1), item)
        export_verified_patch(before, after)
        members = list(iterate_members(diff_json(json.dumps(before), json.dumps(after))))
        old = sorted((each.old_key, bytes(each.before)) for each in members if each.before)
        new = [(each.new_key, bytes(each.after)) for each in members if each.after]
        for items, expected in ((old, before), (new, after)):
            assert [(i, json.loads(text)) for i, text in items] == list(enumerate(expected))


def test_outline_names_both_indexes_and_stops_at_the_move_and_its_edit():
    before = create_records(4)
    outline = Outline(
        create_pair(json.dumps(before), json.dumps([before[3] | {"n": 9}, *before[:3]]))
    )
    counts, (row, _) = outline.get_summary()
    assert counts == ChangeCounts(changed=1, moved=1)
    assert (row.move, row.pointers, row.counts) == ((3, 0), ("/3", "/0"), ChangeCounts(changed=1))
    move, edit = (0,), (0, 1)
    assert outline.find_adjacent_change((), 1) == move
    for direction in (1, -1):
        assert outline.find_adjacent_change(move, direction) == edit
        assert outline.find_adjacent_change(edit, direction) == move
