"""Formats prompt diffs and context compositions, as text and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from explorer.common.text import escape_control_characters, format_count, format_single_line
from explorer.domain.messages import MessageType
from explorer.domain.transcript.prompts import (
    ContextPart,
    MessageChange,
    MessageChangeKind,
    Prompt,
    PromptDiff,
    SettingChange,
    TextHunk,
    TurnContext,
)
from explorer.payloads.diff.texts import HighlightedText
from explorer.presentation.formatting import UNKNOWN, format_timestamp
from explorer.presentation.transcript_blocks import format_gap

CONTEXT_PART_LABELS = {
    ContextPart.SYSTEM_PROMPT: "System prompt",
    ContextPart.CONVERSATION: "Conversation",
    ContextPart.ACTION_RESULTS: "Action results",
    ContextPart.STATE: "Payload and state",
}
CONTEXT_HEADINGS = ("Turn", "Model", "Input", "Cached", "Limit", *CONTEXT_PART_LABELS.values())
CONTEXT_ESTIMATE_NOTE = (
    "Input and Cached are MJ's token counts. The split is an estimate, by characters."
)
STATE_TITLE = "Time and payload block"
MESSAGE_TYPE_LABELS = {
    MessageType.CALL_RECORD: "record of a call",
    MessageType.RESULT: "result",
    MessageType.RETRY: "rejection",
    MessageType.STATE: "state",
}
_MAX_UNCHANGED_LENGTH = 200  # characters beside a changed word


def format_prompt_title(prompt: Prompt) -> str:
    name = f"Turn {prompt.turn_number:,}" if prompt.turn_number else prompt.node.title
    return format_single_line(f"{name} of {prompt.run.name}")


def format_setting_change(change: SettingChange) -> str:
    before, after = ("unset" if value is None else value for value in change[1:])
    return format_single_line(f"{change.name.replace('_', ' ').capitalize()}: {before} → {after}")


def describe_message_change(change: MessageChange) -> tuple[str, str]:
    """Returns texts such as "Added: message 4 (user, result)" and "1,200 characters"."""
    message = change.message
    labels = ", ".join(filter(None, [message.role, MESSAGE_TYPE_LABELS.get(message.type)]))
    size = format_count(len(message.text), "character")
    if change.before and change.after:
        size = f"{len(change.before.text):,} → {size}"
    title = f"{change.kind.capitalize()}: message {message.index + 1:,} ({labels})"
    return format_single_line(title), size


def format_diff_title(diff: PromptDiff, *, utc: bool) -> str:
    """Returns the titles of both sides, with their runs' start times if the runs differ."""
    has_two_runs = diff.before is not None and diff.before.run.id != diff.after.run.id
    titles = []
    for side in filter(None, (diff.before, diff.after)):
        title = format_prompt_title(side)
        if has_two_runs and side.run.started:
            title += f" ({format_timestamp(side.run.started, utc=utc, brief=True)})"
        titles.append(title)
    return " → ".join(titles)


def format_diff_headline(diff: PromptDiff) -> str:
    """Returns the counts of the changed messages, or why they are unknown."""
    if diff.messages is None:
        sides = [side for side in (diff.before, diff.after) if side]
        reasons = (
            f"{format_prompt_title(side)}: {format_gap(side.gap, 'messages')}"
            for side in sides
            if side.gap
        )
        return " ".join(["The messages cannot be compared.", *reasons])
    counts = {
        kind: sum(change.kind is kind for change in diff.messages) for kind in MessageChangeKind
    }
    phrases = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    if diff.before is None:
        return "There is no earlier prompt, so every message is shown as added."
    return f"Messages: {', '.join([*phrases, f'{diff.unchanged_message_count:,} unchanged'])}."


def render_prompt_diff(diff: PromptDiff, *, shows_state: bool, utc: bool) -> Iterator[str]:
    """Yields `diff` as text. Removed words are in `[-…-]`, and added words in `{+…+}`."""
    header = [
        format_diff_title(diff, utc=utc),
        *map(format_setting_change, diff.settings),
        format_diff_headline(diff),
    ]
    yield "\n".join(header) + "\n"
    for change in diff.messages or ():
        sign = "-" if change.kind is MessageChangeKind.REMOVED else "+"
        body = (
            _format_hunks(change.hunks)
            if change.hunks
            else _prefix_lines(sign, change.message.text)
        )
        yield f"\n── {', '.join(describe_message_change(change))} ──\n{body}"
    if diff.state and shows_state:
        yield f"\n── {STATE_TITLE} ──\n{_format_hunks(diff.state.hunks)}"
    elif diff.state:
        yield f"\nThe {STATE_TITLE.lower()} differs too. --state shows it.\n"


