"""Truncates texts and lists, and states how much was omitted. Mask a text before truncating it."""

from collections.abc import Iterable
from dataclasses import replace

from explorer.common.text import escape_control_characters, format_count, format_single_line
from explorer.presentation.transcript_blocks import TranscriptBlock

_MAX_SECTION_COUNT = 8
_MAX_LABEL_LENGTH = 120


def truncate_text(text: str, max_length: int) -> str:
    """Returns up to `max_length` characters of `text`, escaped, and the count of the others."""
    text = escape_control_characters(text)
    if len(text) <= max_length:
        return text
    return f"{text[:max_length]}… [{format_count(len(text) - max_length, 'character')} left out]"


def truncate_chunks(chunks: Iterable[str], max_length: int) -> tuple[str, bool]:
    """Returns the lines of `chunks` within `max_length` characters, and whether more follow."""
    text = ""
    for chunk in chunks:
        text += chunk[: max_length + 1]
        if len(text) > max_length:
            line_end = text.rfind("\n", max_length // 2, max_length)
            return (text[:line_end] if line_end >= 0 else f"{text[:max_length]}…"), True
    return text.removesuffix("\n"), False


def truncate_block(block: TranscriptBlock, max_length: int) -> TranscriptBlock:
    """Returns `block` with about `max_length` characters in its sections, shared equally."""
    sections, notices = block.sections, block.notices[:2]
    omitted_count = len(block.notices[2:]) + len(sections[_MAX_SECTION_COUNT:])
    if omitted_count:
        notices.append(f"{format_count(omitted_count, 'more part')} left out.")
    if len(sections) > _MAX_SECTION_COUNT:
        sections = [*sections[: _MAX_SECTION_COUNT - 1], sections[-1]]  # an error is last
    section_length = max_length // max(len(sections), 1)
    return TranscriptBlock(
        format_single_line(block.title, _MAX_LABEL_LENGTH),
        [format_single_line(" · ".join(block.facts), 2 * _MAX_LABEL_LENGTH)] * bool(block.facts),
        [
            replace(
                section,
                title=format_single_line(section.title, _MAX_LABEL_LENGTH // 2),
                text=truncate_text(section.text, section_length),
            )
            for section in sections
        ],
        [format_single_line(notice, 2 * _MAX_LABEL_LENGTH) for notice in notices],
    )
