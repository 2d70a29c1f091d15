import pytest

from explorer.database.queries.logs import load_details, load_log
from explorer.database.queries.trees import load_node, load_tree
from explorer.presentation.details_document import build_details_document
from explorer.presentation.log_document import build_log_document


def load_document(db, node_id):
    return build_log_document(load_log(db, load_node(db, node_id)[1]), utc=True)


def get_section_texts(document):
    return [(section.title, section.text) for section in document.sections]


def test_prompt_log_has_one_section_per_message(rows, database):
    image_part = {"type": "image_url", "content": "A" * 5000, "mimeType": "image/png"}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "content": "See this"}, image_part]},
        {"role": "assistant", "toolCalls": [{"id": "c1", "name": "find", "arguments": {"q": 1}}]},
        {"role": "tool", "content": '{"hits":0}'},
    ]
    columns = {"Messages": {"messages": messages}, "Result": "None.", "TokensPrompt": 1200}
    step = rows.add_step(
        rows.add_run(), "Prompt", TargetLogID=rows.add_prompt_run("0.00019175", **columns)
    )
    document = load_document(database(), step)
    assert get_section_texts(document) == [
        ("System", "Be brief."),
        ("User", "See this\n\n[Image: image/png, 5,000 characters of data]"),
        ("Tool call: find (c1)", '{\n  "q": 1\n}'),
        ("Tool", '{\n  "hits": 0\n}'),
        ("Result", "None."),
    ]
    fields = dict(document.fields)
    assert [fields[label] for label in ("Model", "Cost", "Input tokens")] == [
        "Model A",
        "$0.00019175",
        "1,200",
    ]
    assert [raw.title for raw in document.raw] == ["Messages", "Result"]


@pytest.mark.parametrize(
    ("stored_messages", "expected"),
    [
        ('[{"role":"user","content":"hi"}]', ("User", "hi")),
        ("just text", ("Messages", "just text")),
        ('{"messages": [', ("Messages", '{"messages": [')),
        (None, ("Messages", "[The messages were not recorded.]")),
    ],
)
def test_alternative_message_formats_are_displayed(
    rows, sqlite_database, stored_messages, expected
):
    step = rows.add_step(
        rows.add_run(), "Prompt", TargetLogID=rows.add_prompt_run(None, Messages=stored_messages)
    )
    document = load_document(sqlite_database(), step)
    assert get_section_texts(document) == [expected]
    assert dict(document.fields)["Cost"] == "not priced"


def test_action_log_shows_initial_inputs_and_final_outputs(rows, database):
    initial_parameters = [
        {"Name": "n", "Value": 1, "Type": "Both"},
        {"Name": "key", "Type": "Input", "Logged": False, "Reason": "secret", "ByteLength": 2048},
    ]
    final_parameters = [{"Name": "n", "Value": 2, "Type": "Both"}]
    log = rows.add_action_log(
        Params=initial_parameters, ResultParams=final_parameters, ResultCode="EMPTY"
    )
    action_id = rows.get_or_add_named_row("Action", "Web Search")
    rows.add_row("ActionResultCode", ActionID=action_id, ResultCode="EMPTY", IsSuccess=False)
    runtime = {"iterations": [{"index": 0, "actionLogID": log}]}
    loop = rows.add_task(rows.add_graph(), "ForEach", runtime=runtime)
    document = load_document(database(), f"{loop}:0")
    assert [title for title, _ in get_section_texts(document)] == [
        "Input: n",
        "Input: key",
        "Output: n",
    ]
    assert "Reason: secret. Size: 2,048 bytes" in document.sections[1].text
    assert dict(document.fields)["Outcome"] == "failure, by its result code"


def test_null_pointer_and_missing_log_have_different_notices(rows, database):
    run = rows.add_run()
    unlinked_step_id = rows.add_step(run, "Validation", InputData={"a": 1})
    dangling_step_id = rows.add_step(run, "Prompt", TargetLogID=rows.generate_id())
    db = database()
    assert "points at no log" in load_document(db, unlinked_step_id).notices[0]
    *texts, (title, stored_fields) = get_section_texts(load_document(db, unlinked_step_id))
    assert texts == [("InputData", '{\n  "a": 1\n}')]
    assert title == "Stored fields" and "StepType: Validation" in stored_fields
    assert "was not found" in load_document(db, dangling_step_id).notices[0]


def test_adjacent_turns_use_last_run_id_then_conversation_id(rows, database):
    conversation_id = rows.generate_id()
    first = rows.add_run(ConversationID=conversation_id)
    rows.add_run(ConversationID=conversation_id, ParentRunID=first)
    second = rows.add_run(ConversationID=conversation_id)
    third = rows.add_run(LastRunID=second)
    db = database()
    logs = [load_log(db, load_node(db, run_id)[1]) for run_id in (first, second, third)]
    turns = [(log.previous_turn_id, log.next_turn_id) for log in logs]
    assert turns == [(None, second), (first, third), (second, None)]


@pytest.mark.parametrize("condition", ["payload.state === 'pending'", None])
def test_details_include_the_condition_of_a_while_loop(rows, database, condition):
    run, settings = rows.add_run(), {"while": {"condition": condition, "maxIterations": 3}}
    step = rows.add_step(run, "While", InputData=settings)
    task = rows.add_task(rows.add_graph(run), "While", Configuration=settings)
    db = database()
    tree = load_tree(db, run)
    for node_id in (step, task):
        document = build_details_document(tree, load_details(db, tree[node_id]), utc=True)
        assert ("Condition", condition or "not stored") in document.fields


def test_details_include_stored_and_computed_totals(rows, database):
    run = rows.add_run(TotalCost="0.15", TotalCostRollup="0.22")
    runtime = {"promptRunID": rows.add_prompt_run("0.17")}
    task = rows.add_task(rows.add_graph(run), "Prompt", runtime=runtime, InputPayload={"a": 1})
    db = database()
    tree = load_tree(db, run)
    run_details, task_details = (
        build_details_document(tree, load_details(db, tree[node_id]), utc=True)
        for node_id in (run, task)
    )
    fields = dict(run_details.fields)
    assert [fields[label] for label in ("Cost", "MJ's TotalCost", "MJ's TotalCostRollup")] == [
        "$0.17",
        "0.15",
        "0.22",
    ]
    assert get_section_texts(task_details)[0] == ("Authored input", '{\n  "a": 1\n}')


def test_color_codes_are_stripped_except_in_raw_text(rows, sqlite_database):
    error = "\x1b[31mTimed out\x1b[0m"
    log_id = rows.add_action_log(Message=error)
    step_id = rows.add_step(
        rows.add_run(), "Actions", TargetLogID=log_id, Status="Failed", ErrorMessage=error
    )
    db = sqlite_database()
    node, document = load_node(db, step_id)[1], load_document(db, step_id)
    assert (node.error, node.stored_error) == ("Timed out", error)
    assert get_section_texts(document) == [("Message", "Timed out")]
    assert [section.text for section in document.raw] == [error]


def test_long_column_without_a_section_has_raw_text(rows, sqlite_database):
    run_id = rows.add_run(Comments="Checked.", FinalPayload={"a": 1})
    document = load_document(sqlite_database(), run_id)
    assert [(raw.column, raw.text) for raw in document.raw] == [("Comments", "Checked.")]
