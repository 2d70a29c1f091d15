import json
import random
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw

from explorer.domain.redaction import RedactedCall
from explorer.presentation.masking import Masker, mask_patterns

TOKEN = "sk-ant-" + "api03-" + "Zx9Qw" * 8
UUID = "12345678-bd8a-45d5-99d2-ac82ddb233e8"


def create_masker(*arguments):
    masker = Masker()
    masker.add_redacted_calls(
        [RedactedCall("charge card", {name for name, _ in arguments}, list(arguments))]
    )
    return masker


def mask_json(masker, value):
    return json.loads(masker.mask_text(json.dumps(value)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Key {TOKEN} was rejected", "Key [masked] was rejected"),
        (f"line\\n{TOKEN}", "line\\n[masked]"),
        (f"Key%20{TOKEN}", "Key%20[masked]"),
        (f"\x1b[31m{TOKEN}", "\x1b[31m[masked]"),
        ("/a.pdf?X-Amz-Signature=" + "0f" * 32, "/a.pdf?X-Amz-Signature=[masked]"),
        ('["password\\u003dhunter2"]', '["password=[masked]"]'),
        ('got {"apiKeys": ["a", "b"], "n": 1', 'got {"apiKeys": ["[masked]", "[masked]"], "n": 1'),
        (f"Key {TOKEN[:16]}…", "Key [masked]"),
        ("ghp_" + "a1" * 18, "[masked]"),
        ("AKIA" + "Q7" * 8, "[masked]"),
        ("postgres://app:p@ss@db/mj", "postgres://app:[masked]@db/mj"),
        ("postgres://app:hunt…", "postgres://app:[masked]…"),
        ("redis://:secret@db", "redis://:[masked]@db"),
        ("Server=db;Password=hunter;Encrypt=1", "Server=db;Password=[masked];Encrypt=1"),
        ("/v1?api_key=abc&page=2", "/v1?api_key=[masked]&page=2"),
        ("Authorization: Basic YTpiMTIz", "Authorization: Basic [masked]"),
        ('sent {"password": "a\\"b c", "n": 1}', 'sent {"password": "[masked]", "n": 1}'),
        (r"sent {\"password\":\"a b\"}", r"sent {\"password\":\"[masked]\"}"),
        ('{"n": 1, "apiKey": "truncat', '{"n": 1, "apiKey": "[masked]'),
        ('got {"token": "a1b2c3d4... (truncated)', 'got {"token": "[masked]... (truncated)'),
        (r'got {"password": "a\qb"}', 'got {"password": "[masked]"}'),
        (r"got {\"password\":\"a\qb\"}", r"got {\"password\":\"[masked]\"}"),
        (r"got {\"apiKeys\":[\"a\"]} in C:\Users", r"got {\"apiKeys\":[\"[masked]\"]} in C:\Users"),
        ('got {"body": "{"apiKeys": ["a"]}"}', 'got {"body": "{"apiKeys": ["[masked]"]}"}'),
        (r'got {\\"password\\":\\"a\\"}', r'got {\\"password\\":\\"[masked]\\"}'),
        (r'got {\"password\":\"a\\"#b\"}', r"got {\"password\":\"[masked]\"}"),
        ("• **Password**: `open sesame`", "• **Password**: `[masked]`"),
        ("password: Tr0ub4dor", "password: [masked]"),
        (
            "-----BEGIN PRIVATE KEY-----\nMIIE+/\nvQ==\n-----END PRIVATE KEY-----",
            "-----BEGIN PRIVATE KEY-----\n[masked]\n-----END PRIVATE KEY-----",
        ),
    ],
)
def test_secrets_in_plain_text_are_masked(text, expected):
    assert mask_patterns(text) == expected
    assert Masker().mask_text(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        '{"max_tokens": "4096", "tokenCount": "12345678", "token": "Hello", "password": ""}',
        '{"nextPageToken": "CiAKGjBpNDd2Nmp", "hasPassword": "true", "password": null}',
        '{"priorAuthorization": "approved", "pwd": "/home/app", "secretary": "Pat"}',
        '{"password": {"type": "string", "description": "The password"}}',
        '["Enter your password: ", "next"]',
        '[{"value": "a", "name": "b"}, {"name": "password"}, {"id": 1, "value": "c"}]',
        f'{{"id": "{UUID}", "sha256": "{"ab12" * 16}", "key": "region"}}',
        'asked ["Your password: ", "next"] at http://example.org:80…',
        r"got {\"password\": {\"type\": \"string\"}, \"url\": \"a\/b\", \"hasPassword\": \"tr",
        "Invalid password: must have 8 characters",
        "Bearer authentication failed for https://example.org:8080/a@b",
        "task-" + "a1" * 16,
    ],
)
def test_ordinary_values_are_not_masked(text):
    assert Masker().mask_text(text) is text


