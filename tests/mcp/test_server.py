"""The server's process, through the SDK's client and against PostgreSQL."""

import json
import subprocess
import sys

import pytest

from explorer.cli import main
from explorer.index.store import get_index_directory
from tests.support.concurrency import wait_until
from tests.support.postgres import TemporaryPostgresServer
from tests.support.turns import REQUEST, SYSTEM, add_action_step, add_turn, build_message

TOKEN = "ghp_" + "Zx9Q" * 9
PIN = "heron-48213"


def test_tools_are_read_only_and_match_the_commands(rows, mj_database, start_client, capsys):
    good_run, run = rows.add_run(), rows.add_run(Status="Failed", Message="None lapsed.")
    good_turn = add_turn(rows, good_run)
    add_turn(rows, run, step={"PayloadAtStart": {"total": 1}, "PayloadAtEnd": {"total": 2.5}})
    failure = {"Status": "Failed", "ErrorMessage": "HTTP 503"}
    calls = [add_action_step(rows, run, "Search", {"q": "needle"}, step=failure) for _ in range(3)]
    turn = add_turn(rows, run, [SYSTEM, REQUEST, build_message("user", "No rows")])
    url = mj_database().url
    client = start_client(url)
    tools = client.list_tools()
    for tool in tools:
        assert tool.annotations.read_only_hint and tool.description
        assert tool.output_schema["properties"] and not tool.input_schema["additionalProperties"]
        assert not {"sql", "query", "path", "db", "url"} & tool.input_schema["properties"].keys()
    since = rows.start_time.date().isoformat()
    period = {"since": since, "until": f"{since}T23:59"}
    options = ["--since", since, "--until", period["until"]]
    cases = [
        ("get_log", {"id": calls[0], "include_nulls": True}, ["log", calls[0]]),
        ("get_diff", {"id": turn, "include_values": True}, ["diff", turn]),
        ("get_details", {"id": turn}, ["details", turn]),
        ("get_transcript", {"id": run}, ["transcript", run]),
        ("diagnose_run", {"id": run}, ["diagnose", run]),
        ("get_prompt_diff", {"id": turn}, ["prompt-diff", turn]),
        (
            "get_prompt_diff",
            {"id": turn, "against": good_turn},
            ["prompt-diff", turn, "--against", good_turn],
        ),
        ("get_value_history", {"id": run, "pointer": "/total"}, ["history", run, "/total"]),
        ("search_run", {"id": run, "text": "NEEDLE"}, ["search", run, "NEEDLE"]),
        ("compare_runs", {"left": good_run, "right": run}, ["compare", good_run, run]),
        ("get_statistics", period | {"by": "model"}, ["stats", "--by", "model", *options]),
        ("compare_periods", period, ["compare-periods", *options]),
        ("find_runs", period | {"text": "needle"}, ["find", "needle", *options]),
        ("list_failure_groups", period, ["failures", *options]),
    ]
    for name, arguments, command in cases:
        assert main([*command, "--db", url, "--json", "--utc"]) == 0
        expected = json.loads(capsys.readouterr().out)
        result = client.call_tool(name, **arguments)
        assert {key: result[key] for key in expected} == expected, name
    other_names = {"list_runs", "get_run_tree", "read_more"}
    assert {tool.name for tool in tools} == other_names | {name for name, *_ in cases}

    for filters in ({}, period):
        first_page = client.call_tool("list_runs", limit=1, **filters)
        last_page = client.call_tool("list_runs", offset=first_page["next_offset"], **filters)
        assert [entry["id"] for entry in first_page["runs"] + last_page["runs"]] == [run, good_run]
        assert last_page["next_offset"] is None
    failed_runs = client.call_tool("list_runs", status="failed", **period)["runs"]
    assert [entry["id"] for entry in failed_runs] == [run]
    assert "no agent named “Plan”" in client.call_tool("list_runs", agent="Plan")["notes"][0]
    assert "not indexed" in client.get_error("list_runs", finding="context_dropped")
    tree = client.call_tool("get_run_tree", id=run, failures_only=True)
    assert [node["id"] for node in tree["nodes"]] == [run, *calls]
    assert (tree["order"], tree["root_cause"]["error"]) == ("tree", "HTTP 503")


def test_results_have_the_notices_of_the_connection(rows, mj_database, start_client):
    run = rows.add_run()
    client = start_client(f"{mj_database().url}?connection_limit=5")
    assert "connection_limit" in client.call_tool("get_run_tree", id=run)["notes"][0]


def test_results_and_errors_are_masked(rows, mj_database, start_client):
    run = rows.add_run(Message=f"Used {PIN}")
    rows.add_step(
        run,
        "Actions",
        TargetLogID=rows.add_action_log(Params=[{"Name": "Pin", "Type": "Input", "Logged": False}]),
        InputData={"actionParams": {"Pin": PIN}},
    )
    step_columns = {
        "PayloadAtStart": {"password": "old-Pa55word"},
        "PayloadAtEnd": {"password": "new-Pa55word", "note": f"needle {PIN} {TOKEN}"},
        "Status": "Failed",
        "ErrorMessage": f"Rejected {TOKEN} {PIN}",
    }
    turn = add_turn(rows, run, [SYSTEM, build_message("user", PIN)], TOKEN, step_columns)
    other_run = rows.add_run()
    other_turn = add_turn(rows, other_run)
    client = start_client(mj_database().url)
    results = [
        *(client.call_tool(name, id=turn) for name in ("get_run_tree", "get_log")),
        client.call_tool("get_transcript", id=run),
        client.call_tool("get_diff", id=turn, include_values=True),
        client.call_tool("get_prompt_diff", id=other_turn, against=turn),
        client.call_tool("get_value_history", id=run, pointer="/password"),
        client.call_tool("search_run", id=run, text="needle"),
        client.call_tool("find_runs", text="needle", since=f"{rows.start_time:%F}"),
        client.call_tool("get_details", id=turn),
        client.get_error("get_log", id=TOKEN),
        client.get_error("get_log", id=turn, **{TOKEN: "x"}),
    ]
    for text in map(json.dumps, results):
        assert "[masked" in text
        assert not any(fragment in text for fragment in ("Zx9Q", "Pa55", "heron"))


