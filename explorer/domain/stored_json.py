"""Reads JSON columns that may be NULL, invalid, or of another shape than expected."""

import re
from typing import Any

from explorer.common.errors import ExplorerError
from explorer.payloads.values import dump_json, parse_json

# In a union with a `Struct`, this lets a value of another type decode instead of raising.
NotAnObject = None | bool | int | float | str | list[Any]


def parse_or_none(text: str | None, shape: Any = Any) -> Any:
    """Returns `text` decoded as `shape`, or None if it is NULL or cannot be decoded."""
    try:
        return parse_json(text, shape) if text else None
    except ExplorerError:
        return None


def find_member(value: Any, *keys: str) -> Any:
    """Returns the member of `value` at `keys`, or None. A list's keys are its indexes."""
    for key in keys:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        value = value.get(key) if isinstance(value, dict) else None
    return value


def split_member_path(path: str) -> list[str]:
    """Returns the keys of a JavaScript `path` such as `items[0].price`."""
    return re.findall(r"[^.\[\]]+", path)


def convert_to_text(value: Any) -> str | None:
    """Returns a member that should be a string: as JSON if it is not, and None if empty."""
    return (value or None) if value is None or isinstance(value, str) else dump_json(value)
