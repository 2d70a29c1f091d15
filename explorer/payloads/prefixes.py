"""Completes the start of a JSON text, so that a clipped column can be parsed."""

import re

# A string, whose closing quote is a group, or a structural character.
_TOKEN_PATTERN = re.compile(r'"(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+(")?|[][{},:]')
_CLOSERS = {"[": "]", "{": "}"}


def complete_json_prefix(prefix: str) -> str:
    """Closes the open containers of `prefix`, after dropping an incomplete key or literal.

    An incomplete string value is retained, and ends with an ellipsis. A nested container that is
    clipped before its first member is dropped, so that it does not read as empty.
    """
    end, closers, previous_token = 0, "", ""
    end_closers = ""  # of the containers that are open at `end`
    for match in _TOKEN_PATTERN.finditer(prefix):
        token = match[0]
        if token in _CLOSERS:
            closers = _CLOSERS[token] + closers
            if len(closers) == 1:
                end, end_closers = match.end(), closers
        elif token in ("]", "}"):
            closers = closers[1:]
            end, end_closers = match.end(), closers
        elif token == ",":
            end, end_closers = match.start(), closers
        elif token != ":" and (previous_token == ":" or closers[:1] != "}"):
            if not match[1]:
                return f'{prefix[: match.end()]}…"{closers}'
            end, end_closers = match.end(), closers
        previous_token = token
    return prefix[:end] + end_closers
