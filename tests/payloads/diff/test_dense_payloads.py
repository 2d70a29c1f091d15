"""The mechanisms that bound memory, with their thresholds lowered so that small inputs use them."""

import json
import random
import tracemalloc
from dataclasses import replace

import pytest
from msgspec import Raw

from explorer.payloads import chunks
from explorer.payloads.diff import changes, members, texts, tree_builder
from explorer.payloads.diff.changes import ChangeCounts, PagedChanges
from explorer.payloads.diff.pairs import count_changes, diff_pair
from explorer.payloads.ignore_rules import IgnoreRules
from explorer.payloads.outline import value_items
from explorer.payloads.outline.outline import Outline
from explorer.payloads.outline.rows import AFTER
from explorer.payloads.values import parse_members
from explorer.presentation.exports import render_export, stream_export, unified_diff
from tests.benchmarks.dense_payloads import DENSE_SHAPES, generate_dense_pair
from tests.payloads.diff.test_changes import create_pair, create_records, export_verified_patch
from tests.payloads.json_generators import (
    apply_random_edits,
    generate_random_value,
    serialize_with_random_style,
)

WINDOW_SIZE = 40


@pytest.fixture
def low_thresholds(monkeypatch):
    for module, name, value in (
        (chunks, "_CHUNK_BYTES", 64),
        (chunks, "_MAX_MEMBER_COUNT", WINDOW_SIZE),
        (changes, "LARGE_VALUE_BYTES", 200),
        (tree_builder, "_MIN_PAGED_INPUT_BYTES", 0),
        (tree_builder, "_MAX_UNCOMPRESSED_COUNT", 5),
        (value_items, "_MAX_UNPAGED_MEMBER_COUNT", 50),
        (unified_diff, "_MAX_BLOCK_LENGTH", 7),
        (unified_diff, "_MAX_LISTED_MEMBER_COUNT", 7),
        (unified_diff, "_MAX_BUFFERED_BYTES", 100),
        (texts, "_WINDOW_CHARACTERS", 1_000),
    ):
        monkeypatch.setattr(module, name, value)


def create_value_pair(before, after):
    return create_pair(json.dumps(before), json.dumps(after))


def apply_unified_diff(before_text, export):
    """Returns `before_text` with the hunks of `export` applied, checking their lines and ranges."""
    old, new, next_index = before_text.split("\n"), [], 0
    for hunk in export.split("\n@@ -")[1:]:
        header, *lines = hunk.rstrip("\n").split("\n")
        old_range, new_range = header.removesuffix(" @@").split(" +")
        start, length = map(int, old_range.split(","))
        assert [line[1:] for line in lines if line[0] != "+"] == old[start - 1 :][:length]
        new += old[next_index : start - 1]
        added_lines = [line[1:] for line in lines if line[0] != "-"]
        assert new_range == f"{len(new) + 1},{len(added_lines)}"
        new += added_lines
        next_index = start - 1 + length
    return "\n".join(new + old[next_index:])


