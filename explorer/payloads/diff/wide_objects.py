"""Compares two objects with very many keys, without building one huge dict for either."""

import re
from array import array
from collections.abc import Iterator
from contextlib import closing
from itertools import compress, filterfalse, islice
from operator import eq, not_

from msgspec import Raw

from explorer.common.errors import ExplorerError
from explorer.common.jobs import run_checkpoint
from explorer.payloads.chunks import ChunkedContainer, get_member_limit
from explorer.payloads.values import Fields, parse_json

_CHUNK_BYTES = 32_768
_MAX_CUT_ATTEMPTS = 8  # a key of the old object can be absent from the new one
_SEPARATOR_PATTERN = re.compile(rb',\s*"[^"\\]{1,200}"\s*:')


def select_differing_fields(before: Raw, after: Raw) -> tuple[Fields, Fields] | None:
    """Returns fields of the objects `before` and `after` that include all those that differ.

    Returns None if they are not large objects, cannot be compared in chunks, or differ in more
    fields than may be in memory.
    """
    if len(before) < 8 * _CHUNK_BYTES:
        return None
    old_text, new_text = memoryview(before), memoryview(after)
    if not old_text[0] == new_text[0] == ord("{"):
        return None
    old_fields: Fields = {}
    new_fields: Fields = {}
    equal_key_hashes = array("q")
    for chunks in _split_at_common_keys(old_text[1:-1], new_text[1:-1]):
        run_checkpoint()
        if chunks is None or max(len(old_fields), len(new_fields)) > get_member_limit(before):
            return None
        try:
            old, new = (parse_json(b"{" + chunk + b"}", Fields) for chunk in chunks)
        except ExplorerError:  # the cut is inside a string or a nested value
            return None
        mask = list(map(eq, old.values(), map(new.get, old)))
        equal_keys = set(compress(old, mask))
        equal_key_hashes.extend(map(hash, equal_keys))
        old_fields.update(compress(old.items(), map(not_, mask)))
        new_fields.update((key, new[key]) for key in filterfalse(equal_keys.__contains__, new))
    differing_key_hashes = set(map(hash, (*old_fields, *new_fields)))
    # If an object repeats a key, only a complete parse tells which value is the last.
    return (old_fields, new_fields) if differing_key_hashes.isdisjoint(equal_key_hashes) else None


def join_fields(*objects: ChunkedContainer) -> Iterator[tuple[str, Raw | None, Raw | None]]:
    """Yields each key whose text differs in one or two `objects`, with its value in each.

    Keys are in order of first occurrence. SQLite holds them in a sixth of the memory of two dicts.
    """
    import sqlite3  # few payloads need it

    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        connection.execute("CREATE TABLE fields (key BLOB UNIQUE, old BLOB, new BLOB)")
        for column, container in zip(("old", "new"), objects, strict=False):
            for chunk in container.iterate_chunks():
                connection.executemany(
                    f"INSERT INTO fields (key, {column}) VALUES (?1, ?2) "
                    f"ON CONFLICT (key) DO UPDATE SET {column} = ?2",
                    ((key.encode(errors="surrogatepass"), raw) for key, raw in chunk.items()),
                )
        query = "SELECT key, old, new FROM fields WHERE old IS NOT new ORDER BY rowid"
        for key, old, new in connection.execute(query):
            yield key.decode(errors="surrogatepass"), old and Raw(old), new and Raw(new)


def _split_at_common_keys(
    old: memoryview, new: memoryview
) -> Iterator[tuple[memoryview, memoryview] | None]:
    """Yields corresponding chunks of the members `old` and `new`, or None if it finds no cut."""
    while len(old) > 2 * _CHUNK_BYTES:
        window = bytes(new[: 2 * _CHUNK_BYTES])
        separators = _SEPARATOR_PATTERN.finditer(old, _CHUNK_BYTES, 2 * _CHUNK_BYTES)
        cuts = ((each.start(), window.find(each[0])) for each in separators)
        cut = next((each for each in islice(cuts, _MAX_CUT_ATTEMPTS) if each[1] > 0), None)
        if cut is None:
            yield None
            return
        yield old[: cut[0]], new[: cut[1]]
        old, new = old[cut[0] + 1 :], new[cut[1] + 1 :]
    yield old, new
