"""The demo's runs, with random members of their JSON columns replaced by values of other types."""

import json
import random
from datetime import timedelta

import pytest

from explorer.demo.recent_runs import build_recent_runs
from explorer.demo.rows import DEFAULT_START_TIME, serialize_json
from explorer.domain.overview.filters import OverviewFilter
from explorer.domain.overview.periods import Period
from explorer.presentation.findings_output import render_diagnosis
from explorer.presentation.log_document import build_log_document
from explorer.services.details import load_details_document
from explorer.services.findings import load_diagnosis
from explorer.services.logs import load_log
from explorer.services.overview.queries import get_run_page
from explorer.services.overview.sync import load_snapshot
from explorer.services.session import Session
from explorer.services.transcript_exports import ExportOptions, render_transcript
from explorer.services.trees import TreeScope, load_tree

SCALARS = [None, True, 0, -1, 2.5, 10**30, 1e308, "", "²", "\ud83d\0", "0001-01-01T00:00:00+23:00"]
REPLACEMENTS = [*SCALARS, [], {}, [None], [[]], [{}], ["a", 1], {"a": {}}]
RUN_COUNT = 5


def replace_members(rng, value, rate):
    """Also descends into strings that contain JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return serialize_json(replace_members(rng, json.loads(value), rate))
        except ValueError:
            return value
    if rng.random() < rate:
        return rng.choice(REPLACEMENTS)
    if isinstance(value, dict):
        return {key: replace_members(rng, member, rate) for key, member in value.items()}
    if isinstance(value, list):
        return [replace_members(rng, item, rate) for item in value]
    return value


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.fixture
def rows(rng):
    rows, rate = build_recent_runs(DEFAULT_START_TIME), rng.uniform(0.05, 0.3)
    for row in (row for table in rows.tables.values() for row in table):
        for column, value in row.items():
            if isinstance(value, str) and value.startswith(("{", "[")):
                row[column] = replace_members(rng, value, rate)
    return rows


def test_every_view_of_a_run_loads(rng, sqlite_database):
    session = Session(sqlite_database()).with_masking()
    period = Period(DEFAULT_START_TIME - timedelta(days=1), DEFAULT_START_TIME)
    records = get_run_page(load_snapshot(session, period), OverviewFilter(period)).runs
    for record in rng.sample(records, RUN_COUNT):
        tree, root = load_tree(session, record.id, TreeScope.NEAREST_ROOT, note_byte_budget=None)
        assert tree.get_spend(root).cost == record.spend.cost
        assert list(render_diagnosis(load_diagnosis(session, tree, root), utc=True))
        for format_name in ("text", "json"):
            options = ExportOptions(format_name, False, True)
            assert root.id in "".join(render_transcript(session, tree, root, options))
        for node in rng.sample(tree.nodes, min(len(tree.nodes), 8)):
            assert node.title in build_log_document(load_log(session, node), utc=True).format_text()
            assert ("ID", node.id) in load_details_document(session, tree, node, utc=True).fields
