"""Change detection, and the index after each kind of failure."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import date
from decimal import Decimal

import pytest

from explorer.common.errors import ExplorerError, JobCancelledError
from explorer.common.jobs import JobContext
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.queries import tree_batches
from explorer.domain.overview.filters import Dimension, OverviewFilter
from explorer.domain.overview.periods import DAY, Period
from explorer.index import store
from explorer.services.overview import queries
from explorer.services.overview.sync import clear_index, load_snapshot, sync_index
from explorer.services.session import open_session
from tests.support.full_disk import simulate_full_disk


def get_cost(snapshot):
    totals = queries.get_totals(snapshot, OverviewFilter(snapshot.period))
    return totals.current.spend.cost.get("USD"), totals.is_complete


def get_costs_by_agent(snapshot):
    breakdown = queries.get_breakdown(snapshot, OverviewFilter(snapshot.period), Dimension.AGENT)
    return {key: group.spend.cost.get("USD") for key, group in breakdown.groups.items()}


def list_runs(snapshot):
    return queries.get_run_page(snapshot, OverviewFilter(snapshot.period)).runs


def list_pending_days(session, period):
    return [day.day for day in next(sync_index(session, period)).pending_days]


def list_index_files(pattern="*"):
    return sorted(store.get_index_directory().glob(f"*/{pattern}"))


@pytest.fixture
def three_days(add_priced_run):
    return [add_priced_run(24 * day, cost) for day, cost in enumerate("124")]


def test_days_arrive_newest_first_and_are_incomplete_until_the_last(three_days, session, period):
    session, progress = session(), []
    snapshots = JobContext(progress.append).run(lambda: list(sync_index(session, period)))
    assert list(map(get_cost, snapshots)) == [(None, False), (4, False), (6, False), (7, True)]
    assert snapshots[1].covers(Period.from_utc_day(date(2026, 11, 4)))
    assert not snapshots[-1].covers(Period(period.since - DAY, period.until))
    done_counts = [entry.done_count for entry in progress]
    assert done_counts == sorted(done_counts) and done_counts[-1] == progress[-1].total_count
    assert list_pending_days(session, period) == []


def test_each_change_below_an_unchanged_root_is_seen(rows, pg_session, pg_database, period):
    run = rows.add_run()
    future = rows.clock + 900 * DAY  # an update then leaves the latest update time unchanged
    rows.add_step(run, "Validation", __mj_UpdatedAt=future)
    step = rows.add_step(run, "Prompt", TargetLogID=(call := rows.add_prompt_run("1")))
    task = rows.add_task(graph := rows.add_graph(run), "Human")
    rows.clock += DAY
    rows.add_step(run, "Prompt", TargetLogID=(late_call := rows.generate_id()))
    session, mj_database = pg_session(), pg_database.mj_database

    def execute_sql(statement):
        mj_database.execute_sql(statement.replace(" SET ", ' SET "__mj_UpdatedAt" = now(), '))

    def get_state():
        mj_database.insert_new_rows(rows)
        (record,) = list_runs(load_snapshot(session, period))
        return record.spend.cost["USD"], record.failure_count

    assert get_state() == (1, 0)
    execute_sql(f"""UPDATE "AIAgentRunStep" SET "Status" = 'Failed' WHERE "ID" = '{step}'""")
    assert get_state() == (1, 1)
    execute_sql(f"""UPDATE "Task" SET "Status" = 'Failed' WHERE "ID" = '{task}'""")
    assert get_state() == (1, 2)
    execute_sql(f"""UPDATE "AIPromptRun" SET "Cost" = 2 WHERE "ID" = '{call}'""")
    assert get_state() == (2, 2)
    rows.add_prompt_run("4", ID=late_call)
    assert get_state() == (6, 2)
    rows.clock += 20 * DAY  # children that start long after the period
    rows.add_prompt_run("8", ParentID=call)
    assert get_state() == (14, 2)
    child_run = rows.add_run(ParentRunID=run, Status="Failed")
    assert get_state() == (14, 3)
    rows.clock += DAY
    rows.add_task(graph, "Human", Status="Failed")
    assert get_state() == (14, 4)
    rows.add_step(child_run, "Prompt", TargetLogID=rows.add_prompt_run("16"))
    assert get_state() == (30, 4)
    execute_sql(f"""DELETE FROM "AIAgentRunStep" WHERE "ID" = '{step}'""")
    assert get_state() == (20, 3)
    assert list_pending_days(session, period) == []


def test_only_changed_days_are_rebuilt(three_days, pg_session, pg_database, period):
    session, execute_sql = pg_session(), pg_database.mj_database.execute_sql
    load_snapshot(session, period)
    execute_sql('DELETE FROM "AIAgentRun" WHERE "ID" = %s', [three_days[1]])
    assert list_pending_days(session, period) == [3]
    assert get_costs_by_agent(load_snapshot(session, period)) == {"Planner": 5, None: 2}
    execute_sql('DELETE FROM "AIPromptRun" WHERE "Cost" = 2')
    execute_sql("""UPDATE "AIAgent" SET "Name" = 'Renamed'""")
    assert get_costs_by_agent(load_snapshot(session, period)) == {"Renamed": 5}
    assert len(list_index_files("*.json")) == 2


def test_a_change_in_the_first_or_last_hour_of_a_day_is_seen(
    add_priced_run, pg_session, pg_database, period
):
    runs = [add_priced_run(hours) for hours in (15, 38.5)]
    session, execute_sql = pg_session(), pg_database.mj_database.execute_sql
    for run in runs:
        load_snapshot(session, period)
        execute_sql('UPDATE "AIAgentRun" SET "__mj_UpdatedAt" = now() WHERE "ID" = %s', [run])
        assert list_pending_days(session, period) == [3]


def test_a_call_belongs_to_a_run_that_started_long_before_the_period(rows, session, period):
    rows.clock -= 40 * DAY
    run, graph = rows.add_run("Old"), rows.add_graph(None, "Nightly")
    loop = rows.add_task(graph, "ForEach")
    rows.clock += 40 * DAY
    rows.add_step(run, "Prompt", TargetLogID=rows.add_prompt_run("1"))
    iteration_run = rows.add_run("Writer")  # has no parent, but is not a top-level run
    rows.add_step(iteration_run, "Prompt", TargetLogID=rows.add_prompt_run("2"))
    runtime = {"iterations": [{"index": 0, "agentRunID": iteration_run}]}
    rows.update_row(loop, Configuration={"runtime": runtime}, CompletedAt=rows.clock)
    snapshot = load_snapshot(session(), period)
    assert (get_costs_by_agent(snapshot), list_runs(snapshot)) == ({"Old": 1, "Nightly": 2}, [])


def test_a_run_larger_than_a_batch_has_totals(add_priced_run, file_session, period, monkeypatch):
    monkeypatch.setattr(tree_batches, "MAX_BATCH_NODES", 10)
    for call_count in (1, 30, 2):
        add_priced_run(0, *"1" * call_count)
    costs = [run.spend.cost["USD"] for run in list_runs(load_snapshot(file_session(), period))]
    assert sorted(costs) == [1, 2, 30]


def test_a_run_past_the_depth_limit_is_partial(rows, add_priced_run, file_session, period):
    add_priced_run(0, "1")
    run, step = add_priced_run(1), None
    for _ in range(2_100):
        step = rows.add_step(run, "Validation", ParentID=step)
    runs = list_runs(load_snapshot(file_session(), period))
    assert [run.spend.is_partial for run in runs] == [True, False]


@pytest.mark.parametrize("pattern", ["*.json", "*.calls.parquet"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:20], lambda data: data.replace(b"US", b"XS")]
)
def test_a_damaged_partition_is_rebuilt(three_days, file_session, period, pattern, damage):
    session = file_session()
    load_snapshot(session, period)
    path = list_index_files(pattern)[0]
    data = path.read_bytes()
    path.write_bytes(damage(data) if damage(data) != data else data.replace(b"calls", b"xalls"))
    assert list_pending_days(session, period) == [2]
    assert get_cost(load_snapshot(session, period)) == (7, True)


def test_a_snapshot_outlives_clearing_the_index(three_days, file_session, period):
    snapshot = load_snapshot(file_session(), period)
    assert clear_index() > 0 and not list_index_files()
    assert get_cost(snapshot) == (7, True)


def test_a_sync_outlives_clearing_the_index(three_days, file_session, period):
    session, freed_byte_counts = file_session(), []

    def clear_during_first_write(_):
        if list_index_files("*.part") and not freed_byte_counts:
            freed_byte_counts.append(clear_index())

    snapshot = JobContext(clear_during_first_write).run(lambda: load_snapshot(session, period))
    assert freed_byte_counts and get_cost(snapshot) == (7, True)


def test_cancelling_keeps_the_finished_days(three_days, file_session, period):
    session = file_session()
    job = JobContext(lambda progress: progress.done_count == 200 and job.cancel())
    with pytest.raises(JobCancelledError):
        job.run(lambda: load_snapshot(session, period))
    assert list_pending_days(session, period) == [3, 2]
    assert not list_index_files("*.part")


def test_a_lost_connection_keeps_the_finished_days(
    three_days, pg_session, pg_database, postgres, period
):
    session, name = pg_session(), pg_database.mj_database.name
    snapshots = sync_index(session, period)
    *_, snapshot = next(snapshots), next(snapshots)
    postgres.execute_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres.execute_sql(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
    )
    with pytest.raises(ExplorerError):
        next(snapshots)
    assert get_cost(snapshot) == (4, False)
    postgres.execute_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert list_pending_days(session, period) == [3, 2]


@pytest.mark.parametrize("max_file_bytes", [16, 2_000])  # the records, or their Parquet file
def test_a_full_disk_is_named_and_leaves_no_file(three_days, file_session, period, max_file_bytes):
    session = file_session()
    with (
        pytest.raises(ExplorerError, match=r"Could not write the index in .*File too large"),
        simulate_full_disk(max_file_bytes),
    ):
        load_snapshot(session, period)
    assert not list_index_files()
    assert get_cost(load_snapshot(session, period)) == (7, True)


def test_concurrent_and_killed_processes_leave_right_totals(
    three_days, file_session, period, monkeypatch
):
    session = file_session()
    arguments = ["stats", "--utc", "--since", "2026-11-02", "--until", "2026-11-05", "--json"]
    arguments += ["--db", session.source.database]
    exit_before_commit = (
        "import os, sys; from explorer.cli import main;"
        "from explorer.index.store import IndexStore;"
        "IndexStore.replace_manifest = lambda *_: os._exit(9); main(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", exit_before_commit, *arguments]).returncode == 9
    abandoned_paths = list_index_files()
    assert abandoned_paths
    for path in abandoned_paths:
        os.utime(path, (0, 0))
    processes = [
        subprocess.Popen([sys.executable, "-m", "explorer", *arguments], stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    assert all(b'"cost":{"USD":"7"}' in process.communicate()[0] for process in processes)
    assert not any(path.exists() for path in abandoned_paths)
    assert get_cost(load_snapshot(session, period)) == (7, True)


def test_the_size_cap_evicts_other_days_only(three_days, file_session, period, monkeypatch):
    session = file_session()
    monkeypatch.setattr(store, "MAX_INDEX_BYTES", 1)
    load_snapshot(session, Period(period.since, period.since + DAY))
    assert get_cost(load_snapshot(session, Period(period.since + DAY, period.until))) == (6, True)
    assert list_pending_days(session, period) == [2]


def test_files_are_owner_only_and_hold_no_secret_or_payload(rows, file_session, period):
    secret, payload = "sk-ant-api03-" + "a1B2" * 8, {"text": "private payload"}
    run = rows.add_run(RunName=f"Key {secret}", Message="private answer", FinalPayload=payload)
    rows.add_step(run, "Actions", Status="Failed", ErrorMessage=f"Bad key {secret}")
    snapshot = load_snapshot(file_session(), period)
    (record,) = list_runs(snapshot)
    assert (record.name, record.error) == ("Key [masked]", "Bad key [masked]")
    selection = snapshot.select_records(OverviewFilter(period))
    text = str([selection.fetch_rows(f"FROM {name}", name) for name in ("runs", "failures")])
    assert "Bad key" in text and secret not in text and "private" not in text
    directory = store.get_index_directory()
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in [directory, *directory.rglob("*")])


def test_unreadable_names_cost_only_the_names(rows, add_priced_run, mj_database, period):
    user_id = rows.get_or_add_named_row("User", "Ana")
    add_priced_run(0, "1", UserID=user_id)
    database = mj_database()
    role = f"{database.name}_reader"
    database.execute_sql(
        f"CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA __mj TO {role};"
        f"GRANT SELECT ON ALL TABLES IN SCHEMA __mj TO {role};"
        f'REVOKE SELECT ON "User", "vwUsers" FROM {role}'
    )

    def get_user_and_cost():
        with closing(
            open_session(resolve_source(database.server.build_url(database.name, role)))
        ) as session:
            (record,) = list_runs(load_snapshot(session, period))
        return record.user, record.spend.cost["USD"]

    assert get_user_and_cost() == (user_id, Decimal(1))
    database.execute_sql(f'GRANT SELECT ON "User" TO {role}')
    assert get_user_and_cost() == ("Ana", Decimal(1))


def test_a_cache_path_is_not_a_pattern(three_days, file_session, period, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "get_cache_directory", lambda: tmp_path / "o'b [1] a=b")
    assert get_cost(load_snapshot(file_session(), period)) == (7, True)


def test_a_loop_that_ends_days_later_claims_its_calls(rows, pg_session, pg_database, period):
    rows.clock -= 5 * DAY
    graph = rows.add_graph(None, "Nightly", Status="In Progress")
    loop = rows.add_task(graph, "ForEach", Status="In Progress", ClaimExpiresAt=period.until)
    rows.clock += 5 * DAY
    iterations = [{"index": 0, "promptRunID": rows.add_prompt_run("1")}]
    session = pg_session()
    assert get_costs_by_agent(load_snapshot(session, period)) == {None: 1}
    pg_database.mj_database.execute_sql(
        'UPDATE "Task" SET "Configuration" = %s, "__mj_UpdatedAt" = %s WHERE "ID" = %s',
        [json.dumps({"runtime": {"iterations": iterations}}), period.until, loop],
    )
    assert get_costs_by_agent(load_snapshot(session, period)) == {"Nightly": 1}


@pytest.mark.parametrize("owner", ["step", "step_of_parent_call", "retried_task", "loop"])
def test_an_unlinked_call_moves_to_an_earlier_run_that_gains_a_pointer(
    rows, pg_session, pg_database, period, owner
):
    rows.clock -= 40 * DAY
    run = rows.add_run("Old")
    task = rows.add_task(rows.add_graph(run), "ForEach" if owner == "loop" else "Prompt")
    parent_call = rows.add_prompt_run("0") if owner == "step_of_parent_call" else None
    rows.clock += 40 * DAY
    call = rows.add_prompt_run("1", ParentID=parent_call)
    rows.clock += DAY
    rows.add_prompt_run("2")
    session, mj_database = pg_session(), pg_database.mj_database
    assert get_costs_by_agent(load_snapshot(session, period)) == {None: 3}

    if owner.startswith("step"):
        rows.add_step(run, "Prompt", TargetLogID=parent_call or call)
        mj_database.insert_new_rows(rows)
    else:
        pointer = {"promptRunID": call}
        runtime = {"iterations": [{"index": 0} | pointer]} if owner == "loop" else pointer
        mj_database.execute_sql(
            'UPDATE "Task" SET "Configuration" = %s, "__mj_UpdatedAt" = %s WHERE "ID" = %s',
            [json.dumps({"runtime": runtime}), rows.clock, task],
        )

    assert get_costs_by_agent(load_snapshot(session, period)) == {"Old": 1, None: 2}
    assert list_pending_days(session, period) == []