@pytest.mark.usefixtures("low_thresholds")
class TestWithLowThresholds:
    @pytest.mark.parametrize("seed", range(6))
    def test_chunks_hold_every_member_once(self, seed):
        rng = random.Random(seed)
        items = [*(generate_random_value(rng) for _ in range(150)), '\\",[', "\\", {"}": "],"}] * 2
        raw = Raw(serialize_with_random_style(rng, items).encode(errors="backslashreplace").strip())
        container = chunks.ChunkedContainer(raw)
        assert len(list(container.iterate_chunks())) > 10
        assert container.member_count == len(items)
        assert container.read_items(17, 290) == parse_members(raw)[17:290]

    @pytest.mark.parametrize("name", DENSE_SHAPES)
    def test_patch_of_each_shape_is_exact(self, name):
        assert export_verified_patch(*generate_dense_pair(name, 3_000))

    @pytest.mark.parametrize("seed", range(12))
    def test_patch_is_exact_after_random_edits(self, seed):
        rng = random.Random(seed)
        values = [generate_random_value(rng, 1) for _ in range(200)]
        before = {"list": values, "object": {f"k{i}": value for i, value in enumerate(values)}}
        after = {key: apply_random_edits(rng, value, 0.1) for key, value in before.items()}
        export_verified_patch(*(serialize_with_random_style(rng, side) for side in (before, after)))

    @pytest.mark.parametrize("seed", range(4))
    def test_unified_diff_applies(self, seed):
        rng = random.Random(seed)
        before = {"list": list(range(300)), "object": {f"k{i}": [i, 0] for i in range(300)}}
        after = {
            "list": [i + (i % 100 < 30 and 0.5) for i in range(320) if rng.random() < 0.97],
            "object": {f"k{i}": [i, i % 50 < 20 or 0] for i in range(320) if rng.random() < 0.97},
        }
        export = render_export(create_value_pair(before, after), "text")
        expected = json.dumps(after, indent=2)
        assert apply_unified_diff(json.dumps(before, indent=2), export) == expected

    def test_compressed_page_keeps_null_and_lone_surrogates(self):
        before = {f"\ud800{i}": None for i in range(99)}
        after = dict.fromkeys(before, "\udc00") | {"new": None}
        assert isinstance(diff_pair(create_value_pair(before, after)).children, PagedChanges)
        assert count_changes(create_value_pair(before, after)) == ChangeCounts(1, 0, 99)
        export_verified_patch(before, after)

    def test_page_that_is_too_deep_to_compress_keeps_its_changes(self, monkeypatch):
        monkeypatch.setattr(changes, "LARGE_VALUE_BYTES", 1_000)
        before, after = (f"[{','.join(['[' * 60 + leaf + ']' * 60] * 12)}]" for leaf in "12")
        assert len(export_verified_patch(before, after)) == 12

    def test_last_value_of_a_repeated_key_counts(self):
        fields = ",".join(f'"k{i}":0' for i in range(99))
        pair = create_pair(f'{{"a":1,{fields},"a":2}}', f'{{"a":2,{fields},"k0":1}}')
        assert count_changes(pair) == ChangeCounts(changed=1)

    @pytest.mark.parametrize("shift", [1, 15])
    def test_shifted_records_are_paired_across_windows(self, shift):
        records = create_records(200)
        edited_records = [record | {"n": -1} for record in records]
        forward = create_value_pair(records[shift:], edited_records)
        assert count_changes(forward) == ChangeCounts(shift, 0, 200 - shift)
        backward = create_value_pair(records, edited_records[shift:])
        assert count_changes(backward) == ChangeCounts(0, shift, 200 - shift)

    def test_insertion_longer_than_a_window_is_only_an_insertion(self):
        before = list(range(300))
        after = [*before[:100], *range(1_000, 1_200), *before[100:]]
        assert count_changes(create_value_pair(before, after)) == ChangeCounts(added=200)

    def test_deeply_nested_list_is_not_parsed_whole(self, monkeypatch):
        monkeypatch.setattr(members, "_MIN_CACHED_BYTES", 100)
        before, after = (
            '{"next":' * 40 + json.dumps(items) + "}" * 40
            for items in ([*range(3_000)], [-1, *range(2_999), -2])
        )
        parsed_lengths = []

        def record_length(raw):
            parsed_lengths.append(len(parse_members(raw) or ()))
            return parse_members(raw)

        monkeypatch.setattr(members, "parse_members", record_length)
        assert count_changes(create_pair(before, after)) == ChangeCounts(1, 0, 1)
        assert max(parsed_lengths) <= WINDOW_SIZE

    def test_ignore_rules_apply_across_windows(self):
        numbers = list(range(300))
        pair = create_value_pair(numbers, numbers[::-1])
        assert not any(count_changes(replace(pair, ignore_rules=IgnoreRules((), True))))
        pair = create_value_pair(numbers, [number + 0.5 for number in numbers])
        counts = count_changes(replace(pair, ignore_rules=IgnoreRules(("/250",))))
        assert counts == ChangeCounts(changed=299)

    def test_outline_navigates_and_searches_pages(self):
        before = list(range(1_000, 1_400))
        after = [number + 0.5 * (number >= 1_200) for number in before]
        outline = Outline(create_value_pair(before, after))
        counts, rows = outline.get_summary()
        assert counts == ChangeCounts(changed=200)
        assert sum(row.counts.changed for row in rows) == 200
        assert sum(row.summary.member_count for row in rows) == 400
        assert outline.find_adjacent_change((), 1) == outline.locate_pointer("/200", AFTER)
        (address,) = outline.find_text("1333.5")
        assert outline.get_rows(address[:-1])[address[-1]].pointer == "/333"

    @pytest.mark.parametrize("inserted_count", [0, 900])
    def test_long_text_highlights_only_the_edited_words(self, inserted_count):
        words = [f"w{i}" for i in range(3_000)]
        interval = 500 if inserted_count else 7
        edited_words = [word if i % interval else "edited" for i, word in enumerate(words)]
        edited_words[1_250:1_250] = ["inserted"] * inserted_count
        old, new = " ".join(words), " ".join(edited_words)
        old_texts, new_texts, flags = zip(*texts.WordDiff(old, new), strict=True)
        assert ("".join(old_texts), "".join(new_texts)) == (old, new)
        equal_text = " ".join(text for text, flag in zip(old_texts, flags, strict=True) if not flag)
        assert len(equal_text) > 0.8 * len(old)


