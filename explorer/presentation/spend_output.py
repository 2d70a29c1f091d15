"""The output of the `spend` command."""

from typing import Any, Protocol

from explorer.common.text import format_single_line
from explorer.domain.spend import Spend
from explorer.presentation import formatting
from explorer.presentation.node_json import build_spend_json

SPEND_HEADINGS = ("Calls", "Input", "Output", "Cache read", "Cache write", "Cost")
SPEND_CSV_COLUMNS = (
    "name", "call_count", "unpriced_call_count", "input_tokens", "output_tokens",
    "cache_read_tokens", "cache_write_tokens", "cost", "cost_is_partial",
)  # fmt: skip


class SpendEntry(Protocol):
    """A group of model calls, or one call."""

    @property
    def name(self) -> str: ...
    @property
    def spend(self) -> Spend: ...


def build_spend_entry_json(entry: SpendEntry) -> dict[str, Any]:
    return {"name": entry.name} | build_spend_json(entry.spend)


def format_spend_row(entry: SpendEntry, depth: int = 0) -> list[str]:
    """Returns the escaped name, and the cells under `SPEND_HEADINGS`."""
    spend = entry.spend
    counts = (spend.input_tokens, spend.output_tokens)
    cache_counts = (spend.cache_read_tokens, spend.cache_write_tokens)  # most models report none
    return [
        "  " * depth + format_single_line(entry.name),
        f"{spend.call_count:,}",
        *(formatting.format_token_count(spend, count) for count in counts),
        *(
            "" if count is None else formatting.format_token_count(spend, count)
            for count in cache_counts
        ),
        format_single_line(formatting.format_cost(spend)),
    ]
