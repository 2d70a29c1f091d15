"""The unified diff of a pair. For JSON, the lines come from the change tree, not an alignment."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from msgspec import Raw, Struct

from explorer.common.text import escape_control_characters
from explorer.payloads.diff import alignment, texts
from explorer.payloads.diff.changes import Change, ChangeKind, PagedChanges
from explorer.payloads.diff.children import iterate_members
from explorer.payloads.values import (
    decode_raw,
    dump_json,
    is_container,
    reformat_json,
    stream_indented_json,
)
from explorer.presentation.exports.line_markers import mark_changed_lines

_CONTEXT_LINES = 3
_MAX_BLOCK_LENGTH = 10_000  # lines or members; a longer change alternates between - and + lines
_MAX_LISTED_MEMBER_COUNT = 100_000  # more members are read twice
_MAX_BUFFERED_BYTES = 4_000_000  # of a hunk, which must be complete before its header is known
_CHUNK_BYTES = 8_192
_INDENT = "  "
_is_empty_container = re.compile(rb"[\[{]\s*[\]}]").fullmatch
_ADDED, _REMOVED, _INSIDE = ChangeKind.ADDED, ChangeKind.REMOVED, ChangeKind.INSIDE
_UNEDITED_KINDS = (ChangeKind.SAME, ChangeKind.MOVED)


class _Block(Struct, gc=False):
    """Consecutive lines, with their endings. If they are unchanged, `old` is `new`."""

    old: list[str]
    new: list[str]


class _Commas(NamedTuple):
    """The comma, or the empty string, that follows a member on each side."""

    old: str = ""
    new: str = ""


_COMMAS = [[_Commas(old, new) for new in ("", ",")] for old in ("", ",")]


def stream_json_hunks(root: Change) -> Iterator[str]:
    """Yields the hunks for the indented JSON of `root`, with moved items at their destination."""
    return _format_hunks(_iterate_json_blocks(root), is_json=True)


def stream_text_hunks(before: str, after: str) -> Iterator[str]:
    for chunk in _format_hunks(_iterate_text_blocks(before, after), is_json=False):
        yield escape_control_characters(chunk.replace("\r", "\\u000d"))


def _iterate_text_blocks(before: str, after: str) -> Iterator[_Block]:
    old, new = texts.split_lines(before), texts.split_lines(after)
    old_index = 0
    for old_start, old_end, new_start, new_end in alignment.find_diff_ranges(old, new):
        yield _create_context(old[old_index:old_start])
        yield _Block(old[old_start:old_end], new[new_start:new_end])
        old_index = old_end
    yield _create_context(old[old_index:])


def _iterate_json_blocks(root: Change) -> Iterator[_Block]:
    if not _is_expanded(root):
        yield from _create_replacement_blocks(root, "", "", _Commas())
        return
    # An explicit stack: nested generators would pass each block through every level.
    stack = [_iterate_container(root, "", "", _Commas())]
    while stack:
        for element in stack[-1]:
            if not isinstance(element, _Block):
                stack.append(element)
                break
            yield element
        else:
            stack.pop()


def _iterate_container(
    change: Change, indent: str, label: str, commas: _Commas
) -> "_ContainerIterator":
    """Yields the blocks of `change`, and an iterator for each container with changes in it."""
    members, last_old_index, last_new_index = _scan_members(change)
    opener, closer = "{}" if memoryview(change.before or b"")[0] == ord("{") else "[]"
    yield _create_context([f"{indent}{label}{opener}\n"])
    member_indent = indent + _INDENT
    unedited_members: list[Change] = []
    for index, member in enumerate(members):
        is_unedited = member.kind in _UNEDITED_KINDS
        if unedited_members and (not is_unedited or len(unedited_members) == _MAX_BLOCK_LENGTH):
            run_commas = _COMMAS[index <= last_old_index][index <= last_new_index]
            yield from _create_unedited_blocks(unedited_members, indent, run_commas)
            unedited_members = []
        if is_unedited:
            unedited_members.append(member)
            continue
        member_commas = _COMMAS[index < last_old_index][index < last_new_index]
        member_label = _format_label(member.new_key)
        if _is_expanded(member):
            yield _iterate_container(member, member_indent, member_label, member_commas)
        else:
            yield from _create_replacement_blocks(
                member, member_indent, member_label, member_commas
            )
    if unedited_members:
        yield from _create_unedited_blocks(unedited_members, indent, _Commas())
    yield _create_last_line(indent + closer, commas)


def _scan_members(change: Change) -> tuple[Iterable[Change], int, int]:
    """Returns the members of `change`, and the index of the last one on each side, or -1."""
    remaining_members = _iterate_displayed_members(change)
    max_count = 0 if type(change.children) is PagedChanges else _MAX_LISTED_MEMBER_COUNT
    members = list(islice(remaining_members, max_count))
    last_old_index = last_new_index = index = -1
    for index, member in enumerate(chain(members, remaining_members)):
        if member.kind is not _ADDED:
            last_old_index = index
        if member.kind is not _REMOVED:
            last_new_index = index
    is_complete = index < len(members)
    all_members = members if is_complete else _iterate_displayed_members(change)
    return all_members, last_old_index, last_new_index


def _iterate_displayed_members(change: Change) -> Iterator[Change]:
    """An ignored difference is displayed as it is in before, on both sides."""
    members = iterate_members(change)
    return (each for each in members if each.before is not None or each.kind is _ADDED)


_ContainerIterator = Iterator["_Block | _ContainerIterator"]


def _is_expanded(change: Change) -> bool:
    """Returns whether `change` has lines in common. An empty container has one line only."""
    return change.kind is _INSIDE and not (
        _is_empty_container(change.before or b"") or _is_empty_container(change.after or b"")
    )


def _create_unedited_blocks(
    members: list[Change], indent: str, commas: _Commas
) -> tuple[_Block, ...]:
    first = members[0]
    if len(members) == 1 and first.before and not is_container(first.before):
        line = _format_scalar(first.before, indent + _INDENT, _format_label(first.new_key))
        return (_create_last_line(line, commas),)
    values = [member.before for member in members]
    keys = [member.new_key for member in members]
    container = dict(zip(keys, values, strict=True)) if isinstance(keys[0], str) else values
    *lines, last_line = reformat_json(dump_json(container), len(_INDENT)).split("\n")[1:-1]
    # Only the lines near a change are displayed, so the others need no indentation.
    for index in {*range(len(lines))[:_CONTEXT_LINES], *range(len(lines))[-_CONTEXT_LINES:]}:
        lines[index] = f"{indent}{lines[index]}\n"
    return _create_context(lines), _create_last_line(indent + last_line, commas)


def _create_replacement_blocks(
    change: Change, indent: str, label: str, commas: _Commas
) -> Iterable[_Block]:
    """Returns the blocks that remove the old value of `change` and add its new value."""
    old = _split_value(change.before, indent, label, commas.old)
    new = _split_value(change.after, indent, label, commas.new)
    if isinstance(old, list) and isinstance(new, list):
        return (_Block(old, new),)
    old_chunks, new_chunks = ([side] if isinstance(side, list) else side for side in (old, new))
    return chain(
        (_Block(lines, []) for lines in old_chunks), (_Block([], lines) for lines in new_chunks)
    )


def _split_value(
    raw: Raw | None, indent: str, label: str, comma: str
) -> list[str] | Iterator[list[str]]:
    """Returns the lines of `raw`, which for a container are produced in chunks."""
    if raw is None:
        return []
    if not is_container(raw):
        return [f"{_format_scalar(raw, indent, label)}{comma}\n"]
    return _split_container(raw, indent, label, comma)


def _split_container(raw: Raw, indent: str, label: str, comma: str) -> Iterator[list[str]]:
    # Escaped before it is indented, since indentation can outweigh a deep value.
    for chunk in stream_indented_json(dump_json(raw)):
        text = label + chunk if chunk.endswith("\n") else f"{label}{chunk}{comma}\n"
        yield [f"{indent}{line}\n" for line in text[:-1].split("\n")]
        label = ""


def _format_scalar(raw: Raw, indent: str, label: str) -> str:
    return f"{indent}{label}{escape_control_characters(decode_raw(raw))}"


def _format_label(key: str | int) -> str:
    if isinstance(key, int):
        return ""
    is_plain = key.isprintable() and '"' not in key and "\\" not in key
    return f'"{key}": ' if is_plain else f"{dump_json(key)}: "


def _create_last_line(line: str, commas: _Commas) -> _Block:
    old = [f"{line}{commas.old}\n"]
    return _Block(old, old if commas.old == commas.new else [f"{line}{commas.new}\n"])


def _create_context(lines: list[str]) -> _Block:
    return _Block(lines, lines)


def _merge_blocks(
    blocks: Iterable[_Block],
) -> Iterator[tuple[list[str], int, list[str], list[str]]]:
    """Yields each run of changed lines, after the unchanged lines that precede it and their count.

    The middle of the unchanged lines is left out. The last run can be empty.
    """
    context: list[str] = []
    context_length = 0
    old: list[str] = []
    new: list[str] = []
    for block in blocks:
        old_lines, new_lines = block.old, block.new
        is_context = old_lines is new_lines
        if (old or new) and old_lines if is_context else len(old) + len(new) > _MAX_BLOCK_LENGTH:
            yield context, context_length, old, new
            context, context_length, old, new = [], 0, [], []
        if is_context:
            context += old_lines
            context_length += len(old_lines)
            del context[_CONTEXT_LINES:-_CONTEXT_LINES]
        else:
            old += old_lines
            new += new_lines
    yield context, context_length, old, new


def _format_hunks(blocks: Iterable[_Block], *, is_json: bool) -> Iterator[str]:
    old_start = new_start = old_end = new_end = 0
    is_in_hunk = False
    with SpooledTemporaryFile(_MAX_BUFFERED_BYTES) as hunk:

        def finish_hunk(trailing_lines: list[str]) -> Iterator[str]:
            old_range = _format_line_range(old_start, old_end + len(trailing_lines))
            new_range = _format_line_range(new_start, new_end + len(trailing_lines))
            yield f"@@ -{old_range} +{new_range} @@\n"
            hunk.seek(0)
            while lines := hunk.readlines(_CHUNK_BYTES):
                yield b"".join(lines).decode(errors="surrogatepass")
            yield _prefix_lines(" ", trailing_lines)
            hunk.seek(0)
            hunk.truncate()

        for context, context_length, old, new in _merge_blocks(blocks):
            if is_in_hunk and (context_length > 2 * _CONTEXT_LINES or not (old or new)):
                yield from finish_hunk(context[:_CONTEXT_LINES])
                is_in_hunk = False
            if not (old or new):
                return
            old_end, new_end = old_end + context_length, new_end + context_length
            if not is_in_hunk:
                context, is_in_hunk = context[-_CONTEXT_LINES:], True
                old_start, new_start = old_end - len(context), new_end - len(context)
            old, new = mark_changed_lines(old, new, is_json=is_json)
            text = _prefix_lines(" ", context) + _prefix_lines("-", old) + _prefix_lines("+", new)
            hunk.write(text.encode(errors="surrogatepass"))
            old_end, new_end = old_end + len(old), new_end + len(new)
        yield from finish_hunk([])


def _format_line_range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _prefix_lines(sign: str, lines: list[str]) -> str:
    if not lines:
        return ""
    text = sign + sign.join(lines)
    return text if text.endswith("\n") else f"{text}\n\\ No newline at end of file\n"
