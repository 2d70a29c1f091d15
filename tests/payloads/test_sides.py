import json
import pickle
from dataclasses import replace

import pytest

from explorer.payloads.compact_text import MIN_COMPACTED_BYTES
from explorer.payloads.diff.changes import ChangeCounts
from explorer.payloads.diff.pairs import count_changes
from explorer.payloads.missing_reasons import MissingReason
from explorer.payloads.sides import PayloadPair, PayloadSide, SideState
from explorer.presentation.payload_notices import format_side_notice


def create_omitted_side(reason, **sizes):
    marker = {"__omitted": reason} | {f"__{name}": size for name, size in sizes.items()}
    return PayloadSide.from_stored("Output", json.dumps(marker), may_be_omitted=True)


@pytest.mark.parametrize(
    ("text", "state"),
    [
        (None, SideState.MISSING),
        ("null", SideState.RECORDED),
        (' {"t":"\\ud83d"} ', SideState.RECORDED),
        ('[{"__omitted":true}]', SideState.RECORDED),
        (' {"__omitted":null}', SideState.OMITTED),
        ("", SideState.TEXT),
        ('{"cut', SideState.TEXT),
    ],
)
def test_state_is_derived_from_stored_text(text, state):
    assert PayloadSide.from_stored("Output", text, may_be_omitted=True).state is state


def test_omitted_marker_is_data_outside_an_iteration():
    side = PayloadSide.from_stored("After", '{"__omitted":"too-large"}')
    assert (side.state, format_side_notice(side)) == (SideState.RECORDED, "")


@pytest.mark.parametrize(
    ("side", "expected_phrases"),
    [
        (
            create_omitted_side("too-large", bytes=48210, limit=16384),
            ["too large", "48,210", "16,384"],
        ),
        (
            create_omitted_side("budget-exhausted", bytes=90, limit=131072),
            ["earlier iterations", "whole loop"],
        ),
        (create_omitted_side("unserializable"), ["could not be written"]),
        (create_omitted_side(True, bytes="many"), ["no reason"]),
        (create_omitted_side("redacted"), ["redacted"]),
    ],
)
def test_omitted_notice_names_the_side_and_the_reason(side, expected_phrases):
    assert side.text is None
    assert all(
        phrase in format_side_notice(side) for phrase in ["Output omitted", *expected_phrases]
    )


def test_pair_is_picklable():
    pair = PayloadPair(
        PayloadSide.create_missing("Input", MissingReason.NOT_RUN),
        create_omitted_side("too-large"),
        node_name="Search",
    )
    assert pickle.loads(pickle.dumps(pair)) == pair
    assert format_side_notice(pair.before) == "Input not recorded. It has not run."


@pytest.mark.parametrize(
    ("character", "stored_type"), [("😀", bytes), ("\ud83d😀", str), ("a", str)]
)
def test_a_huge_text_is_stored_compactly_and_reads_back(character, stored_type):
    text = f'["{character}{"x" * (MIN_COMPACTED_BYTES // 4)}",1]'
    before, after = (PayloadSide.from_stored("", each) for each in (text, text.replace("1]", "2]")))
    assert type(before.stored_text) is stored_type
    assert (before.text == text, before.character_count) == (True, len(text))
    assert pickle.loads(pickle.dumps(before)) == replace(after, text=text) != after
    assert count_changes(PayloadPair(before, after)) == ChangeCounts(changed=1)


@pytest.mark.parametrize("character", ["a", "é"])
@pytest.mark.parametrize("length", [1, MIN_COMPACTED_BYTES])
def test_a_side_takes_its_text_as_utf8(character, length):
    text = f'"{character}{"x" * length}"'
    side = PayloadSide("", SideState.RECORDED, text.encode())
    assert (side.text == text, side.character_count) == (True, len(text))
