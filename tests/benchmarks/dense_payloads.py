"""Generates pairs of JSON texts in which nearly everything differs."""

import random
from itertools import count

from tests.benchmarks.diffs import generate_records, serialize_compact_json

_WORDS = [f"{stem}{ending}" for stem in "abcdefghijklmnop" for ending in ("ar", "ing", "ed", "")]


def generate_dense_pair(name, size):
    """Returns the (before, after) texts of the shape `name`, each of about `size` characters."""
    return DENSE_SHAPES[name](size, random.Random(0))


def _join_members(size, create_member, brackets="[]"):
    """Returns (before, after) from `create_member(index, side)`, which returns JSON text."""
    sample_size = sum(len(create_member(index, 0)) + 1 for index in range(100_000, 100_020))
    indexes = range(max(2, 20 * size // sample_size))
    return [
        brackets[0] + ",".join(create_member(index, side) for index in indexes) + brackets[1]
        for side in (0, 1)
    ]


def _create_digits(length, rng):
    return f"[{','.join(rng.choices('0123456789', k=length))}]"


def _edit_records(edit_fields):
    def generate(size, _):
        records = generate_records(size // 295)
        edited_records = [record | edit_fields(record) for record in records]
        return [serialize_compact_json(side) for side in (records, edited_records)]

    return generate


def _edit_five_fields(record):
    return {
        "score": record["score"] + 1,
        "active": not record["active"],
        "title": f"{record['title']} 2",
        "summary": f"Now {record['summary']}",
        "owner": record["owner"] | {"name": "Nobody"},
    }


def _generate_object_tree(size, _):
    def build_value(leaf_count, side):
        if leaf_count < 2:
            return str(side)
        value = build_value(leaf_count / 10, side) if leaf_count >= 10 else str(side)
        keys = "abcdefghij"[: 10 if leaf_count >= 10 else round(leaf_count)]
        return "{" + ",".join(f'"{key}":{value}' for key in keys) + "}"

    return [build_value(size / 8, side) for side in (0, 1)]


def _generate_lines(size, rng):
    lines = [" ".join(rng.choices(_WORDS, k=10)) for _ in range(size // 42)]
    return [
        serialize_compact_json({"text": "".join(f"{line} {word}\n" for line in lines)})
        for word in ("old", "new")
    ]


def _generate_shifted_records(size, _):
    return _join_members(size, lambda index, side: f'{{"id":{index + side},"v":{side}}}')


def _generate_renamed_keys(size, _):
    keys = count(1_000_000)
    return _join_members(size, lambda *_: f'"{next(keys)}":1', "{}")


DENSE_SHAPES = {
    "one field of every record": _edit_records(lambda record: {"score": record["score"] + 1}),
    "five fields of every record": _edit_records(_edit_five_fields),
    "every field of small records": lambda size, _: _join_members(
        size, lambda _, side: "{" + ",".join(f'"{key}":{side}' for key in "abcde") + "}"
    ),
    "small records, shifted by one": _generate_shifted_records,
    "fractions": lambda size, rng: _join_members(size, lambda *_: f"{rng.random() * 99:.3f}"),
    "digits": lambda size, rng: [_create_digits(size // 2, rng) for _ in range(2)],
    "short strings": lambda size, rng: _join_members(
        size, lambda *_: f'"{rng.getrandbits(24):06x}"'
    ),
    "lists of ten digits": lambda size, rng: _join_members(
        size, lambda *_: _create_digits(10, rng)
    ),
    "lists of 2,000 digits": lambda size, rng: _join_members(
        size, lambda *_: _create_digits(2_000, rng)
    ),
    "one wide object": lambda size, _: _join_members(
        size, lambda index, side: f'"{index:06x}":{side}', "{}"
    ),
    "one wide object, all keys renamed": _generate_renamed_keys,
    "a tree of small objects": _generate_object_tree,
    "every digit added": lambda size, rng: ["[]", _create_digits(size // 2, rng)],
    "every digit removed": lambda size, rng: [_create_digits(size // 2, rng), "[]"],
    "digits added as one value": lambda size, rng: [
        "{}",
        f'{{"digits":{_create_digits(size // 2, rng)}}}',
    ],
    "every line of a string": _generate_lines,
}
