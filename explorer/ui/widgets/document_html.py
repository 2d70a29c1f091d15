"""Builds the HTML of a document's preview. All stored text is escaped, so none becomes markup."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from PySide6.QtGui import QFontMetrics

from explorer.common.text import escape_control_characters, format_count, format_single_line
from explorer.presentation.document import Document, Fields, Section
from explorer.presentation.folding import FOLD_MARKER, FoldableText, TextFragment
from explorer.ui import theme

SECTION_ROLE_COLORS = {
    "error": "bad",
    "failure": "bad",
    "user": "accent",
    "input": "accent",
    "assistant": "good",
    "result": "good",
    "output": "good",
    "tool": "warning",
    "warning": "warning",
}
_EXCERPT_CHARACTERS, _EXCERPT_LINES = 1200, 30
_HEAD_SECTION_COUNT, _TAIL_SECTION_COUNT = 8, 16  # sections kept in a long preview
_MAX_FIELD_COLUMN_COUNT = 3
_LABEL_PADDING, _VALUE_PADDING = 12, 24


class SectionExcerpt(NamedTuple):
    fragments: list[TextFragment]
    is_truncated: bool


def build_excerpts(texts: Sequence[FoldableText]) -> dict[int, SectionExcerpt]:
    """Returns the excerpts of the sections that the preview displays, by index in `texts`."""
    excerpts = {}
    for index, text in enumerate(texts):
        if not _HEAD_SECTION_COUNT <= index < len(texts) - _TAIL_SECTION_COUNT:
            fragments, end = text.read_fragments(0, _EXCERPT_CHARACTERS)
            is_truncated = end < len(text.text) or len(fragments) > _EXCERPT_LINES
            excerpts[index] = SectionExcerpt(fragments[:_EXCERPT_LINES], is_truncated)
    return excerpts


def count_field_columns(fields: Fields, metrics: QFontMetrics, width: int) -> int:
    """Returns the most columns in which `fields` fit in `width` pixels unwrapped, at least 1."""
    text_widths = [
        [metrics.horizontalAdvance(format_single_line(text, 400)) for text in field]
        for field in fields
    ]
    for column_count in range(min(_MAX_FIELD_COLUMN_COUNT, len(fields)), 1, -1):
        row_count = -(-len(fields) // column_count)
        columns = (
            text_widths[start : start + row_count] for start in range(0, len(fields), row_count)
        )
        text_width = sum(sum(map(max, zip(*column, strict=True))) for column in columns)
        if text_width + column_count * (_LABEL_PADDING + _VALUE_PADDING + 8) <= width:
            return column_count
    return 1


def build_preview_html(
    document: Document, excerpts: dict[int, SectionExcerpt], field_column_count: int
) -> str:
    """Each excerpt is a table, after all others. A link is `#INDEX`, or `#INDEX:OFFSET` to fold."""
    blocks = [_build_box_html(_escape_html(notice), "warning") for notice in document.notices]
    blocks.append(_build_fields_html(document.fields, field_column_count))
    for index, section in enumerate(document.sections):
        if index in excerpts:
            blocks.append(_build_section_html(index, section, excerpts[index]))
        elif index - 1 in excerpts:
            hidden_count = format_count(len(document.sections) - len(excerpts), "more part")
            blocks.append(f'<p><a href="#{index}">{hidden_count}, each in the list</a></p>')
    return "".join(blocks)


def _build_fields_html(fields: Fields, column_count: int) -> str:
    muted_color = theme.get_color("muted").name()
    cells = [
        f'<td style="color: {muted_color}; padding: 1px {_LABEL_PADDING}px 2px 0; '
        f'white-space: pre">{_escape_html(label)}</td>'
        f'<td style="padding: 1px {_VALUE_PADDING * (column_count > 1)}px 2px 0">'
        f"{_escape_html(format_single_line(value, 400))}</td>"
        for label, value in fields
    ]
    row_count = -(-len(cells) // column_count)
    rows = (f"<tr>{''.join(cells[index::row_count])}</tr>" for index in range(row_count))
    return f"<table>{''.join(rows)}</table>"


def _build_section_html(index: int, section: Section, excerpt: SectionExcerpt) -> str:
    role = SECTION_ROLE_COLORS.get(section.role, "muted")
    font = theme.get_monospace_font()
    families = ", ".join(f"'{family}'" for family in font.families())
    style = f"white-space: pre-wrap; font-family: {families}; font-size: {font.pointSizeF()}pt"
    lines = "".join(_build_fragment_html(index, fragment) for fragment in excerpt.fragments)
    body = f'<div style="{style}">{lines.rstrip()}</div>'
    if excerpt.is_truncated:
        body += f'<div><a href="#{index}">Show all {len(section.text):,} characters</a></div>'
    heading_style = f"color: {theme.get_color(role).name()}; font-weight: 600; margin: 10px 0 3px 0"
    title = _escape_html(format_single_line(section.title))
    return f'<p style="{heading_style}">{title}</p>{_build_box_html(body, role, 0.07)}'


def _build_fragment_html(section_index: int, fragment: TextFragment) -> str:
    """Returns `fragment` with its opening bracket, if it folds, as a link."""
    if not fragment.is_foldable:
        return _escape_html(fragment.text)
    suffix, action = (FOLD_MARKER, "Unfold") if fragment.is_folded else ("\n", "Fold")
    line = fragment.text.removesuffix(suffix)
    style = f"text-decoration: none; background-color: {theme.get_tint_color('accent', 0.2).name()}"
    link = f'<a href="#{section_index}:{fragment.offset}" title="{action}" style="{style}">'
    label = line[-1] + (suffix if fragment.is_folded else "")
    return f"{_escape_html(line[:-1])}{link}{label}</a>" + suffix * (not fragment.is_folded)


def _build_box_html(html: str, role: str, strength: float = 0.13) -> str:
    background_color = theme.get_tint_color(role, strength).name()
    return (
        f'<table width="100%" cellspacing="0" cellpadding="7" style="margin-bottom: 4px">'
        f'<tr><td bgcolor="{background_color}">{html}</td></tr></table>'
    )


def _escape_html(text: str) -> str:
    return escape(escape_control_characters(text))
