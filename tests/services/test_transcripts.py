"""The run header, the transcript and the row summaries."""

from contextlib import closing

import pytest

from explorer.database.connect.source_resolver import resolve_source
from explorer.domain.transcript.gaps import ContentGap
from explorer.domain.transcript.header import OriginKind, RequestSource
from explorer.domain.transcript.outline import build_outline
from explorer.presentation.row_summaries import format_row_summary
from explorer.presentation.transcript_blocks import (
    build_answer_block,
    build_entry_block,
    format_origin,
    get_answer_text,
)
from explorer.services import transcripts
from explorer.services.prompts import load_prompt
from explorer.services.row_summaries import load_row_summaries
from explorer.services.session import Session, open_session
from explorer.services.trees import TreeScope, load_tree, reload_tree
from tests.benchmarks.measurement import record_statements
from tests.support.turns import REQUEST, SYSTEM, add_action_step, add_turn, build_message


def open_run(session, run_id):
    return session, *load_tree(session, run_id, TreeScope.NEAREST_ROOT)


def load_blocks(session, run_id):
    transcript = transcripts.load_transcript(*open_run(session, run_id))
    return [build_entry_block(transcript.tree, entry, utc=True) for entry in transcript.entries]


def get_texts(block):
    return {section.title: section.text for section in block.sections}


def test_header_of_each_origin(rows, session):
    user = rows.add_row("User", Name="Ann", Email="ann@example.org")
    server = rows.add_row("User", Name="System")
    conversation = rows.add_row("Conversation", Name="Dues")
    details = [
        rows.add_row(
            "ConversationDetail",
            ConversationID=conversation,
            Sequence=index,
            Role=role,
            Message=text,
        )
        for index, (role, text) in enumerate(
            [("User", "old"), ("User", "Hi"), ("AI", "…"), ("User", "later")]
        )
    ]
    chat = rows.add_run(UserID=user, ConversationID=conversation, ConversationDetailID=details[2])
    child = rows.add_run("Writer", ParentRunID=chat, UserID=server)
    rows.add_step(chat, "Sub-Agent", TargetLogID=child, InputData={"message": "Draft it"})
    graph = rows.add_graph(chat, InputPayload={"submittedByUserID": user.upper()})
    task_run = rows.add_run(UserID=server, ParentRunID=chat)
    rows.add_task(graph, "Agent", "Analyze", AgentRunID=task_run, Description="Analyze lapses")
    job = rows.add_row("ScheduledJob", Name="Nightly", Configuration={"InitialMessage": "Sweep"})
    scheduled = rows.add_run(ScheduledJobRunID=rows.add_row("ScheduledJobRun", ScheduledJobID=job))
    resumed = rows.add_run(LastRunID=chat)
    rows.add_row(
        "AIAgentRequest", ResumingAgentRunID=resumed, Response="Yes", ResponseByUserID=user
    )
    ann = "Ann (ann@example.org)"
    expected = {
        chat: (f"{ann} · chat “Dues”", "Hi"),
        child: (f"{ann} · parent agent “Planner”", "Draft it"),
        graph: (f"{ann} · agent run “Planner”", None),
        task_run: (f"{ann} · workflow task “Analyze”", "Analyze lapses"),
        scheduled: ("schedule “Nightly”", "Sweep"),
        resumed: (f"{ann} · answer to a question", "Yes"),
        rows.add_run(ContinuationDepth=1): ("finished workflow", None),
        rows.add_run(TestRunID=rows.generate_id()): ("test", None),
        rows.add_run(ExternalReferenceID="T-7"): ("another system · reference T-7", None),
        rows.add_run(): ("", None),
    }
    opened = session()
    headers = {run: transcripts.load_run_header(*open_run(opened, run)) for run in expected}
    assert {
        run: (format_origin(header.origin), header.request.text) for run, header in headers.items()
    } == expected


def test_request_is_the_last_message_from_the_user(rows, session):
    run = rows.add_run()
    state = build_message("user", "<mj-runtime-state>now</mj-runtime-state>")
    add_turn(rows, run, [SYSTEM, build_message("user", "Earlier"), REQUEST, state])
    request = transcripts.load_run_header(*open_run(session(), run)).request
    assert (request.text, request.source) == ("Who lapsed?", RequestSource.FIRST_TURN)


def test_acknowledgement_is_not_the_answer(rows, session):
    run, waiting_run = rows.add_run(Message="Started."), rows.add_run(Message="Started.")
    rows.add_task(rows.add_graph(run), "Prompt", OutputPayload='"The report"')
    rows.add_graph(waiting_run, Status="In Progress")
    opened = session()
    answers = [
        transcripts.load_run_header(*open_run(opened, root)).answer for root in (run, waiting_run)
    ]
    assert list(map(get_answer_text, answers)) == ["The report", None]


