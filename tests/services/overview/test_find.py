from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from explorer.database.queries.days import DayReader
from explorer.database.queries.tree_batches import load_tree_batches
from explorer.demo import month
from explorer.domain.nodes import NodeKind
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.find import FindGap, FindGapReason, RunField, RunMatch
from explorer.domain.overview.periods import Period
from explorer.domain.tree import Tree
from explorer.services.connections import get_demo_source
from explorer.services.overview import find as find_module
from explorer.services.overview import find_prefilter
from explorer.services.overview.find import find_runs
from explorer.services.overview.sync import load_snapshot
from explorer.services.session import open_session
from tests.benchmarks.measurement import record_statements


@pytest.fixture
def find(period):
    def find_text(session, text, limit=50, **filters):
        snapshot, overview_filter = (
            load_snapshot(session, period),
            OverviewFilter(period, **filters),
        )
        results = list(find_runs(session, snapshot, overview_filter, text, limit))
        return tuple([x for x in results if isinstance(x, kind)] for kind in (RunMatch, FindGap))

    return find_text


@pytest.mark.parametrize("session_fixture", ["pg_session", "file_session"])
def test_short_fields_precede_contents_and_both_are_newest_first(
    rows, add_priced_run, find, session_fixture, request
):
    user = rows.add_row("User", Name="Member", Email="zoë@example.org")
    by_email = add_priced_run(0, UserID=user)
    conversation = rows.add_row("Conversation", Name="Chat")
    details = [
        rows.add_row(
            "ConversationDetail", ConversationID=conversation, Sequence=n, Role=role, Message=text
        )
        for n, (role, text) in enumerate([("User", "I am Zoë"), ("AI", ""), ("User", "Hi")])
    ]
    by_request = add_priced_run(1, ConversationDetailID=details[1])
    add_priced_run(2, ConversationDetailID=details[2])
    workflow = rows.add_graph(InputPayload={"continuation": "message", "submittedByUserID": user})
    escaped = rows.add_step(add_priced_run(3), "Prompt", PayloadAtEnd='{"to": "Zo\\u00eb"}')
    call = rows.add_prompt_run("1", Messages=[{"role": "user", "content": "zoe\u0308"}])
    decomposed = rows.add_step(add_priced_run(30, agent="Writer"), "Prompt", TargetLogID=call)
    session = request.getfixturevalue(session_fixture)()
    matches, gaps = find(session, "ZOË")
    expected = [workflow, by_request, by_email, decomposed, escaped]
    assert ([match.node_id for match in matches], gaps) == (expected, [])
    assert [match.location for match in matches[1:3]] == [RunField.REQUEST, RunField.USER_EMAIL]
    assert [match.node_id for match in find(session, "zoë", agent="writer")[0]] == [decomposed]
    matches, gaps = find(session, "zoë", limit=4)
    assert (len(matches), gaps) == (4, [FindGap(FindGapReason.LIMIT_REACHED, 4)])


def test_hits_are_masked_and_gaps_are_counted(rows, add_priced_run, find, file_session):
    run = add_priced_run(0, Message="needle opensesame")
    log = rows.add_action_log(Params=[{"Name": "Phrase", "Type": "Input", "Logged": False}])
    arguments = {"actionParams": {"Phrase": "opensesame"}}
    rows.add_step(run, "Actions", TargetLogID=log, InputData=arguments)
    rows.add_step(
        run, "Prompt", TargetLogID=rows.generate_id(), PayloadAtEnd={"password": "needle"}
    )
    rows.add_prompt_run("1", Result="needle")
    matches, gaps = find(file_session().with_masking(), "needle")
    assert ["".join(match.hit[:3]) for match in matches] == ["needle [masked 1]", "[masked]"]
    reasons = ("ROWS_MISSING", "PARAMETER_REDACTED", "UNLINKED_CALLS")
    assert gaps == [FindGap(FindGapReason[reason], 1) for reason in reasons]


def test_masking_adds_no_statement_for_each_matching_run(
    rows, add_priced_run, file_session, period
):
    for index in range(20):
        secret = f"opensesame{index:02}"
        run = add_priced_run(index, Message=f"needle {secret}")
        log = rows.add_action_log(Params=[{"Name": "Phrase", "Type": "Input", "Logged": False}])
        rows.add_step(
            run, "Actions", TargetLogID=log, InputData={"actionParams": {"Phrase": secret}}
        )
    session = file_session()
    snapshot = load_snapshot(session, period)

    def count_statements(limit):
        with record_statements(session.database) as statements:
            results = find_runs(session.with_masking(), snapshot, OverviewFilter(period), "needle")
            matches = list(islice(results, limit))
        assert all(match.hit[2].startswith(" [masked") for match in matches)
        return len(statements)

    assert count_statements(20) == count_statements(1) > 0


def test_derived_names_and_errors_match_and_other_trees_are_not_built(
    rows, add_priced_run, find, file_session, period, monkeypatch
):
    by_agent, failed, _ = (
        add_priced_run(n, agent=name) for n, name in enumerate(("Quill", "A", "B"))
    )
    call = rows.add_prompt_run("1", Status="Failed", ErrorMessage="over \x1b[31mquota")
    step = rows.add_step(failed, "Prompt", TargetLogID=call)
    session, root_ids = file_session(), []
    load_snapshot(session, period)
    monkeypatch.setattr(
        find_prefilter,
        "Tree",
        lambda rows, root_id: root_ids.append(root_id) or Tree(rows, root_id),
    )
    assert [match.node_id for match in find(session, "over quota")[0]] == [step]
    assert root_ids == [failed]
    assert [match.node_id for match in find(session, "quill")[0]] == [by_agent]


def test_recent_contents_precede_the_fields_of_much_older_runs(
    rows, add_priced_run, find, file_session, monkeypatch
):
    for name in ("_FIRST_BATCH_RUNS", "_FIELD_LEAD_FACTOR", "_MIN_FIELD_RUNS"):
        monkeypatch.setattr(find_module, name, 1)
    runs = [add_priced_run(hours, Message="needle") for hours in range(6)]
    step = rows.add_step(add_priced_run(7), "Prompt", PayloadAtEnd={"text": "needle"})
    matches, _ = find(file_session(), "needle")
    assert [match.node_id for match in matches] == [step, *reversed(runs)]


def test_demo_trees_that_are_not_required_add_no_text_or_gap(monkeypatch):
    monkeypatch.setattr(month, "_DAY_COUNT", 1)
    period = Period(datetime.now(UTC) - timedelta(days=2), datetime.now(UTC))
    with closing(open_session(get_demo_source())) as session:
        roots = DayReader(session.database, period).list_roots()
        batches = list(load_tree_batches(session.database, roots))
    trees = [
        t for batch in batches for _, t in batch.trees if not find_prefilter.requires_tree(t.rows)
    ]
    assert len(trees) > 20
    for node in (node for tree in trees for node in tree.nodes):
        assert find_prefilter.MISSING_ROW_FLAGS.isdisjoint(node.flags)
        assert node.error == node.row.error
        assert node.kind is NodeKind.RUN or node.name == node.row.name
