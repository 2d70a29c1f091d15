import pytest

from explorer.common.errors import LimitExceededError
from explorer.database.queries import listing
from explorer.database.queries.filters import list_filter_options
from explorer.domain.run_list import RunFilter, RunListing
from explorer.domain.status import Status


def get_run_ids(run_listing):
    return [entry.node.id for entry in run_listing.entries]


def list_run_ids(db, **filter_fields):
    return get_run_ids(
        list(listing.extend_listing(db, RunListing(RunFilter(**filter_fields)), 1000))[-1]
    )


def test_only_top_level_runs_and_workflows_are_listed(rows, database):
    run = rows.add_run()
    rows.add_run(ParentRunID=run)
    rows.add_graph(run)
    standalone_graph_id = rows.add_graph()
    rows.add_task(standalone_graph_id, "Agent", AgentRunID=rows.add_run())
    rows.add_task(
        standalone_graph_id,
        "ForEach",
        runtime={"iterations": [{"index": 0, "agentRunID": rows.add_run()}]},
    )
    rows.add_row(
        "Task",
        Name="Ring",
        TypeID=rows.get_or_add_named_row("TaskType", "General"),
        Status="Pending",
    )
    pending_graph_id = rows.add_graph(Status="Pending")
    assert list_run_ids(database()) == [pending_graph_id, standalone_graph_id, run]


def test_run_is_hidden_only_if_another_workflow_started_it(rows, database):
    todo_run_id, self_referencing_run_id = rows.add_run(), rows.add_run()
    general_type_id = rows.get_or_add_named_row("TaskType", "General")
    todo = rows.add_row("Task", Name="Ring", TypeID=general_type_id)
    rows.add_row("Task", Name="Dial", TypeID=general_type_id, ParentID=todo, AgentRunID=todo_run_id)
    rows.add_task(
        rows.add_graph(self_referencing_run_id), "Agent", AgentRunID=self_referencing_run_id
    )
    standalone_graph_id = rows.add_graph()
    runtime = {"iterations": [{"index": 0, "agentRunID": rows.add_run()}]}
    group = rows.add_task(
        standalone_graph_id, "Agent", runtime={"priorAgentRunIDs": [rows.add_run()]}
    )
    rows.add_task(group, "ForEach", runtime=runtime)
    rows.add_task(group, "Agent", AgentRunID=rows.add_run())
    null_status_run_id = rows.add_run(Status=None)
    rows.update_row(null_status_run_id, StartedAt=None)
    assert list_run_ids(database()) == [
        null_status_run_id,
        standalone_graph_id,
        self_referencing_run_id,
        todo_run_id,
    ]


def test_paging_returns_each_run_once_with_tied_timestamps_and_unknown_statuses(rows, database):
    statuses = ["Completed", "Failed", "Archived", "Dreaming", "completed", "Zzz"]
    timestamps_by_id = {}
    for index in range(450):
        timestamp = rows.get_timestamp(0 if 100 < index < 330 else index)
        add_root = rows.add_graph if index % 3 == 0 else rows.add_run
        timestamps_by_id[add_root(Status=statuses[index % 5 + index % 2], StartedAt=timestamp)] = (
            timestamp
        )
    db, run_listing, page_count = database(), RunListing(), 0
    while not run_listing.is_complete:
        run_listing, page_count = list(listing.extend_listing(db, run_listing))[-1], page_count + 1
        assert [timestamps_by_id[run_id] for run_id in get_run_ids(run_listing)] == sorted(
            timestamps_by_id.values()
        )[::-1][: len(get_run_ids(run_listing))]
    assert set(get_run_ids(run_listing)) == set(timestamps_by_id)
    assert page_count > 1


