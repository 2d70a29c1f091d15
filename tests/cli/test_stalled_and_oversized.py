from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from explorer.cli import main
from explorer.database.queries import redacted_calls, trees
from explorer.presentation.formatting import format_money


@pytest.mark.parametrize("command", ["runs", "tree"])
def test_dead_run_is_stalled_in_text_and_running_in_json(rows, mj_database, capsys, command):
    start = datetime.now(UTC) - timedelta(days=18, minutes=10)
    run = rows.add_run(Status="Running", StartedAt=start, LastHeartbeatAt=start)
    arguments = [command, *[run] * (command == "tree"), "--db", mj_database().url]
    main(arguments)
    text = capsys.readouterr().out
    assert "stalled" in text and "18 d 0 h" in text and "last heartbeat" in text
    main([*arguments, "--json"])
    text = capsys.readouterr().out
    assert "stalled" not in text and '"running"' in text


def test_filter_matches_the_displayed_stalled_status(rows, mj_database, capsys):
    start = datetime.now(UTC) - timedelta(days=1)
    run = rows.add_run(Status="Running", StartedAt=start, LastHeartbeatAt=start)
    steps = [rows.add_step(run, "Actions", Status=status) for status in ("Completed", "Running")]
    main(["tree", run, "--filter", "stalled", "--db", mj_database().url])
    text = capsys.readouterr().out
    assert [step in text for step in steps] == [False, True]


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("log {loop}:15", "key15"),
        ("diff {loop}:15", "key15"),
        ("diff {loop}:15 --against {loop}:14", "key14"),
        ("diff {loop}:19 --recover", "result19"),
        ("diff {loop}:15 --against {loop}:19 --recover", "result19"),
    ],
)
def test_iteration_of_loop_past_node_limit_is_read(
    rows, mj_database, capsys, monkeypatch, arguments, expected
):
    monkeypatch.setattr(trees, "MAX_NODES", 10)
    monkeypatch.setattr(redacted_calls, "MAX_NODES", 10)
    monkeypatch.setitem(trees.load_tree.__kwdefaults__, "max_nodes", 10)
    iterations = [
        {"index": index, "payloadAtStart": {}, "payloadAtEnd": {f"key{index}": 1}}
        for index in range(20)
    ]
    iterations[19]["payloadAtEnd"] = {"__omitted": "budget-exhausted"}
    loop = rows.add_task(
        rows.add_graph(),
        "ForEach",
        runtime={"iterations": iterations},
        OutputPayload={"results": [{f"result{index}": 1} for index in range(20)]},
    )
    assert not main([*arguments.format(loop=loop).split(), "--json", "--db", mj_database().url])
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("command", ["log", "diff"])
def test_child_call_id_prints_note_about_owning_node(rows, mj_database, capsys, command):
    parent_call = rows.add_prompt_run("0.1")
    child_call = rows.add_prompt_run("0.1", ParentID=parent_call)
    rows.add_step(rows.add_run(), "Prompt", TargetLogID=parent_call)
    assert not main([command, child_call, "--db", mj_database().url])
    assert "which is shown instead" in capsys.readouterr().err


def test_small_cost_has_two_significant_digits():
    amounts = ("0.0001", "0.0000996", "0.000062", "0.000996", "0.9")
    expected = ["$0.00010", "$0.00010", "$0.000062", "$0.0010", "$0.9000"]
    assert [format_money(Decimal(amount), "USD") for amount in amounts] == expected