def test_unreadable_table_costs_only_the_origin_name(rows, mj_database):
    run = rows.add_run(ScheduledJobRunID=rows.generate_id(), Message="Done.")
    stored = mj_database()
    stored.execute_sql('DROP TABLE "ScheduledJobRun" CASCADE')
    with closing(open_session(resolve_source(stored.url))) as session:
        header = transcripts.load_run_header(*open_run(session, run))
        assert session.notices == []
    assert (header.origin.kind, header.answer.message) == (OriginKind.SCHEDULE, "Done.")
    assert header.origin.unreadable_tables == ("ScheduledJobRun",)


def test_outline_nests_calls_sub_agents_loops_and_workflows(rows, session):
    run = rows.add_run()
    rows.add_step(run, "Validation")
    add_turn(rows, run)
    child = rows.add_run("Writer", ParentRunID=run)
    rows.add_step(run, "Sub-Agent", TargetLogID=child)
    add_turn(rows, child)
    add_turn(rows, run)
    add_action_step(rows, run, "Send", {}, step={"ParentID": rows.add_step(run, "ForEach")})
    rows.add_task(rows.add_graph(run), "Human")
    _, tree, root = open_run(session(), run)
    assert [(item.kind, item.depth, item.turn_number) for item in build_outline(tree, root)] == [
        ("request", 0, None),
        ("turn", 0, 1),
        ("sub_agent", 1, None),
        ("request", 2, None),
        ("turn", 2, 1),
        ("answer", 2, None),
        ("turn", 0, 2),
        ("loop", 1, None),
        ("action", 2, None),
        ("workflow", 1, None),
        ("step", 2, None),
        ("answer", 0, None),
    ]


def test_turn_has_reasoning_decision_calls_payload_change_and_cost(rows, session):
    run = rows.add_run(Message="Two lapsed.")
    step = {
        "OutputData": {"nextStep": {"step": "Actions", "actions": [{"name": "Search"}]}},
        "PayloadAtStart": {"year": 2025},
        "PayloadAtEnd": {"year": 2026},
    }
    add_turn(
        rows, run, reply={"reasoning": "Need it"}, step=step, TokensPrompt=9, TokensCompletion=1
    )
    outputs = [{"Name": "count", "Value": 2, "Type": "Output"}]
    add_action_step(rows, run, "Search", {"q": "lapsed"}, ResultParams=outputs)
    _, turn, action, answer = load_blocks(session(), run)
    assert turn.title == "Turn 1 → Search"
    assert {"Model A", "10 tokens", "$0.0100"} <= set(turn.facts)
    assert get_texts(turn) == {
        "Reasoning": "Need it",
        "Payload change": "changed /year: 2025 → 2026",
    }
    assert get_texts(action) == {"Parameters": "q: lapsed", "Result": "Done.", "Output": "count: 2"}
    assert get_texts(answer) == {"": "Two lapsed."}


@pytest.mark.parametrize("version", ["5", "6.2"])
def test_damaged_rows_degrade_only_their_own_entry(rows, pg_database, version):
    run = rows.add_run()
    add_turn(rows, run, reply="plain text", step={"InputData": "{", "OutputData": "[1"})
    add_turn(rows, run, step={"TargetLogID": rows.generate_id()})
    add_action_step(rows, run, "Search", {"q": 1}, step={"TargetLogID": rows.generate_id()})
    add_turn(rows, run, reply=None)
    add_action_step(rows, run, "Search", {}, step={"InputData": None}, Params="{")
    add_turn(rows, run, reply={"reasoning": ["odd"], "nextStep": {"type": "Actions", "actions": 3}})
    transcript = transcripts.load_transcript(*open_run(Session(pg_database(version)), run))
    request, plain, purged, action, archived, invalid, odd, _ = (
        entry.content for entry in transcript.entries
    )
    assert (plain.output, plain.reasoning, plain.decision) == ("plain text", None, None)
    assert [content.gap for content in (request, purged, archived, invalid)] == [
        ContentGap.NOT_STORED,
        ContentGap.ROW_NOT_FOUND,
        ContentGap.NOT_STORED,
        ContentGap.INVALID_JSON,
    ]
    assert (action.name, action.parameters[0][:2], action.message) == ("Search", ("q", 1), "Done.")
    assert (odd.reasoning, odd.decision) == ('["odd"]', ("Actions", (), True))


def test_transcript_fetches_no_prompt(rows, pg_database):
    run = rows.add_run()
    for _ in range(3):
        add_turn(rows, run)
    session = Session(pg_database())
    with record_statements(session.database) as statements:
        assert len(load_blocks(session, run)) == 5
    assert not any('."Messages"' in text for text, _ in statements)
    assert any('."Result"' in text for text, _ in statements)


