"""Parses the messages that a model was sent, and classifies them by MJ's markers."""

import zlib
from enum import StrEnum
from typing import Any

from msgspec import Raw, Struct

from explorer.domain.stored_json import NotAnObject, parse_or_none
from explorer.payloads.values import dump_json


class MessageType(StrEnum):
    SYSTEM = "system"
    CONVERSATION = "conversation"
    CALL_RECORD = "call_record"  # MJ's record of a call, or a native tool call
    RESULT = "result"  # of actions, a sub-agent or a loop
    RETRY = "retry"  # why MJ rejected the previous turn
    STATE = "state"  # the time, scratchpad and payload, which change on every turn


class Message(Struct, frozen=True, gc=False):
    """`text` is the content and tool calls. Media is represented by its size and checksum."""

    index: int  # in the stored list
    role: str
    type: MessageType
    text: str
    is_compacted: bool = False
    original_length: int | None = None  # before compaction
    turn_added: int | None = None
    is_conversation_summary: bool = False


class _Metadata(Struct):
    messageType: Any = None
    volatileState: Any = None
    wasCompacted: Any = None
    originalLength: Any = None
    turnAdded: Any = None
    isConversationSummary: Any = None


class _StoredMessage(Struct):
    role: Any = None
    content: Any = None
    toolCalls: Any = None
    metadata: _Metadata | NotAnObject = None


class _StoredPrompt(Struct):
    messages: list[_StoredMessage | NotAnObject] | None = None


class _StepInput(Struct):
    conversationMessages: list[Raw] | None = None


_NO_METADATA = _Metadata()
_STATE_TAG = "<mj-runtime-state>"
_SPECIALIZATION_TAG = "<mj-agent-specialization>"
_STATE_HEADING = "## Current Date/Time"  # before 6.2, starts the tail of the system prompt
_RESULT_MESSAGE_TYPES = ("action-result", "sub-agent-result", "loop-result")
_EXPIRING_RESULT_PREFIXES = ("## Sub-agent:", "## Loop Completed", "Parallel Sub-Agents Completed")
_RESULT_PREFIXES = ("Action results:", *_EXPIRING_RESULT_PREFIXES)
_MEDIA_TYPES = ("image_url", "video_url", "audio_url", "file_url")
_MAX_MEDIA_URL_LENGTH = 2_000


def parse_messages(text: str) -> list[Message] | None:
    """Returns the messages in an `AIPromptRun.Messages` value, or None if it holds no list."""
    stored = parse_or_none(text, _StoredPrompt | list[_StoredMessage | NotAnObject])
    messages = stored.messages if isinstance(stored, _StoredPrompt) else stored
    if messages is None:
        return None
    return [_build_message(index, message) for index, message in enumerate(messages)]


def find_request_text(input_data: str | None) -> str | None:
    """Returns the user's last message in a `Prompt` step's `InputData`, with media as "[image]"."""
    step_input = parse_or_none(input_data, _StepInput)
    for raw in reversed((step_input and step_input.conversationMessages) or []):
        stored = parse_or_none(raw, _StoredMessage)
        if stored:
            stored.content = _replace_media(stored.content)
        message = _build_message(0, stored)
        if message.role == "user" and message.type is MessageType.CONVERSATION:
            return message.text
    return None


def split_state(message: Message) -> tuple[str, str]:
    """Returns the stable text of `message`, and its volatile state. Either may be empty."""
    text, offset = message.text, -1
    if message.type is MessageType.STATE:
        offset = max(text.find(_STATE_TAG), 0)
    elif message.index == 0 and message.type is MessageType.SYSTEM:
        # JSON escapes its newlines, so a payload that quotes the heading does not match.
        offset = text.rfind(f"\n{_STATE_HEADING}")
    return (text, "") if offset < 0 else (text[:offset], text[offset:].lstrip("\n"))


def expires_by_default(message: Message) -> bool:
    """Returns whether `message` is the result of a sub-agent or a loop."""
    return message.text.startswith(_EXPIRING_RESULT_PREFIXES)


def is_trimmed(message: Message) -> bool:
    """Returns whether MJ cut the end off `message` to fit the context window."""
    return message.role == "user" and "<CONTEXT_LIMIT_REACHED>" in message.text[-600:]


def _build_message(index: int, stored: Any) -> Message:
    if not isinstance(stored, _StoredMessage):
        return Message(index, "unknown", MessageType.CONVERSATION, _format_content(stored))
    metadata = stored.metadata if isinstance(stored.metadata, _Metadata) else _NO_METADATA
    text = _format_content(stored.content)
    if stored.toolCalls:
        text = f"{text}\n{dump_json(stored.toolCalls)}".lstrip("\n")
    message_type = _classify_message(stored, text, metadata)
    return Message(
        index,
        str(stored.role or "unknown"),
        message_type,
        text,
        is_compacted=metadata.wasCompacted is True
        or text.startswith("[AI Summary of")
        or (message_type is MessageType.RESULT and "[Compacted: showing first" in text[-400:]),
        original_length=_get_integer(metadata.originalLength),
        turn_added=_get_integer(metadata.turnAdded),
        is_conversation_summary=metadata.isConversationSummary is True,
    )


def _classify_message(stored: _StoredMessage, text: str, metadata: _Metadata) -> MessageType:
    if metadata.volatileState is True or text.startswith((_STATE_TAG, _SPECIALIZATION_TAG)):
        return MessageType.STATE
    if stored.role == "system":
        return MessageType.SYSTEM
    if (
        stored.role == "tool"
        or metadata.messageType in _RESULT_MESSAGE_TYPES
        or text.startswith(_RESULT_PREFIXES)
        or (text[:1].isdigit() and "action(s) failed:" in text[:40])
    ):
        return MessageType.RESULT
    if stored.toolCalls or text.startswith(("[You invoked", "[You delegated")):
        return MessageType.CALL_RECORD
    return MessageType.RETRY if text.startswith("Retrying due to:") else MessageType.CONVERSATION


def _replace_media(content: Any) -> Any:
    if isinstance(content, list):
        return list(map(_replace_media, content))
    if isinstance(content, dict) and content.get("type") in _MEDIA_TYPES:
        return f"[{content['type'].removesuffix('_url')}]"
    return content


def _format_content(content: Any) -> str:
    if isinstance(content, list):
        return "\n\n".join(map(_format_content_part, content))
    return "" if content is None else _format_content_part(content)


def _format_content_part(part: Any) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, dict) and isinstance(content := part.get("content"), str):
        part_type = part.get("type")
        if part_type == "text":
            return content
        if part_type == "tool_result":
            fields = {key: value for key, value in part.items() if key != "content"}
            return f"{dump_json(fields)}\n{content}"
        if part_type in _MEDIA_TYPES and len(content) > _MAX_MEDIA_URL_LENGTH:
            checksum = zlib.crc32(content.encode(errors="backslashreplace"))
            return dump_json(part | {"content": {"length": len(content), "crc32": checksum}})
    return dump_json(part)


def _get_integer(value: Any) -> int | None:
    return value if type(value) is int else None
