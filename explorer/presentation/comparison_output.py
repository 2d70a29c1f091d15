"""Formats comparisons of two nodes or two runs, including the output of `compare`."""

from typing import Any

from explorer.common.text import format_count, format_single_line
from explorer.domain.comparison import (
    ComparedPair,
    CostDelta,
    Divergence,
    DivergenceAspect,
    DurationDelta,
    NodePair,
    PayloadComparison,
    RunComparison,
    SpendDelta,
)
from explorer.domain.messages import MessageType
from explorer.domain.spend import Spend
from explorer.payloads.sides import PayloadPair, PayloadSide
from explorer.presentation import formatting
from explorer.presentation.ignore_notices import build_ignore_rules_json, format_ignore_rules
from explorer.presentation.prompt_output import format_setting_change

RunLabels = tuple[str, str]  # of the left run and the right run
COMPARISON_HEADINGS = ("", "Name", "Left", "Right", "Δ Time", "Δ Cost", "Left ID", "Right ID")
COMPARISON_NUMERIC_COLUMNS = (4, 5)
_DEFAULT_RUN_LABELS = ("the left run", "the right run")
_NO_DIFFERENCE = "same"
_MESSAGE_NOUNS = {MessageType.SYSTEM: "system prompts", MessageType.RESULT: "results sent"}


def format_role_side_label(side: PayloadSide, role: str, *, is_input: bool) -> str:
    """Returns a label such as "Output (pinned)"."""
    noun = side.label if side.contribution else "Input" if is_input else "Output"
    return f"{noun} ({role})"


def format_node_side_label(side: PayloadSide, pair: PayloadPair, *, include_id: bool) -> str:
    """Returns the label of `side`, followed by the name of the node that `pair` belongs to."""
    label = f"{side.label} of {format_single_line(pair.node_name, 60)}"
    return f"{label} ({pair.node_id[:8]})" if include_id else label


def format_duration_delta(delta: DurationDelta) -> str:
    """Returns the signed difference, or an empty string if neither node ran."""
    if delta.difference is None:
        return formatting.UNKNOWN
    if not delta.difference:
        return _NO_DIFFERENCE if delta.has_duration else ""
    sign = "+" if delta.difference.total_seconds() > 0 else ""
    return sign + formatting.format_timedelta(delta.difference)


def format_cost_delta(delta: CostDelta) -> str:
    """Returns the signed difference per currency, or an empty string if no model was called."""
    if delta.differences is None:
        return formatting.UNKNOWN
    amounts = [
        "+" * (amount > 0) + formatting.format_money(amount, currency)
        for currency, amount in sorted(delta.differences.items())
        if amount
    ]
    return " ".join(amounts) or (_NO_DIFFERENCE if delta.differences else "")


def format_spend_delta(delta: SpendDelta | None) -> str:
    """Returns the cost difference, followed by the call and token counts that differ."""
    if delta is None:
        return ""
    cost_text = f"Cost {format_cost_delta(delta.cost)}"
    if delta.cost_ratio is not None:
        cost_text += f" ({delta.cost_ratio:.2f}×)"
    left, right = delta.left, delta.right
    counts: dict[str, tuple[int | None, int | None]] = {
        "calls": (left.call_count, right.call_count)
    }
    if not (left.are_tokens_partial or right.are_tokens_partial):
        counts |= _get_input_token_counts(left, right)
        counts["output tokens"] = left.output_tokens, right.output_tokens
        counts["cache reads"] = left.cache_read_tokens, right.cache_read_tokens
        counts["cache writes"] = left.cache_write_tokens, right.cache_write_tokens
    count_texts = [
        f"{label} {_format_usage(left, left_count)} → {_format_usage(right, right_count)}"
        for label, (left_count, right_count) in counts.items()
        if (left_count or 0) != (right_count or 0)
    ]
    return " · ".join([cost_text, *count_texts])


def format_divergence(divergence: Divergence, run_labels: RunLabels = _DEFAULT_RUN_LABELS) -> str:
    """Returns a one-line summary of `divergence` that refers to the runs by `run_labels`."""
    left, right = divergence.node_pair.left, divergence.node_pair.right
    side = "input" if divergence.is_input else "output"
    pointer = format_single_line(divergence.pointer, 120)
    if divergence.aspect is DivergenceAspect.FIELD:
        return f"{run_labels[divergence.is_left_only]}'s {side} lacks {pointer}"
    if divergence.aspect is DivergenceAspect.VALUE:
        return f"the {side}s differ" + (f" at {pointer}" if pointer else "")
    if divergence.setting:
        return format_setting_change(divergence.setting)
    if divergence.message_type:
        return f"the {_MESSAGE_NOUNS.get(divergence.message_type, 'messages')} differ"
    if not (left and right):
        return f"only in {run_labels[left is None]}"
    if divergence.aspect is DivergenceAspect.STRUCTURE:
        if not divergence.node_pair.differs_in_call:
            return "ran in another order"
        calls = [
            f"{node.type_label} “{format_single_line(node.name, 60)}”" for node in (left, right)
        ]
        return f"{calls[0]} in {run_labels[0]}, {calls[1]} in {run_labels[1]}"
    return format_single_line(
        f"{left.status_label} in {run_labels[0]}, {right.status_label} in {run_labels[1]}"
    )


