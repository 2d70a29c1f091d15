"""Replaces the characters that make different strings look equal with markers like `<U+00A0>`."""

import re
import unicodedata

from explorer.payloads.diff import alignment
from explorer.payloads.diff.texts import HighlightedText

# Blank or zero-width, apart from those that `escape_control_characters` always escapes.
_BLANKS = (
    "\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180e\u2000-\u200b\u200e\u200f\u202f"
    "\u205f-\u2065\u206a-\u206f\u2800\u3164\ufeff\uffa0\ufff9-\ufffb"
)
# Also invisible, but ordinary within emoji and many scripts.
_MODIFIERS = "\u180b-\u180d\u200c\u200d\u3000\ufe00-\ufe0f\U000e0000-\U000e01ef"
_DIACRITICS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"
_HOMOGLYPH_NAMES = {
    "CYRILLIC SMALL LETTER": (
        "A=a,IE=e,O=o,ER=p,ES=c,U=y,HA=x,DZE=s,JE=j,BYELORUSSIAN-UKRAINIAN I=i"
    ),
    "CYRILLIC CAPITAL LETTER": "A=A,VE=B,IE=E,KA=K,EM=M,EN=H,O=O,ER=P,ES=C,TE=T,HA=X,DZE=S,JE=J",
    "GREEK SMALL LETTER": "OMICRON=o",
    "GREEK CAPITAL LETTER": (
        "ALPHA=A,BETA=B,EPSILON=E,ZETA=Z,ETA=H,IOTA=I,KAPPA=K,MU=M,NU=N,OMICRON=O,RHO=P,TAU=T,CHI=X"
    ),
}
_LATIN_BY_HOMOGLYPH = {
    unicodedata.lookup(f"{prefix} {entry[:-2]}"): entry[-1]
    for prefix, entries in _HOMOGLYPH_NAMES.items()
    for entry in entries.split(",")
}
_HOMOGLYPHS = "".join(_LATIN_BY_HOMOGLYPH)
_SKELETON_TABLE = str.maketrans(
    _LATIN_BY_HOMOGLYPH | dict.fromkeys("\u2010\u2012\u2013\u2212", "-")
)
_IGNORED_PATTERN = re.compile(f"[\\s{_BLANKS}{_MODIFIERS}{_DIACRITICS}]")
_INVISIBLE_PATTERN = re.compile(
    f"[{_BLANKS}{_DIACRITICS}]"
    f"|(?<![^\0-\x7f])[{_MODIFIERS}]+(?!\u20e3)"
    f"|(?<=[A-Za-z])[{_HOMOGLYPHS}]+|[{_HOMOGLYPHS}]+(?=[A-Za-z])"
)
_NON_GRAPHIC_PATTERN = re.compile("[^!-~]+")
_ASCII_WHITESPACE = bytes(code for code in range(128) if chr(code).isspace())
_WHITESPACE = " \t\r\n"


def compute_skeleton(text: str) -> str:
    """Returns a string that is equal for texts that can look equal."""
    if text.isascii():
        return text.encode().translate(None, _ASCII_WHITESPACE).decode()
    normalized = unicodedata.normalize("NFKC", text)
    return _IGNORED_PATTERN.sub("", normalized).translate(_SKELETON_TABLE)


def mark_invisible_characters(text: str) -> str:
    """Marks what is invisible in `text`, which has no counterpart to be compared with."""
    return text if text.isascii() else _INVISIBLE_PATTERN.sub(_format_match, text)


def mark_trailing_whitespace(text: str) -> str:
    content = text.rstrip(_WHITESPACE)
    return content + _format_markers(text[len(content) :])


def mark_key(key: str) -> str:
    """Also marks whitespace at both ends of `key`, since keys are displayed without quotes."""
    content = key.lstrip(_WHITESPACE)
    leading_markers = _format_markers(key[: len(key) - len(content)])
    return leading_markers + mark_trailing_whitespace(mark_invisible_characters(content))


def mark_pointer(pointer: str) -> str:
    if pointer.isascii() and pointer.isprintable() and " " not in pointer:
        return pointer
    return "/".join(map(mark_key, pointer.split("/")))


def mark_differences(old: str, new: str) -> tuple[str, str]:
    """Marks each character that differs if `old` and `new` look equal, else the invisible ones."""
    if compute_skeleton(old) != compute_skeleton(new):
        return mark_invisible_characters(old), mark_invisible_characters(new)
    diff_ranges = list(alignment.find_diff_ranges(old, new))
    return (
        _mark_spans(old, [diff_range[:2] for diff_range in diff_ranges]),
        _mark_spans(new, [diff_range[2:] for diff_range in diff_ranges]),
    )


def mark_highlighted_differences(
    old: HighlightedText, new: HighlightedText
) -> tuple[HighlightedText, HighlightedText]:
    """Applies `mark_differences` to each pair of highlighted segments of `old` and `new`."""
    old_segments, new_segments = [], []
    for (old_text, is_changed), (new_text, _) in zip(old, new, strict=True):
        if is_changed:
            old_text, new_text = mark_differences(old_text, new_text)
        old_segments.append((old_text, is_changed))
        new_segments.append((new_text, is_changed))
    return tuple(old_segments), tuple(new_segments)


def _mark_spans(text: str, spans: list[tuple[int, int]]) -> str:
    parts: list[str] = []
    offset = 0
    for start, end in spans:
        parts += text[offset:start], _NON_GRAPHIC_PATTERN.sub(_format_match, text[start:end])
        offset = end
    return "".join(parts) + text[offset:]


def _format_match(match: re.Match[str]) -> str:
    return _format_markers(match[0])


def _format_markers(characters: str) -> str:
    return "".join(f"<U+{ord(character):04X}>" for character in characters)
