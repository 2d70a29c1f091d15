"""Checks that each statement of the app's operations is a read that SQL Server can run.

The operations use a SQL Server `Database`. Each statement goes through the real driver to a
listener, and PostgreSQL supplies the result.
"""

import ast
import re
import subprocess
import sysconfig
import traceback
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from uuid import UUID

import pytest
import sqlglot
from msgspec.structs import replace
from sqlglot import exp

import explorer
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.connect.sqlserver import SESSION_SETUP_SQL, SqlServer
from explorer.database.connection import Database
from explorer.database.queries import baseline_runs, listing, logs, payloads, trees
from explorer.database.queries.evidence import DatabaseEvidenceReader
from explorer.database.queries.filters import RunFilter, list_filter_options
from explorer.database.queries.human_requests import load_human_requests
from explorer.database.queries.limits import load_agent_limits
from explorer.database.queries.log_owners import find_log_owner_id
from explorer.database.queries.origins import OriginReader
from explorer.database.queries.recorded_edits import load_recorded_edits
from explorer.database.queries.redacted_calls import load_redacted_rows
from explorer.database.queries.row_versions import find_changed_roots
from explorer.database.queries.workflow_results import load_submitted_workflows
from explorer.database.queries.workflows import load_assignments
from explorer.database.run_file import write_run_file
from explorer.demo.recent_runs import build_recent_runs
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.periods import DAY, Period
from explorer.domain.row_versions import RowVersions
from explorer.domain.rows import TreeRows
from explorer.domain.schema import TABLES
from explorer.domain.search import SearchQuery
from explorer.domain.status import Status
from explorer.domain.tree import Tree
from explorer.services import prompts, row_summaries, transcripts
from explorer.services.findings import load_diagnosis
from explorer.services.overview.find import find_runs
from explorer.services.overview.sync import load_snapshot
from explorer.services.search import search_run
from explorer.services.session import Session, probe_session
from explorer.services.tracing import trace_value
from explorer.services.workflows import explain_task
from tests.support import tds

NOW = datetime(2026, 11, 9, 15, tzinfo=UTC)
PARAMETER_PATTERN = re.compile(r"%\((\w+)\)s")
MAX_PARAMETER_COUNT = 2100 - 3  # the driver's call takes three of its own
FETCH_METHODS = {name for name in vars(Database) if name.startswith("fetch_")}
LONG_COLUMNS = {
    name for table in TABLES.values() for name, kind in table.columns.items() if kind == "long"
}


@pytest.fixture
def rows():
    rows = build_recent_runs(NOW)
    for _ in range(2 * listing.PAGE_SIZE):
        rows.add_run()
    chain_run_id = rows.add_run("Chain", StartedAt=NOW)
    step_id = rows.add_step(chain_run_id, "Prompt", PayloadAtEnd={})
    for _ in range(4):
        step_id = rows.add_step(chain_run_id, "Prompt", PayloadAtEndSourceStepID=step_id)
    wide_run_id = rows.add_run(StartedAt=NOW)
    for _ in range(2200):
        rows.add_step(wide_run_id, "Prompt", TargetLogID=rows.generate_id())
    # The index looks up the owner of an unlinked call, and of one made by an earlier day's run.
    rows.add_prompt_run("1", RunAt=NOW)
    earlier_run_id = rows.add_run(StartedAt=NOW - 30 * DAY)
    rows.add_step(earlier_run_id, "Prompt", TargetLogID=rows.add_prompt_run("1", RunAt=NOW))
    rows.add_step(earlier_run_id, "Actions")
    # One run for each origin that has statements of its own.
    conversation_id, job_id = rows.add_row("Conversation"), rows.add_row("ScheduledJob")
    reply_id = rows.add_row("ConversationDetail", ConversationID=conversation_id, Sequence=2)
    rows.add_run("Chat", ConversationID=conversation_id, ConversationDetailID=reply_id)
    rows.add_run("Job", ScheduledJobRunID=rows.add_row("ScheduledJobRun", ScheduledJobID=job_id))
    rows.add_run("Resumed", LastRunID=chain_run_id)
    submitter_id = rows.add_run("Submitter", StartedAt=NOW)
    rows.add_task(rows.add_graph(submitter_id), "Agent", AgentRunID=rows.add_run())
    rows.add_step(chain_run_id, "Sub-Agent", OutputData={"text": "x" * 10_000})  # deferred notes
    template_id = rows.generate_id()
    rows.add_row("AIPrompt", Name="Edited", TemplateID=template_id)
    content_id = rows.add_row("TemplateContent", TemplateID=template_id)
    rows.add_row(
        "RecordChange",
        EntityID=rows.add_row("Entity", Name="Template Contents", BaseTable="TemplateContent"),
        RecordID=f"ID|{content_id}",
        Type="Update",
        ChangedAt=NOW - DAY,
        ChangesJSON={"TemplateText": {"oldValue": "a", "newValue": "b"}},
    )
    return rows