def format_payload_coverage(comparison: PayloadComparison) -> str:
    """Returns how many payloads were equal or skipped, or an empty string if neither applies."""
    if not comparison.compared_count:
        return "No payloads could be compared: none is recorded in both runs."
    sentences = []
    if not comparison.divergences:
        sentences.append(f"No difference in {format_count(comparison.compared_count, 'payload')}.")
    if comparison.unknown_count:
        count_text = format_count(comparison.unknown_count, "payload")
        sentences.append(f"{count_text} on the way could not be compared.")
    return " ".join(sentences)


def build_comparison_rows(comparison: RunComparison) -> list[tuple[str, ...]]:
    """Returns one row of `COMPARISON_HEADINGS` per node pair, escaped for a terminal."""
    return [_build_table_row(pair) for pair in comparison.pairs]


def format_comparison_summary(comparison: RunComparison) -> str:
    """Returns the cost difference and the first divergences, escaped for a terminal."""
    spend_text = format_single_line(format_spend_delta(comparison.spend_delta))
    lines = [f"Δ is right minus left. {spend_text}"]
    if not any(divergence.is_in_tree for divergence in comparison.divergences):
        lines.append("The runs have the same structure and statuses.")
    for divergence in comparison.divergences:
        node = divergence.node_pair.node
        location = f"{format_single_line(node.title)} ({node.id})"
        summary = format_divergence(divergence)
        lines.append(f"First {divergence.aspect} difference: {location}: {summary}.")
    if coverage := format_payload_coverage(comparison.payloads):
        lines.append(coverage)
    if rules := comparison.ignore_rules:
        lines.append(f"Ignored in payloads: {format_ignore_rules(rules)}")
    return "\n".join(lines)


def build_comparison_json(comparison: RunComparison) -> dict[str, Any]:
    """Returns the document that `compare --json` prints."""
    payloads, rules = comparison.payloads, comparison.ignore_rules
    return {
        "pairs": [_serialize_node_pair(pair.node_pair) for pair in comparison.pairs],
        "divergences": [_serialize_divergence(divergence) for divergence in comparison.divergences],
        "payloads": {"compared": payloads.compared_count, "unknown": payloads.unknown_count},
    } | ({"ignored": build_ignore_rules_json(rules)} if rules else {})


def _get_input_token_counts(left: Spend, right: Spend) -> dict[str, tuple[int | None, int | None]]:
    """Returns the input tokens by their label. They include cached ones if both sides report it."""
    left_cached, right_cached = (
        (spend.cache_read_tokens or 0) + (spend.cache_write_tokens or 0) for spend in (left, right)
    )
    if not (left_cached or right_cached):
        return {"input tokens": (left.input_tokens, right.input_tokens)}
    if any(spend.cache_read_tokens is None and spend.total_tokens for spend in (left, right)):
        return {"uncached input tokens": (left.input_tokens, right.input_tokens)}
    totals = (left.input_tokens or 0) + left_cached, (right.input_tokens or 0) + right_cached
    return {"input tokens incl. cached": totals}


def _format_usage(spend: Spend, count: int | None) -> str:
    """A `count` of None was not reported, unless `spend` used no tokens at all."""
    return formatting.UNKNOWN if count is None and spend.total_tokens else f"{count or 0:,}"


def _build_table_row(compared_pair: ComparedPair) -> tuple[str, ...]:
    pair, duration_delta, cost_delta = compared_pair
    left, right = pair.left, pair.right
    change_marker = "~" if pair.differs_in_structure or pair.differs_in_status else ""
    return (
        "+" if not left else "-" if not right else change_marker,
        "  " * pair.depth + format_single_line(pair.node.title),
        *(format_single_line(node.status_label) if node else "" for node in (left, right)),
        format_duration_delta(duration_delta),
        format_single_line(format_cost_delta(cost_delta)),
        *(node.id if node else "" for node in (left, right)),
    )


def _serialize_node_ids(pair: NodePair) -> dict[str, Any]:
    return {"left": pair.left and pair.left.id, "right": pair.right and pair.right.id}


def _serialize_node_pair(pair: NodePair) -> dict[str, Any]:
    return {
        **_serialize_node_ids(pair),
        "name": pair.node.title,
        "depth": pair.depth,
        "left_status": pair.left and pair.left.status,
        "right_status": pair.right and pair.right.status,
        "moved": pair.is_moved,
    }


def _serialize_divergence(divergence: Divergence) -> dict[str, Any]:
    fields = {
        "aspect": divergence.aspect,
        **_serialize_node_ids(divergence.node_pair),
        "summary": format_divergence(divergence),
    }
    if divergence.is_in_payload:
        side = "input" if divergence.is_input else "output"
        fields |= {"side": side, "pointer": divergence.pointer}
    return fields
