import json

import pytest

from explorer.cli import main


@pytest.fixture
def run_compare(sqlite_database, capsys):
    def run_command(*arguments):
        sqlite_database()
        exit_code = main(["compare", *arguments, "--db", str(sqlite_database.path)])
        return exit_code, *capsys.readouterr()

    return run_command


@pytest.fixture
def node_ids(rows):
    left, right = rows.add_run(), rows.add_run()
    left_step = rows.add_step(left, "Prompt", "Write", PayloadAtEnd={"a": 1, "b\x1b": 2})
    retry_step = rows.add_step(right, "Prompt", "Retry \x1b[31m")
    return (
        left,
        right,
        left_step,
        retry_step,
        rows.add_step(right, "Prompt", "Write", PayloadAtEnd={"a": 1}),
    )


def test_json_lists_pairs_and_divergences(run_compare, node_ids):
    left, right, left_step, retry_step, right_step = node_ids
    output = json.loads(run_compare(left.upper(), right, "--json")[1])
    pairs = [(pair["left"], pair["right"]) for pair in output["pairs"]]
    assert pairs == [(left, right), (None, retry_step), (left_step, right_step)]
    divergences = [
        (divergence["aspect"], divergence["right"], divergence.get("pointer"))
        for divergence in output["divergences"]
    ]
    assert divergences == [("structure", retry_step, None), ("field", right_step, "/b\x1b")]


def test_text_output_escapes_control_characters(run_compare, node_ids):
    exit_code, output, _ = run_compare(*node_ids[:2])
    assert exit_code == 0 and "\x1b" not in output
    assert "only in the right run" in output
    assert "the right run's output lacks /b\\u001b" in output


def test_runs_without_payloads_are_not_reported_equal(run_compare, rows):
    assert "No payloads could be compared" in run_compare(rows.add_run(), rows.add_run())[1]


def test_step_id_is_rejected(run_compare, node_ids):
    exit_code, output, error = run_compare(node_ids[0], node_ids[3])
    assert (exit_code, output) == (1, "") and "diff --against" in error


def test_ignored_differences_are_stated_and_are_not_divergences(rows, run_compare):
    left, right = rows.add_run(), rows.add_run()
    rows.add_step(left, "Prompt", "Write", PayloadAtEnd={"at": 1, "tags": ["a", "b"]})
    rows.add_step(right, "Prompt", "Write", PayloadAtEnd={"tags": ["b", "a"]})

    def list_pointers(*options):
        output = json.loads(run_compare(left, right, "--json", *options)[1])
        return [divergence["pointer"] for divergence in output["divergences"]]

    assert list_pointers("--ignore-order") == ["/at"]
    assert list_pointers("--ignore", "/at") in (["/tags/0"], ["/tags/1"])
    options = ("--ignore", "/at", "--ignore-order")
    assert list_pointers(*options) == []
    assert "Ignored in payloads: /at, list order" in run_compare(left, right, *options)[1]
    output = json.loads(run_compare(left, right, "--json", *options)[1])
    assert output["ignored"] == {"paths": ["/at"], "list_order": True}


@pytest.mark.parametrize("name", ["id", "name"])
@pytest.mark.parametrize("lost_fields", [[], ["/0/email"]])
def test_reordered_records_lack_only_the_fields_that_were_lost(
    rows, run_compare, name, lost_fields
):
    first = {name: "a", "city": "Bern", "age": 30, "n": 1, "email": "a@example.org"}
    second = {name: "b", "city": "Oslo", "age": 40, "n": 2, "phone": "5"}
    edited = {key: value for key, value in first.items() if f"/0/{key}" not in lost_fields}
    left, right = rows.add_run(), rows.add_run()
    rows.add_step(left, "Prompt", "Write", PayloadAtEnd=json.dumps([first, second]))
    after = [second | {"n": 3}, edited | {"n": 4}]
    rows.add_step(right, "Prompt", "Write", PayloadAtEnd=json.dumps(after))
    divergences = json.loads(run_compare(left, right, "--json")[1])["divergences"]
    assert divergences
    assert [each["pointer"] for each in divergences if each["aspect"] == "field"] == lost_fields


def test_unreported_cache_count_is_not_zero(rows, run_compare):
    left, right = rows.add_run(), rows.add_run()
    for run, cost, cache_read_tokens in ((left, "0.2", 900), (right, "0.5", None)):
        tokens = {"TokensPrompt": 100, "TokensCompletion": 5, "TokensCacheRead": cache_read_tokens}
        rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run(cost, **tokens))
    assert "(2.50×) · cache reads 900 → unknown\n" in run_compare(left, right)[1]
    assert "calls 0 → 1 · input tokens 0 → 100" in run_compare(rows.add_run(), right)[1]
    assert "input tokens incl. cached 0 → 1,000" in run_compare(rows.add_run(), left)[1]


@pytest.mark.parametrize(
    ("left_cache_read_tokens", "expected"),
    [(0, "input tokens incl. cached 855 → 941"), (None, "uncached input tokens 855 → 211")],
)
def test_input_token_label_states_whether_cached_tokens_are_included(
    rows, run_compare, left_cache_read_tokens, expected
):
    left, right = rows.add_run(), rows.add_run()
    for run, input_count, read_count in ((left, 855, left_cache_read_tokens), (right, 211, 730)):
        tokens = {"TokensPrompt": input_count, "TokensCompletion": 5, "TokensCacheRead": read_count}
        rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run(f"0.{input_count}", **tokens))
    assert expected in run_compare(left, right)[1]
