"""The patterns that identify a secret: credential keys, token formats and passwords in URLs.

Stored text is scanned with RE2, whose time is linear in the text for any number of alternatives.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

Span = tuple[int, int]

_TOKEN_FORMATS = (
    r"sk-(?:ant-|proj-|or-|svcacct-|admin-|live-|test-)[\w-]{16,}",  # Anthropic, OpenAI
    r"sk-(?:[a-z]+-)?[A-Za-z0-9]{20}[\w-]*",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{24,}",  # Stripe
    r"(?:gsk_|xai-|pplx-|csk-|hf_|r8_|npm_)[A-Za-z0-9]{30,}",  # model vendors, npm
    r"mj_sk_[0-9a-f]{32,}",  # MemberJunction
    r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,}|glpat-[\w-]{20,}",
    r"xox[abeprs]-[0-9][A-Za-z0-9-]{10,}|xapp-[0-9]-[A-Za-z0-9-]{10,}",  # Slack
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{35,}|ya29\.[\w-]{20}[\w.-]*|GOCSPX-[\w-]{20,}",  # Google
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*",  # JSON Web Token
    # A token that an ellipsis truncated.
    r"(?:sk-|[sr]k_live_|gh[pousr]_|xox[abeprs]-|AKIA|AIza|eyJ)[\w.-]{6,}…",
)
_PRIVATE_KEY_HEADER = r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
# Each of these has one group, which is the secret.
_CONTEXT_FORMATS = (
    _PRIVATE_KEY_HEADER + r"(?:\s|\\+[rn])*((?:[A-Za-z][\w-]*: .*\n|[A-Za-z0-9+/=\s\\])*[\w=])",
    r":\\*/\\*/[^\s:/?#\"\\]*:([^\s/?#\"\\]+)@",  # a URL's password
    r":\\*/\\*/[^\s:/?#\"\\]*:([0-9]*[^\s/?#\"\\0-9][^\s/?#\"\\]*)…",  # the same, truncated
    r"(?:\b|\\[nrt])[Bb]earer ([\w.~+/-]{16,}=*)",
    r"(?i:authorization)[\"':= ]+(?i:basic|bearer|token) ([\w.~+/-]{6,}=*)",
    r"hooks\.slack\.com\\*/services\\*/(T[A-Za-z0-9/]{20,})",
    r"[?&](?:sig|X-Amz-Signature)=([\w%+/=]{20,})",  # a signed URL
)
# The plural "tokens" is a count. Matching it would cost one scan for each node of a tree's JSON.
_KEY_SUFFIX = (
    r"(?i:token|(?:pass[_ .-]?(?:word|wd|phrase)|pwd|secret|authorization|cookie"
    r"|(?:api|access|account|secret|private|signing|encryption|subscription)[_ .-]{0,2}key)s?)"
)
# Matches in any JSON text that contains a secret, at any depth of escaping.
TRIGGER = "|".join(
    (
        *_TOKEN_FORMATS,
        _PRIVATE_KEY_HEADER,
        r":\\*/\\*/[^\s:/?#\"\\]*:[^\s/?#\"]+(?:@|…)|[Bb]earer [\w.~+-]|hooks\.slack\.com",
        r"sig=|Signature=",
        r"\[masked [0-9]",  # an existing placeholder, whose number must not be issued again
        _KEY_SUFFIX + r"(?:[\\\"'`*\s]*[:=]|\\*\"(?:\s|\\+[nrt])*[,}])",
        r"\\u00[2-7]",  # an escape that may hide a character of any other alternative
    )
)
NAME_KEY = r"(?i:\w{0,16}name|key)"  # of the member that names its sibling "value"

_CREDENTIAL_KEY_PATTERN = re.compile(f"(.*?)({_KEY_SUFFIX})", re.DOTALL)
_NON_CREDENTIAL_PREFIX_PATTERN = re.compile("is|has|use|requires?|show|forgot")
_NON_CREDENTIAL_TOKEN_PATTERN = re.compile(
    "page|next|prev|continu|cursor|sync|delta|stop|eos|bos|pad|first|last|per$|max|min$|cancel"
    "|idempot|concurr|input|output|prompt|completion|total|cache|design"
)
_DESCRIPTIVE_KEY_PATTERN = re.compile(
    r"(?i:type|name|title|description|format|status|required|enum|id)|\w+(?:I[dD]|At)"
)
_ASSIGNMENT_KEY_PATTERN = re.compile(rb"[\w-]*\Z")
# A letter or digit that does not end an escape of JSON, of a URL or of a terminal's color.
_WORD_END_PATTERN = re.compile(
    rb"[A-Za-z0-9](?<!\\.)(?<!\\u....)(?<!%[0-9A-F]{2})(?<![\[;][0-9]m)(?<![\[;][0-9]{2}m)\Z"
)
_ORDINARY_WORD_PATTERN = re.compile(rb"[A-Za-z][a-z'-]*[.:!?]?|[0-9.]{1,5}|[^A-Za-z0-9]*")
_QUOTED_VALUE_PATTERN = re.compile(rb"""(\\*["'`])((?:(?!\1)(?:\\\\|\\.|[^\n]))*+)""")
_UNQUOTED_VALUE_PATTERN = re.compile(rb"""\{[^{}\s"]+\}(?=;)|[^\s"'`;&,\\<{\[(][^\s"'`;&,\\<]*""")
_AFTER_STRING_PATTERN = re.compile(rb"\s*[,)}\]]")
_MAX_KEY_LENGTH = 64


def compile_pattern(pattern: bytes) -> Any:
    """Compiles `pattern` with RE2, to match bytes."""
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 256 << 20  # an upper bound; past it, RE2 uses a much slower algorithm
    options.log_errors = False
    return re2.compile(pattern, options)


def is_credential(key: str, value: str) -> bool:
    """Returns whether the string `value` is a secret because it is stored under `key`."""
    match _classify_key(key):
        case None:
            return False
        case "token":  # also a unit of text, which is short
            return len(value) >= 8 and (" " not in value or value.startswith("Bearer "))
        case "cookie":
            return "=" in value
        case "pwd":  # also the working directory
            return value[:1] not in ("", "/")
    return bool(value)


def is_credential_key(key: str) -> bool:
    return _classify_key(key) is not None


def is_descriptive_key(key: str) -> bool:
    """Returns whether the member `key` of a credential's object or schema only describes it."""
    return bool(_DESCRIPTIVE_KEY_PATTERN.fullmatch(key))


def find_secret_spans(data: bytes) -> Iterator[Span]:
    """Yields the span of each secret in the plain text `data`. Spans may overlap."""
    token_pattern, context_pattern, assignment_pattern = _compile_text_patterns()
    for match in token_pattern.finditer(data):
        start, end = match.span()
        if not _WORD_END_PATTERN.search(data, max(0, start - 1), start):
            yield start, end
    for match in context_pattern.finditer(data):
        secret = match[match.lastindex]
        if not _ORDINARY_WORD_PATTERN.fullmatch(secret) or match[0].startswith(b":"):
            yield match.span(match.lastindex)
    position = 0
    for match in assignment_pattern.finditer(data):
        start = match.start()
        if start < position:
            continue
        prefix = _ASSIGNMENT_KEY_PATTERN.search(data, max(0, start - _MAX_KEY_LENGTH), start)
        key = ((prefix[0] if prefix else b"") + match[1]).decode()
        if is_credential_key(key) and (span := _find_assigned_value(data, match)):
            position = span[1]  # no value is scanned twice, so the time is linear
            if is_credential(key, data[slice(*span)].decode("latin-1")):
                yield span


def _find_assigned_value(data: bytes, assignment: Any) -> Span | None:
    """Returns the span of the value after `assignment`, such as `password=`, if there is one."""
    if quoted := _QUOTED_VALUE_PATTERN.match(data, assignment.end()):
        # The quote may close a string such as "Password: ".
        is_closing = quoted[1] not in assignment[0] and _AFTER_STRING_PATTERN.match(quoted[2])
        return None if is_closing else quoted.span(2)
    if unquoted := _UNQUOTED_VALUE_PATTERN.match(data, assignment.end()):
        # After a colon, a word is usually prose: "Invalid password: too short".
        is_prose = b"=" not in assignment[0] and _ORDINARY_WORD_PATTERN.fullmatch(unquoted[0])
        return None if is_prose else unquoted.span()
    return None


@lru_cache(maxsize=4096)
def _classify_key(key: str) -> str | None:
    """Returns the credential noun that `key` ends with, or None if it names no credential."""
    normalized_key = re.sub("[^a-z0-9]", "", key[-_MAX_KEY_LENGTH:].lower())
    if not (match := _CREDENTIAL_KEY_PATTERN.fullmatch(normalized_key)):
        return None
    prefix, noun = match.groups()
    if _NON_CREDENTIAL_PREFIX_PATTERN.fullmatch(prefix):
        return None
    if noun == "token" and _NON_CREDENTIAL_TOKEN_PATTERN.search(prefix):
        return None
    if noun.startswith("authorization") and prefix not in ("", "proxy", "x", "http"):
        return None
    return noun.removesuffix("s")


@cache
def _compile_text_patterns() -> tuple[Any, ...]:
    named_value = r"\\*\",\s*\\*\"[Vv]alue"  # as in {"Name": "password", "Value": "x"}
    assignment = rf"({_KEY_SUFFIX})(?:{named_value})?[\\\"'`*]* ?[:=](?:\*\*)?[ \t]*"
    patterns = ("|".join(_TOKEN_FORMATS), "|".join(_CONTEXT_FORMATS), assignment)
    return tuple(compile_pattern(pattern.encode()) for pattern in patterns)