def test_json_keeps_its_other_literals_and_numbers_each_distinct_value():
    masker = Masker()
    text = '{"n": 1.10, "client_secret":"a", "b": {"X-Api-Key" : "\\u0061", "apiKeys": ["c"]}}'
    assert masker.mask_text(text) == (
        '{"n": 1.10, "client_secret":"[masked 1]",'
        ' "b": {"X-Api-Key" : "[masked 1]", "apiKeys": ["[masked 2]"]}}'
    )
    assert masker.masked_count == 2


def test_a_stored_placeholder_is_not_given_to_another_value():
    masked = mask_json(Masker(), {"password": "a", "apiKey": "[masked 1]"})
    assert masked == {"password": "[masked 2]", "apiKey": "[masked 1]"}


def test_json_in_strings_is_masked_at_any_depth():
    rng = random.Random(1)
    for _ in range(200):
        noise = "".join(rng.choices('"\\{}[]:, é\n\ud83d', k=6))
        secret = {"a": noise, noise: [{"Name": "Password", "Type": "Input", "Value": noise}]}
        depth, value = rng.randrange(4), secret
        for _ in range(depth):
            value = {"note": noise, "body": json.dumps(value)}
        masked = mask_json(Masker(), value)
        for _ in range(depth):
            masked = json.loads(masked["body"])
        secret[noise][0]["Value"] = "[masked 1]"
        assert masked == secret


SECRET = "Zx9QwS3cret99Zx9QwS3cret99"
NOISE = st.text('"\\{}[]:, é“\n\x01', max_size=4)
ORDINARY_VALUES = st.recursive(
    NOISE | st.integers() | st.sampled_from([UUID, "Invalid password: too short", "token", None]),
    lambda values: (
        st.lists(values, max_size=3)
        | st.dictionaries(st.sampled_from(["max_tokens", "hasPassword", "name"]), values)
    ),
    max_leaves=4,
)


@st.composite
def generate_secret_holder(draw):
    key = draw(st.sampled_from(["password", "pass_phrase", "X-Api-Key", "api.key", "accessToken"]))
    members = [(draw(st.sampled_from(["Name", "key"])), key), ("Value", SECRET), ("Required", True)]
    holders = [
        {key: SECRET},
        {key: [{"id": "a"}, SECRET]},
        {key: {"type": "string", "value": SECRET}},
        {key: {f"sk-{SECRET}": "a"}},
        dict(draw(st.permutations(members))),
        [f"{draw(NOISE)}sk-{SECRET}" if draw(st.booleans()) else f"\nBearer {SECRET}"],
        [f"{draw(NOISE)} postgres://app:{SECRET}@db"],
    ]
    return draw(st.sampled_from(holders))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    generate_secret_holder(),
    ORDINARY_VALUES,
    st.lists(st.sampled_from(["", "Result: "]), max_size=3),
    st.fixed_dictionaries({"indent": st.sampled_from([None, 1]), "ensure_ascii": st.booleans()}),
)
def test_only_the_secret_is_masked_in_any_shape_and_embedding(holder, ordinary, prefixes, style):
    for prefix in prefixes:
        holder = {"body": prefix + json.dumps(holder, **style)}
    value = [ordinary, f"Result: {json.dumps(ordinary, **style)}", holder]
    text = Masker().mask_text(json.dumps(value, **style))
    assert Masker().mask_text(text) == text
    for masked in (json.loads(text), Masker().mask_value(value)):
        assert SECRET not in str(masked) and masked[:2] == value[:2]


