from datetime import timedelta

import pytest

from explorer.common.errors import ExplorerError
from explorer.presentation.log_titles import format_lookup_notice
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree


def test_log_id_loads_the_node_that_points_at_it(rows, session):
    run_id = rows.add_run()
    graph_id = rows.add_graph(run_id)
    prompt_ids = [rows.add_prompt_run("0.1") for _ in range(4)]
    action_ids = [rows.add_action_log() for _ in range(4)]
    child_id = rows.add_prompt_run("0.1", ParentID=prompt_ids[0])
    prompt_step_id = rows.add_step(run_id, "Prompt", TargetLogID=prompt_ids[0])
    attempts = [{"promptRunID": prompt_ids[2], "actionLogID": action_ids[2]}]
    task_id = rows.add_task(
        graph_id, "Prompt", runtime={"promptRunID": prompt_ids[1].upper(), "attempts": attempts}
    )
    iterations = [
        {"index": 0, "promptRunID": prompt_ids[3]},
        {"index": 7, "actionLogID": action_ids[3]},
    ]
    loop_id = rows.add_task(graph_id, "ForEach", runtime={"iterations": iterations})
    rows.add_task(graph_id, "Action", runtime={"payloadAtStart": {"quoted": action_ids}})
    expected = {
        prompt_ids[0]: prompt_step_id,
        action_ids[0]: rows.add_step(run_id, "Actions", TargetLogID=action_ids[0]),
        prompt_ids[1]: task_id,
        action_ids[1]: rows.add_task(graph_id, "Action", runtime={"actionLogID": action_ids[1]}),
        prompt_ids[3]: f"{loop_id}:0",
        action_ids[3]: f"{loop_id}:7",
    }
    indirect_owners = {child_id: prompt_step_id, prompt_ids[2]: task_id, action_ids[2]: task_id}
    open_session = session()
    for log_id, node_id in (expected | indirect_owners).items():
        for scope in TreeScope:
            node = load_tree(open_session, log_id.upper(), scope).node
            assert node.id == node_id
        assert bool(format_lookup_notice(log_id, node)) == (log_id in indirect_owners)


def test_lookup_reaches_a_long_run_and_reports_a_log_without_a_node(rows, session):
    log_id, orphan_id = rows.add_action_log(), rows.add_prompt_run("0.1")
    run_id = rows.add_run(Status="Running", StartedAt=rows.clock - timedelta(days=9))
    rows.update_row(run_id, CompletedAt=None)
    step_id = rows.add_step(run_id, "Actions", TargetLogID=log_id)
    open_session = session()
    assert load_tree(open_session, log_id, TreeScope.NODE).node.id == step_id
    with pytest.raises(ExplorerError, match=f"{orphan_id} is a prompt run in .*, but no step"):
        load_tree(open_session, orphan_id, TreeScope.NODE)


@pytest.mark.parametrize("version", ["6.1", "6.2"])
def test_lookup_reaches_a_run_and_a_task_of_any_age(rows, pg_database, version):
    step_log_id, task_log_id = rows.add_action_log(), rows.add_action_log()
    start = rows.clock - timedelta(days=400)
    run_id = rows.add_run(Status="Paused", StartedAt=start)
    step_id = rows.add_step(run_id, "Actions", TargetLogID=step_log_id)
    task_id = rows.add_task(rows.add_graph(run_id), "Action", runtime={"actionLogID": task_log_id})
    rows.update_row(task_id, __mj_CreatedAt=start)
    session = Session(pg_database(version))
    for log_id, node_id in ((step_log_id, step_id), (task_log_id, task_id)):
        assert load_tree(session, log_id, TreeScope.NODE).node.id == node_id