def run_transcript_operations(session, tree):
    nodes = tree.nodes[:40]
    for node in nodes:
        if node.is_root_kind:
            transcripts.load_run_header(session, tree, node)
            OriginReader(session.database, tree, node).load_request()
    for transcript in transcripts.load_conversation(session, tree, tree.root):
        list(islice(transcript.entries, 20))
    row_summaries.load_row_summaries(session, tree, nodes)
    list(prompts.load_turn_contexts(session, tree, list(filter(prompts.has_prompt, nodes))[:2]))
    for node in list(filter(prompts.has_prompt, nodes))[:1]:
        prompts.load_prompt_endpoint(session, node)
    load_agent_limits(session.database, [tree.root.id])
    load_diagnosis(session, tree, tree.root)


def run_all_operations(db, output_directory):
    unknown_id = str(UUID(int=1))
    filters = [RunFilter(unknown_id, unknown_id, since=NOW, until=NOW), RunFilter(text="50% [off]")]
    for run_filter in [*filters, *(RunFilter(status=status) for status in Status)]:
        list(listing.extend_listing(db, listing.RunListing(run_filter)))
    *_, run_listing = listing.extend_listing(db, listing.RunListing())
    *_, run_listing = listing.extend_listing(db, run_listing, 1000)
    listing.refresh_listing(db, run_listing, run_listing.entries_by_id)
    for table in ("AIAgent", "User"):
        list_filter_options(db, table)
    load_human_requests(db, "Task", unknown_id)
    load_assignments(db, [unknown_id])
    probe_session(Session(db))
    DatabaseEvidenceReader(db).list_null_ids("AIAgentRunStep", [unknown_id], "OutputData")
    snapshot = load_snapshot(Session(db), Period(NOW - 2 * DAY, NOW))
    list(find_runs(snapshot.session, snapshot, OverviewFilter(snapshot.period), "no such text"))
    load_recorded_edits(db, Period(NOW - 7 * DAY, NOW), str)
    run_ids = {entry.node.name: entry.node.id for entry in run_listing.entries}
    load_submitted_workflows(db, run_ids["Submitter"])
    chain_tree = trees.load_tree(db, run_ids["Chain"])
    payloads.load_payload_pair(db, chain_tree, chain_tree.nodes[-2])
    find_changed_roots(db, {chain_tree.root.id: RowVersions.from_tree(chain_tree)})
    foreign_rows = TreeRows(names={unknown_id: "Chain"})  # as from another database
    foreign_rows.runs[chain_tree.root.id] = replace(chain_tree.root.row, agent_id=unknown_id)
    baseline_runs.list_baseline_runs(db, Tree(foreign_rows, chain_tree.root.id))
    visited_categories = set()
    for table in ("AIPromptRun", "ActionExecutionLog"):
        for (log_id,) in db.fetch_rows(db.get_table(table).select("ID"))[::100]:
            with suppress(trees.NodeNotFoundError):  # MJ 5 has no task that points at a log
                find_log_owner_id(db, log_id)
    for _, root in {
        entry.node.name + entry.node.status.name: entry for entry in run_listing.entries[::-1]
    }.values():
        tree = trees.reload_tree(db, trees.load_tree(db, root.id))
        if root.name in ("Chat", "Job", "Resumed"):
            run_transcript_operations(Session(db), tree)
        nodes_by_category = {
            (node.kind, node.type, node.log_kind): node for node in tree.get_subtree(tree.root)
        }
        for category in nodes_by_category.keys() - visited_categories:
            node = nodes_by_category[category]
            trees.load_topmost_tree(db, node.id)
            trees.load_node(db, node.id)
            load_redacted_rows(db, trees.list_ancestor_roots(db, node.id))
            logs.load_log(db, node)
            logs.load_details(db, node)
            payloads.load_payload_pair(db, tree, node)
        if nodes_by_category.keys() - visited_categories:
            for node in tree.nodes[:40]:
                explain_task(Session(db), tree, node)
            trees.load_tree(db, root.id, max_nodes=10_000)
            baseline_runs.list_baseline_runs(db, tree)
            baseline_runs.find_last_successful_run(db, tree)
            list(search_run(Session(db), tree, tree.root, SearchQuery("member")))
            list(trace_value(Session(db), tree, tree.root, "/member"))
            run_transcript_operations(Session(db), tree)
            write_run_file(db, tree, tree.root, output_directory / "run.mjrun")
        visited_categories |= nodes_by_category.keys()


