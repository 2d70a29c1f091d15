"""Formats iteration previews, and the iteration table as rows, JSON and spreadsheet text."""

from collections.abc import Callable, Iterable
from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.iteration_previews import IterationPreview, PayloadPreview
from explorer.domain.tree import Tree
from explorer.payloads.sides import SideState
from explorer.presentation import formatting
from explorer.presentation.node_json import (
    build_cost_json,
    build_node_json,
    convert_to_milliseconds,
)
from explorer.presentation.spreadsheet import escape_cell

_HEADINGS = (
    "Iteration", "Name", "Type", "Status", "Seconds", "Cost", "Error", "Input", "Output", "ID",
)  # fmt: skip
ITERATION_HEADINGS = ("#", "Name", "Status", "Time", "Cost", "ID", "Input", "Output", "Error")
NUMERIC_COLUMNS = (0, 3, 4)
ITERATION_CSV_COLUMNS = (
    "number", "id", "name", "type", "status_word", "duration_ms", "duration_is_partial", "cost",
    "cost_is_partial", "error", "input_state", "input", "output_state", "output",
)  # fmt: skip
_MAX_PREVIEW_WIDTH = 50


def format_payload_preview(preview: PayloadPreview) -> str:
    """Returns the text of `preview`, or its state if it has no text."""
    if preview.state is SideState.OMITTED:
        size = preview.omitted_size
        return "omitted" if size is None else f"omitted ({format_count(size, 'character')})"
    return "not recorded" if preview.text is None else preview.text


def build_iteration_json(
    tree: Tree, number: int | None, preview: IterationPreview
) -> dict[str, Any]:
    node = preview.node
    elapsed, is_partial = tree.get_duration(node)
    return {
        "number": number,
        **build_node_json(node),
        "duration_ms": convert_to_milliseconds(elapsed),
        "duration_is_partial": is_partial,
        **build_cost_json(tree.get_spend(node)),
        "error": node.error,
        "input_state": preview.input.state,
        "input": preview.input.text,
        "output_state": preview.output.state,
        "output": preview.output.text,
    }


def format_iteration_row(
    tree: Tree, number: int | None, preview: IterationPreview, mask_text: Callable[[str], str]
) -> list[str]:
    """Returns the escaped cells under `ITERATION_HEADINGS`. `preview` is already masked."""
    node = preview.node
    return [
        str(number or ""),
        *map(format_single_line, (node.name, node.status_label)),
        formatting.format_duration(tree.get_elapsed(node)),
        format_single_line(formatting.format_cost(tree.get_spend(node))),
        node.id,
        format_single_line(format_payload_preview(preview.input), _MAX_PREVIEW_WIDTH),
        format_single_line(format_payload_preview(preview.output), _MAX_PREVIEW_WIDTH),
        format_single_line(mask_text(node.error or "")),
    ]


def format_iterations_as_tsv(
    tree: Tree, numbered_previews: Iterable[tuple[int | None, IterationPreview]]
) -> str:
    """Returns a header line and one tab-separated line per item of `numbered_previews`."""
    lines = ["\t".join(_HEADINGS)]
    for number, (node, *payloads) in numbered_previews:
        elapsed, is_partial = tree.get_duration(node)
        prefix = formatting.AT_LEAST * is_partial
        cells = (
            str(number or ""),
            *map(escape_cell, (node.name, node.type_label, node.status_label)),
            "" if elapsed is None else f"{prefix}{elapsed.total_seconds()}",
            format_single_line(formatting.format_cost(tree.get_spend(node), exact=True)),
            *map(escape_cell, (node.error or "", *map(format_payload_preview, payloads))),
            node.id,
        )
        lines.append("\t".join(cells))
    return "\n".join(lines) + "\n"
