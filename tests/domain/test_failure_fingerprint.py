import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.domain.failure_fingerprint import MAX_FINGERPRINT_LENGTH, compute_failure_fingerprint

UUID = "3f2b8c1e-9a4d-4e7b-8c21-5d6f7a8b9c0d"


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("No member {}.", ["7", "404", "500", "M-1042", UUID, UUID.upper(), "cus_NffrFeUfNVxH"]),
        ("Member {} not found", ["17", "404", "429"]),
        ("Member not found: {}", ["17", "404"]),
        ("HTTP 429 for member {}", ["17", "100", "401"]),
        ("Model {} is inactive", [UUID, "a" + UUID[1:]]),
        ("550 5.1.1 <{}>: Recipient rejected", ["ann@example.org", "claude.roy+x@mail.example"]),
        ("connect ECONNREFUSED {}", ["10.0.0.5:5432", "::1:443", "fe80::1c2:3", "db.example.com"]),
        ("GET {} failed", ["https://a.example/x?id=1&b=c", "http://b.example/members/ann"]),
        ("Cannot open '{}'", ["/tmp/a.csv", r"C:\My Files\b.txt", "./out/c", "report.pdf"]),
        ("Cannot read {}: denied", ["/var/data/a", "exports/ann/list", r"\\server\share\b"]),
        (
            "Locked until {}.",
            ["2027-01-07T07:49:41.120Z", "2027-02-01 09:00", "Jan 7, 2027", "Monday, 1 March 2027"],
        ),
        ("Retry at {}", ["9:05 AM", "11:30 pm", "23:59:01+02:00"]),
        ("Timed out after {}", ["500 ms", "30000ms", "1.5 s", "1 second", "2 minutes", "6m0s"]),
        ("Failed after {}", ["1 attempt", "3 attempts"]),
        ("Over the limit by {}", ["$0.42", "$1,200.00", "-3"]),
        ("{} members were skipped", ["12", "500"]),
        ("Query returned {} rows", ["12", "404"]),
        ("Error: {} of 900 failed", ["12", "500"]),
        ("Missing IDs: [{}]", ["1", "1, 2, 3"]),
        ("gpt-4o allows {} tokens", ["128,000", "8192"]),
        ("TypeError: x is undefined{}", ["", "\n    at run (/app/a.js:1:2)\n    at main (b.js)"]),
    ],
)
def test_variable_values_share_a_fingerprint(template, values):
    fingerprints = {compute_failure_fingerprint(template.format(value)) for value in values}
    assert len(fingerprints) == 1, fingerprints


@pytest.mark.parametrize(
    "template",
    [
        "HTTP {}",
        "HTTP/1.1 {} from the vendor",
        "The ledger is closed (HTTP {}).",
        "Request failed with status code {}",
        "Error code: {} - no details",
        '{{"error":{{"code":{},"message":"no"}}}}',
        '{{"statusCode": {}}}',
        '{} {{"type":"error"}}',
        "{} status code (no body)",
        "Vendor call failed: {} Try again later",
        "The server responded with {}",
        "The API returned a {} for member 7",
        "Request rejected ({})",
        "HTTPError: {}",
        "SMTP {}: not delivered",
        "Upstream gave {} error",
    ],
)
def test_status_codes_separate_fingerprints(template):
    codes = (401, 429, 500, 550)
    assert len({compute_failure_fingerprint(template.format(code)) for code in codes}) == len(codes)


@pytest.mark.parametrize(
    "template",
    ["{} is overloaded", "Rate limit reached for {} in org-a1b2", "The model `{}` does not exist"],
)
def test_model_names_separate_fingerprints(template):
    models = [
        *("gpt-4o", "gpt-4o-mini", "gpt-4.1", "GPT 4.1", "GPT 5", "o1", "o3", "o3-mini"),
        *("claude-3-5-sonnet-20241022", "claude-3-7-sonnet-20250219", "Claude Sonnet 4.5"),
        *("Claude Sonnet 4", "Gemini 2.5 Pro", "Gemini 2.0 Pro", "models/gemini-1.5-pro"),
        *("meta-llama/Llama-3.1-70B", "meta-llama/Llama-3.1-8B", "mixtral-8x7b", "qwen3:32b"),
        *("us.anthropic.claude-opus-4-v1:0", "mistral-large-2411", "mistral-large-2407"),
    ]
    fingerprints = {compute_failure_fingerprint(template.format(model)) for model in models}
    assert len(fingerprints) == len(models), fingerprints


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Model acme-7b failed  on\nrow 12", "Model acme-7b failed on row #"),
        ("550 5.7.1 Blocked, see https://a.example/b.", "550 5.7.1 Blocked, see #."),
        ("POST https://a.example/models/gemini-2.5-pro failed", "POST gemini-2.5-pro failed"),
        ("Call 12 ended 503 Service Unavailable", "Call # ended 503 Service Unavailable"),
        ("[Errno 111] refused, SQLSTATE 23505", "[Errno 111] refused, SQLSTATE 23505"),
        (
            "No 'ranking' in payload.items and/or UTF-8",
            "No 'ranking' in payload.items and/or UTF-8",
        ),
        ("", ""),
    ],
)
def test_fingerprint_text(message, expected):
    assert compute_failure_fingerprint(message) == expected


@pytest.mark.parametrize("unit", ["a", "1", "1.", "a-", "/", "/.", "1,", ":", "'/", " ", "gpt-"])
def test_long_messages_have_bounded_fingerprints(unit):
    assert len(compute_failure_fingerprint(unit * 1_000_000)) <= MAX_FINGERPRINT_LENGTH


MESSAGE_TOKENS = [*"\"'(:/\\#\n İ\ud83d", "429", "1.5", "gpt-4", "model", "http://", "at", "May"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(MESSAGE_TOKENS), max_size=8), st.uuids(version=4))
def test_an_id_never_separates_fingerprints(tokens, row_id):
    first, second = (f"{''.join(tokens)} for {each} failed" for each in (UUID, row_id))
    assert compute_failure_fingerprint(first) == compute_failure_fingerprint(second)
