"""Computes the fingerprint by which failures are grouped.

A fingerprint is the message on one line, without stack frames, and with `WILDCARD` in place of
each ID, address, path, time and quantity. Model names and status codes (HTTP, SMTP, `errno`,
`SQLSTATE`, exit codes) are kept. It depends on no other message, so a group is stable over time.
"""

import re
from functools import cache
from http import HTTPStatus

WILDCARD = "#"
MAX_MESSAGE_LENGTH = 20_000  # longer messages are compared by their prefix
MAX_FINGERPRINT_LENGTH = 2_000

_STACK_FRAME = re.compile(r"^[ \t]++at [^\n]*+", re.MULTILINE)

_UNIT = (
    r"(?:[mµn]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|m|h|hrs?|hours?|days?|[kmgt]i?b|bytes?)\b"
)
_COUNTED_NOUN = r"(?:attempt|character|error|failure|item|record|request|result|row|time|token)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_DATE = (
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    rf"(?:{_DAY} (?-i:(?=[A-Z])){_MONTH}|{_MONTH}\.? (?:{_DAY}|\d{{4}}\b))"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d++)?)?(?:z\b|[+-]\d\d:?\d\d)?(?: ?[ap]m\b)?"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IPV6 = r"(?=[0-9a-f:]{0,39}\d)(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}(?![\w.])"
_PATH_TAIL = r"[^\s\"'`<>()\[\]{},;]*[^\s\"'`<>()\[\]{},;.:]"
_PATH_PREFIX = r"(?:[a-z]{2,12}://|[a-z]:[\\/]|\\\\|(?:~|\.\.?)?(?<!<)/(?=[\w.~]))"
_HOST_OR_FILE_SUFFIX = re.compile(
    r"\.(?:com|org|net|edu|gov|io|ai|co|uk|de|ca|au|example|invalid|test|local|internal"
    r"|csv|docx?|html?|jpe?g|json|pdf|png|pptx?|txt|xlsx?|xml|zip)(?:[:/]|$)"
)
_RANDOM_ID = re.compile(r"[a-z]{2,8}_(?=(?:[a-z]*+[A-Z]){4})[A-Za-z]{10,}")  # cus_NffrFeUfNVxH
_TECHNICAL_TERM = re.compile(
    r"(?:utf|sha|base|oauth|ipv|u?int|float|ora)-?\d{1,5}|s3|\dxx", re.IGNORECASE
)

_MODEL_FAMILY = (
    r"(?:(?:chat)?gpt|claude|opus|sonnet|haiku|gemini|gemma|(?:code)?llama|m[a-z]{1,4}[sx]tral|qwen"
    r"|codestral|devstral|deepseek|grok|kimi|glm|phi|command-[ar]|text-embedding|dall-e|whisper)"
)
_MODEL = (
    rf"(?:{_MODEL_FAMILY}(?![a-z])|o[134](?!\w))(?:[-_.:]?[a-z0-9]++){{0,12}}+"
    rf"(?: (?:\d(?:\.\d)?o?|\d{{1,3}}b)(?![\w.]?\w)(?! {_UNIT}| {_COUNTED_NOUN})){{0,2}}"
)
_MODEL_IN_TOKEN = rf"(?<![^/.:]){_MODEL}"
# A name of no known family is recognised by the word before it.
_LABELLED_MODEL = (
    rf"(?:model|deployment)(?:[ _]?(?:name|id))?[\"']?[:=]? ?(?![\"'`]?{_UUID})"
    r"(?<=[ :=])(?:[\"'`][a-z][\w .:/-]{0,60}[\"'`]"
    r"|[a-z]++(?:[-/.]?[a-z0-9]++){0,12}+(?![\w@])(?-i:(?: \d\.\d\b)?))"
)