def build_prompt_diff_json(diff: PromptDiff) -> dict[str, Any]:
    return {
        "before": diff.before and _build_side_json(diff.before),
        "after": _build_side_json(diff.after),
        "settings": [change._asdict() for change in diff.settings],
        "messages": None
        if diff.messages is None
        else list(map(_build_message_json, diff.messages)),
        "unchanged_message_count": None if diff.messages is None else diff.unchanged_message_count,
        "state": diff.state and {"before": diff.state.before, "after": diff.state.after},
    }


def build_context_row(context: TurnContext) -> list[str]:
    """Returns the cells under `CONTEXT_HEADINGS`."""
    estimates = (context.estimated_tokens.get(part) for part in CONTEXT_PART_LABELS)
    counts = (context.input_tokens, context.cache_read_tokens, context.max_input_tokens)
    return [
        str(context.turn_number or format_single_line(context.node.title, 40)),
        format_single_line(context.model or UNKNOWN),
        *(UNKNOWN if count is None else f"{count:,}" for count in counts),
        *(UNKNOWN if count is None else f"~{count:,}" for count in estimates),
    ]


def describe_context(context: TurnContext) -> str:
    """Returns one line for each known number of `context`, and why any other is unknown."""
    name, model, *cells = build_context_row(context)
    lines = [f"{'Turn ' * bool(context.turn_number)}{name} · {model}"]
    lines += [
        f"{heading}: {cell} tokens"
        for heading, cell in zip(CONTEXT_HEADINGS[2:], cells, strict=True)
        if cell != UNKNOWN
    ]
    if context.call_count > 1:
        lines.append(f"The size is unknown, because the row sums {context.call_count} calls.")
    elif context.input_tokens is None:
        lines.append("No token count is stored.")
    if context.gap:
        lines.append(format_gap(context.gap, "messages"))
    if largest := context.largest_message:
        size = format_count(largest.character_count, "character")
        lines.append(f"Largest: message {largest.message_index + 1:,}, {size}")
    return "\n".join(lines)


def find_peak_usage(contexts: Iterable[TurnContext]) -> float | None:
    """Returns the highest ratio of input to limit, or None if no call has both."""
    ratios = (
        context.input_tokens / context.max_input_tokens
        for context in contexts
        if context.input_tokens and context.max_input_tokens
    )
    return max(ratios, default=None)


def format_peak_usage(contexts: Sequence[TurnContext]) -> str:
    if (usage := find_peak_usage(contexts)) is not None:
        percentage = f"{usage:.0%}" if usage >= 0.01 else "under 1%"
        return f"The peak is {percentage} of the model's limit."
    has_limit = any(context.max_input_tokens for context in contexts)
    return "The model's limit is unknown." if contexts and not has_limit else ""


def build_context_json(context: TurnContext) -> dict[str, Any]:
    largest = context.largest_message
    return vars(context) | {
        "node": context.node.id,
        "largest_message": largest and largest._asdict(),
    }


def _build_side_json(prompt: Prompt) -> dict[str, Any]:
    return {
        "node": prompt.node.id,
        "run": prompt.run.id,
        "turn": prompt.turn_number,
        "gap": prompt.gap,
    }


def _build_message_json(change: MessageChange) -> dict[str, Any]:
    message, is_compacted = change.message, change.kind is MessageChangeKind.COMPACTED
    return {
        "change": MessageChangeKind.CHANGED if is_compacted else change.kind,
        "role": message.role,
        "text": message.text,
        "type": message.type,
        "index": message.index,
        "is_compacted": message.is_compacted,
        "previous_text": change.before.text if change.before and change.after else None,
    }


def _format_hunks(hunks: Iterable[TextHunk]) -> str:
    return "".join(
        f"@@ line {hunk.line_number:,}\n"
        + _prefix_lines(" ", clip_lines(hunk.leading_context))
        + _prefix_lines("-", _mark_words(hunk.before, "[-", "-]"))
        + _prefix_lines("+", _mark_words(hunk.after, "{+", "+}"))
        + _prefix_lines(" ", clip_lines(hunk.trailing_context))
        for hunk in hunks
    )


def _mark_words(segments: HighlightedText, opener: str, closer: str) -> str:
    """Marks the highlighted `segments`, unless all of the text is highlighted."""
    if all(is_changed for _, is_changed in segments):
        return "".join(text for text, _ in segments)
    return "".join(
        f"{opener}{text.rstrip()}{closer}{text[len(text.rstrip()) :]}"
        if is_changed
        else clip_lines(text)
        for text, is_changed in segments
        if text
    )


def clip_lines(text: str) -> str:
    """Replaces the middle of each long line of the unchanged `text` with an ellipsis."""
    half = _MAX_UNCHANGED_LENGTH // 2
    return "\n".join(
        f"{line[:half]} … {line[-half:]}" if len(line) > _MAX_UNCHANGED_LENGTH else line
        for line in text.split("\n")
    )


def _prefix_lines(sign: str, text: str) -> str:
    lines = escape_control_characters(text).removesuffix("\n").split("\n") if text else []
    return "".join(f"{sign} {line}\n" for line in lines)
