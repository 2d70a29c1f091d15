"""The commands spend, iterations, graph, details and baselines, and the options of tree."""

import json

import pytest

from explorer.cli import main
from tests.support.turns import add_turn

TOKEN = "ghp_" + "Zx9Q" * 9
CUT_TOKEN = f"{'x' * 280} {TOKEN}"  # a table cell ends inside the token


@pytest.fixture
def cli(sqlite_database, capsys):
    def run_command(*arguments, expected_status=0):
        sqlite_database()
        assert main([*map(str, arguments), "--db", str(sqlite_database.path)]) == expected_status
        stdout, stderr = capsys.readouterr()
        return json.loads(stdout) if "--json" in arguments else stdout + stderr

    return run_command


def list_tree_ids(node):
    return [node["id"], *(item for child in node["children"] for item in list_tree_ids(child))]


def test_spend_groups_add_up_to_the_tree(rows, cli):
    run = rows.add_run()
    child_run = rows.add_run("Writer", ParentRunID=run)
    rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run("0.25"))
    rows.add_step(run, "Sub-Agent", TargetLogID=child_run)
    steps = [
        rows.add_step(child_run, "Prompt", TargetLogID=rows.add_prompt_run(cost))
        for cost in ("1.5", None)
    ]
    output = cli("spend", run, "--by", "agent", "--calls", "--json")
    assert output["total"]["cost"] == cli("tree", run, "--json")["cost"] == {"USD": "1.75"}
    groups = [(g["name"], g["cost"], g["unpriced_call_count"]) for g in output["groups"]]
    assert groups == [("Writer", {"USD": "1.5"}, 1), ("Planner", {"USD": "0.25"}, 0)]
    assert [call["node"] for call in output["groups"][0]["calls"]] == steps
    text = cli("spend", run, "--calls")
    assert steps[1] in text and "The cost is partial" in text
    assert steps[0] in cli("spend", run, "--calls", "--csv")
    assert cli("spend", run, "--by", "agent", "--csv").splitlines()[1].startswith("Writer,2,1,")


def test_iterations_are_numbered_filtered_sorted_and_masked(rows, cli):
    run = rows.add_run()
    loop = rows.add_step(run, "ForEach")
    steps = [
        rows.add_step(
            run,
            "Prompt",
            ParentID=loop,
            TargetLogID=rows.add_prompt_run(cost),
            PayloadAtStart={"item": cost},
            **({"Status": "Failed", "ErrorMessage": error} if error else {}),
        )
        for cost, error in (("1", None), ("3", CUT_TOKEN), ("2", CUT_TOKEN))
    ]
    output = cli("iterations", run, "--sort", "cost", "--json")
    assert [item["number"] for item in output["iterations"]] == [2, 3, 1]
    assert (output["loop"], output["error_groups"][0]["count"]) == (loop, 2)
    assert "3" in output["iterations"][0]["input"]
    text = cli("iterations", steps[0], "--failed")
    assert [step in text for step in steps] == [False, True, True]
    csv_text = cli("iterations", loop, "--csv")
    assert csv_text.splitlines()[1].startswith(f"1,{steps[0]},")
    assert "ghp_" not in text + csv_text + json.dumps(output) + cli("tree", run)
    rows.add_step(run, "While")
    assert "contains 2 loops" in cli("iterations", run, expected_status=1)
    assert "is not a loop" in cli("iterations", rows.add_run(), expected_status=1)


def test_graph_and_details_explain_a_skipped_task(rows, cli):
    run = rows.add_run()
    graph = rows.add_graph(run)
    check = rows.add_task(graph, "Action", "Check", OutputPayload={"total": 7})
    approve = rows.add_task(graph, "Action", "Approve", Status="Skipped")
    notify = rows.add_task(graph, "Action", "Notify")
    rows.add_edge(approve, check, Condition=f"payload.total > 10 || {CUT_TOKEN[22:]}")
    rows.add_edge(notify, check)
    [workflow] = cli("graph", run, "--json")["workflows"]
    states = {(edge["source"], edge["target"]): edge["state"] for edge in workflow["edges"]}
    assert states == {(check, approve): "not_taken", (check, notify): "taken"}
    for text in (cli("graph", notify), cli("details", approve)):
        assert "payload.total > 10" in text and "ghp_" not in text
    details = cli("details", approve, "--json")
    assert details["status"] == "skipped" and details["notices"]
    assert "has no workflow" in cli("graph", rows.add_run(), expected_status=1)


def test_tree_options_select_nodes_and_count_changes(rows, cli):
    def add_step(run_id, name, start, end, **columns):
        times = {"StartedAt": rows.get_timestamp(start), "CompletedAt": rows.get_timestamp(end)}
        return rows.add_step(run_id, "Prompt", name, **times, **columns)

    run = rows.add_run(StartedAt=rows.get_timestamp(0), CompletedAt=rows.get_timestamp(9))
    slow_step = add_step(run, "Slow", 0, 9, PayloadAtStart={}, PayloadAtEnd={"a": 1})
    fast_step = add_step(run, "Fast", 1, 3)
    nested_step = add_step(run, "Needle", 1, 2, ParentID=fast_step)
    assert list_tree_ids(cli("tree", run, "--critical-path", "--json")) == [run, slow_step]
    output = cli("tree", run, "--filter", "needle", "--json")
    assert list_tree_ids(output) == [run, fast_step, nested_step]
    assert list_tree_ids(cli("tree", run, "--filter", "absent", "--json")) == [run]
    slow_node, fast_node = cli("tree", run, "--changes", "--json")["children"]
    assert (slow_node["changes"]["added"], fast_node["changes"]) == (1, None)
    assert "1 added" in cli("tree", run, "--changes")


def test_baselines_name_the_last_success(rows, cli):
    good_run, failed_run = rows.add_run(), rows.add_run(Status="Failed")
    rows.add_run("Another agent")
    run = rows.add_run(Status="Failed")
    output = cli("baselines", run, "--json")
    assert [entry["id"] for entry in output["runs"]] == [failed_run, good_run]
    assert output["last_successful"] == good_run
    assert f"compare {good_run} {run}" in cli("baselines", run)
    assert "No earlier run succeeded in " in cli("baselines", good_run)


def test_compare_reads_the_left_run_from_another_source(rows, cli, tmp_path):
    run, path = rows.add_run(), tmp_path / "saved.mjrun"
    cli("save", run, "-o", path)
    turn = add_turn(rows, run)
    pairs = cli("compare", run, run, "--left-db", path, "--json")["pairs"]
    assert [(pair["left"], pair["right"]) for pair in pairs] == [(run, run), (None, turn)]


def test_spend_marks_partial_and_unknown_token_counts(rows, cli):
    run = rows.add_run()
    add_turn(rows, run, TokensPrompt=1200, TokensCompletion=30)
    uncounted_turn = add_turn(rows, run)
    lines = [" ".join(line.split()) for line in cli("spend", run, "--calls").splitlines()]
    assert "Total 2 ≥ 1,200 ≥ 30 $0.0200" in lines
    assert any(line.endswith(f"1 unknown unknown $0.0100 {uncounted_turn}") for line in lines)
