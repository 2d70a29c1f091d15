"""The machine-readable formats: JSON and JSON Patch."""

from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from msgspec import Raw

from explorer.common.errors import ExplorerError
from explorer.common.text import escape_control_characters
from explorer.payloads.diff.changes import Change, ChangeKind, sum_changes
from explorer.payloads.diff.pairs import diff_pair
from explorer.payloads.diff.patch import Operation, iterate_patch
from explorer.payloads.placeholders import contains_placeholder
from explorer.payloads.sides import PayloadPair, PayloadSide, SideState
from explorer.payloads.values import dump_json, encode_json, parse_json, stream_indented_json
from explorer.presentation.exports.fields import list_node_fields
from explorer.presentation.ignore_notices import (
    NO_PATCH_REASON,
    build_ignore_rules_json,
    format_ignore_rules,
)
from explorer.presentation.payload_notices import (
    format_recovery_source,
    format_side_notice,
    list_export_notices,
)

_OPERATIONS_PER_CHUNK = 1_000


def render_json(pair: PayloadPair) -> Iterator[str]:
    yield from _stream_json(_build_lazy_json(pair))
    yield "\n"


def build_diff_json(pair: PayloadPair) -> dict[str, Any]:
    document = _build_lazy_json(pair)
    return document | {"patch": document["patch"] and list(document["patch"])}


def _build_lazy_json(pair: PayloadPair) -> dict[str, Any]:
    """Returns the JSON document, whose "patch" is None or an iterator."""
    root = diff_pair(pair)
    fields = {field.key: field.value for field in list_node_fields(pair)}
    document: dict[str, Any] = {
        "run": {
            "id": pair.run_id,
            "name": pair.run_name,
            "submitted_by": pair.submitter_id or None,
        },
        "node": {"id": pair.node_id, "name": pair.node_name} | fields,
        "counts": sum_changes([root])._asdict() if root else None,
        "patch": iterate_patch(root) if root and not pair.ignore_rules else None,
        "before": _build_side_json(pair.before),
        "after": _build_side_json(pair.after),
    }
    if pair.masked_count:
        document["masked_count"] = pair.masked_count
    has_operations = root and document["patch"] and root.kind is not ChangeKind.SAME
    if root and has_operations and (reason := _find_masked_patch_reason(pair, root)):
        document |= {"patch": None, "patch_reason": reason}
    if pair.ignore_rules:
        document["ignored"] = build_ignore_rules_json(pair.ignore_rules)
        document["patch_reason"] = NO_PATCH_REASON
    if pair.workflows:
        document["workflows"] = [
            {"id": link.id, "name": link.name or None, "found": link.is_found}
            for link in pair.workflows
        ]
    return document


def render_patch(pair: PayloadPair) -> Iterator[str]:
    if pair.ignore_rules:
        raise ExplorerError(f"{NO_PATCH_REASON} Ignored: {format_ignore_rules(pair.ignore_rules)}.")
    root = diff_pair(pair)
    notices = " ".join(notice.format_line() for notice in list_export_notices(pair))
    if root is None:
        raise ExplorerError(f"There is no patch unless both sides are recorded JSON. {notices}")
    if reason := _find_masked_patch_reason(pair, root):
        raise ExplorerError(reason)
    operations = iterate_patch(root)
    notice = {"notice": notices} if notices else {}  # RFC 6902 has appliers ignore unknown members
    first_operations = [operation | notice for operation in islice(operations, 1)]
    yield from _stream_json(chain(first_operations, operations))
    yield "\n"


def _stream_json(value: Any, indent: str = "") -> Iterator[str]:
    """Yields what `dump_json` returns with an indent of 2. An iterator is written as a list."""
    newline = f"\n{indent}"
    if isinstance(value, dict) and value:
        for separator, (key, member) in zip(chain("{", repeat(",")), value.items(), strict=False):
            yield f"{separator}{newline}  {dump_json(key)}: "
            yield from _stream_json(member, f"{indent}  ")
        yield f"{newline}}}"
    elif isinstance(value, Iterator):
        separator = "["
        for operations in _split_into_batches(value):
            yield separator + dump_json(operations, indent=2)[1:-2].replace("\n", newline)
            separator = ","
        yield "[]" if separator == "[" else f"{newline}]"
    else:
        for chunk in stream_indented_json(encode_json(value)):
            yield escape_control_characters(chunk).replace("\n", newline)


def _split_into_batches(operations: Iterator[Operation]) -> Iterator[list[Operation]]:
    return iter(lambda: list(islice(operations, _OPERATIONS_PER_CHUNK)), [])


def _find_masked_patch_reason(pair: PayloadPair, root: Change) -> str | None:
    """Returns why the patch of `root` must not be applied, or None if it holds no placeholder."""
    if pair.has_unknown_values:
        return "There is no patch, because masked values from two sources cannot be compared."
    batch_texts = map(dump_json, _split_into_batches(iterate_patch(root)))
    if not (pair.masked_count and any(map(contains_placeholder, batch_texts))):
        return None
    is_file_masked = any(origin.is_masked for origin in pair.origins)
    remedy = "Save the run again with" if is_file_masked else "Clear “Mask secrets”, or use"
    return (
        "There is no patch, because applying it would replace data with masked values. "
        f"{remedy} --unmasked."
    )


def _build_side_json(side: PayloadSide) -> dict[str, Any]:
    document: dict[str, Any] = {"state": side.state, "label": side.label}
    if side.state is SideState.OMITTED:
        document |= {"reason": side.reason, "size": side.size, "limit": side.limit}
    if side.source:
        document["source"] = format_recovery_source(side.source)
    if side.contribution:
        document["contribution"] = side.contribution
    if notice := format_side_notice(side):
        document["notice"] = notice
    if side.stored_text is not None:
        document["value"] = (
            side.text if side.state is SideState.TEXT else parse_json(side.stored_text, Raw)
        )
    return document