def find_unexecuted_fetches(executed_lines):
    """Yields each call of `FETCH_METHODS` that spans no (path, line number) of `executed_lines`."""
    package = Path(explorer.__file__).parent
    paths = [*package.glob("database/queries/*.py"), *package.glob("services/**/*.py")]
    for path in [*paths, package / "database/run_file.py"]:
        for function in ast.walk(ast.parse(path.read_bytes())):
            for call in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
                name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
                if re.search(rf"(db|database)\.({'|'.join(FETCH_METHODS)})$", name):
                    # A generator's statements run where it is consumed.
                    last_line = (function if name.endswith("batches") else call).end_lineno
                    lines = ((str(path), line) for line in range(call.lineno, last_line + 1))
                    if executed_lines.isdisjoint(lines):
                        yield f"{path.name}:{call.lineno}"


def format_tsql(text):
    return PARAMETER_PATTERN.sub(r"@\1", text).replace("%%", "%")


def check_syntax(texts):
    """Parses `texts` with ScriptDom, Microsoft's T-SQL parser, which maxdop wraps."""
    command = [Path(sysconfig.get_path("scripts")) / "maxdop", "--parser-version", "2019"]
    script = "\nGO\n".join(map(format_tsql, texts))
    result = subprocess.run(command, input=script, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, ""), result.stderr


def find_violations(text):
    """Yields why SQL Server would reject `text`. sqlglot alone accepts far more than it does."""
    tree = sqlglot.parse_one(format_tsql(text), "tsql")
    if not isinstance(tree, exp.Query) or tree.find(exp.Into, exp.DML):
        yield "it is not a read"
    if len(PARAMETER_PATTERN.findall(text)) > MAX_PARAMETER_COUNT:
        yield "too many parameters"
    if re.search(r"\b(LIMIT|ILIKE|ANY|NULLS|true|false)\b|::|\|\||IN \(\)", text):
        yield "another dialect's syntax"
    for select in tree.find_all(exp.Select):
        order = select.args.get("order")
        if order and select is not tree and not select.args.get("limit"):
            yield "ORDER BY in a subquery without TOP"
        if order and not all(key.find(exp.Column) for key in order.expressions):
            yield "ORDER BY a constant"
        group_keys = select.args["group"].expressions if select.args.get("group") else []
        if not all(key.find(exp.Column) and not key.find(exp.Parameter) for key in group_keys):
            yield "GROUP BY a constant, or a parameter, which is not the one in the select list"
        columns = {
            column.name
            for expression in select.expressions
            for column in expression.find_all(exp.Column)
        }
        if (order or group_keys or select.args.get("distinct")) and columns & LONG_COLUMNS:
            yield "a sort that carries nvarchar(max), and so holds its locks"
        if any(
            isinstance(column.unalias(), exp.Predicate | exp.Connector)
            for column in select.expressions
        ):
            yield "a condition used as a value"
        if select.parent and isinstance(select.parent.parent, exp.From):
            names = [column.alias_or_name.lower() for column in select.expressions]
            if "" in names or len(set(names)) < len(names):
                yield "a derived table's columns need distinct names"
    if any(
        isinstance(column.parent, exp.Where | exp.Connector | exp.Not)
        for column in tree.find_all(exp.Column)
    ):
        yield "a value used as a condition"
    if any(aggregate.find(exp.Select) for aggregate in tree.find_all(exp.AggFunc)):
        yield "an aggregate of a subquery"
    if any(not total.find(exp.Cast) for total in tree.find_all(exp.Sum)):
        yield "a SUM without a cast, which overflows as its column's type"
    if any(
        column.find(exp.Column) and column.find_ancestor(exp.Where)
        for column in tree.find_all(exp.Cast)
    ):
        yield "a cast that defeats an index"