def test_large_results_are_bounded_and_can_be_continued(rows, mj_database, start_client):
    run = rows.add_run()
    reply = 'é"\\\n😀\x85' * 12_000
    turn = add_turn(rows, run, reply=reply)
    for index in range(400):
        rows.add_step(run, "Actions", Status="Failed", ErrorMessage=f"Timeout after {index} ms")
    child_run = rows.add_run(ParentRunID=run)
    delegation = rows.add_step(run, "Sub-Agent", TargetLogID=child_run)
    rare_failure = rows.add_step(
        child_run, "Actions", Status="Failed", ErrorMessage="Denied " * 9_999
    )
    client = start_client(mj_database().url)

    def read_whole_value(result, pointer, value):
        while cut := next(
            (c for c in result.get("truncated", ()) if c["pointer"] == pointer), None
        ):
            result, pointer = client.call_tool("read_more", cursor=cut["cursor"]), "/value"
            value = value + result["value"]
        return value

    tree = client.call_tool("get_run_tree", id=run)
    assert tree["order"] == "failures_first"
    assert [node["id"] for node in tree["nodes"][2:5]] == [delegation, child_run, rare_failure]
    nodes = read_whole_value(tree, "/nodes", tree["nodes"])
    assert sorted(node["index"] for node in nodes) == list(range(tree["node_count"]))
    log = client.call_tool("get_log", id=turn)
    assert read_whole_value(log, "/record/Result", log["record"]["Result"]) == reply
    cursor = log["truncated"][0]["cursor"]
    assert client.call_tool("read_more", cursor=cursor, offset=len(reply) - 2)["value"] == "😀\x85"
    assert "less than" in client.get_error("read_more", cursor=cursor, offset=len(reply))
    assert "unknown or has expired" in client.get_error("read_more", cursor=f"{cursor}99")
    assert "unknown field" in client.get_error("get_log", id=turn, **{"😀" * 200_000: 1})


def test_database_outages_fail_calls_and_not_the_process(rows, start_client):
    run = rows.add_run()
    with TemporaryPostgresServer(auth="scram-sha-256") as server:
        database = server.create_database(rows)
        server.execute_sql("CREATE ROLE reader SUPERUSER LOGIN PASSWORD 'hunter2'")
        error = start_client(server.build_url(database.name, "reader")).get_error("list_runs")
        assert "needs a password for reader" in error
        server.stop_server()
        client = start_client(server.build_url(database.name, "reader:hunter2"))
        for _ in range(2):  # before the first connection, and after it
            error = client.get_error("get_run_tree", id=run)
            assert "127.0.0.1" in error and "hunter2" not in error
            server.start_server()
            assert client.call_tool("get_run_tree", id=run)["run"] == run
            server.stop_server()
            server.start_server()
            assert client.call_tool("get_run_tree", id=run)["run"] == run
            server.stop_server()


def test_parallel_calls_index_each_day_once(rows, mj_database, start_client):
    add_turn(rows, rows.add_run())
    client = start_client(mj_database().url)
    period = {"since": f"{rows.start_time:%F}", "until": f"{rows.start_time:%F}T23:59"}
    calls = [client.start_call("get_statistics", **period) for _ in range(4)]
    assert [call.result().structured_content["total"]["run_count"] for call in calls] == [1] * 4
    assert len(list(get_index_directory().glob("*/*.runs.parquet"))) == 1


def test_cancellation_stops_the_query(rows, mj_database, start_client):
    run = rows.add_run()
    database = mj_database()
    client = start_client(database.url)
    assert "is not an ID" in client.get_error("get_run_tree", id="x")

    def count_blocked_queries():
        return len(database.execute_sql("SELECT 1 FROM pg_locks WHERE NOT granted"))

    with database.open_connection() as connection, connection.transaction():
        connection.execute('LOCK TABLE "AIAgentRunStep"')
        call = client.start_call("get_run_tree", id=run)
        wait_until(count_blocked_queries)
        assert client.list_tools()
        call.cancel()
        wait_until(lambda: not count_blocked_queries())
    assert client.call_tool("get_run_tree", id=run)["run"] == run


@pytest.mark.parametrize(("options", "status"), [(["--verbose"], 0), (["--db", "absent.mjrun"], 1)])
def test_server_prints_nothing_without_a_request(options, status):
    command = [sys.executable, "-m", "explorer", "mcp", *options]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr and "Traceback" not in result.stderr


def test_period_comparison_of_the_demo_is_concise(start_client):
    comparison = start_client().call_tool("compare_periods")
    edits = [edit for change in comparison["changes"] for edit in change["edits"]]
    [field] = [field for edit in edits for field in edit["fields"] if field["diff"]]
    assert field.keys() == {"name", "diff"} and field["diff"][0].startswith("+ ")
    assert comparison["drivers"][0]["agent"] == "Member Support"
    assert len(comparison["agents"]) == 5 and "Raise `limit`" in " ".join(comparison["notes"])
    assert len(json.dumps(comparison)) < 12_000
