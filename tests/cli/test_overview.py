"""The commands stats, failures and clear-index, and the filters of runs."""

import csv
import json
import sys
from datetime import UTC, datetime, timedelta

import pytest

from explorer.cli import main
from explorer.common.errors import ExplorerError
from explorer.domain.overview.periods import parse_period

PERIOD = ("--utc", "--since", "2026-11-02", "--until", "2026-11-04")
NOW = datetime(2026, 11, 9, 15, tzinfo=UTC)


@pytest.fixture
def cli(sqlite_database, capsys):
    def run_command(command, *arguments, expected_status=0):
        if not hasattr(sqlite_database, "path"):
            sqlite_database()
        source = ("--db", str(sqlite_database.path))
        assert main([command, *source, *PERIOD, *arguments]) == expected_status
        return capsys.readouterr()

    return run_command


def test_stats_shows_unpriced_and_unlinked_calls(rows, cli):
    for cost in ("0.25", None):
        rows.add_step(rows.add_run("Red \x1b[31m"), "Prompt", TargetLogID=rows.add_prompt_run(cost))
    rows.add_prompt_run("2")
    lines = cli("stats", "--by", "agent").out.splitlines()
    assert lines[2].startswith("Not linked to a run") and lines[3].startswith(r"Red \u001b[31m")
    assert lines[4].startswith("Total") and "≥ $2.25" in lines[4]
    assert lines[5] == "Unpriced: 1 model call, missing from the cost"
    (group,) = json.loads(cli("stats", "--by", "hour", "--json").out)["groups"]
    assert (group["key"], group["cost"]) == ("2026-11-02T09:00:00Z", {"USD": "2.25"})


def test_a_failure_group_leads_to_its_runs_and_nodes(rows, cli):
    run = rows.add_run()
    rows.add_step(run, "Actions", Status="Failed", ErrorMessage="Mailbox full")
    step = rows.add_step(run, "Actions", Status="Failed", ErrorMessage="Access denied")
    groups = json.loads(cli("failures", "--json").out)["groups"]
    key = next(group["key"] for group in groups if group["message"] == "Access denied")
    assert f"runs --failure {key}" in cli("failures").out
    (entry,) = json.loads(cli("runs", "--failure", key, "--json").out)
    assert (entry["id"], entry["failed_node"], entry["failures"]) == (run, step, 2)
    assert "Showing 1 of 2 failure groups" in cli("failures", "--limit", "1").err


def test_sorted_runs_have_the_json_fields_of_plain_runs(rows, cli, sqlite_database, capsys):
    rows.add_step(rows.add_run(RunName="Named"), "Prompt", TargetLogID=rows.add_prompt_run("1"))
    rows.add_graph(Status="Pending")
    entries = json.loads(cli("runs", "--sort", "started", "--json").out)
    main(["runs", "--totals", "--json", "--db", str(sqlite_database.path)])
    expected_entries = json.loads(capsys.readouterr().out)
    assert [
        entry | expected for entry, expected in zip(entries, expected_entries, strict=True)
    ] == entries


@pytest.mark.parametrize("arguments", [["stats", "--by", "agent"], ["failures"], ["runs"]])
def test_csv_text_is_never_a_formula(rows, cli, arguments):
    formula = '=HYPERLINK("x"),\n;=1'
    run = rows.add_run(formula, Status="Failed", ErrorMessage=formula)
    rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run("0.5", CostCurrency="EUR"))
    (record,) = csv.DictReader(cli(*arguments, "--csv").out.splitlines())
    cells = [cell for cell in record.values() if "HYPERLINK" in cell]
    assert cells and all(cell.startswith("'=") and ";=" not in cell for cell in cells)
    assert arguments == ["failures"] or record["cost_EUR"] == "0.5"


def test_an_unknown_name_is_noted_and_a_bad_period_is_refused(rows, cli):
    rows.add_run("Planner")
    assert "no agent named “Planer”" in cli("runs", "--agent", "Planer").err
    assert not cli("runs", "--agent", "PLANNER").err
    assert "“friday” is not a date" in cli("stats", "--since", "friday", expected_status=1).err
    assert (
        json.loads(cli("stats", "--since", "0001-01-01", "--until", "9999-12-31", "--json").out)[
            "total"
        ]["run_count"]
        == 1
    )


