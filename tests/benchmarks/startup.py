"""Times process start to the first painted window, the demo's first tree, and a command's exit."""

import shutil
import subprocess
import sys
from functools import partial

from explorer.common.files import get_cache_directory
from tests.benchmarks.measurement import measure_medians, measure_seconds, report_ratio

EMPTY_WINDOW_SCRIPT = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
class Window(QMainWindow):
    def paintEvent(self, event):
        os._exit(0)
app, window = QApplication([]), Window()
window.resize(1500, 900)
window.show()
app.exec()
"""
# The libraries that reading a tree needs. They come first, so PySide's import hook skips them.
IMPORT_LIBRARIES_SCRIPT = (
    "import gc; gc.disable(); import msgspec, sqlalchemy.dialects.sqlite, sqlite3"
)
# Runs the application, and exits at the first call of `widget.method`.
EXPLORER_SCRIPT_TEMPLATE = """
import os, sys
class ExitOnPaintFinder:
    def find_spec(self, name, *_):
        if name == "{module}":
            sys.meta_path.remove(self)
            from importlib.util import find_spec
            spec = find_spec(name)
            exec_module = spec.loader.exec_module
            def exec_and_patch_module(module):
                exec_module(module)
                module.{widget}.{method} = lambda *_: os._exit(0)
            spec.loader.exec_module = exec_and_patch_module
            return spec
sys.meta_path.insert(0, ExitOnPaintFinder())
from explorer.main import main
main()
"""


def run_benchmarks(_):
    measure_window_start()
    measure_command_start()


def measure_window_start():
    window_script = EXPLORER_SCRIPT_TEMPLATE.format(
        module="explorer.ui.shell.main_window", widget="MainWindow", method="paintEvent"
    )
    tree_script = EXPLORER_SCRIPT_TEMPLATE.format(
        module="explorer.ui.tree.view", widget="RunTreeView", method="drawRow"
    )

    def measure_cold_start():
        shutil.rmtree(get_cache_directory(), ignore_errors=True)
        return measure_script(tree_script)

    timers = [
        partial(measure_script, script)
        for script in (
            EMPTY_WINDOW_SCRIPT,
            IMPORT_LIBRARIES_SCRIPT + EMPTY_WINDOW_SCRIPT,
            window_script,
            tree_script,
        )
    ]
    baseline_seconds, import_seconds, window_seconds, tree_seconds, cold_seconds = measure_medians(
        *timers, measure_cold_start, repeat_count=15
    )
    report_ratio(
        "An empty window that only imports the libraries a tree needs",
        import_seconds,
        baseline_seconds,
    )
    report_ratio(
        "To a painted window, against an empty PySide6 window",
        window_seconds,
        baseline_seconds,
        1.5,
    )
    report_ratio(
        "To the demo's first tree, against the window with the libraries",
        tree_seconds,
        import_seconds,
        2,
    )
    report_ratio("The same, on the start that generates the demo", cold_seconds, import_seconds)


def measure_command_start():
    listing = subprocess.check_output([sys.executable, "-m", "explorer", "runs"], text=True)
    run_id = listing.splitlines()[1].split()[0]
    commands = [["--help"], ["runs"], ["tree", run_id], ["log", run_id], ["diff", run_id]]
    baseline_seconds, *durations = measure_medians(
        partial(measure_script, f"{IMPORT_LIBRARIES_SCRIPT}; gc.freeze()"),
        *(partial(measure_process, "-m", "explorer", *command) for command in commands),
        repeat_count=15,
    )
    for (name, *_), seconds in zip(commands, durations, strict=True):
        label = f"`{name}` on the demo, against importing the libraries"
        report_ratio(label, seconds, baseline_seconds)


def measure_script(script):
    return measure_process("-c", script)


def measure_process(*arguments):
    command = [sys.executable, *arguments]
    return measure_seconds(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL))
