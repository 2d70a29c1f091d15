import secrets
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from explorer.common.errors import ExplorerError
from explorer.database.connect.source_resolver import resolve_source
from explorer.database.connection import Database
from explorer.database.queries.payloads import load_payload_pair
from explorer.database.queries.trees import load_node
from explorer.database.run_file import write_run_file
from explorer.database.writer import write_database_file
from explorer.domain.schema import REQUIRED_TABLES, TABLES, get_table_specs
from explorer.payloads.missing_reasons import MissingReason
from explorer.services.session import Session

REQUIRED_TABLE_LIST = ", ".join(f'"{name}"' for name in REQUIRED_TABLES)
VIEW_LIST = ", ".join(f'"{table.view}"' for table in TABLES.values())


@pytest.fixture
def stored_database(rows, mj_database):
    rows.add_run()
    return mj_database()


@pytest.fixture
def open_with_grants(stored_database):
    """`open_with_grants("SELECT ON x", ...)` opens the database as a login with those grants."""
    login = f"login_{secrets.token_hex(4)}"
    stored_database.execute_sql(f"CREATE ROLE {login} LOGIN")
    with ExitStack() as cleanup:

        def open_database(*grants):
            for grant in grants:
                stored_database.execute_sql(
                    f"GRANT USAGE ON SCHEMA __mj TO {login}; GRANT {grant} TO {login}"
                )
            database = Database.open(
                resolve_source(stored_database.server.build_url(stored_database.name, login))
            )
            cleanup.callback(database.close)
            return database

        yield open_database


def fetch_all_rows(db, name):
    table = db.get_table(name)
    return [row._asdict() for row in db.fetch_rows(table.select(*table.columns))]


@pytest.mark.parametrize(
    ("version", "schema"), [("5", "core"), ("6.1", 'Odd "%s".x'), ("6.2", "__mj")]
)
def test_each_version_reads_with_absent_columns_as_null(rows, pg_database, version, schema):
    rows.add_task(rows.add_graph(rows.add_run()), "Prompt")
    db = pg_database(version, schema)
    assert db.notices == []
    for name, spec in get_table_specs(version).items():
        assert [
            column for column in TABLES[name].columns if db.get_table(name).has_column(column)
        ] == list(spec.columns)
    step_types = {task["StepType"] for task in fetch_all_rows(db, "Task")}
    assert step_types == ({None} if version == "5" else {None, "Prompt"})


def test_unknown_columns_read_as_text(stored_database, open_with_grants):
    stored_database.execute_sql(
        """ALTER TABLE "AIAgentRun" ADD "Tags" jsonb DEFAULT '[1]', ADD "50% off" int DEFAULT 7"""
    )
    [run] = fetch_all_rows(open_with_grants(f"SELECT ON {REQUIRED_TABLE_LIST}"), "AIAgentRun")
    assert list(run.items())[-2:] == [("Tags", "[1]"), ("50% off", "7")]


def test_views_only_login_reads_views_without_their_extra_columns(
    stored_database, open_with_grants
):
    stored_database.execute_sql(
        'CREATE OR REPLACE VIEW "vwAIAgentRuns" AS SELECT *, 1 AS "RootID" FROM "AIAgentRun"'
    )
    db = open_with_grants(f"SELECT ON {VIEW_LIST}")
    [run] = fetch_all_rows(db, "AIAgentRun")
    assert list(run) == list(TABLES["AIAgentRun"].columns)
    assert db.notices == []


def test_payload_in_a_denied_column_is_not_reported_as_absent(
    rows, stored_database, open_with_grants, tmp_path
):
    run_id = rows.add_run(StartingPayload={"a": 1}, FinalPayload={"a": 2})
    stored_database.insert_new_rows(rows)
    columns = ", ".join(
        f'"{name}"' for name in TABLES["AIAgentRun"].columns if name != "FinalPayload"
    )
    tables = REQUIRED_TABLE_LIST.replace('"AIAgentRun", ', "")
    db = open_with_grants(f"SELECT ON {tables}", f'SELECT ({columns}) ON "AIAgentRun"')
    pair = load_payload_pair(db, *load_node(db, run_id))
    assert (pair.before.text, pair.after.missing_reason) == ('{"a":1}', MissingReason.COLUMN_DENIED)

    for file_name in ("saved.mjrun", "saved-again.mjrun"):
        write_run_file(db, *load_node(db, run_id), tmp_path / file_name)
        db = Database.open(resolve_source(str(tmp_path / file_name)))
        assert load_payload_pair(db, *load_node(db, run_id)).sides == pair.sides
        assert any(
            notice.startswith("The login that saved this file could not read FinalPayload of")
            for notice in Session(db).notices
        )


def test_tables_are_preferred_to_views(open_with_grants):
    db = open_with_grants(f"SELECT ON {VIEW_LIST}", 'SELECT ON "Task"')
    assert (db.get_table("Task").is_view, db.get_table("AIAgentRun").is_view) == (False, True)