def test_status_filter_matches_node_status(rows, database):
    for stored_status in (
        "Completed",
        "Failed",
        "Running",
        "Paused",
        "AwaitingFeedback",
        "Cancelled",
        "Odd",
    ):
        for success in (True, False, None):
            rows.add_run(Status=stored_status, Success=success)
    for stored_status in (
        "Complete",
        "In Progress",
        "Pending",
        "Deferred",
        "Blocked",
        "Skipped",
        "Odd",
    ):
        for claim in (None, "__waiting__", "worker"):
            rows.add_graph(Status=stored_status, ClaimedBy=claim)
    db = database()
    entries = list(listing.extend_listing(db, RunListing()))[-1].entries
    for status in Status:
        expected_ids = [entry.node.id for entry in entries if entry.node.status is status]
        assert list_run_ids(db, status=status) == expected_ids != []


def test_filters_by_agent_user_and_time(rows, database):
    user, writer = (
        rows.get_or_add_named_row("User", "Dana"),
        rows.get_or_add_named_row("AIAgent", "Writer"),
    )
    early_run_id = rows.add_run("Writer", StartedAt=rows.get_timestamp(10))
    user_run_id = rows.add_run(UserID=user, StartedAt=rows.get_timestamp(20))
    graph = rows.add_graph(StartedAt=rows.get_timestamp(30))
    rows.add_task(graph, "Agent", AgentID=writer)
    db = database()
    assert list_run_ids(db, agent_id=writer) == [graph, early_run_id]
    assert list_run_ids(db, user_id=user) == [user_run_id]
    assert list_run_ids(db, since=rows.get_timestamp(20), until=rows.get_timestamp(30)) == [
        user_run_id
    ]
    assert [name for _, name in list_filter_options(db, "AIAgent")] == ["Planner", "Writer"]


@pytest.mark.parametrize("text", ["100%", "a_b", "[x]", "o'neil/", "WRITER", "back\\"])
def test_text_filter_is_literal_and_case_insensitive(rows, database, text):
    rows.add_run(RunName="100 axb x oneil back")
    expected_ids = [
        rows.add_run(Message=f"..{text.lower()}.."),
        rows.add_run(text.title()),
        rows.add_graph(name=text),
    ]
    assert list_run_ids(database(), text=text) == expected_ids[::-1]


def test_text_filter_sends_only_patterns_that_every_server_accepts(rows, database):
    run = rows.add_run(Message="x" * 3_998)
    db = database()
    assert list_run_ids(db, text="x" * 3_998) == [run]
    assert list_run_ids(db, text="Caf\udce9") == []
    with pytest.raises(LimitExceededError, match="2,000 characters is too long"):
        list_run_ids(db, text="%" * 2_000)


def test_sqlite_text_filter_folds_non_ascii_case(rows, sqlite_database):
    run = rows.add_run(Message="ZÜRICH")
    assert list_run_ids(sqlite_database(), text="zürich") == [run]


def test_refresh_adds_new_runs_and_updates_unfinished_runs(rows, pg_database):
    running_run_id = rows.add_run(Status="Running")
    for _ in range(150):
        rows.add_run()
    db = pg_database()
    full_listing = list(listing.extend_listing(db, RunListing(), 200))[-1]
    running_listing = list(
        listing.extend_listing(db, RunListing(RunFilter(status=Status.RUNNING)))
    )[-1]
    assert listing.refresh_listing(db, full_listing) is full_listing

    new_run_id = rows.add_run()
    pg_database.mj_database.insert_new_rows(rows)
    pg_database.mj_database.execute_sql(
        """UPDATE "AIAgentRun" SET "Status" = 'Failed' WHERE "Status" = 'Running'"""
    )
    refreshed_listing = listing.refresh_listing(db, full_listing)
    assert (
        get_run_ids(refreshed_listing)[0],
        refreshed_listing.entries_by_id[running_run_id].node.status,
    ) == (new_run_id, Status.FAILED)
    assert (
        get_run_ids(running_listing),
        get_run_ids(listing.refresh_listing(db, running_listing)),
    ) == ([running_run_id], [])
