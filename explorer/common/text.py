"""Escapes and formats untrusted text for display."""

import re

# Controls other than tab and newline, direction overrides, and halves of surrogate pairs.
_UNSAFE_CHARACTERS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_ANSI_CODE = re.compile(r"\x1b\[[0-9;:]*[mK]")  # a color or style; K fills the line with the color
_JSON_ANSI_CODE = re.compile(r"(\\\\)|\\u001[bB]\[[0-9;:]*[mK]")  # group 1: an escaped backslash


def strip_ansi_codes(text: str) -> str:
    """Returns `text` without ANSI color codes. Other control sequences are kept."""
    return _ANSI_CODE.sub("", text)


def strip_ansi_codes_from_json(text: str) -> str:
    """Returns the JSON `text` without the escaped ANSI color codes in its strings."""
    return _JSON_ANSI_CODE.sub(r"\1", text) if "\\u001" in text else text


def escape_control_characters(text: str) -> str:
    """Returns `text` with JSON escapes for characters that affect a terminal or a layout."""
    if text.isprintable():
        return text
    return _UNSAFE_CHARACTERS.sub(
        lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n")
    )


def format_single_line(text: str, limit: int = 300) -> str:
    """Returns `text` escaped and on one line, truncated with an ellipsis at `limit` characters."""
    if len(text) <= limit and text.isprintable():
        return text
    prefix = escape_control_characters(text[:limit]).replace("\n", " ").replace("\t", " ")
    return prefix + "…" if len(text) > limit else prefix


def escape_surrogates(text: str) -> str:
    """Returns `text` with JSON escapes for lone surrogates, which UTF-8 cannot encode."""
    return text.encode(errors="backslashreplace").decode()


def escape_for_clipboard(text: str) -> str:
    """Escapes NUL, which truncates clipboard text, and lone surrogates in `text`."""
    return escape_surrogates(text).replace("\0", "\\u0000")


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Returns text such as "1,200 runs". `plural` defaults to `noun` with an "s"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