def test_unrelated_digits_are_edits_in_place():
    counts = count_changes(create_pair(*generate_dense_pair("digits", 10_000)))
    assert counts == ChangeCounts(changed=counts.changed)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([4, 3, 3, 9, 1, 1, 4, 5], ChangeCounts(changed=8)),
        ([1, 4, 1, 5, 9, 2, 6, 6], ChangeCounts(added=1, removed=1)),
    ],
)
def test_short_list_of_digits_is_aligned_only_on_a_common_run(after, expected):
    assert count_changes(create_value_pair([3, 1, 4, 1, 5, 9, 2, 6], after)) == expected


def test_shifted_digits_are_not_edits_in_place():
    digits = random.Random(0).choices(range(10), k=5_000)
    counts = count_changes(create_value_pair(digits[7:], digits[:-7]))
    assert sum(counts) <= 14


@pytest.mark.parametrize(
    ("format_name", "row_length"), [("html", 20_000), ("text", 20_000), ("patch", 50)]
)
def test_export_does_not_hold_every_change(monkeypatch, format_name, row_length):
    monkeypatch.setattr(chunks, "_MAX_MEMBER_COUNT", 1_000)
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 2_048)
    monkeypatch.setattr(changes, "LARGE_VALUE_BYTES", 4_096)
    monkeypatch.setattr(tree_builder, "_MIN_PAGED_INPUT_BYTES", 0)
    monkeypatch.setattr(tree_builder, "_MAX_UNCOMPRESSED_COUNT", 0)
    monkeypatch.setattr(unified_diff, "_MAX_BLOCK_LENGTH", 500)
    monkeypatch.setattr(unified_diff, "_MAX_BUFFERED_BYTES", 50_000)
    render_export(create_value_pair([1], [2]), format_name)  # imports the renderer
    change_count = 20_000
    starts = range(0, change_count, row_length)
    before = [list(range(start, start + row_length)) for start in starts]
    pair = create_value_pair(before, [[-1 - number for number in row] for row in before])
    tracemalloc.start()
    try:
        assert sum(map(len, stream_export(pair, format_name))) > 10 * change_count
        assert tracemalloc.get_traced_memory()[1] < 140 * change_count
    finally:
        tracemalloc.stop()
