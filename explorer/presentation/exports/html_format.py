"""The HTML format: one self-contained page without scripts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Raw

from explorer.payloads.diff.changes import ChangeKind, flatten_changes
from explorer.payloads.diff.texts import WordDiff
from explorer.payloads.sides import PayloadPair
from explorer.payloads.values import (
    decode_raw,
    is_container,
    is_string,
    parse_json,
    stream_indented_json,
)
from explorer.presentation.exports.report import (
    DiffReport,
    build_report,
    escape_single_line,
    format_item_preview,
    format_path,
    stream_full_value,
)
from explorer.presentation.html_templates import load_template
from explorer.presentation.invisible_characters import (
    mark_differences,
    mark_invisible_characters,
)
from explorer.presentation.outline_labels import format_move

_FRAGMENTS_PER_CHUNK = 200

_Cell = Iterable[tuple[str, bool]]  # like `HighlightedText`, but can be lazy; false if absent


class _Row(NamedTuple):
    path: str
    description: str
    before: _Cell = ()
    after: _Cell = ()
    moved_item_preview: str = ""


def render_html(pair: PayloadPair) -> Iterator[str]:
    report = build_report(pair)
    stream = load_template("export.html").stream(
        title=escape_single_line(pair.node_name or "Diff"),
        report=report,
        sides=pair.sides,
        rows=_build_rows(pair, report),
        stream_full_value=stream_full_value,
    )
    stream.enable_buffering(_FRAGMENTS_PER_CHUNK)
    return stream


def _build_rows(pair: PayloadPair, report: DiffReport) -> Iterator[_Row]:
    if not report.root:
        cells = _highlight_strings(pair.before.text or "", pair.after.text or "")
        yield _Row("", ChangeKind.CHANGED, *cells)
        return
    for pointer, change in flatten_changes(report.root):
        if change.is_moved:
            move = format_move(change.old_key, change.new_key)
            yield _Row(format_path(pointer), move, moved_item_preview=format_item_preview(change))
        else:
            yield _Row(
                format_path(pointer), change.kind, *_build_cells(change.before, change.after)
            )


def _build_cells(before: Raw | None, after: Raw | None) -> tuple[_Cell, _Cell]:
    if before is None or after is None:
        return _build_cell(before, is_replaced=False), _build_cell(after, is_replaced=False)
    if is_string(before) and is_string(after):
        return _highlight_strings(f'"{parse_json(before)}"', f'"{parse_json(after)}"')
    return _build_cell(before, is_replaced=True), _build_cell(after, is_replaced=True)


def _build_cell(raw: Raw | None, *, is_replaced: bool) -> _Cell:
    if raw is None:
        return ()
    if is_container(raw):
        chunks = stream_indented_json(raw)
        return ((mark_invisible_characters(chunk), is_replaced) for chunk in chunks)
    text = f'"{parse_json(raw)}"' if is_string(raw) else decode_raw(raw)
    return ((mark_invisible_characters(text), is_replaced),)


def _highlight_strings(old: str, new: str) -> tuple[_Cell, _Cell]:
    word_diff = WordDiff(old, new)

    def stream_cell(side: int) -> _Cell:
        for old_text, new_text, is_changed in word_diff:
            yield mark_differences(old_text, new_text)[side] if is_changed else old_text, is_changed

    return stream_cell(0), stream_cell(1)
