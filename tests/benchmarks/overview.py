"""Times the index and the overview's queries, with 100,000 runs of 10 nodes and with 10 times that.

RUN_EXPLORER_BENCHMARK_RUNS sets a smaller count, for tuning.
"""

# ruff: noqa: E501

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import duckdb
import psutil
from msgspec.structs import replace as replace_fields

from explorer.common.jobs import tune_interpreter
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.queries import projections
from explorer.domain.overview.filters import Dimension, OverviewFilter, RunSort
from explorer.domain.overview.periods import Period
from explorer.services.overview import queries
from explorer.services.overview.sync import clear_index, load_snapshot, sync_index
from explorer.services.session import open_session
from tests.benchmarks.measurement import (
    measure_medians,
    measure_min_seconds,
    measure_seconds,
    open_driver_connection,
    report_ratio,
    report_result,
    report_speedup,
    run_cli_command,
)

RUN_COUNT = int(os.environ.get("RUN_EXPLORER_BENCHMARK_RUNS", 100_000))
END = datetime(2026, 11, 1, tzinfo=UTC)
PERIOD = Period(END - timedelta(days=30), END)
TARGET_MEMORY_MB = 500
# Each run has 5 prompt steps and 4 action steps, each with its log. One run in 16 fails.
POPULATE_SQL = """
INSERT INTO "AIAgent" ("ID", "Name") SELECT md5('agent' || n)::uuid, 'Agent ' || n FROM generate_series(0, 19) n;
INSERT INTO "User" ("ID", "Name") SELECT md5('user' || n)::uuid, 'User ' || n FROM generate_series(0, 499) n;
INSERT INTO "AIModel" ("ID", "Name") SELECT md5('model' || n)::uuid, 'Model ' || n FROM generate_series(0, 5) n;
INSERT INTO "AIPrompt" ("ID", "Name") SELECT md5('prompt' || n)::uuid, 'Prompt ' || n FROM generate_series(0, 39) n;
INSERT INTO "Action" ("ID", "Name") SELECT md5('action' || n)::uuid, 'Action ' || n FROM generate_series(0, 29) n;
CREATE TEMPORARY VIEW runs AS
SELECT n, timestamptz '{end}' - interval '1 min' - n * interval '29 days 23 hours' / {count} AS start
FROM generate_series({count}, 1, -1) n;
CREATE TEMPORARY VIEW steps AS
SELECT n, k, start + k * interval '2 s' AS start, start + k * interval '2 s' + (n * 31 + k) % 1900 * interval '1 ms' AS finish,
       md5('log' || n || '.' || k)::uuid AS log, n % 16 = 0 AND k = 8 AS failed
FROM runs, generate_series(1, 9) k;
INSERT INTO "AIAgentRun" ("ID", "AgentID", "UserID", "Status", "Success", "StartedAt", "CompletedAt", "__mj_CreatedAt", "__mj_UpdatedAt")
SELECT md5('run' || n)::uuid, md5('agent' || n % 20)::uuid, md5('user' || n % 499)::uuid,
       CASE WHEN n % 16 = 0 THEN 'Failed' ELSE 'Completed' END, n % 16 > 0,
       start, start + (20000 + n * 37 % 30011) * interval '1 ms', start, start
FROM runs;
INSERT INTO "AIAgentRunStep" ("ID", "AgentRunID", "StepNumber", "StepType", "StepName", "Status", "ErrorMessage", "StartedAt", "CompletedAt", "TargetLogID", "__mj_UpdatedAt")
SELECT md5('step' || n || '.' || k)::uuid, md5('run' || n)::uuid, k, CASE WHEN k % 2 = 1 THEN 'Prompt' ELSE 'Actions' END, 'Step ' || k,
       CASE WHEN failed THEN 'Failed' ELSE 'Completed' END, CASE WHEN failed THEN 'HTTP ' || 400 + n % 23 || ' for member ' || n END,
       start, finish, log, finish
FROM steps;
INSERT INTO "AIPromptRun" ("ID", "PromptID", "ModelID", "Status", "Success", "RunType", "RunAt", "CompletedAt", "Cost", "TokensPrompt", "TokensCompletion", "__mj_UpdatedAt")
SELECT log, md5('prompt' || (n + k) % 40)::uuid, md5('model' || (n + k / 8) % 6)::uuid, 'Completed', true, 'Single', start, finish,
       CASE WHEN n % 997 > 0 THEN (n * 13 + k) % 9973 / 1e6 END, (n * 7 + k) % 8000, (n + k) % 700, finish
FROM steps WHERE k % 2 = 1;
INSERT INTO "ActionExecutionLog" ("ID", "ActionID", "ResultCode", "StartedAt", "EndedAt", "__mj_UpdatedAt")
SELECT log, md5('action' || (n + k) % 30)::uuid, 'SUCCESS', start, finish, finish FROM steps WHERE k % 2 = 0
"""