@pytest.mark.parametrize("escape_depth", range(3))
@pytest.mark.parametrize(
    "body",
    [
        {"headers": {"Authorization": [SECRET]}},
        {"password": {"old": SECRET, "new": SECRET}},
        {"password": f'é"\\ {SECRET}'},
        {"params": [{"Name": "apiKey", "Type": "Input", "Value": SECRET}]},
        {"body": json.dumps({"note": "wait... ", "apiKeys": [SECRET]})},
    ],
)
def test_escaped_json_in_prose_is_masked_at_any_truncation_index(body, escape_depth):
    text = json.dumps({"user": "pat", **body, "note": "é"}, indent=1)
    for _ in range(escape_depth):
        text = json.dumps(text)[1:-1]
    for end_index in range(text.index("pat") + 3, len(text) + 1):
        for suffix in ("", "…", '..."', "... (truncated)\nat send"):
            masked = mask_patterns(f"HTTP 400: {text[:end_index]}{suffix}")
            assert SECRET[:3] not in masked and "pat" in masked
            assert ("at send" in masked) == ("at send" in suffix)


def test_text_seen_before_its_parameter_was_redacted_is_masked_afterwards():
    masker, text = Masker(), "GET /find?to=pat%40example.org"
    assert masker.mask_text(text) == text
    masker.add_redacted_calls([RedactedCall("find", {"to"}, [("to", "pat@example.org")])])
    assert masker.mask_text(text) == "GET /find?to=[masked 1]"


def test_redacted_parameters_are_masked_by_name_in_their_action_only():
    masker = create_masker(("pin", 42))
    actions = [
        {"name": "Charge Card", "params": {" PIN ": 7, "Amount": 42}},
        {"name": "Pin Message", "params": {"Pin": True}},
    ]
    result = {"parameters": [{"Value": 42, "Name": "Pin"}]}
    masked = mask_json(masker, {"actions": actions, "result": json.dumps(result), "count": 42})
    assert masked["actions"][0]["params"] == {" PIN ": "[masked 1]", "Amount": 42}
    assert (masked["actions"][1], masked["count"]) == (actions[1], 42)
    assert json.loads(masked["result"])["parameters"][0]["Value"] == "[masked 2]"
    assert masker.mask_text("**Pin**: `42` of 42") == "**Pin**: `[masked 3]` of 42"


def test_redacted_values_are_masked_where_text_repeats_them():
    secret = 'é"/long-secret'
    masker = create_masker(("contact", {"email": "pat@example.org", "code": secret}))
    value = {"pat@example.org": f"sent {json.dumps([secret])}", "note": "to pat@exam…"}
    assert mask_json(masker, value) == {
        "[masked 1]": 'sent ["[masked 2]"]',
        "note": "to [masked 1]…",
    }


def test_redacted_values_never_alter_structure():
    arguments = ["short", UUID, "Completed", "member", "12345678"]
    value = {"member": "/member/tier", "n": 12345678, "a": ["short", UUID, "Completed", "members"]}
    masker = create_masker(("pin", arguments))
    assert mask_json(masker, value) == value
    assert masker.mask_text("a member, 12345678.") == "a [masked 1], [masked 2]."


def test_mask_value_copies_containers_and_dataclasses():
    @dataclass(frozen=True)
    class Result:
        items: list

    result = Result([{"password": "a"}, (f"x {TOKEN}",), Raw(b'{"secret":"a"}'), 1])
    assert Masker().mask_value(result) == Result(
        [{"password": "[masked 1]"}, ("x [masked 2]",), Raw(b'{"secret":"[masked 1]"}'), 1]
    )
    assert result.items[0] == {"password": "a"}
    assert Masker(is_enabled=False).mask_value(result) is result


def test_a_token_count_does_not_trigger_a_scan():
    assert not Masker().may_mask('{"tokens":120,"maxTokens":4000}')
    assert Masker().may_mask('{"accessToken":"abcdefgh1234"}')
