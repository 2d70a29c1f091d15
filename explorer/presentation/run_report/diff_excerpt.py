"""The start of a node's diff, as the text export prints it."""

from typing import NamedTuple

from explorer.common.errors import LimitExceededError
from explorer.common.text import format_single_line
from explorer.payloads.sides import PayloadPair, SideState
from explorer.presentation.exports.report import build_report, stream_full_value
from explorer.presentation.exports.text_formats import stream_diff
from explorer.presentation.run_report.truncation import truncate_chunks

_MAX_NOTICE_COUNT, _MAX_NOTICE_LENGTH = 6, 400


class CodeBlock(NamedTuple):
    title: str  # empty for the diff itself
    language: str  # diff, json or text
    text: str


class DiffExcerpt(NamedTuple):
    summary: str  # such as "2 changed"
    notices: list[str]
    blocks: list[CodeBlock]


def build_diff_excerpt(pair: PayloadPair, max_length: int) -> DiffExcerpt:
    """Returns at most `max_length` characters of the diff of `pair`, which is already masked."""
    try:
        report = build_report(pair)
    except LimitExceededError as error:
        return DiffExcerpt("Unknown", [format_single_line(str(error), _MAX_NOTICE_LENGTH)], [])
    side_notices = [section.notice for section in report.sections if section.notice]
    notices = [
        format_single_line(notice.format_line(), _MAX_NOTICE_LENGTH)
        for notice in [*side_notices, *report.notices][:_MAX_NOTICE_COUNT]
    ]
    sources = [("", "diff", stream_diff(pair, report))] if report.has_changes else []
    sources += [
        (
            format_single_line(side.label),
            "json" if side.state is SideState.RECORDED else "text",
            stream_full_value(side),
        )
        for side, _ in report.sections
        if side.text is not None
    ]
    blocks, is_truncated = [], False
    for title, language, chunks in sources:
        text, has_more = truncate_chunks(chunks, max_length // len(sources))
        blocks.append(CodeBlock(title, language, text))
        is_truncated |= has_more
    if is_truncated:
        notices.append("Only the start is shown. The diff command exports all of it.")
    return DiffExcerpt(dict(report.header_fields)["Changes"], notices, blocks)
