"""Stores huge texts as UTF-8: one emoji makes Python use four bytes for every character."""

import sys
from contextlib import suppress
from typing import Any, cast

MIN_COMPACTED_BYTES = 16_000_000  # of the `str`; below this, the saving is not worth decoding


class CompactText:
    """A dataclass field of type `str | None`, which defaults to None. Reading it may decode.

    The instance's `stored_text` has the value as stored, and `character_count` its length.
    """

    def __get__(self, instance: Any, owner: type | None = None) -> str | None:
        stored: str | bytes | None = getattr(instance, "stored_text", None)
        return stored.decode() if isinstance(stored, bytes) else stored

    def __set__(self, instance: Any, text: str | bytes | None) -> None:
        """Takes `bytes` as UTF-8."""
        if isinstance(text, bytes) and not (len(text) >= MIN_COMPACTED_BYTES and text.isascii()):
            text = text.decode()
        stored = text
        if text and not text.isascii() and sys.getsizeof(text) >= MIN_COMPACTED_BYTES:
            with suppress(UnicodeEncodeError):  # a lone surrogate
                stored = cast(str, text).encode()
        vars(instance).update(stored_text=stored, character_count=len(text or ""))
