"""The content that the text, Markdown and HTML formats share."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from explorer.common.text import escape_control_characters, format_single_line
from explorer.payloads.diff.changes import Change, ChangeCounts, ChangeKind, sum_changes
from explorer.payloads.diff.pairs import check_pair_size, diff_pair
from explorer.payloads.shared_structure import has_unrelated_sides
from explorer.payloads.sides import PayloadPair, PayloadSide, SideState
from explorer.payloads.values import reformat_json, stream_indented_json
from explorer.presentation.exports.fields import list_node_fields
from explorer.presentation.ignore_notices import format_ignore_rules
from explorer.presentation.invisible_characters import mark_pointer
from explorer.presentation.payload_notices import (
    UNRELATED_SIDES_SUMMARY,
    DiffNotice,
    format_change_counts,
    format_unchanged_headline,
    get_side_notice,
    list_export_notices,
)

_PREVIEW_LENGTH = 80  # characters
_UNKNOWN_SUMMARY = "Unknown, since a side has no value to compare"


class ValueSection(NamedTuple):
    """A side that is printed in full, if it has a value."""

    side: PayloadSide
    notice: DiffNotice | None = None


class DiffReport(NamedTuple):
    error: str  # the node's, which precedes everything else
    header_fields: list[tuple[str, str]]  # labels and values
    notices: list[DiffNotice]
    sections: list[ValueSection]  # empty if there are changes to list
    root: Change | None = None  # None unless two JSON values were compared
    has_changes: bool = False
    has_moves: bool = False


def build_report(pair: PayloadPair) -> DiffReport:
    """Compares the sides of `pair`, and selects what a human-readable export contains."""
    error, notices = escape_control_characters(pair.details.error), list_export_notices(pair)
    if not pair.ignore_rules and has_unrelated_sides(pair):
        check_pair_size(pair)
        sections = [ValueSection(side, get_side_notice(side)) for side in pair.sides]
        side_notices = [section.notice for section in sections]
        other_notices = [notice for notice in notices if notice not in side_notices]
        summary = UNRELATED_SIDES_SUMMARY if pair.is_comparable else _UNKNOWN_SUMMARY
        return DiffReport(error, _build_header_fields(pair, summary), other_notices, sections)
    root = diff_pair(pair)
    is_equal = root.kind is ChangeKind.SAME if root else pair.before.text == pair.after.text
    counts = sum_changes([root]) if root else ChangeCounts()
    if not pair.is_comparable:
        summary = _UNKNOWN_SUMMARY if pair.is_applicable else "Not applicable"
        full_sides = [side for side in pair.sides if side.stored_text is not None]
    elif is_equal:
        summary = format_unchanged_headline(pair)
        contributions = [side for side in pair.sides if side.contribution]
        # With ignore rules, the sides can differ.
        common_side = pair.after if pair.ignore_rules else replace(pair.after, label="Both sides")
        full_sides = contributions or [common_side]
    else:
        summary, full_sides = format_change_counts(counts) if root else "The text differs", []
    return DiffReport(
        error,
        _build_header_fields(pair, summary),
        notices,
        [ValueSection(side) for side in full_sides],
        root,
        has_changes=pair.is_comparable and not is_equal,
        has_moves=counts.moved > 0,
    )


def get_export_time() -> datetime:
    return datetime.now(UTC)


def stream_full_value(side: PayloadSide) -> Iterator[str]:
    """Yields the value of `side`, indented if it is JSON, with control characters escaped."""
    text = side.text or ""
    chunks = stream_indented_json(text) if side.state is SideState.RECORDED else [text]
    return map(escape_control_characters, chunks)


def format_path(pointer: str) -> str:
    """Returns `pointer` on one line, with the invisible characters of its keys marked."""
    return escape_control_characters(mark_pointer(pointer)).replace("\n", "\\n")


def format_item_preview(change: Change) -> str:
    """Returns the start of a moved item's JSON, by which a reader can recognize it."""
    return format_single_line(reformat_json(change.after or b"null"), _PREVIEW_LENGTH)


def escape_single_line(text: str) -> str:
    return escape_control_characters(text).replace("\n", " ")


def _build_header_fields(pair: PayloadPair, summary: str) -> list[tuple[str, str]]:
    references = [("Run", pair.run_name, pair.run_id)]
    if pair.submitter_id:
        references.append(("Submitted by", pair.submitter_name, pair.submitter_id))
    references.append(("Node", pair.node_name, pair.node_id))
    database = pair.details.database
    other_database = pair.baseline.details.database if pair.baseline else ""
    fields = [
        *((label, escape_single_line(f"{name} ({row_id})")) for label, name, row_id in references),
        *(
            (field.label, escape_control_characters(field.value))
            for field in list_node_fields(pair)
            if field.key != "error"
        ),
        ("Database", escape_single_line(database)),
        ("Other database", escape_single_line(other_database) * (other_database != database)),
        ("Exported", f"{get_export_time():%Y-%m-%d %H:%M} UTC"),
        ("Sides", escape_single_line(f"{pair.before.label} → {pair.after.label}")),
        ("Ignored", format_ignore_rules(pair.ignore_rules)),
        ("Changes", summary),
    ]
    return [(label, value) for label, value in fields if value]