def test_a_terminal_gets_a_progress_bar_that_is_erased(rows, cli, monkeypatch, capsys):
    rows.add_run()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    *_, last_bar, erased_line = filter(None, cli("stats").err.split("\r"))
    assert "100% Indexing 2026-11-02" in last_bar and erased_line.isspace()
    assert "Indexing" not in cli("stats").err
    assert main(["clear-index"]) == 0
    assert "Indexing" in cli("stats").err


@pytest.mark.parametrize(
    ("since", "until", "expected_ages"),
    [
        (None, None, (7 * 24, 0)),
        ("12h", None, (12, 0)),
        (None, "2D", (9 * 24, 48)),
        ("2026-11-09", "2026-11-09T15:00+02:00", (15, 2)),
    ],
)
def test_periods_are_parsed(since, until, expected_ages):
    period = parse_period(since, until, utc=True, now=NOW)
    assert (period.since, period.until) == tuple(
        NOW - timedelta(hours=age) for age in expected_ages
    )


def test_an_empty_period_is_refused():
    with pytest.raises(ExplorerError, match="1d is not before 2d"):
        parse_period("1d", "2d", utc=True, now=NOW)


def test_find_and_compare_periods_print_text_json_and_csv(rows, cli):
    run = rows.add_run("=Planner", ExternalReferenceID="TCK-7")
    rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run("2"))
    assert "External reference  TCK-7" in cli("find", "tck").out
    assert cli("find", "absent").out.startswith("No matches")
    assert "empty" in cli("find", "", expected_status=1).err
    (match,) = csv.DictReader(cli("find", "tck", "--csv").out.splitlines())
    assert (match["run"], match["agent"]) == (run, "'=Planner")
    assert "+$2.00 " in cli("compare-periods").out
    assert json.loads(cli("compare-periods", "--json").out)["factors"]["runs"] == {"USD": "2"}
    agent, _ = csv.DictReader(cli("compare-periods", "--csv").out.splitlines())
    assert (agent["agent"], float(agent["difference"]), float(agent["runs"])) == ("'=Planner", 2, 2)


@pytest.mark.parametrize("command", ["failures", "runs --has-failures", "tree {run}"])
@pytest.mark.parametrize("options", [(), ("--json",)])
def test_error_that_quotes_a_redacted_parameter_is_masked(
    rows, mj_database, capsys, command, options
):
    run = rows.add_run("Planner")
    log = rows.add_action_log("Login", Params=[{"Name": "Pin", "Type": "Input", "Logged": False}])
    arguments = {"actionName": "Login", "actionParams": {"Pin": "heron-lake"}}
    rows.add_step(run, "Actions", TargetLogID=log, InputData=arguments)
    rows.add_step(run, "Actions", Status="Failed", ErrorMessage="Rejected heron-lake twice")
    period = () if command.startswith("tree") else PERIOD
    command_line = [*command.format(run=run).split(), *options, *period]
    assert main([*command_line, "--db", mj_database().url]) == 0
    output = capsys.readouterr().out
    assert "Rejected [masked" in output and "heron" not in output


def test_index_masks_an_error_with_the_parameters_of_its_own_run_only(rows, cli):
    log = rows.add_action_log("Login", Params=[{"Name": "Pin", "Type": "Input", "Logged": False}])
    failure = {"Status": "Failed", "ErrorMessage": "Rejected heron-lake"}
    arguments = {"actionParams": {"Pin": "heron-lake"}}
    rows.add_step(rows.add_run(), "Actions", TargetLogID=log, InputData=arguments, **failure)
    rows.add_step(rows.add_run(), "Actions", **failure)
    groups = json.loads(cli("failures", "--json", "--unmasked").out)["groups"]
    assert {group["example"] for group in groups} == {"Rejected [masked]", "Rejected heron-lake"}


def test_runs_csv_has_requests_without_redacted_values(rows, cli):
    run = rows.add_run("Planner")
    messages = [{"role": "user", "content": "Charge card 4417-8812"}]
    rows.add_step(run, "Prompt", InputData={"conversationMessages": messages})
    log = rows.add_action_log("Charge", Params=[{"Name": "Card", "Type": "Input", "Logged": False}])
    arguments = {"actionName": "Charge", "actionParams": {"Card": "4417-8812"}}
    rows.add_step(run, "Actions", TargetLogID=log, InputData=arguments)
    for options, expected in (((), "[masked 1]"), (("--unmasked",), "4417-8812")):
        (record,) = csv.DictReader(cli("runs", "--csv", *options).out.splitlines())
        assert record["request"] == f"Charge card {expected}"
