"""An option that would be ignored is an error that names it."""

import pytest

from explorer.cli import main
from explorer.common.errors import ExplorerError
from explorer.services.connections import resolve_startup_source


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["diff", "ID", "--inputs"], "--inputs has no effect without --against"),
        (["diff", "ID", "--json", "--format", "html"], "--json has no effect with --format html"),
        (["diff", "ID", "--against", ""], "--against needs a value"),
        (["transcript", "ID", "--json", "--format", "html"], "--json has no effect with --format"),
        (["transcript", "ID", "--context", "-o", "a.md"], "--output has no effect with --context"),
        (["--run", "ID", "runs"], "--run opens the window"),
        (["--run", "ID", "history", "ID", "/a"], "--run opens the window"),
        (["--db", "name", "install-desktop"], "--db has no effect"),
        (["runs", "--schema", ""], "--schema needs a value"),
    ],
)
def test_an_option_without_effect_is_a_usage_error(capsys, arguments, expected):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "exit_status", "expected"),
    [
        (["--schema", "other"], 1, "--schema has no effect"),
        (["--recover"], 0, "--recover has no effect"),
    ],
)
def test_an_option_that_does_not_apply_to_the_data_is_reported(
    rows, sqlite_database, capsys, options, exit_status, expected
):
    step = rows.add_step(rows.add_run(), "Prompt")
    sqlite_database()
    assert main(["diff", step, *options, "--db", str(sqlite_database.path)]) == exit_status
    assert expected in capsys.readouterr().err


def test_the_window_rejects_a_schema_without_a_database():
    with pytest.raises(ExplorerError, match="--schema has no effect"):
        resolve_startup_source(None, "other")
