"""Renders transcripts as plain text, Markdown and HTML, one entry per chunk.

Every stored text stays text: it cannot become HTML, an image or a link.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from textwrap import indent

from explorer.common.errors import ExplorerError
from explorer.common.text import escape_control_characters
from explorer.domain.transcript.entries import Transcript
from explorer.presentation.document import Section
from explorer.presentation.exports.markdown_syntax import (
    escape_inline,
    format_code_block,
    format_heading,
)
from explorer.presentation.exports.report import escape_single_line
from explorer.presentation.html_templates import load_template
from explorer.presentation.masking import Masker, format_masked_count
from explorer.presentation.transcript_blocks import (
    TranscriptBlock,
    build_entry_block,
    build_title_block,
)

NestedBlock = tuple[int, TranscriptBlock]  # a run's title has depth 0
_MAX_INDENT_DEPTH = 12
_PROSE_ROLES = ("user", "assistant")
_BLOCK_START_PATTERN = re.compile(r"^(?=[-#>+=\[|])")


def get_transcript_format(path: Path) -> str:
    """Returns the name of the format that has the extension of `path`."""
    if format_name := FORMAT_BY_EXTENSION.get(path.suffix.lower()):
        return format_name
    raise ExplorerError(f"The extension of {path} names no format. Use .md, .html, .txt or .json.")


def render_transcripts(
    transcripts: Iterable[Transcript], format_name: str, masker: Masker, *, utc: bool
) -> Iterator[str]:
    """Yields `transcripts` in chunks. `format_name` is "text", "markdown" or "html"."""

    def iterate_blocks() -> Iterator[NestedBlock]:
        for transcript in transcripts:
            yield 0, masker.mask_value(build_title_block(transcript, utc=utc))
            for entry in transcript.entries:
                block = build_entry_block(transcript.tree, entry, utc=utc)
                yield entry.item.depth + 1, masker.mask_value(block)
        if masker.masked_count and format_name != "text":
            yield 1, TranscriptBlock("Masking", notices=[format_masked_count(masker.masked_count)])

    return _RENDERERS[format_name](iterate_blocks())


def _render_text(blocks: Iterator[NestedBlock]) -> Iterator[str]:
    for index, (depth, block) in enumerate(blocks):
        lines = [escape_single_line(" · ".join([block.title, *block.facts]))]
        lines += [f"  Note: {escape_single_line(notice)}" for notice in block.notices]
        lines += map(_format_text_section, block.sections)
        margin = "    " * min(max(depth - 1, 0), _MAX_INDENT_DEPTH)
        yield "\n" * bool(index) + indent("\n".join(lines), margin) + "\n"


def _format_text_section(section: Section) -> str:
    title, text = escape_single_line(section.title), escape_control_characters(section.text)
    if title and "\n" not in text:
        return f"  {title}: {text}"
    # The prefix prevents a stored line from being read as a title.
    body = "\n".join(f"  │ {line}".rstrip() for line in text.split("\n"))
    return f"  {title}:\n{body}" if title else body


def _render_markdown(blocks: Iterator[NestedBlock]) -> Iterator[str]:
    for index, (depth, block) in enumerate(blocks):
        yield "\n" * bool(index) + format_markdown_block(block, min(depth + 1, 6))


def format_markdown_block(block: TranscriptBlock, heading_level: int) -> str:
    parts = [format_heading(heading_level, block.title)]
    if block.facts:
        parts.append(_escape_markdown_line(" · ".join(block.facts)) + "\n")
    parts += [f"**Note:** {escape_inline(notice)}\n" for notice in block.notices]
    for section in block.sections:
        if section.title:
            parts.append(f"**{escape_inline(section.title).strip()}**\n")
        parts.append(_format_markdown_section(section))
    return "\n".join(parts)


def _format_markdown_section(section: Section) -> str:
    text = escape_control_characters(section.text)
    if section.role not in _PROSE_ROLES or "\n  " in text:  # only a code block keeps indentation
        return format_code_block(text, "text")
    return "  \n".join(f"> {_escape_markdown_line(line)}" for line in text.split("\n")) + "\n"


def _escape_markdown_line(line: str) -> str:
    return _BLOCK_START_PATTERN.sub(r"\\", escape_inline(line.strip()))


def _render_html(blocks: Iterator[NestedBlock]) -> Iterator[str]:
    return load_template("transcript.html").generate(build_html_context(blocks))


def build_html_context(blocks: Iterator[NestedBlock]) -> dict[str, object]:
    """Returns the variables of transcript.html, and of a template that extends it."""
    return {"blocks": _add_closing_counts(blocks), "prose_roles": _PROSE_ROLES}


def _add_closing_counts(
    blocks: Iterator[NestedBlock],
) -> Iterator[tuple[int, int, TranscriptBlock | None]]:
    """Prefixes each block with the number of open elements that end before it."""
    open_depths: list[int] = []
    for depth, block in blocks:
        closing_count = 0
        while open_depths and open_depths[-1] >= depth:
            open_depths.pop()
            closing_count += 1
        open_depths.append(depth)
        yield closing_count, depth, block
    yield len(open_depths), 0, None


_RENDERERS: dict[str, Callable[[Iterator[NestedBlock]], Iterator[str]]] = {
    "text": _render_text,
    "markdown": _render_markdown,
    "html": _render_html,
}
FORMAT_BY_EXTENSION = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".txt": "text",
    ".json": "json",
}