def test_conversation_by_id_and_by_last_run(rows, session):
    conversation = rows.generate_id()
    chat = [rows.add_run(ConversationID=conversation) for _ in range(3)]
    rows.add_run(ConversationID=conversation, ParentRunID=chat[0])
    chain = [rows.add_run()]
    for _ in range(3):
        chain.append(rows.add_run(LastRunID=chain[-1]))
    opened = session()
    for run_ids in (chat, chain):
        loaded = transcripts.load_conversation(*open_run(opened, run_ids[1]))
        assert [transcript.root.id for transcript in loaded] == run_ids


def test_content_version_changes_only_for_the_nodes_that_progressed(rows, pg_database):
    run = rows.add_run(Status="Running")
    turns = [add_turn(rows, run), add_turn(rows, run)]
    session, tree, _ = open_run(Session(pg_database()), run)
    add_action_step(rows, run, "Search", {})
    pg_database.mj_database.insert_new_rows(rows)
    trees = tree, reload_tree(session, tree)
    version_counts = [
        len({transcripts.get_content_version(version, version[node_id]) for version in trees})
        for node_id in (*turns, run)
    ]
    assert version_counts == [1, 2, 2]


def test_row_summaries_read_only_the_start_of_large_values(rows, session):
    run = rows.add_run()
    add_turn(rows, run)
    add_action_step(rows, run, "Search", {"q": "renewal"}, "3 rows\nfound")
    add_turn(rows, run)
    add_action_step(rows, run, "Save", {"flags": [1], "text": "é" * 50_000}, "x" * 50_000)
    add_turn(rows, run, step={"OutputData": {"nextStep": {"step": "Retry", "errorMessage": "No"}}})
    add_turn(
        rows, run, step={"OutputData": {"nextStep": {"step": "Success", "message": "y" * 50_000}}}
    )
    add_turn(rows, run)
    opened, tree, _ = open_run(session(), run)
    summaries = load_row_summaries(opened, tree, tree.nodes)
    save_call = f'Save(text: "{"é" * 40}…", …)'
    assert list(map(format_row_summary, summaries)) == [
        'Turn 1 → Search(q: "renewal")',
        'Search(q: "renewal") → 3 rows found',
        f"Turn 2 → {save_call}",
        f"{save_call} → {'x' * 120}…",
        "Turn 3 → rejected",
        "Turn 4 → final answer",
        "Turn 5",
    ]
    assert len(summaries[3].calls[0].result) <= 4_000


@pytest.mark.parametrize(
    ("message", "outputs", "expected"),
    [
        ("Check Export completed.", {"state": "busy", "percent": 11}, 'percent: 11, state: "busy"'),
        ("Action executed successfully", {"id": "X-1", "hits": []}, "hits: []"),
        ("OK", {"hits": [1]}, "hits: […]"),
        ("Check Export completed.", {}, "Check Export completed."),
        ("Check Export was not completed.", {"percent": 11}, "Check Export was not completed."),
    ],
)
def test_outputs_replace_a_boilerplate_message(rows, session, message, outputs, expected):
    run = rows.add_run()
    entries = [{"Name": name, "Value": value, "Type": "Both"} for name, value in outputs.items()]
    add_action_step(rows, run, "Check Export", {"id": "X-1"}, message, ResultParams=entries)
    opened, tree, _ = open_run(session(), run)
    [summary] = load_row_summaries(opened, tree, tree.nodes)
    assert format_row_summary(summary) == f'Check Export(id: "X-1") → {expected}'


@pytest.mark.parametrize("status", ["Failed", "Cancelled"])
def test_missing_answer_is_attributed_to_the_status(rows, session, status):
    run = rows.add_run(Status=status, ErrorMessage="Invalid API key")
    opened = session()
    header = transcripts.load_run_header(*open_run(opened, run))
    header_block = build_answer_block(header.answer, header.node, includes_error=True)
    assert header_block.notices == [f"{status}, with no answer stored. Invalid API key"]
    block = load_blocks(opened, run)[-1]
    assert block.notices == [f"{status}, with no answer stored."]
    assert get_texts(block) == {"Error": "Invalid API key"}


def test_denied_columns_are_reported_as_unreadable(rows, mj_database):
    run = rows.add_run(Message="Done.")
    turn = add_turn(rows, run, reply="Hi")
    stored = mj_database()
    stored.execute_sql(
        'ALTER TABLE "AIPromptRun" DROP "Result" CASCADE, DROP "Messages", DROP "Seed"'
    )
    with closing(open_session(resolve_source(stored.url))) as session:
        _, tree, root = open_run(session, run)
        request, reply, answer = (
            entry.content for entry in transcripts.load_transcript(session, tree, root).entries
        )
        prompt = load_prompt(session, tree, tree[turn])
        [summary] = load_row_summaries(session, tree, tree.nodes)
    assert (request.text, answer.message, summary.turn_number) == ("Who lapsed?", "Done.", 1)
    assert reply.gap is prompt.gap is ContentGap.UNREADABLE
    assert "seed" not in prompt.settings
