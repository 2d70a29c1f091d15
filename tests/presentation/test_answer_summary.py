from explorer.domain.logs import MessageKind
from explorer.domain.transcript.header import Answer
from explorer.domain.workflow_results import ResultState, TaskOutput, WorkflowResult
from explorer.presentation.answer_summary import format_answer_summary


def build_answer(state):
    output = '{"member": {"id": 1}, "sent": true, "subject": "Dues", "lines": [1, 2]}'
    task = TaskOutput("t", "Send", output, None, ["sent", "subject", "lines"])
    workflow = WorkflowResult("w", state, outputs=[task])
    return Answer("Submitted.", MessageKind.ACKNOWLEDGEMENT, (workflow,))


def test_workflow_result_lists_the_keys_that_its_final_task_wrote():
    expected = "Send → sent: true · subject: Dues · lines: 2 items"
    assert format_answer_summary(build_answer(ResultState.FINAL)) == expected


def test_output_of_an_incomplete_workflow_is_not_an_answer():
    assert format_answer_summary(build_answer(ResultState.INCOMPLETE)) is None


def test_message_is_unchanged_unless_it_is_json():
    assert format_answer_summary(Answer("42")) == "42"
    assert format_answer_summary(Answer('{"tier": "Gold"}')) == "tier: Gold"
