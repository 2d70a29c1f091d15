import pytest

from explorer.analysis.loops import iterations
from explorer.analysis.loops.iterations import IterationQuery, build_iteration_table
from explorer.domain.iteration_numbers import (
    find_iteration_by_number,
    get_iteration_number,
    get_previous_iteration,
)
from explorer.presentation.iteration_output import format_payload_preview
from explorer.services.iterations import export_iteration_table, load_iteration_previews
from explorer.services.session import Session
from explorer.services.trees import TreeScope, load_tree


def load_loop(rows, open_database, entries):
    entries = [{"index": n} | entry for n, entry in enumerate(entries)]
    loop = rows.add_task(rows.add_graph(), "ForEach", runtime={"iterations": entries})
    session = Session(open_database())
    return session, *load_tree(session, loop, TreeScope.NEAREST_ROOT)


def test_unknown_costs_sort_apart_from_zero(rows, sqlite_database):
    costs = [None, "0.5", "0", "0.02"]
    entries = [{"promptRunID": rows.add_prompt_run(cost)} for cost in costs]
    _, tree, loop = load_loop(
        rows, sqlite_database, [*entries, {"actionLogID": rows.add_action_log()}]
    )
    for descending, expected_order in ((False, [2, 3, 1, 4, 0]), (True, [1, 3, 2, 4, 0])):
        table = build_iteration_table(
            tree, loop, IterationQuery(iterations.get_cost_sort_key, descending)
        )
        assert [node.row.index for node in table.rows] == expected_order


def test_numbers_are_the_stored_indexes(rows, sqlite_database):
    _, tree, loop = load_loop(rows, sqlite_database, [{"index": 0}, {"index": 4}, {"index": "x"}])
    first, fifth, unnumbered = tree.get_iterations(loop)
    actual = [find_iteration_by_number(tree, loop, number) for number in (1, 2, 5, 6)]
    assert actual == [first, None, fifth, None]
    assert get_iteration_number(tree, loop, unnumbered) is None
    assert [get_previous_iteration(tree, loop, node) for node in (first, fifth)] == [
        None,
        first,
    ]


def test_errors_group_across_item_numbers_but_not_across_codes(rows, sqlite_database):
    errors = [f"Member {n}: HTTP {429 if n % 3 else 500} after 1.{n} s" for n in range(9)]
    errors += [f"No row {rows.generate_id()} (ch_{n}aQz)." for n in range(4)] + ["Line 1", None]
    _, tree, loop = load_loop(rows, sqlite_database, [{"errorMessage": error} for error in errors])
    table = build_iteration_table(
        tree, loop, IterationQuery(error_group="Member #: HTTP 500 after #")
    )
    assert [node.row.index for node in table.rows] == [0, 3, 6]
    assert table.error_groups.most_common == [
        ("Member #: HTTP 429 after #", 6),
        ("No row # (#).", 4),
        ("Member #: HTTP 500 after #", 3),
        ("Line #", 1),
    ]


def test_sorting_reuses_error_groups_until_the_tree_changes(rows, sqlite_database):
    session, tree, loop = load_loop(rows, sqlite_database, [{"errorMessage": "Timed out"}])
    table = build_iteration_table(tree, loop, IterationQuery())
    query = IterationQuery(iterations.get_error_sort_key)
    assert build_iteration_table(tree, loop, query, table).error_groups is table.error_groups
    tree, loop = load_tree(session, loop.id, TreeScope.NEAREST_ROOT)
    assert build_iteration_table(tree, loop, query, table).error_groups is not table.error_groups


def test_previews_elide_members_shared_by_iterations(rows, sqlite_database):
    entries = [{"payloadAtStart": {"all": "x" * 300, "item": n}} for n in range(3)]
    entries[1]["payloadAtEnd"] = {"__omitted": "too-large", "__bytes": 48210}
    entries[2]["payloadAtEnd"] = {}
    session, tree, loop = load_loop(rows, sqlite_database, entries)
    actual = [
        (format_payload_preview(preview.input), format_payload_preview(preview.output))
        for preview in load_iteration_previews(session, tree, loop, tree.get_iterations(loop))
    ]
    assert actual == [
        ('{…, "item":0}', "not recorded"),
        ('{…, "item":1}', "omitted (48,210 characters)"),
        ('{…, "item":2}', "{}"),
    ]


@pytest.mark.parametrize(
    ("error", "expected_cell"),
    [
        ("=SUM(A1:A9)", "'=SUM(A1:A9)"),
        ("\t@x", "' @x"),
        ("-2+3", "'-2+3"),
        ("00123", "'00123"),
        ('"open quote', "'\"open quote"),
        ("TRUE", "'TRUE"),
        ("March 5", "'March 5"),
        ("one\ttwo\r\nthree\rfour", "one two three\\u000dfour"),
        ("Timed out", "Timed out"),
    ],
)
def test_exported_cells_are_escaped_for_spreadsheets(rows, sqlite_database, error, expected_cell):
    session, tree, loop = load_loop(rows, sqlite_database, [{"errorMessage": error}])
    lines = export_iteration_table(
        session, build_iteration_table(tree, loop, IterationQuery())
    ).text.splitlines()
    headings, cells = (line.split("\t") for line in lines)
    assert dict(zip(headings, cells, strict=True))["Error"] == expected_cell
