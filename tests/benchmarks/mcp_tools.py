"""Times every MCP tool over stdio, against the service that it wraps in this process.

The large inputs are 100,000 runs, a run of 20,000 nodes, and a payload of 1 MB.
RUN_EXPLORER_BENCHMARK_RUNS scales them all down, for tuning. Only the tools mask their results.
"""

from contextlib import closing
from datetime import timedelta
from functools import partial

from explorer.common.jobs import tune_interpreter
from explorer.database.connect.source_resolver import resolve_source
from explorer.demo.rows import RowBuilder
from explorer.domain.overview.filters import OverviewFilter, RunSort
from explorer.domain.overview.periods import Period
from explorer.domain.overview.results import NEW_FAILURE_LOOKBACK
from explorer.domain.search import SearchQuery
from explorer.mcp.tools import TOOLS
from explorer.payloads.ignore_rules import IgnoreRules
from explorer.presentation.exports import render_export
from explorer.services import comparison, prompts, runs
from explorer.services.details import load_details_document
from explorer.services.findings import load_diagnosis
from explorer.services.logs import load_log
from explorer.services.overview import find, period_comparison, queries, reports
from explorer.services.payloads import load_payload_pair_by_id
from explorer.services.search import search_run
from explorer.services.session import open_session
from explorer.services.tracing import trace_value
from explorer.services.transcripts import load_transcript
from explorer.services.trees import TreeScope, load_tree
from tests.benchmarks.measurement import (
    create_analyzed_database,
    measure_medians,
    measure_seconds,
    report_ratio,
)
from tests.benchmarks.overview import END, RUN_COUNT, create_database_with_trees
from tests.benchmarks.sample_runs import (
    add_run_with_iterations,
    add_run_with_steps,
    generate_payload,
)
from tests.support.mcp_client import open_client


def run_benchmarks(server):
    tune_interpreter()
    rows = RowBuilder()
    inputs = [add_inputs(rows, node_count) for node_count in (20, RUN_COUNT // 5)]
    cases = partial(list_run_cases, inputs=inputs)
    names = report_cases(create_analyzed_database(server, rows), cases)
    names |= report_cases(create_database_with_trees(server, RUN_COUNT), list_period_cases)
    assert names == {tool.name for tool in TOOLS}


def report_cases(mj_database, list_cases):
    """Times each (tool name, label, arguments, baseline) of `list_cases`. Returns the names."""
    names = set()
    with (
        closing(open_session(resolve_source(mj_database.url))) as session,
        open_client(mj_database.url) as client,
    ):
        for name, label, arguments, run_baseline in list_cases(session, client):
            call = partial(call_tool, client, name, arguments)
            call()  # connects, imports and syncs
            timers = (partial(measure_seconds, function) for function in (call, run_baseline))
            report_ratio(f"{name}, {label}", *measure_medians(*timers, repeat_count=3))
            names.add(name)
    return names


def call_tool(client, name, arguments):
    result = client.start_call(name, **arguments).result()
    assert not result.is_error, result.content


def add_inputs(rows, node_count):
    """Returns `node_count`, two runs of steps, a run of iterations, and a second model turn."""
    payload, run = generate_payload(node_count / 20_000), rows.add_run()
    for content in ("{}", payload):
        call = rows.add_prompt_run("1", Messages=[{"role": "user", "content": content}])
        step = rows.add_step(
            run, "Prompt", TargetLogID=call, PayloadAtStart={}, PayloadAtEnd=content
        )
    step_runs = [add_run_with_steps(rows, node_count) for _ in range(2)]
    return node_count, *step_runs, add_run_with_iterations(rows, node_count), step


def list_run_cases(session, client, inputs):
    for case_inputs in inputs:
        yield from list_cases_of_size(session, *case_inputs)
    _, run, *_ = inputs[-1]
    cursor = client.call_tool("get_run_tree", id=run)["truncated"][0]["cursor"]
    repeat_call = partial(call_tool, client, "get_run_tree", {"id": run})
    yield "read_more", "against repeating the call", {"cursor": cursor}, repeat_call


def list_cases_of_size(session, node_count, run, other_run, loop_run, step):
    def call_with_tree(service, *arguments, **options):
        tree, node = load_tree(session, run, TreeScope.NEAREST_ROOT)
        return service(session, tree, node, *arguments, **options)

    for label, run_id in (("iterations", loop_run), ("steps", run)):
        baseline = partial(load_tree, session, run_id, TreeScope.NEAREST_ROOT)
        yield "get_run_tree", f"{node_count:,} {label}", {"id": run_id}, baseline
    label = f"{node_count:,} steps"
    for name, arguments, baseline in (
        ("diagnose_run", {}, partial(call_with_tree, load_diagnosis)),
        ("get_transcript", {}, lambda: list(call_with_tree(load_transcript).entries)),
        ("get_details", {}, partial(call_with_tree, load_details_document, utc=True)),
        ("get_value_history", {"pointer": "/n"}, lambda: list(call_with_tree(trace_value, "/n"))),
        ("search_run", {"text": "17"}, lambda: list(call_with_tree(search_run, SearchQuery("17")))),
    ):
        yield name, label, {"id": run, **arguments}, baseline
    baseline = partial(comparison.compare_runs, session, run, other_run, IgnoreRules())
    yield "compare_runs", label, {"left": run, "right": other_run}, baseline
    for name, baseline in (
        ("get_diff", lambda: render_export(load_payload_pair_by_id(session, step).pair, "text")),
        ("get_log", lambda: load_log(session, load_tree(session, step, TreeScope.NODE).node)),
        ("get_prompt_diff", partial(prompts.diff_prompts_by_id, session, step, None)),
    ):
        yield name, f"{node_count // 20:,} KB", {"id": step}, baseline


def list_period_cases(session, _):
    for limit in (20, 100):
        baseline = partial(load_newest_summaries, session, limit)
        yield "list_runs", f"the newest {limit}", {"limit": limit}, baseline
    for day_count in (1, 15):
        yield from list_cases_of_period(session, Period(END - timedelta(days=day_count), END))


def load_newest_summaries(session, limit):
    run_ids = [entry.node.id for entry in runs.list_runs(session, limit=limit)]
    return list(runs.load_run_summaries(session, run_ids))


def list_cases_of_period(session, period):
    overview_filter = OverviewFilter(period)

    def query_index(query, *arguments, lookback=timedelta(), **options):
        snapshot, _ = reports.load_filter_snapshot(session, overview_filter, lookback)
        return query(snapshot, overview_filter, *arguments, **options)

    def find_text():
        return list(query_index(partial(find.find_runs, session), "HTTP 404", 20))

    list_groups = partial(queries.list_failure_groups, utc=True)
    bounds = {"since": period.since.isoformat(), "until": period.until.isoformat()}
    for name, arguments, baseline in (
        ("list_runs", {"sort": "cost"}, lambda: query_index(queries.get_run_page, RunSort.COST)),
        (
            "get_statistics",
            {},
            lambda: query_index(reports.get_grouped_statistics, "day", utc=True),
        ),
        (
            "list_failure_groups",
            {},
            lambda: query_index(list_groups, lookback=NEW_FAILURE_LOOKBACK),
        ),
        (
            "compare_periods",
            {},
            lambda: query_index(period_comparison.compare_periods, lookback=period.duration),
        ),
        ("find_runs", {"text": "HTTP 404"}, find_text),
    ):
        yield name, f"{period.duration.days} of 30 days", bounds | arguments, baseline
