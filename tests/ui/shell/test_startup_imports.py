"""The modules that must not be imported before the first paint, the first tree, or a command."""

import subprocess
import sys

import pytest

DEFERRED_MODULES = {
    "deepdiff",
    "duckdb",
    "jinja2",
    "keyring",
    "mcp",
    "mssql_python",
    "psycopg",
    "explorer.analysis.findings.registry",
    "explorer.analysis.workflow.layout",
    "explorer.domain.overview.results",
    "explorer.index",
    "explorer.presentation.run_report",
    "explorer.services.findings",
    "explorer.services.iterations",
    "explorer.services.reports",
    "explorer.services.run_files",
    "explorer.services.search",
    "explorer.ui.charts.cost.pane",
    "explorer.ui.charts.graph.pane",
    "explorer.ui.details_pane",
    "explorer.ui.overview.pane",
    "explorer.ui.tracing.history_tab",
    "explorer.ui.transcript.pane",
}
WORKBENCH_SCRIPT = """
from PySide6.QtWidgets import QApplication
from explorer.ui.shell.main_window import MainWindow
from explorer.ui.shell.workbench import Workbench
app, window = QApplication([]), MainWindow()
Workbench(window)
print_modules()
"""
FIRST_PAINT_SCRIPT = """
from explorer.main import main
from explorer.ui.shell.main_window import MainWindow
MainWindow.paintEvent = lambda *_: print_modules()
main()
"""
COMMAND_SCRIPT = """
from contextlib import suppress
from explorer.main import main
with suppress(SystemExit):
    main()
print_modules()
"""
PRINT_MODULES_SCRIPT = """
import os, sys
def print_modules():
    print("\\n", *sys.modules, flush=True)
    os._exit(0)
"""


def list_imported_modules(script, *arguments):
    command = [sys.executable, "-c", PRINT_MODULES_SCRIPT + script, *arguments]
    output = subprocess.check_output(command, text=True, timeout=120)
    return set(output.splitlines()[-1].split())


def test_creating_the_workbench_imports_no_deferred_module():
    imported_modules = list_imported_modules(WORKBENCH_SCRIPT)
    assert "explorer.ui.tree.view" in imported_modules
    assert not DEFERRED_MODULES & imported_modules


@pytest.mark.parametrize(
    ("script", "arguments"),
    [(FIRST_PAINT_SCRIPT, []), (COMMAND_SCRIPT, ["--help"])],
    ids=["first paint", "help"],
)
def test_first_paint_and_help_import_nothing_that_reads_runs(script, arguments):
    imported_modules = list_imported_modules(script, *arguments)
    assert "explorer.cli.commands" in imported_modules
    assert not {"explorer.domain", "explorer.services", "msgspec", "sqlalchemy"} & imported_modules


@pytest.mark.parametrize("command", ["tree", "log"])
def test_small_command_imports_no_deferred_module(rows, sqlite_database, command):
    run_id = rows.add_run()
    sqlite_database()
    path = sqlite_database.path
    imported_modules = list_imported_modules(COMMAND_SCRIPT, command, run_id, "--db", path)
    assert "explorer.services.trees" in imported_modules
    assert not (DEFERRED_MODULES | {"PySide6", "explorer.demo"}) & imported_modules