def record_statements(pg_database, version, output_directory, executed_lines):
    """Returns the texts that `run_all_operations` sends, and adds to `executed_lines`."""
    postgresql_db = pg_database(version)
    pg_database.mj_database.execute_sql(
        "CREATE FUNCTION public.datalength(text) RETURNS int RETURN octet_length($1)"
    )
    sent_statements = set()
    with tds.FakeTdsServer(lambda _: tds.encode_catalog_result(version)) as listener:
        url = f"mssql://reader:secret@127.0.0.1:{listener.port}/mj?Encrypt=no"
        with closing(Database.open(resolve_source(url))) as db:
            listener.request_handler = lambda _: tds.encode_result_set([1])
            fetch_from_sql_server = db.pool.fetch_rows

            def fetch_from_both_servers(statement, transform_batch=iter):
                compiled = statement.compile(
                    db.pool.engine, compile_kwargs={"render_postcompile": True}
                )
                if str(compiled) not in sent_statements:
                    sent_statements.add(str(compiled))
                    fetch_from_sql_server(statement)
                executed_lines.update(
                    (frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None)
                )
                return postgresql_db.fetch_rows(statement, transform_batch)

            db.pool.fetch_rows = fetch_from_both_servers
            run_all_operations(db, output_directory)
    for _, text in listener.requests:
        assert "'%%'" not in text
        assert not re.search(r"\bSET\b", text.replace(SESSION_SETUP_SQL, ""))
    assert max(len(PARAMETER_PATTERN.findall(text)) for text in sent_statements) > 1000
    return sent_statements


@pytest.mark.timeout(600)
def test_every_statement_is_a_read_in_valid_tsql(pg_database, tmp_path):
    sent_statements, executed_lines = set(), set()
    for version in ("5", "6.2"):  # each has statements of its own
        sent_statements |= record_statements(pg_database, version, tmp_path, executed_lines)
    assert ", ".join(find_unexecuted_fetches(executed_lines)) == ""
    assert [
        (violation, text[:600]) for text in sent_statements for violation in find_violations(text)
    ] == []
    check_syntax(sent_statements)


def test_statements_on_connecting_are_valid_tsql():
    server = SqlServer(resolve_source("mssql://reader@127.0.0.1/mj"))
    catalog_sql = server.build_catalog_query().compile(compile_kwargs={"literal_binds": True})
    check_syntax([SESSION_SETUP_SQL, str(catalog_sql)])


def test_syntax_check_detects_an_invalid_statement_among_valid_ones():
    with pytest.raises(AssertionError, match="not parse"):
        check_syntax(["SELECT 1", "SELECT count(*) FROM (SELECT a FROM t)", "SELECT 2"])


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM t",
        "SELECT a INTO u FROM t",
        "SELECT a FROM t LIMIT 1",
        "SELECT a FROM (SELECT a FROM t ORDER BY a) AS s",
        "SELECT a FROM (SELECT a, a FROM t) AS s",
        "SELECT a FROM t ORDER BY CAST(NULL AS INT)",
        "SELECT TOP 5 a, ErrorMessage FROM t ORDER BY a",
        "SELECT DISTINCT ErrorMessage FROM t",
        "SELECT a / %(b)s FROM t GROUP BY a / %(b)s",
        "SELECT max((SELECT a FROM u)) FROM t",
        "SELECT sum(a) FROM t",
        "SELECT a IS NULL AS b FROM t",
        "SELECT a FROM t WHERE NOT a",
        "SELECT a FROM t WHERE CAST(a AS NVARCHAR) = 'x'",
        f"SELECT a FROM t WHERE a IN ({', '.join(['%(a)s'] * 2100)})",
    ],
    ids=lambda text: text[:50],
)
def test_validator_detects_each_violation(text):
    assert list(find_violations(text))