def test_view_that_needs_its_table_reports_sufficient_grants(stored_database, open_with_grants):
    stored_database.execute_sql("""
        CREATE FUNCTION visible(uuid) RETURNS boolean LANGUAGE sql STABLE
        AS 'SELECT EXISTS (SELECT FROM __mj."AIAgentRun" WHERE "ID" = $1)';
        CREATE OR REPLACE VIEW "vwAIAgentRuns" AS SELECT * FROM "AIAgentRun" WHERE visible("ID")
    """)
    with pytest.raises(ExplorerError, match="may not read AIAgentRun\\.") as error_info:
        open_with_grants(f"SELECT ON {VIEW_LIST}")
    stored_database.execute_sql(str(error_info.value).partition("\n")[2])
    assert len(fetch_all_rows(open_with_grants(), "AIAgentRun")) == 1


def test_login_without_privileges_reports_sufficient_grants(stored_database, open_with_grants):
    with pytest.raises(ExplorerError, match="may not read") as error_info:
        open_with_grants()
    stored_database.execute_sql(str(error_info.value).partition("\n")[2])
    assert len(fetch_all_rows(open_with_grants(), "AIAgentRun")) == 1


def test_unreadable_name_table_gives_a_notice_and_no_rows(stored_database, open_with_grants):
    stored_database.execute_sql('DROP TABLE "AIVendor" CASCADE')
    db = open_with_grants(
        f"SELECT ON {REQUIRED_TABLE_LIST}",
        'SELECT ("ID", "Name") ON "User"',
        'SELECT ("ID") ON "Action"',
    )
    assert "This login may not read AIAgent, so agent names are not shown." in Session(db).notices
    assert "There is no AIVendor table, so vendor names are not shown." in Session(db).notices
    assert not any("User" in notice for notice in Session(db).notices)
    assert fetch_all_rows(db, "AIAgent") == fetch_all_rows(db, "User") == []
    assert [db.get_table(name).is_readable for name in ("User", "Action")] == [True, False]
    assert not db.get_table("User").has_column("Email")


def test_denied_columns_and_row_security_give_notices(stored_database, open_with_grants):
    granted_columns = ", ".join(
        f'"{name}"' for name in TABLES["AIPromptRun"].columns if name != "Messages"
    )
    stored_database.execute_sql('ALTER TABLE "Task" ENABLE ROW LEVEL SECURITY')
    other_tables = REQUIRED_TABLE_LIST.replace(', "AIPromptRun"', "")
    db = open_with_grants(
        f"SELECT ON {other_tables}", f'SELECT ({granted_columns}) ON "AIPromptRun"'
    )
    assert any("may not read Messages of AIPromptRun" in notice for notice in Session(db).notices)
    assert any("may hide some Task rows" in notice for notice in Session(db).notices)


def test_privilege_revoked_after_open_is_reported(stored_database, open_with_grants):
    db = open_with_grants(f"SELECT ON {REQUIRED_TABLE_LIST}")
    stored_database.execute_sql(f'REVOKE ALL ON "Task" FROM {db.source.username}')
    with pytest.raises(ExplorerError, match=r"grant SELECT.*table Task"):
        fetch_all_rows(db, "Task")


def test_wrong_schema_error_lists_the_mj_schemas(mj_database):
    url = mj_database(schema="core").url
    with pytest.raises(ExplorerError, match=r'no MemberJunction tables.*"__mj".*"core"'):
        Database.open(resolve_source(url))
    Database.open(resolve_source(url, "Core")).close()


def test_non_mj_database_and_missing_table_are_rejected(postgres, stored_database):
    with pytest.raises(ExplorerError, match="Check the database's name"):
        Database.open(resolve_source(postgres.build_url()))
    stored_database.execute_sql('DROP TABLE "Task" CASCADE')
    with pytest.raises(ExplorerError, match="no Task table"):
        Database.open(resolve_source(stored_database.url))


def test_documented_grants_are_sufficient(stored_database):
    manual = (Path(__file__).parents[2] / "docs" / "connecting.md").read_text(encoding="utf-8")
    stored_database.execute_sql(manual.split("```sql")[1].partition("```")[0])
    with closing(
        Database.open(
            resolve_source(stored_database.server.build_url(stored_database.name, "run_explorer"))
        )
    ) as db:
        assert db.notices == []
        assert all(db.get_table(name).is_readable for name in TABLES)


def test_versions_compare_numerically():
    assert get_table_specs("6.10") == get_table_specs("10") == TABLES
    assert get_table_specs("5.44") == get_table_specs("5") != get_table_specs("6.1")


@pytest.mark.parametrize("table_name", sorted(TABLES.keys() - set(REQUIRED_TABLES)))
def test_file_without_an_optional_table_opens(rows, tmp_path, table_name):
    path = tmp_path / "run.mjrun"
    write_database_file(path, rows.tables)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f'DROP TABLE "{table_name}"')
    with closing(Database.open(resolve_source(str(path)))) as db:
        assert fetch_all_rows(db, table_name) == []
        notice = TABLES[table_name].notice
        expected = [f"There is no {table_name} table, so {notice}."] if notice else []
        assert Session(db).notices == expected