_HTTP_ERROR_CODES = {status.value for status in HTTPStatus if status.value >= 400}
_OTHER_ERROR_CODES = {450, 452, 454, 499, *range(520, 531), 535, *range(550, 555)}  # SMTP, proxies
_ERROR_CODE = "(?:{})".format("|".join(map(str, sorted(_HTTP_ERROR_CODES | _OTHER_ERROR_CODES))))
_REASON_PHRASE = "|".join(re.escape(status.phrase) for status in HTTPStatus if status.value >= 400)
_ENHANCED_SMTP_CODE = r"[245]\.\d{1,3}\.\d{1,3}(?!\.?\d)"
_LABEL_SEPARATOR = r"[\\\"':=(\[ _-]{0,6}"
_CODE_END = rf"(?![.,:/-]?\d|\w| {_UNIT})"
_NO_PLURAL = r"(?! of\b| (?-i:(?!status|was)[a-z]{2,20}[^\Wsu]s\b))"
_CODE = "|".join(
    (
        rf"[245]\d\d[ -]#?{_ENHANCED_SMTP_CODE}",
        rf"(?:smtp|dsn|status){_LABEL_SEPARATOR}{_ENHANCED_SMTP_CODE}",
        rf"(?:https?(?:/[\d.]{{1,3}})?|smtp|(?:http_?)?status|[a-z]{{0,20}}error)"
        rf"(?:[ _]?code)?(?: of| was)?{_LABEL_SEPARATOR}[1-5]\d\d{_CODE_END}{_NO_PLURAL}",
        rf"(?:(?:response_?)?code|response|returned|(?:responded|replied|answered)(?: with)?"
        rf"|(?:failed|rejected) with|got|received|said)(?: an?)?"
        rf"{_LABEL_SEPARATOR}{_ERROR_CODE}{_CODE_END}{_NO_PLURAL}",
        rf"(?:errno|sqlstate|(?:error|exit)[ _]?code|exited with code)"
        rf"{_LABEL_SEPARATOR}\d\w{{0,4}}{_CODE_END}",
        rf"{_ERROR_CODE}(?=:? (?-i:{_REASON_PHRASE})\b| (?:error|response|status)\b)",
        rf"(?<=[(\[]){_ERROR_CODE}(?=[)\]])",
        rf"(?:^|(?<=: )|(?<=[(\[])){_ERROR_CODE}{_CODE_END}(?=:? ){_NO_PLURAL}",
    )
)

# Each alternative is bounded or consumes what it scans, so matching takes linear time.
_TOKEN = (
    r"(?<!\w)(?:(?P<email>[\w.+-]{1,64}+@[\w-]++(?:\.[\w-]++)++)"
    rf"|(?P<kept>{_CODE}|{_LABELLED_MODEL}|{_MODEL}(?![@/\w]))"
    rf"|(?P<path>(?<=[\"']){_PATH_PREFIX}[^\"']{{1,260}}+(?=[\"'])|{_PATH_PREFIX}{_PATH_TAIL})"
    rf"|(?P<variable>{_DATE}|(?:\d{{4}}-\d\d-\d\dt)?{_TIME}(?![\w:])|{_IPV6})"
    rf"|(?P<quantity>[-+$€£]?\d++(?:[.,]\d++)*+(?![-/@:.]?\w)"
    rf"(?: {_UNIT}| (?P<noun>{_COUNTED_NOUN})s?\b)?)"
    r"|(?P<word>\w++(?:(?:[-.+@/\\]|:(?=\d))\w++)*+))"
)
_WILDCARD_SEQUENCE = re.compile(rf"{WILDCARD}(?:(?:,? |[,:-])?{WILDCARD})++")


def compute_failure_fingerprint(message: str) -> str:
    """Returns the text that `message` shares with other failures of the same cause."""
    text = " ".join(_STACK_FRAME.sub("", message[:MAX_MESSAGE_LENGTH]).split())
    text = _compile_pattern(_TOKEN).sub(_normalize_token, text)
    return _WILDCARD_SEQUENCE.sub(WILDCARD, text)[:MAX_FINGERPRINT_LENGTH]


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compiles `pattern` on first use, because the large ones would delay start-up."""
    return re.compile(pattern, re.IGNORECASE)


def _normalize_token(match: re.Match[str]) -> str:
    token, kind = match[0], match.lastgroup
    if kind == "kept" or (kind == "word" and not _is_variable_word(token)):
        return token
    if match["noun"]:
        return f"{WILDCARD} {match['noun']}s"
    model = _compile_pattern(_MODEL_IN_TOKEN).search(token)
    if model and (kind == "word" or "/models/" in token or "/deployments/" in token):
        return model[0]
    return WILDCARD


def _is_variable_word(word: str) -> bool:
    if word.isalpha() or _TECHNICAL_TERM.fullmatch(word):
        return False
    return bool(
        "@" in word
        or any(map(str.isdigit, word))
        or word.count("/") > 1
        or _HOST_OR_FILE_SUFFIX.search(word)
        or _RANDOM_ID.fullmatch(word)
    )