def run_benchmarks(server):
    tune_interpreter()
    mj_database = create_database_with_trees(server, RUN_COUNT)
    measure_fetch = partial(measure_seconds, partial(fetch_all_rows, mj_database))
    with closing(open_session(resolve_source(mj_database.url))) as session:
        fetch_seconds, start = measure_fetch(), time.perf_counter()
        sync_seconds = [time.perf_counter() - start for _ in sync_index(session, PERIOD)]
        fetch_seconds = (fetch_seconds + measure_fetch()) / 2
        report_ratio(f"First sync of {RUN_COUNT:,} runs", sync_seconds[-1], fetch_seconds, 10)
        report_ratio("Its newest day", sync_seconds[1], fetch_seconds, 1)

        snapshot = load_snapshot(session, PERIOD)
        refresh_seconds, query_seconds, fetch_seconds = measure_medians(
            partial(measure_seconds, partial(load_snapshot, session, PERIOD)),
            partial(measure_seconds, partial(run_overview_queries, snapshot)),
            measure_fetch,
            repeat_count=3,
        )
        report_ratio("Refresh when nothing changed", refresh_seconds, fetch_seconds, 0.15)
        report_speedup("All of the overview's queries", query_seconds, fetch_seconds, 20)
        report_commands(mj_database, refresh_seconds)

        large_snapshot = replicate_snapshot(snapshot, 10)
        large_seconds, query_seconds, page_seconds = measure_medians(
            partial(measure_seconds, partial(run_overview_queries, large_snapshot)),
            partial(measure_seconds, partial(run_overview_queries, snapshot)),
            partial(measure_seconds, partial(get_middle_page, large_snapshot)),
            repeat_count=5,
        )
        report_ratio(f"The same at {10 * RUN_COUNT:,} runs", large_seconds, query_seconds, 5)
        report_result("A page from the middle of those, by cost", f"{page_seconds * 1000:9,.1f} ms")
    for day_count in (7, 30):
        clear_index()
        call = f"report_sync_memory({mj_database.url!r}, {day_count})"
        script = f"from tests.benchmarks.overview import report_sync_memory; {call}"
        subprocess.run([sys.executable, "-c", script], check=True)


def report_commands(mj_database, refresh_seconds):
    """Times each command on the warm index, against starting the program and one refresh."""
    start_seconds = measure_min_seconds(partial(run_cli_command, mj_database, "runs"), 3)
    # `failures` also reads the 7 days before its period, and `compare-periods` as many as it has.
    for command, day_count in (
        ("stats", 30),
        ("failures", 23),
        ("runs --sort cost", 30),
        ("compare-periods", 15),
    ):
        since = END - timedelta(days=day_count)
        arguments = [*command.split(), "--since", since.isoformat(), "--until", END.isoformat()]
        seconds = measure_min_seconds(partial(run_cli_command, mj_database, *arguments), 3)
        label = f"`{command}`, against a plain `runs` and a refresh"
        report_ratio(label, seconds, start_seconds + refresh_seconds)


def create_database_with_trees(server, run_count):
    mj_database = server.create_database()
    mj_database.execute_sql(POPULATE_SQL.format(count=run_count, end=END))
    mj_database.execute_sql("VACUUM ANALYZE")
    return mj_database


def fetch_all_rows(mj_database):
    """Fetches the short columns that a tree is built from, and does nothing with them."""
    with open_driver_connection(mj_database) as connection:
        for projection in (
            projections.RUN,
            projections.STEP,
            projections.PROMPT,
            projections.ACTION,
        ):
            columns = '", "'.join(["ID", "__mj_UpdatedAt", *projection.columns.split()])
            cursor = connection.execute(f'SELECT "{columns}" FROM __mj."{projection.table}"')
            while cursor.fetchmany(1_000):
                pass


def run_overview_queries(snapshot):
    """Runs each query over the whole period. The totals compare its halves."""
    overview_filter = OverviewFilter(Period(END - PERIOD.duration / 2, END))
    queries.get_totals(snapshot, overview_filter)
    overview_filter = OverviewFilter(PERIOD)
    queries.get_time_series(snapshot, overview_filter, Dimension.AGENT, utc=True)
    queries.get_run_page(snapshot, overview_filter)
    queries.list_failure_groups(snapshot, overview_filter, utc=True)
    queries.get_breakdown(snapshot, overview_filter, Dimension.AGENT)


def get_middle_page(snapshot):
    queries.get_run_page(snapshot, OverviewFilter(PERIOD), RunSort.COST, offset=5 * RUN_COUNT)


def replicate_snapshot(snapshot, factor):
    """Returns a snapshot of files that have each record `factor` times, under distinct run IDs."""

    store, partitions = snapshot._store, []
    for partition in snapshot._partitions:
        file_stem = f"{partition.file_stem}-replicated"
        for table in partition.crc_by_table:
            column = "id" if table == "runs" else "run_id"
            duckdb.execute(
                f"COPY (SELECT records.* REPLACE (md5({column} || copy)::UUID::VARCHAR AS {column}, "
                f"started + copy AS started) FROM read_parquet($source) records, range({factor}) "
                f"copies(copy) ORDER BY started) TO $target",
                {
                    "source": str(store.get_table_path(partition.file_stem, table)),
                    "target": str(store.get_table_path(file_stem, table)),
                },
            )
        partitions.append(replace_fields(partition, file_stem=file_stem))
    return replace(snapshot, _partitions=partitions)


def report_sync_memory(url, day_count):
    tune_interpreter()
    process, peak_mb = psutil.Process(), 0
    with closing(open_session(resolve_source(url))) as session, ThreadPoolExecutor(1) as executor:
        future = executor.submit(
            load_snapshot, session, Period(END - timedelta(days=day_count), END)
        )
        while not wait([future], 0.02).done:
            peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
        future.result()
    outcome = "met" if peak_mb < TARGET_MEMORY_MB else "MISSED"
    report_result(
        f"Peak memory of a sync of {day_count} days",
        f"{peak_mb:.0f} MB  target {TARGET_MEMORY_MB} MB: {outcome}",
    )
