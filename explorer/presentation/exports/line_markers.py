"""Marks the invisible differences between the removed and added lines of a unified diff."""

import re

from explorer.presentation.invisible_characters import (
    compute_skeleton,
    mark_differences,
    mark_invisible_characters,
    mark_key,
    mark_trailing_whitespace,
)

_ESCAPE_PATTERN = re.compile(r"\\[\\nrt]")
_KEY_PATTERN = re.compile(r'"((?:[^"\\]++|\\.)*+)": ')
_WHITESPACE_BY_ESCAPE = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}
_ESCAPE_TABLE = str.maketrans({value: key for key, value in _WHITESPACE_BY_ESCAPE.items()})


def mark_changed_lines(
    old: list[str], new: list[str], *, is_json: bool
) -> tuple[list[str], list[str]]:
    """Returns `old` and `new` with markers. Lines that look equal are compared with each other."""
    if is_json and _are_differences_visible("".join(old), "".join(new)):
        return old, new
    split_line = _split_json_line if is_json else _split_text_line
    old_parts, new_parts = list(map(split_line, old)), list(map(split_line, new))
    old_contents, new_contents = ([part[1] for part in parts] for parts in (old_parts, new_parts))
    unpaired_indexes: dict[str, list[int]] = {}
    for old_index in reversed(range(len(old))):
        unpaired_indexes.setdefault(compute_skeleton(old_contents[old_index]), []).append(old_index)
    for new_index, content in enumerate(new_contents):
        if old_indexes := unpaired_indexes.get(compute_skeleton(content)):
            old_index = old_indexes.pop()
            old_contents[old_index], new_contents[new_index] = mark_differences(
                old_contents[old_index], content
            )
    finish_content = _finish_json_content if is_json else _finish_text_content
    old, new = (
        [
            prefix + finish_content(content) + suffix
            for (prefix, _, suffix), content in zip(parts, contents, strict=True)
        ]
        for parts, contents in ((old_parts, old_contents), (new_parts, new_contents))
    )
    return old, new


def _are_differences_visible(old: str, new: str) -> bool:
    """Returns True only if no line of the JSON texts `old` and `new` needs a marker."""
    text = old + new
    if not text.isascii() or "\\" in text or '" ' in text or ' ":' in text:
        return False
    if '"' not in text:
        return True
    old_lines = set(old.replace(" ", "").replace(",", "").split())
    new_lines = new.replace(" ", "").replace(",", "").split()
    return '"' not in "".join(old_lines.intersection(new_lines))


def _split_json_line(line: str) -> tuple[str, str, str]:
    """Returns the indentation, the content with its whitespace unescaped, and the ending."""
    start, end = len(line) - len(line.lstrip()), len(line.rstrip(",\n"))
    content = line[start:end]
    if "\\" in content:
        content = _ESCAPE_PATTERN.sub(
            lambda match: _WHITESPACE_BY_ESCAPE.get(match[0], match[0]), content
        )
    return line[:start], content, line[end:]


def _split_text_line(line: str) -> tuple[str, str, str]:
    content = line.removesuffix("\n")
    return "", content, line[len(content) :]


def _finish_json_content(content: str) -> str:
    if (key := _KEY_PATTERN.match(content)) and key[1] != key[1].strip():
        content = f'"{mark_key(key[1])}{content[key.end(1) :]}'
    marked_content = mark_invisible_characters(content)
    return marked_content if content.isprintable() else marked_content.translate(_ESCAPE_TABLE)


def _finish_text_content(content: str) -> str:
    return mark_trailing_whitespace(mark_invisible_characters(content))
