"""Each rule's evidence and cautions, on every engine."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from explorer.analysis.findings.message_scan import MessageScanner
from explorer.analysis.findings.registry import RULES
from explorer.database.queries import prompts
from explorer.database.run_file import write_run_file
from explorer.domain.finding_codes import FindingCode
from explorer.domain.source import Source
from explorer.presentation.findings_output import build_diagnosis_json
from explorer.services.findings import diagnose_run, load_diagnosis
from explorer.services.session import Session, open_session
from explorer.services.trees import TreeScope, load_tree, reload_tree
from tests.support.turns import REQUEST, SYSTEM, add_action_step, add_turn, build_message

REJECTED = {"OutputData": {"nextStep": {"step": "Retry", "errorMessage": "Unknown action"}}}
RESULT = build_message("user", "Action results:\n## Search ✓\nno rows")
RECORD = build_message("user", "[You invoked the **Search** action]")


def diagnose(session, run_id):
    diagnosis = load_diagnosis(session, *load_tree(session, run_id, TreeScope.NEAREST_ROOT))
    return build_diagnosis_json(diagnosis, utc=True)


def get_findings(session, run_id):
    return {item["code"]: item["nodes"] for item in diagnose(session, run_id)["findings"]}


def get_skipped_checks(session, run_id):
    return {item["code"]: item["reason"] for item in diagnose(session, run_id)["not_checked"]}


def add_searches(rows, results, **step):
    run, steps = rows.add_run(), []
    for index, result in enumerate(results):
        add_turn(rows, run)
        parameters = {"q": 1, "year": 2} if index else {"year": 2, "q": 1}
        steps.append(add_action_step(rows, run, "Search", parameters, result, step))
    return run, steps


def add_conversation(rows, *histories):
    run = rows.add_run()
    return run, [add_turn(rows, run, [SYSTEM, REQUEST, *history]) for history in histories]


def test_every_code_has_a_rule():
    assert list(RULES) == list(FindingCode)


def test_repeated_action_counts_the_turns_that_only_repeat(rows, session):
    run, steps = add_searches(rows, ["none"] * 3)
    [finding] = diagnose(session(), run)["findings"]
    assert (finding["code"], finding["nodes"]) == ("repeated_action", steps)
    assert finding["wasted"]["cost"] == {"USD": "0.02"}


def test_polling_loops_and_two_calls_are_not_repeats(rows, session):
    runs = [add_searches(rows, results)[0] for results in (["a"] * 2, "abc", "aaab")]
    runs.append(run := rows.add_run())
    loop = rows.add_step(run, "ForEach")
    for _ in range(3):
        add_action_step(rows, run, "Search", {}, step={"ParentID": loop})
    opened = session()
    assert [get_findings(opened, run) for run in runs] == [{}] * 4


def test_a_blocked_third_failure_is_a_repeat(rows, session):
    run, steps = add_searches(rows, ["denied"] * 3, Status="Failed")
    rows.update_row(steps[2], TargetLogID=None, OutputData=None, ErrorMessage="Blocked")
    assert get_findings(session(), run) == {"repeated_action": steps}


@pytest.mark.parametrize("expires", [True, False])
def test_fetching_an_expired_result_is_not_a_repeat(rows, session, expires):
    run = rows.add_run()
    for _ in range(3):
        add_turn(rows, run, [SYSTEM, REQUEST, *[RESULT] * (not expires)])
        add_action_step(rows, run, "Search", {})
        add_turn(rows, run, [SYSTEM, REQUEST, RESULT])
    assert list(get_findings(session(), run)) == [
        "context_dropped" if expires else "repeated_action"
    ]


def test_rejections_are_found_in_large_outputs_and_a_bare_retry_is_none(rows, session):
    run = rows.add_run()
    add_turn(rows, run, step={"OutputData": {"nextStep": {"step": "Retry"}}})
    add_turn(rows, run, step={"FinalPayloadValidationResult": "Fail"})
    rejected = [
        add_turn(rows, run, step=step)
        for step in (REJECTED, {"FinalPayloadValidationResult": "Retry"})
    ]
    violations = {"selfWriteViolations": {"deniedOperations": [{"path": "tier", "reason": "no"}]}}
    output = {"padding": "x" * 20_000, "payloadChangeResult": {"payloadValidation": violations}}
    denied = add_turn(rows, run, step={"OutputData": output})
    write, turns = diagnose(session(), run)["findings"]
    assert (write["nodes"], write["summary"]) == ([denied], "Write to tier denied: no")
    assert (turns["nodes"], turns["wasted"]["cost"]) == (rejected, {"USD": "0.02"})


def test_truncation_needs_a_finish_reason_or_the_exact_limit(rows, session):
    run, column = rows.add_run(), "ModelSpecificResponseDetails"
    expected = [
        add_turn(rows, run, **{column: details})
        for details in (
            {"stopReason": "max_tokens"},
            {"raw": {"choices": [{"finish_reason": "length"}]}},
            {"raw": {"candidates": [{"finishReason": "MAX_TOKENS"}]}},
        )
    ]
    expected.append(add_turn(rows, run, TokensCompletion=100))
    add_turn(rows, run, TokensCompletion=100, **{column: {"stopReason": "end_turn"}})
    add_turn(rows, run, TokensCompletion=100, ValidationAttemptCount=2)
    add_turn(rows, run, reply='{"reasoning": "The')
    call = rows.tables["AIPromptRun"][0]
    endpoint = {"ModelID": call["ModelID"], "VendorID": call["VendorID"]}
    rows.add_row("AIModelVendor", MaxOutputTokens=100, **endpoint)
    opened = session()
    assert get_findings(opened, run) == {"truncated_output": expected}
    assert get_skipped_checks(opened, run)["truncated_output"] == "not_stored"


def test_failover_needs_a_second_vendor_or_model(rows, session):
    run = rows.add_run()

    def add_failed_call(vendor):
        vendor_id = rows.get_or_add_named_row("AIVendor", vendor).upper()
        errors = [{"vendor": vendor_id, "error": "503"}]
        return add_turn(rows, run, FailoverAttempts=1, FailoverErrors=errors)

    add_failed_call("Vendor A")
    expected = [
        add_failed_call("Vendor B"),
        add_turn(rows, run, OriginalModelID=rows.get_or_add_named_row("AIModel", "Model B")),
    ]
    [finding] = diagnose(session(), run)["findings"]
    assert finding["nodes"] == expected
    assert [item["text"] for item in finding["evidence"]] == [
        "Failover from Vendor B to Vendor A: 503",
        "Failover from Model B to Model A",
    ]


def test_cache_miss_thresholds(rows, session):
    run, unreported = rows.add_run(), rows.add_run()
    miss = {"TokensPrompt": 4096, "TokensCacheRead": 0}
    for _ in range(2):
        add_turn(rows, unreported, **miss)
    add_turn(rows, run, **miss)
    add_turn(rows, run, TokensPrompt=10, TokensCacheRead=5000)
    expected = add_turn(rows, run, **miss)
    add_turn(rows, run, TokensPrompt=4095, TokensCacheRead=0)
    add_turn(rows, run, ValidationAttemptCount=2, **miss)
    rows.clock += timedelta(minutes=6)
    add_turn(rows, run, **miss)
    add_turn(rows, run, VendorID=rows.get_or_add_named_row("AIVendor", "Vendor B"), **miss)
    opened = session()
    assert get_findings(opened, run) == {"cache_miss": [expected]}
    assert get_findings(opened, unreported) == {}
    assert "cache_miss" in get_skipped_checks(opened, unreported)


def test_context_dropped_names_the_first_turn_that_lacks_a_message(rows, session):
    compacted = build_message("user", "[AI Summary of 9 chars]", wasCompacted=True)
    trimmed = build_message("user", "Long\n<CONTEXT_LIMIT_REACHED>\n</CONTEXT_LIMIT_REACHED>")
    cases = [
        add_conversation(rows, [RECORD, RESULT], [RECORD, *after], [RECORD, *after])
        for after in ([], [compacted], [RESULT, trimmed])
    ]
    opened = session()
    for run, turns in cases:
        assert get_findings(opened, run) == {"context_dropped": [turns[1]]}


def test_state_default_expiry_and_later_compaction_are_not_dropped_context(rows, session):
    result = build_message("user", "## Sub-agent: Writer", turnAdded=1)
    states = [build_message("user", f"<mj-runtime-state>{index}") for index in range(5)]
    histories = [[], [result], [result], [result], []]
    run, _ = add_conversation(rows, *([*h, s] for h, s in zip(histories, states, strict=True)))
    rows.add_step(run, "Compaction", InputData={"phase": "post-turn"}, OutputData={"fired": True})
    rows.add_step(run, "Compaction", OutputData={"fired": False})
    assert get_findings(session(), run) == {}


def test_compaction_recovery_and_failed_sources(rows, session):
    run = rows.add_run()
    source = rows.add_step(run, "Validation", OutputData={"failedSources": [{"name": "Members"}]})
    compaction = rows.add_step(run, "Compaction", OutputData={"fired": True})
    step_input = {"retryContext": {"reason": "Context recovery: x"}, "padding": "x" * 9_000}
    turn = add_turn(rows, run, step={"InputData": step_input})
    expected = {"data_source_failed": [source], "context_dropped": [compaction, turn]}
    assert get_findings(session(), run) == expected


def test_dropped_size_is_omitted_if_one_is_unknown(rows, session):
    sized, unsized = (
        build_message("user", "Summary", wasCompacted=True, **metadata)
        for metadata in ({"originalLength": 900}, {})
    )
    runs = [add_conversation(rows, [sized, second])[0] for second in (sized, unsized)]
    opened = session()
    assert [diagnose(opened, run)["findings"][0]["summary"] for run in runs] == [
        "2 messages compacted: 1,800 characters before",
        "2 messages compacted",
    ]


def test_invalid_validation_output_is_not_checked(rows, session):
    run = rows.add_run()
    rows.add_step(run, "Validation", OutputData='{"failedSources": [{"name": "Mem')
    assert get_skipped_checks(session(), run) == {"data_source_failed": "invalid_json"}


def test_failed_iteration_without_an_index_gets_no_number(rows, session):
    graph = rows.add_graph()
    entries = [
        {"index": index, "success": False, "errorMessage": error}
        for index, error in ((0, "Timeout"), (None, "Timeout"), (None, "Refused"))
    ]
    rows.add_task(graph, "ForEach", runtime={"iterations": entries})
    [finding] = diagnose(session(), graph)["findings"]
    assert finding["summary"].endswith("2 like “Timeout” (#1, …); 1 with “Refused”")


def test_loops(rows, session):
    run = rows.add_run()

    def add_loop(step_type, step_input, statuses=("Completed",) * 2, **columns):
        loop = rows.add_step(run, step_type, InputData=step_input, **columns)
        for status in statuses:
            rows.add_step(run, "Actions", ParentID=loop, Status=status)
        return loop

    limit, padding = {"maxIterations": 2}, "x" * 20_000
    failed = add_loop("ForEach", {"forEach": limit, "count": 2}, ["Failed", "Completed"])
    add_loop("ForEach", {"forEach": limit})
    add_loop("While", {"while": limit}, OutputData={"iterations": 1, "results": padding})
    limited = [
        add_loop("ForEach", {"forEach": limit, "count": 3}),
        add_loop("While", {"while": limit}, OutputData={"iterations": 2, "results": padding}),
    ]
    assert get_findings(session(), run) == {"failed_iterations": [failed], "loop_limit": limited}


def test_near_limit_uses_stored_totals_and_excludes_the_wait_for_a_workflow(rows, session):
    near, below = (rows.add_run(TotalCost=cost) for cost in ("0.8", "0.79"))
    paused = rows.add_run(CompletedAt=rows.get_timestamp(900))
    rows.add_graph(paused)
    slow = rows.add_run(CompletedAt=rows.get_timestamp(90))
    limits = {"MaxCostPerRun": Decimal(1), "MaxTokensPerRun": 0, "MaxTimePerRun": 100}
    rows.update_row(rows.get_row(near)["AgentID"], **limits)
    error = "Maximum token limit of 10 exceeded"
    parent = rows.add_run("Parent", Status="Failed", ErrorMessage=f"Sub-agent failed: {error}")
    child = rows.add_run("Child", ParentRunID=parent, Status="Failed", ErrorMessage=error)
    opened = session()
    assert [
        get_findings(opened, run).get("near_limit") for run in (near, below, paused, slow, parent)
    ] == [[near], None, None, [slow], [child]]


def test_stalled_also_in_a_run_file(rows, pg_database, tmp_path):
    now = datetime.now(UTC)
    stalled, live = (
        rows.add_run(Status="Running", LastHeartbeatAt=now - timedelta(minutes=age))
        for age in (6, 0)
    )
    add_turn(rows, stalled, step=REJECTED)
    rows.add_step(stalled, "Prompt", Status="Running")
    swept = rows.add_run(Status="Failed", ErrorMessage="[watchdog] No heartbeat")
    session = Session(pg_database())
    findings = [get_findings(session, run).get("stalled") for run in (stalled, live, swept)]
    assert findings == [[stalled], None, [swept]]
    for structure_only in (False, True):
        tree, path = load_tree(session, stalled, TreeScope.NEAREST_ROOT).tree, tmp_path / "a.mjrun"
        write_run_file(session.database, tree, tree.root, path, structure_only=structure_only)
        with closing(open_session(Source.from_file(path))) as saved:
            assert get_findings(saved, stalled) == get_findings(session, stalled)
            actual, expected = (diagnose(each, stalled)["findings"] for each in (saved, session))
            assert structure_only or actual == expected


def test_missing_rows_and_archived_columns_are_reported_as_not_checked(rows, session):
    run = rows.add_run()
    add_turn(rows, run, step={"TargetLogID": rows.generate_id()})
    checks = get_skipped_checks(session(), run)
    assert (checks["context_dropped"], checks["model_failover"]) == ("row_not_found",) * 2
    assert (checks["denied_write"], checks["wasted_turn"]) == ("not_stored",) * 2


def test_a_live_run_fetches_only_its_new_turn_and_the_one_before(rows, pg_database, monkeypatch):
    run, turns = add_conversation(rows, [], [RESULT], [RESULT])
    session, scanner = Session(pg_database()), MessageScanner()
    tree = load_tree(session, run, TreeScope.NEAREST_ROOT).tree
    list(diagnose_run(session, tree, tree.root, scanner))
    new_turn = add_turn(rows, run)
    pg_database.mj_database.insert_new_rows(rows)
    tree, fetched_ids, stream_prompts = reload_tree(session, tree), [], prompts.stream_prompts

    def record_nodes(db, tree, nodes):
        fetched_ids.extend(node.id for node in nodes)
        return stream_prompts(db, tree, nodes)

    monkeypatch.setattr(prompts, "stream_prompts", record_nodes)
    *_, finding = diagnose_run(session, tree, tree.root, scanner)
    assert [node.id for node in finding.nodes] == [new_turn]
    assert fetched_ids == [turns[-1], new_turn]
